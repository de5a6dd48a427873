"""Who gets in, and what they can reach."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from scenarios import SCENARIOS
from served_profiles import gpu_profile
from support.profiler_service import profiler_service, with_profile
from support.program import COMMAND, anyprof
from support.server import KNOWS_USERS, LOGS, TOKEN, eventually, in_own_network, put_run, serve

NO_TOKEN = {"Authorization": None}
needs_kernel = pytest.mark.skipif(not KNOWS_USERS, reason="this build cannot tell whose a socket is")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can open a socket as another user")


@contextmanager
def stranger(server):
    """A connection from a socket that is not the server's user's, or that the server cannot tell to be."""
    if KNOWS_USERS and os.geteuid() != 0:
        pytest.skip("only root can open a socket as another user")

    with server.connect() as connection:
        connection.connect()
        if KNOWS_USERS:
            os.fchown(connection.sock.fileno(), 4321, -1)
        yield connection


@needs_kernel
@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_the_same_user_needs_no_token(address):
    try:
        socket.create_server((address, 0), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError:
        pytest.skip(f"this machine has no {address}")

    with serve("--host", address, address=address) as server:
        assert server.json("runs", headers=NO_TOKEN) == []


def test_anyone_else_needs_the_token():
    put_run("secret", vm=gpu_profile(["add"]))
    with serve() as server, stranger(server) as connection:

        def get(route="runs", headers=NO_TOKEN, **query):
            return server.get(route, connection, headers=NO_TOKEN | headers, **query)

        for route in ["", "runs", "version", "data", "no/such/route"]:
            assert get(route).status == 401
        for wrong in ["", TOKEN[:-1], TOKEN + "x", TOKEN.upper()]:
            assert get(token=wrong).status == 401
            assert get(headers={"Authorization": f"Bearer {wrong}"}).status == 401
            assert get(headers={"Cookie": f"anyprof-{server.port}={wrong}"}).status == 401

        assert get(headers={"Authorization": f"Bearer {TOKEN}"}).text == '["secret"]'
        cookie, *rules = get("", token=TOKEN).headers["Set-Cookie"].split("; ")
        assert {"HttpOnly", "SameSite=Strict"} <= set(rules)
        assert get(headers={"Cookie": f"other=1; {cookie}"}).text == '["secret"]'
        assert TOKEN not in server.log


def test_each_server_makes_its_own_token(monkeypatch):
    monkeypatch.delenv("ANYPROF_TOKEN")
    with serve() as first, serve() as second, stranger(first) as connection:
        own, other = (re.fullmatch(r"http://127.0.0.1:\d+/\?token=(\w{32})", it.url)[1] for it in (first, second))
        assert first.get("runs", connection, token=other).status == 401
        assert first.get("runs", connection, token=own).status == 200

    monkeypatch.setenv("ANYPROF_TOKEN", "short")
    assert "ANYPROF_TOKEN" in anyprof("serve", code=4).stderr


def test_no_token_lets_anyone_in():
    with serve("--no-token") as server, stranger(server) as connection:
        assert server.get("runs", connection, headers=NO_TOKEN).status == 200
        assert server.get("runs", connection, headers={"Host": "elsewhere.example"}).status == 403
        assert "token" not in server.url and "anyone" in server.log


@needs_kernel
@needs_root
def test_a_closed_socket_is_not_taken_for_roots():
    with serve() as server:
        with stranger(server) as connection:
            server.process.send_signal(signal.SIGSTOP)
            os.waitpid(server.process.pid, os.WUNTRACED)
            server.begin(connection, "runs", headers=NO_TOKEN)
        server.process.send_signal(signal.SIGCONT)
        assert eventually(lambda: re.search(r"(\d+) /runs", server.log))[1] == "401"


def test_it_listens_on_one_address():
    with serve() as server, pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", server.port), timeout=1)


ANOTHER_MACHINE = """
import http.client, json, os, subprocess, sys
subprocess.run("ip address add 192.0.2.1/32 dev lo".split(), check=True)
server = subprocess.Popen([*sys.argv[1:], "serve", "--host=0.0.0.0", "--port=80"], stdout=subprocess.PIPE)
server.stdout.readline()
for target in ["/runs", "/runs?token=" + os.environ["ANYPROF_TOKEN"]]:
    connection = http.client.HTTPConnection("192.0.2.1")
    connection.request("GET", target)
    print(connection.getresponse().status)
