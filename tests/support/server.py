"""Starts the server under test on loopback, and talks to it."""

import gzip
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

import pytest

from support import xprof_replies
from support.program import COMMAND, PROGRAM

LOGS = Path("logs")
TOKEN = os.environ["ANYPROF_TOKEN"]
SETTINGS = PROGRAM.with_name("CMakeCache.txt").read_text() if PROGRAM.with_name("CMakeCache.txt").exists() else ""
IS_PORTABLE = sys.platform != "linux" or "ANYPROF_PORTABLE:BOOL=ON" in SETTINGS
KNOWS_USERS = not IS_PORTABLE
MEASURES_MEMORY = sys.platform == "linux" and ("ANYPROF_SANITIZE:STRING=\n" in SETTINGS or not SETTINGS)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    sent: bytes

    @property
    def body(self):
        return gzip.decompress(self.sent) if self.headers["Content-Encoding"] == "gzip" else self.sent

    @property
    def text(self):
        return self.body.decode()


def eventually(attempt):
    for _ in range(3000):
        if result := attempt():
            return result
        time.sleep(0.02)
    pytest.fail("it never happened")


def put_run(name, logs=LOGS, **hosts):
    """Writes a run where the profilers put it, and returns its folder."""
    folder = logs / Path(name).parent / "plugins" / "profile" / Path(name).name
    folder.mkdir(parents=True, exist_ok=True)
    for host, profile in hosts.items():
        (folder / f"{host}.xplane.pb").write_bytes(profile)
    time.sleep(0.03)  # Nothing is kept about a file that changed a moment ago.
    return folder


def column(table, label):
    place = [column["label"] for column in table["cols"]].index(label)
    return [row["c"][place]["v"] for row in table["rows"]]


class Server:
    def __init__(self, process, log, address):
        self.process, self.log_path, self.address = process, log, address
        self.url, self.port = json.loads(process.stdout.readline() or pytest.fail(self.log)).values()

    @property
    def log(self):
        return self.log_path.read_text()

    def computed(self, tag):
        return self.log.count(f"computing {tag} of ")

    def megabytes(self, kind="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{kind}:")[1].split()[0]) / 1024

    def connect(self):
        return closing(http.client.HTTPConnection(self.address, self.port, timeout=120))

    def begin(self, connection, route, method="GET", headers=None, **query):
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {TOKEN}"} | (headers or {})
        target = f"/{route}?{urlencode(query)}"
        connection.request(method, target, headers={name: value for name, value in headers.items() if value})

    def get(self, route, connection=None, **options):
        with self.connect() as own:
            self.begin(connection or own, route, **options)
            reply = (connection or own).getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def json(self, route, **options):
        reply = self.get(route, **options)
        assert reply.status == 200, reply.text
        return json.loads(reply.body)

    def kernels(self, run="run", **query):
        return sorted(column(self.json("data", run=run, tag="kernel_stats", **query), "Kernel Name"))

    @contextmanager
    def stalled(self, route, **query):
        """A client that takes the first bytes of its reply, and then nothing until the test reads on."""
        with self.connect() as connection:
            connection.sock = socket.socket()
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
            connection.sock.settimeout(120)
            connection.sock.connect((self.address, self.port))
            self.begin(connection, route, **query)
            with connection.getresponse() as reply:
                yield reply


@contextmanager
def serve(*flags, path=LOGS, address="127.0.0.1", command=(*COMMAND, "serve"), preload=0, **options):
    """The server must still be alive at the end, which a sanitizer's finding would prevent."""
    LOGS.mkdir(exist_ok=True)
    flags = [*([path] if path else []), "--port=0", "--json", "--log-level=debug", f"--preload={preload}", *flags]
    with tempfile.NamedTemporaryFile(dir=".", suffix=".log") as log:
        process = subprocess.Popen([*command, *map(str, flags)], stdout=subprocess.PIPE, stderr=log, **options)
        try:
            server = Server(process, Path(log.name), address)
            yield server
            assert process.poll() is None and "Sanitizer" not in server.log, server.log[-6000:]
        finally:
            process.kill()
            process.communicate()


SERVERS = {}
RUNNING = ExitStack()


def served_reply(run, request):
    """Asks "ROUTE?QUERY" about a folder of profiles. Its server lasts until the test ends."""
    if run not in SERVERS:
        SERVERS[run] = RUNNING.enter_context(serve(path=run))
        RUNNING.callback(SERVERS.pop, run)

    route, _, query = request.partition("?")
    reply = SERVERS[run].get(route, session_path=run.resolve(), run=run.name, **dict(parse_qsl(query)))
    return xprof_replies.Reply(reply.status, reply.body.decode(errors="replace"))


def in_own_network(*command):
    """Runs a command where loopback is the only interface, for programs that listen on all of them."""
    if sys.platform != "linux" or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    return ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *map(str, command)]
