#include "analysis/derived.h"

#include <strings.h>

static const Field collective_fields[] = {
    ID_FIELD,
    {"number", FIELD_INT, offsetof(CollectivePart, number), "The same for all ranks' parts in one collective"},
    {"op_id", FIELD_REF, offsetof(CollectivePart, op), "ops.id"},
    {"device_id", FIELD_REF, offsetof(CollectivePart, device), "devices.id"},
    {"rank", FIELD_INT, offsetof(CollectivePart, rank), "captures.rank; without one, devices.id"},
    {"name", FIELD_TEXT, offsetof(CollectivePart, name), "As in ops"},
    {"type", FIELD_TEXT, offsetof(CollectivePart, type), "Likewise"},
    {"comm_group", FIELD_TEXT, offsetof(CollectivePart, group), "Likewise"},
    SPAN_FIELDS(CollectivePart),
    {"bytes", FIELD_INT, offsetof(CollectivePart, bytes), "The size of its data"},
    {"ranks", FIELD_INT, offsetof(CollectivePart, ranks), "How many of the profile's ranks took part"},
    {"last_rank", FIELD_INT, offsetof(CollectivePart, last_rank), "Who arrived last; NULL when only one rank is known"},
    {"wait_ps", FIELD_INT, offsetof(CollectivePart, wait_ps), "How long this rank waited for that one"},
    {"transfer_ps", FIELD_INT, offsetof(CollectivePart, transfer_ps),
     "The rest: the time that the last rank spent in it"},
    {"gb_per_s", FIELD_AMOUNT, offsetof(CollectivePart, gigabytes_per_s),
     "bytes over transfer_ps, or over dur_ps for one rank"},
};

static const Field path_fields[] = {
    ID_FIELD,
    {"device_id", FIELD_REF, offsetof(PathPart, device), "devices.id"},
    {"step", FIELD_INT, offsetof(PathPart, step), "steps.number"},
    SPAN_FIELDS(PathPart),
    {"exposed_ps", FIELD_INT, offsetof(PathPart, exposed_ps),
     "dur_ps, less what other work hides of a collective or a copy"},
    {"op_id", FIELD_REF, offsetof(PathPart, op), "ops.id; NULL while the path is on the host"},
};

static const Field stall_fields[] = {
    ID_FIELD,
    {"device_id", FIELD_REF, offsetof(Stall, device), "devices.id"},
    {"step", FIELD_INT, offsetof(Stall, step), "steps.number"},
    SPAN_FIELDS(Stall),
    {"cause", FIELD_TEXT, offsetof(Stall, cause),
     "host_code, data_loader, gc, sync, compilation, launching, copying, allocating, waiting or untraced"},
    {"subject", FIELD_TEXT, offsetof(Stall, subject), "The range, function or operator that the host was in"},
    {"detail", FIELD_TEXT, offsetof(Stall, detail), "What ran inside that, or what called it"},
    {"idle", FIELD_INT, offsetof(Stall, is_idle), "1, or 0 when work that nothing waited for ran meanwhile"},
    {"next_op_id", FIELD_REF, offsetof(Stall, next_op), "ops.id of what ended the wait"},
};

static const StoreSchema *const collectives_schema =
    SCHEMA("collectives", CollectivePart, collective_fields, "Each rank's part in each collective");
static const StoreSchema *const path_schema =
    SCHEMA("critical_path", PathPart, path_fields, "The chain of work that decided how long each device's steps took");
static const StoreSchema *const stalls_schema =
    SCHEMA("stalls", Stall, stall_fields, "When a device waited, by what the host was doing");

Derivation derivation_for(const char *table)
{
    if (strcasecmp(table, collectives_schema->name) == 0)
        return DERIVED_COLLECTIVES;
    return strcasecmp(table, path_schema->name) == 0 || strcasecmp(table, stalls_schema->name) == 0 ? DERIVED_PATH
                                                                                                    : DERIVED_NONE;
}

Detail derivation_detail(Derivation derivation)
{
    return derivation & DERIVED_PATH ? DETAIL_RECORDED : DETAIL_DEVICES;
}

typedef struct {
    Arena *arena;
    Derived derived;
} Deriving;

static void keep_rows(void *context, const DeviceTime *time)
{
    Deriving *deriving = context;
    FOR_EACH (part, &time->path)
        *VEC_ADD(deriving->arena, &deriving->derived.critical_path) = *part;
    FOR_EACH (stall, &time->stalls)
        *VEC_ADD(deriving->arena, &deriving->derived.stalls) = *stall;
}

Derived derive(Arena *arena, const Profile *profile, Derivation wanted)
{
    Deriving deriving = {.arena = arena};
    if (wanted & DERIVED_COLLECTIVES)
        deriving.derived.collectives = collective_parts(arena, profile);
    if (wanted & DERIVED_PATH)
        device_times(profile, keep_rows, &deriving);
    return deriving.derived;
}

Stores stores_with_derived(Arena *arena, const Profile *profile, Derived derived)
{
    Stores stores = profile_stores(profile, arena);
    *VEC_ADD(arena, &stores) = (Store){collectives_schema, derived.collectives.at, derived.collectives.count};
    *VEC_ADD(arena, &stores) = (Store){path_schema, derived.critical_path.at, derived.critical_path.count};
    *VEC_ADD(arena, &stores) = (Store){stalls_schema, derived.stalls.at, derived.stalls.count};
    return stores;
}
