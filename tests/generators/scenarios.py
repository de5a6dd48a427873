#!/usr/bin/env python3
"""Made-up captures for what the real ones lack. tests/references holds msprof's results for each.

usage: scenarios.py NAME NEW_PROF_DIR
"""

import struct
import sys
from functools import partial

import ascend950
from captured_graphs import captured
from cpu_collectives import served
from raw_capture import ACL, HCCL, METRIC_EVENTS, MODEL, NODE, NONE, RUNTIME, RawCapture
from samplers import sampled

MATRICES = [(0, 2, 1, 8, 2048), (0, 29, 27, 2048, 1000), (1, 2, 0, 8, 1000)]
ODD_TENSORS = [(0, 2, 3), (0, 4 | 32 << 8, 12, 1, 2, 3, 4, 5, 6, 7, 8), (0, NONE, NONE), (0, 99, 77, 5), (1, 0, 9)]


def mixed_kernel(c, at, stream, task, cube_first):
    """Runs as context 0 of an FFTS+ task, on both units."""
    name, core, subtask = ("FlashAttention", "MIX_AIC", 6) if cube_first else ("MoeRouting", "MIX_AIV", 7)
    c.call(NODE, "launch", at, at + 5, name)
    c.launch(at + 2, stream, task, "FFTS_PLUS")
    c.contexts(at + 5, name, [0])
    if c.level:
        c.basic(at + 5, name, name + "Score", core, blocks=3, ratio=2, hf32=1)

    c.run(stream, task, at + 20, at + 52)
    c.run(stream, task, at + 21, at + 51, context=0, subtask=subtask)
    for block in range(10):  # seven on the other unit, of which six count
        core_kind = int(cube_first) if block < 7 else int(not cube_first)
        c.counters(
            stream, task, at + 22, at + 50, 40_000 + block, mode=4, subtask=subtask, block_core=core_kind | block << 1
        )
    c.counters(stream, task, at + 21, at + 51, 131_071, mode=4, subtask=subtask)


def plain_tasks(c, at):
    c.call(ACL, "aclrtRecordEvent", at, at + 4)
    c.launch(at + 2, 3, 100, "EVENT_RECORD")
    c.run(3, 100, at + 10, at + 10.02, sqe=4)
    c.call(ACL, "aclrtStreamWaitEvent", at + 6, at + 9)
    c.launch(at + 7, 4, 100, "EVENT_WAIT")
    c.run(4, 100, at + 11, at + 30, sqe=5)
    c.launch(at + 12, 4, 101, "MAINTENANCE")
    c.run(4, 101, at + 31, at + 32, sqe=3)

    c.call(ACL, "aclrtLaunchKernel", at + 40, at + 50)
    c.call(ACL, "aclrtInner", at + 41, at + 49)
    c.call(RUNTIME, "KernelLaunch", at + 42, at + 48)
    c.launch(at + 45, 3, 102, "KERNEL_AIVEC", kernel="add_custom", blocks=(8, 0, 0))
    c.run(3, 102, at + 60, at + 66)
    c.counters(3, 102, at + 60, at + 66, 70_001, mode=1)
    c.launch(at + 55, 3, 103, "KERNEL_AICORE", kernel="outside_any_call")
    c.run(3, 103, at + 70, at + 75)
    c.launch(at + 57, 3, 104, "KERNEL_AICORE", kernel="never_ran")

    c.call(ACL, "aclrtMemcpyAsync", at + 80, at + 90)
    c.note("compact.memcpy_info", RUNTIME, at + 85, struct.pack("<QQH", 5000, 2048, 1))
    for part in range(3):
        c.launch(at + 85, 4, 110 + part, "MEMCPY_ASYNC")
        c.run(4, 110 + part, at + 100 + 7 * part, at + 105.3 + 7 * part, sqe=11)


