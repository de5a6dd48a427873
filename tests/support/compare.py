"""Holds an export against msprof's own.

msprof has two writers. References from its C++ must match to the letter, or to the nanosecond for times in the
timeline. References from its Python spell numbers differently and keep times in doubles, so they get 0.1 us.
Each allowance for a fault of msprof's names it; docs/compatibility.md lists them.
"""

import json
import re
from collections import Counter, defaultdict
from decimal import Decimal, InvalidOperation

from support import outputs

NANOSECOND = Decimal("0.001")
PYTHON_TOLERANCE = Decimal("0.1")
WAIT_ERROR = Decimal("0.2505")  # msprof subtracts doubles of Unix microseconds, which are 0.25 apart
ONLY_IN_CPP = ("relay", "retry", "size(B)", "operation")
ON_GRID = ("HBM", "LLC", "NPU MEM")  # their times are doubles of Unix ns, in both writers and in ours
DATED_BY_PYTHON = ("msprof_tx", "aicpu", "memory_record", "operator_memory", "nic", "roce")  # on every chip


def python_clock_error(capture, folder):
    """How late msprof's Python puts every time of a folder: it keeps the offset to Unix time in a double."""
    (path,) = (p for p in (capture / folder).glob("start_info*") if p.suffix != ".done")
    start = json.loads(path.read_text())
    begin_us, monotonic_ns = int(start["collectionTimeBegin"]), int(start["clockMonotonicRaw"])
    return Decimal(begin_us - monotonic_ns / 1000) - (begin_us - Decimal(monotonic_ns) / 1000)


class Python:
    """Says that a reference came from msprof's Python, and takes that writer's clock error out of its times."""

    def __init__(self, capture):
        self.host_error = python_clock_error(capture, "host")
        self.device_error = python_clock_error(capture, next(capture.glob("device_*")).name)

    def correct_events(self, events):
        on_host = {e["pid"] for e in events if e["name"] == "process_labels" and e["args"]["labels"] == "CPU"}
        gridded = {e["pid"] for e in events if e["name"] == "process_name" and e["args"]["name"] in ON_GRID}
        for event in (e for e in events if "ts" in e):
            if event["pid"] in gridded:  # it prints the shortest digits that give that double
                event["ts"] = str(Decimal(float(Decimal(event["ts"]) * 1000)) / 1000)
                continue
            error = self.host_error if event["pid"] in on_host else self.device_error
            event["ts"] = str(Decimal(event["ts"]) - error)
        return events

    def correct_cell(self, column, text):
        error = self.host_error if column in ("Start_time(us)", "End_time(us)") else self.device_error
        return f"{Decimal(text.strip()) - error}\t" if text.endswith("\t") and as_number(text) else text


def as_number(text):
    try:
        number = Decimal(text.strip())
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def assert_same_sets(what, ours, theirs):
    ours, theirs = Counter(ours), Counter(theirs)
    extra, missing = list(ours - theirs), list(theirs - ours)
    assert not extra and not missing, (
        f"{what}: {len(extra)} only in ours, such as {sorted(extra, key=str)[:3]}; "
        f"{len(missing)} only in msprof's, such as {sorted(missing, key=str)[:3]}"
    )


def assert_close_rows(what, ours, theirs, tolerance):
    """Rows are (key, numbers). Those with equal keys pair off in order, and their numbers must be close."""
    assert_same_sets(what, (key for key, _ in ours), (key for key, _ in theirs))
    groups = defaultdict(lambda: ([], []))
    for side, rows in enumerate((ours, theirs)):
        for key, numbers in rows:
            groups[key][side].append(numbers)

    for key, (left, right) in groups.items():
        for a, b in zip(sorted(left), sorted(right), strict=True):
            close = all(abs(x - y) <= tolerance(i, y) for i, (x, y) in enumerate(zip(a, b, strict=True)))
            assert close, f"{what}: {key} has {a} in ours and {b} in msprof's"


# ---- CSV ----


