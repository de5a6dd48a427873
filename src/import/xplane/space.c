#include "import/xplane/space.h"

#include <inttypes.h>

#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/stats.h"

enum { CHUNK_BYTES = 1 << 20 };

void xspace_mark_damage(XSpace *space, const void *at, const char *part)
{
    pthread_mutex_lock(&space->lock);
    if (!space->damage_at || (const char *)at < space->damage_at) {
        space->damage_at = at;
        space->damaged_part = part;
    }
    pthread_mutex_unlock(&space->lock);
}

bool xspace_check(const XSpace *space, Error *err)
{
    if (mapping_has_shrunk(&space->file.mapping))
        return error_set(err, STATUS_INVALID, "%s: it shrank while it was being read", space->file.path);
    return !space->damage_at || xplane_file_refuse(&space->file, space->damage_at, space->damaged_part, err);
}

static void check_whole(XSpace *space, const Wire *wire, const char *part)
{
    if (wire->damaged)
        xspace_mark_damage(space, wire->at, part);
}

/* ---- Lines ---- */

static void read_line_field(XLine *line, const WireField *field)
{
    if (field->tag == TAG_VARINT(1))
        line->id = (int64_t)field->scalar;
    else if (field->tag == TAG_BYTES(2))
        line->name = field->payload;
    else if (field->tag == TAG_VARINT(3))
        line->start_ns = (int64_t)field->scalar;
    else if (field->tag == TAG_VARINT(10))
        line->display_id = (int64_t)field->scalar;
    else if (field->tag == TAG_BYTES(11))
        line->display_name = field->payload;
}

static LineRole role_of_line(Str name)
{
    if (str_is(name, "Steps") || str_is(name, "Sparse Core Steps"))
        return LINE_STEPS;
    if (str_is(name, "XLA Modules") || str_is(name, "Sparse Core Modules"))
        return LINE_MODULES;
    bool has_ops = str_is(name, "XLA Ops") || str_is(name, "Sparse Core Ops") || str_is(name, "Framework Ops");
    return has_ops ? LINE_OPS : LINE_OTHER;
}

/* Writers put the name before the events. Where it is not there, the rest is searched. */
static XLine read_line_head(Str bytes)
{
    XLine line = {.bytes = bytes, .name = str_of(""), .display_name = str_of("")};
    WireField field;
    for (Wire wire = wire_over(bytes); !(line.has_events && line.name.len) && wire_next(&wire, &field);) {
        line.has_events |= field.tag == TAG_BYTES(4);
        read_line_field(&line, &field);
    }

    line.role = role_of_line(line.name);
    return line;
}

typedef struct {
    XSpace *space;
    XLineRef *lines;
} Survey;

static void survey_line(void *context, size_t index)
{
    const Survey *survey = context;
    const XPlane *plane = survey->lines[index].plane;
    XLine *line = survey->lines[index].line;
    bool has_regions = xplane_has_type(plane, EVENT_REGION_STOP);

    XChunk chunk = {.bytes.at = line->bytes.at};
    Wire wire = wire_over(line->bytes);
    for (WireField field; wire_next_of_many(&wire, &field);) {
        if (field.tag == TAG_BYTES(4)) {
            chunk.event_count++;
            chunk.stop_count += has_regions && xkind_of_event(plane, field.payload)->type == EVENT_REGION_STOP;
        } else {
            read_line_field(line, &field);
        }

        size_t size = (size_t)((const char *)wire.at - chunk.bytes.at);
        if ((size >= CHUNK_BYTES || wire.at == wire.end) && chunk.event_count) {
            chunk.bytes.len = size;
            pthread_mutex_lock(&survey->space->lock);
            *VEC_ADD(&survey->space->arena, &line->chunks) = chunk;
            pthread_mutex_unlock(&survey->space->lock);
            chunk = (XChunk){.bytes.at = (const char *)wire.at};
        }
    }

    check_whole(survey->space, &wire, "a line");
    line->is_surveyed = true;
}

static uint64_t longest_first(const void *line)
{
    return ~(uint64_t)((const XLineRef *)line)->line->bytes.len;
}

