/* A message travels as a flag for compression, its length in four big-endian bytes, and its bytes. */
#include "app/remote/grpc.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "codec/url.h"

enum { PREFIX_SIZE = 5, WINDOW_SIZE = 1 << 30, POLL_MS = 100, CONNECT_MS = 10000, NO_STATUS = -1 };

/* Protobuf's limit. */
#define LARGEST_MESSAGE ((size_t)INT32_MAX)

typedef struct {
    const GrpcCall *call;
    Arena arena;
    int fd;
    int64_t deadline_ms;
    Str unsent;

    Buffer *received;
    int64_t status;
    Str explanation;
    bool has_ended;
} Channel;

static int64_t now_ms(void)
{
    return clock_steady_ns() / 1000000;
}

/* Sets errno on failure. */
static bool wait_for(const Channel *channel, short events, int64_t deadline_ms)
{
    const GrpcCall *call = channel->call;
    for (;;) {
        bool is_wanted = !call->is_wanted || call->is_wanted(call->context);
        if (!is_wanted || now_ms() > deadline_ms) {
            errno = is_wanted ? ETIMEDOUT : ECANCELED;
            return false;
        }
        if (poll(&(struct pollfd){channel->fd, events, 0}, 1, POLL_MS) > 0)
            return true;
    }
}

/* ---- Connecting ---- */

/* Returns an errno value, or 0. */
static int connect_to(Channel *channel, const struct addrinfo *place)
{
    if (channel->fd >= 0)
        close(channel->fd);

    channel->fd = socket(place->ai_family, SOCK_STREAM, 0);
    if (channel->fd < 0 || fcntl(channel->fd, F_SETFL, O_NONBLOCK) != 0 ||
        (connect(channel->fd, place->ai_addr, place->ai_addrlen) != 0 && errno != EINPROGRESS) ||
        !wait_for(channel, POLLOUT, now_ms() + CONNECT_MS))
        return errno;

    int problem = 0;
    getsockopt(channel->fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    return problem;
}

static bool open_channel(Channel *channel, Error *err)
{
    const char *address = channel->call->address;
    Str host = str_of(address);
    uint64_t port;
    if (!str_cut_number(&host, ":", &port) || !host.len || !port || port > UINT16_MAX)
        return error_set(err, STATUS_INVALID, "'%s' is no address; give HOST:PORT", address);
    if (str_cut_prefix(&host, "["))
        str_cut_suffix(&host, "]");

    struct addrinfo *places, wanted = {.ai_socktype = SOCK_STREAM};
    int problem = getaddrinfo(arena_copy(&channel->arena, host), strrchr(address, ':') + 1, &wanted, &places);
    if (problem)
        return error_set(err, STATUS_PATH, "%s: cannot find the host: %s", address, gai_strerror(problem));

    for (const struct addrinfo *place = places; place && (problem = connect_to(channel, place));)
        place = place->ai_next;
    freeaddrinfo(places);
    return !problem || error_set(err, STATUS_PATH, "%s: cannot connect: %s", address, strerror(problem));
}

/* ---- What nghttp2 calls ---- */

static ssize_t give_request(nghttp2_session *session, int32_t stream, uint8_t *to, size_t room, uint32_t *flags,
                            nghttp2_data_source *source, void *context)
{
    (void)session, (void)stream, (void)source;
    Channel *channel = context;
    size_t size = MIN(room, channel->unsent.len);
    memcpy(to, channel->unsent.at, size);
    channel->unsent = str_skip(channel->unsent, size);
    *flags |= channel->unsent.len ? 0 : NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static ssize_t send_bytes(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags, void *context)
{
    (void)session, (void)flags;
    ssize_t sent = send(((Channel *)context)->fd, bytes, size, 0);
    return sent >= 0 ? sent : errno == EAGAIN || errno == EINTR ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                       const uint8_t *value, size_t value_size, uint8_t flags, void *context)
{
    (void)session, (void)frame, (void)flags;
    Channel *channel = context;
    Str key = {(const char *)name, name_size}, text = {(const char *)value, value_size};
    if (str_is(key, "grpc-status"))
        str_to_i64(text, &channel->status);
    if (str_is(key, "grpc-message") && !channel->explanation.at)
        channel->explanation = url_unescape(&channel->arena, text, false);
    return 0;
}

static int take_bytes(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes, size_t size,
                      void *context)
{
    (void)session, (void)flags, (void)stream;
    Buffer *received = ((Channel *)context)->received;
    buffer_add(received, bytes, size);
    return received->len > PREFIX_SIZE + LARGEST_MESSAGE ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int take_end(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    (void)session, (void)stream, (void)code;
    ((Channel *)context)->has_ended = true;
    return 0;
}

/* ---- The call ---- */

static nghttp2_session *new_session(Channel *channel)
{
    nghttp2_session *session;
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        out_of_memory();

    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_bytes);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_end);
    if (nghttp2_session_client_new(&session, callbacks, channel) != 0)
        out_of_memory();

    nghttp2_session_callbacks_del(callbacks);
    return session;
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static void submit(Channel *channel, nghttp2_session *session)
{
    const GrpcCall *call = channel->call;
    char *framed = ARENA_ARRAY(&channel->arena, char, PREFIX_SIZE + call->message.len);
    memcpy(framed + 1, &(uint32_t){htonl((uint32_t)call->message.len)}, sizeof(uint32_t));
    memcpy(framed + PREFIX_SIZE, call->message.at, call->message.len);
    channel->unsent = (Str){framed, PREFIX_SIZE + call->message.len};

    nghttp2_nv headers[] = {header(":method", "POST"),
                            header(":scheme", "http"),
                            header(":path", call->method),
                            header(":authority", call->address),
                            header("te", "trailers"),
                            header("content-type", "application/grpc"),
                            header("user-agent", "anyprof/" ANYPROF_VERSION)};
    nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_SIZE},
                                         {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
    nghttp2_data_provider body = {.read_callback = give_request};
    if (nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) != 0 ||
        nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, WINDOW_SIZE) != 0 ||
        nghttp2_submit_request(session, NULL, headers, COUNT_OF(headers), &body, NULL) < 0)
        out_of_memory();
}

