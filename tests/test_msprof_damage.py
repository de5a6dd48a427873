"""Captures that are cut, incomplete or corrupt, and exports that cannot finish."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

from raw_capture import RawCapture
from scenarios import SCENARIOS
from support import outputs
from support.damage import corruptions, files_of
from support.program import COMMAND, anyprof, as_json, export, generate

TASK_LOG = "device_0/data/stars_soc.data.0.slice_0"


@pytest.fixture
def capture(tmp_path):
    c = RawCapture()
    for i in range(4):
        c.operator(100 * i + 100, f"Op{i}", 1, i, tensors=[(0, 2, 1, 8)])
    return c.write(tmp_path / "PROF_1")


def assert_whole_outputs(folder):
    for (path,) in outputs.text_files(folder, "csv").values():
        assert len({len(row) for row in outputs.read_csv(path)}) == 1
    for (path,) in outputs.text_files(folder, "json").values():
        assert all("ph" in event for event in outputs.read_json(path))
    assert outputs.database(folder).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_cut_task_log_keeps_its_whole_records(capture):
    data = (capture / TASK_LOG).read_bytes()
    for size in (*range(0, len(data), 64), *range(1, len(data), 23)):
        (capture / TASK_LOG).write_bytes(data[:size])
        result = anyprof("sql", capture, "SELECT name FROM ops", "--csv", code=6)
        assert result.stdout.split()[1:] == [f"Op{i}" for i in range(size // 128)]
        assert f"{TASK_LOG}: cut short at byte {size}" in result.stderr


def test_any_cut_file_is_named(capture, tmp_path):
    for path in files_of(capture):
        data = path.read_bytes()
        for size in (0, len(data) // 2, len(data) - 1):
            path.write_bytes(data[:size])
            folder = tmp_path / "out"
            result = anyprof("export", capture, "-o", folder, code=6)
            assert str(path) in result.stderr
            assert_whole_outputs(folder)
            shutil.rmtree(folder)
        path.write_bytes(data)


def test_a_partial_record_shows_without_a_done_file(capture):
    (capture / f"{TASK_LOG}.done").unlink()
    os.truncate(capture / TASK_LOG, 300)
    assert "44 bytes into a record" in anyprof("export", capture, code=6).stderr
    assert len(outputs.summary(capture, "op_summary")) == 2


def test_records_after_garbage_are_kept(capture):
    data = (capture / TASK_LOG).read_bytes()
    (capture / TASK_LOG).write_bytes(data[:128] + b"\xff" * 13 + data[128:])
    assert "13 bytes are not records, the first at byte 128" in anyprof("export", capture, code=6).stderr
    assert len(outputs.summary(capture, "op_summary")) == 4


@pytest.mark.parametrize("lost", ["device_0/data", "device_0", "host/data", "device_0/end_info.0", TASK_LOG])
def test_what_is_missing_is_named(capture, lost):
    subprocess.run(["rm", "-r", capture / lost], check=True)
    result = as_json("export", capture, code=6)
    assert result["partial"] and any(lost.removesuffix(".0") in item["path"] for item in result["damage"])
    assert_whole_outputs(capture)


def test_a_capture_that_never_stopped_needs_partial(capture):
    (capture / "device_0" / "end_info.0").unlink()
    assert "--partial" in anyprof(capture, code=4).stderr
    assert as_json(capture, "--partial", code=6)["devices"][0]["op_count"] == 4


def test_one_unusable_capture_does_not_stop_the_others(capture, tmp_path):
    RawCapture(chip=9).write(tmp_path / "PROF_0")
    assert "PROF_0: left out" in anyprof("export", tmp_path, code=6).stderr
    assert len(outputs.summary(capture, "op_summary")) == 4


def test_deep_nesting_is_refused(capture):
    (capture / "host" / "sample.json").write_text("[" * 1_000_000)
    assert "host/sample.json: byte 129: nested" in anyprof("export", capture, code=6).stderr


def test_a_full_disk_leaves_nothing(capture):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = outputs.contents(capture)
    assert ".db: cannot write" in anyprof("export", capture, code=1, preexec_fn=limit).stderr
    assert outputs.contents(capture) == before


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_kill_leaves_no_half_written_output(tmp_path, number):
    generate("synth_msprof.py", tmp_path / "c", "--iterations", 3000)
    start = time.monotonic()
    whole = outputs.contents(export(tmp_path / "c"))
    seconds = time.monotonic() - start

    for tenth in range(10):
        folder = tmp_path / str(tenth)
        process = subprocess.Popen([*COMMAND, "export", tmp_path / "c", "-o", folder], stdout=subprocess.DEVNULL)
        time.sleep(seconds * tenth / 10)
        process.send_signal(number)
        process.wait()

        for name, data in outputs.contents(folder).items():
            is_hidden = name.rsplit("/")[-1].startswith(".")  # where the system has no unnamed files
            assert (is_hidden and number == signal.SIGKILL) or data == whole[name]


@pytest.mark.parametrize(
    "name",
    [
        "eager-level1",
        "collectives-level1",
        "user-ranges-9.1",
        "graph-910b",
        "graph-910a",
        "wraps",
        "samplers-910b",
        "samplers-310p",
        "captured-level1",
        "mc2",
        "950-level1",
    ],
)
def test_fuzzed_captures_give_whole_outputs_or_an_error(tmp_path, name):
    capture, folder = SCENARIOS[name]().write(tmp_path / "c"), tmp_path / "out"
    for _ in corruptions(capture):
        if anyprof("export", capture, "-o", folder, code=(0, 4, 6), timeout=20).returncode != 4:
            assert_whole_outputs(folder)
            shutil.rmtree(folder)
        anyprof("report", capture, "--partial", code=(0, 4, 6))
        anyprof("sql", capture, "SELECT sum(value) FROM op_metrics", "--partial", code=(0, 4, 6))
