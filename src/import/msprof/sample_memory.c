/* Traffic to the device's memories and its last cache. A record counts one event since the sample before.
 *
 *     hbm, llc, 24 bytes    microseconds since the start u64 | count u64 | event u32 | stack or cache u32
 *     hbm, format 2.0, 32   event u32 @8 | stack u32 | count u64 @16 | Unix ns u64 @24
 *     llc, format 2.0, 24   count u32 @4 | event u32 | cache u32 | Unix ns u64 @16
 *     ddr, 20 bytes         microseconds since the start u32 | count u32 | event u32 | controller u32 | master u32
 */
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/sampling.h"

enum { HBM_STACKS = 4, HBM_BYTES_PER_COUNT = 32, WIDE_HBM_RECORD = 32 };
enum { MOST_CACHES = 4, LLC_EVENTS = 8, LLC_BYTES_PER_COUNT = 64 * 64 };

typedef struct {
    int64_t time_ns;
    uint64_t count;
    uint32_t event, part;
} Count;

typedef VEC(Count) Counts;

static int64_t unix_ns_at(const uint8_t *at)
{
    return (int64_t)MIN(load_u64(at), (uint64_t)LONGEST_UPTIME_NS);
}

static Count count_of(const Sampling *sampling, RawKind kind, const uint8_t *record)
{
    if (!sampling->settings->is_format_2)
        return (Count){sampled_unix_ns(sampling->log->device, load_u64(record)), load_u64(record + 8),
                       load_u32(record + 16), load_u32(record + 20)};
    if (kind == RAW_HBM)
        return (Count){unix_ns_at(record + 24), load_u64(record + 16), load_u32(record + 8), load_u32(record + 12)};
    return (Count){unix_ns_at(record + 16), load_u32(record + 4), load_u32(record + 8), load_u32(record + 12)};
}

static Counts read_counts(Sampling *sampling, RawKind kind)
{
    Counts counts = {0};
    VEC_RESERVE(&sampling->scratch, &counts, records_estimate(sampling->folder, kind));

    Records records = sampling_records(sampling, kind);
    if (kind == RAW_HBM && sampling->settings->is_format_2)
        records.size = WIDE_HBM_RECORD;
    for (const uint8_t *record; (record = records_next(&records));)
        *VEC_ADD(&sampling->scratch, &counts) = count_of(sampling, kind, record);

    VEC_SORT_BY(&counts, time_ns);
    return counts;
}

/* msprof holds these times in doubles. */
static int64_t as_stored(int64_t time_ns)
{
    return (int64_t)(double)time_ns;
}

/* As in msprof, a count covers the time since the record that came one round of four stacks earlier. */
void hbm_read(Sampling *sampling)
{
    Counts counts = read_counts(sampling, RAW_HBM);
    Str events = json_text(json_get(sampling->settings->device_sample, "hbm_profiling_events"));
    size_t round = str_find(events, ",") ? 2 * HBM_STACKS : HBM_STACKS;

    for (size_t i = 0; counts.count >= round && i < counts.count; i++) {
        const Count *count = &counts.at[i];
        bool writes = count->event != 0;
        uint32_t part =
            sampling_part(sampling, key_of_pair(count->part, writes), count->part, writes ? "write" : "read");
        int64_t length_ns = i < round ? 0 : as_stored(count->time_ns) - as_stored(counts.at[i - round].time_ns);
        double megabytes = (double)count->count * (double)HBM_BYTES_PER_COUNT / (double)MIB;

        *sampling_add(sampling, part, as_stored(count->time_ns)) = length_ns ? megabytes / (double)length_ns * 1e9 : 0;
    }
}

/* What one cache has counted at one time. An event that is missing is NaN. */
typedef struct {
    int64_t time_ns, previous_ns;
    double events[LLC_EVENTS];
    size_t samples_begun;
} CacheCounts;

static double thousandths_of(double numerator, double denominator)
{
    return numerator >= 0 && denominator > 0 ? rint(numerator * 1000 / denominator) / 1000 : 0;
}

