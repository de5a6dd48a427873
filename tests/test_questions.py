"""The commands that answer one question about any format, against times that the tests choose."""

import csv
import json
import sqlite3
from collections import defaultdict

import pytest

from framework_scenarios import mindspore_job, torch_job
from kineto_trace import KinetoTrace, training
from support.compare_framework import FOLDER
from support.program import anyprof, as_json, export, generate, query


@pytest.fixture
def trace(tmp_path):
    return training().write(tmp_path / "job" / "t.pt.trace.json")


# XProf's commands


def test_kernel_stats(trace):
    reply = as_json("get_kernel_stats", trace.parent, "--trace_matchers", '["^gemm","^reduce"]', "--include_summary")
    rows = [(row["kernel_name"], row["total_duration_us"], row["execution_count"]) for row in reply["kernel_records"]]
    assert rows == [("reduce", 400, 2), ("gemm", 180, 2)]
    assert (reply["total_device_duration_us"], reply["step_durations_us"]) == (580, [1000, 1000])


def test_step_trace(trace):
    (step,) = as_json("get_step_trace", trace, "--step_num", 6)["step_breakdown"]
    keys = ("step_time_ms", "compute_time_ms", "communication_time_ms", "infeed_time_ms", "idle_time_ms")
    assert [step[key] for key in keys] == [1, 0.3, 0.2, 0.05, 0.45]
    assert as_json("get_step_trace", trace, "--step_num", 9)["status"] == "NO_DATA"


def test_memory_profile(trace, tmp_path):
    reply = as_json("get_memory_profile", trace)
    details = reply["peak_usage_details"]
    assert (reply["memory_capacity_gib"], reply["peak_memory_usage_gib"]) == (8, 3)
    assert (details["free_memory_gib"], details["fragmentation_percent"], details["utilization_percent"]) == (
        5,
        25,
        37.5,
    )

    without = KinetoTrace()
    without.launch(0, "gemm", 1, 2)
    assert as_json("get_memory_profile", without.write(tmp_path / "t.json"))["peak_memory_usage_gib"] == -1


def test_on_ascend_they_equal_the_vendors_tables(corpus):
    case = corpus / "torch-npu" / "level1-stacks-memory"
    (results,) = case.glob(f"expected/*/{FOLDER}")

    def table(name):
        return as_json("sql", next(results.glob(name + "*")), "SELECT * FROM file", "--raw")

    totals = defaultdict(float)
    for row in table("kernel_details.csv"):
        totals[row["Name"]] += row["Duration(us)"]
    kernels = as_json("get_kernel_stats", case / "input", "--limit", 0, "--trace_matchers", "^(?!MEMCPY)")
    assert {row["kernel_name"]: row["total_duration_us"] for row in kernels} == pytest.approx(totals)

    steps = as_json("get_step_trace", case / "input")["step_breakdown"]
    assert {step["step_num"]: step["compute_time_ms"] for step in steps} == pytest.approx(
        {row["Step"]: row["Computing"] / 1000 for row in table("step_trace_time.csv")}, abs=1e-4
    )
    peak = max(row["Total Allocated(MB)"] or 0 for row in table("memory_record.csv") if row["Component"] == "PTA")
    assert as_json("get_memory_profile", case / "input")["peak_memory_usage_gib"] == round(peak / 1024, 2) > 0


# Ready queries


def test_find_slices(trace):
    def found(*arguments):
        return [(row["name"], row["count"], row["total_us"]) for row in as_json("find_slices", trace, *arguments)]

    assert found("MM") == [
        ("autograd::engine::evaluate_function: MmBackward0", 2, 400), ("aten::mm", 2, 240), ("MmBackward0", 2, 180),
        ("gemm", 2, 180), ("record_param_comms", 2, 180),
    ]  # fmt: skip
    assert found("mm", "--track", "stream") == found("gemm", "--match_mode", "exact") == [("gemm", 2, 180)]
    assert found("aten::*m", "--match_mode", "glob", "--start_ms", 0.3, "--end_ms", 1) == [("aten::sum", 1, 80)]
    assert found("' OR 1 --") == found("%") == found("g_mm") == []
    assert [row["start_ms"] for row in as_json("find_slices", trace, "gemm", "--each")] == [0.15, 1.15]
    anyprof("find_slices", trace, "a", "--end_ms", "soon", code=4)


def test_get_operators(trace):
    def found(*arguments):
        return [(*list(row.values())[:1], row["total_us"]) for row in as_json("get_operators", trace, *arguments)]

    assert found() == [("all_gather", 600), ("aten::sum", 400), ("aten::mm", 200), ("aten::copy_", 100)]
    assert found("--by", "name", "--type", "mm") == [("gemm", 180), ("split_reduce", 20)]
    for by in ("type", "name", "shape", "scope", "unit", "kind", "device"):
        assert sum(total for _, total in found("--by", by)) == 1300
    assert [row["dur_us"] for row in as_json("get_operators", trace, "--by", "run", "--limit", 3)] == [300, 300, 200]


