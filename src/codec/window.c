#include "codec/window.h"

#include "base/progress.h"

#define READ_SIZE (256 * KIB)

bool window_open(Window *window, const char *path, Error *err)
{
    *window = (Window){0};
    if (!input_open(&window->input, path, err))
        return false;

    progress_expect(window->input.stored_size);
    window->at = window->end = buffer_room(&window->memory, READ_SIZE);
    return true;
}

void window_close(Window *window)
{
    input_close(&window->input);
    buffer_free(&window->memory);
}

bool window_slide(Window *window, size_t size)
{
    Buffer *memory = &window->memory;
    memory->len = window_size(window);
    memmove(memory->at, window->at, memory->len);

    while (memory->len < size && !window->exhausted) {
        size_t count = input_read(&window->input, buffer_room(memory, READ_SIZE), READ_SIZE);
        memory->len += count;
        window->bytes_read += count;
        window->exhausted = count < READ_SIZE;
        progress_advance(count);
    }

    window->at = memory->at;
    window->end = memory->at + memory->len;
    return memory->len >= size;
}
