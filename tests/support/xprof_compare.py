#!/usr/bin/env python3
"""Compare a program's CLI and HTTP replies with XProf's.

    xprof_compare.py check PROGRAM RUN EXPECTED.json.xz [--only REGEX]
    xprof_compare.py record XPROF RUN EXPECTED.json.xz [--newer]

RUN is a folder of XPlane files, or one file. `check` prints each request whose reply differs, and exits 1 if any does.
`record` asks XProf 2.23.2 for all that the run offers, or with `--newer` asks 2.24.4 for the commands that it added.
What XProf itself varies from run to run (tie order, flow ids, heap addresses) is left out of the comparison.
Advice and messages are ours to word: there must be as many, quoting the same percentages.
XProf listens on every interface, so `record` runs only where loopback is the only one:

    unshare -n sh -c 'ip link set lo up && PYTHONPATH=tests:tests/generators tests/support/xprof_compare.py record ...'
"""

import argparse
import itertools
import json
import lzma
import math
import re
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support.xprof_replies import Ask, Reply, asking, explore, explore_newer

RECORDINGS = 4
LISTED_KERNELS = 20
RECV_STALL = 9  # A column of megascale_stats, where XProf always has 0.
IGNORED = {
    "__cached__",
    "__cache_age_s__",
    "traceback",
    "uid",
    "z",
    "stackFrames",
    "returnedEventsSize",
    "maxHeapToBySize",
    "bySizeToMaxHeap",
    "numbered",
    "named",
    "color",
}
UNORDERED = {
    "traceEvents",
    "children",
    "top_by_time",
    "top_by_flops",
    "top_by_bytes_accessed",
    "top_buffers",
    "top_modules",
    "modules",
    "maxHeap",
    "maxHeapBySize",
    "indefiniteLifetimes",
    "bufferBlocks",
    "memoryProfileSnapshots",
}
PROSE_FIELDS = (
    r"\.(reasons|recommendations|info|guidance|message|warnings|how_to_get|\w*(statement|conclusion|nextstep))"
    r"(\[\d+])?$"
)
# XProf's CLI has no statistics for several hosts, and its server answers for one host from the cache of all.
WRONG_FOR_SEVERAL_HOSTS = (
    r"^cli (?!get_hosts|list_|aggregate_|get_hlo_module|get_peak)|data\?tag=(op_profile|roofline_model|hlo_stats)"
)


def resolve_trace(trace: dict[str, Any]) -> None:
    """Name each flow by its earliest event, and put each stack frame's text in place of its id."""
    hash_ordered = {
        (event["pid"], event["tid"])
        for event in trace["traceEvents"]
        if event.get("ph") == "M" and event["args"].get("name") == "Launch Stats"
    }
    trace["traceEvents"] = [
        event for event in trace["traceEvents"] if (event.get("pid"), event.get("tid")) not in hash_ordered
    ]
    starts: dict[int, float] = {}
    for event in trace["traceEvents"]:
        if "bind_id" in event:
            starts[event["bind_id"]] = min(event["ts"], starts.get(event["bind_id"], math.inf))
    for event in trace["traceEvents"]:
        if "bind_id" in event:
            event["bind_id"] = starts[event["bind_id"]]
        if "sf" in event:
            event["sf"] = trace["stackFrames"].get(str(event["sf"]))


def graph_lines(dot: str) -> list[str]:
    """A DOT graph without its style sheet and comments, with each node's label in place of its address."""
    dot = re.sub(r"^stylesheet=<.*?\n>$|^//[^\n]*", "", dot, flags=re.S | re.M)
    labels = dict(re.findall(r"^(\d+) \[label=(<.*>), shape", dot, flags=re.M))
    dot = re.sub(r"^\d+(?= -> )|(?<= -> )\d+", lambda node: labels.get(node[0], "?"), dot, flags=re.M)
    return sorted(filter(None, re.sub(r"^\d+ (?=\[label)|(?<=cluster_)\d+", "", dot, flags=re.M).splitlines()))


