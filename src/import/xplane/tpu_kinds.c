/* What a TPU's dictionary says of its operators: their programs, categories, costs, sources and parts. */
#include "base/text.h"
#include "import/xplane/host_stats.h"

/* Both are far above what compilers make. They stop a dictionary whose entries hold each other. */
enum { MOST_DEPTH = 16, MOST_CHILDREN = 1 << 23 };

static void read_moves(Str breakdown, OpWork *work)
{
    WireField field;
    for (Wire wire = wire_over(breakdown); wire_next(&wire, &field);) {
        if (field.tag != TAG_BYTES(1))
            continue;

        uint64_t access = wire_find(field.payload, TAG_VARINT(1)).scalar,
                 memory = wire_find(field.payload, TAG_VARINT(2)).scalar;
        work->moved[memory < MEMORY_KINDS ? memory : MEMORY_OTHER][access < ACCESS_KINDS ? access : ACCESS_OTHER] +=
            wire_find(field.payload, TAG_VARINT(3)).scalar;
        work->has_moves = true;
    }
}

static OpWork stated_work(const XStats *stats)
{
    OpWork work = {(double)stat_integer(stats, STAT_FLOPS), (double)stat_integer(stats, STAT_MODEL_FLOPS),
                   .bytes = stat_integer(stats, STAT_BYTES)};
    read_moves(stat_bytes(stats, STAT_ACCESSES), &work);
    return work;
}

static TpuActivity activity_of(Str category)
{
    if (str_is(category, "infeed") || str_is(category, "outfeed"))
        return str_is(category, "infeed") ? TPU_INFEED : TPU_OUTFEED;
    if (str_is(category, "sparsecorev0 infeed"))
        return TPU_EMBEDDING_INFEED;
    if (str_is(category, "sparsecorev0 outfeed"))
        return TPU_EMBEDDING_OUTFEED;

    str_cut_suffix(&category, "-done");
    return str_is(category, "host send") || str_is(category, "host recv") ? TPU_HOST_TRANSFER : TPU_OTHER_WORK;
}

TpuKind tpu_kind_of(const XPlane *plane, const XKind *kind)
{
    XStats stats;
    xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
    Str category = stat_text(&stats, STAT_CATEGORY);
    TpuActivity activity = activity_of(category);
    bool is_custom_call = str_is(category, "custom-call");

    TpuKind result = {
        .is_counted = stat_has(&stats, STAT_PROGRAM) && stat_integer(&stats, STAT_SYMBOL),
        .adds_work_of_runs = is_custom_call,
        .is_off_duty = (activity >= TPU_INFEED && activity <= TPU_HOST_TRANSFER) || str_is(category, "async-done") ||
                       str_is(category, "megacore fusion"),
        .is_feed = category_is_feed(category),
        .holds_other_ops = category_holds_other_ops(category),
        .names_framework_op = stat_text(&stats, STAT_TF_OP).len && !stat_integer(&stats, STAT_ASYNC),
        .is_barrier = str_is(xkind_shown_name(kind), "barrier-cores"),
        .activity = activity,
        .work = stated_work(&stats),
        .program = stat_integer(&stats, STAT_PROGRAM),
        .name_hash = interner_hash(xkind_shown_name(kind)),
        .provenance_hash = interner_hash(stat_text(&stats, STAT_TF_OP)),
    };
    result.may_wait = is_custom_call && result.work.flops == 0;
    if (result.work.model_flops == 0 && !is_custom_call)
        result.work.model_flops = result.work.flops;
    return result;
}

static void adopt(Host *host, OpRow *row, const OpRows *children)
{
    OpStats *stats = host->stats;
    row->first_child = (uint32_t)stats->children.count;
    row->child_count = (uint32_t)children->count;
    FOR_EACH (child, children)
        *VEC_ADD(&stats->arena, &stats->children) = *child;
}

static bool may_go_deeper(const Host *host, int depth)
{
    return depth < MOST_DEPTH && host->stats->children.count < MOST_CHILDREN;
}

