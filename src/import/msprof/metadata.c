#include "import/msprof/metadata.h"

#include "base/number.h"
#include "base/text.h"
#include "import/msprof/records.h"

#define LARGEST_FILE (16 * MIB)

/* What msprof assumes when a capture has no end. */
#define ASSUMED_LENGTH_NS (INT64_C(30) * 60 * 1000000000)

/* One moment on two clocks. */
typedef struct {
    bool known;
    uint64_t monotonic_ns, ticks, ticks_late;
} StartLog;

typedef struct Metadata {
    const MsprofFolder *folder;
    const Json *info, *sample, *start, *end;
    StartLog host_log, device_log;
    const struct Metadata *other; /* The host for a device, and the first device for the host. */
} Metadata;

typedef struct {
    Arena arena;
    Notices *notices;
    const MsprofFolder *folder;
} Reader;

/* Returns the path, or NULL after reporting that the file is missing. */
static const char *read_file(Reader *reader, const char *name, Str *text, bool *is_whole)
{
    const char *path = msprof_metadata_path(&reader->arena, reader->folder, name);
    if (!path) {
        const char *expected = path_join(&reader->arena, reader->folder->path, name);
        if (reader->folder->device != MSPROF_HOST && strcmp(name, "sample.json") != 0)
            expected = arena_printf(&reader->arena, "%s.%d", expected, reader->folder->device);

        bool is_end = strcmp(name, "end_info") == 0;
        notice(reader->notices, NOTICE_DAMAGE, expected,
               is_end ? "missing: collection did not end normally" : "missing");
        return NULL;
    }

    Error err;
    bool readable = input_read_all(&reader->arena, path, LARGEST_FILE, text, &err);
    if (!readable)
        notice_error(reader->notices, path, "", &err);
    *is_whole = readable && !report_if_cut(path, text->len, reader->notices);
    return path;
}

static const Json *read_json(Reader *reader, const char *name)
{
    Str text;
    bool is_whole;
    const char *path = read_file(reader, name, &text, &is_whole);

    const Json *root = NULL;
    Error err;
    if (path && !json_parse(&reader->arena, text, &root, &err) && is_whole)
        notice_error(reader->notices, path, "", &err);
    return root;
}

/* Lines of "key: value". */
static StartLog read_start_log(Reader *reader, const char *name)
{
    Str text;
    bool is_whole, has_time = false, has_ticks = false;
    const char *path = read_file(reader, name, &text, &is_whole);
    StartLog log = {0};
    if (!path)
        return log;

    is_whole = is_whole && (str_ends_with(text, "\n") || msprof_recorded_size(path));
    for (text = without_byte_order_mark(text); is_whole ? text.len > 0 : str_find(text, "\n") != NULL;) {
        Str value = str_split(&text, '\n'), key = str_trim(str_split(&value, ':'));
        if (str_is(key, "clock_monotonic_raw"))
            has_time = str_to_u64(str_trim(value), &log.monotonic_ns) && log.monotonic_ns < LONGEST_UPTIME_NS;
        else if (str_is(key, "cntvct"))
            has_ticks = str_to_u64(str_trim(value), &log.ticks);
        else if (str_is(key, "cntvct_diff"))
            str_to_u64(str_trim(value), &log.ticks_late);
    }

    log.known = has_time && has_ticks;
    if (!log.known)
        notice(reader->notices, NOTICE_DAMAGE, path, "lacks clock_monotonic_raw or cntvct");
    return log;
}

static Metadata read_folder(Reader *reader, const MsprofFolder *folder)
{
    Metadata metadata = {.folder = folder};
    reader->folder = folder;
    if (!folder->exists)
        return metadata;

    metadata.info = read_json(reader, "info.json");
    metadata.sample = read_json(reader, "sample.json");
    metadata.start = read_json(reader, "start_info");
    metadata.end = read_json(reader, "end_info");
    metadata.host_log = read_start_log(reader, "host_start.log");
    if (folder->device != MSPROF_HOST)
        metadata.device_log = read_start_log(reader, "dev_start.log");
    return metadata;
}

static const Json *info_value(const Metadata *metadata, const char *key)
{
    const Json *own = json_get(metadata->info, key);
    return own ? own : json_get(metadata->other->info, key);
}

static const Json *setting(const Metadata *metadata, const char *key)
{
    const Json *own = json_get(metadata->sample, key);
    return own ? own : json_get(metadata->other->sample, key);
}

