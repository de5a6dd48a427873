#!/usr/bin/env python3
"""Times `report` and `diff` on generated jobs of 8 and 256 ranks, without an index and with one.

Memory comes from GNU time, because a child of this script would count the script's own.
"""

import os
import subprocess
import time
from pathlib import Path

from run import PROGRAM, WORK, Case, generated, prepare

REPEATS = 5


def measure(arguments: list[str | Path], environment: dict[str, str]) -> str:
    runs = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        command: list[str | Path] = ["time", "-f", "%M", PROGRAM, *arguments]
        result = subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        runs.append((time.perf_counter() - start, int(result.stderr.split()[-1])))
    seconds, kilobytes = min(runs)
    return f"{seconds * 1000:7.0f} ms {kilobytes / 1024:6.1f} MB"


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{'':20}{'no index':>20}{'indexed':>20}")
    for ranks in (8, 256):
        job = prepare(Case(f"slow-{ranks}-ranks", generated("synth_torch_npu.py", f"--ranks {ranks} --slow-rank 5")))
        commands: dict[str, list[str | Path]] = {"report": [job], "diff": ["diff", job, "--after-rank", "5"]}
        for name, arguments in commands.items():
            cold = measure(arguments, {"ANYPROF_CACHE_MB": "0"})
            indexed = measure(arguments, {"XDG_CACHE_HOME": str(WORK / "cache")})
            print(f"{f'{name}, {ranks} ranks':20}{cold}{indexed}")


if __name__ == "__main__":
    main()
