/* How each task used the L2 cache. sample.json says which event each counter counted.
 *
 *     l2_cache, 72 bytes   task type u16 | stream u16 | task u16 | spare u16 | 8 counters u64
 */
#include "base/text.h"
#include "import/msprof/device.h"

enum { L2_COUNTERS = 8 };
enum { REQUESTS, HITS, EVICTIONS, SUMS };

/* The events that add up to each sum. msprof gives no hits for chips with STARS. */
static const char *const *events_of(int chip)
{
    static const char *const of_910a[SUMS] = {"0x59", "0x5b", "0x5c"};
    static const char *const of_310p[SUMS] = {"0x78,0x79", "0x6a", "0x71"};
    static const char *const of_stars[SUMS] = {"0xfb,0xfc", "", "0x9c"};
    static const char *const of_950[SUMS] = {"0x00", "", "0x74,0x75"};
    return chip_is_950(chip) ? of_950 : chip == CHIP_910A ? of_910a : chip_is_310p(chip) ? of_310p : of_stars;
}

/* Sets a bit for the counter of each wanted event. False if one was not counted. */
static bool find_counters(Str counted, const char *wanted, unsigned *counters)
{
    for (Str events = str_of(wanted); events.len;) {
        char event[8] = {0};
        Str name = str_split(&events, ','), rest = counted;
        memcpy(event, name.at, name.len);

        unsigned counter = 0;
        while (counter < L2_COUNTERS && !str_contains_any_case(str_split(&rest, ','), event))
            counter++;
        if (counter == L2_COUNTERS)
            return false;
        *counters |= 1u << counter;
    }
    return true;
}

static double sum_of(const uint8_t *record, unsigned counters)
{
    double sum = 0;
    for (size_t i = 0; i < L2_COUNTERS; i++)
        sum += counters >> i & 1 ? (double)load_u64(record + 8 + 8 * i) : 0;
    return sum;
}

/* A record has no time, so of the operators that share its ids it takes the last. */
static Map operator_names(const Msprof *capture, int device, Arena *arena)
{
    Map names = {0};
    FOR_EACH (launch, &capture->launches)
        if (launch->op != NONE && launch->device == device)
            *map_at(&names, arena, key_of_pair(launch->stream, launch->task)) = launch_operator(capture, launch)->name;
    return names;
}

void l2_cache_read(Msprof *capture, const DeviceLog *log)
{
    Str counted = json_text(json_get(log->settings->device_sample, "l2CacheTaskProfilingEvents"));
    unsigned counters[SUMS] = {0};
    bool is_counted = log->folder->series[RAW_L2_CACHE].count > 0;
    for (size_t sum = 0; is_counted && sum < SUMS; sum++)
        is_counted = find_counters(counted, events_of(log->chip)[sum], &counters[sum]);
    if (!is_counted) {
        records_report_unread(log->folder, RAW_L2_CACHE,
                              "l2CacheTaskProfilingEvents in sample.json lacks the events for its rates", log->notices);
        return;
    }

    Arena scratch = {0};
    Map names = operator_names(capture, log->device->number, &scratch);
    Records records = device_records(log, RAW_L2_CACHE);
    for (const uint8_t *record; (record = records_next(&records));) {
        CacheUse use = {
            .device = (uint16_t)log->device->number, .stream = load_u16(record + 2), .task = load_u16(record + 4)};
        double requests = sum_of(record, counters[REQUESTS]);
        StrId name = map_get(&names, key_of_pair(use.stream, use.task));

        use.name = name ? name : WORD_NA;
        use.hit_ratio = requests > 0 ? sum_of(record, counters[HITS]) / requests : 0;
        use.eviction_ratio = requests > 0 ? sum_of(record, counters[EVICTIONS]) / requests : 0;
        *VEC_ADD(&capture->arena, &capture->cache_uses) = use;
    }
    arena_free(&scratch);
}
