/* The commands that rank device operators. */
#include <inttypes.h>

#include "app/agent/op_lines.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"

static bool is_custom_call(Str category)
{
    return str_equal_any_case(category, str_of("custom-call")) || str_equal_any_case(category, str_of("custom_call"));
}

/* ---- get_profile_summary ---- */

enum { SUMMARY_LINES = 10 };

static void add_first_nodes(Call *call, const OpNode *node, OpLines *lines)
{
    if (node->sums.time_ps && lines->count < SUMMARY_LINES)
        *VEC_ADD(&call->arena, lines) = op_line(node, "", str_of(""));
    for (size_t i = 0; i < node->children.count && lines->count < SUMMARY_LINES; i++)
        add_first_nodes(call, node->children.at[i], lines);
}

static Str shown_name(const OpLine *line)
{
    return line->node->name.len ? line->node->name : str_of("Unknown");
}

/* Returns the lines that it lists. */
static OpLines put_summary_table(Call *call, const OpNode *root, Buffer *out)
{
    OpLines lines = {0};
    buffer_printf(out, "Profile Summary for %s\n", call->session);
    if (root && root->sums.time_ps) {
        buffer_printf(out, "Total Time: %.4f s\n", (double)root->sums.time_ps / 1e12);
        add_first_nodes(call, root, &lines);
    }

    buffer_text(out, "\nTop Operations (by self time):\n| Name | Self Time (s) | Fraction |\n|---|---|---|");
    lines = op_lines_sorted(call, &lines, BY_TIME);
    FOR_EACH (line, &lines) {
        double time_ps = (double)line->node->sums.time_ps;
        buffer_text(out, "\n| ");
        put_markdown_cell(out, shown_name(line));
        buffer_printf(out, " | %.4f | %.1f%% |", time_ps / 1e12, time_ps / (double)root->sums.time_ps * 100);
    }
    return lines;
}

static bool answer_profile_summary(Call *call, Error *err)
{
    const OpNode *root;
    if (!program_tree(call, &root, err))
        return false;

    call->form = REPLY_TEXT;
    put_summary_table(call, root, &call->reply);
    return true;
}

bool answer_summary_as_json(Call *call, Error *err)
{
    const OpNode *root;
    call->run.rules = RULES_2_24;
    if (!program_tree(call, &root, err))
        return false;

    Buffer *out = &call->reply, table = {0};
    OpLines lines = put_summary_table(call, root, &table);
    double total_ps = root ? (double)root->sums.time_ps : 0;
    buffer_text(out, "{\"status\":\"SUCCESS\",");
    put_text(out, "session_id", "%s", call->session);
    put_rounded(out, "total_time_s", total_ps / 1e12, 1e6);

    json_open(json_key(out, "top_operations"), '[');
    FOR_EACH (line, &lines) {
        json_open(out, '{');
        json_string(json_key(out, "name"), shown_name(line));
        put_rounded(out, "self_time_s", (double)line->node->sums.time_ps / 1e12, 1e6);
        put_rounded(out, "fraction", (double)line->node->sums.time_ps / total_ps, 1e6);
        json_close(out, '}');
    }
    json_close(out, ']');

    json_untrusted(json_key(out, "summary_markdown"), buffer_view(&table));
    json_untrusted(json_key(out, "markdown_summary"), buffer_view(&table));
    buffer_text(out, "\"truncated\":false,\"notes\":[]}");
    buffer_free(&table);
    return true;
}

/* ---- get_top_hlo_ops ---- */

/* A name that says little is followed by where the operator came from, or by what it calls. */
static Str label_of(Call *call, const OpStats *stats, const OpNode *node)
{
    static const char target_key[] = "custom_call_target=\"";
    Str name = node->name, text = stats_text(stats, node->op->text), note = op_node_provenance(stats, node);
    bool is_custom = is_custom_call(stats_text(stats, node->op->category));
    bool is_vague = !name.len || str_is(name, "IDLE") || str_is(name, "idle") || str_is(name, "unknown");

    const char *target = is_custom && !note.len ? str_find(text, target_key) : NULL;
    if (target) {
        Str rest = str_skip(text, (size_t)(target - text.at) + strlen(target_key));
        note = str_split(&rest, '"');
    }
    if (!note.len || str_equal(note, name) || !(is_custom || is_vague))
        return name;
    return str_of(arena_printf(&call->arena, "%.*s [%.*s]", STR_ARGS(name), STR_ARGS(note)));
}

