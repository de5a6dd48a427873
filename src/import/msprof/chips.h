/* chips.h: what differs between Ascend chips. A chip is the `platform_version` of info.json. */
#pragma once
#include "base/base.h"

enum { CHIP_910A = 1, CHIP_310P = 4, CHIP_910B = 5, CHIP_310B = 7, CHIP_950 = 15 };

static inline bool chip_is_310p(int chip)
{
    return chip >= 2 && chip <= CHIP_310P;
}

static inline bool chip_is_310b(int chip)
{
    return chip == CHIP_310B || chip == 8 || chip == 11;
}

/* Its task ids have 32 bits and are unique on a device, whose logs name no stream. */
static inline bool chip_is_950(int chip)
{
    return chip == CHIP_950 || chip == 16;
}

/* Separate cube and vector cores: the 950, the 910B, and the A3, which reports itself as a 910B. */
static inline bool chip_has_two_units(int chip)
{
    return chip == CHIP_910B || chip_is_950(chip);
}

/* Its task scheduler is STARS, and not the older HWTS. */
static inline bool chip_has_stars(int chip)
{
    return chip_has_two_units(chip) || chip_is_310b(chip);
}

static inline bool chip_is_supported(int chip)
{
    return chip == CHIP_910A || chip_is_310p(chip) || chip_has_stars(chip);
}

/* Whether host and device both record when a stream's task ids wrap. */
static inline bool chip_reports_flips(int chip, int64_t driver_version)
{
    return driver_version >= 467473 && chip != 2 && chip != 11 && !chip_is_950(chip);
}
