"""Results for simulated servers, against what the simulator did."""

import ast
import json
import sqlite3
import statistics
from collections import Counter
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pytest import approx

from support.compare_serving import rows_of, timeline_of
from support.program import anyprof, as_json, generate, query
from support.serving import IN, OUT, change, parse, simulate

SCENARIOS = ["vllm", "vllm-spec", "sglang", "mindie", "mindie-legacy", "mindie-pd", "mindie-moe"]


def ms(nanoseconds):
    return approx(nanoseconds / 1e6, abs=2e-5)  # msproftx counts in ticks of 10 ns


def requests_by_id():
    details = {row["http_rid"]: row for row in rows_of(OUT / "request_detail.csv")}
    return {row["http_rid"]: row | details[row["http_rid"]] for row in rows_of(OUT / "request.csv")}


@pytest.mark.parametrize("layout", ["slice", "mstx", "msproftx"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_request_equals_the_truth(scenario, layout):
    truth = simulate(scenario, "--layout", layout, requests=60, seed=len(scenario + layout))
    assert parse().stderr == ""
    ours = requests_by_id()

    assert set(ours) == {request["rid"] for request in truth["requests"]}
    for true in truth["requests"]:
        row = {
            key: float(value)
            for key, value in ours[true["rid"]].items()
            if value[:1].isdigit() and key not in ("http_rid", "start_datetime")
        }
        assert row["first_token_latency(ms)"] == ms(true["first_token_ns"] - true["arrival_ns"])
        assert row["execution_time(ms)"] == ms(true["end_ns"] - true["arrival_ns"])
        assert row["queue_wait_time(ms)"] == ms(true["queue_wait_ns"])
        assert row["max_token_gap(ms)"] == ms(true["max_token_gap_ns"])
        assert row["time_per_output_token(ms)"] == ms(
            (true["last_token_ns"] - true["first_token_ns"]) / (true["output_tokens"] - 1)
        )
        assert (row["recv_token_size"], row["reply_token_size"]) == (true["prompt_tokens"], true["output_tokens"])
        assert (row["preemptions"], row["swaps"]) == (true["preemptions"], true["swaps"])
        assert sum(row[f"{part}_time(ms)"] for part in ("tokenize", "queue", "prefill")) == approx(
            row["first_token_latency(ms)"]
        )
        assert (row["kv_transfer_time(ms)"] > 0) == (scenario == "mindie-pd")
        if not true["preemptions"]:
            assert row["tokenize_time(ms)"] + row["queue_time(ms)"] == ms(
                true["first_scheduled_ns"] - true["arrival_ns"]
            )
        if not scenario.startswith("mindie"):
            assert row["cache_hit_rate"] == approx(true["cached_tokens"] / true["prompt_tokens"])


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_accepted_drafts_equal_the_truth(seed):
    truth = simulate("vllm-spec", seed=seed)
    parse()
    drafted, accepted = Counter(), Counter()
    for row in rows_of(OUT / "spec_decode.csv"):
        drafted[row["rid"]] += int(row["spec_tokens"])
        accepted[row["rid"]] += int(row["accepted_tokens"])
    assert [(drafted[r["rid"]], accepted[r["rid"]]) for r in truth["requests"]] == [
        (r["draft_tokens"], r["accepted_tokens"]) for r in truth["requests"]
    ]


@pytest.mark.parametrize("scenario", ["vllm", "sglang", "mindie"])
def test_steps_and_the_cache_equal_the_truth(scenario):
    truth = simulate(scenario)
    (engine,) = truth["engines"]
    parse()

    batches = rows_of(OUT / "batch.csv")
    assert all(
        int(row["prefill_batch_size"]) + int(row["decode_batch_size"]) == len(ast.literal_eval(row["res_list"]))
        for row in batches
    )
    prefills = {
        name: sum(int(row["prefill_batch_size"]) for row in batches if row["name"] == name)
        for name in ("modelExec", "modelRunnerExec")
    }
    assert scenario != "vllm" or prefills["modelRunnerExec"] == 2 * prefills["modelExec"] > 0
    assert len(rows_of(OUT / "forward.csv")) == engine["steps"] * (1 if scenario == "sglang" else 2)

    rates = [row["kvcache_usage_rate"] for row in rows_of(OUT / "kvcache.csv")]
    free = [event["args"]["Device Block"] for event in timeline_of(OUT) if "Device Block" in event.get("args", {})]
    if scenario == "sglang":
        assert set(rates) == {""}  # it does not record the cache's size
    else:
        assert [1 - float(rate) for rate in rates] == approx([blocks / engine["total_blocks"] for blocks in free])
        assert min(free) == engine["total_blocks"] - engine["peak_used_blocks"]

    with closing(sqlite3.connect(OUT / "profiler.db")) as db:
        assert db.execute("SELECT count(DISTINCT batch_id) FROM batch_exec").fetchone() == (engine["steps"],)
        assert db.execute("SELECT max(waiting) > 0 FROM Request_Status_curve").fetchone() == (1,)


def test_prefill_speed_counts_tokens_up_to_the_model_s_end():
    truth = simulate("mindie", requests=1)
    parse()
    start, end = (
        float(rows_of(OUT / "batch.csv")[0]["start_time(ms)"]),
        max(float(row["end_time(ms)"]) for row in rows_of(OUT / "forward.csv")[:2]),
    )
    with closing(sqlite3.connect(OUT / "profiler.db")) as db:
        assert db.execute("SELECT avg FROM prefill_gen_speed").fetchall() == [
            (approx(truth["requests"][0]["prompt_tokens"] / (end - start) * 1000, rel=1e-4),)
        ]


def test_report_goodput_analyze_and_sql_agree_with_the_truth():
    requests = simulate("vllm", requests=80)["requests"]
    waits = [(r["first_token_ns"] - r["arrival_ns"]) / 1e6 for r in requests]
    paces = [(r["last_token_ns"] - r["first_token_ns"]) / 1e6 / (r["output_tokens"] - 1) for r in requests]
    good = sum(wait <= 500 and pace <= 18 for wait, pace in zip(waits, paces, strict=True))
    seconds = (max(r["end_ns"] for r in requests) - requests[0]["arrival_ns"]) / 1e9
    assert 0 < good < 80

    report = as_json("report", IN, "--slo", "ttft=0.5s,tpot=18ms")["serving"]
    assert report["first_token_ms"]["p90"] == approx(statistics.quantiles(waits, n=10, method="inclusive")[8])
    assert report["output_tokens_per_s"] == approx(sum(r["output_tokens"] for r in requests) / seconds)
    assert report["good_requests_per_s"] == approx(good / seconds)
    assert "80 requests" in anyprof(IN).stdout
    assert query(IN, "SELECT sum(first_token_ps) / 1e9, sum(preemptions) FROM requests") == [
        (approx(sum(waits)), sum(r["preemptions"] for r in requests))
    ]
    assert query(IN, "SELECT count(*) FROM slices WHERE name = 'httpReq'") == [(80,)]

    anyprof("analyze", "--input-path", IN, "--slo", "ttft=500ms,tpot=18ms")
    assert (
        float(rows_of(OUT / "goodput.csv")[1]["Value"])
        == good
        == sum(row["meets_slo"] == "1" for row in requests_by_id().values())
    )
    assert float(rows_of(OUT / "request_summary.csv")[0]["Average"]) == approx(statistics.mean(waits), abs=1e-4)
    times = [
        float(row["during_time(ms)"])
        for row in rows_of(OUT / "batch.csv")
        if (row["name"], row["batch_type"]) == ("modelExec", "Decode")
    ]
    assert float(rows_of(OUT / "batch_summary.csv")[3]["Average"]) == approx(statistics.mean(times), abs=1e-4)


def test_hosts_that_share_pids_stay_apart():
    simulate("mindie-pd", "--same-pids")
    parse()
    assert len({event["pid"] for event in timeline_of(OUT)}) == 7
    assert [sum(int(row[key]) for row in rows_of(OUT / "coordinator.csv")) for key in ("add_count", "end_count")] == [
        48,
        48,
    ]
    assert sum(len(row["rid"].split(",")) for row in rows_of(OUT / "pd_split_kvcache.csv")) == 24


@pytest.mark.parametrize("skew_us", [-30_000, 2_000, 5_000_000])
def test_clock_skew_is_corrected_and_reported(skew_us):
    truth = simulate("mindie-pd", f"--skew-us={skew_us}")
    warnings = parse().stderr.splitlines()
    assert [("clock skew" in line, "behind" in line) for line in warnings] == [(True, skew_us < 0)] * 2

    for true, row in zip(truth["requests"], rows_of(OUT / "request.csv"), strict=True):
        assert float(row["first_token_latency(ms)"]) == ms(true["first_token_ns"] - true["arrival_ns"])
        assert float(row["execution_time(ms)"]) == approx((true["end_ns"] - true["arrival_ns"]) / 1e6, abs=0.5)


def test_mindie_without_dequeue_waits_until_its_first_batch():
    truth = simulate("mindie")
    change("*-6100.db", "DELETE FROM slice WHERE name = 'Dequeue'")
    parse()
    waits = [float(row["queue_wait_time(ms)"]) for row in rows_of(OUT / "request.csv")]
    assert waits == [
        ms(request["queue_wait_ns"] - 60_000) for request in truth["requests"]
    ]  # it is picked 60 us into the span


@pytest.mark.parametrize("scenario", ["vllm", "sglang", "mindie"])
def test_requests_that_the_window_cuts_have_no_latency(scenario):
    requests = simulate(scenario, requests=60)["requests"]
    start, end = requests[20]["arrival_ns"], requests[45]["end_ns"]
    change("*.db", f"DELETE FROM slice WHERE timestamp < {start} OR end_time > {end}")
    parse()
    whole = {r["rid"] for r in requests if r["arrival_ns"] >= start and r["end_ns"] <= end}
    assert {rid for rid, row in requests_by_id().items() if row["execution_time(ms)"]} == whole
    assert as_json("report", IN)["serving"]["complete"] == len(whole)


def test_expert_load_equals_the_truth_beside_other_domains():
    truth = simulate("mindie-eplb", "--domains", "eplb_observe", "Request", "Schedule")["expert_tokens"]
    for rank, pid in enumerate((6200, 6300)):
        change(
            f"*-{pid}.db",
            "INSERT INTO slice SELECT NULL, min(timestamp) - 1, 0, '', 0, 0, cat, ?, '', 0, '', pid, tid FROM slice",
            json.dumps({"rank": rank, "expert_routing": [[7, 6, 5, 4, 3, 2, 1, 0]] * 4}),
        )
    parse()

    def tokens(kind):
        return [float(row["tokens"]) for row in rows_of(OUT / f"node0_eplb_0_summed_hot_map_by_{kind}.csv")]

    slots = [truth[0][layer] + truth[1][layer] for layer in range(4)]
    assert tokens("rank") == [sum(truth[rank][layer]) for layer in range(4) for rank in range(2)]
    assert tokens("expert") == [count for layer in slots for count in layer]
    assert tokens("model_expert") == [count for layer in slots for count in reversed(layer)]

    firsts = [
        next(e["args"]["expert_hot"] for e in timeline_of(OUT) if e["pid"] == pid and "expert_hot" in e["args"])
        for pid in (6200, 6300)
    ]
    spread = statistics.mean(statistics.pstdev([sum(a), sum(b)]) for a, b in zip(*firsts, strict=True))
    assert float(rows_of(OUT / "node0_balance_ratio.csv")[0]["std"]) == approx(spread)
    assert [ElementTree.parse(path).getroot().tag[-3:] for path in OUT.glob("*.svg")] == ["svg"] * 4


@pytest.mark.parametrize("generator", ["synth_msprof.py --iterations 3", "synth_torch_npu.py --steps 2 --layers 1"])
def test_operator_captures_join_the_timeline(generator):
    simulate("mindie-moe")
    script, *flags = generator.split()
    generate(script, IN / "operators", *flags)
    parse()

    names = Counter(event["name"] for event in timeline_of(OUT) if event["pid"] >= 5_000_000 and event["ph"] in "XI")
    assert names == dict(query(IN / "operators", "SELECT name, count(*) FROM slices GROUP BY 1"))
    assert {"request.csv", "ep_balance.svg", "moe_analysis.svg"} <= {path.name for path in OUT.iterdir()}


def test_operator_tables_are_the_same_raw_or_exported():
    simulate("mindie")
    generate("synth_msprof.py", IN / "PROF_ops", "--iterations", 3)
    parse()
    anyprof("export", IN / "PROF_ops")
    anyprof("export", IN, "-o", "again")
    (copied,) = Path("again", "PROF_ops").glob("op_summary_*.csv")
    assert copied.read_bytes() == (OUT / "PROF_ops" / "op_summary.csv").read_bytes()


def test_a_timeline_is_cut_to_a_request_or_a_window():
    request = simulate("vllm")["requests"][5]
    parse("--format", "json")
    whole = [event for event in timeline_of(OUT) if event["ph"] in "XI"]
    assert [path.name for path in OUT.iterdir()] == ["chrome_tracing.json"]

    parse("--request", request["rid"])
    assert {event["id"] for event in timeline_of(OUT) if "id" in event} == {request["rid"]}
    assert [e for e in timeline_of(OUT) if "res_list" in e.get("args", {})] == [
        e for e in whole if request["rid"] in str(e["args"].get("res_list"))
    ]

    first = whole[0]["ts"]
    inside = [e for e in whole if e["ts"] + e["dur"] >= first + 200_000 and e["ts"] <= 1767225601_000_000]
    parse("--from", "200ms", "--to", "2026-01-01 08:00:01")
    assert [event for event in timeline_of(OUT) if event["ph"] in "XI"] == inside != []

    for flags in (["--request", "nobody"], ["--from", "99s"], ["--to", "5"], ["--slo", "ttft=5"]):
        parse(*flags, code=4)


def test_span_writes_only_the_named_spans():
    steps = simulate("vllm")["engines"][0]["steps"]
    assert "no span is named 'nothing'" in parse("--span", "sample", "nothing", "--log-level", "warning").stderr
    counts = {str(path.relative_to(OUT)): len(rows_of(path)) for path in OUT.rglob("*.*")}
    assert counts == {
        "span_info/sample.csv": 2 * steps,
        "span_info/forward.csv": 2 * steps,
        "span_info/batchFrameworkProcessing.csv": steps,
    }


@pytest.mark.parametrize("scenario", ["mindie", "mindie-pd"])
def test_a_restarted_server_s_ids_are_new_requests(scenario):
    later = simulate(scenario, seed=1)["requests"]
    change("*.db", "UPDATE slice SET timestamp = timestamp + 60000000000, end_time = end_time + 60000000000")
    IN.rename("later")
    earlier = simulate(scenario, seed=2)["requests"]
    Path("later").rename(IN / "later")
    parse()

    expected = [
        (r["rid"] + mark, ms(r["end_ns"] - r["arrival_ns"]))
        for run, mark in ((earlier, ""), (later, "#2"))
        for r in run
    ]
    assert [(row["http_rid"], float(row["execution_time(ms)"])) for row in rows_of(OUT / "request.csv")] == expected
