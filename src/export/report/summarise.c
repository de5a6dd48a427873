#include "export/report/summarise.h"

static void add_profile(void *summary, const Profile *profile)
{
    summary_add(summary, profile);
}

static void list_summary(Section *section, void *subject)
{
    Summary *summary = subject;
    section_strings(section, &summary->strings);
    section_value(section, &summary->origin_ns, sizeof summary->origin_ns);
    section_value(section, &summary->capture_count, sizeof summary->capture_count);
    section_value(section, &summary->devices_seen, sizeof summary->devices_seen);
    section_value(section, &summary->has_service, sizeof summary->has_service);
    section_value(section, &summary->service, sizeof summary->service);
    SECTION_VEC(section, &summary->devices);
    SECTION_VEC(section, &summary->periods);
    SECTION_VEC(section, &summary->stalls);
    SECTION_VEC(section, &summary->series);
    SECTION_VEC(section, &summary->meetings);
    SECTION_VEC(section, &summary->ops.groups);
}

static Str section_name(Arena *arena, const Summary *summary, bool allow_unstopped)
{
    Buffer name = {0};
    buffer_printf(&name, "summary %d %d", allow_unstopped, summary->objective.is_set);
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++)
        buffer_printf(&name, " %lld", (long long)summary->objective.limits_ps[kind]);
    number_set_sql(&name, &summary->selection.steps, "step");
    number_set_sql(&name, &summary->selection.ranks, "rank");

    return buffer_keep(&name, arena);
}

/* A query or the viewer may have left the whole profile in the index. */
static bool add_indexed(Inputs *inputs, const LoadOptions *options, Summary *summary, Notices *notices)
{
    Profile profile;
    profile_init(&profile);
    bool is_indexed = inputs->found.count == 1 && load_from_index(inputs, options, &profile, notices);
    if (is_indexed)
        summary_add(summary, &profile);
    profile_free(&profile);
    return is_indexed;
}

bool summarise(Inputs *inputs, bool allow_unstopped, Summary *summary, Notices *notices, Error *err)
{
    Str name = section_name(&inputs->arena, summary, allow_unstopped);
    if (!index_load(&inputs->index, name, list_summary, summary, &inputs->section, notices)) {
        size_t first_notice = notices->list.count;
        LoadOptions options = {.detail = SUMMARY_DETAIL, .allow_unstopped = allow_unstopped};
        if (!add_indexed(inputs, &options, summary, notices) &&
            !load_each(inputs, &options, add_profile, summary, notices, err))
            return false;

        summary_finish(summary);
        index_save(&inputs->index, name, list_summary, summary, notices, first_notice);
    }
    return summary_check_selection(summary, inputs->path, err);
}
