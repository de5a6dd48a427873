"""Serving captures that are locked, crashed, damaged, odd or saved another way."""

import ast
import gzip
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.compare_serving import rows_of, timeline_of
from support.damage import corruptions
from support.program import anyprof, as_json, generate
from support.serving import IN, OUT, change, contents, parse, simulate

CORE = IN / "Trace_Service" / "ms_service_node0-4200.db"
ADD = (
    "INSERT INTO slice VALUES (NULL, 1767225601000000000, 5, ?, 0, 1, 'Mine', ?, '', 1767225601000000005, '', 4200, 1)"
)


def results():
    shutil.rmtree(OUT, ignore_errors=True)
    parse()
    return contents(OUT)


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_a_locked_database_is_refused_within_seconds(mode):
    simulate("vllm")
    with closing(sqlite3.connect(CORE, isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode={mode}; INSERT INTO Meta VALUES ('a', 'b', '');")
        db.executescript("BEGIN EXCLUSIVE" if mode == "DELETE" else "")
        message = parse(code=4, timeout=20).stderr
        assert as_json("check", IN, code=4)["captures"][0]["findings"][0]["kind"] == "locked"

    assert all(words in message for words in (CORE.name, "db is locked", "profiling has to finish"))
    assert not OUT.exists()
    assert (as_json("check", IN)["type"], as_json("check", IN)["status"]) == ("serving", "valid")


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_what_a_crash_left_is_read_whole_and_untouched(mode, monkeypatch):
    simulate("vllm")
    whole = results()
    live = shutil.copy(CORE, "live.db")
    with closing(sqlite3.connect(live, isolation_level=None)) as db:
        if mode == "WAL":  # every row is only in the WAL file
            db.executescript(
                "CREATE TABLE kept AS SELECT * FROM slice; DELETE FROM slice; "
                "PRAGMA journal_mode=WAL; INSERT INTO slice SELECT * FROM kept;"
            )
        else:  # the file is half changed
            db.executescript("PRAGMA cache_size=2; BEGIN; UPDATE slice SET args = upper(args);")
        for suffix in ("", "-wal" if mode == "WAL" else "-journal"):
            shutil.copy(f"{live}{suffix}", f"{CORE}{suffix}")

    before = contents(IN)
    Path("private").mkdir()
    monkeypatch.setenv("TMPDIR", "private")
    assert results() == whole
    assert contents(IN) == before
    assert os.listdir("private") == []


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.98])
def test_a_cut_database_costs_only_itself(share):
    simulate("vllm")
    parse()
    whole, forwards = (
        len(rows_of(OUT / "batch.csv")),
        [row["first_token_latency(ms)"] for row in rows_of(OUT / "request.csv")],
    )
    shutil.rmtree(OUT)
    os.truncate(CORE, int(CORE.stat().st_size * share))

    assert CORE.name in parse(code=6).stderr
    assert [row["first_token_latency(ms)"] for row in rows_of(OUT / "request.csv")] == forwards
    assert (whole / 2 < len(rows_of(OUT / "batch.csv"))) == (share >= 0.5)
    assert as_json("check", IN, code=6)["damaged"]


@pytest.mark.parametrize(
    ("message", "args"),
    [
        ('{"loss": NaN, "rate": -Infinity}', {"loss": None, "rate": None}),
        ('{"rate":-nan}', {"rate": None}),
        ('{"note":"he said "hi", twice","n":1}', {"note": 'he said "hi", twice', "n": 1}),
        ('{"path":"C:\\data"}', {"path": "C:\\data"}),
        ('{"deep": {"名": [true, "\\u4e2d"]}}', {"deep": {"名": [True, "中"]}}),
    ],
)
def test_odd_messages_of_a_user_s_hook_are_read(message, args):
    simulate("vllm", requests=2)
    change(CORE.name, ADD, "my hook", message)
    parse()
    (event,) = (event for event in timeline_of(OUT) if event["name"] == "my hook")
    assert event["args"].items() >= args.items()


def test_a_broken_message_keeps_its_event():
    simulate("vllm", requests=2)
    change(CORE.name, ADD, "my hook", '{"a": 1, "b": [')
    assert "1 of its messages" in parse(code=6).stderr
    assert [event["args"]["a"] for event in timeline_of(OUT) if event["name"] == "my hook"] == [1]


