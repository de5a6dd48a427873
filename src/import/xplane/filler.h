/* filler.h: the stages that put one host into the model. */
#pragma once
#include "import/xplane/groups.h"
#include "import/xplane/programs.h"
#include "import/xplane/trace.h"

/* The tree of CUPTI's ranges: a position plus one in `parents` for each range that has one. */
typedef struct {
    Arena arena;
    Map positions;
    VEC(int64_t) parents;
} RangeTree;

typedef struct {
    XSpace *space;
    Profile *profile;
    Arena scratch;
    XPrograms programs;
    Map programs_by_name; /* Positions plus one; made when first needed. */
    RangeTree ranges;

    uint32_t capture;
    int64_t shift_ps;     /* From the file's times to the profile's. */
    uint32_t *devices;    /* The row of each plane's, or NO_ROW. */
    bool has_accelerator; /* Otherwise the host's processors are the devices. */
    Map processors;       /* Their rows plus one, by number. */
    StrId *group_names;

    bool derives_lines;
    XTrace *trace;       /* NULL unless XProf's timeline is wanted. */
    uint32_t *slice_of;  /* For each event, plus one; NULL unless both slices and operators are wanted. */
    uint32_t *launch_of; /* Likewise: the slice that caused it. */
} Filler;

static inline StrId filler_keep(Filler *filler, Str text)
{
    return intern_untrusted(&filler->profile->strings, text);
}

static inline int64_t filler_time(const Filler *filler, int64_t time_ps)
{
    const int64_t reach_ps = PROFILE_REACH_NS * 1000, shifted = time_add(time_ps, filler->shift_ps);
    return MAX(-reach_ps, MIN(shifted, reach_ps));
}

static inline Span filler_span(const Filler *filler, int64_t start_ps, int64_t end_ps)
{
    int64_t start = filler_time(filler, start_ps);
    return (Span){start, MAX(start, filler_time(filler, end_ps))};
}

static inline uint32_t group_plus_one(const XEvent *event)
{
    return event->flags & EVENT_HAS_GROUP ? (uint32_t)event->group + 1 : 0;
}

/* to_profile.c. Empty for a group without a root. One thread at a time. */
StrId filler_group_name(Filler *filler, int32_t group);

/* The device that stands for one of the host's processors. One thread at a time. */
uint32_t filler_processor(Filler *filler, uint64_t number);

/* profile_ops.c */
void fill_ops(Filler *filler);

/* profile_slices.c: tracks, slices and counters, and flows where there is `slice_of`. */
void fill_timeline(Filler *filler);
