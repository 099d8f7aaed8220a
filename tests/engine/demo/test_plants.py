import subprocess
import sys

import numpy as np
import pytest
from scipy import signal, stats

from tuyere.engine.core.errors import InputError
from tuyere.engine.demo.plants import DEMOS, simulate
from tuyere.engine.demo.signals import Signals
from tuyere.engine.demo.timeline import SimulationClock


@pytest.mark.parametrize(("name", "tags"), [("furnace", 7), ("polymer", 9)])
@pytest.mark.parametrize("seed", range(3))
def test_a_demo_is_a_sound_record_that_mostly_keeps_its_limits(name, tags, seed):
    record = simulate(name, seed, faults=False)
    assert record.values.shape == (4800, tags)
    assert (record.values > 0).all()
    assert all(tag.unit for tag in record.plant.tags)
    assert np.all(record.labs.arrived - record.labs.drawn == DEMOS[name].qualities[0].delay)
    assert "simulated" in DEMOS[name].title
    assert (stats.normaltest(record.values).pvalue < 1e-6).sum() >= 4
    rows = np.searchsorted(record.time, record.labs.drawn)
    within = 0
    for limits in DEMOS[name].qualities[0].limits:
        values = record.labs.value[record.grade[rows] == limits.grade if limits.grade else ...]
        within += np.sum((limits.low <= values) & (values <= limits.high))
    assert 0.8 * 400 < within < 400


@pytest.mark.parametrize("name", DEMOS)
def test_a_longer_run_begins_as_the_shorter_and_another_seed_does_not(name):
    short, long = simulate(name, labs=380), simulate(name, labs=900)
    np.testing.assert_array_equal(long.values[: len(short.time)], short.values)
    np.testing.assert_array_equal(long.labs.value[:380], short.labs.value)
    assert np.mean(simulate(name, 1, labs=380).labs.value == short.labs.value) < 0.05


@pytest.mark.parametrize("name", DEMOS)
def test_the_faults_are_one_slipped_result_and_one_frozen_tag(name):
    clean, faulty = simulate(name, faults=False), simulate(name)
    assert np.flatnonzero(clean.labs.value != faulty.labs.value).tolist() == [330]
    assert faulty.labs.value[330] == pytest.approx(10 * clean.labs.value[330], abs=0.01)
    rows, columns = np.nonzero(clean.values != faulty.values)
    assert {faulty.plant.tags[column].name for column in columns} == {DEMOS[name].freezes}
    assert np.ptp(faulty.values[rows, columns]) == 0
    assert rows.min() > 0.9 * len(clean.time)


def test_melt_index_follows_hydrogen_hours_later():
    record = simulate("polymer", faults=False)
    rows = np.searchsorted(record.time, record.labs.drawn)[5:]
    ratio = np.log(record.values[:, 2] / record.values[:, 0])
    quality = np.log(record.labs.value[5:])
    fits = [np.corrcoef(ratio[rows - lag], quality)[0, 1] for lag in range(40)]
    assert 1 <= np.argmax(fits) / 6 <= 3
    assert max(fits) > 0.95


def test_the_lag_is_scipys_filter_after_the_dead_time():
    signals = Signals(0, 3000, 60.0)
    moves, keep = signals.moves(7200.0), np.exp(-60 / 5400)
    late = np.concatenate([np.full(10, moves[0]), moves[:-10]])
    expected = moves[0] + signal.lfilter([1 - keep], [1, -keep], late - moves[0])
    np.testing.assert_allclose(signals.lag(moves, 5400.0, 600.0), expected, atol=1e-9)


def test_row_step_and_lab_interval_can_be_chosen():
    record = simulate("furnace", labs=10, step=60, lab_interval=1800)
    assert set(np.diff(record.time)) == {60}
    assert np.diff(record.labs.drawn).tolist() == [1800] * 9


@pytest.mark.parametrize("bad", [{"name": "kiln"}, {"labs": 0}, {"step": 0}, {"step": 1e5}])
def test_what_cannot_be_simulated_is_refused(bad):
    with pytest.raises(InputError):
        simulate(**{"name": "furnace", **bad})


def test_the_plants_clock_goes_on_through_an_outage(tmp_path, monkeypatch):
    real = [1e9]
    monkeypatch.setattr("tuyere.engine.demo.timeline.time.time", lambda: real[0])
    first = SimulationClock.begin(86400, 600, speed=100)
    real[0] += 10
    first.save(tmp_path / "saved")
    real[0] += 5
    second = SimulationClock.begin(86400, 600, speed=1).resumed(tmp_path / "saved")
    assert (second.start, second.now(), second.speed) == (first.start, 1e9 + 1500, 1)


def test_listing_the_demos_loads_no_numpy_and_opening_a_source_no_asyncua():
    script = (
        "import sys, tuyere.engine.cli.simulate, tuyere.engine.project.config.connection\n"
        "assert 'numpy' not in sys.modules\n"
        "import tuyere.engine.plant.sources.opening, tuyere.engine.plant.outputs.opening\n"
        "import tuyere.gui.plant.connect.dialog\n"
        "assert not {'asyncua', 'keyring'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
