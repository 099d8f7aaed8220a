"""The sensor goes on after a failed fit, and after results are withdrawn and put back."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.toy import HOUR, error, toy
from tuyere.engine import ENLR, InputError, Settings, predict
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.record import Labs
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.gp.refit import Refitter
from tuyere.engine.sensor.sensor import start
from tuyere.engine.settings import Verdict

RECORD, SETTINGS = toy(labs=80), Settings(train=40)


def fail(monkeypatch, owner, method, when):
    """Make the method raise on the calls whose numbers are in `when`."""
    calls, real = [], getattr(owner, method)

    def failing(self, first, *rest):
        calls.append(self)
        if len(calls) in when:
            raise np.linalg.LinAlgError("not positive definite")
        return real(self, first, *rest)

    monkeypatch.setattr(owner, method, failing)


@pytest.mark.parametrize(("method", "call"), [("fit", 3), ("members", 4)])
def test_a_failed_member_is_left_out_until_the_next_refit(monkeypatch, caplog, method, call):
    sound = predict(RECORD, SETTINGS)
    fail(monkeypatch, ENLR, method, [call])
    estimates = predict(RECORD, SETTINGS)
    without = np.array(["ENLR could not be fitted" in reason for reason in estimates.reason])
    assert without.any() and not without[-1]
    np.testing.assert_array_equal(
        estimates.traces["enlr"][without], estimates.traces["dynamic-gp"][without]
    )
    assert error(estimates) < 1.2 * error(sound)
    assert caplog.text.count("ENLR is left out") == 1 and "not positive definite" in caplog.text


def test_the_chosen_model_failing_is_uncertain_and_never_scored(monkeypatch):
    fail(monkeypatch, ENLR, "fit", range(99))
    settings = replace(SETTINGS, model="enlr")
    assert (predict(RECORD, settings).status == Status.UNCERTAIN).all()
    with closing(Analysis(RECORD, labs_only=True)) as scored, pytest.raises(InputError):
        list(scored.run(settings))


def test_wrong_settings_are_still_refused():
    with pytest.raises(InputError, match="range of"):
        predict(RECORD, replace(SETTINGS, clusters=(5, 2)))


def test_the_last_fit_stays_when_the_gp_refit_fails(monkeypatch, caplog):
    sound = predict(RECORD, SETTINGS)
    fail(monkeypatch, Refitter, "fit", [3])
    assert error(predict(RECORD, SETTINGS)) < 1.2 * error(sound)
    assert "A refit failed" in caplog.text


def test_reinstating_the_newest_result_is_no_shift_of_level():
    drawn, value = RECORD.labs.drawn[-2], RECORD.labs.value[-2]
    verdicts = [Verdict(drawn, value, back, drawn + (1.2 + back / 2) * HOUR) for back in (0, 1)]
    sensor, parts = start(RECORD, replace(SETTINGS, verdicts=tuple(verdicts)))
    with closing(sensor):
        reviews = [review.accepted for part in parts for review in part.reviews]
        assert reviews[-3:] == [True, False, True]
        assert not sensor.detail().segment.labs.shifts.any()


def test_results_with_the_same_time_and_value_are_told_apart_by_id():
    drawn, value = RECORD.labs.drawn[60], RECORD.labs.value[60]
    again = Labs.of([(drawn, drawn + 3 * HOUR, value, 99)])
    labs = Labs.join(replace(RECORD.labs, id=np.arange(1, 81)), again)
    verdict = Verdict(drawn, value, False, drawn + 2 * HOUR, id=61)
    estimates = predict(replace(RECORD, labs=labs), replace(SETTINGS, verdicts=(verdict,)))
    said = [(review.id, review.accepted) for review in estimates.reviews if review.drawn == drawn]
    assert said == [(61, True), (61, False), (99, True)]
    assert [review.id for review in estimates.rejected() if review.drawn == drawn] == [61]
