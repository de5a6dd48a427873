/* reading.h: what the files of this importer share. Records are read with ticks in their time fields, and converted
 * together once CANN's clock is known. */
#pragma once

#include "codec/tlv.h"
#include "import/framework/framework.h"
#include "import/msprof/stored.h"

typedef struct {
    Framework *capture;
    Notices *notices;
    Arena scratch;
} HostReader;

/* Returns false for a record that makes no sense. */
typedef bool RecordVisitor(void *context, Str record);

/* Visits each row, value or line of a file, if the capture has it, and reports what is cut short or senseless. */
void host_file_read(HostReader *reader, FrameworkFile file, RecordVisitor *visit, void *context);

static inline uint64_t field_u64(Str record, size_t at)
{
    return load_u64((const uint8_t *)record.at + at);
}

static inline int64_t field_i64(Str record, size_t at)
{
    return (int64_t)field_u64(record, at);
}

void torch_read_operators(HostReader *host);
void torch_read_queue(HostReader *host);
void torch_read_python(HostReader *host);
void torch_read_memory(HostReader *host);
void mindspore_read(HostReader *host);

/* Where CANN gives the capture no start and end, the operators do. */
void framework_span_host(Framework *capture);

/* Sets `parent` and the `cause` of queue spans, and then `causes`. */
void join_host(Framework *capture);
void join_device(Framework *capture);

/* Sets `steps`, `step_times` and `step_windows`. */
void steps_derive(Framework *capture);

/* Widens windows that hold only their steps' kernels to the lengths in `parts_ns`, or without those up to the next. */
void step_windows_fit(Framework *capture);

/* The window of a step on a device, made if it is new. */
StepWindow *step_window_for(Framework *capture, Map *rows, uint16_t device, int64_t number);

static inline int64_t step_window_length(const StepWindow *window)
{
    return window->parts_ns[TIME_COMPUTE] + window->parts_ns[TIME_EXPOSED_COMMUNICATION] + window->parts_ns[TIME_IDLE];
}
