"""Headless Chromium, driven through its debugging protocol. It can resolve no host."""

import json
import subprocess
import urllib.request
from contextlib import contextmanager

import websocket

from support.server import eventually

FLAGS = "--headless --no-sandbox --disable-gpu --remote-debugging-port=0 --no-proxy-server --no-first-run"
FLAGS += " --disable-background-networking --disable-component-update --disable-sync --disable-quic"


class Page:
    def __init__(self, connection):
        self.connection = connection
        self.events = []

    def call(self, method, **parameters):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while "id" not in (message := json.loads(self.connection.recv())):
            self.events.append(message)
        return message.get("result", {})

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")


@contextmanager
def browser_page(profile):
    """`profile` is a folder for the browser's own files."""
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = ["chromium", *FLAGS.split(), rules, "--window-size=1400,900", f"--user-data-dir={profile}"]
    browser = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        announcement = profile / "DevToolsActivePort"
        port = eventually(lambda: announcement.exists() and announcement.read_text().split())[0]
        request = urllib.request.Request(f"http://127.0.0.1:{port}/json/new?about:blank", method="PUT")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            yield Page(websocket.create_connection(json.load(reply)["webSocketDebuggerUrl"], suppress_origin=True))
    finally:
        browser.terminate()
        browser.wait()