void xspace_survey(XSpace *space, const XLineRefs *lines)
{
    XLineRefs pending = *lines;
    VEC_DETACH(&space->arena, &pending);
    VEC_KEEP_IF(&pending, ref, !ref->line->is_surveyed);
    VEC_SORT(&pending, longest_first);
    parallel_for(pending.count, survey_line, &(Survey){space, pending.at});
}

/* ---- Dictionaries ---- */

typedef struct {
    uint64_t id;
    Str value, name, display_name;
} Entry;

static Entry read_entry(XSpace *space, Str bytes)
{
    Entry entry = {0, str_of(""), str_of(""), str_of("")};
    Wire wire = wire_over(bytes);
    for (WireField field; wire_next(&wire, &field);) {
        if (field.tag == TAG_VARINT(1))
            entry.id = field.scalar;
        else if (field.tag == TAG_BYTES(2))
            entry.value = field.payload;
    }
    check_whole(space, &wire, "a dictionary");

    wire = wire_over(entry.value);
    for (WireField field; wire_next(&wire, &field);) {
        if (field.tag == TAG_BYTES(2))
            entry.name = field.payload;
        else if (field.tag == TAG_BYTES(4))
            entry.display_name = field.payload;
    }
    check_whole(space, &wire, "a dictionary");
    return entry;
}

static void init_ids(XIds *ids, Arena *arena, size_t count)
{
    ids->small_count = 2 * count + 256;
    ids->small = ARENA_ARRAY(arena, uint32_t, ids->small_count);
}

static void set_id(XIds *ids, Arena *arena, uint64_t id, size_t position)
{
    *(id < ids->small_count ? &ids->small[id] : map_at(&ids->large, arena, id)) = (uint32_t)position;
}

static void read_kinds(XSpace *space, XPlane *plane, const Strs *entries)
{
    init_ids(&plane->kind_ids, &plane->arena, entries->count);
    VEC_RESERVE(&plane->arena, &plane->kinds, entries->count + 2); /* One more may be added for regions. */
    *VEC_ADD(&plane->arena, &plane->kinds) = (XKind){0, str_of(""), str_of(""), str_of(""), EVENT_PLAIN};

    FOR_EACH (bytes, entries) {
        __builtin_prefetch(bytes->at + READ_AHEAD);
        Entry entry = read_entry(space, *bytes);
        XKind kind = {(int64_t)entry.id, entry.name, entry.display_name, entry.value, event_type_named(entry.name)};
        set_id(&plane->kind_ids, &plane->arena, entry.id, plane->kinds.count);
        *VEC_ADD(&plane->arena, &plane->kinds) = kind;
        plane->event_types |= 1U << kind.type;
    }
}

static void read_stat_kinds(XSpace *space, XPlane *plane, const Strs *entries)
{
    init_ids(&plane->stat_ids, &plane->arena, entries->count);
    plane->small_meanings = ARENA_ARRAY(&plane->arena, uint8_t, plane->stat_ids.small_count);
    *VEC_ADD(&plane->arena, &plane->stat_kinds) = (XStatKind){str_of(""), STAT_OTHER};

    FOR_EACH (bytes, entries) {
        Entry entry = read_entry(space, *bytes);
        StatName meaning = stat_named(entry.name);
        set_id(&plane->stat_ids, &plane->arena, entry.id, plane->stat_kinds.count);
        *VEC_ADD(&plane->arena, &plane->stat_kinds) = (XStatKind){entry.name, meaning};

        plane->has_stat[meaning] = true;
        if (entry.id < plane->stat_ids.small_count)
            plane->small_meanings[entry.id] = (uint8_t)meaning;
    }
}

void xplane_open(XSpace *space, XPlane *plane)
{
    if (plane->is_open)
        return;

    Strs kinds = {0}, stat_kinds = {0};
    Wire wire = wire_over(plane->bytes);
    WireField field;
    for (const char *start = plane->bytes.at; wire_next_of_many(&wire, &field); start = (const char *)wire.at) {
        if (field.tag == STATS_OF_PLANE) {
            plane->stats.at = plane->stats.len ? plane->stats.at : start;
            plane->stats.len = (size_t)((const char *)wire.at - plane->stats.at);
        }

        if (field.tag == TAG_VARINT(1))
            plane->id = (int64_t)field.scalar;
        else if (field.tag == TAG_BYTES(3))
            *VEC_ADD(&plane->arena, &plane->lines) = read_line_head(field.payload);
        else if (field.tag == TAG_BYTES(4))
            *VEC_ADD(&plane->arena, &kinds) = field.payload;
        else if (field.tag == TAG_BYTES(5))
            *VEC_ADD(&plane->arena, &stat_kinds) = field.payload;
    }

    check_whole(space, &wire, "a plane");
    read_kinds(space, plane, &kinds);
    read_stat_kinds(space, plane, &stat_kinds);
    plane->is_open = true;
}

