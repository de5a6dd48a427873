"""The events that MindIE records, in each of its roles and releases."""

from __future__ import annotations

import random
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from llm_server.capture import MS, US, Attrs, Capture, Process, close_database, create_database
from llm_server.scheduler import CacheChange, Engine, Entry, Request, Scheduler, Step

MOE_LAYERS = 58
OPERATOR_SCHEMA = """
CREATE TABLE Api (name TEXT, start INTEGER, end INTEGER, processId INTEGER, threadId INTEGER,
  correlationId INTEGER);
CREATE TABLE Kernel (type TEXT, name TEXT, start INTEGER, end INTEGER, deviceId INTEGER,
  streamId INTEGER, correlationId INTEGER);
CREATE TABLE Communication (name TEXT, start INTEGER, end INTEGER, deviceId INTEGER,
  streamId INTEGER, dataCount INTEGER, dataType INTEGER, commGroupName TEXT,
  correlationId INTEGER);
"""


HTTP_THREAD, SCHEDULE_THREAD, OUTPUT_THREAD = 11, 12, 13
ROLES = {"mixed": 0, "prefill": 1, "decode": 2}


@dataclass(frozen=True)
class Node:
    host: str = "node0"
    pid: int = 6100
    role: str = "mixed"
    address: str = ""
    skew: int = 0  # this host's clock minus the true time
    workers: int = 2


