"""XPlane profiles as users have them: named and packed in any way, from several hosts, damaged, and asked again."""

import gzip
import json
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import brotli
import pytest
import zstandard

from hlo_proto import field, fields, message, varint
from support.damage import corruptions
from support.program import anyprof, as_json, query
from support.server import served_reply
from xplane_cases import CASES, gpu_tensorflow, write_run
from xspace import US, Plane, Unsigned, gpu, riegeli, space

QUESTIONS = ["get_overview", "get_top_hlo_ops", "get_kernel_stats", "get_memory_profile", "aggregate_xplane_events"]


def ask(command, *arguments, **options):
    return json.loads(anyprof(command, *arguments, **options).stdout)


def save(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    time.sleep(0.03)  # Nothing is kept about a file that changed a moment ago.
    return path


def kernels(lengths_us, name="k", start_us=0, host="vm"):
    device = gpu(0)
    for index, length in enumerate(lengths_us):
        device.add("Stream #1(Compute)", name, (start_us + 100 * index) * US, length * US, kernel_details="regs:8")
    return space(device, Plane("/host:CPU"), host=host)


def total_us(run, *flags, **options):
    return sum(row["total_duration_us"] for row in ask("get_kernel_stats", run, *flags, **options))


# ---- Names and forms ----


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a/vm.xplane.pb.gz", gzip.compress),
        ("a/vm.xplane.pb", gzip.compress),
        ("我的 性能 数据/vm.xplane (1).pb", bytes),
        ("a/vm.xplane.riegeli", lambda data: riegeli([data])),
        ("a/vm.xplane.riegeli", lambda data: riegeli([data], brotli.compress, b"b")),
        ("a/vm.xplane.riegeli", lambda data: riegeli([data], zstandard.compress, b"z")),
    ],
)
def test_a_profile_as_users_save_it(name, pack):
    (data,) = gpu_tensorflow()
    clean, saved = save("clean/vm.xplane.pb", data), save(name, pack(data))
    save(saved.with_name("._vm.xplane.pb"), b"\0\5\26\7")
    saved.parent.chmod(0o555)
    before = sorted(saved.parent.iterdir())

    for command in QUESTIONS:
        assert ask(command, saved) == ask(command, saved.parent) == ask(command, clean)
    assert anyprof("report", saved.parent).stdout == anyprof("report", clean).stdout
    assert as_json("check", saved.parent)["status"] == "valid"
    assert sorted(saved.parent.iterdir()) == before
    saved.parent.chmod(0o755)


def test_a_lone_file_under_any_name_in_the_current_folder():
    save("profile", kernels([3, 4]))
    assert total_us("profile") == 7
    assert query("profile", "SELECT sum(dur_ps) FROM ops") == [(7 * US,)]


def test_pieces_with_their_own_dictionaries_are_joined():
    pieces = [kernels([5] * 3000, "first"), kernels([7, 8], "second", start_us=10**6), kernels([1], "first", 2 * 10**6)]
    rows = ask("get_kernel_stats", save("vm.xplane.riegeli", riegeli(pieces)))
    assert [(row["kernel_name"], row["total_duration_us"]) for row in rows] == [("first", 15001), ("second", 15)]


def test_the_ways_of_naming_a_run():
    save("logs/plugins/profile/2026_01_02_03_04_05/vm.xplane.pb", kernels([1]))
    save("logs/plugins/profile/2026_01_03_00_00_00/vm.xplane.pb", kernels([2]))
    assert total_us("logs/plugins/profile/2026_01_02_03_04_05") == 1
    assert total_us("2026_01_02_03_04_05", "--logdir=logs") == total_us("20260102030405", "--logdir", "logs") == 1
    assert total_us("2026_01_03_00_00_00", "--logdir=logs") == 2

    Path("logs/plugins/profile/2026_01_03_00_00_00/vm.xplane.pb").rename(
        "logs/plugins/profile/2026_01_03_00_00_00/late.xplane.pb"
    )
    assert ask("get_hosts", "logs")["hosts"] == [{"hostname": "late"}]


