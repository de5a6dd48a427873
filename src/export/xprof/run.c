#include "export/xprof/run.h"

#include <errno.h>
#include <stdlib.h>

#include "base/sort.h"
#include "base/text.h"
#include "codec/input.h"
#include "import/xplane/programs.h"
#include "load/load.h"

#define PROGRAM_SUFFIX ".hlo_proto.pb"

static void find_program_files(XprofRun *run)
{
    PathList names;
    Error ignored;
    const char *folder = path_parent(&run->arena, run->files.at[0]);
    path_list(&run->arena, folder, &names, &ignored);
    FOR_EACH (name, &names)
        if (str_ends_with(str_of(*name), PROGRAM_SUFFIX) && strcmp(*name, "NO_MODULE" PROGRAM_SUFFIX) != 0)
            *VEC_ADD(&run->arena, &run->program_files) = path_join(&run->arena, folder, *name);
}

void run_open(XprofRun *run, const PathList *files, bool bypass_index, Notices *notices)
{
    *run = (XprofRun){.files = *files, .notices = notices};
    VEC_DETACH(&run->arena, &run->files);
    if (files->count)
        find_program_files(run);

    PathList inputs = run->files;
    VEC_DETACH(&run->arena, &inputs);
    FOR_EACH (path, &run->program_files)
        *VEC_ADD(&run->arena, &inputs) = *path;
    index_open(&run->index, &inputs, bypass_index);
}

void run_open_captures(XprofRun *run, const FoundCaptures *captures, Notices *notices)
{
    *run = (XprofRun){.captures = *captures, .notices = notices};
    index_open_captures(&run->index, captures, false);
}

void run_close(XprofRun *run)
{
    FOR_EACH (space, &run->spaces)
        xspace_close(*space);
    FOR_EACH (mapping, &run->mappings)
        mapping_close(mapping);

    FOR_EACH (kept, &run->held)
        kept_release(*kept);
    if (run->owns_shelf)
        shelf_free(run->shelf);

    index_close(&run->index);
    arena_free(&run->arena);
}

/* ---- The shelf ---- */

static Shelf *shelf_of(XprofRun *run)
{
    run->owns_shelf |= !run->shelf;
    return run->shelf = run->shelf ? run->shelf : shelf_new(SIZE_MAX);
}

static ShelfKey key_of(const XprofRun *run, const KeptKind *kind, const char *path, const char *variant)
{
    PathList one = {&path, 1, 1};
    Buffer name = {0};
    buffer_printf(&name, "%s%c%s", kind->name, 0, variant);
    FOR_EACH (input, path ? &one : &run->index.inputs)
        buffer_printf(&name, "%c%s", 0, *input);

    ShelfKey key = {digest_of(buffer_view(&name)), path ? input_state(&one) : run->index.state};
    key.inputs.has_settled |= run->owns_shelf;
    buffer_free(&name);
    return key;
}

static const void *hold(XprofRun *run, Kept *kept)
{
    *VEC_ADD(&run->arena, &run->held) = kept;
    notices_copy(run->notices, kept_notices(kept));
    return kept_object(kept);
}

static bool build(XprofRun *run, Kept *kept, const KeptKind *kind, void *context, Error *err)
{
    void *object = memset(reallocate(NULL, kind->size), 0, kind->size);
    if (kind->build(object, context, kept_notices(kept), err)) {
        kept_publish(kept, object, kind->bytes(object), kind->clear);
        return true;
    }

    kind->clear(object);
    free(object);
    notices_copy(run->notices, kept_notices(kept));
    kept_abandon(kept, err);
    return false;
}

const void *run_keep(XprofRun *run, const KeptKind *kind, const char *path, const char *variant, void *context,
                     Error *err)
{
    bool is_mine;
    Shelf *shelf = shelf_of(run);
    Kept *kept = shelf_claim(shelf, key_of(run, kind, path, variant), &is_mine, err);
    return kept && (!is_mine || build(run, kept, kind, context, err)) ? hold(run, kept) : NULL;
}

