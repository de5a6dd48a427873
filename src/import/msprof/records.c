#include "import/msprof/records.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/progress.h"
#include "base/text.h"

#define WINDOW_SIZE (256 * KIB)
#define LARGEST_DICTIONARY_SLICE (1024 * MIB)

bool report_if_cut(const char *path, uint64_t size, Notices *notices)
{
    uint64_t recorded = msprof_recorded_size(path);
    if (size < recorded)
        notice(notices, NOTICE_DAMAGE, path, "cut short at byte %" PRIu64 " of %" PRIu64, size, recorded);
    return size < recorded;
}

static void report_partial_record(const char *path, uint64_t size, size_t surplus, Notices *notices)
{
    notice(notices, NOTICE_DAMAGE, path, "cut short at byte %" PRIu64 ", %zu bytes into a record", size, surplus);
}

/* Reports what is missing at or just before a slice. True when it continues the one before it. */
static bool check_place(const RawSeries *series, size_t index, Notices *notices)
{
    const RawSlice *slice = &series->at[index];
    bool is_first = index == 0 || slice[-1].aging != slice->aging;
    uint64_t expected = is_first ? 0 : slice[-1].number + 1;

    if (slice->number != expected && is_first && slice->aging)
        notice(notices, NOTICE_WARNING, slice->path, "the slices before it are gone, as happens under a storage limit");
    else if (slice->number != expected)
        notice(notices, NOTICE_DAMAGE, slice->path, "slice %" PRIu64 " before it is missing", expected);

    if (slice->lost && msprof_recorded_size(slice->path))
        notice(notices, NOTICE_DAMAGE, slice->path, "missing, although its .done file is there");
    return !is_first && slice->number == expected && !slice->lost;
}

Records records_open(const MsprofFolder *folder, RawKind kind, Notices *notices)
{
    const RawFormat *format = &raw_formats[kind];
    return (Records){
        .size = format->record_size,
        .mark_at = format->mark_at,
        .mark = format->mark,
        .mark_mask = format->mark ? UINT16_MAX : 0,
        .kind = kind,
        .series = &folder->series[kind],
        .notices = notices,
    };
}

static size_t unread(const Records *records)
{
    return (size_t)(records->end - records->at);
}

static void refill(Records *records)
{
    size_t kept = unread(records);
    memmove(records->window, records->at, kept);

    size_t count = input_read(&records->input, records->window + kept, WINDOW_SIZE - kept);
    records->exhausted = count < WINDOW_SIZE - kept;
    records->bytes_read += count;
    records->at = records->window;
    records->end = records->window + kept + count;
    progress_advance(count);
}

static void close_slice(Records *records)
{
    const char *path = records->slice->path, *problem = records->input.problem;
    input_close(&records->input);
    records->slice = NULL;

    if (records->skipped_bytes)
        notice(records->notices, NOTICE_DAMAGE, path, "%" PRIu64 " bytes are not records, the first at byte %" PRIu64,
               records->skipped_bytes, records->first_skipped_at);
    if (problem)
        notice(records->notices, NOTICE_DAMAGE, path, "byte %" PRIu64 ": %s", records->bytes_read, problem);

    records->starts_midway = problem || report_if_cut(path, records->bytes_read, records->notices);
    if (records->starts_midway)
        records->at = records->end;
}

/* Drops the start of a record, left by the slice before `index`, that will never be completed. */
static void drop_remainder(Records *records, size_t index, uint64_t slice_size, size_t remainder)
{
    if (remainder)
        report_partial_record(records->series->at[index - 1].path, slice_size, remainder, records->notices);
    records->at += remainder;
}

static bool is_marked_at(const Records *records, size_t offset)
{
    return unread(records) >= offset + records->mark_at + 2 && records_marked(records, records->at + offset);
}

/* Records may straddle slices. If a slice that left a remainder was in fact cut, the next starts a record. */
static bool remainder_is_stale(const Records *records, size_t remainder)
{
    return records->mark && is_marked_at(records, remainder) && !is_marked_at(records, records->size);
}

static void open_slice(Records *records, size_t index)
{
    const RawSlice *slice = &records->series->at[index];
    uint64_t previous_size = records->bytes_read;
    if (!check_place(records->series, index, records->notices)) {
        drop_remainder(records, index, previous_size, unread(records));
        records->starts_midway = slice->number > 0;
    }

    Error err;
    if (slice->lost)
        return;
    if (!input_open(&records->input, slice->path, &err)) {
        notice_error(records->notices, slice->path, "", &err);
        records->at = records->end;
        records->starts_midway = true;
        return;
    }

    size_t remainder = unread(records);
    records->slice = slice;
    records->bytes_read = records->skipped_bytes = 0;
    refill(records);
    if (remainder && remainder_is_stale(records, remainder))
        drop_remainder(records, index, previous_size, remainder);
}

static bool open_next_slice(Records *records)
{
    if (records->slice)
        close_slice(records);
    while (!records->slice && records->next_slice < records->series->count)
        open_slice(records, records->next_slice++);
    return records->slice != NULL;
}

/* A stricter test than the mark, for when the alignment is lost. */
static bool starts_record(const Records *records)
{
    bool plausible_level =
        records->mark != HOST_RECORD_MARK || records->kind == RAW_OLD_AI_CPU || load_u16(records->at + 2) % 500 == 0;
    return records_marked(records, records->at) && plausible_level &&
           (is_marked_at(records, records->size) || unread(records) < 2 * records->size);
}

