/* inspect_capture: a run's planes and lines, and what they are good for. */
#include "app/agent/answers.h"
#include "base/text.h"

typedef struct {
    Call *call;
    bool has_device_work, has_low_level_ops, has_counters;
} Inspection;

/* Such as "TC Stats (util %)". */
static bool names_sampled_unit(Str name)
{
    size_t capitals = 0;
    while (capitals < name.len && name.at[capitals] >= 'A' && name.at[capitals] <= 'Z')
        capitals++;
    return capitals && str_is_among(str_skip(name, capitals), " Stats| Stats (util %)| Stats (MB/sec)", '|');
}

/* The first event that has stats decides. */
static bool holds_samples(const XPlane *plane, const XLine *line)
{
    bool has_stats = false;
    WireField event, stat;
    for (Wire events = wire_over(line->bytes); !has_stats && wire_next(&events, &event);) {
        for (Wire stats = wire_over(event.payload); event.tag == TAG_BYTES(4) && wire_next(&stats, &stat);) {
            has_stats |= stat.tag == STATS_OF_EVENT;
            if (stat.tag == STATS_OF_EVENT && names_sampled_unit(xstat_kind(plane, leading_id(stat.payload))->name))
                return true;
        }
    }
    return false;
}

static void judge_line(Inspection *found, const XPlane *plane, const XLine *line)
{
    Str name = line->name;
    bool is_device =
        str_find(plane->name, "/device:") || str_find(plane->name, "TPU:") || str_find(plane->name, "GPU:");
    found->has_device_work |= is_device && str_is_among(name, "XLA Modules|XLA Ops|XLA TraceMe", '|');

    found->has_low_level_ops |=
        str_is_among(name,
                     "Pallas Primitives|Source Lines|Source code|LLO Instructions|SALU Instructions|"
                     "VALU Instructions|EUP Instructions|XLU Instructions|VLD Instructions|VST Instructions",
                     '|') ||
        str_find(name, "MXU") || (str_find(plane->name, PROGRAMS_PLANE) && str_contains_any_case(name, "llo"));

    found->has_counters |= str_starts_with(name, "counters_") || str_find(name, "TC Stats") ||
                           str_find(name, "SC Stats") || str_find(name, "CMN Stats") ||
                           (str_is(name, "_counters_") && holds_samples(plane, line));
}

static bool has_low_level_proto(const XPlane *plane)
{
    WireField field;
    for (Wire wire = wire_over(plane->bytes); plane->is_open && wire_next(&wire, &field);)
        if (field.tag == STATS_OF_PLANE && str_is(xstat_kind(plane, leading_id(field.payload))->name, "llo_proto"))
            return true;
    return false;
}

static void put_plane(Inspection *found, const XPlane *plane)
{
    Buffer *out = &found->call->reply;
    uint64_t total = 0;
    json_open(out, '{');
    json_untrusted(json_key(out, "name"), plane->name);
    json_open(json_key(out, "lines"), '[');
    FOR_EACH (line, &plane->lines) {
        uint64_t count = 0;
        FOR_EACH (chunk, &line->chunks)
            count += chunk->event_count;
        total += count;
        if (count)
            judge_line(found, plane, line);

        json_open(out, '{');
        json_untrusted(json_key(out, "name"), line->name);
        json_uint(json_key(out, "event_count"), count);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_uint(json_key(out, "total_events"), total);
    json_close(out, '}');
    found->has_low_level_ops |= str_find(plane->name, PROGRAMS_PLANE) && has_low_level_proto(plane);
}

static void inspect_space(void *context, XSpace *space)
{
    Inspection *found = context;
    XLineRefs lines = {0};
    xspace_open_planes(space);
    FOR_EACH (plane, &space->planes) {
        if (!str_is(plane->name, RANGES_PLANE))
            xplane_open(space, plane);
        FOR_EACH (line, &plane->lines)
            *VEC_ADD(&found->call->arena, &lines) = (XLineRef){plane, line};
    }

    xspace_survey(space, &lines);
    FOR_EACH (plane, &space->planes)
        put_plane(found, plane);
}

bool answer_inspection(Call *call, Error *err)
{
    Inspection found = {.call = call};
    Buffer *out = &call->reply;
    json_open(out, '{');
    put_text(out, "session_id", "%s", call->session);
    json_open(json_key(out, "planes"), '[');
    bool ok = run_each_space(&call->run, inspect_space, &found, err);
    json_close(out, ']');

    json_bool(json_key(out, "capture_valid_for_device_analysis"), found.has_device_work);
    json_bool(json_key(out, "capture_valid_for_llo_analysis"), found.has_low_level_ops);
    json_bool(json_key(out, "capture_valid_for_counter_sampling"), found.has_counters);
    json_close(out, '}');
    return ok;
}
