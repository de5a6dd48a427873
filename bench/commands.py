#!/usr/bin/env python3
"""Times XProf's commands, beside a program that takes the same words, such as xprof-rs.

A time is wall clock, the best of several runs with the input in the page cache. "first" has an empty index, and "later"
the index that the first left. Memory is peak RSS. The peer is given a link to the profile in a folder of its own.
"""

import argparse
import os
import shutil
import statistics
from pathlib import Path

from run import CORPUS, PROGRAM, WORK, Run, run
from serve import INPUTS, prepare

COMMANDS = (
    "get_overview,get_kpi_metrics,get_device_information,get_hosts,get_profile_summary,get_avg_step_time,"
    "get_step_trace,check_host_boundness,get_roofline_model,get_top_hlo_ops,get_hlo_op_profile,get_hlo_stats,"
    "get_kernel_stats,get_memory_profile,list_xplane_events,aggregate_xplane_events,list_hlo_modules,"
    "get_hlo_module_content,get_peak_allocations,get_utilization_viewer"
)
SMALL = CORPUS / "xplane/gpu-t4-keras-step/instance-ecbm.xplane.pb"
SCRATCH = WORK / "commands"
ANY_ANSWER = (0, 1, 3, 4)  # Some commands have nothing to say about some profiles.
SLOW_S = 0.05


def lay_out(profile: Path, hosts: int) -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    (SCRATCH / "run").mkdir(parents=True)
    for host in range(hosts):
        (SCRATCH / "run" / f"host{host}.xplane.pb").symlink_to(profile.resolve())


def ask(program: str, command: str) -> Run:
    return run([program, command, SCRATCH / "run"], ANY_ANSWER, quiet=True)


def first_call(program: str, command: str, profile: Path, repeats: int, hosts: int = 1) -> Run:
    runs = []
    for _ in range(repeats):
        lay_out(profile, hosts)
        runs.append(ask(program, command))
    return min(runs, key=lambda each: each.seconds)


def compare(name: str, options: argparse.Namespace) -> list[float]:
    """Returns the ratios where the peer is slow."""
    profile, ratios = SMALL if name == "small" else prepare(name), []
    headings = ["first ms", "MB", "later ms"] + (["peer ms", "peer MB", "x faster"] if options.peer else [])
    print(f"\n{name:28}" + "".join(f"{heading:>10}" for heading in headings))

    for command in options.commands.split(","):
        ours = first_call(options.program, command, profile, options.repeats)
        later = min(ask(options.program, command).seconds for _ in range(options.repeats))
        figures = [ours.seconds * 1000, ours.megabytes, later * 1000]
        if options.peer:
            peer = first_call(options.peer, command, profile, options.repeats)
            figures += [peer.seconds * 1000, peer.megabytes, peer.seconds / ours.seconds]
            ratios += [peer.seconds / ours.seconds] * (peer.seconds > SLOW_S)
        print(f"{command:28}" + "".join(f"{figure:10.1f}" for figure in figures), flush=True)

    many = first_call(options.program, "get_overview", profile, 1, hosts=16)
    print(f"{'get_overview, 16 hosts':28}{many.seconds * 1000:10.1f}{many.megabytes:10.1f}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench commands", description=__doc__)
    parser.add_argument("inputs", nargs="*", default=[*INPUTS, "small"], help="as for serve, or small")
    parser.add_argument("--peer", metavar="PROGRAM")
    parser.add_argument("--program", default=str(PROGRAM))
    parser.add_argument("--commands", default=COMMANDS, help="names, with commas")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = str(SCRATCH / "cache")
    ratios = [ratio for name in options.inputs for ratio in compare(name, options)]
    shutil.rmtree(SCRATCH)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nWhere the peer takes over 50 ms: {mean:.1f}x in geometric mean, and at least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
