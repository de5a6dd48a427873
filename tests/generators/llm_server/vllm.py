"""The events that vLLM v1 records."""

from __future__ import annotations

import random

from llm_server.capture import MS, US, Attrs, Capture, Process
from llm_server.scheduler import CacheChange, Engine, Request, Scheduler, Step


class Vllm(Engine):
    """An API server, an engine core and two tensor-parallel workers."""

    def __init__(self, capture: Capture, rng: random.Random, scheduler: Scheduler) -> None:
        super().__init__(rng, scheduler)
        self.api = Process(capture, "node0", 4100, 4000, native=False)
        self.core = Process(capture, "node0", 4200, 4100, native=False)
        self.workers = [Process(capture, "node0", pid, 4200, native=False) for pid in (4300, 4400)]
        for worker in self.workers:
            worker.meta("dpRankId", 0)
        self._accepted: dict[str, int] = {}

    def receive(self, request: Request, now: int) -> None:
        self.api.event("Engine", "httpReq", request.arrival, {"rid": request.rid})
        self.api.event("Engine", "tokenize", request.arrival + 20 * US, {"rid": request.rid})
        self._queue_event("Enqueue", "WAITING", request.inner_id, now)

    def _queue_event(self, name: str, queue: str, rid: str | list[str], at: int) -> None:
        size = len(self.scheduler.waiting if queue == "WAITING" else self.scheduler.running)
        attrs = {"rid": rid, "QueueSize=": size, "scope#QueueName": queue}
        self.core.event("Schedule", name, at, attrs)

    def release(self, change: CacheChange, now: int) -> None:
        attrs = {
            "rid": change.request.inner_id,
            "deviceBlock=": change.free_after,
            "UsagePercent=": 1 - change.free_after / self.scheduler.total_blocks,
        }
        self.core.event("Schedule.KVCache", "Free", now, attrs)

    def execute(self, step: Step) -> int:
        members = [
            {
                "rid": entry.request.inner_id,
                "iter": entry.request.steps,
                "type": 0 if entry.prefill else 1,
                "num_scheduled_tokens": entry.tokens,
                "num_prompt_tokens": entry.request.prompt,
                "num_computed_tokens": entry.request.computed,
            }
            for entry in step.entries
        ]
        phases = {"Prefill" if entry.prefill else "Decode" for entry in step.entries}
        batch = {"rid": members, "batch_type": ",".join(sorted(phases, reverse=True))}
        self._record_schedule(step)
        now = step.start + self.about(220 * US + 4 * US * len(members))
        self.core.span("Schedule", "batchFrameworkProcessing", step.start, now, batch)
        start, forward = now + self.about(30 * US), self.forward_time(step)
        ends = [self._work(worker, step, batch, start, forward) for worker in self.workers]
        self._accepted = {e.request.inner_id: e.produced - 1 for e in step.entries if e.drafts}
        attrs = {**batch, "batch_size": step.tokens}
        return self.core.span("Execute", "modelExec", start, max(ends) + 90 * US, attrs)

    def _record_schedule(self, step: Step) -> None:
        for n, change in enumerate(step.changes):
            request, at = change.request, step.start + 10 * US + 300 * n
            if change.kind == "Free":
                self.release(change, at)
            elif change.kind == "Allocate":
                rate = request.cached / (request.prompt + request.generated)
                hit = {"rid": request.inner_id, "hitCache": rate}
                self.core.event("Schedule.KVCache", "CacheHitRate", at, hit)
        for name, queue, moved, offset in (
            ("Dequeue", "RUNNING", step.preempted, -20 * US),
            ("Enqueue", "RUNNING", step.admitted, -10 * US),
            ("Dequeue", "WAITING", step.admitted, 0),
            ("Enqueue", "WAITING", step.preempted, 0),
        ):
            if moved:
                self._queue_event(name, queue, [r.inner_id for r in moved], step.picked + offset)
        cache = self.scheduler
        status = {
            "rid": [entry.request.inner_id for entry in step.entries],
            "TotalBlocks=": cache.total_blocks,
            "UsedBlocks=": cache.used,
            "FreeBlocks=": cache.free,
            "UsagePercent=": cache.used / cache.total_blocks,
            "AllocatedBlocks=": step.free_before - cache.free,
        }
        self.core.event("Schedule.KVCache", "KVCacheStatus", step.picked + 40 * US, status)

    def _work(self, worker: Process, step: Step, batch: Attrs, start: int, forward: int) -> int:
        def stage(name: str, at: int, length: int, attrs: Attrs | None = None) -> int:
            end = at + self.about(length)
            return worker.span("Execute", name, at, end, attrs or {}) + self.about(12 * US)

        ids = [entry.request.inner_id for entry in step.entries]
        wrapped = {"rid": [{"rid": rid} for rid in ids]}
        start += self.about(120 * US)
        now = stage("_update_states", start + 15 * US, 80 * US)
        now = stage("_prepare_inputs", now, 600 * US)
        end = now + forward + self.about(60 * US)
        worker.span("Execute", "set_forward_context", now + 20 * US, end - 20 * US, wrapped)
        now = worker.span("Execute", "forward", now, end, {"rid": ids})
        now = stage("computing_logits", now + 10 * US, 400 * US)
        # Acceptance counts surface on the runner span of the following step.
        accepted = {"spec_decode_accepted_by_req": self._accepted} if self._accepted else {}
        worker.span("Execute", "modelRunnerExec", start, now, {**wrapped, **accepted})
        now = stage("sample", now + 25 * US, 500 * US)
        if any(entry.drafts for entry in step.entries):
            members = [
                member
                | {
                    "num_scheduled_tokens": entry.drafts,
                    "num_computed_tokens": entry.drafts,
                    "num_spec_output_tokens": entry.drafts,
                    "num_spec_accepted_tokens": 0,
                }
                for member, entry in zip(batch["rid"], step.entries, strict=True)
            ]
            unset = {"accepted_ratio": 0.0, "accepted_ratio_per_pos": {}}
            now = stage("specDecoding", now, 2 * MS, {**batch, "rid": members, **unset})
        return now

    def respond(self, step: Step, now: int) -> None:
        outputs = [entry for entry in step.entries if entry.produced]
        now += self.about(300 * US)
        for entry in outputs:
            if entry.last:
                request = entry.request
                request.end = now = now + self.about(10 * US)
                sizes = {"recvTokenSize=": request.prompt, "replyTokenSize=": request.output}
                self.api.event("Engine", "httpRes", now, {"rid": request.inner_id, **sizes})
        if outputs:
            now += self.about(30 * US * len(outputs))
            ids = [entry.request.inner_id for entry in outputs]
            self.api.event("Engine", "detokenize", now, {"rid": ids})
        for entry in outputs:
            entry.request.token_delivered(now)
