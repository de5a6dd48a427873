#include "export/msprof/communication.h"

#include "base/sort.h"
#include "base/text.h"

enum { LINK_ON_CHIP, LINK_HCCS, LINK_PCIE, LINK_SIO = 4, LINK_HCCS_SWITCHED };
enum { CARRIED_BY_SDMA = 0 };

const char *const transport_names[TRANSPORTS] = {"RDMA", "HCCS", "PCIE", "SDMA", "SIO"};

/* Finds the place of a size or a link in its list. */
typedef struct {
    Arena *arena;
    Arena scratch;
    Interner keys;
    VEC(uint32_t) places;
} Places;

static void places_init(Places *places, Arena *arena)
{
    *places = (Places){.arena = arena};
    interner_init(&places->keys, &places->scratch);
    *VEC_ADD(&places->scratch, &places->places) = 0; /* For the empty string. */
}

/* A new key gets `count`, the next place. */
static uint32_t place_of(Places *places, const void *list, uint64_t key, size_t count)
{
    const uint64_t both[] = {(uintptr_t)list, key};
    StrId number = intern(&places->keys, (Str){(const char *)both, sizeof both});
    if (number == places->places.count)
        *VEC_ADD(&places->scratch, &places->places) = (uint32_t)count;
    return places->places.at[number];
}

static void add_moved(Moved *total, Moved more)
{
    *total = (Moved){total->bytes + more.bytes, total->ns + more.ns};
}

static void add_size(Places *places, Traffic *traffic, PacketSize size)
{
    uint32_t place = place_of(places, &traffic->sizes, size.bytes, traffic->sizes.count);
    if (place == traffic->sizes.count)
        *VEC_ADD(places->arena, &traffic->sizes) = (PacketSize){.bytes = size.bytes};

    traffic->sizes.at[place].count += size.count;
    traffic->sizes.at[place].ns += size.ns;
}

static void add_link(Places *places, CollectiveTraffic *collective, Link link)
{
    uint32_t place = place_of(places, &collective->links, key_of_pair(link.from, link.to), collective->links.count);
    if (place == collective->links.count)
        *VEC_ADD(places->arena, &collective->links) = (Link){.from = link.from, .to = link.to};

    collective->links.at[place].transport = link.transport;
    add_moved(&collective->links.at[place].moved, link.moved);
}

/* The tasks of one plane of one collective, in order. */
typedef struct {
    const Msprof *capture;
    const SortEntry *tasks;
    size_t count;
} Plane;

static const CollectiveTask *task_at(const Plane *plane, size_t position)
{
    return &plane->capture->collective_tasks.at[plane->tasks[position].item];
}

static const Transfer *transfer_at(const Plane *plane, size_t position)
{
    return collective_task_transfer(plane->capture, task_at(plane, position));
}

typedef enum { PHASE_OTHER, PHASE_WAIT, PHASE_COPY, PHASE_RDMA } PhaseKind;

typedef struct {
    PhaseKind kind;
    size_t task_count;
    uint64_t bytes;
    double ns;
} Phase;

/* Payloads in a row are one transit, which lasts until the tasks that close it are done. */
static Phase rdma_phase(const Plane *plane, size_t first)
{
    Phase phase = {.kind = PHASE_RDMA};
    for (size_t i = first; i < plane->count && transfer_at(plane, i)->rdma == RDMA_SEND_PAYLOAD;
         i++, phase.task_count++)
        phase.bytes += transfer_at(plane, i)->bytes;

    size_t closing = rdma_closing_tasks(msprof_text(plane->capture, task_at(plane, first)->collective_name));
    if (first + phase.task_count + closing > plane->count)
        return (Phase){.kind = PHASE_OTHER, .task_count = phase.task_count};

    phase.task_count += closing;
    phase.ns = collective_tasks_span_ns(task_at(plane, first), task_at(plane, first + phase.task_count - 1));
    return phase;
}

static Phase phase_at(const Plane *plane, size_t position)
{
    const Transfer *transfer = transfer_at(plane, position);
    if (transfer->rdma == RDMA_SEND_PAYLOAD)
        return rdma_phase(plane, position);

    Str name = msprof_text(plane->capture, transfer->name);
    bool copies = transfer->transport == CARRIED_BY_SDMA && (str_is(name, "Memcpy") || str_is(name, "Reduce_Inline"));
    PhaseKind kind = copies ? PHASE_COPY : str_is(name, "Notify_Wait") ? PHASE_WAIT : PHASE_OTHER;
    return (Phase){kind, 1, transfer->bytes, task_at(plane, position)->duration_ns};
}

static Transport transport_of(const Transfer *transfer, PhaseKind kind)
{
    return kind == PHASE_RDMA                                                    ? TRANSPORT_RDMA
           : transfer->link == LINK_HCCS || transfer->link == LINK_HCCS_SWITCHED ? TRANSPORT_HCCS
           : transfer->link == LINK_PCIE                                         ? TRANSPORT_PCIE
           : transfer->link == LINK_SIO                                          ? TRANSPORT_SIO
                                                                                 : TRANSPORT_SDMA;
}

static void count_link(Places *places, CollectiveTraffic *collective, const Transfer *transfer, const Phase *phase)
{
    Transport transport = transport_of(transfer, phase->kind);
    const char *name = transport != TRANSPORT_SDMA      ? transport_names[transport]
                       : transfer->link == LINK_ON_CHIP ? "LOCAL"
                                                        : NULL;
    uint32_t to = transfer->remote_rank == NONE ? transfer->local_rank : transfer->remote_rank;
    if (transfer->local_rank != NONE)
        add_link(places, collective, (Link){transfer->local_rank, to, name, {(double)phase->bytes, phase->ns}});
}

