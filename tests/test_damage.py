"""Every format, cut, flipped, blown up and nested: never a crash, a hang, a large allocation or a silent loss."""

import gzip
import json
import os
import random
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import brotli
import pytest
import zstandard

from hlo_proto import field, varint
from support.damage import corrupt, files_of
from support.formats import COUNTS, EXPORTED, FORMATS, XPROF_COMMANDS, capped
from support.program import anyprof, query
from support.server import serve
from xspace import riegeli

NO_CRASH = (0, 3, 4, 5, 6)


@pytest.fixture(autouse=True)
def no_index(monkeypatch):
    monkeypatch.setenv("ANYPROF_CACHE_MB", "0")


def one_of_each_kind(folder):
    paths = [path for path in files_of(folder) if path.stat().st_size]
    return list({re.sub(r"\d+", "", path.name): path for path in paths}.values())


def counts(folder):
    """The exit code, and the rows of each table."""
    result = capped("sql", folder, COUNTS, "--json", code=NO_CRASH, timeout=60)
    return result.returncode, result.returncode or json.loads(result.stdout)


def ask_something_else(folder, rng, is_xplane):
    commands = [["report"], ["check"], ["export", "-o", "out"], ["export", "--format=perfetto"]]
    for command, *rest in [rng.choice(commands), *([rng.choice(XPROF_COMMANDS)] for _ in range(is_xplane))]:
        capped(command, folder, *rest, code=NO_CRASH, timeout=60)
    shutil.rmtree("out", ignore_errors=True)


def can_be_told(path, kept, data):
    """Nothing shows a cut between two records of a file that no other file vouches for, or in a table's last cell."""
    last_line = data[kept.rfind(b"\n") + 1 :].split(b"\n")[0]
    if path.suffix == ".csv":
        return 0 < kept.rsplit(b"\n")[-1].count(b",") < last_line.count(b",")
    return len(kept) % 2 and not kept.endswith(b"\n")


def assert_withstands(folder, rounds, is_xplane):
    whole = counts(folder)
    assert whole[0] == 0
    for path in one_of_each_kind(folder):
        data = path.read_bytes()
        rng = random.Random(path.name[:5] + str(len(data)))
        for turn in range(rounds):
            kept = data[: rng.randrange(len(data)) | 1 if turn else max(len(data) - 38, 0) | 1]
            path.write_bytes(kept)
            code, found = counts(folder)
            assert code or found == whole[1] or not can_be_told(path, kept, data), (path, len(kept))

            path.write_bytes(corrupt(data, rng))
            counts(folder)
            ask_something_else(folder, rng, is_xplane)
        path.write_bytes(data)


@pytest.mark.parametrize("name", FORMATS)
def test_cuts_and_flips(captures, name):
    folder = captures(name)
    assert_withstands(folder, max(1, 12 // len(one_of_each_kind(folder))), name.startswith("xplane"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern",
    [
        "ascend/910b-db-only-2026",
        "ascend/310b-single-op-lpnorm-2024",
        "ascend/parsed-pt-cann91-both-layers",
        "ascend/parsed-pt-db-level1-2rank",
        "torch-npu/level1-stacks-memory/input",
        "serving/mindie-pd-mstx/input",
        "pytorch/own-h200-train-stacks",
        "xplane/rocm-mi300-jax-gemm",
        "xplane/tpu-v6e1-torchxla-cnn-train",
        "xplane/gpu-t4-keras-step-rerun",
    ],
)
def test_cuts_and_flips_of_real_captures(corpus, pattern):
    folder = Path(shutil.copytree(corpus / pattern, "job", copy_function=shutil.copyfile))
    assert_withstands(folder, max(2, 30 // len(one_of_each_kind(folder))), pattern.startswith("xplane"))


# ---- Losses that once were silent ----


@pytest.mark.parametrize("name", ["msprof-db", "torch-db", "serving", "serving-marks"])
def test_a_database_that_lacks_its_last_bytes(captures, name):
    folder = captures(name)
    path = max(folder.rglob("*.db"), key=os.path.getsize)
    os.truncate(path, path.stat().st_size - 1)
    for command in ("report", "check"):
        result = anyprof(command, folder, code=(4, 6))
        assert re.search(f"{path.name}.*(cut|record)", result.stdout + result.stderr)


def test_the_rows_after_a_hole_or_a_bad_number_are_kept(captures):
    (path,) = captures("torch-text").rglob("kernel_details.csv")
    sql = "SELECT name FROM ops"
    names, lines = query(path, sql), path.read_bytes().splitlines(keepends=True)

    path.write_bytes(b"".join([*lines[:2], lines[2][:-20], bytes(300), lines[3][-20:], *lines[4:]]))
    assert len(query(path, sql, code=6)) == len(names) - 2
    assert "row 3: holds zero bytes" in anyprof(path, code=6).stderr

    path.write_bytes(b"".join([*lines[:2], lines[2].replace(b"17500000000", b"17500?00000"), *lines[3:]]))
    assert len(query(path, sql, code=6)) == len(names) - 1


def test_a_table_that_ends_in_its_last_cell_may_be_cut(captures):
    (path,) = captures("torch-text").rglob("kernel_details.csv")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:4]).rstrip()[:-1])
    assert "row 4 has no line end" in anyprof(path).stderr


