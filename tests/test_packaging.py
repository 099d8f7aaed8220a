"""The lock file agrees with pyproject.toml, and a wheel would hold every file of the package."""

import tomllib
from fnmatch import fnmatch

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.paths import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
LOCK_LINES = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
PINS = [Requirement(line) for line in LOCK_LINES if not line.startswith("#")]


def applies(requirement, platform):
    return not requirement.marker or requirement.marker.evaluate({"sys_platform": platform})


def test_the_lock_file_holds_only_exact_versions():
    assert {tuple(part.operator for part in pin.specifier) for pin in PINS} == {("==",)}


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_each_requirement_is_locked_at_a_version_that_it_allows(platform):
    project = PYPROJECT["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    locked = {p.name: next(iter(p.specifier)).version for p in PINS if applies(p, platform)}
    for wanted in (Requirement(line) for lines in lists for line in lines):
        if wanted.name != project["name"] and applies(wanted, platform):
            version = locked.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, f"{wanted}: run bash .ci/lock"


def test_each_file_that_is_not_python_is_listed_as_package_data():
    setuptools = PYPROJECT["tool"]["setuptools"]
    for package, folder in setuptools["package-dir"].items():
        patterns = ["*.py", "*.pyc*", "py.typed", *setuptools["package-data"].get(package, [])]
        files = [file for file in (ROOT / folder).rglob("*.*") if file.name[0] != "."]
        names = [file.relative_to(ROOT / folder).as_posix() for file in files]
        assert [name for name in names if not any(fnmatch(name, p) for p in patterns)] == []
