#include "capture/chrome_layout.h"

#include "base/text.h"
#include "capture/xplane_layout.h"
#include "codec/input.h"

static Str without_gz(const char *path)
{
    Str name = str_of(path_name(path));
    str_cut_suffix(&name, ".gz");
    return name;
}

Str chrome_host_name(const char *path)
{
    Str name = without_gz(path);
    return str_cut_suffix(&name, ".trace.json") && !str_ends_with(name, ".pt") ? name : str_of("");
}

static Str read_head(const char *path, char *bytes, size_t size)
{
    Str head;
    Error ignored;
    input_read_head(path, bytes, size, &head, &ignored);
    return str_trim(without_byte_order_mark(head));
}

ChromeOrigin chrome_recognise(const char *path)
{
    char bytes[16 * KIB];
    Str head = read_head(path, bytes, sizeof bytes);
    bool is_object = str_starts_with(head, "{"), has_list = is_object && str_find(head, "\"traceEvents\"");
    bool is_kineto = is_object && str_find(head, "\"schemaVersion\"") &&
                     (has_list || str_find(head, "\"deviceProperties\"") || str_find(head, "\"distributedInfo\""));

    if (is_kineto || str_ends_with(without_gz(path), ".trace.json"))
        return CHROME_RECORDED;
    return has_list || (str_starts_with(head, "[") && str_find(head, "\"ph\"")) ? CHROME_ANY : CHROME_NONE;
}

static bool has_name(const PathList *names, Str wanted)
{
    FOR_EACH (name, names)
        if (str_is(wanted, *name))
            return true;
    return false;
}

static bool has_host(const PathList *xplanes, Str host)
{
    FOR_EACH (path, xplanes)
        if (str_equal(xplane_host_name(*path), host))
            return true;
    return false;
}

void chrome_collect(Arena *arena, const char *folder, const PathList *names, const PathList *xplanes, PathList *files)
{
    FOR_EACH (name, names) {
        Str plain = without_gz(*name), host = chrome_host_name(*name);
        if (!str_ends_with(plain, ".json") || (host.len && has_host(xplanes, host)) ||
            (plain.len < strlen(*name) && has_name(names, plain)))
            continue;

        const char *path = path_join(arena, folder, *name);
        if (!path_is_folder(path))
            *VEC_ADD(arena, files) = path;
    }
}
