/* The commands about a TPU's hardware counters. */
#include "app/agent/answers.h"
#include "base/number.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "export/xprof/utilization.h"

/* ---- get_utilization_viewer ---- */

static void add_use(Call *call, UnitPercents *units, const UnitUse *use)
{
    UnitPercent *unit = NULL;
    FOR_EACH (known, units)
        unit = known->name == use->name ? known : unit;
    if (!unit)
        *(unit = VEC_ADD(&call->arena, units)) = (UnitPercent){.name = use->name};

    unit->count += use->peak > 0;
    unit->sum += use->peak > 0 ? use->achieved * 100 / use->peak : 0;
    unit->was_used |= use->achieved != 0;
}

bool read_unit_percents(Call *call, const int64_t place[3], UnitPercents *units, Error *err)
{
    SampledRun sampled;
    *units = (UnitPercents){0};
    if (!run_samples(&call->run, (SampleChoice){.device = place[1]}, &call->arena, &sampled, err))
        return false;

    FOR_EACH (device, &sampled.devices)
        FOR_EACH (sample, &device->samples)
            FOR_EACH (use, &sample->uses)
                if (device->host == place[0] && device->id == place[1] && use->node == place[2])
                    add_use(call, units, use);
    return true;
}

double unit_percent(const UnitPercents *units, const char *name)
{
    FOR_EACH (unit, units)
        if (strcmp(unit->name, name) == 0)
            return unit->count ? round_to(unit->sum / (double)unit->count, 100) : unit->was_used ? NAN : 0;
    return NAN;
}

double matrix_idle_percent(const UnitPercents *units)
{
    double idle = unit_percent(units, "No MXU Busy");
    return !isnan(idle) ? idle : units->count ? 100 : 0;
}

static void put_known(Buffer *out, const char *key, double percent)
{
    if (!isnan(percent))
        json_double(json_key(out, key), percent);
}

static bool answer_utilization(Call *call, Error *err)
{
    const int64_t place[] = {option_int(call, "host"), option_int(call, "device"), option_int(call, "node")};
    Buffer *out = &call->reply;
    UnitPercents units;
    if (!read_unit_percents(call, place, &units, err))
        return false;

    if (!units.count) {
        reply_status(call, "NO_DATA", "That host, device and node have no hardware counters of a TPU v6e or v7x");
        json_close(out, '}');
        return true;
    }

    json_open(out, '{');
    put_known(out, "ici_read_utilization_percent", unit_percent(&units, "ICI (Read)"));
    put_known(out, "ici_write_utilization_percent", unit_percent(&units, "ICI (Write)"));
    put_known(out, "vector_alu_utilization_percent", unit_percent(&units, "Vector ALUs"));
    put_known(out, "scalar_unit_utilization_percent", unit_percent(&units, "Scalar Unit"));
    put_known(out, "vmem_loads_utilization_percent", unit_percent(&units, "Vmem Loads"));
    put_known(out, "xlu_utilization_percent",
              round_to((unit_percent(&units, "XLU0") + unit_percent(&units, "XLU1")) / 2, 100));
    put_known(out, "mxu_utilization_percent", unit_percent(&units, "Avg MXU Busy"));
    put_known(out, "idleness_percent", matrix_idle_percent(&units));

    json_open(json_key(out, "metrics"), '{');
    FOR_EACH (unit, &units)
        put_known(out, unit->name, unit_percent(&units, unit->name));
    json_close(out, '}');
    json_close(out, '}');
    return true;
}

/* ---- get_kernel_utilization ---- */

