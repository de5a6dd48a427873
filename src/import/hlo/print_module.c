/* A whole module: its heading, its table of stack frames and its computations. */

#include "base/sort.h"
#include "base/text.h"
#include "import/hlo/print.h"
#include "import/hlo/schema.h"
#include "import/hlo/tokens.h"

typedef struct {
    HloPrinter printer;
    Arena arena;
    size_t indent; /* Not zero in a module that stands inside another's heading. */
    bool *met;     /* By computation. */
} Listing;

static void list_module(const HloModule *module, HloStyle style, size_t indent, size_t limit, Buffer *out);

size_t hlo_text_limit(Str proto)
{
    return 16 * MIB + 128 * proto.len;
}

/* ---- The heading ---- */

static int compare_lists(Str a, Str b, uint32_t field)
{
    return integers_compare(message_integers(a, field), message_integers(b, field));
}

static int compare_aliases(const void *a, const void *b)
{
    return compare_lists(*(const Str *)a, *(const Str *)b, 1);
}

static int compare_donors(const void *left, const void *right)
{
    Str a = *(const Str *)left, b = *(const Str *)right;
    int64_t number_a = message_int(a, 1), number_b = message_int(b, 1);
    return number_a != number_b ? (number_a > number_b) - (number_a < number_b) : compare_lists(a, b, 2);
}

/* By the original array in their first field. */
static int compare_originals(const void *left, const void *right)
{
    Str a = message_bytes(*(const Str *)left, 1), b = message_bytes(*(const Str *)right, 1);
    int order = str_compare(message_bytes(a, 1), message_bytes(b, 1));
    return order ? order : compare_lists(a, b, 2);
}

static PartList sorted_parts(Listing *listing, Str message, uint32_t field, int (*compare)(const void *, const void *))
{
    PartList parts = message_part_list(&listing->arena, message, field);
    VEC_ORDER(&parts, compare);
    return parts;
}

static void list_aliases(Listing *listing, Str module, Buffer *out)
{
    PartList aliases = sorted_parts(listing, message_bytes(module, MODULE_ALIASES), 1, compare_aliases);
    for (size_t i = 0; i < aliases.count; i++) {
        buffer_text(out, i ? ", " : ", input_output_alias={ ");
        message_braced(out, aliases.at[i], 1);
        buffer_printf(out, ": (%lld, ", (long long)message_int(aliases.at[i], 2));
        message_braced(out, aliases.at[i], 3);
        buffer_text(out, message_int(aliases.at[i], 4) == 1 ? ", may-alias)" : ", must-alias)");
    }
    buffer_text(out, aliases.count ? " }" : "");

    PartList donors = sorted_parts(listing, message_bytes(module, MODULE_DONORS), 1, compare_donors);
    for (size_t i = 0; i < donors.count; i++) {
        buffer_printf(out, "%s(%lld, ", i ? ", " : ", buffer_donor={ ", (long long)message_int(donors.at[i], 1));
        message_braced(out, donors.at[i], 2);
        buffer_char(out, ')');
    }
    buffer_text(out, donors.count ? " }" : "");
}

/* The module that recovers a value which the compiler did away with, as a string. */
static void list_recovery_module(Listing *listing, Str proto, Buffer *out)
{
    Arena arena = {0};
    Buffer text = {0};
    const HloModule *module = hlo_module_decode(&arena, proto, &(Error){0});
    if (module)
        list_module(module, (HloStyle){.verbose = true, .metadata = true, .configs = true, .callees = true}, 4,
                    listing->printer.limit, &text);

    buffer_text(out, ",\n  \"\n");
    for (size_t i = 0; i < text.len; i++) {
        if (text.at[i] == '"' || text.at[i] == '\\')
            buffer_char(out, '\\');
        buffer_char(out, text.at[i]);
    }
    buffer_text(out, "\n  \"");
    buffer_free(&text);
    arena_free(&arena);
}

static void list_recoveries(Listing *listing, Str module, Buffer *out)
{
    PartList entries = sorted_parts(listing, message_bytes(module, MODULE_RECOVERY_TABLE), 1, compare_originals);
    if (!entries.count || listing->indent)
        return;

    buffer_text(out, ", origin_recovery_table={\n");
    FOR_EACH (entry, &entries) {
        buffer_text(out, "  ");
        hlo_print_original_array(out, message_bytes(*entry, 1));
        buffer_text(out, " : ");
        hlo_print_original_array(out, message_bytes(*entry, 2));
        if (message_has(*entry, 3) && out->len <= listing->printer.limit)
            list_recovery_module(listing, message_bytes(*entry, 3), out);
        buffer_char(out, '\n');
    }
    buffer_text(out, "}\n");
}

