#!/usr/bin/env python3
"""Times the 249 MB PyTorch trace: its report and exports without an index, and then calls over MCP with one.

A time is wall clock, the best of several runs with the input in the page cache. Memory is peak RSS.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from run import CORPUS, PROGRAM, WORK, Words, run

REPEATS = 5


def prepare() -> Path:
    trace = WORK / "chrome" / "train.pt.trace.json"
    if not trace.with_suffix(".json.gz").exists():
        trace.parent.mkdir(parents=True, exist_ok=True)
        with trace.open("wb") as file:
            subprocess.run(
                ["xz", "-dc", CORPUS / "large" / "h200-torch-train-249mb.pt.trace.json.xz"], stdout=file, check=True
            )
        subprocess.run(["gzip", "-k", trace], check=True)
    return trace


def time_commands(trace: Path) -> None:
    cases: dict[str, Words] = {
        "report": ["report", trace],
        "report, gzipped": ["report", trace.with_suffix(".json.gz")],
        "check": ["check", trace],
        "export to Perfetto": ["export", trace, "--format", "perfetto", "-o", trace.parent / "out"],
        "export to JSON": ["export", trace, "--format", "chrome", "-o", trace.parent / "out"],
    }
    for name, arguments in cases.items():
        best = min((run([PROGRAM, *arguments]) for _ in range(REPEATS)), key=lambda one: one.seconds)
        print(f"| {name} | {best.seconds:.3f} s | {best.megabytes:.0f} MB |")
    shutil.rmtree(trace.parent / "out")


def time_calls(trace: Path) -> None:
    calls = [
        ("report", {}),
        ("check", {}),
        ("get_kernel_stats", {}),
        ("get_step_trace", {}),
        ("get_operators", {}),
        ("find_slices", {"pattern": "synchronize"}),
        ("sql", {"query": "SELECT count(*) FROM slices WHERE id = 7"}),
        ("sql", {"query": "SELECT cause, sum(dur_ps) FROM stalls GROUP BY 1"}),
    ]
    environment = os.environ | {"ANYPROF_CACHE_MB": "4096", "XDG_CACHE_HOME": str(trace.parent / "index")}
    with subprocess.Popen(
        [PROGRAM, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as server:
        assert server.stdin and server.stdout
        for name, arguments in calls:
            parameters = {"name": name, "arguments": {"path": str(trace)} | arguments}
            times = []
            for _ in range(1 + REPEATS):
                start = time.perf_counter()
                print(
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}),
                    file=server.stdin,
                    flush=True,
                )
                assert not json.loads(server.stdout.readline())["result"]["isError"]
                times.append(time.perf_counter() - start)
            label = " ".join([name, *arguments.values()])
            print(f"| MCP {label} | {1000 * min(times[1:]):.1f} ms | first call {1000 * times[0]:.0f} ms |")
    shutil.rmtree(trace.parent / "index")


if __name__ == "__main__":
    os.environ["ANYPROF_CACHE_MB"] = "0"
    time_commands(prepare())
    time_calls(prepare())
