"""HLO text, graphs, memory and costs equal XProf 2.23.2's. generators/record_hlo.py recorded its replies."""

import json
import lzma
import re
import shlex
from functools import cache

import pytest

from hlo_cases import REFERENCES, programs, write_run
from hlo_proto import values
from support.program import ROOT, anyprof
from support.server import served_reply
from support.xprof_compare import Reply, difference, meaning

RECORDED = json.loads(lzma.decompress((REFERENCES / "replies.json.xz").read_bytes()))


def ask(run, request):
    interface, rest = request.split(" ", 1)
    if interface == "http":
        return served_reply(run, rest)

    command, *flags = shlex.split(rest)
    result = anyprof(command, run, *flags, code=(0, 2, 3, 4, 6))
    if result.returncode == 6 and "is left out" in result.stderr:  # XProf leaves them out too, without a sign.
        return Reply(0, re.sub(r',\s*"partial": true', "", result.stdout))
    return Reply(result.returncode, result.stdout)


def differences(run, recorded, pattern):
    wanted = {request: reply for request, reply in recorded.items() if re.search(pattern, request)}
    assert wanted
    found = {
        request: difference(meaning(ask(run, request)), meaning(Reply(reply["status"], reply["text"])))
        for request, reply in wanted.items()
    }
    return {request: text for request, text in found.items() if text}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("hlo"))


@cache
def their_costs():
    return cost_rows(RECORDED["http data?tag=hlo_stats&host=vm"]["text"])


def cost_rows(text):
    """Every kernel takes the same time, so the order and the running total are left to chance."""
    table = json.loads(text)
    rows = [{col["id"]: cell["v"] for col, cell in zip(table["cols"], row["c"], strict=True)} for row in table["rows"]]
    unordered = {"rank": 0, "cumulative_total_self_time_percent": 0}
    return {(row["program_id"], row["hlo_op_name"]): row | unordered for row in rows}


def test_every_opcode_is_compared():
    known = set(re.findall(r'X\(\w+, "(.+?)"', (ROOT / "src/import/hlo/opcodes.h").read_text()))
    computations = [part for proto in programs() for part in values(values(proto, 1)[0], 3)]
    assert {values(item, 2)[0].decode() for part in computations for item in values(part, 2)} == known


@pytest.mark.parametrize("kind", ["short_txt", "long_txt", "pbtxt", "adj_nodes", "module_list"])
def test_text_is_equal_to_the_character(run, kind):
    wanted = {
        request: reply["text"] for request, reply in RECORDED.items() if request[:4] == "http" and kind in request
    }
    assert wanted
    for request, text in wanted.items():
        assert ask(run, request).text == text, request


@pytest.mark.parametrize("pattern", ["type=graph", "memory_space=", "^cli(?!.*(markdown|output_type=json))"])
def test_replies_mean_the_same(run, pattern):
    """XProf has no JSON view; test_xprof_tools.py checks ours."""
    assert differences(run, RECORDED, pattern) == {}


def test_markdown_has_the_same_rows(run):
    """XProf puts buffers of one size in any order."""
    (request,) = [request for request in RECORDED if "markdown" in request]
    assert sorted(ask(run, request).text.split("\n")) == sorted(RECORDED[request]["text"].split("\n"))


def test_timelines_have_the_same_rectangles(run):
    def rectangles(text):
        return re.findall(r'(?s)"\d+" \[tooltip=.*?\];', re.sub(r'color="#\w+"', "", text))

    wanted = {request: rectangles(reply["text"]) for request, reply in RECORDED.items() if "timeline=" in request}
    assert sum(map(len, wanted.values())) > 50
    for request, theirs in wanted.items():
        assert rectangles(ask(run, request).text) == theirs, request


def test_each_instruction_has_the_same_cost_category_and_source(run):
    assert len(their_costs()) > 2500
    assert difference(cost_rows(served_reply(run, "data?tag=hlo_stats").text), their_costs()) is None


def test_bitcast_convert_is_elementwise_only_between_equal_widths(run):
    for rows in (their_costs(), cost_rows(served_reply(run, "data?tag=hlo_stats").text)):
        categories = {
            name: row["category"] for (_, name), row in rows.items() if re.fullmatch(r"\w+_to_[usf]\d+", name)
        }
        assert {name for name, category in categories.items() if category == "non-fusion elementwise"} == {
            "s4_to_u4",
            "pred_to_u8",
            "f32_to_s32",
        }
        assert categories["s4_to_s8"] == categories["f32_to_f16"] == "bitcast-convert"


def test_the_id_is_the_number_that_ends_the_name(run):
    """The profile has no program_id stats, and its metadata ids start at 1000."""
    assert "fusions(16)" in RECORDED["http module_list?"]["text"].split(",")
    assert served_reply(run, "data?tag=graph_viewer&type=short_txt&program_id=16").text.startswith("HloModule fusions,")
    assert served_reply(run, "data?tag=graph_viewer&type=short_txt&program_id=1").text.startswith(
        "HloModule jit_element"
    )


@pytest.mark.parametrize("command", ["list_hlo_modules", "get_peak_allocations", "get_hlo_stats"])
def test_what_protobuf_rejects_is_left_out_as_damage(run, command):
    result = anyprof(command, run, *["--limit=0"] * (command != "list_hlo_modules"), code=6)
    causes = {"not_utf8": "op_name is not UTF-8", "cut_field": "window holds a broken", "cut_list": "dimensions ends"}
    for name, cause in causes.items():
        assert name not in result.stdout + RECORDED["http module_list?"]["text"]
        assert re.search(rf"{name}\S* is left out: byte \d+: {cause}", " ".join(result.stderr.split()))


def test_the_proto_comes_back_unchanged(run, tmp_path):
    with (tmp_path / "out").open("wb") as out:
        anyprof("get_graph_viewer", run, "--module_name=fusions(16)", "--output_type=pb", stdout=out)
    assert (tmp_path / "out").read_bytes() == programs()[15]


def test_a_node_alone_finds_its_module(run):
    reply = json.loads(served_reply(run, "data?tag=graph_viewer&type=adj_nodes&node_name=s4_to_u4").text)
    assert reply == {"consumer_names": [], "operand_names": ["s4.1"]}


def test_text_format_accepts_unknown_groups(run):
    request = "http data?tag=graph_viewer&module_name=unknown_fields(33)&type=pbtxt"
    assert 'opcode: "negate"' in RECORDED[request]["text"]
    assert ask(run, request).text == RECORDED[request]["text"]
