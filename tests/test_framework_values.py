"""The parse where the vendors are wrong or silent, its options, and damaged captures."""

import json
import os
import resource
import shutil
from decimal import Decimal

import pytest

from framework_scenarios import FRAMEWORK_SCENARIOS, RELEASES, TorchCapture, mindspore_job, torch_job
from raw_capture import NODE
from support import outputs, saving
from support.compare_framework import FOLDER, files_in
from support.damage import corruptions, files_of
from support.program import anyprof, as_json, export, generate, query


@pytest.fixture
def capture(tmp_path):
    return torch_job().write(tmp_path / "ranks" / "a_ascend_pt")


def rows(folder, name):
    return outputs.read_rows(folder / FOLDER / name)


def results(folder):
    return outputs.contents(folder / FOLDER)


def assert_whole_outputs(folder):
    for name, path in files_in(folder).items():
        if name.endswith(".csv"):
            assert len({len(row) for row in outputs.read_csv(path)}) == 1
        elif name.endswith(".json"):
            assert outputs.read_json(path) is not None
        elif name.endswith(".db"):
            assert outputs.open_database(path).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("release", RELEASES)
def test_every_release_joins_alike(capture, tmp_path, release):
    ours, latest = export(torch_job(release=release).write(tmp_path / "old")), export(capture)
    for name in ("operator_details.csv", "kernel_details.csv", "step_trace_time.csv"):
        assert rows(ours, name) == rows(latest, name)


@pytest.mark.parametrize("queue", [True, False])
def test_the_database_connects_each_launch_to_its_operator(tmp_path, queue):
    db = outputs.open_database(
        export(torch_job(queue=queue).write(tmp_path / "c")) / FOLDER / "ascend_pytorch_profiler_2.db"
    )
    sql = """SELECT op.value, kernel.value, count(*) FROM PYTORCH_API a JOIN STRING_IDS op ON op.id = a.name
             JOIN CONNECTION_IDS c ON c.id = a.connectionId JOIN TASK t ON t.connectionId = c.connectionId
             JOIN COMPUTE_TASK_INFO i USING (globalTaskId) JOIN STRING_IDS kernel ON kernel.id = i.name GROUP BY 1, 2"""
    assert db.execute(sql).fetchall() == [("aten::add", "aclnnAdd", 2), ("aten::mm", "aclnnMatmul", 2)]


def test_every_kernel_of_a_launch_counts(tmp_path):
    c = TorchCapture(level="0")
    at = c.submit("aclnnTwo", 110, 10)
    c.cann.call(NODE, "launch", at, at + 8, "Two")
    for task in (0, 1):
        c.cann.launch(at + 2 + task, 3, task, "KERNEL_AICORE")
        c.cann.run(3, task, 200 + 20 * task, 210 + 22 * task)
    c.operator("aten::two", 100, 130)
    assert rows(export(c.write(tmp_path / "c")), "operator_details.csv")[0]["Device Self Duration(us)"] == "22.0"


def test_stage_is_exact_and_leaves_out_receives(capture):
    """Step 1 runs from its matmul at 2044 us until the next step's at 4044. Its receive takes 16.46 us."""
    row = rows(export(capture), "step_trace_time.csv")[0]
    assert (row["Bubble"], row["Stage"], row["Preparing"]) == ("16.46", "1983.54", "44.0")


def test_mindspore_has_a_stage(tmp_path):
    row = rows(export(mindspore_job().write(tmp_path / "c")), "step_trace_time.csv")[0]
    assert Decimal(row["Stage"]) == 2000


def test_metadata_is_the_jobs_own(capture, monkeypatch):
    monkeypatch.setenv("HCCL_ALGO", "of the parse")
    (capture / "profiler_metadata.json").write_text('{"ENV_VARIABLES": {"HCCL_ALGO": "of the job"}}')
    db = outputs.open_database(export(capture) / FOLDER / "ascend_pytorch_profiler_2.db")
    assert db.execute("SELECT value FROM META_DATA WHERE name = 'ENV_VARIABLES'").fetchall() == [
        ('{"HCCL_ALGO": "of the job"}',)
    ]


def test_a_name_stays_text(tmp_path):
    c = TorchCapture(on_device=False)
    c.operator('=cmd|"a",算子', 1, 2, stack="x.py(1): f;\\n")
    folder = export(c.write(tmp_path / "c"))
    assert rows(folder, "operator_details.csv")[0]["Name"] == '\'=cmd|"a",算子'
    assert outputs.read_json(folder / FOLDER / "trace_view.json")[-1]["args"]["Call stack"] == "x.py(1): f;\r\n\\n"


def test_in_place_changes_no_raw_data(capture):
    before = outputs.contents(capture)
    anyprof("export", capture.parent)
    assert outputs.contents(capture) == before | {f"{FOLDER}/{n}": d for n, d in results(export(capture)).items()}


def test_formats_override_the_export_type(tmp_path):
    capture = torch_job(export_type="db").write(tmp_path / "c")
    assert {name.rsplit(".")[-1] for name in results(export(capture, "--format", "csv"))} == {"csv", "done"}
    assert "trace_view.json" in results(export(capture, "--type", "text"))


