import msgspec
import numpy as np
import pytest

from support.live import banded
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.record import Labs
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator, Annunciator
from tuyere.engine.project.config.alarms import AlarmRules, AlarmState, AlarmType, MonitorState
from tuyere.engine.project.config.limits import GradeLog, Spec
from tuyere.engine.project.store.trend import Trend

HIGH = [Spec(high=0.0)]


def scan(estimates, rules, errors=(), running=True):
    """The events as (row, kind, change)."""
    monitor = AlarmEvaluator(MonitorState())
    rows = Trend.judge(estimates, HIGH)
    monitor.scan(rows, np.broadcast_to(running, len(rows)), errors, rules)
    return [(event.time / 60, event.kind, event.change) for event in monitor.take_events()]


def test_an_alarm_goes_through_the_states_of_isa_18_2():
    board = Annunciator()
    steps = [
        (lambda: board.observe(AlarmType.BAD, 0, True), AlarmState.UNACKNOWLEDGED),
        (lambda: board.observe(AlarmType.BAD, 1, False), AlarmState.RETURNED),
        (lambda: board.acknowledge(AlarmType.BAD, 2), AlarmState.NORMAL),
        (lambda: board.observe(AlarmType.BAD, 3, True), AlarmState.UNACKNOWLEDGED),
        (lambda: board.acknowledge(AlarmType.BAD, 4), AlarmState.ACKNOWLEDGED),
        (lambda: board.observe(AlarmType.BAD, 5, False), AlarmState.NORMAL),
        (lambda: board.shelve(AlarmType.BAD, 6, 100, ""), AlarmState.SHELVED),
        (lambda: board.observe(AlarmType.BAD, 7, True), AlarmState.SHELVED),
        (lambda: board.expire(8, 99), AlarmState.SHELVED),
        (lambda: board.expire(9, 100), AlarmState.UNACKNOWLEDGED),
        (lambda: board.shelve(AlarmType.BAD, 10, 200, ""), AlarmState.SHELVED),
        (lambda: board.observe(AlarmType.BAD, 11, False), AlarmState.SHELVED),
        (lambda: board.unshelve(AlarmType.BAD, 12), AlarmState.NORMAL),
    ]
    for act, state in steps:
        act()
        assert board.alarms[AlarmType.BAD].state is state


def test_the_deadband_stops_chatter():
    wobble = banded([-3, *[0.2, -0.2] * 10, -3])
    assert len(scan(wobble, AlarmRules(0.5, deadband=0))) == 20
    assert scan(wobble, AlarmRules(0.5, deadband=0.2)) == [
        (1, AlarmType.OFF_SPEC, "raised"),
        (21, AlarmType.OFF_SPEC, "returned"),
    ]


def test_the_delays_need_the_condition_without_a_break():
    rows = banded([3, 3, -3, 3, 3, 3, -3, -3, -3, 3, -3, -3, -3, -3])
    assert scan(rows, AlarmRules(on_delay=120, off_delay=180)) == [
        (5, AlarmType.OFF_SPEC, "raised"),
        (13, AlarmType.OFF_SPEC, "returned"),
    ]


def test_a_bad_estimate_has_its_own_alarm_and_leaves_the_other_as_it_was():
    rows = banded([3, -3, -3, 3], status=[Status.GOOD, Status.BAD, Status.GOOD, Status.BAD])
    assert scan(rows, AlarmRules()) == [
        (0, AlarmType.OFF_SPEC, "raised"),
        (1, AlarmType.BAD, "raised"),
        (2, AlarmType.OFF_SPEC, "returned"),
        (2, AlarmType.BAD, "returned"),
        (3, AlarmType.BAD, "raised"),
    ]


@pytest.mark.parametrize(("status", "words"), [(0, "84% likely off"), (1, "status Uncertain")])
def test_an_alarm_gives_the_chance_only_for_a_good_estimate(status, words):
    monitor = AlarmEvaluator(MonitorState())
    monitor.scan(Trend.judge(banded([1], status=status), HIGH), [True], (), AlarmRules())
    assert (
        monitor.alarms[AlarmType.OFF_SPEC].detail == f"Estimate 1 against the high limit 0: {words}"
    )


def test_a_shutdown_suspends_the_alarms():
    found = scan(banded([3] * 4), AlarmRules(off_delay=600), running=[True, False, False, True])
    assert [(row, change) for row, _, change in found] == [
        (0, "raised"),
        (1, "returned"),
        (3, "raised"),
    ]


def test_late_rows_in_a_shutdown_do_not_return_the_stale_alarm():
    monitor = AlarmEvaluator(MonitorState())
    monitor.observe(AlarmType.STALE, 0, True)
    monitor.scan(Trend.judge(banded([0]), HIGH), [False], (), AlarmRules())
    assert monitor.alarms[AlarmType.STALE].active


@pytest.mark.parametrize("side", [1, -1])
def test_drift_is_found_soon_and_noise_or_one_wild_result_is_not(side):
    scores = np.random.default_rng(0).normal(size=400)
    scores[50] = 40
    scores[300:330] += 1.5 * side
    errors = list(zip(60.0 * np.arange(400), scores, strict=True))
    (raised, kind, _), (returned, _, _) = scan(banded([-9] * 400), AlarmRules(), errors)
    assert kind is AlarmType.DRIFT
    assert 300 < raised < 320 < returned < 350


