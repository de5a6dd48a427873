/* Common questions, each a query with its parameters. */
#include "app/cli/commands.h"
#include "app/cli/query.h"
#include "base/text.h"
#include "capture/results_layout.h"

enum { USUAL_ROWS = 100 };

#define MATCH_PARAMETER \
    {"match_mode", PARAMETER_CHOICE, "contains|exact|glob", .about = "How names match (default: contains, in any case)"}

#define CONTAINS(column, text) \
    column " LIKE '%' || replace(replace(replace(" text ", '!', '!!'), '%', '!%'), '_', '!_') || '%' ESCAPE '!'"

#define MATCHES(column, pattern)                                                                                   \
    "(" pattern " IS NULL OR CASE :match_mode WHEN 'exact' THEN " column " = " pattern " WHEN 'glob' THEN " column \
    " GLOB " pattern " ELSE " CONTAINS(column, pattern) " END)"

#define TOTALS                                                                                             \
    "count(*) AS count, round(sum(dur_ps / 1e6), 3) AS total_us, round(avg(dur_ps) / 1e6, 3) AS mean_us, " \
    "min(dur_ps) / 1e6 AS min_us, max(dur_ps) / 1e6 AS max_us"

/* ---- find_slices ---- */

static const Parameter slice_parameters[] = {
    PATH_ARGUMENT,
    {"pattern", PARAMETER_ARGUMENT, "PATTERN", .about = "The name to look for"},
    MATCH_PARAMETER,
    {"track", PARAMETER_TEXT, "TEXT", .about = "Only on threads and streams whose name holds this"},
    {"category", PARAMETER_TEXT, "NAME", .about = "Only of this category, such as cpu_op or compute"},
    {"start_ms", PARAMETER_TEXT, "MS", .about = "Only those that end after this time"},
    {"end_ms", PARAMETER_TEXT, "MS", .about = "Only those that start before this time"},
    {"each", PARAMETER_SWITCH, .about = "List single slices, the longest first, and not the totals of each name"},
    {0},
};

#define WANTED_SLICES                                                                                               \
    " WHERE " MATCHES("s.name", ":pattern") " AND (:category IS NULL OR category = :category)"                      \
                                            " AND (:start_ms IS NULL OR end_ps > :start_ms * 1e9) AND (:end_ms IS " \
                                            "NULL OR start_ps < :end_ms * 1e9)"                                     \
                                            " AND (:track IS NULL OR track_id IN (SELECT id FROM tracks WHERE "     \
                                            "instr(lower(name), lower(:track))))"

static bool check_number(const Invocation *invocation, const char *name, Error *err)
{
    double number;
    const char *text = value_of(invocation, name).text;
    return !text || str_to_double(str_of(text), &number) ||
           error_set(err, STATUS_INVALID, "--%s takes a number, not '%s'", name, text);
}

static bool find_slices(Invocation *invocation, Error *err)
{
    static const char totals[] =
        "SELECT name, category, " TOTALS " FROM slices s" WANTED_SLICES " GROUP BY 1, 2 ORDER BY total_us DESC, 1, 2";
    static const char each[] =
        "SELECT s.name, category, start_ps / 1e9 AS start_ms, dur_ps / 1e6 AS dur_us, t.name AS track, "
        "(SELECT rank FROM captures WHERE id = t.capture_id) AS rank, s.id FROM slices s CROSS JOIN tracks t ON t.id = "
        "track_id" WANTED_SLICES " ORDER BY dur_ps DESC, s.id";
    return check_number(invocation, "start_ms", err) && check_number(invocation, "end_ms", err) &&
           print_query(invocation, is_given(invocation, "each") ? each : totals, false, USUAL_ROWS, err);
}

const Command find_slices_command = {
    .name = "find_slices",
    .summary = "Find calls, ranges and kernels on the timeline by name",
    .details = "Times count from the profile's start.",
    .examples = "anyprof find_slices PATH synchronize\n"
                "anyprof find_slices PATH 'aten::*mm' --match_mode glob --each --limit 10",
    .parameters = {slice_parameters, query_parameters, analysis_parameters},
    .run = find_slices,
};

/* ---- get_operators ---- */

static const Parameter operator_parameters[] = {
    PATH_ARGUMENT,
    {"by", PARAMETER_CHOICE, "type|name|shape|scope|unit|kind|device|run",
     .about = "What a row stands for (default: type)"},
    {"name", PARAMETER_TEXT, "PATTERN", .about = "Only operators of this name"},
    {"type", PARAMETER_TEXT, "PATTERN", .about = "Only of this type, such as MatMul"},
    {"unit", PARAMETER_TEXT, "PATTERN", .about = "Only on this kind of core, such as AI_CPU"},
    MATCH_PARAMETER,
    {0},
};

#define WANTED_OPS                                                                     \
    " FROM ops WHERE kind != 'control' AND " MATCHES("name", ":name") " AND " MATCHES( \
        "coalesce(type, name)", ":type") " AND " MATCHES("unit", ":unit")

