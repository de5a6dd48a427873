#include "load/shelf.h"

#include <stdlib.h>

/* Few enough to be searched one by one. */
enum { MOST_OBJECTS = 2048 };

typedef enum { KEPT_BUILDING, KEPT_READY, KEPT_ABANDONED } KeptStage;

struct Kept {
    Kept *next;
    Shelf *shelf;
    ShelfKey key;
    KeptStage stage;
    size_t holders;
    bool is_listed; /* Otherwise its last holder frees it. */

    void *object;
    size_t bytes;
    void (*clear)(void *object);
    Notices notices;
    Error failure;
};

struct Shelf {
    pthread_mutex_t lock; /* Guards the list, and the stage and holders of each object. */
    pthread_cond_t built;
    Kept *objects; /* The most recently used first. */
    size_t limit;
};

Shelf *shelf_new(size_t limit)
{
    Shelf *shelf = reallocate(NULL, sizeof *shelf);
    *shelf = (Shelf){.limit = limit};
    pthread_mutex_init(&shelf->lock, NULL);
    pthread_cond_init(&shelf->built, NULL);
    return shelf;
}

static void free_all(Kept *list)
{
    for (Kept *kept = list, *next; kept; kept = next) {
        next = kept->next;
        if (kept->object)
            kept->clear(kept->object);
        free(kept->object);
        notices_free(&kept->notices);
        free(kept);
    }
}

void shelf_free(Shelf *shelf)
{
    free_all(shelf->objects);
    pthread_cond_destroy(&shelf->built);
    pthread_mutex_destroy(&shelf->lock);
    free(shelf);
}

/* ---- With the lock held. Freeing can take long, so it waits in `dropped` until the lock is released. ---- */

static Kept **link_named(Shelf *shelf, Digest name)
{
    Kept **link = &shelf->objects;
    while (*link && !digest_equal((*link)->key.name, name))
        link = &(*link)->next;
    return link;
}

static void drop_if_unused(Kept *kept, Kept **dropped)
{
    if (!kept->holders && !kept->is_listed) {
        kept->next = *dropped;
        *dropped = kept;
    }
}

static void unlist(Kept **link, Kept **dropped)
{
    Kept *kept = *link;
    *link = kept->next;
    kept->is_listed = false;
    drop_if_unused(kept, dropped);
}

static void trim(Shelf *shelf, Kept **dropped)
{
    size_t bytes = 0, count = 0;
    for (const Kept *kept = shelf->objects; kept; kept = kept->next)
        bytes += kept->holders ? kept->bytes : 0;

    for (Kept **link = &shelf->objects; *link;) {
        Kept *kept = *link;
        if (!kept->holders && (bytes + kept->bytes > shelf->limit || count >= MOST_OBJECTS)) {
            unlist(link, dropped);
            continue;
        }

        bytes += kept->holders ? 0 : kept->bytes;
        count++;
        link = &kept->next;
    }
}

static void put_first(Shelf *shelf, Kept *kept)
{
    kept->next = shelf->objects;
    shelf->objects = kept;
    kept->holders++;
}

/* Returns once the object is no longer being built. */
static Kept *hold_listed(Shelf *shelf, ShelfKey key, Kept **dropped)
{
    Kept **link = link_named(shelf, key.name), *kept = *link;
    if (!kept)
        return NULL;
    if (!kept->key.inputs.has_settled || !digest_equal(kept->key.inputs.digest, key.inputs.digest)) {
        unlist(link, dropped);
        return NULL;
    }

    *link = kept->next;
    put_first(shelf, kept);
    while (kept->stage == KEPT_BUILDING)
        pthread_cond_wait(&shelf->built, &shelf->lock);
    return kept;
}

/* Passes over builds that were abandoned, unless one gives a reason, which goes to `failure`. */
static Kept *hold_ready(Shelf *shelf, ShelfKey key, Error *failure, Kept **dropped)
{
    failure->status = STATUS_DONE;
    for (Kept *kept; !failure->status && (kept = hold_listed(shelf, key, dropped));) {
        if (kept->stage == KEPT_READY)
            return kept;

        *failure = kept->failure;
        kept->holders--;
        drop_if_unused(kept, dropped);
    }
    return NULL;
}

static void unlock_and_free(Shelf *shelf, Kept *dropped)
{
    pthread_mutex_unlock(&shelf->lock);
    free_all(dropped);
}

/* ---- Calls ---- */

Kept *shelf_claim(Shelf *shelf, ShelfKey key, bool *is_mine, Error *err)
{
    Kept *dropped = NULL;
    pthread_mutex_lock(&shelf->lock);
    Kept *kept = hold_ready(shelf, key, err, &dropped);

    *is_mine = !kept && !err->status;
    if (*is_mine) {
        kept = reallocate(NULL, sizeof *kept);
        *kept = (Kept){.shelf = shelf, .key = key, .is_listed = true};
        notices_init(&kept->notices);
        put_first(shelf, kept);
    }
    unlock_and_free(shelf, dropped);
    return kept;
}

Kept *shelf_find(Shelf *shelf, ShelfKey key)
{
    Error ignored;
    Kept *dropped = NULL;
    pthread_mutex_lock(&shelf->lock);
    Kept *kept = hold_ready(shelf, key, &ignored, &dropped);
    unlock_and_free(shelf, dropped);
    return kept;
}

void kept_publish(Kept *kept, void *object, size_t bytes, void (*clear)(void *object))
{
    Shelf *shelf = kept->shelf;
    Kept *dropped = NULL;
    pthread_mutex_lock(&shelf->lock);
    kept->object = object;
    kept->bytes = bytes + sizeof *kept;
    kept->clear = clear;
    kept->stage = KEPT_READY;

    pthread_cond_broadcast(&shelf->built);
    trim(shelf, &dropped);
    unlock_and_free(shelf, dropped);
}

void kept_abandon(Kept *kept, const Error *err)
{
    Shelf *shelf = kept->shelf;
    Kept *dropped = NULL;
    pthread_mutex_lock(&shelf->lock);
    kept->stage = KEPT_ABANDONED;
    if (err)
        kept->failure = *err;
    if (kept->is_listed)
        unlist(link_named(shelf, kept->key.name), &dropped);

    kept->holders--;
    drop_if_unused(kept, &dropped);
    pthread_cond_broadcast(&shelf->built);
    unlock_and_free(shelf, dropped);
}

void kept_release(Kept *kept)
{
    Shelf *shelf = kept->shelf;
    Kept *dropped = NULL;
    pthread_mutex_lock(&shelf->lock);
    kept->holders--;
    drop_if_unused(kept, &dropped);
    trim(shelf, &dropped);
    unlock_and_free(shelf, dropped);
}

const void *kept_object(const Kept *kept)
{
    return kept->object;
}

Notices *kept_notices(Kept *kept)
{
    return &kept->notices;
}
