/* The tools that show a run's compiled programs. */
#include "base/text.h"
#include "export/xprof/hlo_heap.h"
#include "export/xprof/hlo_programs.h"
#include "export/xprof/tools.h"

enum { DEFAULT_GRAPH_WIDTH = 3 };

/* XProf's server lists this empty module for a run that has none, and its pages then ask for it. */
#define NO_MODULE "NO_MODULE"
static const RunProgram no_module = {.name = {NO_MODULE, sizeof NO_MODULE - 1}, .proto = {"", 0}, .path = "the run"};

/* The program that the request names, or else the first that holds `instruction`. NULL on failure. */
static const RunProgram *requested_program(ToolCall *call, Str instruction, Error *err)
{
    const RunProgram *program = NULL;
    ProgramChoice named = {.name = call_text(call, "module_name"), .id = call_text(call, "program_id")};
    Str wanted = named.name.len ? named.name : named.id;
    if (str_is(named.name, NO_MODULE))
        return &no_module;
    if (wanted.len && !programs_choose(call->run, named, &program, err))
        return NULL;
    if (!program && instruction.len &&
        !programs_choose(call->run, (ProgramChoice){.instruction = instruction}, &program, err))
        return NULL;

    if (!program && wanted.len)
        error_set(err, STATUS_INVALID, "the run has no HLO module %.*s", STR_ARGS(wanted));
    else if (!program && instruction.len)
        error_set(err, STATUS_INVALID, "no HLO module has an instruction %.*s", STR_ARGS(instruction));
    else if (!program)
        error_set(err, STATUS_INVALID, "the request needs a module_name or a program_id");
    return program;
}

/* Only a page is HTML: the strings of DOT may hold tags. */
static const char *content_type_of(const ProgramView *view)
{
    if (strcmp(view->type, "graph") == 0)
        return strcmp(view->format, "html") == 0 ? "text/html" : "text/plain";
    return strcmp(view->type, "adj_nodes") == 0 ? "text/plain" : "application/octet-stream";
}

bool graph_viewer_tool(ToolCall *call, Error *err)
{
    uint64_t width = DEFAULT_GRAPH_WIDTH;
    str_to_u64(call_text(call, "graph_width"), &width);

    bool shows_metadata = str_is(call_text(call, "show_metadata"), "true");
    ProgramView view = {
        .type = query_value(&call->query, "type", ""),
        .format = query_value(&call->query, "format", "html"),
        .graph = {.node = call_text(call, "node_name"),
                  .radius = (int64_t)MIN(width, INT64_MAX),
                  .shows_configs = shows_metadata,
                  .merges_fusions = str_is(call_text(call, "merge_fusion"), "true")},
        .shows_metadata = shows_metadata,
    };

    const RunProgram *program = requested_program(call, view.graph.node, err);
    call->content_type = content_type_of(&view);
    return program && program_view(call->arena, program, &view, &call->body, err);
}

bool memory_viewer_tool(ToolCall *call, Error *err)
{
    const RunProgram *program = requested_program(call, str_of(""), err);
    if (!program)
        return false;

    Heap heap;
    int64_t space = 0;
    str_to_i64(call_text(call, "memory_space"), &space);
    if (!heap_simulate(&heap, call->arena, program->proto, space, err))
        return program_refuse(program, err);

    if (call_text(call, "view_memory_allocation_timeline").len) {
        call->content_type = "text/html";
        heap_write_timeline_page(call->arena, &heap, &call->body);
    } else {
        heap_write_json(call->arena, &heap, &call->body);
    }

    if (call->body.len <= heap.text_limit)
        return program_is_whole(program, err);
    error_set(err, STATUS_INVALID, "the list of its buffers is out of all proportion to its size");
    return program_refuse(program, err);
}

bool module_list_tool(ToolCall *call, Error *err)
{
    RunPrograms programs;
    if (!programs_list(call->run, call->arena, &programs, err))
        return false;

    call->content_type = "text/plain";
    buffer_text(&call->body, programs.count ? "" : NO_MODULE);
    FOR_EACH (program, &programs) {
        buffer_text(&call->body, program == programs.at ? "" : ",");
        buffer_str(&call->body, program->name);
    }
    return true;
}
