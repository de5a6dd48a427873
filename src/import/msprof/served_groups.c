/* The communication groups whose collectives the AI CPU carries out, and their streams.
 *
 *     mc2_comm_info   group h @24 | server stream u32 @44 | count u32 | worker streams u32 @52
 */
#include "import/msprof/host.h"

enum { MOST_WORKER_STREAMS = 8 };

static void add_worker_stream(Host *host, Map *known, uint32_t group, uint32_t stream)
{
    Msprof *capture = host->capture;
    if ((*map_at(known, &host->scratch, key_of_pair(group, stream)))++)
        return;

    uint32_t *first = map_at(&capture->worker_streams, &capture->arena, stream);
    *VEC_ADD(&capture->arena, &capture->worker_links) = (WorkerLink){group, *first};
    *first = (uint32_t)capture->worker_links.count;
}

static void read_groups(Host *host)
{
    Msprof *capture = host->capture;
    Map numbers = {0}, known = {0};

    Records records = host_records(host, RAW_SERVED_GROUPS);
    for (const uint8_t *record; (record = records_next(&records));) {
        uint64_t hash = load_u64(record + 24);
        uint32_t group = map_number(&numbers, &host->scratch, hash);
        if (group == capture->served_groups.count) {
            ServedGroup named = {host_hashed_text(host, hash), intern_number(&capture->strings, hash)};
            *VEC_ADD(&capture->arena, &capture->served_groups) = named;
        }

        *map_at(&capture->server_streams, &capture->arena, load_u32(record + 44)) = group + 1;
        for (size_t i = 0; i < MIN(load_u32(record + 48), (uint32_t)MOST_WORKER_STREAMS); i++)
            add_worker_stream(host, &known, group, load_u32(record + 52 + 4 * i));
    }

    FOR_EACH (captured, &host->captured_streams) {
        uint32_t group = map_get(&capture->server_streams, captured->original_stream);
        if (group)
            *map_at(&capture->server_streams, &capture->arena, captured->stream) = group;
    }
}

void served_groups_read(Host *host)
{
    Msprof *capture = host->capture;
    read_groups(host);
    if (!capture->served_groups.count)
        return;

    FOR_EACH (launch, &capture->launches) {
        if (launch->op == NONE)
            continue;

        Operator *op = &capture->operators.at[launch->op];
        op->drives_collective_on_cpu |= map_get(&capture->server_streams, launch->stream) != 0;
        uint32_t outer =
            launch->connection - 1 < host->calls.count ? host->calls.at[launch->connection - 1].parent : NONE;
        if (op->drives_collective_on_cpu && outer != NONE)
            *map_at(&capture->outer_call_names, &capture->arena, launch->connection) =
                host_hashed_text(host, host->calls.at[outer].item);
    }
}
