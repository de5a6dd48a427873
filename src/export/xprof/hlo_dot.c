/* The nodes, boxes and edges of a graph, and their colours. They are XLA's, so that its users feel at home. */
#include "export/xprof/hlo_dot.h"

#include "base/text.h"

enum { FEWEST_LARGE_ELEMENTS = 4096, MOST_PARALLEL_EDGES = 65, MOST_TAKERS_DRAWN = 3 };

/* ---- Colours ---- */

typedef struct {
    const char *font, *border, *fill;
} Paint;

typedef enum {
    WHITE,
    BROWN,
    DARK_BLUE,
    DARK_GREEN,
    DARK_ORANGE,
    DARK_RED,
    FAINT,
    GRAY,
    GREEN,
    ORANGE,
    PURPLE,
    YELLOW
} Colour;

static const Paint paints[] = {
    [WHITE] = {"black", "#9e9e9e", "white"},         [BROWN] = {"black", "#8c7b75", "#bcaaa4"},
    [DARK_BLUE] = {"white", "#003c8f", "#1565c0"},   [DARK_GREEN] = {"white", "#005005", "#2e7d32"},
    [DARK_ORANGE] = {"black", "#c88719", "#ffb74d"}, [DARK_RED] = {"white", "#7f0000", "#b71c1c"},
    [FAINT] = {"#757575", "#757575", "white"},       [GRAY] = {"black", "#9ea7aa", "#cfd8dc"},
    [GREEN] = {"black", "#97b498", "#c8e6c9"},       [ORANGE] = {"black", "#cbae82", "#ffe0b2"},
    [PURPLE] = {"black", "#af8eb5", "#e1bee7"},      [YELLOW] = {"black", "#cbc693", "#fff9c4"},
};

/* clang-format off */
static const uint8_t colours[OP_COUNT] = {
    [OP_BROADCAST] = YELLOW, [OP_DYNAMIC_UPDATE_SLICE] = YELLOW,

    [OP_CONCATENATE] = GREEN, [OP_COPY] = GREEN, [OP_COPY_DONE] = GREEN, [OP_COPY_START] = GREEN,
    [OP_DYNAMIC_RESHAPE] = GREEN, [OP_DYNAMIC_SLICE] = GREEN, [OP_RESHAPE] = GREEN, [OP_REVERSE] = GREEN,
    [OP_TRANSPOSE] = GREEN,

    [OP_CHOLESKY] = DARK_BLUE, [OP_CONVOLUTION] = DARK_BLUE, [OP_DOT] = DARK_BLUE, [OP_FFT] = DARK_BLUE,
    [OP_RAGGED_DOT] = DARK_BLUE, [OP_SCALED_DOT] = DARK_BLUE, [OP_TRIANGULAR_SOLVE] = DARK_BLUE,

    [OP_BATCH_NORM_GRAD] = PURPLE, [OP_BATCH_NORM_INFERENCE] = PURPLE, [OP_BATCH_NORM_TRAINING] = PURPLE,
    [OP_GATHER] = PURPLE, [OP_REDUCE] = PURPLE, [OP_REDUCE_WINDOW] = PURPLE, [OP_SCAN] = PURPLE, [OP_SCATTER] = PURPLE,
    [OP_SELECT_AND_SCATTER] = PURPLE,

    [OP_DOMAIN] = GRAY, [OP_FUSION] = GRAY, [OP_GET_DIMENSION_SIZE] = GRAY, [OP_MAP] = GRAY,
    [OP_SET_DIMENSION_SIZE] = GRAY,

    [OP_ALL_GATHER] = BROWN, [OP_ALL_GATHER_DONE] = BROWN, [OP_ALL_GATHER_START] = BROWN, [OP_ALL_REDUCE] = BROWN,
    [OP_ALL_REDUCE_DONE] = BROWN, [OP_ALL_REDUCE_START] = BROWN, [OP_ALL_TO_ALL] = BROWN,
    [OP_COLLECTIVE_BROADCAST] = BROWN, [OP_COLLECTIVE_PERMUTE] = BROWN, [OP_COLLECTIVE_PERMUTE_DONE] = BROWN,
    [OP_COLLECTIVE_PERMUTE_START] = BROWN, [OP_COLLECTIVE_REDUCE] = BROWN, [OP_INFEED] = BROWN, [OP_OUTFEED] = BROWN,
    [OP_PARTITION_ID] = BROWN, [OP_RAGGED_ALL_TO_ALL] = BROWN, [OP_RECV] = BROWN, [OP_RECV_DONE] = BROWN,
    [OP_REDUCE_SCATTER] = BROWN, [OP_REPLICA_ID] = BROWN, [OP_SEND] = BROWN, [OP_SEND_DONE] = BROWN,

    [OP_CALL] = DARK_GREEN, [OP_CONDITIONAL] = DARK_GREEN, [OP_CUSTOM_CALL] = DARK_GREEN, [OP_WHILE] = DARK_GREEN,
};
/* clang-format on */

