/* What is open on a thread as each slice starts. Operators, ranges and frames each nest among themselves, but not in
 * each other: a `with` block's range starts within one frame and outlives it. */
#include "import/chrome/filler.h"

/* Deeper scopes are recursion, or ranges that were never closed. */
enum { LONGEST_SCOPE = 1024 };

typedef struct {
    int64_t end_ps;
    uint32_t value;
} Open;

typedef VEC(Open) Stack;

typedef struct {
    Filler *filler;
    Stack operators, scopes, sources;
} Walk;

/* Rounding can make a slice begin just before its neighbour ends. */
static uint32_t innermost(Stack *stack, const Slice *slice, uint32_t otherwise)
{
    int64_t time_ps = slice->start_ps + MIN((slice->end_ps - slice->start_ps) / 2, INT64_C(1000000));
    while (stack->count && VEC_LAST(stack)->end_ps <= time_ps)
        stack->count--;
    return stack->count ? VEC_LAST(stack)->value : otherwise;
}

static StrId join_scope(Filler *filler, StrId outer, StrId inner)
{
    Str head = profile_text(filler->profile, outer), tail = profile_text(filler->profile, inner);
    if (!outer || head.len > LONGEST_SCOPE)
        return outer ? outer : inner;

    uint32_t *known = map_at(&filler->scopes, &filler->scratch, key_of_pair(outer, inner));
    return *known = *known ? *known : filler_word(filler, arena_printf(&filler->scratch, "%s/%s", head.at, tail.at));
}

static void visit(Walk *walk, uint32_t row)
{
    Filler *filler = walk->filler;
    const Slice *slice = &filler->slices[row];
    const Meaning *meaning = meaning_of_slice(filler, row);
    Caller *caller = &filler->callers[row];

    uint32_t outer = innermost(&walk->operators, slice, NO_ROW);
    *caller = (Caller){outer, outer == NO_ROW ? NO_ROW : filler->callers[outer].forward,
                       innermost(&walk->scopes, slice, STR_EMPTY), innermost(&walk->sources, slice, STR_EMPTY)};

    if (filler->causes[row]) { /* The engine's wrapper goes on to add up the gradients. */
        caller->forward = filler->causes[row] - 1;
        if (outer != NO_ROW && meaning_of_slice(filler, outer)->role == ROLE_WRAPPER)
            filler->callers[outer].forward = caller->forward;
    }

    if (meaning->role == ROLE_OPERATOR || meaning->role == ROLE_WRAPPER)
        *VEC_ADD(&filler->scratch, &walk->operators) = (Open){slice->end_ps, row};
    else if (meaning->role == ROLE_RANGE)
        *VEC_ADD(&filler->scratch, &walk->scopes) =
            (Open){slice->end_ps, join_scope(filler, caller->scope, meaning->label)};
    else if (meaning->role == ROLE_LINE)
        *VEC_ADD(&filler->scratch, &walk->sources) = (Open){slice->end_ps, meaning->label};
}

void find_callers(Filler *filler)
{
    const Profile *profile = filler->profile;
    Walk walk = {.filler = filler};
    filler->callers = ARENA_ARRAY(&filler->scratch, Caller, filler->slice_count);
    filler->backward = filler_word(filler, "backward");

    for (size_t track = filler->first_track; track < profile->tracks.count; track++) {
        const uint32_t *starts = filler->track_starts + (track - filler->first_track);
        bool is_thread = profile->tracks.at[track].kind == KIND_THREAD;
        walk.operators.count = walk.scopes.count = walk.sources.count = 0;
        for (uint32_t row = starts[0]; row < starts[1]; row++) {
            if (is_thread)
                visit(&walk, row);
            else
                filler->callers[row] = (Caller){NO_ROW, NO_ROW, STR_EMPTY, STR_EMPTY};
        }
    }
}

uint32_t describe_caller(Filler *filler, uint32_t slice, Op *op)
{
    uint32_t origin = filler->causes[slice] ? filler->causes[slice] : filler->launches[slice];
    origin = meaning_of_slice(filler, slice)->role == ROLE_WORK && origin ? origin - 1 : slice;

    const Caller *caller = &filler->callers[origin];
    const Caller *place = caller->forward == NO_ROW ? caller : &filler->callers[caller->forward];
    StrId scope = place == caller ? place->scope : join_scope(filler, place->scope, filler->backward);
    op->scope = op->scope ? op->scope : scope;
    op->source = place->source;
    return meaning_of_slice(filler, origin)->role == ROLE_OPERATOR ? origin : caller->outer_op;
}
