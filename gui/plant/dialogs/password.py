"""Ask for the password of a sensor's OPC UA user, when the keyring does not have it."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.service.messages import GivePassword
from tuyere.gui.common.widgets import named
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner


class PasswordDialog(FormDialog):
    def __init__(self, runner: Runner, server: OpcUa, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self._server = server
        self.password = named(QLineEdit(placeholderText="Password"), "Password")
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.remember = QCheckBox("Remember in the system &keyring")
        self.ok.setText("Connect")
        about = f"No data can come until {server.user} has logged in to {server.url}."
        self.lay_out("Password", about, self.password, self.remember)

    def request(self) -> GivePassword:
        if not (password := self.password.text()):
            raise InputError("Type the password.")
        return GivePassword(self._server, password, self.remember.isChecked())
