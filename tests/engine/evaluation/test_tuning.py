"""The map of errors: its figures, and that nothing after the history reaches it."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.toy import toy
from tuyere.engine.evaluation.tuning import ErrorMap, error_maps
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.combine.ensemble import Ensemble
from tuyere.engine.settings import Settings

SETTINGS = Settings(train=50)


def mapped(record, settings=SETTINGS):
    with closing(Analysis(record)) as analysis:
        list(analysis.run(settings))
        return list(error_maps(analysis, settings))[-1]


@pytest.fixture(scope="module")
def found():
    return mapped(toy(labs=60))


def test_a_cell_is_the_error_of_a_fresh_run_with_that_choice(found):
    record = toy(labs=60)
    chosen = replace(SETTINGS, clusters=(3, 3), components=(2, 2), features=2)
    with closing(Analysis(record)) as analysis:
        list(analysis.run(chosen))
        pool, segments = analysis.history_trial()
        ensemble = Ensemble(pool, chosen, traces=True)
        parts = [ensemble.run(segment, lambda: None) for segment in segments]
    time = np.concatenate([part.time for part in parts])
    labs = record.labs[np.isin(record.labs.drawn, time) & (record.labs.due <= time[-1])]
    rows = time.searchsorted(labs.drawn)
    cells = {
        "enlr": found.enlr[found.clusters.index((3, 3)), found.components.index((2, 2))],
        "qsfa-rvr": found.qsfa_rvr[found.features.index(2)],
    }
    assert found.complete and found.count == len(labs)
    for name, cell in cells.items():
        trace = np.concatenate([part.traces[name] for part in parts])
        assert cell == pytest.approx(np.mean(abs(trace[rows] - labs.value)), rel=1e-4)


def test_what_follows_the_history_makes_no_difference(found):
    record = toy(labs=60)
    record.labs.value[50:] += 3
    record.values[record.time > record.labs.drawn[49]] *= -1
    other = mapped(record)
    assert np.array_equal(other.enlr, found.enlr) and np.array_equal(other.qsfa_rvr, found.qsfa_rvr)


def test_a_short_history_gives_no_choice():
    settings = Settings(train=12)
    found = mapped(toy(labs=20), settings)
    assert not found.usable and found.best(settings) == settings


def test_the_best_is_the_lowest_and_a_tie_goes_to_the_whole_range():
    ranges = (2, 3), (2, 2), (3, 3)
    enlr = np.array([[2.0, 3, 3], [np.nan, 3, 1], [3, 3, 3]])
    found = ErrorMap(20, ranges, ranges, enlr, (None, 1, 2), np.array([1.0, 2, 1]))
    assert found.best(Settings(features=1)) == Settings(clusters=(2, 2), components=(3, 3))
    assert found.enlr_ratings[1, 2].tolist() == [1, -50, 1]
