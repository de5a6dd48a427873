#include "analysis/host_roles.h"

#include "analysis/words.h"

static const char *const waits[] = {"synchronize",         "block_until_ready",
                                    "blockuntilready",     "blockhostuntildone",
                                    "device_get",          "toliteral",
                                    "transferfromdevice",  "tensorcollectionbarrier",
                                    "wait for completion", "waitready",
                                    "buffer::await",       "_local_scalar_dense",
                                    "np.asarray(jax",      NULL};

static HostRole role_of_frame(Str name)
{
    static const char *const loaders[] = {"dataloader.py", "iterator_ops.py", "dataset_ops.py", "data_loader.py", NULL};
    static const char *const compilers[] = {"backend_compile",       "compile_fx",     "compile_inner",
                                            "convert_frame.py",      "trace_to_jaxpr", "lower_jaxpr",
                                            "compile_or_get_cached", "_do_compile",    NULL};
    static const char *const libraries[] = {"<",
                                            "nn.Module",
                                            "torch/",
                                            "torch_npu/",
                                            "mindspore/",
                                            "threading.py",
                                            "runpy.py",
                                            "contextlib.py",
                                            "multiprocessing/",
                                            "queue.py",
                                            "selectors.py",
                                            "typing.py",
                                            "functools.py",
                                            "profiler.py",
                                            "traceback_util.py",
                                            "pjit.py",
                                            "pxla.py",
                                            "api.py",
                                            "dispatch.py",
                                            "array.py",
                                            "core.py",
                                            "tree_util.py",
                                            "lax.py",
                                            "lax_numpy.py",
                                            "ufunc_api.py",
                                            "ufuncs.py",
                                            "array_methods.py",
                                            "reductions.py",
                                            "dtypes.py",
                                            "source_info_util.py",
                                            "linear_util.py",
                                            "partial_eval.py",
                                            "mlir.py",
                                            "xla_bridge.py",
                                            NULL};
    str_cut_prefix(&name, "$");
    if (contains_any(name, loaders) && !str_find(name, "__init__"))
        return ROLE_DATA_LOADER;
    if (contains_any(name, compilers))
        return ROLE_COMPILATION;
    if (contains_any(name, waits) || (str_starts_with(name, "array.py") && str_ends_with(name, " _value")))
        return ROLE_SYNC;
    if (str_is(name, "gc collect") || str_is(name, "<built-in function collect>"))
        return ROLE_GC;

    bool is_library =
        str_starts_with_any(name, libraries) || str_find(name, "-packages/") || str_find(name, "/lib/python");
    return is_library || !str_find(name, ".py") ? ROLE_NONE : ROLE_FUNCTION;
}

/* Running what was compiled is not compiling, and neither is all that a compiler's class does. */
static bool compiles(Str name)
{
    static const char *const signs[] = {
        "compile",     "compilation",    "dynamo_timed", "lower_sharding_computation", "moduleload",
        "libraryload", "trace_to_jaxpr", "retracing",    "tf_function-graph_building", NULL};
    Str method = str_find(name, "::") ? str_after_last(str_split(&(Str){name.at, name.len}, '('), ':') : name;
    return contains_any(method, signs) && !str_contains_any_case(method, "compiled");
}

static HostRole special_role(Str name)
{
    static const char *const collectors[] = {"python gc", "garbage collect", "garbage_collect", "gc.collect", NULL};
    static const char *const loaders[] = {
        "enumerate(DataLoader)", "enumerate(DataPipe)", "IteratorGetNext", "Iterator::", "GetNext", "dataloader", NULL};
    static const char *const copies[] = {
        "memcpy", "deviceput", "device_put", "transfertodevice", "bufferfromhostbuffer", NULL};
    static const char *const allocators[] = {
        "cudaMalloc",  "cudaFree",      "cudaHostAlloc", "cuMemAlloc",     "cuMemFree",
        "cuMemCreate", "cuMemMap",      "cuMemUnmap",    "cuMemHostAlloc", "hipMalloc",
        "hipFree",     "hipHostMalloc", "aclrtMalloc",   "aclrtFree",      NULL};
    if (str_is(name, "GC") || str_is(name, "gc") || contains_any(name, collectors))
        return ROLE_GC;
    if (str_starts_with_any(name, loaders))
        return ROLE_DATA_LOADER;
    if (contains_any(name, waits))
        return ROLE_SYNC;
    if (contains_any(name, copies))
        return ROLE_COPY;
    if (str_starts_with_any(name, allocators))
        return ROLE_ALLOCATION;
    return compiles(name) ? ROLE_COMPILATION : ROLE_UNKNOWN;
}