static void write_debug_settings(Buffer *out, Str settings)
{
    buffer_char(out, '{');
    if (message_int(settings, 1) == 1 || message_int(settings, 1) == 2) { /* XLA knows only these in text. */
        buffer_text(out, "log_mode=");
        token_lower_case(out, schema_enum_name(ENUM_DEBUG_LOG_MODE, message_int(settings, 1)));
        buffer_char(out, ',');
    }
    if (message_int(settings, 2))
        buffer_printf(out, "callback_id=%lld,", (long long)message_int(settings, 2));
    if (message_int(settings, 4))
        buffer_text(out, "partitioned=true,");
    if (message_int(settings, 3))
        buffer_printf(out, "op_id=%lld,", (long long)message_int(settings, 3));

    out->len -= out->at[out->len - 1] == ',';
    buffer_char(out, '}');
}

static void list_debug_attributes(Listing *listing, Str module, Buffer *out)
{
    PartList entries = sorted_parts(listing, module, MODULE_DEBUG_ATTRIBUTES, compare_originals);
    VEC_KEEP_IF(&entries, entry, message_has(*entry, 2));

    for (size_t i = 0; i < entries.count; i++) {
        buffer_text(out, i ? ",\n  " : ",\ndebug_attributes={\n  ");
        hlo_print_original_array(out, message_bytes(entries.at[i], 1));
        for (Parts settings = message_parts(entries.at[i], 2); parts_next(&settings);) {
            buffer_text(out, settings.index ? "," : ":(");
            write_debug_settings(out, settings.bytes);
        }
        buffer_char(out, ')');
    }
    buffer_text(out, entries.count ? "\n}" : "");
}

static void list_heading(Listing *listing, const HloModule *module, Buffer *out)
{
    buffer_repeat(out, ' ', listing->indent);
    buffer_text(out, "HloModule ");
    buffer_str(out, module->name);
    if (message_has(module->proto, MODULE_SCHEDULE))
        buffer_text(out, ", is_scheduled=true");
    list_aliases(listing, module->proto, out);

    buffer_text(out, ", entry_computation_layout={");
    hlo_shape_write(out, module->parameters, true);
    buffer_text(out, "->");
    hlo_shape_write(out, module->result, true);
    buffer_char(out, '}');

    hlo_print_frontend_attributes(&listing->printer, message_bytes(module->proto, MODULE_FRONTEND_ATTRIBUTES));
    list_recoveries(listing, module->proto, out);
    list_debug_attributes(listing, module->proto, out);
}

/* ---- Stack frames ---- */

/* XLA keeps only the frames that are used, each once, and numbers them as it meets them. So does this, by
 * numbering the distinct lines of each of the four tables. */
enum { FILES, FUNCTIONS, LOCATIONS, FRAMES, TABLE_COUNT };

typedef struct {
    const HloFrame *frames;
    uint32_t *numbers;
    Interner tables[TABLE_COUNT];
    Buffer line;
} FrameTables;

static StrId number_line(FrameTables *tables, size_t table)
{
    StrId number = intern(&tables->tables[table], buffer_view(&tables->line));
    tables->line.len = 0;
    return number;
}

static uint32_t number_frame(FrameTables *tables, uint32_t id)
{
    if (!id || tables->numbers[id])
        return tables->numbers[id];

    const HloFrame *frame = &tables->frames[id];
    uint32_t parent = number_frame(tables, frame->parent);
    token_quoted(&tables->line, frame->file);
    StrId file = number_line(tables, FILES);
    token_quoted(&tables->line, frame->function);
    StrId function = number_line(tables, FUNCTIONS);

    buffer_printf(&tables->line, "{file_name_id=%u function_name_id=%u line=%d end_line=%d column=%d end_column=%d}",
                  file, function, frame->line, frame->end_line, frame->column, frame->end_column);
    StrId location = number_line(tables, LOCATIONS);
    buffer_printf(&tables->line, "{file_location_id=%u parent_frame_id=%u}", location, parent + 1);
    return tables->numbers[id] = number_line(tables, FRAMES);
}

