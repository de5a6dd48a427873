/* A section is one file, named by a hash of its inputs' paths and its own name. So a new one replaces a stale one.
 *
 *   header   the inputs' state, and the file's size
 *   parts    each its size and checksum, and its bytes padded to 16: the first input's path, the notices, the subject's
 */
#include "load/index.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/output.h"
#include "base/pool.h"
#include "base/text.h"

enum { ALIGNMENT = 16 };
#define SUMMED_BLOCK (4 * MIB)

typedef struct {
    Digest state;
    uint64_t size, unused;
} Header;

void index_open(Index *index, const PathList *inputs, bool bypass)
{
    *index = (Index){.reads = !bypass};
    FOR_EACH (path, inputs)
        *VEC_ADD(&index->arena, &index->inputs) = arena_copy(&index->arena, str_of(*path));

    index->folder = inputs->count && index_size_limit() ? index_folder(&index->arena) : NULL;
    index->state = input_state(inputs);
}

void index_close(Index *index)
{
    arena_free(&index->arena);
}

bool index_is_current(const Index *index)
{
    return digest_equal(input_state(&index->inputs).digest, index->state.digest);
}

static const char *file_name(const Index *index, Str name, Arena *arena)
{
    Buffer key = {0};
    buffer_text(&key, path_in_full(arena, index->inputs.at[0]));
    FOR_EACH (path, &index->inputs)
        buffer_add(&key, *path, strlen(*path) + 1);
    buffer_str(&key, name);

    Digest digest = digest_of(buffer_view(&key));
    buffer_free(&key);
    return digest_text(arena, digest);
}

/* Profiles show source code and prompts, and what is loaded is trusted. */
static bool is_private(const char *folder)
{
    struct stat info;
    return stat(folder, &info) == 0 && info.st_uid == geteuid() && !(info.st_mode & 077);
}

/* ---- Parts ---- */

typedef struct {
    Str bytes;
    atomic_uint_least64_t sum;
} Summing;

static void sum_block(void *context, size_t block)
{
    Summing *summing = context;
    Str rest = str_skip(summing->bytes, block * SUMMED_BLOCK);
    summing->sum += XXH3_64bits_withSeed(rest.at, MIN(rest.len, SUMMED_BLOCK), block);
}

static uint64_t checksum_of(Str part)
{
    Summing summing = {part, ~part.len};
    parallel_for(divide_up(part.len, SUMMED_BLOCK), sum_block, &summing);
    return summing.sum;
}

static Str take_part(Str *rest)
{
    size_t size = rest->len < ALIGNMENT ? 0 : MIN(load_u64((const uint8_t *)rest->at), rest->len - ALIGNMENT);
    Str part = {rest->at + MIN(rest->len, (size_t)ALIGNMENT), size};
    *rest = str_skip(*rest, MIN(rest->len, ALIGNMENT + divide_up(size, ALIGNMENT) * ALIGNMENT));
    return part;
}

void *section_array(Section *section, void *items, size_t *count, size_t size)
{
    if (!section->is_loading) {
        *VEC_ADD(&section->arena, &section->parts) = (Str){items, *count * size};
        return items;
    }

    Str part = take_part(&section->rest);
    *count = part.len / size;
    return *count ? (void *)part.at : NULL;
}

void section_value(Section *section, void *value, size_t size)
{
    size_t count = 1;
    const void *stored = section_array(section, value, &count, size);
    if (section->is_loading && count)
        memcpy(value, stored, size);
}

void section_text(Section *section, void *text)
{
    Str *bytes = text;
    bytes->at = section_array(section, (void *)bytes->at, &bytes->len, 1);
}

void section_strings(Section *section, Interner *strings)
{
    VEC(char) bytes = {0};
    VEC(uint64_t) lengths = {0};
    for (size_t i = 0; !section->is_loading && i < strings->texts.count; i++) {
        Str text = strings->texts.at[i];
        VEC_RESERVE(&section->arena, &bytes, bytes.count + text.len + 1);
        memcpy(bytes.at + bytes.count, text.at, text.len);
        bytes.count += text.len + 1;
        *VEC_ADD(&section->arena, &lengths) = text.len;
    }

    SECTION_VEC(section, &bytes);
    SECTION_VEC(section, &lengths);
    strings->slots = section_array(section, strings->slots, &strings->slot_count, sizeof *strings->slots);
    if (!section->is_loading)
        return;

    strings->texts.count = 0;
    VEC_RESERVE(strings->arena, &strings->texts, lengths.count);
    for (size_t i = 0, at = 0; i < lengths.count; at += lengths.at[i++] + 1)
        strings->texts.at[strings->texts.count++] = (Str){bytes.at + at, lengths.at[i]};
}

void section_close(Section *section)
{
    mapping_close(&section->mapping);
    arena_free(&section->arena);
}

/* ---- Loading ---- */

