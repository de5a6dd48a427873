/* Each request and each batch is a group. A request is charged with its own group's work and with that of the groups
 * that it leads to, which are its batches. */
#include "import/xplane/requests.h"

#include "base/text.h"
#include "import/xplane/groups.h"
#include "import/xplane/request_groups.h"

/* Events are read in this order, and where they disagree the last counts. */
static const struct {
    const char *name;
    Mark mark;
} known_events[] = {
    {"", MARK_NONE},
    {"SessionRun", MARK_SESSION},
    {"RunGraph", MARK_SESSION},
    {"TfrtModelRun", MARK_TFRT},
    {"ServingModelRun", MARK_SERVING},
    {"BatchingSessionRun", MARK_BATCHING},
    {"ProcessBatch", MARK_BATCH},
    {"OrbaxServing::ProcessBatch", MARK_BATCH},
    {"ScheduleWithSplit", MARK_SCHEDULE},
    {"ScheduleWithoutSplit", MARK_SCHEDULE},
    {"ScheduleWithEagerSplit", MARK_SCHEDULE},
    {"ASBSQueue::Schedule", MARK_SCHEDULE},
    {"ConcatInputTensors", MARK_JOIN},
    {"OrbaxServing::ConcatInputBuffers", MARK_JOIN},
    {"MergeInputTensors", MARK_JOIN},
    {"BrainSessionRun", MARK_JOIN},
    {"TPUPartitionedCallOp-ExecuteLocal", MARK_EXECUTE},
    {"TPUPartitionedCallOp-ExecuteRemote", MARK_EXECUTE},
    {"TPUPartitionedCallOp-InitializeVarOnTPU", MARK_EXECUTE},
    {"tpu::System::Execute", MARK_EXECUTE},
    {"DoEnqueueProgram", MARK_LAUNCH},
    {"DoEnqueueContinuationProgram", MARK_LAUNCH},
    {"CompleteCallbacks", MARK_COMPLETE},
    {"WriteHbm", MARK_WRITE},
    {"TransferH2DRequest", MARK_WRITE},
    {"TransferPreprocessedH2DRequest", MARK_WRITE},
    {"ReadHbm", MARK_READ},
    {"TransferD2HRequest", MARK_READ},
    {"tpu::System::TransferToDevice=>IssueEvent", MARK_WRITE_BEGIN},
    {"tpu::System::TransferToDevice=>IssueEvent=>Done", MARK_WRITE_END},
    {"tpu::System::TransferFromDevice=>IssueEvent", MARK_READ_BEGIN},
    {"tpu::System::TransferFromDevice=>IssueEvent=>Done", MARK_READ_END},
    {"Linearize", MARK_TENSOR},
    {"Delinearize", MARK_TENSOR},
    {"TransferBufferFromDevice-FastPath", MARK_TENSOR},
};

#define OWN_REQUEST_PREFIX "ModelServerRequest_"

typedef struct {
    uint32_t begin, end; /* Events, plus one. */
    RequestStage stage;
} Transfer;

typedef struct {
    ServedRun *run;
    XSpace *space;
    Arena arena;
    size_t root_count; /* The groups that have roots are numbered as they are. */
    Map numbers;       /* Of the others, after those. */
    Groups groups;
    Items items;
    EventNumbers marked[COUNT_OF(known_events)], own_requests;
    Mark request_mark;
    Map transfer_numbers[2];
    VEC(Transfer) transfers;
    StrId first_model;
} Server;

static uint8_t known_position(Str name)
{
    for (size_t i = 1; i < COUNT_OF(known_events); i++)
        if (str_is(name, known_events[i].name))
            return (uint8_t)i;
    return 0;
}

