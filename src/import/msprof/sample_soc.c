/* Bandwidth inside the chip.
 *
 *     qos, 64 bytes         ticks u64 @16 | MB/s u32 for each of ten classes of traffic
 *     STARS, accelerator    ticks u64 @8 | accelerator u16 @18 | 2 bandwidth levels u64 @32 | 2 pending levels u64 @48
 *     STARS, SoC            ticks u64 @8 | L2 buffer level:3 MATA level:8 @32
 */
#include "base/buffer.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/sampling.h"

enum { MOST_QOS_CLASSES = 10 };

static int64_t time_at(const Sampling *sampling, const uint8_t *ticks)
{
    return clock_unix_ns(&sampling->log->device->clock, load_u64(ticks));
}

static uint32_t qos_part(Sampling *sampling, uint32_t number, Str name)
{
    Buffer label = {0};
    buffer_text(&label, "QoS ");
    buffer_valid_utf8(&label, name);

    return sampling_part(sampling, number, number, buffer_keep(&label, &sampling->samples->arena).at);
}

void qos_read(Sampling *sampling)
{
    uint32_t parts[MOST_QOS_CLASSES], count = 0;
    Str names = json_text(json_get(sampling->settings->device_sample, "qosEvents"));
    for (; names.len && count < MOST_QOS_CLASSES; count++)
        parts[count] = qos_part(sampling, count, str_split(&names, ','));
    if (!count)
        records_report_unread(sampling->folder, RAW_QOS, "sample.json has no qosEvents to name its figures",
                              sampling->notices);

    Records records = sampling_records(sampling, RAW_QOS);
    for (const uint8_t *record; (record = records_next(&records));) {
        int64_t time_ns = time_at(sampling, record + 16);
        for (size_t i = 0; i < count; i++)
            *sampling_add(sampling, parts[i], time_ns) = load_u32(record + 24 + 4 * i);
    }
}

static void read_levels(const StarsSample *sample, double fields[LEVEL_FIELDS])
{
    const uint8_t *reads = sample->record + (sample->reads_first ? 32 : 40);
    const uint8_t *writes = sample->record + (sample->reads_first ? 40 : 32);

    fields[LEVEL_READ] = MAX(fields[LEVEL_READ], load_u32(reads));
    fields[LEVEL_WRITE] = MAX(fields[LEVEL_WRITE], load_u32(writes));
    fields[LEVEL_PENDING_READS] = MAX(fields[LEVEL_PENDING_READS], load_u32(reads + 16));
    fields[LEVEL_PENDING_WRITES] = MAX(fields[LEVEL_PENDING_WRITES], load_u32(writes + 16));
}

void accelerators_read(Sampling *sampling)
{
    FOR_EACH (sample, &sampling->log->accelerator_samples) {
        uint32_t number = load_u16(sample->record + 18), part = sampling_part(sampling, number, number, "");
        read_levels(sample, sampling_add(sampling, part, time_at(sampling, sample->record + 8)));
    }
}

/* The highest levels of all accelerators at each time. */
void busiest_accelerator_read(Sampling *sampling)
{
    double *fields = NULL;
    FOR_EACH (sample, &sampling->log->accelerator_samples) {
        if (!fields || load_u64(sample->record + 8) != load_u64(sample[-1].record + 8))
            fields = sampling_add_whole(sampling, time_at(sampling, sample->record + 8));
        read_levels(sample, fields);
    }
}

void soc_read(Sampling *sampling)
{
    FOR_EACH (sample, &sampling->log->soc_samples) {
        double *fields = sampling_add_whole(sampling, time_at(sampling, sample->record + 8));
        fields[SOC_L2_BUFFER] = load_u16(sample->record + 32) & 7;
        fields[SOC_MATA] = load_u16(sample->record + 32) >> 3 & 0xFF;
    }
}
