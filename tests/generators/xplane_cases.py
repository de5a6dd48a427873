"""Small profiles for what no real capture has. record_xplane.py records XProf's replies about them."""

import random
from pathlib import Path

from hlo_proto import field, message
from xspace import US, Plane, Reference, Unsigned, gpu, space, tpu

REFERENCES = Path(__file__).resolve().parents[1] / "references" / "xplane"
STATISTICS = ["get_overview", "get_step_trace", "get_avg_step_time", "get_kpi_metrics", "check_host_boundness"]
OPERATORS = [
    "get_hlo_stats --limit=99",
    "get_roofline_model",
    "get_top_hlo_ops --limit=99",
    "get_kernel_stats --limit=99",
]
SCALE = "Time Scale Multiplier"


def instruction(core, name, category, flops=0, **more):
    moves = field(1, [message({1: 1, 2: 1, 3: 4096}), message({1: 2, 2: 3, 3: 512})])
    stats = {"hlo_category": category, "program_id": Unsigned(7), "symbol_id": len(core.kinds) + 1, "flops": flops}
    stats |= {"bytes_accessed": 4608, "memory_access_breakdown": moves}
    return core.kind(f"%{name} = f32[8,128]{{1,0}} {category}(f32[8,128] %p)", name, **stats, **more)


def on_device(start, length):
    return {"device_offset_ps": Unsigned(start), "device_duration_ps": Unsigned(length)}


def tpu_program(core, at, rng, feeds, **of_each):
    """Runs each kind of instruction once, and returns when the last ends."""
    ops = [("fusion.1", "loop fusion", 10**6, {"tf_op": "jit(f)/layer_0/mlp/add:", "source": "model.py:12"})]
    ops += [("fusion.2", "convolution fusion", 10**9, {"tf_op": "jit(f)/transpose(jvp(layer_0))/dot_general:"})]
    ops += [("all-reduce.3", "all-reduce", 100, {}), ("kernel.4", "custom-call", 0, {})]
    ops += [("kernel.5", "custom-call", 10**7, {}), ("kernel.6", "custom-call", 0, {}), ("send.7", "host send", 0, {})]
    ops += [("infeed.8", "infeed", 0, {}), ("outfeed.9", "outfeed", 0, {})] if feeds else []
    own = {"all-reduce.3": {"all_reduce_unique_id": 3}, "kernel.6": {"flops": 5000, "bytes_accessed": 70}}

    for name, category, flops, more in ops:
        length = rng.randrange(20 * US, 400 * US)
        kind = instruction(core, name, category, flops, **more)
        core.add("XLA Ops", kind, at, length, **on_device(at, length) | own.get(name, {}) | of_each)
        at += length + rng.randrange(3 * US)

    core.add("XLA Ops", instruction(core, "while.10", "while"), at, 90 * US, **on_device(at, 90 * US))
    for start in (at + US, at + 40 * US):
        inner = instruction(core, "fusion.11", "loop fusion", 300, tf_op="jit(f)/while/body/mul:")
        core.add("XLA Ops", inner, start, 30 * US + 7, **on_device(start, 30 * US + 7))
    return at + 90 * US


def tpu_job(seed=1, feeds=True, launches=True, runs_per_step=1, first_step=0, **of_each):
    rng = random.Random(seed)
    host, cores = Plane("/host:CPU"), [tpu(0), tpu(1)]
    for step in range(first_step, 5):
        begin = (1000 + 12_000 * step) * US
        host.add("main", "train", begin, 11_000 * US, _r=1, step_num=step + 40)
        host.add("main", "IteratorGetNext:IteratorGetNext", begin + US, rng.randrange(50 * US, 300 * US))
        for turn in range(runs_per_step):
            run = step * runs_per_step + turn
            for number, core in enumerate(cores):
                at = begin + (400 + 5000 * turn + 10 * number) * US
                if launches:
                    host.add(
                        "main", "DoEnqueueProgram", at, 5 * US, device_ordinal=number, queue_id=0, run_id=run + 2**27
                    )

                start = at + rng.randrange(20 * US, 90 * US)
                core.line("Steps")
                length = tpu_program(core, start + 200 * US, rng, feeds, **of_each) - start + 50 * US
                core.add("Steps", str(run), start, length, **on_device(start, length), step_idle_time_ps=250 * US)
                core.add("XLA Modules", "jit_f(7)", start + US, length - 2 * US, run_id=run, queue_id=0)
    return host, cores


