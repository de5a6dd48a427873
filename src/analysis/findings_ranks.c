/* Findings about ranks that wait for each other. The slow rank is the one that waits least. */
#include "analysis/finder.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/op_names.h"
#include "base/sort.h"

/* Of the step: what a slow rank must cost, and above what it need not cost that steadily. */
#define SLOW_SHARE 0.03
#define GLARING_SHARE 0.15
#define EXPOSED_SHARE 0.10

/* Of the other ranks' bandwidth. */
#define SLOW_LINK_SHARE 0.7

/* Captures that lie further apart are of different runs. */
#define SAME_RUN_PS INT64_C(60000000000000)

enum { MOST_RANKS_NAMED = 8 };

typedef enum { LAG_NONE, LAG_HOST, LAG_DEVICE, LAG_WORK, LAG_LINK, LAG_CAUSES } LagCause;

typedef struct {
    LagCause cause;
    double cost_ps;
    uint32_t last_in;
    double late_out_ps; /* By how much it left collectives after all the others. */
} Lag;

typedef struct {
    Finder *finder;
    VEC(SortEntry) members; /* The devices that communicate, from the one that waits most. */
    const DeviceSummary *usual;
    Lag *lags; /* For each device. */
    size_t meetings;
    double usual_link_bytes_per_s;
} Job;

static double part_of(const DeviceSummary *device, TimePart part)
{
    return per_period(device, device->in_periods.parts[part]);
}

static const DeviceSummary *member_at(const Job *job, size_t position)
{
    return &job->finder->summary->devices.at[job->members.at[position].item];
}

/* Two runs in one folder have the same ranks twice, or lie far apart in time. */
static bool is_one_job(const Job *job)
{
    Map seen = {0};
    for (size_t i = 0; i < job->members.count; i++) {
        const DeviceSummary *device = member_at(job, i), *first = member_at(job, 0);
        uint64_t identity = key_of_pair((uint32_t)summary_rank(device), (uint32_t)device->number);
        if ((*map_at(&seen, job->finder->arena, identity))++ || device->span.start - first->span.end > SAME_RUN_PS ||
            first->span.start - device->span.end > SAME_RUN_PS)
            return false;
    }
    return job->members.count > 1;
}

static void count_meetings(Job *job)
{
    FOR_EACH (meeting, &job->finder->summary->meetings) {
        if (meeting->ranks < 2)
            continue;

        job->meetings++;
        job->lags[meeting->last_in].last_in++;
        if (meeting->is_symmetric)
            job->lags[meeting->last_out].late_out_ps += (double)(meeting->latest_end_ps - meeting->next_latest_end_ps);
    }
}

/* ---- Which ranks are slow ---- */

/* How much longer the usual rank waits than this one; 0 if that may be chance. Profilers start at different moments,
 * and the first collective absorbs that, so the first step alone proves nothing. */
static double lead_of(const Job *job, const DeviceSummary *device)
{
    const Period *periods = job->finder->summary->periods.at, *usual = periods + job->usual->first_period;
    const Period *usual_end = usual + job->usual->period_count;
    Arena scratch = {0};
    Samples leads = {0};
    for (const Period *own = periods + device->first_period;
         own < periods + device->first_period + device->period_count; own++) {
        while (usual < usual_end && usual->number < own->number)
            usual++;
        if (usual < usual_end && usual->number == own->number)
            *VEC_ADD(&scratch, &leads) =
                usual->parts[TIME_EXPOSED_COMMUNICATION] - own->parts[TIME_EXPOSED_COMMUNICATION],
                               usual++;
    }

    double first_ps = leads.count ? leads.at[0] : 0;
    Distribution later = distribution_of(leads.at + (leads.count > 1), leads.count - (leads.count > 1));
    double mean_ps = leads.count > 1 && first_ps < 2 * later.mean && first_ps > 0
                         ? (later.total + first_ps) / (double)leads.count
                         : later.mean;
    double error_ps = later.count > 1 ? sqrt(later.squares / (double)(later.count - 1) / (double)later.count) : 0;
    bool is_steady = later.count > 1 ? later.mean > error_ps * MAX(student_t_95(MIN(later.count - 1, 30)), 3)
                                     : leads.count > 1 && first_ps > later.mean / 2;
    arena_free(&scratch);

    if (!leads.count)
        mean_ps = part_of(job->usual, TIME_EXPOSED_COMMUNICATION) - part_of(device, TIME_EXPOSED_COMMUNICATION);
    double least_share = is_steady ? SLOW_SHARE : leads.count == 1 ? SLOW_SHARE * 2 : GLARING_SHARE;
    return mean_ps > job->finder->period_ps * least_share ? mean_ps : 0;
}

