"""Exports, held against msprof's own."""

import pytest

import ascend950
from scenarios import SCENARIOS
from support.compare import compare_exports, compare_summaries
from support.program import ROOT, export, generate

WHOLE = """310b-no-op-info-2024 310b-no-pmu-2024 310b-single-op-addcmul-2024 310b-single-op-lpnorm-2024
    910b-db-only-2026 910b-kernel-launch-with-db-2026 910b-pypto-aicpu-2026 910b-single-op-eye-2025
    910b-torch-matmul-2026"""
BROKEN = "310b-broken-host-only-parsed 310b-broken-no-end-info"


@pytest.mark.parametrize("name", WHOLE.split() + BROKEN.split())
def test_real_capture_equals_msprof(corpus, name):
    (capture,) = (corpus / "ascend" / name).glob("PROF_*")
    compare_exports(capture, export(capture, code=6 if name in BROKEN else 0), corpus / "ascend-expected" / name)


@pytest.mark.parametrize("chip", [1, 4, 5])
def test_generated_graph_equals_msprof(corpus, tmp_path, chip):
    capture = tmp_path / "PROF_graph"
    generate("synth_msprof.py", capture, "--chip", chip)
    compare_exports(capture, export(capture), corpus / "ascend-expected" / f"synthetic-chip{chip}")


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_equals_msprof(tmp_path, name):
    capture = SCENARIOS[name]().write(tmp_path / "PROF_scenario")
    compare_exports(capture, export(capture), ROOT / "tests" / "references" / name)


def test_the_950s_sibling_is_read_as_one(tmp_path):
    """msprof's own export of it fails."""
    capture = ascend950.metric_set("Memory", chip=16).write(tmp_path / "c")
    compare_summaries(capture, export(capture), ROOT / "tests" / "references" / "950-Memory")
