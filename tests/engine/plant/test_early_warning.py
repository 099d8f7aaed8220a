import numpy as np
import pytest

from support.forecasts import heading_for
from support.live import banded
from tuyere.engine.core.clock import Clock
from tuyere.engine.plant.alarms.advice import Advice, advice_given_alarms
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.plant.alarms.early_warning import Outlook
from tuyere.engine.project.config.alarms import Alarm, AlarmRules, AlarmType, MonitorState
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.store.trend import Trend

LIMITS = Spec(low=-10, high=10)
DEFAULT = AlarmRules()


def events(now, later, rules=DEFAULT, spec=LIMITS, status=0, informed=True, running=True):
    estimates = banded(now, spread=3.0, status=status)
    rows, monitor = Trend.judge(estimates, [spec]), AlarmEvaluator(MonitorState())
    outlook = Outlook(rows, heading_for(estimates, np.array(later), informed), Clock())
    monitor.scan(rows, np.broadcast_to(running, len(rows)), (), rules, outlook)
    return [event for event in monitor.take_events() if event.kind is AlarmType.EARLY]


@pytest.mark.parametrize(
    ("sign", "words"), [(1, "above the high limit 10"), (-1, "below the low limit -10")]
)
def test_it_names_the_limit_and_the_time(sign, words):
    [raised] = events([0, 6 * sign], [0, 12 * sign])
    assert raised.detail == f"Likely {words} in about 40 min (1970-01-01 00:41)"


@pytest.mark.parametrize(
    "why_not",
    [
        {"informed": False},
        {"status": 1},
        {"status": 2},
        {"running": False},
        {"spec": Spec()},
        {"spec": Spec(low=-10)},
        {"spec": Spec(high=5)},
        {"rules": AlarmRules(early_warning=False)},
        {"rules": AlarmRules(on_delay=120)},
    ],
)
def test_there_is_no_warning(why_not):
    assert events([6, 6], [12, 12], **why_not) == []


@pytest.mark.parametrize(
    ("now", "later", "status"), [(6, 0, 0), (11, 12, 0), (6, 12, 2)], ids=["past", "come", "Bad"]
)
def test_it_returns_when_the_danger_is_past_or_has_come_or_the_row_is_bad(now, later, status):
    found = events([6, 6, now], [12, 9, later], status=np.array([0, 0, status]))
    assert [(event.time, event.change) for event in found] == [(0, "raised"), (120, "returned")]


def test_no_sample_is_skipped_during_a_warning():
    assert advice_given_alarms(Advice.SKIP, [Alarm(AlarmType.EARLY, active=True)]) is Advice.NONE
