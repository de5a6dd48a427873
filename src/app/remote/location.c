#include "app/remote/location.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"
#include "codec/base64.h"
#include "codec/url.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { SHORTEST_SECRET = 4 }; /* Hiding a shorter one would hide the message. */

typedef struct {
    Arena *arena;
    Location *location;
    Str scheme, authority;
} Parsing;

/* ---- Settings ---- */

/* The first of these variables, which spaces separate, that is set. */
static const char *variable(Parsing *parsing, const char *names)
{
    for (Str rest = str_of(names); rest.len;) {
        const char *value = getenv(arena_copy(parsing->arena, str_split(&rest, ' ')));
        if (value && *value)
            return value;
    }
    return NULL;
}

static const char *secret(Parsing *parsing, const char *value)
{
    if (value && strlen(value) >= SHORTEST_SECRET)
        *VEC_ADD(parsing->arena, &parsing->location->secrets) = value;
    return value;
}

/* A variable of rclone's own wins. */
static void set(Parsing *parsing, const char *name, const char *value)
{
    if (value && !getenv(name))
        *VEC_ADD(parsing->arena, &parsing->location->settings) = arena_printf(parsing->arena, "%s=%s", name, value);
}

static void set_store(Parsing *parsing, const char *name, const char *value)
{
    set(parsing, name, value);
    value = getenv(name) ? getenv(name) : value;
    parsing->location->store = arena_printf(parsing->arena, "%s %s", parsing->location->store, value ? value : "");
}

/* ---- Kinds of store. Each returns the start of the remote's name. ---- */

static const char *reach_s3(Parsing *parsing)
{
    const char *endpoint = variable(parsing, "RCLONE_S3_ENDPOINT AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL S3_ENDPOINT");
    set_store(parsing, "RCLONE_S3_ENDPOINT", endpoint);
    set(parsing, "RCLONE_S3_PROVIDER", endpoint ? "Other" : "AWS");
    set(parsing, "RCLONE_S3_REGION", variable(parsing, "AWS_REGION AWS_DEFAULT_REGION"));
    set(parsing, "RCLONE_S3_ENV_AUTH", "true");
    set(parsing, "RCLONE_S3_NO_CHECK_BUCKET", "true");

    secret(parsing, getenv("AWS_ACCESS_KEY_ID"));
    secret(parsing, getenv("AWS_SECRET_ACCESS_KEY"));
    secret(parsing, getenv("AWS_SESSION_TOKEN"));
    return arena_printf(parsing->arena, ":s3:%.*s", STR_ARGS(parsing->authority));
}

static const char *reach_gcs(Parsing *parsing)
{
    const char *emulator = variable(parsing, "STORAGE_EMULATOR_HOST");
    if (emulator)
        emulator =
            path_join(parsing->arena, arena_printf(parsing->arena, "%s%s", is_url(emulator) ? "" : "http://", emulator),
                      "storage/v1/");

    bool has_key = variable(parsing, "GOOGLE_APPLICATION_CREDENTIALS");
    set_store(parsing, "RCLONE_GCS_ENDPOINT", emulator);
    set(parsing, emulator && !has_key ? "RCLONE_GCS_ANONYMOUS" : "RCLONE_GCS_ENV_AUTH", "true");
    set(parsing, "RCLONE_GCS_BUCKET_POLICY_ONLY", "true");
    set(parsing, "RCLONE_GCS_NO_CHECK_BUCKET", "true");
    return arena_printf(parsing->arena, ":gcs:%.*s", STR_ARGS(parsing->authority));
}

/* From the connection string, or else from these variables. */
static const char *azure_setting(Parsing *parsing, const char *key, const char *names)
{
    const char *connection = variable(parsing, "AZURE_STORAGE_CONNECTION_STRING");
    for (Str rest = str_of(connection ? connection : ""); rest.len;) {
        Str value = str_trim(str_split(&rest, ';'));
        if (str_is(str_split(&value, '='), key))
            return arena_copy(parsing->arena, value);
    }
    return variable(parsing, names);
}

