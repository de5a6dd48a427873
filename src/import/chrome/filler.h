/* filler.h: what the stages of the Chrome importer share. In order, they are:
 *
 *     lanes.c      names each process and thread, and has its dialect say what each site means
 *     slices.c     lays the slices out by track and time
 *     links.c      joins launches to device work, and binds flows
 *     callers.c    finds the operator, scope and source line around each of the host's slices
 *     to_profile.c makes the operators, again through the dialects, and the memory and counters
 *     steps.c      makes the steps
 */
#pragma once
#include "base/text.h"
#include "import/chrome/chrome.h"

typedef enum {
    ARG_NAME = 1,
    ARG_LABELS,
    ARG_CORRELATION,
    ARG_DEVICE,
    ARG_BYTES,
    ARG_FLOPS,
    ARG_OCCUPANCY,
    ARG_SHAPES,
    ARG_TYPES,
    ARG_COLLECTIVE,
    ARG_GROUP,
    ARG_ELEMENTS,
    ARG_OUTPUT_ELEMENTS,
    ARG_ELEMENT_TYPE,
    ARG_ALLOCATED,
    ARG_RESERVED,
    ARG_DEVICE_TYPE,
    ARG_MODULE,
    ARG_INSTRUCTION,
    ARG_CATEGORY,
    ARG_FRAMEWORK_OP,
    ARG_SOURCE,
    ARG_COPY_DETAILS,
    ARG_STEP,
    ARG_TASK_TYPE,
    ARG_STREAM,
} ArgumentKey;

typedef enum {
    ROLE_NONE, /* Its events are left out. */
    ROLE_PLAIN,
    /* On the host: */
    ROLE_CALL,     /* Of a runtime. It may launch device work. */
    ROLE_OPERATOR, /* Of a framework. */
    ROLE_WRAPPER,  /* It runs operators, as the autograd engine does. */
    ROLE_RANGE,    /* It names a scope. */
    ROLE_LINE,     /* A Python frame of the user's own code. */
    ROLE_STEP,
    ROLE_HOST_WORK, /* An operator of the model that a thread runs. */
    ROLE_MEMORY,
    /* On a device: */
    ROLE_WORK,
    ROLE_PART, /* Of a collective. */
    ROLE_DEVICE_STEP,
} Role;

typedef struct Dialect Dialect;

typedef struct {
    Str name, label;
    int64_t number; /* Or NO_VALUE. */
    uint32_t file;
    const Dialect *dialect;
} Process;

typedef struct {
    uint32_t process;
    Str name;
    int64_t number; /* Or NO_VALUE. */
    uint32_t track; /* That flows bind to. */
} Lane;

/* What the events of a site mean. */
typedef struct {
    Role role;
    uint32_t lane, track, device;
    StrId name, category;
    StrId label; /* A range's part of a scope, a frame's file and line, a collective's group, or what is stepping. */
} Meaning;

typedef struct {
    uint32_t outer_op; /* The innermost around it: a slice of this capture, or NO_ROW. */
    uint32_t forward;  /* In a backward pass, the operator that it undoes. */
    StrId scope, source;
} Caller;

/* Slices are numbered from `first_slice` in the arrays here. */
typedef struct {
    const ChromeTrace *trace;
    const TraceLog *log;
    Profile *profile;
    Arena scratch;
    uint32_t capture;
    size_t first_device, first_track, first_slice, first_flow, first_op;
    size_t known_device_end; /* The devices from the first up to here were in the profile before the trace was. */
    int64_t shift_ns;
    const Dialect *dialect; /* Of the capture as a whole. */
    bool has_accelerator;
    bool has_one_device; /* It is known already, perhaps by another number. */

    VEC(Process) processes;
    VEC(Lane) lanes;
    Meaning *meanings;
    Map tracks, memo, scopes;
    StrId backward;
    StrId *strings; /* For each of the log's, the profile's plus one. */

    Slice *slices;
    size_t slice_count;
    uint32_t *track_starts;
    uint32_t *events, *parents;  /* Of each slice. */
    uint32_t *launches, *causes; /* The call and the operator behind a slice, plus one. */
    Caller *callers;
    VEC(uint32_t) marks; /* The slices of steps. */
    Map parts;           /* The streams and times at which parts of collectives ran. */
} Filler;

struct Dialect {
    const char *format;

    /* Sets the role, the track and the category. `first` is the site's first event. */
    void (*explain)(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning);

    /* Completes an operator that has its times, name and device. It is none if it is left without a kind. */
    void (*describe)(Filler *filler, uint32_t slice, Op *op);

    /* What needs all the operators; or NULL. */
    void (*finish)(Filler *filler);
};

extern const Dialect kineto_dialect, xla_dialect, ascend_dialect;

