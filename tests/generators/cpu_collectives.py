"""Collectives that the AI CPU carries out: fused with a matrix product (MC2), and alone."""

import struct
import sys

from raw_capture import HCCL, NODE, RawCapture

SDMA, NOTIFY_WAIT, NOTIFY_RECORD, CUBE_WAIT = 11, 7, 6, 20
NAMES = {SDMA: "Memcpy", NOTIFY_WAIT: "Notify_Wait", NOTIFY_RECORD: "Notify_Record", CUBE_WAIT: "CCoreWait"}


def served_group(c, group, server, workers):
    payload = struct.pack(f"<Q5I{len(workers)}I", c.hashed(group), 8, 0, 0, server, len(workers), *workers)
    c.note("additional.mc2_comm_info", NODE, 5, payload)


def serving_kernel(c, at, name, stream, task, length):
    c.call(NODE, "launch", at, at + 8, name)
    c.launch(at + 2, stream, task, "KERNEL_AICPU")
    if c.level:
        c.basic(at + 8, name, name, "COMMUNICATION", 1)
    c.run(stream, task, at + 20, at + 20 + length, sqe=1)


def worker_tasks(c, at, group, first_task, tasks, described):
    """Each is (stream, kind). They run 10 us apart, and are described two to a record."""
    halves = []
    for number, (stream, kind) in enumerate(tasks):
        begin, task = at + 10 * number, first_task + number
        c.run(stream, task, begin, begin + 7.5 + number, sqe=kind)
        times = (900 + number, c.device_ticks(at - 1), 2.5, 0, 0, 65536 * (kind == SDMA))
        fields = (c.hashed(NAMES[kind]), 0, c.hashed(group), 0, number % 8, 8, 0, *times, task, 0, stream, 0)
        halves.append(struct.pack("<3Q4I2Qd3Q2I2H5B11x", *fields, 0, 3, 1, 0, 255))
    for first in range(0, len(halves) * described, 2):
        c.cpu_record(13, at - 1, b"".join(halves[first : first + 2]))


def turns(c, at, stream, task):
    for turn in range(2):
        ticks = [c.device_ticks(at + 30 * turn + step * (step + 1) / 2) for step in range(7)]
        c.cpu_record(4, at, struct.pack("<8QIHH3B", *ticks, 4096, c.device, stream, task, 0, 2, turn))
        c.cpu_record(5, at, struct.pack("<4QIHH3B", *ticks[2:5], 4096, c.device, 3, task, 0, 2, turn))


def fused(c, at, task, described):
    serving_kernel(c, at, "MatmulAllReduceAicpu", 20, task, 90)
    c.operator(at + 10, "MatmulAllReduce", 3, task, 50)
    tasks = [(51, NOTIFY_WAIT), (50, CUBE_WAIT), (50, SDMA), (52, SDMA), (50, NOTIFY_RECORD), (51, SDMA)]
    worker_tasks(c, at + 30, "tensor_parallel", 8 * task % 4000, tasks, described)
    turns(c, at + 25, 20, task)


def unfused(c, at, task):
    """The host's collective waits on its own stream, while a kernel that it launched does the work."""
    c.call(NODE, "launch", at, at + 30, "hcom_allReduce_")
    c.call(HCCL, "master", at + 20, at + 25, "hcom_allReduce_")
    c.launch(at + 22, 8, task, "NOTIFY_WAIT")
    c.collective(at + 30, "data_parallel", 4096)
    if c.level:
        c.basic(at + 30, "hcom_allReduce_", "hcom_allReduce_", "COMMUNICATION", 0)
        c.transfer(at + 23, "Notify_Wait", "data_parallel", 0)
    c.run(8, task, at + 35, at + 120, sqe=NOTIFY_WAIT)

    serving_kernel(c, at + 2, "allreduceAicpuKernel", 21, task, 30)
    fields = (1, 3, c.hashed("MESH-RING"), 4096, c.hashed("data_parallel"), 8, 21, task)
    c.cpu_record(10, at + 30, struct.pack("<BBQQQIHI", *fields))
    first, tasks = 8 * task % 4000, [(60, NOTIFY_WAIT), (60, SDMA), (61, SDMA), (61, NOTIFY_RECORD), (60, SDMA)]
    worker_tasks(c, at + 45, "data_parallel", first, tasks, True)
    c.cpu_record(12, at + 31, struct.pack("<5H", 21, task, 60, first, 0))
    c.cpu_record(12, at + 32, struct.pack("<5H", 21, task, 60, first + 4, 1))


def served(level=1, described=True, count=3):
    c = RawCapture(level=level)
    served_group(c, "tensor_parallel", 20, (50, 51, 52))
    served_group(c, "data_parallel", 21, (60, 61))
    c.operator(10, "hcomAicpuInit", 20, 60000, core="AI_CPU")
    for number in range(count):
        fused(c, 100 + 400 * number, number, described)
        if described:
            unfused(c, 300 + 400 * number, number)
    return c


if __name__ == "__main__":
    served(count=int(sys.argv[2])).write(sys.argv[1])
