/* The commands that print a module, or part of one. As in XProf, a name that is not found is an answer and not an
 * error, except in get_graph_viewer. */

#include "app/agent/hlo_answers.h"
#include "base/output.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/hlo_programs.h"
#include "import/hlo/print.h"
#include "import/hlo/tokens.h"

enum { MOST_SUGGESTIONS = 10, LONGEST_COMPARED = 100 };

static Str name_option(Call *call, const char *name)
{
    const char *text = option_name(call, name);
    return str_of(text ? text : "");
}

bool answer_module_list(Call *call, Error *err)
{
    RunPrograms programs;
    if (!programs_list(&call->run, &call->arena, &programs, err))
        return false;

    Buffer *out = &call->reply;
    call->form = REPLY_TEXT;
    if (!programs.count)
        buffer_text(out, NO_MODULES);
    else
        buffer_printf(out, "Found %zu HLO modules:", programs.count);

    for (size_t i = 0; i < programs.count; i++) {
        buffer_printf(out, "\n%zu. ", i);
        token_in_line(out, programs.at[i].name, "");
    }
    return true;
}

static bool suggest_modules(Call *call, Str wanted, Error *err)
{
    RunPrograms programs;
    if (!programs_list(&call->run, &call->arena, &programs, err))
        return false;

    Buffer *out = &call->reply;
    if (!programs.count) {
        buffer_text(out, NO_MODULES);
        return true;
    }

    buffer_text(out, "The run has no module named '");
    token_in_line(out, wanted, "");
    FOR_EACH (program, &programs) {
        buffer_text(out, program == programs.at ? "'. It has " : ", ");
        token_in_line(out, program->name, "");
    }
    buffer_char(out, '.');
    return true;
}

/* Where there is no such module, `program` is NULL and the reply says so. */
static bool choose_program(Call *call, const RunProgram **program, Error *err)
{
    Str name = name_option(call, "module_name");
    call->form = REPLY_TEXT;
    return programs_choose(&call->run, (ProgramChoice){.name = name}, program, err) &&
           (*program || suggest_modules(call, name, err));
}

/* ---- A whole module ---- */

static void keep_lines(Buffer *text, size_t most)
{
    size_t count = 0, kept_length = 0;
    for (Str rest = buffer_view(text); rest.len;) {
        Str line = str_split(&rest, '\n');
        if (++count == most)
            kept_length = (size_t)(line.at + line.len - text->at);
    }

    if (most && count > most) {
        text->len = kept_length;
        buffer_printf(text, "\n... (truncated: %zu of %zu lines; get_hlo_module_content --max_lines=-1 prints all)",
                      most, count);
    }
}

static bool print_module(Call *call, const RunProgram *program, bool is_long, size_t most_lines, Error *err)
{
    ProgramView view = {.type = is_long ? "long_txt" : "short_txt"};
    if (!program_view(&call->arena, program, &view, &call->reply, err))
        return false;

    keep_lines(&call->reply, most_lines);
    return true;
}

bool answer_module_content(Call *call, Error *err)
{
    const RunProgram *program;
    if (!choose_program(call, &program, err))
        return false;
    if (!program)
        return true;

    Str format = str_of(option(call, "fmt").text);
    if (str_is(format, "text"))
        return print_module(call, program, option_flag(call, "print_metadata"),
                            option_limit(call, "max_lines", SIZE_MAX), err);

    buffer_text(&call->reply, "Unsupported format: ");
    token_in_line(&call->reply, format, "");
    return true;
}

/* ---- A neighbourhood ---- */

typedef struct {
    const HloInstruction *instruction;
    size_t distance;
} Neighbour;

typedef struct {
    Arena *arena;
    bool *is_met; /* By an instruction's place in its computation. */
    VEC(Neighbour) found;
} Search;

static void meet(Search *search, const HloInstruction *instruction, size_t distance)
{
    if (!search->is_met[hlo_place(instruction)])
        *VEC_ADD(search->arena, &search->found) = (Neighbour){instruction, distance};
    search->is_met[hlo_place(instruction)] = true;
}

static int compare_neighbours(const void *left, const void *right)
{
    const Neighbour *a = left, *b = right;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return str_compare(a->instruction->name, b->instruction->name);
}

/* Nearest first, and then by name. */
static Search search_around(Arena *arena, const HloInstruction *centre, int64_t radius)
{
    Search search = {arena, .is_met = ARENA_ARRAY(arena, bool, centre->parent->instructions.count)};
    meet(&search, centre, 0);

    for (size_t i = 0; i < search.found.count && (int64_t)search.found.at[i].distance < radius; i++) {
        Neighbour from = search.found.at[i];
        FOR_EACH (operand, &from.instruction->operands)
            meet(&search, *operand, from.distance + 1);
        FOR_EACH (user, &from.instruction->users)
            meet(&search, *user, from.distance + 1);
    }

    VEC_ORDER(&search.found, compare_neighbours);
    return search;
}

