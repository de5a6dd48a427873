#include "import/xplane/derived.h"

#include <ctype.h>

#include "base/text.h"

/* ---- Lines and labels ---- */

DerivedLine *deriver_add_line(Deriver *deriver, const XPlane *plane, const char *name, const char *category,
                              uint32_t tid)
{
    Arena *arena = &deriver->filler->scratch;
    DerivedLine *line = ARENA_NEW(arena, DerivedLine);
    *line = (DerivedLine){plane, name, category, .tid = tid};
    return *VEC_ADD(arena, &deriver->lines) = line;
}

LineSet deriver_add_set(Deriver *deriver, const XPlane *plane, const char *suffix, uint32_t first_tid)
{
    static const char *const names[][2] = {{"Framework Name Scope", "scope"},
                                           {"Framework Ops", "operator"},
                                           {"XLA Modules", "program"},
                                           {"XLA Ops", "instruction"},
                                           {"Source code", "source"}};
    DerivedLine *lines[COUNT_OF(names)];
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        lines[i] =
            deriver_add_line(deriver, plane, arena_printf(&deriver->filler->scratch, "%s%s", names[i][0], suffix),
                             names[i][1], first_tid + i);

    LineSet set = {lines[0], lines[1], lines[2], lines[3], lines[4]};
    set.scopes->followers[0] = set.ops;
    set.programs->followers[0] = set.scopes;
    set.programs->followers[1] = set.instructions;
    return set;
}

uint32_t deriver_add_notes(Deriver *deriver, const XNote *notes)
{
    uint32_t first = (uint32_t)deriver->notes.count;
    do
        *VEC_ADD(&deriver->filler->scratch, &deriver->notes) = *notes;
    while (notes++->key);
    return first;
}

Label deriver_label(Deriver *deriver, Str name, Str long_name)
{
    Filler *filler = deriver->filler;
    if (!name.len || !long_name.len)
        return (Label){filler_keep(filler, name.len ? name : long_name), 0};

    StrId id = filler_keep(filler, long_name);
    uint32_t *notes = map_at(&deriver->long_names, &filler->scratch, id);
    if (!*notes)
        *notes = deriver_add_notes(deriver, (XNote[]){{"long_name", VALUE_TEXT, id}, {0}});
    return (Label){filler_keep(filler, name), *notes};
}

static Str short_name(Arena *arena, FrameworkOp op)
{
    if (op.kind == FRAMEWORK_OP_DATASET)
        return str_of(arena_printf(arena, "Iterator::%.*s", STR_ARGS(str_after_last(op.name, ':'))));
    while (!op.kind && op.name.len && isspace((unsigned char)op.name.at[op.name.len - 1]))
        op.name.len--;
    return op.kind ? op.type : op.name;
}

void deriver_label_op(Deriver *deriver, SiteLabels *labels, Str text)
{
    Arena *arena = &deriver->filler->scratch;
    FrameworkOp op = framework_op_of(text);
    labels->op = deriver_label(deriver, short_name(arena, op), text);

    bool has_scopes = op.kind == FRAMEWORK_OP_TENSORFLOW || op.kind == FRAMEWORK_OP_JAX;
    for (Str rest = op.name; has_scopes && str_find(rest, "/");) {
        Label scope = {filler_keep(deriver->filler, str_split(&rest, '/')), 0};
        *VEC_ADD(arena, &labels->scopes) = scope;
    }
}

/* ---- Events ---- */

/* Viewers cannot tell which of two equal spans holds the other, so the inner one ends a nanosecond earlier. */
static void set_apart(DerivedLine *line, size_t depth)
{
    int64_t most_ns = (int64_t)(span_length(line->events.at[VEC_LAST(&line->open)->event].span) / 1000) - 1, cut_ns = 0;
    Span outer = line->events.at[line->open.at[depth].event].span;

    for (size_t i = depth + 1; i < line->open.count; i++) {
        Span *span = &line->events.at[line->open.at[i].event].span;
        cut_ns += cut_ns < most_ns && span->start_ps == outer.start_ps && span->end_ps == outer.end_ps;
        outer = *span;
        span->end_ps = time_add(span->end_ps, -1000 * cut_ns);
    }
}

void derived_close(DerivedLine *line, size_t depth)
{
    if (depth + 1 < line->open.count)
        set_apart(line, depth);
    line->open.count = MIN(line->open.count, depth);

    for (size_t i = 0; !depth && i < COUNT_OF(line->followers) && line->followers[i]; i++)
        derived_close(line->followers[i], 0);
}