static void count_traffic(Places *places, CollectiveTraffic *collective, Transport transport, const Phase *phase)
{
    Moved moved = {(double)phase->bytes, phase->ns};
    add_moved(&collective->traffic[transport].moved, moved);
    add_size(places, &collective->traffic[transport], (PacketSize){phase->bytes, 1, phase->ns});
    if (transport != TRANSPORT_RDMA && transport != TRANSPORT_SDMA)
        add_moved(&collective->traffic[TRANSPORT_SDMA].moved, moved);
}

typedef enum { COUNT_LINKS, COUNT_TRAFFIC_TOO, COUNT_TIME_TOO } Counting;

static void count_plane(Places *places, CollectiveTraffic *collective, const Plane *plane, Counting counting)
{
    bool has_transited = false;
    for (size_t at = 0; at < plane->count;) {
        const Transfer *transfer = transfer_at(plane, at);
        Phase phase = phase_at(plane, at);
        bool transits = phase.kind == PHASE_RDMA || (phase.kind == PHASE_COPY && transfer->link != LINK_ON_CHIP);
        at += phase.task_count;

        if (phase.kind == PHASE_COPY || phase.kind == PHASE_RDMA)
            count_link(places, collective, transfer, &phase);
        if (transits && counting >= COUNT_TRAFFIC_TOO)
            count_traffic(places, collective, transport_of(transfer, phase.kind), &phase);

        has_transited |= transits;
        if (counting == COUNT_TIME_TOO) {
            collective->transit_ns += transits ? phase.ns : 0;
            collective->wait_ns += phase.kind == PHASE_WAIT ? phase.ns : 0;
            collective->synchronization_ns += phase.kind == PHASE_WAIT && !has_transited ? phase.ns : 0;
        }
    }

    for (size_t at = 0; counting == COUNT_TIME_TOO && at < plane->count; at++)
        collective->elapsed_ns =
            MAX(collective->elapsed_ns, collective_tasks_span_ns(task_at(plane, 0), task_at(plane, at)));
}

/* The first task of the master stream, or NULL. Times are taken on its plane. */
static const CollectiveTask *first_master(const Plane *all)
{
    const CollectiveTask *first = NULL;
    for (size_t at = 0; at < all->count; at++)
        if (transfer_at(all, at)->is_master && (!first || task_at(all, at) < first))
            first = task_at(all, at);
    return first;
}

/* Devices of one process give a collective the same name. The first has its times, and the others add their links. */
static void count_collective(Places *places, Communication *communication, const Plane *all)
{
    const Msprof *capture = all->capture;
    const CollectiveTask *master = first_master(all);
    if (!master)
        return;

    const Transfer *lead = collective_task_transfer(capture, master);
    uint32_t place =
        place_of(places, communication, key_of_pair(master->collective_name, lead->group_hash), communication->count);
    bool is_new = place == communication->count;
    if (is_new)
        *VEC_ADD(places->arena, communication) =
            (CollectiveTraffic){msprof_text(capture, master->collective_name), msprof_text(capture, lead->group_hash),
                                .start_ns = master->start_ns};

    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && all->tasks[end].key == all->tasks[first].key)
            end++;
        Counting counting = !is_new                                         ? COUNT_LINKS
                            : transfer_at(all, first)->plane == lead->plane ? COUNT_TIME_TOO
                                                                            : COUNT_TRAFFIC_TOO;
        count_plane(places, &communication->at[place], &(Plane){capture, all->tasks + first, end - first}, counting);
    }
}

Communication communication_analyse(const Msprof *capture, Arena *arena)
{
    Communication communication = {0};
    Places places;
    places_init(&places, arena);
    VEC_RESERVE(arena, &communication, capture->collective_count); /* Its rows must not move: they are keys. */

    size_t count = capture->level_zero ? 0 : capture->collective_tasks.count;
    SortEntry *order = ARENA_ARRAY(&places.scratch, SortEntry, count);
    for (uint32_t i = 0; i < count; i++) {
        const CollectiveTask *task = &capture->collective_tasks.at[i];
        order[i] =
            (SortEntry){key_of_pair(task->collective_id, (uint32_t)collective_task_transfer(capture, task)->plane), i};
    }
    sort_entries(order, count);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].key >> 32 == order[first].key >> 32)
            end++;
        count_collective(&places, &communication, &(Plane){capture, order + first, end - first});
    }
    arena_free(&places.scratch);
    return communication;
}

CollectiveTraffic *communication_total(const CollectiveTraffic *first, size_t count, Arena *arena)
{
    CollectiveTraffic *total = ARENA_NEW(arena, CollectiveTraffic);
    Places places;
    places_init(&places, arena);

    for (const CollectiveTraffic *part = first; part < first + count; part++) {
        total->elapsed_ns += part->elapsed_ns;
        total->transit_ns += part->transit_ns;
        total->wait_ns += part->wait_ns;
        total->synchronization_ns += part->synchronization_ns;

        for (Transport transport = 0; transport < TRANSPORTS; transport++) {
            add_moved(&total->traffic[transport].moved, part->traffic[transport].moved);
            FOR_EACH (size, &part->traffic[transport].sizes)
                add_size(&places, &total->traffic[transport], *size);
        }
        FOR_EACH (link, &part->links)
            add_link(&places, total, *link);
    }
    arena_free(&places.scratch);
    return total;
}

double ratio_to_four_decimals(double part, double whole)
{
    return whole > 0 ? (double)round_exactly(part / whole, 1e4) / 1e4 : 0;
}

double moved_bandwidth(Moved moved)
{
    return ratio_to_four_decimals(moved.bytes, moved.ns);
}