def same_cell(kind, column, ours, theirs, by_python):
    theirs = by_python.correct_cell(column, theirs) if by_python and kind != "npu_mem" else theirs
    a, b = as_number(ours), as_number(theirs)
    if column == "Task Wait Time(us)":
        return True  # see check_waits
    if column == "Reduce Duration(us)" and b is not None and b > 2**53:  # the first one is a wrapped negative
        return a * 1000 == 2**64 - b * 1000
    if kind == "host_network_usage" and a is not None:  # all digits of a double, from another order of divisions
        return abs(a - b) <= b * Decimal("1e-15")
    if not by_python or ours == theirs:
        return ours == theirs

    if column == "Device_id":
        return ours == "host" and kind in ("api_statistic", "fusion_op")
    if kind == "step_trace" and theirs == "N/A":
        return a == 0
    if a is None or b is None or ours.endswith("\t") != theirs.endswith("\t"):
        return False
    if column == "Variance":  # of times that each differ by a nanosecond at most
        return abs(a - b) <= NANOSECOND * (1 + 4 * b.sqrt())
    if column in ("cube_utilization(%)", "Ratio(%)"):  # likewise a quotient of them
        return abs(a - b) <= NANOSECOND * (1 + b / 4)
    return abs(a - b) <= (PYTHON_TOLERANCE if column.endswith("(us)") else 0)


def row_order(header):
    """Rows that tie in msprof's order come in any order."""
    names = ("Task Start Time(us)", "task_start(us)", "Start_time(us)", "Stream ID", "stream_id", "Task ID", "task_id")
    names += ("Context ID", "API Name", "Level", "OP Type", "Core Type", "kernel_type", "Fusion Op", "Device_id")
    names += ("event",)
    keys = [header.index(name) for name in names if name in header]
    return lambda row: [row[key] for key in keys]


def check_waits(header, rows, their_rows):
    """Exactly, from our own start times; and against msprof wherever its row before is the same as ours. It is not
    where rows start together, nor at a device's first row, which msprof counts from another device's last."""
    start, duration, wait = (header.index(f"Task {name}(us)") for name in ("Start Time", "Duration", "Wait Time"))
    starts = Counter((row[0], row[start]) for row in rows)
    assert not rows or rows[0][wait] == "0"

    for before, row, their_row in zip(rows, rows[1:], their_rows[1:], strict=False):
        gap = as_number(row[start]) - as_number(before[start]) - as_number(before[duration])
        assert as_number(row[wait]) == (max(gap, 0) if row[0] == before[0] else 0)
        if row[0] == before[0] and starts[row[0], row[start]] == starts[row[0], before[start]] == 1:
            assert abs(as_number(row[wait]) - as_number(their_row[wait])) <= WAIT_ERROR


def compare_summary(kind, ours, theirs, by_python):
    (header, *rows), (their_header, *their_rows) = ours, theirs
    assert header == their_header, kind
    if kind in ("memory_record", "operator_memory"):  # msprof repeats all rows for each device
        several = len({row[0] for row in their_rows}) > 1
        their_rows = [row for row in their_rows if not several or row[-1] == f"NPU:{row[0]}"]
    assert len(rows) == len(their_rows), f"{kind}: {len(rows)} rows in ours, {len(their_rows)} in msprof's"

    if kind == "op_summary":
        check_waits(header, rows, their_rows)

    order = row_order(header)
    for row, their_row in zip(sorted(rows, key=order), sorted(their_rows, key=order), strict=True):
        if kind == "step_trace":  # msprof pads with one N/A for each absent reduce, which has two columns
            their_row = their_row + ["N/A"] * (len(header) - len(their_row))
        for column, a, b in zip(header, row, their_row, strict=True):
            assert same_cell(kind, column, a, b, by_python), f"{kind}, {column}: {a!r} is not {b!r} in {their_row}"

    for column in {"Task Start Time(us)", "task_start(us)", "Total Time(us)", "API Name"} & set(header):
        at = header.index(column)
        if not by_python:
            assert [row[at] for row in rows] == [row[at] for row in their_rows], f"{kind} is in another order"


