#include "export/xprof/operators.h"

#include <stdlib.h>

#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/names.h"

typedef struct {
    uint64_t self_ps;
    Str name;
    size_t position;
} Ranked;

static uint64_t longest_first(const void *ranked)
{
    return ~((const Ranked *)ranked)->self_ps;
}

static int compare_tied(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    int order = str_compare(a->name, b->name);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Ties are broken by name only among the first `most`. */
static void rank(Ranked *ranked, size_t count, size_t most)
{
    VEC(Ranked) all = {ranked, count, count};
    VEC_SORT(&all, longest_first);
    for (size_t first = 0, end = 0; first < MIN(count, most); first = end) {
        while (end < count && ranked[end].self_ps == ranked[first].self_ps)
            end++;
        qsort(ranked + first, end - first, sizeof *ranked, compare_tied);
    }
}

OpList ops_by_self_time(const OpStats *stats, const OpRow *rows, size_t count, size_t most, Arena *arena)
{
    Ranked *ranked = ARENA_ARRAY(arena, Ranked, count);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (Ranked){rows[i].sums.self_ps, stats_text(stats, rows[i].name), i};
    rank(ranked, count, most);

    OpList list = {0};
    for (size_t i = 0; i < MIN(count, most); i++)
        *VEC_ADD(arena, &list) = &rows[ranked[i].position];
    return list;
}

bool op_is_idle(const OpStats *stats, const OpRow *op)
{
    return str_is(stats_text(stats, op->category), IDLE_OP);
}

bool op_has_offloaded_work(const OpStats *stats, const OpRow *op)
{
    for (size_t i = 0; i < op->child_count; i++)
        if (stats->children.at[op->first_child + i].core_type == CORE_SPARSE)
            return true;
    return false;
}

bool op_is_outside_compilation(const OpStats *stats, const OpRow *op)
{
    Str provenance = stats_text(stats, op->provenance), text = stats_text(stats, op->text);
    return str_ends_with(provenance, ":XlaSendToHost") || str_ends_with(provenance, ":XlaRecvFromHost") ||
           (str_find(text, "send-done") && str_find(text, "is_host_transfer=true"));
}

void add_html(Buffer *out, Str text)
{
    static const char specials[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    for (size_t i = 0; i < text.len; i++) {
        const char *special = text.at[i] <= '>' && text.at[i] >= '"' ? strchr(specials, text.at[i]) : NULL;
        buffer_str(out, special ? str_of(entities[special - specials]) : (Str){text.at + i, 1});
    }
}

Str op_source_html(const OpStats *stats, const OpRow *op, Arena *arena)
{
    if (!op || !op->file || op->line == -1)
        return str_of("");

    Buffer html = {0};
    buffer_text(&html, "<div class='source-info-cell' title='");
    add_html(&html, stats_text(stats, op->stack));
    buffer_text(&html, "'>");
    add_html(&html, stats_text(stats, op->file));
    buffer_printf(&html, ":%d</div>", op->line);

    return buffer_keep(&html, arena);
}

/* ---- Rates ---- */

typedef struct {
    const char *name;
    MemoryPath path;
    Bandwidth limit;
    Hardware only;
} Bound;

static const Bound bounds[] = {
    {"HBM", PATH_HBM, BANDWIDTH_HBM, HARDWARE_UNKNOWN},
    {"CMEM Read", PATH_CMEM_READ, BANDWIDTH_CMEM_READ, HARDWARE_TPU},
    {"CMEM Write", PATH_CMEM_WRITE, BANDWIDTH_CMEM_WRITE, HARDWARE_TPU},
    {"VMEM Read", PATH_VMEM_READ, BANDWIDTH_VMEM_READ, HARDWARE_TPU},
    {"VMEM Write", PATH_VMEM_WRITE, BANDWIDTH_VMEM_WRITE, HARDWARE_TPU},
    {"Shm/L1", PATH_HBM, BANDWIDTH_SRAM_WRITE, HARDWARE_GPU},
};

/* The resource that is nearest to its limit. */
static void find_bound(const RunFacts *facts, Rates *rates)
{
    double highest = MAX(safe_divide(rates->flop_rate, facts->limits.teraflops * 1e3), 0);
    rates->bound_by = highest > 0 ? "Compute" : "Unknown";
    rates->bound_intensity = highest > 0 ? rates->intensity : 0;

    for (const Bound *bound = bounds; bound < bounds + COUNT_OF(bounds); bound++) {
        double use =
            safe_divide(rates->path_bandwidth[bound->path], facts->limits.gigabytes[bound->limit] / GIGA_PER_GIBI);
        if (use > highest && (!bound->only || bound->only == facts->hardware)) {
            highest = use;
            rates->bound_by = bound->name;
            rates->bound_intensity = rates->path_intensity[bound->path];
        }
    }
}

Rates rates_of(const OpStats *stats, const OpWork *work, uint64_t time_ps)
{
    const uint64_t *hbm = work->moved[MEMORY_HBM], *cmem = work->moved[MEMORY_CMEM], *vmem = work->moved[MEMORY_VMEM];
    const uint64_t bytes[PATH_KINDS] = {work->has_moves ? hbm[ACCESS_OTHER] + hbm[ACCESS_READ] + hbm[ACCESS_WRITE]
                                                        : work->bytes,
                                        cmem[ACCESS_READ], cmem[ACCESS_WRITE], vmem[ACCESS_READ], vmem[ACCESS_WRITE]};
    Rates rates = {
        .flop_rate = safe_divide(work->flops, (double)time_ps / 1e3),
        .model_flop_rate = safe_divide(work->model_flops, (double)time_ps / 1e3),
        .bandwidth = gibibytes_a_second(work->bytes, time_ps),
        .intensity = safe_divide(work->flops, (double)work->bytes),
    };
    for (MemoryPath path = 0; path < PATH_KINDS; path++) {
        rates.path_bandwidth[path] = gibibytes_a_second(bytes[path], time_ps);
        rates.path_intensity[path] = safe_divide(work->flops, (double)bytes[path]);
    }

    find_bound(&stats->facts, &rates);
    return rates;
}

/* ---- The framework's operators ---- */

static FrameworkRows ranked_rows(const FrameworkRows *rows, Arena *arena)
{
    Ranked *ranked = ARENA_ARRAY(arena, Ranked, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        ranked[i] = (Ranked){rows->at[i].sums.self_ps, rows->at[i].name, i};
    rank(ranked, rows->count, MOST_FRAMEWORK_OPS + 1); /* One may be the idle time. */

    FrameworkRows sorted = {0};
    VEC_RESERVE(arena, &sorted, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        *VEC_ADD(arena, &sorted) = rows->at[ranked[i].position];
    return sorted;
}

static void add_kernels(const OpStats *stats, const Interner *names, const uint32_t *numbers, FrameworkRows *rows)
{
    FOR_EACH (kernel, &stats->kernels) {
        StrId name;
        uint32_t number =
            interner_find(names, stats_text(stats, kernel->shape.op_name), &name) ? numbers[name] - 1 : UINT32_MAX;
        if (number >= rows->count)
            continue;

        FrameworkRow *row = &rows->at[number];
        row->could_use_tensor_cores = row->has_kernels ? row->could_use_tensor_cores : kernel->shape.could_use_them;
        row->has_kernels = true;
        row->kernel_ns += kernel->total_ns;
        row->tensor_core_ns += kernel->shape.uses_tensor_cores ? kernel->total_ns : 0;
    }
}

/* An operator runs as often as the most frequent of its parts. */
FrameworkRows framework_ops_of_devices(const OpStats *stats, Arena *arena)
{
    FrameworkRows rows = {0};
    Interner names;
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, stats->device_ops.rows.count + 1); /* Plus one, by name. */
    interner_init(&names, arena);
    interner_reserve(&names, stats->device_ops.rows.count);

    FOR_EACH (op, &stats->device_ops.rows) {
        bool is_idle = op_is_idle(stats, op);
        FrameworkOp own = {.name = stats_text(stats, op->name), .type = str_of(is_idle ? IDLE_OP : "")};
        own = op->provenance && !is_idle ? framework_op_of(stats_text(stats, op->provenance)) : own;

        uint32_t *number = &numbers[intern(&names, own.name)];
        if (!*number) {
            *VEC_ADD(arena, &rows) =
                (FrameworkRow){own.name, own.type.len ? own.type : str_of("Unknown"), .is_idle = is_idle};
            *number = (uint32_t)rows.count;
        }

        FrameworkRow *row = &rows.at[*number - 1];
        uint64_t occurrences = MAX(row->sums.occurrences, op->sums.occurrences);
        op_sums_add(&row->sums, &op->sums);
        row->sums.occurrences = occurrences;
        row->sums.work = (OpWork){row->sums.work.flops, row->sums.work.model_flops, .bytes = row->sums.work.bytes};
        row->is_eager = op->is_eager;
    }

    add_kernels(stats, &names, numbers, &rows);
    return ranked_rows(&rows, arena);
}

FrameworkRows framework_ops_of_hosts(const OpStats *stats, Arena *arena)
{
    FrameworkRows rows = {0};
    FOR_EACH (op, &stats->host_ops.rows)
        *VEC_ADD(arena, &rows) = (FrameworkRow){stats_text(stats, op->name), stats_text(stats, op->category),
                                                op->is_eager, op_is_idle(stats, op), .sums = op->sums};
    return ranked_rows(&rows, arena);
}
