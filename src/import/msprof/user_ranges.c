/* Ranges and marks that the user's program made (msproftx and mstx).
 *
 *     extended u16 @24 | segment u16 @26 | u32 from 36: pid, thread, category, event, payload type
 *     | u64 from 56: payload, start, end, mark id, domain h | message type u32 @96 | text @100, up to a NUL
 *
 * A long message of an extended range continues in further segments with the same mark id. */
#include "base/buffer.h"
#include "base/sort.h"
#include "import/msprof/host.h"

enum { MESSAGE_AT = 100, MESSAGE_SIZE = 156 };

typedef struct {
    UserRange range;
    uint16_t number;
    Str text;
} Segment;

static UserRange decode_range(const Host *host, const uint8_t *record)
{
    const Clock *clock = &host->capture->host_clock;
    uint64_t start = load_u64(record + 64), end = load_u64(record + 72);
    return (UserRange){
        .start_ns = clock_unix_ns(clock, start),
        .end_ns = clock_unix_ns(clock, MAX(start, end)),
        .payload = load_u64(record + 56),
        .connection = USER_RANGE_NO_CONNECTION,
        .pid = load_u32(record + 36),
        .thread = load_u32(record + 40),
        .category = load_u32(record + 44),
        .event = load_u32(record + 48),
        .payload_type = load_u32(record + 52),
        .message_type = load_u32(record + 96),
        .device_mark = NONE,
    };
}

static Segment decode_segment(Host *host, const uint8_t *record, Str text)
{
    Segment segment = {decode_range(host, record), load_u16(record + 26), arena_str(&host->scratch, text)};
    uint32_t domain = map_get(&host->capture->hashes, load_u64(record + 88));

    segment.range.connection = USER_RANGE_NO_CONNECTION + 1 + load_u64(record + 80);
    segment.range.category = NONE;
    segment.range.domain = domain ? domain - 1 : intern_text(&host->capture->strings, "invalid");
    return segment;
}

static void add_joined(Msprof *capture, const Segment *segments, size_t count)
{
    Buffer message = {0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        for (message.len = 0; next < count && segments[next].range.connection == segments[first].range.connection;
             next++)
            buffer_str(&message, segments[next].text);

        UserRange range = segments[first].range;
        range.message = intern_untrusted(&capture->strings, buffer_view(&message));
        *VEC_ADD(&capture->arena, &capture->user_ranges) = range;
    }
    buffer_free(&message);
}

void user_ranges_read(Host *host)
{
    Msprof *capture = host->capture;
    VEC(Segment) segments = {0};

    Records records = host_records(host, RAW_USER_RANGES);
    for (const uint8_t *record; (record = records_next(&records));) {
        const char *message = (const char *)record + MESSAGE_AT;
        Str text = {message, strnlen(message, MESSAGE_SIZE)};

        if (load_u16(record + 24) == 1) {
            Segment segment = decode_segment(host, record, text);
            *VEC_ADD(&host->scratch, &segments) = segment;
        } else if (load_u16(record + 24) == 0) {
            UserRange range = decode_range(host, record);
            range.message = intern_untrusted(&capture->strings, text);
            *VEC_ADD(&capture->arena, &capture->user_ranges) = range;
        }
    }

    VEC_SORT_BY(&segments, number);
    VEC_SORT_BY(&segments, range.connection);
    add_joined(capture, segments.at, segments.count);

    VEC_KEEP_IF(&capture->user_ranges, range, range->start_ns >= capture->start_ns);
    VEC_SORT_BY(&capture->user_ranges, start_ns);
}
