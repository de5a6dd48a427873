"""XProf's less common tools, and the commands of 2.24.4, equal XProf's on built profiles."""

import json
import lzma
import re
import shlex
from urllib.parse import parse_qsl

import pytest

from support.program import anyprof
from support.server import serve, served_reply
from support.xprof_compare import Reply, difference, meaning
from xprof_tool_cases import CASES, REFERENCES, perfetto_meaning, write_run

RECV_STALL = 9  # XProf always has 0 there.


def ask(run, request):
    if "perfetto=true" in request:
        with serve(path=run) as server:
            query = dict(parse_qsl(request.partition("?")[2]))
            reply = server.get("data", session_path=run.resolve(), run=run.name, **query)
        return Reply(reply.status, json.dumps(perfetto_meaning(reply.body)))
    if "?" in request:
        return served_reply(run, request)

    result = anyprof(*shlex.split(request), cwd=run.parent, code=(0, 1, 2, 3, 4))
    return Reply(result.returncode, result.stdout)


def comparable(request, reply):
    value = meaning(reply)
    if "tag=overview_page" in request:  # Its latencies, but for the mean, where XProf shows the median.
        return value[4]["rows"][1:]
    if "tag=megascale_stats&" in request and "perfetto" not in request:  # In the order of a hash table.
        value[0]["rows"].sort(key=str)
        for row in value[0]["rows"]:
            del row["c"][RECV_STALL]
    return value


@pytest.mark.parametrize("name", CASES)
def test_a_built_profile_equals_xprof(name, tmp_path):
    run = write_run(name, tmp_path / "run")
    recorded = json.loads(lzma.decompress((REFERENCES / f"{name}.json.xz").read_bytes()))
    assert list(recorded) == CASES[name][2]
    found = {
        request: difference(comparable(request, ask(run, request)), comparable(request, Reply(**theirs)))
        for request, theirs in recorded.items()
    }
    assert not any(found.values()), "\n".join(f"{request}: {place}" for request, place in found.items() if place)


@pytest.mark.parametrize(
    "command", ["events_db_top_ops", "detect_layout_mismatch_copies", "detect-unfused-reshapes", "query_hlo_graph"]
)
def test_a_missing_command_names_a_query_that_works(command, tmp_path):
    run = write_run("two_runs", tmp_path / "run")
    message = anyprof(command, run, "--any_flag=1", code=2).stderr
    queries = re.findall(r'"(SELECT .*)"', message) + [
        f"SELECT * FROM {t}" for t in re.findall(r"`(hlo_\w+)`", message)
    ]
    assert queries
    for query in queries:
        anyprof("sql", run, query)


def test_the_capture_names_a_host_that_arrives_later(tmp_path):
    first = write_run("launches", tmp_path / "run") / "host0.xplane.pb"
    anyprof("inspect_capture", first)
    (first.parent / "host2.xplane.pb").write_bytes(first.read_bytes())
    capture = json.loads(anyprof("inspect_capture", first).stdout)["capture"]
    assert (capture["files_used"], capture["files_available"]) == (["host0"], ["host0", "host1", "host2"])
