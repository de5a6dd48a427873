#!/usr/bin/env python3
"""Times anyprof's main jobs, each beside its write floor and, when one is given, the vendor's tool.

A time is wall clock, the best of several runs with the input in the page cache and no index. Memory is peak RSS. The
write floor is the time that one thread takes to write as many bytes as the outputs hold, with no fsync.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "build" / "anyprof"
GENERATORS = ROOT / "tests" / "generators"
CORPUS = Path(os.environ.get("ANYPROF_CORPUS", ROOT.parent / "shared" / "corpus"))
WORK = ROOT / "build" / "bench"

COLUMNS = ["case", "output MB", "export s", "RSS MB", "floor s", "x floor", "check s", "report s", "join s"]
COLUMNS += ["peer s", "peer MB", "x faster"]

Words = Sequence[str | Path]
OVERLAP_JOIN = "SELECT count(*) FROM ops o JOIN slices s ON s.start_ps < o.end_ps AND s.end_ps > o.start_ps"


@dataclass
class Run:
    seconds: float
    megabytes: float


@dataclass
class Case:
    name: str
    make: Callable[[Path], None]
    needs_corpus: bool = False
    peer: str | None = "msprof"
    joins: bool = True  # Across ranks that run at once, the join's result grows with the square of their number.


def run(command: Words, good_codes: Sequence[int] = (0,), quiet: bool = False) -> Run:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL if quiet else None)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in good_codes:
        sys.exit(f"{command} exited with {process.returncode}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def generate(script: str, *arguments: str | Path) -> None:
    run([sys.executable, GENERATORS / script, *arguments])


def real_capture(name: str) -> Path:
    return next((CORPUS / "ascend" / name).glob("PROF_*"))


def copied(name: str) -> Callable[[Path], None]:
    def make(target: Path) -> None:
        shutil.copytree(real_capture(name), target, ignore=shutil.ignore_patterns("mindstudio_*", "msprof_*.db"))
        run(["chmod", "-R", "u+w", target])

    return make


def tiled(name: str, tasks: int) -> Callable[[Path], None]:
    return lambda target: generate("tile_msprof.py", real_capture(name), target, "--tasks", str(tasks))


def generated(script: str, flags: str) -> Callable[[Path], None]:
    return lambda target: generate(script, target, *flags.split())


def linked_ranks(flags: str, count: int) -> Callable[[Path], None]:
    """Ranks that share one rank's files, so that many cost little disk."""

    def make(target: Path) -> None:
        generate("synth_torch_npu.py", target, *flags.split())
        (first,) = target.glob("*_ascend_pt")
        for rank in range(1, count):
            shutil.copytree(first, target / f"rank{rank}_ascend_pt", copy_function=os.link)

    return make


def served(flags: str) -> Callable[[Path], None]:
    return lambda target: generate("simulate_serving.py", "--out", target, "--seed", "1", *flags.split())


def shaped(name: str) -> Case:
    """One of the profiles that `./dev bench growth` makes, with 100,000 kernels or their worth."""

    def make(target: Path) -> None:
        generate("shapes.py", name, "100000", target)

    return Case(name, make, peer=None, joins=False)


TORCH_100K = "--steps 44 --layers 28 --level 1 --seed 1 --memory"
CASES = [
    Case("msprof-small", copied("910b-torch-matmul-2026"), needs_corpus=True),
    Case("msprof-100k", tiled("910b-db-only-2026", 100_000), needs_corpus=True),
    Case("msprof-1m", tiled("910b-db-only-2026", 1_000_000), needs_corpus=True, peer=None),
    Case("msprof-100k-matmul", tiled("910b-torch-matmul-2026", 100_000), needs_corpus=True),
    Case("msprof-100k-graph", generated("synth_msprof.py", "--chip 4 --iterations 20000"), peer=None),
    Case("msprof-samplers", generated("samplers.py", "36000")),
    Case("msprof-captured", generated("captured_graphs.py", "400")),
    Case("msprof-mc2", generated("cpu_collectives.py", "14000")),
    Case("msprof-950", generated("ascend950.py", "20000")),
    Case("torch-small", generated("synth_torch_npu.py", "--steps 3 --layers 2 --memory"), peer="torch_npu"),
    Case("torch-100k", generated("synth_torch_npu.py", TORCH_100K), peer="torch_npu"),
    Case("torch-100k-stacks", generated("synth_torch_npu.py", TORCH_100K + " --stacks"), peer=None),
    Case("torch-16-ranks", linked_ranks(TORCH_100K, 16), peer=None, joins=False),
    Case("torch-1000-ranks", linked_ranks("--steps 2 --layers 1 --memory", 1000), peer=None, joins=False),
    Case("serving-1k", served("--scenario vllm --requests 1000"), peer="serving", joins=False),
    Case("serving-10k", served("--scenario vllm --requests 10000"), peer=None, joins=False),
    Case("serving-pd-1k", served("--scenario mindie-pd --requests 1000 --layout mstx"), peer=None, joins=False),
    *map(shaped, ["msprof-names", "msprof-threads", "torch-names", "torch-depth", "serving-queue"]),
]


