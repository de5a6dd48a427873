/* xplane_file.h: the top of an XSpace, whether its file is plain, gzipped or a Riegeli file of pieces. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/mapping.h"

typedef VEC(Str) Strs;

typedef struct {
    Str plane;
    uint64_t count;
} DroppedEvents;

typedef struct {
    Arena arena;
    const char *path;
    Mapping mapping;
    uint64_t stored_size;
    Str bytes;         /* The XSpace, unless it comes in pieces. */
    bool is_in_pieces; /* Planes of one name then belong together. */
    Strs planes;       /* Only whole ones. */
    Strs errors, warnings, hostnames;
    VEC(DroppedEvents) drops;
    const char *cut; /* "byte N: cause" if the rest of the file is lost; else NULL. */
} XplaneFile;

/* Fails if the file is damaged, or holds no whole plane. Needs `xplane_file_close` either way. */
bool xplane_file_open(XplaneFile *file, const char *path, Error *err);
void xplane_file_close(XplaneFile *file);

/* Always returns false. `at` lies in the file's bytes, or in what was unpacked from them. */
bool xplane_file_refuse(const XplaneFile *file, const void *at, const char *part, Error *err);

/* Without walking the rest of the plane. */
Str xplane_name(Str plane);