static double more_of(const Job *job, const DeviceSummary *device, TimePart part)
{
    return part_of(device, part) - part_of(job->usual, part);
}

/* A slow rank spends elsewhere the time that it does not wait. Otherwise its capture merely began later. */
static double confirmed_lead(const Job *job, const DeviceSummary *device)
{
    double lead_ps = lead_of(job, device);
    double more_ps =
        more_of(job, device, TIME_COMPUTE) + more_of(job, device, TIME_TRANSFER) + more_of(job, device, TIME_IDLE);
    return more_ps > lead_ps / 2 ? lead_ps : 0;
}

static bool has_other_work(const Job *job, const DeviceSummary *device)
{
    double own = per_period(device, (double)device->period_ops),
           usual = per_period(job->usual, (double)job->usual->period_ops);
    return own != 0 && usual != 0 &&
           (fabs(own - usual) > usual * 0.05 || device->shapes_hash != job->usual->shapes_hash);
}

static LagCause cause_of_lead(const Job *job, const DeviceSummary *device)
{
    if (more_of(job, device, TIME_IDLE) + more_of(job, device, TIME_TRANSFER) >= more_of(job, device, TIME_COMPUTE))
        return LAG_HOST;
    return has_other_work(job, device) || !device->period_ops ? LAG_WORK : LAG_DEVICE;
}

static bool shares_its_clock(const Job *job, const DeviceSummary *device)
{
    for (size_t i = 0; i < job->members.count; i++)
        if (member_at(job, i) != device && device->host && member_at(job, i)->host == device->host)
            return true;
    return false;
}

static bool has_slow_link(const Job *job, const DeviceSummary *device)
{
    return device->worst_link_bytes_per_s > 0 &&
           device->worst_link_bytes_per_s < job->usual_link_bytes_per_s * SLOW_LINK_SHARE;
}

/* A slow link shows in its own bandwidth, where the profiler records that; or else its rank leaves collectives last. */
static double link_cost(const Job *job, const DeviceSummary *device, const Lag *lag)
{
    double exposed_ps =
        MIN(part_of(device, TIME_EXPOSED_COMMUNICATION), part_of(job->usual, TIME_EXPOSED_COMMUNICATION));
    if (has_slow_link(job, device))
        return exposed_ps * (1 - device->worst_link_bytes_per_s / job->usual_link_bytes_per_s);

    double late_ps = per_period(device, lag->late_out_ps);
    bool stands_out =
        late_ps > part_of(device, TIME_COMMUNICATION) * 0.25 && late_ps > job->finder->period_ps * SLOW_SHARE * 2;
    return stands_out && shares_its_clock(job, device) ? MIN(late_ps, part_of(device, TIME_EXPOSED_COMMUNICATION)) : 0;
}

