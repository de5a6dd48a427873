/* A file is a run of chunks, into which a block header is cut at every multiple of 64 KiB.
 *
 *   chunk header   0 its hash   8 data size   16 data hash   24 type (1 byte), records (7)   32 their size
 *   simple chunk   compression (1 byte), varint size of the sizes, the records' sizes as varints, the records
 *
 * Each of the last two parts, when compressed, starts with its unpacked size as a varint. */
#include "codec/riegeli.h"

#include <brotli/decode.h>
#include <zstd.h>

#include "base/pool.h"
#include "base/text.h"
#include "codec/wire.h"

enum { BLOCK = 1 << 16, BLOCK_HEADER = 24, CHUNK_HEADER = 40 };

typedef struct {
    Str packed;
    char *unpacked;
    size_t size;
} Part;

typedef struct {
    size_t offset, record_count;
    char compression;
    Part sizes, records;
    bool is_whole;
} Chunk;

typedef struct {
    Arena *arena;
    Str file;
    size_t at, room;
    VEC(Chunk) chunks;
} Reader;

bool riegeli_recognise(Str head)
{
    return str_starts_with(head, "\x83\xAF\x70\xD1\x0D\x88\x4A\x3F");
}

/* Takes bytes of a chunk, leaving out block headers. NULL when the file ends first. */
static const uint8_t *take(Reader *reader, uint64_t size)
{
    if (reader->at > reader->file.len || size > reader->file.len - reader->at)
        return NULL;

    uint8_t *bytes = ARENA_ARRAY(reader->arena, uint8_t, size);
    for (size_t done = 0; done < size;) {
        reader->at += reader->at % BLOCK ? 0 : BLOCK_HEADER;
        size_t piece = MIN(size - done, BLOCK - reader->at % BLOCK);
        if (reader->at + piece > reader->file.len)
            return NULL;

        memcpy(bytes + done, reader->file.at + reader->at, piece);
        reader->at += piece;
        done += piece;
    }
    return bytes;
}

static const char *plan_part(Reader *reader, char compression, const uint8_t *at, const uint8_t *end, Part *part)
{
    uint64_t size = (uint64_t)(end - at);
    if (compression && !(at = wire_varint(at, end, &size)))
        return "a chunk is damaged";
    if (size > reader->room)
        return "it unpacks to more than the limit";

    reader->room -= size;
    *part = (Part){{(const char *)at, (size_t)(end - at)}, (char *)at, size};
    if (compression)
        part->unpacked = ARENA_ARRAY(reader->arena, char, size);
    return NULL;
}

static const char *plan_simple_chunk(Reader *reader, const uint8_t *data, const uint8_t *end, Chunk *chunk)
{
    uint64_t sizes_size = 0;
    const uint8_t *sizes = data < end ? wire_varint(data + 1, end, &sizes_size) : NULL;
    if (!sizes || sizes_size > (uint64_t)(end - sizes))
        return "a chunk is damaged";

    chunk->compression = (char)*data;
    if (*data && *data != 'b' && *data != 'z')
        return "a chunk is packed with neither Brotli nor zstd";

    const char *problem = plan_part(reader, chunk->compression, sizes, sizes + sizes_size, &chunk->sizes);
    return problem ? problem : plan_part(reader, chunk->compression, sizes + sizes_size, end, &chunk->records);
}

/* Returns the problem, if there is one. */
static const char *plan_chunk(Reader *reader)
{
    Chunk chunk = {.offset = reader->at};
    const uint8_t *header = take(reader, CHUNK_HEADER), *data = header ? take(reader, load_u64(header + 8)) : NULL;
    if (!data)
        return "cut short inside a chunk";

    /* A chunk is padded to a byte for each record, and never ends inside a block header. */
    chunk.record_count = load_u64(header + 24) >> 8;
    reader->at = MAX(reader->at, chunk.offset + chunk.record_count);
    if (reader->at % BLOCK && reader->at % BLOCK <= BLOCK_HEADER)
        reader->at += BLOCK_HEADER + 1 - reader->at % BLOCK;

    if (header[24] == 's' || header[24] == 'm' || header[24] == 'p')
        return NULL;
    if (header[24] != 'r')
        return header[24] == 't' ? "transposed chunks are not supported" : "a chunk is damaged";

    const char *problem = plan_simple_chunk(reader, data, data + load_u64(header + 8), &chunk);
    if (!problem)
        *VEC_ADD(reader->arena, &reader->chunks) = chunk;
    return problem;
}

static bool unpack_part(char compression, const Part *part)
{
    size_t size = part->size;
    if (compression == 'z')
        return ZSTD_decompress(part->unpacked, size, part->packed.at, part->packed.len) == size;
    if (compression == 'b')
        return BrotliDecoderDecompress(part->packed.len, (const uint8_t *)part->packed.at, &size,
                                       (uint8_t *)part->unpacked) == BROTLI_DECODER_RESULT_SUCCESS &&
               size == part->size;
    return true;
}

static void unpack_chunk(void *context, size_t index)
{
    Chunk *chunk = (Chunk *)context + index;
    chunk->is_whole =
        unpack_part(chunk->compression, &chunk->sizes) && unpack_part(chunk->compression, &chunk->records);
}

static bool split_records(Arena *arena, const Chunk *chunk, RiegeliRecords *records)
{
    Wire sizes = wire_over((Str){chunk->sizes.unpacked, chunk->sizes.size});
    Str rest = {chunk->records.unpacked, chunk->records.size};

    for (size_t i = 0; i < chunk->record_count; i++) {
        uint64_t size = 0;
        if (!(sizes.at = wire_varint(sizes.at, sizes.end, &size)) || size > rest.len)
            return false;
        if (size)
            *VEC_ADD(arena, records) = (Str){rest.at, size};
        rest = str_skip(rest, size);
    }
    return !rest.len;
}

bool riegeli_read(Arena *arena, Str file, size_t limit, RiegeliRecords *records, Error *err)
{
    Reader reader = {.arena = arena, .file = file, .room = limit};
    const char *problem = NULL;
    size_t offset = 0;
    while (!problem && (offset = reader.at) < file.len)
        problem = plan_chunk(&reader);

    *records = (RiegeliRecords){0};
    parallel_for(reader.chunks.count, unpack_chunk, reader.chunks.at);
    FOR_EACH (chunk, &reader.chunks) {
        size_t whole = records->count;
        if (!chunk->is_whole || !split_records(arena, chunk, records)) {
            records->count = whole;
            return error_set(err, STATUS_INVALID, "byte %zu: a chunk is damaged", chunk->offset);
        }
    }
    return !problem || error_set(err, STATUS_INVALID, "byte %zu: %s", offset, problem);
}
