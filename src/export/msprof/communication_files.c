/* The communication analysis as JSON and as tables. Sizes are MB of 10^6 bytes, and times are ms. */
#include "base/double.h"
#include "export/msprof/communication.h"

static double millions(double value)
{
    return value / 1e6;
}

static double idle_ns(const CollectiveTraffic *collective)
{
    return collective->elapsed_ns - collective->transit_ns - collective->wait_ns;
}

static double large_packet_ratio(const Traffic *traffic, Transport transport)
{
    uint64_t threshold = transport == TRANSPORT_RDMA ? 500000 : 32000000;
    double large = 0, all = 0;
    FOR_EACH (size, &traffic->sizes) {
        all += (double)size->count;
        large += size->bytes > threshold ? (double)size->count : 0;
    }
    return transport == TRANSPORT_SDMA ? 0 : ratio_to_four_decimals(large, all);
}

Buffer *communication_key(Buffer *out, const CollectiveTraffic *collective)
{
    buffer_char(out, '"');
    json_escape(out, collective->name);
    buffer_char(out, '@');
    json_escape(out, collective->group);
    buffer_text(out, "\":");
    return out;
}

static void add_times(Buffer *out, const CollectiveTraffic *collective, bool only_sums)
{
    double wait = collective->wait_ns, synchronization = collective->synchronization_ns,
           transit = collective->transit_ns;
    json_open(out, '{');
    if (!only_sums)
        json_thousandths(json_key(out, "Start Timestamp(us)"), collective->start_ns);
    json_double(json_key(out, "Elapse Time(ms)"), millions(collective->elapsed_ns));
    json_double(json_key(out, "Transit Time(ms)"), millions(transit));
    json_double(json_key(out, "Wait Time(ms)"), millions(wait));
    json_double(json_key(out, "Synchronization Time(ms)"), millions(synchronization));
    json_double(json_key(out, "Idle Time(ms)"), millions(idle_ns(collective)));
    json_double(json_key(out, "Wait Time Ratio"), ratio_to_four_decimals(wait, wait + transit));
    json_double(json_key(out, "Synchronization Time Ratio"),
                ratio_to_four_decimals(synchronization, synchronization + transit));
    json_close(out, '}');
}

static void add_moved(Buffer *out, Moved moved, bool with_bandwidth)
{
    json_double(json_key(out, "Transit Size(MB)"), millions(moved.bytes));
    json_double(json_key(out, "Transit Time(ms)"), millions(moved.ns));
    if (with_bandwidth)
        json_double(json_key(out, "Bandwidth(GB/s)"), moved_bandwidth(moved));
}

static void add_traffic(Buffer *out, const Traffic *traffic, Transport transport, bool only_sums)
{
    json_open(out, '{');
    add_moved(out, traffic->moved, !only_sums);
    if (!only_sums)
        json_double(json_key(out, "Large Packet Ratio"), large_packet_ratio(traffic, transport));

    json_open(json_key(out, "Size Distribution"), '{');
    FOR_EACH (size, &traffic->sizes) {
        char key[NUMBER_ROOM];
        json_open(json_any_key(out, (Str){key, double_print(key, millions((double)size->bytes))}), '[');
        json_uint(out, size->count);
        json_double(out, millions(size->ns));
        json_close(out, ']');
    }
    json_close(out, '}');
    json_close(out, '}');
}

void communication_json(Buffer *out, const CollectiveTraffic *collective, bool only_sums)
{
    json_open(out, '{');
    add_times(json_key(out, "Communication Time Info"), collective, only_sums);

    json_open(json_key(out, "Communication Bandwidth Info"), '{');
    for (Transport transport = 0; transport < TRANSPORTS; transport++)
        add_traffic(json_key(out, transport_names[transport]), &collective->traffic[transport], transport, only_sums);
    json_close(out, '}');
    json_close(out, '}');
}

static Cell transport_cell(const Link *link)
{
    return link->transport ? cell_text(link->transport) : cell_null();
}