/* For profilers that record the user's ranges and their own in the same way. */
static bool is_runtime(Str name)
{
    static const char *const prefixes[] = {"Pjit",
                                           "PjRt",
                                           "PJRT_",
                                           "Pmap",
                                           "jit_",
                                           "jit(",
                                           "shard_args",
                                           "ParseArguments",
                                           "TFE_",
                                           "TF_",
                                           "Eager",
                                           "tf.",
                                           "Xla",
                                           "XLA",
                                           "Tpu",
                                           "ExecutorState",
                                           "FunctionRun",
                                           "SessionRun",
                                           "StepMarker",
                                           "Sync",
                                           "acl",
                                           "Hccl",
                                           "hcom_",
                                           "empty_tensor",
                                           "Enqueue",
                                           "Dequeue",
                                           "ValidateInput",
                                           "Torch-Compiled",
                                           "TorchDynamo",
                                           "CompiledFunction",
                                           "triton_",
                                           "record_param_comms",
                                           "nccl:",
                                           "detach",
                                           NULL};
    bool is_driver_call = str_cut_prefix(&(Str){name.at, name.len}, "cu") || str_starts_with(name, "hip");
    size_t stem = str_starts_with(name, "cuda") ? 4 : name.len && name.at[0] == 'h' ? 3 : 2;
    return str_find(name, "::") || str_starts_with_any(name, prefixes) ||
           str_ends_with(without_number(name), "Backward") ||
           (is_driver_call && name.len > stem && name.at[stem] >= 'A' && name.at[stem] <= 'Z');
}

HostRole host_role(Str category, Str name)
{
    static const char *const holders[] = {"ThreadpoolListener", "PyTorch Profiler", "gloo:", NULL};
    if (str_is(category, "step") || str_starts_with(name, "ProfilerStep#"))
        return ROLE_STEP;
    if (str_is(category, "gc"))
        return ROLE_GC;
    if (str_starts_with(category, "python") || str_starts_with(name, "$"))
        return role_of_frame(name);
    if (str_starts_with_any(name, holders))
        return ROLE_NONE;

    HostRole special = special_role(name);
    if (special)
        return special;

    bool runs_program = str_starts_with(name, "Pjit") || str_starts_with(name, "Pmap") || str_find(name, "Execut");
    if (runs_program && is_runtime(name))
        return ROLE_DISPATCH;

    bool may_be_users = !category.len || str_starts_with(category, "user") || str_is(category, "host") ||
                        str_is(category, "cpu_op") || str_is(category, "mstx") || str_is(category, "nvtx");
    return may_be_users && !is_runtime(name) ? ROLE_RANGE : ROLE_OPERATOR;
}

bool host_role_holds_up_others(HostRole role, Str name)
{
    return role == ROLE_GC || role == ROLE_COMPILATION || role == ROLE_DISPATCH ||
           (role == ROLE_SYNC && str_find(name, "Execut")) ||
           (role == ROLE_DATA_LOADER && str_starts_with(name, "IteratorGetNext"));
}

bool host_name_suggests_input(Str name)
{
    static const char *const signs[] = {"load_batch", "get_batch",      "next_batch", "fetch",
                                        "dataload",   "data_load",      "load_data",  "dataset",
                                        "read_batch", "input_pipeline", "get_data",   NULL};
    return contains_any(name, signs);
}
