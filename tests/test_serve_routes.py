"""XProf's routes, flags and names for runs. Figures that are not worked out here are XProf 2.23.2's."""

import csv
import gzip
import io
import os
import re
import socket
from pathlib import Path

import pytest

from scenarios import SCENARIOS
from served_profiles import gpu_profile, tpu_profile
from support.program import COMMAND, PROGRAM, anyprof
from support.server import LOGS, TOKEN, eventually, put_run, serve
from support.serving import IN, simulate

GPU = gpu_profile(["add", "mul"])


def test_runs_are_named_and_ordered_as_in_xprof():
    for name in ["2026_01_01", "2026_02_01", "train/a/2025_12_31"]:
        put_run(name, vm=GPU)
    (LOGS / "plugins/profile/empty").mkdir()
    (LOGS / "loose").mkdir()
    (LOGS / "loose/vm.xplane.pb").write_bytes(gpu_profile(["sub"]))

    with serve() as server:
        runs = ["train/a/2025_12_31", "loose", "2026_02_01", "2026_01_01"]
        assert server.json("runs") == server.json("data/plugin/profile/runs/") == runs
        assert server.kernels("train/a/2025_12_31") == ["add", "mul"]
        assert server.kernels("loose") == ["sub"]

        put_run("new", vm=gpu_profile(["late"]))
        assert server.kernels("new") == ["late"]
        assert "new" in server.json("runs")


def test_runs_of_one_name_are_both_reachable():
    put_run("a", vm=gpu_profile(["inner"]))
    (LOGS / "a").mkdir()
    (LOGS / "a/vm.xplane.pb").write_bytes(gpu_profile(["outer"]))
    with serve() as server:
        assert [server.kernels(run) for run in server.json("runs")] == [["inner"], ["outer"]]


def test_a_file_or_a_run_folder_is_served_alone():
    folder = put_run("run", a=gpu_profile(["of a"]), b=gpu_profile(["of b"]))
    with serve(path=folder) as server:
        assert server.json("runs") == ["run"]
        assert server.kernels() == ["of a", "of b"]
    with serve(path=folder / "b.xplane.pb") as server:
        assert server.json("runs") == ["b"]
        assert server.kernels("b") == ["of b"]


def test_session_path_and_run_path():
    folder = put_run("deep/one", vm=gpu_profile(["first"])).resolve()
    put_run("deep/two", vm=gpu_profile(["second"]))
    with serve() as server:
        assert server.json("runs", session_path=folder) == ["one"]
        assert server.json("runs", run_path=folder.parent) == ["two", "one"]
        assert server.kernels("one", session_path=folder) == ["first"]
        assert server.kernels("two", run_path=folder.parent) == ["second"]
        assert server.get("run_tools", run="two", session_path=folder).status == 404


def test_other_formats_are_runs_with_a_timeline():
    simulate("vllm", requests=2)
    SCENARIOS["eager-level1"]().write(IN / "ascend" / "PROF_1")
    with serve(path=IN) as server:
        assert server.json("runs") == ["capture", "ascend/PROF_1"]
        for run in server.json("runs"):
            assert server.json("run_tools", run=run) == ["trace_viewer@"]
            assert server.json("hosts", run=run, tag="trace_viewer@") == [{"hostname": Path(run).name}]
            assert server.get("data", run=run, tag="overview_page").status == 404
            assert server.get("module_list", run=run).text == ""


def test_hosts():
    put_run("run", b=gpu_profile(["of b"]), a=gpu_profile(["of a"]))
    offered = {"overview_page": ["ALL_HOSTS"], "kernel_stats": ["ALL_HOSTS", "a", "b"], "hlo_stats": ["a", "b"]}
    with serve() as server:
        for tag, hosts in offered.items():
            assert [host["hostname"] for host in server.json("hosts", run="run", tag=tag)] == hosts
        assert server.kernels() == server.kernels(host="ALL_HOSTS") == ["of a", "of b"]
        assert server.kernels(host="b") == ["of b"]


