"""Simulates a data-parallel PyTorch job on GPUs, with causes of slowness to plant, and writes each rank's trace.

Hosts run ahead of their devices, streams run in order, and ranks meet in collectives. So what a cause costs is the
difference between two simulations, and needs no analysis of a trace. Times are microseconds.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kineto_trace import KinetoTrace

COMPUTE, COLLECTIVES, SIDE = 7, 20, 30
LAYER = [("aten::mm", "gemm", 400.0), ("aten::gelu", "gelu", 100.0), ("aten::addmm", "gemm_bias", 300.0)]
LAYER += [("aten::_flash_attention_forward", "flash", 300.0), ("aten::native_layer_norm", "norm", 100.0)]


@dataclass(frozen=True)
class Job:
    ranks: int = 1
    steps: int = 6
    layers: int = 4
    seed: int = 0
    jitter: float = 0.02
    launch: float = 20.0  # The host's time for an operator.
    scale: float = 1.0  # Of every kernel.
    all_reduce: float = 200.0
    kernel_suffix: str = ""

    # Causes. They are planted on `only_rank`, or on all.
    only_rank: int | None = None
    pause: tuple[str, str, float] | None = None  # The host spends this long in a slice with this category and name.
    pause_every: int = 1
    sync_each_layer: bool = False
    extra: tuple[str, str, float] | None = None  # An operator and its kernel, in the third layer.
    side_kernel: float = 0.0  # On a stream that nothing waits for.
    device_factor: float = 1.0
    link_delay: float = 0.0

    def write(self, folder: Path) -> Path:
        for rank in self.simulate():
            rank.trace.write(folder / f"rank{rank.number}.pt.trace.json")
        return folder

    def step_ms(self) -> float:
        return max(rank.now for rank in self.simulate()) / self.steps / 1000

    def simulate(self) -> list["Rank"]:
        ranks = [Rank(self, number) for number in range(self.ranks)]
        for step in range(self.steps):
            for rank in ranks:
                rank.forward(step)
            last_arrival = max(rank.arrival() for rank in ranks)
            for rank in ranks:
                rank.finish(step, last_arrival)
        return ranks


class Rank:
    def __init__(self, job: Job, number: int) -> None:
        self.job, self.number = job, number
        self.trace = KinetoTrace(number if job.ranks > 1 else None, job.ranks)
        self.random = random.Random(f"{job.seed}/{number}")
        self.is_planted = job.only_rank in (None, number)
        self.now = self.step_start = 0.0
        self.free_at = {COMPUTE: 0.0, COLLECTIVES: 0.0, SIDE: 0.0}

    def vary(self, time: float) -> float:
        return time * self.random.gauss(1, self.job.jitter)

    @contextmanager
    def inside(self, category: str, name: str) -> Iterator[None]:
        start = self.now
        self.now += 1
        yield
        self.now += 1
        self.trace.host(category, name, start, self.now)

    def launch(self, operator: str, kernel: str, time: float, stream: int = COMPUTE, **args: Any) -> None:
        with self.inside("cpu_op", operator):
            self.now += self.vary(self.job.launch)
            start = max(self.now + 5, self.free_at[stream] + 1)
            self.free_at[stream] = start + self.vary(time) * (self.job.device_factor if self.is_planted else 1)
            self.trace.launch(
                self.now, kernel + self.job.kernel_suffix, start, self.free_at[stream], stream=stream, **args
            )
            self.now += 1

    def sync(self, operator: str) -> None:
        with self.inside("cpu_op", operator), self.inside("cuda_runtime", "cudaStreamSynchronize"):
            self.now = max(self.now, self.free_at[COMPUTE]) + 5

    def forward(self, step: int) -> None:
        job, self.step_start = self.job, self.now
        with self.inside("user_annotation", "load_batch"):
            self.now += self.vary(30)
        if job.side_kernel:
            self.launch("aten::histc", "histogram", job.side_kernel, SIDE)
        if job.pause and self.is_planted and step % job.pause_every == job.pause_every - 1:
            with self.inside(*job.pause[:2]):
                self.now += self.vary(job.pause[2])

        for layer in range(job.layers):
            with self.inside("user_annotation", f"layer_{layer}"):
                for operator, kernel, time in LAYER:
                    self.launch(operator, kernel, time * job.scale)
                    if job.sync_each_layer:
                        self.sync("aten::item")
                if job.extra and layer == 2 and self.is_planted:
                    self.launch(*job.extra, **{"est. achieved occupancy %": 12})

    def arrival(self) -> float:
        return max(self.now + 10, self.free_at[COMPUTE] + 2)

    def finish(self, step: int, last_arrival: float) -> None:
        job = self.job
        if job.ranks > 1:
            start, end = self.arrival(), last_arrival + job.all_reduce + job.link_delay * self.is_planted
            with self.inside("cpu_op", "record_param_comms"):
                self.trace.launch(self.now, "ncclDevKernel_AllReduce_Sum_bf16_RING_LL", start, end, stream=COLLECTIVES)
                self.now += 2
            self.trace.events[-1]["args"] = {"Collective name": "allreduce", "In msg nelems": 10**6, "dtype": "Float"}
            self.trace.events[-1]["args"] |= {"Out msg nelems": 10**6, "Process Group Name": "0"}
            self.free_at[COMPUTE] = end

        self.launch("aten::_fused_adam_", "adam", 200 * job.scale)
        self.sync("aten::_local_scalar_dense")
        self.trace.host("user_annotation", f"ProfilerStep#{step}", self.step_start, self.now)
