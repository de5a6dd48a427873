"""Profiles with very many of one thing give right answers in bounded memory. `./dev bench growth` times them."""

import gzip

import pytest

from kineto_trace import KinetoTrace, training
from shapes import HOSTS, SHAPES, Job, write_shape
from support.formats import capped
from support.program import anyprof, as_json, query
from xspace import US, Plane, gpu, space

COUNT = 2500


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape.split("-")[0] in HOSTS])
def test_every_kernel_of_a_shape_is_counted(shape, tmp_path):
    direction = shape.split("-")[1]
    jobs = [Job(direction, COUNT, rank) for rank in range(Job(direction, COUNT).many["ranks"])]
    launches = [launch for job in jobs for *_, launches in job.steps() for launch in launches]
    lengths = [launch.length for launch in launches if not launch.is_collective]

    folder = write_shape(shape, COUNT, tmp_path / "run")
    totals = "SELECT count(*), sum(dur_ps) FROM ops WHERE kind = 'compute'"
    assert query(folder, totals) == [(len(lengths), sum(lengths) * US)]
    report = as_json("report", folder, "--top", COUNT)
    assert sum(op["count"] for op in report["top_ops"] if op["kind"] == "compute") == len(lengths)


def test_many_threads_fit_in_little_memory(tmp_path):
    trace = KinetoTrace()
    for thread in range(20_000):
        trace.host("user_annotation", f"ProfilerStep#{thread % 2}", 10 * thread, 10 * thread + 9, thread)
    trace.launch(1, "gemm", 2, 5, 0)
    assert "gemm" in capped("report", trace.write(tmp_path / "trace.json")).stdout


def test_many_planes_fit_in_little_memory(tmp_path):
    device, others = gpu(0), [Plane(f"/custom:{number}", number + 1) for number in range(10_000)]
    for plane in (device, *others):
        plane.add("Stream #1(Compute)", "gemm", US, US)
    (tmp_path / "vm.xplane.pb").write_bytes(space(device, *others))
    assert "gemm" in capped("report", tmp_path / "vm.xplane.pb").stdout


@pytest.mark.parametrize("offset", [0, 2, 5, 7, 29, 31])
def test_a_page_of_events_is_cut_from_many_lines(offset, tmp_path):
    device = gpu(0)
    for number in range(30):
        device.add(f"Stream #{number // 3}", f"kernel_{number}", number * US, US)
    (tmp_path / "vm.xplane.pb").write_bytes(space(device))

    page = as_json("list_xplane_events", tmp_path, f"--offset={offset}", "--max_events=4")
    assert [event["event"] for event in page["events"]] == [f"kernel_{n}" for n in range(30)][offset : offset + 4]
    assert (page["total_matched"], page["truncated"]) == (30, offset + 4 < 30)


def test_a_hundred_million_empty_planes_are_refused(tmp_path):
    (tmp_path / "vm.xplane.pb.gz").write_bytes(gzip.compress(space(gpu(0))) + gzip.compress(b"\x0a\x00" * 10**6) * 100)
    assert "over 1000000 planes" in capped("report", tmp_path / "vm.xplane.pb.gz", code=4).stderr


def test_too_many_devices_are_refused_and_leave_no_rows(tmp_path):
    trace = KinetoTrace(rank=0)
    for device in range(4097):
        trace.launch(10 * device, "crowded", 10 * device + 2, 10 * device + 5, device=device)
        trace.events[-1]["pid"] = 1000 + device

    crowded = trace.write(tmp_path / "run" / "a.pt.trace.json")
    assert "4097 devices, and the limit for one capture is 4096" in anyprof("report", crowded, code=4).stderr
    training(rank=1).write(tmp_path / "run" / "b.pt.trace.json")
    found = query(tmp_path / "run", "SELECT count(DISTINCT device_id), sum(name = 'crowded') FROM ops", code=6)
    assert found == [(1, 0)]


def test_ranks_whose_clocks_lie_weeks_apart_merge_without_overflow(tmp_path):
    """Each trace reaches the end of the model's range of times, and the second is moved further still."""
    day_us = 86_400 * 10**6
    for rank in range(2):
        trace = training(rank=rank, world=2, base_ns=1_780_000_000 * 10**9 + rank * 25 * day_us * 1000)
        trace.launch(200 * day_us, "late", 200 * day_us + 5, 200 * day_us + 9)
        trace.write(tmp_path / "run" / f"rank{rank}.pt.trace.json")

    devices = as_json("report", tmp_path / "run", code=(0, 6))["devices"]
    assert [device["rank"] for device in devices] == [0, 1]
    assert devices[0]["compute_ms"] == devices[1]["compute_ms"] > 0
