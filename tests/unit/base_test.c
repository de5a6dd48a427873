/* Numbers as text against printf, and sorting against its definition. */
#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/digits.h"
#include "base/number.h"
#include "base/sort.h"
#include "unit.h"

TEST(integers_equal_printf)
{
    for (int i = 0; i < 300000; i++) {
        int64_t value = i == 0 ? INT64_MIN : i == 1 ? INT64_MAX : random_int();
        char ours[NUMBER_ROOM], theirs[NUMBER_ROOM];

        *put_int(ours, value) = 0;
        snprintf(theirs, sizeof theirs, "%" PRId64, value);
        assert_string_equal(ours, theirs);

        *put_uint(ours, (uint64_t)value) = 0;
        snprintf(theirs, sizeof theirs, "%" PRIu64, (uint64_t)value);
        assert_string_equal(ours, theirs);
    }
}

TEST(rounded_thousandths_equal_printf)
{
    for (int i = 0; i < 300000; i++) {
        double value = (double)(random_int() % 1000000000000) / (i % 2 ? 2000 : 4096);
        char ours[NUMBER_ROOM], theirs[NUMBER_ROOM];

        *put_thousandths(ours, round_exactly(value, 1000), 3) = 0;
        snprintf(theirs, sizeof theirs, "%.3f", value);
        assert_string_equal(ours, strcmp(theirs, "-0.000") != 0 ? theirs : "0.000");
    }
}

TEST(sorting_is_stable)
{
    typedef struct {
        int64_t key;
        size_t place;
    } Item;

    for (int round = 0; round < 200; round++) {
        Arena arena = {0};
        VEC(Item) items = {0};
        size_t count = random_below(round % 2 ? 40 : 5000), shift = random_below(64);
        for (size_t i = 0; i < count; i++)
            *VEC_ADD(&arena, &items) = (Item){(int64_t)random_bits() >> shift, i};

        VEC_SORT_BY(&items, key);
        bool *seen = ARENA_ARRAY(&arena, bool, count);
        FOR_EACH (item, &items) {
            assert_false(seen[item->place]);
            seen[item->place] = true;
            assert_true(item == items.at || item[-1].key < item->key ||
                        (item[-1].key == item->key && item[-1].place < item->place));
        }
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_equal_printf),
        cmocka_unit_test(rounded_thousandths_equal_printf),
        cmocka_unit_test(sorting_is_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
