"""Log directories in a store. The servers are rclone's own, in a network namespace."""

import json
import os
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hlo_proto import field
from kineto_trace import training
from served_profiles import gpu_profile
from support.program import COMMAND, anyprof, as_json, generate
from support.server import eventually, put_run, serve
from support.stores import KEY, KEY_ID, contents, forget_the_cloud, relay_to, use_s3
from support.tools import own_network, serving, tool

S3_PORT, WEBDAV_PORT = 9000, 9001
RUNS = "logs/plugins/profile"
MIRROR = Path("cache/anyprof/mirror")


def rclone_serving(port, bucket, *flags):
    """It forgets a listing sooner than `put_run` returns."""
    command = [tool("rclone"), "--config=", "serve", *flags, bucket.parent, "--dir-cache-time=25ms"]
    return serving(port, *command, f"--addr=127.0.0.1:{port}")


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    """The folder that is s3://bucket."""
    forget_the_cloud(monkeypatch, tmp_path)
    bucket = tmp_path / "store" / "bucket"
    bucket.mkdir(parents=True)
    with own_network(), rclone_serving(S3_PORT, bucket, "s3", f"--auth-key={KEY_ID},{KEY}"):
        yield bucket


@pytest.fixture
def webdav(bucket):
    with rclone_serving(WEBDAV_PORT, bucket, "webdav", "--user=me", f"--pass={KEY}"):
        yield


@pytest.fixture(autouse=True)
def relay(bucket, monkeypatch):
    with relay_to(S3_PORT) as relay:
        use_s3(monkeypatch, relay.server_port)
        yield relay


def add_run(bucket, name, *kernels, padding=0, host="host"):
    """Padding is a warning in the XSpace, which changes nothing else."""
    return put_run(name, bucket / "logs", **{host: gpu_profile(kernels) + field(3, "x" * padding)})


def kernels(*arguments, **options):
    return sorted(op["name"] for op in as_json("report", *arguments, **options)["top_ops"])


def mirrored():
    return sorted(path.parent.name for path in MIRROR.rglob("*.xplane.pb") if path.stat().st_size)


def as_if_local(bucket, command, path, *flags, url="s3://bucket", **options):
    local = anyprof(command, bucket / path, *flags, **options).stdout
    remote = anyprof(command, f"{url}/{path}", *flags, **options).stdout
    assert remote == local.replace(str(bucket), url)
    return remote


# ---- Commands ----


def test_a_job_gives_what_its_copy_gives_and_nothing_else_is_fetched(bucket, relay):
    generate("synth_torch_npu.py", bucket / "a job 作业", "--ranks", 2, "--layers", 1)
    before = contents(bucket)
    (bucket / "a job 作业" / "checkpoint.pt").write_bytes(b"weights")

    assert len(json.loads(as_if_local(bucket, "report", "a job 作业", "--json"))["devices"]) == 2
    assert relay.fetched() == sorted(before)
    as_if_local(bucket, "sql", "a job 作业", "SELECT path, rank FROM captures", "--csv")
    as_if_local(bucket, "get_profiler_config", "a job 作业", "--json")
    anyprof("diff", "s3://bucket/a job 作业", "s3://bucket/a job 作业")
    as_if_local(bucket, "check", "a job 作业", "--json", code=5)
    assert relay.fetched() == []
    assert MIRROR.stat().st_mode & 0o777 == 0o700


def test_results_go_to_a_store_only_when_it_is_named(bucket, relay):
    generate("synth_msprof.py", bucket / "PROF_1")
    before = contents(bucket)
    assert "to output" in anyprof("export", "s3://bucket/PROF_1").stdout
    anyprof("msprof", "--export=on", "--output=s3://bucket/PROF_1", "--type=db")
    assert "--fix does not write" in anyprof("check", "s3://bucket/PROF_1", "--fix", code=2).stderr
    assert {method for method, _ in relay.requests} == {"GET", "HEAD"} and contents(bucket) == before
    assert not list(MIRROR.rglob("*.csv"))

    (capture,) = as_json("export", "s3://bucket/PROF_1", "-o", "s3://bucket/results", "--format=csv")["captures"]
    assert (capture["path"], capture["output"]) == ("s3://bucket/PROF_1", "s3://bucket/results")
    assert {f"s3://bucket/results/{name}" for name in contents(bucket / "results")} == {
        file["path"] for file in capture["files"]
    }
    (ours,), (theirs,) = Path("output").rglob("op_summary*"), (bucket / "results").rglob("op_summary*")
    assert ours.read_bytes() == theirs.read_bytes() and not list(MIRROR.rglob("*.csv"))


