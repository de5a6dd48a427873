#include "base/text.h"
#include "import/xplane/host_stats.h"

OpRow *op_table_row(OpTable *table, Arena *arena, uint64_t program, StrId name)
{
    for (uint64_t key = program * KEY_SPREAD + name;; key++) {
        uint32_t number = placed_number(&table->numbers, arena, key, name);
        if (number == table->rows.count)
            *VEC_ADD(arena, &table->rows) = (OpRow){.program = program, .name = name};

        OpRow *row = &table->rows.at[number];
        if (row->program == program && row->name == name)
            return row;
    }
}

void op_work_add(OpWork *sum, const OpWork *work, uint64_t times)
{
    sum->flops += work->flops * (double)times;
    sum->model_flops += work->model_flops * (double)times;
    sum->bytes += work->bytes * times;
    sum->has_moves |= work->has_moves;
    for (size_t memory = 0; work->has_moves && memory < MEMORY_KINDS; memory++)
        for (size_t access = 0; access < ACCESS_KINDS; access++)
            sum->moved[memory][access] += work->moved[memory][access] * times;
}

void op_sums_add(OpSums *sum, const OpSums *more)
{
    sum->occurrences += more->occurrences;
    sum->time_ps += more->time_ps;
    sum->self_ps += more->self_ps;
    sum->scaled_ps += more->scaled_ps;
    sum->stalled_ps += more->stalled_ps;
    sum->energy_j += more->energy_j;
    op_work_add(&sum->work, &more->work, 1);
}

void program_work_add(ProgramWork *sum, const ProgramWork *more)
{
    sum->time_ps += more->time_ps;
    sum->feed_ps += more->feed_ps;
    op_work_add(&sum->without_feeds, &more->without_feeds, 1);
    op_work_add(&sum->feeds, &more->feeds, 1);
}

void op_table_close_part(OpTable *table, Arena *arena, Interner *strings, OpTotals part)
{
    part.time_ps = MAX(part.time_ps, part.op_ps);
    table->totals.time_ps += part.time_ps;
    table->totals.op_ps += part.op_ps;
    table->totals.scaled_op_ps += part.scaled_op_ps;

    OpRow *idle = op_table_row(table, arena, 0, intern_text(strings, IDLE_OP));
    idle->category = idle->name;
    idle->sums.time_ps += part.time_ps - part.op_ps;
    idle->sums.self_ps += part.time_ps - part.op_ps;
}

bool category_holds_other_ops(Str category)
{
    return str_is(category, "call") || str_is(category, "conditional") || str_is(category, "while") ||
           str_is(category, "megacore fusion");
}

bool category_is_feed(Str category)
{
    return str_find(category, "infeed") || str_find(category, "outfeed");
}
