/* Reads a capture: the host and every device at once, then the joins, a device at a time. */
#include "base/pool.h"
#include "base/progress.h"
#include "base/sort.h"
#include "import/msprof/cpu_collectives.h"
#include "import/msprof/host.h"

typedef struct {
    Msprof *capture;
    Notices *notices;
    DecodeSettings settings;
    DeviceLog *logs; /* One for each device. */
} Job;

void msprof_init(Msprof *capture)
{
    static const char *const words[WORD_COUNT] = {
        [WORD_NA] = "N/A",
        [WORD_ZERO] = "0",
        [WORD_UNKNOWN] = "UNKNOWN",
        [WORD_YES] = "YES",
        [WORD_NO] = "NO",
        [WORD_STATIC] = "static",
        [WORD_DYNAMIC] = "dynamic",
        [WORD_FFTS_PLUS] = "FFTS_PLUS",
        [WORD_MEMCPY_ASYNC] = "MEMCPY_ASYNC",
        [WORD_MSTX] = "MsTx",
    };

    *capture = (Msprof){0};
    interner_init(&capture->strings, &capture->arena);
    for (size_t word = WORD_NA; word < WORD_COUNT; word++)
        intern_text(&capture->strings, words[word]);
    capture->rank = -1;
    capture->layout.path = "";
    *VEC_ADD(&capture->arena, &capture->unit_counters) = (UnitCounters){0};
}

static void survey_folder(Msprof *capture, const MsprofFolder *folder, Notices *notices)
{
    if (!folder->has_data)
        notice(notices, NOTICE_DAMAGE, path_join(&capture->arena, folder->path, "data"),
               "missing or empty: nothing from the %s was saved", folder->device == MSPROF_HOST ? "host" : "device");

    FOR_EACH (path, &folder->undecoded)
        notice(notices, NOTICE_WARNING, *path, "skipped: anyprof does not decode this kind of file");

    for (size_t kind = 0; kind < RAW_KIND_COUNT; kind++)
        FOR_EACH (slice, &folder->series[kind])
            progress_expect(slice->stored_size);
}

static bool uses_expanded_ids(const MsprofFolder *host, Notices *notices)
{
    bool expanded = false;
    Records records = records_open(host, RAW_ID_ENCODING, notices);
    for (const uint8_t *record; (record = records_next(&records));)
        expanded = record[24] == 1;
    return expanded;
}

static void prepare_logs(Job *job)
{
    Msprof *capture = job->capture;
    bool expanded_ids = uses_expanded_ids(&capture->layout.host, job->notices);
    job->logs = ARENA_ARRAY(&capture->arena, DeviceLog, capture->devices.count);

    for (size_t i = 0; i < capture->devices.count; i++) {
        job->logs[i] = (DeviceLog){
            .folder = &capture->layout.devices.at[i],
            .device = &capture->devices.at[i],
            .settings = &job->settings,
            .notices = job->notices,
            .chip = capture->chip,
            .has_batches = capture->has_batches,
            .encoding = chip_is_950(capture->chip) ? IDS_WIDE
                        : expanded_ids             ? IDS_EXPANDED
                                                   : IDS_CLASSIC,
        };
        survey_folder(capture, job->logs[i].folder, job->notices);
    }
}

static void read_side(void *context, size_t index)
{
    Job *job = context;
    if (index == 0)
        host_read(job->capture, job->notices);
    else if (job->logs[index - 1].device->has_clock)
        runs_read(&job->logs[index - 1]);
}

static void read_or_skip_counters(Msprof *capture, DeviceLog *log, const MsprofOptions *options)
{
    static const RawKind kinds[] = {RAW_STARS_COUNTERS, RAW_HWTS_COUNTERS};
    if (log->settings->counters_by_task && !options->skip_counters) {
        counters_read(capture, log);
        return;
    }

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (log->settings->counters_by_task)
            records_check_sizes(log->folder, kinds[i], log->notices);
        else
            records_report_unread(log->folder, kinds[i], "anyprof does not decode sample-based counters", log->notices);
    }
}

