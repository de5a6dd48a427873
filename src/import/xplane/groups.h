/* groups.h: which step each event belongs to, and when the steps ran on each device. */
#pragma once
#include "import/xplane/graph.h"

typedef struct {
    Span shown;     /* On the host's clock. */
    Span on_device; /* By the device's own, where it has one. */
    int32_t group;
    uint32_t event;   /* The first that it is made of; NO_EVENT if it was derived from kernels. */
    uint64_t idle_ps; /* As the device counted it. */
} XStep;

typedef VEC(XStep) XSteps;

typedef struct XGroups {
    XGraph *graph;      /* NULL if nothing was grouped here. */
    EventNumbers roots; /* For each group. */
    XSteps *steps;      /* For each plane. Steps of one group that follow each other are joined. */
} XGroups;

/* Spreads a group from each root event, unless the profiler did that. All planes must be decoded. */
void xspace_group(XSpace *space);

static inline uint32_t xgroup_root(const XSpace *space, int32_t group)
{
    const EventNumbers *roots = &space->groups->roots;
    return (uint32_t)group < roots->count ? roots->at[group] : NO_EVENT;
}

/* Such as "train 12"; empty for a group without a root. One thread at a time. */
Str xgroup_name(XSpace *space, int32_t group, Arena *arena);

static inline const XSteps *xplane_steps(const XSpace *space, const XPlane *plane)
{
    return &space->groups->steps[plane - space->planes.at];
}

/* device_steps.c: fills the steps of every device plane, and gives their other events a group. */
void xspace_find_device_steps(XSpace *space);
