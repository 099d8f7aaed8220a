"""One of Tuyere's own certificates: where it is, for the other side to trust, and its renewal."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMessageBox, QWidget

from tuyere.engine.project.config.connection import grouped
from tuyere.gui.common.widgets import button, row
from tuyere.gui.common.worker import Worker
from tuyere.gui.plant.connect import jobs
from tuyere.gui.plant.connect.fields import copyable

if TYPE_CHECKING:
    from tuyere.engine.plant.opcua.certificates import Identity, Role


class OwnCertificate(QWidget):
    """Empty until `load` is called, which makes the certificate if there is none."""

    def __init__(self, role: "Role", worker: Worker) -> None:
        super().__init__()
        self._role: Role = role
        self._worker = worker
        self.words = copyable("muted")
        self.renew = button("Renew…", self._ask_renewal, "Replace Tuyere's certificate")
        layout = row(self.words, self.renew)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def load(self, renew: bool = False) -> None:
        self._worker.submit(
            f"{self._role} certificate",
            lambda progress: jobs.identity(self._role, renew),
            self._show,
            quiet=True,
        )

    def _show(self, identity: "Identity") -> None:
        certificate = identity.certificate
        self.words.setText(
            f"{identity.file}\nValid until {certificate.expires:%Y-%m-%d}\n"
            f"SHA-256 {grouped(certificate.fingerprint)}"
        )

    def _ask_renewal(self) -> None:
        question = "Whoever trusts the present certificate must then trust the new one. Renew it?"
        if QMessageBox.question(self, "Renew", question) == QMessageBox.StandardButton.Yes:
            self.load(renew=True)
