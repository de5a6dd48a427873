"""Captures whose raw data is gone: their databases and CSV files give the figures that the raw data gave."""

import os
import re
import shutil
from decimal import Decimal

import pytest

from framework_scenarios import FRAMEWORK_SCENARIOS
from scenarios import SCENARIOS
from support import outputs, saving
from support.compare_framework import FOLDER
from support.damage import corruptions, files_of
from support.program import ROOT, anyprof, as_json, export, generate, query

FROM_DATABASE = [
    "SELECT format, host, rank, start_ps, end_ps FROM captures",
    "SELECT type, kind, start_ps, end_ps, bytes, flops, comm_group, input_shapes, output_types FROM ops",
    "SELECT o.start_ps, s.name, s.start_ps AS launch_ps FROM ops o JOIN slices s ON s.id = o.launch_id",
    "SELECT t.name AS track, s.category, s.start_ps, s.end_ps FROM slices s JOIN tracks t ON t.id = s.track_id",
    "SELECT a.name, b.start_ps FROM flows JOIN slices a ON a.id = from_slice_id JOIN slices b ON b.id = to_slice_id",
    "SELECT number, start_ps, end_ps FROM steps",
    "SELECT pool, time_ps, change_bytes, allocated_bytes, reserved_bytes FROM memory",
    "SELECT o.start_ps, m.name, round(m.value, 6) FROM op_metrics m JOIN ops o ON o.id = m.op_id",
]
FROM_CSV = [
    "SELECT name, type, kind, dur_ps, input_shapes FROM ops WHERE kind != 'control'",
    "SELECT number, dur_ps FROM steps",
    "SELECT pool, change_bytes, allocated_bytes, reserved_bytes FROM memory WHERE pool != 'device'",
]


def figures(path, **options):
    report = as_json(path, "--top", 999, **options)
    unstored = ("capture", "name", "host")
    devices = [{key: value for key, value in device.items() if key not in unstored} for device in report["devices"]]

    # Tables round the counters behind the roofline, and have no host timeline to tell scopes.
    unstored = ("roofline_percent", "scope", "source")
    ops = [{key: value for key, value in op.items() if key not in unstored} for op in report["top_ops"]]
    return devices, sorted(ops, key=str)


def assert_same_answers(raw, stored, queries):
    assert figures(stored) == figures(raw)
    for sql in queries:
        assert sorted(query(stored, sql), key=str) == sorted(query(raw, sql), key=str), sql


@pytest.mark.parametrize("kind", ["db", "csv"])
@pytest.mark.parametrize("flags", ["--level 0", "--stacks --memory", "--ranks 3 --slow-rank 1 --slow-cause host"])
def test_a_job_and_its_parse(tmp_path, flags, kind):
    generate("synth_torch_npu.py", tmp_path / "raw", "--steps", 3, "--layers", 2, *flags.split())
    queries = FROM_DATABASE if kind == "db" else FROM_CSV
    assert_same_answers(tmp_path / "raw", export(tmp_path / "raw", "--format", kind), queries)


@pytest.mark.parametrize("name", FRAMEWORK_SCENARIOS)
def test_a_framework_scenario_and_its_parse(tmp_path, name):
    raw = FRAMEWORK_SCENARIOS[name]().write(tmp_path / name)
    assert_same_answers(raw, export(raw), FROM_DATABASE if name.endswith("_pt") else [])


@pytest.mark.parametrize("name", ["queue_ascend_pt", "no-queue_ascend_pt", "no-steps_ascend_pt", "level0_ascend_pt"])
def test_a_framework_scenario_and_its_tables(tmp_path, name):
    raw = FRAMEWORK_SCENARIOS[name]().write(tmp_path / name)
    assert_same_answers(raw, export(raw, "--format", "csv"), FROM_CSV)