def sort_key(value: Any) -> str:
    return json.dumps(
        json.loads(
            json.dumps(value),
            parse_float=lambda text: f"{float(text):.9g}",
            parse_int=lambda text: f"{float(text):.9g}",
        ),
        sort_keys=True,
    )


def tidy(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: tidy(item, name) for name, item in value.items() if name not in IGNORED}
    if isinstance(value, list):
        if key == "memoryProfileSnapshots":  # each stands for a group of like allocations, and XProf picks any member
            value = [item.get("activityMetadata", {}) | {"address": None} for item in value]
        items = [tidy(item) for item in value]
        return sorted(items, key=sort_key) if key in UNORDERED else items
    return value


def meaning(reply: Reply) -> Any:
    """What a reply says. Of an error, only its status and reason count."""
    if reply.status not in (0, 200):
        return {"status": reply.status, "reason": re.findall(r'"reason": *"(\w+)"', reply.text)}
    if reply.text.startswith("digraph"):
        return graph_lines(reply.text)
    try:
        value = json.loads(reply.text)
    except ValueError:
        return reply.text.split("\n")
    if isinstance(value, dict) and "traceEvents" in value:
        resolve_trace(value)
    return tidy(value)


def close(ours: Any, theirs: Any) -> bool:
    """Reals equal within 1e-9, or one unit apart in a figure that was rounded to four places.
    Integers are never merely close."""
    if {type(ours), type(theirs)} not in ({float}, {float, int}):
        return False
    rounded = theirs >= 0.1 and round(ours, 4) == ours and round(theirs, 4) == theirs
    return (
        math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1.01e-4 if rounded else 1e-12)
        or math.isnan(ours)
        and math.isnan(theirs)
    )


def is_prose(text: Any, at: str) -> bool:
    if not isinstance(text, str) or " " not in text:
        return False
    if re.search(PROSE_FIELDS, at) or text.startswith("... (truncated"):
        return True
    tip = at.endswith(".v") and re.fullmatch(r"(<a |[A-Z][a-z]+ (\S+ ){3}|[a-z_]+ \((\S+ ){3}).*", text)
    return bool(tip or re.fullmatch(r"[A-Z].*[a-z]+ [A-Za-z.]+ [A-Za-z]+.*\.\s*", text))


def same_advice(ours: Any, theirs: str) -> bool:
    return isinstance(ours, str) and bool(ours) and all(figure in ours for figure in re.findall(r"\d+\.\d+%", theirs))


def has_prose(value: Any, at: str = "") -> bool:
    if isinstance(value, dict):
        return any(has_prose(item, f".{key}") for key, item in value.items())
    return any(has_prose(item, at) for item in value) if isinstance(value, list) else is_prose(value, at)


