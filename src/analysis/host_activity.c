#include "analysis/host_activity.h"

#include "analysis/host_roles.h"
#include "analysis/words.h"
#include "base/buckets.h"
#include "base/pool.h"
#include "base/sort.h"

#define BRIEF_PS INT64_C(250000000)
#define ROUNDING_PS INT64_C(2000000)
#define NOTABLE_PS INT64_C(1000000000)

enum { MARK_LAUNCHES = 1, MARK_AWAITS_COPY = 2, MARK_IS_COLLECTIVE = 4 };

typedef struct {
    Arena arena;
    bool drives;
    int64_t range_ps; /* Spent in the user's code. */
    HostSpells spells;
    VEC(int64_t) step_starts;
} Thread;

typedef struct {
    const Profile *profile;
    uint8_t *marks, *roles; /* For each slice. */
    Buckets slices;         /* By track. */
    Thread *threads;        /* For each track. */
    OpOrigin *origins; /* For each slice that launches; NULL unless some operator has a cause besides its launch. */
} Reader;

/* A slice that is open, and what its own time counts as. */
typedef struct {
    int64_t start_ps, end_ps;
    Doing doing;
    StrId range, function, operator_name; /* The innermost of the first two, and the outermost operator. */
    int64_t range_ps;
} Frame;

typedef VEC(Frame) Frames;

static bool is_on_thread(const Profile *profile, uint32_t slice)
{
    return profile->tracks.at[profile->slices.at[slice].track].kind == KIND_THREAD;
}

/* ---- Which slices and threads matter ---- */

static void mark_launch(Reader *reader, uint32_t slice)
{
    reader->marks[slice] |= MARK_LAUNCHES;
    reader->threads[reader->profile->slices.at[slice].track].drives = true;
}

/* A call that copies from the device, and returns only after the copy, has waited for all that was queued before. */
static bool awaits_copy(const Profile *profile, const Op *op)
{
    static const char *const to_host[] = {"dtoh", "d2h", "device_to_host", NULL};
    return op->kind == KIND_TRANSFER && profile->slices.at[op->launch].end_ps >= op->end_ps &&
           contains_any(profile_text(profile, op->name), to_host);
}

static void mark_slices(Reader *reader)
{
    const Profile *profile = reader->profile;
    FOR_EACH (op, &profile->ops) {
        if (op->slice != NO_ROW)
            reader->marks[op->slice] |= op->kind == KIND_COMMUNICATION ? MARK_IS_COLLECTIVE
                                        : op->kind == KIND_CONTROL     ? 0
                                                                       : MARK_LAUNCHES;
        if (op->launch != NO_ROW) {
            mark_launch(reader, op->launch);
            reader->marks[op->launch] |= awaits_copy(profile, op) ? MARK_AWAITS_COPY : 0;
        }
    }

    FOR_EACH (flow, &profile->flows)
        if (!is_on_thread(profile, flow->to_slice) && profile->slices.at[flow->to_slice].category < KIND_COUNT)
            mark_launch(reader, flow->from_slice);
}

/* For each operator, the slice plus one from which a flow leads to it besides its launch; NULL if none has one. */
static uint32_t *find_causes(const Profile *profile, Arena *scratch)
{
    size_t launched = 0;
    FOR_EACH (op, &profile->ops)
        launched += op->launch != NO_ROW && !op->scope;
    if (launched <= profile->ops.count / 2 || profile->flows.count <= launched)
        return NULL;

    uint32_t *op_of = ARENA_ARRAY(scratch, uint32_t, profile->slices.count), *causes = NULL;
    for (uint32_t i = 0; i < profile->ops.count; i++)
        if (profile->ops.at[i].slice != NO_ROW)
            op_of[profile->ops.at[i].slice] = i + 1;

    FOR_EACH (flow, &profile->flows) {
        uint32_t op = op_of[flow->to_slice];
        if (op && profile->ops.at[op - 1].launch != flow->from_slice) {
            causes = causes ? causes : ARENA_ARRAY(scratch, uint32_t, profile->ops.count);
            causes[op - 1] = flow->from_slice + 1;
        }
    }
    return causes;
}

