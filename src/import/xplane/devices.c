/* What a device is, and how fast it could go. A TPU's plane says so; a GPU's rates follow from its generation. */
#include <ctype.h>

#include "base/text.h"
#include "import/xplane/host_stats.h"

typedef struct {
    int64_t from_capability; /* Major times 100, plus minor. */
    double flops;            /* Of one multiprocessor in one cycle, at its fastest 16- or 32-bit precision. */
    const char *name;
} NvidiaGeneration;

static const NvidiaGeneration nvidia[] = {
    {0, 64, NULL},
    {200, 64, "Fermi"},
    {300, 384, "Kepler"},
    {400, 384, NULL},
    {500, 256, "Maxwell"},
    {600, 256, "Pascal"},
    {700, 1024, "Volta"},
    {705, 1024, "Turing"},
    {800, 2048, "Ampere"},
    {806, 1024, "Ampere"},
    {809, 1024, "Ada Lovelace"},
    {900, 4096, "Hopper"},
    {1000, 8192, "Blackwell"},
    {1100, 8192, NULL},
};

static const struct {
    const char *name;
    double flops, shared_bytes; /* Of one compute unit in one cycle. */
} amd[] = {{"gfx908", 1024, 128}, {"gfx90a", 1024, 128}, {"gfx942", 2048, 128}, {"gfx950", 4096, 256}};

typedef struct {
    const char *type;
    double flops, shared_bytes;
} GpuModel;

static GpuModel nvidia_model(Arena *arena, uint64_t major, uint64_t minor)
{
    const NvidiaGeneration *generation = &nvidia[COUNT_OF(nvidia) - 1];
    while (generation->from_capability > (int64_t)(MIN(major, 99) * 100 + MIN(minor, 99)))
        generation--;

    const char *type = generation->name ? arena_printf(arena, "Nvidia GPU (%s)", generation->name) : "Nvidia GPU";
    return (GpuModel){type, generation->flops, major <= 2 ? 64 : 256};
}

static bool is_gfx_name(Str name)
{
    bool is_gfx = str_cut_prefix(&name, "gfx") && name.len >= 3;
    for (size_t i = 0; is_gfx && i < name.len; i++)
        is_gfx = isxdigit((unsigned char)name.at[i]);
    return is_gfx;
}

static GpuModel amd_model(Arena *arena, Str name, uint64_t major, uint64_t minor)
{
    if (!is_gfx_name(name))
        name = str_of(major == 9 && minor == 4 ? "gfx942" : major == 9 && minor == 5 ? "gfx950" : "");

    GpuModel model = {.type = "AMD GPU"};
    if (name.len)
        model.type = arena_printf(arena, "AMD GPU - %.*s", STR_ARGS(name));
    else if (major >= 9 && major <= 11)
        model.type = arena_printf(arena, "AMD GPU - gfx-%dXX series", (int)major);

    for (size_t i = 0; i < COUNT_OF(amd); i++)
        if (str_is(name, amd[i].name))
            model = (GpuModel){model.type, amd[i].flops, amd[i].shared_bytes};
    return model;
}

static double stated_or(double stated, double derived)
{
    return stated > 0 ? stated : derived;
}

static DeviceFacts gpu_facts(Arena *arena, const XStats *stats)
{
    Str vendor = stat_text(stats, STAT_VENDOR);
    uint64_t major = stat_integer(stats, STAT_CAPABILITY_MAJOR), minor = stat_integer(stats, STAT_CAPABILITY_MINOR);
    GpuModel model = str_is(vendor, "Nvidia") ? nvidia_model(arena, major, minor)
                     : str_is(vendor, "AMD")  ? amd_model(arena, stat_text(stats, STAT_GPU_NAME), major, minor)
                                              : (GpuModel){.type = "GPU"};

    DeviceFacts facts = {str_of(model.type), vendor, .cores = stat_integer(stats, STAT_CORE_COUNT)};
    double cores = (double)facts.cores, gigahertz = (double)stat_integer(stats, STAT_CLOCK_RATE) / 1e6;
    double shared = cores * (model.shared_bytes * gigahertz * 1e9 / 1e9);

    Limits *limits = &facts.limits;
    limits->teraflops = stated_or(stat_real(stats, STAT_PEAK_FLOPS), cores * (model.flops * gigahertz / 1e3));
    limits->gigabytes[BANDWIDTH_HBM] = (double)stat_integer(stats, STAT_MEMORY_BANDWIDTH) / 1e9;
    limits->gigabytes[BANDWIDTH_SRAM_READ] = stated_or(stat_real(stats, STAT_PEAK_SRAM_READ), shared);
    limits->gigabytes[BANDWIDTH_SRAM_WRITE] = stated_or(stat_real(stats, STAT_PEAK_SRAM_WRITE), shared);
    return facts;
}

DeviceFacts device_facts(Arena *arena, const XPlane *plane)
{
    XStats stats;
    xstats_read(&stats, plane, plane->stats, STATS_OF_PLANE);
    if (plane->role == PLANE_GPU)
        return gpu_facts(arena, &stats);

    XStat type = xstat_find_in(plane, plane->stats, STATS_OF_PLANE, STAT_DEVICE_TYPE);
    DeviceFacts facts = {xstat_text(plane, &type), str_of("Google"),
                         .limits.teraflops = stat_real(&stats, STAT_PEAK_FLOPS)};
    facts.limits.has_megacore = stat_signed(&stats, STAT_HAS_MEGACORE);
    facts.limits.has_merged_vmem = stat_signed(&stats, STAT_HAS_MERGED_VMEM);
    for (Bandwidth kind = 0; kind < BANDWIDTH_KINDS; kind++)
        facts.limits.gigabytes[kind] = stat_real(&stats, (StatName)((int)STAT_PEAK_HBM + (int)kind));
    return facts;
}
