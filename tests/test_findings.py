"""The findings of `anyprof report`, against causes that are planted and what a simulation says that they cost."""

import json
import os
import subprocess
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kineto_trace import GIB, KinetoTrace
from planted_job import Job
from support.program import COMMAND, anyprof, as_json, generate, query

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
COMPILE, PAGEABLE = "_compile (dynamo_timed)", "Memcpy HtoD (Pageable -> Device)"


def findings(path, *flags, **options):
    return as_json(path, *flags, **options)["findings"]


def named(found):
    return [(finding["kind"], finding["subject"]) for finding in found]


@pytest.mark.parametrize(
    ("plant", "kind", "subject", "cause"),
    [
        ({"pause": ("user_annotation", "write_logs", 3000)}, "host_bound", "write_logs", "host_code"),
        ({"pause": ("user_annotation", "it's 日志", 3000)}, "host_bound", "it's 日志", "host_code"),
        ({"pause": ("user_annotation", "save", 20000), "pause_every": 3}, "host_bound", "save", "host_code"),
        ({"pause": ("python_function", "train.py(7): tidy", 3000)}, "host_bound", "train.py(7): tidy", "host_code"),
        ({"pause": ("cpu_op", "aten::unique", 3000)}, "host_bound", "aten::unique", "host_code"),
        ({"pause": ("user_annotation", LOADER, 3000)}, "host_bound", LOADER, "data_loader"),
        ({"pause": ("python_function", "Python GC", 3000)}, "host_bound", "Python GC", "gc"),
        ({"pause": ("user_annotation", COMPILE, 9000)}, "recompilation", COMPILE, "compilation"),
        ({"pause": ("cuda_runtime", "cudaMalloc", 3000)}, "memory_pressure", "cudaMalloc", "allocating"),
        ({"sync_each_layer": True, "launch": 90}, "host_sync", "aten::item", "sync"),
        ({"extra": ("aten::contiguous", "transpose", 2000)}, "data_movement", "aten::contiguous", "layout"),
        ({"extra": ("aten::copy_", PAGEABLE, 2000)}, "data_movement", PAGEABLE, "transfer"),
    ],
)  # fmt: skip
def test_a_planted_cause_comes_first_at_its_cost(tmp_path, plant, kind, subject, cause):
    job = Job(**plant)
    path = job.write(tmp_path / "job")
    first = findings(path)[0]
    assert (first["kind"], first["subject"], first["cause"]) == (kind, subject, cause)
    assert first["cost_ms"] == pytest.approx(job.step_ms() - Job(launch=job.launch).step_ms(), rel=0.15)
    assert query(path, first["sql"]) == [(pytest.approx(first["cost_ms"], abs=1e-5),)]

    place = first["place"]
    table = "ops" if kind == "data_movement" else "stalls"
    assert query(path, f"SELECT count(*) FROM {table} WHERE start_ps = {place['start_ps']}") == [(1,)]


@pytest.mark.parametrize("ranks", [1, 2, 8])
def test_a_healthy_job_has_no_findings(tmp_path, ranks):
    for seed in range(5):
        assert findings(Job(ranks=ranks, seed=seed, steps=2 + seed).write(tmp_path / f"job{seed}")) == []


def test_small_kernels_are_launch_bound_and_no_kernel_is_blamed(tmp_path):
    job = Job(scale=0.02, launch=60, layers=12)
    (only,) = findings(job.write(tmp_path / "job"))
    assert only["kind"] == "launch_bound"
    assert only["cost_ms"] == pytest.approx(job.step_ms() - replace(job, launch=0).step_ms(), rel=0.15)


def test_a_hot_operator_has_its_scope_and_occupancy(tmp_path):
    path = Job(extra=("aten::sort", "radix", 4000)).write(tmp_path / "job")
    (only,) = findings(path)
    assert (only["kind"], only["subject"]) == ("hot_op", "aten::sort")
    assert "layer_2" in only["evidence"] and "occupancy is 12%" in only["evidence"]
    assert query(path, only["sql"]) == [(pytest.approx(4, rel=0.03),)]


