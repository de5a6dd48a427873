#include "app/server/access.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/system.h"
#include "base/text.h"

enum { UNAUTHORIZED = 401, FORBIDDEN = 403, SHORTEST_TOKEN = 16 };

const char *access_make_token(Arena *arena, Error *err)
{
    const char *chosen = getenv("ANYPROF_TOKEN");
    if (chosen && *chosen) {
        size_t plain = strspn(chosen, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
        if (plain >= SHORTEST_TOKEN && !chosen[plain])
            return chosen;
        error_set(err, STATUS_INVALID, "ANYPROF_TOKEN takes %d or more letters, digits, - and _", SHORTEST_TOKEN);
        return NULL;
    }

    uint64_t random[2];
    if (getentropy(random, sizeof random) == 0)
        return arena_printf(arena, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    error_set(err, STATUS_INTERNAL, "cannot make a token: %s", strerror(errno));
    return NULL;
}

static Str header_text(const HttpRequest *request, const char *name)
{
    const char *value = request_header(request, name);
    return str_of(value ? value : "");
}

/* ---- Host: a page on a name that its owner points at this machine would count as the same site. ---- */

static Str without_port(Str authority)
{
    uint64_t port;
    str_cut_number(&authority, ":", &port);
    return authority;
}

/* The family of an IP address, or 0 for a name. */
static int parse_address(Str host, struct in6_addr *address)
{
    char text[INET6_ADDRSTRLEN] = "";
    if (str_cut_prefix(&host, "["))
        str_cut_suffix(&host, "]");
    if (host.len < sizeof text)
        memcpy(text, host.at, host.len);
    return inet_pton(AF_INET, text, address) == 1 ? AF_INET : inet_pton(AF_INET6, text, address) == 1 ? AF_INET6 : 0;
}

static bool is_loopback(int family, const struct in6_addr *address)
{
    enum { LOOPBACK_NET = 127, MAPPED_AT = 12 };
    if (family != AF_INET6)
        return family == AF_INET && address->s6_addr[0] == LOOPBACK_NET;
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[MAPPED_AT] == LOOPBACK_NET);
}

bool host_is_loopback(Str host)
{
    struct in6_addr address = {0};
    return str_equal_any_case(host, str_of("localhost")) || is_loopback(parse_address(host, &address), &address);
}

static bool is_named(const Access *access, Str host)
{
    FOR_EACH (allowed, &access->hosts)
        if (str_equal_any_case(host, without_port(str_of(*allowed))))
            return true;
    return false;
}

static bool is_own_host(const Access *access, Str host)
{
    struct in6_addr address;
    return host_is_loopback(host) || is_named(access, host) ||
           (access->takes_addresses && parse_address(host, &address));
}

/* ---- Other sites ---- */

/* A proxy may pass on the browser's Origin, but put our own address in Host. */
static bool is_own_url(const Access *access, const HttpRequest *request, Str url)
{
    if (!str_cut_prefix(&url, "http://") && !str_cut_prefix(&url, "https://"))
        return false;

    Str authority = str_split(&url, '/'), host = header_text(request, "Host");
    return str_equal_any_case(authority, host) ||
           (host_is_loopback(without_port(host)) && is_named(access, without_port(authority)));
}

/* Over plain HTTP to another machine a browser sends no Sec-Fetch-Site, and a page can hide its Referer. It cannot
 * read the reply then, but it could still make the server act. */
static bool is_from_other_site(const Access *access, const HttpRequest *request, bool acts)
{
    Str site = header_text(request, "Sec-Fetch-Site");
    if (site.len)
        return !str_is(site, "same-origin") && !str_is(site, "none");

    Str source = header_text(request, request_header(request, "Origin") ? "Origin" : "Referer");
    if (source.len)
        return !is_own_url(access, request, source);
    return acts && str_starts_with(header_text(request, "User-Agent"), "Mozilla/");
}

static bool follows_link(const HttpRequest *request)
{
    Str destination = header_text(request, "Sec-Fetch-Dest");
    return request->method == METHOD_GET && !request_header(request, "Origin") &&
           (!destination.len || str_is(destination, "document"));
}

/* ---- The token ---- */

/* Takes the same time wherever they differ. */
static bool is_token(const Access *access, Str given)
{
    unsigned char difference = given.len != strlen(access->token);
    for (size_t i = 0; i < given.len && access->token[i]; i++)
        difference |= (unsigned char)(given.at[i] ^ access->token[i]);
    return !difference;
}

/* A host's cookies go to all its ports. */
static const char *cookie_prefix(const Access *access, HttpRequest *request)
{
    return arena_printf(&request->arena, "anyprof-%d=", access->port);
}

static bool headers_hold_token(const Access *access, HttpRequest *request)
{
    Str bearer = header_text(request, "Authorization");
    if (str_cut_prefix(&bearer, "Bearer ") && is_token(access, bearer))
        return true;

    const char *prefix = cookie_prefix(access, request);
    for (Str rest = header_text(request, "Cookie"); rest.len;) {
        Str cookie = str_trim(str_split(&rest, ';'));
        if (str_cut_prefix(&cookie, prefix) && is_token(access, cookie))
            return true;
    }
    return false;
}

static bool is_same_user(const HttpRequest *request)
{
    struct in6_addr address = {0};
    if (request->peer.ss_family == AF_INET)
        memcpy(&address, &((const struct sockaddr_in *)&request->peer)->sin_addr, sizeof(struct in_addr));
    else
        address = ((const struct sockaddr_in6 *)&request->peer)->sin6_addr;
    return is_loopback(request->peer.ss_family, &address) && system_peer_is_same_user(&request->local, &request->peer);
}

static bool is_trusted(const Access *access, HttpRequest *request, const char *token)
{
    if (!access->token || headers_hold_token(access, request) || is_same_user(request))
        return true;
    if (!token || !is_token(access, str_of(token)))
        return false;

    reply_header(request, "Set-Cookie", "%s%s; Path=/; HttpOnly; SameSite=Strict", cookie_prefix(access, request),
                 access->token);
    return true;
}

static const char *refuse(HttpRequest *request, int status, const char *reason)
{
    request->status = status;
    if (status == UNAUTHORIZED)
        reply_header(request, "WWW-Authenticate", "Bearer");
    return reason;
}

const char *access_refusal(const Access *access, HttpRequest *request, const char *token, bool is_page, bool acts)
{
    if (!is_own_host(access, without_port(header_text(request, "Host"))))
        return refuse(request, FORBIDDEN, "This is not one of the server's names. Admit a proxy with --allow-host.");
    if (is_from_other_site(access, request, acts) && !(is_page && follows_link(request)))
        return refuse(request, FORBIDDEN, "Requests that come from another site are refused.");
    if (!is_trusted(access, request, token))
        return refuse(request, UNAUTHORIZED, "Open the address that anyprof printed when it started, with its token.");
    return NULL;
}
