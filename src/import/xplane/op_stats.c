/* Adds a host to a run's statistics, reading no more of its file than the parts that are asked for need. */
#include "base/pool.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"
#include "import/xplane/requests.h"

const char *const hardware_names[] = {"UNKNOWN_HARDWARE", "CPU_ONLY", "GPU", "TPU"};

void op_stats_init(OpStats *stats, StatsParts parts, StatsRules rules)
{
    *stats = (OpStats){.facts = {.parts = parts, .rules = rules}};
    interner_init(&stats->strings, &stats->arena);
}

void op_stats_free(OpStats *stats)
{
    arena_free(&stats->arena);
}

static void describe_devices(Host *host)
{
    RunFacts *facts = &host->stats->facts;
    uint32_t count = 0;
    FOR_EACH (plane, &host->devices) {
        count += (*plane)->role == PLANE_GPU || (*plane)->role == PLANE_TENSOR_CORE;
        uint32_t ordinal, chip;
        facts->has_sparse_cores |= (*plane)->role == PLANE_SPARSE_CORE && tpu_core_details(*plane, &ordinal, &chip);
        facts->has_counters |= (*plane)->has_stat[STAT_COUNTER_VALUE];
    }

    Hardware hardware = !count ? HARDWARE_CPU : host->space->has_tpu ? HARDWARE_TPU : HARDWARE_GPU;
    facts->device_count += count;
    if (hardware > facts->hardware) {
        DeviceFacts device =
            count ? device_facts(&host->scratch, *host->devices.at) : (DeviceFacts){.type = str_of("CPU")};
        facts->hardware = hardware;
        facts->device_type = host_keep(host, device.type);
        facts->limits = device.limits;
    }
    *VEC_ADD(&host->stats->arena, &host->stats->hosts) =
        (StatsHost){host->name, count > 0, .first_step = (uint32_t)host->stats->steps.count};
}

static void describe_host(Host *host)
{
    OpStats *stats = host->stats;
    const XSpace *space = host->space;
    FOR_EACH (error, &space->file.errors)
        *VEC_ADD(&stats->arena, &stats->errors) = host_keep(host, *error);
    FOR_EACH (warning, &space->file.warnings)
        *VEC_ADD(&stats->arena, &stats->warnings) = host_keep(host, *warning);

    if (space->host) {
        XStats own;
        xstats_read(&own, space->host, space->host->stats, STATS_OF_PLANE);
        stats->facts.matrix_unit_hosts += stat_has(&own, STAT_MATRIX_USE);
        stats->facts.matrix_unit_percent += stat_real(&own, STAT_MATRIX_USE);
        stats->facts.hbm_percent += stat_real(&own, STAT_HBM_USE);
    }
}

static void describe_programs(Host *host)
{
    OpStats *stats = host->stats;
    FOR_EACH (program, &host->programs.list) {
        *VEC_ADD(&stats->arena, &stats->programs) = (ProgramName){program->id, host_keep(host, program->name)};
        if (stats->facts.parts & PART_RUN && !stats->facts.is_training && program->module)
            stats->facts.is_training = hlo_module_is_training(program->module);
    }
}

/* ---- What to read ---- */

typedef struct {
    Host *host;
    Notices *notices;
    DecodedPlanes planes;
    bool groups, reads_programs;
} Plan;

static bool may_have_host_ops(const XPlane *plane)
{
    FOR_EACH (kind, &plane->kinds)
        if (framework_op_of(kind->name).kind)
            return true;
    return plane->has_stat[STAT_TF_OP] || plane->has_stat[STAT_STAGE_ID];
}

/* Whether a device has events on a line that only groups give meaning to: any on a GPU, or a TPU's steps. */
static bool devices_need_groups(Host *host)
{
    FOR_EACH (plane, &host->devices)
        FOR_EACH (line, &(*plane)->lines)
            if (line->has_events && ((*plane)->role == PLANE_GPU || line->role == LINE_STEPS))
                return true;
    return false;
}

static Plan plan_reading(Host *host, Notices *notices)
{
    const XSpace *space = host->space;
    StatsParts parts = host->stats->facts.parts;
    bool wants_run = parts & PART_RUN, has_host_ops = wants_run && space->host && may_have_host_ops(space->host);

    Plan plan = {host, notices, .groups = devices_need_groups(host)};
    plan.reads_programs = wants_run || (space->has_tpu ? parts & PART_FUSED : plan.groups);
    plan.groups |= wants_run && space->host &&
                   (!host->devices.count || (has_host_ops && xplane_has_type(space->host, EVENT_EAGER_CALL)));
    plan.planes = plan.groups ? DECODE_ALL : has_host_ops ? DECODE_DEVICES | DECODE_HOST : DECODE_DEVICES;
    return plan;
}

/* Grouping has one thread, and leaves the others to the programs. */
static void prepare(void *context, size_t task)
{
    const Plan *plan = context;
    Host *host = plan->host;
    if (task == 0 && plan->groups) {
        xspace_group(host->space);
        xspace_find_device_steps(host->space);
    } else if (task == 1 && plan->reads_programs) {
        bool runs_on_gpu = !host->space->has_tpu && host->devices.count && plan->groups;
        xprograms_read(&host->programs, runs_on_gpu, host->space->file.path, plan->notices);
    }
}

static void add_events(Host *host, Notices *notices)
{
    XSpace *space = host->space;
    Plan plan = plan_reading(host, notices);
    if (plan.groups && !space->has_tpu &&
        host->stats->hosts.count == 1) /* The rest then costs little, and the index keeps it. */
        host->stats->facts.parts = PART_ALL;
    host->programs = xprograms_list(space);
    xspace_decode(space, plan.planes);
    parallel_for(2, prepare, &plan);

    describe_programs(host);
    (space->has_tpu ? add_tpu_ops : add_gpu_ops)(host);
    if (!(host->stats->facts.parts & PART_RUN))
        return;

    host->stats->facts.may_serve |= !host->stats->facts.is_training && xspace_may_serve(space);
    if (space->host)
        add_host_ops(host);
    if (plan.groups && !space->has_tpu)
        (host->devices.count ? add_gpu_steps : add_cpu_steps)(host);
}

bool op_stats_add_host(OpStats *stats, const char *path, Notices *notices, Error *err)
{
    XSpace space;
    Host host = {stats, .space = &space};
    bool ok = xspace_open(&space, path, notices, err);
    if (ok) {
        xspace_open_planes(&space);
        host.name = host_keep(&host, xspace_hostname(&space));
        FOR_EACH (plane, &space.planes)
            if (xspace_is_device(&space, plane))
                *VEC_ADD(&host.scratch, &host.devices) = plane;

        describe_devices(&host);
        describe_host(&host);
        if (stats->facts.parts || space.has_tpu) /* A TPU's clock rate shows only in its operators. */
            add_events(&host, notices);
        VEC_LAST(&stats->hosts)->step_count = (uint32_t)stats->steps.count - VEC_LAST(&stats->hosts)->first_step;
        ok = xspace_check(&space, err);
    }

    xprograms_free(&host.programs);
    arena_free(&host.scratch);
    xspace_close(&space);
    return ok;
}

void op_stats_finish(OpStats *stats)
{
    if (stats->hosts.count > 1) {
        join_steps_of_hosts(stats);
        keep_longest_kernels(stats, 0);
    }
}
