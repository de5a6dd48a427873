#!/usr/bin/env python3
"""Times every command, MCP tool, route and page on profiles that grow in one direction, at a size and at ten times it.

A time is the CPU time of all threads with no index, so that other load matters little. A job is run again only while
it seems to outgrow its input. A route gets a new server each time. A page's time is wall clock until it is drawn.
It needs Linux.
"""

import argparse
import ctypes
import gzip
import http.client
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from run import GENERATORS, PROGRAM, WORK, generate
from viewer import open_browser, open_tab, page_ms

sys.path.append(str(GENERATORS))
from shapes import SHAPES

SCRATCH = WORK / "growth"
OUT = SCRATCH / "out"
TOKEN = "token-of-the-benchmark"

# Sorting, and tables that outgrow the processor's caches, cost a little more than ten times.
MOST_GROWTH, NOTICEABLE_MS = 15, 50

EVERY_FORMAT = "report @, report @ --all --json, report @ --html OUT/page.html, diff @ @, check @, get_links @, "
EVERY_FORMAT += "export @ --format perfetto -o OUT, export @ --format chrome -o OUT, find_slices @ 1, "
EVERY_FORMAT += "get_operators @ --by name, save_query @ 'SELECT * FROM stalls' OUT/rows.csv, "
EVERY_FORMAT += "sql @ 'SELECT sum(exposed_ps) FROM critical_path'"
XPLANE = "get_overview get_kpi_metrics get_device_information get_hosts get_step_trace check_host_boundness "
XPLANE += "get_memory_profile get_profile_summary get_top_hlo_ops get_hlo_op_profile get_hlo_stats get_roofline_model "
XPLANE += "get_kernel_stats get_avg_step_time list_xplane_events aggregate_xplane_events inspect_capture "
XPLANE += "get_device_time_attribution analyze_async_overlap export_json"
OF_XPLANE = ", ".join([*(f"{name} @" for name in XPLANE.split()), "diff_sessions @ @"])
OF_HLO = "list_hlo_modules @, get_hlo_module_content @, get_hlo_neighborhood @ add.2, get_peak_allocations @, "
OF_HLO += "get_graph_viewer @ --output_type json, get_graph_viewer @ --output_type graph --node_name main"
OF_SERVING = "parse --input-path @ --output-path OUT, analyze --input-path @ --output-path OUT, "
OF_SERVING += "split --input-path @ --output-path OUT --decode-batch-size 1, compare @ @ --output-path OUT"
COMMANDS = {
    "chrome": "get_kernel_stats @, get_step_trace @",
    "gpu": OF_XPLANE,
    "tpu": OF_XPLANE,
    "hlo": f"{OF_XPLANE}, {OF_HLO}",
    "msprof": "export @ -o OUT, msprof --analyze=on --output=@",
    "torch": "export @ -o OUT",
    "serving": OF_SERVING,
}

TAGS = "trace_viewer@ trace_viewer@&format=pb trace_viewer@&search_prefix=k trace_viewer overview_page kernel_stats "
TAGS += "input_pipeline_analyzer framework_op_stats hlo_stats op_profile roofline_model memory_profile pod_viewer "
TAGS += "smart_suggestion inference_profile"
VIEWS = "health? report? tracks? window?tracks=0:0:50&start=0&end=1000000000000&columns=1400&flows=1 slice?id=9 "
VIEWS += "search?find=absent sheet?tracks=0&start=0&end=1000000000000"
PAGES = "overview timeline operators memory ranks"


class Timing(NamedTuple):
    shape: str
    job: str
    small_ms: float
    large_ms: float

    @property
    def growth(self) -> float:
        return self.large_ms / self.small_ms

    @property
    def outgrows(self) -> bool:
        return self.growth > MOST_GROWTH and self.large_ms > NOTICEABLE_MS


class Server(NamedTuple):
    port: int
    pid: int
    run: str  # The whole of the profile.


Jobs = dict[str, Callable[[Path], float]]


def cpu_ms(process: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3, 4, 5):  # Some commands have nothing to say about some profiles.
        print(f"{process.args!s} exited with {process.returncode}")
    return (usage.ru_utime + usage.ru_stime) * 1000


def time_command(program: str, line: str, profile: Path) -> float:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    words = [word.replace("@", str(profile)).replace("OUT", str(OUT)) for word in shlex.split(line)]
    quietly: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return cpu_ms(subprocess.Popen([program, *words], env=os.environ | {"TMPDIR": str(OUT)}, **quietly))


def commands(program: str, kind: str, _: ExitStack) -> Jobs:
    return {line: partial(time_command, program, line) for line in f"{EVERY_FORMAT}, {COMMANDS[kind]}".split(", ")}


