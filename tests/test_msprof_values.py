"""Exports, held against what the generators put in. This covers the places where msprof is wrong."""

import struct
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raw_capture import NODE, WALL_US, RawCapture
from scenarios import SCENARIOS, mixed_kernel
from support import outputs
from support.program import export, generate, query


def operators(folder):
    return {row["Op Name"]: row for row in outputs.summary(folder, "op_summary")}


def test_times_are_exact_on_every_chip(tmp_path):
    for chip in (1, 4, 5, 7):
        c = RawCapture(chip=chip)
        c.operator(100, "First", 1, 0, 10.02)
        c.operator(110.08, "Second", 1, 1, 3.14)
        rows = operators(export(c.write(tmp_path / str(chip))))

        assert Decimal(rows["First"]["Task Start Time(us)"]) == WALL_US + 120
        assert Decimal(rows["Second"]["Task Start Time(us)"]) == WALL_US + Decimal("130.08")
        assert (rows["Second"]["Task Duration(us)"], rows["Second"]["Task Wait Time(us)"]) == ("3.140", "0.060000")


def test_attributes_belong_to_one_operator(tmp_path):
    c = RawCapture()
    c.operator(100, "With", 1, 0)
    c.note("compact.node_attr_info", NODE, 105, struct.pack("<QIQ", c.hashed("With"), 0, c.hashed("axis:1")))
    c.operator(200, "Without", 1, 1)

    db = outputs.database(export(c.write(tmp_path / "c")))
    sql = "SELECT value FROM COMPUTE_TASK_INFO JOIN STRING_IDS ON id = attrInfo ORDER BY globalTaskId"
    assert db.execute(sql).fetchall() == [("axis:1",), ("",)]


def test_a_block_count_from_the_device_loses_no_operator(tmp_path):
    c = RawCapture()
    c.operator(100, "Dynamic", 1, 0, blocks=0xFFFF)
    c.scheduler(0x0F, 121, struct.pack("<HHI", 1, 0, 12))
    c.operator(200, "Plain", 1, 1, blocks=7)

    rows = operators(export(c.write(tmp_path / "c")))
    assert {name: row["Block Num"] for name, row in rows.items()} == {"Dynamic": "12", "Plain": "7"}


def test_counters_join_their_tasks_on_the_310b(tmp_path):
    db = outputs.database(export(SCENARIOS["chip7-Memory"]().write(tmp_path / "c")))
    sql = "SELECT DISTINCT taskId FROM TASK_PMU_INFO LEFT JOIN TASK USING (globalTaskId) ORDER BY 1"
    assert db.execute(sql).fetchall() == [(0,), (1,)]


def test_a_task_of_an_unknown_kind_is_kept(tmp_path):
    c = RawCapture()
    mixed_kernel(c, 100, 1, 0, cube_first=True)
    c.run(2, 9, 300, 307, sqe=61)
    rows = outputs.summary(export(c.write(tmp_path / "c")), "task_time")
    assert [row["task_time(us)"] for row in rows if row["stream_id"] == "2"] == ["7.000"]


def test_tiles_repeat_across_id_wraps(corpus, tmp_path):
    (source,) = (corpus / "ascend" / "910b-db-only-2026").glob("PROF_*")
    copies = 140  # 73,000 tasks
    generate("tile_msprof.py", source, tmp_path / "tiled", "--copies", copies)

    def work(folder):
        rows = outputs.summary(folder, "op_summary")
        return Counter((row["Op Name"], row["Block Num"], row["aiv_total_cycles"]) for row in rows)

    once = work(export(source, "--format", "csv"))
    folder = export(tmp_path / "tiled", "--format", "csv", "db")
    assert work(folder) == {key: count * copies for key, count in once.items()}
    assert outputs.database(folder).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1"]
PLAIN = ["a,b", 'say "hi"', "算子_é", "back\\slash", "</script>", "x" * 70_000, "-", "a=b"]


@pytest.mark.parametrize("name", FORMULAS + PLAIN, ids=lambda name: ascii(name[:12]))
def test_a_name_stays_text(tmp_path, name):
    c = RawCapture()
    c.operator(100, name, 1, 0)
    folder = export(c.write(tmp_path / "c"))

    (row,) = outputs.summary(folder, "op_summary")
    assert row["Op Name"] in (["'" + name] if name in FORMULAS else [name, "'-"] if name == "-" else [name])
    assert row["Task Duration(us)"] == "10.000"
    assert name in {event["name"] for event in outputs.timeline(folder)}

    db = outputs.database(folder)
    assert db.execute("SELECT value FROM COMPUTE_TASK_INFO JOIN STRING_IDS ON id = name").fetchall() == [(name,)]
    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_bytes_that_are_not_utf8_are_replaced(tmp_path):
    c = RawCapture()
    c.operator(100, "bad\udcff", 1, 0)
    assert list(operators(export(c.write(tmp_path / "c")))) == ["bad\ufffd"]


names = st.text(st.characters(min_codepoint=1, exclude_categories=["Cs"], exclude_characters="\r\n"), max_size=30)
launches = st.lists(st.tuples(names, st.integers(0, 3), st.integers(1, 4000)), min_size=1, max_size=30)


@given(launches, st.sampled_from([1, 4, 5, 7]), st.integers(1, 700))
def test_every_launch_comes_out_however_the_files_are_sliced(tmp_path_factory, launches, chip, slice_bytes):
    c = RawCapture(chip=chip)
    for i, (name, stream, ticks) in enumerate(launches):
        c.operator(100 * i + 100, f"op{name}.", stream, i, ticks / 50)
    capture = c.write(tmp_path_factory.mktemp("c"), slice_bytes + 20)

    rows = outputs.summary(export(capture), "op_summary")
    assert [(row["Op Name"], int(row["Stream ID"]), Decimal(row["Task Duration(us)"]) * 50) for row in rows] == [
        (f"op{name}.", stream, ticks) for name, stream, ticks in launches
    ]
    assert query(capture, "SELECT sum(dur_ps) FROM ops") == [(sum(ticks for *_, ticks in launches) * 20_000,)]
