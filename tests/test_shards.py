"""`--shard` and `merge` give what one machine gives."""

import ctypes
import ctypes.util
import gzip
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from served_profiles import gpu_profile
from support.program import anyprof, as_json, generate
from support.server import put_run


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks") / "job"
    generate("synth_torch_npu.py", folder, "--ranks", 8, "--steps", 4, "--slow-rank", 5, "--memory")
    return folder


@pytest.fixture
def job(ranks):
    return Path(shutil.copytree(ranks, "job"))


def shard(command, path, count, *flags, numbers=None, folder="parts", code=0):
    for number in numbers or range(count):
        anyprof(command, path, f"--shard={number}/{count}", f"--part={folder}/{number}.anyprof", *flags, code=code)


def assert_as_one_machine(path, *flags, look=(), code=0):
    for form in ([], ["--json"]):
        alone = anyprof("report", path, *flags, *look, *form, code=code)
        merged = anyprof("merge", "parts", *look, *form, code=code)
        assert (merged.stdout, merged.stderr) == (alone.stdout, alone.stderr)
    return json.loads(merged.stdout)


@pytest.mark.parametrize("count", [1, 3, 8, 11])
def test_a_merged_report_equals_one_machines(job, count):
    shard("report", job, count)
    report = assert_as_one_machine(job)
    assert len(report["devices"]) == 8 and "rank 5" in json.dumps(report["findings"]).lower()


def test_parts_need_no_captures_and_no_order(job):
    alone = anyprof(job, "--json").stdout
    assert [as_json(job, f"--shard={number}/3")["done"] for number in range(3)] == [3, 3, 2]
    shutil.rmtree(job)
    parts = [Path(f"part-{number}-of-3.anyprof") for number in (2, 0, 1, 0)]
    assert sum(part.stat().st_size for part in set(parts)) < 400_000

    Path("saved.gz").write_bytes(gzip.compress(parts[0].read_bytes()))
    assert anyprof("merge", "saved.gz", "--json", *parts[1:]).stdout == alone


def test_options_carry_over(job):
    steps = f"--steps={anyprof('sql', job, 'SELECT max(number) - 1 FROM steps', '--csv').stdout.split()[-1]}-"
    shard("report", job, 2, steps)
    assert assert_as_one_machine(job, steps, look=["--top=3", "--all"]) != as_json(job, "--top=3")

    shard("report", job, 2, numbers=[1])
    assert (
        f"is a part of `report`, and those before it are of `report {steps}`"
        in anyprof("merge", "parts", code=4).stderr
    )


def test_every_format_in_its_order():
    for name in ("b10", "b9", "b9-x", "a"):
        put_run("run", Path("mixed", name), **{f"h{number}": gpu_profile([name]) for number in (2, 10)})
    Path("mixed/z.xplane.pb").write_bytes(gpu_profile(["z"]))
    kernel = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1, "dur": 5, "args": {"device": 0}}
    Path("mixed/c.pt.trace.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": [kernel]}))
    generate("synth_msprof.py", "mixed/b9/PROF_1")
    generate("simulate_serving.py", "--scenario=vllm", "--requests=5", "--out=mixed/server")

    shard("report", "mixed", 5, "--slo=ttft=100ms")
    report = assert_as_one_machine("mixed", "--slo=ttft=100ms")
    assert len(report["devices"]) == 11 and report["serving"]["requests"] == 5


def test_real_profiles_equal_one_machines(corpus):
    for path in (corpus / name for name in ("pytorch", "xplane", "ascend", "torch-npu")):
        shard("report", path, 2, code=(0, 6))
        assert len(assert_as_one_machine(path, code=(0, 6))["devices"]) > 2


def test_damage_comes_out_as_on_one_machine(job):
    cut, unstopped = sorted(job.glob("*_ascend_pt"))[1:3]
    (log,) = cut.glob("PROF_*/device_*/data/stars_soc*slice_0")
    os.truncate(log, log.stat().st_size - 3)
    next(unstopped.glob("profiler_info*.json")).unlink()

    shard("report", job, 8, numbers=[0, 3, 4, 5, 6, 7])
    shard("report", job, 8, numbers=[1, 2], code=6)
    report = assert_as_one_machine(job, code=6)
    assert len(report["devices"]) == 7 and len(report["damage"]) >= 2

    shard("report", unstopped, 1, folder="alone", code=6)
    assert anyprof("merge", "alone", code=4).stderr == anyprof(unstopped, code=4).stderr


def test_a_missing_part_is_named(job):
    shard("report", job, 4, numbers=[0, 2])
    report = as_json("merge", "parts", code=6)
    assert len(report["devices"]) == 4
    assert report["damage"] == [
        {"path": "job", "message": "4 of its 8 captures are in no part: the parts lack 1/4, 3/4"}
    ]


