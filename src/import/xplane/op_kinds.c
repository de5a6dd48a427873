#include "import/xplane/op_kinds.h"

#include "base/text.h"
#include "import/xplane/host_stats.h"

Kind kind_of_category(Str category)
{
    static const char *const collectives[] = {"all-", "reduce-scatter", "collective-", "ragged-all-to-all",
                                              "send", "recv",           NULL};
    static const char *const transfers[] = {"copy-start", "copy-done", "host send", "host recv", "async-", NULL};
    if (category_holds_other_ops(category))
        return KIND_CONTROL;
    if (str_starts_with_any(category, collectives))
        return KIND_COMMUNICATION;
    return str_starts_with_any(category, transfers) || category_is_feed(category) ? KIND_TRANSFER : KIND_COMPUTE;
}

Kind kind_of_kernel(Str name)
{
    static const char *const copies[] = {"Memcpy", "Memset", "__amd_rocclr_copy", "__amd_rocclr_fill", NULL};
    if (str_starts_with_any(name, copies))
        return KIND_TRANSFER;
    bool is_collective = activity_of_kernel(name, str_of("")) == ACTIVITY_COLLECTIVES ||
                         str_starts_with(name, "rccl") || str_starts_with(name, "msccl");
    return is_collective ? KIND_COMMUNICATION : KIND_COMPUTE;
}

FrameworkPlace framework_place_of(Str text)
{
    FrameworkOp named = framework_op_of(text);
    bool is_bare = str_ends_with(text, ":") && !str_find(text, "/"); /* Such as the name of a parameter. */
    if (!named.type.len || !named.name.len || is_bare)
        return (FrameworkPlace){str_of(""), str_of("")};
    return (FrameworkPlace){str_before_last(named.name, '/'), named.type};
}
