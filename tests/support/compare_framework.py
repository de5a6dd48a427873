"""Holds ASCEND_PROFILER_OUTPUT against torch_npu's or MindSpore's own.

They compute in doubles, and we in integers. So sums may differ in the twelfth digit, and what they derive from Unix
microseconds, which as doubles are 0.25 apart, by that much. docs/compatibility.md lists the faults allowed for here.
"""

import json
from collections import defaultdict
from decimal import Decimal

import pytest

from support import outputs
from support.compare import (
    PYTHON_TOLERANCE,
    Database,
    Timeline,
    as_number,
    assert_same_sets,
    compare_summary,
    compare_tables,
    compare_timeline,
)

FOLDER = "ASCEND_PROFILER_OUTPUT"
SPACING = Decimal("0.25")
FROM_UNIX_DOUBLES = {"Stage": 2 * SPACING, "Preparing": SPACING}
MINDSPORE_DOUBLES = {"Allocation Time(us)": SPACING, "Release Time(us)": SPACING}
HOST_PROCESSES = ("Python", "Python GC", "MindSpore", "CPU OP", "Scope Layer")
MSPROF_LABELS = {
    "Name": "Op Name",
    "Start Time(us)": "Task Start Time(us)",
    "Duration(us)": "Task Duration(us)",
    "Wait Time(us)": "Task Wait Time(us)",
}


def files_in(folder):
    return {path.name.removesuffix(".gz"): path for path in (folder / FOLDER).iterdir()}


def assert_close_tables(name, ours, theirs, allowances=None, skipped=()):
    (header, *rows), (their_header, *their_rows) = ours, theirs
    assert header == their_header, name
    assert len(rows) == len(their_rows), name

    for row, their_row in zip(rows, their_rows, strict=True):
        for column, a, b in zip(header, row, their_row, strict=True):
            x, y = as_number(a), as_number(b)
            allowed = (allowances or {}).get(column, Decimal("1e-6"))
            if a.endswith("\t") and (row[0].endswith("GE") or row[0].startswith("cann::")):
                allowed = PYTHON_TOLERANCE  # msprof's Python dated these
            close = x is not None and y is not None and abs(x - y) <= allowed and a.endswith("\t") == b.endswith("\t")
            assert a == b or close or column in skipped, f"{name}, {column}: {a!r} is not {b!r} in {their_row}"


def as_op_summary(table):
    """With msprof's labels, and its first column, which is the device."""
    header, *rows = table
    header = [MSPROF_LABELS.get(label, label) for label in header]
    at = header.index("Device_id") if "Device_id" in header else None
    return [["Device", *header], *(["0" if at is None else row[at], *row] for row in rows)]


def compare_csv(name, ours, theirs, is_mindspore):
    if name == "kernel_details.csv":
        compare_summary("op_summary", as_op_summary(ours), as_op_summary(theirs), None)
    elif name in ("task_time.csv", "api_statistic.csv", "op_statistic.csv"):
        compare_summary(name, ours, theirs, None)
    elif name in ("data_preprocess.csv", "nic.csv", "roce.csv"):
        assert_close_tables(name, ours, theirs, {"Timestamp(us)": PYTHON_TOLERANCE})
    elif is_mindspore:  # it looks for collectives in a process that msprof has renamed, and so Stage is always 0
        assert_close_tables(name, ours, theirs, MINDSPORE_DOUBLES, skipped=["Stage"])
    else:
        assert_close_tables(name, ours, theirs, FROM_UNIX_DOUBLES)


def split_trace(events):
    """The framework's events as comparable rows, and msprof's. Level0 leaves events of a process without a name."""
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    own = [e for e in events if names.get(e["pid"]) in HOST_PROCESSES or e.get("cat") == "async_npu"]
    own += [e for e in events if e["name"] == "mindspore_to_mstx" and e["ph"] == "f"]
    taken = set(map(id, own))
    of_msprof = [e for e in events if id(e) not in taken and e["pid"] in names]

    lanes = Timeline(of_msprof, None)
    rows = [e | {"pid": 0, "tid": lanes.lane(e)} if e["pid"] in lanes.process else e for e in own]
    for row in (row for row in rows if names.get(row["pid"]) in ("CPU OP", "Scope Layer") and "ts" in row):
        row |= {key: round(Decimal(row[key]), 1) for key in ("ts", "dur")}  # MindSpore's CPU kernels are 36 ns late
    return [json.dumps(row, sort_keys=True, default=float) for row in rows], of_msprof


def compare_traces(ours, theirs):
    (own, of_msprof), (their_own, their_msprof) = split_trace(ours), split_trace(theirs)
    assert_same_sets("the framework's events", own, their_own)
    compare_timeline("trace_view", of_msprof, their_msprof, None)


