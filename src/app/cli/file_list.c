#include "app/cli/file_list.h"

#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "table/terminal.h"

enum { MOST_FILES_LISTED = 24 };

static void add_json_files(void *context, const char *capture_path, const char *destination, const Outputs *outputs)
{
    Buffer *out = context;
    json_open(out, '{');
    json_untrusted(json_key(out, "path"), str_of(capture_path));
    json_untrusted(json_key(out, "output"), str_of(destination));

    json_open(json_key(out, "files"), '[');
    FOR_EACH (file, &outputs->files) {
        json_open(out, '{');
        json_untrusted(json_key(out, "path"), str_of((*file)->path));
        json_uint(json_key(out, "bytes"), (*file)->size);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void print_files(void *context, const char *capture_path, const char *destination, const Outputs *outputs)
{
    (void)capture_path;
    Buffer *out = context;
    Arena arena = {0};
    size_t count = outputs->files.count, prefix = strlen(path_join(&arena, destination, "x")) - 1;

    buffer_printf(out, "Wrote %zu %s to ", count, count == 1 ? "file" : "files");
    terminal_text(out, str_of(destination));
    buffer_char(out, '\n');

    for (size_t i = 0; i < MIN(count, (size_t)MOST_FILES_LISTED); i++) {
        const Output *file = outputs->files.at[i];
        buffer_printf(out, "%s%11s%s  ", console_style(STYLE_DIM), readable_size(&arena, (double)file->size),
                      console_style(STYLE_PLAIN));
        terminal_text(out, str_of(file->path + prefix));
        buffer_char(out, '\n');
    }
    if (count > MOST_FILES_LISTED)
        buffer_printf(out, "%11s  and %zu more\n", "", count - MOST_FILES_LISTED);

    console_print(out);
    arena_free(&arena);
}

FileList file_list_begin(const Invocation *invocation)
{
    FileList list = {.add = is_given(invocation, "json") ? add_json_files : print_files};
    if (is_given(invocation, "json"))
        buffer_text(&list.out, "{\"captures\":[");
    return list;
}

bool file_list_end(Invocation *invocation, FileList *list, bool ok)
{
    if (ok && is_given(invocation, "json")) {
        json_close(&list->out, ']');
        print_json_result(&list->out, &invocation->notices);
    }
    buffer_free(&list->out);
    return ok;
}
