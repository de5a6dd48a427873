/* What the profiled process uses of its host. Times are nanoseconds of uptime, and a sample is dated at the start of
 * the interval that it covers.
 *
 *     host_cpu       "time TIME", then /proc/uptime, then /proc/PID/task/TID/stat of each thread
 *     host_mem       TIME, then /proc/PID/statm
 *     host_disk      "start_time TIME", then iotop's lines: clock, PID, priority, user, read, write, swap %, I/O %
 *     host_network   "time TIME", then /proc/net/dev
 */
#include "base/number.h"
#include "base/text.h"
#include "import/msprof/sampling.h"

enum { PAGE_KB = 4, MOST_CPUS = 1 << 16 };

/* Positions in a thread's line, after its name. */
enum { STAT_USER_TIME = 11, STAT_SYSTEM_TIME = 12, STAT_CPU = 36 };

static int64_t unix_ns(const Sampling *sampling, int64_t uptime_ns)
{
    return uptime_ns + sampling->capture->host_clock.to_unix_ns;
}

static double percent(double part, double whole)
{
    return round_to(part * 100 / whole, 1e6);
}

/* A positive number from the host's metadata. Without it the sampler's file is reported, and the result is 0. */
static double needed_setting(const Sampling *sampling, const Json *file, const char *key, RawKind kind)
{
    double value = json_real(json_get(file, key), 0);
    if (value >= 1e-3 && value < 1e18)
        return value;

    Arena scratch = {0};
    records_report_unread(sampling->folder, kind, arena_printf(&scratch, "the host's metadata lacks %s", key),
                          sampling->notices);
    arena_free(&scratch);
    return 0;
}

typedef struct {
    size_t round; /* The latest in which it was seen, counted from 1. */
    double ticks;
} Tally;

typedef struct {
    Sampling *sampling;
    double ticks_per_second;
    size_t round;
    int64_t time_ns, previous_ns;
    int64_t uptime_us; /* Or -1. */
    double length;     /* Of the interval that ends with this round, in ticks; 0 if that is not known. */
    Map thread_numbers;
    VEC(Tally) threads;
    VEC(Tally) cpus;
    VEC(uint32_t) used_cpus;
} CpuRounds;

static void add_thread(CpuRounds *rounds, uint64_t id, double ticks, uint32_t cpu)
{
    Arena *arena = &rounds->sampling->scratch;
    uint32_t number = map_number(&rounds->thread_numbers, arena, id);
    if (number == rounds->threads.count)
        *VEC_ADD(arena, &rounds->threads) = (Tally){0};

    Tally before = rounds->threads.at[number];
    rounds->threads.at[number] = (Tally){rounds->round, ticks};
    if (!before.round || before.round + 1 != rounds->round)
        return;

    while (rounds->cpus.count <= cpu)
        *VEC_ADD(arena, &rounds->cpus) = (Tally){0};
    if (rounds->cpus.at[cpu].round != rounds->round) {
        rounds->cpus.at[cpu] = (Tally){rounds->round, 0};
        *VEC_ADD(arena, &rounds->used_cpus) = cpu;
    }
    rounds->cpus.at[cpu].ticks += MIN(ticks - before.ticks, rounds->length);
}

/* A thread's name may have spaces. */
static bool read_thread(CpuRounds *rounds, Lines *lines)
{
    uint64_t id, user, system, cpu;
    if (!str_to_u64(lines->words[0], &id))
        return false;

    lines_split(lines, str_after_last(lines->line, ')'));
    if (!str_to_u64(lines->words[STAT_USER_TIME], &user) || !str_to_u64(lines->words[STAT_SYSTEM_TIME], &system) ||
        !str_to_u64(lines->words[STAT_CPU], &cpu) || cpu >= MOST_CPUS)
        return false;

    add_thread(rounds, id, (double)user + (double)system, (uint32_t)cpu);
    return true;
}