server.kill()
"""


def test_the_same_user_needs_the_token_off_loopback():
    command = in_own_network(sys.executable, "-c", ANOTHER_MACHINE, *COMMAND)
    assert subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=60).stdout.split() == ["401", "200"]


def test_a_foreign_host_is_refused():
    statuses = {"localhost:9999": 200, "LOCALHOST": 200, "127.0.0.1": 200, "[::1]:80": 200, "Hub.example:443": 200}
    statuses |= dict.fromkeys(["elsewhere.example", "127.0.0.1.example", "localhost.example:80", "192.0.2.1"], 403)
    statuses |= dict.fromkeys(["hub.example.example", "localhost:80@elsewhere.example", " "], 403)
    with serve("--allow-host", "proxy.example,hub.example") as server:
        assert {host: server.get("runs", headers={"Host": host}).status for host in statuses} == statuses


def test_other_sites_are_refused():
    with serve("--allow-host", "hub.example") as server, profiler_service(None) as service:
        own = f"http://127.0.0.1:{server.port}"
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
        foreign = [link, {"Sec-Fetch-Site": "same-site"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}]
        foreign += [{"Origin": own + "0"}, {"Referer": f"http://elsewhere.example/{own}"}]
        for headers in foreign:
            assert server.get("runs", headers=headers).status == 403
        for headers in [*foreign, {"User-Agent": "Mozilla/5.0"}]:
            assert server.get("capture_profile", headers=headers, service_addr=service.address).status == 403
        assert service.requests == []

        allowed = [{"Sec-Fetch-Site": "none"}, {"Sec-Fetch-Site": "same-origin"}, {"Origin": own}]
        for headers in [*allowed, {"Referer": own + "/?run=a"}, {"Origin": "https://hub.example"}]:
            reply = server.get("runs", headers=headers)
            assert reply.status == 200 and reply.headers["Access-Control-Allow-Origin"] is None

        assert server.get("", headers=link).status == 200
        assert server.get("", headers=link | {"Sec-Fetch-Dest": "iframe"}).status == 403


@pytest.fixture
def outside():
    """A run in a folder whose name starts like that of the served one."""
    return put_run("run", Path("logs-private"), vm=gpu_profile(["secret"])).resolve()


def test_no_parameter_leads_outside(outside):
    inside = put_run("run", vm=gpu_profile(["public"])).resolve()
    climb = "../logs-private/plugins/profile/run"
    queries = [{"run": run} for run in ["../logs-private/run", climb, outside, "../../../" + climb[3:], "run/.."]]
    queries += [{"run": "run", "session_path": path} for path in [outside, climb, f"{LOGS.resolve()}/{climb}"]]
    queries += [{"run": "run", "run_path": outside.parent}]
    queries += [{"run": "run", "host": host} for host in [outside / "vm", os.path.relpath(outside / "vm", inside)]]
    with serve() as server:
        for query in queries:
            assert server.get("data", tag="kernel_stats", **query).status == 404, query
        assert server.get("generate_cache", method="POST", session_path=outside).status == 404

        there, missing = (server.get("runs", run_path=path) for path in (outside.parent, "/no/such/folder"))
        assert there.text.replace(str(outside.parent), "/no/such/folder") == missing.text


def test_no_link_leads_outside(outside):
    run = put_run("run", vm=gpu_profile(["public"]))
    (run / "other.xplane.pb").symlink_to(outside / "vm.xplane.pb")
    (run / "secret(1).hlo_proto.pb").symlink_to(outside / "vm.xplane.pb")
    (run.parent / "linked").symlink_to(outside)
    (run.parent / "latest").symlink_to("run")
    (LOGS / "tree").symlink_to(outside.parents[2])
    (LOGS / "circle").symlink_to(".")
    (LOGS / "PROF_linked").symlink_to(SCENARIOS["eager-level1"]().write(outside / "PROF_1"))

    with serve() as server:
        assert server.json("runs") == ["run", "latest"]
        assert server.kernels() == server.kernels("latest") == ["public"]
        assert server.get("module_list", run="run").text == "NO_MODULE"
        assert server.get("runs", session_path=(run.parent / "linked").absolute()).status == 404

        (run / "vm.xplane.pb").unlink()
        (run / "vm.xplane.pb").symlink_to(outside / "vm.xplane.pb")
        assert server.get("data", run="run", tag="kernel_stats").status == 404


def test_a_capture_with_a_link_outside_is_refused(outside):
    capture = SCENARIOS["eager-level1"]().write(LOGS / "PROF_1")
    with serve() as server:
        assert server.get("run_tools", run="PROF_1").status == 200
        (capture / "host" / "data" / "extra").symlink_to(outside / "vm.xplane.pb")
        reply = server.get("run_tools", run="PROF_1")
        assert reply.status == 404 and "symbolic link" in reply.text


def test_a_capture_is_never_saved_outside(outside):
    with serve() as server, profiler_service(with_profile(gpu_profile(["add"]))) as service:
        (LOGS / "plugins").symlink_to(outside.parents[1])
        reply = server.get("capture_profile", service_addr=service.address)
        assert "leads out" in json.loads(reply.body)["error"]
        assert os.listdir(outside.parent) == ["run"]
