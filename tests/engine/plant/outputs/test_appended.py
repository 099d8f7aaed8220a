"""The CSV output of a whole sensor, across stops, kills and lab entries."""

import shutil
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from support.live import GrowingFile, small_record, step_until
from tuyere.engine.project.config.connection import Connection, CsvOutput

RECORD = small_record()
STAMPS = RECORD.plant.clock.iso(RECORD.time)


@pytest.fixture
def plant(tmp_path):
    return GrowingFile(tmp_path, RECORD, rows=162)


@pytest.fixture
def output(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share" / "out.csv"


def go_live(plant, output):
    project = plant.go_live(connection=Connection(None, csv=CsvOutput(str(output))))
    step_until(project, lambda snapshot: True)
    return project


def estimated(output):
    """The times of the lines that are neither Bad nor a lab result."""
    lines = pd.read_csv(output)
    return lines.time[lines.status.isin(["Good", "Uncertain"])].tolist()


@pytest.mark.parametrize("written", [0, 2])
def test_rows_and_results_that_could_not_be_written_are_filled_in(plant, output, written):
    with closing(go_live(plant, output)) as project:
        for _ in range(written):
            plant.feed(project)
        if not written:
            output.unlink()
        away = output.parent.rename(output.parent.with_name("away"))
        project.sensor().enter_lab(0.4321, RECORD.time[160] - 60)
        for _ in range(5 - written):
            plant.feed(project)
    away.rename(output.parent)
    for _ in range(2):  # the second start adds nothing twice
        with closing(plant.resume()) as project:
            step_until(project, lambda snapshot: True)
            shown = project.sensor().shown(RECORD.time[162]).estimates
    lines = pd.read_csv(output)
    assert estimated(output) == STAMPS[162:167]
    np.testing.assert_allclose(
        lines.estimate[lines.status.isin(["Good", "Uncertain"])], shown.estimate
    )
    assert (lines.lab == 0.4321).sum() == 1
    assert lines.iloc[-1][["time", "status"]].tolist() == [STAMPS[166], "Bad"]


def test_a_file_that_its_reader_took_away_is_not_filled_again(plant, output):
    with closing(go_live(plant, output)) as project:
        plant.feed(project, 2)
    output.unlink()
    with closing(plant.resume()) as project:
        step_until(project, lambda snapshot: True)
        plant.feed(project)
    assert estimated(output) == [STAMPS[164]]


def test_the_start_after_a_kill_says_so_and_mends_a_torn_line(plant, output, tmp_path):
    with closing(go_live(plant, output)) as project:
        plant.feed(project)
        plant.feed(project)
        step_until(project, lambda snapshot: STAMPS[163] in output.read_text())
        at_the_kill = shutil.copy(output, tmp_path / "killed.csv").read_bytes()
    for end in (None, at_the_kill.rindex(STAMPS[163].encode()) + 25):
        output.write_bytes(at_the_kill[:end])
        with closing(plant.resume()) as project:
            step_until(project, lambda snapshot: "had stopped" in output.read_text())
        assert estimated(output) == STAMPS[162:164]
        assert pd.read_csv(output).iloc[-1][["time", "status"]].tolist() == [STAMPS[163], "Bad"]


def test_a_late_result_has_a_line_that_is_never_the_last(plant, output):
    drawn = RECORD.time[162] + 60
    with closing(go_live(plant, output)) as project:
        newest = plant.feed(project, 3).trend.estimates.estimate[-1]
        for entry, words in (
            (lambda: project.sensor().enter_lab(0.4321, drawn), ",0.4321,,Lab result,"),
            (
                lambda: project.sensor().withdraw_lab(project.step().quality().last_lab.id),
                ",,,Lab result withdrawn,",
            ),
        ):
            entry()
            step_until(project, lambda snapshot, words=words: words in output.read_text())
            result, last = (row for _, row in pd.read_csv(output).tail(2).iterrows())
            assert np.isnan(result.estimate)
            assert (last.time, last.estimate) == (STAMPS[164], pytest.approx(newest))
