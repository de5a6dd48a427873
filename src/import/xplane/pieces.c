/* Continuous profiling saves an XSpace in pieces, each with dictionaries of its own. Planes of one name are joined
 * into a new message here, so that the rest of the importer knows only whole planes. */
#include "base/buckets.h"
#include "base/interner.h"
#include "base/text.h"
#include "import/xplane/stats.h"

typedef struct {
    uint32_t tag;
    Buffer entries;
    Interner names;
    VEC(uint64_t) id_by_name;
    Map name_by_id; /* Plus one. */
    uint64_t next_id;
} Dictionary;

/* A piece's ids that had to change, each to a position plus one in `new_ids`. */
typedef struct {
    Map kinds, stats;
} Renumbering;

typedef struct {
    const Renumbering *ids;
    Str bytes;
    int64_t start_ns;
} LinePiece;

typedef VEC(LinePiece) LinePieces;

typedef struct {
    XSpace *space;
    Arena arena;
    Dictionary kinds, stats;
    VEC(uint64_t) new_ids;
    Map line_numbers, plane_stats;
    VEC(LinePieces) lines;
    Buffer out;
} Joiner;

static uint64_t renumbered(const Joiner *joiner, const Map *changes, uint64_t id)
{
    uint32_t position = map_get(changes, id);
    return position ? joiner->new_ids.at[position - 1] : id;
}

static void copy_field(Buffer *out, const WireField *field)
{
    if ((field->tag & 7) == WIRE_BYTES)
        wire_put_bytes(out, field->tag >> 3, field->payload);
    else if ((field->tag & 7) != WIRE_GROUP)
        wire_put_scalar(out, field->tag, field->scalar);
}

static bool next_field(Joiner *joiner, Wire *wire, WireField *field)
{
    if (wire_next(wire, field))
        return true;
    if (wire->damaged)
        xspace_mark_damage(joiner->space, wire->at, "a plane");
    return false;
}

static void copy_stat(Joiner *joiner, const Renumbering *ids, const WireField *stat, Buffer *out)
{
    size_t opened = wire_open(out, stat->tag >> 3);
    wire_put_scalar(out, TAG_VARINT(1), renumbered(joiner, &ids->stats, leading_id(stat->payload)));

    WireField field;
    for (Wire wire = wire_over(stat->payload); next_field(joiner, &wire, &field);) {
        if (field.tag == TAG_VARINT(VALUE_REF))
            field.scalar = renumbered(joiner, &ids->stats, field.scalar);
        if (field.tag != TAG_VARINT(1))
            copy_field(out, &field);
    }
    wire_close(out, opened);
}

/* Copies all but the leading fields, which the caller writes. */
static void copy_rest(Joiner *joiner, const Renumbering *ids, Str message, uint32_t stats_tag, Buffer *out)
{
    WireField field;
    for (Wire wire = wire_over(message); next_field(joiner, &wire, &field);) {
        if (field.tag == stats_tag)
            copy_stat(joiner, ids, &field, out);
        else if (field.tag != TAG_VARINT(1) && field.tag != TAG_VARINT(2))
            copy_field(out, &field);
    }
}

/* An entry keeps its id if that is free or has its name already. Otherwise it takes the id of its name, or a new one.
 */
static void join_entry(Joiner *joiner, Dictionary *dictionary, Renumbering *ids, Map *changes, Str entry)
{
    Str value = wire_find(entry, TAG_BYTES(2)).payload;
    uint64_t id = wire_find(entry, TAG_VARINT(1)).scalar;
    StrId name = intern(&dictionary->names, wire_find(value, TAG_BYTES(2)).payload);
    bool is_new_name = name == dictionary->id_by_name.count;
    uint32_t holder = map_get(&dictionary->name_by_id, id);
    if (holder == name + 1)
        return;

    if (holder) {
        while (map_get(&dictionary->name_by_id, dictionary->next_id))
            dictionary->next_id++;

        uint64_t new_id = is_new_name || !name ? dictionary->next_id : dictionary->id_by_name.at[name];
        *VEC_ADD(&joiner->arena, &joiner->new_ids) = new_id;
        *map_at(changes, &joiner->arena, id) = (uint32_t)joiner->new_ids.count;
        id = new_id;
        if (!is_new_name && name)
            return;
    }

    if (is_new_name)
        *VEC_ADD(&joiner->arena, &dictionary->id_by_name) = id;
    *map_at(&dictionary->name_by_id, &joiner->arena, id) = name + 1;

    Buffer *out = &dictionary->entries;
    size_t opened = wire_open(out, dictionary->tag >> 3);
    wire_put_scalar(out, TAG_VARINT(1), id);
    size_t inner = wire_open(out, 2);
    wire_put_scalar(out, TAG_VARINT(1), id);
    copy_rest(joiner, ids, value, STATS_OF_KIND, out);
    wire_close(out, inner);
    wire_close(out, opened);
}

