/* kernel_stats.h: what the commands that add up the devices' stored events share. */
#pragma once
#include "app/agent/scan.h"
#include "base/number.h"
#include "model/intervals.h"

#define LINES_WITHOUT_KERNELS "counter|modules|overlay|sync flag|sensor"

typedef VEC(double) Durations;

bool is_device_plane(Scan *scan, Str name);

/* Whether the name is, in any case, one of those that "|" separates. */
bool is_any_of(Str name, const char *names);

/* Whether the name holds, in any case, one of the words that "|" separates. */
bool names_any(Str name, const char *words);

static inline Interval scanned_span_ns(const ScannedEvent *event)
{
    int64_t start = truncate_to_int(event->start_ns);
    return (Interval){start, start + truncate_to_int(event->duration_ns)};
}

/* Unites the set first. */
uint64_t united_length(Intervals *set);

/* These add members to the open object, but the first opens one and leaves it so. `instruction` may be empty. */
void put_kernel_record(Buffer *out, Str name, Str instruction, uint64_t count, double total_us);
void put_busy_time(Buffer *out, uint64_t busy_ns);
void put_program_times(Buffer *out, const Durations *programs_us, uint64_t busy_ns);
