"""Each way to install, tried outside the checkout; and the systems that releases are built for."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from served_profiles import gpu_profile
from support.program import PROGRAM, ROOT, as_json, generate
from support.server import put_run
from support.tools import tool

SHARED_FILES = [
    "man/man1/anyprof.1",
    "bash-completion/completions/anyprof",
    "zsh/site-functions/_anyprof",
    "fish/vendor_completions.d/anyprof.fish",
]
ZIG = [
    "env",
    f"ZIG_GLOBAL_CACHE_DIR={ROOT}/build/zig",
    f"ZIG_LOCAL_CACHE_DIR={ROOT}/build/zig",
    sys.executable,
    "-m",
    "ziglang",
]


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name not in ("ANYPROF", "PYTHONPATH")}
    result = subprocess.run(list(map(str, command)), text=True, capture_output=True, env=environment, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def try_installed(prefix):
    program = prefix / "bin" / "anyprof"
    generate("synth_msprof.py", "PROF_1", "--iterations", 3)
    put_run("one", host=gpu_profile(["add"]))
    assert json.loads(run(program, "report", "PROF_1", "--json")) == as_json("report", "PROF_1")
    run(program, "export", "PROF_1")
    assert list(Path("PROF_1").glob("mindstudio_profiler_output/op_summary_*.csv"))

    with subprocess.Popen([program, "serve", "logs", "--port=0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["url"]
            assert json.load(urllib.request.urlopen(address.replace("/?", "/runs?"))) == ["one"]
            assert b"<!doctype html" in urllib.request.urlopen(address).read().lower()
        finally:
            server.kill()

    assert all("anyprof" in (prefix / "share" / name).read_text() for name in SHARED_FILES)
    assert not any((prefix / "bin" / name).exists() for name in ("msprof", "xprof", "xprof-rs"))


def try_with_pip(prefix, *what):
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    run(sys.executable, "-m", "pip", "--python", prefix / "bin" / "python", "install", *what)
    try_installed(prefix)

    python = prefix / "bin" / "python"
    assert (prefix / "bin" / "anyprof").read_bytes()[:2] != b"#!"
    assert run(python, "-c", "import anyprof; print(anyprof.program())").strip() == str(prefix / "bin" / "anyprof")
    without_ray = subprocess.run([prefix / "bin" / "anyprof", "PROF_1", "--ray=auto"], text=True, capture_output=True)
    assert without_ray.returncode == 1 and "--ray needs Ray" in without_ray.stderr
    assert run(python, "-m", "anyprof", "--version") == run(PROGRAM, "--version")
    assert run(python, "-c", "import anyprof; print(len(anyprof.sql('PROF_1', 'SELECT * FROM steps')))") == "3\n"


def test_cmake_installs(tmp_path):
    run("cmake", "--install", PROGRAM.parent, "--prefix", tmp_path / "prefix")
    try_installed(tmp_path / "prefix")
    assert (tmp_path / "prefix/share/doc/anyprof/NOTICE").exists()


def test_the_release_workflow_is_sound():
    run(tool("actionlint"), *(ROOT / ".github" / "workflows").iterdir())
    assert '"profiling"' in run("cmake", "--list-presets", cwd=ROOT)


def linked_libraries():
    (names,) = re.findall(r"foreach\(library (.+)\)", (ROOT / "CMakeLists.txt").read_text())
    return {re.sub(r"(_.*|-8|dec|enc|common)$", "", name) for name in names.split()} | {"sqlite", "zlib", "xxhash"}


@pytest.mark.parametrize("name", ["NOTICE", ".github/prepare_release_build.sh"])
def test_no_linked_library_is_forgotten(name):
    assert [library for library in linked_libraries() if library not in (ROOT / name).read_text().lower()] == []


@pytest.mark.slow
def test_the_wheel(tmp_path):
    wheel = Path(run(ROOT / "dev", "wheel").splitlines()[-1])
    assert wheel.stat().st_size < 5_000_000
    assert sys.platform != "linux" or re.search(r"-py3-none-manylinux_2_\d+_", wheel.name)
    names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
    assert {"LICENSE", "NOTICE", "py.typed"} <= names and not any(".so" in name for name in names)

    try_with_pip(tmp_path / "environment", "--no-index", wheel)
    assert b".symtab" not in (tmp_path / "environment/bin/anyprof").read_bytes()


@pytest.mark.slow
def test_a_git_url(tmp_path):
    """Of the files as they are now. The wheel's test covers the optimiser, so this one spares it."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "clone" / name)
    for step in ("init", "add -A", "-c user.name=test -c user.email=test@localhost commit -m all"):
        run("git", *step.split(), cwd=tmp_path / "clone")

    try_with_pip(tmp_path / "environment", f"git+file://{tmp_path}/clone", "--config-settings=cmake.build-type=None")


