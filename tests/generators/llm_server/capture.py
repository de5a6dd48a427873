"""The databases that msServiceProfiler's collector writes for each process."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Attrs = dict[str, Any]

US = 1_000
MS = 1_000_000
EPOCH_NS = 1_767_225_600_000_000_000  # 2026-01-01T00:00:00Z
MONOTONIC_NS = 400_000_000_000_000  # CLOCK_MONOTONIC_RAW at EPOCH_NS
TICK_NS = 10  # period of the hardware counter that stamps msproftx rows
MARK_BYTES = 128

SLICE_SCHEMA = """
CREATE TABLE counter (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, pid TEXT,
  timestamp INTEGER, cat TEXT, args TEXT);
CREATE TABLE flow (id INTEGER PRIMARY KEY AUTOINCREMENT, flow_id TEXT, name TEXT, cat TEXT,
  track_id INTEGER, timestamp INTEGER, type TEXT);
CREATE TABLE Meta (name TEXT, value TEXT, slice TEXT);
CREATE TABLE process (pid TEXT PRIMARY KEY, process_name TEXT, label TEXT,
  process_sort_index INTEGER, parentPid TEXT);
CREATE TABLE thread (track_id INTEGER PRIMARY KEY, tid TEXT, pid TEXT, thread_name TEXT,
  thread_sort_index INTEGER);
CREATE TABLE slice (id INTEGER PRIMARY KEY AUTOINCREMENT, timestamp INTEGER, duration INTEGER,
  name TEXT, depth INTEGER, track_id INTEGER, cat TEXT, args TEXT, cname TEXT,
  end_time INTEGER, flag_id TEXT, pid INTEGER, tid INTEGER);
"""
MSTX_SCHEMA = """
CREATE TABLE Meta (name TEXT, value TEXT);
CREATE TABLE Mstx (message TEXT, flag INTEGER, markId INTEGER, timestamp INTEGER,
  endTimestamp INTEGER, pid INTEGER, tid INTEGER);
"""
MSPROFTX_SCHEMA = """
CREATE TABLE MsprofTxEx (pid INTEGER, tid INTEGER, event_type TEXT, start_time INTEGER,
  end_time INTEGER, mark_id INTEGER, domain TEXT, message TEXT);