static bool answer_kernel_utilization(Call *call, Error *err)
{
    const char *kernel = option_name(call, "kernel_name"), *host = option_name(call, "host");
    Literal device = option_number(call, "device");
    SampleChoice choice = {true, str_of(kernel ? kernel : ""), option_number(call, "duration_us").real,
                           option_flag(call, "force_duration"), device.kind == LITERAL_NONE ? -1 : device.integer};

    VEC_KEEP_IF(&call->run.files, path, !host || !*host || str_is(xplane_host_name(*path), host));
    if (!call->run.files.count)
        return error_set(err, STATUS_PATH, "%s: has no host named %s", call->session, host);

    SampledRun sampled;
    if (!run_samples(&call->run, choice, &call->arena, &sampled, err))
        return false;

    call->form = strcmp(option(call, "output_format").text, "dict") == 0 ? REPLY_DICT : REPLY_JSON;
    kernel_utilization_json(&sampled, &call->reply);
    return true;
}

static const Parameter utilization_parameters[] = {
    {"host", PARAMETER_NUMBER, "N", "Which host, in the order of their names", .fallback = "0"},
    {"device", PARAMETER_NUMBER, "N", "Which of its devices", .fallback = "0"},
    {"node", PARAMETER_NUMBER, "N", "Which TensorCore and SparseCore of that", .fallback = "0"},
    {0},
};

static const Parameter kernel_parameters[] = {
    {"kernel_name", PARAMETER_TEXT, "NAME", .about = "Only kernels whose name holds this"},
    {"duration_us", PARAMETER_NUMBER, "US", .about = "A kernel's length, used where its cycles were not counted"},
    {"force_duration", PARAMETER_SWITCH, .about = "Use the length even where they were"},
    HOST_PARAMETER(false),
    {"device", PARAMETER_NUMBER, "N", .about = "Only this device"},
    {"output_format", PARAMETER_TEXT, "FORMAT", "json or dict", .fallback = "json"},
    {0},
};

static const Parameter reading_parameters[] = {
    {"hosts", PARAMETER_TEXT, "NAMES", "Only these hosts, with commas", .by_position = true},
    {"kernel_filter", PARAMETER_TEXT, "REGEX", "Only lines whose name it matches, in any case", .by_position = true},
    {"counter_filter", PARAMETER_TEXT, "REGEX", "Likewise, for a counter's name or description", .by_position = true},
    {"set_filter", PARAMETER_TEXT, "REGEX", "Likewise, for its sets", .by_position = true},
    {"chip_id", PARAMETER_NUMBER, "N", "Only this chip", .by_position = true},
    {"non_zero_only", PARAMETER_SWITCH, .about = "Leave out readings of all zeros or all ones", .fallback = "True",
     .by_position = true},
    {"limit", PARAMETER_NUMBER, "N", "How many to list; -1 for all", .fallback = "50", .by_position = true},
    {"stall_groups", PARAMETER_SWITCH, .about = "Says that they are unavailable, as XProf's public build does"},
    HOST_PARAMETER(false),
    {0},
};

#define KERNEL_UTILIZATION(name, summary)                                                                         \
    {AGENT_COMMAND(name, kernel_parameters, summary, "By the hardware counters of a TPU v6e or v7x, in percent.", \
                   " --kernel_name attention"),                                                                   \
     answer_kernel_utilization, RUN_AS_NAMED, .wrong_type = STATUS_INVALID}

const AgentCommand counter_commands[] = {
    {AGENT_COMMAND("get_utilization_viewer", utilization_parameters, "How busy the units of one TPU core were",
                   "By the hardware counters of a TPU v6e or v7x, in percent; NO_DATA without them.", " --device 1"),
     answer_utilization, RUN_AS_FOLDER, .wrong_type = STATUS_INVALID},
    KERNEL_UTILIZATION("get_kernel_utilization", "How busy each kernel kept a TPU's units"),
    KERNEL_UTILIZATION("compute_utilization", "The same as get_kernel_utilization"),
    {AGENT_COMMAND("get_perf_counters", reading_parameters, "The largest readings of hardware counters",
                   "They are as the profile stores them, of any device.", " --counter_filter hbm"),
     answer_readings, RUN_AS_LISTED, .wrong_type = STATUS_USAGE},
    {.answer = NULL},
};
