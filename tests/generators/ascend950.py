"""Captures of the Ascend 950, whose tasks have ids of 32 bits that are unique on a device."""

import struct
import sys

from captured_graphs import capture_stream, describe
from raw_capture import ACL, HCCL, NODE, NONE, RUNTIME, RawCapture
from samplers import sample_device

EVENTS = {
    "PipeUtilization": "501 301 1 701 202 203 34 35 714",
    "ArithmeticUtilization": "323 324",
    "ResourceConflictRatio": "540 556 502 528",
    "L2Cache": "424 425 426 42a 42b 42c",
    "Memory": "400 401 56f 571 570 572 707 709",
    "MemoryL0": "304 703 306 705 712 30a 308",
    "MemoryUB": "3 5 70c 206 204 571 572",
}
SIMT = 120
SQE_TYPES = {0: 0, 1: 5, 11: 11}  # from the older chips' numbers
MATRICES = [(0, 2, 1, 8, 2048), (0, 29, 27, 2048, 1000), (1, 2, 0, 8, 1000)]


class Capture950(RawCapture):
    def __init__(self, chip=15, **options):
        super().__init__(chip=chip, **options)
        self.events = dict(EVENTS)
        self.types[RUNTIME, SIMT] = "KERNEL_SIMT"

    def launch(self, at, stream, task, kind, kernel=None, flip=0, blocks=None):
        super().launch(at, stream, task & 0xFFFF, kind, kernel, task >> 16, blocks)

    def launch_simt(self, at, stream, task, kernel, grid, block):
        fields = (self.device, stream, task, SIMT, self.hashed(kernel), *grid, *block)
        self.note("compact.task_track", RUNTIME, at, struct.pack("<HHIQQ6H4x", *fields))

    def edge(self, stream, task, at, is_end, sqe=0, context=None, subtask=0):
        head = is_end | SQE_TYPES.get(sqe, sqe) << 10
        self.record("stars_soc", struct.pack("<HHIQ", head, 0x6BD3, task, self.device_ticks(at)), 32)

    def counters(self, stream, task, begin, end, cycles, mode=0, flags=1):
        """Mode 1 is the vector cores. The flags say: the main unit, a mixed task."""
        values = [cycles // part + task % 100 for part in (2, 13, 5, 7, 4, 11, 3, 17, 6, 9)]
        times = (self.device_ticks(begin) + 1, self.device_ticks(end) - 1)
        fields = (0x2A, 0x6BD3, task, cycles, flags, mode, *values, *times)
        self.record("ffts_profile", struct.pack("<HHIQxBxxB11x10Q2Q", *fields), 128)

    def step_mark(self, at, tag, index=0, model=NONE, stream=9):
        self.scheduler(0x0A, at, struct.pack("<QQHHI", index, model, tag, stream, 70_000 + tag % 100))


def mixed_kernel(c, at, task, cube_first):
    name, core = ("FlashAttention", "MIX_AIC") if cube_first else ("MoeRouting", "MIX_AIV")
    c.call(NODE, "launch", at, at + 5, name)
    c.launch(at + 2, 3, task, "KERNEL_" + core)
    c.contexts(at + 5, name, [0])
    if c.level:
        c.basic(at + 5, name, name + "Score", core, blocks=3, ratio=2)
    c.run(3, task, at + 20, at + 52)
    c.counters(3, task, at + 23, at + 49.5, 90_001, mode=int(cube_first), flags=2)
    c.counters(3, task, at + 21, at + 51, 131_071, mode=int(not cube_first), flags=3)


def kernels(c, at, task):
    c.operator(at, "MatMul", 3, task, 41.36, blocks=24, tensors=MATRICES)
    c.operator(at + 100, "Add", 4, task + 1, 7.78, "AI_VECTOR_CORE", blocks=48)
    mixed_kernel(c, at + 200, task + 2, True)
    mixed_kernel(c, at + 300, task + 3, False)


def collective(c, at, task):
    c.call(NODE, "launch", at, at + 30, "hcom_allReduce_")
    c.collective(at + 30, "data_parallel", 4096)
    if c.level:
        c.basic(at + 30, "hcom_allReduce_", "hcom_allReduce_", "COMMUNICATION", 0)
    for number in range(2):
        begin = at + 5 + 10 * number
        c.call(HCCL, "master", begin, begin + 5, "hcom_allReduce_")
        c.launch(begin + 2, 8, task + number, "REDUCE_ASYNC")
        if c.level:
            c.transfer(begin + 3, "Memcpy", "data_parallel", 512)
        c.run(8, task + number, begin + 40, begin + 48, sqe=11)


def captured_kernel(c, at, task):
    capture_stream(c, at, 7, 40)
    c.launch(at + 2, 40, task, "KERNEL_AICORE", kernel="captured")
    describe(c, at + 3, 7, 40, task, "Captured", "AI_CORE", MATRICES)
    for begin in (at + 10, at + 30):
        c.run(40, task, begin, begin + 9)
        c.counters(40, task, begin, begin + 9, 60_000 + begin)


def job(level=1, count=2):
    c = Capture950(level=level)
    for step in range(count):
        at, task = 100 + 1000 * step, 65_534 + 65_536 * step
        c.step_mark(at, 60000, step + 1)
        kernels(c, at, task)
        c.operator(at + 400, "Unique", 5, task + 4, 30, "AI_CPU")

        c.call(NODE, "launch", at + 500, at + 505, "Gather")
        c.launch_simt(at + 502, 3, task + 5, "gather_simt", (4, 2, 1), (256, 1, 1))
        if level:
            c.basic(at + 505, "Gather", "GatherV2", "AI_VECTOR_CORE", 8)
        c.launch_simt(at + 550, 3, task + 6, "custom_simt", (16, 1, 1), (32, 8, 2))
        c.launch(at + 560, 3, task + 7, "KERNEL_MIX_AIC", kernel="custom_mix", blocks=(6, 2, 0))
        for number in range(3):
            c.run(3, task + 5 + number, at + 570 + 20 * number, at + 585 + 20 * number)
            c.counters(3, task + 5 + number, at + 570 + 20 * number, at + 585 + 20 * number, 77_000, mode=1)

        c.call(ACL, "aclrtMemcpyAsync", at + 700, at + 705)
        c.launch(at + 702, 4, task + 8, "MEMCPY_ASYNC")
        c.run(4, task + 8, at + 710, at + 730, sqe=11)
        c.run(4, task + 9, at + 740, at + 745, sqe=9)
        collective(c, at + 760, task + 10)
        c.step_mark(at + 900, 60001, step + 1)
    captured_kernel(c, 100 + 1000 * count, 0x7F0100)
    return c


def metric_set(metrics, chip=15):
    c = Capture950(chip, metrics=metrics)
    kernels(c, 100, 1)
    return c


def sampled():
    c = Capture950()
    kernels(c, 100, 1)
    c.operator(500, "Unique", 5, 7, 90, "AI_CPU")
    samplers = sample_device(c, 7)
    samplers.l2_cache(3, (1, 3, 77))
    samplers.cpu_kernel(5, 7, 522, 600)
    return c


SCENARIOS = {
    "950-level0": lambda: job(0),
    "950-level1": job,
    "950-samplers": sampled,
} | {f"950-{name}": lambda name=name: metric_set(name) for name in list(EVENTS)[1:]}


if __name__ == "__main__":
    job(count=int(sys.argv[2])).write(sys.argv[1])
