#!/usr/bin/env python3
"""Times XProf's less common tools and its newer commands on profiles of about 100 MB, beside a peer's.

A time is wall clock with an empty index, the best of several runs. The tools' peer is xprof-rs or XProf 2.23.2, and the
commands' is XProf 2.24.4. XProf listens on every interface, so run this under `unshare -n` with loopback up.
"""

import argparse
import os
import random
import shutil
import sys
from pathlib import Path

from run import PROGRAM, WORK, generate, run
from serve import SCRATCH, forget, prepare, started

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "generators"))
import xprof_tool_cases as cases

TOOLS = {
    "requests": ["inference_profile"],
    "counters": ["perf_counters", "utilization_viewer", "kernel_utilization"],
    "megascale": ["megascale_stats", "megascale_stats&perfetto"],
}
COMMANDS = ["inspect_capture", "get_device_time_attribution", "analyze_async_overlap", "export_json", "diff_sessions"]


def many_samples() -> bytes:
    core = cases.counter_core(0, "TPU v7x", device_id=0)
    cases.add_counters(core, "counters_0", "TPU v7x", random.Random(1))
    for sample in range(1, 2200):
        core.line(f"counters_{sample}").extend(core.line("counters_0"))
    return bytes(cases.space(core))


def build(name: str) -> Path:
    profile, seed = WORK / f"{name}.xplane.pb", WORK / "seed.xplane.pb"
    if not profile.exists() and name == "counters":
        profile.write_bytes(many_samples())
    elif not profile.exists():
        seed.write_bytes(cases.serving(1, 3000) if name == "requests" else cases.megascale(1, runs=50))
        generate("tile_xplane.py", seed, profile, "--small-ids", "--mb", "100")
    return profile


def tool_ms(program: str, profile: Path, tool: str) -> float:
    tag, _, flag = tool.partition("&")
    forget(profile)
    with started(program) as server:
        return server.ask(tag, **({flag: "true"} if flag else {}))[0]


def command_ms(program: str, profile: Path, command: str) -> float:
    forget(profile)
    folder = SCRATCH / "logs/plugins/profile/run"
    os.environ["XDG_CACHE_HOME"] = os.environ["TMPDIR"] = str(SCRATCH / "cache")
    (SCRATCH / "cache").mkdir()
    sides = [f"--{side}_session_id={folder}" for side in ("baseline", "optimized")]
    return run([program, command, *(sides if command == "diff_sessions" else [folder])], quiet=True).seconds * 1000


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench tools", description=__doc__)
    parser.add_argument("inputs", nargs="*", default=[*TOOLS, "gpu", "tpu"], help=f"{', '.join(TOOLS)}, gpu or tpu")
    parser.add_argument("--peer", metavar="PROGRAM", help="for the tools")
    parser.add_argument("--xprof", metavar="PROGRAM", help="for the commands")
    parser.add_argument("--program", default=str(PROGRAM))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{'':42}{'ms':>10}{'peer ms':>10}{'x faster':>10}")
    for name in options.inputs:
        profile, measure, peer = (
            (build(name), tool_ms, options.peer) if name in TOOLS else (prepare(name), command_ms, options.xprof)
        )
        for question in TOOLS.get(name, COMMANDS):
            figures = [min(measure(options.program, profile, question) for _ in range(options.repeats))]
            if peer:
                theirs = measure(peer, profile, question)
                figures += [theirs, theirs / figures[0]]
            print(f"{name:12}{question:30}" + "".join(f"{figure:10.1f}" for figure in figures), flush=True)
        shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