def test_what_is_missing_is_404_and_what_is_damaged_500():
    put_run("run", vm=GPU)
    put_run("bad", vm=b"\xff" * 40)
    with serve() as server:
        for query in [{"run": "none"}, {"run": "run", "host": "none"}, {"run": "run", "tag": "none"}, {}]:
            assert server.get("data", **{"tag": "kernel_stats"} | query).status == 404
        assert server.get("no/such/route").status == 404

        reply = server.get("data", run="bad", tag="kernel_stats")
        assert reply.status == 500 and "bad/vm.xplane.pb: byte 0" in reply.text
        assert reply.headers["Content-Type"].startswith("text/plain")
        assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_a_damaged_host_is_left_out_and_the_reply_says_so():
    put_run("run", a=b"\xff" * 40, b=GPU)
    for _ in ("computed", "from the index"):
        with serve() as server:
            for _ in range(2):
                assert server.get("data", run="run", tag="kernel_stats").headers["Anyprof-Partial"] == "true"
            assert server.kernels() == ["add", "mul"]
            assert "kernel_stats" in server.json("run_tools", run="run")
            assert server.get("data", run="run", tag="kernel_stats", host="b").headers["Anyprof-Partial"] is None
            eventually(lambda: server.log.count("a.xplane.pb: left out") == 1)


def test_accept_encoding():
    names = [f"{number} {os.urandom(2000).hex()}" for number in range(1000)] + ["long " * 400_000]
    put_run("run", vm=gpu_profile(names))
    packed = {"gzip": True, "br, GZIP;q=0.5": True, "*": True, "gzip;q=0, *": False, "identity": False, "br": False}
    with serve() as server:
        plain = server.get("data", run="run", tag="kernel_stats").sent
        assert len(plain) > 5 << 20 and server.kernels() == sorted(names[1:])
        for accepted, is_packed in packed.items():
            reply = server.get("data", run="run", tag="kernel_stats", headers={"Accept-Encoding": accepted})
            assert reply.headers["Content-Encoding"] == ("gzip" if is_packed else None)
            assert (gzip.decompress(reply.sent) if is_packed else reply.sent) == plain
        assert server.json("runs", headers={"Accept-Encoding": "gzip"}) == ["run"]


def test_a_connection_serves_many_requests():
    put_run("run", vm=GPU)
    with serve() as server, server.connect() as connection:
        body = server.get("runs", connection).body
        head = server.get("runs", connection, method="HEAD")
        assert (head.body, int(head.headers["Content-Length"])) == (b"", len(body))

        request = f"GET /version HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        connection.sock.sendall(f"{request}\r\n{request}Connection: close\r\n\r\n".encode())
        assert connection.sock.makefile("rb").read().count(b"\r\n\r\n2.23.2") == 2


@pytest.mark.parametrize("sent", [b"\0\xff" * 50 + b"\r\n\r\n", b"GET /%\0 HTTP/9\r\n\r\n", b"GET /" + b"a" * 99999])
def test_nonsense_leaves_it_running(sent):
    with serve() as server, socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(sent)
        assert re.match(rb"HTTP/1.\d 4", client.recv(100))
        assert server.json("runs") == []


def test_csv():
    put_run("a/run 1", **{"w-0": gpu_profile(["=SUM(A1)", 'a,"b"'])})
    with serve() as server:
        reply = server.get("data_csv", run="a/run 1", tag="kernel_stats", host="w-0")
        table = server.json("data", run="a/run 1", tag="kernel_stats")
        assert server.get("data_csv", run="a/run 1", tag="op_profile").status == 400

    head, _, formula = csv.reader(io.StringIO(reply.text))
    assert head == [column["label"] for column in table["cols"]]
    assert reply.text.split("\n")[1] == (
        '"1.0","a,""b""","32.0","0.0","32,1,1","1,1,1","0.0","False","False","","1.0","2.0","2.0","2.0","2.0"'
    )
    assert formula[1] == "'=SUM(A1)"
    assert reply.headers["Content-Disposition"] == 'attachment; filename="kernel_stats_a_run_1_0.csv"'


def hosts_that_wait(*percents):
    return {f"<h{number}>": [[50, percent, percent, 50]] for number, percent in enumerate(percents)}