static void add_line(Joiner *joiner, const Renumbering *ids, Str bytes)
{
    uint32_t number = map_number(&joiner->line_numbers, &joiner->arena, wire_find(bytes, TAG_VARINT(1)).scalar);
    if (number == joiner->lines.count)
        *VEC_ADD(&joiner->arena, &joiner->lines) = (LinePieces){0};
    *VEC_ADD(&joiner->arena, &joiner->lines.at[number]) =
        (LinePiece){ids, bytes, (int64_t)wire_find(bytes, TAG_VARINT(3)).scalar};
}

static void add_piece(Joiner *joiner, Str piece, bool is_first)
{
    Renumbering *ids = ARENA_NEW(&joiner->arena, Renumbering);
    WireField field;
    for (Wire wire = wire_over(piece); next_field(joiner, &wire, &field);)
        if (field.tag == joiner->stats.tag)
            join_entry(joiner, &joiner->stats, ids, &ids->stats, field.payload);

    for (Wire wire = wire_over(piece); wire_next(&wire, &field);) {
        if (field.tag == joiner->kinds.tag) {
            join_entry(joiner, &joiner->kinds, ids, &ids->kinds, field.payload);
        } else if (field.tag == TAG_BYTES(3)) {
            add_line(joiner, ids, field.payload);
        } else if (field.tag == STATS_OF_PLANE) {
            uint64_t id = renumbered(joiner, &ids->stats, leading_id(field.payload));
            if (!(*map_at(&joiner->plane_stats, &joiner->arena, id))++)
                copy_stat(joiner, ids, &field, &joiner->stats.entries);
        } else if (is_first && field.tag != joiner->stats.tag) {
            copy_field(&joiner->out, &field);
        }
    }
}

static void write_event(Joiner *joiner, const LinePiece *piece, int64_t shift_ps, Str event)
{
    Buffer *out = &joiner->out;
    if (!shift_ps && !piece->ids->kinds.count && !piece->ids->stats.count) {
        wire_put_bytes(out, 4, event);
        return;
    }

    size_t opened = wire_open(out, 4);
    wire_put_scalar(out, TAG_VARINT(1), renumbered(joiner, &piece->ids->kinds, leading_id(event)));
    wire_put_scalar(out, TAG_VARINT(2), wire_find(event, TAG_VARINT(2)).scalar + (uint64_t)shift_ps);
    copy_rest(joiner, piece->ids, event, STATS_OF_EVENT, out);
    wire_close(out, opened);
}

/* The line takes the names of its first piece, and the earliest start. */
static void write_line(Joiner *joiner, const LinePieces *pieces)
{
    int64_t start_ns = INT64_MAX;
    FOR_EACH (piece, pieces)
        start_ns = MIN(start_ns, piece->start_ns);

    size_t opened = wire_open(&joiner->out, 3);
    wire_put_scalar(&joiner->out, TAG_VARINT(3), (uint64_t)start_ns);
    FOR_EACH (piece, pieces) {
        WireField field;
        for (Wire wire = wire_over(piece->bytes); next_field(joiner, &wire, &field);) {
            if (field.tag == TAG_BYTES(4))
                write_event(joiner, piece, (int64_t)(time_between(start_ns, piece->start_ns) * 1000), field.payload);
            else if (piece == pieces->at && field.tag != TAG_VARINT(3))
                copy_field(&joiner->out, &field);
        }
    }
    wire_close(&joiner->out, opened);
}

static void init_dictionary(Dictionary *dictionary, uint32_t tag, Arena *arena)
{
    *dictionary = (Dictionary){.tag = tag, .next_id = 1};
    interner_init(&dictionary->names, arena);
    *VEC_ADD(arena, &dictionary->id_by_name) = 0;
}

static Str join_plane(XSpace *space, const Strs *pieces, Bucket members)
{
    Joiner joiner = {.space = space};
    init_dictionary(&joiner.kinds, TAG_BYTES(4), &joiner.arena);
    init_dictionary(&joiner.stats, TAG_BYTES(5), &joiner.arena);
    for (size_t i = 0; i < members.count; i++)
        add_piece(&joiner, pieces->at[members.at[i]], i == 0);

    FOR_EACH (line, &joiner.lines)
        write_line(&joiner, line);
    buffer_str(&joiner.out, buffer_view(&joiner.kinds.entries));
    buffer_str(&joiner.out, buffer_view(&joiner.stats.entries));
    Str plane = arena_str(&space->arena, buffer_view(&joiner.out));

    buffer_free(&joiner.kinds.entries);
    buffer_free(&joiner.stats.entries);
    buffer_free(&joiner.out);
    arena_free(&joiner.arena);
    return plane;
}

Strs xplanes_join(XSpace *space, const Strs *pieces)
{
    Interner names;
    interner_init(&names, &space->arena);
    uint32_t *name_of = ARENA_ARRAY(&space->arena, uint32_t, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        name_of[i] = intern(&names, xplane_name(pieces->at[i]));

    Strs planes = {0};
    Buckets by_name = buckets_build(&space->arena, name_of, pieces->count, names.texts.count);
    for (size_t name = 0; name < names.texts.count; name++) {
        Bucket members = bucket_of(&by_name, name);
        Str plane = members.count == 1 ? pieces->at[*members.at] : join_plane(space, pieces, members);
        if (members.count)
            *VEC_ADD(&space->arena, &planes) = plane;
    }
    return planes;
}