const void *run_find(XprofRun *run, const KeptKind *kind, const char *path, const char *variant)
{
    Kept *kept = shelf_find(shelf_of(run), key_of(run, kind, path, variant));
    return kept ? hold(run, kept) : NULL;
}

/* ---- Statistics ---- */

typedef struct {
    OpStats stats;
    Section section; /* If they came from the index. */
} KeptStats;

typedef struct {
    XprofRun *run;
    StatsParts parts;
} StatsOrder;

static void list_stats(Section *section, void *subject)
{
    OpStats *stats = subject;
    section_strings(section, &stats->strings);
    section_value(section, &stats->facts, sizeof stats->facts);
    section_value(section, &stats->device_ops.totals, sizeof(OpTotals));
    section_value(section, &stats->host_ops.totals, sizeof(OpTotals));
    SECTION_VEC(section, &stats->hosts);
    SECTION_VEC(section, &stats->device_ops.rows);
    SECTION_VEC(section, &stats->host_ops.rows);
    SECTION_VEC(section, &stats->children);
    SECTION_VEC(section, &stats->kernels);
    SECTION_VEC(section, &stats->steps);
    SECTION_VEC(section, &stats->cores);
    SECTION_VEC(section, &stats->reductions);
    SECTION_VEC(section, &stats->programs);
    SECTION_VEC(section, &stats->errors);
    SECTION_VEC(section, &stats->warnings);
}

static Str section_for(XprofRun *run, StatsParts parts)
{
    return str_of(arena_printf(&run->arena, "statistics %d %d", (int)run->rules, (int)parts));
}

/* A host that fails after it began to count spoils the sums, so they start again without it. */
static bool add_hosts(XprofRun *run, OpStats *stats, StatsParts parts, Notices *notices, Error *err)
{
    PathList files = run->files;
    VEC_DETACH(&run->arena, &files);
    for (size_t i = 0; i < files.count;) {
        size_t counted = stats->hosts.count;
        if (op_stats_add_host(stats, files.at[i], notices, err)) {
            i++;
            continue;
        }
        if (files.count == 1)
            return false;

        const char *failed = files.at[i];
        notice_error(notices, failed, "left out: ", err);
        VEC_KEEP_IF(&files, path, *path != failed);
        if (stats->hosts.count > counted) {
            op_stats_free(stats);
            op_stats_init(stats, parts, run->rules);
            i = 0;
        }
    }
    op_stats_finish(stats);
    return true;
}

static bool build_stats(void *object, void *context, Notices *notices, Error *err)
{
    KeptStats *kept = object;
    XprofRun *run = ((StatsOrder *)context)->run;
    StatsParts parts = ((StatsOrder *)context)->parts;

    op_stats_init(&kept->stats, parts, run->rules);
    for (unsigned held = parts; held <= PART_ALL; held = (held + 1) | parts)
        if (index_load(&run->index, section_for(run, held), list_stats, &kept->stats, &kept->section, notices))
            return true;
    if (!add_hosts(run, &kept->stats, parts, notices, err))
        return false;

    index_save(&run->index, section_for(run, kept->stats.facts.parts), list_stats, &kept->stats, notices, 0);
    return true;
}

static void clear_stats(void *object)
{
    KeptStats *kept = object;
    op_stats_free(&kept->stats);
    section_close(&kept->section);
}

static size_t stats_bytes(const void *object)
{
    const KeptStats *kept = object;
    return arena_size(&kept->stats.arena) + kept->section.mapping.bytes.len;
}

static const KeptKind stats_kind = {"statistics", sizeof(KeptStats), build_stats, clear_stats, stats_bytes};

/* Statistics can hold more parts than they were built for, so any on the shelf may do. */
const OpStats *run_stats(XprofRun *run, StatsParts parts, Error *err)
{
    parts |= parts & PART_RUN ? PART_OPS | PART_FUSED : 0;
    Shelf *shelf = shelf_of(run);
    for (unsigned asked = 0; asked <= PART_ALL; asked++) {
        Kept *kept = shelf_find(shelf, key_of(run, &stats_kind, NULL, section_for(run, asked).at));
        if (kept && (((const OpStats *)kept_object(kept))->facts.parts & parts) == parts)
            return hold(run, kept);
        if (kept)
            kept_release(kept);
    }
    return run_keep(run, &stats_kind, NULL, section_for(run, parts).at, &(StatsOrder){run, parts}, err);
}

