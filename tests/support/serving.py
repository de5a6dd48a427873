"""A simulated server's capture in the test's own folder."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from support.program import anyprof, generate

IN, OUT = Path("capture"), Path("output")


def simulate(scenario, *flags, requests=24, seed=7):
    """Returns the ground truth."""
    generate("simulate_serving.py", "--scenario", scenario, "--requests", requests, "--seed", seed, "--out", IN, *flags)
    return json.loads((IN / "truth.json").read_text())


def parse(*flags, **options):
    return anyprof("parse", "--input-path", IN, *flags, **options)


def change(pattern, sql, *values):
    for path in IN.rglob(pattern):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(sql, values)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
