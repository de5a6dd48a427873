/* derived.h: the results of analyses as tables, beside the model's own. */
#pragma once
#include "analysis/collectives.h"
#include "analysis/device_time.h"

/* Any sum of these. */
typedef enum { DERIVED_NONE = 0, DERIVED_COLLECTIVES = 1, DERIVED_PATH = 2 } Derivation;

typedef struct {
    CollectiveParts collectives;
    VEC(PathPart) critical_path; /* By device, then time. */
    VEC(Stall) stalls;           /* Likewise. */
} Derived;

/* What a table needs derived; and the detail of the profile that this needs. */
Derivation derivation_for(const char *table);
Detail derivation_detail(Derivation derivation);

Derived derive(Arena *arena, const Profile *profile, Derivation wanted);

/* The model's tables and then the derived ones. */
Stores stores_with_derived(Arena *arena, const Profile *profile, Derived derived);