def test_an_upload_that_fails_claims_nothing(monkeypatch):
    generate("synth_msprof.py", "PROF_1")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    assert as_json("export", "PROF_1", "-o", "s3://bucket/results", "--format=db", code=7)["error"]["code"] == 7


def test_a_shard_fetches_only_its_captures_and_one_at_a_time(bucket, relay, monkeypatch):
    for name in "abcd":
        add_run(bucket, name, name, padding=600_000)
    monkeypatch.setenv("ANYPROF_MIRROR_MB", "1")
    for number, names in enumerate(["ac", "bd"]):
        anyprof("s3://bucket/logs", f"--shard={number}/2", f"--part=s3://bucket/parts/{number}.anyprof")
        assert relay.fetched() == [f"{RUNS}/{name}/host.xplane.pb" for name in names]

    alone = anyprof(bucket / "logs", "--json").stdout.replace(str(bucket), "s3://bucket")
    assert anyprof("merge", "s3://bucket/parts", "--json").stdout == alone
    assert "cache" not in anyprof("merge", bucket / "parts", "--json").stdout


def test_a_serving_capture(bucket):
    generate("simulate_serving.py", "--scenario=vllm", "--out", bucket / "prof", "--requests", 5)
    anyprof("parse", "--input-path", "s3://bucket/prof", "--output-path", "remote", "--format", "csv")
    anyprof("parse", "--input-path", bucket / "prof", "--output-path", "local", "--format", "csv")
    assert contents("remote") == contents("local") != {}


def test_an_agent_fetches_only_its_run(bucket, relay):
    add_run(bucket, "old", "add")
    add_run(bucket, "new", "mul")
    add_run(bucket, "new", "div", host="other")
    assert "add" in anyprof("get_kernel_stats", "old", "--logdir=s3://bucket/logs").stdout
    assert relay.fetched() == [f"{RUNS}/old/host.xplane.pb"]

    assert "other" in as_if_local(bucket, "get_hosts", f"{RUNS}/new/host.xplane.pb")
    assert (
        "s3://bucket/logs/none: cannot open"
        in as_json("get_hosts", "none", "--logdir=s3://bucket/logs", code=3)["error"]
    )
    anyprof("get_hosts", "../logs", "--logdir=s3://bucket/logs", code=3)


def test_single_files_up_and_down(bucket):
    Path("a.xplane.pb").write_bytes(gpu_profile(["add"]))
    assert as_json("upload_trace", "a.xplane.pb", "--logdir=s3://bucket/logs", "--run_name=r")["run_path"] == (
        f"s3://bucket/{RUNS}/r"
    )
    anyprof("get_xspace_proto", f"s3://bucket/{RUNS}/r/a.xplane.pb", "--output_path=s3://bucket/same/same")
    assert (bucket / "same" / "same").read_bytes() == gpu_profile(["add"])
    assert kernels("s3://bucket/same/same") == ["add"]
    assert "no capture found" in anyprof("s3://bucket/same", code=3).stderr


def test_webdav(bucket, webdav, monkeypatch):
    add_run(bucket, "a run", "add")
    url = f"http://127.0.0.1:{WEBDAV_PORT}/bucket"
    assert "401" in anyprof(f"{url}/logs", code=7).stderr
    monkeypatch.setenv("WEBDAV_USER", "me")
    monkeypatch.setenv("WEBDAV_PASSWORD", KEY)
    as_if_local(bucket, "report", "logs", "--json", url=url)
    assert kernels(f"{url}/{RUNS}/a%20run/") == ["add"]
    assert "no such file" in anyprof(f"{url}/none", code=3).stderr


