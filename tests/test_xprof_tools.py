"""XProf's less common tools, and the commands of 2.24.4, equal XProf's on built profiles."""

import json
import random
import re
import shlex
from functools import partial
from statistics import mean
from urllib.parse import parse_qsl

import pytest

import xprof_tool_cases as cases
from support.perfetto import perfetto_meaning
from support.program import PROGRAM, anyprof
from support.server import serve, served_reply
from support.xprof_compare import RECV_STALL, Reply, check, comparable, difference
from xplane_cases import allocation
from xprof_tool_cases import CASES, REFERENCES, call, calls, requests, write_run
from xspace import US, Plane, space

# These have an infeed or outfeed that outranks a custom call, which XProf then counts twice.
COUNTED_TWICE = {"tpu_steps", "tpu_without_launches", "tpu_stat_types", "tpu_hosts", "two_device_types"}


def ask(run, request):
    interface, rest = request.split(" ", 1)
    if "perfetto=true" in rest:
        with serve(path=run) as server:
            query = dict(parse_qsl(rest.partition("?")[2]))
            reply = server.get("data", session_path=run.resolve(), run=run.name, **query)
        return Reply(reply.status, json.dumps(perfetto_meaning(reply.body)))
    if interface == "http":
        return served_reply(run, rest)

    result = anyprof(*shlex.split(rest), cwd=run.parent, code=(0, 1, 2, 3, 4))
    return Reply(result.returncode, result.stdout)


def where_xprof_is_right(name, request, reply):
    """Each figure that is left out has a test of its own below."""
    value = comparable(request, reply)
    if "tag=overview_page" in request:  # Its latencies, but for the mean, where XProf shows the median.
        return value[4]["rows"][1:]
    if "diff_sessions" in request and name in COUNTED_TWICE:
        for metrics in value["kpi_metrics"].values():
            metrics |= {"custom_call_share_pct": None, "custom_call_warning": None}
    return value


@pytest.mark.parametrize("name", CASES)
def test_a_built_profile_equals_xprof(name, tmp_path):
    run = write_run(name, tmp_path / "run")
    recorded = cases.recorded(name)
    assert list(recorded) == requests(name)
    found = {
        request: difference(
            where_xprof_is_right(name, request, ask(run, request)),
            where_xprof_is_right(name, request, Reply(theirs["status"], theirs["text"])),
        )
        for request, theirs in recorded.items()
    }
    assert not any(found.values()), "\n".join(f"{request}: {place}" for request, place in found.items() if place)


@pytest.mark.parametrize("name", ["own-h200-jax-train", "own-cpu-jax-train-steps", "own-cpu-jax-two-hosts"])
def test_the_newer_commands_equal_xprof_on_a_real_profile(name, corpus):
    assert check(str(PROGRAM), corpus / "xplane" / name, REFERENCES / f"{name}.json.xz", only="")


def metrics_of(folder, *hosts):
    for number, profile in enumerate(hosts):
        (folder / f"host{number}.xplane.pb").write_bytes(profile)
    return json.loads(anyprof("diff_sessions", folder, folder).stdout)["kpi_metrics"]["baseline"]


def test_a_custom_call_counts_once(tmp_path):
    """XProf 2.24.4 counts it with infeeds and again without: its share is 83.59%, and its FLOPs are doubled."""
    metrics = metrics_of(tmp_path, calls(cases.INFEED, call(*cases.PRODUCT), cases.FUSION))
    product = 2 * 4096 * 8192 * 2048
    assert metrics["custom_call_share_pct"] == round(990 / (1000 + 990 + 980) * 100, 2)
    assert metrics["derived_flops_fraction"] == round(product / (product + 10**10), 4)


def test_calls_of_one_name_keep_their_own_shapes(tmp_path):
    """XProf 2.24.4 finds a call's text by its name alone, whichever program it is of."""
    small = call("f32[512,512]", "f32[512,512] f32[512,512]", program_id=8)
    metrics = metrics_of(tmp_path, calls(call(*cases.PRODUCT), small, cases.FUSION))
    guessed = 2 * 4096 * 8192 * 2048 + 2 * 512**3
    assert metrics["derived_flops_fraction"] == round(guessed / (guessed + 10**10), 4)


def test_every_call_has_its_flops_guessed(tmp_path):
    """XProf 2.24.4 finds the text of only the hundred longest in a category, and calls the rest opaque."""
    many = [call(*cases.PRODUCT, name=f"kernel.{number}") for number in range(105)]
    assert metrics_of(tmp_path, calls(*many, step_us=1))["flops_provenance"] == "derived_from_shapes"


def test_the_peak_of_several_hosts_is_the_highest(tmp_path):
    """XProf 2.24.4 has the first host's, and "N/A" where no file has the host's plane."""
    hosts = [Plane("/host:CPU"), Plane("/host:CPU")]
    for host, total in zip(hosts, (2**28, 2**29), strict=True):
        allocation(host, "main", "MemoryAllocation", US, total, total)
    assert metrics_of(tmp_path, *map(space, hosts))["peak_hbm_gib"] == 0.5
    assert metrics_of(tmp_path, cases.launches(1), cases.launches(2))["peak_hbm_gib"] == -1


def test_each_release_keeps_its_own_figures_in_one_index(tmp_path):
    lengths = [1 + 1.3 * step**2 % 9 for step in range(6)]
    for _ in range(2):
        assert metrics_of(tmp_path, cases.stepped("cpu", range(6)))["step_time_ms"] == f"{mean(lengths[1:-1]):.1f}"
        assert json.loads(anyprof("get_kpi_metrics", tmp_path).stdout)["step_time_ms"] == f"{mean(lengths):.1f}"


def test_the_counters_of_several_listed_hosts_are_read(tmp_path):
    run = write_run("counter_hosts", tmp_path / "run")
    for listed in ("host2,host0", "['host0', 'host2']"):
        reply = json.loads(anyprof("get_perf_counters", run, f"--hosts={listed}").stdout)
        assert reply["summary"]["hosts"] == reply["capture"]["files_used"] == ["host0", "host2"]
    assert "USAGE_ERROR" in anyprof("get_perf_counters", run, "--hosts", code=2).stdout  # XProf only exits 2.


def test_the_names_of_counters_come_from_xprofs_package(tmp_path):
    for folder in ("static", "utils"):
        (tmp_path / "xprof" / folder).mkdir(parents=True)
    (tmp_path / "xprof/static/trace_viewer_index.html").touch()
    (tmp_path / "xprof/utils/tpu_counter_ids_v6e.h").write_text(
        "namespace n {\n// {Ids}.\nenum Ids : uint64_t {\n  // A = 1,\n  MXU_0 =\n    3257466888,\n  B = 7\n};\n}\n"
    )
    with serve("--xprof-ui", tmp_path / "xprof", path=tmp_path) as server:
        names = partial(server.get, "data", run="", tag="perf_counters", names_only=1)
        assert json.loads(names(device_type="v6e").text) == [
            {"name": "mxu_0", "val": 3257466888},
            {"name": "b", "val": 7},
        ]
        assert json.loads(names(device_type="v7x").text) == []
        assert names().status == names(device_type="../v6e").status == 500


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


@pytest.mark.parametrize("name", ["async", "launches", "custom_calls", "unnamed", "counter_table", "megascale"])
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
                json.loads(anyprof("diff_sessions", run, run, code=(0, 3, 4, 6)).stdout)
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
