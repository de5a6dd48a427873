"""Ids that are used again, where msprof's results are wrong; and what is left unread of the 950."""

import struct

import pytest

import ascend950
from captured_graphs import DESTROYED, capture_stream, describe, replay
from cpu_collectives import served
from raw_capture import RawCapture
from support import outputs
from support.program import anyprof, export


def test_graphs_that_share_a_stream_keep_their_own_operators(tmp_path):
    c = RawCapture()
    graphs = [(7, "First"), (8, "Second"), (9, "Third")]
    for number, (model, name) in enumerate(graphs):
        at = 100 + 200 * number
        capture_stream(c, at, model, 40)
        c.launch(at + 2, 40, 1, "KERNEL_AICORE", kernel="kernel")
        describe(c, at + 3, model, 40, 1, name, "AI_CORE", [])
        capture_stream(c, at + 4, model, 40, ends=True)
        replay(c, at + 10, 40, [1])
        c.flip(at + 100, at + 101, 40, DESTROYED, DESTROYED)

    rows = outputs.summary(export(c.write(tmp_path / "c")), "op_summary")
    assert [(int(row["Model ID"]), row["Op Name"]) for row in rows] == graphs


def test_worker_tasks_that_share_an_id_keep_their_own_collectives(tmp_path):
    count = 510  # the ids come round after 500
    events = outputs.timeline(export(served(count=count).write(tmp_path / "c")))
    fused = [e for e in events if e["name"].startswith("MatmulAllReduceAicpu_")]
    assert len(fused) == count and len({e["dur"] for e in fused}) == 1
    assert sum(e["name"] == "CCoreWait" for e in events) == count


@pytest.mark.parametrize(
    ("kind", "size", "code", "words"),
    [
        ("stars_soc", 32, 0x16, "fused task"),
        ("stars_soc", 32, 0x24, "block_detail"),
        ("ffts_profile", 128, 0x29, "block_detail"),
        ("stars_soc_profile", 64, 0x1D, "power"),
    ],
)
def test_records_of_the_950_that_are_not_read_are_named(tmp_path, kind, size, code, words):
    c = ascend950.metric_set("Memory")
    c.record(kind, struct.pack("<HH", code, 0x6BD3), size)
    capture = c.write(tmp_path / "c")
    assert words in anyprof("export", capture).stderr
    assert len(outputs.summary(capture, "op_summary")) == 4
