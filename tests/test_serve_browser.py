"""XProf's own pages against our server, in a real browser."""

import pytest

from served_profiles import gpu_profile
from support.browser import browser_page
from support.program import ROOT
from support.server import TOKEN, eventually, put_run, serve

pytestmark = pytest.mark.slow

# Stands in for Google Charts, which the pages load from the internet and the timeline does not use.
CHARTS = "window.google = {charts: {safeLoad() {}, load() {}, setOnLoadCallback() {}}}"
VIEWER = "document.querySelector('iframe').contentDocument.querySelector('tf-trace-viewer')"
SLICES = f"{VIEWER}._traceViewer.model.getAllThreads().flatMap(thread => thread.sliceGroup.slices)"


def test_xprofs_timeline_page(tmp_path):
    put_run("run", vm=gpu_profile(["add", "<img src=x onerror=alert(1)>"], repeats=50))
    with serve("--xprof-ui", ROOT / "build" / "peers") as server, browser_page(tmp_path / "browser") as page:
        page.call("Page.enable")
        page.call("Log.enable")
        page.call("Page.addScriptToEvaluateOnNewDocument", source=CHARTS)
        page.call("Page.navigate", url=f"http://127.0.0.1:{server.port}/?token={TOKEN}&run=run&tag=trace_viewer@")

        shown = eventually(lambda: page.evaluate(f"{SLICES}.map(slice => [slice.title, slice.duration])"))
        assert sorted(shown) == [["<img src=x onerror=alert(1)>", 0.002]] * 50 + [["add", 0.001]] * 50
        assert "Content Security Policy" not in str(page.events) and "DialogOpening" not in str(page.events)
        assert "debug: 403" not in server.log and "debug: 500" not in server.log


def test_a_page_of_another_site_cannot_read_or_capture(tmp_path):
    put_run("run", vm=gpu_profile(["add"]))
    with serve("--no-token") as server, browser_page(tmp_path / "browser") as page:
        own = f"http://127.0.0.1:{server.port}"
        (tmp_path / "other.html").write_text(
            f'<img src="{own}/capture_profile"><script src="{own}/runs"></script><iframe src="{own}/"></iframe>'
            f'<script>fetch("{own}/generate_cache", {{method: "POST", mode: "no-cors"}})</script>'
        )
        page.call("Page.navigate", url=(tmp_path / "other.html").as_uri())
        eventually(lambda: server.log.count("debug: ") >= 4)
        assert server.log.count("debug: 403") == server.log.count("debug: ")