/* The authority is "container", or "container@account.dfs.core.windows.net". */
static const char *reach_azure(Parsing *parsing)
{
    Arena *arena = parsing->arena;
    Str domain = parsing->authority, container = str_split(&domain, '@'), named = str_split(&domain, '.');
    const char *account = azure_setting(parsing, "AccountName", "AZURE_STORAGE_ACCOUNT AZURE_STORAGE_ACCOUNT_NAME");
    bool is_other = named.len && account && !str_is(named, account); /* The keys are then not for it. */
    const char *key = azure_setting(parsing, "AccountKey", "AZURE_STORAGE_KEY AZURE_STORAGE_ACCOUNT_KEY");
    const char *token = azure_setting(parsing, "SharedAccessSignature", "AZURE_STORAGE_SAS_TOKEN");
    const char *endpoint = azure_setting(parsing, "BlobEndpoint", ""),
               *suffix = azure_setting(parsing, "EndpointSuffix", "");
    if (is_other)
        key = token = endpoint = NULL;

    account = named.len ? arena_copy(arena, named) : account;
    if (str_cut_prefix(&domain, "dfs.") || str_cut_prefix(&domain, "blob."))
        suffix = arena_copy(arena, domain);
    if (account && !endpoint)
        endpoint = arena_printf(arena, "https://%s.blob.%s", account, suffix ? suffix : "core.windows.net");
    if (!endpoint)
        return NULL;

    set_store(parsing, "RCLONE_AZUREBLOB_ENDPOINT", endpoint);
    set(parsing, "RCLONE_AZUREBLOB_NO_CHECK_CONTAINER", "true");
    if (token && !key) {
        const char *place = path_join(arena, endpoint, arena_copy(arena, container));
        set(parsing, "RCLONE_AZUREBLOB_SAS_URL",
            arena_printf(arena, "%s?%s", place, secret(parsing, token + (*token == '?'))));
    } else {
        set(parsing, "RCLONE_AZUREBLOB_ACCOUNT", account);
        set(parsing, key ? "RCLONE_AZUREBLOB_KEY" : "RCLONE_AZUREBLOB_ENV_AUTH", key ? secret(parsing, key) : "true");
    }
    secret(parsing, getenv("AZURE_CLIENT_SECRET"));
    return arena_printf(arena, ":azureblob:%.*s", STR_ARGS(container));
}

static const char *reach_webdav(Parsing *parsing)
{
    Arena *arena = parsing->arena;
    set_store(parsing, "RCLONE_WEBDAV_URL",
              arena_printf(arena, "%.*s://%.*s/", STR_ARGS(parsing->scheme), STR_ARGS(parsing->authority)));
    set(parsing, "RCLONE_WEBDAV_BEARER_TOKEN", secret(parsing, variable(parsing, "WEBDAV_TOKEN")));

    const char *user = variable(parsing, "WEBDAV_USER"), *password = secret(parsing, getenv("WEBDAV_PASSWORD"));
    if (user) {
        Buffer encoded = {0};
        base64_write(&encoded, str_of(arena_printf(arena, "%s:%s", user, password ? password : "")));
        const char *both = buffer_keep(&encoded, arena).at;
        set(parsing, "RCLONE_WEBDAV_HEADERS", arena_printf(arena, "Authorization,Basic %s", secret(parsing, both)));
    }
    return ":webdav:";
}

static const struct {
    const char *scheme;
    const char *(*reach)(Parsing *parsing);
} kinds[] = {
    {"s3", reach_s3},      {"s3a", reach_s3},      {"gs", reach_gcs},      {"gcs", reach_gcs},      {"az", reach_azure},
    {"abfs", reach_azure}, {"abfss", reach_azure}, {"http", reach_webdav}, {"https", reach_webdav},
};

/* ---- URLs ---- */

bool is_url(const char *typed)
{
    return isalpha((unsigned char)*typed) && strncmp(typed + strspn(typed, LETTERS "0123456789+"), "://", 3) == 0;
}

static bool cut_file_scheme(Str *url)
{
    return str_cut_prefix(url, "file://localhost/") || str_cut_prefix(url, "file:///");
}

bool is_remote(const char *typed)
{
    Str rest = str_of(typed);
    return is_url(typed) && !cut_file_scheme(&rest);
}

const char *local_path(Arena *arena, const char *typed)
{
    Str rest = str_of(typed);
    return cut_file_scheme(&rest) ? arena_printf(arena, "/%s", url_unescape(arena, rest, false).at) : typed;
}

