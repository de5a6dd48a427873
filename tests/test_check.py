"""`anyprof check`."""

import json
import os
import shlex
import shutil

import pytest

from framework_scenarios import mindspore_job, torch_job
from scenarios import SCENARIOS
from support import outputs
from support.compare_framework import FOLDER
from support.program import anyprof, as_json, on_terminal


def add_rank(folder, rank, **options):
    capture = torch_job(**options).write(folder / f"node_{rank}_ascend_pt")
    info = json.loads((capture / "profiler_info_2.json").read_text()) | {"rank_id": rank}
    (capture / "profiler_info_2.json").unlink()
    (capture / f"profiler_info_{rank}.json").write_text(json.dumps(info))
    return capture


@pytest.fixture
def job(tmp_path):
    for rank in range(4):
        add_rank(tmp_path / "job", rank)
    anyprof("export", tmp_path / "job")
    return tmp_path / "job"


@pytest.fixture
def msprof(tmp_path):
    return SCENARIOS["wraps"]().write(tmp_path / "it's renamed")


def missing(path, *arguments, status="valid", code=0):
    report = as_json("check", path, *arguments, code=code)
    assert report["status"] == status
    return " | ".join(report["missing"])


def test_a_valid_job(job):
    report = as_json("check", job.parent)
    assert [report[key] for key in ("type", "cards", "status", "missing", "advice")] == [
        "framework",
        4,
        "valid",
        [],
        [],
    ]
    assert [capture["rank"] for capture in report["captures"]] == [0, 1, 2, 3]
    assert report["config"] == {
        "level": "Level1", "with_stack": True, "with_modules": False, "record_shapes": False, "profile_memory": True,
        "steps": 2, "export_type": ["text"],
        "analyses": ["timeline", "operators", "steps", "bandwidth", "shapes", "memory", "stacks"],
    }  # fmt: skip

    assert [line.split(":")[0] for line in anyprof("check", job).stdout.splitlines()] == [
        "Type",
        "Status",
        "Config",
        "Next",
    ]
    quiet = anyprof("check", job, "--quiet")
    assert quiet.stdout == quiet.stderr == ""


def test_in_chinese(tmp_path):
    lines = anyprof("check", add_rank(tmp_path, 0), "--lang", "zh", "--quiet", code=5).stdout.splitlines()
    assert [line.split("】")[0][1:] for line in lines] == ["类型", "状态", "配置", "缺失", "建议", "下一步"]


def test_the_next_step_parses_it(msprof):
    report = as_json("check", msprof, code=5)
    assert (report["type"], report["status"], report["config"]) == ("msprof", "unparsed", None)
    anyprof(*shlex.split(report["next"])[1:])
    assert missing(msprof) == ""


def test_fix_parses_only_what_is_unparsed(job):
    shutil.rmtree(job / "node_2_ascend_pt" / FOLDER)
    (job / "node_1_ascend_pt" / FOLDER / "task_time.csv").write_text("mine\n")
    assert "(rank 2)" in missing(job, status="unparsed", code=5)

    assert missing(job, "--fix") == ""
    assert (job / "node_1_ascend_pt" / FOLDER / "task_time.csv").read_text() == "mine\n"


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("\n", 5)])
def test_a_terminal_is_asked(msprof, answer, code):
    result, screen = on_terminal("check", msprof, typed=answer)
    assert result == code and "[y/N]" in screen
    assert (msprof / outputs.TEXT_FOLDER).exists() == (code == 0)


def test_a_framework_that_never_stopped(job):
    (job / "node_1_ascend_pt" / "profiler_info_1.json").unlink()
    report = as_json("check", job, "--fix", code=4)
    assert report["missing"] == ["profiler_info.json: collection did not stop normally (node_1_ascend_pt)"]
    assert "profiler.stop()" in report["advice"][0] and report["status"] == "invalid"
    assert missing(job, "--rank", 3) == ""
    assert "rank 9" in anyprof("check", job, "--rank", 9, code=3).stderr


def test_an_msprof_that_never_ended(msprof):
    (msprof / "device_0" / "end_info.0").unlink()
    assert "collection did not end normally" in missing(msprof, status="invalid", code=4)


def test_the_top_level_path_decides(job):
    capture = (job / "node_0_ascend_pt").rename(job.parent / "renamed")
    (cann,) = capture.glob("PROF_*")
    (cann / "device_2" / "end_info.2").unlink()
    assert missing(capture) == ""
    assert as_json("check", cann, code=4)["type"] == "msprof"


