"""Chrome traces, against times that the tests choose, PyTorch's own table, and the same runs in other formats."""

import csv
import gzip
import json
import os
import shutil
import time
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework_scenarios import torch_job
from kineto_trace import BACKWARD, GIB, KinetoTrace, training
from scenarios import SCENARIOS
from support import saving
from support.compare_framework import FOLDER
from support.damage import corruptions
from support.program import anyprof, as_json, export, generate, query

US = 10**6
ALL_SLICES = "SELECT name, start_ps, dur_ps FROM slices ORDER BY 2, 3, 1"


@pytest.fixture
def trace(tmp_path):
    return training(rank=1, world=2).write(tmp_path / "job" / "rank1.pt.trace.json")


def bare(tmp_path, events, name="trace.json"):
    (tmp_path / name).write_text(json.dumps(events))
    return tmp_path / name


def span(name, start, length, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": start, "dur": length} | more


# PyTorch


def test_capture_and_device(trace):
    assert query(trace, "SELECT format, host, rank, start_ps, end_ps, settings FROM captures") == [
        ("pytorch", "node0", 1, 0, 2000 * US, "record_shapes")
    ]
    assert query(trace, "SELECT name, vendor, number, cores FROM devices") == [("NVIDIA H200", "Nvidia", 0, 132)]


def test_kernels_know_their_operator_scope_and_source(trace):
    rows = query(
        trace,
        "SELECT o.name, type, kind, scope, source, input_shapes, l.start_ps FROM ops o "
        "JOIN slices l ON l.id = launch_id WHERE o.start_ps < 650e6 ORDER BY o.start_ps",
    )
    assert rows == [
        ("Memcpy HtoD (Pageable -> Device)", "aten::copy_", "transfer", "load_batch", "train.py:12",
         "64,32;64,32", 30 * US),
        ("gemm", "aten::mm", "compute", "forward/Linear_0", "model/mlp.py:40", "64,32;32,16", 140 * US),
        ("split_reduce", "aten::mm", "compute", "forward/Linear_0", "model/mlp.py:40", "64,32;32,16", 160 * US),
        ("reduce", "aten::sum", "compute", "forward/Linear_0/backward", "model/mlp.py:40", "64,16", 520 * US),
    ]  # fmt: skip
    assert query(trace, "SELECT count(*) FROM flows") == [(2 * 6,)]


def test_work_is_counted_once_for_each_product(trace):
    rows = query(trace, "SELECT DISTINCT name, flops, bytes, occupancy FROM ops WHERE type = 'aten::mm' ORDER BY 1")
    assert rows[0] == ("gemm", 2 * 64 * 32 * 16, 2 * (64 * 32 + 32 * 16 + 64 * 16), 25)
    assert rows[1][:3] == ("split_reduce", None, None)


def test_collectives(trace):
    assert query(trace, "SELECT DISTINCT type, comm_group, bytes, scope FROM ops WHERE kind = 'communication'") == [
        ("all_gather", "3", 2048, None)
    ]


def test_collectives_of_releases_that_do_not_describe_them(tmp_path):
    made = KinetoTrace()
    made.host("user_annotation", "nccl:all_to_all", 0, 10)
    made.events[-1]["args"] = {"Input Dims": [[100]], "Input type": ["c10::Half"]}
    made.launch(5, "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*)", 20, 30)
    made.launch(15, "ncclKernel_AllReduce_RING_LL_Sum_float(ncclWorkElem)", 30, 40)
    rows = query(made.write(tmp_path / "t.json"), "SELECT type, bytes FROM ops")
    assert rows == [("all_to_all", 200), ("all_reduce", None)]


def test_a_step_lasts_until_its_work_has_ended(trace):
    assert query(trace, "SELECT number, start_ps, end_ps FROM steps") == [(5, 0, 1000 * US), (6, 1000 * US, 2000 * US)]
    steps = as_json(trace)["devices"][0]["steps"]
    assert [steps[key] for key in ("compute_ms", "exposed_communication_ms", "transfer_ms")] == [0.3, 0.2, 0.05]


def test_steps_do_not_overlap_when_the_host_runs_ahead(tmp_path):
    made = KinetoTrace()
    for step in range(3):
        made.host("user_annotation", f"ProfilerStep#{step}", 10 * step, 10 * step + 10)
        made.launch(10 * step + 1, "gemm", 5 + 100 * step, 105 + 100 * step)
    rows = query(made.write(tmp_path / "t.json"), "SELECT start_ps / 1000000, end_ps / 1000000 FROM steps")
    assert rows == [(0, 105), (105, 205), (205, 305)]


def test_memory_of_the_device_only(trace):
    assert query(trace, "SELECT DISTINCT change_bytes, allocated_bytes, reserved_bytes FROM memory") == [
        (GIB, 3 * GIB, 4 * GIB),
        (-GIB, 2 * GIB, 4 * GIB),
    ]


def test_without_a_gpu_the_outermost_operators_are_the_work(tmp_path):
    made = KinetoTrace()
    made.operator("aten::linear", 0, 50, [[4, 4]])
    made.operator("aten::mm", 10, 40, [[4, 4], [4, 4]])
    made.host("cpu_op", "autograd::engine::evaluate_function: MmBackward0", 60, 100)
    made.operator("aten::mm", 70, 90, [[4, 4], [4, 4]])
    made.host("cpu_op", "c10d::allreduce_", 100, 105)
    made.host("user_annotation", "gloo:all_reduce", 110, 150, BACKWARD)
    made.events[-1]["args"] = {"Input Dims": [[10, 10]], "Input type": ["float"]}
    path = made.write(tmp_path / "t.json")

    assert query(path, "SELECT name FROM devices") == [("CPU",)]
    assert query(path, "SELECT type, kind, dur_ps FROM ops ORDER BY start_ps") == [
        ("aten::linear", "compute", 50 * US),
        ("aten::mm", "compute", 20 * US),
        ("all_reduce", "communication", 40 * US),
    ]
    assert query(path, "SELECT bytes, s.name FROM ops JOIN slices s ON s.id = launch_id") == [(400, "c10d::allreduce_")]


def test_whole_numbers_may_be_written_as_floats(tmp_path):
    """Every other event, so that the two spellings must meet."""

    def floated(value):
        if isinstance(value, dict):
            return {key: floated(item) for key, item in value.items()}
        return float(value) if type(value) is int else value

    plain, changed = training(), training()
    changed.events[::2] = map(floated, changed.events[::2])
    ops = "SELECT o.*, s.name AS launch FROM ops o JOIN slices s ON s.id = o.launch_id"
    for sql in (ops, "SELECT * FROM tracks", "SELECT * FROM flows"):
        assert query(changed.write(tmp_path / "a.json"), sql) == query(plain.write(tmp_path / "b.json"), sql) != []


def test_old_releases_of_pytorch(tmp_path):
    at = 1_620_000_000_000_000
    events = [
        span("aten::add", at, 20, cat="Operator", tid="7"),
        span("cudaLaunchKernel", at + 5, 2, cat="Runtime", tid="7", args={"correlation": 9}),
        span("add_kernel", at + 9, 4, cat="Kernel", pid=2, tid="stream 7", args={"device": 2, "correlation": 9}),
    ]
    rows = query(bare(tmp_path, events), "SELECT type, start_ps, number FROM ops JOIN devices d ON d.id = device_id")
    assert rows == [("aten::add", 9 * US, 2)]


def test_ranks_share_one_clock(tmp_path):
    training(rank=0, world=2, start=500).write(tmp_path / "job" / "a.json")
    training(rank=1, world=2, base_ns=1_780_000_000_000_700_000).write(tmp_path / "job" / "b.json")
    assert query(tmp_path / "job", "SELECT rank, start_ps FROM captures") == [(0, 0), (1, 200 * US)]


@pytest.mark.parametrize("name", ["own-h200-train", "own-h200-train-stacks", "own-h200-train-stalled"])
def test_totals_equal_pytorchs_own(corpus, name):
    folder = corpus / "pytorch" / name
    table = list(csv.DictReader((folder / "key_averages.csv").open()))
    operators = {row["name"]: float(row["self_device_us"]) for row in table if row["device"] == "CPU"}
    ours = dict(query(folder, "SELECT type, sum(dur_ps) / 1e6 FROM ops GROUP BY 1"))
    assert len(ours) > 20
    assert ours == pytest.approx({name: time for name, time in operators.items() if time}, abs=1e-6)

    on_device = "SELECT s.name, count(*), sum(dur_ps) / 1e6 FROM slices s JOIN tracks t ON t.id = track_id "
    kernels = {name: rest for name, *rest in query(folder, on_device + "WHERE kind = 'stream' GROUP BY 1")}
    calls = {name: rest for name, *rest in query(folder, on_device + "WHERE category LIKE 'cuda_%' GROUP BY 1")}
    for device, column, found in (("CUDA", "device_total_us", kernels), ("CPU", "cpu_total_us", calls)):
        listed = {row["name"]: [int(row["count"]), float(row[column])] for row in table if row["device"] == device}
        assert len(found) > 5
        for key, figures in found.items():
            assert figures == pytest.approx(listed[key], abs=1e-6)


def test_gloo_ranks(corpus):
    rows = query(
        corpus / "pytorch" / "own-h200-ranks-host-straggler",
        "SELECT rank, count(*), count(launch_id), min(comm_group), sum(o.dur_ps) FROM ops o "
        "JOIN devices d ON d.id = device_id JOIN captures c ON c.id = capture_id WHERE type = 'all_reduce' GROUP BY 1",
    )
    assert [row[:4] for row in rows] == [(rank, 8, 8, "0") for rank in range(4)]
    assert min(rows, key=lambda row: row[4])[0] == 2


# The same run in another format


@pytest.mark.parametrize(
    "name", ["own-h200-jax-train", "own-h200-jax-train-graphs", "own-cpu-jax-train-steps", "gpu-t4-keras-step"]
)
def test_jax_trace_agrees_with_its_xplane(corpus, name):
    folder = corpus / "xplane" / name
    (trace,) = folder.glob("*.trace.json.gz")
    assert query(folder, "SELECT format FROM captures") == [("xplane",)]
    for question in (
        "SELECT kind, name, count(*), sum(dur_ps) / 1000, count(launch_id) FROM ops GROUP BY 1, 2",
        "SELECT number, count(*) FROM steps GROUP BY 1",
    ):
        assert query(trace, question) == query(folder, question) != []


def test_tpu_trace(corpus):
    (trace,) = (corpus / "xplane" / "tpu-vllm-pallas-json-only").glob("*.gz")
    events = json.loads(gzip.decompress(trace.read_bytes()), parse_float=Decimal)["traceEvents"]
    wanted = [e for e in events if e.get("ph") == "X" and e["tid"] == 3 and "pallas_call" in e["args"].get("tf_op", "")]
    rows = query(trace.parent, "SELECT count(*), sum(dur_ps), count(source) FROM ops WHERE type = 'pallas_call'")
    assert rows == [
        (len(wanted), sum(round(e["dur"] * US) for e in wanted), sum("source" in e["args"] for e in wanted))
    ]


ASCEND_OPS = (
    "SELECT o.name, kind, o.dur_ps, l.name AS launch FROM ops o LEFT JOIN slices l ON l.id = launch_id "
    "WHERE kind IN ('compute', 'communication') ORDER BY o.start_ps, 1"
)


@pytest.mark.parametrize("name", ["eager-level1", "collectives-level1", "graph-910b"])
def test_msprof_timeline_agrees_with_the_raw_data(tmp_path, name):
    raw = SCENARIOS[name]().write(tmp_path / "raw")
    (timeline,) = export(raw, "--format", "json").glob("*/msprof_2*.json")
    for question in (ASCEND_OPS, "SELECT number, dur_ps FROM steps", "SELECT number FROM devices"):
        assert query(timeline, question) == query(timeline.parent, question) == query(raw, question)


def test_trace_view_alone_and_beside_tables(tmp_path):
    raw = torch_job().write(tmp_path / "raw_ascend_pt")
    results = export(raw) / FOLDER
    for database in results.glob("*.db"):
        database.unlink()

    host = "SELECT name, dur_ps FROM slices WHERE category IN ('cpu_op', 'step', 'gc', 'acl') ORDER BY start_ps, 1"
    for question in (ASCEND_OPS, host, "SELECT number FROM steps"):
        assert query(results / "trace_view.json", question) == query(results, question) == query(raw, question) != []


def test_timelines_of_each_iteration(corpus):
    folder = corpus / "ascend" / "parsed-910a-graph-hccl-2023"
    events = [e for path in folder.glob("*/*/timeline/msprof_*.json") for e in json.loads(path.read_text())]
    steps = sorted(
        (e["args"]["Iteration ID"], round(e["dur"] * 100)) for e in events if e.get("cat") == "Iteration Time"
    )
    assert query(folder, "SELECT number, round(dur_ps / 1e4) FROM steps ORDER BY 1") == steps

    assert query(next(folder.glob("*/*/timeline")), "SELECT count(*) FROM steps") == [(len(steps),)]

    (device,) = as_json(folder)["devices"]
    for key, name in (("compute_ms", "Computing"), ("communication_ms", "Communication")):
        vendors = sum(e["dur"] for e in events if e["name"] == name and e["ph"] == "X")
        assert device[key] == pytest.approx(vendors / 1000, rel=1e-4)


def test_a_serving_export_merges_a_capture_that_has_only_its_timeline(tmp_path):
    generate("simulate_serving.py", "--scenario", "vllm", "--requests", 4, "--out", tmp_path / "served")
    raw = SCENARIOS["collectives-level1"]().write(tmp_path / "raw")
    (timeline,) = export(raw, "--format", "json").glob("*/msprof_2*.json")
    folder = tmp_path / "served" / "PROF_000001_1_A" / timeline.parent.name
    folder.mkdir(parents=True)
    shutil.copy(timeline, folder)

    (merged,) = export(tmp_path / "served", "--format", "json").glob("chrome_tracing*.json")
    names = Counter(event["name"] for event in json.loads(merged.read_text()))
    wanted = query(raw, "SELECT name, count(*) FROM ops WHERE kind = 'communication' GROUP BY 1")
    assert wanted
    assert all(names[name] >= count for name, count in wanted)


# Finding traces


def test_copies_and_exports_do_not_count(trace):
    trace.with_name(trace.name + ".gz").write_bytes(gzip.compress(trace.read_bytes()))
    anyprof("export", trace.parent, "--format", "chrome", "-o", trace.parent)
    (trace.parent / "config.json").write_text('{"lr": 0.1}')
    assert query(trace.parent, "SELECT path FROM captures") == [(str(trace),)]


@pytest.mark.parametrize("way", [saving.gzipped, saving.through_windows, saving.through_macos])
def test_as_users_save_it(trace, tmp_path, way):
    before = query(trace, ALL_SLICES)
    folder = trace.parent.rename(tmp_path / "性能 数据")
    way((folder / trace.name).rename(folder / "my run (1).json"))
    assert query(folder, ALL_SLICES) == before
    assert query(shutil.copy(next(folder.glob("my*")), tmp_path / "unnamed"), ALL_SLICES) == before


def test_check(trace):
    report = as_json("check", trace.parent)
    assert (report["status"], report["captures"][0]["type"], report["captures"][0]["rank"]) == ("valid", "chrome", 1)
    assert "0" in " ".join(map(str, report["missing"]))

    trace.write_bytes(trace.read_bytes()[:5000])
    assert "cut off" in anyprof("check", trace, code=6).stdout
    trace.write_bytes(b"")
    assert as_json("check", trace, code=4)["status"] == "invalid"


def test_the_index_gives_the_same_answers_until_the_trace_changes(trace):
    questions = [("check", trace), ("check", trace, "--json"), ("sql", trace, "SELECT * FROM stalls, collectives")]
    whole = [anyprof(*question).stdout for question in questions]
    time.sleep(0.05)  # a file that has just changed is not indexed
    for _ in range(2):
        assert [anyprof(*question).stdout for question in questions] == whole
    assert as_json("cache")["profiles"][0]["sections"] == 4

    os.truncate(trace, 9000)
    assert all(anyprof(*question, code=6).stdout != before for question, before in zip(questions, whole, strict=True))


# The format itself


def test_other_phases(tmp_path):
    def event(phase, time, **more):
        return {"ph": phase, "pid": "app", "tid": 1, "ts": time} | more

    events = [
        event("B", 1, name="outer"), event("B", 2, name="inner"), event("E", 3), event("E", 9),
        event("b", 4, name="job", cat="io", id="0x1"), event("e", 20, name="job", cat="io", id="0x1"),
        event("i", 5, name="mark"), event("C", 6, name="queue", args={"in": 3, "out": "4.5"}),
        event("s", 2.5, name="f", cat="c", id=1), event("f", 4.5, name="f", cat="c", id=1), {},
    ]  # fmt: skip
    path = bare(tmp_path, events)
    assert query(path, "SELECT name, dur_ps / 1000000 FROM slices ORDER BY start_ps") == [
        ("outer", 8), ("inner", 1), ("job", 16), ("mark", 0)
    ]  # fmt: skip
    assert query(path, "SELECT name, value FROM counters JOIN tracks t ON t.id = track_id") == [
        ("queue (in)", 3), ("queue (out)", 4.5)
    ]  # fmt: skip
    flows = "SELECT a.name, b.name FROM flows JOIN slices a ON a.id = from_slice_id JOIN slices b ON b.id = to_slice_id"
    assert query(path, flows) == [("inner", "mark")]


def test_times_are_exact(tmp_path):
    times = ['"1736408883733616.140"', "1736408883733616.1409999999", "1736408883733617.000001", "1.736408883733618e15"]
    events = ",".join(f'{{"ph":"X","name":"a","ts":{time},"dur":0.000002}}' for time in times)
    (tmp_path / "t.json").write_text(f"[{events}]")
    rows = query(tmp_path / "t.json", "SELECT start_ps, dur_ps FROM slices")
    assert rows[:3] == [(0, 2), (1000, 2), (860001, 2)]
    assert rows[3][0] == pytest.approx(1860000, abs=256000)


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text('{}[],:"\\ a\n中'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('"\\}a'), inner, max_size=3),
)


