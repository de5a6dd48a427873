/* get_perf_counters. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/agent/answers.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "codec/pattern.h"
#include "import/xplane/counters.h"

enum { FEWEST_PRUNED = 1024 };

typedef struct {
    char *text; /* In lower case; NULL lets everything through. */
    bool is_pattern;
    Pattern pattern;
    Map verdicts; /* For each text: 1 plus whether it matches. */
} Filter;

typedef struct {
    uint64_t rank, value; /* A reading of all ones stands for none, and ranks last. */
    int64_t chip, sample;
    StrId host, kernel, counter, about, sets;
} Reading;

typedef struct {
    Call *call;
    Interner texts;
    Filter kernels, counters, sets;
    Literal chip;
    bool drops_empty;

    uint64_t limit, total, counting, all_ones, matched;
    Interner hosts;
    Map kernel_names, counter_names, chips;
    VEC(Reading) kept; /* Those that may yet be listed. */
    uint64_t least_rank;
    size_t pruned_count;
} Readings;

static void filter_open(Filter *filter, Call *call, const char *name)
{
    Error ignored;
    const char *given = option_name(call, name);
    if (!given || !*given)
        return;

    filter->text = arena_copy_lower(&call->arena, str_of(given));
    filter->is_pattern =
        pattern_compile(&filter->pattern, str_of(arena_printf(&call->arena, "(?i)%s", given)), &ignored);
}

static bool passes(Readings *all, Filter *filter, StrId id)
{
    if (!filter->text)
        return true;

    Str text = interned(&all->texts, id);
    uint32_t *verdict = map_at(&filter->verdicts, &all->call->arena, id);
    if (!*verdict)
        *verdict = 1 + (filter->is_pattern ? pattern_finds(&filter->pattern, text)
                                           : str_contains_any_case(text, filter->text));
    return *verdict == 2;
}

static uint64_t highest_first(const void *reading)
{
    return ~((const Reading *)reading)->rank;
}

/* Keeps as many as the limit allows, and any that tie with the last. */
static void prune(Readings *all)
{
    VEC_SORT(&all->kept, highest_first);
    if (all->limit < all->kept.count) {
        all->least_rank = all->limit ? all->kept.at[all->limit - 1].rank : UINT64_MAX;
        VEC_KEEP_IF(&all->kept, reading, reading->rank >= all->least_rank);
    }
    all->pruned_count = all->kept.count;
}

static void add_reading(Readings *all, const Reading *reading)
{
    bool counts = reading->value && reading->value != UINT64_MAX;
    all->total++;
    all->counting += counts;
    all->all_ones += reading->value == UINT64_MAX;
    if ((!counts && all->drops_empty) || (all->chip.kind != LITERAL_NONE && all->chip.integer != reading->chip) ||
        !passes(all, &all->kernels, reading->kernel) || !passes(all, &all->sets, reading->sets) ||
        !(passes(all, &all->counters, reading->counter) || passes(all, &all->counters, reading->about)))
        return;

    all->matched++;
    if (reading->rank >= all->least_rank)
        *VEC_ADD(&all->call->arena, &all->kept) = *reading;
    if (all->kept.count > 2 * all->pruned_count + FEWEST_PRUNED)
        prune(all);
}

/* `names` has the name of each of the plane's kinds that was met. */
static void add_chunk(Readings *all, const CounterChunk *chunk, Str host, StrId *names)
{
    Arena *arena = &all->call->arena;
    uint64_t earlier = all->total;
    Reading row = {.chip = chunk->chip,
                   .sample = chunk->of.line->id,
                   .host = intern_untrusted(&all->texts, host),
                   .kernel = intern_untrusted(&all->texts, chunk->of.line->name)};

    CounterReading read;
    for (Wire rest = wire_over(chunk->bytes); counter_next(chunk, &rest, &read);) {
        StrId *name = &names[read.kind - chunk->of.plane->kinds.at];
        if (!*name && read.kind->name.len) {
            *name = intern_untrusted(&all->texts, (Str){arena_copy_lower(arena, read.kind->name), read.kind->name.len});
            map_number(&all->counter_names, arena, *name);
        }

        row.value = read.value;
        row.rank = read.value + 1;
        row.counter = *name;
        row.about = read.about.len ? intern_untrusted(&all->texts, read.about) : STR_EMPTY;
        row.sets = read.sets.len ? intern_untrusted(&all->texts, read.sets) : STR_EMPTY;
        add_reading(all, &row);
    }

    if (all->total == earlier)
        return;
    intern_untrusted(&all->hosts, host);
    map_number(&all->chips, arena, (uint64_t)chunk->chip);
    if (row.kernel)
        map_number(&all->kernel_names, arena, row.kernel);
}

static void add_space(void *context, XSpace *space)
{
    Readings *all = context;
    CounterChunks chunks = xspace_counter_chunks(space, &all->call->arena);
    StrId *names = NULL;
    FOR_EACH (chunk, &chunks) {
        if (!names || chunk[-1].of.plane != chunk->of.plane)
            names = ARENA_ARRAY(&all->call->arena, StrId, chunk->of.plane->kinds.count);
        add_chunk(all, chunk, xplane_host_name(space->file.path), names);
    }
}

