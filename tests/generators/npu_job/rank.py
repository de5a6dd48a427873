"""One rank's host threads, task queue and streams, which carry out a step's actions and record them."""

from __future__ import annotations

import math
import random
import struct
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from npu_job.actions import COLLECTIVES, Argument, Collective, Kernel, Operator, Tensor
from npu_job.capture import (
    ACL_NN,
    ACL_RTS,
    AI_CORE,
    BACKWARD_FUNCTION,
    COMMUNICATION,
    DEVICE_TICK,
    EVENT_RECORD,
    EVENT_WAIT,
    FFTS_PLUS,
    FIRST_STEP,
    FLIP,
    HCCL,
    HOST_HCCL,
    KERNEL_AICORE,
    KERNEL_AIVEC,
    LAUNCH,
    MASTER,
    MEMCPY_ASYNC,
    MHZ,
    MIB,
    MIX_AIC,
    MIX_AIV,
    MS,
    NODE,
    QUEUE_DEPTH,
    RANKS_PER_HOST,
    RUNTIME,
    STREAM_DEPTH,
    TASK_ID_LIMIT,
    US,
    VECTOR,
    WALL_NS,
    Capture,
    Options,
    Span,
    digest,
)

THROTTLED_MHZ, SLOW_HOST_FACTOR, SLOW_LINK_FACTOR = 1200, 8, 3  # the kinds of straggler
HCCS_BYTES_PER_NS, ROCE_BYTES_PER_NS, HBM_BYTES_PER_NS = 19, 22, 1000
NONE, NPU, HEAP = 2**32 - 1, 20, 0x12C0_0000_0000
SQE_TYPES = {EVENT_RECORD: 4, EVENT_WAIT: 5, MEMCPY_ASYNC: 17}  # 0 for the other task types
SUBTASK_TYPES = {"Notify_Wait": 3, "Notify_Record": 5, "RDMASend": 5, "Memcpy": 8, "Reduce_Inline": 8}
ON_CHIP, HCCS, ROCE = 0, 1, 3  # link types
ALLOCATE, FREE, BLOCK_FREE = 0, 1, 2
# The share of cycles that the first six counters of each unit see.
CUBE_SHARES, MIX_SHARES = (0.8, 0.03, 0.37, 0.72, 0.87, 0.1), (0.33, 0.02, 0.85, 0.28, 0.7, 0.78)
VECTOR_SHARES = (0.3, 0.0, 0.13, 0.0, 0.6, 0.55)


class Transfer(NamedTuple):
    """One subtask of a collective."""

    plane: int
    name: str
    peer: int
    begin: int
    end: int
    size: int
    link: int


def tlv(kind: int, value: bytes | str) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return struct.pack("<HI", kind, len(data)) + data


def commas(numbers: Sequence[int]) -> str:
    return ",".join(map(str, numbers))


def whole_ticks(ns: float) -> int:
    return max(1, int(ns / DEVICE_TICK)) * DEVICE_TICK


def overlap(first: list[Span], second: list[Span]) -> int:
    """The time shared by two sorted lists of disjoint spans."""
    total = i = j = 0
    while i < len(first) and j < len(second):
        total += max(0, min(first[i][1], second[j][1]) - max(first[i][0], second[j][0]))
        i, j = (i + 1, j) if first[i][1] < second[j][1] else (i, j + 1)
    return total


class Stream:
    def __init__(self, number: int) -> None:
        self.number = number
        self.issued = 0
        self.free_at = 0
        self.ends: deque[int] = deque(maxlen=STREAM_DEPTH)
        self.busy: list[Span] = []  # this step's kernels or collectives

    def admit(self, at: int) -> int:
        """The time from which a launch no longer blocks on a full stream."""
        return max(at, self.ends[0]) if len(self.ends) == STREAM_DEPTH else at

    def finish(self, end: int) -> None:
        self.free_at = end
        self.ends.append(end)


