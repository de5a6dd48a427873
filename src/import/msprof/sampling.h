/* sampling.h: what the readers of samplers share. Only this folder uses it. */
#pragma once
#include "import/msprof/device.h"

/* One sampler in one folder. Samplers are read at once, so each touches only its own samples. */
struct Sampling {
    const Msprof *capture;
    const MsprofFolder *folder;
    const DeviceLog *log; /* NULL on the host. */
    const DecodeSettings *settings;
    Notices *notices;
    Measurements *samples;
    Arena scratch;
    Map parts;
};

/* The part's row, made if it is new. `key` tells it from the folder's other parts, and the label must last. */
uint32_t sampling_part(Sampling *sampling, uint64_t key, uint32_t number, const char *label);

/* Returns the fields, all 0, which last until the next sample. */
double *sampling_add(Sampling *sampling, uint32_t part, int64_t time_ns);

/* For a sampler that has one part. */
static inline double *sampling_add_whole(Sampling *sampling, int64_t time_ns)
{
    return sampling_add(sampling, sampling_part(sampling, 0, 0, ""), time_ns);
}

static inline Records sampling_records(const Sampling *sampling, RawKind kind)
{
    return records_open(sampling->folder, kind, sampling->notices);
}

/* A sampler's lines of text.
 *
 *     for (Lines lines = lines_open(sampling, RAW_HCCS); lines_next(&lines);) ... lines.words[0] ...
 */
enum { MOST_WORDS = 40 };

typedef struct {
    Str rest, line;
    Str words[MOST_WORDS]; /* Empty beyond `count`. */
    size_t count;
    size_t number, rejected, first_rejected;
    const char *path;
    Notices *notices;
} Lines;

Lines lines_open(Sampling *sampling, RawKind kind);

/* Skips blank lines. At the end it reports those that were rejected. */
bool lines_next(Lines *lines);

/* Replaces the words by those of a part of the line. */
void lines_split(Lines *lines, Str text);

/* Counts the line as damage unless it is `readable`, which it returns. */
bool lines_check(Lines *lines, bool readable);

/* Nanoseconds of uptime, with or without a colon after them. */
bool word_to_uptime(Str word, int64_t *ns);

/* A finite number. */
bool word_to_figure(Str word, double *figure);

typedef void SamplerReader(Sampling *sampling);

/* sample_memory.c */
SamplerReader hbm_read, llc_read, ddr_read;

/* sample_soc.c */
SamplerReader qos_read, accelerators_read, busiest_accelerator_read, soc_read;

/* sample_links.c */
SamplerReader pcie_read, hccs_read, nic_read, roce_read;

/* sample_host.c */
SamplerReader host_cpu_read, host_memory_read, host_disk_read, host_network_read;
