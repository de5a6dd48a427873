#!/usr/bin/env python3
"""Records XProf's replies about the profiles of xprof_tool_cases.py. XProf listens on every interface, so:

unshare -n sh -c 'ip link set lo up && PYTHONPATH=tests tests/generators/record_xprof_tools.py OLD NEW [CASE ...]'

OLD is the command of XProf 2.23.2, and NEW that of 2.24.4.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from support.xprof_compare import record
from support.xprof_replies import ask_each
from xprof_tool_cases import CASES, REFERENCES, requests, write_run


def main():
    releases = {"2.23.2": sys.argv[1], "2.24.4": sys.argv[2]}
    for name in sys.argv[3:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            run, questions = write_run(name, Path(folder)), partial(ask_each, requests=requests(name))
            record(releases[CASES[name][0]], run, REFERENCES / f"{name}.json.xz", questions, recordings=1)


if __name__ == "__main__":
    main()
