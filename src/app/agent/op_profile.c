/* get_hlo_op_profile, in its five views. */
#include <strings.h>

#include "app/agent/op_lines.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"

#define THIS_COMMAND "xprof get_hlo_op_profile <trace>"

typedef enum { VIEW_GROUPED, VIEW_CATEGORY, VIEW_SUMMARY, VIEW_FLAT, VIEW_TREE } View;

enum { OPS_IN_A_GROUP = 5 };

typedef struct {
    Str name;
    OpLines lines; /* In the order asked for. */
    double sums[MEASURES];
    uint64_t rank;
} Category;

typedef struct {
    Call *call;
    Buffer *out;
    const OpStats *stats;
    const OpNode *root;
    Measure measure;
    double total_ms;
    OpLines lines;
    VEC(Category) categories;
} OpProfile;

static bool read_choice(Call *call, const char *name, const char *choices, int *position, Error *err)
{
    Str typed = str_trim(str_of(option_word(call, name))), rest = str_of(choices);
    for (*position = 0; rest.len; ++*position) {
        if (str_equal_any_case(str_split(&rest, '|'), typed))
            return true;
    }
    return error_set(err, STATUS_INVALID, "--%s takes %s, not '%.*s'", name, choices, STR_ARGS(typed));
}

static Str category_of(const OpStats *stats, const OpNode *node)
{
    static const char *const hints[] = {"custom-call", "fusion",  "convolution", "dot",   "reduce",
                                        "copy",        "reshape", "broadcast",   "while", "tuple"};
    if (node->op && node->op->category)
        return stats_text(stats, node->op->category);
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (str_contains_any_case(node->name, hints[i]))
            return str_of(hints[i]);
    return str_of("unknown");
}

/* The deepest nodes that took any time. */
static void add_leaves(OpProfile *profile, const OpNode *node, const char *parent)
{
    bool is_leaf = true;
    const char *path = path_below(profile->call, parent, node->name);
    FOR_EACH (child, &node->children) {
        if ((*child)->sums.time_ps) {
            is_leaf = false;
            add_leaves(profile, *child, path);
        }
    }

    if (is_leaf) {
        OpLine line = op_line(node, path, category_of(profile->stats, node));
        line.values[BY_TIME] = round_to(line.values[BY_TIME], 1e4);
        *VEC_ADD(&profile->call->arena, &profile->lines) = line;
    }
}

static void find_categories(OpProfile *profile)
{
    Arena *arena = &profile->call->arena;
    Interner names;
    interner_init(&names, arena);
    FOR_EACH (line, &profile->lines) {
        StrId number = intern(&names, line->category) - 1;
        if (number == profile->categories.count)
            *VEC_ADD(arena, &profile->categories) = (Category){.name = line->category};

        Category *category = &profile->categories.at[number];
        *VEC_ADD(arena, &category->lines) = *line;
        for (Measure measure = 0; measure < MEASURES; measure++)
            category->sums[measure] += line->values[measure];
    }

    FOR_EACH (category, &profile->categories) {
        double sum = category->sums[profile->measure];
        category->lines = op_lines_sorted(profile->call, &category->lines, profile->measure);
        category->rank = sort_key_descending(profile->measure == BY_TIME ? round_to(sum, 1e4) : sum);
    }
    VEC_SORT_BY(&profile->categories, rank);
}

static const char *top_op_of(const Category *category)
{
    return str_after_last(str_of(category->lines.at->path), '/').at;
}

static void put_category_total(const OpProfile *profile, const Category *category)
{
    json_string(json_key(profile->out, "category"), category->name);
    put_rounded(profile->out, "total_self_time_ms", category->sums[BY_TIME], 1e4);
    put_rounded(profile->out, "fraction_of_total_time", category->sums[BY_TIME] / profile->total_ms, 1e4);
}

static void put_operations(const OpProfile *profile, const Category *category, size_t count, double category_ms)
{
    json_open(profile->out, '[');
    for (const OpLine *line = category->lines.at; line < category->lines.at + count; line++) {
        put_op_line(profile->call, profile->stats, line, true);
        put_rounded(profile->out, "category_fraction", category_ms > 0 ? line->values[BY_TIME] / category_ms : 0, 1e4);
        json_close(profile->out, '}');
    }
    json_close(profile->out, ']');
}