bool xspace_may_serve(const XSpace *space)
{
    if (!space->host)
        return false;

    FOR_EACH (link, &space->links)
        if (link->type == LINK_ROOT && (int32_t)link->id == -1)
            return true;
    FOR_EACH (kind, &space->host->kinds) {
        bool may_be_known = str_ends_with(kind->name, "Run") || str_is(kind->name, "RunGraph");
        Mark mark = may_be_known ? known_events[known_position(kind->name)].mark : MARK_NONE;
        if ((mark && mark <= MARK_BATCHING) || str_starts_with(kind->name, OWN_REQUEST_PREFIX))
            return true;
    }
    return space->host->has_stat[STAT_MODEL];
}

/* ---- Groups ---- */

static void add_group(Server *server, int32_t id)
{
    *VEC_ADD(&server->arena, &server->groups) = (Group){.id = id, .span = {INT64_MAX, INT64_MIN}};
}

static uint32_t group_number(Server *server, int32_t id)
{
    if ((uint32_t)id < server->root_count)
        return (uint32_t)id;

    uint32_t number = (uint32_t)server->root_count + map_number(&server->numbers, &server->arena, (uint32_t)id);
    if (number == server->groups.count)
        add_group(server, id);
    return number;
}

/* Valid until the next is made. */
static Group *group_of(Server *server, int32_t id)
{
    uint32_t number = group_number(server, id);
    return &server->groups.at[number];
}

static void push(Server *server, uint32_t *list, uint32_t value, Span span)
{
    *VEC_ADD(&server->arena, &server->items) = (Item){*list, value, span};
    *list = (uint32_t)server->items.count;
}

static Span span_of(const XEvent *event)
{
    return (Span){event->start_ps, event->end_ps};
}

static void list_host_events(Server *server)
{
    const XPlane *host = server->space->host;
    uint8_t *positions = ARENA_ARRAY(&server->arena, uint8_t, host->kinds.count);
    for (size_t i = 0; i < host->kinds.count; i++)
        positions[i] = known_position(host->kinds.at[i].name);

    FOR_EACH (line, &host->lines) {
        FOR_EACH_EVENT (event, server->space, line) {
            uint8_t position = positions[host->sites.at[event->site].kind];
            if (known_events[position].mark <= MARK_BATCHING)
                server->request_mark = MAX(server->request_mark, known_events[position].mark);
            if (!(event->flags & EVENT_HAS_GROUP))
                continue;

            Group *group = group_of(server, event->group);
            group->span = (Span){MIN(group->span.start_ps, event->start_ps), MAX(group->span.end_ps, event->end_ps)};
            if (position)
                *VEC_ADD(&server->arena, &server->marked[position]) = (uint32_t)(event - server->space->events);

            XStat level =
                event->flags & EVENT_IS_ROOT ? xstat_find(host, xevent_bytes(host, event), STAT_ROOT) : (XStat){0};
            if (level.type == VALUE_INT &&
                ((int64_t)level.bits == -1 ||
                 (level.bits == 1 && str_starts_with(xevent_kind(host, event)->name, OWN_REQUEST_PREFIX))))
                *VEC_ADD(&server->arena, &server->own_requests) = (uint32_t)(event - server->space->events);
        }
    }
}

static void add_program(Server *server, const XPlane *plane, const XEvent *event)
{
    XStats stats;
    xstats_read(&stats, plane, xevent_kind(plane, event)->message, STATS_OF_KIND);
    xstats_add(&stats, xevent_bytes(plane, event), STATS_OF_EVENT);

    Group *group = group_of(server, event->group);
    push(server, &group->stages, STAGE_COMPUTE, span_of(event));
    if (stat_has(&stats, STAT_PROGRAM))
        push(server, &group->programs, intern_number(&server->run->strings, stat_integer(&stats, STAT_PROGRAM)),
             (Span){0});
}

static void list_programs(Server *server, const XPlane *plane)
{
    FOR_EACH (line, &plane->lines)
        if (line->role == LINE_MODULES)
            FOR_EACH_EVENT (event, server->space, line)
                if (event->flags & EVENT_HAS_GROUP)
                    add_program(server, plane, event);
}

