"""The viewer's pages in a real browser."""

import csv
import http.client
import shutil
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import xprof_tool_cases
from hlo_cases import write_run
from kineto_trace import training
from planted_job import Job
from served_profiles import gpu_profile, tpu_profile
from support.perfetto import perfetto_meaning
from support.program import anyprof, generate
from support.server import LOGS, TOKEN, eventually, put_run, serve
from support.serving import IN, simulate
from support.viewer import chromium, viewing
from support.xprof_compare import difference

MARKUP = "</script><img src=x onerror=alert(1)>"
US = 10**6
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@contextmanager
def served(browser, path=LOGS, **options):
    with serve(path=path) as server, viewing(browser, f"http://127.0.0.1:{server.port}", **options) as viewer:
        yield viewer


def write_stalled(path=LOGS / "trace.json"):
    """Three steps, after each of which the device waits 3 ms for a range whose name is markup."""
    trace = training(steps=0)
    for step in range(3):
        at = 4000 * step
        trace.host("user_annotation", f"ProfilerStep#{step}", at, at + 4000)
        trace.host("user_annotation", MARKUP, at + 10, at + 3000)
        trace.operator("aten::mm", at + 3010, at + 3030, [[8, 8], [8, 8]])
        trace.launch(at + 3020, f"gemm{MARKUP}", at + 3050, at + 3950)
    return trace.write(path)


def test_from_a_finding_to_its_place_and_back(browser):
    write_stalled()
    with served(browser) as viewer:
        assert viewer.page.url.split("/", 3)[3] == "#/overview?run=trace.json"
        assert "4.00 ms" in viewer.text(".stats") and MARKUP in viewer.text(".findings")

        viewer.click("text=Show in the timeline")
        assert viewer.rows(".panel")[0][:3] == [MARKUP, "1", "2.99 ms"]
        assert not viewer.page.locator("img").count()

        viewer.page.go_back()
        viewer.settle()
        assert "Findings" in viewer.text()


def test_a_saved_report_needs_nothing_else(browser):
    anyprof("report", write_stalled(), "--html", "out/report.html")
    with viewing(browser, Path("out/report.html").resolve().as_uri(), start="", offline=True) as viewer:
        assert MARKUP in viewer.text(".findings") and viewer.rows()[0][0] == "aten::mm"
        assert viewer.page.locator("canvas").count() == 1 and not viewer.page.locator("img, a").count()


def colour_at(viewer, x, y):
    read = """(canvas, [x, y]) => {
        const pen = new OffscreenCanvas(1, 1).getContext("2d");
        pen.drawImage(canvas, -Math.round(x), -Math.round(y));
        return [...pen.getImageData(0, 0, 1, 1).data];
    }"""
    return viewer.page.locator("canvas").evaluate(read, [x, y])


def spot(viewer, track, time_us):
    """The point of the page at that time in a track's first lane."""
    stage = viewer.page.locator("canvas").bounding_box()
    label = viewer.page.locator(".label", has_text=track).first.bounding_box()
    start, end = (int(viewer.params[key]) for key in ("from", "to"))
    return stage["x"] + stage["width"] * (time_us * US - start) / (end - start), label["y"] + 10


@slow
def test_the_timeline_by_mouse_and_keys(browser):
    training(steps=3).write(LOGS / "trace.json")
    with served(browser) as viewer:
        mouse, window = viewer.page.mouse, {"run": "trace.json", "from": 1000 * US, "to": 2000 * US}

        def view_after(gesture):
            viewer.open("timeline", **window)
            mouse.move(*spot(viewer, "Stream 7", 1500))
            gesture()
            eventually(lambda: viewer.params["from"] != str(1000 * US))
            return int(viewer.params["from"]) / US, int(viewer.params["to"]) / US

        def drag(track, start, end):
            mouse.move(*spot(viewer, track, start))
            goal = spot(viewer, track, end)
            mouse.down()
            mouse.move(*goal, steps=3)
            mouse.up()

        def holding(key, gesture):
            viewer.page.keyboard.down(key)
            gesture()
            viewer.page.keyboard.up(key)

        for zoom in (lambda: viewer.press("w"), lambda: holding("Control", lambda: mouse.wheel(0, -100))):
            start, end = view_after(zoom)
            assert start > 1000 and (start + end) / 2 == pytest.approx(1500, abs=2)
        start, end = view_after(lambda: viewer.press("d"))
        assert start > 1000 and end - start == pytest.approx(1000)
        assert view_after(lambda: holding("Shift", lambda: drag("Stream 7", 1500, 1300))) == pytest.approx(
            (1200, 2200), abs=2
        )

        viewer.open("timeline", **window)
        stage = viewer.page.locator("canvas").bounding_box()
        for time_us, opacity in ((1620, 255), (1450, 0)):
            x, y = spot(viewer, "Stream 7", time_us)
            assert colour_at(viewer, x - stage["x"], y - stage["y"])[3] == opacity

        mouse.click(*spot(viewer, "Stream 7", 1200))
        viewer.settle()
        assert viewer.text(".details h2") == "gemm" and "90.0 µs" in viewer.text(".details")
        viewer.press("[")
        assert viewer.text(".details h2") == "cudaLaunchKernel"
        viewer.press("Escape")

        viewer.open("timeline", **window)
        drag("Stream 7", 1120, 1900)
        viewer.settle()
        assert [row[:3] for row in viewer.rows(".panel")] == [
            ["reduce", "1", "200 µs"],
            ["gemm", "1", "90.0 µs"],
            ["split_reduce", "1", "10.0 µs"],
        ]

        viewer.press("/")
        viewer.page.keyboard.type("split")
        for key, status in (("Enter", "2 / 3"), ("Enter", "3 / 3"), ("Shift+Enter", "2 / 3")):
            viewer.press(key)
            eventually(lambda status=status: viewer.text("output") == status)

        viewer.click(".label:has-text('Stream 20') [aria-label='Pin to the top']")
        viewer.click(".label.heading button")
        labels = viewer.page.locator(".label").all_inner_texts()
        assert labels[0].startswith("Stream 20") and "Stream 7" not in labels

        viewer.page.reload()
        viewer.settle()
        assert (
            viewer.page.locator(".label").all_inner_texts() == labels and viewer.text(".details h2") == "split_reduce"
        )


