/* The names that the engines give their events and attributes. */
#include "base/text.h"
#include "import/serving/reading.h"

void vocabulary_init(Interner *strings, Arena *arena)
{
    static const char *const domains[DOMAIN_COUNT] = {
        "",     "KVCache",     "Schedule.KVCache", "Schedule",     "Request", "RequestState",
        "Meta", "PullKVCache", "Coordinator",      "eplb_observe", "npu",
    };
    interner_init(strings, arena);
    for (Domain domain = 0; domain < DOMAIN_COUNT; domain++)
        intern_text(strings, domains[domain]);
}

/* The position of the first entry that has `word` among its words, or `count`. */
static size_t find_word(const char *const *entries, size_t count, Str word)
{
    for (size_t i = 0; i < count; i++)
        for (Str rest = str_of(entries[i] ? entries[i] : ""); rest.len;)
            if (str_equal(str_split(&rest, ' '), word))
                return i;
    return count;
}

EventKind kind_of_name(Str name)
{
    static const char *const names[EVENT_KINDS] = {
        [EVENT_ARRIVE] = "httpReq",
        [EVENT_TOKENIZE] = "tokenize",
        [EVENT_ENQUEUE] = "Enqueue",
        [EVENT_DEQUEUE] = "Dequeue",
        [EVENT_QUEUE_SIZE] = "Queue",
        [EVENT_SCHEDULE] = "BatchSchedule batchFrameworkProcessing Schedule",
        [EVENT_HAND_OVER] = "Execute",
        [EVENT_MODEL] = "modelExec",
        [EVENT_RUNNER] = "modelRunnerExec",
        [EVENT_PREPROCESS] = "preprocess",
        [EVENT_FORWARD] = "forward",
        [EVENT_DRAFT] = "specDecoding",
        [EVENT_SEND] = "sendResponse",
        [EVENT_OUTPUT] = "outputSync",
        [EVENT_DETOKENIZE] = "detokenize decode",
        [EVENT_RESPOND] = "httpRes DecodeEnd",
        [EVENT_ALLOCATE] = "Allocate AppendSlot",
        [EVENT_SWAP_OUT] = "SwapOut",
        [EVENT_CACHE_STATUS] = "KVCacheStatus",
        [EVENT_CACHE_HIT] = "CacheHitRate",
        [EVENT_PULL] = "PullKVCache",
        [EVENT_PREFILL_RECEIVE] = "receiveReq",
        [EVENT_DECODE_SEND] = "sendReqToD",
        [EVENT_DECODE_SENT] = "sendReqToDSucc",
        [EVENT_PREFILL_RESPOND] = "prefillRes",
        [EVENT_DECODE_RESPOND] = "decodeRes",
        [EVENT_DECODE_RECEIVE] = "decodeReq",
        [EVENT_DISPATCH] = "RequestDispatch",
        [EVENT_COORDINATOR_TOKEN] = "GenerateToken",
        [EVENT_COORDINATOR_FINISH] = "ReqFinish",
    };
    return (EventKind)(find_word(names, EVENT_KINDS, name) % EVENT_KINDS);
}

/* Captures from 2024 put the sign first. */
Gauge gauge_of_key(Str key)
{
    static const char *const keys[GAUGE_COUNT] = {
        [GAUGE_INPUT_TOKENS] = "recvTokenSize",
        [GAUGE_OUTPUT_TOKENS] = "replyTokenSize",
        [GAUGE_QUEUE_SIZE] = "QueueSize",
        [GAUGE_FREE_BLOCKS] = "FreeBlocks FreeBlocksAfter deviceBlock",
        [GAUGE_FREE_BEFORE] = "FreeBlocksBefore",
        [GAUGE_TOTAL_BLOCKS] = "TotalBlocks",
        [GAUGE_ALLOCATED] = "AllocatedBlocks",
        [GAUGE_CACHE_USE] = "UsagePercent",
        [GAUGE_HIT_RATE] = "hitCache hitRate",
        [GAUGE_DEVICE_USE] = "usage utiliza",
        [GAUGE_GROUP] = "scope#dp",
        [GAUGE_RANK] = "rank",
        [GAUGE_BATCH_TYPE] = "batchType",
    };
    if (!str_cut_suffix(&key, "="))
        str_cut_prefix(&key, "=");
    return (Gauge)find_word(keys, GAUGE_COUNT, key);
}

Queue queue_of_name(Str name)
{
    static const char *const names[QUEUE_OTHER] = {NULL, "WAITING waiting 0", "RUNNING running", "SWAPPED swapped"};
    return (Queue)find_word(names, QUEUE_OTHER, name);
}

const char *state_of_key(Str key)
{
    static const char *const states[] = {
        "WAITING",      "PENDING", "RUNNING", "RUNNING2",     "SWAPPED",  "RECOMPUTE",
        "SUSPENDED",    "END",     "STOP",    "PREFILL_HOLD", "END_PRE",  "STOP_PRE",
        "WAITING_PULL", "PULLING", "PULLED",  "D2D_PULLING",  "FINISHED",
    };
    if (!str_cut_suffix(&key, "+") && !str_cut_prefix(&key, "+"))
        return NULL;

    uint64_t number = find_word(states, COUNT_OF(states), key);
    str_to_u64(key, &number);
    return number < COUNT_OF(states) ? states[number] : NULL;
}
