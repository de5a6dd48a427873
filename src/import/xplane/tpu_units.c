/* A counter's id is its address. A unit's counters lie eight bytes apart, and like units lie at equal distances. */
#include "base/number.h"
#include "base/text.h"
#include "import/xplane/counters.h"

typedef struct {
    uint64_t first, distance;
    uint32_t count;
} Units;

typedef enum { BF16, INT8, INT4, FP8, PRECISIONS } Precision;

/* A kind of matrix product: its counters for the two matrix units follow each other. */
typedef struct {
    uint8_t cycles;
    Precision precision;
} Product;

struct TpuModel {
    const char *type;
    double hertz, hbm_gibibytes;
    uint32_t dies, xlu_cycles;
    uint64_t core, throttle; /* The second is 0 where throttling is not counted. */
    Product products[8];
    uint32_t product_count;

    Units hbm, links;
    uint32_t first_hbm_write;         /* Four counters of writes, and then two of reads. */
    uint32_t link_queue_count;        /* For each way, seven counters apart. Reads come first. */
    Units scalar_tiles, vector_tiles; /* Of the first SparseCore, as the next is. */
    uint32_t scalar_issue, vector_issue;
    uint64_t sequencer;
    uint64_t sparse_core_distance;
    bool drops_gaps; /* XProf spells three names without a space here. */
};

#define DIE_DISTANCE UINT64_C(0x20000000)

static const TpuModel models[] = {
    {"TPU v6 Lite", 1.75e9, 1525.5, .dies = 1, .xlu_cycles = 4, .core = 0xC2290008,
     .products = {{4, BF16}, {8, BF16}, {8, BF16}, {8, INT8}, {8, INT4}, {4, BF16}, {2, INT8}, {2, INT4}},
     .product_count = 8, .hbm = {0xB4014008, 0x200000, 32}, .first_hbm_write = 2, .links = {0xB00720B0, 0, 1},
     .link_queue_count = 2, .scalar_tiles = {0xD0080008, 0x200000, 16}, .vector_tiles = {0xD0080008, 0x200000, 16},
     .scalar_issue = 60, .vector_issue = 119, .sequencer = 0xD2890008, .sparse_core_distance = 0x2A00000,
     .drops_gaps = true},
    {"TPU v7x", 1.9e9, 3433, .dies = 2, .xlu_cycles = 1, .core = 0xA668A008, .throttle = 0xA9B94008,
     .products = {{4, BF16}, {8, BF16}, {8, FP8}, {4, BF16}}, .product_count = 4, .hbm = {0xA1461418, 0x20000, 64},
     .links = {0xC106D120, 0x8000, 4}, .link_queue_count = 1, .scalar_tiles = {0xA6726008, 0x100000, 16},
     .vector_tiles = {0xA7724008, 0x80000, 16}, .scalar_issue = 1, .vector_issue = 1, .sequencer = 0xA7F61008,
     .sparse_core_distance = 0x1A00000},
};

/* Places among a TensorCore's counters. */
enum { SCALAR_ALUS = 10, VECTOR_ALUS = 31, STORES = 35, LOADS = 37, PRODUCTS = 48, VECTOR_OPS = 211 };

/* Places that follow the products. */
enum { MXUS_BUSY = 0, PUSHES = 5, XLU_INSTRUCTIONS = 9, XLUS_BUSY = 17 };

enum { HBM_BEAT_BYTES = 32, LINK_FLIT_BYTES = 128, LINK_QUEUE_COUNTERS = 7, SPARSE_CORES_OF_A_DIE = 2 };
#define LINK_BYTES_A_SECOND 294947368421.0526

typedef struct {
    const TpuModel *model;
    const Counters *counters;
    Arena *arena;
    UnitUses uses;
    uint32_t node;
} Reader;

const TpuModel *tpu_model_named(Str device_type)
{
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (str_is(device_type, models[i].type))
            return &models[i];
    return NULL;
}

/* The sum of `count` counters from a place in one unit. */
static uint64_t sum_at(const Reader *reader, uint64_t unit, uint32_t place, uint32_t count)
{
    uint64_t sum = 0;
    for (uint64_t i = place; i < place + count; i++) {
        uint32_t position = map_get(&reader->counters->numbers, unit + 8 * i);
        sum += position ? reader->counters->list.at[position - 1].value : 0;
    }
    return sum;
}

static uint64_t sum_over(const Reader *reader, Units units, uint64_t shift, uint32_t place, uint32_t count)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < units.count; i++)
        sum += sum_at(reader, units.first + shift + i * units.distance, place, count);
    return sum;
}

static void add_use(Reader *reader, const char *name, double achieved, double peak, const char *unit)
{
    *VEC_ADD(reader->arena, &reader->uses) = (UnitUse){name, unit, reader->node, achieved, peak};
}

static void add_instructions(Reader *reader, const char *name, uint64_t issued, uint64_t slots)
{
    add_use(reader, name, (double)issued, (double)slots, "instructions");
}