/* Each group's children end up in the order of their ids. */
static void link_groups(Server *server)
{
    XMeetings meetings = server->space->groups->graph ? *xgraph_meetings(server->space->groups->graph) : (XMeetings){0};
    VEC_SORT_BY(&meetings, met);
    VEC_SORT_BY(&meetings, group);
    for (size_t i = meetings.count; i-- > 0;) {
        XMeeting meeting = meetings.at[i];
        if (i && meetings.at[i - 1].group == meeting.group && meetings.at[i - 1].met == meeting.met)
            continue;

        uint32_t child = group_number(server, meeting.met);
        Group *parent = group_of(server, meeting.group);
        push(server, &parent->children, child, (Span){0});
        server->groups.at[child].first_parent = (uint32_t)(parent - server->groups.at) + 1;
    }
}

/* ---- The marks of events ---- */

static void note_model(Server *server, Group *group, const XStats *stats)
{
    if (!stat_has(stats, STAT_MODEL))
        return;

    bool is_number = stats->types[STAT_MODEL] == VALUE_INT || stats->types[STAT_MODEL] == VALUE_UINT;
    group->has_model = true;
    group->model = is_number ? intern_number(&server->run->strings, stat_integer(stats, STAT_MODEL))
                             : intern_untrusted(&server->run->strings, stat_text(stats, STAT_MODEL));
}

static void note_time(Group *group, Mark mark, int64_t time_ps)
{
    int64_t *noted = &group->marked_ps[mark - MARK_SCHEDULE];
    *noted = mark == MARK_LAUNCH && group->marks >> mark & 1 ? MIN(*noted, time_ps) : time_ps;
    group->marks |= 1U << mark;
}

static void note_transfer(Server *server, Mark mark, uint32_t event, uint64_t id)
{
    bool is_read = mark >= MARK_READ_BEGIN;
    uint32_t *known = map_at(&server->transfer_numbers[is_read], &server->arena, id);
    if (!*known) {
        *VEC_ADD(&server->arena, &server->transfers) = (Transfer){.stage = is_read ? STAGE_TO_HOST : STAGE_TO_DEVICE};
        *known = (uint32_t)server->transfers.count;
    }

    Transfer *transfer = &server->transfers.at[*known - 1];
    const XEvent *events = server->space->events;
    if (mark == MARK_WRITE_BEGIN || mark == MARK_READ_BEGIN)
        transfer->begin = event + 1;
    else if (transfer->begin && events[transfer->begin - 1].start_ps < events[event].start_ps)
        transfer->end = event + 1;
}

static void note_stats(Server *server, Group *group, Mark mark, uint32_t event)
{
    XStats stats;
    xevent_stats(&stats, server->space->host, &server->space->events[event]);
    if (mark < MARK_BATCHING)
        note_model(server, group, &stats);
    if (mark == MARK_SCHEDULE && !group->is_batch && stat_has(&stats, STAT_REQUEST_SIZE))
        group->size = (int32_t)stat_signed(&stats, STAT_REQUEST_SIZE);
    if (mark == MARK_JOIN && group->is_batch && stat_has(&stats, STAT_PADDING) && stat_has(&stats, STAT_PADDED_SIZE)) {
        group->size = (int32_t)stat_signed(&stats, STAT_PADDED_SIZE);
        group->padding = (int32_t)stat_signed(&stats, STAT_PADDING);
    }
    if (mark >= MARK_WRITE_BEGIN && stat_has(&stats, STAT_CONSUMER))
        note_transfer(server, mark, event, stat_integer(&stats, STAT_CONSUMER));
}