static void join_device(Msprof *capture, DeviceLog *log, const MsprofOptions *options)
{
    join_launches(capture, log);
    power_read(capture, log);
    memory_use_read(capture, log);
    l2_cache_read(capture, log);
    ServerLog server = ai_cpu_read(capture, log);
    read_or_skip_counters(capture, log, options);
    join_publish(capture, log);
    collectives_build(capture, log);
    cpu_collectives_build(capture, log, &server);
    steps_build(capture, log);
    device_marks_build(capture, log);
}

static bool has_task_log(const MsprofFolder *folder)
{
    return folder->series[RAW_STARS].count || folder->series[RAW_HWTS].count || folder->series[RAW_HWTS_VECTOR].count;
}

static void report_device_without_log(Job *job, uint16_t device)
{
    Msprof *capture = job->capture;
    FOR_EACH (folder, &capture->layout.devices) {
        if (folder->device == device && folder->has_data && !has_task_log(folder))
            notice(job->notices, NOTICE_DAMAGE, folder->path, "has no %s file, although the host launched tasks there",
                   chip_has_stars(capture->chip) ? "stars_soc" : "hwts");
        if (folder->device == device)
            return;
    }
    notice(job->notices, NOTICE_DAMAGE, arena_printf(&capture->arena, "%s/device_%u", capture->layout.path, device),
           "missing, although the host launched operators there");
}

/* A whole file or folder can vanish without a trace, except in what the other side recorded. */
static void report_missing_sides(Job *job)
{
    Msprof *capture = job->capture;
    const MsprofFolder *host = &capture->layout.host;
    if (!capture->devices.count)
        notice(job->notices, NOTICE_DAMAGE, capture->layout.path,
               "has no device_N folder: nothing from a device was saved");
    if (host->has_data && host->series[RAW_TASK_TRACK].count && !host->series[RAW_TYPE_DICTIONARY].count)
        notice(job->notices, NOTICE_DAMAGE, host->path,
               "has no type_info_dic file, so calls and tasks show as numbers");

    Map seen = {0};
    FOR_EACH (launch, &capture->launches)
        if (launch->op != NONE && !(*map_at(&seen, &capture->arena, launch->device))++)
            report_device_without_log(job, launch->device);
}

static void read_records(Job *job, const MsprofOptions *options)
{
    Msprof *capture = job->capture;
    survey_folder(capture, &capture->layout.host, job->notices);
    prepare_logs(job);
    parallel_for(1 + capture->devices.count, read_side, job);
    report_missing_sides(job);
    samplers_read(capture, job->logs, &job->settings, job->notices);

    for (DeviceLog *log = job->logs; log < job->logs + capture->devices.count; log++) {
        if (log->device->has_clock)
            join_device(capture, log, options);
        arena_free(&log->arena);
    }
}

bool msprof_read(Msprof *capture, const char *path, const MsprofOptions *options, Notices *notices, Error *err)
{
    Job job = {.capture = capture, .notices = notices};
    msprof_init(capture);
    bool ok = msprof_list(&capture->arena, path, &capture->layout, err) &&
              metadata_read(capture, &job.settings, notices, err);
    if (ok)
        read_records(&job, options);

    arena_free(&job.settings.arena);
    return ok;
}

void msprof_free(Msprof *capture)
{
    for (size_t kind = 0; kind < SAMPLER_COUNT; kind++)
        arena_free(&capture->samples[kind].arena);
    arena_free(&capture->arena);
}

/* Connections count the calls, and the few that were dropped came first. So the row is usually the lowest possible. */
uint32_t msprof_find_call(const Msprof *capture, uint32_t connection)
{
    const Call *calls = capture->calls.at;
    size_t count = capture->calls.count;
    if (!count || connection > calls[count - 1].connection)
        return NONE;

    size_t dropped = calls[count - 1].connection - count, lowest = connection > dropped ? connection - dropped - 1 : 0;
    size_t offset = 0;
    if (calls[lowest].connection != connection)
        PARTITION_POINT(offset, MIN(count, connection) - lowest, i, calls[lowest + i].connection < connection);
    return lowest + offset < count && calls[lowest + offset].connection == connection ? (uint32_t)(lowest + offset)
                                                                                      : NONE;
}