static double frequency_or_zero(const Json *value)
{
    double mhz = json_real(value, 0);
    return mhz >= 1e-3 && mhz <= 1e6 ? mhz : 0;
}

/* 0 when host records hold nanoseconds; negative when that is not known either. */
static double host_mhz(const Metadata *metadata)
{
    const Json *frequency = json_get(json_first(json_get(metadata->info, "CPU")), "Frequency");
    if (!frequency)
        frequency = json_get(json_first(json_get(metadata->other->info, "CPU")), "Frequency");

    double mhz = frequency_or_zero(frequency);
    return !frequency ? -1 : mhz == 1000 ? 0 : mhz;
}

static bool read_unix_ns(const Json *microseconds, int64_t *unix_ns)
{
    int64_t us = json_integer(microseconds, -1);
    if (us < 0 || us > LONGEST_UPTIME_NS / 1000)
        return false;
    *unix_ns = us * 1000;
    return true;
}

static bool read_start(const Json *start, int64_t *start_ns, int64_t *to_unix_ns)
{
    int64_t monotonic_ns = json_integer(json_get(start, "clockMonotonicRaw"), -1);
    if (monotonic_ns < 0 || monotonic_ns > LONGEST_UPTIME_NS ||
        !read_unix_ns(json_get(start, "collectionTimeBegin"), start_ns))
        return false;
    *to_unix_ns = *start_ns - monotonic_ns;
    return true;
}

/* The host's clock as this folder recorded it, and when collection began. */
static bool read_host_clock(const Metadata *metadata, Clock *clock, int64_t *start_ns)
{
    const StartLog *log = metadata->host_log.known ? &metadata->host_log : &metadata->other->host_log;
    *clock = (Clock){.mhz = host_mhz(metadata), .ticks = log->ticks};

    double late_ns = (double)log->ticks_late * 1000 / (clock->mhz > 0 ? clock->mhz : 1000);
    clock->monotonic_ns = (int64_t)log->monotonic_ns + truncate_to_int(MIN(late_ns, 1e15));

    return log->known && clock->mhz >= 0 &&
           (read_start(metadata->start, start_ns, &clock->to_unix_ns) ||
            read_start(metadata->other->start, start_ns, &clock->to_unix_ns));
}

static bool read_end(const Metadata *metadata, int64_t start_ns, int64_t *end_ns)
{
    *end_ns = start_ns + ASSUMED_LENGTH_NS;
    return read_unix_ns(json_get(metadata->end, "collectionTimeEnd"), end_ns);
}

static int64_t core_count(const Json *value)
{
    int64_t count = json_integer(value, 0);
    return count > 0 && count <= UINT16_MAX ? count : 0;
}

static AscendDevice describe_device(Msprof *capture, const Metadata *metadata, Notices *notices)
{
    const Json *chip = json_first(json_get(metadata->info, "DeviceInfo"));
    AscendDevice device = {
        .number = metadata->folder->device,
        .pid = (uint32_t)json_integer(info_value(metadata, "pid"), 0),
        .label = intern_text(&capture->strings, arena_printf(&capture->arena, "NPU:%d", metadata->folder->device)),
        .nominal_mhz = frequency_or_zero(json_get(chip, "aic_frequency")),
        .cores = {core_count(json_get(chip, "ai_core_num")), core_count(json_get(chip, "aiv_num"))},
    };

    bool has_host_clock = read_host_clock(metadata, &device.clock, &device.start_ns);
    device.clock.mhz = frequency_or_zero(json_get(chip, "hwts_frequency"));
    device.clock.ticks = metadata->device_log.ticks;
    device.uptime_ns = (int64_t)metadata->device_log.monotonic_ns;
    device.has_clock = has_host_clock && metadata->device_log.known && device.clock.mhz > 0;
    device.has_end = read_end(metadata, device.start_ns, &device.end_ns);

    if (!device.has_clock)
        notice(notices, NOTICE_DAMAGE, metadata->folder->path,
               "left out: its ticks cannot be timed without hwts_frequency in info.json and cntvct in dev_start.log");
    return device;
}

static void read_metrics(Msprof *capture, const Metadata *metadata)
{
    static const char *const keys[UNIT_COUNT][2] = {
        {"ai_core_metrics", "ai_core_profiling_events"},
        {"aiv_metrics", "aiv_profiling_events"},
    };

    for (Unit unit = 0; unit < (chip_has_two_units(capture->chip) ? UNIT_COUNT : 1); unit++) {
        MetricChoice choice = {capture->chip, unit, json_text(setting(metadata, keys[unit][0])),
                               json_text(setting(metadata, keys[unit][1]))};
        metrics_add(&capture->metrics, &capture->arena, &choice);
    }
}