/* Returns why the call did not reach its end, or NULL. */
static const char *converse(Channel *channel, nghttp2_session *session)
{
    uint8_t bytes[64 << 10];
    while (!channel->has_ended) {
        if (nghttp2_session_send(session) != 0)
            return strerror(errno);
        if (!nghttp2_session_want_read(session))
            return "it does not speak gRPC without TLS";
        if (!wait_for(channel, nghttp2_session_want_write(session) ? POLLIN | POLLOUT : POLLIN, channel->deadline_ms))
            return strerror(errno);

        ssize_t size = recv(channel->fd, bytes, sizeof bytes, 0);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            return size ? strerror(errno) : "it closed the connection";
        if (size > 0 && nghttp2_session_mem_recv(session, bytes, (size_t)size) < 0)
            return "its reply is too large, or not HTTP/2";
    }
    return NULL;
}

static bool read_reply(const Channel *channel, Str *reply, Error *err)
{
    const char *address = channel->call->address;
    Str framed = buffer_view(channel->received);
    if (channel->status == NO_STATUS)
        return error_set(err, STATUS_INVALID, "%s: the call ended without a gRPC status", address);
    if (channel->status)
        return error_set(err, STATUS_INVALID, "%s: refused with gRPC status %d: %s", address, (int)channel->status,
                         channel->explanation.at ? channel->explanation.at : "no reason given");

    if (framed.len < PREFIX_SIZE || *framed.at ||
        ntohl(load_u32((const uint8_t *)framed.at + 1)) != framed.len - PREFIX_SIZE)
        return error_set(err, STATUS_INVALID, "%s: its reply is not one whole message", address);
    *reply = str_skip(framed, PREFIX_SIZE);
    return true;
}

bool grpc_call(const GrpcCall *call, Buffer *received, Str *reply, Error *err)
{
    Channel channel = {call, .fd = -1, now_ms() + call->timeout_ms, .received = received, NO_STATUS};
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    bool ok = open_channel(&channel, err);
    if (ok) {
        nghttp2_session *session = new_session(&channel);
        submit(&channel, session);
        const char *problem = converse(&channel, session);
        ok = problem ? error_set(err, STATUS_INVALID, "%s: the call failed: %s", call->address, problem)
                     : read_reply(&channel, reply, err);
        nghttp2_session_del(session);
    }

    if (channel.fd >= 0)
        close(channel.fd);
    arena_free(&channel.arena);
    return ok;
}
