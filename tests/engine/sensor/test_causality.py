"""An estimate uses only what had arrived, and is the same however the rows are handed over."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.toy import HOUR, toy, with_labs
from tuyere.engine import InputError, Settings, predict
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Labs
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor import recent_rows
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.history import history_end
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.sensor import start
from tuyere.engine.sensor.tags import norms
from tuyere.engine.settings import Verdict

NUMBERS = ("estimate", "lower", "upper", "lower50", "upper50")


def rough(seed, labs=70):
    """Uneven rows, gaps, a frozen tag, a slip, and labs between rows that overtake each other."""
    record, rng = toy(seed, labs, every=3), np.random.default_rng(seed)
    values = np.where(rng.random(record.values.shape) < 0.02, np.nan, record.values)
    values[-60:-30, 1] = 101.0
    drawn = record.labs.drawn - rng.choice([0.0, 600.0], labs)
    value = record.labs.value * np.where(np.arange(labs) == labs - 12, 10, 1)
    results = Labs(drawn, drawn + rng.uniform(0, 5 * HOUR, labs), value)
    time = record.time + rng.choice([0.0, 0.0, 300.0], len(values))
    return replace(record, time=time, values=values, labs=results)


def assert_same(a, b, tolerance=1e-8):
    np.testing.assert_array_equal(a.time, b.time)
    for name in NUMBERS:
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), rtol=0, atol=tolerance)
    np.testing.assert_array_equal(a.status, b.status)
    np.testing.assert_array_equal(a.reason, b.reason)


@pytest.mark.parametrize("model", MODELS)
def test_the_future_changes_nothing(model):
    record, settings = rough(1, 56), Settings(model=model, train=24)
    cut = record.labs.drawn[44] + 900
    later = record.labs.arrived > cut
    assert (later & (record.labs.drawn < cut)).any()
    values = np.where(record.time[:, None] > cut, -3 * record.values, record.values)
    other = with_labs(replace(record, values=values), value=record.labs.value - 40 * later)
    a, b = predict(record, settings), predict(other, settings)
    assert_same(a[a.time <= cut], b[b.time <= cut])
    assert np.abs(a.estimate - b.estimate).max() > 1
    assert all(np.isfinite(getattr(b, name)).all() for name in NUMBERS)


def test_a_result_is_used_from_its_arrival_and_never_on_its_own_row():
    record = toy(labs=40)
    for delay, rows_later in ((0.0, 1), (HOUR, 2), (HOUR + 1, 3)):
        labs = with_labs(record, arrived=record.labs.drawn + delay)
        estimates = predict(labs, Settings(model="last-lab", train=20))
        row = np.flatnonzero(np.isfinite(estimates.lab))[3]
        uses = np.flatnonzero(estimates.estimate == estimates.lab[row])
        assert uses[0] == row + rows_later


@pytest.fixture(params=["every row kept", "old rows thinned"])
def memory(request, monkeypatch):
    if request.param == "old rows thinned":
        monkeypatch.setattr(recent_rows, "LATE_BYTES", 10_000)
    return request.param


def with_late_results(record):
    late = np.arange(len(record.labs)) % 25 == 14
    return with_labs(record, arrived=record.labs.arrived + 21 * HOUR * late)


def test_thinning_old_rows_touches_only_results_that_come_unusually_late(monkeypatch):
    records = rough(3), with_late_results(rough(3))
    whole = [predict(record, Settings(train=30)) for record in records]
    monkeypatch.setattr(recent_rows, "LATE_BYTES", 10_000)
    prompt, late = (predict(record, Settings(train=30)) for record in records)
    assert_same(prompt, whole[0])
    assert late.reviews == whole[1].reviews
    assert 0 < np.abs(late.estimate - whole[1].estimate).mean() < 0.2 * records[0].labs.value.std()


@pytest.mark.parametrize("seed", range(2))
def test_any_cutting_into_calls_gives_the_same_estimates(seed, memory):
    record, rng = with_late_results(rough(seed)), np.random.default_rng(seed)
    labs = record.labs
    verdict = Verdict(labs.drawn[45], labs.value[45], accept=False, at=labs.drawn[50])
    settings = Settings(train=30)
    whole = predict(record, replace(settings, verdicts=(verdict,)))
    end = history_end(record, settings)
    first = int(record.time.searchsorted(end, "right"))
    given = labs.arrived <= record.time[first]
    head = replace(
        record, time=record.time[: first + 1], values=record.values[: first + 1], labs=labs[given]
    )
    sensor, walk = start(head, settings, history_end=end)
    with closing(sensor):
        parts = [*walk, sensor.extend(np.empty(0), np.empty((0, 4)), verdicts=[verdict])]
        cuts = np.sort(rng.integers(first + 1, len(record.time), 40))
        for rows in np.split(np.arange(len(record.time)), [first + 1, *cuts])[1:]:
            arriving = ~given & (labs.arrived <= record.time[rows].max(initial=-np.inf))
            given |= arriving
            parts.append(sensor.extend(record.time[rows], record.values[rows], labs[arriving]))
        with pytest.raises(InputError, match="order of time"):
            sensor.extend(record.time[:1], record.values[:1])
    live = Estimates.join(parts)
    assert_same(live[np.isin(live.time, record.time)], whole[np.isin(whole.time, record.time)])
    assert live.reviews == whole.reviews


@pytest.mark.parametrize("many_tags", [160, 3])
def test_norms_worked_out_ahead_spare_the_live_row_and_change_nothing(monkeypatch, many_tags):
    monkeypatch.setattr(norms, "MANY_TAGS", many_tags)
    record, settings = toy(labs=48, every=24), Settings(model="last-lab", train=20)
    record.values[-40:, 1] += 40  # judged by the renewed norms
    whole, first, threads = predict(record, settings), len(record.time) - 90, []
    fit = norms.NormalRangeEstimator.fit
    head = replace(record, time=record.time[:first], values=record.values[:first])
    sensor, parts = start(replace(head, labs=record.labs[:44]), settings)
    with closing(sensor):
        parts = [*parts, sensor.extend(record.time[:0], record.values[:0], record.labs[44:])]
        monkeypatch.setattr(
            norms.NormalRangeEstimator,
            "fit",
            lambda *args: threads.append(threading.current_thread().name) or fit(*args),
        )
        for row in range(first, len(record.time)):
            parts.append(sensor.extend(record.time[row : row + 1], record.values[row : row + 1]))
            RefitThread().submit(lambda progress: None).result()
    assert set(threads) == {"tuyere-refit"}
    assert_same(Estimates.join(parts), whole)


def test_every_result_after_the_history_stands_on_its_draw_time():
    record = rough(4)
    twice = np.sort(np.r_[np.arange(70), 50, 69])
    record = replace(record, labs=record.labs[twice])
    estimates = predict(record, Settings(model="last-lab", train=30))
    shown = np.isfinite(estimates.lab)
    np.testing.assert_array_equal(estimates.time[shown], record.labs.drawn[30:])
    np.testing.assert_array_equal(estimates.lab[shown], record.labs.value[30:])
    assert np.isin(record.time[record.time > record.labs.drawn[29]], estimates.time).all()


def test_a_changed_setting_equals_a_fresh_run_and_refits_only_what_it_must(monkeypatch):
    from tuyere.engine import ENLR

    record, fits = rough(5), []
    fit = ENLR.fit
    monkeypatch.setattr(ENLR, "fit", lambda self, X, y: fits.append(self) or fit(self, X, y))
    with closing(Analysis(record)) as analysis:
        for change, refits in (
            ({}, True),
            ({"clusters": (3, 4), "components": (2, 3)}, False),
            ({"features": 1}, False),
            ({"model": "pls"}, False),
            ({"clusters": (1, 2)}, True),
        ):
            settings = Settings(train=45, **change)
            fits.clear()
            again = Estimates.join(list(analysis.run(settings)))
            assert bool(fits) == refits
            assert_same(again, predict(record, settings), 1e-6)


def test_an_analysis_goes_on_after_a_cancel_at_any_point():
    from tuyere.engine.core.progress import Cancelled

    record, settings = rough(6), Settings(train=40)
    with closing(Analysis(record)) as analysis:
        for allowed in range(1000):
            calls = iter(range(allowed))

            def progress(done, doing, calls=calls):
                if next(calls, None) is None:
                    raise Cancelled

            try:
                estimates = Estimates.join(list(analysis.run(settings, progress)))
                break
            except Cancelled:
                continue
    assert allowed > 5
    assert_same(estimates, predict(record, settings))


def test_leaving_out_rows_without_a_lab_changes_no_other_row(memory):
    record, settings = with_late_results(rough(7, labs=170)), Settings(train=30)
    whole = predict(record, settings)
    sensor, walk = start(record, settings, resume=True)
    with closing(sensor), closing(Analysis(record, labs_only=True)) as analysis:
        resumed = Estimates.join(list(walk))
        scored = Estimates.join(list(analysis.run(settings)))
    assert len(scored) < (0.6 if memory == "every row kept" else 0.7) * len(whole)
    assert len(scored) < len(resumed) < len(whole)
    assert_same(resumed[-300:], whole[-300:])
    assert_same(scored[np.isfinite(scored.lab)], whole[np.isfinite(whole.lab)])
