#!/usr/bin/env python3
"""Times the viewer in Chromium, which shares the machine with the server.

Each page is timed from the navigation until it is drawn, on a new server with an empty index and the input in the page
cache; the best of several counts. A zoom or pan is timed from its event until the window that it asked for is drawn.
The tab is the peak RSS of the largest renderer process, less the pages of files, which Chromium's processes share.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from run import CORPUS, PROGRAM, WORK

INPUTS = {"xplane": "h200-jax-train-153mb.xplane.pb", "pytorch": "h200-torch-train-249mb.pt.trace.json"}
SCRATCH = WORK / "viewer"
TOKEN = "token-of-the-benchmark"
FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

DRAWN = """() => new Promise(resolve => {
    const check = () => document.querySelector("main > *") && !document.querySelector("[aria-busy=true]") &&
        resolve(performance.now());
    new MutationObserver(check).observe(document, {subtree: true, attributes: true, childList: true});
    check();
})"""

MOVE = f"""async wheel => {{
    await new Promise(resolve => setTimeout(resolve, 100));
    const start = performance.now();
    const event = new WheelEvent("wheel", {{clientX: 800, clientY: 300, cancelable: true, ...wheel}});
    document.querySelector("canvas").dispatchEvent(event);
    await Promise.resolve();
    return await ({DRAWN})() - start;
}}"""


def unpacked(name: str) -> Path:
    path = SCRATCH / name / INPUTS[name]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            subprocess.run(["xz", "-dc", CORPUS / "large" / f"{path.name}.xz"], stdout=file, check=True)
    return path


@contextmanager
def open_browser() -> Iterator[Browser]:
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


def open_tab(browser: Browser) -> Page:
    return browser.new_page(viewport={"width": 1440, "height": 900})


def page_ms(tab: Page, url: str) -> float:
    tab.goto(url, wait_until="commit")
    return float(tab.evaluate(DRAWN))


@contextmanager
def cold_page(browser: Browser, program: Path, path: Path, name: str) -> Iterator[tuple[Page, float]]:
    """The page once it is drawn, and the milliseconds that this took."""
    shutil.rmtree(SCRATCH / "cache", ignore_errors=True)
    environment = os.environ | {"XDG_CACHE_HOME": str(SCRATCH / "cache"), "ANYPROF_TOKEN": TOKEN}
    command = [str(program), "serve", str(path.parent), "--port=0", "--json", "--preload=0", "--log-level=error"]
    run = path.name if path.suffix == ".json" else path.parent.name
    with (
        open_tab(browser) as page,
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server,
    ):
        try:
            assert server.stdout
            yield page, page_ms(page, f"{json.loads(server.stdout.readline())['url']}#/{name}?run={run}")
        finally:
            server.kill()


def tab_megabytes(browser: Browser) -> float:
    def private(pid: int) -> float:
        lines = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        kib = {words[0]: int(words[1]) for words in lines if words[-1] == "kB"}
        return (kib["VmHWM:"] - kib["RssFile:"]) * 1024 / 1e6

    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return max(private(process["id"]) for process in processes if process["type"] == "renderer")


def measure(browser: Browser, program: Path, path: Path) -> dict[str, float]:
    with cold_page(browser, program, path, "overview") as (_, overview):
        pass
    with cold_page(browser, program, path, "timeline") as (page, timeline):
        zoom_in, zoom_out, pan = {"ctrlKey": True, "deltaY": -120}, {"ctrlKey": True, "deltaY": 120}, {"deltaX": 400}
        moves = [page.evaluate(MOVE, wheel) for wheel in [zoom_in, pan] * 14 + [zoom_out] * 14]
        figures = {"overview ms": overview, "timeline ms": timeline, "move, median ms": statistics.median(moves)}
        return figures | {"move, slowest ms": max(moves), "tab MB": tab_megabytes(browser)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with open_browser() as browser:
        for name in INPUTS:
            rounds = [measure(browser, options.program, unpacked(name)) for _ in range(options.rounds)]
            for figure in rounds[0]:
                print(f"{name:8} {figure:18} {min(own[figure] for own in rounds):7.0f}")


if __name__ == "__main__":
    main()
