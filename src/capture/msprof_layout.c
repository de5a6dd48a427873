#include "capture/msprof_layout.h"

#include <sys/stat.h>

#include "base/sort.h"
#include "base/text.h"
#include "codec/input.h"

enum { DEVICE_RECORD_MARK = 0x6BD3, MOST_DEVICE_NUMBER = 4095 };

const RawFormat raw_formats[RAW_KIND_COUNT] = {
    [RAW_CALLS] = {"api_event.data", 40, 0, HOST_RECORD_MARK},
    [RAW_HASH_DICTIONARY] = {"additional.hash_dic", 0, 0, 0},
    [RAW_TYPE_DICTIONARY] = {"additional.type_info_dic", 0, 0, 0},
    [RAW_TASK_TRACK] = {"compact.task_track", 64, 0, HOST_RECORD_MARK},
    [RAW_NODE_BASIC] = {"compact.node_basic_info", 64, 0, HOST_RECORD_MARK},
    [RAW_NODE_ATTRIBUTE] = {"compact.node_attr_info", 64, 0, HOST_RECORD_MARK},
    [RAW_COLLECTIVE_INFO] = {"compact.hccl_op_info", 64, 0, HOST_RECORD_MARK},
    [RAW_COPY_INFO] = {"compact.memcpy_info", 64, 0, HOST_RECORD_MARK},
    [RAW_ID_ENCODING] = {"compact.expand_stream_spec", 64, 0, HOST_RECORD_MARK},
    [RAW_TENSORS] = {"additional.tensor_info", 256, 0, HOST_RECORD_MARK},
    [RAW_CONTEXTS] = {"additional.context_id_info", 256, 0, HOST_RECORD_MARK},
    [RAW_TRANSFER_INFO] = {"additional.hccl_info", 256, 0, HOST_RECORD_MARK},
    [RAW_FUSIONS] = {"additional.fusion_op_info", 256, 0, HOST_RECORD_MARK},
    [RAW_GRAPH_NAMES] = {"additional.graph_id_map", 256, 0, HOST_RECORD_MARK},
    [RAW_CAPTURED_STREAMS] = {"compact.capture_stream_info", 64, 0, HOST_RECORD_MARK},
    [RAW_CAPTURED_OPERATORS] = {"additional.capture_op_info", 256, 0, HOST_RECORD_MARK},
    [RAW_LONG_CAPTURED_OPERATORS] = {"variable.capture_op_info", 24, 0, HOST_RECORD_MARK},
    [RAW_SERVED_GROUPS] = {"additional.mc2_comm_info", 256, 0, HOST_RECORD_MARK},
    [RAW_USER_RANGES] = {"additional.msproftx", 256, 0, HOST_RECORD_MARK},
    [RAW_GRAPH_MEMORY] = {"additional.task_memory_info", 256, 0, HOST_RECORD_MARK},
    [RAW_STATIC_MEMORY] = {"additional.static_op_mem", 256, 0, HOST_RECORD_MARK},
    [RAW_HOST_CPU] = {"host_cpu.data", 0, 0, 0},
    [RAW_HOST_MEMORY] = {"host_mem.data", 0, 0, 0},
    [RAW_HOST_DISK] = {"host_disk.data", 0, 0, 0},
    [RAW_HOST_NETWORK] = {"host_network.data", 0, 0, 0},
    [RAW_STARS] = {"stars_soc.data", 64, 2, DEVICE_RECORD_MARK},
    [RAW_STARS_COUNTERS] = {"ffts_profile.data", 128, 2, DEVICE_RECORD_MARK},
    [RAW_HWTS] = {"hwts.data", 64, 2, DEVICE_RECORD_MARK},
    [RAW_HWTS_VECTOR] = {"hwts.aiv_data", 64, 2, DEVICE_RECORD_MARK},
    [RAW_HWTS_COUNTERS] = {"aicore.data", 128, 2, DEVICE_RECORD_MARK},
    [RAW_SCHEDULER] = {"ts_track.data", 40, 2, 40},
    [RAW_FREQUENCY] = {"lpmFreqConv.data", 888, 0, 0},
    [RAW_POWER_STATE] = {"lpmInfoConv.data", 888, 0, 0},
    [RAW_MEMORY] = {"npu_mem.data", 32, 0, 0},
    [RAW_PROCESS_MEMORY] = {"npu_mem.app", 32, 0, 0},
    [RAW_MODULE_MEMORY] = {"npu_module_mem.data", 24, 0, 0},
    [RAW_STARS_SAMPLES] = {"stars_soc_profile.data", 64, 2, DEVICE_RECORD_MARK},
    [RAW_HBM] = {"hbm.data", 24, 0, 0},
    [RAW_LLC] = {"llc.data", 24, 0, 0},
    [RAW_DDR] = {"ddr.data", 20, 0, 0},
    [RAW_QOS] = {"qos.data", 64, 0, 0},
    [RAW_PCIE] = {"pcie.data", 96, 0, 0},
    [RAW_HCCS] = {"hccs.data", 0, 0, 0},
    [RAW_NIC] = {"nic.data", 0, 0, 0},
    [RAW_ROCE] = {"roce.data", 0, 0, 0},
    [RAW_L2_CACHE] = {"l2_cache.data", 72, 0, 0},
    [RAW_AI_CPU] = {"aicpu.data", 256, 0, HOST_RECORD_MARK},
    [RAW_OLD_AI_CPU] = {"DATA_PREPROCESS.AICPU", 128, 0, HOST_RECORD_MARK},
};