/* ---- The reply ---- */

typedef struct {
    const Reading *reading;
    Str counter, kernel;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    if (a->reading->rank != b->reading->rank)
        return a->reading->rank > b->reading->rank ? -1 : 1;

    int order =
        str_equal(a->counter, b->counter) ? str_compare(b->kernel, a->kernel) : str_compare(b->counter, a->counter);
    return order ? order : a->reading < b->reading ? -1 : 1;
}

static const Ranked *rank(Readings *all)
{
    prune(all);
    size_t count = all->kept.count;
    Ranked *ranked = ARENA_ARRAY(&all->call->arena, Ranked, count);
    for (size_t i = 0; i < count; i++) {
        const Reading *reading = &all->kept.at[i];
        ranked[i] = (Ranked){reading, interned(&all->texts, reading->counter), interned(&all->texts, reading->kernel)};
    }
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    return ranked;
}

static void put_summary(Buffer *out, const Readings *all, size_t returned)
{
    json_open(json_key(out, "summary"), '{');
    json_uint(json_key(out, "total_rows"), all->total);
    json_uint(json_key(out, "non_zero_rows"), all->counting);
    json_uint(json_key(out, "sentinel_all_ones_rows"), all->all_ones);
    json_uint(json_key(out, "matched_rows"), all->matched);
    json_uint(json_key(out, "returned_rows"), returned);
    json_uint(json_key(out, "unique_kernels"), all->kernel_names.count);
    json_uint(json_key(out, "unique_counters"), all->counter_names.count);

    json_open(json_key(out, "hosts"), '[');
    for (StrId host = 1; host < all->hosts.texts.count; host++)
        json_string(out, interned(&all->hosts, host));
    json_close(out, ']');

    VEC(MapSlot) chips = {all->chips.slots, all->chips.capacity, 0};
    VEC_SORT_BY(&chips, key);
    json_open(json_key(out, "chips"), '[');
    FOR_EACH (chip, &chips)
        if (chip->used && (int64_t)chip->key >= 0)
            json_uint(out, chip->key);
    json_close(out, ']');
    json_close(out, '}');
}

static void put_reading(Buffer *out, const Interner *texts, const Reading *reading)
{
    json_open(out, '{');
    json_string(json_key(out, "host"), interned(texts, reading->host));
    json_int(json_key(out, "chip"), reading->chip);
    json_string(json_key(out, "kernel"), interned(texts, reading->kernel));
    json_int(json_key(out, "sample"), reading->sample);
    json_string(json_key(out, "counter"), interned(texts, reading->counter));
    json_uint(json_key(out, "value"), reading->value);
    put_text(out, "value_hex", "0x%" PRIx64, reading->value);
    json_string(json_key(out, "description"), interned(texts, reading->about));
    json_string(json_key(out, "set"), interned(texts, reading->sets));
    json_close(out, '}');
}

static void put_readings(Call *call, Readings *all)
{
    Buffer *out = &call->reply;
    size_t count = MIN(all->limit, all->matched);
    const Ranked *ranked = rank(all);

    json_open(out, '{');
    put_text(out, "status", "%s", all->total ? "OK" : "NO_PERF_COUNTERS");
    put_summary(out, all, count);
    json_open(json_key(out, "counters"), '[');
    for (size_t i = 0; i < count; i++)
        put_reading(out, &all->texts, ranked[i].reading);
    json_close(out, ']');

    if (option_flag(call, "stall_groups")) {
        json_key(out, "stall_groups");
        reply_status(call, "UNAVAILABLE", "Which counters make up each kind of stall is not public.");
        put_text(out, "reason", "STALL_GROUPS_UNSUPPORTED_IN_BUILD");
        json_close(out, '}');
    }
    json_close(out, '}');
}

bool answer_readings(Call *call, Error *err)
{
    Readings all = {call, .chip = option_number(call, "chip_id"), .drops_empty = option_flag(call, "non_zero_only")};
    all.limit = (uint64_t)option_int(call, "limit");
    interner_init(&all.texts, &call->arena);
    interner_init(&all.hosts, &call->arena);
    filter_open(&all.kernels, call, "kernel_filter");
    filter_open(&all.counters, call, "counter_filter");
    filter_open(&all.sets, call, "set_filter");

    bool ok = run_each_space(&call->run, add_space, &all, err);
    if (ok && (all.kernels.pattern.gave_up || all.counters.pattern.gave_up || all.sets.pattern.gave_up))
        ok = error_set(err, STATUS_INVALID, "a filter takes too many steps to match; make it simpler");
    if (ok)
        put_readings(call, &all);

    pattern_free(&all.kernels.pattern);
    pattern_free(&all.counters.pattern);
    pattern_free(&all.sets.pattern);
    return ok;
}