def time_call(program: str, tool: str, profile: Path) -> float:
    call = {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": {"path": str(profile)}}}
    server = subprocess.Popen([program, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin and server.stdout
    with server.stdin, server.stdout:
        server.stdin.write(json.dumps(call).encode() + b"\n")
        server.stdin.flush()
        server.stdout.readline()
    return cpu_ms(server)


def calls(program: str, kind: str, stack: ExitStack) -> Jobs:
    """Of the commands that need only a path."""
    tools = [line.split()[0] for line in commands(program, kind, stack) if line.split()[1:] == ["@"]]
    return {f"mcp {tool}": partial(time_call, program, tool) for tool in tools}


def get(port: int, target: str) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", target, headers={"Accept-Encoding": "gzip", "Authorization": f"Bearer {TOKEN}"})
        reply = connection.getresponse()
        if reply.status != 200:
            print(f"{target}: status {reply.status}")
        return reply.read()


@contextmanager
def served(program: str, profile: Path) -> Iterator[Server]:
    command = [program, "serve", str(profile), "--port=0", "--json", "--preload=0", "--log-level=fatal"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            port = json.loads(server.stdout.readline())["port"]
            runs = json.loads(gzip.decompress(get(port, "/api/runs")))
            yield Server(port, server.pid, min((run["name"] for run in runs), key=lambda name: name != profile.name))
        finally:
            server.kill()


def time_route(program: str, route: str, profile: Path) -> float:
    with served(program, profile) as server:
        get(server.port, f"/{route}&run={server.run}")
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(server.pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value) * 1000


def routes(program: str, kind: str, _: ExitStack) -> Jobs:
    found = [f"api/{view}" for view in VIEWS.split()] + ["api/history?"] * (kind == "serving")
    found += [f"data?tag={tag}" for tag in (TAGS.split() if kind in ("gpu", "tpu", "hlo") else TAGS.split()[:3])]
    found = [route + "&host=host0" * ("memory_profile" in route) for route in found]
    found += ["data?tag=memory_viewer&module_name=m0(1)"] * (kind == "hlo")
    return {route: partial(time_route, program, route) for route in found}


def pages(program: str, kind: str, stack: ExitStack) -> Jobs:
    browser = stack.enter_context(open_browser())

    def time_page(name: str, profile: Path) -> float:
        with served(program, profile) as server, open_tab(browser) as tab:
            return page_ms(tab, f"http://127.0.0.1:{server.port}/?token={TOKEN}#/{name}?run={server.run}")

    own = {"serving": "overview serving timeline", "hlo": "hlo operators memory", "gpu": f"{PAGES} tools"}
    return {f"page {name}": partial(time_page, name) for name in own.get(kind, PAGES).split()}


INTERFACES = {"commands": commands, "mcp": calls, "routes": routes, "pages": pages}


def prepare(shape: str, count: int) -> Path:
    profile = SCRATCH / f"{shape}-{count}"
    if not profile.exists():
        shutil.rmtree(OUT, ignore_errors=True)
        generate("shapes.py", shape, str(count), OUT)
        OUT.rename(profile)
    return profile


def measure(shape: str, jobs: Jobs, options: argparse.Namespace) -> Iterator[Timing]:
    profiles = [prepare(shape, count) for count in (options.count, options.count * 10)]
    for name, job in jobs.items():
        if options.only in name:
            timing = Timing(shape, name, *map(job, profiles))
            for _ in range(options.repeats - 1):
                if timing.outgrows:
                    small_ms, large_ms = map(job, profiles)
                    timing = Timing(shape, name, min(timing.small_ms, small_ms), min(timing.large_ms, large_ms))
            yield timing


def show_floor(shape: str, count: int) -> None:
    """The CPU time of only reading the two profiles."""
    sizes, times = [], []
    for profile in (prepare(shape, count), prepare(shape, count * 10)):
        files, block = [path for path in profile.rglob("*") if path.is_file()], bytearray(1 << 20)
        sizes.append(sum(path.stat().st_size for path in files) / 1e6)
        start = time.process_time()
        for path in files:
            with open(path, "rb", buffering=0) as file:
                while file.readinto(block):
                    pass
        times.append((time.process_time() - start) * 1000)
    show(Timing(shape, f"only reading {sizes[0]:.1f} and {sizes[1]:.1f} MB", *times))


def show(timing: Timing) -> None:
    figures = f"{timing.small_ms:9.1f}{timing.large_ms:9.1f}{timing.growth:7.1f}{' !' * timing.outgrows:2}"
    print(f"{timing.shape:18}{figures}  {timing.job}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench growth", description=__doc__)
    parser.add_argument("shapes", nargs="*", default=[""], help="the beginnings of any of " + ", ".join(SHAPES))
    parser.add_argument("--interfaces", default=",".join(INTERFACES), help="with commas (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only jobs whose name holds this")
    parser.add_argument("--count", type=int, default=5000, help="kernels in the smaller profile")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--all", action="store_true", help="list every job, not only the slowest and those that outgrow"
    )
    parser.add_argument("--program", default=str(PROGRAM))
    options = parser.parse_args()

    SCRATCH.mkdir(parents=True, exist_ok=True)
    os.environ |= {"ANYPROF_CACHE_MB": "0", "ANYPROF_TOKEN": TOKEN}
    print(f"{'shape':18}{'ms':>9}{'10x, ms':>9}{'growth':>7}")
    timings: list[Timing] = []
    for shape in (shape for shape in SHAPES if shape.startswith(tuple(options.shapes))):
        for interface in options.interfaces.split(","):
            with ExitStack() as stack:
                own = list(measure(shape, INTERFACES[interface](options.program, shape.split("-")[0], stack), options))
            for timing in own:
                if options.all or timing.outgrows or timing == max(own, key=lambda each: each.large_ms):
                    show(timing)
            timings += own
        show_floor(shape, options.count)
    print(f"\n{len(timings)} jobs, of which {sum(timing.outgrows for timing in timings)} outgrow their input")


if __name__ == "__main__":
    main()
