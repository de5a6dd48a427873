"""Samplers beyond their exports, which test_msprof_reference.py holds against msprof's."""

import json
import os
import struct
from collections import Counter

import pytest

from raw_capture import WALL_US, RawCapture
from samplers import Samplers
from scenarios import SCENARIOS
from support import outputs
from support.program import ROOT, anyprof, export

NAME = "samplers-910b"
REFERENCE = ROOT / "tests" / "references" / NAME


@pytest.fixture
def capture(tmp_path):
    return SCENARIOS[NAME]().write(tmp_path / "PROF_1")


def query(capture, sql):
    return [line.split(",") for line in anyprof("sql", capture, sql, "--csv").stdout.splitlines()[1:]]


def test_the_model_has_every_counter_of_msprofs_timeline(capture):
    events = outputs.timeline(REFERENCE)
    others = {
        e["pid"] for e in events if e["name"] == "process_name" and e["args"]["name"] in ("NPU MEM", "AI Core Freq")
    }
    expected = [
        float(value)
        for e in events
        if e["ph"] == "C" and e["pid"] not in others
        for key, value in e["args"].items()
        if (e["name"], key) != ("PCIe_nonpost_latency", "Rx")  # always 0
    ]

    rows = query(
        capture, "SELECT t.name, value FROM counters JOIN tracks t ON t.id = track_id WHERE t.name NOT LIKE 'AI Core%'"
    )
    assert sorted(float(value) for _, value in rows) == pytest.approx(sorted(expected), rel=1e-9)

    counts = Counter(name for name, _ in rows)
    assert counts["HBM 3 write (MB/s)"] == sum(e["name"] == "HBM 3/Write" for e in events) == 14
    assert counts["Host CPUs (%)"] == sum(e["name"] == "CPU Avg" for e in events) == 5


def test_the_model_has_the_graph_engines_memory(capture):
    records = [row for row in outputs.summary(REFERENCE, "memory_record") if row["Device_id"] == "3"]
    expected = [row["Total Allocated(KB)"] for row in records if float(row["Timestamp(us)"]) >= WALL_US]
    rows = query(capture, "SELECT allocated_bytes / 1024.0 FROM memory WHERE pool = 'graph'")
    assert [float(kb) for (kb,) in rows] == pytest.approx([float(kb) for kb in expected], abs=0.001)


def test_a_samplers_track_can_be_chosen(capture, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"json_process": {"hbm": True, "acc_pmu": True, "nic": False}}))
    anyprof("export", capture, "--reports", tmp_path / "r.json")
    assert {e["args"]["name"] for e in outputs.timeline(capture) if e["name"] == "process_name"} == {"HBM", "Acc PMU"}


def test_a_line_that_is_no_sample_is_named_and_the_rest_kept(capture):
    path = capture / "device_0/data/nic.data.0.slice_0"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:3], "123: broken\n", *lines[3:]]))

    assert f"{path}: line 4," in anyprof("export", capture, code=6).stderr
    sql = "SELECT * FROM NIC ORDER BY 1, 2"
    assert outputs.database(capture).execute(sql).fetchall() == outputs.database(REFERENCE).execute(sql).fetchall()


def test_a_cut_sampler_keeps_its_whole_records(capture):
    os.truncate(capture / "device_0/data/hbm.data.0.slice_0", 24 * 20 + 5)
    assert "hbm.data.0.slice_0: cut short" in anyprof("export", capture, code=6).stderr
    assert outputs.database(capture).execute("SELECT count(*) FROM HBM WHERE deviceId = 0").fetchone() == (20,)


def test_slices_may_cut_through_records_and_lines(tmp_path):
    whole, cut = (SCENARIOS[NAME]().write(tmp_path / str(size), size) for size in (1 << 30, 1000))
    assert outputs.contents(export(cut) / outputs.TEXT_FOLDER) == outputs.contents(export(whole) / outputs.TEXT_FOLDER)


def test_counts_past_32_bits_are_kept(tmp_path):
    c = RawCapture()
    Samplers(c, 1).add("nic", f"{c.device_uptime_ns + 1000}: 100 1 1 1 {5 << 32} 0 0 1 1 1 1 0 0 0\n")
    Samplers(c, 1).add("pcie", struct.pack("<Q4x21I", c.device_uptime_ns + 1000, *[20_000] * 21))
    db = outputs.database(export(c.write(tmp_path / "PROF_1")))
    assert db.execute("SELECT rxBytes, txPostAvg FROM NIC, PCIE").fetchall() == [(5 << 32, 20_000 * 10**6)]


@pytest.mark.parametrize(
    ("setting", "file"),
    [
        ("llc_profiling", "llc"),
        ("qosEvents", "qos"),
        ("l2CacheTaskProfilingEvents", "l2_cache"),
        ("host_disk_freq", "host_disk"),
    ],
)
def test_a_sampler_without_its_setting_is_named(tmp_path, setting, file):
    c = SCENARIOS[NAME]()
    del c.sample[setting]
    lines = anyprof("export", c.write(tmp_path / "PROF_1")).stderr.splitlines()
    assert lines and all(f"/{file}.data" in line and setting in line for line in lines)


def test_undecoded_records_among_others_are_named(tmp_path):
    c = RawCapture()
    for kind in (0x19, 0x19, 0x1B):
        c.record("stars_soc_profile", struct.pack("<HH", kind, 0x6BD3), 64)
    c.cpu_record(3, 10, b"")
    warnings = anyprof("export", c.write(tmp_path / "PROF_1")).stderr
    assert [warnings.count(name) for name in ("its SIO records", "stars_chip_trans", "aicpu_mi")] == [1, 1, 1]
