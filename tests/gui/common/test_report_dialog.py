import time

from PySide6.QtWidgets import QWidget

from support.reports import ReadPage
from support.window import answer_file_dialog, click, wait_until
from tuyere.engine.evaluation.scores import summarise
from tuyere.engine.reports.request import Report, ReportRequest
from tuyere.gui.common.report_dialog import ReportDialog
from tuyere.gui.study.report import open_sign_off


def dialog_on(qtbot, make, protect=()):
    qtbot.addWidget(parent := QWidget())
    choices = {"kinds": ["monthly", "shift"], "qualities": ["Ash", "<b>"], "place": None}
    dialog = ReportDialog(parent, make, **choices, protect=protect)
    dialog.show()
    return parent, dialog


def test_the_choices_reach_the_report_and_no_input_is_written_over(qtbot, tmp_path):
    asked, data = [], tmp_path / "plant.csv"
    data.write_text("rows")

    def make(request, _):
        asked.append(request)
        return Report("<p>é", "<b>: Use with care" + ", and more words" * 30)

    _parent, dialog = dialog_on(qtbot, make, [data])
    dialog.kind.setCurrentText("Shift handover")
    dialog.quality.setCurrentText("<b>")
    qtbot.keyClicks(dialog.start, "2024-03-01 06:00")
    dialog.write(data)
    wait_until(lambda: not dialog.worker.busy)
    assert "would be overwritten" in dialog.banner.message.text()
    assert (data.read_text(), dialog.open_button.isEnabled()) == ("rows", False)

    answer_file_dialog(tmp_path / "shift.html")
    with qtbot.waitSignal(dialog.saved):
        click(dialog.save_button)
    assert asked == [ReportRequest("shift", "2024-03-01 06:00", "", "<b>")]
    assert (tmp_path / "shift.html").read_text(encoding="utf-8") == "<p>é"
    assert dialog.banner.message.text().startswith("<b>: Use with care")
    assert dialog.height() >= dialog.heightForWidth(dialog.width())
    dialog.reject()


def test_closing_the_dialog_stops_the_work_and_leaves_no_file(qtbot, tmp_path):
    def endless(_, progress):
        while True:
            progress(0.5, "Working")
            time.sleep(0.001)

    (folder := tmp_path / "reports").mkdir()
    _parent, dialog = dialog_on(qtbot, endless)
    with qtbot.waitSignal(dialog.worker.progressed):
        dialog.write(folder / "monthly.html")
    dialog.reject()
    assert not list(folder.iterdir())


def test_the_open_studys_sign_off_has_the_error_that_the_window_shows(predicted, qtbot, tmp_path):
    study = predicted.study
    dialog = open_sign_off(study, predicted)
    with qtbot.waitSignal(dialog.saved, timeout=60_000):
        dialog.write(tmp_path / "sign-off.html")
    page = ReadPage((tmp_path / "sign-off.html").read_text(encoding="utf-8"))
    assert page.row("All results")[2] == f"{summarise(study.run.estimates).all.model.mae:#.3g}"