/* Outside steps, a TPU's event does not reach over a pause of more than twice its length. */
ALWAYS_INLINE bool continues(const DerivedLine *line, const OpenEvent *open, Label label, const XEvent *event,
                             int64_t range)
{
    const DerivedEvent *last = &line->events.at[open->event];
    if (last->label.name != label.name || last->label.notes != label.notes || last->group != group_plus_one(event))
        return false;
    if (range != NO_RANGE && open->range != NO_RANGE && range != open->range)
        return false;
    return last->group || line->plane->role == PLANE_GPU ||
           (uint64_t)last->span.end_ps + 2 * span_length(last->span) >= (uint64_t)event->start_ps;
}

void derived_extend(DerivedLine *line, const Label *labels, size_t count, const XEvent *event, const int64_t *ranges)
{
    size_t depth = 0;
    for (; depth < MIN(count, line->open.count); depth++) {
        if (!continues(line, &line->open.at[depth], labels[depth], event, ranges ? ranges[depth] : NO_RANGE))
            break;

        Span *span = &line->events.at[line->open.at[depth].event].span;
        span->end_ps = MAX(span->end_ps, event->end_ps);
    }

    if (count)
        derived_close(line, depth);
    for (; depth < count; depth++) {
        *VEC_ADD(&line->arena, &line->open) =
            (OpenEvent){(uint32_t)line->events.count, ranges ? ranges[depth] : NO_RANGE};
        *VEC_ADD(&line->arena, &line->events) =
            (DerivedEvent){{event->start_ps, event->end_ps}, labels[depth], group_plus_one(event)};
    }
}

void derived_extend_set(const LineSet *lines, const SiteLabels *labels, const XEvent *event)
{
    derived_extend(lines->scopes, labels->scopes.at, labels->scopes.count, event, NULL);
    derived_extend(lines->ops, &labels->op, labels->op.name != STR_EMPTY, event, NULL);
    derived_extend(lines->sources, &labels->source, labels->source.name != STR_EMPTY, event, NULL);
}

/* ---- Steps ---- */

static uint32_t notes_of_step(Deriver *deriver, const XPlane *plane, const XStep *step, StrId name)
{
    XNote notes[6] = {0}, *note = notes;
    if (step->event != NO_EVENT) {
        XStats stats;
        const XEvent *event = &deriver->filler->space->events[step->event];
        xevent_stats(&stats, plane, event);
        *note++ = (XNote){"", VALUE_BYTES, event->at};
        *note++ = (XNote){"step_idle_time_ps", VALUE_INT, step->idle_ps};
        if (stat_has(&stats, STAT_DEVICE_OFFSET) && stat_has(&stats, STAT_DEVICE_DURATION)) {
            *note++ = (XNote){"device_offset_ps", VALUE_UINT, (uint64_t)step->on_device.start_ps};
            *note++ = (XNote){"device_duration_ps", VALUE_UINT, span_length(step->on_device)};
        }
    }

    if (name)
        *note = (XNote){"step_name", VALUE_TEXT, name};
    return deriver_add_notes(deriver, notes);
}

void deriver_add_steps(Deriver *deriver, const XPlane *plane, uint32_t tid)
{
    Filler *filler = deriver->filler;
    DerivedLine *line =
        deriver_add_line(deriver, plane, plane->role == PLANE_SPARSE_CORE ? "Sparse Core Steps" : "Steps", "step", tid);
    FOR_EACH (step, xplane_steps(filler->space, plane)) {
        StrId name = filler_group_name(filler, step->group);
        Label label = {name ? name : intern_number(&filler->profile->strings, (uint32_t)step->group),
                       notes_of_step(deriver, plane, step, name)};
        *VEC_ADD(&line->arena, &line->events) = (DerivedEvent){step->shown, label, (uint32_t)step->group + 1};
    }
}

void derive_lines(Deriver *deriver, Filler *filler)
{
    *deriver = (Deriver){filler, .tids = ARENA_ARRAY(&filler->scratch, uint32_t *, filler->space->planes.count)};
    deriver_add_notes(deriver, &(XNote){0});
    if (filler->derives_lines && !filler->space->was_grouped)
        (filler->space->has_tpu ? derive_tpu_lines : derive_gpu_lines)(deriver);
}

void deriver_free(Deriver *deriver)
{
    FOR_EACH (line, &deriver->lines)
        arena_free(&(*line)->arena);
}