static void judge_members(Job *job)
{
    Samples rates = {0};
    for (size_t i = 0; i < job->members.count; i++)
        if (member_at(job, i)->link_bytes_per_s > 0)
            *VEC_ADD(job->finder->arena, &rates) = member_at(job, i)->best_link_bytes_per_s;
    job->usual_link_bytes_per_s = DISTRIBUTION_OF(&rates).p50;

    for (size_t i = 0; i < job->members.count; i++) {
        const DeviceSummary *device = member_at(job, i);
        Lag *lag = &job->lags[job->members.at[i].item];
        double lead_ps = confirmed_lead(job, device), link_ps = link_cost(job, device, lag);
        lag->cost_ps = MAX(lead_ps, link_ps);
        if (lag->cost_ps > job->finder->period_ps * SLOW_SHARE)
            lag->cause = lead_ps >= link_ps ? cause_of_lead(job, device) : LAG_LINK;
    }
}

/* ---- Saying why ---- */

static const char *say_host_lag(const Job *job, const DeviceSummary *device, const StallTotal **worst)
{
    Finder *finder = job->finder;
    const StallTotal *stalls = finder->summary->stalls.at + device->first_stall;
    double most_ps = 0;
    for (const StallTotal *own = stalls; own < stalls + device->stall_count; own++) {
        const StallTotal *usual = device_stall(finder->summary, job->usual, own->cause, own->subject);
        double more_ps = per_period(device, own->idle_ps) - (usual ? per_period(job->usual, usual->idle_ps) : 0);
        *worst = more_ps > most_ps && device->has_host && own->cause != KIND_WAITING ? own : *worst;
        most_ps = MAX(most_ps, more_ps);
    }

    return SAY(finder, "Its host is the cause: its device idles %s against %s%s.",
               say_time(finder, part_of(device, TIME_IDLE)), say_time(finder, part_of(job->usual, TIME_IDLE)),
               *worst ? SAY(finder, ", %s of it spent in %s", say_time(finder, per_period(device, (*worst)->idle_ps)),
                            say_stall(finder, *worst))
                      : "");
}

static const char *say_compute_lag(const Job *job, const DeviceSummary *device, LagCause cause)
{
    Finder *finder = job->finder;
    const DeviceSummary *usual = job->usual;
    const char *times = SAY(finder, "%s against %s", say_time(finder, part_of(device, TIME_COMPUTE)),
                            say_time(finder, part_of(usual, TIME_COMPUTE)));
    if (cause == LAG_WORK)
        return SAY(finder, "It has more work: it computes for %s, with other operators or shapes.", times);

    bool is_clocked_down = device->clock_mhz > 0 && device->clock_mhz < usual->clock_mhz * 0.98;
    return SAY(finder, "Its device is the cause: the same operators take %s%s.", times,
               is_clocked_down
                   ? SAY(finder, ", at a clock of %.0f against %.0f MHz", device->clock_mhz, usual->clock_mhz)
                   : "");
}

static const char *say_link_lag(const Job *job, const DeviceSummary *device, const Lag *lag)
{
    Finder *finder = job->finder;
    if (has_slow_link(job, device))
        return SAY(finder,
                   "Its link is the cause: it exchanges %.1f GB/s with rank %" PRId64
                   " of its group, where other links reach %.1f.",
                   device->worst_link_bytes_per_s / 1e9, device->worst_link_peer, job->usual_link_bytes_per_s / 1e9);
    return SAY(finder, "Its link is the likely cause: it leaves collectives %s%s after all the others.",
               say_time(finder, per_period(device, lag->late_out_ps)), finder->per);
}

static const char *say_others(const Job *job, uint32_t worst)
{
    const Summary *summary = job->finder->summary;
    const char *list = "";
    size_t count = 0;
    for (uint32_t i = 0; i < summary->devices.count; i++)
        if (i != worst && job->lags[i].cause == job->lags[worst].cause && job->lags[i].cause != LAG_LINK &&
            count++ < MOST_RANKS_NAMED)
            list = SAY(job->finder, "%s%s%" PRId64, list, *list ? ", " : "", summary_rank(&summary->devices.at[i]));

    const char *more = count > MOST_RANKS_NAMED ? SAY(job->finder, " and %zu more", count - MOST_RANKS_NAMED) : "";
    return count ? SAY(job->finder, " Likewise rank%s %s%s.", count > 1 ? "s" : "", list, more) : "";
}