static void add_cache_sample(Sampling *sampling, uint32_t number, const char *mode, const CacheCounts *cache)
{
    if (!cache->samples_begun)
        return;

    const double *event = cache->events;
    double *fields = sampling_add(sampling, sampling_part(sampling, number, number, mode), cache->time_ns);
    fields[LLC_HIT_RATIO] = thousandths_of(event[2] + event[3] + event[5] + event[7], event[4] + event[6]);
    if (cache->samples_begun > 1)
        fields[LLC_RATE] = thousandths_of((event[0] + event[1]) * (double)LLC_BYTES_PER_COUNT / (double)MIB * 1e9,
                                          (double)(cache->time_ns - cache->previous_ns));
}

static void begin_cache_sample(CacheCounts *cache, int64_t time_ns)
{
    cache->previous_ns = cache->time_ns;
    cache->time_ns = time_ns;
    cache->samples_begun++;
    for (size_t i = 0; i < LLC_EVENTS; i++)
        cache->events[i] = NAN;
}

void llc_read(Sampling *sampling)
{
    static const uint8_t events[2][LLC_EVENTS] = {{0, 1, 2, 0x13, 0x20, 0x22, 0x34, 0x36},
                                                  {0, 1, 3, 0x14, 0x21, 0x23, 0x35, 0x37}};
    Counts counts = read_counts(sampling, RAW_LLC);
    Str setting = json_text(json_get(sampling->settings->device_sample, "llc_profiling"));
    bool writes = str_is(setting, "write");
    if (!writes && !str_is(setting, "read")) {
        records_report_unread(sampling->folder, RAW_LLC, "llc_profiling in sample.json is neither read nor write",
                              sampling->notices);
        return;
    }

    int chip = sampling->capture->chip;
    uint32_t cache_count = chip_is_310b(chip) ? 1 : chip == CHIP_910B ? 2 : MOST_CACHES;
    const char *mode = writes ? "write" : "read";
    CacheCounts caches[MOST_CACHES] = {0};

    FOR_EACH (count, &counts) {
        const uint8_t *event = count->event <= UINT8_MAX ? memchr(events[writes], (int)count->event, LLC_EVENTS) : NULL;
        if (!event || count->part >= cache_count)
            continue;

        CacheCounts *cache = &caches[count->part];
        if (!cache->samples_begun || cache->time_ns != as_stored(count->time_ns)) {
            add_cache_sample(sampling, count->part, mode, cache);
            begin_cache_sample(cache, as_stored(count->time_ns));
        }
        cache->events[event - events[writes]] = (double)count->count;
    }

    for (uint32_t number = 0; number < cache_count; number++)
        add_cache_sample(sampling, number, mode, &caches[number]);
}

/* The controllers add up. Records that name a master count again what it alone caused. */
void ddr_read(Sampling *sampling)
{
    Counts counts = {0};
    Records records = sampling_records(sampling, RAW_DDR);
    for (const uint8_t *record; (record = records_next(&records));)
        *VEC_ADD(&sampling->scratch, &counts) = (Count){(int64_t)load_u32(record) * 1000, load_u32(record + 4),
                                                        load_u32(record + 8), load_u32(record + 16)};
    VEC_SORT_BY(&counts, time_ns);

    const AscendDevice *device = sampling->log->device;
    double bytes_per_count = chip_has_stars(sampling->capture->chip) ? 16 : 32;
    int64_t previous_ns = 0;

    for (size_t i = 0; i < counts.count;) {
        int64_t time_ns = counts.at[i].time_ns;
        double *fields = sampling_add_whole(sampling, device_unix_ns(device, device->uptime_ns + time_ns));
        for (; i < counts.count && counts.at[i].time_ns == time_ns; i++)
            fields[counts.at[i].event ? DDR_WRITE : DDR_READ] +=
                counts.at[i].part == NONE ? (double)counts.at[i].count : 0;

        double length_ns = (double)(time_ns - previous_ns);
        for (size_t way = 0; way < DDR_FIELDS; way++)
            fields[way] = length_ns > 0 ? fields[way] * bytes_per_count / (double)MIB / length_ns * 1e9 : 0;
        previous_ns = time_ns;
    }
}
