#include "app/agent/op_lines.h"

#include <ctype.h>

#include "base/sort.h"
#include "base/text.h"

OpLine op_line(const OpNode *node, const char *path, Str category)
{
    double bytes = 0;
    for (Traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++)
        bytes += op_node_bytes(node, traffic);
    return (OpLine){node, path, category, {(double)node->sums.time_ps / 1e9, node->sums.work.model_flops, bytes}};
}

OpLines op_lines_sorted(Call *call, const OpLines *lines, Measure measure)
{
    SortEntry *order = ARENA_ARRAY(&call->arena, SortEntry, lines->count);
    for (uint32_t i = 0; i < lines->count; i++)
        order[i] = (SortEntry){sort_key_descending(lines->at[i].values[measure]), i};
    sort_entries(order, lines->count);

    OpLines sorted = {0};
    VEC_RESERVE(&call->arena, &sorted, lines->count);
    for (size_t i = 0; i < lines->count; i++)
        *VEC_ADD(&call->arena, &sorted) = lines->at[order[i].item];
    return sorted;
}

void put_op_line(Call *call, const OpStats *stats, const OpLine *line, bool only_known_source)
{
    Buffer *out = &call->reply;
    const OpRow *op = line->node->op;
    json_open(out, '{');
    json_string(json_key(out, "name"), str_of(line->path));
    json_string(json_key(out, "category"), line->category);
    json_double(json_key(out, "total_self_time_ms"), line->values[BY_TIME]);
    json_uint(json_key(out, "occurrences"), MAX(line->node->sums.occurrences, only_known_source));
    json_double(json_key(out, "flops"), line->values[BY_FLOPS]);
    json_double(json_key(out, "bytes_accessed"), line->values[BY_BYTES]);

    if (op && (op->file || !only_known_source))
        json_string(json_key(out, "source_file"), stats_text(stats, op->file));
    if (op && (op->line > 0 || !only_known_source))
        json_int(json_key(out, "source_line"), op->line);
    if (op && op->stack)
        json_string(json_key(out, "stack_frame"), stats_text(stats, op->stack));
}

const OpStats *program_tree(Call *call, const OpNode **root, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_OPS | PART_FUSED, err);
    *root = stats ? op_tree(stats, GROUP_BY_PROGRAM, true, &call->arena) : NULL;
    return stats;
}

const char *path_below(Call *call, const char *parent, Str name)
{
    return *parent ? arena_join(&call->arena, str_of(parent), '/', name).at : arena_copy(&call->arena, name);
}
