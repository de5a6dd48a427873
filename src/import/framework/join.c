/* Nests operators, and finds the operator behind each piece of the device's work. */
#include "base/buckets.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/framework/reading.h"

/* The innermost operator that is still open then, starting from `op`. */
static uint32_t open_at(const HostOp *ops, uint32_t op, int64_t time_ns)
{
    while (op != NONE && ops[op].end_ns < time_ns)
        op = ops[op].parent;
    return op;
}

/* One sweep over operators and enqueues. An enqueue belongs to the innermost operator, if that is of its thread. */
static void nest(Framework *capture, Arena *scratch)
{
    size_t enqueue_count = capture->enqueues.count, next = 0;
    SortEntry *order = ARENA_ARRAY(scratch, SortEntry, enqueue_count);
    for (uint32_t i = 0; i < enqueue_count; i++)
        order[i] = (SortEntry){sort_key_signed(capture->enqueues.at[i].start_ns), i};
    sort_entries(order, enqueue_count);

    HostOp *ops = capture->ops.at;
    uint32_t top = NONE;
    for (uint32_t op = 0; op <= capture->ops.count; op++) {
        int64_t start_ns = op < capture->ops.count ? ops[op].start_ns : INT64_MAX;
        for (; next < enqueue_count && capture->enqueues.at[order[next].item].start_ns < start_ns; next++) {
            QueueSpan *enqueue = &capture->enqueues.at[order[next].item];
            top = open_at(ops, top, enqueue->start_ns);
            enqueue->cause = top != NONE && ops[top].thread == enqueue->thread ? top : NONE;
        }

        if (op < capture->ops.count) {
            ops[op].parent = open_at(ops, top, start_ns);
            top = op;
        }
    }
}

void join_host(Framework *capture)
{
    Arena scratch = {0};
    VEC_SORT_BY(&capture->ops, start_ns);
    nest(capture, &scratch);

    Map enqueues = {0};
    map_reserve(&enqueues, &scratch, capture->enqueues.count);
    FOR_EACH (span, &capture->enqueues)
        *map_at(&enqueues, &scratch, span->correlation) = (uint32_t)(span - capture->enqueues.at) + 1;
    FOR_EACH (span, &capture->dequeues)
        span->cause = map_get(&enqueues, span->correlation) - 1;
    arena_free(&scratch);
}

static WorkCause cause_at_call(const Msprof *cann, uint32_t connection)
{
    uint32_t row = msprof_find_call(cann, connection);
    if (row == NONE || !cann->calls.at[row].starts_flow)
        return (WorkCause){NO_VALUE, 0, NONE, NONE};
    return (WorkCause){cann->calls.at[row].start_ns, cann->calls.at[row].thread, NONE, NONE};
}

/* Work counts where msprof draws an arrow to it. A collective that runs as a kernel counts once, as that kernel. */
static void find_launches(Framework *capture, Arena *scratch)
{
    const Msprof *cann = &capture->cann;
    WorkCause *cause = capture->causes = ARENA_ARRAY(&capture->arena, WorkCause, msprof_work_count(cann));
    Map run_as_kernels = {0};

    FOR_EACH (task, &cann->tasks) {
        const Launch *launch = task_launch(cann, task);
        const Operator *op = launch_operator(cann, launch);
        *cause++ = cause_at_call(cann, launch->ends_flow && !task->has_subtasks ? launch->connection : NONE);
        if (op && !operator_computes(op))
            *map_at(&run_as_kernels, scratch, launch->connection) = 1;
    }

    FOR_EACH (run, &cann->collectives) {
        uint32_t connection = cann->collective_calls.at[run->call].connection;
        *cause++ = cause_at_call(cann, map_get(&run_as_kernels, connection) ? NONE : connection);
    }
}

#define FOR_EACH_LAUNCHED(cause, capture)                                                                       \
    for (WorkCause *cause = (capture)->causes; cause < (capture)->causes + msprof_work_count(&(capture)->cann); \
         cause++)                                                                                               \
        if (cause->launch_ns != NO_VALUE)

static void attribute_through_queue(Framework *capture)
{
    const QueueSpan *dequeues = capture->dequeues.at;
    FOR_EACH_LAUNCHED (cause, capture) {
        size_t row;
        PARTITION_POINT(row, capture->dequeues.count, i, dequeues[i].end_ns < cause->launch_ns);
        if (row < capture->dequeues.count && dequeues[row].start_ns <= cause->launch_ns)
            cause->enqueue = dequeues[row].cause;
        if (cause->enqueue != NONE)
            cause->op = capture->enqueues.at[cause->enqueue].cause;
    }
}

/* The child that torch_npu picks: the last to start by then, or else the first, provided that it ends later. */
static uint32_t child_at(const HostOp *ops, Bucket children, int64_t time_ns)
{
    size_t after;
    PARTITION_POINT(after, children.count, i, ops[children.at[i]].start_ns <= time_ns);
    uint32_t child = children.count ? children.at[after ? after - 1 : 0] : NONE;
    return child != NONE && ops[child].end_ns > time_ns ? child : NONE;
}

static void attribute_by_time(Framework *capture, Arena *scratch)
{
    size_t count = capture->ops.count;
    uint32_t *groups = ARENA_ARRAY(scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        groups[i] = capture->ops.at[i].parent + 1; /* The roots are group 0. */
    Buckets children = buckets_build(scratch, groups, count, count + 1);

    FOR_EACH_LAUNCHED (cause, capture) {
        uint32_t child;
        while ((child = child_at(capture->ops.at, bucket_of(&children, (uint32_t)(cause->op + 1)), cause->launch_ns)) !=
               NONE)
            cause->op = child;
    }
}

static bool is_mindspore_launch(Str name)
{
    return str_find(name, "KernelLaunch") || str_find(name, "LaunchTask");
}

static void attribute_to_launch_events(Framework *capture, Arena *scratch)
{
    SpanIndex launches = span_index_of_ops(capture, scratch, is_mindspore_launch);
    FOR_EACH_LAUNCHED (cause, capture)
        cause->op = span_index_find(&launches, cause->thread, cause->launch_ns);
}

void join_device(Framework *capture)
{
    Arena scratch = {0};
    find_launches(capture, &scratch);

    if (framework_is_mindspore(capture))
        attribute_to_launch_events(capture, &scratch);
    else if (capture->dequeues.count)
        attribute_through_queue(capture);
    else
        attribute_by_time(capture, &scratch);
    arena_free(&scratch);
}