static void add_cycles(Reader *reader, const char *name, uint64_t busy, uint64_t all)
{
    add_use(reader, name, (double)busy, (double)all, "cycles");
}

/* The cycles in which none, one and both of a pair of units were busy, and their mean. */
static void add_pair(Reader *reader, const char *const names[4], uint64_t core, uint32_t place, uint64_t cycles)
{
    for (uint32_t i = 0; i < 3; i++)
        add_cycles(reader, names[i], sum_at(reader, core, place + i, 1), cycles);

    const UnitUse *both = VEC_LAST(&reader->uses);
    add_use(reader, names[3], 0.5 * both[-1].achieved + both->achieved, (double)cycles, "cycles");
}

static void add_products(Reader *reader, uint64_t core, uint64_t cycles)
{
    static const char *const names[PRECISIONS] = {"MXU BF16", "MXU I8", "MXU I4", "MXU E4M3 + E5M2"};
    uint64_t of_unit[2] = {0}, of_precision[PRECISIONS] = {0};
    bool has_precision[PRECISIONS] = {0};
    for (uint32_t i = 0; i < 2 * reader->model->product_count; i++) {
        Product product = reader->model->products[i / 2];
        uint64_t busy = product.cycles * sum_at(reader, core, PRODUCTS + i, 1);
        of_unit[i % 2] += busy;
        of_precision[product.precision] += busy;
        has_precision[product.precision] = true;
    }

    add_cycles(reader, "MXU0", of_unit[0], cycles);
    add_cycles(reader, "MXU1", of_unit[1], cycles);
    for (Precision precision = 0; precision < PRECISIONS; precision++)
        if (has_precision[precision])
            add_cycles(reader, names[precision], of_precision[precision], 2 * cycles);
}

/* The counter of all cycles, with those that were skipped. */
static uint64_t clock_of(const TpuModel *model)
{
    return model->throttle ? model->throttle : model->core;
}

static uint64_t all_cycles(const Reader *reader, uint64_t die)
{
    return sum_at(reader, clock_of(reader->model) + die, 0, 1);
}

static void add_tensor_core(Reader *reader, uint64_t die)
{
    static const char *const mxu_names[] = {"No MXU Busy", "1 MXU Busy", "2 MXU Busy", "Avg MXU Busy"};
    static const char *const xlu_names[] = {"No XLU Busy", "1 XLU Busy", "2 XLUs Busy", "Avg XLU Busy"};
    const TpuModel *model = reader->model;
    uint64_t core = model->core + die, throttle = model->throttle + die, cycles = all_cycles(reader, die);
    uint32_t later = PRODUCTS + 2 * model->product_count;
    if (!cycles)
        return;

    if (model->throttle) {
        add_cycles(reader, "Clocks Skipped", sum_at(reader, throttle, 1, 1), cycles);
        add_cycles(reader, "Ext Throttle Clocks Skipped", sum_at(reader, throttle, 4, 1), cycles);
        add_cycles(reader, "LDIDT Droop Clocks Skipped", sum_at(reader, throttle, 7, 1), cycles);
    }
    add_instructions(reader, "Scalar Unit", sum_at(reader, core, SCALAR_ALUS, 2), 2 * cycles);
    add_instructions(reader, "Vector ALUs", sum_at(reader, core, VECTOR_ALUS, 4), 4 * cycles);
    add_instructions(reader, "VPU Utilization", sum_at(reader, core, VECTOR_OPS, 20), 4 * cycles);
    add_instructions(reader, "Vmem Stores", sum_at(reader, core, STORES, 1), cycles);
    add_instructions(reader, "Vmem Loads", sum_at(reader, core, LOADS, 2), 2 * cycles);

    add_pair(reader, mxu_names, core, later + MXUS_BUSY, cycles);
    add_products(reader, core, cycles);
    add_cycles(reader, "MXU matpush", sum_at(reader, core, later + PUSHES, 2), 2 * cycles);

    add_pair(reader, xlu_names, core, later + XLUS_BUSY, cycles);
    for (uint32_t unit = 0; unit < 2; unit++)
        add_instructions(reader, unit ? "XLU1" : "XLU0",
                         sum_over(reader, (Units){core, 16, 4}, 0, later + XLU_INSTRUCTIONS + unit, 1),
                         cycles / model->xlu_cycles);
}

static void add_memory(Reader *reader, uint64_t die)
{
    const TpuModel *model = reader->model;
    uint64_t cycles = sum_at(reader, model->core + die, 0, 1);
    uint64_t written = HBM_BEAT_BYTES * sum_over(reader, model->hbm, die, model->first_hbm_write, 4);
    uint64_t read = HBM_BEAT_BYTES * sum_over(reader, model->hbm, die, model->first_hbm_write + 4, 2);
    double moved = (double)(read + written);
    if (!cycles)
        return;

    add_use(reader, die ? "HBM Rd+Wr - core 1" : "HBM Rd+Wr - core 0", moved,
            model->hbm_gibibytes * 0x1p30 * ((double)cycles / model->hertz), "bytes");
    VEC_LAST(&reader->uses)->node = 0;
    if (moved > 0) {
        add_use(reader, "HBM Read Ratio", (double)read, moved, "percent");
        add_use(reader, "HBM Write Ratio", (double)written, moved, "percent");
    }
}

