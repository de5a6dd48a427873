#include "codec/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

enum { MOST_RATIO = 100, HEAD_SIZE = 512, WIDE_BLOCK = 1 << 15 };

/* ---- The stored bytes, unpacked ---- */

uint64_t unpacked_limit(uint64_t stored_size)
{
    return 256 * MIB + MOST_RATIO * stored_size;
}

/* Data that unpacks unusually well is run through to the limit without being kept, so that a bomb is refused before
 * a reader has built anything large from it. */
static bool is_within_limit(Input *input)
{
    z_off_t at = gztell(input->gzip);
    if (input->is_measured || at < (z_off_t)MIB || at < MOST_RATIO * gzoffset(input->gzip))
        return true;

    gzseek(input->gzip, (z_off_t)unpacked_limit(input->stored_size), SEEK_SET);
    input->is_measured = gzgetc(input->gzip) < 0;
    return input->is_measured && gzrewind(input->gzip) == 0 && gzseek(input->gzip, at, SEEK_SET) == at;
}

static size_t read_packed(Input *input, char *to, size_t size)
{
    if (!is_within_limit(input)) {
        input->problem = "its gzip data unpacks to more than 256 MiB plus 100 times its size, the limit";
        return 0;
    }

    size_t wanted = MIN(size, MIB), count = gzfread(to, 1, wanted, input->gzip);
    int code;
    gzerror(input->gzip, &code);
    if (code != Z_OK && count < wanted)
        input->problem = code == Z_BUF_ERROR ? "its gzip data is cut short" : "its gzip data is damaged";
    return count;
}

static size_t read_plain(Input *input, char *to, size_t size)
{
    ssize_t count;
    while ((count = read(input->fd, to, size)) < 0 && errno == EINTR)
        continue;

    if (count < 0)
        input->problem = strerror(errno);
    return (size_t)MAX(count, 0);
}

typedef size_t PieceReader(Input *input, char *to, size_t size);

static size_t fill(Input *input, PieceReader *read_piece, char *to, size_t size)
{
    size_t done = 0;
    for (size_t count; done < size && !input->problem && (count = read_piece(input, to + done, size - done));)
        done += count;
    return done;
}

static size_t read_unpacked(Input *input, char *to, size_t size)
{
    return fill(input, input->gzip ? read_packed : read_plain, to, size);
}

/* ---- UTF-16, which the > of Windows PowerShell writes ---- */

typedef struct WideText {
    iconv_t converter;
    size_t waiting; /* Bytes at the start of `stored` that begin a character. */
    Str ready;      /* What is unread of `converted`. */
    const char *problem_after;
    char stored[WIDE_BLOCK], converted[2 * WIDE_BLOCK];
} WideText;

static void convert_block(Input *input)
{
    WideText *wide = input->wide;
    size_t count = read_unpacked(input, wide->stored + wide->waiting, WIDE_BLOCK - wide->waiting);
    size_t room = sizeof wide->converted;
    char *from = wide->stored, *to = wide->converted;
    wide->waiting += count;

    bool is_stuck = iconv(wide->converter, &from, &wide->waiting, &to, &room) == (size_t)-1 && to == wide->converted;
    memmove(wide->stored, from, wide->waiting);
    wide->ready = (Str){wide->converted, (size_t)(to - wide->converted)};
    wide->problem_after = input->problem ? input->problem : is_stuck ? "its UTF-16 text is cut short or damaged" : NULL;
    input->problem = NULL;
}

static size_t read_wide(Input *input, char *to, size_t size)
{
    WideText *wide = input->wide;
    if (!wide->ready.len && !wide->problem_after)
        convert_block(input);
    if (!wide->ready.len)
        input->problem = wide->problem_after;

    size_t count = MIN(size, wide->ready.len);
    memcpy(to, wide->ready.at, count);
    wide->ready = str_skip(wide->ready, count);
    return count;
}

