"""Help, mistakes, exit codes and the terminal."""

import os
import re
import shlex

import pytest

from scenarios import SCENARIOS
from support.program import anyprof, as_json, generate, on_terminal

COMMANDS = ["report", "check", "export", "sql", "msprof"]


@pytest.fixture
def capture(tmp_path):
    return SCENARIOS["wraps"]().write(tmp_path / "c")


def test_version():
    assert re.fullmatch(r"anyprof \d+\.\d+\.\d+\n", anyprof("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(command):
    text = anyprof(command, "--help").stdout
    assert f"anyprof {command}" in anyprof("--help").stdout
    assert text == anyprof("help", command).stdout

    for example in text.split("Examples\n")[1].splitlines():
        anyprof(*shlex.split(example)[1:], code=(0, 3))


def test_no_flag_states_its_default_twice():
    lines = anyprof("manual").stdout.splitlines()
    assert any("(default:" in line for line in lines)
    assert [line for line in lines if line.count("(default:") > 1] == []


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "give a PATH or a command"),
        ("exprot c", 2, "did you mean 'export'?"),
        ("export c --fromat csv", 2, "did you mean --format?"),
        ("export", 2, "PATH"),
        ("export c c", 2, "'c'"),
        ("export c --threads", 2, "--threads"),
        ("export c --model-id 1", 2, "--iteration-id"),
        ("export c --format xml", 4, "xml"),
        ("export c --threads 0", 4, "--threads"),
        ("msprof --output=c", 2, "--export=on"),
        ("export nowhere", 3, "nowhere: cannot open it"),
        ("export c/host", 3, "give the folder that holds host"),
        ("export c -o c/host/info.json", 3, "info.json"),
    ],
)
def test_mistakes(capture, arguments, code, message):
    assert message in anyprof(*arguments.split(), code=code).stderr


def test_an_error_as_json():
    assert as_json("report", "nowhere", code=3)["error"]["code"] == 3


def test_log_level(capture):
    (capture / "device_0" / "data" / "dvpp.data.0.slice_0").write_bytes(bytes(96))
    assert "warning" in anyprof(capture).stderr
    assert anyprof(capture, "--log-level", "error").stderr == ""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_result_that_cannot_be_printed(capture):
    with open("/dev/full", "w") as full:
        assert "standard output" in anyprof(capture, stdout=full, code=1).stderr


def test_colour_only_on_a_terminal(capture, monkeypatch):
    assert "\x1b[1m" in on_terminal(capture)[1]
    assert "\x1b" not in anyprof(capture).stdout
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[1m" not in on_terminal(capture)[1]


def test_a_progress_bar_appears_only_on_a_terminal():
    generate("synth_msprof.py", "long", "--iterations", 30_000)
    code, screen = on_terminal("export", "long", "-o", "a", "--threads", 1)
    assert code == 0 and re.search(r"\r\w+ \[[#.]+\] +\d+%", screen)
    assert anyprof("export", "long", "-o", "b", "--threads", 1).stderr == ""


@pytest.mark.parametrize("name", ["capture", "diff"])
def test_a_folder_may_be_named_like_a_command(capture, name):
    report = anyprof(capture, "--top", "3").stdout
    os.rename(capture, name)
    assert anyprof(name, "--top", "3").stdout == report
    assert f"anyprof {name}" in anyprof(name, "--help").stdout