def compare_summaries(capture, ours, theirs):
    files, their_files = outputs.text_files(ours, "csv"), outputs.text_files(theirs, "csv")
    assert sorted(files) == sorted(their_files)
    for kind, (path,) in files.items():
        by_python = Python(capture) if kind in DATED_BY_PYTHON else reference_writer(capture)
        compare_summary(kind, outputs.read_csv(path), outputs.read_csv(their_files[kind][0]), by_python)


# ---- Timelines ----


class Timeline:
    """Events with the arbitrary ids replaced by what they stand for."""

    def __init__(self, events, by_python):
        self.events, self.by_python = events, by_python
        self.process = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
        self.label = {e["pid"]: e["args"]["labels"] for e in events if e["name"] == "process_labels"}
        self.thread = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}

        calls = [e for e in events if e["ph"] == "X" and self.process[e["pid"]] == "CANN"]
        calls.sort(key=lambda e: (e["tid"], e["name"], Decimal(e["ts"]), -e["dur"]))
        self.calls = {e["args"]["connection_id"]: (e["tid"], e["name"], rank) for rank, e in enumerate(calls)}
        self.events = [e for e in events if self.process[e["pid"]] != "Voltage Info"]
        if by_python:  # it gives each CPU's counter a thread of its own
            cpus = {pid for pid, name in self.process.items() if name == "CPU Usage"}
            self.thread = {lane: name for lane, name in self.thread.items() if lane[0] not in cpus}
            self.events = [e for e in self.events if e["pid"] not in cpus or not e["name"].startswith("thread_")]
            self.events = [e | {"tid": 0} if e["pid"] in cpus else e for e in self.events]

    def process_of(self, event):
        return self.process[event["pid"]], self.label[event["pid"]], None if self.by_python else event["pid"]

    def lane(self, event):
        pid, tid = event["pid"], event["tid"]
        process = self.process_of(event)
        if self.process[pid] == "Communication":  # groups are numbered in hash order
            group = max(t for (p, t), name in self.thread.items() if p == pid and t <= tid and "Plane" not in name)
            return process, self.thread[pid, group], self.thread[pid, tid], tid - group
        if tid >= 69999 and self.by_python and self.process[pid] == "Ascend Hardware":
            return process, self.thread[pid, tid]
        return process, tid, self.thread.get((pid, tid))

    def call(self, connection):
        return self.calls.get(connection, "none" if connection in (-1, 2**64 - 1) else "not recorded")

    def split_args(self, event):
        exact, numbers = {}, []
        for key, value in sorted(event.get("args", {}).items()):
            if self.by_python and (key in ONLY_IN_CPP or (event["name"], key) == ("MEMCPY_ASYNC", "bandwidth(GB/s)")):
                continue
            if key.startswith("Reduce "):
                key = re.sub(r" \d+", "", key) if self.by_python else key
                value = Decimal(value) / (1 if "." in value else 1000)
            if key == "connection_id":
                exact[key] = self.call(value)
            elif isinstance(value, Decimal) or (isinstance(value, str) and re.fullmatch(r"\d{16}\.\d{3}", value)):
                exact[key] = "a number"
                numbers.append(Decimal(value))
            else:
                exact[key] = value
        return tuple(exact.items()), numbers

    def slices(self):
        for event in (e for e in self.events if e["ph"] == "X"):
            args, numbers = self.split_args(event)
            name = re.sub(r"^(Reduce_\d+)_\d+$", r"\1", event["name"]) if self.by_python else event["name"]
            key = (self.lane(event), name, event.get("cat"), args)
            yield key, (Decimal(event["ts"]), Decimal(event["dur"]), *numbers)

    def flows(self):
        """msprof's Python gives launches other ids and starts, and starts the wait for data elsewhere."""
        for event in (e for e in self.events if e["ph"] in "stf"):
            is_launch = event["cat"] == "HostToDevice"
            if self.by_python and event["ph"] == "s":
                continue
            if is_launch:
                assert event["name"] == "HostToDevice" + event["id"]
            identity = self.call(int(event["id"]) >> 32) if is_launch else event["id"]
            args, numbers = self.split_args(event)
            key = (self.lane(event), event["ph"], event["cat"], event.get("bp"), "" if is_launch else event["name"])
            yield (key, None if self.by_python else identity, args), (Decimal(event["ts"]), *numbers)

    def figure(self, event, value):
        """To 14 digits: msprof multiplies some by 100 and divides them again. Its Python rounds a few."""
        rounded = self.by_python and self.process[event["pid"]] in ("Memory Usage", "PCIe")
        return round(float(value), 3) if rounded else float(f"{float(value):.14g}")

    def counters(self):
        """As step functions: only the first value and each change."""
        series = defaultdict(list)
        for event in (e for e in self.events if e["ph"] == "C"):
            figures = tuple((key, self.figure(event, value)) for key, value in sorted(event["args"].items()))
            series[self.lane(event), event["name"]].append((Decimal(event["ts"]), figures))

        for key, samples in series.items():
            samples.sort(key=lambda sample: sample[0])
            for before, (time, value) in zip([None, *samples], samples, strict=False):
                if before is None or before[1] != value:
                    yield (key, value), (0 if before is None and self.by_python else time,)

    def metadata(self):
        used = {(e["pid"], e["tid"]) for e in self.events if e["ph"] != "M"}
        for event in (e for e in self.events if e["ph"] == "M"):
            if self.by_python and ("sort_index" in event["name"] or (event["pid"], event["tid"]) not in used):
                continue
            if event["name"].startswith("process"):
                yield event["name"], self.process_of(event), tuple(event["args"].values())
            elif event["name"] == "thread_sort_index":
                yield event["name"], self.lane(event), event["args"]["sort_index"] - event["tid"]
            else:
                yield event["name"], self.lane(event)


