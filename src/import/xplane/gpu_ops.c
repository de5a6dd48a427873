/* The operators and kernels of GPUs. Events are added up by site, and each site is then looked up once. */
#include "base/pool.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"

typedef struct {
    XInstruction hlo;
    StrId hlo_name; /* Numbered within the plane. */
    bool is_framework_op, is_seen, is_eager;
    uint64_t occurrences, time_ps;
    double energy_j;
    KernelTimes kernel;
} SiteSums;

typedef struct {
    Host *host;
    const XPlane *plane;
    Arena arena;
    SiteSums *sites;
    EventNumbers order; /* Of the sites, as they were first met. */
    PlacedMap rows;     /* Those that it has added to. An operator's first run on a GPU says whether it is eager. */
    int64_t first_offset_ps, last_offset_ps;
} GpuSums;

Str innermost_hlo_op(const XStats *stats)
{
    Str name = stat_text(stats, STAT_HLO_OP);
    while (str_cut_through(&name, "::"))
        continue;
    return name;
}

static void look_up_sites(GpuSums *sums)
{
    const XPlane *plane = sums->plane;
    Interner names;
    interner_init(&names, &sums->arena);
    sums->sites = ARENA_ARRAY(&sums->arena, SiteSums, plane->sites.count);

    for (size_t i = plane->kinds.count; i < plane->sites.count; i++) {
        XStats stats;
        SiteSums *site = &sums->sites[i];
        xsite_stats(&stats, plane, &plane->sites.at[i]);
        Str name = innermost_hlo_op(&stats);

        site->is_framework_op = !stat_has(&stats, STAT_HLO_OP) && stat_text(&stats, STAT_TF_OP).len;
        site->is_eager = stat_signed(&stats, STAT_EAGER);
        if (stat_has(&stats, STAT_HLO_OP) && stat_has(&stats, STAT_PROGRAM)) {
            site->hlo = xprograms_find(&sums->host->programs, stat_integer(&stats, STAT_PROGRAM), name);
            site->hlo_name = intern(&names, name);
        }
    }
}

static void time_kernel(KernelTimes *times, uint64_t duration_ps)
{
    uint64_t ns = duration_ps / 1000;
    times->min_ns = times->occurrences++ ? MIN(times->min_ns, ns) : ns;
    times->max_ns = MAX(times->max_ns, ns);
    times->total_ns += ns;
}

static double energy_of(const XPlane *plane, const XEvent *event)
{
    XStats stats;
    xevent_stats(&stats, plane, event);
    return stat_real(&stats, STAT_ENERGY);
}

/* Kernels of one step that follow each other under one instruction's name are that instruction's. */
static void sum_line(GpuSums *sums, const XLine *line)
{
    SiteSums *running = NULL;
    int32_t running_group = 0;
    int64_t origin_ps = xline_start_ps(line);

    FOR_EACH_EVENT (event, sums->host->space, line) {
        SiteSums *site = &sums->sites[event->site];
        sums->first_offset_ps = MIN(sums->first_offset_ps, (int64_t)time_between(origin_ps, event->start_ps));
        sums->last_offset_ps = MAX(sums->last_offset_ps, (int64_t)time_between(origin_ps, event->end_ps));
        if (!site->is_seen)
            *VEC_ADD(&sums->arena, &sums->order) = event->site;
        site->is_seen = true;
        if (xevent_duration(event))
            time_kernel(&site->kernel, xevent_duration(event));
        if (!site->hlo.instruction && !site->is_framework_op)
            continue;

        bool has_group = event->flags & EVENT_HAS_GROUP;
        if (!running || !site->hlo_name || site->hlo_name != running->hlo_name || !has_group ||
            event->group != running_group) {
            running = site;
            running_group = has_group ? event->group : 0;
        }

        running->is_eager |= !running->occurrences++ && event->flags & EVENT_IS_EAGER;
        running->time_ps += xevent_duration(event);
        if (sums->plane->has_stat[STAT_ENERGY] && site->hlo.instruction)
            running->energy_j += energy_of(sums->plane, event);
    }
}

static void sum_plane(void *context, size_t index)
{
    GpuSums *sums = (GpuSums *)context + index;
    look_up_sites(sums);
    FOR_EACH (line, &sums->plane->lines)
        if (!xline_is_derived(line))
            sum_line(sums, line);
}

/* The cost model's figures come before the event's own. */
static OpWork work_of(const HloFacts *facts, const XStats *site)
{
    int64_t own_flops = (int64_t)stat_integer(site, STAT_FLOPS);
    OpWork work = {
        .flops = (double)(facts->device_flops > 0 ? facts->device_flops : own_flops),
        .model_flops = (double)(facts->model_flops > 0 ? facts->model_flops : own_flops),
        .bytes = facts->bytes > 0 ? (uint64_t)facts->bytes : stat_integer(site, STAT_BYTES),
        .has_moves = facts->access_count > 0,
    };
    work.model_flops = work.model_flops != 0 ? work.model_flops : work.flops;

    for (const HloAccess *access = facts->accesses; access && access < facts->accesses + facts->access_count; access++)
        work.moved[access->memory_space < MEMORY_KINDS ? access->memory_space : MEMORY_OTHER]
                  [access->is_read ? ACCESS_READ : ACCESS_WRITE] += (uint64_t)MAX(access->bytes, 0);
    return work;
}