def test_a_long_kernel_that_nothing_waits_for_saves_nothing(tmp_path):
    assert findings(Job(side_kernel=4500).write(tmp_path / "alone")) == []

    # Nor does it hide a stall, although the device is never idle then.
    path = Job(side_kernel=7000, pause=("user_annotation", "write_logs", 3000)).write(tmp_path / "stalled")
    (only,) = findings(path)
    assert (only["subject"], only["cost_ms"]) == ("write_logs", pytest.approx(3, rel=0.05))
    assert query(path, "SELECT count(*) FROM critical_path JOIN ops o ON o.id = op_id WHERE name = 'histogram'") == [
        (0,)
    ]


def test_host_work_that_the_device_hides_costs_nothing(tmp_path):
    trace = KinetoTrace()
    for step in range(4):
        at = step * 10000
        trace.host("user_annotation", f"ProfilerStep#{step}", at, at + 10000)
        for part, name in enumerate(["gemm", "flash", "conv", "gemm_bias"]):
            trace.launch(at + 5 + 2 * part, name, at + 20 + 2500 * part, at + 2519 + 2500 * part)
        trace.host("user_annotation", "load_batch", at + 20, at + 6000)
    assert findings(trace.write(tmp_path / "t.json")) == []


def test_each_host_cause_is_a_finding_of_its_own(tmp_path):
    trace = KinetoTrace()
    trace.host("user_annotation", "ProfilerStep#1", 0, 10000)
    trace.host("user_annotation", "tokenize", 0, 2000)
    trace.host("user_annotation", "augment", 2000, 7000)
    trace.host("python_function", "Python GC", 3000, 4000)
    trace.launch(7000, "gemm", 7005, 10000)
    found = findings(trace.write(tmp_path / "t.json"))
    assert [(finding["subject"], finding["cost_ms"]) for finding in found] == [
        ("augment", 4),
        ("tokenize", 2),
        ("Python GC", 1),
    ]


@pytest.mark.parametrize("ranks", [2, 8])
@pytest.mark.parametrize(
    ("plant", "cause"),
    [
        ({"pause": ("user_annotation", "write_logs", 1500)}, "host"),
        ({"device_factor": 1.1}, "device"),
        ({"extra": ("aten::sort", "radix", 1000), "layers": 3}, "work"),
        ({"link_delay": 1500}, "link"),
    ],
)
def test_the_slow_rank_and_its_cause(tmp_path, ranks, plant, cause):
    job = Job(ranks=ranks, only_rank=1, **plant)
    found = findings(job.write(tmp_path / "job"))
    assert (*named(found)[0], found[0]["cause"], found[0]["place"]["rank"]) == ("slow_rank", "rank 1", cause, 1)
    assert found[0]["cost_ms"] == pytest.approx(job.step_ms() - Job(ranks=ranks, layers=job.layers).step_ms(), rel=0.2)
    assert len(found) == 1


def test_a_range_that_is_named_anew_in_each_step(tmp_path):
    (rank,) = Job(steps=12, pause=("user_annotation", "save", 3000)).simulate()
    for number, event in enumerate(event for event in rank.trace.events if event["name"] == "save"):
        event["name"] = f"save_{number}"
    (only,) = findings(rank.trace.write(tmp_path / "t.json"))
    assert (only["kind"], only["cost_ms"]) == ("host_bound", pytest.approx(3, rel=0.05))
    assert "save_" in only["evidence"]


def test_a_cause_on_all_ranks_blames_none(tmp_path):
    found = findings(Job(ranks=4, pause=("user_annotation", "write_logs", 3000)).write(tmp_path / "pause"))
    assert named(found) == [("host_bound", "write_logs")]

    path = Job(ranks=4, all_reduce=3000).write(tmp_path / "network")
    (only,) = findings(path)
    assert (only["kind"], only["cost_ms"]) == ("exposed_communication", pytest.approx(3, rel=0.05))
    assert query(path, only["sql"]) == [(pytest.approx(only["cost_ms"], abs=1e-5),)]


def test_two_runs_in_one_folder_have_no_slow_rank(tmp_path):
    Job(ranks=2, all_reduce=2000).write(tmp_path / "runs" / "first")
    Job(ranks=2, scale=1.4).write(tmp_path / "runs" / "second")
    assert "slow_rank" not in [finding["kind"] for finding in findings(tmp_path / "runs")]


