#!/usr/bin/env python3
"""Made-up PyTorch and MindSpore captures, for what synth_torch_npu.py does not write: older record layouts, no task
queue, point-to-point collectives, user ranges and other levels. tests/references holds the vendors' results for each.

usage: framework_scenarios.py NAME NEW_DIR
"""

import json
import struct
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from raw_capture import ACL, HOST_TICKS, MONOTONIC_NS, NONE, PID, WALL_US, RawCapture
from samplers import Samplers, sample_device, sample_host
from scenarios import MATRICES, ffts_collective

MAIN, BACKWARD, QUEUE = PID, PID + 5, PID + 1
RELEASES = ["5.0.0", "6.0.rc1", "6.0.rc2", "6.0.rc3", "7.0.0", "7.1.0"]
ALLOCATE, RELEASE, INACTIVE = range(3)


def tlv(kind, value):
    value = value.encode() if isinstance(value, str) else value
    return struct.pack("<HI", kind, len(value)) + value


class FrameworkCapture:
    """Times are microseconds from the start of collection, as in RawCapture."""

    def __init__(self, level, on_device):
        self.level, self.on_device = level, on_device
        self.cann = RawCapture(level=0 if level in ("0", "_none") else 1, devices=(2,))
        self.cann.info["pid_name"] = "python3"
        self.files = defaultdict(bytearray)
        self.ticks = self.cann.host_ticks

    def write(self, target):
        target = Path(target)
        (target / "FRAMEWORK").mkdir(parents=True)
        for name, data in self.files.items():
            (target / "FRAMEWORK" / name).write_bytes(data)

        (target / "profiler_info_2.json").write_text(json.dumps(self.info(), indent=4))
        if self.on_device:
            self.cann.write(target / "PROF_000001_20250615150640000_SCENARIO")
        return target


