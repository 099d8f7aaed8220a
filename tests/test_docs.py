"""The manual's examples run, its links lead somewhere, and it names all that is public."""

import argparse
import re
import shlex
from importlib import import_module

import pytest

from support.paths import ROOT
from tuyere import engine
from tuyere.engine.cli.main import COMMANDS
from tuyere.gui.app import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
OPTION = r"--[a-z][a-z-]*"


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


@pytest.mark.parametrize(("page", "line"), found(r"^tuyere (\w+ demo:.*)"))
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


def options_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"tuyere.engine.cli.{command}").add_arguments(parser)
    return set(re.findall(OPTION, parser.format_usage()))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_and_its_options_are_in_the_manual(command):
    assert f"| `{command} " in MANUAL
    assert options_of(command) <= set(re.findall(OPTION, MANUAL))


def test_the_reference_names_no_option_that_does_not_exist():
    pages = [(ROOT / "docs" / name).read_text("utf-8") for name in ("reference.md", "files.md")]
    named = set(re.findall(OPTION, "\n".join(pages)))
    assert named - set().union(*map(options_of, COMMANDS)) == {"--help"}


@pytest.mark.parametrize("name", engine.__all__)
def test_a_public_name_is_in_the_manual(name):
    assert re.search(rf"\b{name}\b", (ROOT / "docs" / "python.md").read_text("utf-8"))


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text("utf-8").splitlines()
