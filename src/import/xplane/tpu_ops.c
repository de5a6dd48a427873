/* The operators of TPU cores. One pass over a core's operators adds them up by kind and by step, and notes when the
 * core was on duty. */
#include "base/number.h"
#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"
#include "model/intervals.h"

typedef struct {
    TpuKind facts;
    bool is_known, has_run, offloads;
    uint64_t offload; /* The first run's work on a sparse core. */
    uint64_t occurrences, time_ps, self_ps, scaled_ps, stalled_ps;
    double energy_j;
    OpWork *own_work; /* What its runs state beyond the dictionary. Few have any. */
} KindSums;

typedef struct {
    KindSums *kinds;
    EventNumbers order; /* Of the kinds, as they were first met. */
} KindTable;

typedef struct {
    const XEvent *event;
    Span span;
    uint64_t children_ps, grouped_children_ps;
    uint64_t occurrences;
    double scale;
    KindSums *kind;
    OpWork *own_work;
} OpenOp;

/* The runs of one program on a sparse core. */
typedef struct {
    uint64_t key;
    Span span;
    const XEvent *first, *end;
} Offload;

typedef struct {
    Host *host;
    const XPlane *plane;
    CoreGroups *groups; /* NULL when steps are not wanted. */
    Arena arena;
    KindTable table;
    VEC(OpenOp) open;
    uint64_t first_ps, last_ps;
    uint64_t barrier_ps, barrier_count;
    Span present;
    Intervals on_duty[DUTY_KINDS];
    VEC(Offload) offloads;
} Core;

typedef struct {
    Core *at;
    size_t count;
} Cores;

static uint64_t offload_key(uint64_t core, uint64_t start)
{
    return core * KEY_SPREAD + start;
}

static TpuKind facts_of(const Core *core, uint32_t kind)
{
    TpuKind facts = tpu_kind_of(core->plane, &core->plane->kinds.at[kind]);
    if (core->host->stats->facts.rules == RULES_2_24) {
        facts.adds_work_of_runs = false;
        facts.work.model_flops = facts.work.model_flops != 0 ? facts.work.model_flops : facts.work.flops;
    }
    return facts;
}

ALWAYS_INLINE KindSums *kind_of(Core *core, KindTable *table, const XEvent *event)
{
    uint32_t number = core->plane->sites.at[event->site].kind;
    KindSums *kind = &table->kinds[number];
    if (!kind->is_known)
        *kind = (KindSums){facts_of(core, number), .is_known = true};
    return kind;
}

static CoreGroup *group_of(Core *core, int32_t number)
{
    CoreGroups *groups = core->groups;
    if (groups->groups.count && VEC_LAST(&groups->groups)->group == number)
        return VEC_LAST(&groups->groups);

    uint32_t position = map_number(&groups->numbers, &core->arena, (uint32_t)number);
    if (position == groups->groups.count)
        *VEC_ADD(&core->arena, &groups->groups) = (CoreGroup){.group = number};
    return &groups->groups.at[position];
}

static void add_to_group(Core *core, const OpenOp *op)
{
    const TpuKind *facts = &op->kind->facts;
    CoreGroup *group = group_of(core, op->event->group);
    if (!facts->is_counted)
        return;

    uint64_t self_ps = span_length(op->span) - op->grouped_children_ps;
    group->op_ps += self_ps;
    group->tpu_ps[facts->activity] += self_ps;
    if (facts->holds_other_ops)
        return;

    OpWork *work = facts->is_feed ? &group->work.feeds : &group->work.without_feeds;
    group->work.feed_ps += facts->is_feed ? span_length(op->span) : 0;
    op_work_add(work, &facts->work, op->occurrences);
    if (op->own_work)
        op_work_add(work, op->own_work, 1);
}

