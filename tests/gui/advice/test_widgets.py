"""The gains view, the handles editor and the advice card."""

import pytest
from PySide6.QtCore import Qt

from support.known_plant import KnownPlant
from tuyere.engine.core.errors import InputError
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.sensor.gains.results import MoveAdvice
from tuyere.engine.settings import Settings, TagRule
from tuyere.gui.advice.advice_card import AdviceCard
from tuyere.gui.advice.gains_view import GainsView
from tuyere.gui.advice.handles_editor import HandlesEditor


@pytest.fixture(scope="module")
def found():
    record = KnownPlant(1, labs=150).record()
    return estimate_gains(record).gains, record.plant


@pytest.mark.parametrize("compact", [False, True])
def test_the_view_draws_known_gains_only_and_takes_a_step_test(qtbot, found, compact):
    (gains, plant), view, changed = found, GainsView(compact), []
    qtbot.addWidget(view)
    view.settings_changed.connect(changed.append)
    view.show_gains(gains, plant, Settings(rules=(TagRule("Twin A", weight=0.2),)))
    assert view.plot.curve.getData()[1][-1] == pytest.approx(gains[0].gain, rel=0.03)
    view.table.selectRow(at := [gain.name for gain in gains].index("Twin A"))
    assert view.table.item(at, 1).text() == "not known"
    assert "moved together" in view.verdict.text()
    assert not len(view.plot.curve.getData()[1])
    view.form.gain.setText("-0,4")
    view.form.lag.setText("30min")
    view.form.sign.setCurrentText("Raises it")
    view.form.apply.click()
    assert not changed
    assert "against the sign" in view.form.banner.message.text()
    view.form.sign.setCurrentText("Lowers it")
    view.form.apply.click()
    assert changed[0].rules == (TagRule("Twin A", weight=0.2, sign=-1, gain=-0.4, lag=1800),)
    view.show_note("Working")
    view.show_gains(gains[::-1], plant, changed[0])
    assert (view.selected.name, view.form.gain.text()) == ("Twin A", "-0.4")


def test_the_editor_gives_back_what_is_ticked_and_typed(qtbot, found):
    editor = HandlesEditor(*found, [Handle("Trim", step=2.0)], 50.0)
    qtbot.addWidget(editor)
    assert editor.value() == ((Handle("Trim", step=2.0),), 50.0)
    editor.cell(0, 0).setCheckState(Qt.CheckState.Unchecked)
    editor.cell(1, 6).setText("cheap")
    name = editor.cell(1, 0).text()
    with pytest.raises(InputError, match=name):
        editor.value()
    editor.cell(1, 6).setText("3")
    editor.goal.clear()
    assert editor.value() == ((Handle(name, cost=3.0),), None)


def test_the_card_shows_enough_digits_to_set_the_move(qtbot, found):
    qtbot.addWidget(card := AdviceCard())
    card.show_advice(MoveAdvice(0, "Raise it.", {"Trim": 0.25}, {"Trim": 1204.3}), found[1])
    assert [card.table.item(0, at).text() for at in range(4)] == [
        "Trim",
        "1204.3",
        "+0.25",
        "1204.55",
    ]
    card.show_advice(MoveAdvice.refusal(0, "the data are stale"), found[1])
    assert (card.headline.text(), card.table.rowCount()) == ("Cannot advise", 0)
