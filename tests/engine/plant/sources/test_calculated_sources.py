"""Calculated tags are the same from every source, and after a restart, as in the whole file."""

from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import READING, GrowingFile, go_live, small_record, step_until
from support.opcua import Simulator, private_home  # noqa: F401
from tuyere.engine.project.config.connection import Connection, FollowFile, Replay
from tuyere.engine.records import read_record
from tuyere.engine.settings import Settings

CALC = "R = [Coal injection] / average([Blast volume], 3h)", "D = delay([R], 2h) - change([R], 1h)"
OPTIONS = replace(READING, calc=CALC)


@pytest.mark.parametrize("kind", ["followed", "replayed", "server"])
def test_a_source_s_rows_get_the_file_s_calculated_values(tmp_path, kind):
    (tmp_path / "whole").mkdir()
    plant = GrowingFile(tmp_path, small_record(), 200)
    path = GrowingFile(tmp_path / "whole", small_record(), 230).path
    whole, history = read_record(path, OPTIONS), read_record(plant.path, OPTIONS)
    settings = Settings(model="pls", train=len(history.labs), reading=OPTIONS)
    with ExitStack() as stack:
        source, server = FollowFile(str(plant.path)), None
        if kind == "replayed":
            source = Replay(str(path), 1e5)
        elif kind == "server":
            server = stack.enter_context(Simulator(read_record(path, READING), 200))
            source = server.described()

        def run_to(row, project):
            with closing(project):
                plant.append(row + 2 - plant.rows)
                if server:
                    server.show(row + 1)
                step_until(project, lambda s: whole.time[row] in s.trend.estimates.time)
                return project.sensor().record().values[: row + 1]

        connection = Connection(source)
        run_to(212, go_live(plant.saved, history, settings, connection, real_time=plant.clock))
        live = run_to(225, plant.resume())
    assert np.isfinite(live[200:]).all()
    np.testing.assert_array_equal(live, whole.values[:226])