const char *url_of_child(Arena *arena, const char *url, const char *name)
{
    char *escaped = ARENA_ARRAY(arena, char, 3 * strlen(name) + 1), *end = escaped;
    for (const char *at = name; *at; at++)
        end = stpcpy(end, *at == '%' ? "%25" : *at == '?' ? "%3F" : (char[]){*at, 0});
    return path_join(arena, url, str_starts_with(str_of(url), "http") ? escaped : name);
}

bool is_safe_name(Str name)
{
    for (size_t i = 0; i < name.len; i++)
        if (iscntrl((unsigned char)name.at[i]))
            return false;
    if (!name.len || name.len > PATH_MAX / 2 || str_ends_with(name, "/"))
        return false;

    while (name.len) {
        Str part = str_split(&name, '/');
        if (!part.len || part.len > NAME_MAX || str_is(part, ".") || str_is(part, ".."))
            return false;
    }
    return true;
}

/* These errors do not repeat the URL. */
static bool check_has_no_credentials(const Parsing *parsing, Str rest, bool is_web, bool takes_account, Error *err)
{
    bool has_user = str_find(parsing->authority, "@") ? !takes_account || str_find(parsing->authority, ":")
                                                      : str_find(parsing->authority, ":") && !is_web;
    return !(has_user || (is_web && str_find(rest, "?"))) ||
           error_set(err, STATUS_USAGE, "a URL takes no user, password or query, since others can see it; set %s",
                     is_web ? "WEBDAV_USER and WEBDAV_PASSWORD, or WEBDAV_TOKEN" : "the store's usual variables");
}

bool location_parse(Arena *arena, const char *url, Location *location, Error *err)
{
    Str rest = str_of(url), scheme = str_split(&rest, ':');
    str_cut_prefix(&rest, "//");
    Str path = rest, authority = str_split(&path, '/');
    Parsing parsing = {arena, location, scheme, authority};
    *location = (Location){.store = ""};

    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && !str_is(scheme, kinds[kind].scheme))
        kind++;
    if (kind == COUNT_OF(kinds))
        return error_set(err, STATUS_PATH,
                         "%.*s:// is not a store that can be read; s3://, gs://, az://, abfs://, "
                         "http(s):// and file:/// are",
                         STR_ARGS(scheme));

    bool is_web = kinds[kind].reach == reach_webdav;
    if (!check_has_no_credentials(&parsing, rest, is_web, kinds[kind].reach == reach_azure, err))
        return false;

    while (str_cut_suffix(&path, "/"))
        continue;
    path = is_web ? url_unescape(arena, path, false) : path;
    if (!is_safe_name(authority) || (path.len && !is_safe_name(path)))
        return error_set(err, STATUS_PATH, "%s: a part of this URL is empty, too long, '.' or '..'", url);

    location->remote = kinds[kind].reach(&parsing);
    if (!location->remote)
        return error_set(err, STATUS_USAGE, "%s: set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING", url);

    location->url = arena_printf(arena, "%.*s://%.*s", STR_ARGS(scheme), STR_ARGS(authority));
    location->relative = arena_printf(arena, "%.*s/%.*s", STR_ARGS(scheme), STR_ARGS(authority));
    *location = location_child(arena, *location, arena_copy(arena, path));
    return true;
}

Location location_child(Arena *arena, Location location, const char *name)
{
    location.url = path_join(arena, location.url, name);
    location.relative = path_join(arena, location.relative, name);
    location.remote = path_join(arena, location.remote, name);
    return location;
}

bool location_to_parent(Arena *arena, Location *location)
{
    if (strchr(location->relative, '/') == strrchr(location->relative, '/'))
        return false;

    location->url = path_parent(arena, location->url);
    location->relative = path_parent(arena, location->relative);
    location->remote = path_parent(arena, location->remote);
    return true;
}

/* A URL's query may hold a signature in any spelling, so it goes whole. */
const char *location_redact(const Location *location, Arena *arena, Str message)
{
    Buffer out = {0};
    while (message.len) {
        size_t hidden = 0;
        FOR_EACH (value, &location->secrets)
            hidden = str_starts_with(message, *value) ? MAX(hidden, strlen(*value)) : hidden;
        if (str_ends_with(buffer_view(&out), "?"))
            while (hidden < message.len && !strchr(" \"\n", message.at[hidden]))
                hidden++;

        buffer_str(&out, hidden ? str_of("***") : (Str){message.at, 1});
        message = str_skip(message, MAX(hidden, 1));
    }

    return buffer_keep(&out, arena).at;
}