def compare_timeline(kind, events, their_events, by_python):
    their_events = by_python.correct_events(their_events) if by_python else their_events
    ours, theirs = Timeline(events, by_python), Timeline(their_events, by_python)

    def tolerance(position, value):
        return PYTHON_TOLERANCE if by_python else NANOSECOND if position == 1 else abs(value) * Decimal("1e-24")

    def with_rates(position, value):  # what follows a slice's start and length: times, and rates in doubles
        return tolerance(position, value) if position < 2 or value > 10**12 or by_python else value * Decimal("1e-9")

    assert_same_sets(f"{kind} metadata", set(ours.metadata()), set(theirs.metadata()))
    assert_close_rows(f"{kind} slices", list(ours.slices()), list(theirs.slices()), with_rates)
    assert_close_rows(f"{kind} flows", list(ours.flows()), list(theirs.flows()), tolerance)
    assert_close_rows(f"{kind} counters", list(ours.counters()), list(theirs.counters()), tolerance)


def compare_timelines(ours, theirs, by_python):
    files, their_files = outputs.text_files(ours, "json"), outputs.text_files(theirs, "json")
    assert sorted(files) == sorted(their_files)
    for kind, (path,) in files.items():
        compare_timeline(kind, outputs.read_json(path), outputs.read_json(their_files[kind][0]), by_python)


# ---- Databases ----

STRING_COLUMNS = {
    "CANN_API": "name",
    "TASK": "taskType",
    "COMPUTE_TASK_INFO": "name taskType opType inputFormats inputDataTypes inputShapes outputFormats outputDataTypes "
    "outputShapes attrInfo opState hf32Eligible gridDim blockDim",
    "COMMUNICATION_SCHEDULE_TASK_INFO": "name taskType opType",
    "TASK_PMU_INFO": "name",
    "COMMUNICATION_OP": "opName groupName algType opType",
    "COMMUNICATION_TASK_INFO": "name taskType groupName",
    "MSTX_EVENTS": "message domainId",
    "NPU_MEM": "type",
    "NPU_OP_MEM": "operatorName type component",
    "HBM": "type",
    "LLC": "mode",
    "QOS": "eventName",
    "PYTORCH_API": "name inputDtypes inputShapes",
    "MEMORY_RECORD": "component",
    "OP_MEMORY": "name",
}


