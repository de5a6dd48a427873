/* metadata.h: the small files beside the records: the chip, the settings, and the clocks. */
#pragma once
#include "import/msprof/msprof.h"

/* Settings that only decoding needs. */
typedef struct {
    bool marks_ranges_apart; /* From CANN 9.1, a device tags marks and ranges differently. */
    bool wide_memory_times;  /* Collection format 2.0. */
    bool counters_by_task;   /* And not sampled over time. */
} DecodeSettings;

/* Fills the capture's own fields, its devices and its metrics. What one folder has lost is taken from another
 * where they agree by nature. Fails when the chip is unknown or the host's time cannot be told. */
bool metadata_read(Msprof *capture, DecodeSettings *settings, Notices *notices, Error *err);
