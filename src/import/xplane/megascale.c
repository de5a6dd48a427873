#include "import/xplane/megascale.h"

#include "base/number.h"
#include "base/text.h"
#include "import/hlo/module.h"
#include "import/xplane/events.h"
#include "import/xplane/programs.h"

typedef struct {
    Span span;
    uint64_t program;
} ProgramRun;

/* What an instruction that sends or receives says of itself. */
typedef struct {
    TransferTime part; /* TRANSFER_TIMES if the program lacks it. */
    int64_t channel;
    uint64_t bytes;
    bool is_named;
    StrId rendezvous, type;
} TransferOp;

typedef struct {
    Rendezvous sums;
    bool knows_slices;
    uint64_t slices;
    uint64_t start_ns, stall_ns, others_before_ns; /* Of the transfer that is under way. */
    uint64_t part_ps[TRANSFER_TIMES];
} Meeting;

typedef struct {
    MegascaleRun *run;
    const XPlane *plane;
    Arena arena;
    XPrograms programs;
    VEC(ProgramRun) program_runs;
    Map op_numbers, program_numbers, channels, meeting_numbers;
    VEC(TransferOp) ops;
    VEC(Meeting) meetings;
    uint64_t in_transfers_ns;
} Tracker;

bool xspace_has_megascale(XSpace *space)
{
    if (!space->host || !space->has_tpu)
        return false;

    xplane_open(space, space->host);
    FOR_EACH (kind, &space->host->kinds)
        if (str_starts_with(kind->name, "MegaScale:"))
            return true;
    return false;
}

/* ---- Instructions ---- */

static bool find_attribute(Tracker *tracker, const HloInstruction *instruction, const char *key, StrId *value)
{
    for (Parts entry = message_parts(hlo_bytes(instruction, HLO_FRONTEND_ATTRIBUTES), 1); parts_next(&entry);) {
        if (str_is(message_bytes(entry.bytes, 1), key)) {
            *value = intern_untrusted(&tracker->run->strings, message_bytes(entry.bytes, 2));
            return true;
        }
    }
    return false;
}

static TransferOp describe_op(Tracker *tracker, uint64_t program, const XKind *kind)
{
    const HloInstruction *instruction = xprograms_find(&tracker->programs, program, kind->display_name).instruction;
    TransferOp op = {.part = TRANSFER_TIMES};
    if (!instruction)
        return op;

    op.part = instruction->opcode == OP_SEND        ? TRANSFER_SEND
              : instruction->opcode == OP_SEND_DONE ? TRANSFER_SEND_DONE
              : instruction->opcode == OP_RECV      ? TRANSFER_RECV
              : instruction->opcode == OP_RECV_DONE ? TRANSFER_RECV_DONE
                                                    : TRANSFER_TIMES;
    op.channel = hlo_int(instruction, HLO_CHANNEL_ID);
    op.is_named = find_attribute(tracker, instruction, "_xla_host_transfer_rendezvous", &op.rendezvous);
    find_attribute(tracker, instruction, "_xla_megascale_transfer_type", &op.type);
    FOR_EACH (part, &instruction->shape->parts)
        op.bytes += (*part)->is_array ? (uint64_t)(*part)->bytes : 0;
    return op;
}

/* How many slices take part, by the DcnCollectiveInfoProto of an operator's kind. */
static uint64_t slices_of(const XPlane *plane, const XKind *kind)
{
    for (Parts part = message_parts(kind->message, STATS_OF_KIND >> 3); parts_next(&part);) {
        XStat stat = xstat_read(part.bytes);
        if (stat.type != VALUE_BYTES || !str_is(xstat_kind(plane, stat.id)->name, "dcn_collective_info"))
            continue;

        Str info = {stat.bytes, stat.bits};
        Parts group = message_parts(info, 2);
        return message_has(info, 3) ? 1 : parts_next(&group) ? message_part_count(group.bytes, 1) : 0;
    }
    return 0;
}

/* What one slice sends for each that it receives. */
static uint64_t bytes_sent(Str type, uint64_t received, uint64_t slices)
{
    if (!slices)
        return 0;

    double others = (double)(slices - 1) / (double)slices;
    return str_is(type, "ONE_TO_ONE")       ? received * slices
           : str_is(type, "REDUCE_SCATTER") ? received * (slices - 1)
           : str_is(type, "ALL_GATHER")     ? double_to_u64((double)(received * (slices - 1)) / (double)slices)
           : str_is(type, "ALL_TO_ALL")     ? double_to_u64(others * (double)received)
           : str_is(type, "ALL_REDUCE")     ? double_to_u64(2 * others * (double)received)
                                            : 0;
}

/* ---- Events ---- */

static Meeting *meeting_of(Tracker *tracker, const TransferOp *op)
{
    uint32_t *number = map_at(&tracker->channels, &tracker->arena, (uint64_t)op->channel);
    if (op->is_named)
        *number = map_number(&tracker->meeting_numbers, &tracker->arena, op->rendezvous) + 1;
    if (*number > tracker->meetings.count)
        *VEC_ADD(&tracker->arena, &tracker->meetings) = (Meeting){.sums.name = op->rendezvous};
    return *number ? &tracker->meetings.at[*number - 1] : NULL;
}

static void finish_transfer(Tracker *tracker, Meeting *meeting, double start_ns, double end_ns)
{
    uint64_t *total_us = meeting->sums.total_us, others_ns = tracker->in_transfers_ns - meeting->others_before_ns;
    meeting->sums.occurrences++;
    total_us[TRANSFER_SLACK] += double_to_u64(fmax(start_ns - (double)meeting->start_ns - (double)others_ns, 0)) / 1000;
    total_us[TRANSFER_OBSERVED] += double_to_u64(end_ns) / 1000 - meeting->start_ns / 1000;
    total_us[TRANSFER_STALL] += meeting->stall_ns / 1000;
    for (TransferTime part = TRANSFER_SEND; part <= TRANSFER_RECV_DONE; part++)
        total_us[part] += meeting->part_ps[part] / 1000000;
}