def test_a_broken_link_is_a_path_error_before_any_about_a_value():
    Path("run").mkdir()
    Path("run/vm.xplane.pb").symlink_to("nowhere")
    for run in ("run", "run/vm.xplane.pb", "absent/"):
        assert ask("get_top_hlo_ops", run, "--limit=a", code=3)["reason"] == "PATH_ERROR"


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_an_unreadable_file_is_a_path_error():
    save("vm.xplane.pb", kernels([1])).chmod(0)
    assert ask("get_overview", "vm.xplane.pb", code=3)["reason"] == "PATH_ERROR"


def test_a_large_result_goes_to_a_private_file(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    reply = ask("list_xplane_events", save("vm.xplane.pb", kernels([1] * 3000, "k" * 4000)), "--max_events=3000")
    saved = Path(reply["file_path"])
    assert (reply["status"], reply["size_bytes"]) == ("SAVED_TO_FILE", saved.stat().st_size)
    assert saved.parent == tmp_path and saved.stat().st_mode & 0o077 == 0
    assert len(json.loads(saved.read_text())["events"]) == 3000


def test_two_commands_that_save_one_file_each_leave_it_whole():
    sources = [save(f"{size}/vm.xplane.pb", kernels([1] * size)) for size in (2000, 3000)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: anyprof("get_xspace_proto", source, "--output_path=out.pb"), sources * 4))
        list(pool.map(lambda source: anyprof("upload_trace", source, "--logdir=logs", "--run_name=r"), sources * 4))

    for copy in ("out.pb", "logs/plugins/profile/r/vm.xplane.pb"):
        assert Path(copy).read_bytes() in [source.read_bytes() for source in sources]


# ---- Where XProf is wrong ----


def test_several_hosts_add_up(tmp_path):
    run = write_run("tpu_hosts", tmp_path / "run")
    alone = [save(f"{path.stem}/{path.name}", path.read_bytes()) for path in sorted(run.iterdir())]

    def self_times(path):
        return {row["op_name"]: row["total_self_time_us"] for row in ask("get_hlo_stats", path, "--limit=99")}

    first, second = map(self_times, alone)
    assert self_times(run) == pytest.approx({name: first[name] + second[name] for name in first}, abs=1e-3)
    assert ask("get_step_trace", run)["summary"]["total_steps"] == 4
    assert ask("get_overview", run)["run_environment"]["device_core_count"] == "4"

    for path in alone:
        request = f"data?tag=hlo_stats&host={path.name.split('.')[0]}"
        assert served_reply(run, request) == served_reply(path.parent, request)


def test_more_than_five_million_events_are_all_counted():
    event = field(4, message({1: 1, 3: 1000}))
    plane = message({2: "/host:CPU", 3: field(2, "main") + event * 5_000_123, 4: message({1: 1, 2: field(2, "e")})})
    (row,) = ask("aggregate_xplane_events", save("vm.xplane.pb", field(1, plane)))["aggregates"]
    assert (row["count"], row["total_duration_ps"]) == (5_000_123, 5_000_123_000)


def test_one_step_has_no_deviation():
    host = Plane("/host:CPU")
    host.add("main", "train", US, 9 * US, _r=1, step_num=1)
    host.add("main", "a:Add", 2 * US, 3 * US)
    save("run/vm.xplane.pb", space(host))
    assert "nan" not in served_reply(Path("run"), "data?tag=overview_page&host=vm").text


