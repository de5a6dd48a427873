/* riegeli.h: the records of a Riegeli file. Its checksums are not verified. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

typedef VEC(Str) RiegeliRecords;

bool riegeli_recognise(Str head);

/* The records may take `limit` bytes in all. On failure the message is "byte N: cause", and `records` holds those of
 * the chunks before that place. */
bool riegeli_read(Arena *arena, Str file, size_t limit, RiegeliRecords *records, Error *err);
