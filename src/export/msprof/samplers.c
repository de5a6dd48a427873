/* The samplers' timeline tracks and database tables. Their summaries are in sampler_summaries.c. */
#include "export/msprof/samplers.h"

#include "base/text.h"
#include "export/msprof/database.h"

/* clang-format off */
#define FROM(name, type, what) {{name, type}, .source = (what)}
#define REAL(name, type, field, scale) {{name, type}, OF_FIELD, field, scale}
#define WHOLE(name, type, field, scale) {{name, type}, OF_WHOLE_FIELD, field, scale}
#define DEVICE FROM("deviceId", NULL, OF_DEVICE)
#define TIME(type) FROM("timestampNs", type, OF_TIME)
#define COLUMNS(...) (const SampleColumn[]){__VA_ARGS__, FROM(NULL, NULL, OF_DEVICE)}
#define MB 1048576.0

#define PCIE_COLUMNS(name, kind, scale) \
    WHOLE(name "Min", SQL_NUMERIC, PCIE_FIELD(kind, PCIE_LEAST), scale), \
    WHOLE(name "Max", SQL_NUMERIC, PCIE_FIELD(kind, PCIE_MOST), scale), \
    WHOLE(name "Avg", SQL_NUMERIC, PCIE_FIELD(kind, PCIE_MEAN), scale)

#define PORT_COLUMNS(way, first) \
    REAL(way "PacketRate", SQL_NUMERIC, (first) + PORT_PACKET_RATE, 1), \
    REAL(way "ByteRate", SQL_NUMERIC, (first) + PORT_BYTE_RATE, 1), \
    WHOLE(way "Packets", NULL, (first) + PORT_PACKETS, 1), WHOLE(way "Bytes", NULL, (first) + PORT_BYTES, 1), \
    WHOLE(way "Errors", NULL, (first) + PORT_ERRORS, 1), WHOLE(way "Dropped", NULL, (first) + PORT_DROPS, 1)

#define PORT_TABLE COLUMNS(DEVICE, TIME(NULL), WHOLE("bandwidth", NULL, PORT_SPEED, MB), \
    PORT_COLUMNS("rx", PORT_RX), PORT_COLUMNS("tx", PORT_TX), FROM("funcId", NULL, OF_PART_NUMBER))