def test_text_stays_text():
    simulate("mindie-pd", requests=2)
    change(
        "*.db",
        "UPDATE slice SET args = replace(replace(args, 'endpoint_common_0', ?), '192.0.2.10', ?)",
        "=it's\\u001b",
        "'\\\");--",
    )
    change("*-6100.db", ADD, "../../up", "{}")
    assert "\x1b" not in parse().stdout
    assert rows_of(OUT / "request.csv")[0]["http_rid"] == "'=it's\x1b"
    assert ast.literal_eval(rows_of(OUT / "batch.csv")[0]["res_list"])[0]["rid"] == "=it's\x1b"
    with closing(sqlite3.connect(OUT / "profiler.db")) as db:
        assert db.execute("SELECT * FROM Coordinator_curve").description[-1][0] == "prefill '\");--:1025"

    parse("--span", "../../up")
    assert len(list(OUT.glob("span_info/*up.csv"))) == 1


def test_gzipped_files_in_an_odd_folder_give_the_same():
    simulate("mindie-moe")
    whole = results()
    folder = (IN / "Trace_Service").rename(IN / "第一次 run #1")
    for path in list(folder.iterdir()):
        path.with_suffix(".db.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert results() == whole


def test_the_thread_count_changes_nothing():
    simulate("vllm-spec", requests=100)
    for threads in (1, 7):
        parse("--threads", threads, "--output-path", f"with{threads}")
    assert contents(Path("with1")) == contents(Path("with7"))


def test_a_path_without_events_says_so():
    simulate("vllm", "--domains", "none")
    assert "no events" in parse(code=4).stderr
    assert as_json("check", IN, code=4)["status"] == "invalid"
    assert "--input-path" in anyprof("parse", code=2).stderr


@pytest.mark.parametrize(
    "flags", ["vllm-spec", "mindie-pd --layout mstx", "mindie-legacy --layout msproftx", "mindie-moe", "mindie-eplb"]
)
def test_fuzz(flags):
    simulate(*flags.split(), requests=3)
    (IN / "truth.json").unlink()
    for _ in corruptions(IN):
        anyprof("analyze", "--input-path", IN, "--slo", "ttft=1s", code=(0, 3, 4, 6), errors="replace")
        anyprof(
            "split",
            "--input-path",
            IN,
            "--prefill-batch-size",
            1,
            "--decode-batch-size",
            1,
            code=(0, 3, 4, 6),
            errors="replace",
        )


def test_rows_that_the_simulator_does_not_write():
    simulate("vllm", requests=1)
    change("*.db", "DELETE FROM slice WHERE name != 'httpReq'")
    change(CORE.name, "INSERT INTO Meta VALUES ('service_type', 'liuren_simulation', '')")
    for size, start in [(30, 1), (1, 2), (2, 3)]:
        place = f'"logical_start_time=": 1767225602{start}00000.5, "logical_end_time=": 1767225602{start}00010.5'
        change(CORE.name, ADD, "batchFrameworkProcessing", f'{{"rid": [{{"rid": 7, "iter_size": {size}}}], {place}}}')
        change(CORE.name, ADD, "outputSync", '{"rid": "007"}')
    change(CORE.name, ADD.replace("Mine", "npu"), "npu", '{"=usage": 40}')
    parse()

    assert [
        (row["batch_type"], row["start_datetime"][-9:], row["during_time(ms)"]) for row in rows_of(OUT / "batch.csv")
    ] == [("Prefill", "02:100000", "0.01"), ("Decode", "02:200000", "0.01"), ("Decode", "02:300000", "0.01")]
    with closing(sqlite3.connect(OUT / "profiler.db")) as db:
        assert db.execute("SELECT rid, iter FROM batch_req").fetchall() == [("7", 0), ("7", 1), ("7", 3)]
    assert rows_of(OUT / "request.csv")[-1]["reply_token_size"] == "3.0"
    assert [(e["name"], e["args"]) for e in timeline_of(OUT) if e["ph"] == "C"] == [("NPU Usage", {"Usage": 40})]


def test_msprof_fails_when_its_only_capture_beside_a_server_does():
    generate("simulate_serving.py", "--out", "job", "--scenario", "vllm", "--requests", "3")
    generate("synth_msprof.py", "job/PROF_1", "--iterations", "1")
    for path in Path("job/PROF_1").rglob("info.json*"):
        path.write_text("{")
    anyprof("msprof", "--export=on", "--output=job", code=4)
