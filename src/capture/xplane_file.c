#include "capture/xplane_file.h"

#include <errno.h>

#include "base/interner.h"
#include "base/text.h"
#include "codec/input.h"
#include "codec/riegeli.h"
#include "codec/wire.h"

/* An editor or a transfer in text mode has replaced bytes that are no UTF-8, or has made UTF-16 of them all. */
static bool was_recoded(const XplaneFile *file, size_t head_size)
{
    Str head = {file->bytes.at, MIN(file->bytes.len, head_size)};
    return str_find(head, "\xEF\xBF\xBD") || str_starts_with(head, "\xFF\xFE");
}

bool xplane_file_refuse(const XplaneFile *file, const void *at, const char *part, Error *err)
{
    Str bytes = file->bytes;
    if (file->is_in_pieces)
        return error_set(err, STATUS_INVALID, "%s: %s is damaged in one of its records", file->path, part);

    return error_set(
        err, STATUS_INVALID, "%s: byte %td: %s is damaged%s", file->path, (const char *)at - bytes.at, part,
        was_recoded(file, 64) ? "; the file was converted as if it were text, so copy it again as binary" : "");
}

Str xplane_name(Str plane)
{
    WireField field;
    for (Wire wire = wire_over(plane); wire_next(&wire, &field);)
        if (field.tag == TAG_BYTES(2))
            return field.payload;
    return str_of("");
}

static void drop_repeats(Strs *texts)
{
    Arena scratch = {0};
    Interner seen;
    Map counts = {0};
    interner_init(&seen, &scratch);
    VEC_KEEP_IF(texts, text, !(*map_at(&counts, &scratch, intern(&seen, *text)))++);
    arena_free(&scratch);
}

/* Continuous profiling repeats its planes in each piece, and still stays far below this. */
enum { MOST_TOP_FIELDS = 1000000 };

static bool is_crowded(const XplaneFile *file)
{
    return file->planes.count + file->errors.count + file->warnings.count + file->hostnames.count > MOST_TOP_FIELDS;
}

/* Returns where the first field that is not whole starts, or NULL. */
static const uint8_t *read_top(XplaneFile *file, Str space)
{
    Wire wire = wire_over(space);
    for (WireField field; !is_crowded(file) && wire_next(&wire, &field);) {
        if (field.tag == TAG_BYTES(1))
            *VEC_ADD(&file->arena, &file->planes) = field.payload;
        else if (field.tag == TAG_BYTES(2))
            *VEC_ADD(&file->arena, &file->errors) = field.payload;
        else if (field.tag == TAG_BYTES(3))
            *VEC_ADD(&file->arena, &file->warnings) = field.payload;
        else if (field.tag == TAG_BYTES(4))
            *VEC_ADD(&file->arena, &file->hostnames) = field.payload;
    }
    return wire.damaged ? wire.at : NULL;
}

/* A device whose buffer overflowed says so in a stat of its plane. */
static void find_drops(XplaneFile *file, Str plane)
{
    WireField field, id = {0};
    for (Wire wire = wire_over(plane); wire_next_of_many(&wire, &field);) {
        Str entry = field.tag == TAG_BYTES(5) ? wire_find(field.payload, TAG_BYTES(2)).payload : str_of("");
        if (entry.len && str_is(wire_find(entry, TAG_BYTES(2)).payload, "dropped_traces"))
            id = wire_find(field.payload, TAG_VARINT(1));
    }

    for (Wire wire = wire_over(plane); id.tag && wire_next(&wire, &field);) {
        if (field.tag != TAG_BYTES(6) || wire_find(field.payload, TAG_VARINT(1)).scalar != id.scalar)
            continue;

        uint64_t count =
            wire_find(field.payload, TAG_VARINT(3)).scalar + wire_find(field.payload, TAG_VARINT(4)).scalar;
        if (count)
            *VEC_ADD(&file->arena, &file->drops) = (DroppedEvents){xplane_name(plane), count};
    }
}

static bool read_pieces(XplaneFile *file, Error *err)
{
    RiegeliRecords records;
    Error problem;
    file->is_in_pieces = true;
    if (!riegeli_read(&file->arena, file->bytes, unpacked_limit(file->stored_size), &records, &problem))
        file->cut = arena_copy(&file->arena, str_of(problem.message));

    FOR_EACH (record, &records)
        if (read_top(file, *record))
            return xplane_file_refuse(file, NULL, "the list of planes", err);
    return true;
}

/* A field of the XSpace that runs past the end, after planes that are whole, is a cut. Anything else is damage. */
static bool read_plain(XplaneFile *file, Error *err)
{
    const uint8_t *bad = read_top(file, file->bytes);
    if (!bad)
        return true;

    bool is_field = *bad >= TAG_BYTES(1) && *bad <= TAG_BYTES(4) && (*bad & 7) == WIRE_BYTES;
    if (!is_field || was_recoded(file, 8) || (file->planes.count && !wire_is_whole(*VEC_LAST(&file->planes))))
        return xplane_file_refuse(file, bad, "the list of planes", err);

    file->cut = arena_printf(&file->arena, "byte %td: cut short inside %s", (const char *)bad - file->bytes.at,
                             *bad == TAG_BYTES(1) ? "a plane" : "its closing notes");
    return true;
}

static bool read_bytes(XplaneFile *file, Error *err)
{
    Input input;
    if (!input_open(&input, file->path, err))
        return false;

    bool is_packed = input.gzip != NULL;
    bool ok = is_packed || mapping_open(&file->mapping, input.fd, input.stored_size) ||
              error_system(err, errno, "read it", file->path);
    input_close(&input);
    file->bytes = file->mapping.bytes;
    file->stored_size = input.stored_size;
    if (!is_packed || input_read_all(&file->arena, file->path, SIZE_MAX, &file->bytes, err))
        return ok;

    /* What was unpacked before a cut is right. Before other damage it may not be. */
    file->cut = arena_printf(&file->arena, "byte %zu: its gzip data is cut short", file->bytes.len);
    return str_ends_with(str_of(err->message), file->cut);
}

bool xplane_file_open(XplaneFile *file, const char *path, Error *err)
{
    *file = (XplaneFile){.path = path};
    if (!read_bytes(file, err) || !(riegeli_recognise(file->bytes) ? read_pieces : read_plain)(file, err))
        return false;
    if (is_crowded(file))
        return error_set(err, STATUS_INVALID, "%s: it has over %d planes and notes, which is the limit", path,
                         MOST_TOP_FIELDS);

    drop_repeats(&file->errors);
    drop_repeats(&file->warnings);
    drop_repeats(&file->hostnames);
    FOR_EACH (plane, &file->planes)
        if (str_starts_with(xplane_name(*plane), "/device:"))
            find_drops(file, *plane);

    if (!file->bytes.len)
        return error_set(err, STATUS_INVALID,
                         "%s: byte 0: the file is empty; a profile over 2 GiB is saved like that, so capture less, "
                         "or capture to .xplane.riegeli",
                         path);
    return !file->cut || file->planes.count ||
           error_set(err, STATUS_INVALID, "%s: %s, and no plane before it is whole", path, file->cut);
}

void xplane_file_close(XplaneFile *file)
{
    mapping_close(&file->mapping);
    arena_free(&file->arena);
}
