/* An HloProto in protobuf's JSON mapping. */
#include <ctype.h>
#include <math.h>

#include "codec/base64.h"
#include "codec/json_write.h"
#include "import/hlo/message.h"
#include "import/hlo/schema.h"
#include "import/hlo/tokens.h"

static void write_message(Buffer *out, Str message, const Schema *schema);

static void write_base64(Buffer *out, Str bytes)
{
    buffer_char(out, '"');
    base64_write(out, bytes);
    buffer_text(out, "\",");
}

static void write_real(Buffer *out, double value, RealWidth width)
{
    if (isfinite(value)) {
        token_real(out, value, width);
        buffer_char(out, ',');
    } else {
        json_quoted_special(out, value);
    }
}

static void write_value(Buffer *out, const SchemaField *field, uint64_t bits, Str bytes)
{
    Str word = field->type == SCHEMA_ENUM ? schema_enum_name(field->values, (int32_t)bits) : str_of("");
    if (field->message)
        write_message(out, bytes, field->message);
    else if (field->type == SCHEMA_STRING || word.len)
        json_string(out, word.len ? word : bytes);
    else if (field->type == SCHEMA_BYTES)
        write_base64(out, bytes);
    else if (field->type == SCHEMA_BOOL)
        json_bool(out, bits);
    else if (field->type == SCHEMA_FLOAT)
        write_real(out, float_of_bits((uint32_t)bits), REAL_FLOAT);
    else if (field->type == SCHEMA_DOUBLE)
        write_real(out, double_of_bits(bits), REAL_DOUBLE);
    else if (field->type == SCHEMA_INT64)
        json_quoted_int(out, (int64_t)bits);
    else if (field->type == SCHEMA_UINT64)
        json_quoted_uint(out, bits);
    else
        json_int(out, field->type == SCHEMA_UINT32 ? (int64_t)(uint32_t)bits : (int32_t)bits);
}

static void write_map(Buffer *out, Str message, uint32_t number, const Schema *entry_schema)
{
    Arena scratch = {0};
    PartList entries = message_sorted_map(&scratch, message, number);
    json_open(out, '{');
    FOR_EACH (entry, &entries) {
        write_value(out, &entry_schema->fields[1], (uint64_t)message_int(*entry, 1), message_bytes(*entry, 1));
        out->at[out->len - 1] = ':';
        write_value(out, &entry_schema->fields[2], 0, message_bytes(*entry, 2));
    }
    json_close(out, '}');
    arena_free(&scratch);
}

static void write_list(Buffer *out, Str message, uint32_t number, const SchemaField *field)
{
    json_open(out, '[');
    if (schema_may_be_packed(field))
        for (Integers item = message_scalars(message, schema_tag(field, number)); integers_next(&item);)
            write_value(out, field, (uint64_t)item.value, str_of(""));
    else
        for (Parts part = message_parts(message, number); parts_next(&part);)
            write_value(out, field, 0, part.bytes);
    json_close(out, ']');
}

static void write_key(Buffer *out, const char *name)
{
    buffer_char(out, '"');
    for (const char *c = name; *c; c++)
        if (*c != '_')
            buffer_char(out, c > name && c[-1] == '_' ? (char)toupper((unsigned char)*c) : *c);
    buffer_text(out, "\":");
}

/* A field is written where it first stands, with all that follows of it. */
static void write_message(Buffer *out, Str message, const Schema *schema)
{
    uint64_t written[SCHEMA_MOST_FIELDS / 64] = {0};
    assert(schema->count <= SCHEMA_MOST_FIELDS);
    json_open(out, '{');

    Arena scratch = {0};
    Wire wire = wire_over(message_in_order(&scratch, message));
    WireField value;
    for (const uint8_t *start = wire.at; wire_next(&wire, &value); start = wire.at) {
        uint32_t number = value.tag >> 3;
        const SchemaField *field = schema_field(schema, value.tag);
        bool fits = value.tag == schema_tag(field, number) || (field->is_repeated && value.tag == TAG_BYTES(number));
        if (!field->name || !fits || written[number / 64] >> number % 64 & 1)
            continue;

        Str rest = {(const char *)start, (size_t)(wire.end - start)};
        written[number / 64] |= UINT64_C(1) << number % 64;
        write_key(out, field->name);
        if (field->type == SCHEMA_MAP)
            write_map(out, rest, number, field->message);
        else if (field->is_repeated)
            write_list(out, rest, number, field);
        else
            write_value(out, field, value.scalar, value.payload);
    }
    json_close(out, '}');
    arena_free(&scratch);
}

void hlo_proto_json(Str hlo_proto, Buffer *out)
{
    write_message(out, hlo_proto, hlo_proto_schema);
    json_finish(out);
}
