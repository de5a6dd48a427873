#include "export/xprof/run.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "codec/input.h"
#include "import/xplane/programs.h"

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

static void drop_stats(XprofRun *run)
{
    if (run->stats)
        op_stats_free(run->stats);
    section_close(&run->stats_section);
    run->stats = NULL;
}

void run_close(XprofRun *run)
{
    FOR_EACH (space, &run->spaces)
        xspace_close(*space);
    FOR_EACH (mapping, &run->mappings)
        mapping_close(mapping);

    drop_stats(run);
    index_close(&run->index);
    arena_free(&run->arena);
}

/* ---- Statistics ---- */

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
    return str_of(arena_printf(&run->arena, "statistics %d", (int)parts));
}

/* A host that fails after it began to count spoils the sums, so they start again without it. */
static bool add_hosts(XprofRun *run, StatsParts parts, Error *err)
{
    PathList files = run->files;
    VEC_DETACH(&run->arena, &files);
    for (size_t i = 0; i < files.count;) {
        size_t counted = run->stats->hosts.count;
        if (op_stats_add_host(run->stats, files.at[i], run->notices, err)) {
            i++;
            continue;
        }
        if (files.count == 1)
            return false;

        const char *failed = files.at[i];
        notice_error(run->notices, failed, "left out: ", err);
        VEC_KEEP_IF(&files, path, *path != failed);
        if (run->stats->hosts.count > counted) {
            op_stats_free(run->stats);
            op_stats_init(run->stats, parts);
            i = 0;
        }
    }
    op_stats_finish(run->stats);
    return true;
}

const OpStats *run_stats(XprofRun *run, StatsParts parts, Error *err)
{
    parts |= parts & PART_RUN ? PART_OPS | PART_FUSED : 0;
    if (run->stats && (run->stats->facts.parts & parts) == parts)
        return run->stats;

    drop_stats(run);
    op_stats_init(run->stats = ARENA_NEW(&run->arena, OpStats), parts);
    for (unsigned held = parts; held <= PART_ALL; held = (held + 1) | parts)
        if (index_load(&run->index, section_for(run, held), list_stats, run->stats, &run->stats_section, run->notices))
            return run->stats;

    size_t first_notice = run->notices->list.count;
    if (!add_hosts(run, parts, err)) {
        drop_stats(run);
        return NULL;
    }

    index_save(&run->index, section_for(run, run->stats->facts.parts), list_stats, run->stats, run->notices,
               first_notice);
    return run->stats;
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

    if (programs->count)
        qsort(programs->at, programs->count, sizeof *programs->at, compare_programs);
    return true;
}

bool run_programs(XprofRun *run, RunPrograms *programs, Error *err)
{
    run->has_programs = run->has_programs || find_programs(run, &run->programs, err);
    *programs = run->programs;
    return run->has_programs;
}