def eager(level):
    """Two threads launch operators of every kind, on a clock that is not round, with a frequency that changes."""
    c = RawCapture(level=level, metrics="PipeUtilizationExct", device_mhz="49.999001")
    c.frequency([(-5000, 800), (-100, 1800), (400, 1200)])
    c.operator(-300, "BeforeTheStart", 3, 0)
    c.operator(-25, "AcrossTheStart", 3, 1)
    c.operator(100, "aclnnMatmul", 3, 2, 41.37, op_type="MatMulV2", blocks=24, tensors=MATRICES)
    c.operator(200, "aclnnCat", 3, 3, 7.77, "AI_VECTOR_CORE", "ConcatD", 48, ODD_TENSORS + MATRICES * 3)
    c.operator(300, "Unique", 3, 4, 90.1, "AI_CPU")
    c.operator(410, "Flush", 3, 5, 2, "WRITE_BACK")

    c.thread += 1
    c.operator(430, "aclnnMatmul", 4, 0, 43.11, op_type="MatMulV2", blocks=24, tensors=MATRICES)
    mixed_kernel(c, 500, 4, 1, cube_first=True)
    mixed_kernel(c, 600, 4, 2, cube_first=False)

    c.call(NODE, "launch", 700, 705, "NotDescribed")
    c.launch(702, 4, 3, "KERNEL_AICORE")
    c.run(4, 3, 720, 730)
    plain_tasks(c, 800)
    return c


def wraps():
    """Ids wrap on one stream with a flip that trails, and restart on another that is destroyed and made again."""
    c = RawCapture()
    for i, task in enumerate((65533, 65534, 0, 1, 3, 4)):
        c.operator(100 * i + 50, f"Wrapping{i}", 5, task)
    c.flip(390, 410, 5, 2, 1)
    c.operator(700, "SameIdAfterWrap", 5, 65533)

    c.operator(1000, "OldStream", 6, 0)
    c.flip(1100, 1110, 6, 65535, 65535)
    c.operator(1200, "NewStream", 6, 0, core="AI_VECTOR_CORE")

    c.edge(7, 1, 1300, 1)  # an end without a start, and a start without an end
    c.operator(1400, "AmongLostEdges", 7, 1)
    c.edge(7, 2, 1500, 0)

    # Only on the last operator, because msprof repeats one's attributes for all that follow it.
    c.note("compact.node_attr_info", NODE, 1405, struct.pack("<QIQ", c.hashed("AmongLostEdges"), 0, c.hashed("axis:1")))
    return c


def encoded_ids(expanded):
    c = RawCapture()
    if expanded:
        c.age = "unaging"
        c.note("compact.expand_stream_spec", RUNTIME, 1, b"\1")
        c.age = "aging"
        encodings = [lambda s, t: (s, t), lambda s, t: (0x8000 | t & 0x7FFF, s | t & 0x8000)]
    else:
        encodings = [
            lambda s, t: (0x1000 | s | t & 0xE000, t & 0x1FFF),
            lambda s, t: (0x2000 | t & 0xFFF, s | t & 0xF000),
        ]

    for i, (stream, task) in enumerate([(2047, 0xF234), (1, 7), (4099 if expanded else 99, 0x9FFF), (5, 0x8000)]):
        c.encode_ids = encodings[i % 2]
        c.operator(100 * i + 50, f"Op{i}", stream, task)
    return c


def ffts_collective(c, at, task, name, group, parts):
    """Each part is (name, bytes, plane, RDMA type); plane 0 is the master's."""
    c.call(NODE, "launch", at, at + 20, name)
    c.call(HCCL, "master", at + 2, at + 18, name)
    c.launch(at + 10, 8, task, "FFTS_PLUS")
    c.contexts(at + 12, name, [0, len(parts) - 1], level=HCCL)
    c.collective(at + 20, group, 4096)
    if c.level:
        c.basic(at + 20, name, name, "COMMUNICATION", 0)

    c.run(8, task, at + 30, at + 40 + 9 * len(parts))
    for context, (part, size, plane, rdma) in enumerate(parts):
        if c.level:
            c.transfer(at + 12, part, group, size, plane, context, link=3, transport=int(rdma != NONE), rdma=rdma)
        c.run(8, task, at + 31 + 9 * context, at + 38.46 + 9 * context, context=context, subtask=8)


