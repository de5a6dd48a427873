/* get_kernel_stats and get_avg_step_time, from the devices' stored events. */
#include <math.h>

#include "app/agent/kernel_stats.h"

#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "codec/pattern.h"

typedef struct {
    uint8_t verdict; /* 0 until it is tried, then 1 plus whether it is wanted. */
    StrId name;
    uint64_t count;
    double total_us;
} Kernel;

typedef struct {
    Str text;
    bool is_pattern;
    Pattern pattern;
} Matcher;

typedef struct {
    Scan scan;
    const char *only;
    VEC(Matcher) matchers;
    bool with_summary;
    VEC(Kernel) kernels; /* For each name. */
    VEC(StrId) order;
    Intervals busy_ns;
    Durations programs_us;
} Kernels;

bool is_device_plane(Scan *scan, Str name)
{
    (void)scan;
    return str_starts_with(name, "/device:");
}

bool is_any_of(Str name, const char *names)
{
    for (Str rest = str_of(names); rest.len;)
        if (str_equal_any_case(name, str_split(&rest, '|')))
            return true;
    return false;
}

bool names_any(Str name, const char *words)
{
    for (Str rest = str_of(words); rest.len;)
        if (str_has_part_any_case(name, str_split(&rest, '|')))
            return true;
    return false;
}

static bool holds_kernels(const XPlane *plane, const XLine *line)
{
    return names_any(plane->name, "tpu") ? names_any(line->name, "xla ops|pallas|llo ops")
                                         : !names_any(line->name, LINES_WITHOUT_KERNELS);
}

static bool holds_programs(Scan *scan, const XPlane *plane, const XLine *line)
{
    (void)scan, (void)plane;
    return names_any(line->name, "xla modules");
}

static bool is_of_use(Scan *scan, const XPlane *plane, const XLine *line)
{
    return holds_kernels(plane, line) ||
           (((Kernels *)scan)->with_summary && names_any(plane->name, "tpu") && holds_programs(scan, plane, line));
}

static bool is_wanted(Kernels *all, Str name)
{
    bool matches = !all->matchers.count;
    FOR_EACH (matcher, &all->matchers)
        matches = matches || str_find(name, matcher->text.at) ||
                  (matcher->is_pattern && pattern_finds(&matcher->pattern, name));
    return matches && (!all->only || !*all->only || str_is(name, all->only));
}

static void add_kernel(Kernels *all, const ScannedEvent *event)
{
    Kernel *kernel = &all->kernels.at[event->name];
    if (!kernel->verdict && (kernel->verdict = 1 + is_wanted(all, interned(&all->scan.names, event->name))) == 2)
        *VEC_ADD(&all->scan.arena, &all->order) = kernel->name = event->name;
    if (kernel->verdict != 2)
        return;

    kernel->count++;
    kernel->total_us += event->duration_ns / 1000;
    if (all->with_summary)
        intervals_add(&all->scan.arena, &all->busy_ns, scanned_span_ns(event));
}

static void add_kernels(Scan *scan, const XPlane *plane, const XLine *line, const ScannedEvent *events, size_t count)
{
    Kernels *all = (Kernels *)scan;
    bool are_kernels = holds_kernels(plane, line);
    VEC_COVER_NAMES(scan, &all->kernels);

    for (const ScannedEvent *event = events; event < events + count; event++) {
        if (are_kernels)
            add_kernel(all, event);
        else
            *VEC_ADD(&scan->arena, &all->programs_us) = event->duration_ns / 1000;
    }
}

/* Text that is no list is one pattern. */
static void read_matchers(Call *call, Kernels *all)
{
    Literal given = option(call, "trace_matchers");
    if (given.kind != LITERAL_LIST && literal_is_true(&given)) {
        Literal alone = given;
        *VEC_ADD(&call->arena, &given.items) = alone;
    }

    FOR_EACH (item, &given.items) {
        Error ignored;
        Matcher *matcher = VEC_ADD(&call->arena, &all->matchers);
        if (item->kind != LITERAL_TEXT)
            refuse_option(call, STATUS_INTERNAL, "trace_matchers", "a list of patterns");
        matcher->text = str_of(item->text);
        matcher->is_pattern = pattern_compile(&matcher->pattern, matcher->text, &ignored);
    }
}

