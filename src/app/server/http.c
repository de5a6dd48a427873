/* The request's thread and the event loop take turns with an Exchange: the thread posts some bytes and waits, and the
 * loop hands the exchange back once libevent has let go of them. */
#include "app/server/http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <event2/thread.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "app/server/crew.h"
#include "base/text.h"

enum { SILENCE_LIMIT_S = 120, LARGEST_REQUEST = 64 << 10, LARGEST_WRITE = 4 << 20 };

struct Listener {
    struct event_base *loop;
    struct evhttp *http;
    int port;
    RequestHandler *handle;
    void *context;
};

typedef enum { POST_PART, POST_LAST, POST_CUT } PostKind;

typedef struct {
    HttpRequest request;
    Listener *listener;
    atomic_bool is_gone;

    /* The loop's own. */
    struct evhttp_request *message;
    struct event *hang_up;
    bool has_begun;

    /* The thread sets these before it posts. */
    PostKind kind;
    Str bytes;
    bool has_ended;

    pthread_mutex_t lock;
    pthread_cond_t handed_back;
    bool is_with_loop;
} Exchange;

/* ---- On the loop ---- */

static void stop_watching(Exchange *exchange)
{
    if (exchange->hang_up)
        event_free(exchange->hang_up);
    exchange->hang_up = NULL;
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    Exchange *exchange = context;
    exchange->is_gone = true;
    stop_watching(exchange);
}

/* Further bytes are the next request, behind which a hang-up shows only when a write fails. */
static void on_readable(evutil_socket_t fd, short events, void *context)
{
    (void)events;
    char next;
    ssize_t count = recv(fd, &next, 1, MSG_PEEK);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        ((Exchange *)context)->is_gone = true;
}

static void hand_back(const void *bytes, size_t size, void *context)
{
    (void)bytes, (void)size;
    Exchange *exchange = context;
    pthread_mutex_lock(&exchange->lock);
    exchange->is_with_loop = false;
    pthread_cond_signal(&exchange->handed_back);
    pthread_mutex_unlock(&exchange->lock);
}

static void begin_reply(Exchange *exchange)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange->message);
    FOR_EACH (header, &exchange->request.reply_headers)
        evhttp_add_header(headers, header->name, header->value);

    char length[24];
    snprintf(length, sizeof length, "%zu", exchange->bytes.len);
    if (exchange->kind == POST_LAST)
        evhttp_add_header(headers, "Content-Length", length);
    else /* HTTP/1.0 has no chunks, so the connection must not be kept. */
        evhttp_remove_header(evhttp_request_get_input_headers(exchange->message), "Connection");

    evhttp_send_reply_start(exchange->message, exchange->request.status, NULL);
    exchange->has_begun = true;
}

/* The message outlives a connection that was lost, until its reply is ended. */
static void end_reply(Exchange *exchange, struct evhttp_connection *connection)
{
    stop_watching(exchange);
    if (connection)
        evhttp_connection_set_closecb(connection, NULL, NULL);

    if (connection && exchange->kind == POST_CUT)
        evhttp_connection_free(connection);
    else
        evhttp_send_reply_end(exchange->message);
}

static void on_post(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    Exchange *exchange = context;
    struct evhttp_connection *connection = evhttp_request_get_connection(exchange->message);
    struct evbuffer *bytes = evbuffer_new();
    bool is_lent = exchange->bytes.len;
    if (!bytes ||
        (is_lent && evbuffer_add_reference(bytes, exchange->bytes.at, exchange->bytes.len, hand_back, exchange)))
        out_of_memory();

    if (connection && exchange->kind != POST_CUT) {
        if (!exchange->has_begun)
            begin_reply(exchange);
        evhttp_send_reply_chunk(exchange->message, bytes);
    }
    if (exchange->kind != POST_PART)
        end_reply(exchange, connection);

    evbuffer_free(bytes);
    if (!is_lent)
        hand_back(NULL, 0, exchange);
}

