"""Where an export goes, and what its flags do."""

import json
import subprocess
from collections import Counter

import pytest

from scenarios import SCENARIOS
from support import outputs, saving
from support.program import PROGRAM, anyprof, as_json, export, generate


@pytest.fixture
def capture(tmp_path):
    return SCENARIOS["eager-level1"]().write(tmp_path / "captures" / "PROF_1")


@pytest.fixture
def graph(tmp_path):
    return SCENARIOS["graph-910b"]().write(tmp_path / "graph")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "PROF_large"
    generate("synth_msprof.py", path, "--iterations", 1500)
    return path


def results(folder):
    return {name: data for name, data in outputs.contents(folder).items() if name.startswith("m")}


def endings(folder):
    return {name.rsplit(".")[-1] for name in results(folder)}


def test_msprof_spelling_writes_into_each_capture(capture):
    other = SCENARIOS["wraps"]().write(capture.parent / "renamed")
    expected = {path: results(export(path)) for path in (capture, other)}

    anyprof("msprof", "--export=on", f"--output={capture.parent}")
    assert {path: results(path) for path in expected} == expected


def test_a_link_named_msprof_is_msprof(capture, tmp_path):
    (tmp_path / "msprof").symlink_to(PROGRAM)
    subprocess.run([tmp_path / "msprof", "--export=on", f"--output={capture}", "--type=db"], check=True)
    assert endings(capture) == {"db"}


def test_another_destination_leaves_the_input_alone(capture):
    def state():
        return {path: path.stat().st_mtime_ns for path in (capture, *capture.rglob("*"))}

    before = state()
    subprocess.run(["chmod", "-R", "a-w", capture], check=True)
    folder = export(capture.parent, "--clear", "on")
    subprocess.run(["chmod", "-R", "u+w", capture], check=True)

    assert state() == before
    assert endings(folder / "PROF_1") == {"csv", "json", "db", "txt"}


@pytest.mark.parametrize("formats", [["csv"], ["json"], ["db"], ["csv", "db"]])
def test_each_format_is_the_same_alone(capture, formats):
    chosen, everything = results(export(capture, "--format", *formats)), results(export(capture))
    assert {name for name in chosen if "README" not in name} == {n for n in everything if n.endswith(tuple(formats))}
    assert all(everything[name] == data for name, data in chosen.items())


