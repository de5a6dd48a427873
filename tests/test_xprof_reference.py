"""Commands and server replies equal XProf 2.23.2's: on real profiles, and on built ones for what those lack."""

import json
import lzma
import re
import shlex
from urllib.parse import parse_qs

import pytest

from support.program import anyprof
from support.server import served_reply
from support.xprof_compare import Reply, difference, has_prose, meaning
from support.xprof_replies import copy_run
from xplane_cases import CASES, REFERENCES, write_run

REAL = [
    "cpu-linux-keras-2021",
    "gpu-t4-keras-step",
    "gpu-t4-keras-step-rerun",
    "gpu-v100-tf-two-workers",
    "gpu-windows-keras-no-cupti",
    "own-cpu-jax-python-tracer",
    "own-cpu-jax-sharded",
    "own-cpu-jax-train-steps",
    "own-cpu-jax-two-hosts",
    "own-cpu-tf219-tfdata-steps",
    "own-h200-jax-train",
    "own-h200-jax-train-graphs",
    "own-h200-jax-train-slow-layer",
    "own-h200-jax-train-stalled",
    "rocm-mi300-jax-attention",
    "rocm-mi300-jax-conv-8gpu",
    "rocm-mi300-jax-conv-legacy",
    "rocm-mi300-jax-gemm",
    "tpu-v6e1-torchxla-cnn-train",
    "tpu-v6e4-jax-psum-offload",
]

# XProf prints these from a hash table, or with a last digit that is not the shortest or not exact.
BYTES_VARY = r"memory_|trace_viewer|get_peak_alloc|aggregate_xplane|tag=(hlo_stats|framework_op_stats|roofline_model)"


def ask(run, request):
    interface, rest = request.split(" ", 1)
    if interface == "http":
        return served_reply(run, rest)

    command, *flags = shlex.split(rest)
    result = anyprof(command, run, *flags, code=(0, 1, 2, 3, 4))
    return Reply(result.returncode, result.stdout.replace(str(run.parent), "SCRATCH/cli"))


def recorded(path):
    return json.loads(lzma.decompress(path.read_bytes()))


def test_every_recording_is_compared(corpus):
    assert sorted(path.name.removesuffix(".json.xz") for path in (corpus / "xplane-expected").glob("*.xz")) == sorted(
        REAL
    )


@pytest.mark.parametrize("name", REAL)
def test_a_real_profile_equals_xprof(name, corpus, tmp_path):
    copy_run(corpus / "xplane" / name, tmp_path / "run")
    for request, theirs in recorded(corpus / "xplane-expected" / f"{name}.json.xz").items():
        ours, wanted = ask(tmp_path / "run", request), meaning(Reply(theirs["status"], theirs["text"]))
        assert difference(meaning(ours), wanted) is None, request
        if theirs["same_bytes"] and not has_prose(wanted) and not re.search(BYTES_VARY, request):
            assert ours.text == theirs["text"], request


def at_the_instant(request, text):
    """For a window of no length XProf adds earlier events, by the zoom level at which it stores them."""
    query = parse_qs(request.partition("?")[2])
    if "end_time_ms" not in query or query["start_time_ms"] != query["end_time_ms"]:
        return text

    trace, instant = json.loads(text), float(query["end_time_ms"][0]) * 1000
    trace["traceEvents"] = [e for e in trace["traceEvents"] if e["ph"] == "M" or e["ts"] + e["dur"] >= instant]
    return json.dumps(trace)


def comparable(request, text):
    """Advice that starts with a figure is advice too, and the ids of flows are hashes in `trace_viewer` too."""
    text = re.sub(r'"(\d+\.\d) % of [^"]*"', r'"Some \1% of the time is spent so."', at_the_instant(request, text))
    return re.sub(r'"flow": ?"(\d+)"', lambda flow: f'"flow":"{int(flow[1]) & (63 << 58 | 3)}"', text)


@pytest.mark.parametrize("name", CASES)
def test_a_built_profile_equals_xprof(name, tmp_path):
    run = write_run(name, tmp_path / "run")
    for request, theirs in recorded(REFERENCES / f"{name}.json.xz").items():
        ours = ask(run, request)
        wanted = meaning(Reply(theirs["status"], comparable(request, theirs["text"])))
        text = comparable(request, ours.text) if "tag=trace_viewer&" in request else ours.text
        assert difference(meaning(Reply(ours.status, text)), wanted) is None, request


def test_times_have_seventeen_digits(tmp_path):
    request = "http data?tag=trace_viewer@&host=vm"
    ours = ask(write_run("tpu_steps", tmp_path / "run"), request).text
    theirs = recorded(REFERENCES / "tpu_steps.json.xz")[request]["text"]
    times = r'"ts":([^,]+),"dur":([^,]+)'
    assert sorted(re.findall(times, ours)) == sorted(re.findall(times, theirs))
    assert any(len(length) > 17 for _, length in re.findall(times, ours))


def test_a_search_with_metadata_has_all_stack_frames(tmp_path):
    request = "http data?tag=trace_viewer@&host=vm&search_prefix=train&search_metadata=true"
    ours = json.loads(ask(write_run("tpu_steps", tmp_path / "run"), request).text)
    theirs = json.loads(recorded(REFERENCES / "tpu_steps.json.xz")[request]["text"])
    frames = [sorted(frame["name"] for frame in trace["stackFrames"].values()) for trace in (ours, theirs)]
    assert frames[0] == frames[1] != []
