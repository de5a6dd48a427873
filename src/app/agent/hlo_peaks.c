/* get_peak_allocations: the buffers that are live when each module needs most memory. */
#include <ctype.h>

#include "app/agent/hlo_answers.h"
#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/hlo_heap.h"
#include "export/xprof/hlo_programs.h"
#include "import/hlo/tokens.h"

/* One buffer, or several of one size whose names differ only in their numbers. */
typedef struct {
    Str label;
    double mib;
    size_t count;
} PeakRow;

typedef VEC(PeakRow) PeakRows;

typedef struct {
    const RunProgram *program;
    Arena arena;
    bool is_simulated;
    double total_mib;
    PeakRows rows;
} Peak;

typedef VEC(Peak) Peaks;

typedef struct {
    Peak *peaks;
    Notices *notices;
} Simulation;

/* ---- The rows ---- */

static PeakRows rows_of(Arena *arena, const Heap *heap)
{
    static const char nameless[] = "unknown";
    PeakRows rows = {0};
    Buffer name = {0};
    FOR_EACH (buffer, &heap->peak) {
        name.len = 0;
        heap_buffer_name(&name, *buffer);
        Str label = name.len ? arena_str(arena, buffer_view(&name)) : str_of(nameless);
        *VEC_ADD(arena, &rows) = (PeakRow){label, heap_mib((*buffer)->size), 1};
    }
    buffer_free(&name);

    if (heap->small_bytes)
        *VEC_ADD(arena, &rows) = (PeakRow){str_of(nameless), heap_mib(heap->small_bytes), 1};
    return rows;
}

static void simulate(void *context, size_t index)
{
    const Simulation *simulation = context;
    Peak *peak = &simulation->peaks[index];
    if (!program_is_sound(peak->program, simulation->notices))
        return;

    Arena scratch = {0};
    Heap heap;
    Error cause;
    peak->is_simulated = heap_simulate(&heap, &scratch, peak->program->proto, 0, &cause);
    if (peak->is_simulated) {
        peak->total_mib = heap_mib(heap.total_bytes);
        peak->rows = rows_of(&peak->arena, &heap);
    } else {
        hlo_leave_out(peak->program->proto, peak->program->name, peak->program->path, &cause, simulation->notices);
    }
    arena_free(&scratch);
}

/* "fusion.*" for "fusion.12". Any name that is not an identifier, a dot and a number stands for itself. */
static Str family_of(Arena *arena, Str name)
{
    Str stem = str_before_last(name, '.'), number = str_after_last(name, '.');
    bool is_numbered = stem.len && number.len && !isdigit((unsigned char)*stem.at);
    for (size_t i = 0; i < stem.len; i++)
        is_numbered &= isalnum((unsigned char)stem.at[i]) || stem.at[i] == '_';
    for (size_t i = 0; i < number.len; i++)
        is_numbered &= isdigit((unsigned char)number.at[i]) != 0;
    return is_numbered ? str_of(arena_printf(arena, "%.*s.*", STR_ARGS(stem))) : name;
}

static Str others_label(Arena *arena, const Literal *least_mib)
{
    Buffer text = {0};
    if (least_mib->kind == LITERAL_REAL)
        buffer_double(&text, least_mib->real);
    else
        buffer_int(&text, least_mib->integer);

    Str label = str_of(arena_printf(arena, "Others (< %.*s MiB)", STR_ARGS(buffer_view(&text))));
    buffer_free(&text);
    return label;
}

static PeakRows aggregated(Arena *arena, const PeakRows *rows, const Literal *least_mib)
{
    PeakRows groups = {0};
    Map numbers = {0};
    Interner parts;
    interner_init(&parts, arena);
    double others_mib = 0;

    FOR_EACH (row, rows) {
        if (row->mib < least_mib->real) {
            others_mib += row->mib;
            continue;
        }

        StrId family = intern(&parts, family_of(arena, row->label));
        StrId size = intern(&parts, (Str){(const char *)&row->mib, sizeof row->mib});
        uint32_t number = map_number(&numbers, arena, key_of_pair(family, size));
        if (number == groups.count)
            *VEC_ADD(arena, &groups) = *row;
        else
            groups.at[number].count++;
    }

    FOR_EACH (group, &groups) {
        if (group->count > 1)
            group->label = str_of(arena_printf(arena, "%.*s (%zu occurrences of size %g MiB)",
                                               STR_ARGS(family_of(arena, group->label)), group->count, group->mib));
        group->mib *= (double)group->count;
    }
    if (others_mib > 0)
        *VEC_ADD(arena, &groups) = (PeakRow){others_label(arena, least_mib), others_mib, 1};
    return groups;
}

static uint64_t largest_row_first(const void *row)
{
    return sort_key_descending(((const PeakRow *)row)->mib);
}

static uint64_t largest_peak_first(const void *peak)
{
    return sort_key_descending(((const Peak *)peak)->total_mib);
}

