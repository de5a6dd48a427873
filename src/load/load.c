#include "load/load.h"

/* A server's latest events lie in a log beside each database. */
void index_open_captures(Index *index, const FoundCaptures *found, bool bypass)
{
    Arena scratch = {0};
    PathList paths = {0};
    FOR_EACH (capture, found) {
        *VEC_ADD(&scratch, &paths) = capture->path;
        FOR_EACH (database, &capture->databases)
            *VEC_ADD(&scratch, &paths) = arena_printf(&scratch, "%s-wal", *database);
    }
    index_open(index, &paths, bypass);
    arena_free(&scratch);
}

bool inputs_open(Inputs *inputs, const char *path, bool bypass_index, Error *err)
{
    *inputs = (Inputs){.path = path};
    if (!captures_find(&inputs->arena, path, &inputs->found, err))
        return false;

    index_open_captures(&inputs->index, &inputs->found, bypass_index);
    return true;
}

void inputs_close(Inputs *inputs)
{
    section_close(&inputs->section);
    index_close(&inputs->index);
    arena_free(&inputs->arena);
}

typedef struct {
    const LoadOptions *options;
    Profile *shared;
    ProfileVisitor *visit;
    void *context;
} Loading;

static bool add_to_shared(void *context, const FoundCapture *capture, Notices *notices, Error *err)
{
    const Loading *loading = context;
    return load_capture(loading->options, capture, loading->shared, notices, err);
}

static void list_profile(Section *section, void *subject)
{
    Profile *profile = subject;
    section_strings(section, &profile->strings);
    section_value(section, &profile->origin_ns, sizeof profile->origin_ns);
#define LIST(table) SECTION_VEC(section, &profile->table);
    PROFILE_TABLES(LIST)
#undef LIST
}

static Str section_for(Inputs *inputs, const LoadOptions *options, unsigned detail)
{
    return str_of(arena_printf(&inputs->arena, "profile %u %d", detail, options->allow_unstopped));
}

bool load_from_index(Inputs *inputs, const LoadOptions *options, Profile *profile, Notices *notices)
{
    for (unsigned held = options->detail; held <= DETAIL_ALL; held = (held + 1) | options->detail) {
        inputs->profile_name = section_for(inputs, options, held);
        if (index_load(&inputs->index, inputs->profile_name, list_profile, profile, &inputs->section, notices))
            return true;
    }
    return false;
}

bool load_together(Inputs *inputs, const LoadOptions *options, Profile *profile, Notices *notices, Error *err)
{
    if (load_from_index(inputs, options, profile, notices))
        return true;

    inputs->profile_name = section_for(inputs, options, options->detail);
    size_t first_notice = notices->list.count;
    Loading loading = {.options = options, .shared = profile};
    if (!for_each_found(inputs->path, &inputs->found, add_to_shared, &loading, notices, err))
        return false;

    index_save(&inputs->index, inputs->profile_name, list_profile, profile, notices, first_notice);
    return true;
}

static bool visit_alone(void *context, const FoundCapture *capture, CaptureTurn *turn, Notices *notices, Error *err)
{
    const Loading *loading = context;
    Profile profile;
    profile_init(&profile);

    bool ok = load_capture(loading->options, capture, &profile, notices, err);
    capture_await_turn(turn);
    if (ok)
        loading->visit(loading->context, &profile);

    profile_free(&profile);
    return ok;
}

bool load_each(const Inputs *inputs, const LoadOptions *options, ProfileVisitor *visit, void *context, Notices *notices,
               Error *err)
{
    return for_each_found_side_by_side(inputs->path, &inputs->found, visit_alone,
                                       &(Loading){options, NULL, visit, context}, notices, err);
}
