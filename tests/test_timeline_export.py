"""`export --format perfetto` and `chrome`, read back with Perfetto's own schema and with Python's JSON."""

import json
from collections import Counter, defaultdict
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import BUILTIN_CLOCK_REALTIME, Trace, TrackEvent

from framework_scenarios import torch_job
from kineto_trace import BASE_NS, GIB, training
from support.program import anyprof, as_json, export, generate, query


class Timeline:
    """Slices are (process, track, name, start_ns, end_ns)."""

    def __init__(self):
        self.slices, self.flows, self.counters, self.arguments, self.start_ns = [], [], [], {}, None


def read_perfetto(path):
    packets = Trace.FromString(path.read_bytes()).packet
    result, tracks, strings = Timeline(), {}, defaultdict(dict)
    assert packets[0].sequence_flags == packets[0].SEQ_INCREMENTAL_STATE_CLEARED
    for packet in packets:
        assert packet.trusted_packet_sequence_id == 1
        tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        for field, entries in packet.interned_data.ListFields():
            strings[field.name] |= {e.iid: e.str.decode() if hasattr(e, "str") else e.name for e in entries}
        for clock in packet.clock_snapshot.clocks:
            result.start_ns = clock.timestamp if clock.clock_id == BUILTIN_CLOCK_REALTIME else result.start_ns

    stacks, points = defaultdict(list), defaultdict(list)
    for packet in sorted((p for p in packets if p.HasField("track_event")), key=lambda p: p.timestamp):
        event, track = packet.track_event, tracks[packet.track_event.track_uuid]
        place = tracks[track.parent_uuid].process.process_name, track.name
        assert track.HasField("counter") == (event.type == TrackEvent.TYPE_COUNTER)
        if event.type == TrackEvent.TYPE_COUNTER:
            result.counters.append((*place, packet.timestamp, event.double_counter_value))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            result.slices.append((*place, *stacks[track.uuid].pop(), packet.timestamp))
        else:
            name = strings["event_names"][event.name_iid]
            stacks[track.uuid].append((name, packet.timestamp))
            for flow in (*event.flow_ids, *event.terminating_flow_ids):
                points[flow].append(packet.timestamp)
            values = strings["debug_annotation_string_values"]
            result.arguments[name] = {
                strings["debug_annotation_names"][a.name_iid]: values[a.string_value_iid]
                if a.string_value_iid
                else a.int_value
                for a in event.debug_annotations
            }

    assert not any(stacks.values())
    result.flows = [tuple(times) for times in points.values()]
    return result


def read_chrome(path):
    document = json.loads(path.read_text(), parse_float=Decimal)
    result, names, points, open_ends = Timeline(), {}, defaultdict(list), defaultdict(list)
    result.start_ns = document.get("baseTimeNanoseconds")
    for event in document["traceEvents"]:
        if event["ph"] == "M":
            names[event["name"], event["pid"], event["tid"]] = event["args"].get("name")
            continue

        process, start = names["process_name", event["pid"], 0], int(event["ts"] * 1000)
        if event["ph"] == "X":
            end, stack = start + int(event["dur"] * 1000), open_ends[event["tid"]]
            stack[:] = [other for other in stack if other > start]
            assert all(end <= other for other in stack)
            stack.append(end)
            result.slices.append((process, names["thread_name", event["pid"], event["tid"]], event["name"], start, end))
            result.arguments[event["name"]] = event.get("args", {})
        elif event["ph"] == "C":
            result.counters.append((process, event["name"], start, float(event["args"]["value"])))
        else:
            points[event["id"]].append(start)

    result.flows = [tuple(sorted(times)) for times in points.values()]
    return result


@pytest.fixture(params=["perfetto", "chrome"])
def exported(request):
    def run(path, *arguments):
        (file,) = export(path, "--format", request.param, *arguments).iterdir()
        return {"timeline.pftrace": read_perfetto, "timeline.json": read_chrome}[file.name](file)

    return run


