/* What says which devices take part: shardings, meshes, replica groups and pairs. XLA saves these in the normal
 * form that it prints, so they are shown as they are stored. */
#include "import/hlo/print_values.h"
#include "import/hlo/tokens.h"

enum {
    SHARDING_TYPE = 1,
    SHARDING_DIMS = 3,
    SHARDING_DEVICES,
    SHARDING_PARTS,
    SHARDING_LAST_IS_REPLICATED,
    SHARDING_METADATA,
    SHARDING_LAST_DIMS,
    SHARDING_RESHAPE,
    SHARDING_TRANSPOSE,
    SHARDING_IS_GROUP,
    SHARDING_GROUP,
    SHARDING_GROUP_IS_LIKE,
    SHARDING_NAMED
};
enum { KIND_REPLICATED, KIND_MAXIMAL, KIND_TUPLE, KIND_TILED, KIND_UNREDUCED = 6 };
enum { NAMED_MESH = 2, NAMED_DIMS, NAMED_REPLICATED, NAMED_UNREDUCED, NAMED_METADATA, NAMED_MANUAL, NAMED_REDUCTION };
enum { MESH_AXES = 1, MESH_DEVICES, MESH_IOTA };

/* As in "[2,4]T(1,0)". The permutation is the field after the sizes. */
static void write_iota(Buffer *out, Str message, uint32_t sizes)
{
    buffer_char(out, '[');
    message_join(out, message, sizes);
    buffer_char(out, ']');
    if (message_integer_count(message, sizes) > 1) {
        buffer_text(out, "T(");
        message_join(out, message, sizes + 1);
        buffer_char(out, ')');
    }
}

/* ---- Meshes ---- */

static void write_axis_name(Buffer *out, Str axis)
{
    buffer_char(out, '\'');
    token_plain(out, message_bytes(axis, 1));
    buffer_char(out, '\'');
}

static PartList print_mesh(HloPrinter *printer, Str mesh)
{
    Buffer *out = printer->out;
    PartList axes = message_part_list(&printer->scratch, mesh, MESH_AXES);
    bool is_listed = message_integer_count(mesh, MESH_DEVICES) != 0;
    if (!axes.count && is_listed) {
        buffer_printf(out, "maximal_mesh[device_id=%lld]", (long long)message_first_integer(mesh, MESH_DEVICES));
        return axes;
    }

    buffer_text(out, "mesh[");
    for (size_t i = 0; i < axes.count; i++) {
        token_comma(out, i, ",");
        write_axis_name(out, axes.at[i]);
        buffer_printf(out, "=%lld", (long long)message_int(axes.at[i], 2));
    }
    buffer_char(out, ']');

    if (is_listed || message_integer_count(message_bytes(mesh, MESH_IOTA), 1) > 1) {
        buffer_text(out, ", device_ids=(");
        if (is_listed)
            message_join(out, mesh, MESH_DEVICES);
        else
            write_iota(out, message_bytes(mesh, MESH_IOTA), 1);
        buffer_char(out, ')');
    }
    return axes;
}

static void print_axes(HloPrinter *printer, const PartList *mesh, Parts axis, const char *comma)
{
    while (printer->out->len <= printer->limit && parts_next(&axis)) {
        uint64_t index = (uint64_t)message_int(axis.bytes, 1);
        token_comma(printer->out, axis.index, comma);
        write_axis_name(printer->out, index < mesh->count ? mesh->at[index] : str_of(""));

        Str piece = message_bytes(axis.bytes, 2);
        if (piece.len)
            buffer_printf(printer->out, ":(%lld)%lld", (long long)message_int(piece, 1),
                          (long long)message_int(piece, 2));
    }
}

/* ---- Shardings ---- */

static void print_metadata_list(HloPrinter *printer, const char *key, Str holder, uint32_t field, bool may_be_bare)
{
    size_t count = printer->style.metadata ? message_part_count(holder, field) : 0;
    if (!count)
        return;

    bool is_bare = may_be_bare && count == 1;
    buffer_text(printer->out, key);
    for (Parts item = message_parts(holder, field); parts_next(&item);) {
        buffer_text(printer->out, is_bare ? "" : item.index ? ", {" : "{");
        hlo_print_metadata(printer, item.bytes);
        buffer_text(printer->out, is_bare ? "" : "}");
    }
    buffer_char(printer->out, '}');
}

