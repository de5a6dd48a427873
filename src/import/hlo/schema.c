#include "import/hlo/schema.h"

#include <math.h>

#include "base/text.h"
#include "import/hlo/facts.h"
#include "import/hlo/message.h"
#include "import/hlo/tokens.h"

/* Protobuf's own limit. It also bounds every recursion over shapes, literals and shardings. */
enum { MOST_DEPTH = 100 };

Str schema_enum_name(SchemaEnum values, int64_t value)
{
    Str rest = str_of(value < 0 ? "" : schema_enum_names[values]);
    for (; value > 0 && rest.len; value--)
        str_split(&rest, ' ');
    return str_split(&rest, ' ');
}

const SchemaField *schema_field(const Schema *schema, uint32_t tag)
{
    static const SchemaField unknown = {0};
    return tag >> 3 < schema->count ? &schema->fields[tag >> 3] : &unknown;
}

static uint32_t wire_type_of(SchemaType type)
{
    return type >= SCHEMA_STRING   ? WIRE_BYTES
           : type == SCHEMA_DOUBLE ? WIRE_FIXED64
           : type == SCHEMA_FLOAT  ? WIRE_FIXED32
                                   : WIRE_VARINT;
}

uint32_t schema_tag(const SchemaField *field, uint32_t number)
{
    return number << 3 | wire_type_of(field->type);
}

/* ---- Checking ---- */

typedef struct {
    const char *start;
    Error *err;
} Check;

static bool is_utf8(Str text)
{
    if (str_is_ascii(text))
        return true;

    while (text.len)
        if (utf8_take(&text) == UTF8_INVALID)
            return false;
    return true;
}

static bool is_whole_list(Str packed, SchemaType type)
{
    if (wire_type_of(type) != WIRE_VARINT)
        return packed.len % (type == SCHEMA_DOUBLE ? 8 : 4) == 0;

    Wire wire = wire_over(packed);
    for (uint64_t value; wire.at != wire.end;)
        if (!(wire.at = wire_varint(wire.at, wire.end, &value)))
            return false;
    return true;
}

static bool refuse(const Check *check, const char *at, const char *name, const char *cause)
{
    return error_set(check->err, STATUS_INVALID, "byte %td: %s %s", at - check->start, name, cause);
}

static bool check_message(const Check *check, Str message, const SchemaField *holder, int depth)
{
    if (depth > MOST_DEPTH)
        return refuse(check, message.at, holder->name, "is nested too deeply");

    Wire wire = wire_over(message);
    for (WireField field; wire_next(&wire, &field);) {
        if ((field.tag & 7) != WIRE_BYTES)
            continue;

        const SchemaField *known = schema_field(holder->message, field.tag);
        if (known->message && !check_message(check, field.payload, known, depth + 1))
            return false;
        if (known->type == SCHEMA_STRING && !is_utf8(field.payload))
            return refuse(check, field.payload.at, known->name, "is not UTF-8");
        if (schema_may_be_packed(known) && !is_whole_list(field.payload, known->type))
            return refuse(check, field.payload.at, known->name, "ends inside a number");
    }
    return !wire.damaged || refuse(check, (const char *)wire.at, holder->name, "holds a broken field");
}

bool hlo_proto_check(Str hlo_proto, Error *err)
{
    SchemaField top = {.name = "the proto", .message = hlo_proto_schema};
    return check_message(&(Check){hlo_proto.at, err}, hlo_proto, &top, 0);
}

/* ---- Text format ---- */

static void write_message(Buffer *out, Str message, const Schema *schema, size_t depth);

static void write_scalar(Buffer *out, const SchemaField *field, uint64_t bits)
{
    Str word = field->type == SCHEMA_ENUM   ? schema_enum_name(field->values, (int32_t)bits)
               : field->type == SCHEMA_BOOL ? str_of(bits ? "true" : "false")
                                            : str_of("");
    if (word.len)
        buffer_str(out, word);
    else if (field->type == SCHEMA_FLOAT && fpclassify(float_of_bits((uint32_t)bits)) == FP_SUBNORMAL)
        buffer_printf(out, "%.9g", float_of_bits((uint32_t)bits));
    else if (field->type == SCHEMA_FLOAT)
        token_real(out, float_of_bits((uint32_t)bits), REAL_FLOAT);
    else if (field->type == SCHEMA_DOUBLE)
        token_real(out, double_of_bits(bits), REAL_DOUBLE);
    else if (field->type == SCHEMA_UINT32 || field->type == SCHEMA_UINT64)
        buffer_uint(out, field->type == SCHEMA_UINT32 ? (uint32_t)bits : bits);
    else
        buffer_int(out, field->type == SCHEMA_INT64 ? (int64_t)bits : (int32_t)bits);
}

static void write_field(Buffer *out, const SchemaField *field, const WireField *value, size_t depth)
{
    buffer_repeat(out, ' ', 2 * depth);
    buffer_text(out, field->name);
    buffer_text(out, field->message ? " {\n" : ": ");

    if (field->message) {
        write_message(out, value->payload, field->message, depth + 1);
        buffer_repeat(out, ' ', 2 * depth);
        buffer_char(out, '}');
    } else if (field->type >= SCHEMA_STRING) {
        token_quoted(out, value->payload);
    } else {
        write_scalar(out, field, value->scalar);
    }
    buffer_char(out, '\n');
}

/* Entries come in the order of their keys. */
static void write_map(Buffer *out, Str message, uint32_t number, const SchemaField *field, size_t depth)
{
    Arena scratch = {0};
    PartList entries = message_sorted_map(&scratch, message, number);
    FOR_EACH (entry, &entries)
        write_field(out, field, &(WireField){.payload = *entry}, depth);
    arena_free(&scratch);
}

static void write_message(Buffer *out, Str message, const Schema *schema, size_t depth)
{
    bool wrote_map = false; /* No message has two. */
    Arena scratch = {0};
    Wire wire = wire_over(message_in_order(&scratch, message));
    WireField value;

    for (const uint8_t *start = wire.at; wire_next(&wire, &value); start = wire.at) {
        const SchemaField *field = schema_field(schema, value.tag);
        uint32_t number = value.tag >> 3, tag = schema_tag(field, number);

        if (schema_may_be_packed(field)) {
            Str alone = {(const char *)start, (size_t)(wire.at - start)};
            for (Integers item = message_scalars(alone, tag); integers_next(&item);)
                write_field(out, field, &(WireField){.scalar = (uint64_t)item.value}, depth);
        } else if (field->type == SCHEMA_MAP) {
            if (!wrote_map)
                write_map(out, message, number, field, depth);
            wrote_map = true;
        } else if (field->name && value.tag == tag) {
            write_field(out, field, &value, depth);
        }
    }
    arena_free(&scratch);
}

void hlo_proto_text(Str hlo_proto, Buffer *out)
{
    write_message(out, hlo_proto, hlo_proto_schema, 0);
}