static void add_instructions(Call *call, const OpStats *stats, const OpNode *node, const char *parent, OpLines *lines)
{
    if (node->op && node->sums.time_ps) {
        OpLine line =
            op_line(node, path_below(call, parent, label_of(call, stats, node)), stats_text(stats, node->op->category));
        *VEC_ADD(&call->arena, lines) = line;
    }

    const char *path = node->children.count ? path_below(call, parent, node->name) : NULL;
    FOR_EACH (child, &node->children)
        add_instructions(call, stats, *child, path, lines);
}

static bool answer_top_ops(Call *call, Error *err)
{
    static const char *const keys[MEASURES] = {"top_by_time", "top_by_flops", "top_by_bytes_accessed"};
    const OpNode *root;
    const OpStats *stats = program_tree(call, &root, err);
    if (!stats)
        return false;

    OpLines lines = {0};
    const char *category = option_filter(call, "category_filter");
    if (root)
        add_instructions(call, stats, root, "", &lines);
    VEC_KEEP_IF(&lines, line, !category || str_equal_any_case(str_trim(line->category), str_trim(str_of(category))));

    Buffer *out = &call->reply;
    bool has_custom_call = false;
    size_t count = lines.count ? option_limit(call, "limit", lines.count) : 0;
    json_open(out, '{');
    for (Measure measure = 0; measure < MEASURES; measure++) {
        OpLines sorted = op_lines_sorted(call, &lines, measure);
        json_open(json_key(out, keys[measure]), '[');
        for (size_t i = 0; i < count; i++) {
            has_custom_call |= is_custom_call(sorted.at[i].category) ||
                               str_contains_any_case(str_of(sorted.at[i].path), "custom-call");
            put_op_line(call, stats, &sorted.at[i], false);
            json_close(out, '}');
        }
        json_close(out, ']');
    }

    json_uint(json_key(out, "total_matched"), lines.count);
    if (!lines.count)
        json_bool(json_key(out, "has_by_program"), true);
    if (has_custom_call)
        put_text(out, "guidance", CUSTOM_CALL_GUIDANCE);
    json_close(out, '}');
    return true;
}

/* ---- get_hlo_stats ---- */

/* What stands between "%" and " =", or else the first 80 characters. */
static Str short_name(Str text)
{
    for (size_t i = 0, start = 0; i < text.len; i++) {
        if (text.at[i] == '=' && start && i > start + 1 && text.at[i - 1] == ' ')
            return str_trim((Str){text.at + start, i - start});
        start = text.at[i] == '%' ? i + 1 : text.at[i] == '=' ? 0 : start;
    }

    Str rest = text;
    for (int taken = 0; taken < 80 && rest.len; taken++)
        utf8_take(&rest);
    return str_trim((Str){text.at, text.len - rest.len});
}

void put_hlo_row(Call *call, const OpStats *stats, const HloRow *row)
{
    Buffer *out = &call->reply;
    const OpRow *op = row->op;
    Rates rates = rates_of(stats, &op->sums.work, op->sums.time_ps);
    json_open(out, '{');
    json_uint(json_key(out, "rank"), row->rank);
    json_uint(json_key(out, "program_id"), op->program);
    json_string(json_key(out, "category"), stats_text(stats, op->category));
    json_string(json_key(out, "op_name"), short_name(stats_text(stats, op->text ? op->text : op->name)));
    json_string(json_key(out, "tf_op_name"), str_trim(stats_text(stats, op->provenance)));
    json_uint(json_key(out, "occurrences"), op->sums.occurrences);
    json_double(json_key(out, "total_time_us"), microseconds(op->sums.time_ps));
    json_double(json_key(out, "total_self_time_us"), microseconds(op->sums.self_ps));
    json_double(json_key(out, "self_time_percent"), row->share * 100);
    json_double(json_key(out, "measured_flop_rate"), rates.model_flop_rate);
    json_double(json_key(out, "flops"), 0);
    json_double(json_key(out, "measured_memory_bw_gbs"), rates.bandwidth);
    put_text(out, "bound_by", "%s", rates.bound_by);
    json_string(json_key(out, "source_file"), str_before_last(op_source_html(stats, op, &call->arena), ':'));
    json_int(json_key(out, "source_line"), 0);
}

