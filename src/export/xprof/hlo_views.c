/* The graph viewer's views of one program. */
#include "base/text.h"
#include "export/xprof/hlo_programs.h"
#include "import/hlo/print.h"
#include "import/hlo/schema.h"

typedef bool ModuleView(const HloModule *module, const ProgramView *view, Buffer *out, Error *err);

static bool view_short_text(const HloModule *module, const ProgramView *view, Buffer *out, Error *err)
{
    return hlo_module_text(module, hlo_text_style(false, view->shows_metadata), out, err);
}

static bool view_long_text(const HloModule *module, const ProgramView *view, Buffer *out, Error *err)
{
    return hlo_module_text(module, hlo_text_style(true, view->shows_metadata), out, err);
}

static bool view_adjacent_nodes(const HloModule *module, const ProgramView *view, Buffer *out, Error *err)
{
    return hlo_adjacent_nodes(module, view->graph.node, out, err);
}

static bool view_graph(const HloModule *module, const ProgramView *view, Buffer *out, Error *err)
{
    if (strcmp(view->format, "dot") == 0)
        return hlo_graph_dot(module, &view->graph, out, err);
    if (strcmp(view->format, "html") != 0)
        return error_set(err, STATUS_INVALID, "a graph's format is dot or html, not '%s'", view->format);

    Buffer dot = {0};
    bool ok = hlo_graph_dot(module, &view->graph, &dot, err);
    if (ok)
        hlo_graph_page(buffer_view(&dot), "dot", out);
    buffer_free(&dot);
    return ok;
}

static void view_stored(Str proto, Buffer *out)
{
    buffer_str(out, proto);
}

/* A view of the proto works even on a module that XLA would reject. */
static const struct {
    const char *type;
    ModuleView *of_module;
    void (*of_proto)(Str proto, Buffer *out);
} views[] = {
    {"short_txt", .of_module = view_short_text},
    {"long_txt", .of_module = view_long_text},
    {"adj_nodes", .of_module = view_adjacent_nodes},
    {"graph", .of_module = view_graph},
    {"pb", .of_proto = view_stored},
    {"pbtxt", .of_proto = hlo_proto_text},
    {"json", .of_proto = hlo_proto_json},
};

bool program_view(Arena *arena, const RunProgram *program, const ProgramView *view, Buffer *out, Error *err)
{
    size_t i = 0;
    while (i < COUNT_OF(views) && strcmp(view->type, views[i].type) != 0)
        i++;
    if (i == COUNT_OF(views))
        return error_set(err, STATUS_INVALID,
                         "there is no view '%s': choose short_txt, long_txt, graph, adj_nodes, pb, pbtxt or json",
                         view->type);

    if (views[i].of_proto) {
        views[i].of_proto(program->proto, out);
        return program_is_whole(program, err);
    }

    const HloModule *module = program_decode(arena, program, err);
    if (!module)
        return false;
    return views[i].of_module(module, view, out, err) ? program_is_whole(program, err) : program_refuse(program, err);
}
