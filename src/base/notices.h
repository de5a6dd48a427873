/* notices.h: what a reader has to tell the user without stopping. The front end decides how to show it. */
#pragma once
#include <pthread.h>

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    NOTICE_INFO,
    NOTICE_WARNING, /* Worth knowing, and the results are whole. */
    NOTICE_DAMAGE,  /* Part of the input is lost, so the results are partial. */
} NoticeKind;

typedef struct {
    NoticeKind kind;
    const char *path;
    const char *message;
} Notice;

typedef struct {
    Arena arena;
    pthread_mutex_t lock; /* Any thread may add. */
    VEC(Notice) list;
    size_t damage_count;
} Notices;

void notices_init(Notices *notices);
void notices_free(Notices *notices);

void notice(Notices *notices, NoticeKind kind, const char *path, const char *format, ...) PRINTF_LIKE(4);

/* An error about `path` as damage, so that the work can go on without that file. */
void notice_error(Notices *notices, const char *path, const char *prefix, const Error *err);

/* Nothing may be added to `from` meanwhile. */
void notices_copy(Notices *notices, const Notices *from);

/* Orders by path and message, and drops repeats, so that threads leave no trace in the result. */
void notices_settle(Notices *notices);
