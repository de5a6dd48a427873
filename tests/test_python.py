"""The wheel's module."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import pytest

import anyprof as module
from support.program import PROGRAM, ROOT, anyprof, generate


@pytest.fixture(autouse=True)
def this_program(monkeypatch):
    monkeypatch.setenv("ANYPROF", str(PROGRAM))


@pytest.fixture
def capture(tmp_path):
    generate("synth_msprof.py", tmp_path / "-a capture", "--iterations", 3)
    return "-a capture"


def test_report_and_sql_are_the_programs(capture):
    assert module.report(capture, top=0) == json.loads(anyprof("report", "--top=0", "--json", "--", capture).stdout)
    assert module.sql(capture, "-- steps\nSELECT count(*) AS n, '步' AS word FROM steps") == [{"n": 3, "word": "步"}]
    assert module.sql(capture, "SELECT * FROM ops WHERE 0") == []


def test_an_error_has_the_message_and_the_code():
    with pytest.raises(module.AnyprofError, match="nowhere: cannot open") as raised:
        module.report("nowhere")
    assert raised.value.code == pickle.loads(pickle.dumps(raised.value)).code == 3


def test_damage_warns(capture, tmp_path):
    (log,) = (tmp_path / capture).glob("device_*/data/stars_soc*slice_0")
    os.truncate(log, log.stat().st_size - 3)
    with pytest.warns(module.PartialResultWarning, match="stars_soc"):
        assert module.report(capture)["partial"]


@pytest.mark.parametrize(
    ("export_type", "endings"),
    [("db", {".db"}), ("text", {".csv", ".json"}), (["db", "text"], {".csv", ".json", ".db"})],
)
def test_analyse_writes_where_torch_npu_does(export_type, endings, tmp_path):
    generate("synth_torch_npu.py", tmp_path / "job")
    files = module.analyse(tmp_path / "job", max_process_number=2, export_type=export_type)
    (folder,) = tmp_path.rglob("ASCEND_PROFILER_OUTPUT")
    assert set(map(str, folder.iterdir())) <= set(files)
    assert {path.suffix for path in folder.iterdir()} - {".done"} == endings

    shutil.rmtree(folder)
    with pytest.raises(ValueError, match="export_type"):
        module.analyse(tmp_path / "job", export_type="xlsx")
    assert not folder.exists()


def test_the_module_runs_as_the_program():
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    result = subprocess.run([sys.executable, "-m", "anyprof", "nowhere/"], env=environment, capture_output=True)
    assert result.returncode == 3 and b"nowhere" in result.stderr