static void close_op(Core *core, KindTable *table)
{
    const OpenOp *op = &core->open.at[--core->open.count];
    if (core->groups && op->event->flags & EVENT_HAS_GROUP)
        add_to_group(core, op);

    KindSums *kind = op->kind;
    if (!kind->facts.is_counted)
        return;
    if (!kind->occurrences)
        *VEC_ADD(&core->arena, &table->order) = (uint32_t)(kind - table->kinds);

    uint64_t time_ps = span_length(op->span);
    kind->occurrences += op->occurrences;
    kind->time_ps += time_ps;
    kind->self_ps += time_ps - op->children_ps;
    kind->scaled_ps += double_to_u64((double)time_ps * op->scale);
}

/* What only a few events have. */
static void read_rare_stats(Core *core, OpenOp *op, const XStats *stats)
{
    KindSums *kind = op->kind;
    kind->stalled_ps += (uint64_t)stat_signed(stats, STAT_DMA_STALL);
    kind->energy_j += stat_real(stats, STAT_ENERGY);
    if (stat_has(stats, STAT_TIME_SCALE))
        op->scale = stat_real(stats, STAT_TIME_SCALE);

    if (!kind->has_run && stat_has(stats, STAT_OFFLOAD_CORE) && stat_has(stats, STAT_OFFLOAD_START)) {
        kind->offloads = true;
        kind->offload =
            offload_key(stat_unsigned(stats, STAT_OFFLOAD_CORE), (uint64_t)stat_signed(stats, STAT_OFFLOAD_START));
    }

    kind->has_run = true;
    if (kind->facts.adds_work_of_runs &&
        (stat_has(stats, STAT_FLOPS) || stat_has(stats, STAT_MODEL_FLOPS) || stat_has(stats, STAT_BYTES))) {
        op->own_work = ARENA_NEW(&core->arena, OpWork);
        *op->own_work = (OpWork){(double)stat_integer(stats, STAT_FLOPS), (double)stat_integer(stats, STAT_MODEL_FLOPS),
                                 .bytes = stat_integer(stats, STAT_BYTES)};
        kind->own_work = kind->own_work ? kind->own_work : ARENA_NEW(&core->arena, OpWork);
        op_work_add(kind->own_work, op->own_work, 1);
    }

    if (core->groups && op->event->flags & EVENT_HAS_GROUP && stat_has(stats, STAT_ALL_REDUCE)) {
        uint64_t start_ps = stat_has(stats, STAT_DEVICE_OFFSET) ? stat_integer(stats, STAT_DEVICE_OFFSET)
                                                                : (uint64_t)op->event->start_ps;
        uint64_t duration_ps = stat_has(stats, STAT_DEVICE_DURATION) ? stat_integer(stats, STAT_DEVICE_DURATION)
                                                                     : (uint64_t)op->event->end_ps - start_ps;
        CoreGroup *group = group_of(core, op->event->group);
        *VEC_ADD(&core->arena, &group->reductions) = (Reduction){stat_integer(stats, STAT_ALL_REDUCE), duration_ps};
    }
}

static void note_span(Core *core, Span span)
{
    core->first_ps = MIN(core->first_ps, (uint64_t)span.start_ps);
    core->last_ps = MAX(core->last_ps, (uint64_t)span.end_ps);
}

ALWAYS_INLINE OpenOp *open_op(Core *core, KindTable *table, const XEvent *event, Span span)
{
    note_span(core, span);
    while (core->open.count && !span_includes(VEC_LAST(&core->open)->span, span))
        close_op(core, table);
    if (core->open.count) {
        VEC_LAST(&core->open)->children_ps += span_length(span);
        VEC_LAST(&core->open)->grouped_children_ps += event->flags & EVENT_HAS_GROUP ? span_length(span) : 0;
    }

    KindSums *kind = kind_of(core, table, event);
    OpenOp *op = VEC_ADD(&core->arena, &core->open);
    *op = (OpenOp){event, span, 0, 0, 1, core->plane->role != PLANE_SPARSE_CORE, kind, NULL};
    return op;
}

