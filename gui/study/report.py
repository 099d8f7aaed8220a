"""The sign-off of the open study."""

from PySide6.QtWidgets import QWidget

from tuyere.engine.core.progress import Progress
from tuyere.engine.reports.request import Report, ReportRequest
from tuyere.gui.common.report_dialog import ReportDialog
from tuyere.gui.study import jobs
from tuyere.gui.study.study import Study


def open_sign_off(study: Study, parent: QWidget) -> ReportDialog:
    """Show the dialog. The report is on the study as it stands at this moment."""
    subject, choices, name = study.subject, study.choices, study.name
    assert subject
    files = [study.origin, study.lab_origin]

    def make(request: ReportRequest, progress: Progress) -> Report:
        from tuyere.engine.reports.study import source_facts, study_report

        source = source_facts(subject.reading, files) if subject.reading else {}
        return study_report(name, subject.data, jobs.setup_of(choices), source, request, progress)

    dialog = ReportDialog(
        parent,
        make,
        kinds=["sign-off"],
        qualities=study.qualities,
        place=study.place,
        protect=[study.place, *files],
    )
    dialog.show()
    return dialog
