/* The model's operators: a GPU's kernels and copies, a TPU's instructions, or else what the host's threads ran. Each
 * site is described once, and its events differ only in their times. */
#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/filler.h"
#include "import/xplane/host_stats.h"
#include "import/xplane/op_kinds.h"

enum { EVENTS_PER_TASK = 1 << 15 };

typedef struct {
    const XPlane *plane;
    const Op *sites; /* Those of no kind are not operators. */
    uint32_t first_event, end_event;
    const XLine *programs; /* A TPU's operators are launched with their program. */
    size_t first_op;
} Stretch;

typedef struct {
    Filler *filler;
    VEC(Stretch) stretches;
} Stretches;

/* ---- What an operator is ---- */

static void name_after_framework_op(Filler *filler, Op *op, Str text)
{
    FrameworkPlace place = framework_place_of(text);
    if (place.type.len) {
        op->type = filler_keep(filler, place.type);
        op->scope = filler_keep(filler, place.scope);
    }
}

static HloFacts describe_work(Filler *filler, Op *op, XInstruction hlo)
{
    HloFacts facts = hlo_facts(&filler->scratch, hlo.module, hlo.instruction);
    op->type = filler_keep(filler, facts.category);
    op->flops = facts.has_cost ? facts.model_flops : NO_VALUE;
    op->bytes = facts.has_cost ? facts.bytes : NO_VALUE;
    if (op->kind == KIND_COMPUTE)
        op->kind = kind_of_category(facts.category);
    if (op->kind == KIND_COMPUTE)
        name_after_framework_op(filler, op, hlo_framework_op(&filler->scratch, &facts));
    return facts;
}

/* A CUDA graph's kernels name only the graph. The kernel "fusion_7" was made for "fusion.7", but XLA uses it for every
 * fusion that is the same: so that tells what it does, and not where. */
static void describe_graph_kernel(Filler *filler, Op *op, uint64_t program, Str kernel)
{
    uint64_t number;
    Str stem = kernel;
    XInstruction hlo = xprograms_find(&filler->programs, program, kernel);
    if (!hlo.instruction && str_cut_number(&stem, "_", &number)) {
        char *dotted = arena_copy(&filler->scratch, kernel);
        dotted[stem.len] = '.';
        hlo = xprograms_find(&filler->programs, program, (Str){dotted, kernel.len});
    }

    if (hlo.instruction)
        describe_work(filler, op, hlo);
    op->scope = STR_EMPTY;
}

enum { MANY_PROGRAMS = INT32_MAX };

static void index_program_names(Filler *filler)
{
    FOR_EACH (program, &filler->programs.list) {
        uint32_t *position = map_at(&filler->programs_by_name, &filler->scratch, filler_keep(filler, program->name));
        *position = *position ? MANY_PROGRAMS : (uint32_t)(program - filler->programs.list.at) + 1;
    }
}

/* Where the event leaves out the program's id, its name will do if no other has it. */
static uint64_t program_of(Filler *filler, const XStats *site)
{
    if (stat_has(site, STAT_PROGRAM))
        return stat_integer(site, STAT_PROGRAM);
    if (!filler->programs_by_name.count)
        index_program_names(filler);

    uint32_t position = map_get(&filler->programs_by_name, filler_keep(filler, stat_text(site, STAT_HLO_MODULE)));
    return position && position != MANY_PROGRAMS ? filler->programs.list.at[position - 1].id : 0;
}

static void describe_instruction(Filler *filler, Op *op, Str kernel, const XStats *site)
{
    Str name = innermost_hlo_op(site);
    uint64_t program = program_of(filler, site);
    XInstruction hlo = xprograms_find(&filler->programs, program, name);
    op->module = filler_keep(filler, xprogram_full_name(&filler->scratch, stat_text(site, STAT_HLO_MODULE), program));
    if (str_starts_with(name, "command_buffer")) {
        describe_graph_kernel(filler, op, program, kernel);
        return;
    }

    op->instruction = filler_keep(filler, name);
    if (!hlo.instruction)
        return;

    HloFacts facts = describe_work(filler, op, hlo);
    HloSource source = hlo_source(&filler->scratch, hlo.module, hlo.instruction);
    op->scope = filler_keep(filler, str_before_last(facts.op_name, '/'));
    if (source.file.len)
        op->source =
            filler_keep(filler, str_of(arena_printf(&filler->scratch, "%.*s:%d", STR_ARGS(source.file), source.line)));
}

static float occupancy_of(const XStats *site)
{
    Str rest = stat_text(site, STAT_KERNEL_DETAILS);
    double percent;
    bool is_stated = str_cut_through(&rest, "occ_pct:") && str_to_double(str_trim(str_split(&rest, ' ')), &percent);
    return is_stated && percent > 0 && percent <= 100 ? (float)percent : 0;
}

