#!/usr/bin/env python3
"""Records XProf's replies about the profile of hlo_cases.py. XProf listens on every interface, so:

unshare -n sh -c 'ip link set lo up && PYTHONPATH=tests tests/generators/record_hlo.py XPROF'
"""

import random
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from hlo_cases import REFERENCES, programs, write_run
from hlo_proto import numbered
from support.xprof_compare import need_own_network, save
from support.xprof_replies import Reply, asking

COMMANDS = """list_hlo_modules
get_hlo_module_content
get_hlo_module_content text 'jit_control(22)' 25
get_hlo_module_content --module_name='oddities(17)' --max_lines=-1 --print_metadata
get_hlo_module_content --fmt=json
get_hlo_text --module_name='fusions(16)'
get_hlo_text --module_name='fusions(16)' --op_name=v3
get_hlo_neighborhood %gemm --module_name='fusions(16)'
get_hlo_neighborhood --op_name=p --radius=0 --module_name='collectives(14)'
get_hlo_neighborhood aau 9 'collectives(14)'
get_hlo_neighborhood x --module_name='libraries(15)' --print_metadata
get_hlo_neighborhood p -1 'collectives(14)'
get_hlo_neighborhood a --op_name=b
get_hlo_neighborhood
get_graph_viewer
get_graph_viewer --module_name='jit_sharded(29)' --output_type=long_txt
get_graph_viewer --module_name='fusions(16)' --output_type=adj_nodes --node_name=MANY
get_graph_viewer --module_name='fusions(16)' --output_type=adj_nodes --node_name=nothing
get_graph_viewer --module_name=nothing
get_graph_viewer --output_type=json
get_peak_allocations
get_peak_allocations --limit=0 --min_size_mib=0
get_peak_allocations --limit=3 --min_size_mib=0.03 --noinclude_summary
get_peak_allocations --limit=2 --noaggregate_instructions
get_peak_allocations --limit=2 --min_size_mib=0.2 --output_format=markdown --noaggregate_instructions
get_peak_allocations --limit=2 --min_size_mib=1
get_peak_allocations --limit=x
get_utilization_viewer""".splitlines()


def data(tag, **query):
    return f"http data?{urlencode({'tag': tag} | query, safe='()')}"


def graph_requests(name, text, rng):
    """Each computation that is alone in having its callers, whose order XProf varies, and some of its instructions."""
    for heading, body in re.findall(r"(?ms)^(?:ENTRY )?([\w.-]+) \{\n(.*?)^\}", text):
        is_entry = f"ENTRY {heading} " in text
        if is_entry:
            yield data("graph_viewer", module_name=name, type="graph", format="dot", node_name=heading)
        if not is_entry and (len(re.findall(rf"[={{ ]{re.escape(heading)}[,}}\n]", text)) > 1 or rng.random() > 0.1):
            continue

        nodes = re.findall(r"(?m)^  (?:ROOT )?(\S+) = ", body)
        for node in rng.sample(nodes, min(len(nodes), 3 if is_entry else 1)):
            style = rng.choice([{}, {"show_metadata": "true"}, {"merge_fusion": "true"}])
            yield data("graph_viewer", module_name=name, type="adj_nodes", node_name=node)
            style |= {"node_name": node, "graph_width": rng.randrange(4)}
            yield data("graph_viewer", module_name=name, type="graph", format="dot", **style)


def short_ids(dot):
    """Small numbers in place of addresses, which compress badly."""
    ids = {}
    return re.sub(r"(?<![\d.])\d{14,15}\b", lambda found: str(ids.setdefault(found[0], len(ids))), dot)


def record(ask):
    replies, rng = {}, random.Random(1)

    def keep(request):
        status, text = ask(request)
        text = re.sub(r"(?ms)^stylesheet=<.*?\n>$|^//[^\n]*", "", short_ids(text)) if text[:7] == "digraph" else text
        if "timeline=" in request:
            text = "".join(re.findall(r"(?s)`(graph G .*?)`", text))
        replies[request] = Reply(status, text)
        return text

    for request in [f"cli {command}" for command in COMMANDS] + ["http module_list?", data("hlo_stats", host="vm")]:
        keep(request)

    for number, (plain_name, _) in numbered(programs()).items():
        name = f"{plain_name}({number})"
        text = keep(data("graph_viewer", module_name=name, type="short_txt"))
        keep(data("graph_viewer", module_name=name, type="long_txt", show_metadata="true"))
        keep(data("memory_viewer", module_name=name, memory_space=int(plain_name == "scoped")))
        keep(data("memory_viewer", module_name=name, view_memory_allocation_timeline="true"))
        if plain_name in ("oddities", "unknown_fields", "jit_constants", "jit_sharded"):
            keep(data("graph_viewer", module_name=name, type="pbtxt"))
        for request in graph_requests(name, text, rng):
            keep(request)
    return replies


def main():
    need_own_network()
    with tempfile.TemporaryDirectory() as folder, asking(sys.argv[1], write_run(Path(folder))) as ask:
        save(record(ask), REFERENCES / "replies.json.xz")


if __name__ == "__main__":
    main()