static void add_fused(Host *host, XInstruction fusion, int depth, OpRows *children)
{
    HloFacts facts = hlo_facts(&host->scratch, fusion.module, fusion.instruction);
    Buffer text = {0};
    for (size_t i = 0; i < facts.fused_count && may_go_deeper(host, depth); i++) {
        HloFacts part = hlo_facts(&host->scratch, fusion.module, facts.fused[i]);
        if (part.is_plumbing)
            continue;

        text.len = 0;
        buffer_printf(&text, "%.*s:%.*s", STR_ARGS(part.op_name), STR_ARGS(part.op_type));
        OpRow child = {.name = host_keep(host, part.name),
                       .category = host_keep(host, part.category),
                       .duplicate_of = host_keep(host, part.deduplicated_name),
                       .provenance = host_keep(host, buffer_view(&text)),
                       .sums.occurrences = 1};

        text.len = 0;
        if (host->stats->facts.parts & PART_FUSED_TEXT)
            hlo_expression(fusion.module, facts.fused[i], &text);
        child.text = interner_append(&host->stats->strings, buffer_view(&text));

        OpRows inner = {0};
        add_fused(host, (XInstruction){fusion.module, facts.fused[i]}, depth + 1, &inner);
        adopt(host, &child, &inner);
        *VEC_ADD(&host->scratch, children) = child;
    }
    buffer_free(&text);
}

static OpRow describe_alone(Host *host, const XStats *stats, const XKind *kind)
{
    OpRow row = {
        .program = stat_integer(stats, STAT_PROGRAM),
        .name = host_keep(host, xkind_shown_name(kind)),
        .text = kind->display_name.len ? interner_append(&host->stats->strings, kind->name) : STR_EMPTY,
        .category = host_keep(host, stat_text(stats, STAT_CATEGORY)),
        .duplicate_of = host_keep(host, stat_text(stats, STAT_DUPLICATE_OF)),
        .provenance = host_keep(host, stat_text(stats, STAT_TF_OP)),
        .stack = host_keep(host, stat_text(stats, STAT_SOURCE_STACK)),
    };

    int64_t number;
    Str line = stat_text(stats, STAT_SOURCE), file = str_split(&line, ':');
    if (str_to_i64(str_trim(line), &number) && number == (int32_t)number) {
        row.file = host_keep(host, file);
        row.line = (int32_t)number;
    }
    return row;
}

static void add_listed_children(Host *host, const XPlane *plane, const XKind *kind, int depth, OpRows *children);

static void add_listed_child(Host *host, const XPlane *plane, uint64_t id, int depth, OpRows *children)
{
    XStats stats;
    const XKind *kind = &plane->kinds.at[xids_get(&plane->kind_ids, id)];
    xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
    OpRow child = describe_alone(host, &stats, kind);
    child.sums = (OpSums){.occurrences = 1, .work = stated_work(&stats)};

    OpRows inner = {0};
    add_listed_children(host, plane, kind, depth + 1, &inner);
    adopt(host, &child, &inner);
    *VEC_ADD(&host->scratch, children) = child;
}

static void add_listed_children(Host *host, const XPlane *plane, const XKind *kind, int depth, OpRows *children)
{
    WireField field;
    for (Wire wire = wire_over(kind->message); may_go_deeper(host, depth) && wire_next(&wire, &field);) {
        uint64_t id = field.scalar;
        if (field.tag == TAG_VARINT(6))
            add_listed_child(host, plane, id, depth, children);

        Wire packed = wire_over(field.tag == TAG_BYTES(6) ? field.payload : str_of(""));
        while (may_go_deeper(host, depth) && (packed.at = wire_varint(packed.at, packed.end, &id)))
            add_listed_child(host, plane, id, depth, children);
    }
}

OpRow tpu_describe_op(Host *host, const XPlane *plane, const XKind *kind, const OpRows *extra)
{
    XStats stats;
    xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
    OpRow row = describe_alone(host, &stats, kind);
    row.core_type = plane->role == PLANE_SPARSE_CORE ? CORE_SPARSE : CORE_TENSOR;

    OpRows children = {0};
    if (host->stats->facts.parts & PART_FUSED)
        add_listed_children(host, plane, kind, 0, &children);
    FOR_EACH (child, extra)
        *VEC_ADD(&host->scratch, &children) = *child;

    XInstruction hlo = xprograms_find(&host->programs, row.program, stats_text(host->stats, row.name));
    if (hlo.instruction && host->stats->facts.parts & PART_FUSED)
        add_fused(host, hlo, 0, &children);
    adopt(host, &row, &children);
    return row;
}
