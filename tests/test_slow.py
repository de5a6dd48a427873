"""Outputs past a gigabyte, and a timeline in the viewer that users open."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from importlib.metadata import distribution

import pytest

from scenarios import SCENARIOS
from support import outputs
from support.browser import browser_page
from support.program import ROOT, export, generate
from support.server import eventually

pytestmark = pytest.mark.slow


def test_a_database_past_the_lock_page(corpus, tmp_path):
    (source,) = (corpus / "ascend" / "910b-db-only-2026").glob("PROF_*")
    generate("tile_msprof.py", source, tmp_path / "c", "--copies", 3400)
    (path,) = export(tmp_path / "c", "--format", "db").glob("*.db")
    once = outputs.database(corpus / "ascend-expected" / "910b-db-only-2026")

    assert path.stat().st_size > 1 << 30
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        count = "SELECT count(*) FROM TASK_PMU_INFO"
        assert db.execute(count).fetchone()[0] == 3400 * once.execute(count).fetchone()[0]
    shutil.rmtree(tmp_path)


@contextmanager
def tracing_page(profile):
    """Gives a function that evaluates JavaScript in the viewer of chrome://tracing. Debian's Chromium leaves that page
    out, so this is the copy in PyTorch's TensorBoard plug-in."""
    page_source = distribution("torch-tb-profiler").locate_file("torch_tb_profiler/static/trace_viewer_full.html")
    polyfill = ROOT / "build" / "node_modules" / "webcomponents.js" / "webcomponents.min.js"
    viewer = profile.with_name("viewer.html")
    viewer.write_text(f'<!DOCTYPE html><script src="{polyfill.as_uri()}"></script>' + page_source.read_text())

    with browser_page(profile) as page:
        page.call("Page.navigate", url=viewer.as_uri())
        yield page.evaluate


@pytest.mark.parametrize("name", ["eager-level1", "collectives-level1", "graph-910b"])
def test_chrome_tracing_shows_every_slice(tmp_path, name):
    (path,) = outputs.text_files(export(SCENARIOS[name]().write(tmp_path / "c")), "json")["msprof"]
    slices = "model.getAllThreads().reduce((sum, thread) => sum + thread.sliceGroup.length, 0)"

    with tracing_page(tmp_path / "browser") as evaluate:
        eventually(lambda: evaluate("document.readyState == 'complete' && typeof tr.Model == 'function'"))
        evaluate("model = new tr.Model(); options = new tr.importer.ImportOptions()")
        evaluate(f"new tr.importer.Import(model, options).importTraces([{json.dumps(path.read_text())}])")
        assert evaluate(slices) == sum(event["ph"] == "X" for event in outputs.read_json(path))