@pytest.mark.parametrize(
    ("hosts", "figures"),
    [
        ({"a": [[90, 20, 30, 90], [90, 40, 0.00125, 90]]}, ["30.0%"]),
        ({"a": [[90, 5, 9, 90]]}, []),
        ({"a": [[20, 40]]}, ["30.0%"]),
        ({"a": [[25]]}, ["25.0%"]),
        (hosts_that_wait(30, 31, 33, 2), ["24.0%", "2.0%"]),
        (hosts_that_wait(20, 21, 22, 29), ["23.0%"]),
        (hosts_that_wait(20, 20, 21), ["20.3%", "21.0%"]),
        (hosts_that_wait(20, 21, 22, 24, 31), ["23.6%"]),
    ],
)
def test_smart_suggestion(hosts, figures):
    put_run("run", **{name.strip("<>"): tpu_profile(name, waits) for name, waits in hosts.items()})
    with serve() as server:
        suggestions = server.json("data", run="run", tag="smart_suggestion")["suggestions"]

    text = "".join(suggestion["suggestionText"] for suggestion in suggestions)
    assert [suggestion["ruleName"] for suggestion in suggestions] == ["BarrierCoresRule"] * bool(figures)
    assert re.findall(r"\d+\.\d+%", text) == figures
    assert "<h" not in text


def test_generate_cache():
    folder = put_run("run", vm=GPU).resolve()
    with serve() as server:
        assert server.get("generate_cache", session_path=folder).status == 405
        assert server.get("generate_cache", method="POST").status == 400
        assert server.get("generate_cache", method="POST", session_path=folder.parent).status == 404
        assert server.get("generate_cache", method="POST", session_path=folder, tools="graph_viewer").status == 400

        reply = server.get("generate_cache", method="POST", session_path=folder, tools="none, kernel_stats")
        assert reply.status == 202 and '"status": "ACCEPTED"' in reply.text
        eventually(lambda: server.computed("kernel_stats"))
        assert server.kernels(headers={"Accept-Encoding": "gzip"}) == ["add", "mul"]
        assert server.computed("kernel_stats") == 1


def test_xprofs_flags_start_the_server():
    put_run("run", vm=GPU)
    flags = "--logdir logs --src_prefix /src --hide_capture_profile_button --grpc_port 1"
    flags += " --worker_service_address=none:1 --max_concurrent_worker_requests 2"
    with serve(*flags.split(), path=None, command=COMMAND) as server:
        assert server.json("runs") == ["run"]
        config = {"enableTabNameLabel": False, "hideCaptureProfileButton": True, "srcPathPrefix": "/src"}
        assert server.json("config") == config

    Path("xprof").symlink_to(PROGRAM)
    with serve("--enable_tab_name_label", command=[*COMMAND[:-1], "./xprof"]) as server:
        assert server.json("runs") == ["run"]
        config = {"enableTabNameLabel": True, "hideCaptureProfileButton": False, "srcPathPrefix": None}
        assert server.json("config") == config


def test_a_bad_start_says_why():
    Path("notes.txt").write_text("no profile")
    assert "nowhere" in anyprof("serve", "nowhere", code=3).stderr
    assert "notes.txt" in anyprof("serve", "notes.txt", code=3).stderr
    assert "--memory" in anyprof("serve", "--memory", "12", code=4).stderr
    assert "xprof package" in anyprof("serve", "--xprof-ui", ".", code=3).stderr
    with serve() as server:
        assert f"port {server.port}" in anyprof("serve", "--port", server.port, code=3).stderr


def test_xprofs_pages_come_from_its_package():
    static = Path("env/lib/python3.12/site-packages/xprof/static")
    static.mkdir(parents=True)
    Path("env/bin").mkdir()
    for name in ["index.html", "trace_viewer_index.html", "bundle.js", "private.txt"]:
        (static / name).write_text(f"text of {name}")

    environment = {name: os.environ[name] for name in ["ANYPROF_TOKEN", "XDG_CACHE_HOME"]}
    environment["PATH"] = f"{Path('env/bin').resolve()}:{os.defpath}"
    for flags in (["--xprof-ui"], ["--xprof-ui", static.parent]):
        with serve(*flags, env=environment) as server:
            assert server.get("").text == server.get("data/plugin/profile/").text == "text of index.html"
            assert "<title>anyprof</title>" in server.get("viewer.html").text
            script = server.get("data/plugin/profile/bundle.js")
            assert (script.text, script.headers["Content-Type"]) == ("text of bundle.js", "application/javascript")
            assert server.get("private.txt").status == server.get("../static/index.html").status == 404

    with serve(env=environment) as server:
        assert "<title>anyprof</title>" in server.get("").text
        assert server.get("bundle.js").status == 404
