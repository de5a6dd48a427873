"""`anyprof diff`, against changes that are planted."""

import pytest

from planted_job import Job
from support.program import anyprof, as_json, generate

SORT = ("aten::sort", "radix", 500.0)


def compare(tmp_path, before, after, *flags, **options):
    return as_json("diff", before.write(tmp_path / "before"), after.write(tmp_path / "after"), *flags, **options)


def on_side(diff, side):
    return [change for change in diff["changes"] if change["side"] == side]


@pytest.mark.parametrize("seed", range(20))
def test_three_percent_is_found_and_no_change_raises_nothing(tmp_path, seed):
    before = Job(seed=seed, steps=8).write(tmp_path / "before")
    same = as_json("diff", before, Job(seed=seed + 100, steps=8).write(tmp_path / "same"), "--fail-above", "1%")
    assert same["changes"] == same["scopes"] == same["cautions"] == []

    slower = Job(seed=seed + 100, steps=8, scale=1.03).write(tmp_path / "slower")
    found = as_json("diff", before, slower, "--fail-above", "2%", code=5)
    assert found["gate"]["tripped_by"] == ["step_ms", "device_ms"]
    assert on_side(found, "device") and all(change["delta_ms"] > 0 for change in found["changes"])


def test_changes_are_attributed_and_ordered(tmp_path):
    before, after = (
        Job(pause=("user_annotation", "old", 400)),
        Job(seed=1, extra=SORT, pause=("user_annotation", "new", 2000)),
    )
    diff = compare(tmp_path, before, after)
    assert (diff["step_ms"]["before"], diff["step_ms"]["after"]) == pytest.approx(
        (before.step_ms(), after.step_ms()), rel=1e-3
    )
    assert diff["device_ms"]["delta"] == pytest.approx(0.5, rel=0.1)

    deltas = [change["delta_ms"] for change in diff["changes"]]
    assert deltas == sorted(deltas, reverse=True)
    (sort,) = on_side(diff, "device")
    assert (sort["name"], sort["scope"], sort["category"]) == ("aten::sort", "layer_2", "sort")
    assert [scope["scope"] for scope in diff["scopes"]] == ["layer_2"]
    assert [(change["name"], round(change["delta_ms"], 1)) for change in on_side(diff, "idle")] == [
        ("new", 2),
        ("old", -0.4),
    ]
    assert on_side(diff, "host")[0]["name"] == "new"

    screen = anyprof("diff", tmp_path / "before", tmp_path / "after").stdout
    assert screen.index("Slower") < screen.index("aten::sort") < screen.index("Faster") < screen.index(" old ")


def test_kernels_that_an_autotuner_renamed_are_no_change(tmp_path):
    assert compare(tmp_path, Job(), Job(seed=1, kernel_suffix="_128x64_v2"))["changes"] == []


def test_the_gate_watches_step_time_and_device_time_apart(tmp_path):
    stalled = Job(pause=("user_annotation", "nap", 2000))
    assert compare(tmp_path, Job(), stalled, "--fail-above", "5%", code=5)["gate"]["tripped_by"] == ["step_ms"]
    assert compare(tmp_path, stalled, Job(extra=SORT), "--fail-above", "5", code=5)["gate"]["tripped_by"] == [
        "device_ms"
    ]
    assert compare(tmp_path, stalled, Job(extra=SORT), "--fail-above", "15%")["gate"]["passed"]
    assert "percentage" in anyprof("diff", "before", "after", "--fail-above", "much", code=4).stderr


def test_ranks_and_steps_of_one_run(tmp_path):
    job = Job(ranks=3, only_rank=2, extra=SORT).write(tmp_path / "ranks")
    changes = as_json("diff", job, "--before-rank", 0, "--after-rank", 2)["changes"]
    assert (changes[0]["name"], changes[-1]["category"]) == ("aten::sort", "communication")

    job = Job(steps=8, pause=("user_annotation", "save", 3000), pause_every=4).write(tmp_path / "steps")
    first = as_json("diff", job, job, "--before-steps", "0-2,4-6", "--after-steps", "3,7")["changes"][0]
    assert (first["name"], first["delta_ms"]) == ("save", pytest.approx(3, rel=0.05))
    assert "needs AFTER" in anyprof("diff", job, code=2).stderr


def test_other_shapes_and_settings_are_warned_of(tmp_path):
    for name, width, settings in (("before", 32, {}), ("after", 64, {"with_stack": 1})):
        (rank,) = Job().simulate()
        rank.trace.members |= settings
        for event in rank.trace.events:
            if event["name"] == "aten::mm":
                event["args"] = {"Input type": ["float"] * 2, "Input Dims": [[8, width], [width, 8]]}
        rank.trace.write(tmp_path / f"{name}.json")

    cautions = " ".join(as_json("diff", "before.json", "after.json")["cautions"])
    assert "shapes" in cautions and "aten::mm" in cautions and "with_stack" in cautions


def test_vendors_are_compared_by_category(tmp_path):
    generate("synth_torch_npu.py", tmp_path / "ascend")
    diff = as_json("diff", Job(jitter=0).write(tmp_path / "nvidia"), tmp_path / "ascend")
    products = sum(
        op["total_ms"] for op in as_json(tmp_path / "ascend", "--top", 99)["top_ops"] if "MatMul" in op["name"]
    )
    matmul = next(change for change in diff["changes"] if change["name"] == "matmul")
    assert diff["matched_by"] == "category"
    assert (matmul["before_ms"], matmul["after_ms"]) == pytest.approx((4 * 0.7, products / 2), rel=1e-3)


def test_other_seeds_of_an_ascend_job_are_no_change(tmp_path):
    for seed in range(4):
        generate("synth_torch_npu.py", tmp_path / str(seed), "--seed", seed)
    for seed in range(1, 4):
        assert as_json("diff", "0", seed, "--fail-above", "1%")["changes"] == []


def test_servers_are_compared_by_latency(tmp_path):
    for name, blocks in (("roomy", 400), ("tight", 40)):
        generate("simulate_serving.py", "--scenario", "vllm", "--out", name, "--requests", 60, "--kv-blocks", blocks)

    diff = as_json("diff", "roomy", "tight", "--fail-above", "10%", code=5)
    assert "first_token_ms" in diff["gate"]["tripped_by"]
    assert diff["serving"]["first_token_ms"]["distribution_after"] == as_json("tight")["serving"]["first_token_ms"]
    assert "Gate passed" in anyprof("diff", "tight", "roomy", "--fail-above", "50%").stdout


def test_the_changes_planted_in_real_captures(corpus):
    base = corpus / "xplane" / "own-h200-jax-train"
    diff = as_json("diff", base, f"{base}-slow-layer", "--fail-above", "5%", code=5)
    assert [(change["name"], change["scope"]) for change in on_side(diff, "device")][0] == ("sort", "layer_2/mlp")
    assert diff["step_ms"]["delta"] < 0 and diff["gate"]["tripped_by"] == ["device_ms"]

    for healthy, planted_ms in ((base, 20), (corpus / "pytorch" / "own-h200-train", 30)):
        first = on_side(as_json("diff", healthy, f"{healthy}-stalled"), "host")[0]
        assert (first["name"], first["delta_ms"]) == ("load_batch", pytest.approx(planted_ms, rel=0.05))
