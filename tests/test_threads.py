"""One thread and many give the same bytes: in commands, exports, the server and MCP."""

import json
from pathlib import Path

import pytest

from support.formats import COUNTS, FORMATS, answers
from support.program import anyprof, export, generate
from support.server import serve
from xspace import US, Plane, gpu, space

XPROF_TOOLS = [
    "overview_page",
    "input_pipeline_analyzer",
    "framework_op_stats",
    "kernel_stats",
    "hlo_stats",
    "op_profile",
    "roofline_model",
    "memory_profile",
    "pod_viewer",
    "smart_suggestion",
    "trace_viewer",
    "trace_viewer@",
]


def served(folder, threads):
    with serve("--threads", threads, path=folder) as server:
        run = server.json("api/runs")[0]["name"]
        host = server.json("hosts", run=run, tag="trace_viewer@")[-1]["hostname"]
        tracks = server.json("api/tracks", run=run)
        span = {"run": run, "start": tracks["start"], "end": tracks["end"]}

        replies = [server.get(f"api/{route}", **span) for route in ("health", "report", "tracks", "sheet", "history")]
        replies += [server.get("api/window", **span, tracks=",".join(str(own["id"]) for own in tracks["tracks"][:40]))]
        replies += [server.get("api/search", run=run, find="a")]
        replies += [server.get("data", run=run, tag=tag, host=host) for tag in XPROF_TOOLS]
        assert replies[1].status == replies[5].status == replies[-1].status == 200
        return [(reply.status, reply.body) for reply in replies]


def over_mcp(folder, threads):
    calls = [("report", {}), ("sql", {"query": COUNTS}), ("get_operators", {}), ("find_slices", {"pattern": "a"})]
    requests = [
        {
            "jsonrpc": "2.0",
            "id": tool,
            "method": "tools/call",
            "params": {"name": tool, "arguments": {"path": str(folder)} | more},
        }
        for tool, more in calls
    ]
    said = anyprof("mcp", "--threads", threads, input="\n".join(map(json.dumps, requests)), stdin=None).stdout
    assert '"isError":true' not in said.replace(" ", "")
    return sorted(said.splitlines())


def written(folder, threads):
    anyprof(folder, "--html=page.html", "--threads", threads)
    anyprof(folder, "--shard=0/1", "--part=part", "--threads", threads)
    return [
        Path("page.html").read_bytes(),
        Path("part").read_bytes(),
        anyprof("diff", folder, folder, "--json", "--threads", threads).stdout,
    ]


def assert_alike(name, folder, monkeypatch):
    monkeypatch.setenv("ANYPROF_CACHE_MB", "0")
    one, many = (answers(name, folder, f"--threads={threads}") for threads in (1, 192))
    assert [key for key in one | many if one.get(key) != many.get(key)] == []

    for ask in (served, over_mcp, written):
        pairs = zip(ask(folder, 1), ask(folder, 192), strict=True)
        assert [place for place, (one, many) in enumerate(pairs) if one != many] == [], ask.__name__


@pytest.mark.parametrize("name", FORMATS)
def test_any_thread_count(captures, name, monkeypatch):
    assert_alike(name, captures(name), monkeypatch)


def test_any_thread_count_when_lines_race_to_name_their_kernels():
    """The first line is slow to reach the kernels that the second begins with."""
    device = gpu(0)
    for line, numbers in enumerate([[0] * 3000 + list(range(9)), reversed(range(9))]):
        for turn, number in enumerate(numbers):
            device.add(f"Stream #{line}", "k", turn * US, US, kernel_details="regs:8", tf_op=f"op{number}:Type{number}")
    Path("vm.xplane.pb").write_bytes(space(device, Plane("/host:CPU")))

    timelines = [export("vm.xplane.pb", "--format=perfetto", f"--threads={count}") for count in [1] + [8] * 30]
    assert len({(folder / "timeline.pftrace").read_bytes() for folder in timelines}) == 1


LARGE = {
    "msprof": ["synth_msprof.py", "job", "--iterations=3000"],
    "torch": ["synth_torch_npu.py", "job", "--ranks=4", "--steps=8", "--stacks", "--memory"],
    "serving": ["simulate_serving.py", "--scenario=mindie-moe", "--requests=300", "--out=job"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LARGE)
def test_any_thread_count_on_many_chunks(name, monkeypatch):
    generate(*LARGE[name])
    assert_alike(name, Path("job"), monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "xplane/gpu-v100-tf-two-workers",
        "xplane/own-h200-jax-train",
        "xplane/tpu-v6e4-jax-psum-offload",
        "pytorch/own-h200-ranks-host-straggler",
        "ascend/parsed-pt-text-level1-2rank",
    ],
)
def test_any_thread_count_on_real_profiles(corpus, name, monkeypatch):
    assert_alike(name, corpus / name, monkeypatch)
