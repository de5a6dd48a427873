/* custom_calls.h: the work of kernels that the compiler cannot see into, as XProf 2.24 guesses it from their shapes. */
#pragma once
#include "export/xprof/operators.h"

typedef struct {
    double time_percent;  /* Of the devices' time. */
    double guessed_flops; /* Of the calls that state none, and have the shapes of a product or of attention. */
    bool has_opaque;      /* Some call's work is neither stated nor guessed. */
} CustomCalls;

/* Of the operators that the roofline lists. */
CustomCalls custom_calls_of(const OpStats *stats, Arena *arena);