def test_collectives_tell_waiting_from_transferring(tmp_path):
    path = Job(ranks=3, only_rank=2, jitter=0, pause=("user_annotation", "nap", 998)).write(tmp_path / "job")
    columns = "rank, ranks, last_rank, round(wait_ps / 1e6), round(transfer_ps / 1e6), round(gb_per_s)"
    rows = query(path, f"SELECT DISTINCT {columns} FROM collectives")
    assert rows == [(0, 3, 2, 1000, 200, 20), (1, 3, 2, 1000, 200, 20), (2, 3, 2, 0, 200, 20)]


def test_ranks_and_steps_select(tmp_path):
    path = Job(ranks=3, only_rank=2, pause=("user_annotation", "save", 9000), pause_every=6).write(tmp_path / "job")
    assert findings(path, "--steps", "0-4") == []

    report = as_json(path, "--rank", 2, "--steps", "3,5-")
    assert [(device["rank"], device["steps"]["count"]) for device in report["devices"]] == [(2, 2)]
    assert next(op["count"] for op in report["top_ops"] if op["name"] == "aten::mm") == 8
    (only,) = report["findings"]
    assert (only["subject"], only["cost_ms"]) == ("save", pytest.approx(4.5, rel=0.05))
    assert query(path, only["sql"]) == [(pytest.approx(only["cost_ms"], abs=1e-5),)]

    for flag, value, cause in [
        ("--rank", 7, "such a rank"),
        ("--steps", 99, "no whole step"),
        ("--steps", "5-2", "rising"),
    ]:
        assert cause in anyprof(path, flag, value, code=4).stderr


def test_a_step_that_is_cut_short_is_named_and_left_out(tmp_path):
    (rank,) = Job().simulate()
    rank.trace.host("user_annotation", "ProfilerStep#6", rank.now, rank.now + 500)
    rank.launch("aten::mm", "gemm", 400)
    path = rank.trace.write(tmp_path / "t.json")

    report = as_json(path)
    assert [step["step"] for step in report["incomplete_steps"]] == [6]
    assert report["step"]["total_ms"] == pytest.approx(Job().step_ms(), rel=0.001)
    assert "left out as incomplete: step 6" in anyprof(path).stdout


def test_a_damaged_capture_and_full_memory_are_findings(tmp_path):
    (rank,) = Job().simulate()
    rank.trace.memory(100, GIB, 7 * GIB, 8 * GIB - 1)
    rank.trace.events.reverse()
    path = rank.trace.write(tmp_path / "t.json")
    assert named(findings(path)) == [("memory_pressure", "rank 0")]

    path.write_text(path.read_text()[:-100])
    assert "incomplete_capture" in [finding["kind"] for finding in findings(path, code=6)]


SPANS = st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 1500), st.integers(0, 5)), max_size=14)


