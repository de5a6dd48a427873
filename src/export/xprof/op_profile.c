/* The tree of operators, as the JSON of XProf's op_profile message. */

#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/op_tree.h"
#include "export/xprof/tools.h"

typedef struct {
    const OpStats *stats;
    uint64_t total_ps;
    Arena *arena;
    Buffer *out;
} Writer;

static void add_metrics(const Writer *writer, const OpNode *node)
{
    Buffer *out = writer->out;
    const OpSums *sums = &node->sums;
    const Limits *limits = &writer->stats->facts.limits;
    double time_ps = (double)sums->time_ps, share = safe_divide(time_ps, (double)writer->total_ps);
    double rate =
        safe_divide(sums->work.flops, time_ps / 1e3) * (sums->scaled_ps ? time_ps / (double)sums->scaled_ps : 1);
    double use = safe_divide(rate, limits->teraflops * 1e3);

    json_open(json_key(out, "metrics"), '{');
    proto_double(json_key(out, "flops"), MIN(use, 1) * share);
    json_open(json_key(out, "bandwidthUtils"), '[');
    for (Traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++)
        proto_double(out,
                     MIN(safe_divide(op_node_bandwidth(node, traffic), limits->gigabytes[traffic] / GIGA_PER_GIBI), 1));
    json_close(out, ']');

    proto_double(json_key(out, "rawTime"), time_ps);
    proto_double(json_key(out, "rawFlops"), sums->work.model_flops);
    json_open(json_key(out, "rawBytesAccessedArray"), '[');
    for (Traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++)
        proto_double(out, op_node_bytes(node, traffic));
    json_close(out, ']');

    json_uint(json_key(out, "occurrences"), sums->occurrences);
    proto_double(json_key(out, "avgTimePs"), safe_divide(time_ps, (double)sums->occurrences));
    proto_double(json_key(out, "bf16Flops"), sums->work.flops);
    proto_double(json_key(out, "uncappedFlops"), use * share);
    proto_double(json_key(out, "normalizedTimePs"), (double)sums->scaled_ps);
    json_close(out, '}');
}

static int compare_keys(const void *a, const void *b)
{
    return str_compare((*(const Json *const *)a)->key, (*(const Json *const *)b)->key);
}

static void add_with_sorted_keys(Buffer *out, const Json *value, Arena *arena)
{
    bool is_object = value->kind == JSON_OBJECT;
    if (!value->first) {
        json_value(out, value);
        return;
    }

    VEC(const Json *) items = {0};
    for (const Json *item = value->first; item; item = item->next)
        *VEC_ADD(arena, &items) = item;
    if (is_object)
        VEC_ORDER(&items, compare_keys);

    json_open(out, is_object ? '{' : '[');
    FOR_EACH (item, &items)
        add_with_sorted_keys(is_object ? json_any_key(out, (*item)->key) : out, *item, arena);
    json_close(out, is_object ? '}' : ']');
}

/* A Pallas kernel may describe itself in JSON, within an attribute of its instruction. */
static void add_kernel_metadata(const Writer *writer, Str text)
{
    const Json *value = NULL;
    Error ignored;
    if (str_find(text, "xprof_metadata") && str_cut_through(&text, "kernel_metadata="))
        json_parse(writer->arena, text, &value, &ignored);
    if (json_is(value, JSON_STRING))
        json_parse(writer->arena, value->text, &value, &ignored);

    value = json_get(value, "xprof_metadata");
    if (json_is(value, JSON_STRING) && !json_parse(writer->arena, value->text, &value, &ignored))
        value = NULL;

    Buffer json = {0};
    if (value)
        add_with_sorted_keys(&json, value, writer->arena);
    json_finish(&json);
    proto_string(json_key(writer->out, "xprofKernelMetadata"), buffer_view(&json));
    buffer_free(&json);
}

static void add_instruction(const Writer *writer, const OpNode *node)
{
    Buffer *out = writer->out;
    const OpStats *stats = writer->stats;
    const OpRow *op = node->op;
    buffer_text(out, "\"xla\":{\"op\":\"\",");
    proto_string(json_key(out, "expression"), stats_text(stats, op->text));
    proto_string(json_key(out, "provenance"), op_node_provenance(stats, node));
    proto_string(json_key(out, "category"), stats_text(stats, op->category));
    if (node->is_duplicates && !op_is_fusion(stats, op))
        buffer_text(out, "\"layout\":{\"dimensions\":[]},");
    buffer_text(out, "\"computationPrimitiveSize\":0,\"fingerprint\":\"0\",");
    json_quoted_uint(json_key(out, "programId"), op->program);

    json_open(json_key(out, "sourceInfo"), '{');
    proto_string(json_key(out, "fileName"), stats_text(stats, op->file));
    json_int(json_key(out, "lineNumber"), op->line);
    proto_string(json_key(out, "stackFrame"), stats_text(stats, op->stack));
    json_close(out, '}');
    add_kernel_metadata(writer, stats_text(stats, op->text));
    json_close(out, '}');
}

static void add_node(const Writer *writer, const OpNode *node)
{
    Buffer *out = writer->out;
    json_open(out, '{');
    proto_string(json_key(out, "name"), node->name);
    add_metrics(writer, node);

    json_open(json_key(out, "children"), '[');
    FOR_EACH (child, &node->children)
        add_node(writer, *child);
    json_close(out, ']');

    if (node->op)
        add_instruction(writer, node);
    json_uint(json_key(out, "numChildren"), node->children.count);
    json_close(out, '}');
}

static void add_tree(ToolCall *call, const OpStats *stats, OpGrouping grouping, bool with_idle)
{
    static const char *const keys[] = {"byCategory", "byProgram", "byProvenance"};
    const OpTotals *totals = &stats->device_ops.totals;
    const OpNode *root = op_tree(stats, grouping, with_idle, call->arena);
    buffer_printf(&call->body, "\"%s%s\":", keys[grouping], with_idle ? "" : "ExcludeIdle");
    if (root)
        add_node(&(Writer){stats, with_idle ? totals->time_ps : totals->op_ps, call->arena, &call->body}, root);
    else
        buffer_text(&call->body, "{\"name\":\"\",\"children\":[],\"numChildren\":0},");
}

bool op_profile_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_OPS | PART_FUSED | PART_FUSED_TEXT, err);
    if (!stats)
        return false;

    Str asked = call_text(call, "group_by");
    OpGrouping grouping = str_is(asked, "category")     ? GROUP_BY_CATEGORY
                          : str_is(asked, "provenance") ? GROUP_BY_PROVENANCE
                                                        : GROUP_BY_PROGRAM;
    const OpTotals *totals = &stats->device_ops.totals;
    Buffer *out = &call->body;

    /* The members are in the order of their numbers in the message. */
    json_open(out, '{');
    if (grouping != GROUP_BY_PROVENANCE)
        add_tree(call, stats, grouping, true);
    proto_string(json_key(out, "deviceType"), str_of(hardware_names[stats->facts.hardware]));
    if (grouping == GROUP_BY_PROVENANCE)
        add_tree(call, stats, grouping, true);
    add_tree(call, stats, grouping, false);
    proto_double(json_key(out, "aggDvfsTimeScaleMultiplier"),
                 safe_divide((double)totals->scaled_op_ps, (double)totals->op_ps));
    json_close(out, '}');
    json_finish(out);
    return true;
}