def test_msprof_takes_the_cann_part(capture):
    anyprof("msprof", "--export=on", f"--output={capture.parent}")
    anyprof("msprof", "--analyze=on", f"--output={capture}", "--rule=communication")
    (cann,) = capture.glob("PROF_*")
    assert len(outputs.summary(cann, "op_summary")) == 10 and not (capture / FOLDER).exists()
    assert sorted(path.name for path in (cann / "analyze").iterdir()) == [
        "communication.json",
        "communication_analyzer.db",
    ]


def test_same_bytes_at_any_thread_count(tmp_path):
    generate("synth_torch_npu.py", tmp_path / "c", *["--ranks", 2, "--steps", 3, "--layers", 6, "--stacks", "--memory"])
    one, *others = (outputs.contents(export(tmp_path / "c", "--threads", threads)) for threads in (1, 2, 7))
    assert all(other == one for other in others)


@pytest.mark.parametrize("save", saving.WAYS)
@pytest.mark.parametrize("make", [torch_job, mindspore_job])
def test_a_capture_as_users_save_it(tmp_path, make, save):
    capture = make().write(tmp_path / "c")
    expected = results(export(capture))
    moved = saving.moved(capture, tmp_path, save)

    assert anyprof("export", moved).stderr == ""
    assert results(moved) == expected
    assert as_json("check", moved)["missing"] == []


def test_a_cut_file_keeps_its_whole_records(capture):
    path = capture / "FRAMEWORK" / "torch.op_range"
    count = len(query(capture, "SELECT * FROM slices WHERE category = 'cpu_op'"))
    os.truncate(path, path.stat().st_size - 1)

    assert f"{path}: cut short at byte" in anyprof("export", capture, code=6).stderr
    assert len(query(capture, "SELECT * FROM slices WHERE category = 'cpu_op'", code=6)) == count - 1
    assert_whole_outputs(capture)


@pytest.mark.parametrize(
    "lost", ["profiler_info_2.json", "FRAMEWORK", "FRAMEWORK/torch.op_mark", "PROF_*", "PROF_*/device_2/data"]
)
def test_what_is_missing_is_named(capture, lost):
    (path,) = capture.glob(lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert as_json("export", capture, code=6)["damage"]
    assert_whole_outputs(capture)


def test_one_broken_rank_does_not_stop_the_others(capture):
    broken = capture.with_name("0_ascend_pt")
    (broken / "FRAMEWORK").mkdir(parents=True)
    assert f"{broken}: left out" in anyprof("export", capture.parent, code=6).stderr
    assert rows(capture, "kernel_details.csv") and not (broken / FOLDER).exists()


def test_a_rank_that_never_stopped_is_left_out(capture):
    other = torch_job().write(capture.with_name("b_ascend_pt"))
    (other / "profiler_info_2.json").unlink()

    assert "did not stop normally" in anyprof(other, code=4).stderr
    assert as_json(other, "--partial", code=6)["devices"][0]["steps"] == as_json(capture)["devices"][0]["steps"]
    report = as_json(capture.parent, code=6)
    assert len(report["devices"]) == 1 and [item["path"] for item in report["damage"]] == [str(other)]


def test_a_failed_parse_leaves_the_earlier_one(capture):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    anyprof("export", capture)
    (capture / FOLDER / "kernel_details.csv").write_text("earlier")
    before = outputs.contents(capture)
    anyprof("export", capture, code=1, preexec_fn=limit)
    assert outputs.contents(capture) == before


@pytest.mark.parametrize("lost", ["FRAMEWORK", "PROF_*"])
def test_results_are_not_replaced_by_poorer_ones(capture, lost):
    anyprof("export", capture)
    before, report = results(capture), as_json(capture)
    shutil.rmtree(next(capture.glob(lost)))

    assert "raw data is gone" in anyprof("export", capture, code=4).stderr
    assert results(capture) == before and as_json(capture) == report


def test_the_journal_of_a_replaced_database_goes_with_it(capture):
    anyprof("export", capture)
    (capture / FOLDER / "analysis.db-wal").write_bytes(b"stale")
    anyprof("export", capture)
    assert not (capture / FOLDER / "analysis.db-wal").exists()


def test_without_ticks_records_hold_nanoseconds(tmp_path):
    capture = torch_job(on_device=False).write(tmp_path / "c")
    info = json.loads((capture / "profiler_info_2.json").read_text())
    info["start_info"]["syscnt_enable"] = False
    (capture / "profiler_info_2.json").write_text(json.dumps(info))
    assert query(capture, "SELECT DISTINCT dur_ps FROM slices WHERE name = 'aten::mm'") == [(2900 * 1000,)]


@pytest.mark.parametrize("name", ["queue_ascend_pt", "no-queue_ascend_pt", "host-only_ascend_pt", "steps_ascend_ms"])
@pytest.mark.parametrize("part", [".", "FRAMEWORK"])
def test_fuzzed_captures_give_whole_outputs_or_an_error(tmp_path, name, part):
    capture, folder = FRAMEWORK_SCENARIOS[name]().write(tmp_path / name), tmp_path / "out"
    assert files_of(capture / part)
    for _ in corruptions(capture / part):
        if anyprof("export", capture, "-o", folder, code=(0, 4, 6), timeout=20).returncode != 4:
            assert_whole_outputs(folder)
            shutil.rmtree(folder)
        anyprof("sql", capture, "SELECT count(*) FROM slices", code=(0, 4, 6))
        as_json("check", capture, code=5)
