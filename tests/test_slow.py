"""Outputs past a gigabyte, and a timeline in the viewer that users open."""

import json
import shutil
import sqlite3
import subprocess
import time
import urllib.request
from contextlib import closing, contextmanager

import pytest
import websocket

from scenarios import SCENARIOS
from support import outputs
from support.program import export, generate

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


def eventually(attempt):
    for _ in range(300):
        if result := attempt():
            return result
        time.sleep(0.1)
    pytest.fail("the browser did not get there")


@contextmanager
def tracing_page(profile):
    """Gives a function that evaluates JavaScript in chrome://tracing. The browser can resolve no host."""
    profile.mkdir()
    (profile / "Local State").write_text('{"internal_only_uis_enabled": true}')
    flags = "--headless --no-sandbox --remote-debugging-port=0 --disable-background-networking --no-proxy-server"
    command = ["chromium", *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
    browser = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def evaluate(expression):
        page.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": {"expression": expression}}))
        return json.loads(page.recv()).get("result", {}).get("result", {}).get("value")

    try:
        announcement = profile / "DevToolsActivePort"
        port = eventually(lambda: announcement.exists() and announcement.read_text().split())[0]
        request = urllib.request.Request(f"http://127.0.0.1:{port}/json/new?chrome://tracing", method="PUT")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            page = websocket.create_connection(json.load(reply)["webSocketDebuggerUrl"], suppress_origin=True)
        yield evaluate
    finally:
        browser.terminate()
        browser.wait()


@pytest.mark.parametrize("name", ["eager-level1", "collectives-level1", "graph-910b"])
def test_chrome_tracing_shows_every_slice(tmp_path, name):
    (path,) = outputs.text_files(export(SCENARIOS[name]().write(tmp_path / "c")), "json")["msprof"]
    view = "document.querySelector('x-profiling-view')"
    slices = f"{view}.timelineView.model.getAllThreads().reduce((sum, thread) => sum + thread.sliceGroup.length, 0)"

    with tracing_page(tmp_path / "browser") as evaluate:
        eventually(lambda: evaluate(f"typeof {view}.setActiveTrace == 'function'"))
        evaluate(f"{view}.setActiveTrace('msprof.json', {json.dumps(path.read_text())})")
        assert eventually(lambda: evaluate(slices)) == sum(event["ph"] == "X" for event in outputs.read_json(path))
