/* The samplers' summaries: a few rows for each device, over all samples, hidden or not. */
#include "base/sort.h"
#include "export/msprof/tables.h"

#define PCIE_NO_TRAFFIC 0xFFFFF

/* One field of one part. */
typedef struct {
    double count, sum, least, most, first;
    int64_t first_ns, last_ns;
} Tally;

/* The parts of one sampler on one device. */
typedef struct {
    const Msprof *capture;
    const Measurements *samples;
    const Tally *tallies;
    Arena *arena;
    Cell device;
    VEC(SortEntry) parts; /* By number. */
    Cells cells;
} Summary;

static const Tally *tally_all(const Measurements *samples, Arena *arena)
{
    Tally *tallies = ARENA_ARRAY(arena, Tally, samples->parts.count * samples->width);
    FOR_EACH (sample, &samples->rows) {
        const double *field = sample_fields(samples, sample);
        for (Tally *tally = tallies + sample->part * samples->width, *end = tally + samples->width; tally < end;
             tally++) {
            if (tally->count == 0)
                *tally = (Tally){0, 0, *field, *field, *field, sample->time_ns, sample->time_ns};
            tally->count++;
            tally->least = MIN(tally->least, *field);
            tally->most = MAX(tally->most, *field);
            tally->first_ns = MIN(tally->first_ns, sample->time_ns);
            tally->last_ns = MAX(tally->last_ns, sample->time_ns);
            tally->sum += *field++;
        }
    }
    return tallies;
}

static const Tally *tally_of(const Summary *summary, const SortEntry *part, size_t field)
{
    return &summary->tallies[part->item * summary->samples->width + field];
}

static double mean_of(const Summary *summary, const SortEntry *part, size_t field)
{
    return tally_of(summary, part, field)->sum / tally_of(summary, part, field)->count;
}

static Cell three_places(double value)
{
    return cell_real(round_to(value, 1000));
}

#define ADD_ROW(summary, ...) CELLS_ADD((summary)->arena, &(summary)->cells, (summary)->device, __VA_ARGS__)

/* Calls `add_rows` for the host, or for each device that has samples. `names` follow "Device_id", up to a NULL. */
static Table summarise(const MsprofView *view, Arena *arena, SamplerKind kind, void (*add_rows)(Summary *summary),
                       const char *name, const char *const *names)
{
    const Measurements *samples = &view->capture->samples[kind];
    Summary summary = {view->capture, samples, tally_all(samples, arena), .arena = arena};

    for (uint32_t i = 0; i < samples->parts.count;) {
        int device = samples->parts.at[i].device;
        for (summary.parts.count = 0; i < samples->parts.count && samples->parts.at[i].device == device; i++)
            *VEC_ADD(arena, &summary.parts) = (SortEntry){samples->parts.at[i].number, i};

        sort_entries(summary.parts.at, summary.parts.count);
        summary.device = device == MSPROF_HOST ? cell_text("host") : cell_int(device);
        add_rows(&summary);
    }

    VEC(Column) columns = {0};
    *VEC_ADD(arena, &columns) = (Column){"Device_id", NULL};
    for (; *names; names++)
        *VEC_ADD(arena, &columns) = (Column){*names, NULL};
    return table_of_cells(arena, name, columns.at, columns.count, summary.cells.at,
                          summary.cells.count / columns.count);
}

#define SUMMARY_TABLE(maker, kind, add_rows, name, ...)                                                \
    Table maker(const MsprofView *view, Arena *arena)                                                  \
    {                                                                                                  \
        return summarise(view, arena, kind, add_rows, name, (const char *const[]){__VA_ARGS__, NULL}); \
    }

