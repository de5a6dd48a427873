"""Includes point one way, as docs/architecture.md draws them."""

import re

from support.program import ROOT

BELOW = {
    "base": [],
    "codec": ["base"],
    "table": ["codec"],
    "model": ["table"],
    "capture": ["codec"],
    "import/msprof": ["model", "capture"],
    "import/framework": ["import/msprof"],
    "import/serving": ["model", "capture"],
    "import/hlo": ["model", "codec"],
    "import/xplane": ["import/hlo", "capture"],
    "import/chrome": ["import/xplane"],
    "load": ["import/framework", "import/serving", "import/chrome"],
    "analysis": ["model"],
    "export": ["load", "analysis"],
    "app": ["export"],
}
LINUX_ONLY = r"\b(O_TMPFILE|MADV_HUGEPAGE|sched_getaffinity|fallocate|mremap|renameat2)\b|<linux/|\"/proc/|\"/sys/"
SOURCES = {str(path.relative_to(ROOT / "src")): path.read_text() for path in (ROOT / "src").rglob("*.*")}


def layer_of(name):
    (layer,) = (layer for layer in BELOW if name.startswith(layer + "/"))
    return layer


def reachable(layer):
    return {layer}.union(*map(reachable, BELOW[layer]))


def test_includes_point_down():
    includes = [(name, other) for name, text in SOURCES.items() for other in re.findall(r'#include "(.+)"', text)]
    assert includes
    assert [(name, other) for name, other in includes if layer_of(other) not in reachable(layer_of(name))] == []


def test_linux_calls_have_a_portable_twin():
    assert [name for name, text in SOURCES.items() if re.search(LINUX_ONLY, text)] == ["base/system_linux.c"]
