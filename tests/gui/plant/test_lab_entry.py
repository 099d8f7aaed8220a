from PySide6.QtWidgets import QApplication

from support.shift import cells
from tuyere.engine.project.store.database import Database, StoreError


def typed_in(shift):
    return [
        (lab.drawn, lab.value, lab.withdrawn) for lab in shift.snapshot.labs if lab.origin == "form"
    ]


def between_labs(shift):
    """Go live, and give the time of a row on which no sample was drawn."""
    shift.start(rows=4)
    return shift.time_of_day(2), shift.file.time[shift.file.rows - 3]


def test_a_result_is_entered_by_keyboard_and_shown_at_once(shift):
    shift.start(rows=4)
    shift.press("F2")
    shift.type(f"0,47\n{shift.time_of_day()}\n")
    assert typed_in(shift) == [(shift.file.now, 0.47, False)]
    console = shift.console
    assert console.form.message.text().startswith("Saved 0.47, drawn 2024-03-05")
    assert console.form.value.text() == console.form.drawn.text() == ""
    assert float(console.headline.lab.text()) == 0.47
    assert console.trend.plot.labs.values[-1] == 0.47


def test_a_slipped_decimal_is_questioned_and_another_enter_does_not_take_it(shift):
    when, drawn = between_labs(shift)
    form = shift.console.form
    shift.press("F2")
    shift.type(f"4.7\n{when}\n")
    assert "Did you mean 0.47?" in form.message.text()
    shift.type("\n")
    assert typed_in(shift) == [] and form.value.hasFocus()
    shift.type("0.47\n")
    assert typed_in(shift) == [(drawn, 0.47, False)]


def test_a_questioned_result_can_be_taken_but_not_once_it_has_been_edited(shift):
    when, drawn = between_labs(shift)
    form = shift.console.form
    shift.press("F2")
    shift.type(f"4.7\n{when}\n")
    form.value.setFocus()
    shift.type("5")
    assert not form.take.isVisible()
    shift.type("\n")
    shift.click(form.take)
    assert typed_in(shift) == [(drawn, 4.75, False)]


def test_a_refusal_says_why_and_keeps_what_was_typed(shift, monkeypatch):
    when, drawn = between_labs(shift)
    form = shift.console.form
    for value, time, words in [
        ("abc", when, "must be a number"),
        ("0.47", "noon", "Give the time as"),
        ("0.47", "2030-01-01 10:00", "in the future"),
    ]:
        form.value.setText(value)
        form.drawn.setText(time)
        shift.click(form.enter)
        assert words in form.message.text()
        assert (form.value.text(), form.drawn.text()) == (value, time)

    def full(database):
        raise StoreError("The disk is full.")

    form.drawn.setText(when)
    with monkeypatch.context() as patch:
        patch.setattr(Database, "commit", full)
        shift.click(form.enter)
        assert form.message.text() == "Not saved. The disk is full."
        assert shift.console.trouble.isVisible()
    assert typed_in(shift) == []
    shift.file.now += 60
    shift.click(form.enter)
    assert typed_in(shift) == [(drawn, 0.47, False)] and not shift.console.trouble.isVisible()


def test_a_result_is_corrected_withdrawn_and_used_again(shift):
    shift.start(rows=4)
    shift.press("F2")
    shift.type(f"0.47\n{shift.time_of_day()}\n")
    drawn = shift.file.now
    shift.press("F3")
    pane = shift.console.pane
    shift.press("Return")
    assert QApplication.focusWidget() is shift.console.form.value
    shift.type("0.49\n")
    assert typed_in(shift) == [(drawn, 0.49, False)]
    assert pane.selected.value == 0.49
    shift.click(pane.withdraw)
    assert cells(pane.table)[0][3] == "Withdrawn"
    assert 0.49 not in shift.console.trend.plot.labs.values
    shift.click(pane.use)
    assert typed_in(shift) == [(drawn, 0.49, False)]
    assert shift.console.trend.plot.labs.values[-1] == 0.49


def test_a_second_result_of_a_sample_replaces_the_first_or_is_a_repeat(shift):
    when, drawn = between_labs(shift)
    form = shift.console.form
    for value, answer in (("0.47", None), ("0.48", form.replace), ("0.46", form.repeat)):
        shift.press("F2")
        shift.type(f"{value}\n{when}\n")
        if answer:
            assert "already has the result" in form.message.text() and not form.take.isVisible()
            shift.click(answer)
    assert typed_in(shift) == [(drawn, 0.48, False), (drawn, 0.46, False)]


def test_the_selection_stays_on_its_result_as_new_ones_come(shift):
    shift.start()
    shift.press("F3")
    shift.press("Down")
    pane = shift.console.pane
    chosen = pane.selected
    shift.feed(12)
    shift.settle()
    assert pane.table.currentRow() == 4
    shift.click(pane.withdraw)
    assert [(lab.drawn, lab.value) for lab in shift.snapshot.labs if lab.withdrawn] == [
        (chosen.drawn, chosen.value)
    ]


def test_a_verdict_on_the_trend_shows_before_the_next_row(shift):
    shift.start(rows=8)
    plot = shift.console.trend.plot
    verdict = plot.shown.overrule(len(plot.shown.labs) - 1)
    plot.verdict_given.emit(verdict)
    shift.settle()
    assert plot.flagged.values[-1] == verdict.value
    assert shift.console.headline.lab_caption.text().endswith("rejected")