class Mindie(Engine):
    """A C++ daemon (HTTP, scheduler and output threads) and Python workers."""

    def __init__(self, capture: Capture, rng: random.Random, scheduler: Scheduler, node: Node) -> None:
        super().__init__(rng, scheduler)
        self.node = node
        self.daemon = Process(capture, node.host, node.pid, 1, native=True, skew=node.skew)
        self.workers = [
            Process(capture, node.host, node.pid + 100 * n, node.pid, native=False, skew=node.skew)
            for n in range(1, node.workers + 1)
        ]
        self.daemon.meta("npuBlockNum", scheduler.total_blocks)
        self.daemon.meta("Role", ROLES[node.role])
        self.daemon.meta("dpRankId", 0)

    def engine_id(self, request: Request) -> str | int:
        return request.rid

    def receive(self, request: Request, now: int) -> None:
        self.accept(request)
        self.queue_event("Enqueue", request, now)

    def accept(self, request: Request) -> None:
        rid, at, parsed = {"rid": request.rid}, request.arrival, request.ready - 60 * US
        encoded = {**rid, "recvTokenSize=": request.prompt}
        self.daemon.span("Request", "encode", at + 40 * US, parsed - 20 * US, encoded, HTTP_THREAD)
        self.daemon.span("Request", "httpReq", at, parsed, rid, HTTP_THREAD)

    def queue_event(self, name: str, request: Request, at: int) -> None:
        size = len(self.scheduler.waiting)
        attrs = {"rid": self.engine_id(request), "QueueSize=": size, "status": "waiting"}
        self.daemon.event("Schedule", name, at, attrs, SCHEDULE_THREAD)

    def release(self, change: CacheChange, now: int) -> None:
        free = change.free_before if change.kind.startswith("Swap") else change.free_after
        attrs: Attrs = {"rid": self.engine_id(change.request), "deviceBlock=": free}
        if change.kind not in ("Allocate", "AppendSlot"):
            attrs["hostBlock="] = change.host_free
        self.daemon.event("KVCache", change.kind, now, {**attrs, "scope#dp": 0}, SCHEDULE_THREAD)

    def record_cache_and_queue(self, step: Step) -> None:
        for n, change in enumerate(step.changes):
            self.release(change, step.start + 5 * US + 400 * n)
        for request in step.admitted:
            self.queue_event("Dequeue", request, step.picked)

    def execute(self, step: Step) -> int:
        daemon, queues = self.daemon, self.scheduler
        self.record_cache_and_queue(step)
        for n, status in enumerate(("waiting", "running", "swapped")):
            attrs = {"QueueSize=": len(getattr(queues, status)), "status": status}
            daemon.event("Schedule", "Queue", step.picked + (n + 5) * US, attrs, SCHEDULE_THREAD)
        members = [
            {"rid": e.request.rid, "iter": e.request.generated, "num_scheduled_tokens=": e.tokens} for e in step.entries
        ]
        batch = {"rid": members, "batchType": 0 if step.entries[0].prefill else 1}
        now = step.start + self.about(130 * US)
        daemon.span("Schedule", "BatchSchedule", step.start, now, batch, SCHEDULE_THREAD)
        sent, kind = now + self.about(110 * US), {"execute_type": 1}
        daemon.span("Executor", "SerializeRequests", now + 30 * US, sent, kind, SCHEDULE_THREAD)
        # Execute only hands the batch over; it ends long before the model does.
        handed = {"rid": members}
        daemon.span("Schedule", "Execute", now + 20 * US, sent + 9 * US, handed, SCHEDULE_THREAD)
        now = self.run_workers(step, sent) + self.about(40 * US)
        end = now + self.about(50 * US)
        return daemon.span("Executor", "deserializeResponses", now, end, {}, OUTPUT_THREAD)

    def run_workers(self, step: Step, start: int) -> int:
        forward, ends = self.forward_time(step), []
        batch = {
            "rid": [{"rid": str(self.engine_id(entry.request))} for entry in step.entries],
            "blocks": [entry.request.blocks for entry in step.entries],
            "dp_rank": "0",
        }
        for rank, worker in enumerate(self.workers):
            now = start + self.about(60 * US)
            for domain, name, length in (
                ("Connector", "DeserializeRequests", 70 * US),
                ("ModelExecute", "GetInputMetadata", 200 * US),
                ("ModelExecute", "preprocess", 350 * US),
                ("ModelExecute", "forward", 0),
                ("ModelExecute", "sample", 500 * US),
                ("ModelExecute", "postprocess", 250 * US),
                ("ModelExecute", "GenerateOutput", 90 * US),
                ("Connector", "SerializeResponses", 50 * US),
            ):
                if name == "forward":
                    self.during_forward(rank, step, now)
                    now = worker.span(domain, name, now, now + forward, batch)
                else:
                    now = worker.span(domain, name, now, now + self.about(length), {})
                now += self.about(12 * US)
            ends.append(now)
        return max(ends)

    def during_forward(self, rank: int, step: Step, start: int) -> None:
        """Hook for data that is only recorded on expert-parallel models."""

    def respond(self, step: Step, now: int) -> None:
        daemon = self.daemon
        for n, entry in enumerate(step.entries):
            request, at = entry.request, now + 30 * US + 4 * US * n
            rid, flag = {"rid": request.rid}, {"endFlag": int(entry.last)}
            daemon.event("Engine", "sendResponse", at, {**rid, **flag}, OUTPUT_THREAD)
            at += self.about(60 * US)
            done = daemon.span("Request", "decode", at, at + self.about(35 * US), rid, HTTP_THREAD)
            request.token_delivered(done)
            self.after_token(entry, done)

    def after_token(self, entry: Entry, now: int) -> None:
        if entry.last:
            request = entry.request
            request.end = now + self.about(70 * US)
            reply = {"rid": request.rid, "replyTokenSize=": request.output}
            self.daemon.event("Request", "DecodeEnd", now + 5 * US, reply, HTTP_THREAD)
            self.daemon.event("Request", "httpRes", request.end, {"rid": request.rid}, HTTP_THREAD)


