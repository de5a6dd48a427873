"""Profiles for XProf's less common tools, and what to ask about each. record_xprof_tools.py records the replies."""

import json
import lzma
import random
from pathlib import Path

import xplane_cases
from hlo_proto import field, message
from xplane_cases import gpu_tensorflow, instruction, on_device, tpu_job, tpu_sparse_cores
from xspace import US, Plane, Reference, Unsigned, gpu, space, tpu

REFERENCES = Path(__file__).resolve().parents[1] / "references" / "xprof-tools"

# ---- For the commands of 2.24.4 ----


def asynchronous(seed, rounds=12):
    rng = random.Random(seed)
    paired, lined, sparse = tpu(0), tpu(1), tpu(0, " SparseCore 0", plane_id=9)
    for core, line in [(paired, "XLA Ops"), (lined, "XLA Ops"), (lined, "Async XLA Ops"), (sparse, "Sparse Core Ops")]:
        core.line(line, start_ns=1_700_000_000 * 10**9 * (seed == 2))
    paired.add("XLA Ops", "copy-done.9", 0, US)
    at = 5 * US
    for turn in range(rounds):
        first, last = rng.choice(
            [
                ("all-gather-start.3", "all-gather-done.3"),
                ("send.1", "send-done.1"),
                ("a.7.copy-start", "a.7.copy-done"),
            ]
        )
        lined.add("Async XLA Ops", f"%{first} = f32[8] start()", at, rng.randrange(90) * US * (turn != 3))
        for name in [first] * (1 + (turn == 5)) + ["fusion.1", "custom-call.2"][: rng.randrange(3)] + [last]:
            length = rng.randrange(US, (3 if name in (first, last) else 80) * US)
            for core in (paired, lined):
                core.add("XLA Ops", f"%{name} = f32[8] op()", at, length)
            sparse.add("Sparse Core Ops", "gather.1", at + rng.randrange(US), length // 2)
            at += length + rng.randrange(US)
        lined.add("XLA Modules", "jit_f(7)", at, rng.randrange(9 * US))
    lined.add("Pallas", "attention", at, 40 * US, tf_op_name="flash: v2")
    lined.add("Pallas", "17", at + US, 4 * US, msg="inner")
    lined.add("VALU Instructions", "vadd", at, US)
    lined.add("_counters_", "sample", at, 0, **{"TC Stats (util %)": 3.0})
    return space(paired, lined, sparse)


def launches(seed, rounds=60):
    rng, device = random.Random(seed), gpu(0)
    for turn in range(rounds):
        at, kernel = turn * 30 * US, rng.randrange(13)
        details = f"regs:{32 + turn % 2} static_shared:8 dynamic_shared:{kernel} grid:4,{1 + turn % 3},1 block:64,1,1"
        stats = {"kernel_details": Reference(details + " occ_pct:37.5" * (kernel % 2)), "hlo_op": f"op.{turn % 3}"}
        stats |= [{}, {"tf_op": "jit(f)/dot_general:"}, {"tf_op": "add:Add"}][kernel % 3]
        stats |= {"theoretical_occupancy_pct": 50.0} if kernel % 4 == 0 else {}
        name = f"{'h884_gemm' if kernel == 5 else 'kernel'}_{kernel}"
        device.add(f"Stream #{turn % 2}", name, at, rng.randrange(US, 70 * US), **stats)
        if turn % 9 == 0:
            device.add("Stream #7", "MemcpyH2D", at, 44 * US, memcpy_details="size:8")
            device.add("Stream #7", "Memset", at + 50 * US, 200 * US, Memset_details="size:8")
    device.add("XLA Ops - from #1", "op.1", 0, 9 * US)
    return space(device)


def operators(seed, kernel_flops):
    rng, core, at = random.Random(seed), tpu(0), US
    for turn in range(90):
        name, category = (f"fusion.{turn % 23}", "loop fusion") if turn % 4 else ("kernel.1", "custom-call")
        length = rng.randrange(20 * US, 400 * US)
        flops = 10**9 if turn % 4 else kernel_flops
        kind = instruction(core, name, category, flops, model_flops=flops)
        core.add("XLA Ops", kind, at, length, **on_device(at, length))
        at += length + US
    return space(core)


def stepped(device, steps, longer_us=0, **host_stats):
    """Each step has another length. `device` is "cpu", "gpu" or "tpu"."""
    host, core = Plane("/host:CPU", **host_stats), gpu(0) if device == "gpu" else tpu(0)
    for step in steps:
        at, length = (100 + 20_000 * step) * US, (1000 + 1300 * step**2 % 9000 + longer_us) * US
        start, busy = at + 9 * US, length - 20 * US
        host.add("main", "train", at, length, _r=1, step_num=step)
        if device == "cpu":
            host.add("main", "sum:Add", start, busy)
        elif device == "gpu":
            link = {"correlation_id": Unsigned(step + 1)}
            host.add("main", "sum", at + US, US, device_id=0, **link)
            core.add("Stream #1", "sum", start, busy, kernel_details="regs:1", tf_op="sum:Add", **link)
        else:
            host.add("main", "DoEnqueueProgram", at + US, US, device_ordinal=0, queue_id=0, run_id=step)
            core.add("Steps", str(step), start, busy, **on_device(start, busy))
            core.add("XLA Modules", "jit_f(7)", start, busy, run_id=step, queue_id=0)
            kind = instruction(core, "fusion.1", "loop fusion", 10**12)
            core.add("XLA Ops", kind, start, busy - US, **on_device(start, busy - US))
    return space(host, *[core] * (device != "cpu"))


def calls(*operators, step_us=10):
    """Each operator is a text, a category, the stats of its kind and those of its two runs. The first is longest."""
    core, at = tpu(0), US
    for number, (text, category, stated, of_run) in enumerate(operators):
        name, length = text.split()[0].lstrip("%"), (1000 - step_us * number) * US
        program = {"program_id": Unsigned(7), "symbol_id": number + 1}
        kind = core.kind(text, name, hlo_category=category, **program | stated)
        for _ in range(2):
            core.add("XLA Ops", kind, at, length, **on_device(at, length) | of_run)
            at += length
    return space(core, Plane("/host:CPU"))


def call(result, operands, rest="", name="kernel.1", category="custom-call", **stated):
    operands = ", ".join(f"{shape}{{1,0:T(8,128)}} %p" for shape in operands.split())
    return (f"%{name} = {result} custom-call({operands}){rest}", category, stated, {})


PRODUCT = ("bf16[4096,8192]{1,0:T(8,128)(2,1)}", "bf16[4096,2048] bf16[2048,8192]")
ATTENTION = ("bf16[64,1024,128]", "s32[4] bf16[64,1024,128] bf16[64,4096,128] bf16[64,4096,128]")
FUSION = ("%fusion.9 = f32[8] fusion()", "loop fusion", {"flops": 10**10}, {})
INFEED = ("%infeed.9 = f32[8] infeed()", "infeed", {}, {})
STATED_BY_RUNS = {"flops": 10**6, "model_flops": 2 * 10**6, "bytes_accessed": 10**6}
CALLS = [
    [call(*PRODUCT)],
    [call(*PRODUCT), FUSION],
    [call(*PRODUCT), call("f32[8]", "f32[8]", name="kernel.2")],
    [call(*PRODUCT, flops=10**9)],
    [call("(s8[99999999], f32[3,4096,8192], f32[2,9,9])", "f32[] f32[7,7] f32[3,8192,2048] f32[3,2048,4096]")],
    [call("()", "f32[4096,2048] f32[8192,2048] f32[4096,8192]")],
    [call(PRODUCT[0], "f32[7,7] " * 9 + PRODUCT[1])],
    [call(*ATTENTION, name="splash.1")],
    [call(*ATTENTION)],
    [call("f32[64,2048,128]", "f32[64,2048,128] " * 3, ', custom_call_target="Flash"')],
    [call("f32[64,2048,128]", "f32[64,2048,128] " * 2 + "f32[5,5]", ', custom_call_target="Flash"')],
    [call(*PRODUCT, ', custom_call_target="AllocateBuffer"')],
    [call(*PRODUCT, ', backend_config={"cost_estimate":{"flops":"500","bytes_accessed":"0"}}')],
    [call(*PRODUCT, ', backend_config={"cost_estimate":{"flops":0,"bytes_accessed":70}}')],
    [call(*PRODUCT, ', backend_config={"cost_estimate":{"flops":"0","transcendentals":"5"}}')],
    [call(*PRODUCT, category="unknown")],
    [call(*PRODUCT, category="convolution")],
    [call(*PRODUCT, name="custom-call.3", category="convolution")],
    [(*call("f32[8]", "", flops=10**7)[:3], STATED_BY_RUNS), (*call("f32[8]", "", name="k.2")[:3], STATED_BY_RUNS)],
]


def diffs(*pairs):
    """Of hosts, by their numbers."""
    return [
        f"diff_sessions --baseline_session_id=run/host{a}.xplane.pb --optimized_session_id=run/host{b}.xplane.pb"
        for a, b in pairs
    ]


def diffs_of_each(count):
    return diffs(*((number, min(number + 1, count - 1)) for number in range(0, count, 2)))


def matrix_use(percent):
    return {"matrix_unit_utilization_percent": percent}


NEWER_COMMANDS = """inspect_capture run
get_device_time_attribution run
analyze_async_overlap run
list_xplane_lines run
export_json run
diff_sessions --baseline_session_id=run --optimized_session_id=run""".splitlines()
NEWER, DIFF_OF_RUN = NEWER_COMMANDS[:3], NEWER_COMMANDS[-1]

# ---- Inference ----


def serving(seed, requests, models=("ranker:3", "tagger"), batches=True, root="BatchingSessionRun"):
    """Requests wait for a batch, which copies, runs and reads back. Without batches each does that itself."""
    rng, host, core = random.Random(seed), Plane("/host:CPU"), tpu(0)

    def compute(line, at, run, model):
        def step(name, most, **stats):
            nonlocal at
            length = rng.randrange(US, most * US)
            host.add(line, name, at, length, **stats)
            at += length + rng.randrange(20 * US)

        if batches:
            step("ConcatInputTensors", 30, padding_amount=rng.randrange(3), batch_size_after_padding=4 << run % 2)
            step("SessionRun", 3, **model)
        step("Linearize", 40, shape="f32[8]", layout="{0}")
        step("tpu::System::TransferToDevice=>IssueEvent", 9, _ct=3, _c=run)
        step("WriteHbm", 30)
        step("tpu::System::TransferToDevice=>IssueEvent=>Done", 9, _ct=3, _c=run)
        step("tpu::System::Execute", 9)
        step("DoEnqueueProgram", 9, device_ordinal=0, queue_id=0, run_id=run)
        named = [{}, {"program_id": Unsigned(2**63 + run % 7)}, {"program_id": 12 - run % 5}][run % 3]
        program = core.kind("jit_g(8)", program_id=8) if run % 4 == 3 else "jit_f(7)"
        core.add("XLA Modules", program, at, rng.randrange(100 * US, 400 * US), run_id=run, queue_id=0, **named)
        if run % 2:
            core.add("XLA Modules", "jit_h(9)", at + 410 * US, 20 * US, run_id=run, queue_id=0, program_id=9)
        if run % 5 == 0:
            step("tpu::System::Execute", 9)
        at += 480 * US
        step("ReadHbm", 60)
        if run % 3:
            step("CompleteCallbacks", 9)
        return at

    for run in range(requests // 3 if batches else requests):
        begin = (run + 1) * 3000 * US
        model = {"model_id": models[run % len(models)]} if models else {}
        if not batches:
            level = -1 if root == "Predict" else 1
            host.add("requests", root, begin, 1500 * US + rng.randrange(900 * US), _r=level, **model)
            compute("requests", begin + 9 * US, run, {})
            continue

        for turn in range(3):
            at, link = begin + rng.randrange(90 * US), {"_pt": 4, "_p": run}
            host.add(f"requests {turn}", root, at, rng.randrange(900 * US, 2500 * US))
            host.add(f"requests {turn}", "ScheduleWithoutSplit", at + US, US, batching_input_task_size=turn + 1, **link)
        host.add("batches", "ProcessBatch", begin + 200 * US, rng.randrange(1000 * US, 1500 * US), _ct=4, _c=run)
        compute("batches", begin + 205 * US, run, model)

    settings = Plane("/host:tfstreamz")
    given = {"num_batch_threads": 2, "max_batch_size": 8, "batch_timeout_micros": 500, "max_enqueued_batches": 9}
    given |= {"allowed_batch_sizes": "4,8"}
    stats = {f"/tensorflow/serving/batching/{key}{{op_name=b, model_name=ranker}}": given[key] for key in given}
    for at in (0, US):
        settings.add("snapshots", "snapshot", at, US, **stats)
    return space(host, core, settings)


INFERENCE = ["data?tag=inference_profile&host=vm", "data?tag=overview_page&host=vm"]

# ---- Hardware counters ----

# The first id of each block of counters, the blocks' distances, and how many counters each has.
COUNTER_BLOCKS = {
    "TPU v6 Lite": [
        (0xC2290008, [0], 232),
        (0xB4014008, [n << 21 for n in range(32)], 8),
        (0xB00720B0, [0], 28),
        (0xD0080008, [core * 0x2A00000 + (tile << 21) for core in range(2) for tile in range(16)], 127),
        (0xD2890008, [0, 0x2A00000], 6),
    ],
    "TPU v7x": [
        (first + (die << 29), distances, count)
        for die in range(2)
        for first, distances, count in [
            (0xA668A008, [0], 232),
            (0xA9B94008, [0], 8),
            (0xA1461418, [n << 17 for n in range(64)], 6),
            (0xA106D120, [n << 15 for n in range(4)], 8),
            (0xA6726008, [core * 0x1A00000 + (tile << 20) for core in range(2) for tile in range(16)], 6),
            (0xA7724008, [core * 0x1A00000 + (tile << 19) for core in range(2) for tile in range(16)], 9),
            (0xA7F61008, [0, 0x1A00000], 6),
        ]
    ],
}


def add_counters(core, line, device_type, rng, cycles=10**7, idle=False):
    for first, distances, count in COUNTER_BLOCKS[device_type]:
        for distance, index in ((distance, index) for distance in distances for index in range(count)):
            counter = first + distance + 8 * index
            value = cycles if index == 0 and count != 28 and len(distances) < 4 else rng.randrange(1, 10**5)
            value = cycles * 9 // 10 if idle and count == 232 and index == 64 else value
            kind = core.kind(f"COUNTER_{counter:X}", performance_counter_id=Unsigned(counter))
            about = {"performance_counter_description": Reference("Counts"), "performance_counter_sets": "tc"}
            core.add(line, kind, 0, 50 * US, counter_value=Unsigned(value), **(about if index == 1 else {}))


def counter_core(number, device_type, **stats):
    return Plane(f"/device:TPU:{number}", number, device_type_string=device_type, **stats)


def counters(device_type, samples=1):
    rng = random.Random(5)
    cores = [counter_core(0, device_type, device_id=0, global_chip_id=4), counter_core(1, device_type, device_id=1)]
    cores += [counter_core(2, "TPU v5", device_id=2), counter_core(3, device_type)]
    cores[0].add("XLA Ops", "attention.1", 0, 9 * US)
    for sample in range(samples):
        add_counters(cores[0], f"counters_{sample}", device_type, rng)
    add_counters(cores[0], "counters_matmul", device_type, rng, cycles=0)
    add_counters(cores[1], "_counters_", device_type, rng, cycles=90_000)

    busy = COUNTER_BLOCKS[device_type][0][0] + 8 * 10
    for core in cores[1:]:
        core.add("other", "Twice", 0, 2 * US, performance_counter_id=busy, counter_value=700)
        core.add("other", "Twice", US, 3 * US, performance_counter_id=busy, counter_value=90.5)
    return space(*cores)


def waiting_for_host(idle):
    host, cores = tpu_job()
    cores[0].stats += cores[0].encode({"device_id": 0, "device_type_string": "TPU v6 Lite"})
    add_counters(cores[0], "counters_0", "TPU v6 Lite", random.Random(1), idle=idle)
    return space(host, *cores)


COUNTER_COMMANDS = """get_utilization_viewer run
get_utilization_viewer run --device=1 --node=1
get_utilization_viewer run --host=3
compute_utilization ./run --device=1 --output_format=dict
get_kernel_utilization ./run
get_kernel_utilization ./run --kernel_name=mat
get_kernel_utilization ./run --duration_us=70.5
get_kernel_utilization ./run --duration_us=9 --force_duration""".splitlines()
COUNTERS = [f"data?tag={tag}&host=vm" for tag in ("utilization_viewer", "kernel_utilization")]
COUNTERS += ["run_tools?", *COUNTER_COMMANDS]


def few_counters(number):
    cores = [counter_core(0, "TPU v7x", device_id=number, global_chip_id=4 + number), counter_core(1, "TPU v7x")]
    cores += [Plane("/device:GPU:0", 5, device_id=7)]
    for core in cores:
        for turn, value in enumerate([Unsigned(0), 255, Unsigned(2**64 - 1), 1.5, Unsigned(10**6 + number)]):
            about = {"performance_counter_description": f"Reads {turn}", "performance_counter_sets": Reference("hbm")}
            core.add(
                f"counters_{turn % 2}", f"HBM_Reads_{turn}", turn, 1, counter_value=value, **(about if turn else {})
            )
        core.add("XLA Ops", "fusion", 0, US)
    return space(*cores)


# ---- Megascale ----

TRANSFERS = ["ALL_REDUCE", "ALL_GATHER", "ALL_TO_ALL", "REDUCE_SCATTER", "ONE_TO_ONE"]


def transfer_program():
    token, word = message({2: 17}), message({2: 8, 5: b""})
    instructions = [message({1: "token.0", 2: "after-all", 3: token, 35: 1})]
    for index, kind in enumerate(TRANSFERS):
        data = message({2: 11, 3: [1000 * 30**index % 10**7], 5: message({1: [0]})})
        context = message({2: 13, 4: [data, word, token]})
        named = {"_xla_host_transfer_rendezvous": f"sum_{index}", "_xla_megascale_transfer_type": kind}
        attributes = message({1: [message({1: key, 2: value}) for key, value in named.items()]})
        first = 10 * index + 2
        for number, (opcode, shape, operands) in enumerate(
            [
                ("recv", context, [1]),
                ("recv-done", message({2: 13, 4: [data, token]}), [first]),
                ("get-tuple-element", data, [first + 1]),
                ("send", context, [first + 2, 1]),
                ("send-done", token, [first + 3]),
            ]
        ):
            own = {1: f"{opcode}.{index}", 2: opcode, 3: shape, 35: first + number, 36: operands}
            own |= {26: 2 * index + 1 + ("send" in opcode), 47: 1} if number != 2 else {}
            instructions.append(message(own | ({68: attributes} if opcode in ("send", "recv") else {})))
    computation = message({1: "main", 2: instructions, 4: message({2: token}), 5: 99, 6: 1})
    return field(1, message({1: "jit_f", 2: "main", 3: [computation], 4: message({2: token}), 5: 7, 6: 99}))


def transfer_op(core, opcode, index):
    endpoints = message({1: [message({1: slice_id}) for slice_id in range(1, 4 + index)]})
    info = field(3, field(1, field(1, 1))) if TRANSFERS[index] == "ONE_TO_ONE" else field(2, endpoints)
    text = f'%{opcode}.{index} = {opcode}(), frontend_attributes={{_xla_host_transfer_rendezvous="sum_{index}"}}'
    return core.kind(text, f"{opcode}.{index}", hlo_category=f"host {opcode}", dcn_collective_info=info, flops=3)


def add_host_side(network, device, index, run, at, rng):
    graph = f"device_{100000 + device}_gid_sum_{index}"
    key = {"graph_key": Reference(f"{graph}$x^i{11 - run % 12}")}
    sizes = {"buffer_sizes": f"s0->1d|$c0={rng.randrange(10**4, 10**6)}, s1->1d|$c1=5, s2->1d|$c2=4000"}
    network.add("actions", graph, at, 90 * US, input_size=4096 + index, **key)
    actions = [(f"{way} START", {"action_index": 0}) for way in ("DeviceToHost", "HostToDevice")]
    actions += [("DeviceToHost END", {}), ("DeviceToHost END", {}), ("HostToDevice START", {"action_index": 1})]
    actions += [("NetworkSend END", sizes | {"action_duration_ns": rng.randrange(30_000)})]
    actions += [("NetworkReceive END", sizes | {"network_transport_latency_us": Unsigned(rng.randrange(40))})]
    for turn, (name, stats) in enumerate([*actions, ("HostToDevice END", {"share": 0.5})]):
        network.add("actions", name, at + (turn + 1) * 9 * US, turn % 3 * US, **key | stats)


def megascale(seed, runs=3):
    rng, host, programs = random.Random(seed), Plane("/host:CPU"), Plane("/host:metadata")
    network, cores = Plane("/device:CUSTOM:Megascale Trace", 5), [tpu(0), tpu(1)]
    host.add("main", "MegaScale: Barrier.", US, US)
    programs.kind("jit_f(7)", **{"Hlo Proto": transfer_program()})
    for device, core in enumerate(cores):
        for run in range(runs):
            at = begin = (run + 1) * 90_000 * US
            for tiny in range(3):
                core.add("XLA Ops", f"bitcast.{tiny}", at + 200 * tiny, 100 * tiny)
            for opcode in ("send", "recv", "send-done", "recv-done"):
                for index in range(len(TRANSFERS)):
                    at, length = at + rng.randrange(US, 2000 * US), rng.randrange(US, 900 * US)
                    core.add("XLA Ops", transfer_op(core, opcode, index), at, length, **on_device(at, length))
                    at += length
                    if opcode == "recv":
                        add_host_side(network, device, index, run, at, rng)
            numbered = {"run_id": Unsigned(40 + run)} if device else {}
            core.add("XLA Modules", "jit_f(7)", begin, at - begin, **numbered)
            core.add("Steps", str(run), begin - US, at - begin + US)
    return space(host, programs, network, *cores)


MEGASCALE = ["run_tools?", "hosts?tag=megascale_stats", "data?tag=megascale_stats&host=ALL_HOSTS"]
MEGASCALE += ["data?tag=megascale_stats&host=host1", "data?tag=megascale_stats&host=host0&perfetto=true"]
MEGASCALE += ["module_list?", "data?tag=graph_viewer&module_name=jit_f(7)&type=pbtxt"]  # Its fields are out of order.

# For each: the release of XProf that answers, the hosts' profiles, and commands or routes.
CASES = {
    "async": (
        "2.24.4",
        lambda: [asynchronous(1), asynchronous(2)],
        [
            *NEWER,
            "list_xplane_lines run/host1.xplane.pb",
            "inspect_capture run --host=nobody",
            "get_device_time_attribution run --host=host0 --noinclude_summary",
            "analyze_async_overlap run --host=host0 --top_k=3 --hidden_threshold=0.5 --exposed_threshold=0.4",
            "analyze_async_overlap run --hidden_threshold=0.05",
            "analyze_async_overlap run --backend=other",
            "analyze_async_overlap run --host=host1 --backend=xplane --top_k=0 --bypass_cache",
            "get_device_time_attribution run host1 False",
            "export_json --logdir=run --host=host1",
        ],
    ),
    "launches": ("2.24.4", lambda: [launches(1), launches(2)], [*NEWER, f"{NEWER[1]}/host1.xplane.pb", *diffs((0, 1))]),
    "two_runs": (
        "2.24.4",
        lambda: [operators(1, 10**10), operators(2, 0)],
        [*diffs((0, 1)), "export_json run/host0.xplane.pb"],
    ),
    "other_devices": ("2.24.4", lambda: [*gpu_tensorflow(), *tpu_sparse_cores()], [*NEWER, *diffs((0, 1))]),
    **{name: ("2.24.4", build, NEWER_COMMANDS) for name, (build, _) in xplane_cases.CASES.items()},
    "idle_core": ("2.24.4", lambda: [serving(2, 3, batches=False, root="TfrtModelRun")], NEWER_COMMANDS),
    "two_device_types": ("2.24.4", lambda: [waiting_for_host(True)], [DIFF_OF_RUN]),
    "step_counts": (
        "2.24.4",
        lambda: [stepped(device, range(count)) for count in (5, 6) for device in ("cpu", "gpu", "tpu")],
        diffs_of_each(6),
    ),
    **{
        f"{device}_host_steps": (
            "2.24.4",
            lambda device=device: [stepped(device, range(6), **matrix_use(8.0)), stepped(device, range(2, 9), 300)],
            [DIFF_OF_RUN],
        )
        for device in ("cpu", "gpu", "tpu")
    },
    "matrix_use": (
        "2.24.4",
        lambda: [
            stepped("tpu", [1], **stats)
            for stats in (matrix_use(12.5), matrix_use(0.0), matrix_use(-1.0), {"hbm_utilization_percent": 12.5})
        ],
        diffs_of_each(4),
    ),
    "custom_calls": ("2.24.4", lambda: [calls(*operators) for operators in CALLS], diffs_of_each(len(CALLS))),
    "batched": ("2.23.2", lambda: [serving(1, 450)], INFERENCE),
    "unbatched": ("2.23.2", lambda: [serving(2, 9, batches=False, root="TfrtModelRun")], INFERENCE),
    "unnamed": ("2.23.2", lambda: [serving(3, 9, models=())], INFERENCE),
    "own_roots": ("2.23.2", lambda: [serving(4, 7, batches=False, root="Predict")], INFERENCE),
    "served_hosts": ("2.23.2", lambda: [serving(5, 12), serving(6, 18)], ["data?tag=inference_profile&host=ALL_HOSTS"]),
    "v6e": ("2.23.2", lambda: [counters("TPU v6 Lite")], COUNTERS),
    "v7x": ("2.23.2", lambda: [counters("TPU v7x")], COUNTERS),
    "host_bound": ("2.23.2", lambda: [waiting_for_host(True)], ["check_host_boundness run"]),
    "device_bound": ("2.23.2", lambda: [waiting_for_host(False)], ["check_host_boundness run"]),
    "counter_table": (
        "2.23.2",
        lambda: [few_counters(0)],
        [
            "data?tag=perf_counters&host=vm",
            "data_csv?tag=perf_counters&host=vm",
            "module_list?",
            "data?tag=graph_viewer&module_name=NO_MODULE&type=pbtxt",
        ],
    ),
    "counter_query": (
        "2.24.4",
        lambda: [few_counters(1)],
        [
            f"get_perf_counters run {flags}"
            for flags in (
                "",
                "--nonon_zero_only --limit=9 --chip_id=7",
                "--counter_filter='READS [14]' --set_filter=HB",
                "vm counters_1 reads hbm 5 False 1",
                "--stall_groups --limit=1",
            )
        ],
    ),
    "counter_hosts": (
        "2.24.4",
        lambda: [few_counters(number) for number in range(3)],
        [
            f"get_perf_counters run {flags}"
            for flags in ("--hosts=host1", "--hosts=[host2]", "--hosts=host1,host1", "--hosts=nobody")
        ],
    ),
    "megascale": ("2.23.2", lambda: [megascale(1), megascale(2, runs=2)], MEGASCALE),
}


def requests(name):
    """In the form of support/xprof_replies.py."""
    return [f"{'http' if '?' in request else 'line'} {request}" for request in CASES[name][2]]


def recorded(name):
    return json.loads(lzma.decompress((REFERENCES / f"{name}.json.xz").read_bytes()))


def recorded_json(name, request):
    return json.loads(recorded(name)[request]["text"])


def write_run(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    hosts = CASES[name][1]()
    for number, profile in enumerate(hosts):
        (folder / f"{'vm' if len(hosts) == 1 else f'host{number}'}.xplane.pb").write_bytes(profile)
    return folder