def test_file_urls_need_no_rclone(bucket, monkeypatch):
    run = add_run(bucket, "a run", "add")
    monkeypatch.setenv("PATH", "")
    assert kernels(run.as_uri()) == ["add"] and "host" in anyprof("get_hosts", run.as_uri()).stdout
    with serve(path=(bucket / "logs").as_uri()) as server:
        assert server.json("runs") == ["a run"]


# ---- The mirror ----


def test_a_change_of_size_or_time_is_fetched_and_a_removal_is_followed(bucket, relay):
    path = add_run(bucket, "run", "add") / "host.xplane.pb"
    other = add_run(bucket, "other", "sub")
    assert kernels("s3://bucket/logs") == ["add", "sub"]

    then = path.stat().st_mtime
    add_run(bucket, "run", "mul")
    os.utime(path, (then + 5, then + 5))
    shutil.rmtree(other)
    time.sleep(0.03)
    assert kernels("s3://bucket/logs") == ["mul"]

    add_run(bucket, "run", "longer")
    os.utime(path, (then + 5, then + 5))
    assert kernels("s3://bucket/logs") == ["longer"]


def test_a_listing_in_pages(bucket, relay, monkeypatch):
    names = [f"k{number}" for number in range(9)]
    for name in names:
        add_run(bucket, "run", name, host=name)
    monkeypatch.setenv("RCLONE_S3_LIST_CHUNK", "2")
    assert kernels("s3://bucket/logs") == names
    assert sum("marker=" in path or "continuation-token=" in path for _, path in relay.requests) >= 4


def test_files_are_fetched_in_parallel(bucket, relay):
    for name in "abcd":
        add_run(bucket, "run", name, host=name)
    all_four = threading.Barrier(4, timeout=8)
    relay.shorten = lambda request, body: (b"/device:GPU" not in body or all_four.wait() >= 0) and body
    assert kernels("s3://bucket/logs") == list("abcd")


def test_the_least_recently_used_go_first(bucket, monkeypatch):
    monkeypatch.setenv("ANYPROF_MIRROR_MB", "1")
    for name in "abc":
        add_run(bucket, name, name, padding=400_000)
    for name in "abac":
        assert kernels(f"s3://bucket/{RUNS}/{name}") == [name]
    assert mirrored() == ["a", "c"] and 800_000 < as_json("cache")["mirror_bytes"] < 1 << 20

    assert "raise ANYPROF_MIRROR_MB" in anyprof("s3://bucket/logs", code=4).stderr
    assert as_json("cache", "clear")["mirror_bytes"] == 0 and [path.name for path in MIRROR.iterdir()] == ["work"]


def test_what_is_being_read_or_fetched_is_not_evicted(bucket, relay, monkeypatch):
    monkeypatch.setenv("ANYPROF_MIRROR_MB", "1")
    for name in ("read", "fetched", "third"):
        add_run(bucket, name, name, padding=400_000)

    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 500000) SELECT * FROM n"
    reader = subprocess.Popen([*COMMAND, "sql", f"s3://bucket/{RUNS}/read", rows], stdout=subprocess.PIPE)
    reader.stdout.readline()
    asked, released = threading.Event(), threading.Event()
    relay.shorten = lambda request, body: (len(body) < 400_000 or asked.set() or released.wait()) and body
    with ThreadPoolExecutor() as pool:
        try:
            fetching = pool.submit(kernels, f"s3://bucket/{RUNS}/fetched")
            assert asked.wait(60)
            assert "full of files that are being read" in anyprof(f"s3://bucket/{RUNS}/third", code=1).stderr
            anyprof("cache", "clear")
            assert "read" in mirrored()
        finally:
            released.set()
            reader.kill()
            reader.communicate()
        assert fetching.result() == ["fetched"]
    assert kernels(f"s3://bucket/{RUNS}/third") == ["third"] and mirrored() == ["fetched", "third"]


def test_odd_names_are_only_names(bucket, relay):
    names = ["--dry-run", "#x", " a ", "a*{b,c}[d]", "100%", "q?x=1", "c:d,e", "-"]
    for number, name in enumerate(names):
        put_run("run", bucket / "logs", **{name: gpu_profile([f"k{number}"])})
    assert len(kernels(f"s3://bucket/{RUNS}/run")) == len(names)
    assert kernels(f"s3://bucket/{RUNS}/run/--dry-run.xplane.pb") == ["k0"]