class TorchCapture(FrameworkCapture):
    def __init__(self, release=RELEASES[-1], level="1", queue=True, on_device=True, export_type="text"):
        super().__init__(level, on_device)
        self.queue, self.export_type = queue, export_type
        self.release = RELEASES.index(release)
        self.correlation = self.allocated = self.python_events = 0
        self.keys, self.experimental = {}, {}

    def since(self, release):
        return self.release >= RELEASES.index(release)

    def record(self, name, kind, value):
        self.files[f"torch.{name}"] += tlv(kind if self.since("7.0.0") else 1, value)

    def operator(self, name, begin, end, thread=MAIN, sequence=-1, forward_thread=0, **details):
        """Details are types, shapes, stack, modules and flops."""
        types = (
            (2, 3, 4, 8, 9, 10)
            if self.since("7.0.0")
            else (3, 4, 5, 8, 9, 10)
            if self.since("6.0.rc3")
            else range(3, 9)
        )
        texts = [name, *map(details.get, ("types", "shapes", "stack", "modules", "flops"))]
        fixed = struct.pack("<3q4Q", self.ticks(begin), self.ticks(end), sequence, PID, thread, thread, forward_thread)
        fields = b"".join(tlv(kind, text) for kind, text in zip(types, texts, strict=True) if text)
        self.record("op_range", 1, fixed + bytes(2 if self.since("6.0.rc3") else 1) + fields)

    def mark(self, category, at, name, thread, correlation):
        fixed = struct.pack("<q4Q", self.ticks(at), category, correlation, thread, PID)
        self.record("op_mark", 2, fixed + tlv(1 if self.since("7.0.0") else 2, name))

    def submit(self, name, at, length, thread=MAIN):
        """Returns when CANN is called, and makes that thread CANN's."""
        self.cann.thread = QUEUE if self.queue else thread
        if not self.queue:
            return at

        self.correlation += 1
        marks = ((at, thread, 0), (at + 2, thread, self.correlation))
        marks += ((at + 3, QUEUE, self.correlation), (at + 5 + length, QUEUE, self.correlation))
        for category, (time, on, correlation) in enumerate(marks):
            self.mark(category, time, name, on, correlation)
        return at + 4

    def memory(self, at, change, address, size, thread=MAIN, workspace=False, device_type=20):
        if (change == INACTIVE and not self.since("6.0.rc1")) or (workspace and not self.since("7.1.0")):
            return
        self.allocated += {ALLOCATE: size, RELEASE: -size, INACTIVE: 0}[change] if device_type == 20 else 0
        data = struct.pack(
            "<5q", address, self.ticks(at), size if change == ALLOCATE else -size, self.allocated, 1 << 24
        )
        data += struct.pack("<2q", self.allocated + 512, 77) if self.since("6.0.rc1") else b""
        data += bytes([device_type, 2, *[workspace] * self.since("7.1.0"), *[change] * self.since("6.0.rc1")])
        self.record("memory_usage", 3, data + bytes(self.since("6.0.rc2")) + struct.pack("<2Q", thread, PID))

    def python(self, at, tag, name="", instance=None):
        head = struct.pack("<3Q", self.ticks(at), MAIN, PID)
        if self.since("6.0.rc3"):
            text = f"{name}######{instance}" if instance else name or "__torch_npu_profiler_python_tracer_exit"
            if text not in self.keys:
                self.keys[text] = len(self.keys) + 1
                self.record(
                    "python_tracer_hash",
                    4,
                    struct.pack("<Q", self.keys[text]) + tlv(1 if self.since("7.0.0") else 2, text),
                )
            self.files["torch.python_tracer_func"] += head + struct.pack("<QB", self.keys[text], tag)
        elif self.since("6.0.rc1"):
            self.record("python_func_call", 1, head + bytes([tag]) + tlv(2, name))
            if instance:
                fixed = struct.pack("<3Q", self.python_events, MAIN, PID)
                self.record("python_module_call", 1, fixed + tlv(2, instance) + tlv(3, f"nn.Module: {name}"))
        self.python_events += 1

    def info(self):
        activities = ["ProfilerActivity.CPU", "ProfilerActivity.NPU"][: 1 + self.on_device]
        common = {"activities": activities, "schedule": {"active": 2}, "profile_memory": True, "with_stack": True}
        start = {"syscnt_enable": True, "freq": 100, "start_cnt": HOST_TICKS, "start_monotonic": MONOTONIC_NS}
        experimental = {"_profiler_level": f"Level{self.level}", "_export_type": self.export_type}
        return {
            "config": {"common_config": common, "experimental_config": experimental | self.experimental},
            "start_info": start,
            "end_info": {"collectionTimeEnd": WALL_US * 1000 + 10**9, "MonotonicTimeEnd": MONOTONIC_NS + 10**9},
            "rank_id": "2",
        }


def torch_forward(c, at, task, step):
    c.python(at + 5, 0, "train.py(7): step")
    for instance, begin in (("0x1", at + 6), ("0x2", at + 8)):
        c.python(begin, 0, "Linear", instance)
        c.python(begin + 1, 1)
    c.python(at + 9.5, 2, "<built-in function linear>")

    c.operator("empty_tensor", at + 12, at + 14)
    c.memory(at + 13, ALLOCATE, 0x1000, 4096)
    c.memory(at + 13.5, ALLOCATE, 0x9000, 64, device_type=0)
    launch = c.submit("aclnnMatmul", at + 20, 8)
    c.cann.operator(launch, "aclnnMatmul", 3, task, 41.36, op_type="MatMulV2", tensors=MATRICES)
    c.memory(launch + 1, ALLOCATE, 0x2000, 1 << 20, c.cann.thread, workspace=True)
    c.memory(launch + 2, RELEASE, 0x2000, 1 << 20, c.cann.thread, workspace=True)

    details = {
        "types": "float;float",
        "shapes": "8,2048;2048,1000",
        "stack": "a.py(1): f;b.py(2): g",
        "flops": "mat1:8",
    }
    c.operator("aten::mm", at + 11, at + 40, sequence=step, **details)
    c.operator("aten::linear", at + 10, at + 45, sequence=step, modules="Net;Linear")
    c.python(at + 46, 3)
    c.python(at + 47, 1)


