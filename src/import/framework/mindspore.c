/* MindSpore's records. The labels and their numbers are those of release 2.7. */
#include "base/buffer.h"
#include "base/number.h"
#include "base/text.h"
#include "import/framework/reading.h"

/* clang-format off */
static const char *const stage_labels[] = {
    "Default", "Python", "Capture", "RunGraph", "RunGrad", "RunOp", "Asnumpy", "CompileGradGraph", "WaitPipeline",
    "SyncStream",
};

static const char *const module_labels[] = {
    "Default", "GraphExecutorPy", "RuntimeFramework", "PynativeFramework", "Kernel", "Python", "Capture", "Other",
};

static const char *const event_labels[] = {
    "Default", "KernelInfer", "KernelResize", "KernelInferAndResize", "KernelLaunch", "KernelLaunckCallback",
    "KernelUpdate", "KernelPrepareData", "GraphLaunch", "InputProcess", "OutputProcess", "WaitTaskFinish", "PreLaunch",
    "PostLaunch", "SendOutput", "MemoryAlloc", "MemoryFree", "CopyData", "StreamSync", "ProcessMultiStream",
    "WaitKernelsInferFinish", "WaitKernelsResizeFinish", "WaitKernelsLaunchFinish", "KernelInferInner",
    "KernelInferDataSync", "KernelResizeInner", "KernelLaunchInner", "BackendGraphRunInner", "RunOp",
    "PyNativeFrontendTask", "PyNativeBackendTask", "PyNativeDeviceTask", "PyNativeLaunchTask", "PyNativeBpropTask",
    "Wait", "PyNativeGilAcquire", "PyNativeCast", "PyNativeInfer", "PyNativeOpCompile", "PyNativeGradExpander",
    "PyNativeGradUpdateSens", "PyNativeGradClearTopCell", "PyNativeGradClearAutoGradCell", "PyBoostInferOutput",
    "PyBoostInferByOpDef", "PyBoostCreateOutputTensor", "PyBoostDeviceTask", "PyBoostMallocInput",
    "PyBoostMallocOutput", "PyBoostLaunchAclnn", "PyBoostLaunchAtb", "PyNativeNewGraph", "PyNativeEndGraph",
    "PythonObserved", "CaptureRunGraph", "CaptureProcess", "CaptureCompile", "CaptureGuard", "AclnnHitCacheStage1",
    "AclnnHitCacheStage2", "AclnnMissCacheStage1", "AclnnMissCacheStage2", "AclnnUpdateAddress", "AclnnRunOp",
    "RunExpanderFunc", "EmitOp", "Execute", "ReleaseResource", "NativeFunc",
};
/* clang-format on */

#define LABEL(labels, record, offset) \
    label_at(labels, COUNT_OF(labels), load_u16((const uint8_t *)(record).at + (offset)))

static const char *label_at(const char *const *labels, size_t count, size_t position)
{
    return labels[position < count ? position : 0];
}

/* An event:  0 thread   8 flow   16 step   24 start   32 end   40 pid   44 module   46 event   48 stage   50 level
 *           51 is of a graph   52 is a stage   53 is a Python frame   54 text fields */
enum { EVENT_SIZE = 54, FIELD_NAME = 13, FIELD_FULL_NAME, FIELD_MODULE, FIELD_EVENT, FIELD_INFO, FIELD_COUNT };

typedef struct {
    Framework *capture;
    Buffer text;
} Reader;

static StrId keep_text(Reader *reader)
{
    StrId id = intern_untrusted(&reader->capture->strings, buffer_view(&reader->text));
    reader->text.len = 0;
    return id;
}

static void add_path(Buffer *out, Str module, Str event, Str name)
{
    buffer_str(out, module);
    buffer_text(out, "::");
    buffer_str(out, event);
    buffer_text(out, "::");
    buffer_str(out, name);
}

static StrId shown_name(Reader *reader, Str record, const Str *fields)
{
    if (record.at[53])
        buffer_str(&reader->text, fields[FIELD_NAME]);
    else if (record.at[51])
        add_path(&reader->text, fields[FIELD_MODULE], fields[FIELD_EVENT], fields[FIELD_NAME]);
    else if (record.at[52])
        buffer_text(&reader->text, LABEL(stage_labels, record, 48));
    else if (str_is(fields[FIELD_NAME], "flow"))
        buffer_str(&reader->text, fields[FIELD_FULL_NAME]);
    else
        add_path(&reader->text, str_of(LABEL(module_labels, record, 44)), str_of(LABEL(event_labels, record, 46)),
                 fields[FIELD_FULL_NAME]);
    return keep_text(reader);
}

/* "a:1;b:2;c:3" is shown as {'a': '1', 'b': '2'}, and a single pair as {}. */
static StrId shown_info(Reader *reader, Str info)
{
    Str rest = info, first = str_split(&rest, ';'), second = str_split(&rest, ';');
    Str keys[] = {str_split(&first, ':'), str_split(&second, ':')};
    if (keys[1].len)
        buffer_printf(&reader->text, "{'%.*s': '%.*s', '%.*s': '%.*s'}", STR_ARGS(keys[0]), STR_ARGS(first),
                      STR_ARGS(keys[1]), STR_ARGS(second));
    else if (info.len)
        buffer_text(&reader->text, "{}");
    return keep_text(reader);
}

