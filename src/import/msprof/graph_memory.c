/* The memory of the graph engine, GE: what it takes and gives back while running, and what it plans when compiling.
 *
 *     task_memory_info   address u64 @24 | change i64 | operator h @40 | allocated u64 | reserved u64 | device u32 @64
 *     static_op_mem      bytes i64 @24 | operator h @32 | first node u64 | last node u64 | model h @64 | graph u64 @72
 */
#include "import/msprof/host.h"

static int64_t total_at(const uint8_t *at)
{
    return (int64_t)MIN(load_u64(at), (uint64_t)INT64_MAX / 2);
}

static void read_changes(Host *host)
{
    Msprof *capture = host->capture;
    Records records = host_records(host, RAW_GRAPH_MEMORY);
    for (const uint8_t *record; (record = records_next(&records));) {
        GraphMemoryChange change = {
            .time_ns = clock_unix_ns(&capture->host_clock, record_ticks(record)),
            .address = load_u64(record + 24),
            .bytes = MAX((int64_t)load_u64(record + 32), -INT64_MAX),
            .allocated = total_at(record + 48),
            .reserved = total_at(record + 56),
            .name = host_hashed_text(host, load_u64(record + 40)),
            .is_named = host_knows_hash(host, load_u64(record + 40)),
            .thread = record_thread(record),
            .device = load_u16(record + 64),
        };
        *VEC_ADD(&capture->arena, &capture->graph_memory) = change;
    }
}

static void read_plan(Host *host)
{
    Msprof *capture = host->capture;
    Records records = host_records(host, RAW_STATIC_MEMORY);
    for (const uint8_t *record; (record = records_next(&records));) {
        uint64_t name = load_u64(record + 32), last_node = load_u64(record + 48);
        PlannedMemory planned = {
            .bytes = (int64_t)load_u64(record + 24),
            .first_node = load_u64(record + 40),
            .last_node = last_node == NONE - 1 ? NONE : last_node,
            .graph = load_u64(record + 72),
            .name = name ? host_hashed_text(host, name) : intern_text(&capture->strings, "TOTAL"),
            .model = host_hashed_text(host, load_u64(record + 64)),
        };
        *VEC_ADD(&capture->arena, &capture->planned_memory) = planned;
    }
}

void graph_memory_read(Host *host)
{
    read_changes(host);
    read_plan(host);
}

GraphAllocations msprof_graph_allocations(const Msprof *capture, int64_t from_ns, Arena *arena)
{
    Arena scratch = {0};
    Map addresses = {0}, owners = {0}, open = {0};
    GraphAllocations ended = {0}, begun = {0};

    FOR_EACH (change, &capture->graph_memory) {
        if (change->time_ns < from_ns)
            continue;

        uint32_t owner = map_number(&owners, &scratch, key_of_pair(change->name, change->device));
        uint32_t *row = map_at(&open, &scratch, key_of_pair(owner, map_number(&addresses, &scratch, change->address)));
        if (change->bytes > 0) {
            *VEC_ADD(&scratch, &begun) = (GraphAllocation){change, NULL};
            *row = (uint32_t)begun.count;
        } else if (change->bytes < 0 && *row) {
            begun.at[*row - 1].release = change;
            *VEC_ADD(arena, &ended) = begun.at[*row - 1];
            *row = 0;
        }
    }

    FOR_EACH (allocation, &begun)
        if (!allocation->release)
            *VEC_ADD(arena, &ended) = *allocation;
    arena_free(&scratch);
    return ended;
}