static bool map_file(const char *path, Mapping *mapping, bool marks_use)
{
    struct stat info;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;

    bool ok = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && (size_t)info.st_size > sizeof(Header) &&
              mapping_open(mapping, fd, (size_t)info.st_size);
    if (ok && marks_use)
        futimens(fd, NULL);
    close(fd);
    return ok;
}

static bool is_current(const Index *index, Str file)
{
    Header header;
    memcpy(&header, file.at, sizeof header);
    if (!digest_equal(header.state, index->state.digest) || header.size != file.len || file.len % ALIGNMENT)
        return false;

    for (Str rest = str_skip(file, sizeof header); rest.len;) {
        uint64_t checksum = load_u64((const uint8_t *)rest.at + 8);
        if (checksum_of(take_part(&rest)) != checksum)
            return false;
    }
    return true;
}

static void replay_notices(Str stored, Notices *notices)
{
    while (stored.len) {
        Str path = str_split(&stored, '\0'), message = str_split(&stored, '\0');
        notice(notices, (NoticeKind)(*path.at - '0'), path.at + 1, "%s", message.at);
    }
}

bool index_load(const Index *index, Str name, SectionParts *list, void *subject, Section *section, Notices *notices)
{
    *section = (Section){.is_loading = true};
    if (!index->folder || !index->reads || !is_private(index->folder))
        return false;

    const char *path = path_join(&section->arena, index->folder, file_name(index, name, &section->arena));
    if (!map_file(path, &section->mapping, true) || !is_current(index, section->mapping.bytes)) {
        section_close(section);
        return false;
    }

    section->rest = str_skip(section->mapping.bytes, sizeof(Header));
    take_part(&section->rest);
    replay_notices(take_part(&section->rest), notices);
    list(section, subject);
    return true;
}

Str index_file_subject(Arena *arena, const IndexFile *file)
{
    Mapping mapping;
    if (!map_file(file->path, &mapping, false))
        return str_of("");

    Str rest = str_skip(mapping.bytes, sizeof(Header)), subject = take_part(&rest);
    subject.len = MIN(subject.len, (size_t)PATH_MAX);
    subject.at = arena_copy(arena, subject);
    mapping_close(&mapping);
    return subject;
}

/* ---- Saving ---- */

static void append(Output *output, Buffer *pending, Str bytes)
{
    if (bytes.len < 64 * KIB) {
        buffer_str(pending, bytes);
        return;
    }

    output_append(output, buffer_view(pending));
    output_append(output, bytes);
    pending->len = 0;
}

static void write_section(const Index *index, const Section *section, Output *output)
{
    static const char zeros[ALIGNMENT];
    Buffer pending = {0};
    output->size = sizeof(Header);

    FOR_EACH (part, &section->parts) {
        uint64_t size[2] = {part->len, checksum_of(*part)};
        append(output, &pending, (Str){(const char *)size, sizeof size});
        append(output, &pending, *part);
        append(output, &pending, (Str){zeros, -part->len % ALIGNMENT});
    }

    output_append(output, buffer_view(&pending));
    Header header = {index->state.digest, output->size, 0};
    output_write_at(output, 0, (Str){(const char *)&header, sizeof header});
    buffer_free(&pending);
}

static bool can_save(const Index *index, uint64_t size, Arena *arena)
{
    Error ignored;
    if (size > index_size_limit() / 2 || !path_make_folders(path_parent(arena, index->folder), &ignored))
        return false;

    mkdir(index->folder, 0700);
    return is_private(index->folder) && index_is_current(index);
}

void index_save(const Index *index, Str name, SectionParts *list, void *subject, const Notices *notices,
                size_t first_notice)
{
    if (!index->folder || !index->state.has_settled)
        return;

    Buffer said = {0};
    for (size_t i = first_notice; i < notices->list.count; i++)
        buffer_printf(&said, "%d%s%c%s%c", (int)notices->list.at[i].kind, notices->list.at[i].path, 0,
                      notices->list.at[i].message, 0);

    Section section = {0};
    *VEC_ADD(&section.arena, &section.parts) = str_of(path_in_full(&section.arena, index->inputs.at[0]));
    *VEC_ADD(&section.arena, &section.parts) = buffer_view(&said);
    list(&section, subject);

    uint64_t size = 0;
    FOR_EACH (part, &section.parts)
        size += part->len + 2 * (size_t)ALIGNMENT;

    if (can_save(index, size, &section.arena)) {
        Outputs outputs;
        Error ignored;
        index_trim(index->folder, index_size_limit() - size);
        outputs_init(&outputs);
        Output *output = outputs_add(&outputs, index->folder, file_name(index, name, &section.arena));
        fchmod(output->fd, 0600);
        write_section(index, &section, output);
        outputs_publish(&outputs, &ignored);
        outputs_free(&outputs);
    }
    section_close(&section);
    buffer_free(&said);
}