void communication_open_link(Buffer *out, const Link *link)
{
    Cell transport = transport_cell(link);
    buffer_printf(out, "\"%u-%u\":{", link->from, link->to);
    json_cell(json_key(out, "Transport Type"), &transport);
    add_moved(out, link->moved, true);
}

static void add_by_rule(Buffer *out, const CollectiveTraffic *collective, AnalysisRule rule)
{
    if (rule == RULE_COMMUNICATION) {
        communication_json(out, collective, false);
        return;
    }

    json_open(out, '{');
    FOR_EACH (link, &collective->links) {
        communication_open_link(out, link);
        json_close(out, '}');
    }
    json_close(out, '}');
}

void communication_write_json(const Communication *communication, AnalysisRule rule, Arena *arena, Output *output)
{
    Buffer out = {0};
    json_open(&out, '{');
    FOR_EACH (collective, communication) {
        add_by_rule(communication_key(&out, collective), collective, rule);
        output_drain(output, &out);
    }

    CollectiveTraffic *total = communication_total(communication->at, communication->count, arena);
    total->traffic[TRANSPORT_SDMA].sizes.count = 0; /* As in msprof. */
    add_by_rule(json_key(&out, "Total HCCL Operators"), total, rule);
    json_close(&out, '}');
    json_finish(&out);
    output_append(output, buffer_view(&out));
    buffer_free(&out);
}

static Cell *fill_step(Str step, bool is_point_to_point, Cell *cell)
{
    *cell++ = cell_str(step);
    *cell++ = cell_text(is_point_to_point ? "p2p" : "collective");
    return cell;
}

static void fill_time(const void *source, size_t row, Cell *cell)
{
    const CollectiveTraffic *collective = (const CollectiveTraffic *)source + row;
    int64_t whole_us = collective->start_ns / 1000;

    *cell++ = cell_str(collective->name);
    *cell++ = cell_str(collective->group);
    *cell++ = cell_real((double)whole_us + (double)(collective->start_ns % 1000) / 1000);
    *cell++ = cell_real(millions(collective->elapsed_ns));
    *cell++ = cell_real(millions(collective->transit_ns));
    *cell++ = cell_real(millions(collective->wait_ns));
    *cell++ = cell_real(millions(collective->synchronization_ns));
    *cell++ = cell_real(millions(idle_ns(collective)));
    fill_step(collective->step, collective->is_point_to_point, cell);
}

Table communication_time_table(const Communication *communication)
{
    static const Column columns[] = {
        {"hccl_op_name", SQL_TEXT},
        {"group_name", SQL_TEXT},
        {"start_timestamp", SQL_NUMERIC},
        {"elapse_time", SQL_NUMERIC},
        {"transit_time", SQL_NUMERIC},
        {"wait_time", SQL_NUMERIC},
        {"synchronization_time", SQL_NUMERIC},
        {"idle_time", SQL_NUMERIC},
        {"step", SQL_TEXT},
        {"type", SQL_TEXT},
    };
    return TABLE("CommAnalyzerTime", columns, communication->count, fill_time, communication->at);
}

typedef struct {
    const CollectiveTraffic *collective;
    const PacketSize *size;
    Transport transport;
    double large_packet_ratio;
} BandwidthRow;

static void fill_bandwidth(const void *source, size_t row, Cell *cell)
{
    const BandwidthRow *entry = (const BandwidthRow *)source + row;
    Moved moved = entry->collective->traffic[entry->transport].moved;

    *cell++ = cell_str(entry->collective->name);
    *cell++ = cell_str(entry->collective->group);
    *cell++ = cell_text(transport_names[entry->transport]);
    *cell++ = cell_real(millions(moved.bytes));
    *cell++ = cell_real(millions(moved.ns));
    *cell++ = cell_real(moved_bandwidth(moved));
    *cell++ = cell_real(entry->large_packet_ratio);
    *cell++ = cell_real(millions((double)entry->size->bytes));
    *cell++ = cell_uint(entry->size->count);
    *cell++ = cell_real(millions(entry->size->ns));
    fill_step(entry->collective->step, entry->collective->is_point_to_point, cell);
}