#define OPS_BY(columns, groups)                                                                                      \
    "SELECT " columns ", " TOTALS                                                                                    \
    ", round(100 * sum(dur_ps / 1e6) / sum(sum(dur_ps / 1e6)) OVER (), 3) AS percent" WANTED_OPS " GROUP BY " groups \
    " ORDER BY total_us DESC, " groups

static bool get_operators(Invocation *invocation, Error *err)
{
    static const char *const queries[] = {
        OPS_BY("coalesce(type, name) AS type, kind, unit", "1, 2, 3"),
        OPS_BY("name, type, unit", "1, 2, 3"),
        OPS_BY("coalesce(type, name) AS type, input_shapes, input_types", "1, 2, 3"),
        OPS_BY("scope", "1"),
        OPS_BY("unit", "1"),
        OPS_BY("kind", "1"),
        OPS_BY("device_id, (SELECT number FROM devices WHERE id = device_id) AS number", "1"),
        ("SELECT name, type, unit, device_id, start_ps / 1e9 AS start_ms, dur_ps / 1e6 AS dur_us, input_shapes, "
         "input_types, output_shapes, scope, source, id" WANTED_OPS " ORDER BY dur_ps DESC, id"),
    };
    return print_query(invocation, queries[value_of(invocation, "by").number], false, USUAL_ROWS, err);
}

const Command get_operators_command = {
    .name = "get_operators",
    .summary = "Device operators, added up or one by one",
    .details = "The longest come first. PATH may also be one kernel_details.csv or op_summary*.csv.",
    .examples = "anyprof get_operators PATH --by unit\n"
                "anyprof get_operators PATH --type MatMul --by shape",
    .parameters = {operator_parameters, query_parameters, analysis_parameters},
    .run = get_operators,
};

/* ---- get_links ---- */

static const Parameter link_parameters[] = {
    {"path", PARAMETER_ARGUMENT, "PATH", .about = "A communication_matrix.json or its capture, or raw Ascend captures",
     .place = PLACE_SOURCE},
    {0},
};

/* NULL where there is none. */
static const char *matrix_of(Arena *arena, const char *path)
{
    static const char *const folders[] = {".", FRAMEWORK_OUTPUT_FOLDER, "analyze"};
    if (!path_is_folder(path))
        return str_find(str_of(path_name(path)), ".json") ? path : NULL;

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *file = path_join(arena, path_join(arena, path, folders[i]), "communication_matrix.json");
        if (path_exists(file))
            return file;
    }
    return NULL;
}

/* A framework's matrix has a total for each kind of collective, beside samples of it. msprof's lists each run, beside
 * their total. */
static bool get_links(Invocation *invocation, Error *err)
{
    static const char of_matrix[] =
        "WITH link AS (SELECT key, path, value ->> 'Transport Type' AS type, value ->> '$.\"Transit Size(MB)\"' AS mb, "
        "value ->> '$.\"Transit Time(ms)\"' AS ms, instr(path, '-total@') OR instr(path, 'Total Op Info') AS is_total "
        "FROM (SELECT key, path, value FROM json_tree((SELECT document FROM file)) WHERE type = 'object' AND key GLOB "
        "'[0-9]*-[0-9]*')) "
        "SELECT CAST(key AS INTEGER) AS rank, CAST(substr(key, instr(key, '-') + 1) AS INTEGER) AS peer_rank, type, "
        "round(sum(mb), 6) AS mb, round(sum(ms), 6) AS ms, round(sum(mb) / sum(ms), 4) AS gb_per_s FROM link "
        "WHERE is_total = (SELECT max(is_total) FROM link) GROUP BY 1, 2, 3 HAVING sum(mb) > 0 ORDER BY gb_per_s, 1, 2";
    static const char of_model[] =
        "SELECT (SELECT rank FROM captures c JOIN devices d ON c.id = d.capture_id WHERE d.id = device_id) AS rank, "
        "peer_rank, type, sum(bytes) / 1e6 AS mb, sum(busy_ps) / 1e9 AS ms, round(1e3 * sum(bytes) / sum(busy_ps), 4) "
        "AS gb_per_s FROM links GROUP BY device_id, 2, 3 ORDER BY gb_per_s, 1, 2";

    Value *path = &invocation->values[0];
    const char *matrix = matrix_of(&invocation->notices.arena, path->text);
    path->text = matrix ? matrix : path->text;
    return print_query(invocation, matrix ? of_matrix : of_model, matrix != NULL, USUAL_ROWS, err);
}

const Command get_links_command = {
    .name = "get_links",
    .summary = "The traffic and bandwidth between Ascend ranks",
    .details = "The slowest link comes first.",
    .examples = "anyprof get_links ranks/\n"
                "anyprof get_links ASCEND_PROFILER_OUTPUT/communication_matrix.json --limit 5",
    .parameters = {link_parameters, query_parameters, analysis_parameters},
    .run = get_links,
};