static double sort_value(const OpStats *stats, const OpSums *sums, Str key)
{
    if (str_equal_any_case(key, str_of("bandwidth")))
        return rates_of(stats, &sums->work, sums->time_ps).bandwidth;
    if (str_equal_any_case(key, str_of("flops")))
        return sums->work.flops;
    if (str_equal_any_case(key, str_of("occurrences")))
        return (double)sums->occurrences;
    return microseconds(str_equal_any_case(key, str_of("total_time")) ? sums->time_ps : sums->self_ps);
}

static bool answer_hlo_stats(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_OPS, err);
    if (!stats)
        return false;

    HloRows rows = hlo_rows(stats, &call->arena);
    const char *category = rows.count ? option_filter(call, "category_filter") : NULL;
    VEC_KEEP_IF(&rows, row,
                !category || str_has_part_any_case(stats_text(stats, row->op->category), str_trim(str_of(category))));
    if (!rows.count)
        return error_set(err, STATUS_PATH, "%s: has no HLO operators%s", call->session,
                         category ? " of that category" : "");

    Str key = str_trim(str_of(option_word(call, "sort_by")));
    SortEntry *order = ARENA_ARRAY(&call->arena, SortEntry, rows.count);
    for (uint32_t i = 0; i < rows.count; i++)
        order[i] = (SortEntry){sort_key_descending(sort_value(stats, &rows.at[i].op->sums, key)), i};
    sort_entries(order, rows.count);

    json_open(&call->reply, '[');
    for (size_t i = 0, count = option_limit(call, "limit", rows.count); i < count; i++) {
        put_hlo_row(call, stats, &rows.at[order[i].item]);
        json_close(&call->reply, '}');
    }
    json_close(&call->reply, ']');
    return true;
}

/* ---- get_roofline_model ---- */

#define OPAQUE "CustomCall (opaque)"

static void put_percent(Buffer *out, const char *key, double share)
{
    put_text(out, key, "%.2f%%", share * 100);
}

static void put_efficiency(Buffer *out, const OpStats *stats, const RooflineRow *row)
{
    put_rounded(out, "operational_intensity_flop_per_byte", row->rates.intensity, 1e4);
    put_rounded(out, "bottleneck_operational_intensity_flop_per_byte", row->rates.bound_intensity, 1e4);
    put_percent(out, "roofline_efficiency_percent", row->efficiency);
    put_percent(out, "compute_efficiency_percent", row->compute_efficiency);
    put_percent(out, "max_mem_bw_utilization_percent", row->memory_efficiency);
    put_rounded(out, "optimal_flop_rate_gflops", row->optimal_flop_rate, 100);
    put_percent(out, "dma_stall_percent", names_gpu(stats) ? 0 : row->stalled_share);
}

