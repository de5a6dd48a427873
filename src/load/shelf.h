/* shelf.h: costly objects kept in memory. One thread builds an object while others that want it wait; after that it
 * never changes, and any number of threads may hold it. */
#pragma once
#include "load/index.h"

typedef struct Shelf Shelf;
typedef struct Kept Kept;

typedef struct {
    Digest name;
    InputState inputs; /* An object of the same name that was made from other inputs is dropped. */
} ShelfKey;

/* Objects that nobody holds are freed, the least recently used first, until the rest fit in `limit` bytes. */
Shelf *shelf_new(size_t limit);

/* Nothing may be held any more. */
void shelf_free(Shelf *shelf);

/* Holds the object, waiting if it is being built. Where there is none, `*is_mine` is set, and the caller must build
 * it and call `kept_publish` or `kept_abandon`. NULL if the build that it waited for failed. */
Kept *shelf_claim(Shelf *shelf, ShelfKey key, bool *is_mine, Error *err);

/* The same, but NULL where there is none. */
Kept *shelf_find(Shelf *shelf, ShelfKey key);

/* `object` comes from `reallocate`. `clear` frees what it owns. */
void kept_publish(Kept *kept, void *object, size_t bytes, void (*clear)(void *object));

/* Also releases it. Those who wait get `err`; if that is NULL, one of them builds instead. */
void kept_abandon(Kept *kept, const Error *err);

void kept_release(Kept *kept);

const void *kept_object(const Kept *kept);

/* What its builder had to say. */
Notices *kept_notices(Kept *kept);
