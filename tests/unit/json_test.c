/* Our JSON reader and writer against Jansson. */
#include "base/text.h"
#include "codec/json_read.h"
#include "codec/json_write.h"
#include "unit.h"

/* These names are also ours. */
#define json_string jansson_string
#define json_integer jansson_integer
#define json_real jansson_real
#define json_null jansson_null
#define JSON_OBJECT JANSSON_OBJECT
#define JSON_ARRAY JANSSON_ARRAY
#define JSON_STRING JANSSON_STRING
#define JSON_TRUE JANSSON_TRUE
#define JSON_FALSE JANSSON_FALSE
#define JSON_NULL JANSSON_NULL
#include <jansson.h>
#undef json_string

static void random_text(Buffer *text)
{
    static const int32_t limits[] = {0x30, 0x80, 0x800, 0xD800};
    text->len = 0;
    for (size_t left = random_below(40); left; left--)
        buffer_utf8(text, left % 17 == 16 ? 0x1F600 : (int32_t)random_below((size_t)limits[random_below(4)]));
}

TEST(strings_round_trip)
{
    Buffer text = {0}, written = {0};
    for (int i = 0; i < 20000; i++) {
        random_text(&text);
        written.len = 0;
        json_string(&written, buffer_view(&text));

        json_t *theirs = json_loadb(written.at, written.len - 1, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        assert_non_null(theirs);
        assert_true(str_equal((Str){json_string_value(theirs), json_string_length(theirs)}, buffer_view(&text)));

        char escaped[1024];
        size_t length = json_dumpb(theirs, escaped, sizeof escaped, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        Arena arena = {0};
        const Json *ours;
        Error err;
        assert_true(json_parse(&arena, (Str){escaped, length}, &ours, &err));
        assert_true(str_equal(json_text(ours), buffer_view(&text)));

        json_decref(theirs);
        arena_free(&arena);
    }
    buffer_free(&text);
    buffer_free(&written);
}

TEST(valid_documents_are_accepted_and_cut_ones_are_not)
{
    static const char sample[] = "{\"a\": [1, -2.5e3, true, null, {}], \"b\\n\": {\"c\": \"d\\u00e9\", \"e\": [[]]}}";
    static const char bytes[] = "{}[]\",:\\ 0-e.u";

    for (int i = 0; i < 50000; i++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        text[random_below(sizeof sample - 1)] = bytes[random_below(sizeof bytes - 1)];

        Arena arena = {0};
        const Json *ours;
        Error err;
        json_t *theirs = json_loads(text, 0, NULL);
        bool accepted = json_parse(&arena, str_of(text), &ours, &err);
        assert_true(accepted || !theirs);
        assert_false(json_parse(&arena, (Str){sample, random_below(sizeof sample - 1)}, &ours, &err));

        json_decref(theirs);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_round_trip),
        cmocka_unit_test(valid_documents_are_accepted_and_cut_ones_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
