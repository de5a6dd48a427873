/* Targets for single encodings. */
#include "base/text.h"
#include "codec/csv_read.h"
#include "codec/json_write.h"
#include "codec/riegeli.h"
#include "export/xprof/hlo_heap.h"
#include "export/xprof/hlo_programs.h"
#include "fuzz.h"
#include "import/hlo/module.h"
#include "import/hlo/print.h"
#include "import/hlo/schema.h"
#include "import/serving/reading.h"

static void describe_instructions(Arena *arena, const HloModule *module, Buffer *out)
{
    Error err;
    for (size_t i = 0; i < module->instructions.count; i++) {
        hlo_facts(arena, module, module->instructions.at[i]);
        hlo_source(arena, module, module->instructions.at[i]);
        hlo_expression(module, module->instructions.at[i], out);
    }

    Str root = module->entry->root->name;
    hlo_adjacent_nodes(module, root, out, &err);
    hlo_graph_dot(module, &(HloGraphOptions){root, 3, .merges_fusions = true}, out, &err);
    hlo_graph_dot(module, &(HloGraphOptions){module->entry->name, .shows_configs = true}, out, &err);
}

void fuzz_hlo(Arena *arena, Str input)
{
    Error err;
    hlo_proto_name(input);
    if (!hlo_proto_check(input, &err))
        return;

    Heap heap;
    Buffer out = {0};
    hlo_proto_text(input, &out);
    if (heap_simulate(&heap, arena, input, 0, &err)) {
        heap_write_json(arena, &heap, &out);
        heap_write_timeline_page(arena, &heap, &out);
    }

    HloModule *module = hlo_module_read(arena, input, &err);
    if (module) {
        hlo_module_add_gpu_costs(arena, module);
        hlo_module_is_training(module);
        hlo_module_text(module, hlo_text_style(true, true), &out, &err);
        hlo_module_text(module, hlo_text_style(false, false), &out, &err);
        describe_instructions(arena, module, &out);
    }
    buffer_free(&out);
}

void fuzz_riegeli(Arena *arena, Str input)
{
    Error err;
    RiegeliRecords records = {0};
    if (riegeli_recognise(input))
        riegeli_read(arena, input, 4 * MIB, &records, &err);

    FOR_EACH (record, &records)
        arena_copy(arena, *record);
}

void fuzz_json(Arena *arena, Str input)
{
    Error err;
    const Json *root;
    if (!json_parse(arena, input, &root, &err))
        return;

    for (const Json *item = json_first(root); item; item = item->next) {
        json_integer(item, 0);
        json_real(item, 0);
    }

    Buffer out = {0};
    json_value(&out, root);
    json_finish(&out);
    require(json_parse(arena, buffer_view(&out), &root, &err), "JSON that was read and written to be JSON");
    buffer_free(&out);
}

void fuzz_csv(Arena *arena, Str input)
{
    Error err;
    CsvReader csv;
    if (!csv_open(&csv, put_file("input.csv", input), &err))
        return;

    int time = csv_needed_column(&csv, "Time");
    for (int64_t value; csv_next(&csv);) {
        FOR_EACH (cell, &csv.cells)
            arena_copy(arena, *cell);
        csv_thousandths(&csv, time, &value);
    }
    csv_close(&csv, &err);
}

/* A message on each line. The input's length picks the layout. */
void fuzz_serving_message(Arena *arena, Str input)
{
    (void)arena;
    Source source = {.path = "input", .layout = input.len % 2 ? LAYOUT_SLICE : LAYOUT_MSTX};
    MessageReader reader;
    Notices notices;
    notices_init(&notices);
    vocabulary_init(&source.strings, &source.arena);
    message_reader_init(&reader, &source);
    while (input.len)
        message_add(&reader, &(EventRow){1, 2, 3, 4, str_of(""), str_of(""), str_split(&input, '\n')});

    message_reader_finish(&reader, &notices);
    notices_free(&notices);
    arena_free(&source.arena);
}
