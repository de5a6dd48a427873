/* records.h: the fixed-size records of one kind, across its slices. Every whole record comes out, however the files
 * were cut, and whatever is lost becomes a notice.
 *
 *     Records records = records_open(folder, RAW_CALLS, notices);
 *     for (const uint8_t *record; (record = records_next(&records));) ...
 */
#pragma once
#include "base/notices.h"
#include "capture/msprof_layout.h"
#include "codec/input.h"
#include "import/msprof/codes.h"

typedef struct {
    const uint8_t *at, *end; /* What is unread in the window. */
    size_t size, mark_at;
    uint16_t mark, mark_mask;

    RawKind kind;
    const RawSeries *series;
    Notices *notices;
    size_t next_slice;
    const RawSlice *slice; /* The one that is open, or NULL. */
    Input input;
    bool exhausted;     /* The slice has no more bytes. */
    bool starts_midway; /* Its first bytes may belong to a record that is known to be lost. */
    uint64_t bytes_read, skipped_bytes, first_skipped_at;
    uint64_t reported_types; /* A bit for each. */
    uint8_t *window;
} Records;

Records records_open(const MsprofFolder *folder, RawKind kind, Notices *notices);

const uint8_t *records_next_slowly(Records *records);

static inline bool records_marked(const Records *records, const uint8_t *record)
{
    return (load_u16(record + records->mark_at) & records->mark_mask) == records->mark;
}

/* Valid until the next call. Returning NULL also releases everything, so read to the end. */
static inline const uint8_t *records_next(Records *records)
{
    const uint8_t *record = records->at;
    if (!record || (size_t)(records->end - record) < records->size || !records_marked(records, record))
        return records_next_slowly(records);

    records->at += records->size;
    return record;
}

/* The bytes that follow the last record, where that is only a head. Empty if they are not all there. */
Str records_next_payload(Records *records, size_t size);

/* Whether the record that came last is from a file that a storage limit may trim. */
static inline bool records_aging(const Records *records)
{
    return records->slice->aging;
}

/* About how many records there are: fewer than that when the files are gzipped. */
size_t records_estimate(const MsprofFolder *folder, RawKind kind);

/* Reports slices that are missing or short, reading as little as it can. */
void records_check_sizes(const MsprofFolder *folder, RawKind kind, Notices *notices);

/* Warns that the files of a kind are skipped, if there are any. */
void records_report_unread(const MsprofFolder *folder, RawKind kind, const char *reason, Notices *notices);

/* Warns once that records like the last are skipped, if `names` has their type. It lists only types below 64. */
void records_report_type(Records *records, const Code *names, uint32_t type);

/* The text of a dictionary or a sampler, with its slices joined and without a last line that is cut short. */
Str records_read_text(Arena *arena, const MsprofFolder *folder, RawKind kind, Notices *notices);

/* Reports a file that is shorter than the profiler wrote it, and returns whether it is. */
bool report_if_cut(const char *path, uint64_t size, Notices *notices);
