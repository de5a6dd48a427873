/* to_profile.h: one host's XSpace as a capture of the model. */
#pragma once
#include "import/xplane/space.h"
#include "import/xplane/trace.h"

typedef struct {
    int64_t start_ns; /* When the capture began, in Unix time; 0 if it does not say. */
    int64_t zero_ps;  /* That moment, as its events count. */
} XClock;

XClock xspace_clock(XSpace *space);

/* Once for a space. What is found damaged adds nothing. `trace` may be NULL; otherwise it learns where the arguments of
 * the added slices are. */
bool xspace_fill_profile(XSpace *space, Detail detail, Profile *profile, XTrace *trace, Notices *notices, Error *err);