/* Returns the track of each slice that may matter. */
static uint32_t *find_roles(Reader *reader, Arena *scratch)
{
    const Profile *profile = reader->profile;
    uint32_t *tracks = ARENA_ARRAY(scratch, uint32_t, profile->slices.count);
    PlacedMap known = {0};

    for (uint32_t i = 0; i < profile->slices.count; i++) {
        const Slice *slice = &profile->slices.at[i];
        tracks[i] = NO_GROUP;
        if (!is_on_thread(profile, i) || slice->end_ps == slice->start_ps || reader->marks[i] & MARK_IS_COLLECTIVE)
            continue;

        uint32_t *role = placed_at(&known, scratch, key_of_pair(slice->category, slice->name), slice->name);
        if (!*role)
            *role = host_role(profile_text(profile, slice->category), profile_text(profile, slice->name));

        Thread *thread = &reader->threads[slice->track];
        reader->roles[i] = (uint8_t)(reader->marks[i] & MARK_AWAITS_COPY ? ROLE_SYNC : *role);
        tracks[i] = *role == ROLE_NONE ? NO_GROUP : slice->track;
        thread->drives |= *role == ROLE_STEP;
        if (*role == ROLE_RANGE || *role == ROLE_FUNCTION || *role == ROLE_STEP)
            thread->range_ps = MIN(thread->range_ps, INT64_MAX / 2) + (slice->end_ps - slice->start_ps) / 2;
        if (*role == ROLE_STEP)
            *VEC_ADD(&thread->arena, &thread->step_starts) = slice->start_ps;
    }
    return tracks;
}

/* Without step marks, the main thread may hand all its work to others: it is the one named after the interpreter, or
 * else the one that runs most of the user's code. */
static void find_main_threads(Reader *reader, Arena *scratch)
{
    const Profile *profile = reader->profile;
    struct {
        bool has_steps, has_driver;
        Thread *named, *busiest;
    } *captures = arena_take(scratch, profile->captures.count, sizeof *captures);

    FOR_EACH (track, &profile->tracks) {
        Thread *thread = &reader->threads[track - profile->tracks.at];
        __typeof__(captures) own = &captures[track->capture];
        Str name = profile_text(profile, track->name);
        own->has_steps |= thread->step_starts.count > 0;
        own->has_driver |= thread->drives;
        if ((str_starts_with(name, "python") || str_starts_with(name, "main")) &&
            (!own->named || thread->range_ps > own->named->range_ps))
            own->named = thread;
        if (thread->range_ps > (own->busiest ? own->busiest->range_ps : 0))
            own->busiest = thread;
    }

    for (__typeof__(captures) own = captures; own < captures + profile->captures.count; own++) {
        Thread *main_thread = own->named ? own->named : own->has_driver ? NULL : own->busiest;
        if (main_thread && !own->has_steps)
            main_thread->drives = true;
    }
}

/* ---- One thread ---- */

typedef struct {
    const Reader *reader;
    Thread *thread;
    SortEntry *order;
    size_t count;
    size_t next_launch;
    Frames open;
    int64_t now_ps;
} Walk;

static const Slice *slice_at(const Walk *walk, size_t position)
{
    return &walk->reader->profile->slices.at[walk->order[position].item];
}

/* By start, and of those that start together the longest first. */
static void order_slices(Walk *walk, Bucket slices, Arena *scratch)
{
    const Profile *profile = walk->reader->profile;
    walk->order = ARENA_ARRAY(scratch, SortEntry, slices.count);
    for (const uint32_t *row = slices.at; row < slices.at + slices.count; row++)
        if (walk->thread->drives ||
            host_role_holds_up_others(walk->reader->roles[*row], profile_text(profile, profile->slices.at[*row].name)))
            walk->order[walk->count++] = (SortEntry){sort_key_signed(profile->slices.at[*row].start_ps), *row};
    sort_entries(walk->order, walk->count);

    SORT_TIES(walk->order, walk->count, entry, ~sort_key_signed(profile->slices.at[entry->item].end_ps));
}

/* Positions must not fall. */
static bool launches_within(Walk *walk, size_t position)
{
    size_t *next = &walk->next_launch;
    while (*next < walk->count && (*next < position || !(walk->reader->marks[walk->order[*next].item] & MARK_LAUNCHES)))
        ++*next;
    return *next < walk->count && slice_at(walk, *next)->start_ps < slice_at(walk, position)->end_ps;
}