static void sum_ops(Core *core, KindTable *table, const XEvent *event, const XEvent *end)
{
    for (XStats stats; event < end; event++) {
        XEventHead head;
        Wire rest = xevent_take_head(xevent_bytes(core->plane, event), &head);
        Str fields = {(const char *)rest.at, (size_t)(rest.end - rest.at)};
        xstats_read_inline(&stats, core->plane, fields, STATS_OF_EVENT);

        OpenOp *op = open_op(core, table, event, xevent_device_span(event, &stats));
        if (!head.offset_ps) /* An event that stands for several has no time of its own. */
            op->occurrences = (uint64_t)MAX((int64_t)wire_find(fields, TAG_VARINT(5)).scalar, 1);
        read_rare_stats(core, op, &stats);
    }

    while (core->open.count)
        close_op(core, table);
}

/* ---- The rest of a core's lines ---- */

static Span device_span(const Core *core, const XEvent *event)
{
    XStats stats;
    xevent_stats(&stats, core->plane, event);
    return xevent_device_span(event, &stats);
}

/* The profile of a core spans its steps, its operators, and whatever else names an operator of the framework. */
static void note_other_spans(Core *core, const XLine *line)
{
    const XSpace *space = core->host->space;
    bool keeps_all_steps = !space->groups || !space->groups->graph || !xplane_steps(space, core->plane)->count;
    bool derives = !space->was_grouped && core->plane->role == PLANE_TENSOR_CORE && core->plane->has_stat[STAT_TF_OP];

    FOR_EACH_EVENT (event, space, line) {
        if (line->role == LINE_STEPS && (keeps_all_steps || event->flags & EVENT_HAS_GROUP))
            note_span(core, device_span(core, event));

        const TpuKind *kind = &kind_of(core, &core->table, event)->facts;
        if (derives && !(event->flags & EVENT_IS_ASYNC) && kind->names_framework_op)
            note_span(core, (Span){event->start_ps, event->end_ps});
        core->barrier_count += kind->is_barrier;
        core->barrier_ps += kind->is_barrier ? xevent_duration(event) : 0;
    }
}

static void add_interval(Core *core, Intervals *set, const XEvent *event)
{
    Interval *last = set->count ? VEC_LAST(set) : NULL;
    if (last && last->start <= event->start_ps && event->start_ps <= last->end)
        last->end = MAX(last->end, event->end_ps);
    else
        *VEC_ADD(&core->arena, set) = (Interval){event->start_ps, event->end_ps};
}

static bool states_work(const Core *core, const XEvent *event)
{
    XStats stats;
    xevent_stats(&stats, core->plane, event);
    return stat_integer(&stats, STAT_FLOPS) || stat_integer(&stats, STAT_MODEL_FLOPS);
}

static void note_duty(Core *core, const XLine *line)
{
    bool is_of_tensor_core = str_is(line->name, "XLA Ops");
    FOR_EACH_EVENT (event, core->host->space, line) {
        core->present = span_cover(core->present, (Span){event->start_ps, event->end_ps});
        if (line->role == LINE_MODULES)
            continue;

        const TpuKind *facts = &kind_of(core, &core->table, event)->facts;
        if (!is_of_tensor_core || !facts->is_off_duty)
            add_interval(core,
                         &core->on_duty[is_of_tensor_core && facts->may_wait && !states_work(core, event) ? DUTY_LIKELY
                                                                                                          : DUTY_SURE],
                         event);
    }
}

static void list_offloads(Core *core, const XLine *programs, const XLine *ops)
{
    const XEvent *next = core->host->space->events + ops->first, *end = next + ops->count;
    FOR_EACH_EVENT (event, core->host->space, programs) {
        XStats stats;
        xevent_stats(&stats, core->plane, event);
        if (!stat_has(&stats, STAT_OFFLOAD_CORE) || !stat_has(&stats, STAT_OFFLOAD_START))
            continue;

        Offload offload = {
            offload_key(stat_unsigned(&stats, STAT_OFFLOAD_CORE), stat_unsigned(&stats, STAT_OFFLOAD_START)),
            .span = xevent_device_span(event, &stats)};
        while (next < end && device_span(core, next).start_ps < offload.span.start_ps)
            next++;
        for (offload.first = next; next < end && span_includes(offload.span, device_span(core, next));)
            next++;

        offload.end = next;
        if (offload.first < offload.end)
            *VEC_ADD(&core->arena, &core->offloads) = offload;
    }
}

