#include "app/server/crew.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"

/* Some systems give a thread far less stack than the main one has. */
enum { MOST_THREADS = 256, STACK_SIZE = 8 << 20 };

typedef struct Order {
    struct Order *next;
    Errand *errand;
    void *context;
} Order;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t ordered;
    Order *first, **end;
    size_t threads, unfinished;
} crew = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .end = &crew.first};

static void *run_errands(void *unused)
{
    pthread_mutex_lock(&crew.lock);
    for (;;) {
        while (!crew.first)
            pthread_cond_wait(&crew.ordered, &crew.lock);

        Order *order = crew.first;
        crew.first = order->next;
        crew.end = crew.first ? crew.end : &crew.first;
        pthread_mutex_unlock(&crew.lock);

        order->errand(order->context);
        free(order);
        pthread_mutex_lock(&crew.lock);
        crew.unfinished--;
    }
    return unused;
}

static bool start_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    bool ok = pthread_create(&thread, &attributes, run_errands, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return ok;
}

void crew_send(Errand *errand, void *context)
{
    Order *order = reallocate(NULL, sizeof *order);
    *order = (Order){NULL, errand, context};

    pthread_mutex_lock(&crew.lock);
    *crew.end = order;
    crew.end = &order->next;
    if (++crew.unfinished > crew.threads && crew.threads < MOST_THREADS)
        crew.threads += start_thread();

    pthread_cond_signal(&crew.ordered);
    pthread_mutex_unlock(&crew.lock);
}
