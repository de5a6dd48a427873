/* each_capture.h: loops over the captures under a path. One that fails does not stop the others: it becomes a damage
 * notice. The whole fails when all do, or when the machine is at fault, as with a full disk. */
#pragma once
#include "base/notices.h"
#include "capture/find.h"

/* Does something with one capture. It returns false when nothing could be done with it. */
typedef bool CaptureTask(void *context, const FoundCapture *capture, Notices *notices, Error *err);

/* One at a time. */
bool for_each_found(const char *path, const FoundCaptures *found, CaptureTask *task, void *context, Notices *notices,
                    Error *err);

typedef struct CaptureTurn CaptureTurn;

/* Returns once the tasks of all earlier captures have ended. Until then a task must not touch what they share. NULL
 * waits for nothing. */
void capture_await_turn(CaptureTurn *turn);

typedef bool SideBySideTask(void *context, const FoundCapture *capture, CaptureTurn *turn, Notices *notices,
                            Error *err);

/* A small capture cannot keep many threads busy, so several run at once. A large one runs alone, so that memory does
 * not grow with the number of threads. */
bool for_each_found_side_by_side(const char *path, const FoundCaptures *found, SideBySideTask *task, void *context,
                                 Notices *notices, Error *err);