/* A direction that was not sampled is 0 in the average, and empty for each stack. */
static void add_hbm_rows(Summary *summary)
{
    enum { COLUMNS = 4 };
    size_t average = summary->cells.count;
    double sums[2] = {0}, stacks = 0;
    ADD_ROW(summary, cell_text("Average"), cell_null(), cell_null());

    FOR_EACH (part, &summary->parts) {
        bool writes = strcmp(summary->samples->parts.at[part->item].label, "write") == 0;
        if (part == summary->parts.at || part->key != part[-1].key) {
            ADD_ROW(summary, cell_uint(part->key), cell_null(), cell_null());
            stacks++;
        }
        summary->cells.at[summary->cells.count - COLUMNS + 2 + writes] = three_places(mean_of(summary, part, 0));
        sums[writes] += mean_of(summary, part, 0);
    }

    for (size_t way = 0; way < COUNT_OF(sums); way++)
        summary->cells.at[average + 2 + way] = cell_decimal(truncate_to_int(rint(rint(sums[way] * 1000) / stacks)), 3);
}

static double six_places(double value)
{
    return round(value * 1e6) / 1e6;
}

static void add_llc_rows(Summary *summary)
{
    Cell mode = cell_text(summary->samples->parts.at[summary->parts.at[0].item].label);
    double hits = 0, rates = 0, count = (double)summary->parts.count;
    FOR_EACH (part, &summary->parts) {
        hits += six_places(mean_of(summary, part, LLC_HIT_RATIO)) * 100;
        rates += six_places(mean_of(summary, part, LLC_RATE));
    }

    ADD_ROW(summary, mode, cell_text("Average"), three_places(hits / count), three_places(rates / count));
    FOR_EACH (part, &summary->parts)
        ADD_ROW(summary, mode, cell_uint(part->key),
                three_places(six_places(mean_of(summary, part, LLC_HIT_RATIO)) * 100),
                three_places(six_places(mean_of(summary, part, LLC_RATE))));
}

static void add_ddr_rows(Summary *summary)
{
    ADD_ROW(summary, cell_text("Average"), three_places(mean_of(summary, summary->parts.at, DDR_READ)),
            three_places(mean_of(summary, summary->parts.at, DDR_WRITE)));
}

static void add_hccs_rows(Summary *summary)
{
    for (size_t way = 0; way < HCCS_FIELDS; way++) {
        const Tally *tally = tally_of(summary, summary->parts.at, way);
        ADD_ROW(summary, cell_text(way == HCCS_SENT ? "Tx (MB/s)" : "Rx (MB/s)"), cell_rounded(tally->most, 1),
                cell_rounded(tally->least, 1),
                cell_decimal(truncate_to_int(round(round(tally->sum * 1000) / tally->count)), 1));
    }
}

/* A 910B's figures cover the capture so far, so its last sample stands for all. Other chips' are averaged. */
static bool sum_up_pcie(const Summary *summary, double fields[PCIE_FIELDS])
{
    bool takes_last = summary->capture->chip == CHIP_910B;
    double count = 0;

    FOR_EACH (sample, &summary->samples->rows) {
        const double *own = sample_fields(summary->samples, sample);
        bool counts = takes_last ? count == 0 && sample->time_ns == tally_of(summary, summary->parts.at, 0)->last_ns
                                 : own[PCIE_MOST] >= own[PCIE_LEAST];
        if (sample->part != summary->parts.at[0].item || !counts)
            continue;

        count++;
        for (size_t i = 0; i < PCIE_FIELDS; i++)
            fields[i] += own[i];
    }

    for (size_t i = 0; count > 0 && i < PCIE_FIELDS; i++)
        fields[i] = six_places(fields[i] / count);
    return count > 0;
}

static Cell pcie_cell(size_t kind, double value)
{
    return three_places(kind == PCIE_LATENCY ? value / 1000 : value * (1e6 / (double)MIB));
}

