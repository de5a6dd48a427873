#include "capture/framework_layout.h"

#include "base/text.h"

#define HOST_FOLDER "FRAMEWORK"

const FrameworkFormat framework_formats[FRAMEWORK_FILE_COUNT] = {
    [TORCH_OPERATORS] = {"torch.op_range", ROWS_OF_TLV},
    [TORCH_QUEUE_MARKS] = {"torch.op_mark", ROWS_OF_TLV},
    [TORCH_MEMORY] = {"torch.memory_usage", ROWS_OF_TLV},
    [TORCH_PYTHON_EVENTS] = {"torch.python_tracer_func", 33},
    [TORCH_PYTHON_NAMES] = {"torch.python_tracer_hash", ROWS_OF_TLV},
    [TORCH_NAMED_PYTHON_EVENTS] = {"torch.python_func_call", ROWS_OF_TLV},
    [TORCH_MODULE_CALLS] = {"torch.python_module_call", ROWS_OF_TLV},
    [TORCH_COLLECTIONS] = {"torch.gc_record", 24},
    [TORCH_PARAMETERS] = {"torch.param_tensor_info", ROWS_OF_TLV},
    [MINDSPORE_EVENTS] = {"mindspore.op_range", ROWS_OF_TLV},
    [MINDSPORE_ALLOCATIONS] = {"mindspore.memory_usage", ROWS_OF_TLV},
    [MINDSPORE_SHAPES] = {"mindspore.record_shapes", ROWS_OF_TLV},
    [MINDSPORE_CPU_KERNELS] = {"cpu_op_execute_timestamp_", ROWS_OF_TEXT},
    [MINDSPORE_MEMORY_TOTALS] = {"cpu_ms_memory_record_", ROWS_OF_TEXT},
};

static bool is_json_named(const char *name, const char *stem)
{
    Str rest = str_of(name);
    uint64_t rank;
    str_cut_suffix(&rest, ".gz");
    if (!str_cut_suffix(&rest, ".json"))
        return false;

    str_cut_number(&rest, "_", &rank);
    return str_is(rest, stem);
}

bool framework_has_suffix(const char *folder)
{
    return str_ends_with(str_of(folder), "_ascend_pt") || str_ends_with(str_of(folder), "_ascend_ms");
}

/* A PROF_* or an output folder alone may lie in any parent, so those need a second sign. */
bool framework_recognise(Arena *arena, const char *folder, const PathList *names)
{
    bool has_part = false, has_sign = framework_has_suffix(folder);
    FOR_EACH (name, names) {
        if (is_json_named(*name, "profiler_info") ||
            (strcmp(*name, HOST_FOLDER) == 0 && path_is_folder(path_join(arena, folder, *name))))
            return true;

        has_part |= str_starts_with(str_of(*name), "PROF_") || strcmp(*name, FRAMEWORK_OUTPUT_FOLDER) == 0;
        has_sign |= is_json_named(*name, "profiler_metadata");
    }
    return has_part && has_sign;
}

static void add_host_file(Arena *arena, FrameworkLayout *layout, const char *path)
{
    FrameworkFile file = 0;
    while (file < FRAMEWORK_FILE_COUNT && !str_starts_with(str_of(path_name(path)), framework_formats[file].prefix))
        file++;

    if (file == FRAMEWORK_FILE_COUNT) {
        *VEC_ADD(arena, &layout->undecoded) = path;
    } else if (!layout->files[file]) {
        layout->files[file] = path;
        layout->has_host_data = true;
        layout->kind = file >= MINDSPORE_EVENTS ? FRAMEWORK_MINDSPORE : FRAMEWORK_PYTORCH;
    }
}

static bool list_host_files(Arena *arena, const char *folder, FrameworkLayout *layout, Error *err)
{
    PathList names;
    if (!path_list(arena, folder, &names, err))
        return false;

    FOR_EACH (name, &names)
        add_host_file(arena, layout, path_join(arena, folder, *name));
    return true;
}

static bool is_cann_capture(Arena *arena, const char *path)
{
    PathList names;
    Error ignored;
    return path_list(arena, path, &names, &ignored) &&
           (str_starts_with(str_of(path_name(path)), "PROF_") || msprof_recognise(arena, path, &names));
}

bool framework_list(Arena *arena, const char *path, FrameworkLayout *layout, Error *err)
{
    *layout = (FrameworkLayout){.path = path};
    PathList names;
    if (!path_list(arena, path, &names, err))
        return false;

    results_add(arena, path_join(arena, path, FRAMEWORK_OUTPUT_FOLDER), &layout->results);
    if (str_ends_with(str_of(path), "_ascend_ms") || result_path(&layout->results, RESULT_MINDSPORE_DATABASE))
        layout->kind = FRAMEWORK_MINDSPORE;

    FOR_EACH (name, &names) {
        const char *child = path_join(arena, path, *name);
        if (is_json_named(*name, "profiler_info") && !layout->info_path)
            layout->info_path = child;
        else if (is_json_named(*name, "profiler_metadata") && !layout->metadata_path)
            layout->metadata_path = child;
        else if (strcmp(*name, HOST_FOLDER) == 0 && !list_host_files(arena, child, layout, err))
            return false;
        else if (strcmp(*name, HOST_FOLDER) != 0 && strcmp(*name, FRAMEWORK_OUTPUT_FOLDER) != 0 &&
                 is_cann_capture(arena, child))
            *(layout->cann_path ? VEC_ADD(arena, &layout->undecoded) : &layout->cann_path) = child;
    }
    return true;
}