def test_hosts_with_disks_of_their_own(job):
    for host, captures in enumerate([slice(0, 5), slice(4, 8)]):
        for capture in sorted(job.glob("*_ascend_pt"))[captures]:
            shutil.copytree(capture, f"host{host}/job/{capture.name}")
        anyprof("export", "job", "--format=csv", cwd="host0")
        anyprof("job", "--shard=0/1", f"--part=../parts/{host}.anyprof", cwd=f"host{host}")
    assert_as_one_machine(job)


def test_other_captures_of_the_same_name_both_count():
    for host in ("a", "b"):
        put_run("run", Path(host), host=gpu_profile([host]))
        anyprof(".", "--shard=0/1", f"--part=../{host}.anyprof", cwd=host)
    report = as_json("merge", "a.anyprof", "b.anyprof")
    assert sorted(op["name"] for op in report["top_ops"]) == ["a", "b"] and len(report["warnings"]) == 1


def test_a_merged_export_equals_one_machines(job):
    def contents():
        return {path: path.read_bytes() for path in Path("out").rglob("*.*")}

    flags = ["-o", "out", "--format", "csv", "json"]
    alone = [anyprof("export", job, *flags, *form).stdout for form in ([], ["--json"])]
    written = contents()
    shutil.rmtree("out")

    shard("export", job, 3, *flags, numbers=[2])
    assert len(os.listdir("out")) == 2
    shard("export", job, 3, *flags, numbers=[0, 1])
    assert contents() == written and [anyprof("merge", "parts", *form).stdout for form in ([], ["--json"])] == alone


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda data: re.sub(rb"part \d+", b"part 99", data, count=1),
            "a part in format 99, and this anyprof reads format",
        ),
        (lambda data: data[:-100], "cut short or damaged"),
        (lambda data: data[:20], "cut short or damaged"),
        (lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:], "cut short or damaged"),
        (lambda data: data.replace(b"\n", b"\r\n"), "cut short or damaged"),
        (lambda data: b"", "not a part"),
        (lambda data: b'{"devices": []}', "not a part"),
    ],
)
def test_a_part_that_cannot_be_read_is_refused(change, message):
    shard("report", put_run("run", host=gpu_profile(["add"])), 1)
    Path("bad.anyprof").write_bytes(change(Path("parts/0.anyprof").read_bytes()))
    said = anyprof("merge", "parts", "bad.anyprof", code=4).stderr
    assert "bad.anyprof: " in said and message in said


class Checksum(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


@pytest.mark.parametrize("command", ["report", "export"])
def test_fuzzed_parts_with_a_right_checksum_never_crash(job, command):
    checksum = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_128bits
    checksum.restype, checksum.argtypes = Checksum, [ctypes.c_char_p, ctypes.c_size_t]
    shard(command, job, 4, numbers=[1])
    whole = Path("parts/1.anyprof").read_bytes()
    assert whole[-16:] == bytes(checksum(whole, len(whole) - 16))

    dice = random.Random(1)
    for _ in range(int(os.environ.get("ANYPROF_FUZZ_ROUNDS", 40))):
        body = bytearray(whole[:-16])
        for _ in range(dice.choice([1, 2, 8])):
            body[dice.randrange(24, len(body))] = dice.choice([0, 1, 0x7F, 0x80, 0xFF])
        Path("changed.anyprof").write_bytes(body + bytes(checksum(bytes(body), len(body))))
        anyprof("merge", "changed.anyprof", *dice.choice([["--json"], ["--all"]]), code=(0, 3, 4, 6), errors="replace")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("report . --shard 2/2", 4, "from 0 to N-1"),
        ("report . --shard 1", 4, "from 0 to N-1"),
        ("report . --shard 0/2 --steps x", 4, "--steps"),
        ("report . --shard 0/2 --rank 1", 2, "for one machine"),
        ("report . --shard 0/2 --html page.html", 2, "for one machine"),
        ("report . --shard 0/2 --part .", 3, "names a file"),
        ("report . --part x", 2, "goes with --shard"),
        ("report . --shard 0/2 --ray auto", 2, "only one of"),
        ("report . --ray auto", 1, "`ray` extra"),
        ("export . --shard 0/2 --format perfetto", 2, "one machine writes it"),
        ("export s3://bucket/x --ray auto", 2, "say with -o"),
        ("merge .", 3, "holds no *.anyprof"),
        ("merge", 2, "needs a PART"),
    ],
)
def test_mistakes(arguments, code, message, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert message in anyprof(*arguments.split(), code=code).stderr
