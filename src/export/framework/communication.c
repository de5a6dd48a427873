/* communication.json and communication_matrix.json: msprof's analysis, by step and by kind of collective. */

#include "base/sort.h"
#include "base/text.h"
#include "export/framework/results.h"

static bool is_point_to_point(const Framework *capture, Str name)
{
    return str_starts_any_case(name, "hcom_send") || str_starts_any_case(name, "hcom_receive") ||
           str_starts_any_case(name, "hcom_batchsendrecv") ||
           (framework_is_mindspore(capture) && (str_find(name, "Send") || str_find(name, "Receive")));
}

static size_t step_count(const Framework *capture)
{
    return framework_labels_steps(capture) ? capture->step_index.count : 1;
}

static Str step_key(const Framework *capture, uint32_t step, Arena *arena)
{
    if (!framework_labels_steps(capture))
        return str_of(framework_is_mindspore(capture) ? "step0" : "step");
    return str_of(arena_printf(arena, "step%s", framework_text(capture, capture->steps.at[step].label).at));
}

/* With several steps, a collective between them is in none, and is left out. */
static void sort_into_steps(FrameworkView *view, const Communication *all, Arena *arena)
{
    const Framework *capture = view->capture;
    VEC(SortEntry) order = {0};
    FOR_EACH (collective, all) {
        uint32_t step = step_count(capture) > 1           ? framework_step_at(capture, collective->start_ns)
                        : framework_labels_steps(capture) ? capture->step_index.at[0].row
                                                          : 0;
        collective->is_point_to_point = is_point_to_point(capture, collective->name);
        if (step != NONE)
            *VEC_ADD(arena, &order) =
                (SortEntry){key_of_pair(step, !collective->is_point_to_point), (uint32_t)(collective - all->at)};
    }
    sort_entries(order.at, order.count);

    FOR_EACH (entry, &order) {
        bool same_step = entry > order.at && entry[-1].key >> 32 == entry->key >> 32;
        all->at[entry->item].step =
            same_step ? VEC_LAST(&view->communication)->step : step_key(capture, (uint32_t)(entry->key >> 32), arena);
        *VEC_ADD(arena, &view->communication) = all->at[entry->item];
    }
}

/* The first of these words in the name. So a reduce-scatter counts as a reduce, as with the frameworks. */
static Str kind_of(Str name)
{
    static const char *const words[] = {"send",    "reduce",    "invalid", "broadcast", "allreduce",
                                        "receive", "allgather", "scatter", "alltoall",  "batchsendrecv"};
    for (Str rest = name; rest.len; rest = str_skip(rest, 1))
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (str_starts_any_case(rest, words[i]))
                return str_of(words[i]);

    const char *end = str_find(name, "__");
    return (Str){name.at, end ? (size_t)(end - name.at) : name.len};
}

typedef struct {
    uint32_t family; /* A kind of collective in one group. */
    uint64_t link_key, speed_key;
    const CollectiveTraffic *collective;
    const Link *link;
} Sample;

typedef struct {
    FrameworkView *view;
    Arena *arena;
} Matrix;

typedef enum { PICK_TOP, PICK_MIDDLE, PICK_BOTTOM_1, PICK_BOTTOM_2, PICK_BOTTOM_3, PICK_TOTAL, PICKS } Pick;

/* `samples` are one link's, fastest first. Where there are too few, MindSpore repeats the fastest. */
static void add_pick(Matrix *matrix, const Sample *samples, size_t count, Pick pick, Str name)
{
    size_t from_bottom = pick - PICK_BOTTOM_1 + 1;
    bool is_bottom = pick >= PICK_BOTTOM_1 && pick < PICK_TOTAL;
    if (is_bottom && from_bottom > count && !framework_is_mindspore(matrix->view->capture))
        return;

    const Sample *picked = &samples[is_bottom ? count - MIN(from_bottom, count) : pick == PICK_MIDDLE ? count / 2 : 0];
    const CollectiveTraffic *collective = picked->collective;
    MatrixRow row = {
        name, collective->group, collective->step, collective->name, picked->link, collective->is_point_to_point};

    if (pick == PICK_TOTAL) {
        Link *total = vec_copy(matrix->arena, picked->link, 1, sizeof(Link));
        for (size_t i = 1; i < count; i++)
            total->moved =
                (Moved){total->moved.bytes + samples[i].link->moved.bytes, total->moved.ns + samples[i].link->moved.ns};
        row.link = total;
        row.op_name = str_of("");
    }
    *VEC_ADD(matrix->arena, &matrix->view->matrix) = row;
}