static StrId caller_of(const Frame *frame)
{
    return frame->range ? frame->range : frame->function;
}

static void enter_operator(Walk *walk, size_t position, Frame *frame)
{
    StrId name = slice_at(walk, position)->name, caller = caller_of(frame);
    int64_t length_ps = frame->end_ps - frame->start_ps;
    if (frame->operator_name) {
        frame->doing.detail =
            length_ps >= NOTABLE_PS && frame->doing.cause == KIND_LAUNCHING ? name : frame->doing.detail;
        return;
    }

    frame->operator_name = name;
    if (walk->reader->roles[walk->order[position].item] == ROLE_DISPATCH || launches_within(walk, position))
        frame->doing = (Doing){KIND_LAUNCHING, name, caller, false};
    else
        frame->doing = (Doing){KIND_HOST_CODE, caller ? caller : name, caller ? name : 0, length_ps < BRIEF_PS};
}

/* These go by the user's name for them, if a range holds little else; and compilation by the call that needed it. */
static void enter_activity(Frame *frame, Kind cause, StrId name)
{
    bool fills_range = frame->range && frame->end_ps - frame->start_ps > frame->range_ps / 2;
    if (cause == KIND_COMPILATION && frame->operator_name)
        frame->doing = (Doing){cause, frame->operator_name, name, false};
    else
        frame->doing =
            fills_range ? (Doing){cause, frame->range, name, false} : (Doing){cause, name, caller_of(frame), false};
}

static void enter_call(Frame *frame, Kind cause, StrId name)
{
    frame->operator_name = frame->operator_name ? frame->operator_name : name;
    if (cause == KIND_ALLOCATING) /* Any operator may be the one that runs out. */
        frame->doing =
            (Doing){cause, name, frame->operator_name == name ? caller_of(frame) : frame->operator_name, false};
    else
        frame->doing = (Doing){cause, frame->operator_name, frame->function ? frame->function : frame->range, false};
}

/* `frame` starts as a copy of its parent. */
static void enter(Walk *walk, size_t position, Frame *frame)
{
    StrId name = slice_at(walk, position)->name, outer = frame->doing.cause;
    HostRole role = walk->reader->roles[walk->order[position].item];
    bool is_inside_activity =
        outer == KIND_DATA_LOADER || outer == KIND_COMPILATION || outer == KIND_GC || outer == KIND_SYNC;

    if (!walk->thread->drives && (role == ROLE_DISPATCH || role == ROLE_SYNC)) {
        frame->doing = outer ? frame->doing : (Doing){.cause = KIND_WAITING};
    } else if (role == ROLE_GC && outer != KIND_GC) {
        frame->doing = (Doing){KIND_GC, name, caller_of(frame), false};
    } else if (is_inside_activity || role == ROLE_STEP) {
        return;
    } else if (role == ROLE_DATA_LOADER || role == ROLE_COMPILATION) {
        enter_activity(frame, role == ROLE_DATA_LOADER ? KIND_DATA_LOADER : KIND_COMPILATION, name);
    } else if (role == ROLE_SYNC || role == ROLE_COPY || role == ROLE_ALLOCATION) {
        enter_call(frame, role == ROLE_SYNC ? KIND_SYNC : role == ROLE_COPY ? KIND_COPYING : KIND_ALLOCATING, name);
    } else if (role == ROLE_OPERATOR || role == ROLE_DISPATCH || frame->operator_name) {
        enter_operator(walk, position, frame);
    } else if (role == ROLE_RANGE) {
        bool reads = host_name_suggests_input(profile_text(walk->reader->profile, name));
        frame->range = name;
        frame->range_ps = frame->end_ps - frame->start_ps;
        frame->doing =
            (Doing){reads ? KIND_DATA_LOADER : KIND_HOST_CODE, name, frame->function, launches_within(walk, position)};
    } else {
        frame->function = name;
        frame->doing =
            (Doing){KIND_HOST_CODE, caller_of(frame), frame->range ? name : 0, launches_within(walk, position)};
    }
}