static void add_slow_rank(const Job *job, uint32_t row)
{
    static const char *const words[LAG_CAUSES] = {"", "host", "device", "work", "link"};
    static const char *const advice[LAG_CAUSES] = {
        [LAG_HOST] = "Check that host's load, CPU affinity and storage. --rank shows this rank's findings.",
        [LAG_DEVICE] = "Check that device's temperature and power limit, and whether another process shares it.",
        [LAG_WORK] = "Balance the ranks: even out their batches and sequence lengths, or move layers between stages.",
        [LAG_LINK] = "Check that rank's cables, ports and error counters, and run a bandwidth test on it.",
    };

    Finder *finder = job->finder;
    const DeviceSummary *device = &finder->summary->devices.at[row];
    const Lag *lag = &job->lags[row];
    const StallTotal *stall = NULL;
    const char *why = lag->cause == LAG_HOST   ? say_host_lag(job, device, &stall)
                      : lag->cause == LAG_LINK ? say_link_lag(job, device, lag)
                                               : say_compute_lag(job, device, lag->cause);
    const char *last = lag->last_in ? SAY(finder, "It arrives last at %" PRIu32 " of %zu collectives, and t",
                                          lag->last_in, job->meetings)
                                    : "T";
    const char *waits = lag->cause == LAG_LINK ? ""
                                               : SAY(finder, "%she others wait %s%s longer. ", last,
                                                     say_time(finder, lag->cost_ps), finder->per);
    const Period *period = &finder->summary->periods.at[device->first_period + device->period_count / 2];

    finder_add(
        finder,
        (Problem){PROBLEM_SLOW_RANK, SAY(finder, "rank %" PRId64, summary_rank(device)), words[lag->cause],
                  lag->cost_ps, .evidence = SAY(finder, "%s%s%s", waits, why, say_others(job, row)),
                  .advice = stall && stall->subject
                                ? SAY(finder, "%s See why only this rank is slow there.", advice_for_stall(stall))
                                : advice[lag->cause],
                  .sql = lag->cause == LAG_LINK && has_slow_link(job, device)
                             ? "SELECT device_id, peer_rank, bytes * 1e3 / busy_ps AS gb_per_s FROM links WHERE "
                               "busy_ps ORDER BY 3"
                             : "SELECT rank, sum(wait_ps) / 1e9 AS waited_ms, sum(rank = last_rank) AS was_last FROM "
                               "collectives GROUP BY 1 ORDER BY 2",
                  .device = device, .window = stall ? stall->longest : (Interval){period->start_ps, period->end_ps}});
}

/* Both ends of a slow link see it, and the one whose other links are slow too is at fault. */
static bool is_worse(const Job *job, uint32_t row, uint32_t other)
{
    const DeviceSummary *devices = job->finder->summary->devices.at;
    if (job->lags[row].cause == LAG_LINK && devices[row].link_bytes_per_s > 0)
        return devices[row].link_bytes_per_s < devices[other].link_bytes_per_s;
    return job->lags[row].cost_ps > job->lags[other].cost_ps;
}

void find_slow_ranks(Finder *finder)
{
    const Summary *summary = finder->summary;
    Job job = {finder, .lags = ARENA_ARRAY(finder->arena, Lag, summary->devices.count)};
    for (uint32_t i = 0; i < summary->devices.count; i++)
        if (part_of(&summary->devices.at[i], TIME_COMMUNICATION) > 0)
            *VEC_ADD(finder->arena, &job.members) =
                (SortEntry){sort_key_descending(part_of(&summary->devices.at[i], TIME_EXPOSED_COMMUNICATION)), i};
    sort_entries(job.members.at, job.members.count);
    if (!(finder->is_one_job = is_one_job(&job)))
        return;

    job.usual = member_at(&job, (job.members.count - 1) / 3);
    count_meetings(&job);
    judge_members(&job);

    for (LagCause cause = LAG_HOST; cause < LAG_CAUSES; cause++) {
        uint32_t worst = NO_ROW;
        for (uint32_t i = 0; i < summary->devices.count; i++) {
            worst = job.lags[i].cause == cause && (worst == NO_ROW || is_worse(&job, i, worst)) ? i : worst;
            finder->is_slow[i] |= job.lags[i].cause == cause && cause != LAG_LINK;
        }
        if (worst != NO_ROW)
            add_slow_rank(&job, worst);
    }
}

