#include "load/each_capture.h"

#include <stdatomic.h>

#include "base/pool.h"
#include "load/input_state.h"

#define SMALL_CAPTURE_BYTES (8 * MIB)

typedef struct {
    const FoundCaptures *found;
    Notices *notices;
    Error *err;
    bool any_done;
    atomic_bool has_failed;
} Outcome;

/* `cause` counts only if the capture is not done. */
static void settle(Outcome *outcome, const FoundCapture *capture, bool is_done, const Error *cause)
{
    outcome->any_done |= is_done;
    if (is_done || outcome->has_failed)
        return;

    *outcome->err = *cause;
    outcome->has_failed = outcome->found->count == 1 || cause->status == STATUS_INTERNAL;
    if (!outcome->has_failed)
        notice_error(outcome->notices, capture->path, "left out: ", cause);
}

static bool conclude(const Outcome *outcome, const char *path)
{
    return !outcome->has_failed &&
           (outcome->any_done || error_set(outcome->err, outcome->err->status,
                                           "%s: none of its %zu captures could be used", path, outcome->found->count));
}

bool for_each_found(const char *path, const FoundCaptures *found, CaptureTask *task, void *context, Notices *notices,
                    Error *err)
{
    Outcome outcome = {found, notices, .err = err};
    for (size_t i = 0; i < found->count && !outcome.has_failed; i++) {
        Error cause;
        settle(&outcome, &found->at[i], task(context, &found->at[i], notices, &cause), &cause);
    }
    return conclude(&outcome, path);
}

/* ---- Side by side ---- */

struct CaptureTurn {
    Turn *turn;
    bool has_begun;
};

typedef struct {
    Outcome outcome;
    SideBySideTask *task;
    void *context;
    bool *is_small;
    size_t first; /* Of the captures that are running. */
} Round;

void capture_await_turn(CaptureTurn *turn)
{
    if (turn && !turn->has_begun) {
        turn_begin(turn->turn);
        turn->has_begun = true;
    }
}

static void weigh(void *context, size_t index)
{
    const Round *round = context;
    round->is_small[index] = input_bytes(round->outcome.found->at[index].path) <= SMALL_CAPTURE_BYTES;
}

/* Each has notices of its own, which tell whether it is whole. */
static void run_capture(void *context, size_t index, Buffer *scratch, Turn *in_loop)
{
    (void)scratch;
    Round *round = context;
    const FoundCapture *capture = &round->outcome.found->at[round->first + index];
    CaptureTurn turn = {in_loop, false};
    Notices own;
    Error cause;
    notices_init(&own);

    bool is_done = !round->outcome.has_failed && round->task(round->context, capture, &turn, &own, &cause);
    capture_await_turn(&turn);
    notices_copy(round->outcome.notices, &own);
    settle(&round->outcome, capture, is_done, &cause);
    turn_end(in_loop);
    notices_free(&own);
}

bool for_each_found_side_by_side(const char *path, const FoundCaptures *found, SideBySideTask *task, void *context,
                                 Notices *notices, Error *err)
{
    Arena arena = {0};
    Round round = {{found, notices, .err = err}, task, context, .is_small = ARENA_ARRAY(&arena, bool, found->count)};
    if (found->count > 1)
        parallel_for(found->count, weigh, &round);

    for (size_t count; round.first < found->count; round.first += count) {
        for (count = 1;
             round.first + count < found->count && round.is_small[round.first] && round.is_small[round.first + count];)
            count++;
        ordered_for(count, run_capture, &round);
    }

    arena_free(&arena);
    return conclude(&round.outcome, path);
}
