/* The commands that sum up a run. */

#include "app/agent/answers.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "export/xprof/operators.h"
#include "export/xprof/overview.h"

#define BYTES_PER_GIB 1073741824.0
#define FLOP_USE "flop_rate_utilization_relative_to_roofline"
#define MEMORY_USE "memory_bw_utilization_relative_to_hw_limit"

/* ---- get_overview ---- */

static bool is_headline(const char *key)
{
    return str_starts_with(str_of(key), "sc_") ||
           str_is_among(
               str_of(key),
               "steptime_ms_average steptime_ms_standard_deviation tc_idle_ms_average tc_infeed_ms_average "
               "tc_outfeed_ms_average host_transfer_ms_average mxu_utilization_percent device_duty_cycle_percent "
               "host_tf_op_percent device_tf_op_percent host_op_time_eager_percent device_op_time_eager_percent "
               "device_idle_time_percent host_idle_time_percent " FLOP_USE " " MEMORY_USE,
               ' ');
}

static const char *percent_text(Call *call, double share)
{
    return arena_printf(&call->arena, "%.2f%%", share * 100);
}

/* The overview page leaves these two at zero, so on a device they come from the roofline. */
static void add_roofline(Call *call, const OpStats *stats, const RooflineRow *run)
{
    Buffer *out = &call->reply;
    put_text(out, "roofline_efficiency_percent", "%s", percent_text(call, run->efficiency));
    if (names_gpu(stats))
        put_text(out, FLOP_USE, "%s", percent_text(call, run->efficiency));
    put_text(out, "compute_efficiency_percent", "%s", percent_text(call, run->compute_efficiency));
    put_text(out, "max_mem_bw_utilization_percent", "%s", percent_text(call, run->memory_efficiency));
    if (names_gpu(stats))
        put_text(out, MEMORY_USE, "%s", percent_text(call, run->memory_efficiency));
    put_text(out, "hbm_bw_utilization_percent", "%s", percent_text(call, run->memory_efficiency));
    put_text(out, "bound_by", "%s", run->rates.bound_by);
    put_rounded(out, "operational_intensity_flop_per_byte", run->rates.intensity, 1e4);
}

static bool answer_overview(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_RUN, err);
    if (!stats)
        return false;

    Buffer *out = &call->reply;
    DataTables tables = overview_tables(stats, &call->arena);
    RooflineRow run = roofline_of_run(stats);
    bool has_device = stats->facts.hardware > HARDWARE_CPU;

    buffer_text(out, "{\"performance_summary\":{");
    for (size_t i = OVERVIEW_ANALYSIS; i <= OVERVIEW_STEPS; i++) {
        FOR_EACH (property, &tables.at[i].properties) {
            bool is_flop_use = strcmp(property->key, FLOP_USE) == 0;
            if (has_device && (is_flop_use || strcmp(property->key, MEMORY_USE) == 0))
                put_text(out, property->key, "%s",
                         percent_text(call, is_flop_use ? run.efficiency : run.memory_efficiency));
            else if (is_headline(property->key))
                json_string(json_key(out, property->key), property->value);
        }
    }
    if (has_device)
        add_roofline(call, stats, &run);
    json_close(out, '}');

    json_open(json_key(out, "run_environment"), '{');
    FOR_EACH (property, &tables.at[OVERVIEW_ENVIRONMENT].properties)
        json_string(json_key(out, property->key), property->value);
    json_close(out, '}');
    json_close(out, '}');
    return true;
}

/* ---- get_memory_profile ---- */

/* Of all allocators of all hosts; -1 where there is none. */
typedef struct {
    int64_t capacity_bytes;
    AllocatorState fullest;
} PeakMemory;