static void add_op(Tracker *tracker, const TransferOp *op, const XKind *kind, double start_ns, uint64_t duration_ps)
{
    Interner *strings = &tracker->run->strings;
    Meeting *meeting = op->part == TRANSFER_TIMES ? NULL : meeting_of(tracker, op);
    if (!meeting)
        return;

    if (op->part == TRANSFER_SEND) {
        meeting->start_ns = double_to_u64(start_ns);
        meeting->stall_ns = 0;
        meeting->others_before_ns = tracker->in_transfers_ns;
        meeting->sums.type = op->type;
        meeting->sums.send_op = intern_untrusted(strings, kind->display_name);
        meeting->slices = meeting->knows_slices ? meeting->slices : slices_of(tracker->plane, kind);
        meeting->knows_slices = true;
    }

    meeting->stall_ns += duration_ps / 1000;
    meeting->part_ps[op->part] = duration_ps;
    if (op->part == TRANSFER_RECV_DONE && meeting->start_ns) {
        meeting->sums.recv_op = intern_untrusted(strings, kind->display_name);
        meeting->sums.bytes = bytes_sent(interned(strings, meeting->sums.type), op->bytes, meeting->slices);
        finish_transfer(tracker, meeting, start_ns, start_ns + (double)duration_ps / 1000);
    }
    tracker->in_transfers_ns += duration_ps / 1000;
}

static void list_program_runs(Tracker *tracker, const XLine *line)
{
    for (Parts event = message_parts(line->bytes, 4); parts_next(&event);) {
        XEventHead head = xevent_head(event.bytes);
        Str name = xkind_of_event(tracker->plane, event.bytes)->name;
        uint64_t program;
        if (str_cut_suffix(&name, ")") && str_cut_number(&name, "(", &program))
            *VEC_ADD(&tracker->arena, &tracker->program_runs) = (ProgramRun){xevent_span(line, &head), program};
    }
    VEC_SORT_BY(&tracker->program_runs, span.start_ps);
}

static void add_event(Tracker *tracker, const XLine *line, const XKind *kind, Str event)
{
    XEventHead head = xevent_head(event);
    Span span = xevent_span(line, &head);
    size_t begun;
    PARTITION_POINT(begun, tracker->program_runs.count, i, tracker->program_runs.at[i].span.start_ps <= span.start_ps);
    if (!begun || !span_includes(tracker->program_runs.at[begun - 1].span, span))
        return;

    uint64_t program = tracker->program_runs.at[begun - 1].program;
    uint64_t key = key_of_pair(map_number(&tracker->program_numbers, &tracker->arena, program),
                               (uint32_t)(kind - tracker->plane->kinds.at));
    uint32_t number = map_number(&tracker->op_numbers, &tracker->arena, key);
    if (number == tracker->ops.count)
        *VEC_ADD(&tracker->arena, &tracker->ops) = describe_op(tracker, program, kind);
    add_op(tracker, &tracker->ops.at[number], kind, (double)line->start_ns + (double)head.offset_ps / 1000,
           (uint64_t)head.duration_ps);
}

static void add_line(Tracker *tracker, const XLine *line)
{
    const XPlane *plane = tracker->plane;
    bool *transfers = ARENA_ARRAY(&tracker->arena, bool, plane->kinds.count);
    for (size_t i = 0; i < plane->kinds.count; i++) {
        XStats stats;
        xstats_read(&stats, plane, plane->kinds.at[i].message, STATS_OF_KIND);
        Str category = stat_text(&stats, STAT_CATEGORY);
        transfers[i] = str_find(category, "host send") || str_find(category, "host recv");
    }

    for (Parts event = message_parts(line->bytes, 4); parts_next(&event);) {
        const XKind *kind = xkind_of_event(plane, event.bytes);
        if (transfers[kind - plane->kinds.at])
            add_event(tracker, line, kind, event.bytes);
    }
}

/* A host counts with its whole means. */
static void add_sums(MegascaleRun *run, const Rendezvous *host)
{
    uint32_t number = map_number(&run->numbers, run->arena, host->name);
    if (number == run->list.count)
        *VEC_ADD(run->arena, &run->list) = (Rendezvous){0};

    Rendezvous *all = &run->list.at[number], earlier = *all;
    *all = *host;
    all->occurrences += earlier.occurrences;
    for (TransferTime time = 0; time < TRANSFER_TIMES; time++)
        all->total_us[time] = earlier.total_us[time] + host->total_us[time] / host->occurrences * host->occurrences;
}

void megascale_run_add(void *run, XSpace *space)
{
    XPlane *plane = xspace_plane(space, TPU_PLANE_PREFIX "0");
    if (!plane || !xspace_has_megascale(space))
        return;

    xplane_open(space, plane);
    Tracker tracker = {run, plane, .programs = xprograms_list(space)};
    xprograms_read(&tracker.programs, false, space->file.path, tracker.run->notices);
    FOR_EACH (line, &plane->lines)
        if (line->role == LINE_MODULES)
            list_program_runs(&tracker, line);
    FOR_EACH (line, &plane->lines)
        if (line->role == LINE_OPS)
            add_line(&tracker, line);

    FOR_EACH (meeting, &tracker.meetings)
        if (meeting->sums.occurrences)
            add_sums(run, &meeting->sums);
    xprograms_free(&tracker.programs);
    arena_free(&tracker.arena);
}