class Rank:
    """One process: its calling thread, its task-queue thread, its allocator and its device."""

    def __init__(self, target: Path, options: Options, rank: int, resident_bytes: int) -> None:
        self.options, self.rank = options, rank
        self.rng = random.Random(f"{options.seed}/{rank}")
        self.out = Capture(target, options, rank, self.rng)
        cause = options.slow_cause if rank == options.slow_rank else None
        self.host_factor = SLOW_HOST_FACTOR if cause == "host" else 1
        self.mhz = THROTTLED_MHZ if cause == "device" else MHZ
        self.tid = self.pid = self.out.pid
        self.queue_tid, self.backward_tid = self.pid + 1_301, self.pid + 2_402
        self.now = 2 * MS + self.vary(200 * US)
        self.step = FIRST_STEP
        self.open_operators: list[tuple[Operator, int, bytes]] = []
        self.python_keys: set[int] = set()
        self.correlation = 8_000
        self.dequeue_ends: deque[int] = deque([0], maxlen=QUEUE_DEPTH)
        self.compute, self.comm = Stream(2), Stream(4)
        self.event_time = 0
        self.collective_ids, self.collective_time = (0, 0), 0
        self.blocks: dict[int, tuple[int, int]] = {}
        self.cached: dict[int, list[int]] = defaultdict(list)
        self.allocated = self.heap_used = resident_bytes
        self.sampled_until = 0
        self.step_start, self.idle_since = self.now, 0
        self.totals: dict[str, int] = defaultdict(int)
        self.truth: list[dict[str, int]] = []
        frequency = struct.pack("<IIQI", 1, 0, self.out.device_ticks(-MS), self.mhz)
        self.out.device_record("lpmFreqConv", frequency.ljust(888, b"\0"))

    def vary(self, ns: float, spread: float = 0.4) -> int:
        return whole_ticks(ns * (1 + spread * (self.rng.random() - 0.5)))

    # The calling thread

    def spend(self, ns: int) -> int:
        self.now += self.vary(ns * self.host_factor)
        return self.now

    def switch_thread(self, backward: bool) -> None:
        self.tid = self.backward_tid if backward else self.pid
        self.spend(60 * US)

    def enter(self, op: Operator) -> None:
        o = self.options
        details = self.argument_details(op.arguments) if o.shapes and o.stacks and o.memory else b""
        self.open_operators.append((op, self.spend(3_500), details))

    def leave(self) -> None:
        op, start, details = self.open_operators.pop()
        ticks = self.out.host_ticks(start), self.out.host_ticks(self.spend(2_500))
        sequence = op.sequence + self.step * 100_000 if op.sequence >= 0 else -1
        threads = self.pid, self.tid, self.tid, op.scope == BACKWARD_FUNCTION
        fixed = struct.pack("<3q4QBB", *ticks, sequence, *threads, op.scope, 0)
        name = tlv(2, op.name.format(step=self.step))
        self.out.framework("op_range", tlv(1, fixed + name + op.shape_fields + details + op.stack_field))
        self.totals["operators"] += 1

    def argument_details(self, arguments: Sequence[Argument]) -> bytes:
        def describe(t: Tensor) -> str:
            address = self.blocks[t.storage][0] if t.storage in self.blocks else HEAP + 512 * t.storage
            strides = [math.prod(t.shape[i + 1 :]) for i in range(len(t.shape))]
            layout = f"{t.dtype.name};{t.dtype.size};{commas(t.shape)};{commas(strides)}"
            return f"{0xAAAB_0000_0000 + 256 * t.storage:#x};{address:#x};{layout};{NPU};{self.out.device}"

        tensors = ")".join(describe(a) for a in arguments if isinstance(a, Tensor))
        lists = "}".join("".join(f"{describe(t)})" for t in a) for a in arguments if isinstance(a, list))
        scalars = ";".join("Int" if isinstance(a, int) else "Double" for a in arguments if isinstance(a, int | float))
        return b"".join(tlv(kind, text) for kind, text in ((5, tensors), (6, lists), (7, scalars)) if text)

    def python_event(self, tag: int, name: str = "__torch_npu_profiler_python_tracer_exit") -> None:
        key = digest(name)
        if key not in self.python_keys:
            self.python_keys.add(key)
            self.out.framework("python_tracer_hash", tlv(4, struct.pack("<Q", key) + tlv(1, name)))
        row = struct.pack("<4QB", self.out.host_ticks(self.spend(900)), self.tid, self.pid, key, tag)
        self.out.framework("python_tracer_func", row)

    def collect_garbage(self) -> None:
        if self.host_factor > 1 or self.step % 3 == 1:
            start = self.now
            ticks = self.out.host_ticks(start), self.out.host_ticks(self.spend(1_400 * US))
            self.out.framework("gc_record", struct.pack("<3Q", self.pid, *ticks))
            self.totals["gc_ns"] += self.now - start

    def synchronize(self) -> None:
        start = self.now = max(self.now, self.dequeue_ends[-1]) + self.vary(3 * US)
        self.now = max(start, self.compute.free_at) + self.vary(12 * US)
        self.out.acl(ACL_RTS, "aclrtSynchronizeStream", self.tid, (start, self.now))
        self.out.acl(ACL_RTS, "aclrtMemcpy", self.tid, (self.spend(2 * US), self.spend(25 * US)))

    # The caching allocator

    @property
    def reserved(self) -> int:
        return math.ceil(self.heap_used / (20 * MIB)) * 20 * MIB

    def memory_record(self, at: int, kind: int, address: int, size: int, workspace: bool = False) -> None:
        used, reserved = (max(size, 0), abs(size)) if workspace else (self.allocated, self.reserved)
        numbers = address, self.out.host_ticks(at), size, used, reserved, used, self.compute.number
        owner = self.queue_tid if workspace else self.tid, self.pid
        record = struct.pack("<7q2b3B2Q", *numbers, NPU, self.out.device, workspace, kind, 0, *owner)
        self.out.framework("memory_usage", tlv(3, record))

    def allocate(self, tensor: Tensor) -> None:
        size = math.ceil((tensor.bytes + 32) / 512) * 512
        if not self.cached[size]:
            self.cached[size].append(HEAP + self.heap_used)
            self.heap_used += size
        self.blocks[tensor.storage] = self.cached[size].pop(), size
        self.allocated += size
        self.memory_record(self.spend(1_200), ALLOCATE, *self.blocks[tensor.storage])

    def free(self, storage: int) -> None:
        address, size = self.blocks.pop(storage)
        self.cached[size].append(address)
        self.allocated -= size
        for kind in (BLOCK_FREE, FREE):
            self.memory_record(self.spend(800), kind, address, -size)

    def sample_memory(self) -> None:
        modules = {0: 161 * MIB, 3: 400 * MIB * (self.options.ranks > 1), 7: 60 * MIB, 33: self.reserved}
        while (at := self.sampled_until + 20 * MS) <= self.now:
            self.sampled_until = at
            for whole_device in (0, 1):
                hbm = sum(modules.values()) + whole_device * 3_300 * MIB
                self.out.device_record("npu_mem", struct.pack("<IIQQQ", at // US % 2**32, whole_device, 0, 0, hbm))
            for module, size in modules.items():
                self.out.device_record("npu_module_mem", struct.pack("<IIQQ", module, 0, self.out.host_ticks(at), size))

    # The task queue and the device

    def mark(self, category: int, at: int, name: str) -> None:
        tid = self.tid if category < 2 else self.queue_tid
        correlation = self.correlation if category else 0  # not known yet when an enqueue starts
        fixed = struct.pack("<q4Q", self.out.host_ticks(at), category, correlation, tid, self.pid)
        self.out.framework("op_mark", tlv(2, fixed + tlv(1, name)))

    def enqueue(self, name: str) -> int:
        """Hand work to the queue thread; returns when that thread makes its first CANN call for it."""
        self.correlation += 1
        self.mark(0, self.spend(2_000), name)
        if len(self.dequeue_ends) == QUEUE_DEPTH:
            self.now = max(self.now, self.dequeue_ends[0])
        self.mark(1, self.spend(2_500), name)
        start = max(self.now + self.vary(5 * US), self.dequeue_ends[-1] + self.vary(1_500))
        self.mark(2, start, name)
        return start + self.vary(2_500)

    def dequeued(self, name: str, at: int) -> None:
        self.dequeue_ends.append(at + self.vary(1_000))
        self.mark(3, self.dequeue_ends[-1], name)

    def issue(self, stream: Stream, task_type: int, at: int) -> tuple[tuple[int, int], int]:
        """Put a task on a stream; returns its (stream, id) and when the device starts it."""
        flips, task = divmod(stream.issued, TASK_ID_LIMIT)
        stream.issued += 1
        start = max(at + self.vary(9 * US), stream.free_at + self.vary(1_200))
        if flips and not task:
            flip = struct.pack("<4HQQ", self.out.device, stream.number, 0, flips, FLIP, 0)
            self.out.info("compact.task_track", RUNTIME, 802, self.queue_tid, at - 200, flip)
            fields = (1, 0x0E, 40, 0, self.out.device_ticks(start - 200), stream.number, flips, 0, 0)
            self.out.device_record("ts_track", struct.pack("<BBHIQ4H16x", *fields))
        track = struct.pack("<4HQQ", self.out.device, stream.number, task, flips, task_type, 0)
        self.out.info("compact.task_track", RUNTIME, 802, self.queue_tid, at, track)
        self.idle_since = self.idle_since or start
        return (stream.number, task), start

    def launch(self, api: str, kernels: list[Kernel]) -> None:
        at = begin = self.enqueue(api)
        workspace = self.options.memory and kernels[0].core == MIX_AIC
        if workspace:
            self.memory_record(begin - US, ALLOCATE, HEAP - 128 * MIB, 96 * MIB, workspace=True)
        for kernel in kernels:
            at = self.launch_kernel(kernel, at + self.vary(2_500))
        at += self.vary(1_800)
        self.out.acl(ACL_NN, api, self.queue_tid, (begin, at))
        if workspace:
            self.memory_record(at + 400, FREE, HEAP - 128 * MIB, -96 * MIB, workspace=True)
        self.dequeued(api, at)

    def launch_kernel(self, kernel: Kernel, begin: int) -> int:
        out, tid, key = self.out, self.queue_tid, self.out.hashed(kernel.name)
        at = self.compute.admit(begin) + self.vary(5 * US)
        end = at + self.vary(2_500)
        mixed = kernel.core in (MIX_AIC, MIX_AIV)
        out.api(NODE, LAUNCH, tid, (begin, end), key)
        task_type = FFTS_PLUS if mixed else KERNEL_AICORE if kernel.core == AI_CORE else KERNEL_AIVEC
        ids, start = self.issue(self.compute, task_type, at)
        margin = 400 if mixed else 0  # a mixed kernel is the only subtask of its task
        span = start + margin, start + margin + self.vary(kernel.duration * MHZ / self.mhz, 0.06)
        out.run(ids, (start, span[1] + margin))
        if mixed:
            out.info("additional.context_id_info", NODE, 4, tid, end, struct.pack("<QII", key, 1, 0))
            out.run(ids, span, subtask=(kernel.core + 2, 0))
        if self.options.level:
            blocks = kernel.blocks | (2 << 16 if kernel.core == MIX_AIC else 0)
            basic = struct.pack("<QIQII", key, kernel.core, out.hashed(kernel.op_type), blocks, 0)
            out.info("compact.node_basic_info", NODE, 0, tid, end, basic)
            for record in kernel.tensor_records:
                out.info("additional.tensor_info", NODE, 1, tid, end, record)
            self.count_cycles(kernel, ids, span)
        self.compute.finish(span[1] + margin)
        self.compute.busy.append(span)
        self.totals["kernels"] += 1
        return end

    def count_cycles(self, kernel: Kernel, ids: tuple[int, int], span: Span) -> None:
        mode, subtask = {AI_CORE: (0, 0), VECTOR: (1, 0), MIX_AIC: (4, 6), MIX_AIV: (4, 7)}[kernel.core]
        per_block = (span[1] - span[0] - 600) * self.mhz / 1000 * self.rng.uniform(0.92, 0.99)
        times = self.out.device_ticks(span[0] + 200), self.out.device_ticks(span[1] - 200)

        def record(kind: int, core: int, cycles: float, shares: Sequence[float]) -> None:
            scaled = cycles * self.rng.uniform(0.9, 1.1)
            counters = [int(scaled * share) for share in (*shares, 0.05, 0.001)]
            fields = (0x6BD3, *ids, subtask, 0, core, mode << 5, int(cycles), *counters, *times)
            self.out.unsorted["ffts_profile"].append((span[1], kind, struct.pack("<3H8xBxHBB10xQ8x10Q", *fields)))

        if kernel.core == MIX_AIC:
            for block in range(2 * kernel.blocks):
                record(0x29, block << 1 | 1, per_block, VECTOR_SHARES)
        shares = {AI_CORE: CUBE_SHARES, MIX_AIC: MIX_SHARES}.get(kernel.core, VECTOR_SHARES)
        record(0x28, 0, per_block * kernel.blocks, shares)

    def runtime_task(self, name: str, on_comm: bool, size: int = 0) -> None:
        """Record an event, wait for the last recorded one, or copy `size` bytes to the device."""
        api, task_type = {
            "record_event": ("aclrtRecordEvent", EVENT_RECORD),
            "wait_event": ("aclrtStreamWaitEvent", EVENT_WAIT),
            "acl_memcpy_host_to_device": ("aclrtMemcpyAsync", MEMCPY_ASYNC),
        }[name]
        stream, begin = self.comm if on_comm else self.compute, self.enqueue(name)
        at = stream.admit(begin) + self.vary(6 * US)
        self.out.acl(ACL_RTS, api, self.queue_tid, (begin, at + 2 * US))
        ids, start = self.issue(stream, task_type, at)
        end = start + whole_ticks(size / 10)
        if task_type == EVENT_RECORD:
            self.event_time = end
        elif task_type == EVENT_WAIT:
            end = max(end, self.event_time)
        elif self.options.level:
            copy = struct.pack("<QQH", size, 64 * MIB, 1)
            self.out.info("compact.memcpy_info", RUNTIME, 801, self.queue_tid, at, copy)
        self.out.run(ids, (start, end), SQE_TYPES[task_type])
        stream.finish(end)
        self.dequeued(name, at + 2 * US)

    # Collectives

    def arrive(self, collective: Collective) -> int:
        """Launch a collective; returns when this rank's device reaches it."""
        out, tid, key = self.out, self.queue_tid, self.out.hashed(collective.name)
        entry, dtype = COLLECTIVES[collective.name][1], collective.tensor.dtype
        begin = self.enqueue(entry)
        at = self.collective_time = self.comm.admit(begin) + self.vary(110 * US)
        end = at + self.vary(20 * US)
        out.acl(HOST_HCCL, collective.name, tid, (begin, end), key)
        out.api(NODE, LAUNCH, tid, (begin, end), key)
        out.api(HCCL, MASTER, tid, (begin + US, end - US), key)
        count = math.prod(collective.tensor.shape) // (1 if entry == "HcclAllreduce" else self.options.ranks)
        summary = struct.pack("<BBQQQ", 0, dtype.hccl, out.hashed("MESH-RING"), count, out.hashed("group_name_0"))
        out.info("compact.hccl_op_info", NODE, 10, tid, end, summary)
        if self.options.level:
            out.info("compact.node_basic_info", NODE, 0, tid, end, struct.pack("<QIQII", key, COMMUNICATION, key, 0, 0))
        self.collective_ids, start = self.issue(self.comm, FFTS_PLUS, at)
        self.dequeued(entry, end)
        return start

    def plan(self, collective: Collective, arrivals: list[int]) -> list[Transfer]:
        """A mesh inside the host, one plane per peer; plane 0 also waits for the others and links the hosts."""
        ranks, first = len(arrivals), self.rank - self.out.device
        local = min(ranks, RANKS_PER_HOST)
        peers = [first + (self.rank + offset) % local for offset in range(1, local)]
        chunk = max(collective.tensor.dtype.size, collective.tensor.bytes // local)
        copy, wire = whole_ticks(600 + chunk / 600), 2 * US + chunk / HCCS_BYTES_PER_NS
        greeting = copy + 4 * US  # from a rank's arrival until its peers know of it
        tasks: list[Transfer] = []
        slow = self.options.slow_rank if self.options.slow_cause == "link" else None
        wires = [wire * (SLOW_LINK_FACTOR if slow in (self.rank, peer) else 1) for peer in peers]

        def add(plane: int, name: str, peer: int, begin: int, end: int, size: int = 0, link: int = NONE) -> int:
            tasks.append(Transfer(plane, name, peer, begin, max(end, begin + DEVICE_TICK), size, link))
            return tasks[-1].end + 200

        def handshake(plane: int, peer: int, begin: int, until: int) -> int:
            return add(plane, "Notify_Wait", peer, add(plane, "Notify_Record", peer, begin, begin + 700), until)

        at = arrivals[self.rank] + 400
        at = add(0, "Memcpy", self.rank, at, at + copy, chunk, ON_CHIP)
        greeted = [handshake(plane, p, at + 280 * plane, arrivals[p] + greeting) for plane, p in enumerate(peers)]
        at = add(0, "Notify_Wait", NONE, greeted[0], max(arrivals[first : first + local]) + greeting + US)
        for phase, name in enumerate(COLLECTIVES[collective.name][2]):
            until = at + whole_ticks(max(wires, default=wire) * 1.05) + 2 * US
            for plane, peer in enumerate(peers):
                handshake(
                    plane, peer, add(plane, name, peer, at, at + self.vary(wires[plane], 0.1), chunk, HCCS), until
                )
            at = until + US
            if phase == 0 and ranks > local:
                after, before = (self.rank + local) % ranks, (self.rank - local) % ranks
                at = add(0, "Notify_Wait", before, at, max(arrivals) + greeting + whole_ticks(wire * 1.05) + 4 * US)
                at = add(0, "RDMASend", after, at, at + 320, chunk, ROCE)
                for wait in (whole_ticks(10 * US + chunk / ROCE_BYTES_PER_NS), 6 * US):
                    at = add(0, "RDMASend", after, at, at + 320, 4, ROCE)
                    at = add(0, "Notify_Wait", before, at, at + wait)
        add(0, "Memcpy", self.rank, at, at + copy, chunk, ON_CHIP)
        return tasks

    def communicate(self, collective: Collective, arrivals: list[int]) -> None:
        out, tasks, at = self.out, self.plan(collective, arrivals), self.collective_time
        contexts = struct.pack("<Q3I", out.hashed(collective.name), 2, 0, len(tasks) - 1)
        out.info("additional.context_id_info", HCCL, 4, self.queue_tid, at, contexts)
        for context, task in enumerate(tasks):
            out.run(self.collective_ids, (task.begin, task.end), subtask=(SUBTASK_TYPES[task.name], context))
            if self.options.level:
                out.info("additional.hccl_info", HCCL, 0, self.queue_tid, at, self.hccl_info(collective, task, context))
        span = tasks[0].begin, tasks[-1].end
        out.run(self.collective_ids, (arrivals[self.rank], span[1] + 400))
        self.comm.finish(span[1] + 400)
        self.comm.busy.append(span)
        self.totals["collectives"] += 1
        self.totals["waiting_for_peers_ns"] += max(arrivals) - arrivals[self.rank]
        self.totals["arrived_last"] += arrivals[self.rank] == max(arrivals)

    def hccl_info(self, collective: Collective, task: Transfer, context: int) -> bytes:
        names = self.out.hashed(task.name), self.out.hashed(f"{collective.name}tag"), self.out.hashed("group_name_0")
        place = self.rank, task.peer, self.options.ranks, 0, task.plane, context
        notify = 2**64 - 1 if task.size else task.peer << 32 | 60 + 8 * task.plane
        reduction = (0, collective.tensor.dtype.hccl) if task.name == "Reduce_Inline" else (NONE, NONE)
        transport = {"RDMASend": 1, "Notify_Wait": 2}.get(task.name, 0)
        rdma_type = int(task.size > 4) if task.link == ROCE else NONE
        estimate = 0.6 + task.size / HCCS_BYTES_PER_NS / US
        fields = (notify, 0, 0, estimate, 0, 0, task.size, *reduction, task.link, transport, rdma_type)
        return struct.pack("<3Q6IQ2Id3Q5I", *names, *place, *fields)

    # Steps

    def end_step(self) -> None:
        """The device is idle here. An idle gap belongs to the step in which it begins."""
        kernels, collectives = self.compute.busy, self.comm.busy
        computing, communication = (sum(end - start for start, end in spans) for spans in (kernels, collectives))
        exposed = communication - overlap(kernels, collectives)
        if self.truth:
            self.truth[-1]["free_ns"] += kernels[0][0] - self.idle_since
            self.idle_since = kernels[0][0]
        times = {
            "step": self.step, "host_start_ns": WALL_NS + self.step_start, "host_end_ns": WALL_NS + self.now,
            "computing_ns": computing, "communication_ns": communication, "communication_not_overlapped_ns": exposed,
            "free_ns": self.compute.free_at - self.idle_since - computing - exposed,
        }  # fmt: skip
        counts = ("operators", "kernels", "collectives", "arrived_last", "waiting_for_peers_ns", "gc_ns")
        self.truth.append(times | {key: self.totals.pop(key, 0) for key in counts})
        self.idle_since = self.compute.free_at
        self.compute.busy, self.comm.busy = [], []
        if self.options.memory:
            self.sample_memory()
        self.out.flush()
        self.step += 1

    def begin_step(self) -> None:
        self.step_start = self.open_operators[0][1]


Action = Callable[[Rank], object] | Collective
