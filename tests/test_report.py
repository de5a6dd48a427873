"""`anyprof report`, against times that the tests choose."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raw_capture import RawCapture
from scenarios import kernel_collective
from support import outputs
from support.program import anyprof, as_json


def copy(c, task, begin, end):
    c.launch(begin - 5, 4, task, "MEMCPY_ASYNC")
    c.run(4, task, begin, end, sqe=11)


def two_steps():
    """Each has 40 us of compute, 15 of exposed communication, 10 of exposed copies, and 35 idle."""
    c = RawCapture()
    for step in (1, 2):
        at = 1000 * step
        c.step_mark(at, 60000, step)
        c.operator(at - 10, "Gemm", 2, step, 40)
        kernel_collective(c, at + 10, step, "allgatherAivKernel", "KERNEL_AICORE")
        copy(c, step, at + 60, at + 75)
        c.step_mark(at + 100, 60001, step)
    return c


def test_step_time_is_split(tmp_path):
    (device,) = as_json(two_steps().write(tmp_path / "c"))["devices"]
    assert device["steps"] == {
        "count": 2, "mean_ms": 0.1, "min_ms": 0.1, "max_ms": 0.1, "gap_ms": 0.9, "compute_ms": 0.04,
        "exposed_communication_ms": 0.015, "transfer_ms": 0.01, "idle_ms": 0.035, "communication_ms": 0.025,
    }  # fmt: skip


def test_the_screen_says_the_same(tmp_path):
    lines = [" ".join(line.split()) for line in anyprof(two_steps().write(tmp_path / "c")).stdout.splitlines()]
    for start in (
        "Ascend910B",
        "Step time 550 us",
        "compute 40.0 us 7.3%",
        "exposed communication 15.0 us",
        "Gemm compute 2 80.0 us",
    ):
        assert any(line.startswith(start) for line in lines), lines


@given(st.lists(st.tuples(st.sampled_from(["compute", "copy", "collective"]), st.integers(1, 200)), max_size=12))
def test_the_split_equals_a_count_of_microseconds(tmp_path_factory, work):
    c, busy = RawCapture(), defaultdict(set)
    for task, (kind, length) in enumerate([("compute", 1), *work]):
        begin = 100 + 40 * task
        if kind == "compute":
            c.operator(begin - 30, "Op", 10 + task, task, length, delay=30)
        elif kind == "copy":
            copy(c, task, begin, begin + length)
        else:
            length = 25
            kernel_collective(c, begin - 30, task, "allgatherAivKernel", "KERNEL_AICORE")
        busy[kind] |= set(range(begin, begin + length))

    (device,) = as_json(c.write(tmp_path_factory.mktemp("c")))["devices"]
    anything = set().union(*busy.values())
    assert [
        round(device[f"{part}_ms"] * 1000) for part in ("compute", "exposed_communication", "transfer", "idle")
    ] == [
        len(busy["compute"]),
        len(busy["collective"] - busy["compute"]),
        len(busy["copy"] - busy["collective"] - busy["compute"]),
        max(anything) + 1 - min(anything) - len(anything),
    ]


@pytest.mark.parametrize("name", ["910b-db-only-2026", "910b-pypto-aicpu-2026", "910b-torch-matmul-2026"])
def test_operator_time_equals_msprof(corpus, name):
    rows = outputs.summary(corpus / "ascend-expected" / name, "op_summary")
    ops = [op for op in as_json(corpus / "ascend" / name, "--top", 99)["top_ops"] if op["kind"] == "compute"]

    # A kernel that no recorded call launched is work too, and msprof lists it in task_time only.
    listed = {(row["Stream ID"], row["Task ID"]) for row in rows}
    tasks = outputs.summary(corpus / "ascend-expected" / name, "task_time")
    others = [t for t in tasks if "KERNEL" in t["kernel_type"] and (t["stream_id"], t["task_id"]) not in listed]
    times = [row["Task Duration(us)"] for row in rows] + [task["task_time(us)"] for task in others]

    assert sum(op["count"] for op in ops) == len(times)
    assert sum(op["total_ms"] for op in ops) == pytest.approx(sum(map(float, times)) / 1000, abs=len(times) * 1e-6)


def test_many_devices_fit_one_screen(tmp_path):
    for number in range(40):
        two_steps().write(tmp_path / f"PROF_{number}")
    assert len(anyprof(tmp_path).stdout.splitlines()) <= 40
    assert len(as_json(tmp_path)["devices"]) == 40


def test_a_name_cannot_control_the_terminal(tmp_path):
    c = RawCapture()
    c.operator(100, "a\x1b[2Jb\u202e", 1, 0)
    capture = c.write(tmp_path / "c")
    for result in (anyprof(capture), anyprof("sql", capture, "SELECT name FROM ops")):
        assert "a\\x1b[2Jb" in result.stdout and not set(result.stdout) & {"\x1b", "\u202e"}
