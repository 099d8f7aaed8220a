import msgspec
import numpy as np
import pytest

from support.live import banded
from tuyere.engine.errors import InputError
from tuyere.engine.plant.alarms import Annunciator, Kind, State
from tuyere.engine.plant.limits import Spec
from tuyere.engine.plant.monitor import AlarmRules, Monitor, MonitorState
from tuyere.engine.plant.trend import Trend
from tuyere.engine.sensor.estimates import Status

HIGH = [Spec(high=0.0)]


def scan(estimates, rules, errors=(), running=True):
    """The events as (row, kind, change)."""
    monitor = Monitor(MonitorState())
    rows = Trend.judge(estimates, HIGH)
    monitor.scan(rows, np.broadcast_to(running, len(rows)), errors, rules)
    return [(event.time / 60, event.kind, event.change) for event in monitor.take_events()]


def test_an_alarm_goes_through_the_states_of_isa_18_2():
    board = Annunciator()
    steps = [
        (lambda: board.observe(Kind.BAD, 0, True), State.UNACKNOWLEDGED),
        (lambda: board.observe(Kind.BAD, 1, False), State.RETURNED),
        (lambda: board.acknowledge(Kind.BAD, 2), State.NORMAL),
        (lambda: board.observe(Kind.BAD, 3, True), State.UNACKNOWLEDGED),
        (lambda: board.acknowledge(Kind.BAD, 4), State.ACKNOWLEDGED),
        (lambda: board.observe(Kind.BAD, 5, False), State.NORMAL),
        (lambda: board.shelve(Kind.BAD, 6, 100, ""), State.SHELVED),
        (lambda: board.observe(Kind.BAD, 7, True), State.SHELVED),
        (lambda: board.expire(8, 99), State.SHELVED),
        (lambda: board.expire(9, 100), State.UNACKNOWLEDGED),
        (lambda: board.shelve(Kind.BAD, 10, 200, ""), State.SHELVED),
        (lambda: board.observe(Kind.BAD, 11, False), State.SHELVED),
        (lambda: board.unshelve(Kind.BAD, 12), State.NORMAL),
    ]
    for act, state in steps:
        act()
        assert board.alarms[Kind.BAD].state is state


def test_the_deadband_stops_chatter():
    wobble = banded([-3, *[0.2, -0.2] * 10, -3])
    assert len(scan(wobble, AlarmRules(0.5, deadband=0))) == 20
    assert scan(wobble, AlarmRules(0.5, deadband=0.2)) == [
        (1, Kind.OFF_SPEC, "raised"),
        (21, Kind.OFF_SPEC, "returned"),
    ]


def test_the_delays_need_the_condition_without_a_break():
    rows = banded([3, 3, -3, 3, 3, 3, -3, -3, -3, 3, -3, -3, -3, -3])
    assert scan(rows, AlarmRules(on_delay=120, off_delay=180)) == [
        (5, Kind.OFF_SPEC, "raised"),
        (13, Kind.OFF_SPEC, "returned"),
    ]


def test_a_bad_estimate_has_its_own_alarm_and_leaves_the_other_as_it_was():
    rows = banded([3, -3, -3, 3], status=[Status.GOOD, Status.BAD, Status.GOOD, Status.BAD])
    assert scan(rows, AlarmRules()) == [
        (0, Kind.OFF_SPEC, "raised"),
        (1, Kind.BAD, "raised"),
        (2, Kind.OFF_SPEC, "returned"),
        (2, Kind.BAD, "returned"),
        (3, Kind.BAD, "raised"),
    ]


def test_a_shutdown_suspends_the_alarms():
    found = scan(banded([3] * 4), AlarmRules(off_delay=600), running=[True, False, False, True])
    assert [(row, change) for row, _, change in found] == [
        (0, "raised"),
        (1, "returned"),
        (3, "raised"),
    ]


@pytest.mark.parametrize("side", [1, -1])
def test_drift_is_found_soon_and_noise_or_one_wild_result_is_not(side):
    scores = np.random.default_rng(0).normal(size=400)
    scores[50] = 40
    scores[300:330] += 1.5 * side
    errors = list(zip(60.0 * np.arange(400), scores, strict=True))
    (raised, kind, _), (returned, _, _) = scan(banded([-9] * 400), AlarmRules(), errors)
    assert kind is Kind.DRIFT
    assert 300 < raised < 320 < returned < 350


def test_saving_the_state_at_any_row_changes_no_event():
    rng = np.random.default_rng(1)
    rows = Trend.judge(banded(2 * np.sin(np.arange(300) / 9) + rng.normal(size=300)), HIGH)
    errors = [(60.0 * row, 2 * np.sin(row / 20)) for row in range(300)]
    rules = AlarmRules(on_delay=120, off_delay=180)
    state, found = MonitorState(), []
    for row in range(300):
        monitor = Monitor(state)
        monitor.scan(rows[row : row + 1], [True], [(errors[row][0], float(errors[row][1]))], rules)
        found += [(event.time / 60, event.kind, event.change) for event in monitor.take_events()]
        state = msgspec.json.decode(msgspec.json.encode(monitor.state), type=MonitorState)
    assert found == scan(rows.estimates, rules, errors)
    assert {kind for _, kind, _ in found} == {Kind.OFF_SPEC, Kind.DRIFT}


@pytest.mark.parametrize(
    "rule", [{"probability": 70}, {"deadband": 0.9}, {"on_delay": -1}, {"stale_after": np.nan}]
)
def test_impossible_rules_are_refused(rule):
    with pytest.raises(InputError):
        AlarmRules(**rule)