static void print_neighbour(HloPrinter *printer, const Neighbour *neighbour)
{
    const HloComputation *parent = neighbour->instruction->parent;
    buffer_char(printer->out, '\n');
    buffer_repeat(printer->out, ' ', 2 * (neighbour->distance + 1));
    buffer_printf(printer->out, "[dist=%zu] [%.*s] %s", neighbour->distance, STR_ARGS(parent->name),
                  neighbour->instruction == parent->root ? "ROOT " : "");
    hlo_print_instruction(printer, neighbour->instruction);
}

/* Those that start most like the name that was wanted. */
static void suggest_instructions(const HloModule *module, Str wanted, Buffer *out)
{
    buffer_text(out, "The module has no instruction named '");
    token_in_line(out, wanted, "");

    size_t count = 0;
    for (size_t length = MIN(wanted.len, LONGEST_COMPARED) + 1; !count && length--;) {
        FOR_EACH (item, &module->instructions) {
            Str name = (*item)->name;
            if (count < MOST_SUGGESTIONS && name.len >= length && memcmp(name.at, wanted.at, length) == 0) {
                buffer_text(out, count++ ? ", " : "'. Among its names are ");
                buffer_str(out, name);
            }
        }
    }
    buffer_char(out, '.');
}

static bool print_neighborhood(Call *call, const RunProgram *program, Str name, int64_t radius, bool is_long,
                               Error *err)
{
    const HloModule *module = program_decode(&call->arena, program, err);
    if (!module)
        return false;

    Buffer *out = &call->reply;
    str_cut_prefix(&name, "%");
    const HloInstruction *centre = hlo_instruction_named(module, name);
    if (!centre) {
        suggest_instructions(module, name, out);
        return true;
    }

    Search search = search_around(&call->arena, centre, radius);
    HloPrinter printer = {
        .module = module, .out = out, .style = hlo_text_style(is_long, false), .limit = hlo_text_limit(module->proto)};
    buffer_printf(out, "Neighborhood of '%.*s' (radius=%lld):", STR_ARGS(name), (long long)radius);
    for (size_t i = 0; i < search.found.count && out->len <= printer.limit; i++)
        print_neighbour(&printer, &search.found.at[i]);
    hlo_printer_free(&printer);

    if (out->len <= printer.limit)
        return program_is_whole(program, err);
    error_set(err, STATUS_INVALID, "the neighborhood of %.*s is too large; try a smaller --radius", STR_ARGS(name));
    return program_refuse(program, err);
}

bool answer_neighborhood(Call *call, Error *err)
{
    Str name = name_option(call, "instruction_name"), alias = name_option(call, "op_name");
    if (name.len && alias.len && !str_equal(name, alias))
        return error_set(err, STATUS_INVALID, "--instruction_name and --op_name mean the same, but differ");
    if (!name.len && !alias.len)
        return error_set(err, STATUS_INVALID, "get_hlo_neighborhood needs an instruction's name");

    const RunProgram *program;
    return choose_program(call, &program, err) &&
           (!program || print_neighborhood(call, program, name.len ? name : alias, option_int(call, "radius"),
                                           option_flag(call, "print_metadata"), err));
}

/* ---- Either of them, saved ---- */

bool answer_hlo_text(Call *call, Error *err)
{
    const RunProgram *program;
    if (!choose_program(call, &program, err))
        return false;
    if (!program)
        return true;

    Str name = name_option(call, "op_name");
    return name.len ? print_neighborhood(call, program, name, DEFAULT_RADIUS, false, err)
                    : print_module(call, program, false, DEFAULT_MAX_LINES, err);
}

bool save_hlo_text(Call *call, Str text, Error *err)
{
    const char *path = option_name(call, "path");
    return !path || !*path || output_save(path, text, err);
}

/* ---- The graph viewer ---- */

bool answer_graph_viewer(Call *call, Error *err)
{
    if (name_option(call, "symbol_id").len)
        return error_set(err, STATUS_INVALID, "--symbol_id is not available: a module comes from the run");

    const RunProgram *program;
    Str name = name_option(call, "module_name");
    if (!programs_choose(&call->run, (ProgramChoice){.name = name}, &program, err))
        return false;
    if (!program && name.len)
        return error_set(err, STATUS_INVALID, "%s: has no HLO module %.*s; list_hlo_modules gives the names",
                         call->session, STR_ARGS(name));
    if (!program)
        return error_set(err, STATUS_PATH, "%s: holds no HLO modules", call->session);

    bool shows_sources = option_flag(call, "sources");
    ProgramView view = {
        .type = name_option(call, "output_type").at,
        .format = name_option(call, "format").at,
        .graph = {.node = name_option(call, "node_name"),
                  .radius = option_int(call, "graph_width"),
                  .shows_configs = shows_sources,
                  .merges_fusions = option_flag(call, "merge_fusion")},
        .shows_metadata = shows_sources,
    };
    call->form = strcmp(view.type, "pb") == 0 ? REPLY_BYTES : REPLY_TEXT;
    return program_view(&call->arena, program, &view, &call->reply, err);
}
