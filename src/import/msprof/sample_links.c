/* Traffic that leaves the device. Times are nanoseconds of the device's uptime.
 *
 *     pcie, 96 bytes   time u64 | spare u32 | for each of 7 kinds of traffic: least u32, most u32, mean u32
 *     hccs, text       TIME: bytes sent, bytes received
 *     nic, roce, text  TIME: speed, then for each way: packets/s, bytes/s, packets, bytes, errors, drops; then the port
 *
 * The text starts with a line of headings. */
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/sampling.h"

enum { LOGGED_PORT_FIGURES = PORT_DROPS + 1, PORT_WORD = 2 + 2 * LOGGED_PORT_FIGURES };

void pcie_read(Sampling *sampling)
{
    Records records = sampling_records(sampling, RAW_PCIE);
    for (const uint8_t *record; (record = records_next(&records));) {
        int64_t uptime_ns = (int64_t)MIN(load_u64(record), (uint64_t)LONGEST_UPTIME_NS);
        double *fields = sampling_add_whole(sampling, device_unix_ns(sampling->log->device, uptime_ns));

        for (size_t kind = 0; kind < PCIE_KINDS; kind++) {
            double *figures = &fields[PCIE_FIELD(kind, 0)];
            for (size_t figure = PCIE_LEAST; figure <= PCIE_MEAN; figure++)
                figures[figure] = load_u32(record + 12 + 12 * kind + 4 * figure);
            figures[PCIE_SHOWN] =
                kind == PCIE_LATENCY ? figures[PCIE_MEAN] / 1000 : figures[PCIE_MEAN] * 1e6 / (double)MIB;
        }
        VEC_LAST(&sampling->samples->rows)->is_hidden |= fields[PCIE_MOST] < fields[PCIE_LEAST];
    }
}

static bool is_heading(const Lines *lines)
{
    return lines->words[0].at[0] < '0' || lines->words[0].at[0] > '9';
}

typedef struct {
    int64_t uptime_ns;
    uint64_t bytes[HCCS_FIELDS];
} LinkTotals;

static bool has_not_fallen(const LinkTotals *from, const LinkTotals *to)
{
    return to->bytes[HCCS_SENT] >= from->bytes[HCCS_SENT] && to->bytes[HCCS_RECEIVED] >= from->bytes[HCCS_RECEIVED];
}

static void add_link_rates(Sampling *sampling, const LinkTotals *from, const LinkTotals *to)
{
    double *fields = sampling_add_whole(sampling, device_unix_ns(sampling->log->device, to->uptime_ns));
    double seconds = (double)(to->uptime_ns - from->uptime_ns) / 1e9;
    for (size_t way = 0; way < HCCS_FIELDS && seconds > 0; way++)
        fields[way] = round_to((double)(to->bytes[way] - from->bytes[way]) / (double)MIB / seconds, 1000);
}

void hccs_read(Sampling *sampling)
{
    VEC(LinkTotals) totals = {0};
    for (Lines lines = lines_open(sampling, RAW_HCCS); lines_next(&lines);) {
        LinkTotals line;
        if (!is_heading(&lines) && lines_check(&lines, word_to_uptime(lines.words[0], &line.uptime_ns) &&
                                                           str_to_u64(lines.words[1], &line.bytes[HCCS_SENT]) &&
                                                           str_to_u64(lines.words[2], &line.bytes[HCCS_RECEIVED])))
            *VEC_ADD(&sampling->scratch, &totals) = line;
    }
    VEC_SORT_BY(&totals, uptime_ns);

    Measurements *samples = sampling->samples;
    size_t first = samples->rows.count;
    for (size_t i = 1; i < totals.count; i++)
        if (has_not_fallen(&totals.at[i - 1], &totals.at[i]))
            add_link_rates(sampling, &totals.at[i - 1], &totals.at[i]);

    /* msprof leaves out the last interval of a link that was used. */
    if (samples->rows.count > first + 1 && !has_not_fallen(VEC_LAST(&totals), totals.at))
        samples->rows.count--;
}

static bool read_port_way(const Str *words, double speed, double *figures)
{
    for (size_t i = 0; i < LOGGED_PORT_FIGURES; i++)
        if (!word_to_figure(words[i], &figures[i]))
            return false;

    double packets = figures[PORT_PACKETS];
    figures[PORT_USED_RATIO] =
        speed > 0 ? round_to(trunc(figures[PORT_BYTE_RATE]) * 8 / (speed * (double)MIB), 1000) : 0;
    figures[PORT_ERROR_RATIO] = packets > 0 ? figures[PORT_ERRORS] / packets : 0;
    figures[PORT_DROP_RATIO] = packets > 0 ? figures[PORT_DROPS] / packets : 0;
    return true;
}

/* Older drivers name no port. */
static void read_ports(Sampling *sampling, RawKind kind)
{
    for (Lines lines = lines_open(sampling, kind); lines_next(&lines);) {
        const Str *words = lines.words;
        double fields[PORT_FIELDS];
        int64_t uptime_ns;
        uint64_t port = 0;
        if (is_heading(&lines) ||
            !lines_check(&lines,
                         word_to_uptime(words[0], &uptime_ns) && word_to_figure(words[1], &fields[PORT_SPEED]) &&
                             read_port_way(words + 2, fields[PORT_SPEED], fields + PORT_RX) &&
                             read_port_way(words + 2 + LOGGED_PORT_FIGURES, fields[PORT_SPEED], fields + PORT_TX) &&
                             (lines.count == PORT_WORD || str_to_u64(words[PORT_WORD], &port))))
            continue;

        uint32_t part = sampling_part(sampling, (uint16_t)port, (uint16_t)port, "");
        memcpy(sampling_add(sampling, part, device_unix_ns(sampling->log->device, uptime_ns)), fields, sizeof fields);
    }
}

void nic_read(Sampling *sampling)
{
    read_ports(sampling, RAW_NIC);
}

void roce_read(Sampling *sampling)
{
    read_ports(sampling, RAW_ROCE);
}