@pytest.mark.parametrize("name", ["../" * 9 + "out", "a/../../../out", "/out", "a//out", "a\n../out", "x" * 300])
def test_a_name_cannot_lead_out_of_the_mirror(name, bucket, relay, tmp_path):
    add_run(bucket, "run", "add")
    (bucket / "logs" / "STANDIN.xplane.pb").write_bytes(gpu_profile(["mul"]))
    relay.rewrite = lambda request, body: body.replace(b"STANDIN", name.encode())

    result = anyprof("s3://bucket/logs", "--json", code=(0, 7))
    assert "left out" in result.stderr if result.returncode == 0 else "does not give it" in result.stderr
    for path in [*tmp_path.parent.glob("out.xplane.pb"), *tmp_path.rglob("*out.xplane.pb")]:
        assert "/s3/bucket/logs/" in str(path) and path.stat().st_size == 0


# ---- Failures ----


def test_a_download_that_breaks_off_once_is_finished(bucket, relay):
    add_run(bucket, "run", "add", padding=100_000)
    cuts = [50_000]
    relay.shorten = lambda request, body: body[: cuts.pop()] if cuts and len(body) > 100_000 else body
    assert kernels("s3://bucket/logs") == ["add"] and not cuts


def test_a_download_that_always_breaks_off_leaves_nothing_half(bucket, relay):
    add_run(bucket, "small", "add")
    add_run(bucket, "large", "mul", padding=100_000)
    relay.shorten = lambda request, body: body[:10] if request.command == "GET" and "large/" in request.path else body
    assert "EOF" in anyprof("s3://bucket/logs", code=7).stderr
    assert mirrored() == ["small"]

    relay.shorten = lambda request, body: body
    relay.fetched()
    assert kernels("s3://bucket/logs") == ["add", "mul"] and relay.fetched() == [f"{RUNS}/large/host.xplane.pb"]


def test_a_wrong_key_and_a_closed_port_give_the_stores_error(bucket, monkeypatch):
    add_run(bucket, "run", "add")
    assert "no such file" in anyprof("s3://bucket/none", code=3).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
    assert "403" in anyprof("s3://bucket/logs", code=7, timeout=30).stderr
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    assert "connection refused" in as_json("get_hosts", "s3://bucket/logs", code=7, timeout=30)["error"]