static bool is_folder_name(const char *name, int *device)
{
    Str rest = str_of(name);
    uint64_t number = 0;
    bool is_device = str_cut_number(&rest, "device_", &number) && !rest.len && number <= MOST_DEVICE_NUMBER;

    *device = is_device ? (int)number : MSPROF_HOST;
    return is_device || strcmp(name, "host") == 0;
}

const char *msprof_metadata_path(Arena *arena, const MsprofFolder *folder, const char *name)
{
    FOR_EACH (candidate, &folder->names) {
        Str rest = str_of(*candidate);
        uint64_t device;
        str_cut_suffix(&rest, ".gz");
        str_cut_number(&rest, ".", &device);

        if (str_is(rest, name))
            return path_join(arena, folder->path, *candidate);
    }
    return NULL;
}

bool msprof_recognise(Arena *arena, const char *folder, const PathList *names)
{
    FOR_EACH (name, names) {
        MsprofFolder part = {.path = path_join(arena, folder, *name)};
        Error ignored;
        if (!is_folder_name(*name, &part.device) || !path_is_folder(part.path))
            continue;

        /* One that cannot be read counts, so that reading it reports why. */
        if (str_starts_with(str_of(path_name(folder)), "PROF_") ||
            !path_list(arena, part.path, &part.names, &ignored) || msprof_metadata_path(arena, &part, "start_info") ||
            msprof_metadata_path(arena, &part, "host_start.log") || msprof_metadata_path(arena, &part, "info.json") ||
            msprof_metadata_path(arena, &part, "end_info"))
            return true;
    }
    return false;
}

uint64_t msprof_recorded_size(const char *path)
{
    Arena scratch = {0};
    Str name = str_of(path), text;
    str_cut_suffix(&name, ".gz");

    Error ignored;
    if (!input_read_all(&scratch, arena_printf(&scratch, "%.*s.done", STR_ARGS(name)), KIB, &text, &ignored))
        input_read_all(&scratch, arena_printf(&scratch, "%.*s.done.gz", STR_ARGS(name)), KIB, &text, &ignored);

    uint64_t size = 0;
    text = without_byte_order_mark(text);
    if (str_cut_prefix(&text, "filesize:"))
        str_to_u64(str_trim(str_split(&text, '\n')), &size);

    arena_free(&scratch);
    return size;
}

/* Takes `name` down to its kind. */
static bool parse_slice_name(Str *name, bool on_host, RawSlice *slice)
{
    uint64_t device;
    if (!str_cut_number(name, ".slice_", &slice->number))
        return false;

    slice->aging = !on_host || !str_cut_prefix(name, "unaging.");
    if (on_host)
        str_cut_prefix(name, "aging.");
    else
        str_cut_number(name, ".", &device);
    return true;
}

