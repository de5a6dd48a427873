#include "export/xprof/op_tree.h"

#include <inttypes.h>

#include "base/text.h"

enum { MOST_CHILDREN = 100, MOST_SCOPES = 100 };

/* A node's children of different levels may share a name. */
typedef enum { LEVEL_PROGRAM, LEVEL_SCOPE, LEVEL_CATEGORY, LEVEL_DUPLICATES } Level;

typedef struct {
    const OpStats *stats;
    OpGrouping grouping;
    Arena *arena;
    Interner scopes;
    Map program_names;
    PlacedMap numbers;
    VEC(OpNode *) by_key;
} Builder;

bool op_is_fusion(const OpStats *stats, const OpRow *op)
{
    return str_ends_with(stats_text(stats, op->category), " fusion");
}

Str op_node_provenance(const OpStats *stats, const OpNode *node)
{
    return stats_text(stats, node->is_duplicates && op_is_fusion(stats, node->op) ? STR_EMPTY : node->op->provenance);
}

double op_node_bandwidth(const OpNode *node, Traffic traffic)
{
    const OpWork *work = &node->sums.work;
    if (traffic == TRAFFIC_HBM)
        return gibibytes_a_second(work->moved[MEMORY_HBM][ACCESS_READ], node->sums.time_ps) +
               gibibytes_a_second(work->moved[MEMORY_HBM][ACCESS_WRITE], node->sums.time_ps);

    AccessKind access = traffic == TRAFFIC_ON_CHIP_READ ? ACCESS_READ : ACCESS_WRITE;
    uint64_t bytes =
        work->moved[MEMORY_OTHER][access] + work->moved[MEMORY_CMEM][access] + work->moved[MEMORY_VMEM][access];
    return gibibytes_a_second(bytes, node->sums.time_ps);
}

double op_node_bytes(const OpNode *node, Traffic traffic)
{
    return op_node_bandwidth(node, traffic) * GIGA_PER_GIBI * ((double)node->sums.time_ps / 1e3);
}

/* ---- Growing ---- */

static OpNode *add_child(Builder *builder, OpNode *parent, Str name)
{
    OpNode *child = ARENA_NEW(builder->arena, OpNode);
    child->name = name;
    return *VEC_ADD(builder->arena, &parent->children) = child;
}

/* Where the child with this key is kept: NULL if it is new. Valid until the next is asked for. */
static OpNode **place_of(Builder *builder, const OpNode *parent, Level level, uint64_t id)
{
    uint64_t key = ((uintptr_t)parent + level) * KEY_SPREAD + id;
    uint32_t number = placed_number(&builder->numbers, builder->arena, key, (uint32_t)id);
    if (number == builder->by_key.count)
        *VEC_ADD(builder->arena, &builder->by_key) = NULL;
    return &builder->by_key.at[number];
}

/* The child that is known by `id`, made if it is new. */
static OpNode *child_for(Builder *builder, OpNode *parent, Level level, uint64_t id, Str name)
{
    OpNode **child = place_of(builder, parent, level, id);
    return *child = *child ? *child : add_child(builder, parent, name);
}

static OpNode *add_instruction(Builder *builder, OpNode *parent, const OpRow *op)
{
    OpNode *node = add_child(builder, parent, stats_text(builder->stats, op->name));
    node->op = op;
    node->sums = op->sums;
    for (size_t i = 0; i < op->child_count; i++)
        add_instruction(builder, node, &builder->stats->children.at[op->first_child + i]);
    return node;
}

/* Most instructions have no duplicate, so each stands for its set until a second joins it. */
static void add_to_duplicates(Builder *builder, OpNode *category, const OpRow *op)
{
    OpNode **place = place_of(builder, category, LEVEL_DUPLICATES, op->duplicate_of ? op->duplicate_of : op->name);
    OpNode *set = *place;
    if (!set) {
        *place = add_instruction(builder, category, op);
        (*place)->is_alone = true;
        return;
    }

    if (set->is_alone) {
        OpNode first = *set;
        first.is_alone = false;
        *set = (OpNode){.sums = first.sums};
        *add_child(builder, set, first.name) = first;
    }
    op_sums_add(&set->sums, &op->sums);
    add_instruction(builder, set, op);
}

/* An operator that holds others adds only its self time, or their work would count twice. */
static void add_share(OpNode *node, const OpRow *op)
{
    node->sums.time_ps += op->sums.self_ps;
    node->sums.scaled_ps += op->sums.scaled_ps;
    if (op->sums.time_ps == op->sums.self_ps)
        op_work_add(&node->sums.work, &op->sums.work, 1);
}

static OpNode *program_of(Builder *builder, OpNode *root, const OpRow *op)
{
    OpNode *program = child_for(builder, root, LEVEL_PROGRAM, op->program, str_of(""));
    uint32_t name = map_get(&builder->program_names, op->program);
    if (!program->name.len)
        program->name = str_of(
            name ? arena_printf(builder->arena, "%s(%" PRIu64 ")", stats_text(builder->stats, name - 1).at, op->program)
                 : "main");
    add_share(program, op);
    return program;
}

