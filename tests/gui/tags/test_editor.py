from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from support.window import click, settle, wait_until
from tuyere.engine.core.read_options import ReadOptions, TagDetails
from tuyere.engine.core.record import PlantData
from tuyere.engine.data.formulas.calculator import calculated
from tuyere.engine.data.formulas.definitions import defined_tags
from tuyere.gui.tags.editor import TagEditorDialog

DESCRIBED = TagDetails("FI101", "Feed flow")


@pytest.fixture
def open_editor(qtbot, record):
    opened = []

    def open_editor(**said):
        options, data = ReadOptions(**{"tag_details": (DESCRIBED,)} | said), PlantData.of(record)
        data = calculated(data, defined_tags(data.tags, data.names, options, ["Spare"]))
        opened.append(dialog := TagEditorDialog(data, options))
        qtbot.addWidget(dialog)
        dialog.pause.setInterval(0)
        dialog.show()
        return dialog

    yield open_editor
    for dialog in opened:
        dialog.reject()


def message(dialog):
    wait_until(lambda: not (dialog.pause.isActive() or dialog.worker.running()))
    return dialog.message.text()


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def choose(dialog, row):
    dialog.finder.list.setCurrentIndex(dialog.finder.list.model().index(row))
    message(dialog)


@pytest.mark.parametrize("key", [Qt.Key.Key_Return, Qt.Key.Key_Tab])
def test_a_formula_is_completed_previewed_and_accepted(open_editor, record, key):
    dialog = open_editor()
    click(dialog.add)
    retype(dialog.name, "Ratio")
    for begun in ("[feed", " / av", "li"):
        QTest.keyClicks(dialog.formula, begun)
        QTest.keyClick(dialog.formula.offer.popup(), key)
    assert dialog.formula.text() == "[FI101] / average([LI7]"
    assert "( is not closed" in message(dialog)
    click(dialog.ok)
    assert dialog.isVisible()
    QTest.keyClicks(dialog.formula, ", 10 min")
    assert not dialog.formula.offer.popup().isVisible()
    QTest.keyClicks(dialog.formula, ")")
    ratio = record.values[:, 0] / record.values[:, 1]
    assert message(dialog) == f"From {ratio.min():.6g} to {ratio.max():.6g}."
    click(dialog.ok)
    assert dialog.options.calc == ("Ratio = [FI101] / average([LI7], 10 min)",)


def test_a_tag_is_described_and_its_valid_range_previewed(open_editor, record):
    spare = TagDetails("Spare", "A column that is ignored")
    dialog = open_editor(tag_details=(DESCRIBED, spare))
    choose(dialog, 1)
    for field, text in ((dialog.description, "Level"), (dialog.unit, "%"), (dialog.high, "x")):
        retype(field, text)
    assert "must be a number" in message(dialog)
    choose(dialog, 0)
    assert dialog.name.text() == "LI7" and dialog.finder.list.currentIndex().row() == 1
    retype(dialog.high, "55,5")
    assert f"in red: {np.sum(record.values[:, 1] > 55.5)}." in message(dialog)
    click(dialog.ok)
    level = TagDetails("LI7", "Level", "%", (None, 55.5))
    assert set(dialog.options.tag_details) == {DESCRIBED, spare, level}


def test_renaming_keeps_the_formulas_that_use_a_tag_and_removing_it_is_refused(open_editor):
    dialog = open_editor(calc=("A = 2 * [LI7]", "B = [a] + 1"), ignore=("A",))
    retype(dialog.name, "Twice")
    choose(dialog, 4)
    assert dialog.formula.text() == "[Twice] + 1"
    click(dialog.ok)
    assert dialog.options.calc == ("Twice = 2 * [LI7]", "B = [Twice] + 1")
    assert dialog.options.ignore == ("Twice",)
    dialog = open_editor(calc=dialog.options.calc)
    click(dialog.remove)
    click(dialog.ok)
    assert dialog.isVisible() and "no tag named 'Twice'" in message(dialog)


def test_cancel_and_an_untouched_editor_change_nothing(open_editor):
    dialog = open_editor(calc=("A = 2 * [LI7]",))
    given = replace(dialog.options)
    click(dialog.ok)
    assert dialog.options == given
    dialog = open_editor(calc=given.calc)
    click(dialog.remove)
    dialog.reject()
    assert dialog.options == given


def test_a_tag_calculated_in_the_data_view_becomes_an_input(window, plant_file):
    window.open(str(plant_file))
    settle(window)
    first = window.study.data.record().plant.tags[0].name

    def fill_in():
        dialog = QApplication.activeModalWidget()
        click(dialog.add)
        dialog.formula.setText(f"2 * [{first}]")
        click(dialog.ok)

    QTimer.singleShot(0, fill_in)
    click(window.views.data.edit)
    settle(window)
    record = window.study.data.record()
    assert record.plant.tags[-1].name == "Calculated 1"
    np.testing.assert_equal(record.values[:, -1], 2 * record.values[:, 0])
