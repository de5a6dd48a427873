/* Links between events. Newer runtimes write them as stats; those of older ones follow from an event's name. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "import/xplane/events.h"

enum { CONTEXT_LEGACY = 1, CONTEXT_TPU_QUEUE = 11, CONTEXT_TPU_LAUNCH = 12 };

static void add_link(const Linker *linker, uint32_t event, uint64_t id, bool is_consumer, uint64_t type,
                     uint32_t process)
{
    XLink *link = (XLink *)(void *)buffer_room(linker->links, sizeof *link);
    *link = (XLink){id, event, is_consumer, type & 0x7F, process & 0xFFFFFF};
    linker->links->len += sizeof *link;
}

static void set_signed(XStats *stats, StatName name, uint64_t value)
{
    stats->types[name] = VALUE_INT;
    stats->bits[name] = value;
}

/* An id that both ends make from the same stats. False if one of them is missing. */
static bool id_from(const XStats *all, const StatName names[4], uint64_t *id)
{
    uint64_t values[4] = {0};
    for (size_t i = 0; i < COUNT_OF(values) && names[i]; i++) {
        if (!stat_has(all, names[i]) && names[i] != STAT_CORE_TYPE)
            return false;
        values[i] = stat_integer(all, names[i]);
    }
    *id = XXH3_64bits(values, sizeof values);
    return true;
}

static const StatName iteration_stats[4] = {STAT_ID, STAT_ITERATION};
static const StatName queue_stats[4] = {STAT_REQUEST, STAT_QUEUE_ADDRESS};
static const StatName launch_stats[4] = {STAT_DEVICE_ORDINAL, STAT_QUEUE, STAT_RUN, STAT_CORE_TYPE};

typedef struct {
    const StatName *stats;
    uint8_t context;
    bool is_consumer;
} OlderLink;

static void spell_out(XStats *stats, const XStats *all, OlderLink link)
{
    uint64_t id;
    if (link.stats && id_from(all, link.stats, &id)) {
        set_signed(stats, link.is_consumer ? STAT_CONSUMER_TYPE : STAT_PRODUCER_TYPE, link.context);
        set_signed(stats, link.is_consumer ? STAT_CONSUMER : STAT_PRODUCER, id);
    }
}

static unsigned add_older_links(const Linker *linker, uint32_t event, EventType type, XStats *stats, Str bytes)
{
    static const OlderLink links[] = {
        [EVENT_EXECUTOR] = {iteration_stats, CONTEXT_LEGACY, false},
        [EVENT_TPU_EXECUTE] = {iteration_stats, CONTEXT_LEGACY, true},
        [EVENT_TPU_ENQUEUE] = {queue_stats, CONTEXT_TPU_QUEUE, false},
        [EVENT_TPU_REQUEST] = {queue_stats, CONTEXT_TPU_QUEUE, true},
        [EVENT_TPU_LAUNCH] = {launch_stats, CONTEXT_TPU_LAUNCH, false},
        [EVENT_TPU_COMPLETION] = {launch_stats, CONTEXT_TPU_LAUNCH, true},
    };

    XStats all;
    xstats_read(&all, linker->plane, bytes, STATS_OF_EVENT);
    if (type >= EVENT_TPU_LAUNCH && stat_has(&all, STAT_RUN))
        set_signed(&all, STAT_RUN, stat_integer(&all, STAT_RUN) & TPU_RUN_MASK);
    spell_out(stats, &all, links[type]);

    if (type == EVENT_BATCH || type == EVENT_BATCH_REQUEST ||
        (type == EVENT_TRACE_CONTEXT && !stat_has(stats, STAT_ROOT)))
        set_signed(stats, STAT_ROOT, type == EVENT_BATCH ? 2 : 1);

    uint64_t id;
    if (type > EVENT_NEXT_ELEMENT || !id_from(&all, iteration_stats, &id))
        return 0;
    add_link(linker, event, id, type == EVENT_NEXT_ELEMENT, LINK_NEXT_ELEMENT, 0);
    return type == EVENT_NEXT_ELEMENT ? EVENT_CONSUMES : EVENT_PRODUCES;
}

