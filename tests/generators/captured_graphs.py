"""Graphs that are captured from streams and replayed (aclgraph)."""

import struct
import sys

from raw_capture import ACL, CORES, RUNTIME, RawCapture

TENSORS = [(0, 2, 1, 8, 2048), (0, 29, 27, 2048, 1000), (1, 2, 0, 8, 1000)]
DESTROYED = 0xFFFF


def capture_stream(c, at, model, stream, original=3, ends=False):
    c.note("compact.capture_stream_info", RUNTIME, at, struct.pack("<4HB", ends, stream, original, model, c.device))


def describe(c, at, model, stream, task, name, core, tensors, hf32=0, attributes=0):
    fields = (model, c.device, stream, task, CORES[core], 12 | 2 << 16, c.hashed(name), c.hashed(name + "V2"))
    payload = struct.pack("<6I4Q2I", *fields, attributes and c.hashed(attributes), 0, hf32, len(tensors))
    payload += b"".join(struct.pack("<11I", *t, *[0] * (11 - len(t))) for t in tensors)
    if len(tensors) <= 3:
        c.note("additional.capture_op_info", RUNTIME, at, payload)
    else:
        head = struct.pack("<HHIIIQ", 0x5A5A, RUNTIME, 0, c.thread, len(payload), c.host_ticks(at))
        c.files["host/data/unaging.variable.capture_op_info"] += head + payload


def replay(c, at, stream, tasks):
    c.call(ACL, "aclmdlRIExecuteAsync", at, at + 5)
    for task in tasks:
        begin = at + 10 + task * 20
        c.run(stream, task, begin, begin + 15 + task)
        c.counters(stream, task, begin, begin + 15, 50_000 + at)


def captured(level, replays=3, copies=1):
    """Model 7 has two streams. One of them is destroyed, and comes back in model 8."""
    c = RawCapture(level=level)
    c.operator(20, "Eager", 3, 0)
    c.launch(90, 40, 0, "KERNEL_AICORE", kernel="before_capture")
    for stream in (40, 41, 40):
        capture_stream(c, 100, 7, stream)

    kinds = ("KERNEL_AICORE", "KERNEL_AIVEC", "KERNEL_AICORE", "KERNEL_AIVEC", "EVENT_RECORD") * copies
    for task, kind in enumerate(kinds, 1):
        at, kernel = 110 + task / copies, None if task % 5 in (0, 3) else f"kernel{task % 500}"
        c.launch(at, 40, task, kind, kernel=kernel, blocks=(5, 0, 0) if task % 5 == 2 else None)
    for first in range(0, 5 * copies, 5):
        describe(c, 120, 7, 40, first + 1, "MatMul", "AI_CORE", TENSORS, hf32=1)
        describe(c, 120, 7, 40, first + 2, "Concat", "AI_VECTOR_CORE", TENSORS * 3)
        c.age = "unaging"
        describe(c, 120, 7, 40, first + 3, "Nameless", "AI_CORE", [])
        c.age = "aging"
    c.launch(130, 41, 1, "KERNEL_AIVEC", kernel="side")
    describe(c, 131, 7, 41, 1, "Side", "AI_VECTOR_CORE", TENSORS[:1])
    c.operator(140, "UnderNode", 41, 2, delay=150)
    capture_stream(c, 150, 7, 40, ends=True)

    period = 100 * copies + 100
    for number in range(replays):
        replay(c, 200 + number * period, 40, range(5 * copies + 1))
    replay(c, 205, 41, [1])

    at = 300 + replays * period
    c.flip(at, at + 1, 41, DESTROYED, DESTROYED)
    capture_stream(c, at + 10, 8, 41)
    c.launch(at + 12, 41, 3, "KERNEL_AIVEC", kernel="again")
    describe(c, at + 13, 8, 41, 3, "Again", "AI_VECTOR_CORE", TENSORS[1:], attributes="axis:1")
    capture_stream(c, at + 20, 8, 41, ends=True)
    replay(c, at + 30, 41, [3])
    return c


if __name__ == "__main__":
    captured(1, replays=int(sys.argv[2]), copies=200).write(sys.argv[1])