def test_check_reads_the_clock_files_of_a_servers_marks(captures):
    folder = captures("serving-marks")
    os.truncate(next(folder.rglob("start_info")), 20)
    assert "start_info" in anyprof("check", folder, code=6).stdout


# ---- Bombs ----

LIMIT = "256 MiB plus 100 times its size"


def bomb(start, filler):
    """A gigabyte in a megabyte or two."""
    return gzip.compress(start) + gzip.compress(filler * (2**20 // len(filler))) * 1024


def with_zeros(data):
    return bomb(data, b"\0")


def with_its_last_line(data):
    return bomb(data, data.splitlines(keepends=True)[-1][-150:])


def with_its_last_record(size):
    return lambda data: bomb(data, data[-size:])


def with_events(_):
    return bomb(b'{"schemaVersion": 1, "traceEvents": [', b'{"ph":"X","ts":1},')


BOMBS = [
    ("msprof", "*api_event*slice_0", with_its_last_record(64)),
    ("msprof", "*hash_dic.slice_0", with_zeros),
    ("msprof", "sample.json", with_zeros),
    ("torch", "torch.op_range", with_zeros),
    ("torch", "profiler_info*.json", with_zeros),
    ("torch-text", "kernel_details.csv", with_its_last_line),
    ("torch-text", "trace_view.json", with_events),
    ("msprof-db", "*.db", with_zeros),
    ("serving", "*.db", with_zeros),
    ("chrome", "*.json", with_events),
    ("xplane-hlo", "*.pb", with_zeros),
]


@pytest.mark.parametrize(("name", "pattern", "blow_up"), BOMBS)
def test_a_gzip_bomb(captures, name, pattern, blow_up):
    folder = captures(name)
    path = min(folder.rglob(pattern))
    path.write_bytes(blow_up(path.read_bytes()))
    said = capped("report", folder, megabytes=256, code=(4, 6)).stderr
    assert re.search(f"{re.escape(path.name)}.*{LIMIT}", said), said
    if name in EXPORTED:
        capped("export", folder, "-o", "out", megabytes=256, code=(4, 6))


def test_gzip_bombs_beside_captures(captures):
    folder = captures("xplane-hlo")
    anyprof(folder, "--shard=0/1", "--part=part")
    for path in (Path("part"), folder / "vm.xplane.pb"):
        path.write_bytes(with_zeros(path.read_bytes()))
    Path("t.csv").write_bytes(bomb(b"a,b\n", b"1,2\n"))

    for words in ("merge part", "upload_trace job/vm.xplane.pb --logdir=logs", "sql t.csv --raw VALUES(1)"):
        assert LIMIT in capped(*words.split(), megabytes=256, code=(4, 6)).stderr
    assert not list(Path("logs").rglob("*.pb"))


def test_what_packs_as_well_as_a_bomb_is_read_within_the_limit():
    Path("t.csv").write_bytes(gzip.compress(b"a,b\n" + b"1,%s\n" % (b"x" * 1000) * 20_000))
    assert query("t.csv", "SELECT sum(a), sum(length(b)) FROM file", "--raw") == [(20_000, 20_000_000)]


@pytest.mark.parametrize(
    ("pack", "code"), [(zstandard.compress, b"z"), (lambda data: brotli.compress(data, quality=1), b"b")]
)
@pytest.mark.parametrize("outer", [bytes, gzip.compress])
def test_a_riegeli_bomb(pack, code, outer):
    """Its padding, which gzip takes away, must not raise the limit."""
    data = riegeli([bytes(300 << 20)], pack, code) + bytes(0 if outer is bytes else 1 << 20)
    Path("vm.xplane.riegeli").write_bytes(outer(data))
    assert "more than the limit" in capped("report", "vm.xplane.riegeli", megabytes=256, code=4).stderr


# ---- Nesting ----

DEEP = 200_000


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("torch", "profiler_info*.json"),
        ("msprof", "info.json.0"),
        ("serving-marks", "info.json"),
    ],
)
@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_deep_json(captures, name, pattern, opening):
    folder = captures(name)
    min(folder.rglob(pattern)).write_text(opening * DEEP)
    assert "nested" in capped("export", folder, "-o", "out", code=(4, 6)).stderr
    capped("check", folder, code=(4, 5, 6))


