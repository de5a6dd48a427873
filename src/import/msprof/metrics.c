#include "import/msprof/metrics.h"

#include <stdlib.h>

#include "base/text.h"
#include "import/msprof/chips.h"

enum { ON_CUBE = 1 << UNIT_CUBE, ON_VECTOR = 1 << UNIT_VECTOR, ON_BOTH = ON_CUBE | ON_VECTOR };

typedef struct {
    const char *set, *name;
    MetricForm form; /* METRIC_TIME stands for a pair: NAME_time, then NAME_ratio. */
    unsigned units;
    struct {
        uint16_t event;
        double weight;
    } terms[METRIC_MOST_TERMS];
    bool (*on_chip)(int chip); /* NULL for all. */
} Formula;

static bool has_one_unit(int chip)
{
    return !chip_has_two_units(chip);
}

static bool is_not_310p(int chip)
{
    return !chip_is_310p(chip);
}

static bool is_not_310b(int chip)
{
    return !chip_is_310b(chip);
}

// clang-format off
static const Formula formulas[] = {
    {"PipeUtilization", "vec", METRIC_TIME, ON_VECTOR, {{0x8, 1}}, NULL},
    {"PipeUtilization", "mac", METRIC_TIME, ON_CUBE, {{0xA, 1}}, NULL},
    {"PipeUtilization", "scalar", METRIC_TIME, ON_BOTH, {{0x9, 1}}, NULL},
    {"PipeUtilization", "mte1", METRIC_TIME, ON_CUBE, {{0xB, 1}}, NULL},
    {"PipeUtilization", "mte2", METRIC_TIME, ON_BOTH, {{0xC, 1}}, NULL},
    {"PipeUtilization", "mte3", METRIC_TIME, ON_BOTH, {{0xD, 1}}, NULL},
    {"PipeUtilization", "icache_miss_rate", METRIC_QUOTIENT, ON_BOTH, {{0x55, 1}, {0x54, 0}}, NULL},

    {"PipeUtilizationExct", "mac", METRIC_TIME, ON_CUBE, {{0x416, 1}, {0x417, 1}}, NULL},
    {"PipeUtilizationExct", "scalar", METRIC_TIME, ON_BOTH, {{0x9, 1}}, NULL},
    {"PipeUtilizationExct", "mte1", METRIC_TIME, ON_CUBE, {{0x302, 1}}, NULL},
    {"PipeUtilizationExct", "mte2", METRIC_TIME, ON_BOTH, {{0xC, 1}}, NULL},
    {"PipeUtilizationExct", "fixpipe", METRIC_TIME, ON_CUBE, {{0x303, 1}}, NULL},
    {"PipeUtilizationExct", "icache_miss_rate", METRIC_QUOTIENT, ON_BOTH, {{0x55, 1}, {0x54, 0}}, NULL},

    {"PipelineExecuteUtilization", "vec_exe", METRIC_TIME, ON_VECTOR, {{0x12C, 1}}, NULL},
    {"PipelineExecuteUtilization", "mac_exe", METRIC_TIME, ON_CUBE, {{0x49, 1}, {0x4A, 1}}, NULL},
    {"PipelineExecuteUtilization", "scalar_exe", METRIC_TIME, ON_BOTH, {{0x9, 1}}, NULL},
    {"PipelineExecuteUtilization", "mte1_exe", METRIC_TIME, ON_CUBE, {{0x302, 1}}, NULL},
    {"PipelineExecuteUtilization", "mte2_exe", METRIC_TIME, ON_BOTH, {{0xC, 1}}, NULL},
    {"PipelineExecuteUtilization", "mte3_exe", METRIC_TIME, ON_BOTH, {{0xD, 1}}, NULL},
    {"PipelineExecuteUtilization", "fixpipe_exe", METRIC_TIME, ON_CUBE, {{0x303, 1}}, NULL},

    {"ArithmeticUtilization", "mac_fp16_ratio", METRIC_RATIO, ON_CUBE, {{0x49, 1}}, NULL},
    {"ArithmeticUtilization", "mac_int8_ratio", METRIC_RATIO, ON_CUBE, {{0x4A, 1}}, NULL},
    {"ArithmeticUtilization", "vec_fp32_ratio", METRIC_RATIO, ON_VECTOR, {{0x4B, 1}}, NULL},
    {"ArithmeticUtilization", "vec_fp16_ratio", METRIC_RATIO, ON_VECTOR, {{0x4C, 1}, {0x4D, 1}}, NULL},
    {"ArithmeticUtilization", "vec_int32_ratio", METRIC_RATIO, ON_VECTOR, {{0x4E, 1}}, NULL},
    {"ArithmeticUtilization", "vec_misc_ratio", METRIC_RATIO, ON_VECTOR, {{0x4F, 1}}, NULL},
    {"ArithmeticUtilization", "cube_fops", METRIC_WORK, ON_CUBE, {{0x49, 8192}, {0x4A, 16384}}, NULL},
    {"ArithmeticUtilization", "vector_fops", METRIC_WORK, ON_VECTOR,
     {{0x4C, 128}, {0x4D, 64}, {0x4B, 64}, {0x4E, 64}, {0x4F, 32}}, is_not_310p},
    {"ArithmeticUtilization", "vector_fops", METRIC_WORK, ON_VECTOR,
     {{0x4C, 128}, {0x4D, 64}, {0x4B, 64}, {0x4E, 16}, {0x4F, 16}}, chip_is_310p},

    {"ResourceConflictRatio", "vec_bankgroup_cflt_ratio", METRIC_RATIO, ON_VECTOR, {{0x64, 1}}, NULL},
    {"ResourceConflictRatio", "vec_bank_cflt_ratio", METRIC_RATIO, ON_VECTOR, {{0x65, 1}}, NULL},
    {"ResourceConflictRatio", "vec_resc_cflt_ratio", METRIC_RATIO, ON_VECTOR, {{0x66, 1}}, NULL},

    {"L2Cache", "write_cache_hit", METRIC_SUM, ON_BOTH, {{0x500, 1}}, NULL},
    {"L2Cache", "write_cache_miss_allocate", METRIC_SUM, ON_BOTH, {{0x502, 1}}, NULL},
    {"L2Cache", "r0_read_cache_hit", METRIC_SUM, ON_BOTH, {{0x504, 1}}, NULL},
    {"L2Cache", "r0_read_cache_miss_allocate", METRIC_SUM, ON_BOTH, {{0x506, 1}}, NULL},
    {"L2Cache", "r1_read_cache_hit", METRIC_SUM, ON_BOTH, {{0x508, 1}}, NULL},
    {"L2Cache", "r1_read_cache_miss_allocate", METRIC_SUM, ON_BOTH, {{0x50A, 1}}, NULL},

    {"Memory", "ub_read_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x15, 1024}}, NULL},
    {"Memory", "ub_write_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x16, 1024}}, NULL},
    {"Memory", "l1_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x31, 4096}}, NULL},
    {"Memory", "l1_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x32, 1024}}, chip_has_two_units},
    {"Memory", "l1_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x32, 2048}}, has_one_unit},
    {"Memory", "main_mem_read_bw", METRIC_BANDWIDTH, ON_BOTH, {{0x12, 64}}, NULL},
    {"Memory", "main_mem_write_bw", METRIC_BANDWIDTH, ON_BOTH, {{0x13, 64}}, NULL},
    {"Memory", "l2_read_bw", METRIC_BANDWIDTH, ON_BOTH, {{0xF, 2048}}, chip_has_two_units},
    {"Memory", "l2_write_bw", METRIC_BANDWIDTH, ON_BOTH, {{0x10, 2048}}, chip_has_two_units},

    {"MemoryL0", "l0a_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x1B, 4096}}, NULL},
    {"MemoryL0", "l0a_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x1C, 4096}}, NULL},
    {"MemoryL0", "l0b_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x21, 4096}}, chip_has_two_units},
    {"MemoryL0", "l0b_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x21, 2048}}, has_one_unit},
    {"MemoryL0", "l0b_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x22, 2048}}, NULL},
    {"MemoryL0", "l0c_read_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x27, 2048}}, NULL},
    {"MemoryL0", "l0c_write_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x29, 2048}}, NULL},
    {"MemoryL0", "l0c_read_bw_cube", METRIC_BANDWIDTH, ON_CUBE, {{0x28, 8192}}, chip_has_two_units},
    {"MemoryL0", "l0c_read_bw_cube", METRIC_BANDWIDTH, ON_CUBE, {{0x28, 2048}}, has_one_unit},
    {"MemoryL0", "l0c_write_bw_cube", METRIC_BANDWIDTH, ON_CUBE, {{0x2A, 8192}}, chip_has_two_units},
    {"MemoryL0", "l0c_write_bw_cube", METRIC_BANDWIDTH, ON_CUBE, {{0x2A, 2048}}, has_one_unit},

    {"MemoryUB", "ub_read_bw_vector", METRIC_BANDWIDTH, ON_VECTOR, {{0x43, 256}}, is_not_310b},
    {"MemoryUB", "ub_write_bw_vector", METRIC_BANDWIDTH, ON_VECTOR, {{0x44, 256}}, is_not_310b},
    {"MemoryUB", "ub_read_bw_vector", METRIC_BANDWIDTH, ON_VECTOR, {{0x17F, 256}, {0x180, 256}}, chip_is_310b},
    {"MemoryUB", "ub_write_bw_vector", METRIC_BANDWIDTH, ON_VECTOR, {{0x191, 256}}, chip_is_310b},
    {"MemoryUB", "ub_read_bw_scalar", METRIC_BANDWIDTH, ON_BOTH, {{0x37, 128}}, NULL},
    {"MemoryUB", "ub_write_bw_scalar", METRIC_BANDWIDTH, ON_BOTH, {{0x38, 128}}, NULL},

    {"MemoryAccess", "read_main_memory_datas", METRIC_SUM, ON_BOTH, {{0x50D, 0.125}, {0x50E, 0.125}}, NULL},
    {"MemoryAccess", "write_main_memory_datas", METRIC_SUM, ON_BOTH, {{0x50C, 0.125}}, NULL},
    {"MemoryAccess", "GM_to_L1_datas", METRIC_SUM, ON_BOTH, {{0x32, 0.25}, {0x206, -0.25}}, NULL},
    {"MemoryAccess", "L0C_to_L1_datas", METRIC_SUM, ON_BOTH, {{0x206, 0.125}}, NULL},
    {"MemoryAccess", "L0C_to_GM_datas", METRIC_SUM, ON_BOTH, {{0x20C, 0.125}, {0x206, -0.125}}, NULL},
    {"MemoryAccess", "GM_to_UB_datas", METRIC_SUM, ON_BOTH, {{0x3E, 0.125}}, NULL},
    {"MemoryAccess", "UB_to_GM_datas", METRIC_SUM, ON_BOTH, {{0x3D, 0.125}}, NULL},
};

static const Formula formulas_950[] = {
    {"PipeUtilization", "vec", METRIC_TIME, ON_VECTOR, {{0x501, 1}}, NULL},
    {"PipeUtilization", "mac", METRIC_TIME, ON_CUBE, {{0x301, 1}}, NULL},
    {"PipeUtilization", "scalar", METRIC_TIME, ON_BOTH, {{0x1, 1}}, NULL},
    {"PipeUtilization", "mte1", METRIC_TIME, ON_CUBE, {{0x701, 1}}, NULL},
    {"PipeUtilization", "mte2", METRIC_TIME, ON_BOTH, {{0x202, 1}}, NULL},
    {"PipeUtilization", "mte3", METRIC_TIME, ON_BOTH, {{0x203, 1}}, NULL},
    {"PipeUtilization", "fixpipe", METRIC_TIME, ON_CUBE, {{0x714, 1}}, NULL},
    {"PipeUtilization", "icache_miss_rate", METRIC_QUOTIENT, ON_BOTH, {{0x35, 1}, {0x34, 0}}, NULL},

    {"ArithmeticUtilization", "mac_fp16_ratio", METRIC_RATIO, ON_CUBE, {{0x323, 1}}, NULL},
    {"ArithmeticUtilization", "mac_int8_ratio", METRIC_RATIO, ON_CUBE, {{0x324, 1}}, NULL},
    {"ArithmeticUtilization", "cube_fops", METRIC_WORK, ON_CUBE, {{0x323, 8192}, {0x324, 16384}}, NULL},

    {"ResourceConflictRatio", "vec_bank_cflt_ratio", METRIC_RATIO, ON_VECTOR, {{0x540, 1}, {0x556, 1}}, NULL},
    {"ResourceConflictRatio", "vec_resc_cflt_ratio", METRIC_QUOTIENT, ON_VECTOR, {{0x528, 1}, {0x502, 0}}, NULL},

    {"L2Cache", "read_local_l2_hit", METRIC_SUM, ON_BOTH, {{0x424, 1}}, NULL},
    {"L2Cache", "read_local_l2_miss", METRIC_SUM, ON_BOTH, {{0x425, 1}}, NULL},
    {"L2Cache", "read_local_l2_victim", METRIC_SUM, ON_BOTH, {{0x426, 1}}, NULL},
    {"L2Cache", "write_local_l2_hit", METRIC_SUM, ON_BOTH, {{0x42A, 1}}, NULL},
    {"L2Cache", "write_local_l2_miss", METRIC_SUM, ON_BOTH, {{0x42B, 1}}, NULL},
    {"L2Cache", "write_local_l2_victim", METRIC_SUM, ON_BOTH, {{0x42C, 1}}, NULL},

    {"Memory", "ub_read_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x56F, 1024}, {0x571, 256}}, NULL},
    {"Memory", "ub_write_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x570, 1024}}, NULL},
    {"Memory", "l1_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x707, 4096}}, NULL},
    {"Memory", "l1_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x709, 2048}}, NULL},
    {"Memory", "main_mem_read_bw", METRIC_BANDWIDTH, ON_BOTH, {{0x400, 64}}, NULL},
    {"Memory", "main_mem_write_bw", METRIC_BANDWIDTH, ON_BOTH, {{0x401, 64}}, NULL},

    {"MemoryL0", "l0a_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x304, 4096}}, NULL},
    {"MemoryL0", "l0a_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x703, 4096}}, NULL},
    {"MemoryL0", "l0b_read_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x306, 2048}}, NULL},
    {"MemoryL0", "l0b_write_bw", METRIC_BANDWIDTH, ON_CUBE, {{0x705, 2048}}, NULL},
    {"MemoryL0", "l0c_read_bw", METRIC_BANDWIDTH, ON_VECTOR, {{0x712, 2048}}, NULL},
    {"MemoryL0", "l0c_read_bw_cube", METRIC_BANDWIDTH, ON_CUBE, {{0x30A, 2048}}, NULL},
    {"MemoryL0", "l0c_write_bw_cube", METRIC_BANDWIDTH, ON_CUBE, {{0x308, 2048}}, NULL},

    {"MemoryUB", "ub_read_bw_vector", METRIC_BANDWIDTH, ON_VECTOR, {{0x571, 256}}, NULL},
    {"MemoryUB", "ub_write_bw_vector", METRIC_BANDWIDTH, ON_VECTOR, {{0x572, 256}}, NULL},
    {"MemoryUB", "ub_read_bw_scalar", METRIC_BANDWIDTH, ON_BOTH, {{0x3, 128}}, NULL},
    {"MemoryUB", "ub_write_bw_scalar", METRIC_BANDWIDTH, ON_BOTH, {{0x5, 128}}, NULL},
    {"MemoryUB", "fixp2ub_write_bw", METRIC_BANDWIDTH, ON_BOTH, {{0x70C, 2048}}, NULL},
};
// clang-format on

/* The 310B's counters for these hold something else. */
static const char unmeasured_on_310b[] =
    "vec ub_read_bw ub_write_bw l0c_write_bw vec_fp32_ratio vec_fp16_ratio vec_int32_ratio "
    "vec_misc_ratio vec_bankgroup_cflt_ratio vec_bank_cflt_ratio vec_resc_cflt_ratio";

typedef struct {
    Metrics *metrics;
    Arena *arena;
    const MetricChoice *choice;
    const char *prefix;
    unsigned long events[COUNTER_SLOTS];
    size_t event_count;
} Builder;

static void add_metric(Builder *builder, Metric metric, const char *name, const char *suffix)
{
    metric.unit = builder->choice->unit;
    metric.name = arena_printf(builder->arena, "%s%s%s", builder->prefix, name, suffix);

    metric.label = metric_label(builder->arena, str_of(metric.name));
    *VEC_ADD(builder->arena, builder->metrics) = metric;
}

/* False when one of the formula's events was not counted. */
static bool find_slots(const Builder *builder, const Formula *formula, Metric *metric)
{
    for (size_t term = 0; term < METRIC_MOST_TERMS && formula->terms[term].event; term++) {
        size_t slot = 0;
        while (slot < builder->event_count && builder->events[slot] != formula->terms[term].event)
            slot++;
        if (slot == builder->event_count)
            return false;

        metric->slots[metric->term_count] = (uint8_t)slot;
        metric->weights[metric->term_count++] = formula->terms[term].weight;
    }
    return true;
}

static void add_formula(Builder *builder, const Formula *formula)
{
    const MetricChoice *choice = builder->choice;
    Metric metric = {.form = formula->form};
    metric.applies = !chip_has_two_units(choice->chip) || (formula->units >> choice->unit & 1);
    metric.unmeasured = chip_is_310b(choice->chip) && str_is_among(str_of(formula->name), unmeasured_on_310b, ' ');
    if (!find_slots(builder, formula, &metric))
        return;

    add_metric(builder, metric, formula->name, formula->form == METRIC_TIME ? "_time" : "");
    if (formula->form == METRIC_TIME) {
        metric.form = METRIC_RATIO;
        add_metric(builder, metric, formula->name, "_ratio");
    }
}

static void add_plain_counters(Builder *builder)
{
    for (size_t slot = 0; slot < builder->event_count; slot++) {
        Metric metric = {
            .form = METRIC_SUM, .applies = true, .term_count = 1, .slots = {(uint8_t)slot}, .weights = {1}};
        add_metric(builder, metric, arena_printf(builder->arena, "r%lx", builder->events[slot]), "");
    }
}

void metrics_add(Metrics *metrics, Arena *arena, const MetricChoice *choice)
{
    bool is_vector = choice->unit == UNIT_VECTOR;
    Builder builder = {.metrics = metrics, .arena = arena, .choice = choice};
    builder.prefix = !chip_has_two_units(choice->chip) ? "" : is_vector ? "aiv_" : "aic_";
    for (Str rest = choice->events; rest.len && builder.event_count < COUNTER_SLOTS;)
        builder.events[builder.event_count++] = strtoul(arena_copy(arena, str_split(&rest, ',')), NULL, 16);

    add_metric(&builder, (Metric){.form = METRIC_TOTAL_TIME, .applies = true}, "total_time", "");
    add_metric(&builder, (Metric){.form = METRIC_CYCLES, .applies = true}, "total_cycles", "");

    size_t before = metrics->count, count = chip_is_950(choice->chip) ? COUNT_OF(formulas_950) : COUNT_OF(formulas);
    const Formula *first = chip_is_950(choice->chip) ? formulas_950 : formulas;
    for (const Formula *formula = first; formula < first + count; formula++)
        if (str_is(choice->set, formula->set) && (!formula->on_chip || formula->on_chip(choice->chip)))
            add_formula(&builder, formula);

    if (metrics->count == before)
        add_plain_counters(&builder);
}

int metrics_find(const Metrics *metrics, const char *name)
{
    for (size_t i = 0; i < metrics->count; i++)
        if (strcmp(metrics->at[i].name, name) == 0)
            return (int)i;
    return -1;
}

const char *metric_label(Arena *arena, Str name)
{
    if (str_ends_with(name, "total_time"))
        return str_starts_with(name, "aiv_") ? "aiv_time(us)" : "aicore_time(us)";

    const char *unit = str_ends_with(name, "_time")    ? "(us)"
                       : str_find(name, "_bw")         ? "(GB/s)"
                       : str_ends_with(name, "_datas") ? "(KB)"
                                                       : "";
    return arena_printf(arena, "%.*s%s", STR_ARGS(name), unit);
}

bool metric_name_applies(Str name)
{
    Unit unit = str_starts_with(name, "aiv_") ? UNIT_VECTOR : UNIT_CUBE;
    if (!str_cut_prefix(&name, "aiv_") && !str_cut_prefix(&name, "aic_"))
        return true;

    Str stem = name;
    if (!str_cut_suffix(&stem, "_time"))
        str_cut_suffix(&stem, "_ratio");

    for (const Formula *formula = formulas; formula < formulas + COUNT_OF(formulas); formula++)
        if (str_is(formula->form == METRIC_TIME ? stem : name, formula->name))
            return formula->units >> unit & 1;
    return true;
}