class Database:
    """Rows with the arbitrary ids replaced by what they stand for."""

    def __init__(self, db, by_python):
        self.db, self.by_python = db, by_python
        self.schema = dict(db.execute("SELECT name, sql FROM sqlite_master"))
        self.strings = dict(self.select("STRING_IDS", "id, value"))

        calls = self.select("CANN_API", "connectionId, globalTid, name, startNs, -endNs")
        calls = sorted((tid, self.strings[name], start, end, number) for number, tid, name, start, end in calls)
        self.calls = {call[-1]: (*call[:2], rank) for rank, call in enumerate(calls)}

        self.tasks, seen = {}, Counter()
        for number, *key in self.select("TASK", "globalTaskId, deviceId, streamId, taskId, contextId", "startNs"):
            if number not in self.tasks:
                seen[tuple(key)] += 1
                self.tasks[number] = (*key, seen[tuple(key)])

        runs = self.select("COMMUNICATION_OP", "opId, opName, deviceId")
        self.collectives = {number: (self.strings[name], device) for number, name, device in runs}

    def select(self, table, columns, order="rowid"):
        return list(self.db.execute(f"SELECT {columns} FROM {table} ORDER BY {order}")) if table in self.schema else []

    def resolve(self, table, column, value):
        if column in STRING_COLUMNS.get(table, "").split():
            return value if value in (None, 2**32 - 1) else self.strings[value]
        if column == "connectionId" and value is not None and 0 <= value < 4_000_000_000:
            return self.calls.get(value, "not recorded")
        if column == "globalTaskId" and table == "TASK_PMU_INFO" and self.by_python:
            return None  # on the 310B, msprof gives these rows ids that no task has
        if column == "globalTaskId":
            return self.tasks.get(value, "never ran")
        if table == "PCIE" or (table in ("NIC", "ROCE") and column.endswith("Bytes")):
            return value % 2**32  # where msprof's wrap
        if column == "opId":
            return self.collectives.get(value, "not listed")
        return None if (table, column) == ("OVERLAP_ANALYSIS", "id") else value

    def rows(self, table):
        columns = [row[1] for row in self.db.execute(f"PRAGMA table_info({table})")]
        rows = self.select(table, "*")
        for row in set(rows) if table == "AICORE_FREQ" else rows:  # msprof reads lpmFreqConv twice
            cells = dict(zip(columns, row, strict=True))
            numbers = [int(cells.pop(name)) for name in columns if name.endswith("Ns")]
            numbers += [cells.pop("bandwidth")] if "bandwidth" in cells else []
            if table == "TASK_PMU_INFO":
                numbers.append(cells.pop("value"))
            yield tuple(self.resolve(table, *cell) for cell in cells.items()), tuple(numbers)


def compare_databases(ours, theirs, by_python):
    compare_tables(
        Database(outputs.database(ours), by_python), Database(outputs.database(theirs), by_python), by_python
    )


def compare_tables(ours, theirs, by_python):
    assert ours.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert_same_sets("schema", ours.schema.items(), theirs.schema.items())

    def tolerance(position, value):  # times, or else figures, which are doubles computed in some order
        return (100 if by_python else 1) if value > 10**17 else abs(value) * (1e-4 if by_python else 1e-9)

    for table in (name for name, sql in ours.schema.items() if "TABLE" in sql and name != "STRING_IDS"):
        assert_close_rows(table, list(ours.rows(table)), list(theirs.rows(table)), tolerance)


def reference_writer(capture):
    """None when msprof writes this capture's text files with its C++."""
    chip = json.loads((capture / "host" / "info.json").read_text())["platform_version"]
    return None if chip in ("5", "15", "16") else Python(capture)


def compare_exports(capture, ours, theirs):
    by_python = reference_writer(capture)
    compare_summaries(capture, ours, theirs)
    compare_timelines(ours, theirs, by_python)
    compare_databases(ours, theirs, by_python)