static void add_spell(Arena *arena, HostSpells *spells, HostSpell spell)
{
    HostSpell *last = spells->count ? VEC_LAST(spells) : NULL;
    if (spell.end_ps <= spell.start_ps || !spell.doing.cause)
        return;

    if (last && last->end_ps == spell.start_ps && last->since_ps == spell.since_ps &&
        last->doing.cause == spell.doing.cause && last->doing.subject == spell.doing.subject &&
        last->doing.detail == spell.doing.detail && last->doing.is_glue == spell.doing.is_glue)
        last->end_ps = spell.end_ps;
    else
        *VEC_ADD(arena, spells) = spell;
}

/* Closes the slices that end by then. */
static void advance(Walk *walk, int64_t until_ps)
{
    while (walk->open.count) {
        const Frame *top = VEC_LAST(&walk->open);
        int64_t end_ps = MIN(top->end_ps, until_ps);
        add_spell(&walk->thread->arena, &walk->thread->spells,
                  (HostSpell){walk->now_ps, end_ps, top->start_ps, top->doing});
        walk->now_ps = MAX(walk->now_ps, end_ps);
        if (top->end_ps > until_ps)
            break;
        walk->open.count--;
    }
    walk->now_ps = until_ps;
}

static void read_thread(void *context, size_t track)
{
    const Reader *reader = context;
    Walk walk = {reader, &reader->threads[track], .now_ps = INT64_MIN};
    Arena scratch = {0};
    order_slices(&walk, bucket_of(&reader->slices, track), &scratch);

    for (size_t i = 0; i < walk.count; i++) {
        const Slice *slice = slice_at(&walk, i);
        advance(&walk, slice->start_ps);

        /* Rounding can make a slice begin just before its neighbour ends. */
        while (walk.open.count && VEC_LAST(&walk.open)->end_ps - slice->start_ps <
                                      MIN(ROUNDING_PS, slice->end_ps - VEC_LAST(&walk.open)->end_ps))
            walk.open.count--;

        Frame parent = walk.open.count ? *VEC_LAST(&walk.open) : (Frame){0}, frame = parent;
        frame.start_ps = slice->start_ps;
        frame.end_ps = slice->end_ps;
        enter(&walk, i, &frame);
        if (reader->origins && reader->marks[walk.order[i].item] & MARK_LAUNCHES)
            reader->origins[walk.order[i].item] = (OpOrigin){frame.range, frame.function, frame.operator_name};

        /* Most slices lie inside an operator, and change nothing. */
        bool is_same = parent.operator_name && frame.end_ps <= parent.end_ps &&
                       frame.doing.cause == parent.doing.cause && frame.doing.detail == parent.doing.detail;
        if (!is_same)
            *VEC_ADD(&scratch, &walk.open) = frame;
    }
    advance(&walk, INT64_MAX);
    arena_free(&scratch);
}

/* ---- Threads together ---- */

/* A collection stops every thread of the interpreter. A runtime's worker matters only while nothing else is known, and
 * a compiler's workers only help the thread that started them. */
static bool outranks(const HostSpell *a, const HostSpell *b)
{
    StrId first = a->doing.cause, second = b->doing.cause;
    if (first != second && (first == KIND_GC || second == KIND_GC))
        return first == KIND_GC;
    if (first != second && (first == KIND_WAITING || second == KIND_WAITING))
        return second == KIND_WAITING;
    return first == KIND_COMPILATION && second == first ? a->since_ps <= b->since_ps : a->since_ps >= b->since_ps;
}

static HostSpells overlay(Arena *arena, const HostSpells *first, const HostSpells *second)
{
    static const HostSpell never = {INT64_MAX, INT64_MAX, 0, {0}};
    HostSpells both = {0};
    VEC_RESERVE(arena, &both, first->count + second->count);
    int64_t now_ps = INT64_MIN;

    for (size_t i = 0, j = 0; i < first->count || j < second->count;) {
        const HostSpell *a = i < first->count ? &first->at[i] : &never,
                        *b = j < second->count ? &second->at[j] : &never;
        now_ps = MAX(now_ps, MIN(a->start_ps, b->start_ps));
        bool has_a = a->start_ps <= now_ps, has_b = b->start_ps <= now_ps;

        HostSpell spell = has_a && (!has_b || outranks(a, b)) ? *a : *b;
        spell.start_ps = now_ps;
        spell.end_ps = now_ps = MIN(has_a ? a->end_ps : a->start_ps, has_b ? b->end_ps : b->start_ps);
        add_spell(arena, &both, spell);
        i += i < first->count && a->end_ps <= now_ps;
        j += j < second->count && b->end_ps <= now_ps;
    }
    return both;
}

