"""The quality's bounds, the plant-running condition, and what a change of target does to them."""

from dataclasses import replace

import numpy as np
from PySide6.QtTest import QTest

from support.toy import as_table, toy
from support.window import click, made_up_trend, settle
from tuyere.engine.settings import Running, TagRule, Verdict
from tuyere.gui.trend.headline import Headline


def predicted_from(window, table, path):
    table.to_csv(path, index=False)
    window.open(str(path))
    settle(window)
    window.study.change(replace(window.study.settings, model="pls"))
    click(window.predict_button)
    settle(window)
    return window.study


def test_bounds_are_offered_typed_and_removed(window, tmp_path):
    table = as_table(toy(labs=60)).rename(columns={"Quality": "Moisture (%)"})
    study = predicted_from(window, table, tmp_path / "plant.csv")
    window.show_view("Model")
    edit = window.sensor.settings.bounds
    assert edit.offer.text() == "Use 0 to 100"
    click(edit.offer)
    assert study.settings.bounds == (0, 100) and not edit.offer.isVisible()
    for typed, bounds, problem in [("-1", (0, 100), True), ("20,5", (0, 20.5), False)]:
        edit.high.selectAll()
        QTest.keyClicks(edit.high, f"{typed}\r")
        assert (study.settings.bounds, edit.problem.isVisible()) == (bounds, problem)
    edit.low.clear()
    QTest.keyClicks(edit.low, "\r")
    settle(window)
    assert study.finished and study.run.settings.bounds == (None, 20.5)


def test_the_running_condition_is_offered_taken_seen_and_removed(window, tmp_path):
    table = as_table(toy(labs=80))
    table.loc[100:139, ["T0", "T1", "Quality"]] = 0.0, 20.0, np.nan
    study, sensor = predicted_from(window, table, tmp_path / "plant.csv"), window.sensor
    assert "T0 is above" in sensor.offer_words.text() and study.settings.running is None
    click(sensor.take_offer)
    settle(window)
    running = study.run.settings.running
    assert running.tag == "T0" and 0 < running.threshold < 85 and not sensor.offer.isVisible()
    window.show_view("Model")
    assert sensor.settings.running.isVisible() and "T0 is above" in sensor.settings.running.text()
    click(sensor.settings.always)
    settle(window)
    assert study.run.settings.running is None and not sensor.settings.running.isVisible()


def test_another_target_takes_nothing_that_was_about_the_old_one(window, tmp_path):
    table = as_table(toy(labs=60))
    table.insert(5, "Colour", 3 * table.Quality.shift(4))
    study = predicted_from(window, table, tmp_path / "plant.csv")
    kept = replace(study.settings, running=Running("T3", 0.0), excluded=((0.0, 1.0),))
    rules = TagRule("T0", delay=60.0), TagRule("T1", weight=0.2, excluded=True)
    mine = replace(kept, bounds=(0, 20), verdicts=(Verdict(1, 2, False),), rules=rules)
    study.change(replace(mine, reading=replace(mine.reading, lab_delay="1h")))
    settle(window)
    assert replace(study.settings, reading=mine.reading) == mine
    reading = study.settings.reading.with_role("Colour", "target")
    study.change(replace(study.settings, reading=reading))
    settle(window)
    assert study.settings == replace(kept, reading=reading, rules=(TagRule("T1", excluded=True),))
    kinds = {tag.name: tag.kind for tag in study.subject.record.plant.tags}
    assert kinds.get("Quality") != "measured"


def test_a_good_rows_note_is_quiet_and_a_doubt_is_not(qtbot):
    scene, headline = made_up_trend(np.arange(20.0), np.ones(20)), Headline()
    qtbot.addWidget(headline)
    scene.estimates.reason[:], scene.estimates.status[0] = "flow is frozen", 1
    headline.show_data(scene)
    assert headline.reason.text() == "The estimate can be trusted. Note: flow is frozen"
    assert [each.property("role") for each in (headline.status, headline.reason)] == [
        "good",
        "muted",
    ]
    headline.show_data(scene, 0.0)
    assert (headline.reason.text(), headline.reason.property("role")) == (
        "flow is frozen",
        "reason",
    )