static void put_program(Call *call, const OpStats *stats, const RooflineRow *run, bool has_opaque)
{
    static const struct {
        const char *key, *peak;
        MemoryPath path;
    } uses[] = {
        {"hbm_read_bw_utilization_percent", "peak_hbm_bw", PATH_HBM},
        {"hbm_write_bw_utilization_percent", "peak_hbm_bw", PATH_HBM},
        {"cmem_read_bw_utilization_percent", "peak_cmem_read_bw", PATH_CMEM_READ},
        {"cmem_write_bw_utilization_percent", "peak_cmem_write_bw", PATH_CMEM_WRITE},
        {"vmem_read_bw_utilization_percent", "peak_vmem_read_bw", PATH_VMEM_READ},
        {"vmem_write_bw_utilization_percent", "peak_vmem_write_bw", PATH_VMEM_WRITE},
    };
    Buffer *out = &call->reply;
    json_open(json_key(out, "program"), '{');
    put_text(out, "bound_by", "%s",
             has_opaque && strcmp(run->rates.bound_by, "Unknown") == 0 ? OPAQUE : run->rates.bound_by);
    put_efficiency(out, stats, run);
    put_rounded(out, "measured_flop_rate_gflops", run->rates.flop_rate, 100);
    put_rounded(out, "model_flop_rate_gflops", run->rates.model_flop_rate, 100);
    put_rounded(out, "measured_memory_bw_gibs", run->rates.bandwidth, 100);
    put_rounded(out, "hbm_bw_gibs", run->rates.path_bandwidth[PATH_HBM], 100);

    DataTable limits = roofline_table(stats, &call->arena);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        double peak = 0;
        if (str_to_double(data_property_of(&limits, uses[i].peak), &peak) && peak > 0)
            put_percent(out, uses[i].key, run->rates.path_bandwidth[uses[i].path] / peak);
        else
            put_text(out, uses[i].key, "N/A");
    }
    put_rounded(out, "total_time_ms", run->total_us / 1000, 1e3);
    json_close(out, '}');
}

static bool is_opaque(const OpStats *stats, const RooflineRow *row)
{
    return strcmp(row->rates.bound_by, "Unknown") == 0 &&
           (str_starts_with(stats_text(stats, row->op->name), "custom-call") ||
            is_custom_call(stats_text(stats, row->op->category)));
}

/* The stack on one line, or else the place; both still as HTML spells them. */
static void put_source(Call *call, Str html)
{
    Buffer text = {0};
    for (int quotes = 0; quotes < 3; quotes++)
        str_split(&html, '\'');

    Str stack = str_split(&html, '\'');
    while (stack.len) {
        Str frame = str_split(&stack, '\n');
        buffer_printf(&text, "%.*s%s", STR_ARGS(frame), stack.at > frame.at + frame.len ? " -> " : "");
    }
    if (!text.len && str_cut_prefix(&html, ">"))
        buffer_str(&text, str_trim(str_split(&html, '<')));

    json_string(json_key(&call->reply, "source_info"), buffer_view(&text));
    buffer_free(&text);
}

static void put_operation(Call *call, const OpStats *stats, const RooflineRow *row)
{
    Buffer *out = &call->reply;
    json_open(out, '{');
    json_uint(json_key(out, "rank"), row->rank);
    json_string(json_key(out, "name"), stats_text(stats, row->op->name));
    json_string(json_key(out, "category"), stats_text(stats, row->op->category));
    put_rounded(out, "total_self_time_ms", row->self_us / 1000, 1e3);
    put_percent(out, "total_self_time_percent", row->self_share);
    put_efficiency(out, stats, row);
    put_text(out, "bound_by", "%s", is_opaque(stats, row) ? OPAQUE : row->rates.bound_by);
    put_text(out, "hlo_module_id", "%" PRIu64, row->op->program);
    put_source(call, op_source_html(stats, row->op, &call->arena));
    json_close(out, '}');
}

static uint64_t most_self_time_first(const void *row)
{
    return sort_key_descending(round_to(((const RooflineRow *)row)->self_us / 1000, 1e3));
}

/* The table lists operators with and without infeeds and outfeeds. One that keeps its rank is listed here once. */
static RooflineRows distinct_operations(Call *call, RooflineRows rows)
{
    Map seen = {0};
    VEC_KEEP_IF(&rows, row,
                row->op && row->self_us > 0 &&
                    !(*map_at(&seen, &call->arena, key_of_pair((uint32_t)row->rank, row->op->name)))++);
    VEC_SORT(&rows, most_self_time_first);
    return rows;
}