def torch_backward(c, at, task, step):
    c.cann.operator(c.submit("aclnnAdd", at + 10, 8, BACKWARD), "aclnnAdd", 3, task, 7.78, "AI_VECTOR_CORE")
    c.operator("aten::add", at + 5, at + 30, BACKWARD)
    c.operator("MmBackward0", at + 2, at + 35, BACKWARD, sequence=step, forward_thread=1)
    c.memory(at + 32, INACTIVE, 0x1000, 4096, BACKWARD)
    c.memory(at + 33, RELEASE, 0x1000, 4096, BACKWARD)
    c.memory(at + 34, ALLOCATE, 0x3000 + step, 512, BACKWARD)


WAIT = ("Notify_Wait", 0, 0, NONE)
PAYLOADS = [("RDMASend", 1 << 20, 0, 1), ("RDMASend", 1 << 18, 0, 1), ("RDMASend", 4, 0, 0), WAIT, WAIT, WAIT]
COLLECTIVES = [
    ("hcom_allReduce_", "1234", [WAIT, *PAYLOADS, ("Memcpy", 8192, 2, NONE)]),
    ("hcom_receive_", "777", [WAIT, ("Memcpy", 40_000_000, 0, NONE)]),
    ("hcom_send_", "777", PAYLOADS[:4]),
]


def torch_job(steps=True, **options):
    c = TorchCapture(**options)
    for step in (1, 2):
        at, task = 2000 * step, 10 * step
        torch_forward(c, at, task, step)
        torch_backward(c, at + 100, task + 1, step)

        for i, collective in enumerate(COLLECTIVES):
            begin = at + 200 + 200 * i
            ffts_collective(c.cann, c.submit("Hccl", begin + 5, 22), task + i, *collective)
            c.operator(f"c10d::{collective[0]}", begin, begin + 40)

        launch = c.submit("mstx_mark_op", at + 905, 3)
        c.cann.user_range(launch + 1, launch + 1, b"checkpoint", mark=step, event=3)
        c.cann.step_mark(launch + 10, 11, step)
        c.operator("mstx_mark_op", at + 900, at + 920)

        launch = c.submit("acl_memcpy", at + 1005, 8)
        c.cann.call(ACL, "aclrtMemcpyAsync", launch, launch + 6)
        c.cann.launch(launch + 3, 3, task + 2, "MEMCPY_ASYNC")
        c.cann.run(3, task + 2, launch + 20, launch + 26, sqe=11)
        c.operator("aten::copy_", at + 1000, at + 1020)
        if steps:
            c.operator(f"ProfilerStep#{step}", at, at + 1900)

    c.python(6000, 0, "never returns")
    c.python(6001, 2, "<built-in function stop>")
    if c.since("6.0.rc3") and c.on_device:
        c.files["torch.gc_record"] += struct.pack("<3Q", PID, c.ticks(3500), c.ticks(3600))
    return c


def sampled_torch_job():
    """GE takes memory before, between and after the allocator's records."""
    c = torch_job(level="2")
    c.experimental = dict.fromkeys(("_l2_cache", "_sys_io", "_sys_interconnection"), True)
    samplers = sample_device(c.cann, 6)
    samplers.l2_cache(3, (10, 11, 20))
    samplers.cpu_kernel(3, 30, 5000, 5080)
    sample_host(c.cann, 6)
    Samplers(c.cann, 7, period_us=1000).graph_memory(base=1 << 46)
    return c


class MindsporeCapture(FrameworkCapture):
    def __init__(self, level="1", scheduled=True):
        super().__init__(level, True)
        self.scheduled = scheduled

    def event(self, begin, end, fields, module=0, event=0, stage=0, flow=2**64 - 1, kind=None, thread=MAIN):
        flags = [kind == name for name in ("graph", "stage", "stack")]
        fixed = struct.pack(
            "<5Qi3Hb3?", thread, flow, 0, self.ticks(begin), self.ticks(end), PID, module, event, stage, 0, *flags
        )
        self.files["mindspore.op_range"] += tlv(0, fixed + b"".join(tlv(13 + i, t) for i, t in enumerate(fields) if t))

    def memory(self, at, address, size, used, owner=""):
        time = WALL_US * 1000 + at * 1000
        fixed = struct.pack(
            "<i11QI4B", 2, MAIN, PID, time, address, size % 2**64, used, used, 1 << 24, 0, 0, 77, 0, 0, 0, 0, 0
        )
        self.files["mindspore.memory_usage"] += tlv(0, fixed + tlv(13, owner))
        totals = self.files["cpu_ms_memory_record_2.txt"]
        totals += b"" if totals else b"Timestamp(ns),Total Allocated(Byte),Total Reserved(Byte),Total Active(Byte)\n"
        totals += f"{time},{used},{1 << 24},{used}\n".encode()

    def info(self):
        parameters = {
            "profiler_level": f"Level{self.level}", "activities": ["CPU", "NPU"], "aic_metrics": "PipeUtilization",
            "profile_memory": True, "record_shapes": True, "data_process": False, "data_simplification": False,
            "export_type": ["text"], "schedule": {"active": 2}, "is_set_schedule": self.scheduled,
        }  # fmt: skip
        return {
            "profiler_parameters": parameters,
            "ms_profiler_info": {"rank_id": "2", "device_id": "2"},
            "jit_level": "O0",
        }


