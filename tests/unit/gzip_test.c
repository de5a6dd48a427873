/* Joined pieces against zlib, which also checks the sum and the length. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/pool.h"
#include "codec/gzip.h"
#include "unit.h"

/* Runs of noise and of repeats. Many short repeats make libdeflate end a block early. */
static void add_random_text(Buffer *text, size_t size)
{
    size_t alphabet = 1 + random_below(256), longest = 4 + random_below((size_t)1 << random_below(9));
    for (size_t end = text->len + size, repeats = random_below(4); text->len < end;) {
        buffer_char(text, (char)random_below(alphabet));
        size_t back = 1 + random_below(MIN(text->len, 2000));
        for (size_t count = repeats ? random_below(longest + 1) : 0; count && text->len < end; count--)
            buffer_char(text, text->at[text->len - back]);
    }
}

static void assert_unpacks_to(Str packed, Str text)
{
    Buffer unpacked = {0};
    z_stream stream = {.next_in = (const Bytef *)packed.at,
                       .avail_in = (uInt)packed.len,
                       .next_out = (Bytef *)buffer_room(&unpacked, text.len + 1),
                       .avail_out = (uInt)text.len + 1};
    assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    assert_int_equal(stream.avail_in, 0);
    assert_int_equal(stream.total_out, text.len);
    assert_true(memcmp(unpacked.at, text.at, text.len) == 0);

    inflateEnd(&stream);
    buffer_free(&unpacked);
}

TEST(any_parts_make_one_member)
{
    pool_set_threads(3);
    for (int round = 0; round < 300; round++) {
        Buffer text = {0}, packed = {0};
        GzipStream stream = {0};
        for (size_t parts = 1 + random_below(6); parts--;) {
            size_t start = text.len;
            add_random_text(&text, random_below((size_t)1 << random_below(20)));
            Str part = {buffer_view(&text).at + start, text.len - start};
            (parts ? gzip_add : gzip_finish)(&stream, part, &packed);
        }

        assert_unpacks_to(buffer_view(&packed), buffer_view(&text));
        buffer_free(&text);
        buffer_free(&packed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_parts_make_one_member)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