@given(
    st.lists(st.tuples(st.text(min_size=1), VALUES), min_size=1, max_size=6),
    st.sampled_from([None, 0, 2]),
    st.booleans(),
)
def test_any_json_reads_as_python_reads_it(tmp_path, named, indent, as_ascii):
    events = [span(name, i, 1, args={"x": extra}, more=extra) for i, (name, extra) in enumerate(named)]
    document = {"before": named[0][1], "traceEvents": events, "after": named[0][1]}
    (tmp_path / "t.json").write_text(json.dumps(document, indent=indent, ensure_ascii=as_ascii))
    assert query(tmp_path / "t.json", "SELECT name FROM slices", "--bypass_cache") == [(name,) for name, _ in named]


def test_text_that_looks_like_events_across_batches(tmp_path):
    """Threads guess where events start. Here most guesses are wrong, and some events are longer than a batch."""
    decoys = [span("decoy", 0, 1)] * 40
    events = [span(f"n{i % 7}", i, 1, args={"list": decoys, "text": "}, {" * 50}) for i in range(2500)]
    events[900]["args"]["text"] = "}, {" * (5 << 18)
    events[901]["args"]["list"] = decoys * 500
    path = bare(tmp_path, events)
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(path.read_bytes(), 1))

    wanted = [(e["name"], e["ts"] * US, US) for e in events]
    assert query(path, ALL_SLICES, "--threads", 5) == query(packed, ALL_SLICES, "--threads", 1) == wanted


