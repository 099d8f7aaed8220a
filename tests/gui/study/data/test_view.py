"""The Data view in the real window, on the real worker."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog

from support.plant_files import TAGS, assert_is, cells, plant, save
from support.window import answer_question, click, drag, settle, wait_until
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.tables.table import SkippedCells
from tuyere.gui.common import theme
from tuyere.gui.study.data import tables

FRAME = plant(240)
Key = Qt.Key


@pytest.fixture
def show(window, tmp_path):
    """Opens a file, and gives the window with its Data view."""

    def opened(content):
        if window.study.modified:
            answer_question("Discard")
        window.open(str(content if hasattr(content, "suffix") else save(tmp_path, content)))
        wait_until(lambda: window.views.data and window.views.data.isVisible())
        settle(window)
        return window, window.views.data

    return opened


def record(window):
    settle(window)
    return window.study.subject.reading.record


def texts(table):
    model = table.model()
    places = range(model.columnCount())
    return [[model.index(row, n).data() for n in places] for row in range(model.rowCount())]


def choose(choice, text):
    choice.setCurrentIndex(choice.findText(text))
    choice.activated.emit(choice.currentIndex())


def enter(field, text):
    field.clear()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Key.Key_Return)


@pytest.mark.parametrize("look", ["light", "dark"])
def test_it_shows_each_column_and_what_was_set_aside(show, look):
    theme.apply(look)
    rows = cells(FRAME.rename(columns={"Ratio": "<b>x</b>"}))
    rows[5][3] = "Bad"
    _, view = show([rows[0], ["", "°C", "m³/h", "", "%"], *rows[1:]])
    shown = {row[tables.NAME]: row for row in texts(view.columns)}
    assert list(shown) == ["Silicon", "Time", *TAGS[:2], "<b>x</b>"]
    assert shown["Silicon"][1:5] == ["Target  ▾", "%", "60", "0"]
    assert shown["<b>x</b>"][3:5] == ["239", "1"]
    assert shown[TAGS[0]][tables.RANGE] == f"{FRAME[TAGS[0]].min()} to {FRAME[TAGS[0]].max()}"
    assert "&lt;b&gt;" in view.columns.model().index(4, 0).data(Qt.ItemDataRole.ToolTipRole)
    assert texts(view.skipped) == [["plant.csv", "7", "<b>x</b>", "'Bad', read as a gap"]]
    assert view.form.texts["lab_delay"].placeholderText() == "8 h (assumed)"
    spark = view.columns.visualRect(view.columns.model().index(2, tables.TREND))
    image = view.columns.viewport().grab(spark).toImage()
    assert len({image.pixel(x, image.height() // 2) for x in range(image.width())}) > 5
    assert view.minimumSizeHint().width() < 1000 and view.minimumSizeHint().height() < 480


def test_the_date_order_is_asked_and_answered(show):
    frame = plant(start="2024-02-01")
    window, view = show(cells(frame, "%d/%m/%Y %H:%M"))
    assert "01/02/2024" in view.refusal.message.text() and not view.columns.isVisible()
    click(view.refusal.answers["date_order", "dmy"])
    assert_is(record(window), frame)
    assert view.columns.isVisible() and view.form.choices["date_order"].currentText() == "Day first"


def test_a_refused_target_is_mended_by_choosing_another(show):
    window, view = show(plant(every=1).assign(Spare=0.4))
    assert "constant" in view.refusal.message.text()
    choose(view.form.choices["target"], "Silicon")
    assert record(window).plant.target == "Silicon"


def test_a_mistyped_delay_is_refused_and_can_be_typed_again(show):
    window, view = show(FRAME)
    enter(view.form.texts["lab_delay"], "soon")
    settle(window)
    assert view.refusal.isVisible() and view.form.texts["lab_delay"].text() == "soon"
    enter(view.form.texts["lab_delay"], "48min")
    assert record(window).plant.delay == 2880
    click(view.reset)
    assert record(window).plant.delay_assumed and window.study.settings.reading == ReadOptions()


def test_roles_are_changed_from_the_keyboard(show):
    window, view = show(FRAME)
    view.columns.setCurrentIndex(view.columns.model().index(2, 0))
    for keys, kinds in (
        ([Key.Key_Down], ["lab", "measured", "measured"]),
        ([Key.Key_Down], ["measured", "measured"]),
        ([Key.Key_Up, Key.Key_Up], ["measured"] * 3),
    ):
        QTest.keyClick(view.columns, Key.Key_Space)
        for key in (*keys, Key.Key_Return):
            QTest.keyClick(view.columns.menu, key)
        assert [tag.kind for tag in record(window).plant.tags] == kinds


def test_a_question_is_answered_and_the_answer_taken_back(show):
    frame = FRAME.assign(Silicon=(FRAME.Silicon + FRAME.index % 8 / 8).interpolate())
    window, view = show(frame)
    assert "interpolate" in view.questions.texts[0].text() and view.questions.isVisible()
    for answer, results in (("No", 240), ("Yes, take the corners", 60)):
        choose(view.questions.answers[0], answer)
        assert len(record(window).labs) == results
        assert view.questions.answers[0].currentText() == answer
    assert view.form.choices["lab_held"].currentText() == "Interpolated"
    choose(view.form.choices["lab_held"], "As it stands")
    assert len(record(window).labs) == 240
    assert not show(FRAME)[1].questions.isVisible()


def test_every_one_of_many_questions_can_be_reached(show):
    window, view = show(
        FRAME.assign(**{f"Lab {n}": FRAME.Ratio + n for n in range(4)})[
            ["Time", *TAGS, *(f"Lab {n}" for n in range(4)), "Silicon"]
        ]
    )
    click(view.questions.more)
    choose(view.questions.answers[0], "At once")
    assert [tag.kind for tag in record(window).plant.tags[3:]] == [*["lab"] * 3, "measured"]


def test_an_input_is_given_a_lab_delay_of_its_own(show):
    window, view = show(FRAME)
    view.columns.setCurrentIndex(view.columns.model().index(2, 0))
    QTest.keyClick(view.columns, Key.Key_Space)
    view.columns.menu.close()
    view.columns.menu.actions()[-1].trigger()
    dialog = view.findChild(QInputDialog)
    dialog.setTextValue("90min")
    dialog.accept()
    tag = record(window).plant.tags[0]
    assert (tag.kind, tag.lab_delay) == ("lab", 5400)


def test_a_former_target_is_delayed(show):
    window, view = show(plant(every=1))
    for target, former in (("Ratio", "Silicon"), ("Auto", "Ratio")):
        choose(view.form.choices["target"], target)
        assert [tag.name for tag in record(window).plant.tags if tag.kind == "lab"] == [former]
        assert record(window).plant.target != former


def test_a_lab_file_is_chosen_and_removed(show, tmp_path, monkeypatch):
    labs = save(tmp_path, FRAME[["Time", "Silicon"]].dropna(), "lab.csv")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(labs), ""))
    window, view = show(FRAME.drop(columns="Silicon"))
    click(view.form.lab_file)
    assert_is(record(window), FRAME)
    click(view.form.remove_lab)
    assert record(window).plant.target == "Ratio"


def test_another_sheet_is_chosen(show, tmp_path):
    other = plant(seed=1)
    with pd.ExcelWriter(tmp_path / "plant.xlsx") as book:
        FRAME.assign(Extra=FRAME.Ratio).to_excel(book, sheet_name="March", index=False)
        other.to_excel(book, sheet_name="April", index=False)
    window, view = show(tmp_path / "plant.xlsx")
    choose(view.form.choices["target"], "Extra")
    settle(window)
    choose(view.form.choices["sheet"], "April")
    assert_is(record(window), other)


def test_dragging_excludes_a_period_and_the_history_is_set(show):
    window, view = show(FRAME)
    time = record(window).time
    drag(view.trend.plot, time[50], time[90])
    [period] = window.study.settings.excluded
    assert period == pytest.approx((time[50], time[90]), abs=7200)
    view.form.history.setValue(50)
    assert window.study.settings.train == 0.5 and "30 results" in view.form.history.text()
    click(view.trend.restore)
    assert window.study.settings.excluded == ()


def test_millions_of_lines_set_aside_are_summed_up(qtbot):
    qtbot.addWidget(table := tables.SkippedTable())
    table.show_skipped([SkippedCells("a.csv", "Flow", "gap", np.arange(3_000_000) + 2)])
    last = table.model().index(table.model().rowCount() - 1, tables.REASON).data()
    assert table.model().rowCount() == 20_001 and "2,979,999 more" in last
