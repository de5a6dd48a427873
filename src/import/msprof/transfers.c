/* The tasks of a collective. The node call is the collective; each communication call in it describes some tasks. */
#include "base/text.h"
#include "import/msprof/launching.h"

enum { LAST_CONTEXT = UINT16_MAX };

const Transfer undescribed_transfer = {
    .bytes = UINT64_MAX,
    .notify_id = UINT64_MAX,
    .estimated_us = -1,
    .name = WORD_NA,
    .group = WORD_NA,
    .group_hash = WORD_NA,
    .local_rank = NONE,
    .remote_rank = NONE,
    .plane = -1,
    .data_type = CODE_UNKNOWN,
    .link = CODE_UNKNOWN,
    .transport = CODE_UNKNOWN,
    .rdma = CODE_UNKNOWN,
};

static CollectiveCall describe_collective(const Launching *launching)
{
    Host *host = launching->host;
    const Note *basic = NULL, *info = NULL;
    FOR_EACH_NOTE (note, host, launching->node) {
        basic = !basic && note->kind == RAW_NODE_BASIC ? note : basic;
        info = !info && note->kind == RAW_COLLECTIVE_INFO ? note : info;
    }

    CollectiveCall call = {.count = UINT64_MAX, .data_type = CODE_UNKNOWN, .relay = -1, .retry = -1};
    call.algorithm = call.group = call.group_hash = WORD_NA;
    if (info)
        call = host->collectives.at[info->collective];

    call.connection = launching->node + 1;
    call.model = launching->base.model;
    call.name = host_hashed_text(host, host->calls.at[launching->node].item);
    call.type = basic ? basic->basic.type : WORD_NA;
    return call;
}

static uint32_t collective_in_hand(Launching *launching)
{
    Msprof *capture = launching->capture;
    uint64_t key = key_of_pair(launching->node, launching->base.device);
    uint32_t row = map_number(&launching->collective_of_node, &launching->host->scratch, key);

    if (row == capture->collective_calls.count) {
        CollectiveCall call = describe_collective(launching);
        *VEC_ADD(&capture->arena, &capture->collective_calls) = call;
    }
    return row;
}

/* `description` is a row of `Host.described`, or NONE. */
static uint32_t add_transfer(Launching *launching, uint32_t description)
{
    Host *host = launching->host;
    Msprof *capture = launching->capture;
    const RawCall *call = &host->calls.at[launching->communication];

    Transfer transfer = description == NONE ? undescribed_transfer : host->described.at[description];
    transfer.call = collective_in_hand(launching);
    transfer.is_master = str_is(msprof_text(capture, host_type_name(host, call->level, call->type)), "master");
    if (transfer.group == WORD_NA) {
        transfer.group = capture->collective_calls.at[transfer.call].group;
        transfer.group_hash = capture->collective_calls.at[transfer.call].group_hash;
    }

    *VEC_ADD(&capture->arena, &capture->transfers) = transfer;
    return (uint32_t)capture->transfers.count - 1;
}

/* Launches a context of the record, unless it is one of the first `operator_count` from `first`: a kernel that
 * carries the collective out is already there. */
static void launch_part(Launching *launching, size_t first, size_t operator_count, uint32_t context,
                        uint32_t description)
{
    Msprof *capture = launching->capture;
    if (capture->launches.count == launching->launch_limit)
        return;

    if (!operator_count) {
        launching_add(launching, context, NONE);
        VEC_LAST(&capture->launches)->transfer = add_transfer(launching, description);
    }
    for (size_t i = first; i < first + operator_count; i++)
        if (capture->launches.at[i].context == context)
            capture->launches.at[i].transfer = add_transfer(launching, description);
}

/* Lists the contexts that the call names, each with its last description, in `launching->parts`. Returns whether
 * they come from ranges of contexts, and not from the descriptions alone. */
static bool gather_parts(Launching *launching)
{
    Host *host = launching->host;
    Arena *arena = &launching->brief;
    Map numbers = {0};
    bool has_ranges = false;
    launching->parts.count = 0;

    FOR_EACH_NOTE (note, host, launching->communication) {
        bool is_range = note->kind == RAW_CONTEXTS && note->contexts.count == 2;
        const uint32_t *range = is_range ? &host->contexts.at[note->contexts.first] : NULL;
        has_ranges |= is_range;

        for (uint32_t context = is_range ? range[0] : NONE;
             is_range && context <= MIN(range[1], (uint32_t)LAST_CONTEXT); context++)
            if (map_number(&numbers, arena, context) == launching->parts.count)
                *VEC_ADD(&host->scratch, &launching->parts) = (TransferPart){context, NONE};
        if (note->kind != RAW_TRANSFER_INFO)
            continue;

        if (!has_ranges && map_number(&numbers, arena, note->transfer.context) == launching->parts.count)
            *VEC_ADD(&host->scratch, &launching->parts) = (TransferPart){note->transfer.context, NONE};
        uint32_t number = map_find_number(&numbers, note->transfer.context);
        if (number != NONE)
            launching->parts.at[number].description = note->transfer.row;
    }
    return has_ranges;
}

void launch_transfers(Launching *launching, size_t first)
{
    size_t operator_count = launching->capture->launches.count - first;
    bool has_ranges = gather_parts(launching);

    FOR_EACH (part, &launching->parts)
        launch_part(launching, first, operator_count, part->context, part->description);

    if (has_ranges && !operator_count)
        launching_add(launching, NONE, NONE);
    else if (!launching->parts.count)
        launch_part(launching, first, operator_count, NONE, NONE);
}
