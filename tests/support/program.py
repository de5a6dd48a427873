"""Runs the program under test, and the generators of its input."""

import json
import os
import pty
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ANYPROF", ROOT / "build" / "anyprof"))
COMMAND = [*shlex.split(os.environ.get("ANYPROF_RUNNER", "")), str(PROGRAM)]

# A sanitizer's finding must not look like one of the program's own exit codes.
for sanitizer in ("ASAN", "UBSAN", "TSAN"):
    os.environ[f"{sanitizer}_OPTIONS"] = "exitcode=99:print_stacktrace=1"

# A portable build cannot ask the kernel who its client is, so tests of the server need a token that they know.
os.environ["ANYPROF_TOKEN"] = "token-of-the-tests"


def anyprof(*arguments, code=0, timeout=120, **options):
    """`code` is the exit code that is expected, or several."""
    command = [*COMMAND, *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    result = subprocess.run(command, text=True, timeout=timeout, **options)
    assert result.returncode in (code if isinstance(code, tuple) else (code,)), (result.returncode, result.stderr)
    return result


def as_json(*arguments, **options):
    return json.loads(anyprof(*arguments, "--json", **options).stdout)


def export(path, *arguments, **options):
    """Exports into a new folder, and returns that."""
    folder = Path(tempfile.mkdtemp(dir=".", prefix="out")).resolve()
    anyprof("export", path, "-o", folder, *arguments, **options)
    return folder


def query(path, sql, *arguments, **options):
    return [tuple(row.values()) for row in as_json("sql", path, sql, *arguments, **options)]


def generate(script, *arguments):
    command = [sys.executable, ROOT / "tests" / "generators" / script, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def on_terminal(*arguments, typed=""):
    """Returns the exit code and everything that the terminal was sent."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    os.write(ours, typed.encode())

    screen = b""
    with suppress(OSError):  # how Linux says that the other side has closed
        while data := os.read(ours, 65536):
            screen += data
    os.close(ours)
    return process.wait(), screen.decode()