static void find_peak(void *context, XSpace *space)
{
    PeakMemory *peak = context;
    Arena scratch = {0};
    HostMemory memory = xspace_memory(space, &scratch);
    FOR_EACH (allocator, &memory.allocators) {
        peak->capacity_bytes = MAX(peak->capacity_bytes, allocator_capacity(&allocator->at_peak));
        if (allocator->at_peak.peak_bytes > peak->fullest.peak_bytes)
            peak->fullest = allocator->at_peak;
    }
    arena_free(&scratch);
}

static void list_peak(Section *section, void *peak)
{
    section_value(section, peak, sizeof(PeakMemory));
}

static bool read_peak(Call *call, PeakMemory *peak, Error *err)
{
    XprofRun *run = &call->run;
    Section section;
    if (index_load(&run->index, str_of("peak memory"), list_peak, peak, &section, run->notices)) {
        section_close(&section);
        return true;
    }

    size_t first_notice = run->notices->list.count;
    *peak = (PeakMemory){-1, {-1, -1, -1, -1, -1}};
    if (!run_each_space(run, find_peak, peak, err))
        return false;
    index_save(&run->index, str_of("peak memory"), list_peak, peak, run->notices, first_notice);
    return true;
}

static double gibibytes(int64_t bytes, int64_t least)
{
    return bytes >= least ? round_to((double)bytes / BYTES_PER_GIB, 100) : -1;
}

static void put_peak(Call *call, PeakMemory peak)
{
    Buffer *out = &call->reply;
    const AllocatorState *state = &peak.fullest;
    double capacity = gibibytes(peak.capacity_bytes, 1), used = gibibytes(state->peak_bytes, 1);
    json_open(out, '{');
    json_double(json_key(out, "memory_capacity_gib"), capacity);
    json_double(json_key(out, "peak_memory_usage_gib"), used);

    json_open(json_key(out, "peak_usage_details"), '{');
    json_double(json_key(out, "stack_reservation_gib"), gibibytes(state->reserved_bytes, 0));
    json_double(json_key(out, "heap_allocation_gib"), gibibytes(state->allocated_bytes, 0));
    json_double(json_key(out, "free_memory_gib"), gibibytes(state->free_bytes, 0));
    put_rounded(out, "fragmentation_percent", state->fragmentation >= 0 ? state->fragmentation * 100 : -1, 100);
    put_rounded(out, "utilization_percent", capacity > 0 && used > 0 ? used / capacity * 100 : -1, 100);
    json_close(out, '}');
    json_close(out, '}');
}

static bool answer_memory_profile(Call *call, Error *err)
{
    PeakMemory peak;
    if (!read_peak(call, &peak, err))
        return false;

    put_peak(call, peak);
    return true;
}

/* An allocator says most, and the whole device least, since other processes share it. */
static int pool_rank(const MemoryEvent *event)
{
    return event->allocated_bytes != NO_VALUE ? 2 : event->pool != KIND_WHOLE_DEVICE;
}

static int64_t bytes_in_use(const MemoryEvent *event)
{
    return MAX(event->allocated_bytes != NO_VALUE ? event->allocated_bytes : event->reserved_bytes, 0);
}

/* These allocators have no stack. What one holds and has not handed out counts as fragmentation. */
static void answer_memory_from_model(Call *call, const Profile *profile)
{
    const MemoryEvent *fullest = NULL;
    FOR_EACH (event, &profile->memory)
        if (!fullest || pool_rank(event) > pool_rank(fullest) ||
            (pool_rank(event) == pool_rank(fullest) && bytes_in_use(event) > bytes_in_use(fullest)))
            fullest = event;

    PeakMemory peak = {-1, {-1, -1, -1, -1, -1}};
    if (fullest) {
        int64_t used = bytes_in_use(fullest), held = fullest->allocated_bytes == NO_VALUE ? 0 : fullest->reserved_bytes;
        peak.capacity_bytes = truncate_to_int(profile->devices.at[fullest->device].memory_bytes);
        peak.fullest = (AllocatorState){0, used, peak.capacity_bytes > 0 ? peak.capacity_bytes - used : -1, used,
                                        held > 0 ? 1 - (double)used / (double)held : -1};
    }
    put_peak(call, peak);
}