def tpu_steps():
    host, cores = tpu_job()
    for index in range(6):
        at, flow = (1500 + 3000 * index) * US, 4 * (index + 1) + 3
        cores[0].add("Async XLA Ops", "async-copy", at, 4000 * US, _a=1, flow=flow, size=2**60)
        cores[0].add("_counters_", "Power", at, 0, watts=100.25 + index)
        cores[0].add("_counters_", "Queue", at, 0, depth=Unsigned(index))
    return [space(*cores, host)]


def tpu_sparse_cores():
    host, cores = tpu_job(seed=2, feeds=False)
    sparse = tpu(0, " SparseCore 0", plane_id=8)
    for step in range(5):
        at = (1700 + 12_000 * step) * US
        link = {"offload_core_id": Unsigned(0), "tc_offload_start_id": step}
        sparse.add("Sparse Core Steps", str(step), at, 900 * US, **on_device(at, 900 * US), group_id=step)
        sparse.add("Sparse Core Modules", "jit_f(7)", at, 900 * US, **on_device(at, 900 * US), **link)
        gather = instruction(sparse, "gather.1", "gather", 64)
        sparse.add("Sparse Core Ops", gather, at + US, (500 + step) * US, **on_device(at + US, (500 + step) * US))
        start = at + 4000 * US
        call = instruction(cores[0], "offload.1", "async-start")
        cores[0].add("XLA Ops", call, start, 11 * US, **on_device(start, 11 * US), **link)
    return [space(*cores, sparse, host)]


def tpu_with(**options):
    def build():
        host, cores = tpu_job(**options)
        return [space(*cores, host)]

    return build


def tpu_scaled(scale):
    """One operator, since sums that overflow depend on their order."""
    core = tpu(0)
    for at in (US, 20 * US, 40 * US):
        core.add("XLA Ops", instruction(core, "fusion.1", "loop fusion", 1000), at, 9 * US, **{SCALE: scale})
    return lambda: [space(core, Plane("/host:CPU"))]


def tpu_hosts():
    jobs = [tpu_job(seed=5), tpu_job(seed=6, first_step=1)]
    return [space(*cores, host, host=f"host{number}") for number, (host, cores) in enumerate(jobs)]


def tpu_stat_types():
    """Each of these stats is text once, and then counts as 0."""
    host, cores = tpu_job(seed=7)
    core = cores[0]
    for index, odd in enumerate(["run_id", "queue_id", "device_ordinal", "core_type"]):
        at, ids = (70_000 + 2000 * index) * US, {"queue_id": 0, "run_id": 100 + index, "core_type": 0}
        host.add("main", "train", at, 1500 * US, _r=1, step_num=-1 - index)
        host.add("main", "DoEnqueueProgram", at + US, US, **ids | {"device_ordinal": 0, odd: "text"})
        core.add("Steps", "odd", at + 9 * US, 900 * US, step_idle_time_ps=1.5, **on_device(at + 9 * US, 900 * US))
        core.add("XLA Modules", "jit_f(7)", at + 10 * US, 800 * US, **ids | ({odd: 2.5} if odd in ids else {}))
        times = on_device(at + 20 * US, 70 * US) | {["device_offset_ps", "device_duration_ps"][index % 2]: "text"}
        core.add("XLA Ops", instruction(core, f"odd.{index}", "loop fusion", 5), at + 20 * US, 70 * US, **times)
    return [space(*cores, host)]


def allocation(host, line, name, at, size, total, **more):
    stats = {"allocator_name": Reference("GPU_0_bfc"), "bytes_reserved": 0, "bytes_allocated": total}
    stats |= {"bytes_available": 2**30 - total, "fragmentation": 0.25, "peak_bytes_in_use": total}
    stats |= {"requested_bytes": size - 3, "allocation_bytes": size, "addr": 4096 + size, "tf_op": "model/dense/MatMul"}
    host.add(line, name, at, US, **stats | {"region_type": "output", "data_type": 1, "shape": "[8,8]"} | more)