def difference(ours: Any, theirs: Any, at: str = "") -> str | None:
    """The first place where two meanings differ."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        if ours.keys() != theirs.keys():
            return f"{at}: keys {sorted(ours.keys() ^ theirs.keys())} on one side only"
        pairs = [(ours[key], theirs[key], f"{at}.{key}") for key in theirs]
    elif isinstance(ours, list) and isinstance(theirs, list):
        if len(ours) != len(theirs):
            return f"{at}: {len(ours)} items for {len(theirs)}"
        pairs = [(a, b, f"{at}[{index}]") for index, (a, b) in enumerate(zip(ours, theirs, strict=True))]
    elif (
        ours == theirs or theirs == "-nan" or close(ours, theirs) or is_prose(theirs, at) and same_advice(ours, theirs)
    ):
        return None
    else:
        return f"{at}: {ours!r:.160} for {theirs!r:.160}"
    return next(filter(None, (difference(*pair) for pair in pairs)), None)


def untie_kernels(diff: dict[str, Any]) -> None:
    """Kernels that changed by as much come in the order of a hash table, which also picks the last to be listed."""
    lines = diff["markdown_summary"].split("\n")
    heading = len(lines) - len(diff["kernel_diffs"])
    pairs = zip(diff["kernel_diffs"], lines[heading:], strict=True)
    ties = [
        (change, sorted(tied, key=sort_key))
        for change, tied in itertools.groupby(pairs, key=lambda pair: abs(pair[0]["delta_duration_us"]))
    ]
    if len(diff["kernel_diffs"]) == LISTED_KERNELS and len(ties[-1][1]) > 1:
        ties[-1] = (ties[-1][0], [({}, "")] * len(ties[-1][1]))
    diff["kernel_diffs"] = [[change, [list(pair) for pair in tied]] for change, tied in ties]
    diff["markdown_summary"] = lines[:heading]


def comparable(request: str, reply: Reply) -> Any:
    """The meaning of a reply, without what is arbitrary in the replies to that request."""
    value = meaning(reply)
    if reply.status == 0 and request.startswith("line diff_sessions"):
        untie_kernels(value)
    if reply.status == 200 and "data?tag=megascale_stats&" in request and "perfetto" not in request:
        value[0]["rows"].sort(key=str)
        for row in value[0]["rows"]:
            del row["c"][RECV_STALL]
    return value


def need_own_network() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("XProf listens on every interface, so run this in: unshare -n sh -c 'ip link set lo up && ...'")


def save(replies: dict[str, Reply], expected: Path, same_bytes: set[str] | None = None) -> None:
    kept = {
        request: {"status": reply.status, "text": re.sub(r',\s*"traceback": ".*"', "", reply.text)}
        | ({} if same_bytes is None else {"same_bytes": request in same_bytes})
        for request, reply in replies.items()
    }
    expected.write_bytes(lzma.compress(json.dumps(kept, indent=0).encode()))


def record(
    xprof: str, run: Path, expected: Path, questions: Callable[[Ask], dict[str, Reply]], recordings: int = RECORDINGS
) -> None:
    """Keep each reply on which fresh XProf processes agree."""
    need_own_network()
    with asking(xprof, run) as ask:
        replies = questions(ask)
    same_bytes = set(replies) if recordings > 1 else set()
    for _ in range(recordings - 1):
        with asking(xprof, run) as ask:
            for request, reply in list(replies.items()):
                again = ask(request)
                if again != reply or reply.status not in (0, 200):
                    same_bytes.discard(request)
                if varies := difference(comparable(request, again), comparable(request, reply)):
                    print(f"left out, XProf varies: {request}: {varies}")
                    del replies[request]
    if len(list(run.glob("*.xplane.pb"))) > 1:
        replies = {
            request: reply for request, reply in replies.items() if not re.search(WRONG_FOR_SEVERAL_HOSTS, request)
        }
    save(replies, expected, same_bytes)


def check(program: str, run: Path, expected: Path, only: str) -> bool:
    wanted = {
        request: reply
        for request, reply in json.loads(lzma.decompress(expected.read_bytes())).items()
        if re.search(only, request)
    }
    equal = identical = stable = 0
    with asking(program, run) as ask:
        for request, theirs in wanted.items():
            ours = ask(request)
            their_meaning = comparable(request, Reply(theirs["status"], theirs["text"]))
            if (
                theirs["same_bytes"]
                and not has_prose(their_meaning)
                and not re.search("memory_viewer|trace_viewer", request)
            ):
                stable += 1
                identical += ours.text == theirs["text"]
            if differs := difference(comparable(request, ours), their_meaning):
                print(f"{request}: {differs}")
            else:
                equal += 1
    print(f"{run.name}: {equal} of {len(wanted)} replies equal; {identical} of {stable} byte for byte")
    return equal == len(wanted) > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verb", choices=["check", "record"])
    parser.add_argument("program")
    parser.add_argument("run", type=Path)
    parser.add_argument("expected", type=Path)
    parser.add_argument("--only", default="", help="check only the requests that match, such as ^cli or tag=hlo_stats")
    parser.add_argument("--newer", action="store_true", help="record the commands of XProf 2.24.4")
    args = parser.parse_args()
    if args.verb == "record":
        record(args.program, args.run, args.expected, explore_newer if args.newer else explore)
    else:
        sys.exit(not check(args.program, args.run, args.expected, args.only))


if __name__ == "__main__":
    main()
