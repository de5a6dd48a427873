/* access.h: who gets in. docs/security.md gives the reasons. */
#pragma once
#include "app/server/http.h"
#include "base/path.h"

typedef struct {
    const char *token; /* NULL when none is asked for. */
    int port;
    bool takes_addresses; /* Any IP address may stand in `Host`, and not only loopback's. */
    PathList hosts;       /* Further names that may. */
} Access;

/* The one in ANYPROF_TOKEN, or else a random one. */
const char *access_make_token(Arena *arena, Error *err);

/* Whether it names this machine's loopback interface, without asking a name server. */
bool host_is_loopback(Str host);

/* NULL to let the request in. Otherwise the reason, with the request's status set. `token` is the one in its URL, or
 * NULL; `is_page` says that it only asks for the viewer's page, and `acts` that it makes the server do something. */
const char *access_refusal(const Access *access, HttpRequest *request, const char *token, bool is_page, bool acts);