/* ---- On the request's thread ---- */

static bool post(Exchange *exchange, PostKind kind, Str bytes)
{
    exchange->kind = kind;
    exchange->bytes = bytes;
    exchange->has_ended = kind != POST_PART;
    exchange->is_with_loop = true;
    if (event_base_once(exchange->listener->loop, -1, EV_TIMEOUT, on_post, exchange, NULL) != 0)
        out_of_memory();

    pthread_mutex_lock(&exchange->lock);
    while (exchange->is_with_loop)
        pthread_cond_wait(&exchange->handed_back, &exchange->lock);
    pthread_mutex_unlock(&exchange->lock);
    return !exchange->is_gone;
}

bool reply_part(HttpRequest *request, Str bytes)
{
    Exchange *exchange = (Exchange *)request;
    if (request->method != METHOD_HEAD)
        return post(exchange, POST_PART, bytes);

    post(exchange, POST_PART, str_of(""));
    post(exchange, POST_LAST, str_of(""));
    return false;
}

bool reply_last(HttpRequest *request, Str bytes)
{
    return post((Exchange *)request, POST_LAST, bytes);
}

bool request_is_wanted(HttpRequest *request)
{
    return !((Exchange *)request)->is_gone;
}

void reply_header(HttpRequest *request, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Header header = {name, arena_vprintf(&request->arena, format, args)};
    va_end(args);
    *VEC_ADD(&request->arena, &request->reply_headers) = header;
}

const char *request_header(const HttpRequest *request, const char *name)
{
    FOR_EACH (header, &request->headers)
        if (strcasecmp(header->name, name) == 0)
            return header->value;
    return NULL;
}

bool request_takes_gzip(const HttpRequest *request)
{
    const char *listed = request_header(request, "Accept-Encoding");
    bool takes_any = false;
    for (Str rest = str_of(listed ? listed : ""); rest.len;) {
        Str weight = str_split(&rest, ','), coding = str_trim(str_split(&weight, ';'));
        double quality = 1;
        str_to_double(str_trim(str_after_last(weight, '=')), &quality);
        if (str_equal_any_case(coding, str_of("gzip")))
            return quality > 0;
        takes_any |= str_is(coding, "*") && quality > 0;
    }
    return takes_any;
}

static void answer(void *context)
{
    Exchange *exchange = context;
    exchange->listener->handle(&exchange->request, exchange->listener->context);
    if (!exchange->has_ended)
        post(exchange, POST_CUT, str_of(""));

    pthread_cond_destroy(&exchange->handed_back);
    pthread_mutex_destroy(&exchange->lock);
    arena_free(&exchange->request.arena);
    free(exchange);
}

/* ---- A request arrives ---- */

static const char *copy_text(HttpRequest *request, const char *text)
{
    return arena_copy(&request->arena, str_of(text ? text : ""));
}

static void read_request(HttpRequest *request, struct evhttp_request *message, evutil_socket_t fd)
{
    enum evhttp_cmd_type command = evhttp_request_get_command(message);
    request->method = command == EVHTTP_REQ_POST ? METHOD_POST : command == EVHTTP_REQ_HEAD ? METHOD_HEAD : METHOD_GET;
    request->path = copy_text(request, evhttp_uri_get_path(evhttp_request_get_evhttp_uri(message)));
    request->query = copy_text(request, evhttp_uri_get_query(evhttp_request_get_evhttp_uri(message)));
    request->status = HTTP_OK;

    for (const struct evkeyval *at = evhttp_request_get_input_headers(message)->tqh_first; at; at = at->next.tqe_next) {
        Header header = {copy_text(request, at->key), copy_text(request, at->value)};
        *VEC_ADD(&request->arena, &request->headers) = header;
    }
    getsockname(fd, (struct sockaddr *)&request->local, &(socklen_t){sizeof request->local});
    getpeername(fd, (struct sockaddr *)&request->peer, &(socklen_t){sizeof request->peer});
}

