"""XProf's less common tools, and the commands of 2.24.4, equal XProf's on built profiles."""

import json
import lzma
import random
import re
import shlex
from urllib.parse import parse_qsl

import pytest

from support.program import anyprof
from support.server import serve, served_reply
from support.xprof_compare import Reply, difference, meaning
from xprof_tool_cases import CASES, REFERENCES, perfetto_meaning, write_run
from xspace import US, Plane, space

RECV_STALL = 9  # XProf always has 0 there.


def ask(run, request):
    if "perfetto=true" in request:
        with serve(path=run) as server:
            query = dict(parse_qsl(request.partition("?")[2]))
            reply = server.get("data", session_path=run.resolve(), run=run.name, **query)
        return Reply(reply.status, json.dumps(perfetto_meaning(reply.body)))
    if "?" in request:
        return served_reply(run, request)

    result = anyprof(*shlex.split(request), cwd=run.parent, code=(0, 1, 2, 3, 4))
    return Reply(result.returncode, result.stdout)


def comparable(request, reply):
    value = meaning(reply)
    if "tag=overview_page" in request:  # Its latencies, but for the mean, where XProf shows the median.
        return value[4]["rows"][1:]
    if "tag=megascale_stats&" in request and "perfetto" not in request:  # In the order of a hash table.
        value[0]["rows"].sort(key=str)
        for row in value[0]["rows"]:
            del row["c"][RECV_STALL]
    return value


@pytest.mark.parametrize("name", CASES)
def test_a_built_profile_equals_xprof(name, tmp_path):
    run = write_run(name, tmp_path / "run")
    recorded = json.loads(lzma.decompress((REFERENCES / f"{name}.json.xz").read_bytes()))
    assert list(recorded) == CASES[name][2]
    found = {
        request: difference(comparable(request, ask(run, request)), comparable(request, Reply(**theirs)))
        for request, theirs in recorded.items()
    }
    assert not any(found.values()), "\n".join(f"{request}: {place}" for request, place in found.items() if place)


@pytest.mark.parametrize(
    "command", ["events_db_top_ops", "detect_layout_mismatch_copies", "detect-unfused-reshapes", "query_hlo_graph"]
)
def test_a_missing_command_names_a_query_that_works(command, tmp_path):
    run = write_run("two_runs", tmp_path / "run")
    message = anyprof(command, run, "--any_flag=1", code=2).stderr
    queries = re.findall(r'"(SELECT .*)"', message) + [
        f"SELECT * FROM {t}" for t in re.findall(r"`(hlo_\w+)`", message)
    ]
    assert queries
    for query in queries:
        anyprof("sql", run, query)


def test_the_capture_names_a_host_that_arrives_later(tmp_path):
    first = write_run("launches", tmp_path / "run") / "host0.xplane.pb"
    anyprof("inspect_capture", first)
    (first.parent / "host2.xplane.pb").write_bytes(first.read_bytes())
    capture = json.loads(anyprof("inspect_capture", first).stdout)["capture"]
    assert (capture["files_used"], capture["files_available"]) == (["host0"], ["host0", "host1", "host2"])


def served_json(run, request):
    return json.loads(served_reply(run, request).text)


def test_the_mean_latency_is_not_the_median(tmp_path):
    host = Plane("/host:CPU")
    for turn, length in enumerate([1000, 2000, 9000]):
        host.add("main", "TfrtModelRun", (turn + 1) * 10_000 * US, length * US, _r=1)
    (tmp_path / "vm.xplane.pb").write_bytes(space(host))
    rows = served_json(tmp_path, "data?tag=overview_page")[4]["rows"]
    assert [(row["c"][0]["v"], row["c"][4]["v"]) for row in rows[:2]] == [("Avg", 4), ("50.0%", 2)]


def test_the_parts_of_a_stall_add_up(tmp_path):
    rows = served_json(write_run("megascale", tmp_path / "run"), "data?tag=megascale_stats&host=host0")[0]["rows"]
    assert len(rows) == 5
    for row in rows:
        *parts, stall = (cell["v"] for cell in row["c"][RECV_STALL - 2 : RECV_STALL + 3])
        assert min(parts) > 0 and sum(parts) == pytest.approx(stall, abs=0.008)


def test_the_json_of_a_module_holds_its_text_format(tmp_path):
    run = write_run("megascale", tmp_path / "run")
    text, mapped = (
        anyprof("get_graph_viewer", run, "--module_name=jit_f(7)", f"--output_type={kind}").stdout
        for kind in ("pbtxt", "json")
    )

    def lines(name, value):
        name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
        if name == "map" and isinstance(value, dict) and "key" not in value:
            value = [{"key": key, "value": item} for key, item in value.items()]
        if isinstance(value, list):
            return [line for item in value for line in lines(name, item)]
        if isinstance(value, dict):
            return [f"{name} {{", *(line for pair in value.items() for line in lines(*pair)), "}"]
        return [f"{name}: {json.dumps(value)}".replace('"', "")]

    assert lines("", json.loads(mapped))[1:-1] == [line.strip().replace('"', "") for line in text.strip().splitlines()]
    first = json.loads(mapped)["hloModule"]["computations"][0]["instructions"][1]
    assert (first["operandIds"], first["isHostTransfer"], first["shape"]["elementType"]) == (["1"], True, "TUPLE")


@pytest.mark.parametrize("name", ["async", "launches", "unnamed", "counter_table", "megascale"])
def test_damage_ends_in_an_answer(name, tmp_path):
    """Changes bytes at random. Under a sanitizer this finds reads and sums that go too far."""
    whole = sorted(write_run(name, tmp_path / "whole").iterdir())[0].read_bytes()
    rng = random.Random(name)
    with serve(path=tmp_path) as server:
        for turn in range(15):
            data, run = bytearray(whole), tmp_path / str(turn)
            for _ in range(4):
                data[rng.randrange(len(data))] ^= 1 << rng.randrange(7)
            run.mkdir()
            (run / "vm.xplane.pb").write_bytes(data)
            if CASES[name][0] == "2.24.4":
                for command in ("inspect_capture", "get_device_time_attribution", "analyze_async_overlap"):
                    json.loads(anyprof(command, run, code=(0, 3, 4, 6)).stdout)
                continue
            for tag in ("inference_profile", "perf_counters", "kernel_utilization", "megascale_stats"):
                reply = server.get("data", session_path=run.resolve(), run=run.name, tag=tag, perfetto="true")
                assert reply.status == 200 or "vm.xplane.pb" in reply.text


def test_a_limit_keeps_the_largest_of_many_readings(tmp_path):
    run = write_run("v7x", tmp_path / "run")
    table = served_json(run, "data?tag=perf_counters")["rows"]
    values = sorted((row["c"][5]["v"] for row in table if row["c"][5]["v"]), reverse=True)
    reply = json.loads(anyprof("get_perf_counters", run, "--limit=70").stdout)
    assert reply["summary"]["matched_rows"] == len(values) > 4000
    assert [reading["value"] for reading in reply["counters"]] == values[:70]
