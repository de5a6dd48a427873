#!/usr/bin/env python3
"""Records a vendor tool's results for made-up captures, into references/.

usage: record_references.py COMMAND NAME ...

COMMAND gets a capture's folder as its last argument, and writes its results into it. references/README.md names the
tool and the version for each NAME.
"""

import gzip
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from framework_scenarios import FRAMEWORK_SCENARIOS, OLD_RELEASES
from scenarios import ANALYSES, SCENARIOS

RESULTS = ["msprof_*.db", "mindstudio_profiler_output/*_2*", "ASCEND_PROFILER_OUTPUT/*"]


def record(command, name):
    target = Path(__file__).parent / "references" / name
    shutil.rmtree(target, ignore_errors=True)

    with tempfile.TemporaryDirectory() as scratch:
        make = (SCENARIOS | ANALYSES | FRAMEWORK_SCENARIOS | OLD_RELEASES)[name]
        capture = make().write(Path(scratch, name if "_ascend_" in name else "PROF_scenario"))
        subprocess.run([*shlex.split(command), capture], check=True, capture_output=True)

        for pattern in ["analyze/communication*"] if name in ANALYSES else RESULTS:
            for path in capture.glob(pattern):
                copy = target / (re.sub(r"\d{14}", "0" * 14, str(path.relative_to(capture))) + ".gz")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(gzip.compress(path.read_bytes(), mtime=0))


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: record(sys.argv[1], name), sys.argv[2:]))