/* ---- The reply ---- */

typedef VEC(Kernel) Ranking;

static uint64_t longest_first(const void *kernel)
{
    return sort_key_descending(round_to(((const Kernel *)kernel)->total_us, 1e4));
}

static double mean_of(const Kernel *kernel)
{
    return round_to(kernel->total_us / (double)kernel->count, 1e4);
}

void put_kernel_record(Buffer *out, Str name, Str instruction, uint64_t count, double total_us)
{
    Str rest = str_trim(name), word = str_trim(str_split(&rest, ':'));
    word.len = MIN(word.len, strcspn(word.at, " \t\n\r"));

    json_open(out, '{');
    json_string(json_key(out, "kernel_name"), name);
    json_string(json_key(out, "canonical_name"), word);
    json_string(json_key(out, "short_name"), word);
    json_string(json_key(out, "hlo_op_name"), instruction.len ? instruction : word);
    json_string(json_key(out, "raw_name"), name);
    put_rounded(out, "total_duration_us", total_us, 1e4);
    json_uint(json_key(out, "execution_count"), count);
    put_rounded(out, "avg_duration_us", total_us / (double)count, 1e4);
}

static void put_records(Buffer *out, const Kernels *all, const Ranking *ranking)
{
    json_open(out, '[');
    FOR_EACH (kernel, ranking) {
        put_kernel_record(out, interned(&all->scan.names, kernel->name), str_of(""), kernel->count, kernel->total_us);
        json_close(out, '}');
    }
    json_close(out, ']');
}

uint64_t united_length(Intervals *set)
{
    uint64_t length = 0;
    intervals_unite(set);
    FOR_EACH (interval, set)
        length += interval->end > interval->start ? time_between(interval->start, interval->end) : 0;
    return length;
}

void put_busy_time(Buffer *out, uint64_t busy_ns)
{
    json_uint(json_key(out, "total_device_duration_ns"), busy_ns);
    json_double(json_key(out, "total_device_duration_us"), (double)busy_ns / 1e3);
    json_double(json_key(out, "total_device_duration_ms"), (double)busy_ns / 1e6);
}

void put_program_times(Buffer *out, const Durations *programs_us, uint64_t busy_ns)
{
    double count = (double)programs_us->count, sum_us = 0, squares = 0;
    json_open(json_key(out, "step_durations_us"), '[');
    FOR_EACH (us, programs_us) {
        json_double(out, *us);
        sum_us += *us;
    }
    json_close(out, ']');

    FOR_EACH (us, programs_us)
        squares += (*us - sum_us / count) * (*us - sum_us / count);
    json_open(json_key(out, "stats"), '{');
    put_rounded(out, "mean_us", count > 0 ? sum_us / count : (double)busy_ns / 1e3, 1e4);
    put_rounded(out, "std_us", count > 1 ? sqrt(squares / (count - 1)) : 0, 1e4);
    json_close(out, '}');
}

static void put_summary(Buffer *out, Kernels *all, const Ranking *ranking)
{
    uint64_t busy_ns = united_length(&all->busy_ns);
    json_open(out, '{');
    put_busy_time(out, busy_ns);
    put_records(json_key(out, "kernel_records"), all, ranking);
    put_program_times(out, &all->programs_us, busy_ns);
    json_close(out, '}');
}

static void put_markdown(Buffer *out, const Kernels *all, const Ranking *ranking)
{
    if (all->only && *all->only)
        buffer_printf(out, "# Kernel Stats for `%s`", all->only);
    else
        buffer_text(out, "# Top Kernels by Duration");

    buffer_text(
        out,
        "\n\n| Kernel | Total Duration (us) | Execution Count | Avg Duration (us) |\n| :--- | ---: | ---: | ---: |");
    FOR_EACH (kernel, ranking) {
        buffer_text(out, "\n| `");
        put_markdown_cell(out, interned(&all->scan.names, kernel->name));
        buffer_printf(out, "` | %.2f | %llu | %.2f |", round_to(kernel->total_us, 1e4),
                      (unsigned long long)kernel->count, mean_of(kernel));
    }
}

