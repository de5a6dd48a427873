/* Finding what ran on a thread at a time. */
#include "base/sort.h"
#include "import/framework/framework.h"

void span_index_add(SpanIndex *index, Arena *arena, uint32_t thread, Interval time_ns, uint32_t row)
{
    if (index->count && VEC_LAST(index)->thread == thread)
        time_ns.end = MAX(time_ns.end, VEC_LAST(index)->reach_ns);
    *VEC_ADD(arena, index) = (IndexedSpan){time_ns.start, time_ns.end, thread, row};
}

uint32_t span_index_find(const SpanIndex *index, uint32_t thread, int64_t time_ns)
{
    const IndexedSpan *spans = index->at;
    size_t at;
    PARTITION_POINT(at, index->count, i,
                    spans[i].thread < thread || (spans[i].thread == thread && spans[i].reach_ns < time_ns));
    return at < index->count && spans[at].thread == thread && spans[at].start_ns <= time_ns ? spans[at].row : NONE;
}

ThreadOrder thread_order(const Framework *capture, Arena *arena, OpFilter *accepts)
{
    enum { UNSEEN, ACCEPTED, REFUSED };
    Arena scratch = {0};
    uint8_t *verdicts = ARENA_ARRAY(&scratch, uint8_t, capture->strings.texts.count);
    SortEntry *entries = ARENA_ARRAY(&scratch, SortEntry, capture->ops.count);

    ThreadOrder order = {0};
    FOR_EACH (op, &capture->ops) {
        if (verdicts[op->name] == UNSEEN)
            verdicts[op->name] = accepts(framework_text(capture, op->name)) ? ACCEPTED : REFUSED;
        if (verdicts[op->name] == ACCEPTED && op->kind == HOST_OPERATOR)
            entries[order.count++] = (SortEntry){op->thread, (uint32_t)(op - capture->ops.at)};
    }
    sort_entries(entries, order.count);

    order.at = ARENA_ARRAY(arena, uint32_t, order.count);
    for (size_t i = 0; i < order.count; i++)
        order.at[i] = entries[i].item;
    arena_free(&scratch);
    return order;
}

uint32_t thread_order_find(const Framework *capture, const ThreadOrder *order, uint32_t thread, int64_t time_ns)
{
    const HostOp *ops = capture->ops.at;
    const uint32_t *rows = order->at;
    size_t after;
    PARTITION_POINT(after, order->count, i,
                    ops[rows[i]].thread < thread ||
                        (ops[rows[i]].thread == thread && ops[rows[i]].start_ns <= time_ns));
    return after && ops[rows[after - 1]].thread == thread ? rows[after - 1] : NONE;
}

SpanIndex span_index_of_ops(const Framework *capture, Arena *arena, OpFilter *accepts)
{
    ThreadOrder order = thread_order(capture, arena, accepts);
    SpanIndex index = {0};
    FOR_EACH (row, &order) {
        const HostOp *op = &capture->ops.at[*row];
        span_index_add(&index, arena, op->thread, (Interval){op->start_ns, op->end_ns}, *row);
    }
    return index;
}

SpanIndex span_index_of_dequeues(const Framework *capture, Arena *arena)
{
    SpanIndex index = {0};
    VEC_RESERVE(arena, &index, capture->dequeues.count);
    FOR_EACH (span, &capture->dequeues)
        *VEC_ADD(arena, &index) =
            (IndexedSpan){span->start_ns, span->end_ns, span->thread, (uint32_t)(span - capture->dequeues.at)};

    VEC_SORT_BY(&index, thread); /* They are in the order of their ends, which is then their reach. */
    return index;
}
