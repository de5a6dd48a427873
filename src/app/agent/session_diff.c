/* diff_sessions: two runs side by side. */
#include "app/agent/device_time.h"
#include "base/sort.h"
#include "base/text.h"

enum { BASELINE, OPTIMIZED, SIDES };
enum { LISTED_CHANGES = 20, LISTED_OPS = 20 };

static const char *const side_names[SIDES] = {"baseline", "optimized"};

typedef struct {
    Str name;
    double us[SIDES];
} Change;

typedef struct {
    Call *call;
    const char *sessions[SIDES];
    Interner names;
    VEC(Change) kernels; /* For each name. */
    Change total;
    Buffer metrics, operators; /* With a member for each side. */
} Diff;

static bool add_kernels(Diff *diff, Call *side, int which, Error *err)
{
    DeviceTime time;
    bool ok = device_time_read(&time, &side->run, err);
    for (size_t i = 0; ok && i < time.ranking.count; i++) {
        StrId name = intern(&diff->names, interned(&time.scan.names, time.ranking.at[i].name));
        if (name > diff->kernels.count)
            *VEC_ADD(&diff->call->arena, &diff->kernels) = (Change){.name = interned(&diff->names, name)};
        if (name)
            diff->kernels.at[name - 1].us[which] = round_to(time.ranking.at[i].total_us, 1e4);
    }

    diff->total.us[which] = (double)united_length(&time.busy_ns) / 1e3;
    scan_free(&time.scan);
    return ok;
}

static void put_operators(Call *side, const OpStats *stats)
{
    static const char *const cores[] = {
        [CORE_UNKNOWN] = "", [CORE_TENSOR] = "TensorCore", [CORE_SPARSE] = "SparseCore"};
    Buffer *out = &side->reply;
    HloRows rows = hlo_rows(stats, &side->arena);
    VEC_KEEP_IF(&rows, row, !row->parent);
    if (rows.count) {
        json_open(out, '{');
    } else {
        reply_status(side, "NO_DATA", "The run has no HLO operators.");
        put_text(out, "guidance", "Run aggregate_xplane_events to see which events it has.");
    }

    double self_us = 0;
    json_open(json_key(out, "records"), '[');
    FOR_EACH (row, &rows) {
        self_us += microseconds(row->op->sums.self_ps);
        if (row - rows.at < LISTED_OPS) {
            put_hlo_row(side, stats, row);
            put_text(out, "core_type", "%s", cores[row->op->core_type]);
            put_text(out, "parent_op_name", "%s", "");
            json_close(out, '}');
        }
    }
    json_close(out, ']');

    json_bool(json_key(out, "truncated"), rows.count > LISTED_OPS);
    json_uint(json_key(out, "total_records"), rows.count);
    json_uint(json_key(out, "returned_records"), MIN(rows.count, (size_t)LISTED_OPS));
    json_uint(json_key(out, "top_level_records"), rows.count);
    put_rounded(out, "total_self_time_ms_all_records", self_us / 1e3, 1e4);
    json_close(out, '}');
}

static bool add_statistics(Diff *diff, Call *side, int which, Error *err)
{
    side->run.rules = RULES_2_24;
    const OpStats *stats = run_stats(&side->run, PART_RUN, err);
    if (!stats || !put_side_metrics(side, stats, err))
        return false;

    buffer_str(json_key(&diff->metrics, side_names[which]), buffer_view(&side->reply));
    side->reply.len = 0;
    put_operators(side, stats);
    buffer_str(json_key(&diff->operators, side_names[which]), buffer_view(&side->reply));
    return true;
}

static bool add_side(Diff *diff, int which, Error *err)
{
    Call *call = diff->call;
    Call side = {call->invocation, diff->sessions[which], .run.notices = call->run.notices};
    PathList files;
    bool ok = find_run_files(&side, RUN_AS_LATEST, &files, err);
    if (ok)
        run_open(&side.run, &files, option_flag(call, "bypass_cache"), call->run.notices);

    ok = ok && add_kernels(diff, &side, which, err) && add_statistics(diff, &side, which, err);
    buffer_free(&side.reply);
    run_close(&side.run);
    source_close(&side.source);
    arena_free(&side.arena);
    return ok;
}

/* ---- The reply ---- */

