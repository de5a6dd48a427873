/* host_activity.h: one answer, for each moment, to what a capture's host was doing.
 *
 * Only threads that drive a device count: those that mark steps or launch work. Where several are busy, the one whose
 * slice began last is taken to be at work, and the others to wait for it. */
#pragma once
#include "model/profile.h"

typedef struct {
    StrId cause;   /* A Kind from KIND_HOST_CODE on. */
    StrId subject; /* The user's range, else the user's Python function, else the outermost operator. */
    StrId detail;  /* What ran inside a range; or for an operator or a sync, the code that called it. */
    bool is_glue; /* Code that launches, or a brief operator that does not: among launches, it is part of their cost. */
} Doing;

typedef struct {
    int64_t start_ps, end_ps;
    int64_t since_ps; /* When the slice behind it began. */
    Doing doing;
} HostSpell;

typedef VEC(HostSpell) HostSpells;

/* The code behind a device's operator, where the framework hands its work to a thread that knows nothing of that. */
typedef struct {
    StrId range, function, operator_name;
} OpOrigin;

typedef struct {
    const OpOrigin *origins; /* For each of the profile's operators, or NULL. */
    HostSpells spells;       /* In order, without overlap. Between them nothing was traced. */
    VEC(int64_t) step_starts;
    bool is_traced;
} HostActivity;

/* One for each of the profile's captures. It needs DETAIL_RECORDED. */
HostActivity *host_activities(Arena *arena, const Profile *profile);

/* The position of the first spell that ends after `time_ps`. */
size_t host_spell_after(const HostActivity *host, int64_t time_ps);
