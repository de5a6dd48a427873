"""Object stores on loopback, and a relay in front of one that records requests and can misbehave."""

import http.client
import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from support.tools import tool

KEY_ID, KEY = "MADEUPKEYID", "made-up-secret-of-the-tests"
CLOUD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "RCLONE_", "WEBDAV_", "S3_", "STORAGE_EMULATOR", "ANYPROF_MIRROR")


def forget_the_cloud(monkeypatch, home):
    """Leaves rclone on PATH, and no credential, proxy or metadata service in reach."""
    for name in list(os.environ):
        if name.startswith(CLOUD_VARIABLES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{Path(tool('rclone')).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def use_s3(monkeypatch, port):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        relay = self.server
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests.append((self.command, unquote(self.path)))
        store = http.client.HTTPConnection("127.0.0.1", relay.store_port)
        store.request(self.command, self.path, sent, dict(self.headers))
        reply = store.getresponse()
        body = relay.rewrite(self, reply.read())
        store.close()

        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() != "transfer-encoding" and (self.command == "HEAD" or name.lower() != "content-length"):
                self.send_header(name, value)
        if self.command != "HEAD":
            self.send_header("Content-Length", len(body))
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(relay.shorten(self, body))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


class Relay(ThreadingHTTPServer):
    """`rewrite` changes a reply's body. `shorten` changes what is sent of it, after its length was announced."""

    request_queue_size = 128

    def __init__(self, store_port):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.store_port, self.requests = store_port, []
        self.rewrite = self.shorten = lambda request, body: body

    def fetched(self):
        """The objects that were read since the last call."""
        requests, self.requests = self.requests, []
        paths = [path.split("?")[0] for method, path in requests if method == "GET"]
        return sorted(path.split("/", 2)[2] for path in paths if path.strip("/").count("/"))


@contextmanager
def relay_to(port):
    with Relay(port) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield relay
        relay.shutdown()
