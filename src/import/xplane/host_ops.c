/* The framework's operators on a host's threads, with their self times. */
#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"

typedef struct {
    uint64_t stage;
    Str name, type;
} HostOp;

/* An event is an operator by its own name, by its `tf_op`, or both. Each is a position plus one in the list. */
typedef struct {
    uint32_t own, named;
    bool is_eager;
} SiteOps;

typedef struct {
    uint32_t op;
    bool is_eager;
    uint64_t occurrences, time_ps, self_ps;
} ThreadOp;

typedef struct {
    Arena arena;
    PlacedMap numbers;
    VEC(ThreadOp) ops;
    OpTotals totals;
    uint64_t enqueue_ps, enqueue_period_ps;
    Span last_enqueue;
} Thread;

typedef struct {
    Host *host;
    VEC(HostOp) ops;
    SiteOps *sites;
    Thread *threads;
} HostOps;

static uint32_t add_op(HostOps *all, uint64_t stage, Str name, Str type)
{
    *VEC_ADD(&all->host->scratch, &all->ops) = (HostOp){stage, name, type};
    return (uint32_t)all->ops.count;
}

/* A stage of an input pipeline is known by its id, and some of its events do not say more. */
static uint32_t op_of_stage(HostOps *all, Map *stages, Str name, const XStats *stats)
{
    uint64_t stage = (uint64_t)stat_signed(stats, STAT_STAGE_ID);
    uint32_t *op = map_at(stages, &all->host->scratch, stage);
    if (!*op && name.len && stat_has(stats, STAT_STAGE_CATEGORY))
        *op = add_op(all, stage, name, stat_text(stats, STAT_STAGE_CATEGORY));
    return *op;
}

static void look_up_sites(HostOps *all)
{
    const XPlane *plane = all->host->space->host;
    Map stages = {0};
    all->sites = ARENA_ARRAY(&all->host->scratch, SiteOps, plane->sites.count);

    for (int pass = plane->has_stat[STAT_STAGE_ID] ? 0 : 1; pass < 2; pass++) {
        for (size_t i = 0; i < plane->sites.count; i++) {
            XStats stats;
            const XSite *site = &plane->sites.at[i];
            xsite_stats(&stats, plane, site);
            Str name = plane->kinds.at[site->kind].name, text = stat_text(&stats, STAT_TF_OP);
            FrameworkOp own = framework_op_of(name), named = framework_op_of(text);

            SiteOps *ops = &all->sites[i];
            ops->is_eager = stat_signed(&stats, STAT_EAGER);
            ops->own = stat_has(&stats, STAT_STAGE_ID) ? op_of_stage(all, &stages, name, &stats)
                       : pass && own.kind              ? add_op(all, 0, own.name, own.type)
                                                       : 0;
            ops->named = pass && text.len ? add_op(all, 0, named.name, named.type) : 0;
        }
    }
}

typedef struct {
    const XEvent *event;
    uint32_t op;
    bool is_eager;
    uint64_t children_ps;
} Call;

static void close_call(const HostOps *all, Thread *thread, const Call *call)
{
    uint32_t number = placed_number(&thread->numbers, &thread->arena, call->op, call->op);
    if (number == thread->ops.count)
        *VEC_ADD(&thread->arena, &thread->ops) = (ThreadOp){.op = call->op};

    ThreadOp *op = &thread->ops.at[number];
    uint64_t time_ps = xevent_duration(call->event);
    op->is_eager |= call->is_eager;
    op->occurrences++;
    op->time_ps += time_ps;
    op->self_ps += time_ps - call->children_ps;
    thread->totals.op_ps += time_ps - call->children_ps;

    if (!str_starts_with(all->ops.at[call->op - 1].type, "InfeedEnqueue"))
        return;
    if (thread->last_enqueue.start_ps | thread->last_enqueue.end_ps) {
        thread->enqueue_ps += span_length(thread->last_enqueue);
        thread->enqueue_period_ps += time_between(thread->last_enqueue.start_ps, call->event->start_ps);
    }
    thread->last_enqueue = (Span){call->event->start_ps, call->event->end_ps};
}

/* Each edge is a call's start, or its end if odd. A call that outlasts the one around it is not counted. */
static void follow_edges(const HostOps *all, Thread *thread, Call *calls, const SortEntry *edges, size_t count)
{
    VEC(Call *) open = {0};
    for (size_t i = 0; i < count; i++) {
        Call *call = &calls[edges[i].item / 2];
        if (edges[i].item % 2 == 0) {
            *VEC_ADD(&thread->arena, &open) = call;
            continue;
        }

        while (open.count && *VEC_LAST(&open) != call)
            open.count--;
        if (!open.count)
            continue;

        close_call(all, thread, call);
        if (--open.count)
            (*VEC_LAST(&open))->children_ps += xevent_duration(call->event);
    }
}

static void sum_thread(void *context, size_t index)
{
    const HostOps *all = context;
    const XLine *line = &all->host->space->host->lines.at[index];
    if (xline_is_derived(line))
        return;

    Arena scratch = {0};
    VEC(Call) calls = {0};
    FOR_EACH_EVENT (event, all->host->space, line) {
        const SiteOps *site = &all->sites[event->site];
        if (site->own)
            *VEC_ADD(&scratch, &calls) = (Call){event, site->own, site->is_eager || event->flags & EVENT_IS_EAGER, 0};
        if (site->named)
            *VEC_ADD(&scratch, &calls) = (Call){event, site->named, false, 0};
    }

    size_t count = 2 * calls.count;
    SortEntry *edges = count ? ARENA_ARRAY(&scratch, SortEntry, count) : NULL;
    for (uint32_t i = 0; i < count; i++)
        edges[i] = (SortEntry){(uint64_t)(i % 2 ? calls.at[i / 2].event->end_ps : calls.at[i / 2].event->start_ps), i};

    if (count) {
        sort_entries(edges, count);
        follow_edges(all, &all->threads[index], calls.at, edges, count);
        all->threads[index].totals.time_ps = edges[count - 1].key - edges[0].key;
    }
    arena_free(&scratch);
}

void add_host_ops(Host *host)
{
    OpStats *stats = host->stats;
    size_t count = host->space->host->lines.count;
    HostOps all = {host, .threads = ARENA_ARRAY(&host->scratch, Thread, count)};
    if (host->space->host->is_decoded)
        look_up_sites(&all);
    parallel_for(all.ops.count ? count : 0, sum_thread, &all);

    for (Thread *thread = all.threads; thread < all.threads + count; thread++) {
        FOR_EACH (sums, &thread->ops) {
            const HostOp *op = &all.ops.at[sums->op - 1];
            OpRow *row = op_table_row(&stats->host_ops, &stats->arena, op->stage, host_keep(host, op->name));
            row->category = row->category ? row->category : host_keep(host, op->type);
            row->is_eager |= sums->is_eager;
            op_sums_add(&row->sums, &(OpSums){sums->occurrences, sums->time_ps, .self_ps = sums->self_ps});
        }

        op_table_close_part(&stats->host_ops, &stats->arena, &stats->strings, thread->totals);
        stats->facts.enqueue_ps += thread->enqueue_ps;
        stats->facts.enqueue_period_ps += thread->enqueue_period_ps;
        arena_free(&thread->arena);
    }
}
