/* Depth-first orders, with a stack of our own: a chain of instructions can be as long as the module. */
#include "import/hlo/module.h"

typedef struct {
    HloInstruction *instruction;
    size_t next;
} Step;

typedef struct {
    HloOrder order;
    bool *met;
    Step *path;
    HloInstructions result;
} Walk;

static HloInstruction *dependency(const HloInstruction *instruction, size_t index, HloOrder order)
{
    const HloInstructions *operands = &instruction->operands, *predecessors = &instruction->predecessors;
    if (order == ORDER_ANALYSED)
        return index < operands->count ? operands->at[index] : predecessors->at[index - operands->count];
    return index < predecessors->count ? predecessors->at[predecessors->count - 1 - index]
                                       : operands->at[index - predecessors->count];
}

static void walk_from(Walk *walk, HloInstruction *next)
{
    size_t depth = 0;
    do {
        if (next && !walk->met[hlo_place(next)]) {
            walk->met[hlo_place(next)] = true;
            walk->path[depth++] = (Step){next, 0};
        }
        if (!depth)
            return;

        Step *step = &walk->path[depth - 1];
        bool is_done = step->next == step->instruction->operands.count + step->instruction->predecessors.count;
        next = is_done ? NULL : dependency(step->instruction, step->next++, walk->order);
        if (is_done)
            walk->result.at[walk->result.count++] = walk->path[--depth].instruction;
    } while (depth);
}

HloInstructions hlo_post_order(Arena *arena, const HloComputation *computation, HloOrder order)
{
    size_t count = computation->instructions.count;
    Walk walk = {
        .order = order,
        .met = ARENA_ARRAY(arena, bool, count),
        .path = ARENA_ARRAY(arena, Step, count),
        .result.at = ARENA_ARRAY(arena, HloInstruction *, count),
    };

    FOR_EACH (item, &computation->instructions) {
        bool waits = order == ORDER_ANALYSED && (*item == computation->root || (*item)->has_successors);
        if (!(*item)->users.count && !waits)
            walk_from(&walk, *item);
    }
    walk_from(&walk, computation->instructions.at[hlo_place(computation->root)]);
    return walk.result;
}
