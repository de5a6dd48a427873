"""Results for simulated servers, against msServiceProfiler's."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from support.compare_serving import (
    assert_same_rows,
    assert_same_slices,
    assert_same_table,
    content_of,
    events_by_lane,
    rows_of,
    timeline_of,
)
from support.program import anyprof

CASES = [
    "vllm",
    "vllm-spec",
    "sglang",
    "mindie",
    "mindie-legacy",
    "mindie-msproftx",
    "mindie-pd",
    "mindie-pd-mstx",
    "mindie-moe",
]
OUT = Path("output")


def run(corpus, case, *arguments, command="parse"):
    result = anyprof(command, "--input-path", corpus / "serving" / case / "input", *arguments)
    assert result.stderr == ""
    return corpus / "serving" / case / "expected", result.stdout


@pytest.mark.parametrize("case", CASES)
def test_each_table_equals_the_reference(corpus, case):
    expected, _ = run(corpus, case)
    for path in expected.glob("*.csv"):
        alone = expected / "csv-only" / path.name  # writing a database changes its CSV files
        assert_same_table(case, OUT / path.name, alone if alone.exists() else path)


@pytest.mark.parametrize("case", [*CASES, "mindie-eplb"])
def test_the_timeline_equals_the_reference(corpus, case):
    expected, _ = run(corpus, case)
    ours, theirs = timeline_of(OUT), timeline_of(expected)

    # Without a parent pid it leaves workers' ids unlinked. It fills in accepted tokens only in batch.csv.
    assert_same_slices(ours, theirs, ["res_list"] if case in ("mindie-msproftx", "vllm-spec") else [])
    if case not in ("mindie-msproftx", "mindie-eplb"):
        visits = [Counter((e["pid"], e["tid"], e["id"]) for e in events_by_lane(t, "stf")) for t in (ours, theirs)]
        assert visits[0] == visits[1]
        assert set(Counter((e["id"], e["ph"]) for e in events_by_lane(ours, "sf")).values()) == {1}

    # Its cache counter is 0 wherever the event has no FreeBlocks.
    counters = [
        {(e["pid"], e["name"], round(e["ts"] / 4), *e["args"].items()) for e in events_by_lane(t, "C")}
        for t in (ours, theirs)
    ]
    assert {c[:2] for c in counters[0]} == {c[:2] for c in counters[1]}
    assert Counter((c[1], c[3]) for c in counters[1] if c[3][1]) <= Counter((c[1], c[3]) for c in counters[0])


def statistics(text):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")]
    return [float(cell) if re.fullmatch(r"\d+\.\d+", cell) else cell for row in rows for cell in row]


@pytest.mark.parametrize("case", [case for case in CASES if case != "mindie-msproftx"])
def test_the_printed_statistics_equal_the_reference(corpus, case):
    expected, printed = run(corpus, case, "--format", "json")
    theirs = statistics((expected / "statistics.txt").read_text())
    # Totals add up the rounding of hundreds of its times.
    assert statistics(printed) == [
        cell if isinstance(cell, str) else approx(cell, abs=0.0101, rel=1e-5) for cell in theirs
    ]


def select(db, sql):
    cursor = db.execute(sql)
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor]


@pytest.mark.parametrize("case", CASES)
def test_the_database_has_the_reference_s_tables_and_views(corpus, case):
    expected, _ = run(corpus, case)
    Path("theirs.db").write_bytes(content_of(expected / "profiler.db"))
    with closing(sqlite3.connect(OUT / "profiler.db")) as ours, closing(sqlite3.connect("theirs.db")) as theirs:
        assert ours.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for (name,) in theirs.execute("SELECT name FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'").fetchall():
            rows = select(ours, f"SELECT * FROM {name}")
            if "request_status" not in name.lower() or case in ("mindie", "mindie-pd"):  # elsewhere its view fails
                columns = [column[0] for column in theirs.execute(f"SELECT * FROM {name}").description]
                assert [column[0] for column in ours.execute(f"SELECT * FROM {name}").description] == columns
            assert rows or name == "counter", name

        listed = "SELECT view_name FROM data_table"
        assert set(theirs.execute(listed)) <= set(ours.execute(listed))
        equal = ["Request_Latency_curve", "Batch_Token_curve"]
        equal += ["Batch_Size_curve", "Decode_Generate_Speed_Latency_curve"] * (case != "sglang")
        equal += ["First_Token_Latency_curve"] * case.startswith("mindie")
        equal += ["Request_Status_curve"] * (case in ("mindie", "mindie-pd")) + ["Coordinator_curve"] * (
            case == "mindie-pd-mstx"
        )
        for view in equal:
            a, b = (
                [
                    {k: re.sub(r"(:\d\d)\.", r"\1:", v) if k == "time" else v for k, v in row.items()}
                    for row in select(db, f"SELECT * FROM {view}")
                ]
                for db in (ours, theirs)
            )
            assert_same_rows(a, b, tolerance=0.02 if "Speed" in view else 0.001)

        events = Counter(event["ph"] for event in timeline_of(OUT))
        counts = [
            ours.execute(
                f"SELECT count(*) FROM {table} JOIN thread USING (track_id) JOIN process USING (pid)"
            ).fetchone()[0]
            for table in ("slice", "flow")
        ]
        assert counts == [events["X"] + events["I"], events["s"] + events["t"] + events["f"]]


@pytest.mark.parametrize("case", ["vllm", "sglang", "mindie", "mindie-pd"])
def test_analyze_equals_the_reference(corpus, case):
    expected, _ = run(corpus, case, "--format", "csv", command="analyze")
    faulty = {
        "vllm": ("first_token", "waiting"),
        "sglang": ("first_token", "waiting", "subsequent", "prefill_", "decode_"),
        "mindie-pd": ("waiting",),
    }.get(case, ())
    for path in (expected / "analyze").iterdir():
        theirs = [row for row in rows_of(path) if not row["Metric"].startswith(faulty)]
        ours = [row for row in rows_of(OUT / path.name) if row["Metric"] in [other["Metric"] for other in theirs]]
        if theirs:
            # Times are sums of many of its rounded ones. Speeds divide by seconds with four decimals, so its
            # rounding can move the divisor by 0.0001 in about 1.5, and a speed of up to 1600 by 0.11.
            assert_same_rows(ours, theirs, tolerance=0.11 if path.name == "service_summary.csv" else 0.005)


@pytest.mark.parametrize("case", ["vllm", "mindie"])
def test_split_equals_the_reference(corpus, case):
    flags = ["--prefill-batch-size", 1, "--decode-batch-size", 4, "--decode-number", 3]
    expected, _ = run(corpus, case, *flags, command="split")
    for name in ("prefill.csv", "decode.csv"):
        ours, theirs = rows_of(OUT / name), rows_of(expected / "split" / name)
        # It swaps the ends of AllTime, which also spoils the gap before that.
        assert_same_rows(
            *([row for row in rows if not row["name"].endswith("-AllTime")] for rows in (ours, theirs)),
            lambda row, column: (
                row["name"] == "AllTime" and column.endswith("_time(ms)") and column != "during_time(ms)"
            ),
        )
        assert (ours[-1]["start_time(ms)"], ours[-1]["end_time(ms)"]) == (
            theirs[-1]["end_time(ms)"],
            theirs[-1]["start_time(ms)"],
        )

        stages = [row for row in ours[:-1] if not re.search("http|encode", row["name"])]
        assert sum(float(row["during_time(ms)"]) for row in stages) == approx(float(ours[-1]["during_time(ms)"]))
        assert min(float(row["min"]) for row in ours) >= 0


def test_compare_equals_the_reference(corpus):
    cases, name = corpus / "serving", "span_comparation_result.csv"
    anyprof("compare", cases / "vllm-spec" / "input", cases / "vllm" / "input")
    theirs = rows_of(cases / "vllm-spec" / "expected" / "compare-with-vllm" / name)
    assert_same_rows(rows_of(Path("compare_result", name)), theirs, tolerance=0.51)  # in microseconds
