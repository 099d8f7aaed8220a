"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from support.paths import ROOT
from tuyere.gui.app import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def found(pattern):
    return [
        pytest.param(page, match, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, match in enumerate(re.findall(pattern, page.read_text("utf-8"), re.M))
    ]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("page", "code"), found(r"(?s)^```python\n(.*?)^```"))
def test_a_python_example_runs(page, code):
    names = {}
    exec(compile(code, page.name, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize(("page", "line"), found(r"^tuyere ((?:inspect|predict|compare) demo:.*)"))
def test_a_command_example_runs(page, line, capsys, tmp_path):
    assert main(shlex.split(line)) == 0
    assert capsys.readouterr().out or any(tmp_path.iterdir())


@pytest.mark.parametrize(("page", "link"), found(r"\]\((?!http)([^)]+)\)"))
def test_a_link_leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    assert target.exists()
    if anchor:
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text("utf-8").splitlines()