static void add_family(Matrix *matrix, const Sample *samples, size_t count)
{
    static const char *const suffixes[PICKS] = {"top1", "middle", "bottom1", "bottom2", "bottom3", "total"};
    Str kind = kind_of(samples->collective->name);

    for (Pick pick = 0; pick < PICKS; pick++) {
        Str name = str_of(arena_printf(matrix->arena, "%.*s-%s", STR_ARGS(kind), suffixes[pick]));
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && samples[end].link_key == samples[first].link_key)
                end++;
            add_pick(matrix, samples + first, end - first, pick, name);
        }
    }
}

static void build_matrix(FrameworkView *view, Arena *arena)
{
    Arena scratch = {0};
    VEC(Sample) samples = {0};
    Interner families;
    interner_init(&families, &scratch);

    FOR_EACH (collective, &view->communication) {
        Str kind = kind_of(collective->name);
        uint32_t family =
            intern_text(&families, arena_printf(&scratch, "%s %d %.*s@%s", collective->step.at,
                                                collective->is_point_to_point, STR_ARGS(kind), collective->group.at));
        FOR_EACH (link, &collective->links)
            *VEC_ADD(&scratch, &samples) =
                (Sample){family, key_of_pair(link->from, link->to), sort_key_descending(moved_bandwidth(link->moved)),
                         collective, link};
    }
    VEC_SORT_BY(&samples, speed_key);
    VEC_SORT_BY(&samples, link_key);
    VEC_SORT_BY(&samples, family);

    for (size_t first = 0, end = 0; first < samples.count; first = end) {
        while (end < samples.count && samples.at[end].family == samples.at[first].family)
            end++;
        add_family(&(Matrix){view, arena}, samples.at + first, end - first);
    }
    arena_free(&scratch);
}

void communication_group_by_step(FrameworkView *view, Arena *arena)
{
    Communication all = communication_analyse(&view->capture->cann, arena);
    sort_into_steps(view, &all, arena);
    build_matrix(view, arena);
}

/* Writes the collectives of one step and side, from `next` on, and returns the first that is not of those. */
static size_t write_side(const Communication *all, size_t next, Str step, bool point_to_point, Arena *arena,
                         Buffer *out)
{
    size_t first = next;
    json_open(json_key(out, point_to_point ? "p2p" : "collective"), '{');
    for (;
         next < all->count && str_equal(all->at[next].step, step) && all->at[next].is_point_to_point == point_to_point;
         next++)
        communication_json(communication_key(out, &all->at[next]), &all->at[next], false);

    if (next > first)
        communication_json(json_key(out, "Total Op Info"), communication_total(all->at + first, next - first, arena),
                           true);
    json_close(out, '}');
    return next;
}

static void finish_file(Buffer *out, Output *output)
{
    json_close(out, '}');
    json_finish(out);
    output_append(output, buffer_view(out));
    buffer_free(out);
}

void communication_write_steps(const FrameworkView *view, Arena *arena, Output *output)
{
    const Framework *capture = view->capture;
    Buffer out = {0};
    json_open(&out, '{');

    for (size_t i = 0, next = 0; i < step_count(capture); i++) {
        Str step = step_key(capture, framework_labels_steps(capture) ? capture->step_index.at[i].row : 0, arena);
        output_drain(output, &out);
        json_open(json_any_key(&out, step), '{');
        next = write_side(&view->communication, next, step, true, arena, &out);
        next = write_side(&view->communication, next, step, false, arena, &out);
        json_close(&out, '}');
    }
    finish_file(&out, output);
}

static const MatrixRow *write_pick(const Framework *capture, const MatrixRow *row, const MatrixRow *end, Buffer *out)
{
    json_open(communication_key(out, &(CollectiveTraffic){.name = row->name, .group = row->group}), '{');
    for (const char *name = row->name.at; row < end && row->name.at == name; row++) {
        communication_open_link(out, row->link);
        if (row->op_name.len)
            json_string(json_key(out, framework_is_mindspore(capture) ? "op_name" : "Op Name"), row->op_name);
        json_close(out, '}');
    }
    json_close(out, '}');
    return row;
}

void communication_write_step_matrix(const FrameworkView *view, Output *output)
{
    const MatrixRow *row = view->matrix.at, *end = row ? row + view->matrix.count : NULL;
    Buffer out = {0};
    json_open(&out, '{');

    while (row < end) {
        Str step = row->step;
        output_drain(output, &out);
        json_open(json_any_key(&out, step), '{');
        for (int point_to_point = 1; point_to_point >= 0; point_to_point--) {
            json_open(json_key(&out, point_to_point ? "p2p" : "collective"), '{');
            while (row < end && str_equal(row->step, step) && row->is_point_to_point == point_to_point)
                row = write_pick(view->capture, row, end, &out);
            json_close(&out, '}');
        }
        json_close(&out, '}');
    }
    finish_file(&out, output);
}
