"""Damaged, circular, deep and hostile modules are refused or shown as text, and never followed."""

import json
import os
import random
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from hlo_cases import ADD, SCALAR, SQUARE, programs, simple
from hlo_proto import (
    computation,
    field,
    fields,
    gpu_plane,
    instruction_names,
    message,
    module,
    module_plane,
    profile,
    shape,
    tuple_shape,
)
from hlo_proto import instruction as op
from support.damage import corrupt
from support.program import ROOT, anyprof
from support.server import served_reply

GOOD = simple("good", op(2, "n", "negate", [1], result=SQUARE))


@pytest.fixture
def run_of(tmp_path):
    def write(*protos, idle=()):
        (tmp_path / "vm.xplane.pb").write_bytes(profile(protos, idle))
        return tmp_path

    return write


def nested_calls(depth, width=1):
    """Each computation calls the one before it `width` times."""
    layers = [computation(1, "c1", op(1, "p1", "parameter"), op(2, "n", "negate", [1]))]
    for i in range(2, depth + 1):
        calls = [op(2 + j, f"call{i}.{j}", "call", [1 + j], [i - 1]) for j in range(width)]
        layers.append(computation(i, f"c{i}", op(1, f"p{i}", "parameter"), *calls))
    return module("bad", *layers)


def nested_tuples(depth):
    result = SCALAR
    for _ in range(depth):
        result = tuple_shape(result)
    return simple("bad", op(2, "t", "tuple", result=result))


def bad(*instructions, **rest):
    return simple("bad", *instructions, **rest)


