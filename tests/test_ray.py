"""`--ray` on a cluster of two nodes, in a network namespace. Each node has a disk of its own at the same path."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.program import COMMAND, PROGRAM, ROOT, anyprof, as_json, generate
from support.server import eventually
from support.stores import contents
from support.tools import own_network

pytestmark = pytest.mark.slow

ADDRESS = "127.0.0.2:6379"
SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_memory_monitor_refresh_ms": "0"}
SETTINGS |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "token-of-the-tests"}


@contextmanager
def node(disk, job, *flags):
    """`disk` is mounted at `job`. All of the node's processes end with the first, which has their PID namespace."""
    ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats", "--num-cpus=1"]
    ray += ["--object-store-memory=80000000", *flags]
    script = ["sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh", disk, job, *ray]
    command = ["unshare", "--mount", "--pid", "--mount-proc", "--kill-child", *script]
    with subprocess.Popen(
        command, env=os.environ | SETTINGS, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            said = b""
            while b"Ray runtime started" not in said:
                said += process.stdout.readline() or pytest.fail(said.decode())
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Here `job` holds all ranks. The first node has ranks 0 to 4 there, and the second 4 to 7."""
    root = tmp_path_factory.mktemp("cluster")
    job, disks = root / "job", [root / "first", root / "second"]
    generate("synth_torch_npu.py", job, "--ranks", 8, "--steps", 4, "--slow-rank", 5)
    captures = sorted(job.glob("*_ascend_pt"))
    for disk, own in zip(disks, [captures[:5], captures[4:]], strict=True):
        for capture in own:
            shutil.copytree(capture, disk / capture.name)

    with own_network(), tempfile.TemporaryDirectory() as short, ExitStack() as nodes:
        head = [
            "--head",
            "--node-ip-address=127.0.0.2",
            "--port=6379",
            "--include-dashboard=false",
            f"--temp-dir={short}",
        ]
        started = [nodes.enter_context(node(disks[0], job, *head))]
        started.append(nodes.enter_context(node(disks[1], job, f"--address={ADDRESS}", "--node-ip-address=127.0.0.3")))
        yield job, disks, started


def install_driver(monkeypatch, program):
    """As the wheel does. `program` is what goes to the nodes."""
    Path("bin").mkdir()
    Path("bin/anyprof-ray").write_text(f"#!{sys.executable}\nfrom anyprof.cluster import main\nmain()\n")
    Path("bin/anyprof-ray").chmod(0o755)
    for name, value in (SETTINGS | {"ANYPROF": str(program), "PYTHONPATH": str(ROOT / "python")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")


def with_prelude(tmp_path, prelude):
    """The program, after some shell commands."""
    script = tmp_path / "wrapped"
    script.write_text(f'#!/bin/sh\ncd {tmp_path}\n{prelude}\nexec {PROGRAM} "$@"\n')
    script.chmod(0o755)
    return script


def test_report_and_export_equal_one_machines(cluster, monkeypatch, tmp_path):
    job, _, _ = cluster
    install_driver(monkeypatch, PROGRAM)
    report = anyprof(job, "--ray", ADDRESS, "--json", "--top=3").stdout
    assert (
        report == anyprof(job, "--json", "--top=3").stdout and "rank 5" in str(json.loads(report)["findings"]).lower()
    )

    flags = ["export", job, "-o", tmp_path / "out", "--format", "csv", "json"]
    listed, written = anyprof(*flags).stdout, contents("out")
    shutil.rmtree("out")
    assert anyprof(*flags, "--ray", ADDRESS).stdout == listed and contents("out") == written
    assert "nowhere: cannot open" in as_json(job / "nowhere", "--ray", ADDRESS, code=3)["error"]["message"]


def test_a_worker_or_the_program_is_killed_midway(cluster, monkeypatch, tmp_path):
    """The first task to start has its Ray worker killed, and the second its own process."""
    job, _, _ = cluster
    prelude = """case "$*" in *--capture=*)
        echo >>attempts
        if mkdir worker 2>/dev/null; then kill -9 $PPID $$; elif mkdir program 2>/dev/null; then kill -9 $$; fi
    esac"""
    install_driver(monkeypatch, with_prelude(tmp_path, prelude))
    assert anyprof(job, "--ray", ADDRESS, "--all").stdout == anyprof(job, "--all").stdout
    assert len(Path("attempts").read_text()) == 8 + 2


def test_a_node_that_leaves_with_the_only_copy_is_an_error(cluster, monkeypatch, tmp_path):
    """It is the last test, since the node stays gone."""
    job, _, nodes = cluster
    install_driver(monkeypatch, with_prelude(tmp_path, 'case "$*" in *--capture=*) touch begun; sleep 1; esac'))
    with subprocess.Popen([*COMMAND, job, "--ray", ADDRESS], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as driver:
        try:
            eventually(Path("begun").exists)
            nodes[1].send_signal(signal.SIGKILL)
            printed, said = driver.communicate(timeout=120)
        finally:
            driver.kill()
    assert (driver.returncode, printed) == (1, b"") and f"anyprof: error: {job}/".encode() in said