@slow
def test_tables_sort_filter_page_and_download(browser):
    put_run("run", vm=gpu_profile([f"kernel{i}" for i in range(1, 61)]))
    with served(browser) as viewer:
        viewer.open("operators", run="run", tab="kernel_stats")
        viewer.click("th >> text=Total Duration")
        viewer.click("[aria-label='Next page']")
        assert [row[1] for row in viewer.rows()] == [f"kernel{i}" for i in range(10, 0, -1)]

        viewer.page.fill("input[type=search]", "kernel6")
        eventually(lambda: [row[1] for row in viewer.rows()] == ["kernel60", "kernel6"])
        with viewer.page.expect_download() as download:
            viewer.click("text=CSV")
        rows = csv.DictReader(Path(download.value.path()).read_text().splitlines())
        assert [row["Kernel Name"] for row in rows] == ["kernel60", "kernel6"]

        viewer.open("sql", run="run")
        viewer.page.fill("textarea", "SELECT count(*) FROM ops")
        viewer.press("Control+Enter")
        assert viewer.rows() == [["60"]]

        viewer.open("sql", run="run", query="SELECT nothing")
        assert "nothing" in viewer.text(".failure") and "500" in viewer.faults.pop()


def write_every_kind():
    put_run("gpu", vm=gpu_profile([MARKUP, "add"], repeats=5))
    put_run("tpu", a=tpu_profile("a", [[10, 20]]), b=tpu_profile("b", [[5, 30]]))
    write_run(LOGS / "programs")
    Job(ranks=3, steps=4, layers=1).write(LOGS / "job")
    write_stalled(LOGS / f"a b&c#中文{MARKUP.replace('/', '')}.json")
    generate("synth_msprof.py", LOGS / "msprof" / "PROF_1", "--iterations", 3)
    simulate("mindie-eplb", "--domains", "eplb_observe", "Request", "Schedule", "KVCache")
    shutil.move(IN, LOGS / "server")


@slow
def test_every_page_of_every_kind_of_capture(browser):
    write_every_kind()
    with served(browser) as viewer:
        assert {row[1] for row in viewer.rows()} == {"XPlane", "Chrome trace", "Ascend msprof", "LLM serving"}
        runs = viewer.page.locator(".run > a").evaluate_all(
            "links => links.map(a => new URLSearchParams(a.hash.split('?')[1]).get('run'))"
        )
        texts = {run: dict(viewer.tour(run)) for run in runs}
        assert len(texts) == 7 and MARKUP in texts["gpu"]["#/operators?run=gpu&tab=kernel_stats"]

        viewer.open("hlo", run="programs")
        viewer.click(".code > div > div:has-text('ROOT') .link")
        assert viewer.page.locator(f".graph [data-name='{viewer.params['node']}']").count() == 1

        viewer.open("serving", run="logs", tab="requests")
        viewer.click("td .link")
        assert "Decode" in viewer.text(".card")

        viewer.open("diff", run="job/*", before="job/*")
        assert viewer.text(".stats").count("Within noise") == 4


@slow
@pytest.mark.parametrize(
    "folder",
    [
        "xplane/own-h200-jax-train",
        "xplane/tpu-v6e4-jax-psum-offload",
        "xplane/own-cpu-tf219-tfdata-steps",
        "pytorch/own-h200-train",
        "torch-npu/4ranks-slow-host/input",
        "ascend/parsed-pt-text-level1-2rank",
        "serving/vllm/input",
    ],
)
def test_every_page_of_the_corpus(browser, corpus, folder):
    with served(browser, shutil.copytree(corpus / folder, "copy")) as viewer:
        assert len(dict(viewer.tour(viewer.params["run"]))) >= 9