def mindspore_job(**options):
    c = MindsporeCapture(**options)
    c.cann.thread = QUEUE
    places = ["Default/net/dense/MatMul-op0", "Default/net/dense/Add-op1", "Gradients/Default/net/Mul-op2"]

    for step in (1, 2):
        at = 2000 * step
        if c.scheduled:
            c.event(at, at + 1900, [f"ProfilerStep#{step}"], kind="stack")
        c.event(at + 1, at + 9, ["fetch", "", "Dataset", "BatchOp", "rows:8;epoch:1;step:2"], kind="graph")
        c.event(at + 10, at + 90, ["x"], stage=3, kind="stage")
        c.event(at + 11, at + 11, ["mark", "mark"], module=2, event=11)
        c.event(at + 12, at + 13, ["flow", "flow"], flow=step)

        for i, place in enumerate(places):
            begin = at + 100 + 100 * i
            c.event(begin, begin + 20, ["op", place], 4, 4, flow=step if i == 0 else 2**64 - 1, thread=QUEUE)
            c.cann.operator(begin + 5, f"aclnnOp{i}", 3, 10 * step + i, 30.5 + i, tensors=MATRICES)
            c.files["mindspore.record_shapes"] += tlv(0, tlv(0, f"Op{i}") + tlv(1, "8,2048;2048") + tlv(2, "Float32"))

        c.event(at + 500, at + 530, ["op", "AllReduce"], 3, 32, thread=QUEUE)
        ffts_collective(c.cann, at + 505, step, *COLLECTIVES[0])
        c.event(at + 800, at + 810, ["op", "MstxMark"], 3, 0, thread=QUEUE)
        c.cann.user_range(at + 805, at + 805, b"checkpoint", mark=step, event=3)
        c.cann.step_mark(at + 820, 11, step)

        c.memory(at + 50, 0x1000, 4096, 4096 * step, places[0])
        c.memory(at + 60, 0x2000 + step, 4096, 4096 * (step + 1), places[1])
        c.memory(at + 700, 0x1000, -1, 4096 * step)

    runs = " ".join(f"{(WALL_US + at) * 1000},0.025,{MAIN}" for at in (3000, 5000))
    c.files["cpu_op_execute_timestamp_2.txt"] += f"Default/net/Print-op9;Print;{runs}\n".encode()
    return c


# The names end as the profilers' folders do.
FRAMEWORK_SCENARIOS = {
    "queue_ascend_pt": torch_job,
    "no-queue_ascend_pt": partial(torch_job, queue=False),
    "no-steps_ascend_pt": partial(torch_job, steps=False),
    "level0_ascend_pt": partial(torch_job, level="0"),
    "level2-db_ascend_pt": partial(torch_job, level="2", export_type="db"),
    "level-none_ascend_pt": partial(torch_job, level="_none"),
    "host-only_ascend_pt": partial(torch_job, on_device=False),
    "samplers_ascend_pt": sampled_torch_job,
    "steps_ascend_ms": mindspore_job,
    "level0-no-steps_ascend_ms": partial(mindspore_job, level="0", scheduled=False),
}
OLD_RELEASES = {f"{name}_ascend_pt": partial(torch_job, release=name, on_device=False) for name in RELEASES[:-1]}

if __name__ == "__main__":
    (FRAMEWORK_SCENARIOS | OLD_RELEASES)[sys.argv[1]]().write(sys.argv[2])
