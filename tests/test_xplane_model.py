"""XPlane profiles in the model, held against XProf's recorded figures and JAX's own rendering."""

import gzip
import json
import lzma
import re
from collections import Counter

import pytest

from support.program import anyprof, as_json, query
from xplane_cases import write_run
from xspace import US, Plane, gpu, space, tpu


def xprof_said(corpus, name, command):
    replies = json.loads(lzma.decompress((corpus / "xplane-expected" / f"{name}.json.xz").read_bytes()))
    return json.loads(replies[f"cli {command}"]["text"])


@pytest.mark.parametrize("name", ["own-h200-jax-train", "own-h200-jax-train-stalled", "own-cpu-tf219-tfdata-steps"])
def test_steps_are_xprofs(corpus, name):
    steps = query(corpus / "xplane" / name, "SELECT dur_ps / 1e9 FROM steps ORDER BY start_ps")
    theirs = xprof_said(corpus, name, "get_step_trace")["step_breakdown"]
    assert [length for (length,) in steps] == pytest.approx([step["step_time_ms"] for step in theirs], abs=1e-4)


@pytest.mark.parametrize("name", ["own-h200-jax-train", "rocm-mi300-jax-conv-8gpu", "tpu-v6e1-torchxla-cnn-train"])
def test_each_instruction_has_xprofs_runs_and_time(corpus, name):
    sql = "SELECT instruction, count(*), sum(dur_ps) / 1e6 FROM ops WHERE instruction IS NOT NULL GROUP BY 1"
    ours = {instruction: (runs, total) for instruction, runs, total in query(corpus / "xplane" / name, sql)}
    runs, totals = Counter(), Counter()
    for row in xprof_said(corpus, name, "get_hlo_stats --limit=100000"):
        runs[row["op_name"]] += row["occurrences"]
        totals[row["op_name"]] += row["total_time_us"]

    del runs["IDLE"]
    assert len(runs) > 2
    assert {name: ours[name] for name in runs} == {
        name: (runs[name], pytest.approx(totals[name], rel=1e-3, abs=0.01)) for name in runs
    }


def test_slices_are_those_of_jaxs_own_trace(corpus):
    folder = corpus / "xplane" / "own-h200-jax-train"
    events = json.loads(gzip.decompress((folder / "vm.trace.json.gz").read_bytes()))["traceEvents"]
    theirs = Counter(
        (round(event["ts"] * 1000), round(event["dur"] * 1000)) for event in events if event.get("ph") == "X"
    )
    sql = "SELECT start_ps / 1000, dur_ps / 1000 FROM slices s JOIN tracks t ON t.id = track_id "
    sql += "WHERE t.kind != 'summary' AND s.name != 'ThreadpoolListener::Region'"
    assert Counter(query(folder / "vm.xplane.pb", sql)) == theirs


def test_a_kernel_leads_to_its_launch_instruction_and_operands(corpus):
    run = corpus / "xplane" / "own-h200-jax-train"
    sql = "SELECT DISTINCT s.start_ps <= o.start_ps FROM ops o LEFT JOIN slices s ON s.id = launch_id"
    assert query(run, sql) == [(1,)]

    operands = """SELECT made.name FROM hlo_operands JOIN hlo_instructions made ON made.id = operand_id
                  WHERE instruction_id = i.id ORDER BY position"""
    sql = f"""SELECT DISTINCT i.expression, i.op_name, o.scope, (SELECT group_concat(name, ' ') FROM ({operands}))
              FROM ops o JOIN hlo_instructions i ON i.module = o.module AND i.name = o.instruction
              WHERE i.opcode = 'fusion'"""
    rows = query(run, sql)
    assert len(rows) > 100
    for expression, op_name, scope, operands in rows:
        assert re.findall(r" %([^,)]+)[,)]", expression.partition(" fusion(")[2]) == (operands or "").split()
        assert (op_name or "").startswith(scope or "")


def test_a_built_gpu_job(tmp_path):
    run = write_run("gpu_tensorflow", tmp_path / "run")
    assert query(run, "SELECT number, vendor, cores FROM devices") == [(0, "Nvidia", 108), (1, "Nvidia", 108)]
    assert query(run, "SELECT kind, count(*) FROM ops GROUP BY 1") == [
        ("communication", 8),
        ("compute", 24),
        ("transfer", 16),
    ]
    assert query(run, "SELECT DISTINCT type, scope FROM ops WHERE name = 'wgrad'") == [
        ("Conv2DBackpropFilter", "gradient_tape/model/conv")
    ]
    assert query(run, "SELECT number FROM steps WHERE device_id = 1") == [(0,), (1,), (2,), (3,)]
    assert [device["peak_memory_bytes"] for device in as_json("report", run)["devices"]] == [9000 * 48, None]


def test_a_built_tpu_job(tmp_path):
    run = write_run("tpu_steps", tmp_path / "run")
    kinds = dict(query(run, "SELECT name, kind FROM ops"))
    assert [kinds[name] for name in ("fusion.1", "all-reduce.3", "infeed.8", "while.10")] == [
        "compute",
        "communication",
        "transfer",
        "control",
    ]
    assert query(run, "SELECT DISTINCT flops, bytes, source FROM ops WHERE name = 'fusion.1'") == [
        (10**6, 4608, "model.py:12")
    ]
    assert query(run, "SELECT DISTINCT s.name FROM ops JOIN slices s ON s.id = launch_id") == [("DoEnqueueProgram",)]
    assert query(run, "SELECT number FROM steps WHERE device_id = 0") == [(40,), (41,), (42,), (43,), (44,)]
    assert query(run, "SELECT max(value) FROM counters c JOIN tracks t ON t.id = track_id WHERE name = 'Power'") == [
        (105.25,)
    ]


def test_an_unused_gpu_does_not_hide_the_work_of_the_cpu(corpus):
    assert query(corpus / "xplane" / "own-cpu-jax-sharded", "SELECT name, number FROM devices") == [
        ("CPU", n) for n in range(4)
    ]


@pytest.mark.parametrize("is_absolute", [False, True])
def test_hosts_share_one_clock(tmp_path, is_absolute):
    for name, start_ns in (("a", 1_800_000_000 * 10**9), ("b", 1_800_000_000 * 10**9 + 5000)):
        device = gpu(0)
        device.line("Stream #1", start_ns=start_ns * is_absolute)
        device.add("Stream #1", "k", 2 * US, US)
        task = [] if is_absolute else [Plane("Task Environment", profile_start_time=start_ns)]
        (tmp_path / f"{name}.xplane.pb").write_bytes(space(device, *task))
    assert query(tmp_path, "SELECT start_ps FROM ops") == [(2 * US,), (7 * US,)]
    assert "2 hosts" in anyprof("check", tmp_path).stdout


def test_negative_work_is_unknown(tmp_path):
    core = tpu(0)
    for number, (name, amount) in enumerate({"negative": -5, "plain": 5}.items()):
        core.add("XLA Ops", core.kind(name, flops=amount, bytes_accessed=amount), number * US, US)
    (tmp_path / "vm.xplane.pb").write_bytes(space(core))
    assert query("vm.xplane.pb", "SELECT flops, bytes FROM ops ORDER BY start_ps") == [(None, None), (5, 5)]
