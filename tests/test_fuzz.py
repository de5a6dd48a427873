"""The targets of fuzz/. Any sanitized build replays their seeds and past findings; the slow run also searches."""

import os
import subprocess
from pathlib import Path

import pytest

from fuzz_seeds import SEEDS, prepare
from support.program import PROGRAM, ROOT

SECONDS = int(os.environ.get("ANYPROF_FUZZ_SECONDS", "6"))
SEARCHER = ROOT / "build" / "fuzz" / "fuzz" / "fuzz"
REPLAYER = PROGRAM.parent / "fuzz" / "fuzz"

# No input is over 128 KiB, so none has a claim to these.
LIMITS = ["-max_len=131072", "-timeout=20", "-malloc_limit_mb=512", "-rss_limit_mb=2048"]

# Either of the first two would take most of a short search. Leaks are still reported at the end.
TUNING = ["-entropic=0", "-detect_leaks=0", "-len_control=100"]


def inputs_of(target):
    return [*prepare(target, Path.cwd()), *sorted((ROOT / "fuzz" / "found" / target).glob("*"))]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=SECONDS + 300)
    assert result.returncode == 0, result.stderr[-6000:]
    return result.stderr


@pytest.mark.skipif(not REPLAYER.is_file(), reason="only a build with the address sanitizer has the fuzz targets")
@pytest.mark.parametrize("target", SEEDS)
def test_seeds_and_past_findings_are_harmless(target):
    inputs = inputs_of(target)
    assert run(REPLAYER, f"--target={target}", *inputs).count("Running: ") == len(inputs) > 0


@pytest.mark.slow
@pytest.mark.skipif(not SEARCHER.exists(), reason="no libFuzzer build in build/fuzz")
@pytest.mark.parametrize("target", SEEDS)
def test_a_search_finds_nothing(target):
    """A finding is left as build/fuzz/TARGET-crash-HASH."""
    without_network = ["unshare", "--map-root-user", "--net"] if target in ("http", "mcp") else []
    if without_network and subprocess.run([*without_network, "true"]).returncode:
        pytest.skip("this user cannot make a network namespace")

    flags = [f"-max_total_time={SECONDS}", f"-artifact_prefix={SEARCHER.parents[1]}/{target}-", *LIMITS, *TUNING]
    assert inputs_of(target)
    assert "DONE" in run(*without_network, SEARCHER, f"--target={target}", *flags, "seeds")