static void sum_core(void *context, size_t index)
{
    Core *core = (Core *)context + index;
    const XEvent *events = core->host->space->events;
    const XLine *programs = NULL, *ops = NULL;
    core->table.kinds = ARENA_ARRAY(&core->arena, KindSums, core->plane->kinds.count);

    FOR_EACH (line, &core->plane->lines) {
        programs = line->role == LINE_MODULES ? line : programs;
        ops = line->role == LINE_OPS ? line : ops;
        if (line->role == LINE_OPS)
            sum_ops(core, &core->table, events + line->first, events + line->first + line->count);
        if (core->host->stats->facts.parts & PART_RUN && line->role >= LINE_MODULES &&
            !str_is(line->name, "Framework Ops"))
            note_duty(core, line);
        note_other_spans(core, line);
    }

    if (core->plane->role == PLANE_SPARSE_CORE && programs && ops)
        list_offloads(core, programs, ops);
    VEC_SORT_BY(&core->offloads, key);
}

/* ---- Rows ---- */

static OpRows offloaded_ops(const Cores *cores, uint64_t key);

enum { LOOK_AHEAD = 8 };

static void foresee(const Host *host, const KindSums *kind)
{
    interner_foresee(&host->stats->strings, kind->facts.name_hash);
    interner_foresee(&host->stats->strings, kind->facts.provenance_hash);
}

static void add_rows(const Cores *cores, const Core *core, const KindTable *kinds, OpTable *table, Arena *arena,
                     uint64_t time_ps)
{
    Host *host = core->host;
    OpTotals totals = {.time_ps = time_ps};
    VEC_RESERVE(arena, &table->rows, kinds->order.count + 1);
    interner_reserve(&host->stats->strings, 2 * kinds->order.count);

    FOR_EACH (number, &kinds->order) {
        const XKind *stored = &core->plane->kinds.at[*number];
        const KindSums *kind = &kinds->kinds[*number];
        if (number + LOOK_AHEAD < kinds->order.at + kinds->order.count)
            foresee(host, &kinds->kinds[number[LOOK_AHEAD]]);

        OpRow *row = op_table_row(table, arena, kind->facts.program, host_keep(host, xkind_shown_name(stored)));
        if (!row->sums.occurrences) {
            bool offloads = kind->offloads && core->plane->role != PLANE_SPARSE_CORE;
            OpRows offloaded = offloads ? offloaded_ops(cores, kind->offload) : (OpRows){0};
            *row = tpu_describe_op(host, core->plane, stored, &offloaded);
        }

        op_sums_add(&row->sums,
                    &(OpSums){kind->occurrences, kind->time_ps, kind->self_ps, kind->scaled_ps, kind->stalled_ps,
                              kind->energy_j, kind->own_work ? *kind->own_work : (OpWork){0}});
        op_work_add(&row->sums.work, &kind->facts.work, kind->occurrences);
        totals.op_ps += kind->self_ps;
        double scale = kind->time_ps ? (double)kind->scaled_ps / (double)kind->time_ps : 0;
        totals.scaled_op_ps = double_to_u64((double)totals.scaled_op_ps + (double)kind->self_ps * scale);
    }
    op_table_close_part(table, arena, &host->stats->strings, totals);
}

