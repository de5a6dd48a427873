"""Reads an export's files, whoever wrote them, with the libraries that users would."""

import csv
import gzip
import io
import json
import re
import sqlite3
from decimal import Decimal

STAMPED = re.compile(r"(?P<kind>.+?)(?:_slice_(?P<part>\d+))?_\d{14}\.(?P<extension>csv|json)(?:\.gz)?")
TEXT_FOLDER = "mindstudio_profiler_output"


def read_bytes(path):
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".gz" else data


def text_files(folder, extension):
    """{kind: its files in slice order}"""
    found = {}
    for path in (folder / TEXT_FOLDER).glob("*"):
        match = STAMPED.fullmatch(path.name)
        if match and match["extension"] == extension:
            found.setdefault(match["kind"], []).append((int(match["part"] or 0), path))
    return {kind: [path for _, path in sorted(parts)] for kind, parts in found.items()}


def read_csv(path):
    return list(csv.reader(io.StringIO(read_bytes(path).decode(), newline="")))


def read_json(path):
    return json.loads(read_bytes(path), parse_float=Decimal)


def read_rows(path):
    header, *rows = read_csv(path)
    return [dict(zip(header, row, strict=True)) for row in rows]


def summary(folder, kind):
    """The rows of one of msprof's CSV files, as dictionaries."""
    (path,) = text_files(folder, "csv")[kind]
    return read_rows(path)


def timeline(folder, kind="msprof"):
    (path,) = text_files(folder, "json")[kind]
    return read_json(path)


def open_database(path):
    db = sqlite3.connect(":memory:")
    db.deserialize(read_bytes(path))
    return db


def database(folder):
    (path,) = folder.glob("msprof_*.db*")
    return open_database(path)


def contents(folder):
    """Every file below a folder, by its name without the time stamp."""
    return {
        re.sub(r"_\d{14}\.", ".", str(path.relative_to(folder))): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