static void add_pcie_rows(Summary *summary)
{
    static const char *const names[PCIE_KINDS] = {"Tx_p_avg(MB/s)",     "Tx_np_avg(MB/s)", "Tx_cpl_avg(MB/s)",
                                                  "Tx_latency_avg(us)", "Rx_p_avg(MB/s)",  "Rx_np_avg(MB/s)",
                                                  "Rx_cpl_avg(MB/s)"};
    double fields[PCIE_FIELDS] = {0};
    bool has_samples = sum_up_pcie(summary, fields);

    for (size_t kind = 0; has_samples && kind < PCIE_KINDS; kind++) {
        const double *figures = &fields[PCIE_FIELD(kind, 0)];
        ADD_ROW(summary, cell_text(names[kind]),
                pcie_cell(kind, figures[PCIE_LEAST] == PCIE_NO_TRAFFIC ? 0 : figures[PCIE_LEAST]),
                pcie_cell(kind, figures[PCIE_MOST]), pcie_cell(kind, figures[PCIE_MEAN]));
    }
}

static double quotient(double numerator, double denominator)
{
    return denominator > 0 ? round_to(numerator / denominator, 1000) : 0;
}

static double mean_over_ports(const Summary *summary, size_t field)
{
    double sum = 0, count = 0;
    FOR_EACH (part, &summary->parts) {
        sum += tally_of(summary, part, field)->sum;
        count += tally_of(summary, part, field)->count;
    }
    return sum / count;
}

/* These are msprof's formulas, with its rates for each nanosecond. It treats the two directions differently. */
static void add_port_way(Summary *summary, const SortEntry *port, size_t way, double length_ns)
{
    const Tally *tallies = tally_of(summary, port, way), *bytes = &tallies[PORT_BYTES];
    if (bytes->count == 1) {
        CELLS_ADD(summary->arena, &summary->cells, cell_real(0), three_places(tallies[PORT_PACKET_RATE].sum),
                  three_places(tallies[PORT_ERROR_RATIO].sum), three_places(tallies[PORT_DROP_RATIO].sum));
        return;
    }

    double packets = length_ns > 0 ? tallies[PORT_PACKET_RATE].sum : 0;
    double capacity = length_ns * tally_of(summary, port, PORT_SPEED)->first * (double)MIB;
    double errors =
        way == PORT_RX ? mean_over_ports(summary, way + PORT_ERRORS) : mean_of(summary, port, way + PORT_ERRORS);
    double drops = way == PORT_RX ? mean_of(summary, port, way + PORT_DROPS) : tallies[PORT_DROPS].sum;
    CELLS_ADD(summary->arena, &summary->cells, cell_real(quotient((bytes->most - bytes->least) * 8, capacity)),
              cell_real(quotient(packets, length_ns)), three_places(quotient(errors, packets) * 100),
              three_places(quotient(drops, packets) * 100));
}

/* What msprof calls the time stamp is the length of the sampling, counted from the host's boot. */
static void add_port_rows(Summary *summary)
{
    FOR_EACH (port, &summary->parts) {
        const Tally *speed = tally_of(summary, port, PORT_SPEED);
        int64_t length_ns = MIN(speed->last_ns - speed->first_ns, LONGEST_UPTIME_NS);
        const Clock *clock = &msprof_device(summary->capture, (int)summary->device.integer)->clock;

        ADD_ROW(summary, cell_instant(length_ns + clock->to_unix_ns), three_places(speed->first));
        add_port_way(summary, port, PORT_RX, (double)length_ns);
        add_port_way(summary, port, PORT_TX, (double)length_ns);
        CELLS_ADD(summary->arena, &summary->cells, cell_uint(port->key));
    }
}

static void add_cpu_rows(Summary *summary)
{
    int64_t seen = 0, used = 0;
    FOR_EACH (cpu, &summary->parts) {
        seen += cpu->key != NONE;
        used += cpu->key != NONE && tally_of(summary, cpu, 0)->most > 0;
    }
    ADD_ROW(summary, cell_int(truncate_to_int(summary->samples->capacity)), cell_int(seen), cell_int(used));
}

