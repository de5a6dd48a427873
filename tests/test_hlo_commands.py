"""What the HLO commands do beyond XProf's recorded replies."""

import json
import re

import pytest

from hlo_cases import SQUARE, programs, simple, write_run
from hlo_proto import instruction as op
from hlo_proto import plane, profile, tuple_shape
from support.program import anyprof


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("hlo"))


def test_modules_beside_the_profile_are_read(tmp_path):
    (tmp_path / "vm.xplane.pb").write_bytes(plane("/host:CPU", [], {}))
    (tmp_path / "NO_MODULE.hlo_proto.pb").write_bytes(b"")
    assert anyprof("list_hlo_modules", tmp_path).stdout == "The run holds no HLO modules.\n"

    (tmp_path / "dumped(7).hlo_proto.pb").write_bytes(programs()[15])
    assert anyprof("list_hlo_modules", tmp_path).stdout == "Found 1 HLO modules:\n0. dumped(7)\n"
    assert anyprof("get_hlo_module_content", tmp_path).stdout.startswith("HloModule fusions,")


def test_each_host_adds_its_own_modules(tmp_path):
    shared, own = simple("shared"), simple("own", op(2, "only_here", "negate", [1], result=SQUARE))
    for host, protos in {"a": [shared], "b": [shared], "c": [shared, own]}.items():
        (tmp_path / f"{host}.xplane.pb").write_bytes(profile(protos))

    assert anyprof("list_hlo_modules", tmp_path).stdout == "Found 2 HLO modules:\n0. own(2)\n1. shared(1)\n"
    assert "only_here = " in anyprof("get_hlo_module_content", tmp_path, "--module_name=own(2)").stdout
    assert anyprof("get_hlo_module_content", tmp_path, "--module_name=shared(1)").stdout.startswith("HloModule shared,")


def test_a_run_without_modules_says_so(tmp_path):
    (tmp_path / "vm.xplane.pb").write_bytes(plane("/host:CPU", [], {}))
    for command in (["get_hlo_module_content"], ["get_hlo_text"], ["get_hlo_neighborhood", "x"]):
        assert anyprof(command[0], tmp_path, *command[1:]).stdout == "The run holds no HLO modules.\n"
    assert "no HLO modules" in anyprof("get_graph_viewer", tmp_path, code=3).stdout
    assert "no HLO modules" in anyprof("get_peak_allocations", tmp_path, code=4).stdout


def test_text_is_cut_only_beyond_the_limit(run):
    whole = anyprof("get_hlo_module_content", run, "--max_lines=-1").stdout
    lines = whole[:-1].splitlines()
    assert anyprof("get_hlo_module_content", run, f"--max_lines={len(lines)}").stdout == whole

    *kept, notice = anyprof("get_hlo_module_content", run, f"--max_lines={len(lines) - 1}").stdout.splitlines()
    assert kept == lines[:-1] and f"{len(lines) - 1} of {len(lines)} lines" in notice


def test_reading_writes_nothing_beside_the_profile(run):
    anyprof("get_peak_allocations", run, code=6)
    assert [path.name for path in run.iterdir()] == ["vm.xplane.pb"]


def test_text_is_saved_each_time(run, tmp_path):
    for _ in range(2):
        printed = anyprof("get_hlo_text", run, "--path=new/step.hlo").stdout
        assert printed.startswith("HloModule ") and (tmp_path / "new/step.hlo").read_text() + "\n" == printed
        (tmp_path / "new/step.hlo").unlink()


def test_an_unknown_name_brings_up_the_known_ones(run):
    assert "fusions(16)" in anyprof("get_hlo_module_content", run, "--module_name=fusions", code=6).stdout
    assert "v10, v11." in anyprof("get_hlo_neighborhood", run, "v1.7", "--module_name=fusions(16)").stdout


def test_a_neighborhood_has_every_operand_in_either_form(tmp_path):
    """XProf searches the text, and in the long form an /*index=N*/ hides an operand or a computation's name."""
    steps = [op(i, f"n{i}", "negate", [1], result=SQUARE) for i in range(2, 9)]
    whole = op(9, "all", "tuple", list(range(2, 9)), result=tuple_shape(*[SQUARE] * 7))
    (tmp_path / "vm.xplane.pb").write_bytes(profile([simple("m", *steps, whole)]))

    for flags in ([], ["--print_metadata"]):
        text = anyprof("get_hlo_neighborhood", tmp_path, "all", 1, *flags).stdout
        assert re.findall(r"\[dist=1] \[main] %?(\w+)", text) == [f"n{i}" for i in range(2, 9)]


def test_sources_add_the_metadata(run):
    flags = ["--module_name=oddities(17)", "--output_type=long_txt"]
    assert 'source_file="m.py" source_line=3' in anyprof("get_graph_viewer", run, *flags, "--sources").stdout
    assert "source_file" not in anyprof("get_graph_viewer", run, *flags).stdout


@pytest.mark.parametrize("command", ["get_llo_analysis", "get_llo_debug_string"])
def test_low_level_operations_are_not_available(run, command):
    reply = json.loads(anyprof(command, run).stdout)
    assert list(reply) == ["status", "reason", "error", "remediation"]
    assert (reply["status"], reply["reason"]) == ("UNAVAILABLE", "LLO_DATA_ABSENT")
    assert json.loads(anyprof(command, "missing", code=3).stdout)["reason"] == "PATH_ERROR"


def test_numerical_parity_is_not_available():
    reply = json.loads(anyprof("verify_numerical_parity", "a.f", "b.g", "[2,3]", code=1).stdout)
    assert reply["reason"] == "INTERNAL_ERROR" and "not available" in reply["error"]
