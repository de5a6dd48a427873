"""The events that SGLang records."""

from __future__ import annotations

import random

from llm_server.capture import US, Attrs, Capture, Process
from llm_server.scheduler import BLOCK_TOKENS, CacheChange, Engine, Request, Scheduler, Step


class Sglang(Engine):
    """A tokenizer, a scheduler that also runs the model, and a detokenizer."""

    def __init__(self, capture: Capture, rng: random.Random, scheduler: Scheduler) -> None:
        super().__init__(rng, scheduler)
        self.front = Process(capture, "node0", 5100, 5000, native=False)
        self.core = Process(capture, "node0", 5200, 5100, native=False)
        self.detokenizer = Process(capture, "node0", 5300, 5100, native=False)

    def receive(self, request: Request, now: int) -> None:
        rid, at, sent = {"rid": request.rid}, request.arrival, request.ready - 80 * US
        self.front.event("Request", "httpReq", at, {**rid, "bootstrap_room": None})
        self.front.span("Request", "tokenize", at + 20 * US, sent - 10 * US, rid)
        self.front.span("Request", "send_to_scheduler.dispatch", sent, sent + 40 * US, rid)
        self.core.event("Schedule", "recvReq", now - 6 * US, rid)
        self._enqueue(request, now)
        self.core.span("Schedule", "processReq", now - 4 * US, now + 6 * US, rid)

    def _enqueue(self, request: Request, now: int) -> None:
        queue = {"scope#QueueName": "WAITING"}
        self.core.event("Schedule", "Enqueue", now, {"rid": request.rid, **queue})
        size = {"QueueSize=": len(self.scheduler.waiting) - 1}  # sampled before the insert
        self.core.event("Schedule", "Queue", now + 2 * US, {**size, **queue})

    def _cache_event(self, name: str, at: int) -> None:
        attrs = {"FreeBlocks=": self.scheduler.free * BLOCK_TOKENS, "fullEvictableSize=": 0}
        self.core.event("KVCache", name, at, attrs)

    def release(self, change: CacheChange, now: int) -> None:
        """SGLang samples the cache once per step, not once per request."""

    def execute(self, step: Step) -> int:
        core, queue = self.core, {"scope#QueueName": "WAITING"}
        for request in step.preempted:
            self._enqueue(request, step.picked)
        if step.admitted:
            size = {"QueueSize=": len(self.scheduler.waiting)}
            core.event("Schedule", "Queue", step.picked - 5 * US, {**size, **queue})
        for request in step.admitted:
            hit = {"hitRate=": str(request.cached / request.prompt), "rid": request.rid}
            core.event("HitCache", "HitCache", step.start + 20 * US, hit)
            core.event("Schedule", "Dequeue", step.picked, {"rid": request.rid, **queue})
        self._cache_event("allocate", step.picked + 40 * US)
        batch = self._batch(step)
        now = step.start + self.about(250 * US)
        start = core.span("Schedule", "batchFrameworkProcessing", step.start, now, batch) + 20 * US
        now = start
        for name, length in (
            ("preprocess", self.about(500 * US)),
            ("forward", self.forward_time(step)),
            ("sample", self.about(450 * US)),
        ):
            now = core.span("ModelExecute", name, now + 15 * US, now + 15 * US + length, {})
        return core.span("ModelExecute", "modelExec", start, now + 20 * US, batch)

    @staticmethod
    def _batch(step: Step) -> Attrs:
        phase = "prefill" if step.admitted else "decode"
        return {"rid": [entry.request.rid for entry in step.entries], "batch_type": phase}

    def respond(self, step: Step, now: int) -> None:
        batch, done = self._batch(step), now + self.about(120 * US)
        for entry in step.entries:
            if entry.last:
                request = entry.request
                sizes = {"recvTokenSize=": request.prompt, "replyTokenSize=": request.output}
                attrs = {"rid": request.rid, **sizes}
                self.core.span("Request", "DecodeEnd", now + 20 * US, done - 20 * US, attrs)
        self._cache_event("free", done - 10 * US)
        self.core.span("ModelExecute", "postprocess", now + 10 * US, done, batch)
        now = done + self.about(300 * US)
        self.detokenizer.span("Request", "detokenize", done + 90 * US, now, {"rid": batch["rid"]})
        for n, entry in enumerate(step.entries):
            request = entry.request
            request.token_delivered(now)
            request.end = now + 100 * US + 15 * US * n
            chunk = {"stream": True, "rid": request.rid}
            self.front.event("Request", "httpRes", request.end, chunk)