/* Two at a time, so that many threads cost little more than few. The result is in the first one's arena. */
static void overlay_threads(Thread **threads, size_t count)
{
    for (size_t stride = 1; stride < count; stride *= 2) {
        for (size_t i = 0; i + stride < count; i += 2 * stride) {
            Arena arena = {0};
            threads[i]->spells = overlay(&arena, &threads[i]->spells, &threads[i + stride]->spells);
            arena_free(&threads[i]->arena);
            arena_free(&threads[i + stride]->arena);
            threads[i]->arena = arena;
        }
    }
}

static void gather(Arena *arena, const Reader *reader, Bucket tracks, HostActivity *host, Arena *scratch)
{
    VEC(Thread *) busy = {0};
    for (size_t i = 0; i < tracks.count; i++) {
        Thread *thread = &reader->threads[tracks.at[i]];
        FOR_EACH (start, &thread->step_starts)
            *VEC_ADD(arena, &host->step_starts) = *start;
        if (thread->spells.count)
            *VEC_ADD(scratch, &busy) = thread;
        host->is_traced |= thread->drives;
    }
    sort_by_member(host->step_starts.at, host->step_starts.count, sizeof(int64_t), 0, sizeof(int64_t), true);

    overlay_threads(busy.at, busy.count);
    if (busy.count) {
        host->spells = busy.at[0]->spells;
        VEC_DETACH(arena, &host->spells);
    }
}

HostActivity *host_activities(Arena *arena, const Profile *profile)
{
    Arena scratch = {0};
    Reader reader = {profile, ARENA_ARRAY(&scratch, uint8_t, profile->slices.count),
                     ARENA_ARRAY(&scratch, uint8_t, profile->slices.count),
                     .threads = ARENA_ARRAY(&scratch, Thread, profile->tracks.count)};
    mark_slices(&reader);
    Arena lookup = {0};
    reader.slices = buckets_build(&scratch, find_roles(&reader, &lookup), profile->slices.count, profile->tracks.count);
    arena_free(&lookup);
    find_main_threads(&reader, &scratch);

    const uint32_t *causes = find_causes(profile, &scratch);
    reader.origins = causes ? ARENA_ARRAY(&scratch, OpOrigin, profile->slices.count) : NULL;
    parallel_for(profile->tracks.count, read_thread, &reader);

    OpOrigin *origins = causes ? ARENA_ARRAY(arena, OpOrigin, profile->ops.count) : NULL;
    for (size_t i = 0; causes && i < profile->ops.count; i++)
        origins[i] = causes[i] ? reader.origins[causes[i] - 1] : (OpOrigin){0};

    uint32_t *capture_of = ARENA_ARRAY(&scratch, uint32_t, profile->tracks.count);
    for (size_t i = 0; i < profile->tracks.count; i++)
        capture_of[i] = profile->tracks.at[i].kind == KIND_THREAD ? profile->tracks.at[i].capture : NO_GROUP;
    Buckets tracks = buckets_build(&scratch, capture_of, profile->tracks.count, profile->captures.count);

    HostActivity *hosts = ARENA_ARRAY(arena, HostActivity, profile->captures.count);
    for (size_t capture = 0; capture < profile->captures.count; capture++) {
        hosts[capture].origins = origins;
        gather(arena, &reader, bucket_of(&tracks, capture), &hosts[capture], &scratch);
    }

    for (size_t i = 0; i < profile->tracks.count; i++)
        arena_free(&reader.threads[i].arena);
    arena_free(&scratch);
    return hosts;
}

size_t host_spell_after(const HostActivity *host, int64_t time_ps)
{
    size_t position;
    PARTITION_POINT(position, host->spells.count, i, host->spells.at[i].end_ps <= time_ps);
    return position;
}
