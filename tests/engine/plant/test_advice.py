from dataclasses import replace

import numpy as np
import pytest

from support.live import banded
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.plant.alarms.advice import Advice, advice_given_alarms, advise, stated_chance
from tuyere.engine.project.config.alarms import Alarm, AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.store.trend import Trend

PACE = SamplingIntervals(step=60, interval=600, delay=300, gap=600, overdue=3000)


def advice(estimate=0.0, spread=1.0, status=Status.GOOD, lab_age=600, high=10.0):
    rows = banded([0.0] * 99 + [estimate], np.r_[np.ones(99), spread], status)
    rows = replace(rows, last_drawn=rows.time - lab_age)
    return advise(Trend.judge(rows, [Spec(high=high)]), PACE)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({}, Advice.SKIP),
        ({"high": None}, Advice.NONE),
        ({"lab_age": 2000}, Advice.NONE),
        ({"status": Status.UNCERTAIN}, Advice.NONE),
        ({"estimate": 9.0}, Advice.NONE),
        ({"estimate": 9.8}, Advice.STRADDLING),
        ({"spread": 2.0}, Advice.WIDE),
        ({"status": Status.BAD}, Advice.UNTRUSTED),
    ],
)
def test_the_advice_follows_the_band_the_limits_and_the_last_lab(row, expected):
    assert advice(**row) is expected


@pytest.mark.parametrize("kind", [kind for kind in AlarmType if kind is not AlarmType.EARLY])
def test_no_advice_contradicts_an_alarm(kind):
    for standing in ({"acknowledged": False}, {}, {"shelved_until": 1.0}):
        for plain in Advice:
            assert advice_given_alarms(plain, [Alarm(kind, True, **standing)]).value.startswith(
                "Sample now"
            )
    assert advice_given_alarms(Advice.SKIP, [Alarm(kind, acknowledged=False)]) is Advice.NONE
    assert advice_given_alarms(Advice.SKIP, [Alarm(kind)]) is Advice.SKIP


def test_an_early_warning_asks_for_no_sample_but_lets_none_be_skipped():
    warning = [Alarm(AlarmType.EARLY, True)]
    assert advice_given_alarms(Advice.SKIP, warning) is Advice.NONE
    assert advice_given_alarms(Advice.WIDE, warning) is Advice.WIDE


@pytest.mark.parametrize(
    ("estimate", "status", "lab_is_off", "expected"),
    [
        (-1.959964, Status.GOOD, False, 0.025),
        (-1.959964, Status.GOOD, True, None),
        (1.959964, Status.GOOD, True, 0.975),
        (-9, Status.UNCERTAIN, False, None),
        (9, Status.UNCERTAIN, False, None),
        (9, Status.BAD, False, None),
    ],
)
def test_the_chance_is_stated_only_if_good_and_not_against_the_lab(
    estimate, status, lab_is_off, expected
):
    rows = Trend.judge(banded([estimate], status=status), [Spec(high=0.0)])
    assert stated_chance(rows, [Alarm(AlarmType.LAB, lab_is_off)]) == pytest.approx(expected)