def write_floor(size: int) -> float:
    block = memoryview(b"x" * (1 << 20))
    start = time.perf_counter()
    with open(WORK / "floor", "wb", buffering=0) as file:
        for at in range(0, size, len(block)):
            file.write(block[: size - at])
    seconds = time.perf_counter() - start
    (WORK / "floor").unlink()
    return seconds


def time_export(source: Path) -> tuple[Run, int]:
    output = WORK / "output"
    shutil.rmtree(output, ignore_errors=True)
    result = run([PROGRAM, "export", source, "-o", output, "--log-level", "error"])
    size = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    shutil.rmtree(output)
    return result, size


def time_peer(command: str, source: Path) -> Run:
    """Peers write into their input, so they get a copy."""
    copy = WORK / "peer" / source.name
    shutil.rmtree(copy.parent, ignore_errors=True)
    shutil.copytree(source, copy)
    result = run(["sh", "-c", f'{command} "$1"', "peer", next(copy.glob("*_ascend_pt"), copy)])
    shutil.rmtree(copy.parent)
    return result


def prepare(case: Case) -> Path:
    source = WORK / (f"PROF_{case.name}" if case.name.startswith("msprof") else case.name)
    if not source.exists():
        unfinished = WORK / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        case.make(unfinished)
        unfinished.rename(source)
        os.sync()
    return source


def measure(case: Case, repeats: int, peer_command: str | None) -> list[str]:
    source = prepare(case)
    exports, floors = [], []
    for _ in range(repeats):
        result, size = time_export(source)
        exports.append(result)
        floors.append(write_floor(size))

    best = min(exports, key=lambda export: export.seconds)
    check = min(run([PROGRAM, "check", source], good_codes=(0, 5)).seconds for _ in range(repeats))
    report = min(run([PROGRAM, "report", source]).seconds for _ in range(repeats))
    query = min(run([PROGRAM, "sql", source, OVERLAP_JOIN]).seconds for _ in range(repeats)) if case.joins else None
    cells = [case.name, f"{size / 1e6:.0f}", f"{best.seconds:.3f}", f"{best.megabytes:.0f}", f"{min(floors):.3f}"]
    cells += [f"{best.seconds / min(floors):.1f}", f"{check:.3f}", f"{report:.3f}", f"{query:.3f}" if query else "-"]

    if peer_command:
        peer = time_peer(peer_command, source)
        cells += [f"{peer.seconds:.1f}", f"{peer.megabytes:.0f}", f"{peer.seconds / best.seconds:.0f}"]
    return cells


def print_row(cells: Sequence[str]) -> None:
    print(f"{cells[0]:20}" + "".join(f"{cell:>10}" for cell in cells[1:]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help="any of " + ", ".join(case.name for case in CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--msprof", metavar="COMMAND", help="exports the folder that is appended to it, with msprof")
    parser.add_argument("--torch-npu", metavar="COMMAND", help="likewise, with torch_npu's analyse()")
    parser.add_argument("--serving", metavar="COMMAND", help="likewise, with msServiceProfiler's parse")
    options = parser.parse_args()
    if unknown := set(options.cases) - {case.name for case in CASES}:
        parser.error(f"no case is named {', '.join(unknown)}")

    WORK.mkdir(parents=True, exist_ok=True)
    os.environ["ANYPROF_CACHE_MB"] = "0"
    print_row(COLUMNS)
    for case in (case for case in CASES if case.name in options.cases or not options.cases):
        if case.needs_corpus and not CORPUS.is_dir():
            print(f"{case.name:20}skipped: {CORPUS} is absent")
        else:
            print_row(measure(case, options.repeats, vars(options)[case.peer] if case.peer else None))


if __name__ == "__main__":
    main()
