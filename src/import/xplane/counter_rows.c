#include "import/xplane/counters.h"

/* The number that a stat of the plane holds, or -1. */
static int64_t xplane_number(const XPlane *plane, StatName name)
{
    XStats own;
    xstats_read(&own, plane, plane->has_stat[name] ? plane->stats : str_of(""), STATS_OF_PLANE);
    return stat_has(&own, name) ? (int64_t)stat_integer(&own, name) : -1;
}

bool counter_next(const CounterChunk *chunk, Wire *rest, CounterReading *reading)
{
    for (WireField field; wire_next(rest, &field);) {
        if (field.tag != TAG_BYTES(4))
            continue;

        XStats stats;
        xstats_read_inline(&stats, chunk->of.plane, field.payload, STATS_OF_EVENT);
        if (stat_has(&stats, STAT_COUNTER_VALUE)) {
            *reading = (CounterReading){xkind_of_event(chunk->of.plane, field.payload),
                                        stat_integer(&stats, STAT_COUNTER_VALUE), stat_text(&stats, STAT_COUNTER_ABOUT),
                                        stat_text(&stats, STAT_COUNTER_SETS)};
            return true;
        }
    }
    return false;
}

bool xspace_has_readings(XSpace *space)
{
    FOR_EACH (plane, &space->planes) {
        if (plane->role < PLANE_TENSOR_CORE)
            continue;

        xplane_open(space, plane);
        for (size_t i = plane->has_stat[STAT_COUNTER_VALUE] ? plane->lines.count : 0; i-- > 0;) { /* They come last. */
            Wire rest = wire_over(plane->lines.at[i].bytes);
            if (counter_next(&(CounterChunk){.of.plane = plane}, &rest, &(CounterReading){0}))
                return true;
        }
    }
    return false;
}

CounterChunks xspace_counter_chunks(XSpace *space, Arena *arena)
{
    XLineRefs lines = {0};
    xspace_open_planes(space);
    FOR_EACH (plane, &space->planes)
        if (plane->role >= PLANE_GPU && plane->has_stat[STAT_COUNTER_VALUE])
            FOR_EACH (line, &plane->lines)
                *VEC_ADD(arena, &lines) = (XLineRef){plane, line};
    xspace_survey(space, &lines);

    CounterChunks chunks = {0};
    int64_t chip = -1;
    FOR_EACH (ref, &lines) {
        if (ref == lines.at || ref[-1].plane != ref->plane) {
            chip = xplane_number(ref->plane, STAT_CHIP);
            chip = chip == -1 ? xplane_number(ref->plane, STAT_DEVICE_ID) : chip;
        }
        for (size_t i = 0; chip != -1 && i < ref->line->chunks.count; i++)
            *VEC_ADD(arena, &chunks) = (CounterChunk){*ref, ref->line->chunks.at[i].bytes, chip};
    }
    return chunks;
}