def test_json_lists_the_files(capture, tmp_path):
    (listing,) = as_json("export", capture, "-o", tmp_path / "out")["captures"]
    on_disk = {str(path): path.stat().st_size for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert {file["path"]: file["bytes"] for file in listing["files"]} == on_disk


def test_a_second_export_replaces_nothing(capture):
    anyprof("export", capture)
    first = {path: path.read_bytes() for path in capture.rglob("*") if path.is_file()}
    assert "kept from an earlier export" in anyprof("export", capture).stderr

    assert all(path.read_bytes() == data for path, data in first.items())
    assert len(outputs.text_files(capture, "csv")["op_summary"]) == 2


def test_clear_removes_only_intermediate_databases(capture):
    before = outputs.contents(capture)
    for side in ("host", "device_0"):
        (capture / side / "sqlite").mkdir()
        (capture / side / "sqlite" / "time.db").touch()

    anyprof("msprof", "--export=on", f"--output={capture}", "--clear=on")
    assert outputs.contents(capture) == before | results(capture)


def test_summaries_as_json(capture):
    folder = export(capture, "--summary-format", "json")
    rows = outputs.read_json(outputs.text_files(folder, "json")["op_statistic"][0])
    as_csv = outputs.summary(export(capture), "op_statistic")

    assert "csv" not in endings(folder)
    assert [(row["OP Type"], row["Count"], row["Total Time(us)"]) for row in rows] == [
        (row["OP Type"], int(row["Count"]), outputs.Decimal(row["Total Time(us)"])) for row in as_csv
    ]


def test_one_iteration(graph):
    everything = outputs.summary(export(graph), "op_summary")
    rows = outputs.summary(export(graph, "--model-id", 1, "--iteration-id", 1), "op_summary")

    assert len(everything) == 6
    for column in ("Op Name", "Task Start Time(us)", "aic_total_cycles"):
        assert [row[column] for row in rows] == [row[column] for row in everything[:2]]


def test_a_frameworks_step(tmp_path):
    capture = SCENARIOS["user-ranges-9.1"]().write(tmp_path / "c")
    folder = export(capture, "--model-id", 2**32 - 1, "--iteration-id", 2)
    assert [row["Task ID"] for row in outputs.summary(folder, "op_summary")] == ["2"]


@pytest.mark.parametrize(("model", "iteration", "reason"), [(1, 9, "iterations 1 to 3"), (7, 1, "no iterations")])
def test_an_iteration_that_is_not_there(graph, model, iteration, reason):
    assert reason in anyprof("export", graph, "--model-id", model, "--iteration-id", iteration, code=4).stderr
    assert not results(graph)


def test_reports_pick_tracks(capture, tmp_path):
    (tmp_path / "r.json").write_text('\ufeff{"json_process": {"ascend": true, "cann": false, "hbm": true}}')
    events = outputs.timeline(export(capture, "--reports", tmp_path / "r.json"))
    assert {e["args"]["name"] for e in events if e["name"] == "process_name"} == {"Ascend Hardware"}


def test_summaries_are_sliced_by_rows(large):
    header, *rows = outputs.read_csv(outputs.text_files(export(large, "--format", "csv"), "csv")["op_summary"][0])
    files = outputs.text_files(export(large, "--format", "csv", "--slice-rows", 1100), "csv")["op_summary"]
    assert [outputs.read_csv(path) for path in files] == [
        [header, *rows[at : at + 1100]] for at in range(0, len(rows), 1100)
    ]


@pytest.mark.parametrize("place", [None, ".", "config/anyprof"])
def test_timelines_are_sliced_and_lose_nothing(large, tmp_path, place):
    def split(events):
        return [Counter(repr(e) for e in events if (e["ph"] == "M") == is_name) for is_name in (True, False)]

    names, events = split(outputs.timeline(export(large, "--format", "json")))
    if place:
        (tmp_path / place).mkdir(parents=True, exist_ok=True)
        setting = {"slice_switch": "on", "slice_file_size(MB)": 1, "strategy": 0}
        (tmp_path / place / "msprof_slice.json").write_text(json.dumps(setting))

    folder = export(large, "--format", "json", *([] if place else ["--slice-size", 1]))
    files = outputs.text_files(folder, "json")["msprof"]
    parts = [split(outputs.read_json(path)) for path in files]
    assert len(files) > 2 and all(path.stat().st_size <= 1 << 20 for path in files)
    assert all(part_names == names for part_names, _ in parts)
    assert sum((part_events for _, part_events in parts), Counter()) == events


def test_a_bad_slice_setting_is_named(capture):
    (capture / "msprof_slice.json").write_text('{"slice_switch": "yes"}')
    assert "msprof_slice.json: slice_switch" in anyprof("export", capture, code=4).stderr


def test_same_bytes_at_any_thread_count(large):
    one, *others = (results(export(large, "--threads", threads)) for threads in (1, 2, 7))
    assert all(other == one for other in others)


@pytest.mark.parametrize("save", saving.WAYS)
def test_a_capture_as_users_save_it(capture, tmp_path, save):
    expected = results(export(capture))
    moved = saving.moved(capture, tmp_path, save)

    assert anyprof("export", moved).stderr == ""
    assert results(moved) == expected


def test_an_undecoded_file_is_named(capture):
    (capture / "device_0" / "data" / "dvpp.data.0.slice_0").write_bytes(bytes(96))
    assert "dvpp.data.0.slice_0: skipped" in anyprof("export", capture).stderr
