/* The arguments of one slice, read from the file when they are asked for. */
#include "base/text.h"
#include "import/xplane/events.h"
#include "import/xplane/trace.h"

enum { LONGEST_NAME = 10000 };

typedef struct {
    const XTrace *trace;
    const XPlane *plane;
    Arena *arena;
    XArguments *arguments;
} Reading;

/* A later value takes the place of an earlier one. */
static void add(const Reading *reading, XArgument argument)
{
    FOR_EACH (earlier, reading->arguments) {
        if (str_equal(earlier->key, argument.key)) {
            *earlier = argument;
            return;
        }
    }
    *VEC_ADD(reading->arena, reading->arguments) = argument;
}

static bool is_internal(StatName name)
{
    return (name >= STAT_PRODUCER_TYPE && name <= STAT_CONSUMER) || name == STAT_ROOT || name == STAT_FLOPS ||
           name == STAT_PROGRAM || name == STAT_SYMBOL;
}

static void add_stats(const Reading *reading, Str message, uint32_t tag, EventType type)
{
    WireField field;
    for (Wire wire = wire_over(message); wire_next(&wire, &field);) {
        XStat stat = xstat_read(field.tag == tag ? field.payload : str_of(""));
        const XStatKind *kind = xstat_kind(reading->plane, stat.id);
        if (stat.type <= VALUE_EMPTY || is_internal(kind->meaning))
            continue;

        if (kind->meaning == STAT_RUN && type >= EVENT_TPU_LAUNCH && !reading->trace->was_grouped)
            stat.bits &= TPU_RUN_MASK;
        add(reading, (XArgument){kind->name, stat.type == VALUE_REF ? VALUE_TEXT : stat.type, stat.bits,
                                 xstat_text(reading->plane, &stat)});
    }
}

static XArgument long_name_of(const XKind *kind, Arena *arena)
{
    Str name = kind->name;
    if (name.len > LONGEST_NAME)
        name = str_of(arena_printf(arena, "%.*s...<truncated>", LONGEST_NAME, name.at));
    return (XArgument){str_of("long_name"), VALUE_TEXT, 0, name};
}

static void add_stored(const Reading *reading, uint64_t at)
{
    if (at >= reading->plane->bytes.len)
        return;

    Str event = xevent_bytes(reading->plane, &(XEvent){.at = at & UINT64_C(0xFFFFFFFFFFFF)});
    const XKind *kind = xkind_of_event(reading->plane, event);
    if (kind->display_name.len)
        add(reading, long_name_of(kind, reading->arena));

    add_stats(reading, kind->message, STATS_OF_KIND, kind->type);
    add_stats(reading, event, STATS_OF_EVENT, kind->type);
}

void xtrace_arguments(const XTrace *trace, const Profile *profile, uint32_t slice, XSpace *space, Arena *arena,
                      XArguments *arguments)
{
    const Slice *shown = &profile->slices.at[slice];
    uint32_t plane = trace->tracks.at[shown->track].plane;
    arguments->count = 0;
    if (plane >= space->planes.count)
        return;

    xplane_open(space, &space->planes.at[plane]);
    Reading reading = {trace, &space->planes.at[plane], arena, arguments};
    XOrigin origin = trace->origins.at[slice];
    if (origin.is_stored)
        add_stored(&reading, origin.at);

    for (const XNote *note = &trace->notes.at[origin.is_stored ? 0 : origin.at]; note->type; note++) {
        Str text = note->type == VALUE_TEXT ? profile_text(profile, (StrId)note->bits) : str_of("");
        if (note->type == VALUE_BYTES)
            add_stored(&reading, note->bits);
        else
            add(&reading, (XArgument){str_of(note->key), note->type, note->bits, text});
    }

    if (origin.names_step)
        add(&reading, (XArgument){str_of("step_name"), VALUE_TEXT, 0, profile_text(profile, shown->name)});
    if (origin.tells_if_eager)
        add(&reading, (XArgument){str_of("is_eager"), VALUE_INT, origin.is_eager, str_of("")});
}

void xtrace_long_names(const XTrace *trace, const Profile *profile, const XSpace *space, Arena *arena,
                       XArguments *names)
{
    FOR_EACH (note, &trace->notes)
        if (note->key && strcmp(note->key, "long_name") == 0)
            *VEC_ADD(arena, names) =
                (XArgument){str_of(note->key), VALUE_TEXT, 0, profile_text(profile, (StrId)note->bits)};

    FOR_EACH (plane, &space->planes)
        FOR_EACH (kind, &plane->kinds)
            if (plane->lines.count && kind->display_name.len)
                *VEC_ADD(arena, names) = long_name_of(kind, arena);
}
