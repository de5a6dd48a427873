import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.formats import Captures
from support.program import ROOT
from support.server import RUNNING

pytest.register_assert_rewrite("support.compare_framework", "support.compare_serving")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """Real captures and the vendors' results for them. They belong to others, so they are not in this repository."""
    path = Path(os.environ.get("ANYPROF_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not path.is_dir():
        (pytest.fail if os.environ.get("ANYPROF_REQUIRE_CORPUS") else pytest.skip)(f"no corpus at {path}")
    return path


@pytest.fixture(scope="session")
def captures(tmp_path_factory):
    return Captures(tmp_path_factory.mktemp("captures"))


@pytest.fixture(autouse=True)
def private_surroundings(tmp_path, monkeypatch):
    """No test reads the user's settings, or writes outside its own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("ANYPROF_CACHE_MB", raising=False)
    monkeypatch.delenv("ASCEND_TOOLKIT_HOME", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    with RUNNING:
        yield