static void on_request(struct evhttp_request *message, void *context)
{
    Exchange *exchange = reallocate(NULL, sizeof *exchange);
    *exchange = (Exchange){.listener = context, .message = message};
    pthread_mutex_init(&exchange->lock, NULL);
    pthread_cond_init(&exchange->handed_back, NULL);

    struct evhttp_connection *connection = evhttp_request_get_connection(message);
    struct bufferevent *stream = evhttp_connection_get_bufferevent(connection);
    evutil_socket_t fd = bufferevent_getfd(stream);
    read_request(&exchange->request, message, fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bufferevent_set_max_single_write(stream, LARGEST_WRITE);

    /* libevent would count the time that the answer takes as the client's silence. */
    bufferevent_disable(stream, EV_READ);
    evhttp_connection_set_closecb(connection, on_close, exchange);
    exchange->hang_up = event_new(exchange->listener->loop, fd, EV_READ, on_readable, exchange);
    if (!exchange->hang_up || event_add(exchange->hang_up, NULL) != 0)
        out_of_memory();
    crew_send(answer, exchange);
}

/* ---- Listening ---- */

/* Out of descriptors, the loop would spin until one is closed. */
static void on_accept_error(struct evconnlistener *socket, void *context)
{
    (void)socket, (void)context;
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

static struct evconnlistener *bind_socket(struct event_base *loop, const char *address, int port, Error *err)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found, wanted = {.ai_socktype = SOCK_STREAM};
    int problem = getaddrinfo(address, service, &wanted, &found);
    if (problem) {
        error_set(err, STATUS_INVALID, "cannot listen on %s: %s", address, gai_strerror(problem));
        return NULL;
    }

    unsigned options = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *socket =
        evconnlistener_new_bind(loop, NULL, NULL, options, SOMAXCONN, found->ai_addr, (int)found->ai_addrlen);
    if (!socket)
        error_set(err, errno == EADDRINUSE ? STATUS_PATH : STATUS_INVALID, "cannot listen on port %d of %s: %s", port,
                  address, strerror(errno));
    freeaddrinfo(found);
    return socket;
}

static int port_of(struct evconnlistener *socket)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } bound = {.six = {0}};
    getsockname(evconnlistener_get_fd(socket), &bound.any, &(socklen_t){sizeof bound});
    return ntohs(bound.any.sa_family == AF_INET ? bound.four.sin_port : bound.six.sin6_port);
}

Listener *http_listen(const char *address, int port, Error *err)
{
    static Listener listener; /* A process has one, until it ends. */
    if (!listener.loop && (evthread_use_pthreads() != 0 || !(listener.loop = event_base_new())))
        out_of_memory();

    struct evconnlistener *socket = bind_socket(listener.loop, address, port, err);
    if (!socket)
        return NULL;
    if (!(listener.http = evhttp_new(listener.loop)) || !evhttp_bind_listener(listener.http, socket))
        out_of_memory();

    evconnlistener_set_error_cb(socket, on_accept_error);
    listener.port = port_of(socket);
    return &listener;
}

int http_port(const Listener *listener)
{
    return listener->port;
}

bool http_serve(Listener *listener, RequestHandler *handle, void *context, Error *err)
{
    listener->handle = handle;
    listener->context = context;
    signal(SIGPIPE, SIG_IGN);

    evhttp_set_allowed_methods(listener->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(listener->http, LARGEST_REQUEST);
    evhttp_set_max_body_size(listener->http, LARGEST_REQUEST);
    evhttp_set_timeout(listener->http, SILENCE_LIMIT_S);
    evhttp_set_gencb(listener->http, on_request, listener);

    event_base_dispatch(listener->loop);
    return error_set(err, STATUS_INTERNAL, "the server's event loop failed: %s", strerror(errno));
}