static bool answer_roofline(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_OPS, err);
    if (!stats)
        return false;

    Buffer *out = &call->reply;
    RooflineRows rows = roofline_rows(stats, &call->arena);
    if (!rows.count) {
        reply_status(call, "NO_DATA", "A roofline needs a GPU or a TPU, and this run has neither.");
        json_open(json_key(out, "device_info"), '{');
        put_device_limits(call, stats, "peak_hbm_bw");
        json_close(out, '}');
        json_close(out, '}');
        return true;
    }

    RooflineRow run = rows.at[0];
    rows = distinct_operations(call, rows);
    size_t count =
        option(call, "top_n").kind == LITERAL_NONE ? rows.count : slice_length(option_int(call, "top_n"), rows.count);
    bool has_opaque = false;
    for (size_t i = 0; i < count; i++)
        has_opaque |= is_opaque(stats, &rows.at[i]);

    json_open(out, '{');
    put_program(call, stats, &run, has_opaque);
    json_open(json_key(out, "device_info"), '{');
    put_device_limits(call, stats, "peak_hbm_bw");
    json_close(out, '}');

    json_open(json_key(out, "top_operations"), '[');
    for (size_t i = 0; i < count; i++)
        put_operation(call, stats, &rows.at[i]);
    json_close(out, ']');
    json_uint(json_key(out, "total_operations_analyzed"), rows.count);
    if (has_opaque)
        put_text(out, "guidance", CUSTOM_CALL_GUIDANCE);
    json_close(out, '}');
    return true;
}

static const Parameter top_parameters[] = {
    {"limit", PARAMETER_NUMBER, "N", "How many to list in each order; 0 for all", .fallback = "10"},
    {"category_filter", PARAMETER_TEXT, "CATEGORY", .about = "Only operators of this category"},
    {0},
};

static const Parameter profile_parameters[] = {
    {"top_n", PARAMETER_NUMBER, "N", "How many operators to list; 0 for all", .fallback = "15", .by_position = true},
    {"view", PARAMETER_TEXT, "VIEW", "grouped, category, summary, flat or tree", .fallback = "grouped",
     .by_position = true},
    {"category", PARAMETER_TEXT, "CATEGORY", "List the operators of this category", .by_position = true},
    {"path", PARAMETER_TEXT, "PATH", "Where the tree starts", .by_position = true},
    {"depth", PARAMETER_NUMBER, "N", "How many levels of the tree to show", .fallback = "2", .by_position = true},
    {"sort_by", PARAMETER_TEXT, "KEY", "time, flops or bytes", .fallback = "time", .by_position = true},
    {0},
};

static const Parameter stats_parameters[] = {
    {"limit", PARAMETER_NUMBER, "N", "How many to list; 0 for all", .fallback = "20"},
    {"sort_by", PARAMETER_TEXT, "KEY", "self_time, total_time, occurrences, flops or bandwidth",
     .fallback = "self_time"},
    {"category_filter", PARAMETER_TEXT, "TEXT", .about = "Only operators whose category holds this"},
    {0},
};

static const Parameter roofline_parameters[] = {
    {"top_n", PARAMETER_NUMBER, "N", "How many operators to list", .fallback = "15"},
    {"group_by", PARAMETER_TEXT, "KEY", "Accepted; it changes nothing", .fallback = "program"},
    {0},
};

const AgentCommand operator_commands[] = {
    {AGENT_COMMAND("get_profile_summary", NULL, "The top of the operator tree, as a Markdown table",
                   "Programs, their categories and their longest operators.", ""),
     .answer = answer_profile_summary},
    {AGENT_COMMAND("get_top_hlo_ops", top_parameters, "The top operators by time, FLOPs and bytes",
                   "Each has its path in the tree and its source line.", " --limit 5"),
     .answer = answer_top_ops, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("get_hlo_op_profile", profile_parameters, "Operators by category, as a list or as a tree",
                   "Each view says how to go one level deeper.", " --view=category"),
     .answer = answer_op_profile, .wrong_type = STATUS_INTERNAL},
    {AGENT_COMMAND("get_hlo_stats", stats_parameters, "Each HLO operator's times and rates",
                   "Times are in microseconds.", " --sort_by=bandwidth"),
     .answer = answer_hlo_stats, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("get_roofline_model", roofline_parameters, "How near operators come to the device's limits",
                   "It says whether compute or a memory bounds each.", " --top_n=5"),
     .answer = answer_roofline, .wrong_type = STATUS_INTERNAL},
    {.answer = NULL},
};
