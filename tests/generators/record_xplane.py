#!/usr/bin/env python3
"""Records XProf's replies about the profiles of xplane_cases.py. XProf listens on every interface, so:

unshare -n sh -c 'ip link set lo up && PYTHONPATH=tests tests/generators/record_xplane.py XPROF [CASE ...]'
"""

import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from support.xprof_compare import WRONG_FOR_SEVERAL_HOSTS, Reply, difference, meaning, need_own_network, save
from support.xprof_replies import asking, explore
from xplane_cases import CASES, REFERENCES, write_run

TIMELINES = {
    "tpu_steps": [
        {"full_dma": "true"},
        {"start_time_ms": " 0xd ", "end_time_ms": "+2.5e1", "resolution": "10.5"},
        {"start_time_ms": "nan", "end_time_ms": "x"},
        {"start_time_ms": "0", "end_time_ms": "14", "resolution": "-1"},
        {"resolution": "many"},
        {"search_prefix": "fusion", "search_metadata": "true"},
        {"search_prefix": "train", "search_metadata": "true"},
        {"search_prefix": "async", "search_metadata": "true", "full_dma": "true"},
        {"search_prefix": "DoEnq", "search_metadata": "true"},
        {"event_name": "nothing", "start_time_ms": "1", "duration_ms": "1", "unique_id": "0.0"},
    ],
    "tpu_joined_steps": [{"search_prefix": "train", "search_metadata": "true"}],
    "tpu_hosts": [{"hosts": "host0,host1"}],
    "gpu_tensorflow": [
        {"search_prefix": prefix, "search_metadata": "true"} for prefix in ("model", "relu", "Ma", "train")
    ],
}


def server_replies(name, ask):
    # XProf's pod viewer crashes on SparseCores, and numbers hosts as the file system lists them.
    left_out = "^cli|data.tag=pod_viewer" if name in ("tpu_sparse_cores", "tpu_hosts") else "^cli"
    left_out += "|data.tag=trace_viewer" * (name == "names_and_numbers")  # Its search then finds the wrong event.
    replies = explore(lambda request: Reply(0, "") if re.search(left_out, request) else ask(request))
    replies = {request: reply for request, reply in replies.items() if not re.search(left_out, request)}
    for query in TIMELINES.get(name, []):
        host = {} if "hosts" in query else {"host": "vm"}
        request = "http data?" + urlencode({"tag": "trace_viewer@"} | host | query, safe="@")
        replies[request] = ask(request)
    if name == "gpu_tensorflow":
        replies["http data?tag=trace_viewer&host=vm"] = ask("http data?tag=trace_viewer&host=vm")
    return replies


def record(xprof, name, run):
    """Keeps what two servers agree on."""
    with asking(xprof, run) as ask:
        replies = server_replies(name, ask)
    with asking(xprof, run) as ask:
        for request, reply in list(replies.items()):
            if "tag=trace_viewer&" not in request and difference(meaning(ask(request)), meaning(reply)):
                print(f"{name}: left out, XProf varies: {request}")
                del replies[request]
        replies |= {f"cli {command}": ask(f"cli {command}") for command in CASES[name][1]}

    is_wrong = len(list(run.iterdir())) > 1 and WRONG_FOR_SEVERAL_HOSTS
    kept = {request: reply for request, reply in replies.items() if not (is_wrong and re.search(is_wrong, request))}
    save(kept, REFERENCES / f"{name}.json.xz")


def main():
    need_own_network()
    REFERENCES.mkdir(exist_ok=True)
    for name in sys.argv[2:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            record(sys.argv[1], name, write_run(name, Path(folder)))


if __name__ == "__main__":
    main()
