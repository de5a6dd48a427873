"""`anyprof mcp`, through the official SDK's client and, for what that never sends, line by line."""

import asyncio
import json
import os
import re
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from framework_scenarios import torch_job
from kineto_trace import training
from support.program import COMMAND, ROOT, anyprof, as_json

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def trace(tmp_path):
    return str(training().write(tmp_path / "job" / "t.pt.trace.json"))


def with_client(use, *flags, mode="auto"):
    async def run():
        server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", *flags], env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            return await use(client)

    return asyncio.run(run())


def call(name, arguments):
    return {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": name, "arguments": arguments}}


def exchange(messages, *flags):
    lines = "\n".join(m if isinstance(m, str) else json.dumps(m) for m in messages)
    result = anyprof("mcp", *flags, input=lines, stdin=None)
    assert result.stderr == ""
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def answer(name, arguments, *flags):
    """Whether it failed, and its texts."""
    (reply,) = exchange([call(name, arguments) | {"id": 1}], *flags)
    return reply["result"]["isError"], [part["text"] for part in reply["result"]["content"]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_official_client(trace, mode):
    async def use(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        calls = [("report", {"path": trace}), ("sql", {"path": trace, "query": "SELECT count(*) AS n FROM ops"})] * 4
        results = await asyncio.gather(*(client.call_tool(*one) for one in calls))
        return tools, results, await client.call_tool("report", {"path": "absent"})

    tools, results, failure = with_client(use, mode=mode)
    assert [json.loads(result.content[0].text) for result in results] == [as_json(trace), [{"n": 10}]] * 4
    assert failure.is_error
    assert "absent" in failure.content[0].text

    assert tools["report"].input_schema["required"] == ["path"]
    assert tools["export"].input_schema["properties"]["format"]["items"]["enum"][-2:] == ["perfetto", "chrome"]
    assert [tools[name].annotations.read_only_hint for name in ("sql", "export", "save_query")] == [True, False, False]


def test_every_command_is_a_tool():
    (reply,) = exchange([{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}])
    tools = {tool["name"] for tool in reply["result"]["tools"]}
    commands = set(re.findall(r"^  (?:anyprof )?([a-z_]{3,})\b", anyprof("--help").stdout, re.MULTILINE)) - {"anyprof"}
    for_people = {"merge", "serve", "capture", "cache", "mcp", "completion", "manual"}
    unavailable = {"get_llo_analysis", "get_llo_debug_string", "verify_numerical_parity"}
    assert tools == commands - for_people - unavailable

    skill = (ROOT / "skills" / "anyprof" / "SKILL.md").read_text()
    assert set(re.findall(r"`((?:get|find|save)_[a-z_]+)`", skill)) <= tools


def test_profiler_config_by_either_name(tmp_path):
    capture = torch_job().write(tmp_path / "a_ascend_pt")
    for arguments in ({"profiler_path": str(capture)}, {"json_path": str(capture / "profiler_info_2.json")}):
        failed, texts = answer("get_profiler_config", arguments)
        assert (failed, json.loads(texts[0])) == (False, as_json("get_profiler_config", capture))


def test_arguments_stay_values(trace, tmp_path):
    training().write(tmp_path / "--help" / "t.json")
    assert json.loads(answer("sql", {"path": "--help", "query": "-- note\nSELECT 1 AS a"})[1][0]) == [{"a": 1}]

    arguments = {"path": trace, "trace_matchers": [r"^\w{4}$"], "include_summary": False, "limit": 5}
    assert [row["kernel_name"] for row in json.loads(answer("get_kernel_stats", arguments)[1][0])] == ["gemm"]
    assert "No device ran" in answer("get_kernel_stats", {"session_id": trace, "kernel_name": "[gemm]"})[1][0]

    assert not answer("export", {"path": trace, "format": ["perfetto", "chrome"], "output": "out"})[0]
    assert len(list((tmp_path / "out").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({}, "needs the argument 'path'"), ({"pth": "a"}, "it has path"), ({"path": "a\0b"}, "takes text"),
     ({"path": "a", "partial": "yes"}, "true or false"), ({"path": "a", "threads": 1}, "no argument 'threads'")],
)  # fmt: skip
def test_wrong_arguments(arguments, cause):
    failed, (text,) = answer("report", arguments)
    assert failed
    assert cause in text


def test_replies_are_bounded(trace):
    failed, (rows, note) = answer("sql", {"path": trace, "query": ENDLESS + "SELECT i FROM n"})
    assert (failed, len(json.loads(rows)), "more than these 200 rows" in note) == (False, 200, True)

    many = {"path": trace, "query": ENDLESS + "SELECT i, '中文' AS t FROM n LIMIT 600000", "limit": 0}
    _, (rows, note) = answer("sql", many, "--reply-size", 5000)
    assert 4900 < len(rows.encode()) <= 5000
    assert [row["i"] for row in json.loads(rows)] == list(range(1, int(re.search(r"first (\d+) items", note)[1]) + 1))

    _, (rows, note) = answer("sql", {"path": trace, "query": "SELECT replace(hex(zeroblob(99999)), '0', '中') AS t"})
    assert (len(rows.encode()) <= 50000, json.loads(rows)[0]["t"][-4:], "was cut" in note) == (True, "中...", True)


@pytest.mark.parametrize("flag", ["--query-timeout", "--call-timeout"])
def test_an_endless_query_is_stopped_and_holds_nobody_up(trace, flag):
    slow = call("sql", {"path": trace, "query": ENDLESS + "SELECT max(i) FROM n"}) | {"id": "slow"}
    replies = exchange([slow, {"jsonrpc": "2.0", "id": 2, "method": "ping"}], flag, 1)
    assert [reply["id"] for reply in replies] == [2, "slow"]
    assert replies[1]["result"]["isError"]
    assert "stopped after 1 s" in replies[1]["result"]["content"][0]["text"]


def test_a_running_call_can_be_cancelled(trace):
    with subprocess.Popen([*COMMAND, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        slow = call("sql", {"path": trace, "query": ENDLESS + "SELECT max(i) FROM n"}) | {"id": 1}
        print(
            json.dumps(slow),
            json.dumps(call("check", {"path": trace}) | {"id": 2}),
            sep="\n",
            file=server.stdin,
            flush=True,
        )
        assert json.loads(server.stdout.readline())["id"] == 2

        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        assert (server.communicate(json.dumps(cancel))[0], server.returncode) == ("", 0)


def test_damage_is_passed_on(trace):
    os.truncate(trace, 9000)
    failed, texts = answer("sql", {"path": trace, "query": "SELECT count(*) FROM ops"})
    assert (failed, "partial" in texts[1], "cut off" in texts[2]) == (False, True, True)

    os.truncate(trace, 0)
    failed, texts = answer("check", {"path": trace})
    assert (failed, json.loads(texts[0])["status"]) == (False, "invalid")


def test_bad_messages_get_errors_and_the_server_goes_on():
    future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    replies = exchange([
        "{not json", "[]", "", {"id": 1, "method": "resources/list"}, call("serve", {}) | {"id": 2},
        {"method": "unknown"}, '"' + "x" * (5 << 20) + '"', {"id": 3, "method": "tools/list", "params": future},
        {"id": 4, "method": "initialize", "params": {"protocolVersion": "2024-11-05"}},
    ])  # fmt: skip
    assert [reply["error"]["code"] for reply in replies[:-1]] == [-32700, -32600, -32601, -32602, -32600, -32022]
    assert replies[-1]["result"]["protocolVersion"] == "2024-11-05"
