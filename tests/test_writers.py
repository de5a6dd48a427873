"""Every writer, killed or out of space, leaves earlier results whole and no litter. The index costs only speed."""

import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from support import outputs
from support.formats import COUNTS
from support.program import COMMAND, anyprof, query
from support.server import IS_PORTABLE

# The format, and the command. Each writes below out/.
WRITERS = {
    "msprof": ("msprof", "export job -o out"),
    "analyze": ("msprof", "msprof --analyze=on --output=out/job"),
    "torch": ("torch", "export job -o out"),
    "mindspore": ("mindspore", "export job -o out"),
    "serving": ("serving", "analyze --input-path=job --output-path=out"),
    "compare": ("serving", "compare job job --output-path=out"),
    "timelines": ("chrome", "export job --format perfetto chrome -o out"),
    "page": ("chrome", "report job --html=out/report.html"),
    "part": ("chrome", "report job --shard=0/1 --part=out/part"),
    "upload": ("xplane-hlo", "upload_trace job/vm.xplane.pb --logdir=out"),
    "space": ("xplane-hlo", "get_xspace_proto job --output_path=out/copy.pb"),
}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def litter():
    return list(Path().rglob(".anyprof-*"))


def full_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.fixture(params=WRITERS)
def words(request, captures):
    """A command that has run once."""
    name, line = WRITERS[request.param]
    captures(name, "out/job" if "out/job" in line else "job")
    anyprof(*line.split())
    return line.split()


def test_a_full_disk(words):
    before = files_in("out")
    said = anyprof(*words, code=1, preexec_fn=full_at(64)).stderr
    assert re.search(r"out/\S+: cannot write it: File too large", said)
    assert files_in("out") == before and not litter()


def test_a_kill_at_any_moment(words):
    whole = outputs.contents(Path("out"))
    start = time.monotonic()
    anyprof(*words)
    seconds, rng = time.monotonic() - start, random.Random(1)

    for number in [signal.SIGKILL, signal.SIGINT] * 5:
        process = subprocess.Popen([*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(seconds * rng.random())
        process.send_signal(number)
        process.wait()
        assert whole.items() <= outputs.contents(Path("out")).items()

    anyprof(*words)
    assert not litter()


def test_a_saved_query_on_a_full_disk(captures):
    words = ["save_query", captures("chrome"), "SELECT * FROM slices", "out/slices.csv"]
    assert "out/slices.csv: cannot write it" in anyprof(*words, code=1, preexec_fn=full_at(64)).stderr
    assert not Path("out").exists() and not litter()


def signalled_at(call, number, name, *words, **options):
    """Sends the signal as the program makes this system call for the `number`th time."""
    if not shutil.which("strace") or subprocess.run(["strace", "-o", os.devnull, "true"]).returncode:
        pytest.skip("strace cannot be used here")
    tracing = ["strace", "-f", "-o", os.devnull, f"--inject=/^{call}:signal={name}:when={number}"]
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    assert subprocess.run([*tracing, *COMMAND, *words, "--threads=1"], capture_output=True, **options).returncode


def moves_before_naming(results):
    """Without Linux's unnamed files, each result is first moved into its folder under a hidden name."""
    return len(outputs.contents(results)) if IS_PORTABLE else 0


def test_an_interrupt_waits_until_all_results_have_their_names(captures):
    anyprof("export", captures("torch"), "-o", "whole")
    signalled_at("rename", moves_before_naming(Path("whole")) + 2, "INT", "export", "job", "-o", "out")
    assert outputs.contents(Path("out")) == outputs.contents(Path("whole"))


def test_the_sign_of_a_finished_parse_comes_last(captures):
    anyprof("export", captures("torch"), "-o", "whole")
    signalled_at("rename", moves_before_naming(Path("whole")) + 6, "KILL", "export", "job")
    assert list(Path("job").rglob("*.csv")) and not list(Path("job").rglob("analyse.done")) and litter()
    anyprof("export", "job")
    assert not litter()


def test_what_another_machine_is_writing_stays_for_a_day(captures):
    Path("out").mkdir()
    fresh, old = (Path(f"out/.anyprof-1-4194000-0-{serial}.tmp") for serial in (0, 1))
    fresh.touch()
    old.touch()
    os.utime(old, (0, time.time() - 25 * 3600))
    anyprof(captures("chrome"), "--html=out/report.html")
    assert litter() == [fresh]


@pytest.mark.parametrize("name", ["KILL", "TERM"])
def test_the_private_copy_of_a_database_with_a_log(captures, monkeypatch, name):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))
    live = sqlite3.connect(min(captures("serving", "live").rglob("*.db")))
    live.executescript("PRAGMA journal_mode = WAL; DELETE FROM slice WHERE rowid = 1")
    shutil.copytree("live", "job")
    live.close()

    signalled_at("ftruncate", 1, name, "report", "job")
    assert bool(os.listdir("temporary")) == (name == "KILL")
    anyprof("job")
    assert os.listdir("temporary") == []


# ---- The index ----


@pytest.mark.parametrize("name", ["torch", "serving", "xplane", "chrome"])
def test_an_index_that_cannot_be_written_costs_only_speed(captures, monkeypatch, name):
    folder = captures(name)
    time.sleep(0.03)  # Nothing is kept about a file that changed a moment ago.

    def ask(**options):
        results = [anyprof(folder, **options), anyprof("sql", folder, COUNTS, **options)]
        return [(result.stdout, result.stderr) for result in results]

    bare = {key: value for key, value in os.environ.items() if key not in ("HOME", "XDG_CACHE_HOME")}
    expected = ask(env=bare)
    assert ask(preexec_fn=full_at(64)) == expected and not files_in("cache")
    for place in ("/dev/null/cache", "/proc/absent", "relative"):
        assert ask(env=bare | {"XDG_CACHE_HOME": place}) == ask(env=bare | {"HOME": place}) == expected

    assert ask() == ask() == expected and files_in("cache")
    Path("cache/anyprof").chmod(0o500)
    assert ask() == expected


@pytest.mark.parametrize(("call", "number"), [("pwrite", 1), ("pwrite", 2), ("rename", 1)])
def test_a_kill_while_the_index_is_written(captures, call, number):
    expected = query(captures("chrome"), COUNTS, env=os.environ | {"ANYPROF_CACHE_MB": "0"})
    time.sleep(0.03)
    signalled_at(call, number, "KILL", "sql", "job", COUNTS)
    assert query("job", COUNTS) == query("job", COUNTS) == expected
    assert files_in("cache") and not litter()
