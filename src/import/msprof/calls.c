/* API calls, and finding the one around a moment.
 *
 *     api_event, 40 bytes:  ... | request u32 @12 | begin u64 @16 | end u64 @24 | item u64 @32
 *
 * An end of all ones makes the record one half of a call; the next one that is otherwise equal is the other. */
#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/host.h"

static Tier tier_of(uint16_t level)
{
    switch (level) {
    case LEVEL_ACL:
        return TIER_ACL;
    case LEVEL_MODEL:
        return TIER_MODEL;
    case LEVEL_NODE:
        return TIER_NODE;
    case LEVEL_COMMUNICATION:
        return TIER_COMMUNICATION;
    default:
        return TIER_COUNT;
    }
}

/* Of calls that begin together, the higher level is the outer one. */
static uint64_t call_order(const void *item)
{
    const RawCall *call = item;
    return MIN(call->begin, UINT64_MAX >> 3) << 3 | tier_of(call->level);
}

typedef struct {
    Interner keys;
    VEC(uint64_t) begins; /* For each key: its first half's time plus one, or 0. */
} OpenCalls;

/* Returns false for a first half, which is kept until the second comes. */
static bool join_halves(OpenCalls *open, const uint8_t *record, RawCall *call)
{
    char key[24];
    memcpy(key, record, 16);
    memcpy(key + 16, record + 32, 8);

    StrId id = intern(&open->keys, (Str){key, sizeof key});
    while (open->begins.count <= id)
        *VEC_ADD(open->keys.arena, &open->begins) = 0;

    uint64_t first_half = open->begins.at[id];
    open->begins.at[id] = first_half ? 0 : call->begin + 1;
    call->end = call->begin;
    call->begin = first_half - 1;
    return first_half != 0;
}

uint32_t host_thread(Host *host, uint32_t thread)
{
    uint32_t number = map_number(&host->thread_numbers, &host->scratch, thread);
    if (number == host->threads.count)
        *VEC_ADD(&host->scratch, &host->threads) = (HostThread){0};
    return number;
}

/* Node calls nest. At other levels only the outermost call counts. */
static void add_to_lane(Host *host, uint32_t index)
{
    RawCall *call = &host->calls.at[index];
    Tier tier = tier_of(call->level);
    if (tier == TIER_COUNT || call->begin == call->end)
        return;

    uint32_t thread = host_thread(host, call->thread);
    Lane *lane = &host->threads.at[thread].lanes[tier];
    uint32_t last = lane->calls.count ? *VEC_LAST(&lane->calls) : NONE;
    if (tier != TIER_NODE && last != NONE && host->calls.at[last].end >= call->begin)
        return;

    while (tier == TIER_NODE && last != NONE && host->calls.at[last].end < call->end)
        last = host->calls.at[last].parent;
    call->parent = tier == TIER_NODE ? last : NONE;
    *VEC_ADD(&host->scratch, &lane->calls) = index;
}

void calls_read(Host *host)
{
    OpenCalls open = {0};
    interner_init(&open.keys, &host->scratch);
    VEC_RESERVE(&host->scratch, &host->calls, records_estimate(host->folder, RAW_CALLS));

    Records records = host_records(host, RAW_CALLS);
    for (const uint8_t *record; (record = records_next(&records));) {
        RawCall call = {
            .begin = load_u64(record + 16),
            .end = load_u64(record + 24),
            .item = load_u64(record + 32),
            .type = load_u32(record + 4),
            .thread = record_thread(record),
            .level = load_u16(record + 2),
        };
        if (call.end == UINT64_MAX && !join_halves(&open, record, &call))
            continue;

        call.end = MAX(call.begin, call.end);
        *VEC_ADD(&host->scratch, &host->calls) = call;
    }

    VEC_SORT(&host->calls, call_order);
    for (uint32_t i = 0; i < host->calls.count; i++)
        add_to_lane(host, i);
}

static bool began_before(const Host *host, const Lane *lane, size_t position, uint64_t ticks)
{
    return host->calls.at[lane->calls.at[position]].begin < ticks;
}