static OpNode *scope_of(Builder *builder, OpNode *node, const OpRow *op)
{
    Str rest = stats_text(builder->stats, op->provenance);
    while (str_cut_suffix(&rest, "/"))
        continue;

    for (size_t depth = 0; rest.len && depth < MOST_SCOPES; depth++) {
        Str scope = str_split(&rest, '/');
        if (scope.len) {
            Str name = rest.len ? scope : str_split(&scope, ':');
            node = child_for(builder, node, LEVEL_SCOPE, intern(&builder->scopes, name), name);
            add_share(node, op);
        }
    }
    return node;
}

static void add_op(Builder *builder, OpNode *root, const OpRow *op)
{
    const OpStats *stats = builder->stats;
    OpNode *node = root;
    add_share(root, op);
    if (op_is_idle(stats, op)) {
        add_instruction(builder, root, op);
        return;
    }

    if (builder->grouping != GROUP_BY_CATEGORY)
        node = program_of(builder, root, op);
    if (op->sums.time_ps != op->sums.self_ps && !op_has_offloaded_work(stats, op))
        return;
    if (builder->grouping == GROUP_BY_PROVENANCE)
        node = scope_of(builder, node, op);

    node = child_for(builder, node, LEVEL_CATEGORY, op->category, stats_text(stats, op->category));
    op_sums_add(&node->sums, &op->sums);
    add_to_duplicates(builder, node, op);
}

/* ---- Ranking. Many of a fusion's instructions tie, and which of them stay, and where, follows from a heap sort. ----
 */

typedef struct {
    OpNode **at;
    bool by_flops;
} Heap;

static bool is_larger(const Heap *heap, const OpNode *a, const OpNode *b)
{
    return heap->by_flops ? a->sums.work.model_flops > b->sums.work.model_flops : a->sums.time_ps > b->sums.time_ps;
}

/* Moves the hole at `top` down to a leaf, and `node` up from there to its place. The smallest is at the root. */
static void settle(const Heap *heap, size_t top, size_t count, OpNode *node)
{
    size_t hole = top;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && !is_larger(heap, heap->at[child + 1], heap->at[child]);
        heap->at[hole] = heap->at[child];
    }
    for (; hole > top && is_larger(heap, heap->at[(hole - 1) / 2], node); hole = (hole - 1) / 2)
        heap->at[hole] = heap->at[(hole - 1) / 2];
    heap->at[hole] = node;
}

static void replace_smallest(const Heap *heap, size_t count, size_t other)
{
    OpNode *node = heap->at[other];
    heap->at[other] = heap->at[0];
    settle(heap, 0, count, node);
}

static void keep_largest(const Heap *heap, size_t count, size_t kept)
{
    for (size_t top = kept / 2; top-- > 0;)
        settle(heap, top, kept, heap->at[top]);
    for (size_t i = kept; i < count; i++)
        if (is_larger(heap, heap->at[i], heap->at[0]))
            replace_smallest(heap, kept, i);
    while (kept-- > 1)
        replace_smallest(heap, kept, kept);
}

static void rank_children(const OpStats *stats, OpNode *node, int whole_levels)
{
    FOR_EACH (child, &node->children)
        rank_children(stats, *child, whole_levels - 1 - (*child)->is_alone);

    size_t count = node->children.count, kept = whole_levels > 0 ? count : MIN(count, (size_t)MOST_CHILDREN);
    Heap heap = {node->children.at, node->op && op_is_fusion(stats, node->op)};
    if (count > 1) {
        keep_largest(&heap, count, kept);
        keep_largest(&heap, kept, kept); /* XProf sorts twice, which moves ties again. */
    }
    node->children.count = kept;
}

/* A node that holds only instructions is named after the longest, or replaced by it if it is alone. */
static void name_duplicates(OpNode *node, Arena *arena)
{
    bool holds_instructions = !node->op && node->children.count;
    FOR_EACH (child, &node->children)
        holds_instructions &= (*child)->op && !(*child)->is_alone;

    if (!holds_instructions) {
        FOR_EACH (child, &node->children)
            if (!(*child)->is_alone)
                name_duplicates(*child, arena);
    } else if (node->children.count == 1) {
        *node = *node->children.at[0];
    } else {
        node->op = node->children.at[0]->op;
        node->is_duplicates = true;
        node->name = str_of(arena_printf(arena, "%.*s and its duplicate(s)", STR_ARGS(node->children.at[0]->name)));
    }
}

const OpNode *op_tree(const OpStats *stats, OpGrouping grouping, bool with_idle, Arena *arena)
{
    static const char *const names[] = {"by_category", "by_program", "by_provenance"};
    static const int whole_levels[] = {1, 2, 100};
    if (!stats->device_ops.rows.count)
        return NULL;

    Builder builder = {stats, grouping, .arena = arena};
    interner_init(&builder.scopes, arena);
    FOR_EACH (program, &stats->programs)
        *map_at(&builder.program_names, arena, program->id) = program->name + 1;

    OpNode *root = ARENA_NEW(arena, OpNode);
    root->name = str_of(names[grouping]);
    FOR_EACH (op, &stats->device_ops.rows)
        if (!str_starts_with(stats_text(stats, op->name), "region") && (with_idle || !op_is_idle(stats, op)))
            add_op(&builder, root, op);

    root->sums.time_ps = with_idle ? stats->device_ops.totals.time_ps : stats->device_ops.totals.op_ps;
    rank_children(stats, root, whole_levels[grouping]);
    name_duplicates(root, arena);
    return root;
}
