"""What the viewer's routes compute, against times that the tests choose."""

import csv
import io
import shutil
from pathlib import Path

import pytest
from pytest import approx

from kineto_trace import BASE_NS, GIB, KinetoTrace, training
from planted_job import Job
from served_profiles import gpu_profile
from support.program import anyprof, as_json
from support.server import LOGS, put_run, serve
from support.serving import IN, simulate

US = 10**6
RUN = "trace.json"


@pytest.fixture
def server():
    training(steps=3).write(LOGS / RUN)
    with serve() as started:
        yield started


def track(server, name, run=RUN):
    return next(track for track in server.json("api/tracks", run=run)["tracks"] if track["name"].startswith(name))


def slices(server, name, start, end, run=RUN, **query):
    reply = server.json("api/window", run=run, tracks=track(server, name, run)["id"], start=start, end=end, **query)
    numbers, names = reply["tracks"][0]["slices"], reply["tracks"][0]["names"]
    rows = zip(*[iter(numbers)] * 5, strict=True)
    return [(names[label], (start + at) / US, length / US, number) for at, length, _, label, number in rows]


def test_a_window_has_the_slices_that_touch_it(server):
    shown = slices(server, "Stream 7", 1100 * US, 1700 * US)
    assert [row[:3] for row in shown] == [("gemm", 1150, 90), ("split_reduce", 1240, 10), ("reduce", 1600, 200)]
    assert [row[0] for row in slices(server, "Steps", 0, 3000 * US)] == ["step 5", "step 6", "step 7"]


def test_a_window_costs_what_is_visible_and_loses_no_peak():
    trace = KinetoTrace()
    for i in range(20000):
        trace.launch(10 * i, "tick", 10 * i + 2, 10 * i + 5)
        trace.memory(10 * i, 1, 7 * GIB if i == 12345 else GIB + i % 2, 8 * GIB)
    trace.write(LOGS / RUN)

    with serve() as server:
        assert 90 <= len(slices(server, "Stream 7", 0, 200000 * US, columns=100)) <= 101
        memory = next(own for own in server.json("api/tracks", run=RUN)["tracks"] if "allocated" in own["name"])
        reply = server.json("api/window", run=RUN, tracks=memory["id"], start=0, end=200000 * US, columns=100)
        samples = reply["tracks"][0]["samples"]
        assert len(samples) <= 4 * 101 and max(samples[2::4]) == memory["most"] == 7 * GIB


def test_a_kernel_knows_its_launch_and_a_range_its_kernels(server):
    kernel = server.json("api/slice", run=RUN, id=slices(server, "Stream 7", 150 * US, 200 * US)[0][3])
    assert (kernel["operator"]["type"], kernel["operator"]["input_shapes"]) == ("aten::mm", "64,32;32,16")
    ((launch, _),) = kernel["flows"]
    assert launch["place"][3:] == [140 * US, 141 * US]

    parents = server.json("api/slice", run=RUN, id=launch["place"][0])["parents"]
    assert [parent["name"] for parent in parents][:2] == ["aten::mm", "aten::linear"]
    flows = server.json("api/slice", run=RUN, id=parents[1]["place"][0])["flows"]
    assert {"gemm", "split_reduce"} <= {target["name"] for _, target in flows}


def test_stalls_and_the_critical_path_are_tracks():
    trace = KinetoTrace()
    for step, at in enumerate(range(0, 12000, 4000)):
        trace.host("user_annotation", f"ProfilerStep#{step}", at, at + 4000)
        trace.host("user_annotation", "load_batch", at, at + 3000)
        trace.launch(at + 3000, "gemm", at + 3005, at + 4000)
        trace.launch(at + 3010, "aside", at + 3100, at + 3200, stream=8)
    trace.write(LOGS / RUN)

    with serve() as server:
        assert slices(server, "Stalls", 5000 * US, 6000 * US)[0][:3] == ("load_batch", 4000, 3000)
        host, kernel = slices(server, "Critical path", 5000 * US, 7500 * US)
        assert (host[0], kernel[:3]) == ("host", ("gemm", 7005, 995))
        assert server.json("api/slice", run=RUN, id=kernel[3])["critical"]
        assert not server.json("api/slice", run=RUN, id=slices(server, "Stream 8", 7100 * US, 7200 * US)[0][3])[
            "critical"
        ]


def test_search_goes_round_in_both_directions(server):
    def starts(**query):
        found = {"place": [""]}
        for _ in range(4):
            found = server.json(
                "api/search", run=RUN, find="GEMM", start=1000 * US, **{"from": found["place"][0]}, **query
            )
            yield found["place"][3] / US, found["position"], found["count"]

    assert list(starts()) == [(1150, 1, 3), (2150, 2, 3), (150, 0, 3), (1150, 1, 3)]
    assert list(starts(backward=1)) == [(150, 0, 3), (2150, 2, 3), (1150, 1, 3), (150, 0, 3)]
    assert server.json("api/search", run=RUN, find="nothing")["count"] == 0


def test_totals_count_what_lies_in_the_range(server):
    rows = server.json("api/sheet", run=RUN, start=145 * US, end=255 * US)["rows"]
    totals = {name: (count, total / US, own / US) for name, count, total, own, *_ in rows}
    assert totals["aten::linear"] == (1, 110, 5)
    assert totals["aten::mm"] == (1, 105, 104)
    assert totals["gemm"] == (1, 90, 90) and "reduce" not in totals