@given(host=SPANS, kernels=SPANS.filter(bool), step=st.integers(500, 5000))
def test_all_idle_time_has_a_cause(tmp_path_factory, host, kernels, step):
    trace = KinetoTrace()
    for number in range(4500 // step + 1):
        trace.host("user_annotation", f"ProfilerStep#{number}", number * step, (number + 1) * step)
    for start, length, kind in host:
        name = ["a", LOADER, "aten::add", "cudaDeviceSynchronize", "Python GC", "cudaFree"][kind]
        trace.host("user_annotation", name, start, start + length, tid=100 + kind % 2)
    for start, length, kind in kernels:
        name = ["k", "k", "k", "k", "Memcpy DtoH", "ncclKernel_AllReduce"][kind]
        trace.launch(start // (1 + kind % 3), name, start, start + length, 100 + kind % 2, kind % 3)

    path = trace.write(tmp_path_factory.mktemp("t") / "t.json")
    mean = as_json(path)["step"]
    assert sum(cause["ms"] for cause in mean["idle"]) == pytest.approx(mean["idle_ms"], abs=2e-5)
    assert query(
        path, "SELECT count(*) FROM critical_path a JOIN critical_path b ON b.id = a.id + 1 WHERE b.start_ps < a.end_ps"
    ) == [(0,)]


def test_the_screen_fits_and_leads_with_the_cause(tmp_path):
    plants = {"pause": ("user_annotation", "x\x1b[2J", 9000), "extra": ("aten::to", "cast", 4000), "all_reduce": 4000}
    lines = anyprof(Job(ranks=12, steps=2, **plants).write(tmp_path / "job")).stdout.splitlines()
    assert len(lines) <= 40 and "\x1b" not in "".join(lines)
    assert lines[3].startswith("  1. host_bound: x\\x1b[2J")


def test_a_product_is_rated_against_the_roofline(tmp_path):
    trace = KinetoTrace()
    trace.operator("aten::mm", 0, 10, [[4096, 4096], [4096, 4096]])
    trace.launch(5, "gemm", 20, 1020)
    report = as_json(trace.write(tmp_path / "t.json"))
    assert report["top_ops"][0]["roofline_percent"] == pytest.approx(2 * 4096**3 / 989e12 / 1e-3 * 100, abs=0.1)
    assert "14% of the roofline" in report["findings"][0]["evidence"]


def test_kernels_that_the_profiler_dropped_blame_no_host(tmp_path):
    (rank,) = Job(extra=("aten::sort", "radix", 4000)).simulate()
    rank.trace.events = [event for event in rank.trace.events if event["name"] != "radix"]
    assert named(findings(rank.trace.write(tmp_path / "t.json"))) == [("incomplete_capture", "unseen device work")]


def test_the_index_and_threads_change_nothing(tmp_path):
    path = Job(pause=("user_annotation", "nap", 3000)).write(tmp_path / "job")
    time.sleep(0.2)  # The index takes no file that has only just changed.
    expected = anyprof(
        path, "--steps", "1-", "--json", "--threads", 1, env=os.environ | {"ANYPROF_CACHE_MB": "0"}
    ).stdout
    query(path, "SELECT max(flops), (SELECT count(*) FROM slices) FROM ops")
    assert [anyprof(path, "--steps", "1-", "--json").stdout for _ in range(2)] == [expected] * 2


# ---- Other formats ----


def test_a_slow_ascend_link(tmp_path):
    generate("synth_torch_npu.py", tmp_path / "job", "--ranks", 4, "--slow-rank", 2, "--slow-cause", "link")
    first = findings(tmp_path / "job")[0]
    assert (first["kind"], first["subject"], first["cause"]) == ("slow_rank", "rank 2", "link")
    assert all(2 in row[:2] for row in query(tmp_path / "job", first["sql"])[:6])


@pytest.mark.parametrize("cause", ["host", "device"])
def test_a_slow_ascend_rank_raw_and_parsed(tmp_path, cause):
    generate("synth_torch_npu.py", tmp_path / "raw", "--ranks", 4, "--slow-rank", 2, "--slow-cause", cause)
    anyprof("export", tmp_path / "raw", "-o", tmp_path / "tables", "--format", "csv")
    for path in ("raw", "tables"):
        first = findings(tmp_path / path)[0]
        assert (first["kind"], first["subject"], first["cause"]) == ("slow_rank", "rank 2", cause)

    truth = json.loads((tmp_path / "raw" / "truth.json").read_text())["ranks"]
    waited = {rank: ms for rank, ms, _ in query(tmp_path / "raw", first["sql"])}
    assert waited == {
        rank["rank"]: pytest.approx(sum(step["waiting_for_peers_ns"] for step in rank["steps"]) / 1e6, abs=0.1)
        for rank in truth
    }


def test_gaps_between_runs_of_a_graph_are_the_hosts(tmp_path):
    generate("synth_msprof.py", tmp_path / "PROF_graph", "--iterations", 10)
    assert named(findings(tmp_path / "PROF_graph"))[0] == ("host_bound", "untraced host time")


def test_ascend_kernels_are_placed_in_the_code(tmp_path):
    generate("synth_torch_npu.py", tmp_path / "job", "--stacks")
    places = {op["name"]: (op["scope"], op["source"]) for op in as_json(tmp_path / "job")["top_ops"]}
    assert places["ApplyAdamWV2"][0] == "Optimizer.step#AdamW.step/aten::_fused_adamw_"
    assert places["FlashAttentionScore"][0] == "npu::npu_fusion_attention"
    assert places["FlashAttentionScore"][1].endswith(": forward")


@pytest.mark.parametrize(
    "flags", ["--ranks 4", "--ranks 2 --layers 1 --level 0", "--stacks --steps 3 --seed 5", "--steps 1 --layers 1"]
)
def test_a_healthy_ascend_job(tmp_path, flags):
    generate("synth_torch_npu.py", tmp_path / "job", *flags.split())
    assert {finding["kind"] for finding in findings(tmp_path / "job")} <= {"exposed_communication"}


@pytest.mark.parametrize(
    ("capture", "kind", "subject", "planted_ms"),
    [
        ("xplane/own-h200-jax-train-stalled", "host_bound", "load_batch", 20),
        ("pytorch/own-h200-train-stalled", "host_bound", "load_batch", 30),
        ("pytorch/own-h200-ranks-host-straggler", "slow_rank", "rank 2", 40),
        ("torch-npu/4ranks-slow-host/input", "slow_rank", "rank 2", 35),
    ],
)
def test_the_causes_planted_in_real_captures(corpus, capture, kind, subject, planted_ms):
    first = findings(corpus / capture)[0]
    assert (first["kind"], first["subject"], first["cost_ms"]) == (kind, subject, pytest.approx(planted_ms, rel=0.1))


def test_a_slow_input_pipeline_of_tensorflow(corpus):
    assert findings(corpus / "xplane" / "own-cpu-tf219-tfdata-steps")[0]["cause"] == "data_loader"


def test_every_query_runs_and_all_idle_time_is_explained(corpus):
    for path in [*corpus.glob("xplane/[cgrot]*"), *corpus.glob("ascend/p*"), *corpus.glob("pytorch/own*")]:
        report = as_json(path)
        assert all(query(path, finding["sql"]) for finding in report["findings"]), path
        if mean := report["step"]:
            assert sum(cause["ms"] for cause in mean["idle"]) == pytest.approx(mean["idle_ms"], abs=1e-4), path


# ---- Servers ----


def serve(folder, scenario, *flags):
    generate("simulate_serving.py", "--scenario", scenario, "--out", folder, "--requests", 60, *flags)
    return folder


@pytest.mark.parametrize("scenario", ["vllm", "mindie", "sglang"])
def test_a_small_cache_is_told_from_too_many_requests(tmp_path, scenario):
    assert named(findings(serve(tmp_path / "small", scenario, "--kv-blocks", 40)))[0] == ("kv_pressure", "KV cache")
    assert named(findings(serve(tmp_path / "busy", scenario, "--kv-blocks", 4000, "--rate", 200))) == [
        ("queueing", "waiting queue")
    ]
    assert findings(serve(tmp_path / "calm", scenario, "--kv-blocks", 4000, "--rate", 1)) == []


def test_a_small_cache_on_decode_nodes(tmp_path):
    flags = ("mindie-pd", "--rate", 25, "--kv-blocks")
    small, large = serve(tmp_path / "small", *flags, 40), serve(tmp_path / "large", *flags, 4000)
    waits = [as_json(path)["serving"]["queue_ms"]["mean"] for path in (small, large)]
    first = findings(small)[0]
    assert (first["kind"], first["cost_ms"]) == ("kv_pressure", pytest.approx(waits[0] - waits[1], rel=0.2))


def test_why_one_request_was_slow(tmp_path):
    path = serve(tmp_path / "small", "vllm", "--kv-blocks", 40)
    ((name, latency_ms, queue_ms),) = query(
        path, "SELECT name, latency_ps / 1e9, queue_ps / 1e9 FROM requests ORDER BY first_queue_ps DESC LIMIT 1"
    )
    request = as_json(path, "--request", name[3:-2])["request"]
    phases = {phase["name"]: phase["ms"] for phase in request["phases"]}
    assert (request["id"], request["cause"]) == (name, "kv_wait")
    assert sum(phases.values()) == pytest.approx(latency_ms, abs=1e-4)
    assert phases["queue"] + phases["kv_wait"] + phases["preempted"] == pytest.approx(queue_ms, abs=1e-4)
    assert "waiting for room in the KV cache" in anyprof(path, "--request", name).stdout

    assert "more than one" in anyprof(path, "--request", "cmpl", code=4).stderr
    assert "no request" in anyprof(path, "--request", "absent", code=4).stderr


@pytest.mark.slow
def test_256_ranks_need_at_most_twice_the_memory_of_8(tmp_path):
    peaks = {}
    for ranks in (8, 256):
        generate("synth_torch_npu.py", tmp_path / str(ranks), "--ranks", ranks, "--layers", 1, "--slow-rank", 5)
        command = ["time", "-f", "%M", *COMMAND, tmp_path / str(ranks), "--json"]
        result = subprocess.run(command, check=True, capture_output=True, text=True)
        assert named(json.loads(result.stdout)["findings"])[0] == ("slow_rank", "rank 5")
        peaks[ranks] = int(result.stderr.split()[-1])
    assert peaks[256] <= 2 * peaks[8]