static void print_axis_set(HloPrinter *printer, const PartList *mesh, Str named, uint32_t field, const char *key)
{
    size_t count = message_part_count(named, field);
    if (!count)
        return;

    int64_t reduction = field == NAMED_UNREDUCED ? message_int(named, NAMED_REDUCTION) : 0;
    bool is_all = field != NAMED_REPLICATED && count == mesh->count && !message_has(named, NAMED_DIMS);
    buffer_printf(printer->out, ", %s%s", key, is_all && !reduction ? "" : "=");
    if (reduction)
        token_lower_case(printer->out, schema_enum_name(ENUM_REDUCTION_OP, reduction));
    if (!is_all) {
        buffer_char(printer->out, '{');
        print_axes(printer, mesh, message_parts(named, field), ", ");
        buffer_char(printer->out, '}');
    }
}

static void print_named(HloPrinter *printer, Str named)
{
    Buffer *out = printer->out;
    Str mesh_proto = message_bytes(named, NAMED_MESH);
    PartList mesh = print_mesh(printer, mesh_proto);

    size_t whole = MAX(message_part_count(named, NAMED_UNREDUCED), message_part_count(named, NAMED_MANUAL));
    if (message_has(named, NAMED_DIMS) || message_has(named, NAMED_REPLICATED) || (whole && whole != mesh.count)) {
        buffer_text(out, ", [");
        for (Parts dim = message_parts(named, NAMED_DIMS); parts_next(&dim);) {
            buffer_text(out, dim.index ? ", {" : "{");
            print_axes(printer, &mesh, message_parts(dim.bytes, 1), ", ");
            buffer_text(out, message_int(dim.bytes, 2) ? "}" : message_has(dim.bytes, 1) ? ", ?}" : "?}");
        }
        buffer_char(out, ']');
    } else if (!whole && (mesh.count || !message_integer_count(mesh_proto, MESH_DEVICES))) {
        buffer_text(out, ", replicated");
    }

    print_axis_set(printer, &mesh, named, NAMED_REPLICATED, "replicated");
    print_axis_set(printer, &mesh, named, NAMED_UNREDUCED, "unreduced");
    print_axis_set(printer, &mesh, named, NAMED_MANUAL, "manual");
    print_metadata_list(printer, ", metadata={", named, NAMED_METADATA, false);
}

static void write_tiles(Buffer *out, Str sharding)
{
    buffer_text(out, "devices=[");
    message_join(out, sharding, SHARDING_DIMS);
    buffer_char(out, ']');
    message_join(out, sharding, SHARDING_DEVICES);
    if (message_integer_count(sharding, SHARDING_RESHAPE)) {
        buffer_text(out, "<=");
        write_iota(out, sharding, SHARDING_RESHAPE);
    }

    if (message_int(sharding, SHARDING_LAST_IS_REPLICATED))
        buffer_text(out, " last_tile_dim_replicate");
    for (Integers kind = message_integers(sharding, SHARDING_LAST_DIMS); integers_next(&kind);) {
        buffer_text(out, kind.index ? ", " : " last_tile_dims={");
        token_lower_case(out, schema_enum_name(ENUM_SHARDING_TYPE, kind.value));
    }
    if (message_integer_count(sharding, SHARDING_LAST_DIMS))
        buffer_char(out, '}');
}

static bool has_one_tile(Str sharding)
{
    for (Integers size = message_integers(sharding, SHARDING_DIMS); integers_next(&size);)
        if (size.value != 1)
            return false;
    return true;
}

static void print_numbered(HloPrinter *printer, Str sharding)
{
    Buffer *out = printer->out;
    int64_t kind = message_int(sharding, SHARDING_TYPE);
    if (kind == KIND_TILED && !has_one_tile(sharding))
        write_tiles(out, sharding);
    else
        token_lower_case(out, schema_enum_name(ENUM_SHARDING_TYPE, kind == KIND_TILED ? KIND_REPLICATED : kind));

    if (kind == KIND_MAXIMAL)
        buffer_printf(out, " device=%lld", (long long)message_first_integer(sharding, SHARDING_DEVICES));
    if (message_int(sharding, SHARDING_IS_GROUP))
        buffer_printf(out, " shard_%s %lld", message_int(sharding, SHARDING_GROUP_IS_LIKE) ? "like" : "as",
                      (long long)message_int(sharding, SHARDING_GROUP));
    print_metadata_list(printer, " metadata={", sharding, SHARDING_METADATA, true);

    /* Older programs do not say how an unreduced value is to be reduced. */
    bool is_unreduced = kind == KIND_UNREDUCED;
    for (Integers last = message_integers(sharding, SHARDING_LAST_DIMS); integers_next(&last);)
        is_unreduced |= last.value == KIND_UNREDUCED;
    if (is_unreduced && printer->style.metadata && !message_has(sharding, SHARDING_METADATA))
        buffer_text(out, " metadata={op_type=\"sdy::reduction_op\" op_name=\"SUM\"}");
}

