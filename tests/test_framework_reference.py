"""Parses, held against torch_npu's and MindSpore's own, and against ground truth."""

import json
from collections import Counter
from decimal import Decimal

import pytest

from framework_scenarios import FRAMEWORK_SCENARIOS, OLD_RELEASES, TorchCapture
from raw_capture import NODE, WALL_US
from scenarios import ANALYSES
from support import outputs
from support.compare_framework import (
    FOLDER,
    FROM_UNIX_DOUBLES,
    assert_close_tables,
    compare_analysis_databases,
    compare_json,
    compare_parses,
    files_in,
)
from support.program import ROOT, anyprof, export

REFERENCES = ROOT / "tests" / "references"
LABELS = {"shapes": "Input Dims", "types": "Input type", "stack": "Call stack"}
CASES = ["level0", "level1-stacks-memory", "4ranks-slow-host"]


@pytest.mark.parametrize("case", CASES)
def test_job_equals_torch_npu(corpus, case):
    ours = export(corpus / "torch-npu" / case / "input")
    ranks = list((corpus / "torch-npu" / case / "expected").iterdir())
    assert sorted(path.name for path in ours.iterdir()) == sorted(path.name for path in ranks)
    for theirs in ranks:
        compare_parses(ours / theirs.name, theirs)


@pytest.mark.parametrize("case", CASES)
def test_job_agrees_with_the_truth(corpus, case):
    ours = export(corpus / "torch-npu" / case / "input")
    columns = {"Computing": "computing", "Communication": "communication", "Free": "free"}
    columns["Communication(Not Overlapped)"] = "communication_not_overlapped"

    for rank in json.loads((corpus / "torch-npu" / case / "truth.json").read_text())["ranks"]:
        folder = ours / rank["directory"] / FOLDER
        kernels = Counter(row["Step Id"] for row in outputs.read_rows(folder / "kernel_details.csv"))
        assert len(outputs.read_rows(folder / "operator_details.csv")) == sum(s["operators"] - 1 for s in rank["steps"])

        for row, step in zip(outputs.read_rows(folder / "step_trace_time.csv"), rank["steps"], strict=True):
            assert kernels[row["Step"]] == step["kernels"] + step["collectives"]
            assert [Decimal(row[c]) * 1000 for c in columns] == [step[f"{key}_ns"] for key in columns.values()]


@pytest.mark.parametrize("name", FRAMEWORK_SCENARIOS)
def test_scenario_equals_the_vendor(tmp_path, name):
    compare_parses(export(FRAMEWORK_SCENARIOS[name]().write(tmp_path / name)), REFERENCES / name)


def shared_columns(ours, theirs, labels):
    return [
        [labels, *([row[label].strip() for label in labels] for row in outputs.read_rows(path))]
        for path in (ours, theirs)
    ]


@pytest.mark.parametrize("name", OLD_RELEASES)
def test_old_records_equal_their_own_release(tmp_path, name):
    """Results have today's shape, so this compares what that release has too."""
    ours, theirs = files_in(export(OLD_RELEASES[name]().write(tmp_path / name))), files_in(REFERENCES / name)
    spacing = dict.fromkeys(
        ["Timestamp(us)", "Allocation Time(us)", "Release Time(us)", "Duration(us)"], Decimal("0.25")
    )
    for file in ("operator_details.csv", "operator_memory.csv", "memory_record.csv"):
        labels = outputs.read_csv(theirs[file])[0]
        if file == "operator_memory.csv" and name < "6.0.rc2":  # they credit empty_tensor, and not its caller
            labels.remove("Name")
        tables = [
            [header, *sorted(rows, key=lambda row: row[0])]
            for header, *rows in shared_columns(ours[file], theirs[file], labels)
        ]
        assert_close_tables(file, *tables, spacing)

    def slices(path):  # the oldest release has times in doubles
        events = (e for e in outputs.read_json(path) if e["ph"] == "X")
        return sorted(
            (round(float(e["ts"]) + 0.1), e["name"].split("@")[0], e["tid"], e["dur"], str(e["args"])) for e in events
        )

    assert slices(ours["trace_view.json"]) == slices(theirs["trace_view.json"])