def test_an_agent_is_told_why_the_store_refused(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
    call = {"id": 1, "method": "tools/call", "params": {"name": "report", "arguments": {"path": "s3://bucket/logs"}}}
    result = json.loads(anyprof("mcp", input=json.dumps(call), stdin=None).stdout)["result"]
    assert result["isError"] and "403" in result["content"][0]["text"]


@pytest.mark.slow
@pytest.mark.parametrize("stage", [b"<ListBucketResult", b"/device:GPU"])
def test_a_store_that_falls_silent_is_given_up(stage, bucket, relay):
    add_run(bucket, "run", "add")
    relay.shorten = lambda request, body: (stage in body and time.sleep(60)) or body
    assert "s3://bucket/logs: " in anyprof("s3://bucket/logs", code=7, timeout=30).stderr


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Makes a shell script the only rclone."""

    def install(script):
        (tmp_path / "rclone").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "rclone").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


def test_an_rclone_that_is_missing_or_old_is_named(stand_in):
    said = anyprof("gs://bucket/logs", code=1).stderr
    assert "needs rclone 1.62 or later, and there is none on PATH" in said and "conda install" in said
    stand_in("echo rclone v1.60.1-DEV")
    assert "1.62 or later, and the one on PATH is 1.60.1-DEV" in anyprof("gs://bucket/logs", code=1).stderr


@pytest.mark.parametrize(
    ("url", "variable", "value"),
    [
        ("s3://bucket/logs", "AWS_SESSION_TOKEN", "hush"),
        ("az://box/logs", "AZURE_STORAGE_KEY", "hush"),
        ("az://box/logs", "AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=hush"),
        (
            "abfs://box@me.dfs.core.windows.net/logs",
            "AZURE_STORAGE_CONNECTION_STRING",
            "AccountName=me;AccountKey=hush",
        ),
        ("http://127.0.0.1/logs", "WEBDAV_TOKEN", "hush"),
    ],
)
def test_a_credential_is_on_no_command_line_and_in_no_message(url, variable, value, stand_in, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "me")
    monkeypatch.setenv("RCLONE_DUMP", "auth")
    monkeypatch.setenv(variable, value)
    stand_in(
        'echo "$@" $RCLONE_DUMP >>arguments; [ "$2" = version ] && echo rclone v1.70.0 && exit\n'
        "echo refused $AWS_SESSION_TOKEN $RCLONE_AZUREBLOB_KEY $RCLONE_AZUREBLOB_SAS_URL "
        "$RCLONE_WEBDAV_BEARER_TOKEN; exit 1"
    )
    said = anyprof(url, "--log-level=debug", code=7).stderr
    assert "refused" in said and "***" in said
    assert "hush" not in said + Path("arguments").read_text() and "auth" not in Path("arguments").read_text()


@pytest.mark.parametrize(
    ("url", "code", "message"),
    [
        ("http://me:hush@127.0.0.1/logs", 2, "WEBDAV_PASSWORD"),
        ("http://127.0.0.1/logs?signature=hush", 2, "no user, password or query"),
        ("s3://id:hush/x@bucket/logs", 2, "no user, password or query"),
        ("s3://bucket/a/../b", 3, "'..'"),
        ("http://127.0.0.1/%2e%2e/b", 3, "'..'"),
        ("s3://", 3, "empty"),
        ("hdfs://host/logs", 3, "hdfs:// is not a store"),
        ("az://box/logs", 2, "AZURE_STORAGE_ACCOUNT"),
    ],
)
def test_a_bad_url_is_refused(url, code, message, relay):
    said = anyprof(url, code=code).stderr
    assert message in said and "hush" not in said and not relay.requests


# ---- The server ----


def test_the_viewer_opens_a_job_and_compares_two_runs(bucket, relay):
    add_run(bucket, "one", "add")
    for rank in range(2):
        training(rank=rank, world=2).write(bucket / "logs" / "job" / f"rank{rank}.pt.trace.json")
    with serve(path="s3://bucket/logs") as server:
        assert all(run["remote"] for run in server.json("api/runs")) and relay.fetched() == []
        assert [device["rank"] for device in server.json("api/report", run="job/*")["devices"]] == [0, 1]
        assert server.json("api/diff", before="one", run="job/*")["step_ms"]["after"] == 1


def test_the_server_fetches_a_run_when_it_is_asked_about(bucket, relay, webdav):
    add_run(bucket, "one", "add")
    add_run(bucket, "two", "mul")
    generate("synth_msprof.py", bucket / "logs" / "PROF_1")
    with serve(path="s3://bucket/logs", preload=2) as server:
        assert server.json("runs") == ["two", "one", "PROF_1"] and relay.fetched() == []
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(server.kernels, ["one"] * 4)) == [["add"]] * 4
        assert relay.fetched() == [f"{RUNS}/one/host.xplane.pb"]

        assert server.kernels("", session_path=f"s3://bucket/{RUNS}/two") == ["mul"]
        assert server.get("runs", session_path=str(MIRROR.resolve())).status == 404
        assert server.json("data", run="PROF_1", tag="trace_viewer@")["traceEvents"]
        assert "only reads a store" in server.get("capture_profile", service_addr="127.0.0.1:9").text

        add_run(bucket, "one", "longer")
        add_run(bucket, "three", "div")
        eventually(lambda: server.kernels("one") == ["longer"] and "three" in server.json("runs"))

        relay.store_port = WEBDAV_PORT  # It refuses these credentials.
        add_run(bucket, "three", "other")
        reply = server.get("data", run="three", tag="kernel_stats")
        assert reply.status == 502 and f"s3://bucket/{RUNS}/three: " in reply.text and "401" in reply.text
        assert KEY not in server.log