/* An empty tuple counts as a leaf. */
static void print_for_leaves(HloPrinter *printer, Str sharding, const HloShape *shape, size_t *written)
{
    FOR_EACH (part, &shape->parts)
        print_for_leaves(printer, sharding, *part, written);

    if (!shape->parts.count && printer->out->len <= printer->limit) {
        token_numbered_comma(printer->out, (*written)++);
        hlo_print_sharding(printer, sharding, NULL);
    }
}

void hlo_print_sharding(HloPrinter *printer, Str sharding, const HloShape *shape)
{
    buffer_char(printer->out, '{');
    if (message_int(sharding, SHARDING_TYPE) == KIND_TUPLE) {
        for (Parts part = message_parts(sharding, SHARDING_PARTS); parts_next(&part);) {
            token_numbered_comma(printer->out, part.index);
            hlo_print_sharding(printer, part.bytes, NULL);
        }
    } else if (shape && shape->type == TYPE_TUPLE) {
        print_for_leaves(printer, sharding, shape, &(size_t){0});
    } else if (message_has(sharding, SHARDING_NAMED)) {
        print_named(printer, message_bytes(sharding, SHARDING_NAMED));
    } else {
        print_numbered(printer, sharding);
    }
    buffer_char(printer->out, '}');
}

static void print_domain_side(const Value *value, const char *key, HloField field)
{
    buffer_text(value->out, key);
    if (hlo_has(value->instruction, field))
        hlo_print_sharding(value->printer, hlo_bytes(value->instruction, field), NULL);
    else
        buffer_text(value->out, "{}");
}

/* XLA swaps the two sides when it reads them back. */
bool value_domain(const Value *value)
{
    print_domain_side(value, "{kind=\"sharding\", entry=", HLO_DOMAIN_EXIT);
    print_domain_side(value, ", exit=", HLO_DOMAIN_ENTRY);
    buffer_char(value->out, '}');
    return true;
}

/* ---- Collectives ---- */

bool value_groups(const Value *value)
{
    Buffer *out = value->out;
    if (hlo_has(value->instruction, HLO_IOTA_GROUPS)) {
        Str iota = hlo_bytes(value->instruction, HLO_IOTA_GROUPS);
        buffer_printf(out, "[%lld,%lld]<=", (long long)message_int(iota, 1), (long long)message_int(iota, 2));
        write_iota(out, iota, 3);
        return true;
    }

    if (hlo_has(value->instruction, HLO_MESH_GROUPS)) {
        Str groups = hlo_bytes(value->instruction, HLO_MESH_GROUPS);
        PartList mesh = print_mesh(value->printer, message_bytes(groups, 1));
        buffer_text(out, " {");
        print_axes(value->printer, &mesh, message_parts(groups, 2), ",");
    } else {
        uint32_t field;
        Str holder = hlo_listed_groups(value->instruction, &field);
        buffer_char(out, '{');
        for (Parts group = message_parts(holder, field); parts_next(&group);) {
            token_comma(out, group.index, ",");
            message_braced(out, group.bytes, 1);
        }
    }
    buffer_char(out, '}');
    return true;
}

bool value_pairs(const Value *value)
{
    buffer_char(value->out, '{');
    for (Parts pair = message_parts(value->message, value->number); parts_next(&pair);)
        buffer_printf(value->out, "%s{%lld,%lld}", pair.index ? "," : "", (long long)message_int(pair.bytes, 1),
                      (long long)message_int(pair.bytes, 2));
    buffer_char(value->out, '}');
    return true;
}

/* The sizes are stored in one run, and each slice has as many as the data has dimensions. */
bool value_slice_lists(const Value *value)
{
    if (!value->message.len || !value->instruction->operands.count)
        return false;

    size_t rank = MAX(hlo_shape_first(hlo_operand_shape(value->instruction, 0))->dims.count, 1);
    for (Integers size = message_integers(value->message, value->number); integers_next(&size);) {
        buffer_text(value->out, !size.index ? "{{" : size.index % rank ? "," : "},{");
        buffer_int(value->out, size.value);
    }
    buffer_text(value->out, "}}");
    return true;
}