static void describe_instruction(Host *host, OpRow *row, XInstruction hlo, const HloFacts *facts)
{
    Buffer text = {0};
    hlo_expression(hlo.module, hlo.instruction, &text);
    HloSource source = hlo_source(&host->scratch, hlo.module, hlo.instruction);

    row->text = interner_append(&host->stats->strings, buffer_view(&text));
    row->category = host_keep(host, facts->category.len ? facts->category : str_of("unknown"));
    row->provenance = host_keep(host, hlo_framework_op(&host->scratch, facts));
    row->duplicate_of = host_keep(host, facts->deduplicated_name);
    row->file = host_keep(host, source.file);
    row->line = source.line;
    row->stack = host_keep(host, source.stack);
    buffer_free(&text);
}

static OpRow *row_of_framework_op(Host *host, Str kernel, const XStats *site)
{
    Str text = stat_text(site, STAT_TF_OP);
    FrameworkOp op = framework_op_of(text);
    Str name = arena_join(&host->scratch, op.name, '/', kernel);

    OpRow *row = op_table_row(&host->stats->device_ops, &host->stats->arena, 0, host_keep(host, name));
    if (!row->category) {
        row->category = host_keep(host, op.type.len ? op.type : str_of("unknown"));
        row->provenance = host_keep(host, text);
        row->line = -1;
    }
    return row;
}

static void add_site(Host *host, KernelIndex *kernels, GpuSums *gpu, uint32_t number)
{
    const XPlane *plane = gpu->plane;
    const XSite *site = &plane->sites.at[number];
    const SiteSums *sums = &gpu->sites[number];
    XStats stats;
    xsite_stats(&stats, plane, site);
    Str kernel = plane->kinds.at[site->kind].name;
    HloFacts facts =
        sums->hlo.instruction ? hlo_facts(&host->scratch, sums->hlo.module, sums->hlo.instruction) : (HloFacts){0};

    if (sums->kernel.occurrences && stat_text(&stats, STAT_KERNEL_DETAILS).len) {
        Str framework_op = hlo_framework_op(&host->scratch, &facts);
        add_kernel(host, kernels, kernel, &stats, sums->hlo.instruction ? &framework_op : NULL, sums->kernel);
    }
    if (!sums->occurrences)
        return;

    OpRow *row = sums->is_framework_op ? row_of_framework_op(host, kernel, &stats)
                                       : op_table_row(&host->stats->device_ops, &host->stats->arena,
                                                      stat_integer(&stats, STAT_PROGRAM), host_keep(host, facts.name));
    if (!row->category)
        describe_instruction(host, row, sums->hlo, &facts);

    OpSums added = {sums->occurrences, sums->time_ps, sums->time_ps, .energy_j = sums->energy_j};
    OpWork work = sums->is_framework_op ? (OpWork){0} : work_of(&facts, &stats);
    op_work_add(&added.work, &work, sums->occurrences);
    op_sums_add(&row->sums, &added);
    uint32_t row_number = (uint32_t)(row - host->stats->device_ops.rows.at);
    if (!(*placed_at(&gpu->rows, &gpu->arena, row_number, row_number))++)
        row->is_eager |= sums->is_eager;
}

void add_gpu_ops(Host *host)
{
    GpuSums *planes = ARENA_ARRAY(&host->scratch, GpuSums, host->devices.count);
    for (size_t i = 0; i < host->devices.count; i++)
        planes[i] = (GpuSums){host, host->devices.at[i], .first_offset_ps = INT64_MAX};
    parallel_for(host->devices.count, sum_plane, planes);

    size_t most_sites = 0;
    for (size_t i = 0; i < host->devices.count; i++)
        most_sites = MAX(most_sites, planes[i].order.count);
    interner_reserve(&host->stats->strings, 2 * most_sites);

    KernelIndex kernels = {.first = host->stats->kernels.count};
    interner_init(&kernels.shapes, &host->scratch);
    interner_init(&kernels.launch_texts, &host->scratch);
    for (GpuSums *sums = planes; sums < planes + host->devices.count; sums++) {
        OpTotals totals = {.time_ps =
                               sums->last_offset_ps ? time_between(sums->first_offset_ps, sums->last_offset_ps) : 0};
        FOR_EACH (site, &sums->order) {
            add_site(host, &kernels, sums, *site);
            totals.op_ps += sums->sites[*site].time_ps;
        }

        op_table_close_part(&host->stats->device_ops, &host->stats->arena, &host->stats->strings, totals);
        arena_free(&sums->arena);
    }
    keep_longest_kernels(host->stats, kernels.first);
}
