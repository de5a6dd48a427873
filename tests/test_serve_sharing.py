"""What the server keeps and shares, and how it copes with clients and files that misbehave."""

import gzip
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from served_profiles import gpu_profile, host_profile
from support.server import LOGS, MEASURES_MEMORY, column, eventually, put_run, serve
from support.serving import contents

TOOLS = ["overview_page", "kernel_stats", "hlo_stats", "op_profile", "roofline_model", "framework_op_stats"]
ONE_EVENT = {"run": "run", "tag": "trace_viewer@", "event_name": "add", "start_time_ms": 50, "duration_ms": 0.001}
GZIP = {"Accept-Encoding": "gzip"}


def together(count, task):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(task, range(count)))


def wordy_profile(megabytes, seed=0):
    """Its table of kernels is about that large, and does not pack well."""
    words = random.Random(seed)
    return gpu_profile([words.randbytes(1 << 16).hex() for _ in range(8 * megabytes)])


@pytest.mark.parametrize("threads", [1, 4])
def test_equal_requests_share_one_computation(threads):
    put_run("run", vm=gpu_profile(["add", "mul"], repeats=20000))
    with serve("--threads", threads) as server:
        replies = together(24, lambda i: server.json("data", run="run", tag=TOOLS[i % 6], use_saved_result=i > 5))
        assert replies == replies[:6] * 4
        assert column(replies[1], "Occurrences") == [20000, 20000]
        assert [server.computed(tag) for tag in TOOLS] == [1] * 6


def test_after_a_restart_replies_come_from_the_index():
    put_run("run", vm=gpu_profile(["add", "mul"]))
    before = contents(LOGS)
    with serve() as server:
        first = [server.get("data", run="run", tag=tag, headers=GZIP).body for tag in TOOLS]
        eventually(lambda: server.log.count("200 /data") == len(TOOLS))

    with serve() as server:
        assert [server.get("data", run="run", tag=tag, headers=GZIP).body for tag in TOOLS] == first
        assert "computing" not in server.log

    for section in Path("cache/anyprof").iterdir():
        section.write_bytes(section.read_bytes()[:-20] + b"x" * 20)
    with serve() as server:
        assert [server.get("data", run="run", tag=tag, headers=GZIP).body for tag in TOOLS] == first
    assert contents(LOGS) == before


def test_a_changed_file_is_read_again():
    file = put_run("run", vm=gpu_profile(["one"])) / "vm.xplane.pb"
    with serve() as server:
        assert server.kernels() == ["one"]

        times = file.stat()
        file.write_bytes(gpu_profile(["two"]))
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert server.kernels() == ["two"]

        Path("new").write_bytes(gpu_profile(["six"]))
        os.replace("new", file)
        assert server.kernels() == ["six"]

        put_run("run", second=gpu_profile(["ten"]))
        assert server.kernels() == ["six", "ten"]
        os.truncate(file, 20)
        assert server.kernels() == ["ten"]


