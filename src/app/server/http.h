/* http.h: HTTP on libevent. Each request is answered on a thread of its own, and only the event loop touches a
 * connection. */
#pragma once
#include <sys/socket.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *name, *value;
} Header;

typedef VEC(Header) Headers;
typedef enum { METHOD_GET, METHOD_HEAD, METHOD_POST } Method;

/* Belongs to the thread that answers it. */
typedef struct {
    Arena arena;
    Method method;
    const char *path, *query; /* As they were sent, with their escapes. */
    Headers headers;
    struct sockaddr_storage local, peer;

    int status;
    Headers reply_headers;
} HttpRequest;

/* A reply that it leaves unfinished ends with the connection being cut, so that the client can tell. */
typedef void RequestHandler(HttpRequest *request, void *context);

typedef struct Listener Listener;

/* Port 0 takes any that is free. A port that is taken gives STATUS_PATH. */
Listener *http_listen(const char *address, int port, Error *err);
int http_port(const Listener *listener);

/* Returns only if the event loop fails. */
bool http_serve(Listener *listener, RequestHandler *handle, void *context, Error *err);

/* NULL if there is none of that name, in any case. */
const char *request_header(const HttpRequest *request, const char *name);

bool request_takes_gzip(const HttpRequest *request);

/* False once the client has hung up. */
bool request_is_wanted(HttpRequest *request);

/* Before the first bytes are sent. The value is copied, and must not hold a line end. */
void reply_header(HttpRequest *request, const char *name, const char *format, ...) PRINTF_LIKE(3);

/* These wait until the system has taken the bytes. False means that the client has gone. */
bool reply_part(HttpRequest *request, Str bytes);
bool reply_last(HttpRequest *request, Str bytes);