static bool is_small(const HloInstruction *instruction)
{
    return instruction->shape->has_non_number || instruction->shape->elements < FEWEST_LARGE_ELEMENTS;
}

static Colour colour_of(const Dot *dot, const HloInstruction *instruction)
{
    bool reads_parameter = instruction->opcode == OP_PARAMETER;
    FOR_EACH (operand, &instruction->operands)
        reads_parameter |=
            (*operand)->opcode == OP_PARAMETER && dot->is_folded[(*operand)->number] && !dot_argument(*operand);

    if (reads_parameter)
        return is_small(instruction) ? ORANGE : DARK_ORANGE;
    if (instruction->wrapped)
        return colour_of(dot, instruction->wrapped);
    return instruction->opcode == OP_BITCAST && instruction->parent->fusion ? GREEN
                                                                            : (Colour)colours[instruction->opcode];
}

/* An instruction may carry a statistic from 0 to 100, which is then what colours it. */
static Paint heat_or(const HloInstruction *instruction, Paint usual)
{
    static const char *const fills[] = {"#f7d4cc", "#f8b2a3", "#f9a28f", "#fa917b", "#fb8066",
                                        "#fc7052", "#fd5f3d", "#fd4e29", "#fe3e14", "#ff2d00"};
    Str statistics = hlo_bytes(instruction, HLO_STATISTICS);
    int64_t chosen = message_int(statistics, 1);
    if (!message_has(statistics, 2) && chosen != -1)
        return usual;

    double value = 0;
    for (Parts statistic = message_parts(statistics, 2); parts_next(&statistic);)
        if (statistic.index == (size_t)chosen)
            value = message_double(statistic.bytes, 2);

    size_t step = value < 10 ? 0 : value < 90 ? (size_t)(value / 10) : 9;
    return (Paint){value < 60 ? "black" : "white", "#c2c2c2", value == 0 ? "#f5f5f5" : fills[step]};
}

static void write_paint(Buffer *out, bool is_dashed, Paint paint)
{
    buffer_printf(out, "style=\"filled%s\", fontcolor=\"%s\", color=\"%s\", fillcolor=\"%s\"];\n",
                  is_dashed ? ",dashed" : "", paint.font, paint.border, paint.fill);
}

/* ---- What is drawn ---- */

const HloInstruction *dot_argument(const HloInstruction *instruction)
{
    const HloInstruction *fusion = instruction->parent->fusion;
    return fusion && instruction->opcode == OP_PARAMETER
               ? fusion->operands.at[hlo_int(instruction, HLO_PARAMETER_NUMBER)]
               : NULL;
}

static bool is_scalar(const HloInstruction *instruction)
{
    return instruction->shape->is_array && instruction->shape->elements == 1;
}