def close_to(value):
    if isinstance(value, dict):
        return {name: close_to(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(close_to(item) for item in value)
    if isinstance(value, int | float) and value > 1e15:
        return pytest.approx(value, abs=0.25, rel=0)
    return pytest.approx(value, abs=1e-9, rel=1e-9) if isinstance(value, float) else value


def compare_json(ours, theirs):
    assert json.loads(outputs.read_bytes(ours)) == close_to(json.loads(outputs.read_bytes(theirs)))


class TorchDatabase(Database):
    def __init__(self, db):
        super().__init__(db, None)
        self.has_queue = (50002,) in self.select("PYTORCH_API", "type")
        self.connections, self.stacks, self.pairs = defaultdict(list), defaultdict(list), defaultdict(list)
        for owner, connection in self.select("CONNECTION_IDS", "id, connectionId"):
            self.connections[owner].append(connection)
        for stack, frame in self.select("PYTORCH_CALLCHAINS", "id, stack", "stackDepth"):
            self.stacks[stack].append(self.strings[frame])
        for owner, start in self.select("PYTORCH_API", "connectionId, startNs", "startNs"):
            for connection in self.connections.get(owner, ()):
                self.pairs[connection].append(start)

    def resolve(self, table, column, value):
        if (table, column) == ("PYTORCH_API", "connectionId") and not self.has_queue:
            return None  # torch_npu then loses some; test_framework_values.py has the right ones
        if (table, column) == ("PYTORCH_API", "connectionId") and value is not None:
            linked = (self.calls.get(c, c if c >= 4e9 else self.pairs[c]) for c in self.connections[value])
            return str(sorted(linked, key=str))
        return tuple(self.stacks[value]) if column == "callchainId" else super().resolve(table, column, value)

    def rows(self, table):
        """The first two tables are compared where they are used. The parse adds its own environment to the third."""
        if table in ("CONNECTION_IDS", "PYTORCH_CALLCHAINS"):
            return []
        if table == "META_DATA":
            return [(item, ()) for item in dict(self.select(table, "*")).items() if item[0] != "ENV_VARIABLES"]
        return super().rows(table)


def compare_profiler_databases(ours, theirs):
    ours, theirs = TorchDatabase(outputs.open_database(ours)), TorchDatabase(outputs.open_database(theirs))
    if "TASK" not in theirs.schema:  # then these two describe only the machine that parsed
        del theirs.schema["HOST_INFO"], theirs.schema["META_DATA"]
    compare_tables(ours, theirs, None)


def compare_analysis_databases(ours, theirs, step_times=None):
    """torch_npu's StepTraceTime leaves out the time between steps, so it is held against its CSV file instead."""
    ours, theirs = outputs.open_database(ours), outputs.open_database(theirs)
    schema = "SELECT name, replace(sql, ' (', '(') FROM sqlite_master ORDER BY 1"
    assert ours.execute(schema).fetchall() == theirs.execute(schema).fetchall()

    for table, definition in ours.execute(schema).fetchall():
        if table != "StepTraceTime":
            sql = f"SELECT * FROM {table} ORDER BY {'step, ' * ('step' in definition)}1, 2, 3, 4, 5, 8"
            assert ours.execute(sql).fetchall() == close_to(theirs.execute(sql).fetchall()), table
        elif step_times:
            rows = [
                ["" if cell is None else str(cell) for cell in row] for row in ours.execute(f"SELECT * FROM {table}")
            ]
            assert_close_tables(table, [step_times[0], *rows], step_times, FROM_UNIX_DOUBLES)
        else:
            sql = f"SELECT deviceId, step, computing, communication_not_overlapped, communication, bubble FROM {table}"
            assert ours.execute(sql).fetchall() == close_to(theirs.execute(sql).fetchall())


def compare_parses(ours, theirs):
    files, their_files = files_in(ours), files_in(theirs)
    assert sorted(files) == sorted(their_files)
    is_mindspore = theirs.name.endswith("_ms")
    step_times = outputs.read_csv(their_files["step_trace_time.csv"]) if "step_trace_time.csv" in files else None

    for name, path in files.items():
        if name.endswith(".csv"):
            compare_csv(name, outputs.read_csv(path), outputs.read_csv(their_files[name]), is_mindspore)
        elif name == "trace_view.json":
            compare_traces(outputs.read_json(path), outputs.read_json(their_files[name]))
        elif name.endswith(".json"):
            compare_json(path, their_files[name])
        elif name.startswith("ascend_"):
            compare_profiler_databases(path, their_files[name])
        elif name.endswith(".db"):
            compare_analysis_databases(path, their_files[name], step_times)
