"""The screen must not contradict itself when an estimate or a lab result is off specification."""

from dataclasses import replace

import numpy as np
import pytest

from support.window import wait_until
from tuyere.engine.core.estimates import Status
from tuyere.engine.project.config.alarms import AlarmState, AlarmType
from tuyere.engine.project.config.limits import Spec

WIDE = [Spec(low=-1.0, high=2.0)]


def enter(shift, value):
    drawn = shift.file.now
    shift.ask(lambda session: session.sensor().enter_lab(value, drawn))
    shift.settle()


def test_a_lab_result_outside_the_limits_alarms_even_if_it_is_set_aside(shift, sounds):
    shift.start(WIDE, rows=5)
    console = shift.console
    headline = console.headline
    assert headline.chance.text() == "<1%" and "can be skipped" in console.advice.text()
    enter(shift, 45.0)
    row = shift.alarm(AlarmType.LAB)
    assert row.isVisible() and sounds and "is above the high limit 2" in row.words.text()
    assert (headline.chance.text(), headline.lab_caption.text()) == (
        "See lab",
        "Lab OFF SPEC",
    )
    shift.feed(1)
    assert shift.snapshot.last_lab.accepted is False and "OFF SPEC" in headline.lab_caption.text()
    for answer in (row.acknowledge.click, row.shelve.menu().actions()[-1].trigger):
        answer()
        shift.settle()
        assert console.advice.text() == "Sample now: the last lab result is off specification."
        assert "%" not in headline.chance.text() and headline.property("role") == "off"
    shift.click(row.unshelve)
    shift.feed(4)
    assert row.state.text() == AlarmState.RETURNED.value and "skipped" not in console.advice.text()
    assert (headline.lab_caption.text(), headline.property("role")) == ("Last lab result", "card")


def test_the_lab_alarm_outlasts_a_restart_and_returns_on_a_correction(shift):
    shift.start(WIDE, rows=5)
    enter(shift, 45.0)
    shift.press("F9")
    shift.view.runner.stop()
    shift.resume()
    shift.settle()
    row = shift.alarm(AlarmType.LAB)
    assert row.isVisible() and row.state.text() == "Acknowledged"
    shift.console.form.correct(shift.console.state.snapshot.labs[-1])
    shift.type(f"{shift.console.headline.value.text()}\n")
    wait_until(lambda: not row.isVisible())


@pytest.mark.parametrize(
    ("spec", "words"),
    [(Spec(high=0.05), "OFF SPEC\n↑ high"), (Spec(low=5.0), "OFF SPEC\n↓ low"), (WIDE[0], "")],
)
def test_an_estimate_outside_the_limits_says_so_while_it_is_live(shift, spec, words):
    flag = shift.start([spec], rows=4).console.headline.flag
    assert (flag.text(), flag.isVisible()) == (words, bool(words))
    shift.file.now += 3 * 3600
    wait_until(lambda: shift.snapshot.stale)
    assert not flag.isVisible()


def test_a_last_result_off_specification_is_shown_before_the_first_row(shift):
    headline = shift.start([Spec(high=0.05)], rows=0).console.headline
    assert headline.lab_caption.text() == "Lab OFF SPEC"
    assert float(headline.lab.text()) == pytest.approx(shift.snapshot.last_lab.value, abs=6e-4)


def test_no_sample_is_skipped_by_limits_that_have_been_changed(shift):
    advice = shift.start(WIDE, rows=5).console.advice
    assert "can be skipped" in advice.text()
    shift.ask(lambda session: session.sensor().set_specs([Spec(low=-1.0, high=1.9)]))
    wait_until(lambda: advice.text() == "No sampling advice")


def test_an_uncertain_estimate_gives_no_figure_for_the_chance(shift):
    snapshot = shift.start(WIDE, rows=4).snapshot
    rows = snapshot.trend.estimates
    rows = replace(rows, status=np.full(len(rows), Status.UNCERTAIN))
    unsure = replace(snapshot, trend=replace(snapshot.trend, estimates=rows))
    shift.console.show_snapshot(replace(shift.console.project.snapshot, qualities=(unsure,)), 0)
    assert shift.console.headline.chance.text() == "Unsure"


def test_the_operator_can_test_the_sound_and_sees_when_it_is_off(shift, sounds):
    alarms = shift.start().console.alarms
    assert not (sounds or alarms.muted.isVisible())
    shift.click(alarms.test)
    assert sounds == [1]
    shift.ask(
        lambda session: session.sensor().set_rules(
            replace(session.sensor().setup.rules, sound=False)
        )
    )
    wait_until(alarms.muted.isVisible)
