/* host_roles.h: what a slice on a host thread is, told from its category and its name. */
#pragma once
#include "model/profile.h"

typedef enum {
    ROLE_UNKNOWN,
    ROLE_NONE,     /* It only holds others, as a thread pool's task or a library's Python frame does. */
    ROLE_STEP,     /* Likewise, and its thread drives the job. */
    ROLE_RANGE,    /* The user named it. */
    ROLE_FUNCTION, /* A Python frame of the user's. */
    ROLE_OPERATOR, /* The framework's or the runtime's own work. */
    ROLE_DISPATCH, /* Likewise, and it runs a program, even if other threads do the launching. */
    ROLE_DATA_LOADER,
    ROLE_GC,
    ROLE_SYNC,
    ROLE_COMPILATION,
    ROLE_COPY,
    ROLE_ALLOCATION,
} HostRole;

HostRole host_role(Str category, Str name);

/* Whether a slice with this role matters on a thread that launches nothing: the job then waits for it elsewhere. */
bool host_role_holds_up_others(HostRole role, Str name);

/* Whether a range's name suggests that it reads input. */
bool host_name_suggests_input(Str name);