bool dot_is_constant(const HloInstruction *instruction)
{
    if (instruction->opcode == OP_BROADCAST && instruction->parent->fusion)
        return instruction->operands.at[0]->opcode == OP_CONSTANT && is_scalar(instruction->operands.at[0]);
    return instruction->opcode == OP_CONSTANT;
}

const char *dot_plain_operation(const HloComputation *computation)
{
    static const char *const names[OP_COUNT] = {[OP_ADD] = "add",     [OP_MULTIPLY] = "multiply", [OP_MINIMUM] = "min",
                                                [OP_MAXIMUM] = "max", [OP_XOR] = "xor",           [OP_AND] = "and",
                                                [OP_OR] = "or"};
    static const char *const comparisons[][2] = {{"LE", "less-or-equal"}, {"GE", "greater-or-equal"},
                                                 {"GT", "greater-than"},  {"LT", "less-than"},
                                                 {"EQ", "equal-to"},      {"NE", "not-equal-to"}};

    const HloInstruction *root = computation->root;
    if (computation->instructions.count != 3 || computation->parameters.count != 2 || root->operands.count != 2)
        return NULL;

    const HloInstruction *a = root->operands.at[0], *b = root->operands.at[1];
    if (a == b || !is_scalar(a) || !is_scalar(b) || !is_scalar(root))
        return NULL;

    for (size_t i = 0; root->opcode == OP_COMPARE && i < COUNT_OF(comparisons); i++)
        if (str_is(hlo_direction(root), comparisons[i][0]))
            return comparisons[i][1];
    return names[root->opcode];
}

static bool is_visible(const Dot *dot, const HloInstruction *instruction)
{
    return dot->visibility[instruction->number] != HIDDEN;
}

/* Whether it is only named in the labels of its users. That spares the graph the fan of edges out of a tuple. */
static bool should_fold(const Dot *dot, const HloInstruction *instruction)
{
    const HloInstruction *argument = dot_argument(instruction);
    if (argument)
        return argument->opcode == OP_CONSTANT;
    if (instruction->opcode == OP_GET_TUPLE_ELEMENT)
        return instruction != instruction->parent->root;
    if (instruction->opcode != OP_PARAMETER || instruction->shape->type != TYPE_TUPLE)
        return false;

    size_t takers = 0;
    FOR_EACH (user, &instruction->users) {
        if (is_visible(dot, *user) && (*user)->opcode != OP_GET_TUPLE_ELEMENT)
            return false;
        takers += is_visible(dot, *user);
    }
    return takers > MOST_TAKERS_DRAWN;
}

static bool is_boxed(const Dot *dot, const HloComputation *computation)
{
    if (!computation->fusion)
        return !dot_plain_operation(computation);

    uint8_t visibility = dot->visibility[computation->fusion->number];
    return visibility != HIDDEN && visibility != LACKS_OPERANDS && !dot->options->merges_fusions;
}

static bool is_open_fusion(const Dot *dot, const HloInstruction *instruction)
{
    return instruction->opcode == OP_FUSION && is_boxed(dot, instruction->callees.at[0]);
}

/* The node that stands for an instruction's value. */
static const HloInstruction *source_node(const Dot *dot, const HloInstruction *instruction)
{
    if (instruction->opcode == OP_GET_TUPLE_ELEMENT)
        instruction = instruction->operands.at[0];
    while (is_open_fusion(dot, instruction))
        instruction = instruction->callees.at[0]->root;
    return instruction;
}

/* ---- Drawing ---- */

static bool is_full(const Dot *dot)
{
    return dot->out->len + dot->edges.len > dot->printer.limit;
}

/* False if the edge is not drawn. Otherwise its last attributes are still to be written. */
static bool open_edge(Dot *dot, const HloInstruction *value, const HloInstruction *to)
{
    const HloInstruction *from = source_node(dot, value);
    if (map_get(&dot->edge_counts, key_of_pair(value->number, to->number)) >= MOST_PARALLEL_EDGES || is_full(dot) ||
        !is_visible(dot, from) || dot_is_constant(from) || dot->is_folded[from->number])
        return false;

    ++*map_at(&dot->edge_counts, &dot->arena, key_of_pair(from->number, to->number));
    buffer_printf(&dot->edges, "%u -> %u [arrowhead=%s tooltip=\"%.*s -> %.*s\" ", from->number, to->number,
                  is_small(from) ? "empty" : "normal", STR_ARGS(from->name), STR_ARGS(to->name));
    return true;
}