def test_saving_the_state_at_any_row_changes_no_event():
    rng = np.random.default_rng(1)
    rows = Trend.judge(banded(2 * np.sin(np.arange(300) / 9) + rng.normal(size=300)), HIGH)
    errors = [(60.0 * row, 2 * np.sin(row / 20)) for row in range(300)]
    rules = AlarmRules(on_delay=120, off_delay=180)
    state, found = MonitorState(), []
    for row in range(300):
        monitor = AlarmEvaluator(state)
        monitor.scan(rows[row : row + 1], [True], [(errors[row][0], float(errors[row][1]))], rules)
        found += [(event.time / 60, event.kind, event.change) for event in monitor.take_events()]
        state = msgspec.json.decode(msgspec.json.encode(monitor.state), type=MonitorState)
    assert found == scan(rows.estimates, rules, errors)
    assert {kind for _, kind, _ in found} == {AlarmType.OFF_SPEC, AlarmType.DRIFT}


class Lab:
    """A monitor with limits 1 to 2, and 5 to 6 for grade B, which is made from time 100."""

    def __init__(self, *history):
        self.monitor, self.specs = (
            AlarmEvaluator(MonitorState()),
            (Spec(1, None, 2), Spec(5, 5, 6, "B")),
        )
        self.grades = GradeLog(np.array([0.0, 50, 100]), np.array(["A", "A", "B"], dtype=object))
        self.first = self.stand(*history)

    def stand(self, *results, running=True):
        """The state and the changes, once just these (drawn, value) stand."""
        labs = Labs.of([(drawn, drawn, value) for drawn, value in results])
        self.monitor.check_labs(200, labs, self.specs, self.grades, Clock(), running)
        return self.monitor.alarms[AlarmType.LAB].state, [
            e.change for e in self.monitor.take_events()
        ]

    def acknowledge(self):
        self.monitor.acknowledge(AlarmType.LAB, 200)
        self.monitor.take_events()

    def restart(self):
        saved = msgspec.json.encode(self.monitor.state)
        self.monitor = AlarmEvaluator(msgspec.json.decode(saved, type=MonitorState))


RAISED, CALM = (AlarmState.UNACKNOWLEDGED, ["raised"]), (AlarmState.NORMAL, [])


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ((10, 2.01), "2.01, drawn 1970-01-01 00:00, is above the high limit 2"),
        ((10, 0.5), "below the low limit 1"),
        ((99, 5.5), "above the high limit 2"),
        ((100, 1.5), "below the low limit 5"),
        ((99, 1.5), ""),
        ((100, 5.5), ""),
        ((10, 2.0), ""),
    ],
)
def test_a_result_is_set_against_the_limits_of_the_grade_at_its_draw(result, words):
    lab = Lab()
    assert lab.stand(result) == (RAISED if words else CALM)
    assert lab.monitor.alarms[AlarmType.LAB].detail.endswith(words)


def test_a_single_precision_result_on_the_limit_is_within_it():
    assert not Spec(high=0.8).breach(float(np.float32(0.8)))
    assert not Spec(low=0.7).breach(float(np.float32(0.7)))
    assert Spec(high=0.8).breach(0.80001) and Spec(low=0.0).breach(-1e-9)


@pytest.mark.parametrize("then", [[(10, 3), (20, 1.5)], [(10, 1.5)], []])
def test_a_newer_result_a_correction_or_a_withdrawal_returns_the_lab_alarm(then):
    lab = Lab()
    lab.stand((10, 3))
    assert lab.stand(*then) == (AlarmState.RETURNED, ["returned"])


def test_each_result_outside_asks_to_be_acknowledged_but_a_restart_does_not():
    lab = Lab()
    lab.stand((10, 3))
    lab.acknowledge()
    lab.restart()
    assert lab.stand((10, 3)) == (AlarmState.ACKNOWLEDGED, [])
    assert lab.stand((10, 3), (20, 3)) == RAISED
    lab.acknowledge()
    assert lab.stand((10, 3), (20, 3), (20, 1.5)) == (AlarmState.ACKNOWLEDGED, [])
    lab.restart()
    assert lab.stand((10, 3), (20, 3), (30, 4)) == RAISED


def test_a_result_that_is_overtaken_or_late_is_announced_but_the_history_is_not():
    lab = Lab((1, 9), (2, 1.5))
    assert lab.first == CALM and Lab((1, 1.5), (2, 9)).first == RAISED
    passing = (AlarmState.RETURNED, ["raised", "returned"])
    assert lab.stand((1, 9), (2, 1.5), (10, 3), (20, 1.5)) == passing
    assert lab.stand((1, 9), (2, 1.5), (5, 0), (10, 3), (20, 1.5)) == passing


def test_the_lab_alarm_follows_new_limits_a_shutdown_and_shelving():
    lab = Lab((10, 1.5))
    lab.specs = (Spec(high=1.2),)
    assert lab.stand((10, 1.5)) == RAISED
    assert lab.stand((10, 1.5), (20, 7), running=False) == (AlarmState.RETURNED, ["returned"])
    lab.monitor.shelve(AlarmType.LAB, 200, 1e9, "")
    assert lab.stand((10, 1.5), (20, 7), (30, 8)) == (AlarmState.SHELVED, ["shelved", "raised"])


def test_the_grade_log_gives_the_grade_of_the_row_in_force():
    rng = np.random.default_rng(0)
    time, grade = np.arange(60.0), rng.choice(np.array(["A", "B", None]), 20).repeat(3)
    log = GradeLog(time[:7], grade[:7])
    for rows in (slice(7, 7), slice(7, 8), slice(8, 60)):
        log.extend(time[rows], grade[rows])
    assert [log.at(t) for t in time] == [log.at(t + 0.5) for t in time] == list(grade)


@pytest.mark.parametrize(
    "rule", [{"probability": 70}, {"deadband": 0.9}, {"on_delay": -1}, {"stale_after": np.nan}]
)
def test_impossible_rules_are_refused(rule):
    with pytest.raises(InputError):
        AlarmRules(**rule)