/* Records come nearly in time order, so the answer is usually a step or two from the last one. */
static size_t count_begun(const Host *host, const Lane *lane, uint64_t ticks)
{
    if (!lane->cursor || began_before(host, lane, lane->cursor - 1, ticks))
        for (size_t count = lane->cursor; count < lane->cursor + 4; count++)
            if (count == lane->calls.count || !began_before(host, lane, count, ticks))
                return count;

    size_t count;
    PARTITION_POINT(count, lane->calls.count, i, began_before(host, lane, i, ticks));
    return count;
}

uint32_t call_around(Host *host, uint32_t thread_number, Tier tier, uint64_t ticks)
{
    enum { DEEPEST_NESTING = 64 };
    Lane *lane = &host->threads.at[thread_number].lanes[tier];
    lane->cursor = count_begun(host, lane, ticks);

    uint32_t call = lane->cursor ? lane->calls.at[lane->cursor - 1] : NONE;
    for (int depth = 0; call != NONE && host->calls.at[call].end < ticks; depth++)
        call = depth < DEEPEST_NESTING ? host->calls.at[call].parent : NONE;
    return call;
}

typedef struct {
    Map acl_families;
    StrId step_info, model_load;
} Names;

static StrId acl_family(Host *host, Names *names, uint32_t type)
{
    uint32_t *family = map_at(&names->acl_families, &host->scratch, type >> 16);
    if (!*family)
        *family = code_intern(&host->capture->strings, acl_family_names, type >> 16);
    return *family;
}

static Call describe_call(Host *host, Names *names, const RawCall *raw)
{
    Msprof *capture = host->capture;
    StrId type = host_type_name(host, raw->level, raw->type);
    Call call = {
        .start_ns = clock_unix_ns(&capture->host_clock, raw->begin),
        .end_ns = clock_unix_ns(&capture->host_clock, raw->end),
        .connection = (uint32_t)(raw - host->calls.at) + 1,
        .thread = raw->thread,
        .name = type,
        .mode = raw->level == LEVEL_ACL ? acl_family(host, names, raw->type) : type,
        .level = raw->level,
        .starts_flow = raw->level == LEVEL_NODE || call_is_event(host, raw),
    };

    if (raw->level == LEVEL_MODEL || (raw->level == LEVEL_NODE && type == names->step_info))
        call.item = intern_number(&capture->strings, raw->item);
    else
        call.item = raw->item ? host_hashed_text(host, raw->item) : WORD_ZERO;

    if (raw->level == LEVEL_COMMUNICATION)
        call.name = call.item;
    return call;
}

/* Calls that ended before collection began are left over from earlier, but those that loaded a graph explain its
 * replays. `loads` maps each thread to its latest ModelLoad among the published calls, plus one. */
static bool is_wanted(Host *host, const Names *names, Map *loads, const Call *call)
{
    const Msprof *capture = host->capture;
    if (call->name == names->model_load)
        *map_at(loads, &host->scratch, call->thread) = (uint32_t)capture->calls.count + 1;
    if (call->name == names->model_load || call->end_ns >= capture->start_ns)
        return true;

    uint32_t load = map_get(loads, call->thread);
    return load && call->end_ns <= capture->calls.at[load - 1].end_ns;
}

void calls_publish(Host *host)
{
    Msprof *capture = host->capture;
    Names names = {.step_info = NONE, .model_load = NONE};
    StrId found;
    if (interner_find(&capture->strings, str_of("step_info"), &found))
        names.step_info = found;
    if (interner_find(&capture->strings, str_of("ModelLoad"), &found))
        names.model_load = found;

    Map loads = {0};
    VEC_RESERVE(&capture->arena, &capture->calls, host->calls.count);
    FOR_EACH (raw, &host->calls) {
        Call call = describe_call(host, &names, raw);
        if (raw->begin && is_wanted(host, &names, &loads, &call))
            *VEC_ADD(&capture->arena, &capture->calls) = call;
    }
}

bool call_name_is_event(Str name)
{
    return str_is(name, "aclrtRecordEvent") || str_is(name, "aclrtStreamWaitEvent");
}

bool call_is_event(Host *host, const RawCall *call)
{
    return call->level == LEVEL_ACL &&
           call_name_is_event(msprof_text(host->capture, host_type_name(host, call->level, call->type)));
}