def test_mixed_kinds(msprof, tmp_path):
    mindspore_job().write(tmp_path / "renamed")
    report = as_json("check", tmp_path, "--fix")
    assert report["type"] == "mixed" and [c.get("framework") for c in report["captures"]] == [None, "mindspore"]


@pytest.mark.parametrize(("name", "blocked"), [("trace_view.json", "timeline"), ("kernel_details.csv", "operator")])
def test_a_missing_deliverable_is_a_warning(job, name, blocked):
    (job / "node_3_ascend_pt" / FOLDER / name).unlink()
    assert missing(job) == f"{name}: absent, which blocks {blocked} analysis (rank 3)"


def test_a_database_export_needs_only_its_database(tmp_path):
    capture = add_rank(tmp_path, 0, export_type="db")
    assert missing(capture, "--fix") == ""
    (capture / FOLDER / "ascend_pytorch_profiler_0.db").unlink()
    assert "*_profiler_*.db: absent" in missing(capture)


def test_msprof_needs_a_database_or_both_text_files(msprof):
    anyprof("export", msprof)
    next(msprof.rglob("op_summary*")).unlink()
    assert missing(msprof) == ""
    next(msprof.glob("*.db")).unlink()
    assert "op_summary*.csv: absent" in missing(msprof)


@pytest.mark.parametrize(
    ("pattern", "lost_bytes", "problem"),
    [
        (f"{FOLDER}/trace_view.json", 1, "cut off"),
        (f"{FOLDER}/trace_view.json", None, "empty"),
        (f"{FOLDER}/kernel_details.csv", 9, "cut off"),
        (f"{FOLDER}/operator_details.csv", None, "empty"),
        (f"{FOLDER}/ascend*.db", 4096, "cut off"),
        ("FRAMEWORK/torch.op_range", 3, "partial record"),
        ("FRAMEWORK/torch.gc_record", 3, "partial record"),
        ("PROF_*/device_2/data/stars_soc*_0", 64, "cut short"),
        ("PROF_*/host/data/*task_track*_0", 5, "partial record"),
        ("profiler_info_1.json", 5, "cannot be read"),
    ],
)
def test_damage_is_named_with_its_rank(job, pattern, lost_bytes, problem):
    (path,) = (job / "node_1_ascend_pt").glob(pattern)
    os.truncate(path, path.stat().st_size - lost_bytes if lost_bytes else 0)
    text = missing(job, code=6)
    assert path.name in text and problem in text and text.endswith("(rank 1)")


def test_a_partial_record_shows_without_a_done_file(msprof):
    path = msprof / "device_0" / "data" / "stars_soc.data.0.slice_0"
    path.with_name(path.name + ".done").unlink()
    os.truncate(path, 100)
    assert "partial record" in missing(msprof, status="unparsed", code=5)


def test_missing_ranks(job):
    shutil.rmtree(job / "node_1_ascend_pt")
    assert missing(job) == "rank 1: no capture"
    (job / "node_0_ascend_pt" / "profiler_metadata.json").write_text('{"distributed_args": {"world_size": 8}}')
    assert missing(job) == "rank 1, 4-7: no capture"
    assert missing(job / "node_0_ascend_pt") == ""


def test_a_rank_with_other_settings_is_named(job):
    add_rank(job, 4, level="0")
    assert "other settings were used too (rank 4)" in anyprof("check", job, "--fix").stdout


def test_a_bare_output_folder_passes_the_stop_check(job):
    assert missing((job / "node_0_ascend_pt" / FOLDER).rename(job.parent / "copied")) == ""


@pytest.mark.parametrize(
    ("name", "status", "code"),
    [
        ("310b-broken-no-end-info", "invalid", 4),
        ("310b-broken-host-only-parsed", "invalid", 4),
        ("910b-db-only-2026", "valid", 0),
        ("910b-pypto-aicpu-2026", "valid", 0),
        ("310b-single-op-lpnorm-2024", "valid", 0),
        ("parsed-msprof-cann85-matmul", "valid", 0),
        ("parsed-pt-db-level1-2rank", "valid", 0),
        ("parsed-pt-text-level0-2rank", "valid", 0),
    ],
)
def test_real_captures(corpus, name, status, code):
    assert bool(missing(corpus / "ascend" / name, status=status, code=code)) == (status != "valid")
