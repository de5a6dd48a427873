#include "capture/xplane_layout.h"

#include "base/text.h"
#include "codec/input.h"
#include "codec/riegeli.h"
#include "codec/wire.h"

static bool cut_own_suffix(Str *name)
{
    return str_cut_suffix(name, ".xplane.pb") || str_cut_suffix(name, ".xspace.pb") ||
           str_cut_suffix(name, ".xplane.riegeli");
}

bool xplane_has_own_name(const char *path)
{
    Str name = str_of(path);
    return cut_own_suffix(&name);
}

/* An XSpace starts with a plane, and that with its number and a name such as "/host:CPU". */
static bool starts_with_plane(Str head)
{
    Wire wire = wire_over(head);
    uint64_t size;
    if (!str_starts_with(head, "\n") || !(wire.at = wire_varint(wire.at + 1, wire.end, &size)))
        return false;

    WireField field = {0};
    while (wire_next(&wire, &field) && field.tag == TAG_VARINT(1))
        continue;

    Str name = wire.damaged ? str_of("") : field.payload;
    return field.tag == TAG_BYTES(2) && (str_starts_with(name, "/host:") || str_starts_with(name, "/device:") ||
                                         str_starts_with(name, "#Chip") || str_is(name, "Task Environment"));
}

static bool holds_xspace(const char *path)
{
    char bytes[256];
    Str head;
    Error ignored;
    return input_read_head(path, bytes, sizeof bytes, &head, &ignored) &&
           (riegeli_recognise(head) || starts_with_plane(head));
}

bool xplane_recognise(const char *path)
{
    return xplane_has_own_name(path) || holds_xspace(path);
}

static bool may_be_renamed(Str name)
{
    str_cut_suffix(&name, ".gz");
    return str_contains_any_case(name, "xplane") || str_ends_with(name, ".pb");
}

void xplane_collect(Arena *arena, const char *folder, const PathList *names, PathList *files)
{
    bool has_own_names = false;
    FOR_EACH (name, names)
        has_own_names |= xplane_has_own_name(*name);

    FOR_EACH (name, names) {
        if (!(has_own_names ? xplane_has_own_name(*name) : may_be_renamed(str_of(*name))))
            continue;

        const char *path = path_join(arena, folder, *name);
        if (!path_is_folder(path) && xplane_recognise(path))
            *VEC_ADD(arena, files) = path;
    }
}

Str xplane_host_name(const char *path)
{
    Str name = str_of(path_name(path));
    str_cut_suffix(&name, ".gz");
    if (!cut_own_suffix(&name))
        str_cut_suffix(&name, ".pb");
    return name;
}