static void put_summary(const OpProfile *profile)
{
    Buffer *out = profile->out;
    put_rounded(out, "total_profile_time_ms", profile->total_ms, 1e4);
    json_open(json_key(out, "category_summary"), '[');
    FOR_EACH (category, &profile->categories) {
        json_open(out, '{');
        put_category_total(profile, category);
        json_double(json_key(out, "total_flops"), category->sums[BY_FLOPS]);
        json_double(json_key(out, "bytes_accessed"), category->sums[BY_BYTES]);
        json_uint(json_key(out, "op_count"), category->lines.count);
        put_text(out, "top_op", "%s", top_op_of(category));
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_category_names(const OpProfile *profile)
{
    json_open(json_key(profile->out, "available_categories"), '[');
    FOR_EACH (category, &profile->categories)
        json_string(profile->out, category->name);
    json_close(profile->out, ']');
}

/* A hint is a command line, and names come from the profile. */
static const char *quoted(const OpProfile *profile, Str name)
{
    return shell_quoted(&profile->call->arena, name);
}

/* ---- The views ---- */

static bool view_one_category(const OpProfile *profile, Str wanted, Error *err)
{
    const Category *found = NULL;
    for (int is_exact = 1; is_exact >= 0; is_exact--)
        FOR_EACH (category, &profile->categories)
            if (!found && str_has_part_any_case(category->name, wanted) &&
                (!is_exact || category->name.len == wanted.len))
                found = category;
    if (!found)
        return error_set(err, STATUS_PATH, "no category matches '%.*s'; --view=category lists them", STR_ARGS(wanted));

    Buffer *out = profile->out;
    const char *top_op = quoted(profile, str_of(top_op_of(found)));
    put_category_total(profile, found);
    json_key(out, "operations");
    put_operations(profile, found, option_limit(profile->call, "top_n", found->lines.count), found->sums[BY_TIME]);

    json_open(json_key(out, "navigation_hints"), '{');
    put_text(out, "inspect_top_op_ast", "xprof get_hlo_neighborhood <trace> --instruction_name=%s", top_op);
    put_text(out, "inspect_graph", "xprof get_graph_viewer <trace> --node_name=%s", top_op);
    put_text(out, "back_to_categories", THIS_COMMAND " --view=category");
    return true;
}

static void view_categories(const OpProfile *profile)
{
    Buffer *out = profile->out;
    put_summary(profile);
    json_open(json_key(out, "navigation_hints"), '{');
    put_text(out, "drill_down_into_top_category", THIS_COMMAND " --category=%s",
             quoted(profile, profile->categories.at->name));
    put_text(out, "view_grouped_ops", THIS_COMMAND " --view=grouped");
    put_category_names(profile);

    FOR_EACH (category, &profile->categories) {
        Str name = category->name;
        if (str_contains_any_case(name, "all-gather") || str_contains_any_case(name, "all-reduce") ||
            str_contains_any_case(name, "reduce-scatter") || str_contains_any_case(name, "collective")) {
            put_text(out, "drill_down_into_communication", THIS_COMMAND " --category=%s", quoted(profile, name));
            break;
        }
    }
}

static void view_groups(const OpProfile *profile)
{
    Buffer *out = profile->out;
    put_summary(profile);
    json_open(json_key(out, "grouped_operations"), '{');
    FOR_EACH (category, &profile->categories) {
        size_t most = option_number(profile->call, "top_n").real > (double)OPS_IN_A_GROUP
                          ? OPS_IN_A_GROUP
                          : option_limit(profile->call, "top_n", SIZE_MAX);
        json_any_key(out, category->name);
        put_operations(profile, category, MIN(most, category->lines.count), round_to(category->sums[BY_TIME], 1e4));
    }
    json_close(out, '}');

    json_open(json_key(out, "navigation_hints"), '{');
    put_text(out, "drill_down_category", THIS_COMMAND " --category='<category_name>'");
    put_text(out, "inspect_op_neighborhood", "xprof get_hlo_neighborhood <trace> --instruction_name='<op_name>'");
    put_text(out, "inspect_roofline", "xprof get_roofline_model <trace>");
    put_text(out, "explore_tree", THIS_COMMAND " --view=tree --path='by_category' --depth=2");
    put_category_names(profile);
}

static void view_flat(const OpProfile *profile)
{
    OpLines sorted = op_lines_sorted(profile->call, &profile->lines, profile->measure);
    json_open(profile->out, '[');
    for (size_t i = 0, count = option_limit(profile->call, "top_n", sorted.count); i < count; i++) {
        put_op_line(profile->call, profile->stats, &sorted.at[i], true);
        json_close(profile->out, '}');
    }
    json_close(profile->out, ']');
}

static void put_branch(const OpProfile *profile, const OpNode *node, const char *parent, int64_t levels)
{
    Buffer *out = profile->out;
    Str name = node->name.len ? node->name : str_of("root");
    const char *path = path_below(profile->call, parent, name);
    json_open(out, '{');
    json_string(json_key(out, "name"), name);
    put_text(out, "path", "%s", path);
    put_rounded(out, "total_self_time_ms", (double)node->sums.time_ps / 1e9, 1e4);
    if (node->op && node->op->category)
        json_string(json_key(out, "category"), stats_text(profile->stats, node->op->category));
    if (node->op && node->sums.work.model_flops > 0)
        json_double(json_key(out, "flops"), node->sums.work.model_flops);

    OpLines shown = {0};
    FOR_EACH (child, &node->children)
        if (levels > 1 && (*child)->sums.time_ps)
            *VEC_ADD(&profile->call->arena, &shown) = op_line(*child, "", name);

    if (shown.count) {
        shown = op_lines_sorted(profile->call, &shown, BY_TIME);
        json_open(json_key(out, "children"), '[');
        FOR_EACH (child, &shown)
            put_branch(profile, child->node, path, levels - 1);
        json_close(out, ']');
        buffer_printf(out, "\"child_count\":%zu,\"has_children\":true,", node->children.count);
    } else if (node->children.count) {
        buffer_printf(out, "\"has_children\":true,\"child_count\":%zu,", node->children.count);
    }
    json_close(out, '}');
}

/* Each part of the path picks the first child whose name holds it. */
static const OpNode *follow_path(const OpProfile *profile, Str rest, const char **path)
{
    const OpNode *node = profile->root;
    *path = path_below(profile->call, "", node->name);
    for (bool is_first = true; rest.len && node;) {
        Str part = str_split(&rest, '/');
        const char *word = arena_copy(&profile->call->arena, part);
        bool names_root = is_first && (!strcasecmp(word, "root") || !strcasecmp(word, "by_category") ||
                                       !strcasecmp(word, "by_program") || !strcasecmp(word, *path));
        is_first &= !part.len;
        if (!part.len || names_root)
            continue;

        const OpNode *parent = node;
        node = NULL;
        FOR_EACH (child, &parent->children)
            node = !node && str_has_part_any_case((*child)->name, part) ? *child : node;
        *path = node ? path_below(profile->call, *path, node->name) : *path;
    }
    return node;
}

static bool view_tree(const OpProfile *profile, Error *err)
{
    const char *typed = option_filter(profile->call, "path"), *path, *first_child = NULL;
    const OpNode *node = follow_path(profile, str_of(typed ? typed : ""), &path);
    if (!node)
        return error_set(err, STATUS_PATH, "the tree has no path '%s'; it matches as far as '%s'", typed, path);

    Buffer *out = profile->out;
    int64_t depth = option_int(profile->call, "depth") > 0 ? option_int(profile->call, "depth") : 2;
    put_text(out, "current_path", "%s", path);
    json_int(json_key(out, "depth_limit"), depth);
    put_rounded(out, "total_self_time_ms", (double)node->sums.time_ps / 1e9, 1e4);
    json_key(out, "tree");
    put_branch(profile, node, "", depth);

    FOR_EACH (child, &node->children)
        first_child =
            !first_child && (*child)->sums.time_ps ? path_below(profile->call, path, (*child)->name) : first_child;
    json_open(json_key(out, "navigation_hints"), '{');
    if (first_child)
        put_text(out, "navigate_deeper_into_child", THIS_COMMAND " --view=tree --path=%s --depth=%lld",
                 quoted(profile, str_of(first_child)), (long long)depth);
    else
        put_text(out, "navigate_deeper_into_child", "This node has nothing below it.");
    put_text(out, "switch_to_program_tree", THIS_COMMAND " --view=tree --path='by_program' --depth=2");

    json_open(json_key(out, "available_child_paths"), '[');
    FOR_EACH (child, &node->children)
        if ((*child)->sums.time_ps)
            put_text(out, NULL, "%s", path_below(profile->call, path, (*child)->name));
    json_close(out, ']');
    return true;
}

bool answer_op_profile(Call *call, Error *err)
{
    int view, measure;
    OpProfile profile = {call, .out = &call->reply};
    if (!read_choice(call, "view", "grouped|category|summary|flat|tree", &view, err) ||
        !read_choice(call, "sort_by", "time|flops|bytes", &measure, err) ||
        !(profile.stats = program_tree(call, &profile.root, err)))
        return false;
    if (!profile.root || !profile.root->sums.time_ps)
        return error_set(err, STATUS_PATH, "%s: has no HLO operators", call->session);

    profile.measure = (Measure)measure;
    profile.total_ms = (double)profile.root->sums.time_ps / 1e9;
    add_leaves(&profile, profile.root, "");
    find_categories(&profile);

    const char *category = option_text(call, "category");
    if (view == VIEW_FLAT && !category) {
        view_flat(&profile);
        return true;
    }

    json_open(profile.out, '{');
    bool ok = category ? view_one_category(&profile, str_trim(str_of(category)), err)
                       : view != VIEW_TREE || view_tree(&profile, err);
    if (!category && view != VIEW_TREE)
        (view == VIEW_GROUPED ? view_groups : view_categories)(&profile);
    json_close(profile.out, '}');
    json_close(profile.out, '}');
    return ok;
}