"""
SCHEMAS = {"slice": SLICE_SCHEMA, "mstx": MSTX_SCHEMA, "msproftx": MSPROFTX_SCHEMA}


def to_ticks(nanoseconds: int) -> int:
    return 4_000_000_000_000_000 + (nanoseconds - EPOCH_NS) // TICK_NS


def create_database(path: Path, schema: str) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF;" + schema)
    return db


def close_database(db: sqlite3.Connection) -> None:
    db.commit()
    db.close()


@dataclass
class Capture:
    """The output directory and the settings shared by every process in it."""

    directory: Path
    layout: str  # slice, mstx or msproftx, newest first
    domains: frozenset[str]  # empty means every domain is recorded
    processes: list[Process] = field(default_factory=list)

    @property
    def legacy(self) -> bool:
        return self.layout != "slice"


class Process:
    """One profiled process, which owns one event database.

    `native` selects the C++ API's message style (compact JSON, instants have
    type 3); otherwise the Python API's style is used (spaced JSON, type 0).
    """

    def __init__(self, capture: Capture, host: str, pid: int, ppid: int, *, native: bool, skew: int = 0) -> None:
        self.capture, self.host, self.pid, self.native = capture, host, pid, native
        self.skew = skew
        self.rows = 0
        self._threads: set[int] = set()
        self._encode = json.JSONEncoder(separators=(",", ":") if native else None).encode
        if capture.layout == "msproftx":
            path = self._create_prof_directory() / "msproftx.db"
        else:
            path = capture.directory / "Trace_Service" / f"ms_service_{host}-{pid}.db"
        self._db = create_database(path, SCHEMAS[capture.layout])
        self.meta("hostname", host)
        self.meta("ppid", ppid)
        capture.processes.append(self)

    def _create_prof_directory(self) -> Path:
        """Lay out an already exported PROF_ directory; return its sqlite folder."""
        number = len(self.capture.processes) + 1
        root = self.capture.directory / f"PROF_{number:06}_20260101080000000_SIMULATED"
        (root / "mindstudio_profiler_output").mkdir(parents=True)
        (root / "mindstudio_profiler_output" / "README.txt").write_text("No operator data.\n")
        host = root / "host"
        host.mkdir()
        cpu = [{"Frequency": f"{1000 / TICK_NS:.6f}"}]  # MHz
        info = {"hostname": self.host, "hostUid": self.host, "pid": str(self.pid), "CPU": cpu}
        start = {"collectionTimeBegin": str(EPOCH_NS // US), "clockMonotonicRaw": str(MONOTONIC_NS)}
        (host / "info.json").write_text(json.dumps(info))
        (host / "start_info").write_text(json.dumps(start))
        anchor = f"clock_monotonic_raw: {MONOTONIC_NS - MS}\ncntvct: {to_ticks(EPOCH_NS - MS)}\n"
        (host / "host_start.log").write_text(f"[Host]\n{anchor}")
        return host / "sqlite"

    def meta(self, name: str, value: object) -> None:
        if self.capture.layout == "slice":
            self._db.execute("INSERT INTO Meta VALUES (?, ?, '')", (name, str(value)))
        elif self.capture.layout == "mstx":
            self._db.execute("INSERT INTO Meta VALUES (?, ?)", (name, str(value)))

    def event(self, domain: str, name: str, at: int, attrs: Attrs, thread: int = 0) -> None:
        kind = 3 if self.native and not self.capture.legacy else 0
        self._write(domain, name, at, at, {**attrs, "type": kind}, thread)

    def span(self, domain: str, name: str, start: int, end: int, attrs: Attrs, thread: int = 0) -> int:
        """Record a span and return its end, so that calls can be chained."""
        self._write(domain, name, start, end, {"type": 2, **attrs}, thread)
        return end

    def link(self, at: int, outer: str, inner: int, thread: int = 0) -> None:
        name = "" if self.capture.legacy else "Link"
        self._write("", name, at, at, {"type": 3, "from": outer, "to": inner}, thread)

    def _write(self, domain: str, name: str, start: int, end: int, attrs: Attrs, thread: int) -> None:
        if self.capture.domains and domain not in self.capture.domains:
            return
        start, end, tid = start + self.skew, end + self.skew, self.pid + thread
        if self.capture.layout == "slice":
            if tid not in self._threads:
                self._register_thread(tid, domain)
            self._db.execute(
                "INSERT INTO slice VALUES (NULL, ?, ?, ?, 0, ?, ?, ?, '', ?, '', ?, ?)",
                (start, end - start, name, tid, domain, self._encode(attrs), end, self.pid, tid),
            )
        else:
            message = self._encode({"domain": domain, "name": name, **attrs} if domain else attrs)
            if self.native:  # carets for quotes, no outer braces, trailing comma
                message = message[1:-1].replace('"', "^") + ","
            if self.capture.layout == "mstx":
                row = (message, 2 if end > start else 1, self.rows, start, end, self.pid, tid)
                self._db.execute("INSERT INTO Mstx VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            else:
                self._write_marks(name, message, to_ticks(start), to_ticks(end), tid)
        self.rows += 1

    def _write_marks(self, name: str, message: str, start: int, end: int, tid: int) -> None:
        """A short instant is one marker; anything else is a range plus message fragments."""
        mark = self.rows + 1
        if start == end and len(message) <= MARK_BYTES:
            rows = [("marker", start, end, mark, message)]
        else:
            tag = f"span={mark}*"
            size = MARK_BYTES - len(tag) - 1
            rows = [("start/end", start, end, mark, name)]
            for n, offset in enumerate(range(0, len(message), size)):
                rows.append(("marker", end + n, end + n, 0, tag + message[offset : offset + size]))
        self._db.executemany(
            "INSERT INTO MsprofTxEx VALUES (?, ?, ?, ?, ?, ?, 'default', ?)",
            [(self.pid, tid, *row) for row in rows],
        )

    def _register_thread(self, tid: int, domain: str) -> None:
        if not self._threads:
            self._db.execute("INSERT INTO process VALUES (?, ?, '', 0, '')", (self.pid, self.pid))
        self._db.execute("INSERT INTO thread VALUES (?, ?, ?, ?, 0)", (tid, tid, self.pid, f"{domain}({tid})"))
        self._threads.add(tid)

    def close(self) -> None:
        if not self.capture.legacy and not self.rows:  # these are created on first use
            self._db.executescript("DROP TABLE slice; DROP TABLE thread; DROP TABLE process;")
        close_database(self._db)