/* What a sparse core did for one run of a tensor core's operator. */
static OpRows offloaded_ops(const Cores *cores, uint64_t key)
{
    for (Core *core = cores->at + cores->count; core-- > cores->at;) {
        size_t at;
        PARTITION_POINT(at, core->offloads.count, i, core->offloads.at[i].key < key);
        if (at == core->offloads.count || core->offloads.at[at].key != key)
            continue;

        Arena scratch = {0};
        KindTable kinds = {.kinds = ARENA_ARRAY(&scratch, KindSums, core->plane->kinds.count)};
        uint64_t time_ps = 0;
        for (; at < core->offloads.count && core->offloads.at[at].key == key; at++) {
            sum_ops(core, &kinds, core->offloads.at[at].first, core->offloads.at[at].end);
            time_ps += span_length(core->offloads.at[at].span);
        }

        OpTable table = {0};
        add_rows(cores, core, &kinds, &table, &core->host->scratch, time_ps);
        arena_free(&scratch);
        return table.rows;
    }
    return (OpRows){0};
}

static void move_intervals(Arena *arena, Intervals *to, Intervals *from)
{
    FOR_EACH (interval, from)
        *VEC_ADD(arena, to) = *interval;
    from->count = 0;
}

/* A chip is on duty while any of its cores is. */
static void add_duty(Host *host, const Cores *cores)
{
    Map chips = {0};
    for (Core *core = cores->at; core < cores->at + cores->count; core++) {
        uint32_t ordinal, chip,
            *first = tpu_core_details(core->plane, &ordinal, &chip) ? map_at(&chips, &host->scratch, chip) : NULL;
        if (first && !*first)
            *first = (uint32_t)(core - cores->at) + 1;
        if (!first || &cores->at[*first - 1] == core)
            continue;

        Core *leader = &cores->at[*first - 1];
        leader->present = span_cover(leader->present, core->present);
        core->present = (Span){0};
        for (Duty duty = 0; duty < DUTY_KINDS; duty++)
            move_intervals(&leader->arena, &leader->on_duty[duty], &core->on_duty[duty]);
    }

    for (Core *core = cores->at; core < cores->at + cores->count; core++) {
        Intervals *busy = &core->on_duty[DUTY_SURE];
        for (Duty duty = 0; duty < DUTY_KINDS; duty++) {
            if (duty != DUTY_SURE)
                move_intervals(&core->arena, busy, &core->on_duty[duty]);

            uint64_t busy_ps = 0;
            intervals_unite(busy);
            FOR_EACH (interval, busy)
                busy_ps += time_between(interval->start, interval->end);
            host->stats->facts.busy_ps[duty] += busy_ps;
            host->stats->facts.idle_ps[duty] += span_length(core->present) - busy_ps;
        }
    }
}

static uint64_t profiled_ps(const Core *core)
{
    bool is_empty = core->first_ps == UINT64_MAX && core->host->stats->facts.rules == RULES_2_24;
    return is_empty ? 0 : core->last_ps - core->first_ps;
}

void add_tpu_ops(Host *host)
{
    OpStats *stats = host->stats;
    bool wants_steps = stats->facts.parts & PART_RUN && host->space->groups;
    Cores cores = {ARENA_ARRAY(&host->scratch, Core, host->devices.count), host->devices.count};
    CoreGroups *groups = ARENA_ARRAY(&host->scratch, CoreGroups, cores.count);
    for (size_t i = 0; i < cores.count; i++) {
        groups[i].plane = host->devices.at[i];
        cores.at[i] = (Core){host, groups[i].plane, wants_steps ? &groups[i] : NULL, .first_ps = UINT64_MAX};
    }
    parallel_for(cores.count, sum_core, cores.at);

    for (Core *core = cores.at; core < cores.at + cores.count; core++) {
        core->groups = NULL;
        stats->facts.barrier_ps += core->barrier_ps;
        stats->facts.barrier_count += core->barrier_count;
    }
    for (Core *core = cores.at; core < cores.at + cores.count; core++)
        if (core->plane->role != PLANE_SPARSE_CORE)
            add_rows(&cores, core, &core->table, &stats->device_ops, &stats->arena, profiled_ps(core));

    add_duty(host, &cores);
    if (wants_steps)
        add_tpu_steps(host, groups, cores.count);
    for (Core *core = cores.at; core < cores.at + cores.count; core++)
        arena_free(&core->arena);
}