def kernel_collective(c, at, task, name, kind):
    c.call(NODE, "launch", at, at + 20, "hcom_allGather_")
    c.call(HCCL, "master", at + 2, at + 18, name)
    c.launch(at + 10, 8, task, kind)
    c.collective(at + 20, "tensor_parallel", 128)
    if c.level:
        c.basic(at + 20, "hcom_allGather_", "hcom_allGather_", "COMMUNICATION", 4)
        c.transfer(at + 12, name, "tensor_parallel", 256)
    c.run(8, task, at + 30, at + 55)


def collectives(level, devices=(0, 3)):
    """Two devices. Collectives as FFTS+ contexts, as tasks with a slave stream, and as kernels."""
    c = RawCapture(level=level, devices=devices, device_mhz="49.999001")
    wait = ("Notify_Wait", 0, 0, NONE)
    payloads = [("RDMASend", 1 << 20, 0, 1), ("RDMASend", 1 << 19, 0, 1), ("RDMASend", 4, 0, 0), wait, wait, wait]

    for c.device, at in zip(devices, (100, 2000), strict=False):
        c.operator(at, "Overlapping", 2, 0, 60 + c.device, delay=140)
        ffts_collective(c, at + 100, 0, "hcom_allReduce_", "data_parallel", [*payloads, ("Memcpy", 8192, 2, NONE)])
        ffts_collective(c, at + 300, 1, "hcom_send_", "pipeline", payloads[1:4] + payloads[:1])
        ffts_collective(c, at + 500, 2, "hcom_allReduce_", "data_parallel", [wait, ("Reduce_Inline", 4096, 1, NONE)])
        kernel_collective(c, at + 700, 3, "allgatherAivKernel", "KERNEL_AICORE")
        kernel_collective(c, at + 800, 4, "allgatherAicpuKernel", "KERNEL_AICPU")

        c.call(NODE, "launch", at + 900, at + 950, "hcom_broadcast_")
        c.collective(at + 950, "data_parallel", 77, data_type=11)
        if level:
            c.basic(at + 950, "hcom_broadcast_", "hcom_broadcast_", "COMMUNICATION", 0)
        for i, (role, stream) in enumerate((("master", 8), ("slave", 10), ("master", 8))):
            c.call(HCCL, role, at + 905 + 10 * i, at + 910 + 10 * i, "hcom_broadcast_")
            c.launch(at + 907 + 10 * i, stream, 10 + i, "REDUCE_ASYNC")
            if level:
                c.transfer(at + 908 + 10 * i, "Memcpy", "data_parallel", 512, plane=i % 2)
            c.run(stream, 10 + i, at + 960 + 10 * i, at + 968 + 10 * i + 30 * (i % 2), sqe=11)
    return c


def user_ranges(version):
    """Plain and extended ranges, with marks on the device, inside a framework's steps."""
    c = RawCapture()
    c.info["cannVersion"] = version
    c.user_range(10, 20, b"plain")
    for step in (1, 2):
        at = 1000 * step
        c.step_mark(at, 60000, step)
        c.operator(at + 10, "Work", 2, step)
        c.user_range(at + 50, at + 50, b"mark", mark=10 * step, event=3)
        c.step_mark(at + 60, 11, 10 * step)
        c.user_range(at + 100, at + 300, b"long message " * 30, mark=10 * step + 1, event=2)
        for edge in (110, 310):
            c.step_mark(at + edge, 12 if version >= "9.1" else 11, 10 * step + 1)
        c.user_range(at + 400, at + 450, b"host only", mark=10 * step + 2, event=2)
        c.step_mark(at + 500, 60001, step)
    return c


