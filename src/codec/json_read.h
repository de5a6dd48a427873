/* json_read.h: a small JSON document as a tree. Numbers keep their text, so none loses digits. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

enum { JSON_MOST_DEPTH = 128 };

typedef enum { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonKind;

typedef struct Json {
    JsonKind kind;
    Str key;    /* For a member of an object. */
    Str text;   /* A string without its escapes, or a number or word as written. May borrow from the input. */
    Str source; /* The whole value as written; empty if it is cut short. */
    const struct Json *first, *next;
} Json;

/* On failure the message is "byte N: cause", and `root` holds every whole value before that place. */
bool json_parse(Arena *arena, Str text, const Json **root, Error *err);

/* The same for a file of up to 64 MiB. The message starts with its path. */
bool json_parse_file(Arena *arena, const char *path, const Json **root, Error *err);

/* These accept NULL for an absent value, so that lookups can be chained. */

const Json *json_get(const Json *object, const char *key);

static inline const Json *json_first(const Json *container)
{
    return container ? container->first : NULL;
}

static inline bool json_is(const Json *value, JsonKind kind)
{
    return value && value->kind == kind;
}

/* The text of a string or a number; empty for anything else. */
Str json_text(const Json *value);

/* A number may also be given as a string, as profilers often do. */
int64_t json_integer(const Json *value, int64_t fallback);
double json_real(const Json *value, double fallback);
