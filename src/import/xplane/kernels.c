/* The kernels of GPUs: one row for each name, launch shape and framework operator. */
#include <stdlib.h>

#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"

enum { MOST_KERNELS = 1000 };

bool kernel_uses_tensor_cores(Str kernel)
{
    static const char *const marks[] = {"16816",
                                        "c1688",
                                        "conv1x1",
                                        "conv2d_c1_k1",
                                        "dgrad_1x1_stride_2x2",
                                        "direct_group",
                                        "first_layer_wgrad_kernel",
                                        "h1688",
                                        "h884",
                                        "hmma",
                                        "i16832",
                                        "i8816",
                                        "s884",
                                        "s1688",
                                        "xmma_gemm",
                                        "xmma_implicit_gemm",
                                        "xmma_sparse_conv",
                                        "xmma_sparse_gemm",
                                        "xmma_warp_specialized_implicit_gemm"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (str_find(kernel, marks[i]))
            return true;
    return false;
}

bool op_could_use_tensor_cores(Str op)
{
    static const char *const endings[] = {"Conv2D",
                                          "Conv2DBackpropFilter",
                                          "Conv2DBackpropInput",
                                          "Conv3D",
                                          "DepthwiseConv2dNative",
                                          "DepthwiseConv2dNativeBackpropFilter",
                                          "DepthwiseConv2dNativeBackpropInput",
                                          "/MatMul",
                                          "FusedMatMul",
                                          "/CudnnRNN",
                                          "XlaDot",
                                          "XlaDotV2",
                                          NULL};
    return str_ends_with_any(op, endings) || str_find(op, "BatchMatMul") || str_find(op, "CudnnRNNV") ||
           str_find(op, "CudnnRNNForward") || str_find(op, "CudnnRNNBackprop");
}

bool equation_is_product_of_two(Str equation)
{
    const char *arrow = str_find(equation, "->");
    if (!arrow || str_find(str_skip(equation, (size_t)(arrow - equation.at) + 2), "->"))
        return false;

    size_t commas = 0;
    for (const char *c = equation.at; c < arrow; c++)
        commas += *c == ',';
    return commas == 1;
}

/* Reads all `count` numbers of a list, or none. */
static void read_numbers(Str list, uint32_t *numbers, size_t count)
{
    uint32_t read[3];
    for (size_t i = 0; i < count; i++) {
        uint64_t number;
        if (!str_to_u64(str_split(&list, ','), &number) || number > UINT32_MAX)
            return;
        read[i] = (uint32_t)number;
    }
    if (!list.len)
        memcpy(numbers, read, count * sizeof *read);
}

static void read_launch_detail(KernelShape *shape, double *occupancy_percent, Str value)
{
    Str key = str_split(&value, ':');
    double percent;
    if (str_is(key, "regs"))
        read_numbers(value, &shape->registers, 1);
    else if (str_is(key, "static_shared"))
        read_numbers(value, &shape->static_shared_bytes, 1);
    else if (str_is(key, "dynamic_shared"))
        read_numbers(value, &shape->dynamic_shared_bytes, 1);
    else if (str_is(key, "block") || str_is(key, "grid"))
        read_numbers(value, str_is(key, "grid") ? shape->grid : shape->block, 3);
    else if (str_is(key, "occ_pct") && str_to_double(value, &percent) && percent > -1e30 && percent < 1e30)
        *occupancy_percent = percent;
}

double kernel_read_launch(KernelShape *shape, Str details)
{
    double occupancy_percent = 0;
    *shape = (KernelShape){.grid = {1, 1, 1}, .block = {1, 1, 1}};
    while (details.len)
        for (Str words = str_split(&details, '\n'); words.len;)
            read_launch_detail(shape, &occupancy_percent, str_split(&words, ' '));
    return occupancy_percent;
}

/* Far fewer launch shapes differ than kernels do. */
static KernelRow launch_of(Host *host, KernelIndex *index, Str details)
{
    size_t number = intern(&index->launch_texts, details) - 1;
    if (number == index->launches.count) {
        KernelRow *launch = VEC_ADD(&host->scratch, &index->launches);
        launch->occupancy_percent = (float)kernel_read_launch(&launch->shape, details);
    }
    return index->launches.at[number];
}

static KernelRow describe_kernel(Host *host, KernelIndex *index, Str name, const XStats *site, const Str *framework_op)
{
    KernelRow kernel = launch_of(host, index, stat_text(site, STAT_KERNEL_DETAILS));
    KernelShape *shape = &kernel.shape;
    shape->name = host_keep(host, name);
    shape->uses_tensor_cores = kernel_uses_tensor_cores(name);

    Str op = framework_op_of(stat_text(site, STAT_TF_OP)).name;
    shape->op_name = host_keep(host, framework_op ? *framework_op : op);
    shape->could_use_them =
        (framework_op && op_could_use_tensor_cores(*framework_op)) ||
        (stat_text(site, STAT_TF_OP).len && (shape->uses_tensor_cores || op_could_use_tensor_cores(op) ||
                                             equation_is_product_of_two(stat_text(site, STAT_EQUATION))));
    return kernel;
}

void add_kernel(Host *host, KernelIndex *index, Str name, const XStats *site, const Str *framework_op,
                KernelTimes times)
{
    OpStats *stats = host->stats;
    KernelRow described = describe_kernel(host, index, name, site, framework_op);
    size_t number =
        index->first + intern(&index->shapes, (Str){(const char *)&described.shape, sizeof described.shape}) - 1;
    if (number == stats->kernels.count)
        *VEC_ADD(&stats->arena, &stats->kernels) = described;

    KernelRow *kernel = &stats->kernels.at[number];
    kernel->min_ns = kernel->occurrences ? MIN(kernel->min_ns, times.min_ns) : times.min_ns;
    kernel->max_ns = MAX(kernel->max_ns, times.max_ns);
    kernel->total_ns += times.total_ns;
    kernel->occurrences += times.occurrences;
}

typedef struct {
    KernelRow row;
    Str name, op_name;
} NamedKernel;

static int compare_kernels(const void *left, const void *right)
{
    const NamedKernel *a = left, *b = right;
    if (a->row.total_ns != b->row.total_ns)
        return a->row.total_ns > b->row.total_ns ? -1 : 1;
    if (!str_equal(a->name, b->name))
        return str_compare(a->name, b->name);

    const KernelShape *x = &a->row.shape, *y = &b->row.shape;
    const uint32_t pairs[][2] = {{x->grid[0], y->grid[0]},
                                 {x->grid[1], y->grid[1]},
                                 {x->grid[2], y->grid[2]},
                                 {x->block[0], y->block[0]},
                                 {x->block[1], y->block[1]},
                                 {x->block[2], y->block[2]},
                                 {x->registers, y->registers},
                                 {x->static_shared_bytes, y->static_shared_bytes},
                                 {x->dynamic_shared_bytes, y->dynamic_shared_bytes},
                                 {x->could_use_them, y->could_use_them}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return str_compare(a->op_name, b->op_name);
}

void keep_longest_kernels(OpStats *stats, size_t first)
{
    Arena scratch = {0};
    size_t count = stats->kernels.count - first;
    SortEntry *longest = ARENA_ARRAY(&scratch, SortEntry, count);
    for (size_t i = 0; i < count; i++)
        longest[i] = (SortEntry){~stats->kernels.at[first + i].total_ns, (uint32_t)i};
    sort_entries(longest, count);

    /* Only those that may be kept need their ties broken. */
    while (count > MOST_KERNELS && longest[count - 1].key != longest[MOST_KERNELS - 1].key)
        count--;

    NamedKernel *named = ARENA_ARRAY(&scratch, NamedKernel, count);
    for (size_t i = 0; i < count; i++) {
        const KernelRow *row = &stats->kernels.at[first + longest[i].item];
        named[i] = (NamedKernel){*row, stats_text(stats, row->shape.name), stats_text(stats, row->shape.op_name)};
    }

    qsort(named, count, sizeof *named, compare_kernels);
    stats->kernels.count = first;
    for (size_t i = 0; i < MIN(count, (size_t)MOST_KERNELS); i++)
        stats->kernels.at[stats->kernels.count++] = named[i].row;
    arena_free(&scratch);
}
