#!/usr/bin/env python3
"""Records msprof's results for the made-up captures of generators/scenarios.py, into references/.

usage: record_references.py PATH_TO_msprof.py [SCENARIO ...]

It needs an installed msprof with its C++ library. references/README.md names the version that was used.
"""

import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE / "generators"))
from scenarios import SCENARIOS  # noqa: E402


def record(msprof, name):
    target = HERE / "references" / name
    shutil.rmtree(target, ignore_errors=True)

    with tempfile.TemporaryDirectory() as scratch:
        capture = SCENARIOS[name]().write(Path(scratch, "PROF_scenario"))
        for kind in ("timeline", "summary", "db"):
            subprocess.run([sys.executable, msprof, "export", kind, "-dir", capture], check=True, capture_output=True)

        for path in (*capture.glob("msprof_*.db"), *capture.glob("mindstudio_profiler_output/*_2*")):
            copy = target / (re.sub(r"\d{14}", "0" * 14, str(path.relative_to(capture))) + ".gz")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(gzip.compress(path.read_bytes(), mtime=0))


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: record(sys.argv[1], name), sys.argv[2:] or SCENARIOS))