const SamplerOutput sampler_outputs[SAMPLER_COUNT] = {
    [SAMPLER_HBM] = {"hbm", LAYER_HBM, "HBM", COLUMNS(
        DEVICE, TIME(NULL), WHOLE("bandwidth", SQL_NUMERIC, 0, MB), FROM("hbmId", NULL, OF_PART_NUMBER),
        FROM("type", NULL, OF_PART_LABEL))},
    [SAMPLER_LLC] = {"llc", LAYER_LLC, "LLC", COLUMNS(
        DEVICE, FROM("llcId", NULL, OF_PART_NUMBER), TIME(NULL), REAL("hitRate", SQL_REAL, LLC_HIT_RATIO, 100),
        WHOLE("throughput", NULL, LLC_RATE, MB), FROM("mode", NULL, OF_PART_LABEL))},
    [SAMPLER_DDR] = {"ddr", LAYER_DDR, "DDR", COLUMNS(
        DEVICE, TIME(NULL), WHOLE("read", SQL_NUMERIC, DDR_READ, MB), WHOLE("write", SQL_NUMERIC, DDR_WRITE, MB))},
    [SAMPLER_QOS] = {"qos", LAYER_QOS, "QOS", COLUMNS(
        DEVICE, FROM("eventName", SQL_NUMERIC, OF_PART_LABEL), WHOLE("bandwidth", SQL_NUMERIC, 0, MB),
        TIME(SQL_NUMERIC), FROM("dieId", SQL_NUMERIC, OF_NO_DIE))},
    [SAMPLER_ACCELERATORS] = {"acc_pmu", LAYER_ACCELERATORS, "ACC_PMU", COLUMNS(
        FROM("accId", NULL, OF_PART_NUMBER), WHOLE("readBwLevel", NULL, LEVEL_READ, 1),
        WHOLE("writeBwLevel", NULL, LEVEL_WRITE, 1), WHOLE("readOstLevel", NULL, LEVEL_PENDING_READS, 1),
        WHOLE("writeOstLevel", NULL, LEVEL_PENDING_WRITES, 1), TIME(SQL_NUMERIC), DEVICE)},
    [SAMPLER_BUSIEST_ACCELERATOR] = {"acc_pmu", .layer = LAYER_ACCELERATORS},
    [SAMPLER_SOC] = {"stars_soc", LAYER_SOC, "SOC_BANDWIDTH_LEVEL", COLUMNS(
        WHOLE("l2BufferBwLevel", NULL, SOC_L2_BUFFER, 1), WHOLE("mataBwLevel", NULL, SOC_MATA, 1), TIME(SQL_NUMERIC),
        DEVICE)},
    [SAMPLER_PCIE] = {"pcie", LAYER_PCIE, "PCIE", COLUMNS(
        DEVICE, TIME(NULL), PCIE_COLUMNS("txPost", PCIE_TX_POST, 1e6), PCIE_COLUMNS("txNonpost", PCIE_TX_NONPOST, 1e6),
        PCIE_COLUMNS("txCpl", PCIE_TX_CPL, 1e6), PCIE_COLUMNS("txNonpostLatency", PCIE_LATENCY, 1),
        PCIE_COLUMNS("rxPost", PCIE_RX_POST, 1e6), PCIE_COLUMNS("rxNonpost", PCIE_RX_NONPOST, 1e6),
        PCIE_COLUMNS("rxCpl", PCIE_RX_CPL, 1e6))},
    [SAMPLER_HCCS] = {"hccs", LAYER_HCCS, "HCCS", COLUMNS(
        DEVICE, TIME(NULL), WHOLE("txThroughput", SQL_NUMERIC, HCCS_SENT, MB),
        WHOLE("rxThroughput", SQL_NUMERIC, HCCS_RECEIVED, MB))},
    [SAMPLER_NIC] = {"nic", LAYER_NIC, "NIC", PORT_TABLE},
    [SAMPLER_ROCE] = {"roce", LAYER_ROCE, "ROCE", PORT_TABLE},
    [SAMPLER_HOST_CPU] = {"cpu_usage", LAYER_HOST_CPU, "CPU_USAGE", COLUMNS(
        TIME(SQL_NUMERIC), FROM("cpuId", SQL_NUMERIC, OF_PART_NUMBER), REAL("usage", SQL_NUMERIC, 0, 1))},
    [SAMPLER_HOST_MEMORY] = {"memory_usage", LAYER_HOST_MEMORY, "HOST_MEM_USAGE", COLUMNS(
        TIME(SQL_NUMERIC), REAL("usage", SQL_NUMERIC, 0, 1))},
    [SAMPLER_HOST_DISK] = {"disk_usage", LAYER_HOST_DISK, "HOST_DISK_USAGE", COLUMNS(
        TIME(SQL_NUMERIC), REAL("readRate", SQL_NUMERIC, DISK_READ, 1024),
        REAL("writeRate", SQL_NUMERIC, DISK_WRITE, 1024), REAL("usage", SQL_NUMERIC, DISK_PERCENT, 1))},
    [SAMPLER_HOST_NETWORK] = {"network_usage", LAYER_HOST_NETWORK, "HOST_NETWORK_USAGE", COLUMNS(
        TIME(SQL_NUMERIC), REAL("usage", SQL_NUMERIC, NETWORK_PERCENT, 1),
        REAL("speed", SQL_NUMERIC, NETWORK_RATE, 1024))},
};
/* clang-format on */

typedef struct {
    TraceLane lane;
    Str names[MOST_TRACKS]; /* Empty for a track that the part lacks. */
} PartTracks;

typedef struct {
    const Sampler *sampler;
    const Measurements *samples;
    PartTracks *parts;
} SampleEvents;

static void write_figures(const Sampler *sampler, const SampleTrack *track, const double *fields, Buffer *out)
{
    for (const TrackFigure *figure = track->figures; figure < track->figures + MOST_TRACK_FIGURES && figure->key;
         figure++) {
        if (sampler->counts)
            json_int(json_key(out, figure->key), (int64_t)fields[figure->field]);
        else
            json_double(json_key(out, figure->key), fields[figure->field]);
    }
}

