/* trace.h: what XProf's timeline shows of a space beyond the model: its numbering of processes and threads, the ends
 * of flows, and where each slice's arguments are found. */
#pragma once
#include "import/xplane/stats.h"
#include "model/profile.h"

enum { FIRST_DEVICE_PID = 1, LAST_DEVICE_PID = 500, FIRST_CUSTOM_PID = 501, FIRST_HOST_PID = 701 };

typedef struct {
    uint32_t pid;
    StrId name;
    bool has_dma; /* Flows that both start and end in one of its slices are transfers, which show only on request. */
} XProcess;

/* One for each track of the profile. */
typedef struct {
    uint32_t pid, tid;
    uint32_t plane;
    StrId unit; /* A counter's. */
    bool counts_integers;
} XTrack;

enum { FLOW_IN = 1, FLOW_OUT = 2, FLOW_THROUGH = 3 };

typedef struct {
    uint64_t id;
    uint32_t slice;
    uint8_t direction, context;
    bool is_async;  /* The slice then belongs to no thread. */
    bool is_stored; /* The id is the file's, and so the same on every host. */
} XFlowEnd;

/* An argument that no stored event has. Each list ends in one of the type VALUE_ABSENT. */
typedef struct {
    const char *key;
    ValueType type; /* Text is a StrId. VALUE_BYTES stands for all arguments of the event that is stored there. */
    uint64_t bits;
} XNote;

typedef struct {
    uint64_t at : 48; /* Where the event is stored in its plane; or else its first note. */
    uint64_t is_stored : 1, names_step : 1, tells_if_eager : 1, is_eager : 1, has_flow : 1;
} XOrigin;

typedef VEC(XNote) XNotes;

typedef struct {
    const char *path; /* Set only by `xspace_fill_profile`. */
    int64_t zero_ps;  /* The profile's origin, as the file counts. */
    bool was_grouped, has_tpu;
    VEC(XProcess) processes;
    VEC(XTrack) tracks;
    VEC(XFlowEnd) flow_ends; /* By slice. Of several, the last counts. */
    VEC(XOrigin) origins;    /* One for each slice. */
    XNotes notes;
} XTrace;

/* Fills only the capture, devices, tracks, slices and counters of an empty profile. The trace lives in its arena. */
bool xspace_fill_trace(XSpace *space, Profile *profile, XTrace *trace, Notices *notices, Error *err);

/* ---- arguments.c ---- */

typedef struct {
    Str key;
    ValueType type; /* From VALUE_REAL to VALUE_BYTES, which has no value here. */
    uint64_t bits;
    Str text; /* It may not be UTF-8. */
} XArgument;

typedef VEC(XArgument) XArguments;

/* Replaces `arguments` by those of a slice. `space` is the same file, newly opened, and they borrow from it. */
void xtrace_arguments(const XTrace *trace, const Profile *profile, uint32_t slice, XSpace *space, Arena *arena,
                      XArguments *arguments);

/* Adds the argument `long_name` of every kind of slice that has one. The space's planes must be open. */
void xtrace_long_names(const XTrace *trace, const Profile *profile, const XSpace *space, Arena *arena,
                       XArguments *names);
