#include "import/chrome/peaks.h"

#include "base/text.h"

/* Dense 16-bit arithmetic. The first that matches counts, so a name follows those that contain it. */
static const struct {
    const char *name;
    double teraflops, terabytes_per_s;
} chips[] = {
    {"B200", 2250, 8.0},          {"H200 NVL", 835, 4.8},    {"H200", 989, 4.8},     {"H20", 148, 4.0},
    {"H100 PCIe", 756, 2.0},      {"H100 NVL", 835, 3.9},    {"H100", 989, 3.35},    {"H800", 989, 3.35},
    {"A100-SXM4-80", 312, 2.039}, {"A100 80GB", 312, 1.935}, {"A100-", 312, 1.555},  {"A800-SXM4-80", 312, 2.039},
    {"L40S", 362, 0.864},         {"V100-SXM", 125, 0.9},    {"Tesla T4", 65, 0.32}, {"MI300X", 1307, 5.3},
    {"MI325X", 1307, 6.0},
};

void set_peaks_by_name(Device *device, Str name)
{
    size_t i = 0;
    while (i < COUNT_OF(chips) && !str_find(name, chips[i].name))
        i++;
    if (i < COUNT_OF(chips)) {
        device->peak_flops = chips[i].teraflops * 1e12;
        device->peak_bytes_per_s = chips[i].terabytes_per_s * 1e12;
    }
}
