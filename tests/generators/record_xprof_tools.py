#!/usr/bin/env python3
"""Records XProf's replies about the profiles of xprof_tool_cases.py. XProf listens on every interface, so:

unshare -n sh -c 'ip link set lo up && PYTHONPATH=tests tests/generators/record_xprof_tools.py OLD NEW [CASE ...]'

OLD is the command of XProf 2.23.2, and NEW that of 2.24.4.
"""

import gzip
import json
import lzma
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from support.xprof_replies import Reply, get, server
from xprof_tool_cases import CASES, REFERENCES, perfetto_meaning, write_run


def fetch(url):
    if "perfetto=true" not in url:
        return get(url)
    packed = gzip.decompress(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read())
    return Reply(200, json.dumps(perfetto_meaning(packed)))


def record(xprof, name, folder):
    """Each command gets a copy of its own, since XProf's caches confuse the hosts of a run."""
    replies, address = {}, None
    with ExitStack() as stack:
        for number, request in enumerate(CASES[name][2]):
            if "?" in request:
                if not address:
                    write_run(name, folder / "logs/plugins/profile/run")
                    address, _ = stack.enter_context(server(xprof, folder / "logs", dict(os.environ)))
                reply = fetch(f"{address}{request}&run=run")
            else:
                place = write_run(name, folder / str(number) / "run").parent
                environment = os.environ | {"TMPDIR": str(place)}
                done = subprocess.run([xprof, *shlex.split(request)], cwd=place, env=environment, capture_output=True)
                reply = Reply(done.returncode, re.sub(r',\s*"traceback": ".*"', "", done.stdout.decode()))
            replies[request] = reply._asdict()
    (REFERENCES / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(replies, indent=0).encode()))


def main():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(__doc__)
    REFERENCES.mkdir(exist_ok=True)
    releases = {"2.23.2": sys.argv[1], "2.24.4": sys.argv[2]}
    for name in sys.argv[3:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            record(releases[CASES[name][0]], name, Path(folder))


if __name__ == "__main__":
    main()