static void put_reply(Call *call, Kernels *all)
{
    Buffer *out = &call->reply;
    Str format = str_of(option(call, "output_format").text);
    bool is_markdown = str_is(format, "markdown"), is_named = all->only && *all->only;
    call->form = str_is(format, "dict") ? REPLY_DICT : REPLY_JSON;

    Ranking ranking = {0};
    FOR_EACH (name, &all->order)
        *VEC_ADD(&call->arena, &ranking) = all->kernels.at[*name];
    VEC_SORT(&ranking, longest_first);
    ranking.count = is_named || !ranking.count ? ranking.count : option_limit(call, "limit", ranking.count);
    all->programs_us.count = ranking.count ? all->programs_us.count : 0;

    if (!ranking.count && call->form != REPLY_DICT) {
        const char *message =
            is_named ? "No device ran a kernel of that name." : "No device ran a kernel that matches.";
        call->form = is_markdown ? REPLY_TEXT : REPLY_JSON;
        buffer_printf(out, is_markdown ? "# Info\n%s\n" : "{\"info\":\"%s\"}", message);
    } else if (all->with_summary) {
        put_summary(out, all, &ranking);
    } else if (is_markdown) {
        call->form = REPLY_TEXT;
        put_markdown(out, all, &ranking);
    } else {
        put_records(out, all, &ranking);
    }
}

static Kernels kernels_for(Call *call)
{
    Kernels all = {{is_device_plane, is_of_use, .visit = add_kernels, .prefers_framework_names = true},
                   option_name(call, "kernel_name"),
                   .with_summary = option_flag(call, "include_summary")};
    read_matchers(call, &all);
    return all;
}

static void kernels_free(Kernels *all)
{
    FOR_EACH (matcher, &all->matchers)
        pattern_free(&matcher->pattern);
    scan_free(&all->scan);
}

bool answer_kernel_stats(Call *call, Error *err)
{
    Kernels all = kernels_for(call);
    bool ok = scan_run(&all.scan, &call->run, err);
    if (ok)
        put_reply(call, &all);

    kernels_free(&all);
    return ok;
}

void answer_kernel_stats_from_model(Call *call, const Profile *profile)
{
    Kernels all = kernels_for(call);
    all.scan.names = profile->strings;
    VEC_COVER_NAMES(&all.scan, &all.kernels);

    FOR_EACH (op, &profile->ops)
        if (op->kind != KIND_CONTROL)
            add_kernel(&all, &(ScannedEvent){(double)op->start_ps / 1000, (double)(op->end_ps - op->start_ps) / 1000,
                                             .name = op->name});
    FOR_EACH (step, &profile->steps)
        *VEC_ADD(&all.scan.arena, &all.programs_us) = (double)(step->end_ps - step->start_ps) / 1e6;

    put_reply(call, &all);
    kernels_free(&all);
}

/* ---- get_avg_step_time ---- */

typedef struct {
    Scan scan;
    const char *function;
    uint64_t count;
    double total_ms;
} Programs;

static void add_programs(Scan *scan, const XPlane *plane, const XLine *line, const ScannedEvent *events, size_t count)
{
    Programs *programs = (Programs *)scan;
    (void)plane, (void)line;
    for (const ScannedEvent *event = events; event < events + count; event++) {
        if (!programs->function || strstr(interned(&scan->names, event->name).at, programs->function)) {
            programs->count++;
            programs->total_ms += event->duration_ns / 1e6;
        }
    }
}

bool answer_average_step_time(Call *call, Error *err)
{
    Programs programs = {{is_device_plane, holds_programs, .visit = add_programs},
                         .function = option_name(call, "func_name")};
    bool ok = scan_run(&programs.scan, &call->run, err);
    scan_free(&programs.scan);
    if (ok && !programs.count)
        return error_set(err, STATUS_INVALID,
                         "%s: no device recorded a run of %s; get_step_trace gives the times of steps", call->session,
                         programs.function ? programs.function : "a program");

    call->form = strcmp(option(call, "output_format").text, "dict") == 0 ? REPLY_DICT : REPLY_JSON;
    json_open(&call->reply, '{');
    put_rounded(&call->reply, "avg_step_time_ms", programs.total_ms / (double)MAX(programs.count, 1), 1e4);
    json_uint(json_key(&call->reply, "step_count"), programs.count);
    json_close(&call->reply, '}');
    return ok;
}