/* ---- Reading ---- */

static inline Str filler_text(const Filler *filler, StrId logged)
{
    return interned(&filler->log->strings, logged);
}

static inline const TraceSite *filler_site(const Filler *filler, const TraceEvent *event)
{
    return &filler->log->sites.at[event->site];
}

static inline const TraceEvent *event_of_slice(const Filler *filler, uint32_t slice)
{
    return &filler->log->events.at[filler->events[slice]];
}

static inline const Meaning *meaning_of_slice(const Filler *filler, uint32_t slice)
{
    return &filler->meanings[event_of_slice(filler, slice)->site];
}

static inline Str name_of_slice(const Filler *filler, uint32_t slice)
{
    return profile_text(filler->profile, filler->slices[slice].name);
}

static inline const Process *process_of(const Filler *filler, const Lane *lane)
{
    return &filler->processes.at[lane->process];
}

static inline int64_t filler_time(const Filler *filler, const TraceEvent *event)
{
    int64_t ns = MAX(-PROFILE_REACH_NS / 2, MIN(event->start_ns + filler->shift_ns, PROFILE_REACH_NS / 2));
    return ns * 1000 + event->start_rest_ps;
}

/* The log's id of an argument's text, or STR_EMPTY. */
static inline StrId argument_id(const Filler *filler, const TraceEvent *event, ArgumentKey key)
{
    const TraceArgument *argument = trace_argument(filler->log, event, (uint8_t)key);
    return argument ? argument->text : STR_EMPTY;
}

static inline Str argument_text(const Filler *filler, const TraceEvent *event, ArgumentKey key)
{
    return filler_text(filler, argument_id(filler, event, key));
}

/* Or NO_VALUE. */
static inline int64_t argument_integer(const Filler *filler, const TraceEvent *event, ArgumentKey key)
{
    const TraceArgument *argument = trace_argument(filler->log, event, (uint8_t)key);
    return argument && fabs(argument->number) < 9e18 ? (int64_t)argument->number : NO_VALUE;
}

/* ---- lanes.c ---- */

StrId filler_keep(Filler *filler, Str text);
StrId filler_word(Filler *filler, const char *text);

/* The profile's id for a string of the log. */
StrId filler_string(Filler *filler, StrId logged);

/* What `derive` makes of a string of the log. It is worked out once. */
typedef enum {
    MEMO_TENSORS,
    MEMO_COLLECTIVE,
    MEMO_TYPE,
    MEMO_SCOPE,
    MEMO_STEM,
    MEMO_TASK_TYPE,
    MEMO_TASK_SCOPE
} MemoKind;
StrId filler_derive(Filler *filler, MemoKind kind, StrId logged, Str (*derive)(Arena *arena, Str text));

/* These add it if it is new. Tracks with a number go by that, and the others by their name. */
uint32_t filler_device(Filler *filler, const char *name, const char *vendor, int64_t number);
uint32_t filler_track(Filler *filler, uint32_t device, Kind kind, int64_t number, Str name);
uint32_t filler_thread(Filler *filler, const Lane *lane);

void explain_sites(Filler *filler);

/* ---- The other stages ---- */

void lay_out_slices(Filler *filler);
void link_slices(Filler *filler);
void find_callers(Filler *filler);
void add_steps(Filler *filler);

/* The innermost slice of a track that holds a time, or NO_ROW. */
uint32_t slice_around(const Filler *filler, uint32_t track, int64_t time_ps);

/* The first that starts at or after it, or NO_ROW. */
uint32_t slice_from(const Filler *filler, uint32_t track, int64_t time_ps);

/* Gives an operator the scope and source of what launched it. Returns the framework's operator, or NO_ROW. */
uint32_t describe_caller(Filler *filler, uint32_t slice, Op *op);

/* ---- kineto.c, whose host events torch_npu shares ---- */

void explain_torch_host(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning);
void kineto_describe_capture(Filler *filler);
void kineto_add_memory(Filler *filler, const TraceEvent *event);

/* ---- tensors.c ---- */

/* From Kineto's "[[8, 64], []]" and "["float", "Scalar"]" to the model's "8,64;" and "float;Scalar". */
Str tensor_list(Arena *arena, Str written);

/* Or NO_VALUE. */
int64_t tensor_bytes(int64_t elements, Str type);
int64_t first_tensor_bytes(Str shapes, Str types);

/* Sets the FLOPs and bytes of a matrix product from its type and inputs; false for other operators. */
bool count_product(const Profile *profile, Op *op);

/* ---- ascend.c ---- */

bool ascend_owns(const Process *process);
void ascend_add_memory(Filler *filler, const Meaning *counter, int64_t time_ps, double kib);
