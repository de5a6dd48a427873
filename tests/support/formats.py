"""One generated capture of each format, and everything that can be asked of one."""

import json
import re
import resource
import shutil
from functools import partial
from pathlib import Path

import zstandard

from framework_scenarios import FRAMEWORK_SCENARIOS
from hlo_cases import programs
from hlo_proto import profile
from kineto_trace import training
from scenarios import SCENARIOS
from support import outputs
from support.program import anyprof, export, generate
from support.server import MEASURES_MEMORY
from xplane_cases import gpu_tensorflow, write_run
from xspace import riegeli


def scenario(name, folder):
    inner = name if name in FRAMEWORK_SCENARIOS else "PROF_1"
    return (SCENARIOS | FRAMEWORK_SCENARIOS)[name]().write(folder / inner)


def results(name, kinds, folder):
    raw = scenario(name, folder.with_name(f"{folder.name}-raw"))
    anyprof("export", raw, "-o", folder / raw.name, "--format", *kinds)


def serving(name, layout, folder):
    generate("simulate_serving.py", f"--scenario={name}", f"--layout={layout}", "--requests=12", "--out", folder)
    (folder / "truth.json").unlink()


def one_file(name, make, folder):
    folder.mkdir()
    (folder / name).write_bytes(make())


FORMATS = {
    "msprof": partial(scenario, "collectives-level1"),
    "samplers": partial(scenario, "samplers-910b"),
    "torch": partial(scenario, "queue_ascend_pt"),
    "mindspore": partial(scenario, "steps_ascend_ms"),
    "msprof-db": partial(results, "eager-level1", ["db"]),
    "msprof-text": partial(results, "graph-910b", ["csv", "json"]),
    "torch-db": partial(results, "queue_ascend_pt", ["db"]),
    "torch-text": partial(results, "queue_ascend_pt", ["csv", "json"]),
    "serving": partial(serving, "vllm", "slice"),
    "serving-marks": partial(serving, "mindie", "msproftx"),
    "xplane": partial(write_run, "tpu_hosts"),
    "xplane-hlo": partial(one_file, "vm.xplane.pb", lambda: profile(programs()[:4])),
    "xplane-riegeli": partial(
        one_file, "vm.xplane.riegeli", lambda: riegeli(gpu_tensorflow(), zstandard.compress, b"z")
    ),
    "chrome": lambda folder: training().write(folder / "rank0.pt.trace.json"),
}
EXPORTED = ["msprof", "samplers", "torch", "mindspore", "serving", "serving-marks"]

TABLES = "devices tracks slices flows counters ops steps memory op_metrics requests batches kv_cache hlo_instructions"
COUNTS = "SELECT " + ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in TABLES.split())
XPROF_COMMANDS = [
    "get_overview",
    "get_step_trace",
    "get_memory_profile",
    "get_top_hlo_ops",
    "get_hlo_stats",
    "get_roofline_model",
    "get_kernel_stats",
    "aggregate_xplane_events",
    "get_peak_allocations",
    "list_hlo_modules",
    "get_device_time_attribution",
]


class Captures:
    """Writes each format once. `captures(name)` gives the test a copy, which it may change."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, name, to="job"):
        if not (self.folder / name).exists():
            FORMATS[name](self.folder / name)
        return Path(shutil.copytree(self.folder / name, to))


def answers(name, path, *flags):
    """What the commands print and write, apart from where the files lie."""
    commands = [["report", "--json"], ["check"], ["sql", COUNTS], ["sql", "SELECT * FROM ops", "--csv"]]
    commands += [[command] for command in XPROF_COMMANDS if name.startswith("xplane")]

    found = {}
    for command, *rest in commands:
        result = anyprof(
            command, path, *rest, *flags, code=(0, 3, 4, 5) if command in ("check", *XPROF_COMMANDS) else 0
        )
        said = result.stdout.replace(str(path), "PATH").replace(json.dumps(str(path))[1:-1], "PATH")
        found[command, *rest] = result.returncode, re.sub(r"\.gz\b|'", "", said)

    found |= outputs.contents(export(path, "--format", "chrome", "perfetto", *flags))
    return found | (outputs.contents(export(path, *flags)) if name in EXPORTED else {})


def capped(*arguments, megabytes=1024, **options):
    """Runs with bounded memory. A sanitizer needs terabytes of addresses, so it gets no bound."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    return anyprof(*arguments, "--threads=1", preexec_fn=cap if MEASURES_MEMORY else None, **options)
