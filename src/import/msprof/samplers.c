/* The table of samplers, and the running of their readers. */
#include "base/buffer.h"
#include "base/pool.h"
#include "import/msprof/sampling.h"

/* clang-format off */
#define PCIE_TRACK(name, title, sent, received) \
    {name, NULL, {{"Tx", PCIE_FIELD(sent, PCIE_SHOWN), "PCIe " title " sent (MB/s)"}, \
                  {"Rx", PCIE_FIELD(received, PCIE_SHOWN), "PCIe " title " received (MB/s)"}}}

#define PORT_TRACK(link, way, first) \
    {"Port #/" way, NULL, {{way " Bandwidth Efficiency", (first) + PORT_USED_RATIO, link " # " way " used (ratio)"}, \
                           {way " Packets", (first) + PORT_PACKET_RATE, link " # " way " (packets/s)"}, \
                           {way " Error Rate", (first) + PORT_ERROR_RATIO, link " # " way " errors (ratio)"}, \
                           {way " Dropped Rate", (first) + PORT_DROP_RATIO, link " # " way " drops (ratio)"}}}

const Sampler samplers[SAMPLER_COUNT] = {
    [SAMPLER_HBM] = {"HBM", hbm_read, 1, .tracks = {
        {"HBM #/Read", "read", {{"Read(MB/s)", 0, "HBM # read (MB/s)"}}},
        {"HBM #/Write", "write", {{"Write(MB/s)", 0, "HBM # write (MB/s)"}}}}},
    [SAMPLER_LLC] = {"LLC", llc_read, LLC_FIELDS, .tracks = {
        {"LLC # Read/Hit Rate", "read", {{"Hit Rate(%)", LLC_HIT_RATIO, "LLC # read hits (ratio)"}}},
        {"LLC # Read/Throughput", "read", {{"Throughput(MB/s)", LLC_RATE, "LLC # read (MB/s)"}}},
        {"LLC # Write/Hit Rate", "write", {{"Hit Rate(%)", LLC_HIT_RATIO, "LLC # write hits (ratio)"}}},
        {"LLC # Write/Throughput", "write", {{"Throughput(MB/s)", LLC_RATE, "LLC # write (MB/s)"}}}}},
    [SAMPLER_DDR] = {"DDR", ddr_read, DDR_FIELDS, .tracks = {
        {"DDR/Read", NULL, {{"Read(MB/s)", DDR_READ, "DDR read (MB/s)"}}},
        {"DDR/Write", NULL, {{"Write(MB/s)", DDR_WRITE, "DDR write (MB/s)"}}}}},
    [SAMPLER_QOS] = {"QoS", qos_read, 1, .counts = true, .tracks = {
        {"@", NULL, {{"value", 0, "@ (MB/s)"}}}}},
    [SAMPLER_ACCELERATORS] = {"Acc PMU", accelerators_read, LEVEL_FIELDS, .counts = true},
    [SAMPLER_BUSIEST_ACCELERATOR] = {"Acc PMU", busiest_accelerator_read, LEVEL_FIELDS, .counts = true, .tracks = {
        {"read_bandwidth", NULL, {{"value", LEVEL_READ, "Acc PMU read (level)"}}},
        {"write_bandwidth", NULL, {{"value", LEVEL_WRITE, "Acc PMU write (level)"}}},
        {"read_ost", NULL, {{"value", LEVEL_PENDING_READS, "Acc PMU pending reads (level)"}}},
        {"write_ost", NULL, {{"value", LEVEL_PENDING_WRITES, "Acc PMU pending writes (level)"}}}}},
    [SAMPLER_SOC] = {"Stars Soc Info", soc_read, SOC_FIELDS, .counts = true, .tracks = {
        {"L2 Buffer Bw Level", NULL, {{"L2 Buffer Bw Level", SOC_L2_BUFFER, "SoC L2 buffer (level)"}}},
        {"Mata Bw Level", NULL, {{"Mata Bw Level", SOC_MATA, "SoC MATA (level)"}}}}},
    [SAMPLER_PCIE] = {"PCIe", pcie_read, PCIE_FIELDS, .tracks = {
        PCIE_TRACK("PCIe_post", "posted", PCIE_TX_POST, PCIE_RX_POST),
        PCIE_TRACK("PCIe_nonpost", "non-posted", PCIE_TX_NONPOST, PCIE_RX_NONPOST),
        PCIE_TRACK("PCIe_cpl", "completions", PCIE_TX_CPL, PCIE_RX_CPL),
        {"PCIe_nonpost_latency", NULL, {{"Tx", PCIE_FIELD(PCIE_LATENCY, PCIE_SHOWN), "PCIe latency (us)"},
                                        {"Rx", PCIE_ZERO, NULL}}}}},
    [SAMPLER_HCCS] = {"HCCS", hccs_read, HCCS_FIELDS, .tracks = {
        {"Tx", NULL, {{"Tx(MB/s)", HCCS_SENT, "HCCS sent (MB/s)"}}},
        {"Rx", NULL, {{"Rx(MB/s)", HCCS_RECEIVED, "HCCS received (MB/s)"}}}}},
    [SAMPLER_NIC] = {"NIC", nic_read, PORT_FIELDS, .tracks = {
        PORT_TRACK("NIC", "Rx", PORT_RX),
        PORT_TRACK("NIC", "Tx", PORT_TX)}},
    [SAMPLER_ROCE] = {"RoCE", roce_read, PORT_FIELDS, .tracks = {
        PORT_TRACK("RoCE", "Rx", PORT_RX),
        PORT_TRACK("RoCE", "Tx", PORT_TX)}},
    [SAMPLER_HOST_CPU] = {"CPU Usage", host_cpu_read, 1, .tracks = {
        {"CPU #", "", {{"Usage(%)", 0, "Host CPU # (%)"}}},
        {"CPU @", ALL_CPUS, {{"Usage(%)", 0, "Host CPUs (%)"}}}}},
    [SAMPLER_HOST_MEMORY] = {"Memory Usage", host_memory_read, 1, .tracks = {
        {"Memory Usage", NULL, {{"Usage(%)", 0, "Host memory (%)"}}}}},
    [SAMPLER_HOST_DISK] = {"Disk Usage", host_disk_read, DISK_FIELDS, .tracks = {
        {"Disk Usage", NULL, {{"Usage(%)", DISK_PERCENT, "Host disk (%)"}}}}},
    [SAMPLER_HOST_NETWORK] = {"Network Usage", host_network_read, NETWORK_FIELDS, .tracks = {
        {"Network Usage", NULL, {{"Usage(%)", NETWORK_PERCENT, "Host network (%)"}}}}},
};
/* clang-format on */