REFUSED = {
    "does not come before it": [
        bad(op(2, "a", "negate", [3]), op(3, "b", "negate", [2])),
        bad(op(2, "a", "negate", [2])),
        bad(op(2, "a", "negate", [1], more=field(37, 3)), op(3, "b", "negate", [2])),
        bad(op(2, "a", "call", [1], [99])),
        bad(op(2, "a", "call", [1], [5]), callees=[computation(5, "f", op(1, "back", "call", [], [99]))]),
    ],
    "nests its calls too deeply": [nested_calls(5000)],
    "wrong number of operands": [bad(op(2, "a", "dot", [1]))],
    "wrong number of computations": [bad(op(2, "a", "while", [1], [1]), callees=[ADD])],
    "unknown opcode: frobnicate": [bad(op(2, "a", "frobnicate", [1]))],
    "has no id of its own": [bad(op(1, "a", "negate", [1]))],
    "has no name of its own": [bad(op(2, "p", "negate", [1]))],
    "no parameter number of its own": [
        bad(op(2, "q", "parameter")),
        bad(op(2, "q", "parameter", more=field(9, 2**40))),
    ],
    "invalid shape": [bad(op(2, "a", "iota", result=shape("f32", *dims))) for dims in ([-4], [2**40, 2**40])],
    "does not fill its shape": [bad(op(2, "a", "constant", more=field(8, field(1, shape("f32", 2**40)))))],
    "does not suit its opcode": [
        bad(op(2, "a", "fusion", [1], [1], more=field(11, "kLoop")), callees=[ADD]),
        bad(op(2, "a", "async-done", [1])),
    ],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_module_that_makes_no_sense_is_left_out(run_of, cause):
    for proto in REFUSED[cause]:
        run = run_of(GOOD, idle=[proto])
        error = json.loads(anyprof("get_hlo_module_content", run, "--module_name=bad(2)", code=4).stdout)["error"]
        assert "vm.xplane.pb" in error and "bad(2)" in error and cause in error

        result = anyprof("get_hlo_stats", run)
        assert cause in " ".join(result.stderr.split())
        assert {row["op_name"]: row["category"] for row in json.loads(result.stdout)}["n"] == "non-fusion elementwise"


def test_deep_shapes_stop_where_protobuf_does(run_of):
    assert "(" * 90 in anyprof("get_hlo_module_content", run_of(nested_tuples(90))).stdout
    result = anyprof("list_hlo_modules", run_of(GOOD, idle=[nested_tuples(3000)]), code=6)
    assert result.stdout == "Found 1 HLO modules:\n0. good(1)\n" and "nested too deeply" in result.stderr


def test_a_shared_computation_is_costed_and_drawn_once(run_of):
    run = run_of(nested_calls(40, width=2))
    rows = json.loads(served_reply(run, "data?tag=hlo_stats").text)
    columns = [column["id"] for column in rows["cols"]]
    rates = {
        row["c"][columns.index("hlo_op_name")]["v"]: row["c"][columns.index("model_flop_rate")] for row in rows["rows"]
    }
    assert rates["call40.1"]["v"] == pytest.approx(rates["n"]["v"] * 2**38)

    dot = anyprof("get_graph_viewer", run, "--output_type=graph", "--node_name=c40").stdout
    assert dot.count("subgraph ") == 39


def test_a_long_chain_needs_no_deep_stack(run_of):
    count = 60_000
    run = run_of(GOOD, idle=[simple("a", *(op(i, f"n.{i}", "negate", [i - 1]) for i in range(2, count + 1)))])
    assert anyprof("get_hlo_module_content", run, "--max_lines=-1").stdout.count("negate(") == count - 1
    assert "[dist=3]" in anyprof("get_hlo_neighborhood", run, "n.500", 3).stdout


def test_a_neighborhood_that_indents_without_end_is_refused(run_of):
    chain = simple("a", *(op(i, f"n.{i}", "negate", [i - 1]) for i in range(2, 20_000)))
    assert "--radius" in anyprof("get_hlo_neighborhood", run_of(GOOD, idle=[chain]), "p", 10**9, code=4).stdout


def test_circular_stack_frames_are_dropped(run_of):
    frames = [message({1: 1, 2: 2}), message({1: 1, 2: 1}), message({1: 1})]
    index = message({1: "m.py", 2: "f", 3: message({1: 1, 2: 1, 3: 7}), 4: frames})
    steps = [op(i + 1, f"n{i}", "negate", [i], more=field(7, message({2: "x", 15: i}))) for i in (1, 2, 3, 4)]
    text = anyprof("get_graph_viewer", run_of(simple("m", *steps, more=field(17, index))), "--sources").stdout
    assert re.findall(r"(n\d) = .*stack_frame_id=(\d)", text) == [("n3", "1")]


def test_text_far_larger_than_its_proto_is_refused(run_of):
    steps = [op(i, f"n{i}", "negate", [1], more=field(99, field(2, 0))) for i in range(2, 4000)]
    run = run_of(GOOD, idle=[bad(*steps, more=field(22, "x" * 100_000))])
    assert "out of all proportion" in anyprof("get_hlo_module_content", run, code=4).stdout

    empty = shape("f32", 2**30, 2**30, 0)
    run = run_of(bad(op(2, "c", "constant", result=empty, more=field(8, field(1, empty)))))
    assert len(anyprof("get_hlo_module_content", run).stdout) < 100_000


def heap_module(*events, name="n"):
    buffers = [message({1: i, 2: 2**20, 3: field(4, 2)}) for i in (1, 2)]
    allocation = message({2: 2**21, 9: [message({1: i, 2: (i - 1) << 20, 3: 2**20}) for i in (1, 2)]})
    trace = field(1, [message({1: kind, 2: buffer, 5: owner}) for kind, buffer, owner in events])
    return simple("heap", op(2, name, "negate", [1]), buffers=message({1: buffers, 3: allocation, 4: trace}))


def test_a_heap_that_contradicts_itself_is_left_out(run_of):
    twice = heap_module((0, 1, 0), (1, 1, 0), (1, 1, 0))
    circular = heap_module((0, 1, 0), (2, 2, 1), (2, 1, 2), (1, 1, 0), (1, 2, 0))
    result = anyprof("get_peak_allocations", run_of(twice, circular))
    assert "freed twice" in result.stderr
    assert json.loads(result.stdout)["modules"] == [
        {"module_name": "heap(2)", "total_hbm_mib": 2, "top_buffers": [{"instruction": "n", "size_mib": 1.0}]}
    ]


# ---- Names stay text ----

HOSTILE = '</script><!-- `${alert(1)}` "] evil [x=" </SCRIPT><b>&\x1b[2J\\'


def hostile_module():
    index = message({1: HOSTILE, 2: HOSTILE, 3: message({1: 1, 2: 1, 3: 7}), 4: field(1, 1)})
    more = message(
        {
            7: message({1: HOSTILE, 2: HOSTILE, 3: HOSTILE, 4: 1, 15: 1, 16: HOSTILE}),
            28: HOSTILE,
            43: '{"a":"</script>`<b>\x1b"}',
            68: field(1, message({1: HOSTILE, 2: HOSTILE})),
        }
    )
    last = op(3, "last", "negate", [2], more=field(7, field(2, HOSTILE)))
    return simple(HOSTILE, op(2, HOSTILE, "custom-call", [1], more=more), last, more=field(17, index))


def dot_tokens(dot):
    """Splits DOT as Graphviz does, into the text outside strings and labels, the strings, and the labels."""
    outside, strings, labels = "", [], []
    while found := re.search(r'["<]', dot):
        outside, dot = outside + dot[: found.start()], dot[found.start() :]
        if found[0] == '"':
            end = re.match(r'(?s)"(\\.|[^"\\])*"', dot).end()
        else:
            depths = (
                mark for mark in re.finditer(">", dot) if dot.count("<", 0, mark.end()) == dot.count(">", 0, mark.end())
            )
            end = next(depths).end()
        (strings if found[0] == '"' else labels).append(dot[1 : end - 1])
        dot = dot[end:]
    return outside + dot, strings, labels


def script_of(page):
    """The template literal in the page's last script, as a browser would find it."""
    scripts = []

    class Parser(HTMLParser):
        def handle_data(self, data):
            if self.lasttag == "script" and data.strip():
                scripts.append(data)

    Parser().feed(page)
    (script,) = scripts
    assert "<!--" not in script and page.lower().count("</script") == 2
    _, literal, after = script.split("`")
    assert "${" not in literal and "renderSVGElement" in after
    return literal


def test_names_stay_text_in_dot_and_html(run_of):
    run = run_of(hostile_module())
    flags = ["--output_type=graph", "--node_name=main", "--sources"]
    dot = anyprof("get_graph_viewer", run, *flags).stdout
    page = anyprof("get_graph_viewer", run, *flags, "--format=html").stdout

    for text in (dot, script_of(page)):
        outside, strings, labels = dot_tokens(text)
        assert "evil" not in outside and "\x1b" not in text
        assert len(re.findall(r"(?m)^\d+ \[label=", outside)) == 3 and any("alert(1)" in item for item in strings)

        trees = [ElementTree.fromstring(f"<label>{label}</label>") for label in labels]
        assert {node.tag for tree in trees for node in tree.iter()} == {"label", "b", "br"}
        assert any("</script><!-- `${alert(1)}`" in "".join(tree.itertext()) for tree in trees)


def test_a_page_holds_ordinary_dot_unchanged(run_of):
    run = run_of(simple("m", op(2, "c", "custom-call", [1], more=message({28: "a$b", 7: field(2, r"C:\new {x} $y")}))))
    request = "data?tag=graph_viewer&type=graph&node_name=c&format="
    assert script_of(served_reply(run, request + "html").text) == served_reply(run, request + "dot").text


def test_names_stay_text_in_the_timeline(run_of):
    run = run_of(heap_module((0, 1, 0), (1, 1, 0), name=HOSTILE))
    page = served_reply(run, "data?tag=memory_viewer&program_id=1&view_memory_allocation_timeline=true").text
    outside, strings, labels = dot_tokens(script_of(page))
    assert "evil" not in outside and not labels and sum("evil" in item for item in strings) == 2


def test_names_stay_in_their_markdown_cell(run_of):
    run = run_of(heap_module((0, 1, 0), (1, 1, 0), name="a`|<b>\n"))
    text = anyprof("get_peak_allocations", run, "--output_format=markdown").stdout
    assert re.findall(r"(?m)^\| `(a[^`|]*)` \| 1.00 \|$", text) == [r"a\140\174<b>\012"]


@pytest.mark.parametrize("command", ["list_hlo_modules", "get_graph_viewer --sources", "get_hlo_neighborhood last"])
def test_names_cannot_drive_a_terminal(run_of, command):
    name, *flags = command.split()
    text = anyprof(name, run_of(hostile_module()), *flags).stdout
    assert "\\033[2J" in text and "\x1b" not in text


# ---- Seeded corruption ----

OPCODES = re.findall(rb'X\(\w+, "(.+?)"', (ROOT / "src/import/hlo/opcodes.h").read_bytes())
QUERIES = [
    "graph_viewer&type=long_txt&show_metadata=true",
    "graph_viewer&type=graph&show_metadata=true&graph_width=99",
    "graph_viewer&type=pbtxt",
    "memory_viewer",
    "memory_viewer&view_memory_allocation_timeline=1",
    "hlo_stats",
]


def mutated(data, rng):
    """Changes, drops or repeats one field somewhere inside a message, and leaves the wire format whole."""
    try:
        parts = fields(data)
    except (IndexError, KeyError):
        parts = []
    if not parts or b"".join(raw for _, _, raw in parts) != data or any(number == 0 for number, _, _ in parts):
        return bytes(rng.choice([byte, byte, 0, 1, 127]) for byte in data) if rng.random() < 0.5 else data

    (at,) = rng.choices(range(len(parts)), [len(raw) ** 0.6 for _, _, raw in parts])
    number, value, raw = parts[at]
    if rng.random() < 0.04:
        changed = raw * rng.choice([0, 2])
    elif isinstance(value, int):
        changed = field(number, rng.choice([0, 1, 2, value + 1, value - 1, -1, 2**31, 2**62, -(2**63)]))
    else:
        changed = field(number, rng.choice(OPCODES) if value in OPCODES else mutated(value, rng))
    return b"".join(changed if i == at else part[2] for i, part in enumerate(parts))


def test_corrupt_modules_never_crash(tmp_path):
    """Random bytes mostly stop at the check of the wire format, so most rounds change whole fields instead."""
    protos = [proto for proto in programs() if len(proto) < 30_000]
    rounds, printed = int(os.environ.get("ANYPROF_FUZZ_ROUNDS", 60)), 0

    for seed in range(rounds):
        rng = random.Random(seed)
        damaged = proto = rng.choice(protos)
        for _ in range(rng.choice([1, 2, 4])):
            damaged = mutated(damaged, rng) if seed % 8 else bytes(corrupt(damaged, rng))

        names = instruction_names(proto)
        kernels = gpu_plane([(1, "m", name) for name in names])
        (tmp_path / "vm.xplane.pb").write_bytes(kernels + module_plane({1: ("m", damaged)}))
        for query in QUERIES:
            reply = served_reply(tmp_path, f"data?program_id=1&node_name={names[-1]}&tag={query}")
            assert reply.status in (200, 404, 500), (seed, query, reply.text)
            printed += "long_txt" in query and reply.status == 200
        anyprof("get_hlo_neighborhood", tmp_path, names[-1], 9, code=(0, 4, 6))
        anyprof("get_peak_allocations", tmp_path, "--min_size_mib=0", code=(0, 4, 6))
    assert printed > rounds / 5
