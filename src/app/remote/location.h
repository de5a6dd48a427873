/* location.h: a URL, and what rclone has to be told to reach it with the environment's usual credentials. */
#pragma once
#include "base/path.h"

typedef struct {
    const char *url;      /* As it is shown. */
    const char *relative; /* Its place in a mirror: "s3/bucket/logs". */
    const char *remote;   /* In rclone's words: ":s3:bucket/logs". */
    PathList settings;    /* As NAME=VALUE. They go into rclone's environment, and never onto its command line. */
    PathList secrets;
    const char *store; /* Tells apart the stores in which one URL means different files. */
} Location;

/* Whether it starts with a scheme and "://". */
bool is_url(const char *typed);

/* Whether it is a URL other than file://. */
bool is_remote(const char *typed);

/* The path that a file:// URL names. Any other text is itself. */
const char *local_path(Arena *arena, const char *typed);

/* The URL of what has this name under another. */
const char *url_of_child(Arena *arena, const char *url, const char *name);

bool location_parse(Arena *arena, const char *url, Location *location, Error *err);

/* `name` may have several components. */
Location location_child(Arena *arena, Location location, const char *name);

/* False for a bucket or a server's root, which have none. */
bool location_to_parent(Arena *arena, Location *location);

/* Whether a file can have this name under a folder, and lie inside it. */
bool is_safe_name(Str name);

/* The store's words without anything that could be a credential. */
const char *location_redact(const Location *location, Arena *arena, Str message);
