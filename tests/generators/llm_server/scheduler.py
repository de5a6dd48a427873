"""Continuous batching over a paged KV cache, and the loop that every engine shares."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from llm_server.capture import MS, US

BLOCK_TOKENS = 16
HOST_BLOCKS = 4096


@dataclass(eq=False, slots=True)
class Request:
    index: int
    rid: str  # the id the client sees
    inner_id: str  # the id the engine uses
    arrival: int
    ready: int  # when it can enter the scheduler
    prompt: int
    output: int
    cached: int  # prompt tokens found in the prefix cache
    computed: int = 0
    generated: int = 0
    blocks: int = 0
    steps: int = 0
    waiting_since: int = 0
    queue_wait: int = 0
    first_scheduled: int = 0
    first_token: int = 0
    last_token: int = 0
    max_token_gap: int = 0
    end: int = 0
    preemptions: int = 0
    swaps: int = 0
    drafted: int = 0
    accepted: int = 0

    @property
    def pending(self) -> int:
        """Tokens that must pass through the model before the next one is sampled."""
        return self.prompt + self.generated - self.computed

    def token_delivered(self, at: int) -> None:
        if self.first_token:
            self.max_token_gap = max(self.max_token_gap, at - self.last_token)
        else:
            self.first_token = at
        self.last_token = at


@dataclass(slots=True)
class Entry:
    """One request's share of a step."""

    request: Request
    tokens: int
    drafts: int = 0
    produced: int = 0  # output tokens this step yields; 0 for a non-final prompt chunk

    @property
    def prefill(self) -> bool:
        return self.request.computed < self.request.prompt

    @property
    def last(self) -> bool:
        return self.request.generated + self.produced >= self.request.output


@dataclass(slots=True)
class CacheChange:
    kind: str  # Allocate, AppendSlot, Free, SwapOut or SwapIn
    request: Request
    free_before: int
    free_after: int
    host_free: int


@dataclass(slots=True)
class Step:
    start: int
    free_before: int
    entries: list[Entry] = field(default_factory=list)
    admitted: list[Request] = field(default_factory=list)
    preempted: list[Request] = field(default_factory=list)
    changes: list[CacheChange] = field(default_factory=list)

    @property
    def tokens(self) -> int:
        return sum(entry.tokens for entry in self.entries)

    @property
    def picked(self) -> int:
        """The instant at which requests leave and enter the queues."""
        return self.start + 60 * US


@dataclass
class Scheduler:
    """First come, first served, over a paged KV cache; evicts the newest request."""

    total_blocks: int
    mixed: bool = False  # chunk prompts and batch them with decodes
    swap: bool = False  # evict to host memory instead of recomputing
    drafts: int = 0
    token_budget: int = 256
    max_batch: int = 128
    waiting: deque[Request] = field(default_factory=deque)
    running: list[Request] = field(default_factory=list)
    swapped: deque[Request] = field(default_factory=deque)
    used: int = 0
    host_used: int = 0
    peak_used: int = 0

    @property
    def free(self) -> int:
        return self.total_blocks - self.used

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self.running or self.swapped)

    def schedule(self, now: int) -> Step:
        step = Step(now, self.free)
        if self.mixed:
            self._continue_running(step)
            if not step.preempted:
                self._admit(step)
        else:
            self._swap_in(step)
            if not self.swapped:
                self._admit(step)
            if not step.entries:
                self._continue_running(step)
        return step

    def resize(self, request: Request, blocks: int, kind: str) -> CacheChange:
        before = self.free
        self.used += blocks - request.blocks
        self.peak_used = max(self.peak_used, self.used)
        request.blocks = blocks
        return CacheChange(kind, request, before, self.free, HOST_BLOCKS - self.host_used)

    def _admit(self, step: Step) -> None:
        budget = self.token_budget - step.tokens
        while self.waiting and budget > 0 and len(self.running) < self.max_batch:
            request = self.waiting[0]
            computed = max(request.computed, request.cached)
            tokens = request.prompt + request.generated - computed
            if self.mixed:
                tokens = min(tokens, budget)
            if blocks_for(computed + tokens) > self.free:
                break
            self.running.append(self.waiting.popleft())
            request.computed = computed
            request.queue_wait += step.picked - request.waiting_since
            request.first_scheduled = request.first_scheduled or step.picked
            step.changes.append(self.resize(request, blocks_for(computed + tokens), "Allocate"))
            step.admitted.append(request)
            step.entries.append(Entry(request, tokens))
            budget -= tokens

    def _continue_running(self, step: Step) -> None:
        budget = self.token_budget
        for request in self.running:  # eviction only shortens the unvisited tail
            drafts = self.drafts if request.pending == 1 and request.generated else 0
            tokens = max(1, min(request.pending, budget)) + drafts
            blocks = max(request.blocks, blocks_for(request.computed + tokens))
            while blocks - request.blocks > self.free:
                if self._evict(step) is request:
                    return
            step.changes.append(self.resize(request, blocks, "AppendSlot"))
            step.entries.append(Entry(request, tokens, drafts))
            budget -= tokens

    def _evict(self, step: Step) -> Request:
        victim = self.running.pop()
        if self.swap:
            victim.swaps += 1
            self.host_used += blocks_for(victim.computed)
            self.swapped.appendleft(victim)
        else:
            victim.preemptions += 1
            victim.computed, victim.waiting_since = 0, step.picked
            self.waiting.appendleft(victim)
            step.preempted.append(victim)
        step.changes.append(self.resize(victim, 0, "SwapOut" if self.swap else "Free"))
        return victim

    def _swap_in(self, step: Step) -> None:
        while self.swapped and blocks_for(self.swapped[0].computed) < self.free:
            request = self.swapped.popleft()
            self.host_used -= blocks_for(request.computed)
            step.changes.append(self.resize(request, blocks_for(request.computed), "SwapIn"))
            self.running.append(request)