/* A thread's time goes to the CPU that it ran on last, so a CPU can seem more than full. Such a sample is left out. */
static void end_cpu_round(CpuRounds *rounds)
{
    Sampling *sampling = rounds->sampling;
    int64_t time_ns = unix_ns(sampling, rounds->previous_ns);
    double total = 0;

    for (size_t i = 0; rounds->length > 0 && i < rounds->used_cpus.count; i++) {
        uint32_t cpu = rounds->used_cpus.at[i];
        double usage = percent(rounds->cpus.at[cpu].ticks, rounds->length);
        total += rounds->cpus.at[cpu].ticks;
        if (usage <= 100)
            *sampling_add(sampling, sampling_part(sampling, cpu, cpu, ""), time_ns) = usage;
    }

    if (rounds->length > 0)
        *sampling_add(sampling, sampling_part(sampling, NONE, NONE, ALL_CPUS), time_ns) =
            percent(total, rounds->length * sampling->samples->capacity);
    rounds->used_cpus.count = 0;
    rounds->length = 0;
}

static bool begin_cpu_round(CpuRounds *rounds, Lines *lines)
{
    int64_t time_ns, uptime_us, previous_us = rounds->uptime_us;
    rounds->round++;
    rounds->uptime_us = -1;
    if (!word_to_uptime(lines->words[1], &time_ns) || !lines->rest.len)
        return false;

    lines_split(lines, str_split(&lines->rest, '\n'));
    lines->number++;
    if (!str_to_scaled(lines->words[0], 6, &uptime_us) || uptime_us < 0)
        return false;

    rounds->previous_ns = rounds->time_ns;
    rounds->time_ns = time_ns;
    rounds->uptime_us = uptime_us;
    rounds->length = previous_us < 0 ? 0 : (double)(uptime_us - previous_us) * rounds->ticks_per_second / 1e6;
    return true;
}

void host_cpu_read(Sampling *sampling)
{
    const Json *info = sampling->settings->host_info;
    CpuRounds rounds = {sampling, needed_setting(sampling, info, "sysClockFreq", RAW_HOST_CPU), .uptime_us = -1};
    sampling->samples->capacity = needed_setting(sampling, info, "cpuNums", RAW_HOST_CPU);
    if (sampling->samples->capacity == 0)
        return;

    for (Lines lines = lines_open(sampling, RAW_HOST_CPU); lines_next(&lines);) {
        bool is_time = str_starts_with(lines.line, "time");
        if (is_time)
            end_cpu_round(&rounds);
        lines_check(&lines, is_time ? begin_cpu_round(&rounds, &lines) : read_thread(&rounds, &lines));
    }
    end_cpu_round(&rounds);
}

void host_memory_read(Sampling *sampling)
{
    double total_kb = needed_setting(sampling, sampling->settings->host_info, "memoryTotal", RAW_HOST_MEMORY);
    int64_t previous_ns = -1;
    sampling->samples->capacity = total_kb;

    for (Lines lines = lines_open(sampling, RAW_HOST_MEMORY); total_kb > 0 && lines_next(&lines);) {
        int64_t time_ns;
        double pages;
        if (!lines_check(&lines, word_to_uptime(lines.words[0], &time_ns) && word_to_figure(lines.words[2], &pages)))
            continue;

        if (previous_ns >= 0)
            *sampling_add_whole(sampling, unix_ns(sampling, previous_ns)) = percent(pages * (double)PAGE_KB, total_kb);
        previous_ns = time_ns;
    }
}

static double kilobytes_per_second(Str figure, Str unit)
{
    double rate;
    if (!word_to_figure(figure, &rate))
        return 0;
    return rate * (str_is(unit, "B/s")   ? 1.0 / 1024
                   : str_is(unit, "M/s") ? 1024
                   : str_is(unit, "G/s") ? (double)MIB
                                         : 1);
}

