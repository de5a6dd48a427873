/* capture.h: asks running programs for a profile, through the profiler service of JAX, TensorFlow or PyTorch/XLA. */
#pragma once
#include "app/cli/command.h"

typedef enum {
    SETTING_DURATION,
    SETTING_DELAY,
    SETTING_RETRIES,
    SETTING_HOST_LEVEL,
    SETTING_DEVICE_LEVEL,
    SETTING_PYTHON_LEVEL,
    SETTING_COUNT,
} CaptureSetting;

/* One for each setting, under XProf's name for it. */
extern const Parameter capture_parameters[];

typedef struct {
    const char *addresses; /* HOST:PORT, with commas between several. */
    const char *logdir;
    const char *given[SETTING_COUNT]; /* As typed; NULL for the default. */

    bool (*is_wanted)(void *context); /* As in grpc.h. */
    void *context;
} CaptureOrder;

/* Profiles all addresses at once into a new run, and lists its files. One of several that fails is a damage notice. */
bool capture_remotely(const CaptureOrder *order, Arena *arena, PathList *files, Notices *notices, Error *err);