static bool is_cann_9_1_or_later(Str version)
{
    uint64_t major = 0, minor = 0;
    return str_to_u64(str_split(&version, '.'), &major) && str_to_u64(str_split(&version, '.'), &minor) &&
           (major > 9 || (major == 9 && minor >= 1));
}

static void read_settings(Msprof *capture, DecodeSettings *settings, const Metadata *metadata)
{
    const Json *level = setting(metadata, "profLevel");
    Str level_name = json_text(level ? level : setting(metadata, "prof_level"));
    capture->level_zero = str_is(level_name, "l0") || str_is(level_name, "level0");
    capture->attached_late = str_is(json_text(setting(metadata, "dynamic")), "on");
    capture->has_batches = chip_reports_flips(capture->chip, json_integer(info_value(metadata, "drvVersion"), 0));

    settings->marks_ranges_apart = is_cann_9_1_or_later(json_text(info_value(metadata, "cannVersion")));
    settings->is_format_2 = str_is(json_text(info_value(metadata, "version")), "2.0");
    settings->counters_by_task = !str_is(json_text(setting(metadata, "ai_core_profiling_mode")), "sample-based");
    read_metrics(capture, metadata);
}

static bool describe_host(Msprof *capture, const Metadata *host, Error *err)
{
    const char *path = capture->layout.path;
    int64_t chip = json_integer(info_value(host, "platform_version"), -1);
    if (chip < 0 || chip > UINT16_MAX)
        return error_set(err, STATUS_INVALID, "%s: no info.json tells the chip (platform_version)", path);

    capture->chip = (int)chip;
    capture->chip_name = intern_text(&capture->strings, code_name(chip_names, (uint32_t)chip, ""));
    if (!chip_is_supported(capture->chip))
        return error_set(err, STATUS_INVALID, "%s: the chip %s (platform_version %d in info.json) is not supported",
                         path, code_name(chip_names, (uint32_t)chip, "of this capture"), capture->chip);

    if (!read_host_clock(host, &capture->host_clock, &capture->start_ns))
        return error_set(err, STATUS_INVALID,
                         "%s: records cannot be timed without start_info, host_start.log and info.json", path);
    capture->host_clock_read_ns = (int64_t)(host->host_log.known ? host : host->other)->host_log.monotonic_ns;
    if (!read_end(host, capture->start_ns, &capture->end_ns))
        read_end(host->other, capture->start_ns, &capture->end_ns);

    const Json *uid = info_value(host, "hostUid");
    capture->pid = (uint32_t)json_integer(info_value(host, "pid"), 0);
    capture->rank = json_integer(info_value(host, "rank_id"), -1);
    capture->process_name = intern_untrusted(&capture->strings, json_text(info_value(host, "pid_name")));
    capture->host_name = intern_untrusted(&capture->strings, json_text(info_value(host, "hostname")));
    capture->host_uid = uid ? intern_untrusted(&capture->strings, json_text(uid)) : WORD_ZERO;
    return true;
}

bool metadata_read(Msprof *capture, DecodeSettings *settings, Notices *notices, Error *err)
{
    const MsprofLayout *layout = &capture->layout;
    Reader reader = {.notices = notices};
    Metadata host = read_folder(&reader, &layout->host);
    Metadata *devices = ARENA_ARRAY(&reader.arena, Metadata, layout->devices.count);

    for (size_t i = 0; i < layout->devices.count; i++) {
        devices[i] = read_folder(&reader, &layout->devices.at[i]);
        devices[i].other = &host;
    }
    host.other = layout->devices.count ? &devices[0] : &host;

    bool ok = describe_host(capture, &host, err);
    if (ok)
        read_settings(capture, settings, host.other == &host ? &host : &devices[0]);
    for (size_t i = 0; ok && i < layout->devices.count; i++)
        *VEC_ADD(&capture->arena, &capture->devices) = describe_device(capture, &devices[i], notices);

    settings->host_info = host.info;
    settings->host_sample = host.sample;
    settings->device_sample = host.other->sample ? host.other->sample : host.sample;
    settings->arena = reader.arena;
    return ok;
}
