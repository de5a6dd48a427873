"""Fills the folder in which a target of fuzz/ runs. Each function writes the files that its target expects there, and
returns the first inputs."""

import json
import shutil
import struct
from pathlib import Path

import brotli
import zstandard

import hlo_cases
import xprof_tool_cases as tools
from framework_scenarios import FRAMEWORK_SCENARIOS, torch_job
from hlo_proto import profile
from kineto_trace import training
from scenarios import SCENARIOS
from support.program import anyprof, export, generate
from xplane_cases import CASES
from xspace import riegeli

LARGEST = 100_000


def small_programs():
    return [program for program in hlo_cases.programs() if len(program) < 20000]


def xplane(folder):
    hosts = [make()[0] for make, _ in CASES.values()]
    hosts += [tools.serving(1, 4), tools.megascale(1, runs=1), tools.counters("TPU v7x"), tools.few_counters(0)]
    hosts += [tools.asynchronous(1, rounds=2), tools.launches(1, rounds=4)]
    return [*hosts, riegeli(hosts[:2]), *(profile([program]) for program in small_programs()[:4])]


def pieces(folder):
    records = [b"first" * 9, b"second"]
    return [riegeli(records), riegeli(records, brotli.compress, b"b"), riegeli(records, zstandard.compress, b"z")]