def test_a_file_that_is_cut_and_replaced_while_it_is_read_never_gives_a_wrong_reply():
    counts = {"add": 30000, "mul": 40000}
    versions = [gpu_profile([name], count) for name, count in counts.items()]
    file = put_run("run", vm=versions[0]) / "vm.xplane.pb"
    is_over = threading.Event()

    def ask(_):
        while not is_over.is_set():
            assert server.get("data", **ONE_EVENT).status in (200, 404, 500)
            reply = server.get("data_csv", run="run", tag="kernel_stats")
            if reply.status != 200:
                assert reply.status == 500 and "/run" in reply.text
                continue
            (row,) = (line.replace('"', "").split(",") for line in reply.text.splitlines()[1:])
            assert float(row[-5]) == counts[row[1]]

    with serve() as server, ThreadPoolExecutor(4) as threads:
        clients = [threads.submit(ask, i) for i in range(4)]
        for turn in range(60):
            Path("new").write_bytes(versions[turn % 2])
            os.replace("new", file)
            time.sleep(turn % 20 / 1000)
            os.truncate(file, len(versions[0]) // 2)
        is_over.set()
        for client in clients:
            client.result()

        file.write_bytes(versions[1])
        assert server.kernels() == ["mul"]


def test_the_newest_run_is_loaded_ahead():
    os.utime(put_run("old", vm=gpu_profile(["add"])), (0, 0))
    put_run("new", vm=gpu_profile(["add"]))
    with serve(preload=1) as server:
        eventually(lambda: "computing overview_page of new" in server.log)
        put_run("later", vm=gpu_profile(["mul"]))
        os.utime(LOGS / "plugins/profile/new", (1, 1))
        eventually(lambda: "computing overview_page of later" in server.log)

        server.json("data", run="later", tag="overview_page", host="vm", headers=GZIP)
        assert server.computed("overview_page") == 2


def test_clients_that_stall_or_hang_up_hold_up_nobody():
    put_run("large", vm=wordy_profile(12))
    put_run("run", vm=gpu_profile(["add"]))
    with serve("--threads", 1) as server:
        whole = server.get("data", run="large", tag="kernel_stats").body
        with (
            server.stalled("data", run="large", tag="kernel_stats") as patient,
            server.stalled("data", run="large", tag="kernel_stats"),
        ):
            assert server.kernels() == ["add"]
            assert patient.read() == whole
        eventually(lambda: server.log.count("200 /data") == 4)

        for number in range(20):
            with server.connect() as connection:
                server.begin(connection, "data", run="run", tag="op_profile", unused=number)
        assert server.kernels() == ["add"]


def test_caches_stay_under_the_limit(monkeypatch):
    monkeypatch.setenv("ANYPROF_CACHE_MB", "0")
    for number in range(24):
        put_run(str(number), vm=wordy_profile(2, number))

    with serve("--memory", "24M") as server:
        for run in [*range(24), 23, 0]:
            assert len(server.kernels(run)) == 16
        assert server.computed("kernel_stats") == 25
        assert not MEASURES_MEMORY or server.megabytes("RssAnon") < 24 + 8

    with serve("--memory", "0M") as server:
        assert server.kernels(0) == server.kernels(0)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_a_request_overtakes_a_slow_load_and_all_who_wait_for_it(threads):
    put_run("large", vm=gzip.compress(host_profile("work", 100_000) * 20, 1))
    put_run("run", vm=gpu_profile(["add"]))
    with serve("--threads", threads) as server, ThreadPoolExecutor(32) as clients:
        slow = [clients.submit(server.get, "data", run="large", tag="trace_viewer@") for _ in range(32)]
        eventually(lambda: server.computed("trace_viewer@"))
        assert server.kernels() == ["add"]
        assert {reply.result().status for reply in slow} == {200}
        assert server.log.index("200 /data kernel_stats") < server.log.index("200 /data trace_viewer@")


@pytest.mark.slow
def test_32_clients_for_a_minute():
    for number in range(6):
        put_run(str(number), vm=gpu_profile([f"kernel {number} {kind}" for kind in range(50)], 100 * (number + 1)))

    def client(seed):
        dice = random.Random(seed)
        with server.connect() as connection:
            while time.monotonic() < end:
                run, tag = dice.choice(list(expected))
                query = {"run": run, "tag": tag, "unused": dice.randrange(10**6) if dice.random() < 0.3 else 0}
                if dice.random() < 0.02:
                    with server.connect() as impatient:
                        server.begin(impatient, "data", **query)
                if seed == 0 and dice.random() < 0.01:
                    os.utime(LOGS / "plugins/profile/0/vm.xplane.pb")
                reply = server.get("data", connection, headers=dice.choice([GZIP, {}]), **query)
                assert (reply.status, reply.body) == (200, expected[run, tag])

    with serve("--memory", "64M", "--log-level", "info") as server, ThreadPoolExecutor(32) as threads:
        questions = [(run, tag) for run in range(6) for tag in [*TOOLS, "trace_viewer@"]]
        expected = {(run, tag): server.get("data", run=run, tag=tag).body for run, tag in questions}
        end = time.monotonic() + 60
        clients = [threads.submit(client, seed) for seed in range(32)]

        sizes = []
        while time.monotonic() < end:
            sizes.append(server.megabytes() if MEASURES_MEMORY else 0)
            time.sleep(0.25)
        for finished in clients:
            finished.result()

    third = len(sizes) // 3
    assert statistics.median(sizes[-third:]) <= 1.1 * statistics.median(sizes[third:-third])