@pytest.mark.parametrize("scenario", ANALYSES)
def test_analyze_equals_msprof(tmp_path, scenario):
    capture = ANALYSES[scenario]().write(tmp_path / "c")
    anyprof("msprof", "--analyze=on", f"--output={capture}")

    ours, theirs = capture / "analyze", REFERENCES / scenario / "analyze"
    for name in ("communication.json", "communication_matrix.json"):
        compare_json(ours / name, theirs / f"{name}.gz")
    compare_analysis_databases(ours / "communication_analyzer.db", theirs / "communication_analyzer.db.gz")


def rebuild(trace, timeline):
    """A raw capture with the framework's events of a real trace, and the launches and kernels of msprof's timeline."""
    c = TorchCapture()
    c.cann.device_mhz, c.cann.devices, c.cann.device = "1000", (0,), 0
    shift = min(Decimal(e["ts"]) for e in trace if e["ph"] == "X") // 1000 * 1000

    def span(event):
        return float(Decimal(event["ts"]) - shift), float(Decimal(event["ts"]) + event.get("dur", 0) - shift)

    for e in trace:
        if e.get("cat") == "cpu_op":
            texts = {key: e["args"].get(label, "").replace("\r\n", "") for key, label in LABELS.items()}
            c.operator(e["name"], *span(e), e["tid"], e["args"]["Sequence number"], e["args"]["Fwd thread id"], **texts)
        elif e.get("cat") in ("enqueue", "dequeue"):
            for is_end, at in enumerate(span(e)):
                name = e["name"].split("@")[1]
                c.mark(2 * (e["cat"] == "dequeue") + is_end, at, name, e["tid"], e["args"]["correlation_id"])

    launches = {e["args"]["connection_id"]: e for e in timeline if e["name"] == "Node@launch"}
    for kernel in (e for e in timeline if e.get("args", {}).get("Task Type", "").startswith("AI_")):
        (begin, end), args = span(launches[kernel["args"]["connection_id"]]), kernel["args"]
        c.cann.thread = launches[args["connection_id"]]["tid"]
        c.cann.call(NODE, "launch", begin, end, kernel["name"])
        c.cann.launch(end - 0.1, kernel["tid"], args["Task Id"], "KERNEL_AICORE")
        c.cann.basic(end, kernel["name"], "Type", args["Task Type"])
        c.cann.run(kernel["tid"], args["Task Id"], *span(kernel))
    return c, shift - WALL_US


def test_the_join_equals_a_real_parse(corpus, tmp_path):
    (real,) = (corpus / "ascend" / "parsed-pt-cann91-both-layers").iterdir()
    theirs = files_in(real)
    trace = outputs.read_json(theirs["trace_view.json"])
    capture, shift = rebuild(trace, outputs.timeline(next(real.glob("PROF_*"))))
    ours = files_in(export(capture.write(tmp_path / "c")))

    def flows(events, shift):
        found = (e for e in events if e["name"] in ("torch_to_npu", "enqueue_to_dequeue"))
        return sorted((e["name"], e["ph"], e["tid"], Decimal(e["ts"]) + shift) for e in found)

    assert flows(outputs.read_json(ours["trace_view.json"]), shift) == flows(trace, 0) != []
    for name in ("operator_details.csv", "step_trace_time.csv"):
        assert_close_tables(name, outputs.read_csv(ours[name]), outputs.read_csv(theirs[name]), FROM_UNIX_DOUBLES)
    name = "kernel_details.csv"
    assert_close_tables(name, *shared_columns(ours[name], theirs[name], ["Step Id", "Name", "Duration(us)"]))
