"""Traces as PyTorch's profiler writes them, with times that the tests choose. They are in microseconds."""

import json
from pathlib import Path
from typing import Any

BASE_NS = 1_780_000_000_000_000_000
PID = MAIN = 100
BACKWARD = 101
GIB = 1 << 30


class KinetoTrace:
    def __init__(self, rank: int | None = None, world: int = 1, base_ns: int = BASE_NS, host: str = "node0") -> None:
        self.events: list[dict[str, Any]] = []
        self.links = 0
        device = {"id": 0, "name": "NVIDIA H200", "totalGlobalMem": 8 * GIB, "computeMajor": 9, "numSms": 132}
        self.members: dict[str, Any] = {"schemaVersion": 1, "deviceProperties": [device], "record_shapes": 1}
        self.members |= {"host_name": host, "baseTimeNanoseconds": base_ns}
        if rank is not None:
            self.members["distributedInfo"] = {"backend": "nccl", "rank": rank, "world_size": world}

    def host(self, category: str, name: str, start: float, end: float, tid: int = MAIN, **args: Any) -> None:
        event = {"ph": "X", "cat": category, "name": name, "pid": PID, "tid": tid, "ts": start, "dur": end - start}
        self.events.append(event | {"args": args})

    def operator(self, name: str, start: float, end: float, shapes: list[list[int]], tid: int = MAIN) -> None:
        self.host("cpu_op", name, start, end, tid)
        self.events[-1]["args"] = {"Input type": ["c10::BFloat16"] * len(shapes), "Input Dims": shapes}

    def flow(self, category: str, source: tuple[int, int, float], target: tuple[int, int, float]) -> None:
        self.links += 1
        for phase, (pid, tid, time) in (("s", source), ("f", target)):
            event = {"ph": phase, "id": self.links, "pid": pid, "tid": tid, "ts": time, "cat": category}
            self.events.append(event | {"name": category, "bp": "e"})

    def launch(
        self, at: float, name: str, start: float, end: float, tid: int = MAIN, stream: int = 7, **args: Any
    ) -> None:
        category = "gpu_memcpy" if name.startswith("Memcpy") else "kernel"
        self.flow("ac2g", (PID, tid, at), (0, stream, start))
        self.host("cuda_runtime", "cudaLaunchKernel", at, at + 1, tid, correlation=self.links)
        event = {"ph": "X", "cat": category, "name": name, "pid": 0, "tid": stream, "ts": start, "dur": end - start}
        self.events.append(event | {"args": {"device": 0, "stream": stream, "correlation": self.links} | args})

    def memory(self, at: float, change: int, allocated: int, reserved: int, on_host: bool = False) -> None:
        args = {"Total Reserved": reserved, "Total Allocated": allocated, "Bytes": change}
        args |= {"Device Id": -1 if on_host else 0, "Device Type": 0 if on_host else 1}
        event = {"ph": "i", "cat": "cpu_instant_event", "s": "t", "name": "[memory]", "pid": PID, "tid": MAIN}
        self.events.append(event | {"ts": at, "args": args})

    def text(self, indent: int | None = 1) -> str:
        return json.dumps(self.members | {"traceEvents": self.events, "traceName": "trace"}, indent=indent)

    def write(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text())
        return path


def training_step(trace: KinetoTrace, number: int, at: float) -> None:
    """The host takes 900 us and the device 1000: 300 of compute, 200 of exposed communication, and a copy of 50."""
    trace.host("user_annotation", f"ProfilerStep#{number}", at, at + 900)
    trace.host("python_function", "train.py(12): step", at + 1, at + 899)
    trace.host("user_annotation", "load_batch", at + 10, at + 90)
    trace.operator("aten::copy_", at + 20, at + 80, [[64, 32], [64, 32]])
    trace.launch(at + 30, "Memcpy HtoD (Pageable -> Device)", at + 40, at + 90, bytes=4096)

    trace.host("python_function", "torch/autograd/profiler.py(7): __enter__", at + 95, at + 105)
    trace.host("user_annotation", "forward", at + 100, at + 300)
    trace.host("python_function", "nn.Module: Linear_0", at + 110, at + 290)
    trace.host("python_function", "model/mlp.py(40): forward", at + 115, at + 280)
    trace.host("python_function", "torch/nn/modules/linear.py(5): forward", at + 118, at + 270)
    trace.operator("aten::linear", at + 120, at + 260, [[64, 32], [16, 32]])
    trace.operator("aten::mm", at + 130, at + 250, [[64, 32], [32, 16]])
    trace.launch(at + 140, "gemm", at + 150, at + 240, **{"est. achieved occupancy %": 25})
    trace.launch(at + 160, "split_reduce", at + 240, at + 250)
    trace.memory(at + 170, GIB, 3 * GIB, 4 * GIB)
    trace.memory(at + 171, 8, 8, 0, on_host=True)
    trace.memory(at + 295, -GIB, 2 * GIB, 4 * GIB)

    trace.host("cpu_op", "autograd::engine::evaluate_function: MmBackward0", at + 400, at + 600, BACKWARD)
    trace.host("cpu_op", "MmBackward0", at + 410, at + 500, BACKWARD)
    trace.flow("fwdbwd", (PID, MAIN, at + 130), (PID, BACKWARD, at + 410))
    trace.operator("aten::sum", at + 510, at + 590, [[64, 16]], BACKWARD)
    trace.launch(at + 520, "reduce", at + 600, at + 800, BACKWARD)

    trace.host("cpu_op", "record_param_comms", at + 610, at + 700, BACKWARD)
    trace.events[-1]["args"] = {"Collective name": "_allgather_base", "In msg nelems": 256, "Out msg nelems": 512}
    trace.events[-1]["args"] |= {"dtype": "Float", "Process Group Name": "3"}
    trace.host("user_annotation", "nccl:_all_gather_base", at + 620, at + 690, BACKWARD)
    trace.launch(at + 630, "ncclDevKernel_AllGather_RING_LL(ncclDevKernelArgs)", at + 700, at + 1000, BACKWARD, 20)


def training(steps: int = 2, start: float = 0, **options: Any) -> KinetoTrace:
    trace = KinetoTrace(**options)
    for step in range(steps):
        training_step(trace, step + 5, start + 1000 * step)
    return trace
