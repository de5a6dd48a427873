"""Replies too large to keep, which are sent as they are made."""

import gzip
import http.client
import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from scenarios import SCENARIOS
from served_profiles import host_profile
from support.program import query
from support.server import LOGS, MEASURES_MEMORY, TOKEN, eventually, put_run, serve
from support.serving import IN, simulate

TIMELINE = {"run": "run", "tag": "trace_viewer@"}
NAME = "n" * 2000


def slices(body):
    return [event for event in json.loads(body)["traceEvents"] if event.get("ph") == "X"]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_equals_the_whole_reply(threads):
    put_run("run", vm=host_profile(NAME, 9000))
    with serve() as server:
        whole = server.get("data", **TIMELINE)
        assert server.get("data", headers={"Accept-Encoding": "gzip"}, **TIMELINE).body == whole.sent
    assert int(whole.headers["Content-Length"]) > 9000 * len(NAME)
    assert [(event["name"], event["ts"]) for event in slices(whole.sent)] == [(NAME, 2 * i) for i in range(9000)]

    def ask(encoding):
        with server.connect() as connection:
            reply = server.get("data", connection, headers={"Accept-Encoding": encoding}, unused=1, **TIMELINE)
            assert server.get("data", connection, method="HEAD", unused=1, **TIMELINE).status == 200
            assert server.get("runs", connection).text == '["run"]'
        assert reply.headers["Transfer-Encoding"] == "chunked"
        return gzip.decompress(reply.sent) if encoding == "gzip" else reply.sent

    with serve("--memory", "100K", "--threads", threads) as server, ThreadPoolExecutor(4) as clients:
        assert all(body == whole.sent for body in clients.map(ask, ["gzip", "identity"] * 2))

        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as old:
            request = f"GET /data?run=run&tag=trace_viewer@&unused=1&token={TOKEN} HTTP/1.0\r\n"
            old.sendall(f"{request}Host: localhost\r\nConnection: keep-alive\r\n\r\n".encode())
            assert old.makefile("rb").read().split(b"\r\n\r\n", 1)[1] == whole.sent


def test_a_stream_waits_for_its_client_and_ends_when_it_hangs_up():
    put_run("run", vm=host_profile(NAME, 100_000))
    put_run("small", vm=host_profile("work", 3))
    with serve("--memory", "64M", "--threads", 2) as server:
        with server.stalled("data", **TIMELINE), server.stalled("data", **TIMELINE):
            for _ in range(20):
                assert len(slices(server.get("data", **TIMELINE | {"run": "small"}).body)) == 3
            assert "hung up" not in server.log
        eventually(lambda: server.log.count("hung up") == 2)
        assert not MEASURES_MEMORY or server.megabytes("VmHWM") < 100


@pytest.mark.parametrize("change", ["cut", "replaced"])
def test_a_stream_whose_file_changes_is_broken_off(change):
    file = put_run("run", vm=host_profile(NAME, 100_000)) / "vm.xplane.pb"
    with serve("--memory", "64M") as server:
        with server.stalled("data", run="run", tag="trace_viewer") as reply:
            if change == "cut":
                os.truncate(file, 5000)
            else:
                file.unlink()
            file.write_bytes(host_profile("new", 2))
            with pytest.raises(http.client.IncompleteRead):
                reply.read()

        assert "broken off: the profile changed" in server.log
        assert [event["name"] for event in slices(server.get("data", **TIMELINE).body)] == ["new", "new"]


def test_the_timeline_of_another_format_follows_its_files():
    with serve() as server:
        for name in ["eager-level1", "collectives-level1"]:
            shutil.rmtree(LOGS / "run", ignore_errors=True)
            SCENARIOS[name]().write(LOGS / "run")
            ((count,),) = query(LOGS, "SELECT count(*) FROM slices")
            assert len(slices(server.get("data", **TIMELINE).body)) == count


def test_the_timeline_of_a_server_gains_a_process_that_starts_later():
    simulate("vllm", requests=2)
    late = max(IN.rglob("ms_service_*.db"), key=lambda path: path.stat().st_size)
    late.rename("aside")
    with serve(path=IN) as server:
        before = len(slices(server.get("data", run=IN, tag="trace_viewer@").body))
        os.rename("aside", late)
        ((count,),) = query(IN, "SELECT count(*) FROM slices")
        assert before < len(slices(server.get("data", run=IN, tag="trace_viewer@").body)) == count


@pytest.mark.slow
def test_a_reply_over_4_gib_reaches_plain_curl():
    name, count = "n" * 20_000, 230_000
    put_run("run", vm=host_profile(name, count))
    with serve() as server:
        url = f"http://127.0.0.1:{server.port}/data?run=run&tag=trace_viewer@&token={TOKEN}"
        with subprocess.Popen(["curl", "-sS", "--noproxy", "*", url], stdout=subprocess.PIPE) as curl:
            size, found, tail = 0, 0, b""
            while block := curl.stdout.read(1 << 20):
                size += len(block)
                found += (tail + block).count(b'"ph":"X"')
                tail = (tail + block)[-7:]

        assert (curl.returncode, found) == (0, count)
        assert size > 4 << 30 and tail.rstrip().endswith(b"}")
        assert not MEASURES_MEMORY or server.megabytes("VmHWM") < 400
