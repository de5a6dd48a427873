"""The timeline's own rules: thinning, reach, the protobuf form, and formats that XProf does not read."""

import json
import random
from bisect import bisect_left
from collections import Counter
from itertools import accumulate
from pathlib import Path

import pytest
import zstandard

from hlo_proto import field, fields, message, values
from support.program import generate, query
from support.server import put_run, serve
from xplane_cases import write_run
from xspace import US, Plane, space

BURSTS, PER_BURST, PERIOD = 130, 4000, 10**10


@pytest.fixture(scope="module")
def large():
    """520,000 events on two threads, in bursts. Some nest, some overlap on the first thread, and a few are long."""
    rng, burst, at = random.Random(1), [], 0
    while len(burst) < PER_BURST:
        length = rng.randrange(20 * US, 200 * US) if rng.random() < 0.002 else rng.randrange(US // 2)
        burst += [(at, length, 1), (at + 1, length // 3, 2), (at + length // 2, length, 3)][: rng.choice([1, 2, 3])]
        at += length + rng.randrange(US)

    bursts = [burst, [(start, length, kind) for start, length, kind in burst if kind != 3]]
    bursts[1] += [(at + US * index, US // 2, 3) for index in range(len(burst) - len(bursts[1]))]
    events = [
        b"".join(field(4, message({1: kind, 2: start, 3: length})) for start, length, kind in one) for one in bursts
    ]
    lines = [message({1: 1 + n % 2, 2: "thread", 3: n * PERIOD // 1000}) + events[n % 2] for n in range(BURSTS)]
    kinds = [message({1: kind, 2: field(2, f"kind {kind}")}) for kind in (1, 2, 3)]
    truth = [
        (1 + n % 2, n * PERIOD + start, length, f"kind {kind}")
        for n in range(BURSTS)
        for start, length, kind in bursts[n % 2]
    ]
    return field(1, message({2: "/host:CPU", 3: lines, 4: kinds})), truth


def timeline(server, **query):
    return server.json("data", **{"run": "run", "host": "vm", "tag": "trace_viewer@"} | query)


def slices(trace):
    return [
        (e["tid"], round(e["ts"] * US), round(e["dur"] * US), e["name"]) for e in trace["traceEvents"] if e["ph"] == "X"
    ]


def within(truth, start, end):
    return [(tid, at, max(length, 1), name) for tid, at, length, name in truth if at <= end and at + length >= start]


@pytest.mark.parametrize(("start_ms", "end_ms", "resolution"), [(0, 1300, 300), (250, 500, 4000), (20.125, 21.5, 100)])
def test_thinning_keeps_long_events_and_busy_stretches(large, start_ms, end_ms, resolution):
    put_run("run", vm=large[0])
    with serve() as server:
        shown = slices(timeline(server, start_time_ms=start_ms, end_time_ms=end_ms, resolution=resolution))

    visible, step = within(large[1], start_ms * 1e9, end_ms * 1e9), (end_ms - start_ms) * 1e9 / resolution
    assert {event for event in visible if event[2] > step} <= set(shown) <= set(visible)
    assert len(shown) < len(visible) / 3

    for thread in {event[0] for event in visible}:
        spans = sorted((at, at + length) for tid, at, length, _ in shown if tid == thread)
        reach = list(accumulate((end for _, end in spans), max))
        for tid, at, length, _ in visible:
            assert tid != thread or reach[bisect_left(spans, (at + 1,)) - 1] + 2 * step >= at + length


def test_every_event_is_in_reach(large):
    put_run("run", vm=large[0])
    with serve() as server:
        assert Counter(slices(timeline(server, start_time_ms=30, end_time_ms=35, resolution=0))) == Counter(
            within(large[1], 30e9, 35e9)
        )
        for tid, at, length, name in random.Random(2).sample(large[1], 40):
            event = (tid, at, max(length, 1), name)
            assert event in slices(timeline(server, start_time_ms=(at - 1000) / 1e9, end_time_ms=(at + 1000) / 1e9))
            assert slices(timeline(server, event_name=name, start_time_ms=at / 1e9, duration_ms=event[2] / 1e9)) == [
                event
            ]

        found = slices(timeline(server, search_prefix="kind 3"))
        assert len(found) == sum(event[3] == "kind 3" for event in large[1])


def three_events():
    host = Plane("/host:CPU")
    for index in range(3):
        host.add("main", f"e{index}", (1 + 2 * index) * 10**9, 10**9)
    put_run("run", vm=space(host))


@pytest.mark.parametrize(
    ("start", "end", "names"),
    [
        ("3.5", "2", "e1"),
        ("3.5", "0", "e1"),
        ("0", "0", "e0 e1 e2"),
        ("-4", "3", "e0 e1"),
        ("nan", "inf", "e0 e1 e2"),
        ("0x3", " 4.5 ", "e1"),
        ("9", "10", ""),
    ],
)
def test_the_window(start, end, names):
    three_events()
    with serve() as server:
        assert [event[3] for event in slices(timeline(server, start_time_ms=start, end_time_ms=end))] == names.split()


def test_the_id_tells_twins_apart():
    host = Plane("/host:CPU")
    for index in range(4):
        host.add(f"thread {index // 2}", "twin", US, US, index=index)
    put_run("run", vm=space(host))

    with serve() as server:
        ids = [event["args"]["uid"] for event in timeline(server)["traceEvents"] if event["ph"] == "X"]
        asked = [
            timeline(server, event_name="twin", start_time_ms=0.001, duration_ms=0.001, unique_id=uid) for uid in ids
        ]
    assert [trace["traceEvents"][-1]["args"]["index"] for trace in asked] == [0, 1, 2, 3]


def numbers(packed):
    found, value, shift = [], 0, 0
    for byte in b"".join(packed):
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            found, value, shift = [*found, value], 0, 0
    return found


def as_dict(data):
    return {number: value for number, value, _ in fields(data)}


@pytest.mark.parametrize(
    "options", [{"full_dma": "true"}, {"search_prefix": "fusion"}, {"start_time_ms": 13, "end_time_ms": 26}]
)
def test_protobuf_says_what_json_does(options):
    write_run("tpu_steps", Path("logs/plugins/profile/run"))
    with serve() as server:
        events = timeline(server, **options)["traceEvents"]
        reply = server.get("data", run="run", host="vm", tag="trace_viewer@", format="pb", **options)

    proto = zstandard.decompress(reply.body)
    strings, decoded = [text.decode() for text in values(proto, 5)], Counter()
    for kind, phase in ((1, "X"), (2, "C"), (3, "b")):
        for series in values(proto, kind):
            head, starts = as_dict(values(series, 1)[0]), list(accumulate(numbers(values(series, 2))))
            names = numbers(values(series, 4)) or [head[3]] * len(starts)
            lengths = numbers(values(series, 3)) if phase == "X" else [0] * len(starts)
            for start, length, name, facts in zip(starts, lengths, names, values(series, 5), strict=True):
                decoded[phase, head[1], head.get(2), strings[name], start, length, as_dict(facts).get(3, 0)] += 1

    wanted = Counter()
    for event in (event for event in events if event["ph"] in "XCb"):
        for start in [entry[0] for entry in event["entries"]] if event["ph"] == "C" else [event["ts"]]:
            place, group = (event["ph"], event["pid"], event.get("tid")), event.get("args", {}).get("group_id", 0)
            wanted[*place, event["name"], round(start * US), round(event.get("dur", 0) * US), group] += 1
    assert decoded == wanted and wanted

    processes = [as_dict(process) for process in values(values(proto, 4)[0], 1)]
    named = [(event["pid"], event["args"]["name"]) for event in events if event["name"] == "process_name"]
    assert [(process[2], process[1].decode()) for process in processes] == named


def test_an_ascend_capture_has_a_timeline_too():
    generate("synth_msprof.py", "logs/PROF_1", "--iterations", "3")
    with serve() as server:
        trace = timeline(server, run="PROF_1", host="")
        rows = query("logs", "SELECT name, max(dur_ps, 1) FROM slices")
        assert Counter((name, length) for _, _, length, name in slices(trace)) == Counter(rows) and rows

        kernel = next(event for event in trace["traceEvents"] if event.get("flow_in") and event["pid"] % 1000 < 500)
        assert any(event.get("flow_out") and event["bind_id"] == kernel["bind_id"] for event in trace["traceEvents"])
        place = {
            "event_name": kernel["name"],
            "start_time_ms": kernel["ts"] / 1000,
            "duration_ms": kernel["dur"] / 1000,
        }
        (kind,) = {kind for (kind,) in query("logs", f"SELECT kind FROM ops WHERE name = '{kernel['name']}'")}
        assert timeline(server, run="PROF_1", host="", **place)["traceEvents"][-1]["args"]["category"] == kind


def test_names_stay_text():
    host, name = Plane("/host:CPU"), '"}]\\\n</script>\0'
    host.add(name, name, US, US, **{name: name})
    host.add("_counters_", name, US, 0, **{name: 1.5})
    put_run("run", vm=space(host).replace(b"</script>", b"</scr\xffpt>"))

    with serve() as server:
        for options in ({"tag": "trace_viewer"}, {"search_prefix": '"', "search_metadata": "true"}):
            (event,) = (event for event in timeline(server, **options)["traceEvents"] if event.get("ph") == "X")
            assert json.dumps(event).count(json.dumps(name.replace("i", "\ufffd"))) == 3