@slow
def test_a_partial_capture_says_so_on_every_page_in_either_language(browser):
    path = write_stalled()
    path.write_text(path.read_text()[:-400])
    with served(browser, locale="zh-CN", color_scheme="dark") as viewer:
        assert all("采集不完整" in viewer.text(".banner") for _ in viewer.tour("trace.json"))
        assert viewer.page.get_attribute("html", "data-theme") == "dark"

        viewer.click("text=English")
        viewer.click("[aria-label='Light or dark']")
        viewer.page.reload()
        viewer.open("runs")
        assert viewer.rows()[0][3] == "Partial" and viewer.page.get_attribute("html", "data-theme") == "light"


@contextmanager
def tool_page(browser, case, tool):
    xprof_tool_cases.write_run(case, LOGS / "run")
    with served(browser) as viewer:
        viewer.open("tools", run="run")
        viewer.click(f".tabs a[href$={tool}]")
        yield viewer


@slow
@pytest.mark.parametrize("case, tool", [("v7x", "utilization_viewer"), ("counter_table", "perf_counters")])
def test_a_page_of_counters_has_xprofs_rows(browser, case, tool):
    theirs = xprof_tool_cases.recorded_json(case, f"http data?tag={tool}&host=vm")["rows"][:20]
    with tool_page(browser, case, tool) as viewer:
        shown = [(row[4], float(row[5].replace(",", ""))) for row in viewer.rows()]
        assert shown == [(row["c"][4]["v"], pytest.approx(row["c"][5]["v"], abs=0.5)) for row in theirs]


@slow
def test_the_page_of_kernels_has_xprofs_figures(browser):
    devices = xprof_tool_cases.recorded_json("v7x", "http data?tag=kernel_utilization&host=vm")["devices"]
    theirs = [kernel for device in devices for kernel in device["kernels"]]
    with tool_page(browser, "v7x", "kernel_utilization") as viewer:
        shown = [(row[3], float(row[9].replace(",", ""))) for row in viewer.rows()]
        assert shown == [(kernel["kernel_name"], pytest.approx(kernel["mxu_utilization"], 0.01)) for kernel in theirs]


@slow
@pytest.mark.parametrize(
    "case, kinds", [("batched", ["Requests", "Batches", "Tensors"]), ("unbatched", ["Requests", "Tensors"])]
)
def test_the_inference_page_names_each_models_tables(browser, case, kinds):
    _, *theirs = xprof_tool_cases.recorded_json(case, "http data?tag=inference_profile&host=vm")
    with tool_page(browser, case, "inference_profile") as viewer:
        titles = viewer.page.locator("main .card:has(table) h2").all_inner_texts()
        assert titles == [f"{model} · {kind}" for model in ("ranker:3", "tagger") for kind in kinds]
        ids = [row[1] for row in viewer.rows('.card:has(h2:text-is("tagger · Requests"))')]
        assert ids == [row["c"][1]["v"] for row in theirs[len(kinds)]["rows"]]


@slow
def test_the_megascale_page_offers_a_hosts_trace(browser):
    request = "http data?tag=megascale_stats&host=host0&perfetto=true"
    with tool_page(browser, "megascale", "megascale_stats") as viewer:
        assert [row[3] for row in viewer.rows()] == xprof_tool_cases.TRANSFERS and "Perfetto" not in viewer.text()
        viewer.page.select_option(".toolbar select", "host0")
        with viewer.page.expect_download() as download:
            viewer.click("text=Perfetto")
        packets = perfetto_meaning(download.value.path().read_bytes())
        assert difference(packets, xprof_tool_cases.recorded_json("megascale", request)) is None


@contextmanager
def proxy(port, prefix):
    """Passes on what lies under the prefix, as Jupyter's does."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as server:
                path = "/" + self.path.removeprefix(prefix).lstrip("/") if self.path.startswith(prefix) else "/absent"
                server.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
                reply = server.getresponse()
                self.send_response_only(reply.status)
                self.send_header("Content-Type", reply.headers["Content-Type"])
                self.end_headers()
                self.wfile.write(reply.read())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}{prefix}"
        listener.shutdown()


@slow
@pytest.mark.parametrize("start", ["", "/"])
def test_behind_a_path_prefix(browser, start):
    write_run(LOGS / "run")
    with (
        serve() as server,
        proxy(server.port, "/user/a/proxy/8791") as address,
        viewing(browser, address, start) as viewer,
    ):
        viewer.click(".pages >> text=HLO")
        viewer.click(".code > div > div:has-text('ROOT') .link")
        assert viewer.page.locator(".graph .node").count()


@slow
def test_a_server_that_has_gone_is_named(browser):
    write_stalled()
    with served(browser) as viewer:
        viewer.page.route("**/api/sheet*", lambda route: route.abort())
        viewer.open("sql", run="trace.json", query="SELECT 42")
        assert "does not answer" in viewer.text(".failure") and "ERR_FAILED" in viewer.faults.pop()

        viewer.page.unroute("**/api/sheet*")
        viewer.click("text=Try again")
        assert viewer.rows() == [["42"]]