const char *sample_part_name(Arena *arena, const SamplePart *part, const char *pattern)
{
    Buffer name = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at == '#')
            buffer_uint(&name, part->number);
        else if (*at == '@')
            buffer_text(&name, part->label);
        else
            buffer_char(&name, *at);
    }

    return buffer_keep(&name, arena).at;
}

uint32_t sampling_part(Sampling *sampling, uint64_t key, uint32_t number, const char *label)
{
    Measurements *samples = sampling->samples;
    uint32_t *row = map_at(&sampling->parts, &sampling->scratch, key);
    if (!*row) {
        *VEC_ADD(&samples->arena, &samples->parts) = (SamplePart){sampling->folder->device, number, label, false};
        *row = (uint32_t)samples->parts.count;
    }
    return *row - 1;
}

double *sampling_add(Sampling *sampling, uint32_t part, int64_t time_ns)
{
    Measurements *samples = sampling->samples;
    int64_t start_ns = sampling->log ? sampling->log->device->start_ns : sampling->capture->start_ns;
    *VEC_ADD(&samples->arena, &samples->rows) = (Measurement){time_ns, part, time_ns < start_ns};

    samples->fields.count = samples->rows.count * samples->width;
    VEC_RESERVE(&samples->arena, &samples->fields, samples->fields.count);
    return memset(samples->fields.at + samples->fields.count - samples->width, 0, samples->width * sizeof(double));
}

typedef struct {
    Msprof *capture;
    const DeviceLog *logs;
    const DecodeSettings *settings;
    Notices *notices;
} Job;

static void read_folder(const Job *job, size_t kind, const MsprofFolder *folder, const DeviceLog *log)
{
    Sampling sampling = {job->capture,  folder,       log,
                         job->settings, job->notices, .samples = &job->capture->samples[kind]};
    samplers[kind].read(&sampling);
    arena_free(&sampling.scratch);
}

static void read_sampler(void *context, size_t kind)
{
    const Job *job = context;
    Measurements *samples = &job->capture->samples[kind];
    samples->width = samplers[kind].width;

    if (kind >= SAMPLER_HOST_CPU)
        read_folder(job, kind, &job->capture->layout.host, NULL);
    for (size_t i = 0; kind < SAMPLER_HOST_CPU && i < job->capture->devices.count; i++)
        if (job->logs[i].device->has_clock)
            read_folder(job, kind, job->logs[i].folder, &job->logs[i]);

    FOR_EACH (sample, &samples->rows)
        samples->parts.at[sample->part].is_shown |= !sample->is_hidden;
}

void samplers_read(Msprof *capture, const DeviceLog *logs, const DecodeSettings *settings, Notices *notices)
{
    parallel_for(SAMPLER_COUNT, read_sampler, &(Job){capture, logs, settings, notices});
}
