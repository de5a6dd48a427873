#include "base/pool.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/system.h"

/* More writers than this only queue for the file, each holding a buffer. */
enum { MOST_ORDERED_LANES = 12, WORKER_STACK = 1 << 20 };

/* Some tens of microseconds. */
enum { MOST_SPINS = 100000 };

typedef struct Loop {
    struct Loop *next;
    const struct Loop *job; /* The outermost loop that it is nested in, or itself. */
    PoolTask *task;
    void *context;
    size_t count, started, finished;
} Loop;

static struct {
    pthread_mutex_t lock; /* Guards everything here, and the counters of each Loop. */
    pthread_cond_t changed;
    Loop *loops; /* Oldest first. */
    int threads, workers;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .threads = 1};

static _Thread_local const Loop *current_job;

void pool_set_threads(int threads)
{
    pool.threads = threads > 0 ? threads : system_cpu_count();
}

/* Runs one task of `first` or of a later loop, or sleeps until there may be one. The lock is held on entry and
 * on return. Older loops go first: their tasks are larger, and share less. A thread that is inside a job stays in it.
 */
static void work_once(Loop *first)
{
    Loop *loop = first;
    while (loop && (loop->started == loop->count || (current_job && loop->job != current_job)))
        loop = loop->next;
    if (!loop) {
        pthread_cond_wait(&pool.changed, &pool.lock);
        return;
    }

    size_t index = loop->started++;
    const Loop *outer_job = current_job;
    current_job = loop->job;
    pthread_mutex_unlock(&pool.lock);
    loop->task(loop->context, index);
    current_job = outer_job;
    pthread_mutex_lock(&pool.lock);

    if (++loop->finished == loop->count)
        pthread_cond_broadcast(&pool.changed);
}

static void *worker_main(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    for (;;)
        work_once(pool.loops);
    return unused;
}

/* Starts as many workers as there are tasks to share. If the system refuses one, fewer do the work. */
static void start_workers(void)
{
    size_t open_tasks = 0;
    for (const Loop *loop = pool.loops; loop; loop = loop->next)
        open_tasks += loop->count - loop->finished;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, WORKER_STACK);

    pthread_t thread;
    while ((size_t)pool.workers + 1 < MIN((size_t)pool.threads, open_tasks) &&
           pthread_create(&thread, &attributes, worker_main, NULL) == 0)
        pool.workers++;
    pthread_attr_destroy(&attributes);
}

/* The pointer in the list that holds `loop`; for NULL, the end of the list. */
static Loop **link_to(const Loop *loop)
{
    Loop **link = &pool.loops;
    while (*link != loop)
        link = &(*link)->next;
    return link;
}

void parallel_for(size_t count, PoolTask *task, void *context)
{
    if (count < 2 || pool.threads == 1) {
        for (size_t i = 0; i < count; i++)
            task(context, i);
        return;
    }

    Loop loop = {.task = task, .context = context, .count = count};
    const Loop *outer_job = current_job;
    current_job = loop.job = outer_job ? outer_job : &loop;
    pthread_mutex_lock(&pool.lock);
    *link_to(NULL) = &loop;
    start_workers();
    pthread_cond_broadcast(&pool.changed);

    while (loop.finished < count)
        work_once(&loop);

    *link_to(&loop) = loop.next;
    pthread_mutex_unlock(&pool.lock);
    current_job = outer_job;
}

typedef struct {
    OrderedTask *task;
    void *context;
    size_t count;
    atomic_size_t next_task;
    pthread_mutex_t lock;
    pthread_cond_t passed;
    atomic_size_t next_turn; /* Changed under `lock`. */
} OrderedLoop;

struct Turn {
    OrderedLoop *loop;
    size_t index;
};

/* Only a running lane claims tasks, so the task whose turn it is always has a thread. */
static void run_lane(void *context, size_t lane)
{
    (void)lane;
    OrderedLoop *loop = context;
    Buffer scratch = {0};

    for (size_t index; (index = atomic_fetch_add(&loop->next_task, 1)) < loop->count;) {
        scratch.len = 0;
        loop->task(loop->context, index, &scratch, &(Turn){loop, index});
    }
    buffer_free(&scratch);
}

void ordered_for(size_t count, OrderedTask *task, void *context)
{
    OrderedLoop loop = {.task = task, .context = context, .count = count};
    pthread_mutex_init(&loop.lock, NULL);
    pthread_cond_init(&loop.passed, NULL);

    parallel_for(MIN(count, (size_t)MIN(pool.threads, MOST_ORDERED_LANES)), run_lane, &loop);

    pthread_cond_destroy(&loop.passed);
    pthread_mutex_destroy(&loop.lock);
}

/* Waking a thread takes longer than a small task, such as a thread's few events, so the wait starts awake. */
void turn_begin(Turn *turn)
{
    OrderedLoop *loop = turn->loop;
    for (int i = 0; i < MOST_SPINS && atomic_load_explicit(&loop->next_turn, memory_order_relaxed) != turn->index;)
        i++;
    if (loop->next_turn == turn->index)
        return;

    pthread_mutex_lock(&loop->lock);
    while (loop->next_turn != turn->index)
        pthread_cond_wait(&loop->passed, &loop->lock);
    pthread_mutex_unlock(&loop->lock);
}

void turn_end(Turn *turn)
{
    pthread_mutex_lock(&turn->loop->lock);
    turn->loop->next_turn++;
    pthread_mutex_unlock(&turn->loop->lock);
    pthread_cond_broadcast(&turn->loop->passed);
}