Table communication_bandwidth_table(const Communication *communication, Arena *arena)
{
    static const Column columns[] = {
        {"hccl_op_name", SQL_TEXT},
        {"group_name", SQL_TEXT},
        {"transport_type", SQL_TEXT},
        {"transit_size", SQL_NUMERIC},
        {"transit_time", SQL_NUMERIC},
        {"bandwidth", SQL_NUMERIC},
        {"large_packet_ratio", SQL_NUMERIC},
        {"package_size", SQL_NUMERIC},
        {"count", SQL_NUMERIC},
        {"total_duration", SQL_NUMERIC},
        {"step", SQL_TEXT},
        {"type", SQL_TEXT},
    };
    static const PacketSize no_size;
    VEC(BandwidthRow) rows = {0};

    FOR_EACH (collective, communication) {
        for (Transport transport = 0; transport < TRANSPORTS; transport++) {
            const Traffic *traffic = &collective->traffic[transport];
            double ratio = large_packet_ratio(traffic, transport);
            size_t count = traffic->moved.bytes + traffic->moved.ns > 0 ? MAX(traffic->sizes.count, 1) : 0;
            for (size_t i = 0; i < count; i++)
                *VEC_ADD(arena, &rows) = (BandwidthRow){
                    collective, traffic->sizes.count ? &traffic->sizes.at[i] : &no_size, transport, ratio};
        }
    }
    return TABLE("CommAnalyzerBandwidth", columns, rows.count, fill_bandwidth, rows.at);
}

static void fill_matrix(const void *source, size_t row, Cell *cell)
{
    const MatrixRow *entry = (const MatrixRow *)source + row;
    *cell++ = cell_str(entry->name);
    *cell++ = cell_str(entry->group);
    *cell++ = cell_digits(entry->link->from);
    *cell++ = cell_digits(entry->link->to);
    *cell++ = transport_cell(entry->link);
    *cell++ = cell_real(millions(entry->link->moved.bytes));
    *cell++ = cell_real(millions(entry->link->moved.ns));
    *cell++ = cell_real(moved_bandwidth(entry->link->moved));
    cell = fill_step(entry->step, entry->is_point_to_point, cell);
    *cell = cell_str(entry->op_name);
}

Table communication_matrix_table(const MatrixRows *rows)
{
    static const Column columns[] = {
        {"hccl_op_name", SQL_TEXT},
        {"group_name", SQL_TEXT},
        {"src_rank", SQL_TEXT},
        {"dst_rank", SQL_TEXT},
        {"transport_type", SQL_TEXT},
        {"transit_size", SQL_NUMERIC},
        {"transit_time", SQL_NUMERIC},
        {"bandwidth", SQL_NUMERIC},
        {"step", SQL_TEXT},
        {"type", SQL_TEXT},
        {"op_name", SQL_TEXT},
    };
    return TABLE("CommAnalyzerMatrix", columns, rows->count, fill_matrix, rows->at);
}

static void add_without_steps(DatabaseTables *tables, Arena *arena, Table table)
{
    static const int first_columns[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    *VEC_ADD(arena, tables) =
        (DatabaseTable){.table = table_select(arena, &table, first_columns, (size_t)table_column(&table, "step"))};
}

void communication_write_database(const Communication *communication, unsigned rules, Arena *arena, Output *output)
{
    MatrixRows rows = {0};
    FOR_EACH (collective, communication)
        FOR_EACH (link, &collective->links)
            *VEC_ADD(arena, &rows) = (MatrixRow){collective->name, collective->group, .link = link};

    DatabaseTables tables = {0};
    if (rules & RULE_COMMUNICATION) {
        add_without_steps(&tables, arena, communication_time_table(communication));
        add_without_steps(&tables, arena, communication_bandwidth_table(communication, arena));
    }
    if (rules & RULE_MATRIX)
        add_without_steps(&tables, arena, communication_matrix_table(&rows));
    database_write(&tables, output);
}