/* The tree of ranges has no events, and a stat for every launch. */
static void open_plane_with_events(void *context, size_t index)
{
    XSpace *space = context;
    if (!str_is(space->planes.at[index].name, RANGES_PLANE))
        xplane_open(space, &space->planes.at[index]);
}

void xspace_open_planes(XSpace *space)
{
    if (space->file.bytes.len > 4 * MIB)
        parallel_for(space->planes.count, open_plane_with_events, space);
    for (size_t i = 0; i < space->planes.count; i++)
        open_plane_with_events(space, i);
}

/* ---- Planes ---- */

static XPlane name_plane(Str bytes)
{
    XPlane plane = {.name = xplane_name(bytes), .bytes = bytes};
    Str rest = plane.name;
    if (str_is(rest, HOST_PLANE))
        plane.role = PLANE_HOST;
    else if (str_cut_prefix(&rest, GPU_PLANE_PREFIX))
        plane.role = PLANE_GPU;
    else if (str_cut_prefix(&rest, TPU_PLANE_PREFIX))
        plane.role = PLANE_OTHER_TPU;

    uint64_t ordinal = 0, core;
    bool is_sparse = str_cut_number(&rest, " SparseCore ", &core);
    if (str_to_u64(rest, &ordinal) && plane.role == PLANE_OTHER_TPU)
        plane.role = is_sparse ? PLANE_SPARSE_CORE : PLANE_TENSOR_CORE;
    plane.ordinal = (uint32_t)ordinal;
    return plane;
}

static void report_failures(XSpace *space, Notices *notices)
{
    const XplaneFile *file = &space->file;
    if (file->cut)
        notice(notices, NOTICE_DAMAGE, file->path, "%s; the %zu whole planes before it were read", file->cut,
               space->planes.count);

    FOR_EACH (error, &file->errors)
        notice(notices, NOTICE_WARNING, file->path, "the profiler recorded an error: %.*s", STR_ARGS(*error));
    FOR_EACH (warning, &file->warnings)
        notice(notices, NOTICE_WARNING, file->path, "the profiler recorded a warning: %.*s", STR_ARGS(*warning));
    FOR_EACH (drop, &file->drops)
        notice(notices, NOTICE_WARNING, file->path, "the profiler dropped %" PRIu64 " events of %.*s", drop->count,
               STR_ARGS(drop->plane));
}

bool xspace_open(XSpace *space, const char *path, Notices *notices, Error *err)
{
    *space = (XSpace){0};
    pthread_mutex_init(&space->lock, NULL);
    if (!xplane_file_open(&space->file, path, err))
        return false;

    if (space->file.is_in_pieces)
        space->file.planes = xplanes_join(space, &space->file.planes);
    FOR_EACH (bytes, &space->file.planes)
        *VEC_ADD(&space->arena, &space->planes) = name_plane(*bytes);
    FOR_EACH (plane, &space->planes)
        space->has_tpu |= plane->role >= PLANE_TENSOR_CORE;

    space->host = xspace_plane(space, HOST_PLANE);
    report_failures(space, notices);
    return true;
}

void xspace_close(XSpace *space)
{
    FOR_EACH (plane, &space->planes)
        arena_free(&plane->arena);

    arena_free(&space->arena);
    xplane_file_close(&space->file);
    pthread_mutex_destroy(&space->lock);
}

XPlane *xspace_plane(const XSpace *space, const char *name)
{
    FOR_EACH (plane, &space->planes)
        if (str_is(plane->name, name))
            return plane;
    return NULL;
}

Str xspace_hostname(const XSpace *space)
{
    return space->file.hostnames.count ? space->file.hostnames.at[0] : str_of("localhost");
}
