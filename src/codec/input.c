#include "codec/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

/* zlib's own test is two bytes long, which one binary slice in 65,536 would pass by chance. */
static bool is_gzip(int fd)
{
    uint8_t head[4];
    return pread(fd, head, sizeof head, 0) == sizeof head && head[0] == 0x1F && head[1] == 0x8B && head[2] == 8 &&
           head[3] < 0x20;
}

bool input_open(Input *input, const char *path, Error *err)
{
    *input = (Input){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)}; /* A pipe must not hang us. */
    if (input->fd < 0)
        return error_system(err, errno, "read it", path);

    struct stat info;
    if (fstat(input->fd, &info) != 0 || !S_ISREG(info.st_mode)) {
        close(input->fd);
        return error_set(err, STATUS_PATH, "%s: cannot read it: not a regular file", path);
    }

    input->stored_size = (uint64_t)info.st_size;
    if (is_gzip(input->fd) && !(input->gzip = gzdopen(input->fd, "rb")))
        out_of_memory();
    return true;
}

void input_close(Input *input)
{
    if (input->gzip)
        gzclose(input->gzip);
    else
        close(input->fd);
}

static size_t read_packed(Input *input, void *to, size_t size)
{
    size_t done = gzfread(to, 1, size, input->gzip);

    int code;
    gzerror(input->gzip, &code);
    if (code != Z_OK && done < size)
        input->problem = code == Z_BUF_ERROR ? "its gzip data is cut short" : "its gzip data is damaged";
    return done;
}

size_t input_read(Input *input, void *to, size_t size)
{
    if (input->gzip)
        return read_packed(input, to, size);

    size_t done = 0;
    while (done < size && !input->problem) {
        ssize_t count = read(input->fd, (char *)to + done, size - done);
        if (count == 0)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            input->problem = strerror(errno);
    }
    return done;
}

bool input_read_head(const char *path, char *room, size_t size, Str *head, Error *err)
{
    Input input;
    *head = (Str){room, 0};
    if (!input_open(&input, path, err))
        return false;

    head->len = input_read(&input, room, size);
    input_close(&input);
    return true;
}

bool input_is_packed(const char *path)
{
    Input input;
    Error ignored;
    if (!input_open(&input, path, &ignored))
        return false;

    bool packed = input.gzip != NULL;
    input_close(&input);
    return packed;
}

bool input_read_all(Arena *arena, const char *path, size_t limit, Str *bytes, Error *err)
{
    *bytes = str_of("");
    Input input;
    if (!input_open(&input, path, err))
        return false;

    VEC(char) text = {0};
    bool too_large = input.stored_size > limit;
    while (!too_large && text.count == text.capacity) {
        VEC_RESERVE(arena, &text, MAX(text.count, input.stored_size) + 1);
        text.count += input_read(&input, text.at + text.count, text.capacity - text.count);
        too_large = text.count > limit;
    }
    input_close(&input);

    if (too_large)
        return error_set(err, STATUS_INVALID, "%s: larger than %zu MiB, the limit for such a file", path, limit / MIB);

    *bytes = (Str){text.at, text.count};
    return !input.problem || error_set(err, STATUS_INVALID, "%s: byte %zu: %s", path, text.count, input.problem);
}

Str without_byte_order_mark(Str text)
{
    str_cut_prefix(&text, "\xEF\xBB\xBF");
    return text;
}

bool input_copy(const char *path, Output *output, Error *err)
{
    Input input;
    if (!input_open(&input, path, err))
        return false;

    Buffer block = {0};
    while ((block.len = input_read(&input, buffer_room(&block, MIB), MIB)) > 0)
        output_append(output, buffer_view(&block));

    output_finish(output);
    buffer_free(&block);
    input_close(&input);
    return !input.problem || error_set(err, STATUS_INVALID, "%s: %s", path, input.problem);
}
