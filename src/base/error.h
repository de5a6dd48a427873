/* error.h: what went wrong, carried up to `main`, which alone prints it and exits. */
#pragma once
#include "base/base.h"

/* The values are the program's exit codes. */
typedef enum {
    STATUS_DONE = 0,
    STATUS_INTERNAL = 1, /* Also an output that cannot be written whole. */
    STATUS_USAGE = 2,
    STATUS_PATH = 3,
    STATUS_INVALID = 4,
    STATUS_CHECK = 5,
    STATUS_PARTIAL = 6,
    STATUS_STORE = 7, /* A remote store refused, or could not be reached. */
} Status;

typedef struct {
    Status status;
    char message[2048];
} Error;

/* Always returns false, so that a failing function can `return error_set(...)`. */
bool error_set(Error *err, Status status, const char *format, ...) PRINTF_LIKE(3);

/* "PATH: cannot ACTION: the system's reason", with the status that suits `code`, an errno value. */
bool error_system(Error *err, int code, const char *action, const char *path);

/* The message without the "PATH: " that it may start with. */
const char *error_cause(const Error *err, const char *path);

/* Running out of memory is the one failure that does not travel up: allocators call this, and it calls the
 * handler that `main` set, which must not return. */
_Noreturn void out_of_memory(void);
void on_out_of_memory(void (*handler)(void));

/* `realloc` that succeeds or does not return. */
void *reallocate(void *memory, size_t size);