static double change_us(const Change *change)
{
    return round_to(change->us[OPTIMIZED] - change->us[BASELINE], 1e4);
}

static double change_percent(const Change *change)
{
    return change->us[BASELINE] > 0 ? round_to(change_us(change) / change->us[BASELINE] * 100, 100) : 0;
}

static uint64_t largest_first(const void *item)
{
    const Change *change = item;
    return sort_key_descending(fabs(change->us[OPTIMIZED] - change->us[BASELINE]));
}

static void put_markdown(Buffer *out, const Diff *diff)
{
    Buffer text = {0};
    const Change *total = &diff->total;
    buffer_printf(&text, "# Session Diff: `%s` vs `%s`\n\n", diff->sessions[BASELINE], diff->sessions[OPTIMIZED]);
    buffer_printf(&text, "- **Baseline Total Device Time**: %.2f us\n", total->us[BASELINE]);
    buffer_printf(&text, "- **Optimized Total Device Time**: %.2f us\n", total->us[OPTIMIZED]);
    buffer_printf(&text, "- **Delta**: %+.2f us (%+.2f%%)\n\n", change_us(total), change_percent(total));
    buffer_text(&text, "| Kernel | Baseline (us) | Optimized (us) | Delta (us) | Delta (%) |\n"
                       "| :--- | ---: | ---: | ---: | ---: |");
    FOR_EACH (kernel, &diff->kernels) {
        buffer_text(&text, "\n| `");
        put_markdown_cell(&text, kernel->name);
        buffer_printf(&text, "` | %.2f | %.2f | %+.2f | %+.2f%% |", kernel->us[BASELINE], kernel->us[OPTIMIZED],
                      change_us(kernel), change_percent(kernel));
    }

    json_untrusted(json_key(out, "markdown_summary"), buffer_view(&text));
    buffer_free(&text);
}

static void put_sides(Buffer *out, const char *key, const Buffer *members)
{
    json_open(json_key(out, key), '{');
    buffer_str(out, buffer_view(members));
    json_close(out, '}');
}

static void put_diff(Buffer *out, Diff *diff)
{
    VEC_SORT(&diff->kernels, largest_first);
    diff->kernels.count = MIN(diff->kernels.count, (size_t)LISTED_CHANGES);

    json_open(out, '{');
    put_text(out, "baseline_session_id", "%s", diff->sessions[BASELINE]);
    put_text(out, "optimized_session_id", "%s", diff->sessions[OPTIMIZED]);
    put_rounded(out, "baseline_total_device_duration_us", diff->total.us[BASELINE], 1e4);
    put_rounded(out, "optimized_total_device_duration_us", diff->total.us[OPTIMIZED], 1e4);
    json_double(json_key(out, "total_device_duration_delta_us"), change_us(&diff->total));
    json_double(json_key(out, "total_device_duration_delta_pct"), change_percent(&diff->total));

    json_open(json_key(out, "kernel_diffs"), '[');
    FOR_EACH (kernel, &diff->kernels) {
        json_open(out, '{');
        json_string(json_key(out, "kernel_name"), kernel->name);
        json_double(json_key(out, "baseline_duration_us"), kernel->us[BASELINE]);
        json_double(json_key(out, "optimized_duration_us"), kernel->us[OPTIMIZED]);
        json_double(json_key(out, "delta_duration_us"), change_us(kernel));
        json_double(json_key(out, "delta_percent"), change_percent(kernel));
        json_close(out, '}');
    }
    json_close(out, ']');

    put_sides(out, "kpi_metrics", &diff->metrics);
    put_sides(out, "hlo_stats", &diff->operators);
    put_markdown(out, diff);
    json_close(out, '}');
}

bool answer_session_diff(Call *call, Error *err)
{
    Diff diff = {call, .sessions = {call->session, option_run(call, "optimized_session_id")}};
    if (!diff.sessions[BASELINE] || !diff.sessions[OPTIMIZED])
        return error_set(err, STATUS_USAGE, "diff_sessions needs two runs");

    interner_init(&diff.names, &call->arena);
    bool ok = add_side(&diff, BASELINE, err) && add_side(&diff, OPTIMIZED, err);
    if (ok)
        put_diff(&call->reply, &diff);

    buffer_free(&diff.metrics);
    buffer_free(&diff.operators);
    return ok;
}
