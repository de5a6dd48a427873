"""What a shell sees: links under the vendors' names, completions and the manual page."""

import json
import os
import pty
import re
import select
import subprocess

import pytest

from served_profiles import gpu_profile
from support.program import PROGRAM, anyprof, as_json
from support.server import put_run
from support.tools import tool


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}")


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, capture_output=True, **options).stdout


def commands():
    text = anyprof("--help").stdout.split("Options of every command")[0]
    return re.findall(r"^  (?:anyprof )?(?!anyprof)([a-z_]+)\b", text, re.M)


@pytest.mark.parametrize("name", ["xprof", "xprof-rs"])
def test_a_link_takes_xprofs_arguments(name, tmp_path):
    put_run("one", host=gpu_profile(["add"]))
    (tmp_path / name).symlink_to(PROGRAM)
    assert output(tmp_path / name, "get_hosts", "one", "--logdir=logs") == anyprof("get_hosts", "logs").stdout

    with subprocess.Popen([tmp_path / name, "logs", "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        announced = server.stdout.readline()
        server.kill()
    assert json.loads(announced)["port"] > 0


def offered_by_bash(line):
    words = line.replace("=", " = ").split(" ")
    script = f"""source <(anyprof completion bash); COMP_LINE=$1 COMP_POINT=${{#1}} COMP_CWORD={len(words) - 1}
                 _anyprof anyprof "$2"; printf '%s\\n' "${{COMPREPLY[@]}}" """
    return output("bash", "-c", script, "bash", line, words[-1]).split()


def offered_by_fish(line):
    lines = output(tool("fish"), "--no-config", "-c", "anyprof completion fish | source; complete -C $argv[1]", line)
    return [offer.split("\t")[0].split("=")[-1] for offer in lines.splitlines() if offer != "config/"]


@pytest.mark.parametrize("offered", [offered_by_bash, offered_by_fish])
@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("anyprof expo", ["export", "export_json"]),
        ("anyprof ca", {"cache", "captures"}),
        ("anyprof export x --slice-r", ["--slice-rows"]),
        ("anyprof  --threads 2  sql --cs", ["--csv"]),
        ("anyprof check x --lang ", ["en", "zh"]),
        ("anyprof check x --lang=z", ["zh"]),
        ("anyprof get_kernel_stats x --include_s", ["--include_summary"]),
    ],
)
def test_completion(offered, line, offers, tmp_path):
    if isinstance(offers, set):
        (tmp_path / "captures").touch()
        assert offers <= set(offered(line))
    else:
        assert sorted(offered(line)) == offers


def test_completion_in_zsh(tmp_path):
    """zsh completes only in its line editor, so this types into one."""
    (tmp_path / "_anyprof").write_text(anyprof("completion", "zsh").stdout)
    (tmp_path / "unique-file").touch()
    setup = f"fpath=({tmp_path} $fpath); autoload compinit; compinit -u -D; bindkey -e; PS1=READY"
    (tmp_path / ".zshrc").write_text(setup + "; zstyle ':completion:*' insert-tab false")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen([tool("zsh"), "-d", "-i"], env=os.environ | {"ZDOTDIR": str(tmp_path)}, **streams)

    def read_until(text, screen=b""):
        while text not in screen:
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 4096)

    try:
        read_until(b"READY")
        os.write(ours, b"anyprof expo\t uniq\t--form\tj\t --log-level=wa\t")
        os.write(ours, b"\x01echo \x05 >typed; echo FINI''SHED\n")
        read_until(b"FINISHED")
    finally:
        shell.kill()
        shell.wait()
    assert (tmp_path / "typed").read_text() == "anyprof export unique-file --format json --log-level=warning\n"


def test_every_command_is_offered():
    offers = anyprof("completion", "--line=anyprof ").stdout.splitlines()
    assert len(offers) > 20 and [offer.split("\t")[0] for offer in offers] == commands()
    assert "bash, zsh or fish" in as_json("completion", "tcsh", code=2)["error"]["message"]


def test_the_manual_has_all_that_help_has():
    page = anyprof("manual").stdout
    problems = subprocess.run([tool("mandoc"), "-Tlint", "-Wwarning"], input=page, text=True, capture_output=True)
    assert [line for line in problems.stdout.splitlines() if "date" not in line] == []

    text = re.sub(".\b", "", output(tool("mandoc"), "-Tascii", "-Owidth=1000", input=page))
    for command in commands():
        section = " ".join(text.split())
        for line in anyprof(command, "--help").stdout.splitlines():
            if line not in ("Usage", "Examples") and "[OPTIONS]" not in line:
                assert " ".join(line.split()) in section
