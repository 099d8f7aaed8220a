"""Small parts of the connection dialog."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.threads import cancellable
from tuyere.engine.project.config.connection import grouped
from tuyere.engine.project.config.setup import absolute
from tuyere.engine.service.connecting import (
    Certificate,
    CertificateUse,
    ConnectMessage,
    ReadOwnCertificate,
)
from tuyere.engine.service.messages import Reply
from tuyere.gui.common.widgets import button, label, named, row
from tuyere.gui.common.worker import Worker

Send = Callable[[ConnectMessage[Any]], Any]
_NAME_WIDTH = 110  # pixels, which fit the longest name of a field


class ConnectWorker(Worker):
    """The dialog's worker. It has messages answered here or, given `send`, by a service."""

    def __init__(self, parent: QWidget, send: Send | None) -> None:
        super().__init__(parent)
        self._send, self.attached = send, send is not None

    def ask(
        self,
        kind: str,
        message: ConnectMessage[Reply],
        on_reply: Callable[[Reply], object],
        quiet: bool = False,
    ) -> None:
        def work(progress: Progress) -> Reply:
            if (send := self._send) is None:
                return message.run(progress)
            reply: Reply = cancellable(lambda _: send(message), progress, "Asking the service")
            return reply

        self.submit(kind, work, on_reply, quiet=quiet)


class PathField(QWidget):
    """A file's path, typed or chosen. With `new`, the file need not exist yet."""

    def __init__(self, purpose: str, hint: str = "", new: bool = False) -> None:
        super().__init__()
        self._purpose, self._new, self._fixed = purpose, new, False
        self.edit = named(QLineEdit(placeholderText=hint), purpose)
        self.setLayout(row(self.edit, button("Choose…", self._choose, purpose)))
        self.setFocusProxy(self.edit)

    def path(self) -> str:
        """Absolute, since a sensor is resumed from any folder; a demo's name; or empty."""
        if self._fixed:  # that computer may write its paths in another way
            return self.edit.text()
        typed = self.edit.text().strip().strip('"')  # Explorer's "Copy as path" adds the quotes
        return typed and absolute(typed)

    def fix(self) -> None:
        """For a file on a service's computer, where this window cannot choose another."""
        self.setEnabled(False)
        self.edit.setPlaceholderText("None")
        self._fixed = True

    def _choose(self) -> None:
        if self._new:
            appending = QFileDialog.Option.DontConfirmOverwrite
            chosen, _ = QFileDialog.getSaveFileName(
                self, self._purpose, self.path() or "estimates.csv", "*.csv", options=appending
            )
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, self._purpose, self.path())
        if chosen:
            self.edit.setText(chosen)


def form(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Named fields, which line up with those of every other form."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in rows:
        title = label(name)
        title.setMinimumWidth(_NAME_WIDTH)
        layout.addRow(title, field)
    return layout


def copyable(role: str = "") -> QLabel:
    """Lines that the user may want to paste elsewhere. Unwrapped, or a form may hide the last."""
    made = label(role=role)
    made.setMinimumWidth(_NAME_WIDTH)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


class OwnCertificate(QWidget):
    """Shows one of our certificates, once `load` is called, and offers to renew it."""

    def __init__(self, role: CertificateUse, worker: ConnectWorker) -> None:
        super().__init__()
        self._role: CertificateUse = role
        self._worker = worker
        self.words = copyable("muted")
        self.renew = button("Renew…", self._ask_renewal, "Replace Tuyere's certificate")
        self.setLayout(row(self.words, self.renew, grow=self.words))

    def load(self, renew: bool = False) -> None:
        message = ReadOwnCertificate(self._role, renew)
        self._worker.ask(f"{self._role} certificate", message, self._show, quiet=True)

    def _show(self, reply: tuple[Certificate, str]) -> None:
        certificate, file = reply
        self.words.setText(
            f"{file}\nValid until {certificate.expires:%Y-%m-%d}\n"
            f"SHA-256 {grouped(certificate.fingerprint)}"
        )

    def _ask_renewal(self) -> None:
        question = "Whoever trusts the present certificate must then trust the new one. Renew it?"
        if QMessageBox.question(self, "Renew", question) == QMessageBox.StandardButton.Yes:
            self.load(renew=True)
