/* The viewer's page, and the same with a report inside it. */
#include <libdeflate.h>

#include "export/viewer/viewer.h"

Str packed_file_text(Arena *arena, const PackedFile *file)
{
    char *text = ARENA_ARRAY(arena, char, file->size);
    struct libdeflate_decompressor *unpacker = libdeflate_alloc_decompressor();
    if (!unpacker)
        out_of_memory();

    libdeflate_gzip_decompress(unpacker, file->gzip, file->gzip_size, text, file->size, NULL);
    libdeflate_free_decompressor(unpacker);
    return (Str){text, file->size};
}

/* Only "<" can end the element or start a comment, and in JSON it stands only inside strings. */
static void add_data(Buffer *page, Str json)
{
    buffer_text(page, "<script type=\"application/json\" id=\"report\">");
    for (size_t i = 0; i < json.len; i++)
        buffer_str(page, json.at[i] == '<' ? str_of("\\u003c") : (Str){json.at + i, 1});
    buffer_text(page, "</script>\n");
}

bool write_report_page(const char *path, const char *title, const Summary *summary, Notices *notices, Error *err)
{
    Buffer json = {0}, page = {0};
    json_open(&json, '{');
    json_untrusted(json_key(&json, "title"), str_of(title));
    view_report_json(json_key(&json, "report"), summary, notices);
    json_close(&json, '}');
    json_finish(&json);

    Arena arena = {0};
    buffer_str(&page, packed_file_text(&arena, &viewer_page));
    add_data(&page, buffer_view(&json));

    bool ok = output_save(path, buffer_view(&page), err);
    arena_free(&arena);
    buffer_free(&page);
    buffer_free(&json);
    return ok;
}