# Damage


def test_a_cut_keeps_every_whole_event(tmp_path):
    parts = [json.dumps(span(f'n"{i}', i, 1.5, args={"a": [1, {"b": "}"}]})) for i in range(3)]
    text = '{"traceEvents": [' + ", ".join(parts) + '], "z": 1}'
    ends = [text.index(part) + len(part) for part in parts]
    for size in range(ends[1] - 3, len(text)):
        (tmp_path / "t.json").write_text(text[:size])
        result = anyprof("sql", tmp_path / "t.json", "SELECT count(*) FROM slices", "--csv", code=6)
        assert int(result.stdout.split()[1]) == sum(end <= size for end in ends)
        assert "cut off" in result.stderr


def test_a_cut_gzip_file(tmp_path):
    packed = gzip.compress(training(steps=40).text().encode())
    (tmp_path / "t.json.gz").write_bytes(packed[: len(packed) // 2])
    report = as_json(tmp_path / "t.json.gz", code=6)
    assert report["partial"]
    assert "gzip data is cut short" in report["damage"][0]["message"]
    assert 10 < query(tmp_path / "t.json.gz", "SELECT count(*) FROM steps", code=6)[0][0] < 30


@pytest.mark.parametrize(
    "bad",
    [
        '{"ph": "X", "name": "a "quoted" name", "ts": 1}',
        '{"ph": "X", "name": "no time"}',
        '{"ph": \0\0\0}',
        '{"ph": "X", "a": [[[[[1}',
    ],
)
def test_reading_goes_on_after_a_bad_event(tmp_path, bad):
    good = json.dumps(span("good", 1, 1))
    (tmp_path / "t.json").write_text(f"[{good}, {bad}, {good}]")
    result = anyprof("sql", tmp_path / "t.json", "SELECT name FROM slices", "--csv", code=6)
    assert Counter(result.stdout.split()) == {"name": 1, "good": 2}
    assert f"byte {len(good) + 3}: 1 unreadable event" in result.stderr


def test_a_windows_path_that_kineto_did_not_escape(tmp_path):
    (tmp_path / "t.json").write_text('[{"ph": "X", "name": "C:\\Users\\me.py(1): f", "ts": 1, "dur": 1}]')
    assert query(tmp_path / "t.json", "SELECT name FROM slices") == [("C:\\Users\\me.py(1): f",)]


@pytest.mark.parametrize("kind", ["pytorch", "ascend"])
def test_fuzzed_traces_give_a_result_or_an_error(tmp_path, kind):
    folder = tmp_path / "fuzzed"
    training().write(folder / "t.json")
    if kind == "ascend":
        shutil.copy(
            export(torch_job().write(tmp_path / "raw_ascend_pt")) / FOLDER / "trace_view.json", folder / "t.json"
        )
    for _ in corruptions(folder):
        anyprof(folder, code=(0, 3, 4, 6))
        anyprof("export", folder, "--format", "perfetto", "chrome", code=(0, 3, 4, 6))


def test_steps_are_not_multiplied_by_devices_without_limit(tmp_path):
    trace = KinetoTrace()
    for number in range(1100):
        trace.host("user_annotation", f"ProfilerStep#{number}", 10 * number, 10 * number + 9)
        trace.launch(10 * number, "kernel", 10 * number + 2, 10 * number + 5, stream=number, device=number)

    counts = "SELECT (SELECT count(*) FROM steps) AS steps, count(*) AS ops FROM ops"
    result = anyprof("sql", trace.write(tmp_path / "t.json"), counts, "--json", code=6)
    assert "1100 steps on each of 1100 devices" in result.stderr
    assert json.loads(result.stdout) == [{"steps": 0, "ops": 1100}]