/* ---- Communication that all ranks wait for ---- */

static double exposed_cost(const Finder *finder, const DeviceSummary *device, const void *context)
{
    (void)finder, (void)context;
    return per_period(device, device->critical_communication_ps);
}

static const char *say_waiting(Finder *finder, double *share)
{
    double total_ps = 0, transfer_ps = 0;
    FOR_EACH (meeting, &finder->summary->meetings) {
        total_ps += meeting->ranks > 1 ? meeting->total_ps : 0;
        transfer_ps += meeting->ranks > 1 ? (double)meeting->shortest_ps * meeting->ranks : 0;
    }

    *share = total_ps > 0 && finder->is_one_job ? 1 - transfer_ps / total_ps : 0;
    if (!finder->is_one_job)
        return " The other ranks' profiles would tell waiting from transferring.";
    return *share < 0.1 ? ""
                        : SAY(finder, " %.0f%% of the time in collectives is waiting for the last rank.", *share * 100);
}

void find_exposed_communication(Finder *finder)
{
    const DeviceSummary *device = typical_device(finder, exposed_cost, NULL);
    const Series *worst = NULL;
    FOR_EACH (series, &finder->summary->series)
        if (series->side == SIDE_DEVICE && series->category == CATEGORY_COMMUNICATION &&
            (!worst || series->critical_ps > worst->critical_ps))
            worst = series;
    if (!device || !worst)
        return;

    /* What a slow rank costs is not counted twice. */
    double slow_ps = 0, waiting_share;
    FOR_EACH (problem, &finder->problems)
        slow_ps = MAX(slow_ps, problem->cost_ps);
    double cost_ps = MIN(exposed_cost(finder, device, NULL), part_of(device, TIME_EXPOSED_COMMUNICATION) - slow_ps);
    if (cost_ps <= finder->period_ps * EXPOSED_SHARE)
        return;

    const char *waiting = say_waiting(finder, &waiting_share);
    double hidden =
        1 - device->in_periods.parts[TIME_EXPOSED_COMMUNICATION] / device->in_periods.parts[TIME_COMMUNICATION];
    finder_add(finder,
               (Problem){PROBLEM_EXPOSED_COMMUNICATION, say_text(finder, worst->name), .cost_ps = cost_ps,
                         .evidence =
                             SAY(finder,
                                 "Compute waits %s%s for collectives%s, most for %s, and hides %.0f%% of their time.%s",
                                 say_time(finder, cost_ps), finder->per, slow_ps > 0 ? " apart from the slow rank" : "",
                                 say_text(finder, worst->name), hidden * 100, slow_ps > 0 ? "" : waiting),
                         .advice = waiting_share > 0.5 && slow_ps == 0
                                       ? "Ranks take turns being late. Even out their batches, and have them collect "
                                         "garbage and log in the same step."
                                       : "Overlap them with compute by starting them earlier or in smaller buckets; or "
                                         "send less, in 16 bits or less often.",
                         .sql = SAY(finder,
                                    "SELECT sum(exposed_ps) / %" PRIu32
                                    "e9 AS ms FROM critical_path JOIN ops o ON o.id = op_id WHERE kind = "
                                    "'communication' AND o.device_id = %" PRIu32 "%s",
                                    device->period_count, device->id, say_sql_steps(finder, "step")),
                         .device = &finder->summary->devices.at[worst->device], .window = worst->longest});
}