/* ---- get_kpi_metrics ---- */

static void put_property(Buffer *out, const char *key, const DataTable *table, const char *name)
{
    Str value = data_property_of(table, name);
    json_string(json_key(out, key), value.len ? value : str_of("N/A"));
}

static void put_unknown(Buffer *out, const char *key, const char *status_key, const char *status, const char *reason)
{
    json_null(json_key(out, key));
    json_open(json_key(out, status_key), '{');
    put_text(out, "status", "%s", status);
    put_text(out, "reason", "%s", reason);
}

static void put_duty_and_use(Buffer *out, const OpStats *stats, const DataTable *analysis)
{
    bool is_gpu = names_gpu(stats), nulls_unknown = stats->facts.rules == RULES_2_24;
    if (nulls_unknown && is_gpu) {
        put_unknown(out, "duty_cycle_percent", "duty_cycle_status", "unavailable",
                    "A duty cycle is worked out only for TPUs.");
        json_close(out, '}');
    } else {
        put_property(out, "duty_cycle_percent", analysis, "device_duty_cycle_percent");
    }

    bool shows_use = !is_gpu && stats->facts.matrix_unit_hosts && stats->facts.matrix_unit_percent >= 0;
    if (nulls_unknown && !shows_use) {
        put_unknown(out, "mxu_utilization_percent", "mxu_utilization_status", is_gpu ? "not_applicable" : "unavailable",
                    "The profile does not show the use of a TPU's matrix units.");
        put_text(out, "how_to_get", "%s",
                 stats->facts.hardware == HARDWARE_TPU
                     ? "Profile with tpu_perf_counters=True, and run get_kernel_utilization."
                     : "Only a TPU has them. Run get_kernel_stats for the figures of each kernel.");
        json_close(out, '}');
    } else {
        put_property(out, "mxu_utilization_percent", analysis, "mxu_utilization_percent");
    }
}

bool put_kpi_metrics(Call *call, const OpStats *stats, double efficiency, Error *err)
{
    PeakMemory peak;
    if (!read_peak(call, &peak, err))
        return false;

    Buffer *out = &call->reply;
    const DataTable *tables = overview_tables(stats, &call->arena).at;
    json_open(out, '{');
    put_property(out, "step_time_ms", &tables[OVERVIEW_STEPS], "steptime_ms_average");
    put_duty_and_use(out, stats, &tables[OVERVIEW_ANALYSIS]);
    if (stats->facts.hardware > HARDWARE_CPU)
        put_text(out, "roofline_utilization", "%s", percent_text(call, efficiency));
    else
        put_property(out, "roofline_utilization", &tables[OVERVIEW_ANALYSIS], FLOP_USE);
    json_double(json_key(out, "peak_hbm_gib"), gibibytes(peak.fullest.peak_bytes, 1));

    json_open(json_key(out, "accelerator_info"), '{');
    put_property(out, "device_type", &tables[OVERVIEW_ENVIRONMENT], "device_type");
    put_property(out, "device_core_count", &tables[OVERVIEW_ENVIRONMENT], "device_core_count");
    json_close(out, '}');
    return true;
}

static bool answer_kpi_metrics(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_RUN, err);
    bool ok = stats && put_kpi_metrics(call, stats, roofline_of_run(stats).efficiency, err);
    json_close(&call->reply, '}');
    return ok;
}

/* ---- get_device_information and get_hosts ---- */

void put_device_limits(Call *call, const OpStats *stats, const char *hbm_key)
{
    DataTable table = roofline_table(stats, &call->arena);
    FOR_EACH (property, &table.properties) {
        double number;
        Buffer *out = json_key(&call->reply, strcmp(property->key, "peak_hbm_bw") == 0 ? hbm_key : property->key);
        if (str_to_double(property->value, &number))
            json_double(out, number);
        else
            json_string(out, property->value);
    }
}