def test_links_from_the_matrix_and_from_raw_data(tmp_path):
    generate("synth_torch_npu.py", tmp_path / "job", "--ranks", 2)
    raw = sorted((tmp_path / "job").glob("*_ascend_pt"))[0]
    matrix = export(raw) / FOLDER / "communication_matrix.json"
    totals = [
        links["0-1"]
        for step in json.loads(matrix.read_text()).values()
        for name, links in step["collective"].items()
        if "-total@" in name
    ]
    size, time = (sum(link[key] for link in totals) for key in ("Transit Size(MB)", "Transit Time(ms)"))

    for path in (matrix, matrix.parents[1], raw):
        slowest = as_json("get_links", path)[0]
        assert (slowest["rank"], slowest["peer_rank"], slowest["type"]) == (0, 1, "HCCS")
        assert (slowest["mb"], slowest["gb_per_s"]) == pytest.approx((size, size / time), rel=1e-4)


# A file's own tables


def test_raw_csv(tmp_path):
    (tmp_path / "t.csv").write_text(
        'Name,"A ""b""",Name,Start\r\nMatMul,2,1.5,"1736408883733616.140\t"\r\nAdd,,N/A,3\r\n'
    )
    assert as_json("sql", tmp_path / "t.csv", "SELECT * FROM file", "--raw") == [
        {"Name": "MatMul", 'A "b"': 2, "Name_3": 1.5, "Start": "1736408883733616.140"},
        {"Name": "Add", 'A "b"': None, "Name_3": "N/A", "Start": 3},
    ]
    assert len(as_json("sql", tmp_path / "t.csv", "--raw", "--schema")) == 4


def test_raw_database_is_only_read(tmp_path):
    path = tmp_path / "db" / "any.db"
    path.parent.mkdir()
    with sqlite3.connect(path) as db:
        db.executescript(
            "CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1), (2); CREATE VIEW v AS SELECT sum(a) FROM t"
        )
    before = path.read_bytes()

    assert query(path, "SELECT * FROM v", "--raw") == [(3,)]
    assert as_json("sql", path, "--raw", "--schema")[0] == {"table": "t", "column": "a", "type": "INTEGER"}
    for statement in ("DELETE FROM t", "ATTACH 'db/new.db' AS n", "VACUUM INTO 'db/new.db'"):
        anyprof("sql", path, statement, "--raw", code=4)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def test_limit_and_timeout(trace):
    result = anyprof("sql", trace, ENDLESS + "SELECT i FROM n", "--limit", 3, "--csv")
    assert (result.stdout.split(), "more than these 3 rows" in result.stderr) == (["i", "1", "2", "3"], True)
    assert anyprof("sql", trace, "SELECT 1", "--limit", 1).stderr == ""
    assert "stopped after 1 s" in anyprof("sql", trace, ENDLESS + "SELECT max(i) FROM n", "--timeout", 1, code=4).stderr


def test_save_query(trace, tmp_path):
    assert as_json("save_query", trace, ENDLESS + "SELECT i FROM n LIMIT 70000", "out.csv")["rows"] == 70000
    assert "exists already" in anyprof("save_query", trace, "SELECT 1", "out.csv", code=3).stderr
    assert [int(row["i"]) for row in csv.DictReader((tmp_path / "out.csv").open())] == list(range(1, 70001))


# get_profiler_config


def test_profiler_config_of_pytorch(tmp_path):
    capture = torch_job().write(tmp_path / "job" / "a_ascend_pt")
    file = capture / "profiler_info_2.json"
    info = json.loads(file.read_text())
    common, experimental = info["config"]["common_config"], info["config"]["experimental_config"]
    general = ("activities", "record_shapes", "profile_memory", "with_stack", "with_flops", "with_modules")
    wanted = {
        "file": str(file),
        "rank_id": info.get("rank_id"),
        "general_config": {key: common.get(key) for key in general},
        "scheduling": common.get("schedule", {}),
        "experimental_config": {
            key: experimental.get("_" + key)
            for key in ("profiler_level", "aic_metrics", "l2_cache", "data_simplification", "export_type")
        },
        "runtime_info": {key: info["start_info"].get(key) for key in ("freq", "start_cnt", "start_monotonic")}
        | {
            "collection_time_end": info["end_info"]["collectionTimeEnd"],
            "monotonic_time_end": info["end_info"]["MonotonicTimeEnd"],
        },
    }
    for arguments in ([file], [capture], [capture.parent], ["--json_path", file]):
        assert anyprof("get_profiler_config", *arguments).stdout == json.dumps(wanted, indent=2) + "\n"


def test_profiler_config_of_mindspore(tmp_path):
    config = as_json("get_profiler_config", mindspore_job().write(tmp_path / "a_ascend_ms"))
    assert (config["rank_id"], config["scheduling"], config["general_config"]["activities"]) == (
        "2",
        {"active": 2},
        ["CPU", "NPU"],
    )
    assert config["experimental_config"]["profiler_level"] == "Level1"


def test_profiler_config_refusals(trace, tmp_path):
    (tmp_path / "cut.json").write_text('{"config": ')
    for path, code in ((tmp_path / "absent", 3), (trace.parent, 3), (trace, 4), (tmp_path / "cut.json", 4)):
        assert str(path) in anyprof("get_profiler_config", path, code=code).stderr
