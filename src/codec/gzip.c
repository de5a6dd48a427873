/* Pieces are deflated apart and joined. libdeflate is the faster library, but can only write a stream's last piece, so
 * zlib writes the others. */
#include "codec/gzip.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"
#include "base/pool.h"

#define PIECE_SIZE (256 * KIB)
#define LAST_PIECE_SIZE (4 * MIB)
enum { LEVEL = 1, RAW_DEFLATE = -15, MEMORY_LEVEL = 8, SYNC_MARK_ROOM = 16 };

typedef struct {
    Str bytes; /* Without the last piece. */
    Str last;
    size_t count;
    Buffer *out;
    Buffer packed_last;
} Packing;

/* It ends on a byte, so that another can follow. */
static void pack_piece(Str piece, Buffer *out)
{
    z_stream stream = {.next_in = (const Bytef *)piece.at, .avail_in = (uInt)piece.len};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, RAW_DEFLATE, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();

    stream.avail_out = (uInt)deflateBound(&stream, piece.len) + SYNC_MARK_ROOM;
    stream.next_out = (Bytef *)buffer_room(out, stream.avail_out);
    deflate(&stream, Z_SYNC_FLUSH);
    buffer_end_at(out, (const char *)stream.next_out);
    deflateEnd(&stream);
}

static void pack_last_piece(Str piece, Buffer *out)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
    if (!compressor)
        out_of_memory();

    size_t room = libdeflate_deflate_compress_bound(compressor, piece.len);
    size_t size = libdeflate_deflate_compress(compressor, piece.at, piece.len, buffer_room(out, room), room);
    out->len += size;
    libdeflate_free_compressor(compressor);
}

static void add_piece(void *context, size_t index, Buffer *scratch, Turn *turn)
{
    const Packing *packing = context;
    size_t start = index * PIECE_SIZE;
    pack_piece((Str){packing->bytes.at + start, MIN(PIECE_SIZE, packing->bytes.len - start)}, scratch);

    turn_begin(turn);
    buffer_str(packing->out, buffer_view(scratch));
    turn_end(turn);
}

static void pack_part(void *context, size_t part)
{
    Packing *packing = context;
    if (part == 0)
        pack_last_piece(packing->last, &packing->packed_last);
    else
        ordered_for(packing->count, add_piece, packing);
}

static void note_bytes(GzipStream *stream, Str bytes, Buffer *out)
{
    static const unsigned char header[] = {0x1F, 0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 0xFF};
    if (!stream->has_begun)
        buffer_add(out, header, sizeof header);

    stream->has_begun = true;
    stream->checksum = bytes.len ? libdeflate_crc32(stream->checksum, bytes.at, bytes.len) : stream->checksum;
    stream->size += bytes.len;
}

void gzip_add(GzipStream *stream, Str bytes, Buffer *out)
{
    note_bytes(stream, bytes, out);
    ordered_for(divide_up(bytes.len, PIECE_SIZE), add_piece, &(Packing){bytes, .out = out});
}

void gzip_finish(GzipStream *stream, Str bytes, Buffer *out)
{
    note_bytes(stream, bytes, out);
    size_t first = bytes.len - MIN(bytes.len, LAST_PIECE_SIZE);
    Packing packing = {
        {bytes.at, first}, {bytes.at + first, bytes.len - first}, divide_up(first, PIECE_SIZE), out, {0}};
    parallel_for(first ? 2 : 1, pack_part, &packing);

    uint32_t trailer[] = {stream->checksum, (uint32_t)stream->size};
    buffer_str(out, buffer_view(&packing.packed_last));
    buffer_add(out, trailer, sizeof trailer);
    buffer_free(&packing.packed_last);
}