@pytest.mark.parametrize("name", ["910b-db-only-2026", "910b-pypto-aicpu-2026", "910b-torch-matmul-2026"])
def test_a_real_capture_and_msprofs_results(corpus, name):
    (raw,) = (corpus / "ascend" / name).glob("PROF_*")
    assert_same_answers(raw, export(raw), FROM_DATABASE)

    (device,), _ = figures(raw)
    for results in (corpus / "ascend-expected" / name, *(corpus / "ascend-expected" / name).glob("mindstudio*")):
        assert figures(results)[0] == [pytest.approx(device, abs=2e-6)]  # msprof's times are within a nanosecond


@pytest.mark.parametrize(
    "name",
    [
        "collectives-level1",
        "user-ranges-9.1",
        "graph-910b",
        "captured-level1",
        "mc2",
        "950-level1",
        "wraps",
        "chip5-ArithmeticUtilization",
    ],
)
def test_a_scenario_and_its_export(tmp_path, name):
    raw = SCENARIOS[name]().write(tmp_path / "c")
    assert_same_answers(raw, export(raw), FROM_DATABASE)


@pytest.mark.parametrize("name", ["eager-level1", "graph-910b", "captured-level1", "chip7-Memory", "950-level1"])
def test_counters_in_msprofs_own_database_belong_to_their_operators(tmp_path, name):
    """Its rows go metric by metric, and those of an export task by task."""
    raw = SCENARIOS[name]().write(tmp_path / "c")
    (database,) = ROOT.glob(f"tests/references/{name}/*.db.gz")
    sql = "SELECT start_ps / 1000000, m.name, value FROM op_metrics m JOIN ops ON ops.id = op_id ORDER BY 1, 2"
    found, expected = query(database, sql), query(export(raw, "--format", "db"), sql)
    assert [row[:2] for row in found] == [row[:2] for row in expected] != []
    assert [row[2] for row in found] == pytest.approx([row[2] for row in expected], rel=1e-4)


def test_counters_in_a_real_database_equal_the_raw_datas(corpus):
    (raw,) = (corpus / "ascend" / "910b-db-only-2026").iterdir()
    sql = "SELECT value FROM op_metrics m JOIN ops ON ops.id = op_id ORDER BY start_ps, m.name"
    found, expected = ([value for (value,) in query(path, sql)] for path in (next(raw.glob("*.db")), raw))
    assert len(found) > 5000 and found == pytest.approx(expected, rel=1e-3)


def test_slices_of_the_newest_export_are_read(tmp_path):
    raw = tmp_path / "raw"
    generate("synth_msprof.py", raw, "--iterations", 40)
    folder = export(raw, "--format", "csv", "--slice-rows", 17)
    anyprof("export", raw, "-o", folder, "--format", "csv", "--slice-rows", 50)
    assert figures(folder) == figures(raw)

    for path in folder.rglob("op_summary_slice_1_*"):
        path.unlink()
    assert "slice 1 before it is missing" in anyprof(folder, code=6).stderr


PARSED = ["pt-cann91-both-layers", "pt-text-level0-2rank", "pt-text-level1-2rank", "pt-pipeline-4rank"]


@pytest.mark.parametrize("name", PARSED)
def test_real_parses_give_their_step_trace_time(corpus, name):
    """The vendor rounds each kernel's start and length apart, and step_trace_time.csv was summed before that."""
    for rank in (corpus / "ascend" / f"parsed-{name}").iterdir():
        steps = outputs.read_rows(rank / FOLDER / "step_trace_time.csv")
        (device,) = as_json(rank)["devices"]
        assert device["steps"]["count"] == len(steps)

        parts = {
            "compute_ms": "Computing",
            "exposed_communication_ms": "Communication(Not Overlapped)",
            "idle_ms": "Free",
        }
        for key, column in parts.items():
            mean_ms = sum(float(step[column]) for step in steps) / len(steps) / 1000
            assert device["steps"][key] == pytest.approx(mean_ms, abs=0.001), (rank.name, key)