def test_a_sheet_is_filtered_sorted_paged_and_summed(server):
    source = {"run": RUN, "sql": "SELECT name, kind, dur_ps / 1000000 AS us FROM ops"}
    page = server.json("api/sheet", **source, filter="RED compute", sort="-us", offset=2, limit=2)
    assert (page["count"], page["rows"]) == (6, [["reduce", "compute", 200], ["split_reduce", "compute", 10]])
    assert server.json("api/sheet", **source, sort="-name", limit=1)["rows"][0][0] == "split_reduce"

    summed = server.json("api/sheet", **source, only="kind=compute", group="name", sum="us")
    assert (summed["groups"], summed["sum"]) == ([["reduce", 600], ["gemm", 270], ["split_reduce", 30]], 900)

    reply = server.get("api/sheet", **source, only="name=gemm", format="csv", limit=1)
    assert list(csv.reader(io.StringIO(reply.text))) == [["name", "kind", "us"]] + [["gemm", "compute", "90"]] * 3
    assert "attachment" in reply.headers["Content-Disposition"]


def test_xplane_has_its_tools_tables_and_arguments():
    put_run("run", vm=gpu_profile(["=add", "mul"], repeats=3))
    with serve() as server:
        source = {"run": "run", "tool": "kernel_stats"}
        groups = server.json("api/sheet", **source, group="kernel_name", sum="total_duration_us")["groups"]
        assert groups == [["mul", 6], ["=add", 3]]
        assert ",'=add," in server.get("api/sheet", **source, format="csv").text

        found = server.json("api/search", run="run", find="mul")
        assert "kernel_details" in dict(server.json("api/slice", run="run", id=found["place"][0])["arguments"])


@pytest.mark.parametrize("ranks", [3, 9])
def test_a_folder_of_ranks_equals_the_commands(ranks):
    before, after = (Job(ranks=ranks, steps=4, layers=1, scale=scale).write(LOGS / str(scale)) for scale in (1, 2))
    with serve() as server:
        jobs = {run["name"]: len(run["members"]) for run in server.json("api/runs") if run["members"]}
        assert jobs == {"1/*": ranks, "2/*": ranks}

        report, expected = server.json("api/report", run="1/*"), as_json("report", before.resolve())
        assert all(report[key] == expected[key] for key in ("findings", "step", "devices"))
        assert server.json("api/diff", before="1/*", run="2/*")["changes"] == as_json("diff", before, after)["changes"]


def test_ranks_on_hosts_whose_clocks_disagree_line_up():
    for rank in range(2):
        options = {"rank": rank, "world": 2, "host": f"node{rank}", "base_ns": BASE_NS + rank * 10**9}
        training(steps=4, **options).write(LOGS / f"{rank}.json")
    with serve() as server:
        listed = server.json("api/tracks", run="*")
        assert listed["end"] - listed["start"] == 4000 * US
        streams = ",".join(str(own["id"]) for own in listed["tracks"] if own["name"] == "Stream 20")
        first, second = server.json("api/window", run="*", tracks=streams, start=listed["start"], end=listed["end"])[
            "tracks"
        ]
        assert first["slices"][::5] == second["slices"][::5] == [(700 + 1000 * step) * US for step in range(4)]


def test_a_servers_history_adds_up_to_its_requests():
    simulate("vllm")
    with serve(path=IN) as server:
        history = server.json("api/history", run=IN.name)
        sql = "SELECT total(output_tokens), total(dur_ps), count(*) FROM requests"
        ((tokens, time_ps, count),) = server.json("api/sheet", run=IN.name, sql=sql)["rows"]
        periods, period_ps = history["periods"], history["period_ps"]
        assert sum(period["output_tokens_per_s"] for period in periods) * period_ps / 1e12 == approx(tokens)
        assert sum(period["in_flight"] for period in periods) * period_ps == approx(time_ps)
        assert sum(period["latency_ms"]["count"] for period in periods if period["latency_ms"]) == count == 24


def test_expert_load():
    truth = simulate("mindie-eplb")
    with serve(path=IN) as server:
        by_rank = server.json("api/experts", run=IN.name)[0]
        assert by_rank["tokens"] == [
            sum(truth["expert_tokens"][rank][layer]) for layer in range(4) for rank in range(2)
        ]


def test_bad_requests_are_refused_with_the_cause(server):
    for route, query, status, cause in [
        ("window", {"tracks": "999"}, 400, "no such track"),
        ("window", {"tracks": ",".join(["0"] * 2000)}, 400, "at most"),
        ("slice", {"id": 10**15}, 404, "no such slice"),
        ("sheet", {"sql": "DELETE FROM ops"}, 500, "only queries that read"),
        ("sheet", {"tool": "hlo_stats"}, 404, "no data"),
        ("experts", {}, 404, "not a capture of an LLM server"),
        ("diff", {"before": "../elsewhere"}, 404, "no run called"),
    ]:
        reply = server.get(f"api/{route}", run=RUN, **query)
        assert reply.status == status and cause in reply.text

    extremes = {"start": -(2**63), "end": 2**63 - 1, "columns": -1, "flows": 1, "offset": -5, "table": -1}
    assert server.json("api/window", run=RUN, tracks="0:9:1", **extremes)["tracks"][0]["slices"] == []
    assert server.json("api/sheet", run=RUN, **extremes)["rows"] == []
    assert server.get("api/runs", headers={"Sec-Fetch-Site": "cross-site"}).status == 403


def test_a_job_does_not_reach_outside_the_served_folder(server):
    outside = training().write(Path("outside/secret.json"))
    shutil.copy(LOGS / RUN, LOGS / "second.json")
    (LOGS / "link.json").symlink_to(outside.resolve())
    assert [run["members"] for run in server.json("api/runs") if run["members"]] == [["second.json", RUN]]


def test_html_is_refused_where_it_cannot_be_written(server):
    anyprof("report", LOGS, "--html", LOGS / RUN / "report.html", code=3)
    assert "--request" in anyprof("report", LOGS, "--html", "x.html", "--request", "1", code=2).stderr