static bool answer_device_information(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, 0, err);
    if (!stats)
        return false;

    json_open(&call->reply, '{');
    put_device_limits(call, stats, "peak_hbm_bw_gibs");
    buffer_text(&call->reply, "\"units\":{\"peak_hbm_bw_gibs\":\"GiB/s\"}}");
    return true;
}

/* XProf keeps only what follows the last dot of a name. Where that would make two hosts one, names stay whole. */
static bool answer_hosts(Call *call, Error *err)
{
    (void)err;
    Interner whole, endings;
    interner_init(&whole, &call->arena);
    interner_init(&endings, &call->arena);
    FOR_EACH (path, &call->run.files) {
        intern_untrusted(&whole, xplane_host_name(*path));
        intern_untrusted(&endings, str_after_last(xplane_host_name(*path), '.'));
    }

    const Interner *kept = endings.texts.count == whole.texts.count ? &endings : &whole;
    Strs names = {kept->texts.at + 1, kept->texts.count - 1, 0};
    VEC_ORDER(&names, compare_strs);

    buffer_text(&call->reply, "{\"hosts\":[");
    FOR_EACH (name, &names) {
        json_open(&call->reply, '{');
        json_string(json_key(&call->reply, "hostname"), *name);
        json_close(&call->reply, '}');
    }
    json_close(&call->reply, ']');
    json_close(&call->reply, '}');
    return true;
}

static const Parameter overview_parameters[] = {
    {"include_command", PARAMETER_SWITCH, .about = "Accepted; profiles do not hold their command", .by_position = true},
    {0},
};

static const Parameter step_parameters[] = {
    {"step_num", PARAMETER_NUMBER, "N", .about = "Only this step"},
    {"limit", PARAMETER_NUMBER, "N", "How many steps to list; 0 for all", .fallback = "20"},
    {"device_core", PARAMETER_NUMBER, "N", .about = "Only this core"},
    {"include_summary", PARAMETER_SWITCH, .about = "Give the averages too", .fallback = "True"},
    {0},
};

static const Parameter boundness_parameters[] = {
    {"func_name", PARAMETER_TEXT, "NAME", "Accepted; it does not change the verdict", .by_position = true},
    {0},
};

const AgentCommand summary_commands[] = {
    {AGENT_COMMAND("get_overview", overview_parameters, "Step time, device use and the environment",
                   "The headline figures of XProf's overview page.", ""),
     .answer = answer_overview},
    {AGENT_COMMAND("get_kpi_metrics", NULL, "The few figures to track from run to run",
                   "Step time, duty cycle, use of the roofline, and peak memory.", ""),
     .answer = answer_kpi_metrics},
    {AGENT_COMMAND("get_device_information", NULL, "The device and its peak rates", "Rates are in GFLOP/s and GiB/s.",
                   ""),
     .answer = answer_device_information},
    {AGENT_COMMAND("get_hosts", NULL, "The hosts of a run", "They are named after their files.", ""),
     .answer = answer_hosts, .is_uncached = true},
    {AGENT_COMMAND("get_step_trace", step_parameters, "Where each step's time went",
                   "Compute, communication, input, output and idle time.", " --limit 5"),
     .answer = answer_step_trace, .wrong_type = STATUS_USAGE, .answer_from_model = answer_step_trace_from_model},
    {AGENT_COMMAND("check_host_boundness", boundness_parameters, "Whether the device waits for the host",
                   "It compares the time of device operators with the time of steps.", ""),
     .answer = answer_host_boundness},
    {AGENT_COMMAND("get_memory_profile", NULL, "Memory capacity and its peak use",
                   "Of the fullest allocator on any host; -1 where the profile does not say.", ""),
     .answer = answer_memory_profile, .answer_from_model = answer_memory_from_model},
    {.answer = NULL},
};