def test_a_deviation_is_that_of_the_sample():
    lengths = [3, 50, 7, 11, 99]
    (row,) = ask("aggregate_xplane_events", save("vm.xplane.pb", kernels(lengths)))["aggregates"]
    assert row["std_dev_ps"] == pytest.approx(statistics.stdev(lengths) * US, rel=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("gibibytes", [2.5, 4.5])
def test_events_beyond_the_limits_of_protobuf(gibibytes):
    """An unknown field pads the line, so that the offsets within one plane are that large too."""
    padding = int(gibibytes * 2**30)
    (plane,) = fields(kernels([3, 4]))[:1]
    parts = fields(plane[1])
    line, rest = (
        next(value for number, value, _ in parts if number == 3),
        b"".join(raw for number, _, raw in parts if number != 3),
    )

    head = varint(99 << 3 | 2) + varint(padding)
    head = rest + varint(3 << 3 | 2) + varint(len(head) + padding + len(line)) + head
    with open("vm.xplane.pb", "wb") as file:
        file.write(varint(1 << 3 | 2) + varint(len(head) + padding + len(line)) + head)
        file.seek(padding, os.SEEK_CUR)
        file.write(line)

    assert total_us("vm.xplane.pb") == 7
    assert query("vm.xplane.pb", "SELECT sum(dur_ps) FROM ops") == [(7 * US,)]
    reply = served_reply(Path.cwd(), "data?tag=trace_viewer@&host=vm&event_name=k&start_time_ms=0.1&duration_ms=0.004")
    assert json.loads(reply.text)["traceEvents"][-1]["args"]["kernel_details"] == "regs:8"


# ---- Damage ----


def test_a_cut_file_gives_its_whole_planes():
    (data,) = gpu_tensorflow()
    planes = [raw for number, _, raw in fields(data) if number == 1]
    whole, cut = save("a/vm.xplane.pb", planes[0]), save("b/vm.xplane.pb", data[: len(planes[0]) + 500])

    result = anyprof("aggregate_xplane_events", cut, code=6)
    assert json.loads(result.stdout) == ask("aggregate_xplane_events", whole) | {"partial": True}
    assert f"byte {len(planes[0])}" in result.stderr
    assert as_json("report", cut, code=6)["partial"] and as_json("check", cut, code=6)["damaged"]
    assert query(cut, "SELECT partial FROM captures", code=6) == [(1,)]
    assert "byte 0" in ask("get_overview", save("c/vm.xplane.pb", data[:500]), code=4)["error"]


def test_damage_inside_an_event_names_its_byte():
    data = bytearray(kernels([3, 4]))
    at = data.index(b"regs:8") - 6
    assert data[at] == 0x22
    data[at + 1] = 0x7F
    for command in ("get_overview", "report"):
        assert (
            f"vm.xplane.pb: byte {at}: an event is damaged"
            in anyprof(command, save("vm.xplane.pb", data), code=4).stderr
        )


def test_a_damaged_host_is_left_out():
    save("run/a.xplane.pb", kernels([3]))
    save("run/b.xplane.pb", b"\xff" * 100)
    assert total_us("run", code=6) == 3
    assert "b.xplane.pb: left out: byte 0" in anyprof("get_overview", "run", code=6).stderr


def test_a_file_that_went_through_a_text_encoder(corpus):
    assert "copy it again as binary" in ask("get_overview", corpus / "xplane/damaged-utf8-mangled", code=4)["error"]


def test_an_empty_file_and_a_gzip_bomb_are_refused():
    assert "2 GiB" in ask("get_overview", save("a/vm.xplane.pb", b""), code=4)["error"]
    assert (
        "the limit" in ask("get_overview", save("b/vm.xplane.pb", gzip.compress(bytes(2**20)) * 400), code=4)["error"]
    )


def test_what_the_profiler_recorded_is_shown():
    device = Plane("/device:GPU:0", dropped_traces=Unsigned(12))
    save("vm.xplane.pb", space(device, Plane("/host:CPU"), errors=["Failed to load libcupti"]))
    for command in ("get_overview", "get_overview", "report", "report"):
        said = anyprof(command, "vm.xplane.pb").stderr
        assert "Failed to load libcupti" in said and "dropped 12 events" in said

    findings = as_json("check", "vm.xplane.pb")["captures"][0]["findings"]
    assert [finding["kind"] for finding in findings] == ["profiler_error", "dropped_events"]


def test_each_of_many_recorded_errors_is_shown_once():
    errors = [f"failure {number % 20000:05}" for number in range(30000)]
    save("vm.xplane.pb", space(Plane("/host:CPU"), errors=errors))
    findings = as_json("check", "vm.xplane.pb", code=(0, 5))["captures"][0]["findings"]
    assert sum(finding["kind"] == "profiler_error" for finding in findings) == 20000


@pytest.mark.parametrize("name", ["tpu_steps", "tpu_sparse_cores", "gpu_tensorflow", "host_stat_types"])
def test_fuzz_never_crashes(name, tmp_path):
    run, answered = write_run(name, tmp_path / "run"), 0
    for _ in corruptions(run):
        answered += anyprof("get_overview", run, code=(0, 4, 6)).returncode == 0
        anyprof("get_top_hlo_ops", run, code=(0, 4, 6))
        anyprof("sql", run, "SELECT count(*), sum(flops) FROM ops JOIN slices s ON s.id = slice_id", code=(0, 4, 6))
        for tool in ("memory_profile", "input_pipeline_analyzer", "trace_viewer", "trace_viewer@&format=pb"):
            assert served_reply(run, f"data?host=vm&tag={tool}").status in (200, 404, 500)
    assert answered


@pytest.mark.parametrize("name", CASES)
def test_the_thread_count_changes_nothing(name, tmp_path):
    run = write_run(name, tmp_path / "run")
    for words in (["get_overview", run], ["get_hlo_op_profile", run], ["sql", run, "SELECT * FROM slices", "--csv"]):
        assert (
            len({anyprof(*words, "--bypass_cache", f"--threads={count}", code=(0, 3)).stdout for count in (1, 7)}) == 1
        )


# ---- The index ----


def index_files():
    return sorted(Path("cache/anyprof").glob("*"))


def identities():
    return [path.stat().st_ino for path in index_files()]


ASKED = [["get_kernel_stats"], ["report"], ["sql", "SELECT * FROM ops"]]


@pytest.mark.parametrize("words", ASKED)
def test_the_index_answers_until_the_profile_changes(words):
    def answer(*flags):
        return anyprof(words[0], "run", *words[1:], *flags).stdout

    path = save("run/vm.xplane.pb", kernels([3]))
    first, saved = answer(), identities()
    assert saved and all(file.stat().st_mode & 0o077 == 0 for file in [Path("cache/anyprof"), *index_files()])
    assert (answer(), identities()) == (first, saved)
    assert answer("--bypass_cache") == first and identities() != saved

    stamp = path.stat()
    os.utime(save(path, kernels([4])), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert answer() == answer("--bypass_cache") != first


@pytest.mark.parametrize("words", ASKED)
def test_a_damaged_or_missing_index_costs_only_time(words, monkeypatch):
    command = [words[0], save("vm.xplane.pb", gpu_tensorflow()[0]), *words[1:]]
    first = anyprof(*command).stdout
    for spoil in (lambda data: data[:-40] + bytes(39) + b"x", lambda data: data[:100], lambda data: b""):
        for file in index_files():
            file.write_bytes(spoil(file.read_bytes()))
        assert anyprof(*command).stdout == first

    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    assert anyprof(*command).stdout == first


def test_commands_at_once_are_all_right():
    path = save("vm.xplane.pb", gpu_tensorflow()[0])
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda command: ask(command, path), QUESTIONS * 4))
    assert replies == [ask(command, path, "--bypass_cache") for command in QUESTIONS] * 4


