#include "import/xplane/programs.h"

#include "base/pool.h"
#include "base/text.h"
#include "import/xplane/stats.h"

static uint64_t id_of(const XKind *kind, const XStats *stats)
{
    Str name = kind->name;
    uint64_t id = (uint64_t)kind->id;
    if (stat_has(stats, STAT_PROGRAM))
        return stat_integer(stats, STAT_PROGRAM);
    if (str_cut_suffix(&name, ")"))
        str_cut_number(&name, "(", &id);
    return id;
}

XPrograms xprograms_list(XSpace *space)
{
    XPrograms programs = {0};
    FOR_EACH (plane, &space->planes) {
        if (!str_is(plane->name, PROGRAMS_PLANE))
            continue;

        xplane_open(space, plane);
        FOR_EACH (kind, &plane->kinds) {
            XStats stats;
            xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
            Str proto = stat_bytes(&stats, STAT_HLO_PROTO);
            uint64_t id = id_of(kind, &stats);
            if (proto.len && map_number(&programs.numbers, &space->arena, id) == programs.list.count)
                *VEC_ADD(&space->arena, &programs.list) = (XProgram){id, hlo_proto_name(proto), proto, NULL, {0}};
        }
    }
    return programs;
}

typedef struct {
    XProgram *programs;
    bool with_gpu_costs;
    const char *path;
    Notices *notices;
} Reading;

static void read_program(void *context, size_t index)
{
    const Reading *reading = context;
    XProgram *program = &reading->programs[index];
    Error err;
    HloModule *module = hlo_module_read(&program->arena, program->proto, &err);
    if (!module)
        hlo_leave_out(program->proto, program->name, reading->path, &err, reading->notices);
    else if (reading->with_gpu_costs)
        hlo_module_add_gpu_costs(&program->arena, module);
    program->module = module;
}

void xprograms_read(XPrograms *programs, bool with_gpu_costs, const char *path, Notices *notices)
{
    parallel_for(programs->list.count, read_program, &(Reading){programs->list.at, with_gpu_costs, path, notices});
}

void xprograms_free(XPrograms *programs)
{
    FOR_EACH (program, &programs->list)
        arena_free(&program->arena);
}

Str xprogram_full_name(Arena *arena, Str name, uint64_t id)
{
    return str_of(arena_printf(arena, "%.*s(%llu)", STR_ARGS(name), (unsigned long long)id));
}

XInstruction xprograms_find(const XPrograms *programs, uint64_t id, Str name)
{
    uint32_t number = map_find_number(&programs->numbers, id);
    const HloModule *module = number == UINT32_MAX ? NULL : programs->list.at[number].module;
    return (XInstruction){module, module ? hlo_instruction_named(module, name) : NULL};
}

Str hlo_framework_op(Arena *arena, const HloFacts *facts)
{
    Str name = facts->op_name, type = facts->op_type;
    if (!type.len && (str_is(name, "XLA_Args") || str_is(name, "XLA_Retvals")))
        type = name;
    return name.len || type.len ? arena_join(arena, name, ':', type) : str_of("");
}
