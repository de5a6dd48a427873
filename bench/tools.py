#!/usr/bin/env python3
"""Times XProf's less common tools and its newer commands on profiles of about 100 MB, each beside its peer.

A time is wall clock with an empty index. Ours is the best of several runs; a peer runs as often as fits in two seconds.
The peer is xprof-rs where that has the output, and otherwise XProf 2.24.4. Neither has the JSON of a module. The target
is 2 times as fast as xprof-rs where that takes over 50 ms, and 20 times as fast as XProf.

XProf listens on every interface, so with a peer run this under: unshare -n sh -c 'ip link set lo up && ...'
"""

import argparse
import os
import random
import re
import shutil
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from run import CORPUS, PROGRAM, WORK, generate, run
from serve import SCRATCH, forget, started

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "generators"))
import xprof_tool_cases as cases

RS, XPROF = "xprof-rs", "XProf 2.24.4"
TARGETS = {RS: 2, XPROF: 20}
REAL_INPUTS = {
    "gpu": "xplane/own-h200-jax-train/*.xplane.pb",
    "tpu": "xplane/tpu-v6e4-jax-psum-offload/*.xplane.pb",
}
MODULE = "jit_train_step(7949)"
PEER_MS = 2000


@dataclass
class Case:
    input: str
    name: str
    peer: str | None
    query: dict[str, str] | None = None  # For a tool; without it, the name is a command's.


def graph(kind: str) -> dict[str, str]:
    return {"tag": "graph_viewer", "module_name": MODULE, "type": kind}


def tool(source: str, tag: str, peer: str) -> Case:
    return Case(source, tag, peer, {"tag": tag})


CASES = [
    tool("requests", "inference_profile", RS),
    tool("megascale", "megascale_stats", RS),
    Case("megascale", "megascale_stats perfetto", RS, {"tag": "megascale_stats", "perfetto": "true"}),
    tool("counters", "perf_counters", RS),
    tool("counters", "utilization_viewer", RS),
    tool("counters", "kernel_utilization", RS),
    Case("counters", "get_utilization_viewer", RS),
    Case("counters", "get_kernel_utilization", RS),
    Case("counters", "compute_utilization", RS),
    Case("gpu", "graph_viewer pbtxt", RS, graph("pbtxt")),
    Case("gpu", "graph_viewer json", None, graph("json")),
    *(Case("gpu", name, XPROF) for name in ("inspect_capture", "get_device_time_attribution", "export_json")),
    Case("gpu", "diff_sessions", XPROF),
    *(Case("tpu", name, XPROF) for name in ("list_xplane_lines", "analyze_async_overlap", "export_json")),
]


def many_samples() -> bytes:
    core = cases.counter_core(0, "TPU v7x", device_id=0)
    cases.add_counters(core, "counters_0", "TPU v7x", random.Random(1))
    for sample in range(1, 2200):
        core.line(f"counters_{sample}").extend(core.line("counters_0"))
    return bytes(cases.space(core))


def build(name: str) -> Path:
    profile, unfinished, seed = (WORK / f"{stem}.xplane.pb" for stem in (f"tools-{name}", "unfinished", "seed"))
    if profile.exists():
        return profile

    if name in REAL_INPUTS:
        seed = next(CORPUS.glob(REAL_INPUTS[name]))
    elif name != "counters":
        seed.write_bytes(cases.serving(1, 3000) if name == "requests" else cases.megascale(1, runs=50))

    if name == "counters":
        unfinished.write_bytes(many_samples())
    else:
        generate("tile_xplane.py", seed, unfinished, "--small-ids", "--mb", "100")
    return unfinished.rename(profile)


def tool_ms(program: str, query: dict[str, str]) -> float:
    with started(program) as server:
        if "module_name" in query:  # XProf finds a module only after it has listed them.
            return server.get("module_list")[0] + server.get("data", host="vm", **query)[0]
        return server.get("data", host="vm", **query)[0]


def command_ms(program: str, command: str) -> float:
    """For two runs it is given one twice, so that XProf reads the second from its cache."""
    folder = SCRATCH / "logs/plugins/profile/run"
    os.environ["XDG_CACHE_HOME"] = os.environ["TMPDIR"] = str(SCRATCH / "cache")
    (SCRATCH / "cache").mkdir()
    sides = [f"--{side}_session_id={folder}" for side in ("baseline", "optimized")]
    return run([program, command, *(sides if command == "diff_sessions" else [folder])], quiet=True).seconds * 1000


def best_ms(program: str, case: Case, repeats: int, patience_ms: float = float("inf")) -> float:
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience_ms:
        forget(build(case.input))
        times.append(tool_ms(program, case.query) if case.query else command_ms(program, case.name))
    return min(times)


def beside_peer(case: Case, ours_ms: float, peers: dict[str, str | None], repeats: int) -> str:
    if not case.peer or not (program := peers[case.peer]):
        return ""
    theirs_ms = best_ms(program, case, repeats, PEER_MS)
    is_missed = theirs_ms / ours_ms < TARGETS[case.peer] and theirs_ms > 50
    return f"{theirs_ms:10.1f}{theirs_ms / ours_ms:10.1f}  {case.peer}" + "  (below the target)" * is_missed


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench tools", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    inputs = ", ".join(dict.fromkeys(case.input for case in CASES))
    parser.add_argument("only", nargs="?", default="", help=f"a pattern of outputs' names, or of inputs: {inputs}")
    parser.add_argument("--rs", metavar="PROGRAM", help=f"the command of {RS}")
    parser.add_argument("--xprof", metavar="PROGRAM", help=f"the command of {XPROF}")
    parser.add_argument("--program", default=str(PROGRAM), help="the anyprof to time")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case (3)")
    options = parser.parse_args()

    peers = {RS: options.rs, XPROF: options.xprof}
    if any(peers.values()) and [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("a peer needs a network of its own: see --help")

    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{'':42}{'ms':>10}{'peer ms':>10}{'x faster':>10}  peer")
    chosen = [case for case in CASES if re.search(options.only, f"{case.input} {case.name}")]
    for source in dict.fromkeys(case.input for case in chosen):
        shutil.rmtree(SCRATCH, ignore_errors=True)
        for case in (case for case in chosen if case.input == source):
            ours_ms = best_ms(options.program, case, options.repeats)
            beside = beside_peer(case, ours_ms, peers, options.repeats)
            print(f"{source:12}{case.name:30}{ours_ms:10.1f}{beside}", flush=True)
    shutil.rmtree(SCRATCH, ignore_errors=True)


if __name__ == "__main__":
    main()