static void list_frames(Listing *listing, const HloModule *module, Buffer *out)
{
    static const char *const titles[] = {"\n\nFileNames\n", "\nFunctionNames\n", "\nFileLocations\n",
                                         "\nStackFrames\n"};

    FrameTables tables = {.frames = module->stacks.frames};
    listing->printer.frame_numbers = tables.numbers = ARENA_ARRAY(&listing->arena, uint32_t, module->stacks.count + 1);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        interner_init(&tables.tables[i], &listing->arena);

    FOR_EACH (instruction, &module->instructions)
        number_frame(&tables, hlo_stack_top(&module->stacks, (*instruction)->metadata));
    buffer_free(&tables.line);

    for (size_t i = 0; i < TABLE_COUNT && tables.tables[FRAMES].texts.count > 1; i++) {
        buffer_text(out, titles[i]);
        for (StrId number = 1; number < tables.tables[i].texts.count; number++)
            buffer_printf(out, "%u %s\n", number, interned(&tables.tables[i], number).at);
    }
}

/* ---- Computations ---- */

static void write_signature(Buffer *out, const HloComputation *computation)
{
    buffer_char(out, '(');
    for (size_t i = 0; i < computation->parameters.count; i++) {
        token_comma(out, i, ", ");
        buffer_str(out, computation->parameters.at[i]->name);
        buffer_text(out, ": ");
        hlo_shape_write(out, computation->parameters.at[i]->shape, false);
    }
    buffer_text(out, ") -> ");
    hlo_shape_write(out, computation->root->shape, false);
    buffer_char(out, ' ');
}

static void list_computation(Listing *listing, const HloComputation *computation)
{
    HloPrinter *printer = &listing->printer;
    Buffer *out = printer->out;
    if (computation->is_async && computation->is_one_operation)
        return;

    buffer_repeat(out, ' ', listing->indent);
    buffer_text(out, computation == printer->module->entry ? "ENTRY " : "");
    hlo_print_name(printer, computation->name);
    buffer_char(out, ' ');
    if (printer->style.verbose)
        write_signature(out, computation);
    buffer_text(out, "{\n");

    HloInstructions order = computation->schedule.count ? computation->schedule
                                                        : hlo_post_order(&printer->scratch, computation, ORDER_PRINTED);
    for (size_t i = 0; i < order.count && out->len <= printer->limit; i++) {
        buffer_repeat(out, ' ', listing->indent);
        buffer_text(out, order.at[i] == computation->root ? "  ROOT " : "  ");
        hlo_print_instruction(printer, order.at[i]);
        buffer_char(out, '\n');
    }
    arena_reset(&printer->scratch);

    buffer_repeat(out, ' ', listing->indent);
    buffer_char(out, '}');
    if (computation->thread.len && !str_is(computation->thread, "main")) {
        buffer_text(out, ", execution_thread=");
        token_quoted(out, computation->thread);
    }
    buffer_text(out, "\n\n");
}

/* A computation follows those that it calls. An instruction claims all of its callees before the first is entered. */
static void list_with_callees(Listing *listing, const HloComputation *computation)
{
    FOR_EACH (instruction, &computation->instructions) {
        const HloComputations *callees = &(*instruction)->callees;
        if (!callees->count)
            continue;

        bool *claimed = ARENA_ARRAY(&listing->arena, bool, callees->count);
        for (size_t i = callees->count; i--;) {
            claimed[i] = !listing->met[callees->at[i]->number];
            listing->met[callees->at[i]->number] = true;
        }
        for (size_t i = 0; i < callees->count; i++)
            if (claimed[i])
                list_with_callees(listing, callees->at[i]);
    }
    list_computation(listing, computation);
}

static void list_module(const HloModule *module, HloStyle style, size_t indent, size_t limit, Buffer *out)
{
    Listing listing = {.printer = {.module = module, .out = out, .style = style, .limit = limit}, .indent = indent};
    listing.met = ARENA_ARRAY(&listing.arena, bool, module->computations.count);

    list_heading(&listing, module, out);
    if (style.metadata)
        list_frames(&listing, module, out);
    buffer_text(out, "\n\n");

    FOR_EACH (computation, &module->computations)
        if (!(*computation)->callers.count)
            list_with_callees(&listing, *computation);

    hlo_printer_free(&listing.printer);
    arena_free(&listing.arena);
}

bool hlo_module_text(const HloModule *module, HloStyle style, Buffer *out, Error *err)
{
    size_t limit = out->len + hlo_text_limit(module->proto);
    list_module(module, style, 0, limit, out);
    return out->len <= limit ||
           error_set(err, STATUS_INVALID, "the text of module %.*s is out of all proportion to its size",
                     STR_ARGS(module->name));
}
