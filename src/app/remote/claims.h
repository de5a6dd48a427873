/* claims.h: what keeps the mirror within its size, among any number of processes.
 *
 *   mirror/STORE/s3/bucket/...    the files, each whole. STORE and CLAIM are 32 hexadecimal digits
 *   mirror/CLAIM/record           "SIZE STORE/s3/bucket/..." for each file that one question needs
 *
 * A claim is in use while its folder is locked, which ends with its process. When room is needed, the claims that were
 * used longest ago go, and with them the files that no other claim records. */
#pragma once
#include "base/path.h"

/* All zeros is none. */
typedef struct {
    const char *folder; /* Its holders may keep more in it. */
    int fd;
} Claim;

/* Where the mirror lies, whether or not it exists; NULL for a user without a home. */
const char *mirror_folder(Arena *arena);

/* Makes it, private to the user, and returns its path in full. */
const char *mirror_prepare(Arena *arena, Error *err);

/* In bytes. ANYPROF_MIRROR_MB sets it. */
uint64_t mirror_size_limit(void);

/* The name of the folder that stands for `key`. */
const char *mirror_name_for(Arena *arena, Str key);

/* Holds the claim of this key, and makes room for what it records. `subject` is for the error. */
bool claim_take(Claim *claim, Arena *arena, const char *mirror, Str key, Str record, const char *subject, Error *err);
void claim_release(Claim *claim);

/* Waits to be the only one at work in a folder: the mirror or a claim. Closing the result ends that. -1 on failure. */
int lock_work(const char *folder, Error *err);

/* The bytes that claims record, after dropping all that are not in use if `clears`. */
uint64_t mirror_size(const char *mirror, bool clears);