def thinned(text, first):
    """A short input runs faster, and a change to it is likelier to matter."""
    trace = json.loads(text)
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    names = [event for event in events if event["ph"] == "M" and event["name"].endswith("_name")]
    others = [event for event in events if event["ph"] != "M"]
    events[:] = names + others[first :: max(len(others) // 30, 1)]
    return json.dumps(trace, separators=(",", ":")).encode()


def chrome(folder):
    ascend = export(torch_job().write(folder / "raw_ascend_pt"), "--format", "json")
    (folder / "vm.xplane.pb").write_bytes(CASES["gpu_tensorflow"][0]()[0])
    anyprof("export", folder / "vm.xplane.pb", "--format", "chrome", "-o", folder / "xla.json")
    traces = [training().write(folder / "torch.json"), folder / "xla.json", *ascend.rglob("trace_view.json")]
    texts = [trace.read_bytes() for trace in traces]
    return [*texts, *(thinned(text, first) for text in texts for first in range(3))]


def files_of_captures(folder):
    """Each input is the name of one file, and its contents."""
    shutil.copytree(folder / "originals", folder, dirs_exist_ok=True)
    files = sorted(path for path in (folder / "originals").rglob("*") if path.is_file())
    names = [str(path.relative_to(folder / "originals")) for path in files]
    (folder / "files").write_text("\n".join(names))
    return [f"{name}\n".encode() + path.read_bytes() for name, path in zip(names, files, strict=True)]


def msprof(folder):
    for name in ("eager-level1", "collectives-level1", "graph-910b", "captured-level1", "mc2", "samplers-910b-format2"):
        SCENARIOS[name]().write(folder / "originals" / name)
    return files_of_captures(folder)


def framework(folder):
    for name in ("queue_ascend_pt", "steps_ascend_ms"):
        FRAMEWORK_SCENARIOS[name]().write(folder / "originals" / name)
    return [seed for seed in files_of_captures(folder) if b"/PROF_" not in seed.partition(b"\n")[0]]


def results(folder):
    raw = torch_job().write(folder / "raw_ascend_pt")
    shutil.move(export(raw, "--format", "csv"), folder / "originals" / "torch")
    shutil.move(export(next(raw.glob("PROF_*")), "--format", "csv"), folder / "originals" / "msprof")
    return files_of_captures(folder)


def serving(folder):
    for name, layout in (("vllm-spec", []), ("mindie-pd", ["--layout", "mstx"])):
        out = folder / "originals" / name
        generate("simulate_serving.py", "--scenario", name, "--requests", 2, "--out", out, *layout)
        (out / "truth.json").unlink()
    return files_of_captures(folder)


def index(folder):
    training().write(folder / "trace.json")
    return [b"", bytes(4096), bytes(40) + b"\xff"]


def part_of(folder, command, capture):
    anyprof(command, capture, "--shard=0/1", f"--part={folder}/made.anyprof")
    return (folder / "made.anyprof").read_bytes()[:-16]


def summary(folder):
    """It is the last thing in a part, and its length comes before it."""
    generate("synth_torch_npu.py", folder / "job", "--ranks", 1, "--steps", 3)
    captures = [folder / "job", training(steps=4).write(folder / "torch.json")]
    parts = [part_of(folder, "report", capture) for capture in captures]
    return [
        next(part[at:] for at in range(8, len(part)) if part[at - 8 : at] == struct.pack("<Q", len(part) - at))
        for part in parts
    ]


def http(folder):
    (folder / "tpu.xplane.pb").write_bytes(CASES["tpu_steps"][0]()[0])
    (folder / "gpu.xplane.pb").write_bytes(profile([hlo_cases.widths(), hlo_cases.scoped_memory()]))
    queries = [
        "trace_viewer%40&start_time_ms=0.01&end_time_ms=1e3&resolution=8000&full_dma=true&format=pb",
        "trace_viewer@&event_name=fusion&start_time_ms=0.1&duration_ms=0.01&unique_id=7",
        "trace_viewer@&search_prefix=f&search_metadata=true",
        "graph_viewer&program_id=1&type=graph&node_name=main&graph_width=3&merge_fusion=true&format=dot",
        "graph_viewer&program_id=2&type=long_txt&show_metadata=true",
        "memory_viewer&program_id=2&memory_space=0&view_memory_allocation_timeline=1",
        "window&tracks=0:0:9,1,2,3&start=0&end=900000000&columns=500&flows=1&find=f",
        "slice&id=3",
        "search&find=u&from=2&backward=1",
        "sheet&tracks=0,1&start=0&end=900000000&sort=1&offset=1&limit=5&filter=u",
        "sheet&tool=hlo_stats&table=0&group=1&sum=4&only=1=a&sort=-2&format=csv",
        "tracks",
        "report&lang=zh",
        "op_profile&group_by=category",
        "hlo_stats&tqx=out:csv&token=made-up",
    ]
    headers = "Host: [::1]:8791\nOrigin: http://localhost:8791\nAccept-Encoding: br, gzip;q=0.5\nCookie: a=b; c=d\n"
    return [f"tag={query}\n{headers}Authorization: Bearer made-up".encode() for query in queries]


def mcp(folder):
    requests = [
        ("initialize", {"protocolVersion": "2025-06-18"}),
        ("ping", {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}),
        ("tools/call", {"name": "report", "arguments": {"path": "a", "top": 3, "all": True, "steps": "1-2"}}),
        ("tools/call", {"name": "sql", "arguments": {"path": "a", "query": "SELECT 1"}}),
        ("tools/call", {"name": "get_top_hlo_ops", "arguments": {"session_id": "a", "limit": 5}}),
        ("notifications/cancelled", {"requestId": 1}),
    ]
    return [json.dumps({"id": 1, "method": method, "params": params}).encode() for method, params in requests]


JSON = rb'{"a": [1, -2.5e3, true, null, "\ud83d\ude00\n"], "n": "12", "b": {"c": {}}}'
MESSAGES = [
    b"^name^:^BatchSchedule^,^domain^:^Schedule^,^rid^:[{^rid^:1,^iter^:0},2],^batch_type^:^Decode^,",
    b'{"name":"modelExec","rid":"a,b","note":"he said "hi", twice"}\n{"type":3,"from":"a","to":1}',
]
SEEDS = {
    "xplane": xplane,
    "hlo": lambda folder: small_programs(),
    "riegeli": pieces,
    "chrome": chrome,
    "msprof": msprof,
    "framework": framework,
    "results": results,
    "serving": serving,
    "index": index,
    "summary": summary,
    "part": lambda folder: [part_of(folder, "export", SCENARIOS["eager-level0"]().write(folder / "capture"))],
    "http": http,
    "mcp": mcp,
    "json": lambda folder: [JSON],
    "csv": lambda folder: [b'\xef\xbb\xbfName,Time\r\n"a ""b"",\nc",1.5\t\r\n\r\n\'=d,-2\r\n'],
    "serving_message": lambda folder: [message + end for message in MESSAGES for end in (b"", b" ")],
}


def prepare(target: str, folder: Path) -> list[Path]:
    (folder / "seeds").mkdir(parents=True)
    (folder / "originals").mkdir()
    for number, seed in enumerate(SEEDS[target](folder)):
        if len(seed) <= LARGEST:
            (folder / "seeds" / str(number)).write_bytes(seed)
    return sorted((folder / "seeds").iterdir())