@pytest.mark.slow
def test_pandas_takes_the_rows(monkeypatch):
    import pandas

    import anyprof

    monkeypatch.setenv("ANYPROF", str(PROGRAM))
    generate("synth_msprof.py", "PROF_1", "--iterations", 3)
    frame = pandas.DataFrame(anyprof.sql("PROF_1", "SELECT name, dur_ps FROM ops"))
    assert frame.dur_ps.dtype == "int64" and len(frame) == len(anyprof.sql("PROF_1", "SELECT 1 FROM ops")) > 0


@pytest.mark.slow
def test_every_source_compiles_for_macos(tmp_path):
    """With the libraries' headers of this system, apart from its C library's."""
    for pattern in ("sqlite3", "zlib", "zconf", "xxhash", "pcre2", "zstd", "brotli", "libdeflate", "event2", "nghttp2"):
        for header in Path("/usr/include").glob(pattern + "*"):
            (tmp_path / header.name).symlink_to(header)
    flags = "-target aarch64-macos.14.0 -c -O0 -g0 -Wall -Wextra -Werror -D_GNU_SOURCE -D_DARWIN_C_SOURCE"

    def compile_one(source):
        language = (
            ["cc", "-std=c17"] if source.suffix == ".c" else ["c++", "-std=c++17", "-Wno-nullability-completeness"]
        )
        places = ["-I", ROOT / "src", "-isystem", tmp_path, "-o", f"{hash(source)}.o".lstrip("-")]
        command = [*ZIG, *language, *flags.split(), '-DANYPROF_VERSION="0"', *places, source]
        return subprocess.run(command, text=True, capture_output=True).stderr

    sources = [path for path in (ROOT / "src").rglob("*.c*") if not path.stem.endswith("_linux")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert "".join(pool.map(compile_one, sources)) == ""
    assert len(list(tmp_path.glob("*.o"))) == len(sources) > 100


@pytest.mark.slow
def test_the_c_library_of_manylinux_2_28_has_all_that_is_called():
    def symbols(*arguments):
        return {
            line.split()[-1].split("@")[0] for line in run("nm", *arguments).splitlines() if line.startswith((" ", "0"))
        }

    libraries = [run("cc", f"-print-file-name={name}").strip() for name in ("libc.so.6", "libm.so.6")]
    called = symbols("-u", PROGRAM.parent / "libcore.a") & symbols("-D", "--defined-only", *libraries)
    called = [name for name in called if not name.startswith("_")]  # The headers choose the others.
    assert len(called) > 50

    declarations = "".join(f"extern char {name}[];\n" for name in called)
    Path("all.c").write_text(
        declarations + f"void *all[] = {{{','.join(called)}}};\nint main(void) {{ return !*all; }}"
    )
    run(
        *ZIG,
        "cc",
        "-target",
        "aarch64-linux-gnu.2.28",
        "-O0",
        "-fno-builtin",
        "-w",
        "all.c",
        "-lm",
        "-lpthread",
        "-ldl",
    )
