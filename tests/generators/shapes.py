#!/usr/bin/env python3
"""Profiles that grow in one direction, to show what costs more than its size. Each has COUNT kernels, requests or
instructions; one thing, such as the number of names or threads, grows with COUNT, and the others stay few.

usage: shapes.py FORMAT-DIRECTION COUNT NEW_DIR
"""

import random
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import hlo_proto
from framework_scenarios import ALLOCATE, MAIN, RELEASE, TorchCapture
from kineto_trace import KinetoTrace
from raw_capture import ACL, NONE, THREAD, RawCapture
from scenarios import MATRICES, ffts_collective
from xplane_cases import allocation, instruction, on_device
from xspace import US, Plane, Reference, Unsigned, gpu, space, tpu

PERIOD_US = 100

# How many kernels there are for each of the things that a direction adds.
KERNELS_EACH = {"names": 1, "threads": 10, "streams": 30, "devices": 1250, "depth": 10, "steps": 5, "ranks": 200}


class Launch(NamedTuple):
    number: int
    at: int
    length: int
    name: int
    thread: int
    stream: int
    device: int
    frame_end: int  # Of a range that opens here, inside those of the launches before it.
    is_collective: bool


class Job:
    def __init__(self, direction, count, seed=0):
        self.many = {"names": 20, "threads": 1, "streams": 2, "devices": 1, "depth": 4, "steps": 5, "ranks": 1}
        self.many[direction] = max(count // KERNELS_EACH[direction], 1)
        self.count, self.rng = count // self.many["ranks"], random.Random(f"{direction} {seed}")

    def steps(self):
        """Each one's number, start, end and launches."""
        size = self.count // self.many["steps"]
        for step in range(self.many["steps"]):
            first, last = step * size, (step + 1) * size
            launches = [self.launch(number, number - first, size) for number in range(first, last)]
            yield step, (first + 1) * PERIOD_US - 5, (last + 1) * PERIOD_US - 6, launches

    def launch(self, number, in_step, size):
        at, depth = (number + 1) * PERIOD_US, self.many["depth"]
        frames_inside = min(depth - in_step % depth, size - in_step)
        places = (number % self.many[each] for each in ("names", "threads", "streams", "devices"))
        length = self.rng.randrange(5, 60)
        return Launch(number, at, length, *places, at + frames_inside * PERIOD_US - 10, number % 10 == 9)


def scope(launch):
    return f"jit(f)/block_{launch.name % 7}/layer_{launch.name // 7}/dot_{launch.name}"


def chrome(job, folder, rank):
    trace = KinetoTrace(rank, job.many["ranks"])
    for step, start, end, launches in job.steps():
        trace.host("user_annotation", f"ProfilerStep#{step}", start, end)
        for it in launches:
            thread = 100 + it.thread
            name = f"ncclDevKernel_AllReduce_{it.name}" if it.is_collective else f"kernel_{it.name}"
            trace.host("python_function", f"model/net.py({it.name}): forward", it.at, it.frame_end, thread)
            trace.operator(f"aten::op_{it.name}", it.at + 1, it.at + 20, [[64, it.name]], thread)
            trace.launch(it.at + 5, name, it.at + 30, it.at + 30 + it.length, thread, it.stream, device=it.device)
            trace.events[-1]["pid"] = trace.events[-3]["pid"] = 1000 + it.device
            trace.memory(it.at + 10, 512, 512 * it.number, 1 << 30)
    (folder / f"rank{rank}.pt.trace.json").write_text(trace.text(indent=None))


def gpu_host(job, folder, rank):
    host, devices = Plane("/host:CPU"), [gpu(number) for number in range(job.many["devices"])]
    details = Reference("regs:64 static_shared:0 dynamic_shared:16 grid:8,1,1 block:128,1,1 occ_pct:50")
    for step, start, end, launches in job.steps():
        host.add("thread 0", "train", start * US, (end - start) * US, _r=1, step_num=step, _pt=2, _p=step)
        for it in launches:
            at, thread, link = it.at * US, f"thread {it.thread}", {"correlation_id": Unsigned(it.number + 1)}
            name = f"ncclKernel_AllReduce_{it.name}" if it.is_collective else f"kernel_{it.name}"
            host.add(thread, f"$net.py:{it.name} forward", at, it.frame_end * US - at, _ct=2, _c=step)
            host.add(thread, f"{scope(it)}:MatMul", at + US, 20 * US)
            allocation(host, thread, "MemoryAllocation", at + 2 * US, 256 * (it.number + 1), 512 * it.number)
            host.add(thread, "cuLaunchKernel", at + 5 * US, US, device_id=it.device, **link)

            stats = link | {"kernel_details": details, "tf_op": f"{scope(it)}:MatMul"}
            devices[it.device].add(f"Stream #{it.stream}(Compute)", name, at + 30 * US, it.length * US, **stats)
    (folder / f"host{rank}.xplane.pb").write_bytes(space(*devices, host, host=f"host{rank}"))


def tpu_host(job, folder, rank):
    host, cores = Plane("/host:CPU"), [tpu(number) for number in range(job.many["devices"])]
    for step, start, end, launches in job.steps():
        start, length, run = start * US, (end - start) * US, {"run_id": step, "queue_id": 0}
        host.add("main", "train", start, length, _r=1, step_num=step)
        for number, core in enumerate(cores):
            host.add("main", "DoEnqueueProgram", start + number + 1, 1, device_ordinal=number, **run)
            core.add("Steps", str(step), start, length, **on_device(start, length))
            core.add("XLA Modules", "jit_f(7)", start, length, **run)

        for it in launches:
            core, at, length = cores[it.device], it.at * US, it.frame_end * US - it.at * US
            category = "all-reduce" if it.is_collective else "loop fusion"
            op = instruction(core, f"{category.split()[-1]}.{it.name}", category, 10**6, tf_op=f"{scope(it)}:")
            core.add("XLA Ops", instruction(core, f"while.{it.name}", "while"), at, length, **on_device(at, length))
            core.add("XLA Ops", op, at + US, it.length * US, **on_device(at + US, it.length * US))
    (folder / f"host{rank}.xplane.pb").write_bytes(space(*cores, host, host=f"host{rank}"))


def launch_on_ascend(cann, it, at):
    task = it.number % 60_000
    if it.is_collective:
        parts = [("Notify_Wait", 0, 0, NONE), ("Memcpy", 8192, 0, NONE)]
        ffts_collective(cann, at, task, "hcom_allReduce_", f"group_{it.name}", parts)
    else:
        cann.operator(at, f"Op_{it.name}", 20 + it.stream, task, it.length, tensors=MATRICES)


def msprof(job, folder, rank):
    cann = RawCapture()
    for step, start, end, launches in job.steps():
        cann.step_mark(start, 60000, step + 1)
        for it in launches:
            cann.thread = THREAD + it.thread
            cann.call(ACL, f"aclnnOp{it.name % 1000}", it.at, it.frame_end)
            cann.user_range(it.at, it.frame_end, f"range {it.name}".encode())
            launch_on_ascend(cann, it, it.at + 5)
        cann.step_mark(end, 60001, step + 1)
    cann.info["rank_id"] = rank
    cann.write(folder / f"PROF_{rank:06}_20250615150640000_SHAPE")


def torch(job, folder, rank):
    capture = TorchCapture()
    for step, start, end, launches in job.steps():
        capture.operator(f"ProfilerStep#{step}", start, end)
        returns = []
        for it in launches:
            thread = MAIN + 10 * it.thread
            capture.python(it.at, 0, f"net.py({it.name}): forward")
            capture.operator(f"module_{it.name}", it.at + 1, it.frame_end - 1, thread)
            capture.operator(f"aten::op_{it.name}", it.at + 2, it.at + 50, thread, it.number, shapes=f"64,{it.name}")
            capture.memory(it.at + 3, ALLOCATE, 512 * it.number, 512, thread)
            launch_on_ascend(capture.cann, it, capture.submit(f"aclnnOp{it.name}", it.at + 5, 22, thread))

            returns.append(it)
            while returns and it.frame_end < it.at + PERIOD_US:
                capture.memory(it.frame_end - 2, RELEASE, 512 * returns.pop().number, 512, thread)
                capture.python(it.frame_end, 1)

    facts = capture.info() | {"rank_id": str(rank)}
    capture.info = lambda: facts
    written = capture.write(folder / f"rank{rank}_ascend_pt")
    (written / "profiler_info_2.json").rename(written / f"profiler_info_{rank}.json")


def chain(count, first=1):
    """Each instruction adds the one before it to the parameter."""
    adds = (hlo_proto.instruction(n, f"add.{n}", "add", [n - 1, first]) for n in range(first + 1, first + count))
    return [hlo_proto.instruction(first, f"p.{first}", "parameter"), *adds]


def live_buffers(count):
    """A buffer for each instruction of a chain, all live at once."""
    message, numbers = hlo_proto.message, range(1, count + 1)
    buffers = [message({1: n, 2: 16, 3: message({4: n})}) for n in numbers]
    assigned = [message({1: n, 2: 16 * (n - 1), 3: 16}) for n in numbers]
    events = [message({1: kind, 2: n, 4: f"add.{n}"}) for kind in (0, 1) for n in numbers]
    return message({1: buffers, 3: message({2: 16 * count, 9: assigned}), 4: message({1: events})})


def hlo(direction, count, folder):
    computation, module = hlo_proto.computation, hlo_proto.module
    if direction == "instructions":
        modules = [module("m0", computation(1, "main", *chain(count)), buffers=live_buffers(count))]
    elif direction == "modules":
        main = computation(1, "main", *chain(50))
        modules = [module(f"m{n}", main, buffers=live_buffers(50)) for n in range(count // 50)]
    else:
        numbers = range(1, count // 5)
        fused = [computation(n, f"fused.{n}", *chain(4, count + 4 * n)) for n in numbers]
        loop = hlo_proto.field(11, "kLoop")
        calls = [hlo_proto.instruction(n + 1, f"add.{n + 1}", "fusion", [n], [n], more=loop) for n in numbers]
        modules = [module("m0", *fused, computation(count, "main", *chain(1), *calls))]
    (folder / "host0.xplane.pb").write_bytes(hlo_proto.profile(modules))


def serving(direction, count, folder):
    """A request is some fifty kernels' worth of events."""
    flags = {
        "requests": f"--scenario sglang --requests {count // 50}",
        "queue": f"--scenario vllm --requests {count // 50} --rate 10000",
        "tokens": f"--scenario mindie --requests 20 --mean-output {count // 100} --kv-blocks {count}",
        "experts": f"--scenario mindie-eplb --requests {count // 200}",
    }[direction]
    simulator = Path(__file__).with_name("simulate_serving.py")
    subprocess.run([sys.executable, simulator, "--out", folder, "--seed", "77", *flags.split()], check=True)
    (folder / "truth.json").unlink()


HOSTS = {"chrome": chrome, "gpu": gpu_host, "tpu": tpu_host, "msprof": msprof, "torch": torch}
OTHERS = {"hlo": hlo, "serving": serving}
DIRECTIONS = {
    "chrome": "names threads streams devices depth steps ranks",
    "gpu": "names threads streams devices depth steps ranks",
    "tpu": "names devices depth steps ranks",
    "hlo": "instructions modules fusions",
    "msprof": "names threads streams depth steps ranks",
    "torch": "names threads streams depth steps ranks",
    "serving": "requests queue tokens experts",
}
SHAPES = [f"{kind}-{direction}" for kind, directions in DIRECTIONS.items() for direction in directions.split()]


def write_shape(name, count, folder):
    kind, direction = name.split("-")
    folder.mkdir(parents=True)
    if kind in OTHERS:
        OTHERS[kind](direction, count, folder)
    else:
        for rank in range(Job(direction, count).many["ranks"]):
            HOSTS[kind](Job(direction, count, rank), folder, rank)
    return folder


if __name__ == "__main__":
    write_shape(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