static void describe_on_gpu(Filler *filler, Op *op, const XKind *kind, const XStats *site)
{
    op->kind = stat_has(site, STAT_COPY_DETAILS) ? KIND_TRANSFER : kind_of_kernel(kind->name);
    op->occupancy = occupancy_of(site);
    Kind of_kernel = op->kind;
    name_after_framework_op(filler, op, stat_text(site, STAT_TF_OP));
    if (stat_has(site, STAT_HLO_OP))
        describe_instruction(filler, op, kind->name, site);

    /* What a loop launches is work, and a copy is one whoever asked for it. */
    op->kind = op->kind == KIND_COMMUNICATION ? op->kind : of_kernel;
    if (op->kind == KIND_TRANSFER) {
        op->type = STR_EMPTY;
        op->flops = op->bytes = NO_VALUE;
    }
}

static void describe_on_tpu(Filler *filler, Op *op, const XPlane *plane, const XKind *kind)
{
    XStats stats;
    xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
    Str category = stat_text(&stats, STAT_CATEGORY);
    op->kind = kind_of_category(category);
    name_after_framework_op(filler, op, stat_text(&stats, STAT_TF_OP));
    if (op->kind != KIND_COMPUTE || !op->type)
        op->type = filler_keep(filler, category);

    op->instruction = op->name;
    op->source = filler_keep(filler, stat_text(&stats, STAT_SOURCE));

    /* A negative count reads as a huge one. */
    double flops = tpu_kind_of(plane, kind).work.model_flops;
    uint64_t bytes = stat_integer(&stats, STAT_BYTES);
    op->flops = stat_has(&stats, STAT_FLOPS) && flops >= 0 && flops < 0x1p63 ? (int64_t)flops : NO_VALUE;
    op->bytes = stat_has(&stats, STAT_BYTES) && bytes <= INT64_MAX ? (int64_t)bytes : NO_VALUE;

    uint32_t number = map_find_number(&filler->programs.numbers, stat_integer(&stats, STAT_PROGRAM));
    const XProgram *program = number == UINT32_MAX ? NULL : &filler->programs.list.at[number];
    if (program)
        op->module = filler_keep(filler, xprogram_full_name(&filler->scratch, program->name, program->id));
}

static void describe_on_host(Filler *filler, Op *op, const XKind *kind, const XStats *site)
{
    if (!stat_has(site, STAT_HLO_OP) && kind->type != EVENT_TF_OP)
        return;

    op->kind = KIND_COMPUTE;
    op->device = filler_processor(filler, stat_integer(site, STAT_DEVICE_ORDINAL));
    if (stat_has(site, STAT_HLO_OP)) {
        describe_instruction(filler, op, kind->name, site);
        return;
    }

    /* A thread that waits for input, or for a function, does no work. */
    name_after_framework_op(filler, op, kind->name);
    Str type = profile_text(filler->profile, op->type);
    if (str_starts_with(type, "IteratorGetNext") || str_ends_with(type, "PartitionedCall") || str_is(type, "_Recv"))
        op->kind = KIND_CONTROL;
}

/* ---- Which events are operators ---- */

static Op describe_site(Filler *filler, const XPlane *plane, const XSite *site)
{
    XStats stats;
    xsite_stats(&stats, plane, site);
    const XKind *kind = &plane->kinds.at[site->kind];
    Op op = {.flops = NO_VALUE, .bytes = NO_VALUE, filler->devices[plane - filler->space->planes.at], NO_ROW, NO_ROW};
    op.name = filler_keep(filler, xkind_shown_name(kind));

    if (plane->role == PLANE_GPU)
        describe_on_gpu(filler, &op, kind, &stats);
    else if (plane->role == PLANE_HOST)
        describe_on_host(filler, &op, kind, &stats);
    else
        describe_on_tpu(filler, &op, plane, kind);
    return op;
}

static bool has_ops(const XPlane *plane, const XLine *line)
{
    if (plane->role < PLANE_TENSOR_CORE)
        return !xline_is_derived(line);
    return (line->role == LINE_OPS && !str_is(line->name, "Framework Ops")) || str_is(line->name, "Async XLA Ops");
}

/* Of a TPU's work in the background, only collectives count: the core's own line has just their starts and waits. */
static void settle_collectives(Filler *filler, const XPlane *plane, Op *own, Op *background)
{
    bool has_any = false;
    for (size_t i = 0; i < plane->sites.count; i++) {
        background[i].kind = background[i].kind == KIND_COMMUNICATION ? KIND_COMMUNICATION : KIND_NONE;
        has_any |= background[i].kind;
    }

    for (size_t i = 0; has_any && i < plane->sites.count; i++) {
        Str type = profile_text(filler->profile, own[i].type);
        if (own[i].kind == KIND_COMMUNICATION && (str_ends_with(type, "-start") || str_ends_with(type, "-done")))
            own[i].kind = KIND_CONTROL;
    }
}

