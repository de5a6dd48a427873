/* megascale_stats: the mean times of each transfer between slices, or one host's transfers as a Perfetto trace. */
#include <math.h>

#include "base/text.h"
#include "export/xprof/megascale_trace.h"
#include "export/xprof/tools.h"
#include "import/xplane/megascale.h"

static void put_size(Buffer *out, double bytes)
{
    const char *unit = "KMGTPE";
    for (; bytes >= 1024 * 1024; unit++)
        bytes = floor(bytes / 1024);
    if (bytes < 1024)
        buffer_printf(out, "%.0fB", bytes);
    else
        buffer_printf(out, "%.*f%c", *unit == 'K' ? 1 : 2, bytes / 1024, *unit);
}

static const DataColumn columns[] = {
    {"rendezvous_name", "Rendezvous Name", .type = DATA_STRING},
    {"recv_op_name", "Recv Op Name", .type = DATA_STRING},
    {"send_op_name", "Send Op Name", .type = DATA_STRING},
    {"transfer_type", "Transfer Type", .type = DATA_STRING},
    {"slack_time", "Slack Time (ms)", .type = DATA_NUMBER},
    {"host_stall", "Host Stall (ms)", .type = DATA_STRING},
    {"observed_duration", "Observed Duration (ms)", .type = DATA_NUMBER},
    {"send_stall", "Send Stall (ms)", .type = DATA_NUMBER},
    {"send_done_stall", "SendDone Stall (ms)", .type = DATA_NUMBER},
    {"recv_stall", "Recv Stall (ms)", .type = DATA_NUMBER},
    {"recv_done_stall", "RecvDone Stall (ms)", .type = DATA_NUMBER},
    {"stall_duration", "Stall Duration (ms)", .type = DATA_NUMBER},
    {"total_stall", "Aggregated Total Stall (ms)", .type = DATA_NUMBER},
    {"occurrences", "Occurrences", .type = DATA_NUMBER},
    {"net_tx_bytes", "Data Transmitted Size", DATA_NUMBER, .format = put_size},
    {"required_bandwidth", "Required Bandwidth (Gbps)", .type = DATA_NUMBER},
};

static void add_row(DataTable *table, const Interner *strings, const Rendezvous *row)
{
    double us[TRANSFER_TIMES];
    Cell ms[TRANSFER_TIMES];
    for (TransferTime time = 0; time < TRANSFER_TIMES; time++) {
        uint64_t mean_us = row->total_us[time] / row->occurrences;
        us[time] = (double)mean_us;
        ms[time] = cell_real(us[time] / 1e3);
    }

    double gigabits = us[TRANSFER_SLACK] > 0 ? (double)row->bytes / us[TRANSFER_SLACK] * 8e-3 : INT32_MAX;
    DATA_ROW(table, cell_str(interned(strings, row->name)), cell_str(interned(strings, row->recv_op)),
             cell_str(interned(strings, row->send_op)), cell_str(interned(strings, row->type)), ms[TRANSFER_SLACK],
             cell_text("-"), ms[TRANSFER_OBSERVED], ms[TRANSFER_SEND], ms[TRANSFER_SEND_DONE], ms[TRANSFER_RECV],
             ms[TRANSFER_RECV_DONE], ms[TRANSFER_STALL], cell_real(us[TRANSFER_STALL] * (double)row->occurrences / 1e3),
             cell_count(row->occurrences), cell_count(row->bytes), cell_real(gigabits));
}

static void write_trace(void *context, XSpace *space)
{
    ToolCall *call = context;
    MegascaleTrace trace;
    megascale_trace_read(&trace, space, strcmp(query_value(&call->query, "group_tiny_events", ""), "false") != 0);
    megascale_trace_write(&trace, call);
    arena_free(&trace.arena);
}

bool asks_for_perfetto(const Query *query)
{
    return str_contains_any_case(str_of(query_value(query, "perfetto", "")), "true");
}

bool megascale_tool(ToolCall *call, Error *err)
{
    if (!call->wants_tables && asks_for_perfetto(&call->query)) {
        call->content_type = "application/octet-stream";
        return call->run->files.count == 1 ? run_each_space(call->run, write_trace, call, err)
                                           : error_set(err, STATUS_INVALID, "a Perfetto trace is of one host; name it");
    }

    MegascaleRun run = {call->arena, .notices = call->run->notices};
    interner_init(&run.strings, call->arena);
    if (!run_each_space(call->run, megascale_run_add, &run, err))
        return false;

    DataTable table = DATA_TABLE(call->arena, columns, 0);
    FOR_EACH (row, &run.list)
        add_row(&table, &run.strings, row);
    *VEC_ADD(call->arena, &call->tables) = table;

    json_open(&call->body, '[');
    reply_with_tables(call);
    buffer_char(&call->body, ']');
    return true;
}