def gpu_tensorflow(display=""):
    """`display` gives every host event a display name, by which none may be recognised."""
    rng, host, devices, launch = random.Random(3), Plane("/host:CPU"), [gpu(0), gpu(1)], 0
    kernels = [("volta_fp16_s884gemm_fp16_128x128", "model/dense/MatMul:MatMul", 7), ("relu", "model/Relu:Relu", 7)]
    kernels += [("ncclKernel_AllReduce", "CollectiveReduce:CollectiveReduce", 8), ("MemcpyH2D", "", 9)]
    kernels += [("wgrad", "gradient_tape/model/conv/Grad:Conv2DBackpropFilter", 7), ("MemcpyD2H", "", 9)]

    def named(name):
        return host.kind(name, display and f"{display} {len(host.kinds)}")

    for step in range(4):
        at = (500 + 9000 * step) * US
        host.add("main", named("train"), at, 8000 * US, _r=1, step_num=step)
        host.add("main", named("EagerExecute"), at + US, 7000 * US, is_func=int(step != 2))
        host.add("main", named("FunctionRun"), at + 2 * US, 6000 * US, _pt=2, _p=step + 1, id=step)
        host.add(
            "pool", named("ExecutorState::Process"), at + 9 * US, 5000 * US, _ct=2, _c=step + 1, id=step, iter_num=0
        )
        host.add("pool", named("IteratorGetNext:IteratorGetNext"), at + 10 * US, rng.randrange(US, 80 * US))
        for index, (kernel, op, stream) in enumerate(kernels * 2):
            start, launch, number = at + (100 + 300 * index) * US, launch + 1, index // len(kernels)
            host.add("pool", named(op or "_Send:_Send"), start, rng.randrange(40 * US, 90 * US))
            allocation(host, "pool", named("MemoryAllocation"), start + US, 256 * launch, 9000 * launch)
            host.add("pool", named(kernel), start + 5 * US, 9 * US, correlation_id=Unsigned(launch), device_id=number)
            details = {
                "kernel_details": "regs:64 static_shared:0 dynamic_shared:16 grid:8,1,1 block:128,1,1 occ_pct:50"
            }
            stats = details | {"tf_op": Reference(op)} if op else {"memcpy_details": "size:1024"}
            line = f"Stream #{stream}({'Memcpy' if stream == 9 else 'Compute'})"
            devices[number].line(line, stream)
            length = rng.randrange(30 * US, 280 * US)
            devices[number].add(line, kernel, start + 20 * US, length, correlation_id=Unsigned(launch), **stats)
        allocation(host, "pool", named("MemoryDeallocation"), at + 4500 * US, 256 * launch, 8000 * launch)
    return [space(*devices, host)]


def host_stat_types():
    host = Plane("/host:CPU")
    ends = [({"_pt": 3, "_p": "a"}, {"_ct": 3, "_c": 0}), ({"_pt": 4, "_p": 0}, {"_ct": 4, "_c": 2.5})]
    ends += [({"_pt": "a", "_p": 9}, {"_ct": 0, "_c": 9}), ({"_pt": 0, "_p": 8}, {"_ct": 1.5, "_c": 8})]
    pairs = [("Produce", "Consume", *pair) for pair in ends]
    pairs += [
        (
            "EnqueueRequestLocked",
            "RunProgramRequest",
            {"request_id": "a", "queue_addr": 5},
            {"request_id": 0, "queue_addr": 5},
        )
    ]
    pairs += [
        (
            "EnqueueRequestLocked",
            "RunProgramRequest",
            {"request_id": 6, "queue_addr": 0},
            {"request_id": 6, "queue_addr": 0.5},
        )
    ]
    pairs += [("ExecutorState::Process", "TpuExecuteOp", {"id": "a", "iter_num": 0}, {"id": 0, "iter_num": "b"})]

    for step, (producer, consumer, sent, received) in enumerate(pairs):
        at = (100 + 1000 * step) * US
        host.add("main", "train", at, (800 + step) * US, _r=1, step_num=step)
        host.add("main", producer, at + US, 20 * US, **sent)
        host.add("pool", "ThreadpoolListener::StartRegion", at + 30 * US, 0, _ct=15, _c=["text", 1.5, 77][step % 3])
        host.add("pool", consumer, at + 40 * US, (300 + step) * US, **received)
        host.add("pool", f"op_{step}:Add", at + 50 * US, (100 + step) * US)
        host.add("pool", "ThreadpoolListener::StopRegion", at + 600 * US, 0)
    return [space(host)]


def grouped_stat_types():
    host = Plane("/host:CPU")
    for step, group in enumerate([1, Unsigned(2), 3, "4", 5]):
        at = (100 + 1000 * step) * US
        host.add("main", "train", at, (500 + 50 * step) * US, group_id=group, step_name=f"train {step}")
        host.add("main", f"op_{step}:Add", at + US, (100 + step) * US, group_id=group)
    return [space(host)]


NAMES = ["²", "½", "12", "Straße", "STRASSE", "ǅ", "ends\n", "abab", "(a)", "a)", "K", "ſ", "</script>"]


