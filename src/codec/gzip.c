/* libdeflate packs nearly twice as fast as zlib, and tighter, but writes only whole streams. So each piece is packed as
 * a stream of one block, which is then opened up: its "last" bit is cleared, and an empty stored block fills the byte.
 *
 *   the block | 3 zero bits | zeros up to a byte | 00 00 FF FF
 */
#include "codec/gzip.h"

#include <libdeflate.h>

#include "base/error.h"
#include "base/pool.h"

/* At level 1 a block holds just under 64 KiB. */
enum { LEVEL = 1, PIECE_SIZE = 65000, TASK_SIZE = 4 * PIECE_SIZE, LAST_BIT = 1 };

static const unsigned char empty_block[] = {0, 0, 0, 0xFF, 0xFF}, last_block[] = {0x03, 0};

typedef struct {
    struct libdeflate_compressor *compressor;
    struct libdeflate_decompressor *decompressor;
    Buffer unpacked;
} Packer;

/* Only unpacking tells where the block ends. If the three bits do not fit, the lengths after them are read one byte
 * late, as 00 FF and FF 03, which always fails. */
static void fill_last_byte(Packer *packer, size_t start, size_t plain_size, Buffer *out)
{
    size_t end = out->len;
    buffer_add(out, empty_block + 1, sizeof empty_block - 1);
    buffer_add(out, last_block, sizeof last_block);
    bool fits = libdeflate_deflate_decompress(packer->decompressor, out->at + start, out->len - start,
                                              buffer_room(&packer->unpacked, plain_size), plain_size,
                                              NULL) == LIBDEFLATE_SUCCESS;
    out->len = end;
    buffer_add(out, empty_block + fits, sizeof empty_block - fits);
}

static void pack_piece(Packer *packer, Str piece, bool is_last, Buffer *out)
{
    size_t start = out->len, room = libdeflate_deflate_compress_bound(packer->compressor, piece.len);
    char *block = buffer_room(out, room);
    size_t size = libdeflate_deflate_compress(packer->compressor, piece.at, piece.len, block, room);
    if (!is_last && !(*block & LAST_BIT)) { /* It became several blocks. */
        pack_piece(packer, (Str){piece.at, piece.len / 2}, false, out);
        pack_piece(packer, (Str){piece.at + piece.len / 2, piece.len - piece.len / 2}, false, out);
        return;
    }

    out->len += size;
    if (!is_last) {
        *block ^= LAST_BIT;
        fill_last_byte(packer, start, piece.len, out);
    }
}

typedef struct {
    Str bytes;
    bool ends_stream;
    Buffer *out;
} Packing;

static void pack_task(void *context, size_t index, Buffer *scratch, Turn *turn)
{
    const Packing *packing = context;
    Packer packer = {libdeflate_alloc_compressor(LEVEL), libdeflate_alloc_decompressor(), {0}};
    if (!packer.compressor || !packer.decompressor)
        out_of_memory();

    for (size_t at = index * TASK_SIZE, end = MIN(at + TASK_SIZE, packing->bytes.len); at < end; at += PIECE_SIZE) {
        Str piece = {packing->bytes.at + at, MIN(end - at, (size_t)PIECE_SIZE)};
        pack_piece(&packer, piece, packing->ends_stream && at + piece.len == packing->bytes.len, scratch);
    }
    libdeflate_free_compressor(packer.compressor);
    libdeflate_free_decompressor(packer.decompressor);
    buffer_free(&packer.unpacked);

    turn_begin(turn);
    buffer_str(packing->out, buffer_view(scratch));
    turn_end(turn);
}

static void pack(GzipStream *stream, Str bytes, bool ends_stream, Buffer *out)
{
    static const unsigned char header[] = {0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF};
    if (!stream->has_begun)
        buffer_add(out, header, sizeof header);

    stream->has_begun = true;
    stream->checksum = bytes.len ? libdeflate_crc32(stream->checksum, bytes.at, bytes.len) : stream->checksum;
    stream->size += bytes.len;
    ordered_for(divide_up(bytes.len, TASK_SIZE), pack_task, &(Packing){bytes, ends_stream, out});
}

void gzip_add(GzipStream *stream, Str bytes, Buffer *out)
{
    pack(stream, bytes, false, out);
}

void gzip_finish(GzipStream *stream, Str bytes, Buffer *out)
{
    pack(stream, bytes, true, out);
    if (!bytes.len)
        buffer_add(out, last_block, sizeof last_block);

    uint32_t trailer[] = {stream->checksum, (uint32_t)stream->size};
    buffer_add(out, trailer, sizeof trailer);
}