def blocks_for(tokens: int) -> int:
    return -(-tokens // BLOCK_TOKENS)


class Engine(ABC):
    """Drives a scheduler; subclasses say which events a framework records."""

    def __init__(self, rng: random.Random, scheduler: Scheduler) -> None:
        self.rng, self.scheduler = rng, scheduler
        self.steps = 0

    @abstractmethod
    def receive(self, request: Request, now: int) -> None:
        """Record a request's way from the socket into the waiting queue."""

    @abstractmethod
    def execute(self, step: Step) -> int:
        """Record scheduling and model execution; return when the tokens are known."""

    @abstractmethod
    def respond(self, step: Step, now: int) -> None:
        """Record token delivery, and set each finished request's end time."""

    @abstractmethod
    def release(self, change: CacheChange, now: int) -> None:
        """Record that a request's cache blocks were returned."""

    def leaves(self, entry: Entry) -> bool:
        return entry.last

    def about(self, nanoseconds: float) -> int:
        return int(nanoseconds * self.rng.uniform(0.9, 1.15))

    def forward_time(self, step: Step) -> int:
        stall = 40 * MS if self.rng.random() < 0.01 else 0
        return self.about(12 * MS + 60 * US * step.tokens) + stall

    def serve(self, requests: Iterable[Request]) -> None:
        scheduler, now = self.scheduler, 0
        incoming = deque(sorted(requests, key=lambda request: request.ready))
        while incoming or scheduler.busy:
            if not scheduler.busy:
                now = max(now, incoming[0].ready)
            while incoming and incoming[0].ready <= now:
                request = incoming.popleft()
                request.waiting_since = now
                scheduler.waiting.append(request)
                self.receive(request, now)
                now += self.about(15 * US)
            step = scheduler.schedule(now)
            self._sample(step)
            now = self.execute(step)
            self.respond(step, now)
            now = self._advance(step, now) + self.about(250 * US)

    def _sample(self, step: Step) -> None:
        for entry in step.entries:
            request = entry.request
            if entry.tokens - entry.drafts == request.pending:
                accepted = 0
                while accepted < entry.drafts and self.rng.random() < 0.6:
                    accepted += 1
                entry.produced = min(1 + accepted, request.output - request.generated)
                request.drafted += entry.drafts
                request.accepted += entry.produced - 1

    def _advance(self, step: Step, now: int) -> int:
        self.steps += 1
        for entry in step.entries:
            request, leaves = entry.request, self.leaves(entry)
            request.computed += entry.produced if entry.drafts else entry.tokens
            request.generated += entry.produced
            request.steps += 1
            if leaves:
                now += self.about(8 * US)
                self.scheduler.running.remove(request)
                self.release(self.scheduler.resize(request, 0, "Free"), now)
        return now
