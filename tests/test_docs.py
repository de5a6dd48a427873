"""The docs name only pages, headings, files, commands and flags that exist."""

import re

import pytest

from support.program import ROOT, anyprof

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, ROOT / "skills/anyprof/SKILL.md", ROOT / "tests/references/README.md"]
BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """Each link within the repository, as a file and an anchor."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {file for file, _ in links(ROOT / "README.md")}


@each_page
def test_paths_in_the_repository_exist(page):
    paths = re.findall(r"`((?:src|tests|ui|bench|fuzz|docs|skills)/[a-z_/.]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_commands_take_the_flags_that_are_shown():
    commands = re.findall(r"^  (?:anyprof )?([a-z_]+)\b", anyprof("--help").stdout, re.MULTILINE)
    text = "\n".join(page.read_text() for page in PAGES)
    shown = {
        (command, flag)
        for command, rest in re.findall(r"\banyprof ([a-z_]+) ([^`#\n]*)", text)
        for flag in re.findall(r"--[a-z][\w-]*", rest)
        if command in commands
    }
    assert len(shown) > 50
    helps = {command: anyprof(command, "--help").stdout for command in {command for command, _ in shown}}
    assert {(command, flag) for command, flag in shown if flag not in re.findall(r"--[\w-]+", helps[command])} == set()