static bool add_event(void *context, Str record)
{
    Reader *reader = context;
    Framework *capture = reader->capture;
    Str fields[FIELD_COUNT];
    if (record.len < EVENT_SIZE || !tlv_split(str_skip(record, EVENT_SIZE), fields, FIELD_COUNT))
        return false;

    HostOp op = {field_i64(record, 24), field_i64(record, 32), field_i64(record, 8), (uint32_t)field_u64(record, 0),
                 .name = shown_name(reader, record, fields)};
    op.kind = op.start_ns == op.end_ns                           ? HOST_INSTANT
              : str_is(framework_text(capture, op.name), "flow") ? HOST_FLOW_START
              : record.at[53]                                    ? HOST_PYTHON
                                                                 : HOST_OPERATOR;
    if (op.start_ns)
        *VEC_ADD(&capture->arena, &capture->ops) = op;

    if (op.start_ns < op.end_ns && str_is(fields[FIELD_MODULE], "Dataset"))
        *VEC_ADD(&capture->arena, &capture->dataset) =
            (DatasetEvent){{op.start_ns, op.end_ns},
                           intern_untrusted(&capture->strings, fields[FIELD_EVENT]),
                           intern_untrusted(&capture->strings, fields[FIELD_NAME]),
                           shown_info(reader, fields[FIELD_INFO])};
    return true;
}

/* NAME;TYPE;...;RUNS, where runs are "start in ns,length in ms,thread" between spaces. */
static bool add_cpu_kernel(void *context, Str line)
{
    Framework *capture = context;
    Str rest = line = str_trim(line), name = str_split(&rest, ';'), type = str_split(&rest, ';');
    if (!rest.len)
        return !line.len;

    HostOp op = {.sequence = -1, .name = intern_untrusted(&capture->strings, name), .kind = HOST_CPU_KERNEL};
    op.details[OP_TYPES] = intern_untrusted(&capture->strings, type);

    for (Str runs = str_trim(str_skip(line, str_before_last(line, ';').len + 1)); runs.len; runs = str_trim(runs)) {
        Str run = str_split(&runs, ' ');
        double milliseconds;
        uint64_t thread;
        if (!str_to_i64(str_split(&run, ','), &op.start_ns) || !str_to_double(str_split(&run, ','), &milliseconds) ||
            !str_to_u64(run, &thread))
            return false;

        op.start_ns = believable_time(op.start_ns);
        op.end_ns = op.start_ns + believable_time(round_exactly(milliseconds, 1e6));
        op.thread = (uint32_t)thread;
        *VEC_ADD(&capture->arena, &capture->ops) = op;
    }
    return true;
}

/* 0 device   4 thread   12 pid   20 Unix time   28 address   36 size, or -1 for a release   44 in use   52 peak
 * 60 reserved   84 stream   100 the owner's name */
static bool add_memory_change(void *context, Str record)
{
    Framework *capture = context;
    Str fields[FIELD_NAME + 1];
    if (record.len < 100 || !tlv_split(str_skip(record, 100), fields, COUNT_OF(fields)))
        return false;

    *VEC_ADD(&capture->arena, &capture->memory_changes) = (MemoryRecord){
        .time_ns = believable_time(field_i64(record, 20)),
        .address = field_u64(record, 28),
        .size = field_i64(record, 36),
        .allocated = field_i64(record, 44),
        .reserved = field_i64(record, 60),
        .active = field_i64(record, 44),
        .stream = field_i64(record, 84),
        .owner = intern_untrusted(&capture->strings, fields[FIELD_NAME]),
        .device = (int16_t)load_u16((const uint8_t *)record.at),
        .change = field_i64(record, 36) == -1 ? MEMORY_RELEASE : MEMORY_ALLOCATE,
    };
    return true;
}

/* After a header: Unix time, and the bytes allocated, reserved and active. */
static bool add_memory_totals(void *context, Str line)
{
    Framework *capture = context;
    if (str_find(line, "Timestamp") || !str_trim(line).len)
        return true;

    int64_t values[4];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!str_to_scaled(str_trim(str_split(&line, ',')), 0, &values[i]))
            return false;

    *VEC_ADD(&capture->arena, &capture->memory) =
        (MemoryRecord){believable_time(values[0]), .allocated = values[1], values[2], values[3], NO_VALUE};
    return true;
}

static bool add_shapes(void *context, Str record)
{
    Framework *capture = context;
    Str fields[2];
    if (!tlv_split(record, fields, COUNT_OF(fields)))
        return false;

    *VEC_ADD(&capture->arena, &capture->shapes) =
        (ShapeRecord){intern_untrusted(&capture->strings, fields[0]), intern_untrusted(&capture->strings, fields[1])};
    return true;
}

void mindspore_read(HostReader *host)
{
    Reader reader = {.capture = host->capture};
    host_file_read(host, MINDSPORE_EVENTS, add_event, &reader);
    buffer_free(&reader.text);

    host_file_read(host, MINDSPORE_CPU_KERNELS, add_cpu_kernel, host->capture);
    host_file_read(host, MINDSPORE_ALLOCATIONS, add_memory_change, host->capture);
    host_file_read(host, MINDSPORE_MEMORY_TOTALS, add_memory_totals, host->capture);
    host_file_read(host, MINDSPORE_SHAPES, add_shapes, host->capture);
}