static void draw_edges_into(Dot *dot, const HloInstruction *instruction)
{
    const HloInstruction *argument = dot_argument(instruction);
    if (argument && instruction->parent != dot->top && open_edge(dot, argument, instruction))
        buffer_text(&dot->edges, "];\n");

    for (size_t i = 0; i < instruction->operands.count; i++) {
        if (!open_edge(dot, instruction->operands.at[i], instruction))
            continue;
        if (instruction->operands.count > 1)
            buffer_printf(&dot->edges, " headlabel=\"%zu\", labeldistance=2", i);
        buffer_text(&dot->edges, "];\n");
    }

    FOR_EACH (predecessor, &instruction->predecessors)
        if (open_edge(dot, *predecessor, instruction))
            buffer_text(&dot->edges, "style=\"dotted\" color=\"gray\" label=\"ctrl\"];\n");
}

static void draw_node(Dot *dot, const HloInstruction *instruction)
{
    uint8_t visibility = dot->visibility[instruction->number];
    Colour colour = visibility == CENTRE ? DARK_RED : visibility == SHOWN ? colour_of(dot, instruction) : FAINT;

    buffer_printf(dot->out, "%u [label=<", instruction->number);
    dot_node_label(dot, instruction);
    buffer_printf(dot->out, ">, shape=%s, tooltip=\"",
                  visibility == CENTRE              ? "diamond"
                  : instruction->opcode == OP_WHILE ? "ellipse"
                                                    : "rect");
    dot_node_tooltip(dot, instruction);
    buffer_text(dot->out, "\", ");
    write_paint(dot->out, colour == FAINT, heat_or(instruction, paints[colour]));

    draw_edges_into(dot, instruction);
}

static void draw_computation(Dot *dot, const HloComputation *computation);

static void draw_box(Dot *dot, const HloComputation *callee, const HloInstruction *caller)
{
    Buffer *out = dot->out;
    if (caller->opcode != OP_FUSION)
        buffer_printf(&dot->edges, "%u -> %u [ltail=\"cluster_%u\", style=\"dashed\" tooltip=\"%.*s -> %.*s\"];\n",
                      source_node(dot, callee->root)->number, caller->number, callee->number, STR_ARGS(callee->name),
                      STR_ARGS(caller->name));
    if (dot->is_drawn[callee->number])
        return;
    dot->is_drawn[callee->number] = true;

    buffer_printf(out, "subgraph cluster_%u {\n", callee->number);
    if (caller->opcode == OP_FUSION) {
        Paint paint = dot->visibility[caller->number] == CENTRE ? (Paint){"", "#b71c1c", "#ffcdd2"}
                                                                : heat_or(caller, (Paint){"", "#c2c2c2", "#f5f5f5"});
        buffer_printf(out, "style=\"rounded,filled,bold\"; fillcolor=\"%s\"; color=\"%s;\"\nlabel = <", paint.fill,
                      paint.border);
        dot_fusion_label(dot, caller);
    } else {
        buffer_printf(out, "style=rounded; color=black;\nlabel = <Subcomputation for <b>%.*s</b><br/>%.*s",
                      STR_ARGS(caller->name), STR_ARGS(callee->name));
    }

    buffer_text(out, ">;\nlabelloc = t;\ntooltip = \" \";\n");
    draw_computation(dot, callee);
    buffer_printf(out, "\n}  // cluster_%u\n\n", callee->number);
}

