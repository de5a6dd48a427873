/* part.h: the file that one machine's share of a job leaves for `merge`.
 *
 *   "anyprof part VERSION\n"
 *   the members of `Part`, little-endian, with a 64-bit length before each text and list
 *   a 128-bit checksum of all before it */
#pragma once
#include "base/notices.h"
#include "capture/find.h"

/* Raise it with any change to what is packed, the rows of a `Summary` included. */
enum { PART_VERSION = 1 };

#define PART_SUFFIX ".anyprof"

typedef VEC(Notice) NoticeList;

typedef struct {
    FoundCapture found; /* Without its databases. */
    uint64_t position;  /* Among the captures that were found. */
    uint64_t identity;
    NoticeList notices;
    Status status; /* If it could not be used, with the reason. */
    const char *reason;
    Str result; /* The command's own. */
} PartCapture;

typedef struct {
    const char *command, *options; /* Only parts that agree in these can be merged. */
    const char *path;
    uint64_t shard_count; /* 0 for a part of one chosen capture, which says nothing of the others. */
    uint64_t found_count, found_hash;
    NoticeList notices;
    VEC(PartCapture) captures;
} Part;

bool part_write(Part *part, const char *path, Error *err);
bool part_read(Part *part, Arena *arena, const char *path, Error *err);

/* Always returns false. */
bool part_refuse_damaged(const char *path, Error *err);
