/* smart_suggestion. XProf's open release applies one rule: TPU cores that wait long at barriers. */
#include <math.h>
#include <stdlib.h>

#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/operators.h"
#include "export/xprof/tools.h"
#include "import/xplane/groups.h"

#define HIGH_BARRIER_PERCENT 10
#define SHORT_STEP_RATIO 0.01
enum { EMPTY_BARRIER_PS = 1250, FEWEST_HOSTS_TO_COMPARE = 3 };

/* The part of one step that one core spent at barriers. */
typedef struct {
    int64_t group;
    uint64_t step_ps;
    double share;
} Wait;

typedef VEC(Wait) Waits;

typedef struct {
    Str name;
    double percent;
} HostWait;

typedef struct {
    Arena *arena;
    double share_sum;
    size_t share_count;
    VEC(HostWait) hosts;
} Barriers;

static bool is_barrier(const XKind *kind)
{
    return str_find(kind->name, "barrier-cores");
}

static bool has_barriers(const XPlane *plane)
{
    FOR_EACH (kind, &plane->kinds)
        if (is_barrier(kind))
            return true;
    return false;
}

static void add_core(Arena *arena, const XSpace *space, const XPlane *plane, Waits *waits)
{
    Map numbers = {0};
    size_t first = waits->count;
    FOR_EACH (step, xplane_steps(space, plane)) {
        size_t at = first + map_number(&numbers, arena, (uint32_t)step->group);
        if (at == waits->count)
            *VEC_ADD(arena, waits) = (Wait){.group = step->group};
        waits->at[at].step_ps = MAX(waits->at[at].step_ps, span_length(step->on_device));
    }

    FOR_EACH (line, &plane->lines) {
        FOR_EACH_EVENT (event, space, line) {
            uint32_t number = map_find_number(&numbers, (uint32_t)event->group);
            if (!(event->flags & EVENT_HAS_GROUP) || number == UINT32_MAX || !is_barrier(xevent_kind(plane, event)))
                continue;

            XStats stats;
            xevent_stats(&stats, plane, event);
            uint64_t duration_ps = stat_integer(&stats, STAT_DEVICE_DURATION);
            Wait *wait = &waits->at[first + number];
            if (duration_ps != EMPTY_BARRIER_PS)
                wait->share += safe_divide((double)duration_ps, (double)wait->step_ps);
        }
    }
}

/* The profile cuts into its first and last step. Of two steps, only one that is a mere sliver is dropped. */
static void drop_cut_steps(Waits *waits)
{
    Wait first = waits->at[0], last = *VEC_LAST(waits);
    bool has_middle = false;
    FOR_EACH (wait, waits)
        has_middle |= wait->group != first.group && wait->group != last.group;

    bool are_two = first.group != last.group;
    bool drops_first = has_middle || (are_two && (double)first.step_ps < SHORT_STEP_RATIO * (double)last.step_ps);
    bool drops_last = has_middle || (are_two && (double)last.step_ps < SHORT_STEP_RATIO * (double)first.step_ps);
    VEC_KEEP_IF(waits, wait,
                !(drops_first && wait->group == first.group) && !(drops_last && wait->group == last.group));
}

/* Each step counts the same, however many cores took part in it. */
static double mean_of_steps(const Waits *waits)
{
    double sum = 0, steps = 0;
    for (size_t i = 0; i < waits->count; steps++) {
        double of_step = 0, cores = 0;
        for (int64_t group = waits->at[i].group; i < waits->count && waits->at[i].group == group; i++, cores++)
            of_step += waits->at[i].share;
        sum += of_step / cores;
    }
    return safe_divide(sum, steps);
}

static Waits find_waits(Arena *arena, XSpace *space)
{
    Waits waits = {0};
    FOR_EACH (plane, &space->planes) {
        if (plane->role < PLANE_TENSOR_CORE)
            continue;

        xplane_open(space, plane);
        if (!has_barriers(plane))
            continue;
        if (!space->groups) {
            xspace_decode(space, DECODE_ALL);
            xspace_group(space);
            xspace_find_device_steps(space);
        }
        add_core(arena, space, plane, &waits);
    }

    VEC_KEEP_IF(&waits, wait, wait->share > 0);
    VEC_SORT_BY(&waits, group);
    return waits;
}

static void add_host(void *context, XSpace *space)
{
    Barriers *barriers = context;
    Waits waits = find_waits(barriers->arena, space);
    if (!waits.count)
        return;

    drop_cut_steps(&waits);
    FOR_EACH (wait, &waits)
        barriers->share_sum += wait->share;
    barriers->share_count += waits.count;

    HostWait host = {str_of(arena_copy(barriers->arena, xspace_hostname(space))), mean_of_steps(&waits) * 100};
    if (space->file.hostnames.count)
        *VEC_ADD(barriers->arena, &barriers->hosts) = host;
}

/* ---- Hosts that stand out ---- */

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median distance of the hosts from `centre`. Of two in the middle it takes the higher. */
static double median_distance(const Barriers *barriers, double centre)
{
    double *distances = ARENA_ARRAY(barriers->arena, double, barriers->hosts.count);
    for (size_t i = 0; i < barriers->hosts.count; i++)
        distances[i] = fabs(barriers->hosts.at[i].percent - centre);

    qsort(distances, barriers->hosts.count, sizeof *distances, compare_reals);
    return distances[barriers->hosts.count / 2];
}

/* By the modified z-score of Iglewicz and Hoaglin. */
static bool stands_out(double distance, double usual_distance)
{
    return usual_distance == 0 ? distance > 1e-6 : 0.6745 * distance / MAX(usual_distance, 0.1) > 3.5;
}

static void add_odd_hosts(Buffer *out, const Barriers *barriers)
{
    if (barriers->hosts.count < FEWEST_HOSTS_TO_COMPARE)
        return;

    double median = median_distance(barriers, 0), usual_distance = median_distance(barriers, median);
    FOR_EACH (host, &barriers->hosts) {
        if (!stands_out(fabs(host->percent - median), usual_distance))
            continue;

        buffer_text(out, "<li><b>");
        add_html(out, host->name);
        buffer_printf(out, "</b> waits for %.1f%% of a step, much %s than the other hosts.</li>", host->percent,
                      host->percent < median ? "less" : "more");
    }
}

static void add_suggestion(Buffer *out, const Barriers *barriers, double percent)
{
    Buffer text = {0};
    buffer_printf(&text,
                  "<p>TPU cores spend <b>%.1f%%</b> of a step in <b>barrier-cores</b>, waiting for each other.</p>",
                  percent);
    buffer_text(&text, "<ul>");
    add_odd_hosts(&text, barriers);
    buffer_text(&text, "<li>The host that waits least arrives last. Look at its input pipeline and its share of the "
                       "work.</li><li>If all wait alike, look at the size of the collectives and at the network."
                       "</li></ul>");

    buffer_text(out, "{\"ruleName\":\"BarrierCoresRule\",");
    proto_string(json_key(out, "suggestionText"), buffer_view(&text));
    json_close(out, '}');
    buffer_free(&text);
}

bool smart_suggestion_tool(ToolCall *call, Error *err)
{
    Barriers barriers = {.arena = call->arena};
    if (!run_each_space(call->run, add_host, &barriers, err))
        return false;

    double percent = safe_divide(barriers.share_sum, (double)barriers.share_count) * 100;
    buffer_text(&call->body, "{\"suggestions\":[");
    if (percent >= HIGH_BARRIER_PERCENT)
        add_suggestion(&call->body, &barriers, percent);
    json_finish(&call->body);
    buffer_text(&call->body, "]}");
    return true;
}