/* The links are the chip's, and XProf takes a cycle for a nanosecond here. */
static void add_links(Reader *reader)
{
    const TpuModel *model = reader->model;
    uint64_t cycles = all_cycles(reader, 0);
    reader->node = 0;
    for (uint32_t way = 0; cycles && way < 2; way++) {
        uint64_t flits = 0;
        for (uint32_t queue = way * model->link_queue_count; queue < (way + 1) * model->link_queue_count; queue++)
            flits += sum_over(reader, model->links, 0, queue * LINK_QUEUE_COUNTERS, 1);
        add_use(reader, way ? "ICI (Write)" : "ICI (Read)", (double)(flits * LINK_FLIT_BYTES),
                LINK_BYTES_A_SECOND * ((double)cycles / 1e9), "bytes");
    }
}

typedef struct {
    const char *name, *name_without_gap;
    uint32_t place; /* From that of all issues. */
} Slot;

static void add_slots(Reader *reader, const Slot *slots, Units units, uint64_t shift, uint32_t issue, uint64_t cycles)
{
    for (const Slot *slot = slots; slot->name; slot++)
        add_instructions(reader,
                         slot->name_without_gap && reader->model->drops_gaps ? slot->name_without_gap : slot->name,
                         sum_over(reader, units, shift, issue + slot->place, 1), cycles * units.count);
}

static void add_sparse_core(Reader *reader, uint64_t shift)
{
    static const Slot scalar[] = {{"TEC Scalar Issue", .place = 0},
                                  {"TEC Scalar Issue: S0 slot", .place = 2},
                                  {"TEC Scalar Issue: S1 slot", .place = 3},
                                  {"TEC Scalar Issue: Smisc slot", .place = 4},
                                  {0}};
    static const Slot vector[] = {{"SC Vector Issue", .place = 0},
                                  {"SC Vector Issue: V0 Slot", "SC Vector Issue:V0 Slot", 1},
                                  {"SC Vector Issue: V1 Slot", .place = 2},
                                  {"SC Vector Issue: V2 Slot", .place = 3},
                                  {"SC Vector Issue: VLD Slot", .place = 4},
                                  {"SC Vector Issue: VST Slot", .place = 5},
                                  {"SC Vector Issue: VEX Slot", "SC Vector Issue:VEX Slot", 7},
                                  {"SC Vector Issue: VRES Slot", "SC Vector Issue:VRES Slot", 6},
                                  {0}};
    static const Slot sequencer[] = {{"SCS Scalar Issue", .place = 0},
                                     {"SCS: S0 Slot", .place = 2},
                                     {"SCS: S1 Slot", .place = 3},
                                     {"SCS: Smisc Slot", .place = 4},
                                     {0}};

    const TpuModel *model = reader->model;
    uint64_t cycles = sum_at(reader, model->scalar_tiles.first + shift, 0, 1);
    add_slots(reader, scalar, model->scalar_tiles, shift, model->scalar_issue, cycles);
    add_slots(reader, vector, model->vector_tiles, shift, model->vector_issue, cycles);
    add_slots(reader, sequencer, (Units){model->sequencer, 0, 1}, shift, 1,
              sum_at(reader, model->sequencer + shift, 0, 1));
}

void tpu_unit_uses(const TpuModel *model, const Counters *counters, Arena *arena, UnitUses *uses)
{
    Reader reader = {model, counters, arena, .uses = {uses->at, 0, uses->capacity}};
    for (uint32_t die = 0; die < model->dies; die++) {
        reader.node = die;
        add_tensor_core(&reader, die * DIE_DISTANCE);
        add_memory(&reader, die * DIE_DISTANCE);
        add_links(&reader);
    }

    for (reader.node = 0; reader.node < SPARSE_CORES_OF_A_DIE * model->dies; reader.node++)
        add_sparse_core(&reader, reader.node / SPARSE_CORES_OF_A_DIE * DIE_DISTANCE +
                                     reader.node % SPARSE_CORES_OF_A_DIE * model->sparse_core_distance);
    *uses = reader.uses;
}

void tpu_assume_cycles(const TpuModel *model, Counters *counters, Arena *arena, double duration_us, bool always)
{
    for (uint32_t die = 0; die < model->dies; die++) {
        Counter *cycles = counter_at(counters, arena, clock_of(model) + die * DIE_DISTANCE);
        if (always || !cycles->value)
            cycles->value = double_to_u64(duration_us * (model->hertz / 1e6));
    }
}
