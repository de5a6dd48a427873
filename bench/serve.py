#!/usr/bin/env python3
"""Times the server's replies, beside those of a program that takes the same flags, such as xprof-rs.

A time is wall clock for one request with gzip, to its last byte, the best of several servers with the input in the page
cache. "first" asks a new server with an empty index, "restart" a new server with the index that the first left, and
"repeat" asks again. "zoom" is the median of windows that were never asked for. Memory is peak RSS after all tools.

The peer must listen on loopback only. It is given a copy of the profile, since it may write beside it.
"""

import argparse
import gzip
import http.client
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from run import CORPUS, PROGRAM, WORK, generate

INPUTS = {
    "gpu": ("large/h200-jax-train-153mb.xplane.pb.xz", ""),
    "tpu": ("xplane/tpu-v6e4-jax-psum-offload/tpu_inference_2.xplane.pb", "--mb 80"),
    "cpu": ("xplane/own-cpu-jax-sharded/vm.xplane.pb", "--mb 80"),
}
TIMELINE = "trace_viewer@"
TOOLS = [TIMELINE, "overview_page", "input_pipeline_analyzer", "framework_op_stats", "kernel_stats", "hlo_stats"]
TOOLS += ["op_profile", "roofline_model", "memory_profile"]
TOKEN = "token-of-the-benchmark"
SCRATCH = WORK / "serve"

Figures = dict[tuple[str, str], float]


class Server:
    def __init__(self, port: int, pid: int) -> None:
        self.port, self.pid = port, pid

    def ask(self, tag: str, **query: float | str) -> tuple[float, bytes]:
        return self.get("data", host="vm", tag=tag, **query)

    def get(self, route: str, **query: float | str) -> tuple[float, bytes]:
        """Milliseconds, and the reply as it was sent."""
        target = f"/data/plugin/profile/{route}?" + urlencode({"run": "run", **query})
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            start = time.perf_counter()
            connection.request("GET", target, headers={"Accept-Encoding": "gzip", "Authorization": f"Bearer {TOKEN}"})
            reply = connection.getresponse()
            body = reply.read()
        if reply.status != 200:
            sys.exit(f"{target}: status {reply.status}")
        return (time.perf_counter() - start) * 1000, body

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status")
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6 if status.exists() else float("nan")


@contextmanager
def started(program: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"XDG_CACHE_HOME": str(SCRATCH / "cache"), "ANYPROF_TOKEN": TOKEN}
    command = [program, f"--logdir={SCRATCH / 'logs'}", f"--port={port}"]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.001)
        yield Server(port, process.pid)
        time.sleep(0.2)  # The index is written after the reply.
    finally:
        process.kill()
        process.wait()


def forget(profile: Path) -> None:
    """Leaves a copy of the profile, and nothing that was derived from it."""
    run = SCRATCH / "logs/plugins/profile/run"
    shutil.rmtree(SCRATCH / "cache", ignore_errors=True)
    run.mkdir(parents=True, exist_ok=True)
    for derived in set(run.iterdir()) - {run / "vm.xplane.pb"}:
        derived.unlink()

    if not (run / "vm.xplane.pb").exists():
        shutil.copyfile(profile, run / "vm.xplane.pb")
        os.sync()
        time.sleep(5)  # A server may hold back from a file that is new.


def zoom_ms(server: Server) -> float:
    start_ms, end_ms = json.loads(gzip.decompress(server.ask(TIMELINE)[1]))["fullTimespan"]
    times = []
    for number in range(12):
        width = (end_ms - start_ms) / 2 ** (1 + number)
        left = start_ms + (end_ms - start_ms - width) * (number * 0.618 % 1)
        times.append(server.ask(TIMELINE, resolution=4000, start_time_ms=left, end_time_ms=left + width)[0])
    return statistics.median(times)


def measure_once(program: str, profile: Path, tools: list[str]) -> Figures:
    figures: Figures = {}
    for tag in tools:
        forget(profile)
        with started(program) as server:
            figures[tag, "first ms"] = server.ask(tag)[0]
        with started(program) as server:
            figures[tag, "restart ms"] = server.ask(tag)[0]

    forget(profile)
    with started(program) as server:
        for tag in tools:
            server.ask(tag)
        figures["all tools", "peak MB"] = server.peak_megabytes()
        for tag in tools:
            figures[tag, "repeat ms"] = statistics.median(server.ask(tag)[0] for _ in range(9))
        if TIMELINE in tools:
            figures[TIMELINE, "zoom ms"] = zoom_ms(server)
    return figures


def prepare(name: str) -> Path:
    if name.startswith(("gpu-", "tpu-", "hlo-")) and not Path(name).exists():
        if not (WORK / name).exists():
            generate("shapes.py", name, "50000", WORK / name)
        return WORK / name / "host0.xplane.pb"
    if name not in INPUTS:
        return Path(name)

    profile = WORK / f"{name}.xplane.pb"
    if not profile.exists():
        source, flags = INPUTS[name]
        generate("tile_xplane.py", CORPUS / source, WORK / "unfinished.pb", "--small-ids", *flags.split())
        (WORK / "unfinished.pb").rename(profile)
    return profile


def compare(name: str, programs: list[str], tools: list[str], repeats: int) -> None:
    profile = prepare(name)
    rounds = [[measure_once(program, profile, tools) for program in programs] for _ in range(repeats)]
    shutil.rmtree(SCRATCH)

    print(f"\n{name:38}{'anyprof':>10}{'peer':>10}{'ratio':>8}")
    for key in sorted(rounds[0][0], key=lambda key: key[1]):
        ours, *peer = (min(figures[key] for figures in of_program) for of_program in zip(*rounds, strict=True))
        beside = f"{peer[0]:10.1f}{peer[0] / ours:8.1f}" if peer else ""
        print(f"{key[1]:12}{key[0]:26}{ours:10.1f}{beside}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench serve", description=__doc__)
    parser.add_argument(
        "inputs", nargs="*", default=list(INPUTS), help="gpu, tpu, cpu, a shape such as tpu-names, or a file"
    )
    parser.add_argument("--peer", metavar="PROGRAM")
    parser.add_argument("--program", default=str(PROGRAM))
    parser.add_argument("--tools", default=",".join(TOOLS), help="tags, with commas")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    programs = [options.program, *filter(None, [options.peer])]
    for name in options.inputs:
        compare(name, programs, options.tools.split(","), options.repeats)


if __name__ == "__main__":
    main()