def graph(chip):
    """Two models: one loops on the device with overlapping iterations, and one only infers."""
    c = RawCapture(chip=chip)
    c.age = "unaging"
    c.call(MODEL, "ModelLoad", -900, -100, 1)
    c.note("additional.graph_id_map", MODEL, -890, struct.pack("<QII", c.hashed("trainer"), 1, 1))
    for task, (name, core) in enumerate((("layer/MatMul", "AI_CORE"), ("layer/TopK", "AI_CPU"))):
        c.call(NODE, "launch", -800 + 100 * task, -750 + 100 * task, name)
        c.launch(-790 + 100 * task, 5, task, "KERNEL_AICPU" if task else "KERNEL_AICORE")
        c.basic(-750 + 100 * task, name, name[6:], core, 8)
    c.age = "aging"
    if chip == 5:  # msprof's Python keeps this call, and loses the GetNext marks below
        c.call(ACL, "aclLeftOver", -50, -40)
    c.call(MODEL, "ModelExecute", 10, 20, 1)

    mark = partial(c.step_mark, model=1)
    mark(100, 0)
    for at in (200, 1200, 2100):
        for offset, tag in ((0, 20000), (30, 20001)) if chip == 5 else ():
            mark(at + offset, tag, stream=6)
        for offset, tag, stream in ((50, 2, 5), (400, 10000, 7), (420, 10002, 8), (450, 10001, 7)):
            mark(at + offset, tag, stream=stream)
        for offset, tag in ((480, 10003), (600, 3), (970 if at == 1200 else 700, 4)):
            mark(at + offset, tag, stream=8)

        c.run(5, 0, at + 60, at + 160)
        c.counters(5, 0, at + 60, at + 160, 999_983 + at)
        if chip == 5:
            c.run(5, 1, at + 170, at + 190, sqe=1)
        for state, offset in enumerate((165, 170, 190) if chip != 5 else ()):
            c.scheduler(0x0C, at + offset, struct.pack("<HHHB", 5, 1, 1, state))
    mark(3000, 1)

    for at in (4000, 5000):
        c.step_mark(at, 0, model=2)
        c.step_mark(at + 300, 1, model=2)
    return c


def metric_set(chip, metrics):
    c = RawCapture(chip=chip, metrics=metrics)
    if chip == 7:
        c.events["MemoryUB"] = "37 38 1a5 1a6 17f 180 191"
    c.operator(100, "Cube", 1, 0, 41.36, blocks=24)
    c.operator(200, "Vector", 1, 1, 7.78, "AI_VECTOR_CORE" if chip in (5, 7) else "AI_CORE", blocks=48)
    return c


SCENARIOS = {
    "eager-level0": partial(eager, 0),
    "eager-level1": partial(eager, 1),
    "wraps": wraps,
    "ids-classic": partial(encoded_ids, False),
    "ids-expanded": partial(encoded_ids, True),
    "collectives-level0": partial(collectives, 0),
    "collectives-level1": partial(collectives, 1),
    "user-ranges-9.0": partial(user_ranges, "9.0.0"),
    "user-ranges-9.1": partial(user_ranges, "9.1.0"),
    "graph-910b": partial(graph, 5),
    "graph-910a": partial(graph, 1),
    "captured-level0": partial(captured, 0),
    "captured-level1": partial(captured, 1),
    "mc2": served,
    "mc2-undescribed": partial(served, described=False),
    "mc2-level0": partial(served, 0),
    "samplers-910b": partial(sampled, 5, devices=(0, 3)),
    "samplers-910b-format2": partial(sampled, 5, version="2.0", llc="write"),
    "samplers-910a": partial(sampled, 1),
    "samplers-310p": partial(sampled, 4),
    "samplers-310b": partial(sampled, 7),
}
METRIC_SETS = {
    5: [name for name in METRIC_EVENTS if name != "PipelineExecuteUtilization"],
    7: [
        "PipelineExecuteUtilization",
        "PipeUtilization",
        "ArithmeticUtilization",
        "Memory",
        "MemoryL0",
        "MemoryUB",
        "ResourceConflictRatio",
        "L2Cache",
    ],
    4: ["ArithmeticUtilization", "Memory", "MemoryL0", "MemoryUB", "ResourceConflictRatio"],
    1: ["ArithmeticUtilization", "Memory"],
}
SCENARIOS |= {
    f"chip{chip}-{name}": partial(metric_set, chip, name) for chip, names in METRIC_SETS.items() for name in names
}
SCENARIOS |= ascend950.SCENARIOS
ANALYSES = {"analyze": partial(collectives, 1, devices=(0,)), "analyze-mc2": served}

if __name__ == "__main__":
    (SCENARIOS | ANALYSES)[sys.argv[1]]().write(sys.argv[2])
