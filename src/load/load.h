/* load.h: from a path to profiles, whatever the format. */
#pragma once
#include "import/xplane/trace.h"
#include "load/each_capture.h"
#include "load/index.h"
#include "model/profile.h"

typedef struct {
    Detail detail;
    bool allow_unstopped; /* Analyse a capture whose collection never stopped, although its figures mislead. */
    XTrace *trace;        /* Or NULL. An XPlane file fills it, for reading the arguments of its slices later. */
} LoadOptions;

bool load_capture(const LoadOptions *options, const FoundCapture *capture, Profile *profile, Notices *notices,
                  Error *err);

void index_open_captures(Index *index, const FoundCaptures *found, bool bypass);

/* The captures under a path, and what the index has of them. */
typedef struct {
    Arena arena;
    const char *path;
    FoundCaptures found;
    Index index;
    Section section;  /* What was last taken from the index. */
    Str profile_name; /* Of the section that `load_together` used. Each numbers rows and strings in its own way. */
} Inputs;

/* Reads none of them. Needs `inputs_close` either way. */
bool inputs_open(Inputs *inputs, const char *path, bool bypass_index, Error *err);
void inputs_close(Inputs *inputs);

/* Makes an empty profile hold all of them. It is then read-only, and valid until the inputs are closed. */
bool load_together(Inputs *inputs, const LoadOptions *options, Profile *profile, Notices *notices, Error *err);

/* The same, only if the index has it. */
bool load_from_index(Inputs *inputs, const LoadOptions *options, Profile *profile, Notices *notices);

typedef void ProfileVisitor(void *context, const Profile *profile);

/* Visits them one at a time, in order, and keeps none, so that memory does not grow with their number. */
bool load_each(const Inputs *inputs, const LoadOptions *options, ProfileVisitor *visit, void *context, Notices *notices,
               Error *err);
