/* guides.h: tracks that a timeline adds to a profile's own: steps, the critical path, memory, and a server's batches.
 */
#pragma once
#include "model/profile.h"

/* The names of their tracks, which a viewer may translate. A memory track has its pool's name. */
#define GUIDE_STEPS "Steps"
#define GUIDE_CRITICAL_PATH "Critical path"
#define GUIDE_STALLS "Stalls"

typedef struct {
    /* Only tracks, slices and counters. A track's capture and device are rows of the other profile, and a slice's
     * `group` is the row of the slice there that it stands for, plus one. */
    Profile tracks;
    bool *is_critical; /* For each slice of the other profile: whether it is on the critical path. */
} Guides;

/* The profile needs DETAIL_TIMELINE. The guides borrow nothing from it, and must not move afterward. */
void guides_build(Guides *guides, const Profile *profile);
void guides_free(Guides *guides);
