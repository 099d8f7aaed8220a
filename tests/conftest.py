"""Fixtures for the whole suite."""

import os
import sys

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if sys.platform == "win32":  # offscreen, Qt does not look for the system's fonts
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%WINDIR%\Fonts"))

import pytest

from support.paths import PLANT_DATA


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keep certificates out of the user's own folder."""
    os.environ["TUYERE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def plant_data():
    """The folder of public plant records, which are not part of the project."""
    if not PLANT_DATA.is_dir():
        pytest.skip("the public plant records are absent")
    return PLANT_DATA