static void note_event(Server *server, Mark mark, uint32_t number)
{
    const XEvent *event = &server->space->events[number];
    Group *group = group_of(server, event->group);
    if (mark == MARK_BATCH) {
        group->is_batch = true;
        group->span = span_of(event);
    } else if (mark == MARK_WRITE || mark == MARK_READ) {
        push(server, &group->stages, mark == MARK_WRITE ? STAGE_TO_DEVICE : STAGE_TO_HOST, span_of(event));
    } else if (mark == MARK_TENSOR) {
        push(server, &group->tensors, number, span_of(event));
    } else if (mark < MARK_EXECUTE || mark > MARK_COMPLETE) {
        note_stats(server, group, mark, number);
    }

    if (mark >= MARK_SCHEDULE && mark <= MARK_COMPLETE)
        note_time(group, mark, event->start_ps);
}

static void note_events(Server *server)
{
    const XEvent *events = server->space->events;
    for (size_t i = 1; i < COUNT_OF(known_events); i++)
        FOR_EACH (event, &server->marked[i])
            note_event(server, known_events[i].mark, *event);
    FOR_EACH (event, &server->own_requests)
        note_stats(server, group_of(server, events[*event].group), MARK_NONE, *event);

    FOR_EACH (transfer, &server->transfers)
        if (transfer->end)
            push(server, &group_of(server, events[transfer->begin - 1].group)->stages, transfer->stage,
                 (Span){events[transfer->begin - 1].start_ps, events[transfer->end - 1].end_ps});
}

/* ---- Which groups are requests, and of which model ---- */

static StrId use_model(Server *server, StrId name)
{
    ServedRun *run = server->run;
    if (name == FIRST_MODEL) /* A request inside another has this already. */
        return name;

    server->first_model = server->first_model ? server->first_model : name;
    FOR_EACH (model, &run->models)
        if (model->name == name)
            return name;
    if (name)
        *VEC_ADD(run->arena, &run->models) = (ServedModel){.name = name};
    return name;
}

static StrId model_of_request(Server *server, const Group *request, bool is_own)
{
    if (!server->space->groups->graph)
        return FIRST_MODEL;
    if (is_own ? request->has_model : server->request_mark != MARK_BATCHING)
        return use_model(server, request->model);

    StrId model = FIRST_MODEL;
    FOR_EACH_ITEM (child, &server->items, request->children) {
        StrId named = use_model(server, server->groups.at[child->value].model);
        model = model == FIRST_MODEL || model == named ? named : STR_EMPTY;
        if (!is_own)
            break;
    }
    return model;
}

static void add_requests(Server *server, const EventNumbers *events, bool are_own)
{
    FOR_EACH (event, events) {
        Group *group = group_of(server, server->space->events[*event].group);
        if (!group->is_batch && !group->is_request)
            group->model = model_of_request(server, group, are_own);
        group->is_request = !group->is_batch;
    }
}

static void read_server(Server *server)
{
    VEC_RESERVE(&server->arena, &server->groups, server->root_count);
    for (size_t id = 0; id < server->root_count; id++)
        add_group(server, (int32_t)id);

    list_host_events(server);
    FOR_EACH (plane, &server->space->planes)
        if (plane->role == PLANE_TENSOR_CORE)
            list_programs(server, plane);
    link_groups(server);
    note_events(server);

    for (size_t i = 1; i < COUNT_OF(known_events); i++)
        if (known_events[i].mark == server->request_mark)
            add_requests(server, &server->marked[i], false);
    add_requests(server, &server->own_requests, true);
}

void served_run_add(ServedRun *run, XSpace *space)
{
    xspace_open_planes(space);
    if (!space->host || !(space->host->has_stat[STAT_ROOT] || xspace_may_serve(space)))
        return;

    xspace_decode(space, DECODE_ALL);
    if (!xspace_may_serve(space))
        return;

    xspace_group(space);
    xspace_find_device_steps(space);
    Server server = {run, space, .root_count = space->groups->roots.count};
    read_server(&server);
    served_run_add_groups(run, space, &server.groups, &server.items, server.first_model);
    served_run_add_settings(run, space);
    arena_free(&server.arena);
}