def names_and_numbers():
    host = Plane("/host:CPU")
    for index, name in enumerate([*NAMES, 900, -5]):
        host.add("main", name, index * US, (index + 1) * 1000, msg=f"label {index}")
        host.add("main", name, (index + 50) * US, (index + 2) * 1250)

    for index, length in enumerate([2**53 + 1001, 2**53 + 5003, 2**54 + 3]):
        host.add("long", "long", index * 2**55, length)
    for index, length in enumerate([1000, 2000, 500_000_000_000_000_00]):
        host.add("ties", f"tie {index // 2}", index * 10**4, length)
    return [space(host)]


PATTERNS = ["ends$", "(?i)straße", "(?i)ǆ", "(?i)^k$", "(?i)^s$", r"^\d+$", r"^\w$", "(?<=ab)ab", "^(?!a|l)", r"(ab)\1"]
PATTERNS += [r"^(\()?a(?(1)\)|b)", r"(?P<x>ab)(?P=x)", r"s\Z", "[", "a{,2}b"]
LITERALS = """get_kernel_stats --limit=2 --output_format=dict
get_kernel_stats --kernel_name=nothing --output_format=dict
get_kernel_stats --limit=2 --output_format=markdown
get_kernel_stats --limit=0x2 --include_summary=True
get_kernel_stats --limit=None
get_kernel_stats --limit=1.5
get_kernel_stats --limit=[1]
get_kernel_stats --trace_matchers=[relu,wgrad]
get_kernel_stats --trace_matchers=(relu,)
get_kernel_stats --trace_matchers={relu}
get_kernel_stats --trace_matchers={relu:1}
get_step_trace --step_num=1 --noinclude_summary
get_step_trace --step_num=-1
get_step_trace --limit=-1
get_step_trace 2 1
get_top_hlo_ops --limit=-1
get_top_hlo_ops --limit=True
get_top_hlo_ops --limit=a
get_top_hlo_ops --category_filter=Relu
get_roofline_model --top-n 2
get_hlo_op_profile --top_n=3
get_hlo_op_profile --view=tree --depth=2
get_hlo_op_profile --view=flat --sort_by=flops
get_hlo_op_profile --view=nothing
get_hlo_stats --sort_by=occurrences --limit=2
get_overview --include_command
get_avg_step_time --output_format=dict
list_xplane_events --start_time_ps=9e9 --end_time_ps=10000000000 --max_events=3
get_overview --no_such_flag=1
get_memory_profile
get_profile_summary
get_device_information""".splitlines()

# Each has what builds its hosts' files, and the commands to ask beside the server's tools.
CASES = {
    "tpu_steps": (
        tpu_steps,
        [*STATISTICS, *OPERATORS, "get_profile_summary", "get_hlo_op_profile", "get_hlo_op_profile --view=tree"],
    ),
    "tpu_sparse_cores": (tpu_sparse_cores, ["get_overview", "get_top_hlo_ops --limit=99"]),
    "tpu_joined_steps": (tpu_with(seed=3, feeds=False, runs_per_step=2), ["get_step_trace", "check_host_boundness"]),
    "tpu_without_launches": (tpu_with(seed=4, launches=False, **{SCALE: 0.75}), ["get_step_trace"]),
    "tpu_scale_integer": (tpu_scaled(2), []),
    "tpu_scale_negative": (tpu_scaled(-1.5), []),
    "tpu_scale_overflow": (tpu_scaled(1e30), []),
    "tpu_stat_types": (tpu_stat_types, ["get_step_trace"]),
    "tpu_hosts": (tpu_hosts, ["get_hosts"]),
    "gpu_tensorflow": (gpu_tensorflow, [*STATISTICS, *LITERALS]),
    "display_names": (lambda: gpu_tensorflow("shown"), ["get_memory_profile"]),
    "host_stat_types": (host_stat_types, ["get_step_trace"]),
    "grouped_stat_types": (grouped_stat_types, ["get_step_trace"]),
    "names_and_numbers": (
        names_and_numbers,
        [
            "list_xplane_events",
            "aggregate_xplane_events",
            *(f"aggregate_xplane_events --event_regex='\"{pattern}\"'".replace("\\", "\\\\") for pattern in PATTERNS),
        ],
    ),
}


def write_run(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    hosts = CASES[name][0]()
    for number, profile in enumerate(hosts):
        (folder / f"{'vm' if len(hosts) == 1 else f'host{number}'}.xplane.pb").write_bytes(profile)
    return folder