/* A program's run on a TPU is known by its core, queue and number. */
static void link_tpu_run(const Linker *linker, XStats *stats, Str bytes)
{
    XStats all;
    xstats_read(&all, linker->plane, bytes, STATS_OF_EVENT);
    set_signed(&all, STAT_DEVICE_ORDINAL, linker->plane->ordinal);
    spell_out(stats, &all, (OlderLink){launch_stats, CONTEXT_TPU_LAUNCH, true});
}

/* Ids are unique within a process, except those of TPU launches. */
static unsigned add_context_links(const Linker *linker, uint32_t event, const XStats *stats)
{
    uint64_t producer_type = (uint64_t)stat_signed(stats, STAT_PRODUCER_TYPE);
    uint64_t consumer_type = (uint64_t)stat_signed(stats, STAT_CONSUMER_TYPE);
    bool names_process = stat_has(stats, STAT_CONSUMER_PROCESS) && !(stat_has(stats, STAT_PRODUCER) && linker->process);
    uint32_t process = names_process ? (uint32_t)stat_integer(stats, STAT_CONSUMER_PROCESS) + 1 : linker->process;
    if (producer_type == CONTEXT_TPU_LAUNCH || consumer_type == CONTEXT_TPU_LAUNCH)
        process = 0;

    unsigned flags = 0;
    if (stat_has(stats, STAT_PRODUCER) && stat_has(stats, STAT_PRODUCER_TYPE)) {
        add_link(linker, event, stat_integer(stats, STAT_PRODUCER), false, producer_type % LINK_FLOW, process);
        flags |= EVENT_PRODUCES;
    }
    if (stat_has(stats, STAT_CONSUMER) && stat_has(stats, STAT_CONSUMER_TYPE)) {
        add_link(linker, event, stat_integer(stats, STAT_CONSUMER), true, consumer_type % LINK_FLOW, process);
        flags |= EVENT_CONSUMES;
    }
    return flags;
}

static unsigned add_launch_link(const Linker *linker, uint32_t event, EventType type, const XStats *stats)
{
    bool is_launched = linker->plane->role != PLANE_HOST;
    add_link(linker, event, stat_integer(stats, STAT_CORRELATION), is_launched,
             type == EVENT_PLAIN ? LINK_LAUNCH : LINK_CORRELATION, 0);
    return (is_launched ? EVENT_CONSUMES : EVENT_PRODUCES) |
           (stat_signed(stats, STAT_CORRELATION) >= 0 ? EVENT_IS_CORRELATED : 0);
}

unsigned link_event(const Linker *linker, uint32_t event, EventType type, XStats *stats, Str bytes)
{
    unsigned flags =
        (stat_signed(stats, STAT_ASYNC) ? EVENT_IS_ASYNC : 0) | (stat_has(stats, STAT_GROUP) ? EVENT_HAS_GROUP : 0);
    if (stats->types[STAT_GROUP] != VALUE_INT && flags & EVENT_HAS_GROUP)
        flags |= EVENT_HAS_ODD_GROUP;
    if (type >= EVENT_FIRST_LINKED)
        flags |= add_older_links(linker, event, type, stats, bytes);
    if (linker->line->role == LINE_MODULES && linker->plane->role == PLANE_TENSOR_CORE)
        link_tpu_run(linker, stats, bytes);

    if (stat_has(stats, STAT_ROOT) && linker->plane->role < PLANE_TENSOR_CORE) {
        add_link(linker, event, (uint64_t)(int32_t)stat_signed(stats, STAT_ROOT), false, LINK_ROOT, 0);
        flags |= EVENT_IS_ROOT;
    }
    if (stat_integer(stats, STAT_FLOW))
        add_link(linker, event, stat_integer(stats, STAT_FLOW), false, LINK_FLOW, 0);
    if (stat_has(stats, STAT_CORRELATION))
        flags |= add_launch_link(linker, event, type, stats);
    if (stat_has(stats, STAT_PRODUCER) || stat_has(stats, STAT_CONSUMER))
        flags |= add_context_links(linker, event, stats);
    return flags;
}