static void write_sample(const void *source, size_t row, Buffer *out)
{
    const SampleEvents *events = source;
    const Measurement *sample = &events->samples->rows.at[row];
    const PartTracks *part = &events->parts[sample->part];

    for (size_t i = 0; !sample->is_hidden && i < MOST_TRACKS; i++) {
        if (!part->names[i].len)
            continue;

        trace_counter(out, part->lane, part->names[i], sample->time_ns);
        trace_args(out);
        write_figures(events->sampler, &events->sampler->tracks[i], sample_fields(events->samples, sample), out);
        trace_end_args(out);
    }
}

void timeline_add_sampler(Timeline *timeline, SamplerKind kind)
{
    const Msprof *capture = timeline->capture;
    const Measurements *samples = &capture->samples[kind];
    Arena *arena = timeline->trace->arena;
    Layer layer = sampler_outputs[kind].layer;
    if (!samples->rows.count || !samplers[kind].tracks[0].name)
        return;

    SampleEvents *events = ARENA_NEW(arena, SampleEvents);
    *events = (SampleEvents){&samplers[kind], samples, ARENA_ARRAY(arena, PartTracks, samples->parts.count)};

    FOR_EACH (part, &samples->parts) {
        PartTracks *tracks = &events->parts[part - samples->parts.at];
        tracks->lane =
            part->device == MSPROF_HOST ? host_lane(capture, layer, 0) : device_lane(capture, layer, part->device, 0);
        if (part->is_shown)
            timeline_name_process(timeline, tracks->lane);

        for (size_t i = 0; i < MOST_TRACKS; i++)
            if (track_shows_part(&samplers[kind].tracks[i], part))
                tracks->names[i] = str_of(sample_part_name(arena, part, samplers[kind].tracks[i].name));
    }
    trace_add_section(timeline->trace, write_sample, events, samples->rows.count);
}

typedef struct {
    const Measurements *samples;
    const SampleColumn *columns;
    StrId *labels; /* For each part. */
    VEC(uint32_t) rows;
} SampleRows;

static void fill_sample(const void *source, size_t row, Cell *cell)
{
    const SampleRows *rows = source;
    const Measurement *sample = &rows->samples->rows.at[rows->rows.at[row]];
    const SamplePart *part = &rows->samples->parts.at[sample->part];
    const double *fields = sample_fields(rows->samples, sample);

    for (const SampleColumn *column = rows->columns; column->column.name; column++, cell++) {
        switch (column->source) {
        case OF_DEVICE:
            *cell = cell_int(part->device);
            break;
        case OF_TIME:
            *cell = cell_int(sample->time_ns);
            break;
        case OF_PART_NUMBER:
            *cell = cell_int(part->number);
            break;
        case OF_PART_LABEL:
            *cell = cell_int(rows->labels[sample->part]);
            break;
        case OF_NO_DIE:
            *cell = cell_int(-1);
            break;
        case OF_FIELD:
            *cell = cell_real(fields[column->field] * column->scale);
            break;
        case OF_WHOLE_FIELD:
            *cell = cell_int(truncate_to_int(fields[column->field] * column->scale));
            break;
        }
    }
}

/* The database has each of the host's CPUs, but not their mean. */
static void add_table(Database *database, const SamplerOutput *output, const Measurements *samples)
{
    Arena *arena = database->arena;
    SampleRows *rows = ARENA_NEW(arena, SampleRows);
    *rows = (SampleRows){samples, output->columns, .labels = ARENA_ARRAY(arena, StrId, samples->parts.count)};

    for (size_t i = 0; i < samples->parts.count; i++)
        rows->labels[i] = database_string(database, samples->parts.at[i].label);
    for (uint32_t i = 0; i < samples->rows.count; i++)
        if (!samples->rows.at[i].is_hidden && samples->parts.at[samples->rows.at[i].part].number != NONE)
            *VEC_ADD(arena, &rows->rows) = i;

    VEC(Column) columns = {0};
    for (const SampleColumn *column = output->columns; column->column.name; column++)
        *VEC_ADD(arena, &columns) = column->column;
    database_add(database, (Table){output->table, columns.at, columns.count, rows->rows.count, fill_sample, rows});
}

void database_add_samplers(Database *database)
{
    for (size_t kind = 0; kind < SAMPLER_COUNT; kind++)
        if (sampler_outputs[kind].table && database->capture->samples[kind].rows.count)
            add_table(database, &sampler_outputs[kind], &database->capture->samples[kind]);
}
