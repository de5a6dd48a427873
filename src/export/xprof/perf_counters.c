/* perf_counters: every reading of a hardware counter. There may be millions, so the rows are streamed. */
#include "capture/xplane_layout.h"
#include "export/xprof/tools.h"
#include "import/xplane/counters.h"

static const DataColumn columns[] = {
    {"Host", "Host", .type = DATA_STRING},
    {"Chip", "Chip", .type = DATA_NUMBER},
    {"Kernel", "Kernel", .type = DATA_STRING},
    {"Sample", "Sample", .type = DATA_NUMBER},
    {"Counter", "Counter", .type = DATA_STRING},
    {"Value", "Value (Hex)", .type = DATA_NUMBER},
    {"Description", "Description", .type = DATA_STRING},
    {"Set", "Set", .type = DATA_STRING},
};

typedef struct {
    ToolCall *call;
    DataTable table;
    Interner texts;
    bool is_wanted;

    Str host; /* These two are of the space that is being read. */
    CounterChunks chunks;
} Listing;

static void lower_from(Buffer *text, size_t start)
{
    for (char *c = text->at + start, *end = text->at + text->len; c < end; c++)
        *c = (char)(*c | (*c >= 'A' && *c <= 'Z') << 5);
}

static void put_hex(Buffer *out, uint64_t value)
{
    size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    char *at = buffer_room(out, digits);
    out->len += digits;
    for (; digits--; value >>= 4)
        at[digits] = "0123456789abcdef"[value & 15];
}

ALWAYS_INLINE Buffer *next_cell(Buffer *out, const char *opening)
{
    json_finish(out);
    buffer_text(out, opening);
    return out;
}

#define NEXT_VALUE "},{\"v\":"

static void write_chunk(const void *source, size_t index, Buffer *out)
{
    const Listing *listing = source;
    const CounterChunk *chunk = &listing->chunks.at[index];
    Buffer head = {0};
    json_untrusted(next_cell(&head, "{\"c\":[{\"v\":"), listing->host);
    json_double(next_cell(&head, NEXT_VALUE), (double)chunk->chip);
    json_untrusted(next_cell(&head, NEXT_VALUE), chunk->of.line->name);
    json_double(next_cell(&head, NEXT_VALUE), (double)chunk->of.line->id);
    next_cell(&head, NEXT_VALUE);

    CounterReading reading;
    for (Wire rest = wire_over(chunk->bytes); counter_next(chunk, &rest, &reading);) {
        buffer_str(out, buffer_view(&head));
        size_t start = out->len;
        json_untrusted(out, reading.kind->name);
        lower_from(out, start);

        put_hex(next_cell(out, "},{\"f\":\"0x"), reading.value);
        json_double(next_cell(out, "\",\"v\":"), (double)reading.value);
        json_untrusted(next_cell(out, NEXT_VALUE), reading.about);
        json_untrusted(next_cell(out, NEXT_VALUE), reading.sets);
        next_cell(out, "}]},");
    }
    buffer_free(&head);
}

static Cell kept_cell(Listing *listing, Str text)
{
    return cell_str(interner_keep(&listing->texts, text));
}

static void keep_chunk(Listing *listing, const CounterChunk *chunk)
{
    Buffer name = {0};
    Cell host = kept_cell(listing, listing->host), line = kept_cell(listing, chunk->of.line->name);
    CounterReading reading;
    for (Wire rest = wire_over(chunk->bytes); counter_next(chunk, &rest, &reading); name.len = 0) {
        buffer_str(&name, reading.kind->name);
        lower_from(&name, 0);
        DATA_ROW(&listing->table, host, cell_real((double)chunk->chip), line, cell_real((double)chunk->of.line->id),
                 kept_cell(listing, buffer_view(&name)), cell_count(reading.value), kept_cell(listing, reading.about),
                 kept_cell(listing, reading.sets));
    }
    buffer_free(&name);
}

static void list_space(void *context, XSpace *space)
{
    Listing *listing = context;
    ToolCall *call = listing->call;
    if (!listing->is_wanted)
        return;

    listing->host = xplane_host_name(space->file.path);
    listing->chunks = xspace_counter_chunks(space, call->arena);
    if (!call->wants_tables)
        listing->is_wanted = reply_with_chunks(call, listing->chunks.count, write_chunk, listing);
    for (size_t i = 0; call->wants_tables && i < listing->chunks.count; i++)
        keep_chunk(listing, &listing->chunks.at[i]);
}

bool perf_counters_tool(ToolCall *call, Error *err)
{
    Listing listing = {call, DATA_TABLE(call->arena, columns, 0), .is_wanted = true};
    interner_init(&listing.texts, call->arena);
    data_table_json(&listing.table, &call->body);
    call->body.len -= strlen("]},");

    bool ok = run_each_space(call->run, list_space, &listing, err);
    json_close(&call->body, ']');
    next_cell(&call->body, "}");
    *VEC_ADD(call->arena, &call->tables) = listing.table;
    return ok;
}