def test_deep_values_in_a_trace_and_in_a_servers_message(captures):
    nest = "[" * DEEP + "]" * DEEP
    (path,) = captures("chrome").iterdir()
    text = path.read_text()
    path.write_text(text.replace('"ts":', f'"deep": {nest}, "ts":', 1))
    assert "1 unreadable event" in capped("report", path, code=6).stderr
    path.write_text(text.replace('"traceEvents"', f'"deep": {nest}, "traceEvents"'))
    assert "nested too deeply" in capped("report", path, code=4).stderr

    folder = captures("serving", "server")
    for database in folder.rglob("*.db"):
        with closing(sqlite3.connect(database)) as db, db:
            db.execute("UPDATE slice SET args = ? WHERE rowid = 3", [f'{{"rid": {nest}}}'])
    capped("export", folder, code=(0, 6))


def test_deep_protobuf(captures):
    (path,) = captures("xplane-hlo").iterdir()
    path.write_bytes(field(1, field(2, "/host:CPU") + varint(99 << 3 | 3) * DEEP + varint(99 << 3 | 4) * DEEP))
    assert "damaged" in capped("report", path, code=4).stderr


@pytest.mark.parametrize(
    ("command", "argument", "cause"),
    [
        ("get_top_hlo_ops", "--limit=" + "[" * 50_000 + "]" * 50_000, "takes a number"),
        ("list_xplane_events", "--event_regex=" + "(" * 50_000 + "a" + ")" * 50_000, "too deeply nested"),
        ("sql", "SELECT " + "(" * 50_000 + "1" + ")" * 50_000, "overflow|limit|too large"),
        ("sql", "SELECT 1" + "+1" * 50_000, "too large"),
    ],
    ids=["literal", "pattern", "brackets", "sum"],
)
def test_deep_arguments(captures, command, argument, cause):
    """XProf exits with 1 for a pattern that it cannot use."""
    assert re.search(cause, capped(command, captures("xplane"), argument, code=(1, 2, 4), timeout=30).stderr)


def test_deep_and_long_mcp_requests():
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    lines = ["[" * DEEP, ping[:-1] + ', "params": ' + '{"a":' * DEEP, " " * (64 << 20) + "1", ping]
    replies = [
        json.loads(line) for line in capped("mcp", megabytes=64, input="\n".join(lines), stdin=None).stdout.splitlines()
    ]
    assert ["error" in reply for reply in replies] == [True, True, True, False]


@pytest.mark.parametrize("name", ["msprof", "torch-text", "serving", "xplane", "chrome"])
def test_deep_folders_and_circles_of_links(captures, name):
    folder = captures(name)
    whole = query(folder, COUNTS)
    for inner in [folder, *(path for path in folder.rglob("*") if path.is_dir())]:
        for number in range(6):
            (inner / f"up{number}").symlink_to(folder.resolve())
        (inner / "self").symlink_to("self")
    (folder / ("d/" * 200)).mkdir(parents=True)

    assert query(folder, COUNTS, timeout=30) == whole
    capped("get_hosts", folder, code=(0, 3), timeout=30)
    with serve(path=folder) as server:
        assert len([run for run in server.json("runs") if "up" not in run]) == 1


def test_a_capture_below_the_deepest_folder_is_said_to_be(captures):
    captures("chrome", "top/" + "d/" * 9)
    assert "more than 8 folders" in anyprof("top", code=3).stderr