def test_the_index_is_shown_bounded_and_cleared(monkeypatch):
    monkeypatch.setenv("ANYPROF_CACHE_MB", "1")
    for number in range(6):
        query(save(f"run{number}/vm.xplane.pb", kernels([1] * 3000)), "SELECT count(*) FROM ops")

    assert 500_000 < sum(file.stat().st_size for file in index_files()) <= 2**20
    assert "run5" in anyprof("cache").stdout and "run0" not in anyprof("cache").stdout
    anyprof("cache", "clear")
    assert not index_files()


def test_a_name_stays_in_its_cell_of_a_markdown_table(tmp_path):
    runs = [tmp_path / "before", tmp_path / "after"]
    for run, length in zip(runs, (2, 3), strict=True):
        device = gpu(0)
        device.add("Stream #1(Compute)", "a|b`\n# c", US, length * US, kernel_details="regs:8")
        run.mkdir()
        (run / "vm.xplane.pb").write_bytes(space(device))

    table = anyprof("get_kernel_stats", runs[0], "--output_format=markdown").stdout
    summary = json.loads(anyprof("diff_sessions", *runs).stdout)["markdown_summary"]
    for text in (table, summary):
        assert text.splitlines()[-1].startswith("| `a\\|b' # c` | 2.00 |")
