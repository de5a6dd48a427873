"""`anyprof sql`. The oracle for its indexes is SQLite itself, on plain copies of the tables."""

import re
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenarios import SCENARIOS
from support.program import ROOT, anyprof, as_json, generate, query


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    for name in ("eager-level1", "collectives-level1", "graph-910b"):
        SCENARIOS[name]().write(folder / name)
    return folder


@pytest.fixture(scope="module")
def plain(captures):
    db, schema = sqlite3.connect(":memory:"), as_json("sql", "--schema")
    for table in {row["table"] for row in schema}:
        columns = [f"{row['column']} {row['type']}" for row in schema if row["table"] == table]
        db.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        rows = query(captures, f"SELECT * FROM {table}")
        db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
    return db


def test_an_operator_and_its_launch(captures):
    sql = """SELECT o.type, o.kind, o.unit, o.start_ps, o.dur_ps, o.input_shapes, s.name, s.start_ps, t.name
             FROM ops o JOIN slices s ON s.id = o.launch_id JOIN tracks t ON t.id = s.track_id
             WHERE o.name = 'Unique'"""
    ((*described, start, length, shapes, call, call_start, thread),) = query(captures / "eager-level1", sql)
    assert (described, shapes, call, thread) == (["Unique", "compute", "AI_CPU"], None, "launch", "Thread 4243")
    assert (start, length, call_start) == pytest.approx((320e6, 90.1e6, 300e6), abs=20_000)


JOINS = [
    "ops a JOIN slices b ON b.id = a.launch_id",
    "slices a LEFT JOIN ops b ON b.launch_id = a.id",
    "ops a JOIN op_metrics b ON b.op_id = a.id",
    "ops a JOIN ops b ON b.name = a.name",
    "ops a JOIN ops b ON b.type IS a.type",
    "ops a JOIN steps b ON a.start_ps BETWEEN b.start_ps AND b.end_ps AND a.device_id = b.device_id",
    "slices a JOIN slices b ON b.start_ps < a.end_ps AND b.end_ps > a.start_ps",
    "slices a JOIN slices b ON b.track_id = a.track_id AND b.start_ps <= a.start_ps AND b.end_ps >= a.end_ps",
    "ops a JOIN counters b ON b.time_ps < a.start_ps",
    "ops a JOIN tracks b USING (device_id)",
    "ops a JOIN ops b ON b.name = upper(a.name) COLLATE NOCASE",
]


@pytest.mark.parametrize("join", JOINS)
def test_joins(captures, plain, join):
    sql = f"SELECT a.id AS x, b.id AS y FROM {join} ORDER BY 1, 2"
    assert query(captures, sql) == plain.execute(sql).fetchall() != []


conditions = st.tuples(
    st.sampled_from(["id", "start_ps", "end_ps", "dur_ps", "launch_id", "bytes", "name", "type"]),
    st.sampled_from(["=", "<", "<=", ">", ">=", "!=", "IS"]),
    st.sampled_from(["0", "3", "2.5", "-1", "1e30", "4e8", "20000000", "'7'", "''", "'Unique'", "NULL", "x'00'"]),
)


@given(st.lists(conditions.map(" ".join), min_size=1, max_size=3), st.sampled_from([" AND ", " OR "]))
def test_filters(captures, plain, terms, glue):
    sql = f"SELECT id FROM ops WHERE {glue.join(terms)} ORDER BY start_ps DESC, id"
    assert query(captures, sql) == plain.execute(sql).fetchall()


@pytest.mark.parametrize("join", [JOINS[0], JOINS[1], JOINS[5], JOINS[6], JOINS[7]])
def test_joins_visit_few_rows(tmp_path, join):
    """A join of every row with every other would take hours here, so the limit needs no fast machine."""
    generate("synth_msprof.py", tmp_path / "c", "--iterations", 25_000)
    assert query(tmp_path / "c", f"SELECT count(*) FROM {join}", timeout=60)[0][0] >= 25_000


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH 'made.db' AS other",
        "VACUUM INTO 'made.db'",
        "DELETE FROM ops",
        "CREATE TABLE t (x)",
        "DROP TABLE ops",
        "PRAGMA query_only = OFF",
        "SELECT 1; ATTACH 'made.db' AS other",
        "SELECT load_extension('made.db')",
    ],
)
def test_only_reads_are_allowed(captures, tmp_path, sql):
    assert "query: " in anyprof("sql", captures, sql, code=4).stderr
    assert not list(tmp_path.iterdir())


def test_csv_and_empty_results(captures):
    assert (
        anyprof("sql", captures, "SELECT '=1' AS a, 'x,y' AS b, -2.5 AS c", "--csv").stdout
        == 'a,b,c\n\'=1,"x,y",-2.5\n'
    )
    assert query(captures, "SELECT * FROM ops WHERE 0") == []


@pytest.mark.parametrize("comment", ["-- why\n", "--why\n", "-- a=b\r\n", "--\n", "--json\n", "/* why */"])
def test_a_query_may_start_and_end_with_a_comment(captures, tmp_path, comment):
    text = f"{comment}SELECT 1 AS one; -- done"
    assert query(captures, text) == [(1,)]
    anyprof("save_query", captures, text, tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").read_text().split() == ["one", "1"]


def test_the_examples_of_the_manual_give_rows(tmp_path):
    generate("synth_torch_npu.py", tmp_path / "job", "--layers", 1)
    (examples,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.S)
    assert all(query(tmp_path / "job", example) for example in examples.split("\n\n"))


def test_the_manual_lists_every_column():
    sections = re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", (ROOT / "docs" / "sql.md").read_text(), re.M | re.S)
    listed = {(table, column) for table, text in sections for column in re.findall(r"^\| `(\w+)`", text, re.M)}
    assert listed == {(row["table"], row["column"]) for row in as_json("sql", "--schema") if row["column"] != "id"}