/* ---- JSON ---- */

/* XProf prints a whole total without its ".0". */
static void open_module(Buffer *out, const Peak *peak)
{
    json_open(out, '{');
    json_string(json_key(out, "module_name"), peak->program->name);
    json_key(out, "total_hbm_mib");
    if (peak->total_mib == (double)(int64_t)peak->total_mib)
        json_int(out, (int64_t)peak->total_mib);
    else
        json_double(out, peak->total_mib);
}

static void write_modules(Buffer *out, const Peaks *peaks)
{
    json_open(out, '[');
    FOR_EACH (peak, peaks) {
        open_module(out, peak);
        json_open(json_key(out, "top_buffers"), '[');
        FOR_EACH (row, &peak->rows) {
            json_open(out, '{');
            json_untrusted(json_key(out, "instruction"), row->label);
            json_double(json_key(out, "size_mib"), row->mib);
            json_close(out, '}');
        }
        json_close(out, ']');
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_with_summary(Buffer *out, const Peaks *peaks, size_t module_count)
{
    json_open(out, '{');
    json_open(json_key(out, "summary"), '{');
    json_uint(json_key(out, "total_modules"), module_count);
    json_open(json_key(out, "top_modules"), '[');
    FOR_EACH (peak, peaks) {
        open_module(out, peak);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');

    write_modules(json_key(out, "modules"), peaks);
    json_close(out, '}');
}

/* ---- Markdown ---- */

static void write_code(Buffer *out, Str text)
{
    buffer_char(out, '`');
    token_in_line(out, text, "`|");
    buffer_char(out, '`');
}

static void write_table_row(Buffer *out, Str name, double mib)
{
    buffer_text(out, "| ");
    write_code(out, name);
    buffer_printf(out, " | %.2f |\n", mib);
}

static void write_markdown(Call *call, const Peaks *peaks, size_t module_count)
{
    Buffer *out = &call->reply;
    call->form = REPLY_TEXT;
    buffer_text(out, "# Peak Memory Allocations by Module\n");
    if (option_flag(call, "aggregate_instructions"))
        buffer_text(out, "\n> [!NOTE]\n"
                         "> **Some rows stand for several buffers.**\n"
                         "> - `name.*` is all those of one size whose names differ only in the last number.\n"
                         "> - `Others` is all those under `--min_size_mib`.\n");

    if (option_flag(call, "include_summary")) {
        buffer_printf(out, "\n## Session Summary\n- Total Modules: %zu\n", module_count);
        buffer_text(out, peaks->count ? "\n| Module | Total HBM (MiB) |\n| :--- | ---: |\n" : "");
        FOR_EACH (peak, peaks)
            write_table_row(out, peak->program->name, peak->total_mib);
    }

    FOR_EACH (peak, peaks) {
        buffer_text(out, "\n## Module: ");
        write_code(out, peak->program->name);
        buffer_printf(out, "\nTotal HBM: %.2f MiB\n\n| Instruction | Size (MiB) |\n| :--- | ---: |\n", peak->total_mib);
        FOR_EACH (row, &peak->rows)
            write_table_row(out, row->label, row->mib);
    }
}

/* ---- The command ---- */

static void write_largest(Call *call, Peaks peaks)
{
    VEC_DETACH(&call->arena, &peaks);
    VEC_KEEP_IF(&peaks, peak, peak->is_simulated);
    VEC_SORT(&peaks, largest_peak_first);
    size_t module_count = peaks.count;
    peaks.count = option_limit(call, "limit", module_count);

    FOR_EACH (peak, &peaks) {
        if (option_flag(call, "aggregate_instructions")) {
            Literal least_mib = option_number(call, "min_size_mib");
            peak->rows = aggregated(&call->arena, &peak->rows, &least_mib);
        }
        VEC_SORT(&peak->rows, largest_row_first);
    }

    if (strcmp(option(call, "output_format").text, "markdown") == 0)
        write_markdown(call, &peaks, module_count);
    else if (option_flag(call, "include_summary"))
        write_with_summary(&call->reply, &peaks, module_count);
    else
        write_modules(&call->reply, &peaks);
}

bool answer_peak_allocations(Call *call, Error *err)
{
    RunPrograms programs;
    if (!run_programs(&call->run, &programs, err))
        return false;
    if (!programs.count)
        return error_set(err, STATUS_INVALID, "%s: holds no HLO modules", call->session);

    Peaks peaks = {0};
    FOR_EACH (program, &programs)
        *VEC_ADD(&call->arena, &peaks) = (Peak){.program = program};
    parallel_for(peaks.count, simulate, &(Simulation){peaks.at, call->run.notices});

    write_largest(call, peaks);
    bool ok = true;
    FOR_EACH (peak, &peaks) {
        ok = ok && program_is_whole(peak->program, err);
        arena_free(&peak->arena);
    }
    return ok;
}
