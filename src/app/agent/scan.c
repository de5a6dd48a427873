#include "app/agent/scan.h"

#include "base/pool.h"
#include "base/text.h"
#include "codec/pattern.h"

/* For an event whose name is not just that of its kind. */
#define OWN_NAME UINT32_MAX

typedef struct {
    XLineRef of;
    const XChunk *chunk;
    const StrId *names; /* Of the plane's kinds. */
} Task;

typedef struct {
    Scan *scan;
    XSpace *space;
    Arena arena;
    VEC(Task) tasks;
} Scanning;

/* Empty for a stat without a value. */
static Str stat_as_text(const XPlane *plane, const XStat *stat, Arena *arena)
{
    if (stat->type == VALUE_REAL)
        return str_of(arena_printf(arena, "%f", double_of_bits(stat->bits)));
    if (stat->type == VALUE_INT)
        return str_of(arena_printf(arena, "%lld", (long long)stat->bits));
    if (stat->type == VALUE_UINT)
        return str_of(arena_printf(arena, "%llu", (unsigned long long)stat->bits));
    return stat->type == VALUE_BYTES ? str_of("<bytes>") : xstat_text(plane, stat);
}

static bool is_label(Str name)
{
    return str_is(name, "msg") || str_is(name, "message") || str_is(name, "annotation") || str_is(name, "label");
}

static Str first_stat(const XPlane *plane, Str event, bool wants_label, Arena *arena)
{
    WireField field;
    for (Wire wire = wire_over(event); wire_next(&wire, &field);) {
        XStat stat = field.tag == STATS_OF_EVENT ? xstat_read(field.payload) : (XStat){0};
        const XStatKind *kind = xstat_kind(plane, stat.id);
        Str text = (wants_label ? is_label(kind->name) : kind->meaning == STAT_TF_OP_NAME)
                       ? stat_as_text(plane, &stat, arena)
                       : str_of("");
        if (text.len)
            return text;
    }
    return str_of("");
}

/* An event that has only a number for a name is called by its label. */
static StrId own_name(Scan *scan, const XPlane *plane, Str event, Arena *scratch)
{
    const XKind *kind = xkind_of_event(plane, event);
    Str name =
        kind == plane->kinds.at ? str_of(arena_printf(scratch, "%lld", (long long)leading_id(event))) : kind->name;
    Str better = scan->prefers_framework_names ? first_stat(plane, event, false, scratch) : str_of("");
    if (!better.len && text_is_digits(name))
        better = first_stat(plane, event, true, scratch);
    return intern_untrusted(&scan->names, better.len ? better : name);
}

static const StrId *name_kinds(Scanning *scanning, const XPlane *plane)
{
    Scan *scan = scanning->scan;
    bool has_labels = false, has_framework_names = scan->prefers_framework_names && plane->has_stat[STAT_TF_OP_NAME];
    FOR_EACH (kind, &plane->stat_kinds)
        has_labels |= is_label(kind->name);

    StrId *names = ARENA_ARRAY(&scanning->arena, StrId, plane->kinds.count);
    for (size_t i = 0; i < plane->kinds.count; i++) {
        Str name = plane->kinds.at[i].name;
        names[i] = !i || has_framework_names || (has_labels && text_is_digits(name)) ? OWN_NAME
                   : scan->may_repeat_names ? interner_append(&scan->names, name)
                                            : intern_untrusted(&scan->names, name);
    }
    return names;
}

/* Stats are skipped where the fields before them are the usual ones. */
ALWAYS_INLINE ScannedEvent read_event(const Scanning *scanning, const Task *task, Str event, uint32_t at)
{
    XEventHead head;
    Wire rest = xevent_take_head(event, &head);
    if (rest.at < rest.end && (*rest.at != STATS_OF_EVENT || !head.kind_id)) {
        for (WireField field; wire_next(&rest, &field);)
            xevent_head_add(&head, &field);
        if (rest.damaged)
            xspace_mark_damage(scanning->space, rest.at, "an event");
    }

    return (ScannedEvent){(double)task->of.line->start_ns + (double)head.offset_ps / 1000,
                          (double)head.duration_ps / 1000,
                          task->names[xids_get(&task->of.plane->kind_ids, head.kind_id)], at};
}

static void name_events(Scan *scan, const Task *task, ScannedEvent *events, size_t count)
{
    Arena scratch = {0};
    WireField field;
    for (Wire wire = wire_over(task->chunk->bytes); count && wire_next(&wire, &field);) {
        if (field.tag != TAG_BYTES(4))
            continue;
        if (events->name == OWN_NAME)
            events->name = own_name(scan, task->of.plane, field.payload, &scratch);
        events++, count--;
    }
    for (; count; events++, count--) /* The file has changed. */
        events->name = STR_EMPTY;
    arena_free(&scratch);
}

static void scan_chunk(void *context, size_t index, Buffer *scratch, Turn *turn)
{
    const Scanning *scanning = context;
    const Task *task = &scanning->tasks.at[index];
    ScannedEvent *events = (ScannedEvent *)(void *)buffer_room(scratch, task->chunk->event_count * sizeof *events);
    size_t count = 0;
    bool has_own_names = false;

    WireField field;
    Wire wire = wire_over(task->chunk->bytes);
    for (const uint8_t *first = wire.at, *at = first;
         count < task->chunk->event_count && wire_next_of_many(&wire, &field); at = wire.at) {
        if (field.tag == TAG_BYTES(4)) {
            events[count] = read_event(scanning, task, field.payload, (uint32_t)(at - first));
            has_own_names |= events[count++].name == OWN_NAME;
        }
    }

    turn_begin(turn);
    if (has_own_names)
        name_events(scanning->scan, task, events, count);
    scanning->scan->chunk = task->chunk->bytes;
    scanning->scan->visit(scanning->scan, task->of.plane, task->of.line, events, count);
    turn_end(turn);
}

static void scan_space(void *context, XSpace *space)
{
    Scanning scanning = {context, .space = space};
    Scan *scan = scanning.scan;
    XLineRefs lines = {0};
    scan->path = space->file.path;
    FOR_EACH (plane, &space->planes) {
        if (str_is(plane->name, RANGES_PLANE) || !scan->wants_plane(scan, plane->name))
            continue;

        xplane_open(space, plane);
        FOR_EACH (line, &plane->lines)
            if (!scan->wants_line || scan->wants_line(scan, plane, line))
                *VEC_ADD(&scanning.arena, &lines) = (XLineRef){plane, line};
    }
    xspace_survey(space, &lines);

    const StrId *names = NULL;
    FOR_EACH (ref, &lines) {
        names = ref == lines.at || ref[-1].plane != ref->plane ? name_kinds(&scanning, ref->plane) : names;
        FOR_EACH (chunk, &ref->line->chunks)
            if (!scan->wants_chunk || scan->wants_chunk(scan, chunk->event_count))
                *VEC_ADD(&scanning.arena, &scanning.tasks) = (Task){*ref, chunk, names};
    }

    ordered_for(scanning.tasks.count, scan_chunk, &scanning);
    arena_free(&scanning.arena);
}

bool scan_run(Scan *scan, XprofRun *run, Error *err)
{
    interner_init(&scan->names, &scan->arena);
    return run_each_space(run, scan_space, scan, err);
}

void scan_free(Scan *scan)
{
    arena_free(&scan->arena);
}