static void plan_plane(Stretches *all, const XPlane *plane)
{
    Filler *filler = all->filler;
    Op *own = ARENA_ARRAY(&filler->scratch, Op, plane->sites.count);
    Op *background = ARENA_ARRAY(&filler->scratch, Op, plane->sites.count);
    const XLine *programs = NULL;
    FOR_EACH (line, &plane->lines)
        programs = line->role == LINE_MODULES && plane->role >= PLANE_TENSOR_CORE ? line : programs;

    FOR_EACH (line, &plane->lines) {
        Op *sites = plane->role >= PLANE_TENSOR_CORE && line->role != LINE_OPS ? background : own;
        if (!has_ops(plane, line))
            continue;

        FOR_EACH_EVENT (event, filler->space, line)
            if (!sites[event->site].slice)
                sites[event->site] = describe_site(filler, plane, &plane->sites.at[event->site]);
        for (uint32_t i = 0; i < line->count; i += EVENTS_PER_TASK)
            *VEC_ADD(&filler->scratch, &all->stretches) = (Stretch){
                plane, sites, line->first + i, line->first + MIN(line->count, i + EVENTS_PER_TASK), programs, 0};
    }
    settle_collectives(filler, plane, own, background);
}

/* ---- Rows ---- */

static void count_ops(void *context, size_t index)
{
    const Stretches *all = context;
    Stretch *stretch = &all->stretches.at[index];
    for (uint32_t i = stretch->first_event; i < stretch->end_event; i++)
        stretch->first_op += stretch->sites[all->filler->space->events[i].site].kind != KIND_NONE;
}

static uint32_t launch_of(const Filler *filler, const Stretch *stretch, uint32_t event)
{
    const XEvent *events = filler->space->events;
    const XLine *programs = stretch->programs;
    if (!programs)
        return filler->launch_of[event] - 1;

    size_t after;
    PARTITION_POINT(after, programs->count, i, events[programs->first + i].start_ps <= events[event].start_ps);
    uint32_t program = programs->first + (uint32_t)after - 1;
    return after && events[event].start_ps <= events[program].end_ps ? filler->launch_of[program] - 1 : NO_ROW;
}

static void write_ops(void *context, size_t index)
{
    const Stretches *all = context;
    const Filler *filler = all->filler;
    const Stretch *stretch = &all->stretches.at[index];
    Op *op = filler->profile->ops.at + stretch->first_op;

    for (uint32_t i = stretch->first_event; i < stretch->end_event; i++) {
        const XEvent *event = &filler->space->events[i];
        if (!stretch->sites[event->site].kind)
            continue;

        Span span = filler_span(filler, event->start_ps, event->end_ps);
        *op = stretch->sites[event->site];
        op->start_ps = span.start_ps;
        op->end_ps = span.end_ps;
        if (filler->slice_of && (op->slice = filler->slice_of[i] - 1) != NO_ROW) {
            op->launch = launch_of(filler, stretch, i);
            filler->profile->slices.at[op->slice].category = op->kind;
        }
        op++;
    }
}

/* So that they are listed by number, and not as they are met. */
static void add_processors(Filler *filler, const XPlane *plane)
{
    VEC(SortEntry) numbers = {0};
    FOR_EACH (site, &plane->sites) {
        XStats stats;
        xsite_stats(&stats, plane, site);
        if (stat_has(&stats, STAT_HLO_OP))
            VEC_ADD(&filler->scratch, &numbers)->key = stat_integer(&stats, STAT_DEVICE_ORDINAL);
    }

    sort_entries(numbers.at, numbers.count);
    FOR_EACH (number, &numbers)
        filler_processor(filler, number->key);
}

void fill_ops(Filler *filler)
{
    const XSpace *space = filler->space;
    Profile *profile = filler->profile;
    Stretches all = {.filler = filler};
    for (size_t i = 0; i < space->planes.count; i++)
        if (filler->devices[i] != NO_ROW)
            plan_plane(&all, &space->planes.at[i]);
    if (!filler->has_accelerator && space->host) {
        add_processors(filler, space->host);
        plan_plane(&all, space->host);
    }

    parallel_for(all.stretches.count, count_ops, &all);
    size_t total = profile->ops.count;
    FOR_EACH (stretch, &all.stretches) {
        size_t count = stretch->first_op;
        stretch->first_op = total;
        total += count;
    }

    VEC_RESERVE(&profile->arena, &profile->ops, total + 1);
    profile->ops.count = total;
    parallel_for(all.stretches.count, write_ops, &all);
}