def test_a_real_database_gives_its_analysis(corpus):
    for rank in (corpus / "ascend" / "parsed-pt-db-level1-2rank").iterdir():
        db = outputs.open_database(rank / FOLDER / "analysis.db")
        expected = db.execute("SELECT computing, communication_not_overlapped FROM StepTraceTime").fetchone()
        steps = as_json(rank)["devices"][0]["steps"]
        assert (steps["compute_ms"] * 1000, steps["exposed_communication_ms"] * 1000) == pytest.approx(
            expected, abs=0.01
        )


def test_a_real_bare_output_folder(corpus):
    folder = corpus / "ascend" / "parsed-msprof-cann85-matmul"
    (row,) = outputs.summary(folder, "op_summary")
    sql = "SELECT dur_ps, value FROM ops JOIN op_metrics m ON op_id = ops.id WHERE m.name = 'aic_total_cycles'"
    assert query(folder / outputs.TEXT_FOLDER, sql) == [
        (Decimal(row["Task Duration(us)"]) * 10**6, int(row["aic_total_cycles"]))
    ]


@pytest.fixture
def parsed(tmp_path):
    return export(FRAMEWORK_SCENARIOS["queue_ascend_pt"]().write(tmp_path / "c"))


@pytest.mark.parametrize("name", ["kernel_details.csv", "ascend_pytorch_profiler_2.db"])
def test_one_file_under_any_name(parsed, tmp_path, name):
    shutil.copy(parsed / FOLDER / name, tmp_path / "结果 (1)")
    sql = "SELECT name, dur_ps FROM ops WHERE kind = 'compute'"
    assert query(tmp_path / "结果 (1)", sql) == query(parsed, sql) != []


@pytest.mark.parametrize("save", [saving.gzipped, saving.through_windows])
def test_results_as_users_save_them(parsed, save):
    if save is saving.through_windows:
        for path in parsed.rglob("*.db"):
            path.unlink()

    expected = figures(parsed)
    for path in files_of(parsed):
        save(path)
    assert figures(parsed) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(",", ";", "row 1: no column"), (r"175\d{13}\.\d+\t", "1.75E+15", "row 2: .* a spreadsheet has rounded it")],
)
def test_a_table_that_a_spreadsheet_spoiled_is_refused(parsed, old, new, cause):
    path = parsed / FOLDER / "kernel_details.csv"
    path.write_text(re.sub(old, new, path.read_text()))
    assert re.search(cause, anyprof(path, code=4).stderr)


def test_a_table_with_a_mac_spreadsheet_s_line_ends(parsed):
    path = parsed / FOLDER / "kernel_details.csv"
    expected = figures(path)
    path.write_bytes(path.read_bytes().replace(b"\r\n", b"\r"))
    assert figures(path) == expected


def test_a_cut_database_gives_way_to_the_tables(parsed):
    expected = figures(parsed)
    os.truncate(parsed / FOLDER / "ascend_pytorch_profiler_2.db", 5000)
    assert figures(parsed, code=6) == expected


def test_a_cut_table_keeps_its_whole_rows(parsed):
    path = parsed / FOLDER / "kernel_details.csv"
    os.truncate(path, path.stat().st_size - 60)
    assert "row 11: cut short" in anyprof(path, code=6).stderr
    assert query(path, "SELECT count(*) FROM ops", code=6) == [(9,)]


def test_results_cannot_be_exported_again(parsed):
    assert "no raw data" in anyprof("export", parsed / FOLDER, code=4).stderr


@pytest.mark.parametrize("kind", ["db", "csv"])
def test_fuzzed_results_give_an_answer_or_an_error(tmp_path, kind):
    folder = export(FRAMEWORK_SCENARIOS["queue_ascend_pt"]().write(tmp_path / "c"), "--format", kind)
    for _ in corruptions(folder / FOLDER):
        as_json("report", folder, code=(0, 4, 6), timeout=20)
        anyprof("sql", folder, "SELECT sum(value) FROM op_metrics", code=(0, 4, 6))
        as_json("check", folder, code=(0, 6))