class MindieLegacy(Mindie):
    """Older MindIE: numeric engine ids tied to HTTP ids by links, and state counters."""

    WAITING, PENDING, RUNNING, END = 0, 1, 2, 7

    def engine_id(self, request: Request) -> int:
        return request.index

    def receive(self, request: Request, now: int) -> None:
        self.accept(request)
        self.daemon.link(now - 5 * US, request.rid, request.index, SCHEDULE_THREAD)
        self.queue_event("Enqueue", request, now)
        self._transition(request, None, self.WAITING, now + 2 * US)

    def queue_event(self, name: str, request: Request, at: int) -> None:
        size = len(self.scheduler.waiting)
        attrs = {"rid": request.index, "QueueSize=": size, "scope#queue": 0}
        self.daemon.event("Queue", name, at, attrs, SCHEDULE_THREAD)

    def _transition(self, request: Request, old: int | None, new: int, at: int) -> None:
        left = {} if old is None else {f"{old}+": -1}
        attrs = {"rid": request.index, **left, f"{new}+": 1}
        self.daemon.event("Request", "ReqState", at, attrs, SCHEDULE_THREAD)

    def execute(self, step: Step) -> int:
        self.record_cache_and_queue(step)
        for entry in step.entries:
            old = self.WAITING if entry.prefill else self.PENDING
            self._transition(entry.request, old, self.RUNNING, step.picked + 10 * US)
        batch = {"rid": [{"rid": e.request.index, "iter": e.request.generated} for e in step.entries]}
        now = step.start + self.about(130 * US)
        name = "batchFrameworkProcessing"
        self.daemon.span("BatchSchedule", name, step.start, now, batch, SCHEDULE_THREAD)
        end = self.run_workers(step, now + 90 * US) + self.about(80 * US)
        for entry in step.entries:
            new = self.END if entry.last else self.PENDING
            self._transition(entry.request, self.RUNNING, new, end + 5 * US)
        return self.daemon.span("ModelExecute", "modelExec", now + 40 * US, end, batch, OUTPUT_THREAD)

    def respond(self, step: Step, now: int) -> None:
        for n, entry in enumerate(step.entries):
            at, rid = now + 90 * US + 4 * US * n, {"rid": entry.request.rid}
            done = self.daemon.span("Request", "decode", at, at + 35 * US, rid, HTTP_THREAD)
            entry.request.token_delivered(done)
            self.after_token(entry, done)


class MindiePrefill(Mindie):
    """The prefill half of a disaggregated deployment: one token, then a hand-over."""

    coordinator: Process
    decoder_of: Callable[[Request], Node]

    def leaves(self, entry: Entry) -> bool:
        return True

    def receive(self, request: Request, now: int) -> None:
        route = {
            "PrefillAddress": self.node.address,
            "DecodeAddress": self.decoder_of(request).address,
        }
        rid, dispatched = {"rid": request.rid}, request.arrival - 200 * US
        self.coordinator.event("Coordinator", "RequestDispatch", dispatched, {**rid, **route})
        self.daemon.event("Communication", "receiveReq", request.ready - 30 * US, rid, HTTP_THREAD)
        super().receive(request, now)

    def after_token(self, entry: Entry, now: int) -> None:
        request, rid = entry.request, {"rid": entry.request.rid}
        request.ready = now + self.about(900 * US)  # when the decode node has it
        for name, at in (
            ("prefillRes", now + 20 * US),
            ("sendReqToD", now + 60 * US),
            ("sendReqToDSucc", request.ready + 150 * US),
        ):
            self.daemon.event("Communication", name, at, rid, HTTP_THREAD)
        self.daemon.event("Request", "httpRes", request.ready + 200 * US, rid, HTTP_THREAD)
        first = {**rid, "Phase": "prefill"}
        self.coordinator.event("Coordinator", "GenerateToken", now + 250 * US, first)


