"""The viewer in real Chromium, which can resolve no host. A console message, dialog or foreign request fails."""

import shutil
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

from playwright.sync_api import sync_playwright

from support.server import TOKEN

FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SETTLE = """async () => {
    for (let calm = 0; calm < 3; await new Promise(requestAnimationFrame))
        calm = document.querySelector("main") && !document.querySelector("[aria-busy=true]") ? calm + 1 : 0;
}"""


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


class Viewer:
    def __init__(self, page, address):
        self.page, self.address, self.faults = page, address, []
        page.on("console", lambda message: self.faults.append(f"{message.text} at {message.location['url']}"))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(f"dialog: {dialog.message}"))
        page.on("request", lambda request: request.url.startswith(address) or self.faults.append(request.url))

    def settle(self):
        self.page.evaluate(f"Promise.race([({SETTLE})(), new Promise((_, fail) => setTimeout(fail, 60000, 'busy'))])")

    def open(self, name, **params):
        self.visit(f"#/{name}?{urlencode(params)}")

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def press(self, key):
        self.page.keyboard.press(key)
        self.settle()

    def text(self, selector="main"):
        return self.page.locator(selector).first.inner_text()

    def rows(self, within="main"):
        rows = self.page.locator(f"{within} tbody tr")
        return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))")

    @property
    def params(self):
        return dict(parse_qsl(self.page.evaluate("location.hash").partition("?")[2]))

    def tour(self, run):
        """Yields the text of every page and tab that the run offers."""
        self.open("overview", run=run)
        for page in self.links(".pages a"):
            self.visit(page)
            for tab in self.links(".tabs a") or [page]:
                self.visit(tab)
                assert not self.page.locator(".failure").count(), (tab, self.text())
                assert not self.page.locator("img").count(), tab
                text = self.text()
                assert text.strip() and "NaN" not in text and "undefined" not in text, (tab, text)
                yield tab, text

    def links(self, selector):
        return self.page.locator(selector).evaluate_all("links => links.map(link => link.hash)")

    def visit(self, link):
        self.page.evaluate("hash => location.hash = hash", link)
        self.settle()


@contextmanager
def viewing(browser, address, start=f"/?token={TOKEN}", **options):
    with browser.new_context(viewport={"width": 1280, "height": 800}, **options) as context:
        viewer = Viewer(context.new_page(), address)
        viewer.page.goto(address + start)
        viewer.settle()
        yield viewer
        assert not viewer.faults, viewer.faults
