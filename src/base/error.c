#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static void (*out_of_memory_handler)(void);

bool error_set(Error *err, Status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);

    err->status = status;
    return false;
}

bool error_system(Error *err, int code, const char *action, const char *path)
{
    bool about_path = code == ENOENT || code == ENOTDIR || code == EISDIR || code == EACCES || code == EPERM ||
                      code == EROFS || code == ELOOP || code == ENAMETOOLONG || code == EEXIST;
    return error_set(err, about_path ? STATUS_PATH : STATUS_INTERNAL, "%s: cannot %s: %s", path, action,
                     strerror(code));
}

const char *error_cause(const Error *err, const char *path)
{
    Str cause = str_of(err->message);
    return str_cut_prefix(&cause, path) && str_cut_prefix(&cause, ": ") ? cause.at : err->message;
}

void out_of_memory(void)
{
    if (out_of_memory_handler)
        out_of_memory_handler();
    abort();
}

void on_out_of_memory(void (*handler)(void))
{
    out_of_memory_handler = handler;
}

void *reallocate(void *memory, size_t size)
{
    void *moved = realloc(memory, MAX(size, 1));
    if (!moved)
        out_of_memory();
    return moved;
}
