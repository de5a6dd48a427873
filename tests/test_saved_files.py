"""Captures of every format, as users pass them around, give the same answers, or a message that names the cause."""

import bz2
import csv
import gzip
import lzma
import re
import shutil
from pathlib import Path

import pytest
import zstandard

from support import saving
from support.formats import FORMATS, answers
from support.program import anyprof, query


def is_text(path):
    return bool(re.search(r"\.(csv|json|log|done)(\.\d+)?$|_info(\.\d+)?$", path.name))


def through_notepad(path):
    if is_text(path):
        saving.through_windows(path)


def through_powershell(path):
    if is_text(path):
        path.write_text(path.read_text().rstrip("\n") + "\n", encoding="utf-16", newline="\r\n")


def without_trailing_zeros(cell):
    return cell.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", cell) else cell


def through_a_spreadsheet(path):
    """A mark, CRLF, numbers without their trailing zeros, and the empty rows that were once formatted."""
    if path.suffix == ".csv":
        with path.open(newline="") as file:
            rows = [[without_trailing_zeros(cell) for cell in row] for row in csv.reader(file)]
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([*rows, [""] * len(rows[0])])


def through_a_macs_zip(path):
    saving.through_macos(path)
    twin = Path(path.parts[0], "__MACOSX", *path.parts[1:-1], f"._{path.name}")
    twin.parent.mkdir(parents=True, exist_ok=True)
    twin.write_bytes(b"\0\5\26\7")


def without_what_is_empty(path):
    if not path.stat().st_size:
        path.unlink()
    for folder in [*path.parent.glob("*/"), *path.parent.glob("*/*/"), path.parent]:
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


WAYS = [
    saving.gzipped,
    through_notepad,
    through_powershell,
    through_a_spreadsheet,
    through_a_macs_zip,
    without_what_is_empty,
]


def without_descriptions(found):
    """An export copies these as they are."""
    return {key: value for key, value in found.items() if not re.search(r"profiler_(info|metadata)", str(key))}


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_answers(captures, name):
    expected = without_descriptions(answers(name, captures(name, "0/job")))
    for way in WAYS:
        folder = captures(name, f"性能 数据 #1 (100%) {way.__name__}/job")
        for path in [path for path in folder.rglob("*") if path.is_file()]:
            way(path)

        found = without_descriptions(answers(name, folder))
        assert [key for key in expected | found if found.get(key) != expected.get(key)] == [], way.__name__


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_across_blocks(encoding):
    names = [f"{'矩' * (row % 7)}😀{row}" for row in range(20_000)]
    data = "\n".join(["\ufeffname", *names, ""]).encode(encoding)
    for pack in (bytes, gzip.compress):
        Path("t.csv").write_bytes(pack(data))
        assert query("t.csv", "SELECT name FROM file", "--raw") == [(name,) for name in names]

    Path("t.csv").write_bytes(data[:-5])
    assert "UTF-16 text is cut short" in anyprof("sql", "t.csv", "--raw", "SELECT 1", code=6).stderr


def edit_table(path, change):
    with path.open(newline="") as file:
        rows = change(list(csv.reader(file)))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def test_columns_in_another_order_and_the_whole_numbers_of_pandas(captures):
    folder = captures("torch-text")
    questions = [
        "SELECT name, device_id, dur_ps FROM ops",
        "SELECT * FROM steps",
        "SELECT op_id, name, value FROM op_metrics ORDER BY 1, 2",
    ]
    expected = [query(folder, sql) for sql in questions]
    assert all(expected)

    for path in [*folder.rglob("kernel_details.csv"), *folder.rglob("step_trace_time.csv")]:
        edit_table(path, lambda rows: [[re.sub(r"^\d+$", r"\g<0>.0", cell) for cell in row[::-1]] for row in rows])
    assert [query(folder, sql) for sql in questions] == expected


@pytest.mark.parametrize(("name", "column"), [("step_trace_time", "Computing"), ("kernel_details", "aic_total_cycles")])
def test_a_formatted_number_is_not_taken_for_nothing(captures, name, column):
    def group_thousands(rows):
        rows[1][rows[0].index(column)] = "1,234.5"
        return rows

    folder = captures("torch-text")
    edit_table(next(folder.rglob(f"{name}.csv")), group_thousands)
    said = anyprof("sql", folder, "SELECT * FROM op_metrics, steps", code=6).stderr
    assert f'{name}.csv: row 2: "1,234.5" in "{column}" is not a number' in said


def archive(kind):
    return lambda path: Path(shutil.make_archive("archive", kind, path.parent)).read_bytes()


STAND_INS = {
    "a zip file": archive("zip"),
    "a tar file": archive("gztar"),
    "xz": lambda path: lzma.compress(path.read_bytes()),
    "zstd": lambda path: zstandard.compress(path.read_bytes()),
    "bzip2": lambda path: bz2.compress(path.read_bytes()),
    "Git LFS": lambda path: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
}
COMMANDS = [
    "report",
    "check",
    "export",
    "get_overview",
    "serve",
    "merge",
    "parse --input-path",
    "upload_trace --logdir=l",
]


@pytest.mark.parametrize("cause", STAND_INS)
def test_what_stands_in_for_a_file_is_named(captures, cause):
    (path,) = captures("xplane-hlo").iterdir()
    data = STAND_INS[cause](path)
    for file in (Path("download"), path):
        file.write_bytes(data)
        for command in COMMANDS:
            assert re.search(f"{file}: .*{cause}", anyprof(*command.split(), file, code=3).stderr), command

    assert cause in anyprof("sql", path, "SELECT 1", "--raw", code=3).stderr
    assert cause in anyprof("report", path.parent, code=3).stderr


def test_a_folder_with_only_an_archive(captures):
    shutil.make_archive("downloads/job", "zip", captures("msprof"))
    assert "unpack the archive" in anyprof("downloads", code=3).stderr


def test_a_profile_that_powershell_took_for_text(captures):
    (path,) = captures("xplane-hlo").iterdir()
    path.write_text(path.read_text(encoding="latin-1"), encoding="utf-16")
    assert "copy it again as binary" in anyprof(path, code=4).stderr
