"""Holds a serving capture's results against msServiceProfiler's.

Its times are doubles of Unix microseconds, which are 0.25 apart, so durations agree within 0.001 ms and dates within
a microsecond. Each allowance for a fault of its names it; docs/compatibility.md lists them.
"""

import csv
import gzip
import json
import re
from datetime import datetime

from pytest import approx

DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d:\d+")
TWO_DECIMALS = ("relative_start_time(ms)", "bubble_time(ms)", "relative_timestamp(ms)", "timestamp(ms)")


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def content_of(path):
    return path.read_bytes() if path.exists() else gzip.decompress(path.with_name(path.name + ".gz").read_bytes())


def timeline_of(folder):
    return json.loads(content_of(folder / "chrome_tracing.json"))


def microseconds(date):
    return (datetime.strptime(date, "%Y-%m-%d %H:%M:%S:%f") - datetime(2026, 1, 1)).total_seconds() * 1e6


def same_value(ours, theirs, tolerance=0.001):
    if ours == theirs:
        return True
    if DATE.fullmatch(str(ours)) and DATE.fullmatch(str(theirs)):
        return abs(microseconds(ours) - microseconds(theirs)) < 1.5
    try:
        return float(ours) == approx(float(theirs), abs=tolerance, rel=0)
    except (TypeError, ValueError):
        return False


def assert_same_rows(ours, theirs, is_faulty=lambda row, column: False, tolerance=0.001):
    assert list(ours[0]) == list(theirs[0])
    assert len(ours) == len(theirs)
    wrong = [
        (number, column, a[column], b[column])
        for number, (a, b) in enumerate(zip(ours, theirs, strict=True))
        for column in b
        if not is_faulty(b, column)
        and not same_value(a[column], b[column], 0.0105 if column in TWO_DECIMALS else tolerance)
    ]
    assert wrong[:8] == []


def by_place(rows):
    """The order of events that start within a microsecond of each other is not defined."""
    places = ("prof_id", "hostuid", "name", "http_rid")
    return sorted(rows, key=lambda row: [row.get(column, "") for column in places])


def is_faulty(case, name, row, column):
    is_vllm, is_sglang = case.startswith("vllm"), case == "sglang"
    if name == "request.csv":  # the tests of the ground truth have the right values
        return (
            column == "execution_time(ms)"
            or (column == "first_token_latency(ms)" and (is_vllm or is_sglang))
            or (column == "queue_wait_time(ms)" and (is_vllm or is_sglang or "-pd" in case))
            or (column == "cache_hit_rate" and is_sglang)
        )
    if name == "batch.csv":
        return column in ("prefill_batch_size", "decode_batch_size") and (is_sglang or row["name"] == "modelRunnerExec")
    if name == "kvcache.csv":
        return (
            (is_sglang and column in ("total_blocks", "used_blocks", "kvcache_usage_rate"))
            or (is_vllm and row["name"] == "Free" and column in ("total_blocks", "used_blocks", "free_blocks"))
            or (row["name"].startswith("Swap") and column == "kvcache_usage_rate")
        )
    return False


def assert_same_table(case, ours_path, theirs_path):
    name, theirs = theirs_path.name, rows_of(theirs_path)
    if name == "batch.csv":  # these hold microseconds
        theirs = [row | {key: float(row[key]) / 1000 for key in ("start_time(ms)", "end_time(ms)")} for row in theirs]
    if name == "spec_decode.csv":  # every worker repeats the rows
        kept = {(row["rid"], row["iter"]): row for row in reversed(theirs)}
        theirs = [row for row in theirs if kept[row["rid"], row["iter"]] is row]
    assert_same_rows(
        by_place(rows_of(ours_path)), by_place(theirs), lambda row, column: is_faulty(case, name, row, column)
    )


def events_by_lane(events, phases, tie_break=None):
    chosen = [event for event in events if event["ph"] in phases]
    for event in chosen:
        event["tid"] = event["tid"].replace(".0)", ")")  # pandas makes some thread ids floats
    return sorted(
        chosen,
        key=lambda e: (int(e["pid"]), e["tid"], e["name"], str(e.get("args", {}).get(tie_break)), float(e["ts"])),
    )


def assert_same_slices(ours, theirs, ignored_args=()):
    ours, theirs = (events_by_lane(events, "XI", None if ignored_args else "res_list") for events in (ours, theirs))
    assert [(e["pid"], e["tid"], e["name"], e["ph"]) for e in ours] == [
        (e["pid"], e["tid"], e["name"], e["ph"]) for e in theirs
    ]
    for a, b in zip(ours, theirs, strict=True):
        slack = 1.5 if b["tid"] in ("Api", "Kernel") else 0.51  # it cuts operators to whole microseconds
        assert (a["ts"], a["dur"]) == approx((b["ts"], b["dur"]), abs=slack, rel=0)
        assert set(a["args"]) == set(b["args"]), (a, b)
        for key in b["args"].keys() - ignored_args:
            assert same_value(a["args"][key], b["args"][key], 1e-9), key
