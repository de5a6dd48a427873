/* What threads share: a blocked build or loop holds up only those who need it. A failure here is a hang. */
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/pool.h"
#include "load/shelf.h"
#include "unit.h"

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void wait_until(atomic_int *counter, int count)
{
    while (*counter < count)
        pause_briefly();
}

/* ---- The pool ---- */

static atomic_int quick_tasks, slow_tasks, quick_loop_has_ended;
static pthread_t quick_thread;

static void slow_task(void *context, size_t index)
{
    (void)context, (void)index;
    slow_tasks++;
    wait_until(&quick_loop_has_ended, 1);
}

static void *run_slow_loop(void *unused)
{
    wait_until(&quick_tasks, 2);
    parallel_for(8, slow_task, NULL);
    return unused;
}

/* The loop's own thread runs out of tasks while the other loop has many to give. */
static void quick_task(void *context, size_t index)
{
    (void)context, (void)index;
    quick_tasks++;
    wait_until(&slow_tasks, 1);
    for (int i = 0; i < 50 && !pthread_equal(pthread_self(), quick_thread); i++)
        pause_briefly();
}

TEST(a_loop_never_waits_for_the_tasks_of_another_thread)
{
    pthread_t other;
    quick_thread = pthread_self();
    pool_set_threads(2);
    pthread_create(&other, NULL, run_slow_loop, NULL);

    parallel_for(2, quick_task, NULL);
    quick_loop_has_ended = 1;
    pthread_join(other, NULL);
    assert_int_equal(slow_tasks, 8);
}

/* ---- The shelf ---- */

static Shelf *shelf;
static atomic_int freed;

static ShelfKey key(uint64_t name, uint64_t version)
{
    return (ShelfKey){{{name}}, {{{version}}, true}};
}

static void count_freed(void *object)
{
    (void)object;
    freed++;
}

static Kept *claim_new(ShelfKey wanted)
{
    bool is_mine;
    Error err;
    Kept *kept = shelf_claim(shelf, wanted, &is_mine, &err);
    assert_true(is_mine);
    return kept;
}

static Kept *publish(Kept *kept)
{
    kept_publish(kept, reallocate(NULL, 1), MIB, count_freed);
    return kept;
}

static void *find_first(void *unused)
{
    (void)unused;
    return shelf_find(shelf, key(1, 0));
}

TEST(a_slow_build_holds_up_only_those_who_want_it)
{
    shelf = shelf_new(100 * MIB);
    Kept *slow = claim_new(key(1, 0));
    pthread_t other;
    pthread_create(&other, NULL, find_first, NULL);
    kept_release(publish(claim_new(key(2, 0))));

    void *found;
    publish(slow);
    pthread_join(other, &found);
    assert_ptr_equal(found, slow);
    kept_release(slow);
    kept_release(found);
    shelf_free(shelf);
}

TEST(what_is_held_outlives_its_place_on_the_shelf)
{
    shelf = shelf_new(3 * MIB);
    freed = 0;
    Kept *held = publish(claim_new(key(1, 0)));
    for (uint64_t name = 2; name <= 4; name++)
        kept_release(publish(claim_new(key(name, 0))));
    assert_int_equal(freed, 2);
    assert_null(shelf_find(shelf, key(3, 0)));

    kept_abandon(claim_new(key(1, 1)), NULL);
    assert_int_equal(freed, 2);
    kept_release(held);
    assert_int_equal(freed, 3);
    shelf_free(shelf);
}

int main(void)
{
    alarm(60);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_never_waits_for_the_tasks_of_another_thread),
        cmocka_unit_test(a_slow_build_holds_up_only_those_who_want_it),
        cmocka_unit_test(what_is_held_outlives_its_place_on_the_shelf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