/* The lines carry no exact time, so they are taken to come at the rate that was asked for. */
void host_disk_read(Sampling *sampling)
{
    double hertz = needed_setting(sampling, sampling->settings->host_sample, "host_disk_freq", RAW_HOST_DISK);
    double time_ns = 0;

    for (Lines lines = lines_open(sampling, RAW_HOST_DISK); hertz > 0 && lines_next(&lines);) {
        const Str *words = lines.words;
        uint64_t number;
        if (!str_to_u64(words[1], &number))
            continue;
        if (str_is(words[0], "start_time"))
            time_ns = (double)number;
        if (lines.count < 8)
            continue;

        double *fields =
            sampling_add_whole(sampling, unix_ns(sampling, (int64_t)MIN(time_ns, (double)LONGEST_UPTIME_NS)));
        fields[DISK_READ] = kilobytes_per_second(words[4], words[5]);
        fields[DISK_WRITE] = kilobytes_per_second(words[6], words[7]);
        if (str_find(lines.line, "unavailable") || !word_to_figure(words[10], &fields[DISK_PERCENT]))
            fields[DISK_PERCENT] = 0;
        time_ns += 1 / hertz * 1e9;
    }
}

typedef struct {
    Str name;
    double bytes_per_second;
    size_t round; /* The latest in which it was seen, counted from 1. */
    uint64_t received, sent;
} Card;

typedef struct {
    VEC(Card) cards;
    size_t round;
    double time_s, previous_s;
    double bytes; /* That `counted` cards moved in this round. */
    size_t counted;
    const Card *last;
} NetworkRounds;

static void list_cards(Sampling *sampling, NetworkRounds *rounds)
{
    for (const Json *card = json_first(json_get(sampling->settings->host_info, "netCard")); card; card = card->next) {
        double megabits = json_real(json_get(card, "speed"), -1);
        if (megabits > 0 && megabits < 1e12)
            *VEC_ADD(&sampling->scratch, &rounds->cards) =
                (Card){json_text(json_get(card, "netCardName")), .bytes_per_second = megabits * 1e6 / 8};
    }

    FOR_EACH (card, &rounds->cards)
        sampling->samples->capacity += card->bytes_per_second / 1024;
    if (!rounds->cards.count)
        records_report_unread(sampling->folder, RAW_HOST_NETWORK, "the host's metadata lists no netCard with a speed",
                              sampling->notices);
}

static void read_card(NetworkRounds *rounds, Lines *lines)
{
    Str figures = lines->line, name = str_trim(str_split(&figures, ':'));
    FOR_EACH (card, &rounds->cards) {
        uint64_t received, sent;
        if (!str_equal(card->name, name))
            continue;

        lines_split(lines, figures);
        if (!lines_check(lines, str_to_u64(lines->words[0], &received) && str_to_u64(lines->words[8], &sent)))
            return;

        if (card->round && card->round + 1 == rounds->round && received >= card->received && sent >= card->sent) {
            rounds->bytes += (double)(received - card->received) + (double)(sent - card->sent);
            rounds->counted++;
        }
        *card = (Card){card->name, card->bytes_per_second, rounds->round, received, sent};
        rounds->last = card;
        return;
    }
}

/* As in msprof, the use is the mean card's traffic over the last card's speed. */
static void end_network_round(Sampling *sampling, NetworkRounds *rounds)
{
    double seconds = rounds->time_s - rounds->previous_s, count = (double)rounds->counted;
    if (rounds->counted && seconds > 0) {
        double *fields = sampling_add_whole(sampling, unix_ns(sampling, (int64_t)(rounds->previous_s * 1e9)));
        double mean_rate = rounds->bytes / count / seconds;
        fields[NETWORK_PERCENT] = percent(mean_rate, rounds->last->bytes_per_second);
        fields[NETWORK_RATE] = mean_rate * count / 1024;
    }

    rounds->previous_s = rounds->time_s;
    rounds->bytes = 0;
    rounds->counted = 0;
    rounds->round++;
}

void host_network_read(Sampling *sampling)
{
    NetworkRounds rounds = {0};
    list_cards(sampling, &rounds);

    for (Lines lines = lines_open(sampling, RAW_HOST_NETWORK); lines_next(&lines);) {
        int64_t time_ns;
        if (!str_starts_with(lines.line, "time")) {
            read_card(&rounds, &lines);
            continue;
        }

        end_network_round(sampling, &rounds);
        if (lines_check(&lines, word_to_uptime(lines.words[1], &time_ns)))
            rounds.time_s = (double)time_ns / 1e9;
    }
    end_network_round(sampling, &rounds);
}