def test_ranks_are_merged_on_one_clock(tmp_path, exported):
    training(rank=0, world=2, steps=1, start=500).write(tmp_path / "job" / "a.json")
    training(rank=1, world=2, steps=1, base_ns=BASE_NS + 300_000).write(tmp_path / "job" / "b.json")
    timeline = exported(tmp_path / "job")

    assert timeline.start_ns == BASE_NS + 300_000
    assert sorted(row for row in timeline.slices if row[2] in ("gemm", "Step 5", "forward")) == [
        ("Rank 0: Host", "Thread 100", "forward", 300_000, 500_000),
        ("Rank 0: NVIDIA H200 0", "Steps", "Step 5", 200_000, 1_200_000),
        ("Rank 0: NVIDIA H200 0", "Stream 7", "gemm", 350_000, 440_000),
        ("Rank 1: Host", "Thread 100", "forward", 100_000, 300_000),
        ("Rank 1: NVIDIA H200 0", "Steps", "Step 5", 0, 1_000_000),
        ("Rank 1: NVIDIA H200 0", "Stream 7", "gemm", 150_000, 240_000),
    ]
    assert (140_000, 150_000) in timeline.flows
    assert ("Rank 1: NVIDIA H200 0", "Memory allocated, framework (bytes)", 170_000, 3 * GIB) in timeline.counters
    assert (
        timeline.arguments["gemm"].items() >= {"type": "aten::mm", "scope": "forward/Linear_0", "flops": 65536}.items()
    )


@pytest.mark.parametrize(
    ("host", "skew_us", "left_us"),
    [("node1", 70_000, 0), ("node1", -70_000, 0), ("node1", 200, 200), ("node0", 70_000, 70_000)],
)
def test_another_hosts_clock_is_corrected_when_it_cannot_be_right(tmp_path, exported, host, skew_us, left_us):
    training(rank=0, world=2).write(tmp_path / "job" / "a.json")
    training(rank=1, world=2, host=host, base_ns=BASE_NS + skew_us * 1000).write(tmp_path / "job" / "b.json")
    ends = [row[4] for row in sorted(exported(tmp_path / "job").slices) if row[2] == "Step 5"]
    assert ends[1] - ends[0] == left_us * 1000


def assert_holds_the_model(timeline, path):
    rows = query(
        path, "SELECT t.name AS track, s.name, start_ps, end_ps FROM slices s JOIN tracks t ON t.id = track_id"
    )
    shown = [row[1:] for row in timeline.slices if row[1] != "Steps" or not row[2].startswith("Step ")]
    shift = min(row[2] for row in shown) - min(row[2] // 1000 for row in rows)
    assert Counter(shown) == Counter(
        (t, n or "", start // 1000 + shift, end // 1000 + shift) for t, n, start, end in rows
    )
    assert [(len(timeline.flows),)] == query(path, "SELECT count(*) FROM flows")
    assert all(len(flow) == 2 for flow in timeline.flows)


def test_ascend(tmp_path, exported):
    path = torch_job().write(tmp_path / "raw_ascend_pt")
    assert_holds_the_model(exported(path), path)


def test_serving(tmp_path, exported):
    generate("simulate_serving.py", "--scenario", "vllm", "--out", tmp_path / "served", "--requests", 12)
    assert_holds_the_model(exported(tmp_path / "served"), tmp_path / "served")


@pytest.mark.parametrize(
    "name", ["xplane/own-h200-jax-train", "xplane/tpu-vllm-pallas-json-only", "pytorch/own-h200-train-stacks"]
)
def test_real_captures(corpus, exported, name):
    assert_holds_the_model(exported(corpus / name), corpus / name)


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=60))
def test_slices_that_overlap_in_any_way(tmp_path, exported, spans):
    events = [
        {"ph": "X", "name": str(i), "tid": 1, "ts": start, "dur": length} for i, (start, length) in enumerate(spans)
    ]
    (tmp_path / "in.json").write_text(json.dumps(events))
    first = min(start for start, _ in spans)
    assert sorted(row[2:] for row in exported(tmp_path / "in.json").slices) == sorted(
        (str(i), (start - first) * 1000, (start + length - first) * 1000) for i, (start, length) in enumerate(spans)
    )


def test_same_bytes_at_any_thread_count(tmp_path):
    path = training(steps=400).write(tmp_path / "in" / "t.json")
    one, many = (export(path, "--format", "perfetto", "chrome", "--threads", count) for count in (1, 4))
    for name in ("timeline.pftrace", "timeline.json"):
        assert (one / name).read_bytes() == (many / name).read_bytes()


def test_where_it_is_written(tmp_path):
    path = training().write(tmp_path / "in" / "t.json")
    for flags, wanted in (([], "timeline.pftrace"), (["-o", "out/job.pftrace"], "out/job.pftrace")):
        (file,) = as_json("export", path, "--format", "perfetto", *flags)["captures"][0]["files"]
        assert (tmp_path / wanted).samefile(file["path"])

    before = path.read_bytes()
    assert "is being read" in anyprof("export", path, "--format", "chrome", "-o", path, code=3).stderr
    assert "--format perfetto" in anyprof("export", path, code=4).stderr
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]