static void draw_computation(Dot *dot, const HloComputation *computation)
{
    FOR_EACH (item, &computation->instructions) {
        const HloInstruction *instruction = *item;
        if (!is_visible(dot, instruction) || is_full(dot))
            continue;

        FOR_EACH (callee, &instruction->callees)
            if (is_boxed(dot, *callee) && !is_full(dot))
                draw_box(dot, *callee, instruction);

        bool is_in_labels =
            dot->is_folded[instruction->number] || (dot_is_constant(instruction) && instruction != computation->root);
        if (!is_in_labels && !is_open_fusion(dot, instruction))
            draw_node(dot, instruction);
    }
}

static void draw_root_mark(Dot *dot)
{
    const HloInstruction *root = source_node(dot, dot->top->root);
    if (!is_visible(dot, root) || dot_is_constant(root))
        return;

    buffer_printf(&dot->edges, "%u -> cluster_%u [tooltip=\" \"];\n", root->number, dot->top->number);
    buffer_printf(dot->out, "cluster_%u [label=<ROOT>, shape=circle, tooltip=\" \", ", dot->top->number);
    write_paint(dot->out, false, paints[BROWN]);
}

static void write_title(const Dot *dot, const HloInstruction *centre)
{
    Buffer *out = dot->out;
    const HloComputation *top = dot->top;
    if (centre)
        buffer_printf(out, "Neighborhood of %lld nodes around %.*s", (long long)dot->options->radius,
                      STR_ARGS(centre->name));
    buffer_printf(out, "<br/>Computation %.*s", STR_ARGS(top->name));

    if (top->fusion) {
        buffer_printf(out, " (in fusion instruction %.*s)", STR_ARGS(top->fusion->name));
    } else if (top == dot->module->entry) {
        buffer_text(out, "<br/>ENTRY computation");
    } else {
        for (size_t i = 0; i < top->callers.count; i++)
            buffer_printf(out, "%s%.*s", i ? ", " : "<br/>Caller instructions: ", STR_ARGS(top->callers.at[i]->name));
    }
}

static void draw(Dot *dot, const HloInstruction *centre)
{
    const HloModule *module = dot->module;
    dot->visibility = ARENA_ARRAY(&dot->arena, uint8_t, module->instructions.count);
    dot->is_folded = ARENA_ARRAY(&dot->arena, bool, module->instructions.count);
    dot->is_drawn = ARENA_ARRAY(&dot->arena, bool, module->computations.count);

    if (centre)
        dot_choose_around(dot, centre);
    FOR_EACH (instruction, &module->instructions)
        dot->is_folded[(*instruction)->number] = should_fold(dot, *instruction);

    buffer_text(dot->out, "digraph G {\nrankdir = TB;\ncompound = true;\nlabel = <<b>");
    write_title(dot, centre);
    buffer_text(dot->out, "</b>>;\nlabelloc = t;\ntooltip = \" \";\n\n");

    draw_computation(dot, dot->top);
    draw_root_mark(dot);
    buffer_str(dot->out, buffer_view(&dot->edges));
    buffer_char(dot->out, '}');
}

bool hlo_graph_dot(const HloModule *module, const HloGraphOptions *options, Buffer *out, Error *err)
{
    const HloInstruction *centre;
    const HloComputation *whole;
    if (!hlo_find_node(module, options->node, &centre, &whole, err))
        return false;

    Dot dot = {.module = module, .options = options, .top = whole ? whole : centre->parent, .out = out};
    dot.printer = (HloPrinter){
        .module = module,
        .out = &dot.text,
        .style = {.verbose = true, .metadata = true},
        .limit = out->len + hlo_text_limit(module->proto),
        .notes_attributes = true,
    };
    draw(&dot, whole ? NULL : centre);

    hlo_printer_free(&dot.printer);
    buffer_free(&dot.edges);
    buffer_free(&dot.text);
    arena_free(&dot.arena);
    return out->len <= dot.printer.limit ||
           error_set(err, STATUS_INVALID, "the graph around %.*s is too large to draw", STR_ARGS(options->node));
}