/* ---- Spaces and programs ---- */

bool run_each_space(XprofRun *run, SpaceVisitor *visit, void *context, Error *err)
{
    size_t left_out = 0;
    FOR_EACH (path, &run->files) {
        XSpace space;
        bool is_open = xspace_open(&space, *path, run->notices, err);
        if (is_open)
            visit(context, &space);

        bool ok = is_open ? xspace_check(&space, err) : ++left_out < run->files.count;
        xspace_close(&space);
        if (!ok)
            return false;
        if (!is_open)
            notice_error(run->notices, *path, "left out: ", err);
    }
    return true;
}

static void add_program(XprofRun *run, Interner *names, RunPrograms *programs, RunProgram program)
{
    StrId name = intern_untrusted(names, program.name);
    program.name = interned(names, name);
    if (name > programs->count)
        *VEC_ADD(&run->arena, programs) = program;
}

static void add_programs_of_space(XprofRun *run, XSpace *space, Interner *names, RunPrograms *programs)
{
    XPrograms stored = xprograms_list(space);
    FOR_EACH (program, &stored.list) {
        Str name =
            str_of(arena_printf(&run->arena, "%.*s(%llu)", STR_ARGS(program->name), (unsigned long long)program->id));
        add_program(run, names, programs,
                    (RunProgram){program->id, name, program->proto, space->file.path, space->file.mapping});
    }
}

/* Hosts mostly run the same programs, so one that adds none is closed at once. */
static bool add_programs_of_host(XprofRun *run, const char *path, Interner *names, RunPrograms *programs, Error *err)
{
    size_t known = programs->count;
    XSpace *space = ARENA_NEW(&run->arena, XSpace);
    bool is_open = xspace_open(space, path, run->notices, err);
    if (is_open)
        add_programs_of_space(run, space, names, programs);

    bool ok = is_open && xspace_check(space, err);
    if (programs->count > known)
        *VEC_ADD(&run->arena, &run->spaces) = space;
    else
        xspace_close(space);
    return ok;
}

static bool add_program_file(XprofRun *run, const char *path, Interner *names, RunPrograms *programs, Error *err)
{
    Input input;
    Mapping mapping;
    if (!input_open(&input, path, err))
        return false;

    bool ok = mapping_open(&mapping, input.fd, input.stored_size) || error_system(err, errno, "read it", path);
    input_close(&input);
    if (!ok)
        return false;

    RunProgram program = {.name = str_of(path_name(path)), .proto = mapping.bytes, .path = path, .mapping = mapping};
    str_cut_suffix(&program.name, PROGRAM_SUFFIX);
    Str rest = program.name;
    if (str_cut_suffix(&rest, ")"))
        str_cut_number(&rest, "(", &program.id);

    *VEC_ADD(&run->arena, &run->mappings) = mapping;
    add_program(run, names, programs, program);
    return true;
}

static int compare_programs(const void *a, const void *b)
{
    return str_compare(((const RunProgram *)a)->name, ((const RunProgram *)b)->name);
}

static bool find_programs(XprofRun *run, RunPrograms *programs, Error *err)
{
    Interner names;
    interner_init(&names, &run->arena);
    *programs = (RunPrograms){0};

    size_t left_out = 0;
    FOR_EACH (path, &run->files) {
        if (add_programs_of_host(run, *path, &names, programs, err))
            continue;
        if (++left_out == run->files.count)
            return false;
        notice_error(run->notices, *path, "left out: ", err);
    }
    FOR_EACH (path, &run->program_files)
        if (!add_program_file(run, *path, &names, programs, err))
            notice_error(run->notices, *path, "left out: ", err);

    VEC_ORDER(programs, compare_programs);
    return true;
}

bool run_programs(XprofRun *run, RunPrograms *programs, Error *err)
{
    run->has_programs = run->has_programs || find_programs(run, &run->programs, err);
    *programs = run->programs;
    return run->has_programs;
}
