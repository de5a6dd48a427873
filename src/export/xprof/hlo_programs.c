#include "export/xprof/hlo_programs.h"

#include "base/pool.h"
#include "base/text.h"
#include "import/hlo/module.h"

bool program_is_sound(const RunProgram *program, Notices *notices)
{
    Error cause;
    bool is_sound = hlo_proto_check(program->proto, &cause);
    if (!is_sound)
        hlo_leave_out(program->proto, program->name, program->path, &cause, notices);
    return is_sound;
}

typedef struct {
    const RunProgram *programs;
    bool *is_sound;
    Notices *notices;
} Checking;

static void check_program(void *context, size_t index)
{
    const Checking *checking = context;
    checking->is_sound[index] = program_is_sound(&checking->programs[index], checking->notices);
}

bool programs_list(XprofRun *run, Arena *arena, RunPrograms *programs, Error *err)
{
    RunPrograms all;
    if (!run_programs(run, &all, err))
        return false;

    Checking checking = {all.at, ARENA_ARRAY(arena, bool, all.count), run->notices};
    parallel_for(all.count, check_program, &checking);

    *programs = (RunPrograms){0};
    for (size_t i = 0; i < all.count; i++)
        if (checking.is_sound[i])
            *VEC_ADD(arena, programs) = all.at[i];
    return true;
}

static bool has_instruction(Str hlo_proto, Str name)
{
    Str module = message_bytes(hlo_proto, PROTO_MODULE);
    for (Parts computation = message_parts(module, MODULE_COMPUTATIONS); parts_next(&computation);)
        for (Parts item = message_parts(computation.bytes, COMPUTATION_INSTRUCTIONS); parts_next(&item);)
            if (str_equal(message_bytes(item.bytes, HLO_NAME), name))
                return true;
    return false;
}

static bool suits(const RunProgram *program, ProgramChoice choice)
{
    uint64_t id;
    if (choice.name.len)
        return str_equal(program->name, choice.name);
    if (choice.id.len)
        return str_to_u64(choice.id, &id) && id == program->id;
    return !choice.instruction.len || has_instruction(program->proto, choice.instruction);
}

bool programs_choose(XprofRun *run, ProgramChoice choice, const RunProgram **program, Error *err)
{
    RunPrograms all;
    if (!run_programs(run, &all, err))
        return false;

    *program = NULL;
    for (size_t i = 0; i < all.count && !*program; i++)
        if (suits(&all.at[i], choice) && program_is_sound(&all.at[i], run->notices))
            *program = &all.at[i];
    return true;
}

bool program_refuse(const RunProgram *program, Error *err)
{
    Error cause = *err;
    return error_set(err, cause.status, "%s: program %.*s: %s", program->path, STR_ARGS(program->name), cause.message);
}

bool program_is_whole(const RunProgram *program, Error *err)
{
    return !mapping_has_shrunk(&program->mapping) ||
           error_set(err, STATUS_INVALID, "%s: it shrank while it was being read", program->path);
}

const HloModule *program_decode(Arena *arena, const RunProgram *program, Error *err)
{
    const HloModule *module = hlo_module_decode(arena, message_bytes(program->proto, PROTO_MODULE), err);
    if (!module)
        program_refuse(program, err);
    return module;
}
