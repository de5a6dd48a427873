/* request.h: why one request to an LLM server took as long as it did. */
#pragma once
#include "analysis/findings.h"

typedef enum {
    PHASE_TOKENIZE,
    PHASE_QUEUE,
    PHASE_CACHE_WAIT,
    PHASE_FIRST_TOKEN,
    PHASE_TRANSFER,
    PHASE_EVICTED,
    PHASE_INTERRUPTED, /* Other requests' prompts were read while it generated. */
    PHASE_GENERATE,
    REQUEST_PHASES,
} RequestPhase;

const char *request_phase_name(RequestPhase phase);
const char *request_phase_label(RequestPhase phase);

typedef struct {
    const Request *request;
    double own_ps[REQUEST_PHASES], usual_ps[REQUEST_PHASES]; /* The latter are the medians of complete requests. */
    double usual_latency_ps;
    size_t faster, complete; /* Among the other requests. */

    RequestPhase worst; /* Where it lost most against the median; if it lost nothing, where it spent most. */
    const char *verdict, *advice, *sql;
} RequestStory;

/* `name` is the request's id, or a part of it that no other has. The story borrows from the profile. */
bool request_story(Arena *arena, const Profile *profile, const char *name, RequestStory *story, Error *err);
