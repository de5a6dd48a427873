/* schema.h: the layout of an HloProto, for the two jobs that visit every field: checking it and printing it. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    SCHEMA_UNKNOWN,
    SCHEMA_INT32,
    SCHEMA_INT64,
    SCHEMA_UINT32,
    SCHEMA_UINT64,
    SCHEMA_BOOL,
    SCHEMA_ENUM,
    SCHEMA_FLOAT,
    SCHEMA_DOUBLE,
    SCHEMA_STRING,
    SCHEMA_BYTES,
    SCHEMA_MESSAGE,
    SCHEMA_MAP,
} SchemaType;

typedef enum {
    ENUM_PRIMITIVE_TYPE,
    ENUM_DIM_LEVEL_TYPE,
    ENUM_PROFILE_TYPE,
    ENUM_PROFILE_SOURCE,
    ENUM_COMPILATION_EVENT,
    ENUM_PROFILE_GENERATION_STRATEGY,
    ENUM_RANDOM_DISTRIBUTION,
    ENUM_FFT_TYPE,
    ENUM_SHARDING_TYPE,
    ENUM_SHARD_GROUP_TYPE,
    ENUM_REDUCTION_OP,
    ENUM_PRECISION,
    ENUM_DOT_ALGORITHM,
    ENUM_TRANSPOSE,
    ENUM_CUSTOM_CALL_SCHEDULE,
    ENUM_RANDOM_ALGORITHM,
    ENUM_PADDING_TYPE,
    ENUM_CUSTOM_CALL_API_VERSION,
    ENUM_ACCURACY_MODE,
    ENUM_TRI_STATE,
    ENUM_CONVOLUTION_KIND,
    ENUM_ALIAS_KIND,
    ENUM_MODULE_PROFILE_TYPE,
    ENUM_DEBUG_LOG_MODE,
    ENUM_HEAP_EVENT_KIND,
} SchemaEnum;

typedef struct Schema Schema;

typedef struct {
    const char *name;
    SchemaType type;
    bool is_repeated;
    SchemaEnum values;
    const Schema *message;
} SchemaField;

enum { SCHEMA_MOST_FIELDS = 256 };

struct Schema {
    const SchemaField *fields; /* By number. */
    size_t count;
};

extern const Schema *const hlo_proto_schema;
extern const char *const schema_enum_names[];

/* One without a name for a number that the schema lacks. */
const SchemaField *schema_field(const Schema *schema, uint32_t tag);

/* The tag of one value. */
uint32_t schema_tag(const SchemaField *field, uint32_t number);

static inline bool schema_may_be_packed(const SchemaField *field)
{
    return field->is_repeated && field->type < SCHEMA_STRING;
}

/* Empty for a value that has no name. */
Str schema_enum_name(SchemaEnum values, int64_t value);

/* The message in protobuf's text format, without the fields that the schema lacks. It has passed its check. */
void hlo_proto_text(Str hlo_proto, Buffer *out);

/* The same in its JSON mapping, on one line. */
void hlo_proto_json(Str hlo_proto, Buffer *out);
