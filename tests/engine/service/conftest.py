"""One real service process for each test file."""

import pytest

from support.service import ServiceProcess, served_plant


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    return served_plant(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def service(plant):
    with ServiceProcess(plant.saved) as service:
        yield service
