/* clock_shifts.h: puts the captures of hosts whose clocks disagree on one clock. */
#pragma once
#include "model/profile.h"

/* For each capture, the picoseconds to add to its times. They are 0 unless most of its collectives seem to end on one
 * rank before they start on another. Then the ends are made to meet. */
int64_t *clock_shifts(Arena *arena, const Profile *profile);