/* Keeps two records and a mark in view, for as long as the slice has them. */
static bool have_record(Records *records)
{
    if (records->slice && !records->exhausted && unread(records) < 3 * records->size)
        refill(records);
    return unread(records) >= records->size;
}

static void skip_damage(Records *records)
{
    uint64_t start = records->bytes_read - MIN(unread(records), records->bytes_read), skipped = 0;
    if (is_marked_at(records, records->size)) {
        records->at += records->size;
        skipped = records->size;
    } else {
        do {
            records->at++;
            skipped++;
        } while (have_record(records) && !starts_record(records));
    }

    if (records->starts_midway && start == 0 && skipped < records->size)
        return;
    if (unread(records) < records->size) {
        skipped += unread(records);
        records->at = records->end;
    }

    records->first_skipped_at = records->skipped_bytes ? records->first_skipped_at : start;
    records->skipped_bytes += skipped;
}

static bool is_record(const Records *records)
{
    bool needs_no_mark = records->kind == RAW_STARS && (records->at[0] & 0x3F) == STARS_ACCELERATOR_SAMPLE &&
                         !(records->starts_midway && records->bytes_read == unread(records));
    return needs_no_mark || records_marked(records, records->at);
}

const uint8_t *records_next_slowly(Records *records)
{
    if (!records->series->count)
        return NULL;
    if (!records->window)
        records->at = records->end = records->window = reallocate(NULL, WINDOW_SIZE);

    do {
        while (records->slice && have_record(records)) {
            if (is_record(records)) {
                records->at += records->size;
                return records->at - records->size;
            }
            skip_damage(records);
        }
    } while (open_next_slice(records));

    drop_remainder(records, records->series->count, records->bytes_read, unread(records));
    free(records->window);
    records->at = records->end = records->window = NULL;
    return NULL;
}

Str records_next_payload(Records *records, size_t size)
{
    if (!size || size > WINDOW_SIZE / 4)
        return (Str){0};

    size_t head_size = records->size;
    uint16_t mark = records->mark;
    records->size = size;
    records->mark = records->mark_mask = 0;
    const uint8_t *payload = records_next(records);

    records->size = head_size;
    records->mark = mark;
    records->mark_mask = UINT16_MAX;
    return (Str){(const char *)payload, payload ? size : 0};
}

size_t records_estimate(const MsprofFolder *folder, RawKind kind)
{
    uint64_t bytes = 0;
    FOR_EACH (slice, &folder->series[kind])
        bytes += slice->stored_size;
    return (size_t)MIN(bytes / raw_formats[kind].record_size,
                       (uint64_t)1 << 24); /* A sparse file can claim any size. */
}

void records_check_sizes(const MsprofFolder *folder, RawKind kind, Notices *notices)
{
    const RawSeries *series = &folder->series[kind];
    bool whole = true;
    for (size_t i = 0; i < series->count && whole; i++) {
        const RawSlice *slice = &series->at[i];
        whole = slice->number == i && !slice->lost && slice->stored_size == msprof_recorded_size(slice->path);
    }

    Records records = records_open(folder, kind, notices);
    while (!whole && records_next(&records))
        continue;
}

void records_report_unread(const MsprofFolder *folder, RawKind kind, const char *reason, Notices *notices)
{
    const RawSeries *series = &folder->series[kind];
    if (series->count && series->at[0].stored_size)
        notice(notices, NOTICE_WARNING, series->at[0].path, "skipped: %s", reason);
}

void records_report_type(Records *records, const Code *names, uint32_t type)
{
    const char *name = code_name(names, type, NULL);
    if (name && !(records->reported_types >> type & 1)) {
        records->reported_types |= UINT64_C(1) << type;
        notice(records->notices, NOTICE_WARNING, records->slice->path,
               "partly skipped: anyprof does not decode its %s records", name);
    }
}

static void drop_partial_line(Buffer *text)
{
    while (text->len && text->at[text->len - 1] != '\n')
        text->len--;
}

/* Returns whether the slice is known to be whole. */
static bool append_text_slice(Buffer *text, const RawSlice *slice, Notices *notices)
{
    Arena scratch = {0};
    Str bytes;
    Error err;
    bool readable = input_read_all(&scratch, slice->path, LARGEST_DICTIONARY_SLICE, &bytes, &err);
    if (!readable)
        notice_error(notices, slice->path, "", &err);

    buffer_str(text, without_byte_order_mark(bytes));
    progress_advance(bytes.len);
    arena_free(&scratch);

    if (!readable || report_if_cut(slice->path, bytes.len, notices))
        drop_partial_line(text);
    return msprof_recorded_size(slice->path) != 0;
}

Str records_read_text(Arena *arena, const MsprofFolder *folder, RawKind kind, Notices *notices)
{
    const RawSeries *series = &folder->series[kind];
    Buffer text = {0};
    bool vouched_for = true;

    for (size_t i = 0; i < series->count; i++) {
        if (!check_place(series, i, notices) && text.len)
            buffer_char(&text, '\n');
        if (!series->at[i].lost)
            vouched_for = append_text_slice(&text, &series->at[i], notices);
    }

    if (!vouched_for && text.len && text.at[text.len - 1] != '\n') {
        notice(notices, NOTICE_DAMAGE, VEC_LAST(series)->path, "cut short inside its last line");
        drop_partial_line(&text);
    }

    return buffer_keep(&text, arena);
}