static RawSeries *series_named(MsprofFolder *folder, Str name)
{
    bool on_host = folder->device == MSPROF_HOST;
    for (size_t kind = on_host ? 0 : RAW_STARS; kind < (on_host ? RAW_STARS : RAW_KIND_COUNT); kind++)
        if (str_is(name, raw_formats[kind].name))
            return &folder->series[kind];
    return NULL;
}

/* Files come in the order of their names, so a slice precedes its .done file and its gzipped twin, but follows
 * the .done file when it is itself gzipped. */
static void add_slice(Arena *arena, RawSeries *series, RawSlice slice)
{
    RawSlice *last = series->count ? VEC_LAST(series) : NULL;
    if (!last || last->number != slice.number || last->aging != slice.aging)
        *VEC_ADD(arena, series) = slice;
    else if (last->lost)
        *last = slice;
}

static void add_undecoded(Arena *arena, MsprofFolder *folder, const char *path)
{
    const char *slice = str_find(str_of(path_name(path)), ".slice_");
    size_t kind_length = slice ? (size_t)(slice - path) + strlen(".slice_") : strlen(path);

    if (!folder->undecoded.count || strncmp(*VEC_LAST(&folder->undecoded), path, kind_length) != 0)
        *VEC_ADD(arena, &folder->undecoded) = path;
}

static void add_data_file(Arena *arena, MsprofLayout *layout, MsprofFolder *folder, const char *path)
{
    Str name = str_of(path_name(path));
    str_cut_suffix(&name, ".gz");
    if (str_ends_with(name, ".complete") || str_is(name, "Thumbs.db") || str_is(name, "desktop.ini"))
        return;

    RawSlice slice = {.path = path, .lost = str_cut_suffix(&name, ".done")};
    if (slice.lost)
        slice.path = arena_copy(arena, (Str){path, (size_t)(name.at + name.len - path)});

    struct stat info;
    if (!slice.lost && stat(path, &info) == 0) {
        slice.stored_size = (uint64_t)info.st_size;
        layout->newest_data_s = MAX(layout->newest_data_s, (int64_t)info.st_mtime);
    }
    folder->has_data = true;

    RawSeries *series =
        parse_slice_name(&name, folder->device == MSPROF_HOST, &slice) ? series_named(folder, name) : NULL;
    if (series)
        add_slice(arena, series, slice);
    else if (slice.stored_size)
        add_undecoded(arena, folder, path);
}

static bool list_folder(Arena *arena, MsprofLayout *layout, MsprofFolder *folder, Error *err)
{
    const char *data = path_join(arena, folder->path, "data");
    PathList files = {0};
    if (!path_list(arena, folder->path, &folder->names, err) ||
        (path_is_folder(data) && !path_list(arena, data, &files, err)))
        return false;

    FOR_EACH (name, &files)
        add_data_file(arena, layout, folder, path_join(arena, data, *name));
    for (size_t kind = 0; kind < RAW_KIND_COUNT; kind++)
        VEC_SORT_BY(&folder->series[kind], aging);
    return true;
}

bool msprof_list(Arena *arena, const char *path, MsprofLayout *layout, Error *err)
{
    *layout = (MsprofLayout){.path = path, .host = {.path = path_join(arena, path, "host"), .device = MSPROF_HOST}};
    PathList names;
    if (!path_list(arena, path, &names, err))
        return false;

    FOR_EACH (name, &names) {
        MsprofFolder folder = {.path = path_join(arena, path, *name), .exists = true};
        if (!is_folder_name(*name, &folder.device) || !path_is_folder(folder.path))
            continue;
        if (!list_folder(arena, layout, &folder, err))
            return false;

        if (folder.device == MSPROF_HOST)
            layout->host = folder;
        else
            *VEC_ADD(arena, &layout->devices) = folder;
    }
    return true;
}

bool msprof_has_raw_data(const MsprofLayout *layout)
{
    FOR_EACH (device, &layout->devices)
        if (device->has_data)
            return true;
    return layout->host.has_data;
}

const char *msprof_unstopped_folder(Arena *arena, const MsprofLayout *layout)
{
    FOR_EACH (device, &layout->devices)
        if (!msprof_metadata_path(arena, device, "end_info"))
            return device->path;
    return layout->devices.count || msprof_metadata_path(arena, &layout->host, "end_info") ? NULL : layout->host.path;
}
