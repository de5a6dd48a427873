/* metadata.h: the small files beside the records: the chip, the settings, and the clocks. */
#pragma once
#include "codec/json_read.h"
#include "import/msprof/msprof.h"

/* Settings that only decoding needs. */
typedef struct {
    Arena arena;
    const Json *host_info, *host_sample, *device_sample; /* info.json and sample.json, or NULL. */
    bool marks_ranges_apart; /* From CANN 9.1, a device tags marks and ranges differently. */
    bool is_format_2;        /* Of collection, in which samplers date their records differently. */
    bool counters_by_task;   /* And not sampled over time. */
} DecodeSettings;

/* Fills the capture's own fields, its devices and its metrics. What one folder has lost is taken from another
 * where they agree by nature. Fails when the chip is unknown or the host's time cannot be told. The caller frees the
 * settings' arena either way. */
bool metadata_read(Msprof *capture, DecodeSettings *settings, Notices *notices, Error *err);