class MindieDecode(Mindie):
    """The decode half: pulls each request's cache, then generates the remaining tokens."""

    coordinator: Process

    def receive(self, request: Request, now: int) -> None:
        rid = {"rid": request.rid}
        self.daemon.event("Communication", "decodeReq", request.ready, rid, HTTP_THREAD)
        self.queue_event("Enqueue", request, now)

    def run_workers(self, step: Step, start: int) -> int:
        if step.admitted:
            end = start + self.about(MS + 8 * US * sum(r.prompt for r in step.admitted))
            members = [{"rid": request.rid} for request in step.admitted]
            for rank, worker in enumerate(self.workers):
                attrs: Attrs = {"rid": members, "rank": rank}
                if worker.capture.legacy:  # newer MindIE no longer records these two
                    attrs["block_tables"] = [request.blocks for request in step.admitted]
                    attrs["batch_seq_len"] = [request.prompt for request in step.admitted]
                worker.span("PullKVCache", "PullKVCache", start + 20 * US, end, attrs)
            start = end
        return super().run_workers(step, start)

    def after_token(self, entry: Entry, now: int) -> None:
        if entry.last:
            request, rid = entry.request, {"rid": entry.request.rid}
            request.end = now + self.about(70 * US)
            reply = {**rid, "replyTokenSize=": request.output}
            self.daemon.event("Communication", "decodeRes", now + 20 * US, rid, HTTP_THREAD)
            self.daemon.event("Request", "httpRes", request.end, reply, HTTP_THREAD)
            finish = {**rid, "Phase": "decode"}
            self.coordinator.event("Coordinator", "ReqFinish", request.end + 250 * US, finish)


class MindieOperators(Mindie):
    """Adds per-rank operator databases for the first steps; the last rank is 30% slower."""

    RECORDED_STEPS = 2
    MATMUL = "aclnnGroupedMatmulV4_GroupedMatmul_GroupedMatmul"

    def during_forward(self, rank: int, step: Step, start: int) -> None:
        if self.steps >= self.RECORDED_STEPS:
            return
        worker = self.workers[rank]
        file_name = f"ascend_service_profiler_{worker.host}-{worker.pid}.db"
        path = worker.capture.directory / "Trace_Service" / file_name
        db = sqlite3.connect(path) if self.steps else create_database(path, OPERATOR_SCHEMA)
        slow, now = rank == len(self.workers) - 1, start + 50 * US
        for n in range(2 * MOE_LAYERS):
            call, end = self.steps * 2 * MOE_LAYERS + n, now + self.about((52 if slow else 40) * US)
            api = (self.MATMUL, now - 30 * US, now - 22 * US, worker.pid, worker.pid, call)
            db.execute("INSERT INTO Api VALUES (?, ?, ?, ?, ?, ?)", api)
            kernel = ("KERNEL_MIX_AIC", "GroupedMatmul", now, end, rank, 2, call)
            db.execute("INSERT INTO Kernel VALUES (?, ?, ?, ?, ?, ?, ?)", kernel)
            name = "MoeDistributeCombine" if n % 2 else "MoeDistributeDispatch"
            now = end + self.about((18 if slow else 30) * US)  # fast ranks wait for the slow one
            exchange = (name, end, now, rank, 3, 7168 * step.tokens, 11, "group_ep", call)
            db.execute("INSERT INTO Communication VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", exchange)
        close_database(db)


class MindieExperts(Mindie):
    """Reports cumulative token counts per layer and local expert; rank 0 has a hot expert."""

    LAYERS, EXPERTS = 4, 4

    def __init__(self, capture: Capture, rng: random.Random, scheduler: Scheduler, node: Node) -> None:
        super().__init__(capture, rng, scheduler, node)
        self.load = [[[0] * self.EXPERTS for _ in range(self.LAYERS)] for _ in self.workers]

    def during_forward(self, rank: int, step: Step, start: int) -> None:
        for layer in self.load[rank]:
            for expert in range(self.EXPERTS):
                weight = 3 if (rank, expert) == (0, 1) else 1
                layer[expert] += weight * self.rng.randint(0, step.tokens)
        attrs = {"expert_hot": self.load[rank], "rank": rank}
        self.workers[rank].event("eplb_observe", "", start, attrs)