/* What would leave a fifth to spare in 98% of the samples that use any. */
static double recommended(const Summary *summary, size_t field)
{
    const Measurements *samples = summary->samples;
    VEC(SortEntry) used = {0};
    for (uint32_t i = 0; i < samples->rows.count; i++)
        if (samples->fields.at[i * samples->width + field] > 0)
            *VEC_ADD(summary->arena, &used) =
                (SortEntry){~sort_key_descending(samples->fields.at[i * samples->width + field]), i};
    if (!used.count)
        return 0;

    sort_entries(used.at, used.count);
    return samples->fields.at[used.at[(size_t)ceil((double)(used.count - 1) * 0.98)].item * samples->width + field] /
           0.8;
}

static double peak(const Summary *summary, size_t field)
{
    return tally_of(summary, summary->parts.at, field)->most;
}

static void add_memory_rows(Summary *summary)
{
    double total_kb = summary->samples->capacity;
    ADD_ROW(summary, cell_int(truncate_to_int(total_kb)), three_places(peak(summary, 0) * total_kb / 100),
            three_places(recommended(summary, 0) * total_kb / 100));
}

static void add_disk_rows(Summary *summary)
{
    ADD_ROW(summary, cell_real(peak(summary, DISK_READ)), cell_real(recommended(summary, DISK_READ)),
            cell_real(peak(summary, DISK_WRITE)), cell_real(recommended(summary, DISK_WRITE)));
}

static void add_network_rows(Summary *summary)
{
    ADD_ROW(summary, cell_real(summary->samples->capacity), cell_real(peak(summary, NETWORK_RATE)),
            cell_real(recommended(summary, NETWORK_RATE)));
}

#define PORT_NAMES                                                                                               \
    "Timestamp(us)", "Bandwidth(MB/s)", "Rx Bandwidth efficiency(%)", "rxPacket/s", "rxError rate(%)",           \
        "rxDropped rate(%)", "Tx Bandwidth efficiency(%)", "txPacket/s", "txError rate(%)", "txDropped rate(%)", \
        "funcId"

SUMMARY_TABLE(hbm_table, SAMPLER_HBM, add_hbm_rows, "hbm", "Metric", "Read(MB/s)", "Write(MB/s)")
SUMMARY_TABLE(llc_table, SAMPLER_LLC, add_llc_rows, "llc_read_write", "Mode", "Task", "Hit Rate(%)", "Throughput(MB/s)")
SUMMARY_TABLE(ddr_table, SAMPLER_DDR, add_ddr_rows, "ddr", "Metric", "Read(MB/s)", "Write(MB/s)")
SUMMARY_TABLE(pcie_table, SAMPLER_PCIE, add_pcie_rows, "pcie", "Mode", "Min", "Max", "Avg")
SUMMARY_TABLE(hccs_table, SAMPLER_HCCS, add_hccs_rows, "hccs", "Mode", "Max", "Min", "Average")
SUMMARY_TABLE(nic_table, SAMPLER_NIC, add_port_rows, "nic", PORT_NAMES)
SUMMARY_TABLE(roce_table, SAMPLER_ROCE, add_port_rows, "roce", PORT_NAMES)
SUMMARY_TABLE(host_cpu_table, SAMPLER_HOST_CPU, add_cpu_rows, "host_cpu_usage", "Total Cpu Numbers",
              "Occupied Cpu Numbers", "Recommend Cpu Numbers")
SUMMARY_TABLE(host_memory_table, SAMPLER_HOST_MEMORY, add_memory_rows, "host_mem_usage", "Total Memory(KB)",
              "Peak Used Memory(KB)", "Recommend Memory(KB)")
SUMMARY_TABLE(host_disk_table, SAMPLER_HOST_DISK, add_disk_rows, "host_disk_usage", "Peak Disk Read(KB/s)",
              "Recommend Disk Read(KB/s)", "Peak Disk Write(KB/s)", "Recommend Disk Write(KB/s)")
SUMMARY_TABLE(host_network_table, SAMPLER_HOST_NETWORK, add_network_rows, "host_network_usage", "Netcard Speed(KB/s)",
              "Peak Used Speed(KB/s)", "Recommend Speed(KB/s)")