static bool start_converting(Input *input, const char *path, Error *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_system(err, errno, "convert it from UTF-16", path);

    input->wide = reallocate(NULL, sizeof *input->wide);
    *input->wide = (WideText){.converter = converter};
    return true;
}

/* ---- Opening. A binary slice can start with any bytes, so each sign is too long to be met by chance. ---- */

static bool is_gzip(const uint8_t *head)
{
    return head[0] == 0x1F && head[1] == 0x8B && head[2] == 8 && head[3] < 0x20;
}

/* The mark, and two characters below U+0100. */
static bool is_wide(const uint8_t *head)
{
    bool is_little = head[0] == 0xFF && head[1] == 0xFE, is_big = head[0] == 0xFE && head[1] == 0xFF;
    return (is_little || is_big) && head[2 + is_big] && !head[3 - is_big] && head[4 + is_big] && !head[5 - is_big];
}

#define SIGN(bytes) {bytes, sizeof(bytes) - 1}

static const char *stand_in(const uint8_t *head)
{
    static const struct {
        size_t at;
        Str sign;
        const char *what;
    } kinds[] = {
        {0, SIGN("PK\3\4"), "a zip file; unpack the archive first, or save a workbook as CSV"},
        {257, SIGN("ustar\0"), "a tar file; unpack the archive first"},
        {257, SIGN("ustar  \0"), "a tar file; unpack the archive first"},
        {0, SIGN("7z\xBC\xAF\x27\x1C"), "a 7z file; unpack the archive first"},
        {0, SIGN("Rar!\x1A\7"), "a RAR file; unpack the archive first"},
        {0, SIGN("\3757zXZ\0"), "compressed with xz; unpack it first"},
        {0, SIGN("\x28\xB5\x2F\xFD"), "compressed with zstd; unpack it first"},
        {4, SIGN("1AY&SY"), "compressed with bzip2; unpack it first"},
        {0, SIGN("version https://git-lfs"), "only a Git LFS pointer; `git lfs pull` fetches the file"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (memcmp(head + kinds[i].at, kinds[i].sign.at, kinds[i].sign.len) == 0)
            return kinds[i].what;
    return NULL;
}

static bool choose_decoding(Input *input, const char *path, Error *err)
{
    uint8_t head[HEAD_SIZE] = {0};
    if (pread(input->fd, head, sizeof head, 0) >= 4 && is_gzip(head)) {
        if (!(input->gzip = gzdopen(input->fd, "rb")))
            out_of_memory();
        gzfread(memset(head, 0, sizeof head), 1, sizeof head, input->gzip);
        gzrewind(input->gzip);
    }

    if (stand_in(head))
        return error_set(err, STATUS_PATH, "%s: %s", path, stand_in(head));
    return !is_wide(head) || start_converting(input, path, err);
}

bool input_open(Input *input, const char *path, Error *err)
{
    *input = (Input){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)}; /* A pipe must not hang us. */
    if (input->fd < 0)
        return error_system(err, errno, "read it", path);

    struct stat info = {0};
    bool is_file = fstat(input->fd, &info) == 0 && S_ISREG(info.st_mode);
    input->stored_size = (uint64_t)info.st_size;

    bool ok = is_file ? choose_decoding(input, path, err)
                      : error_set(err, STATUS_PATH, "%s: cannot read it: not a regular file", path);
    if (!ok)
        input_close(input);
    return ok;
}

void input_close(Input *input)
{
    if (input->wide)
        iconv_close(input->wide->converter);
    free(input->wide);

    if (input->gzip)
        gzclose(input->gzip);
    else
        close(input->fd);
}

/* ---- Reading ---- */

size_t input_read(Input *input, void *to, size_t size)
{
    return input->wide ? fill(input, read_wide, to, size) : read_unpacked(input, to, size);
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

bool input_check(const char *path, Error *err)
{
    return input_read_head(path, NULL, 0, &(Str){0}, err);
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
