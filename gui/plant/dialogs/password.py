"""Ask for the password of a sensor's OPC UA user, when the keyring does not have it."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import OpcUa
from tuyere.gui.common.widgets import named
from tuyere.gui.plant.dialogs.form import FormDialog, Request
from tuyere.gui.plant.runner import Runner


def server_to_ask_for(session: LiveProject) -> OpcUa | None:
    """The session's server, if its password must be asked for. The keyring may be slow."""
    connection = session.setup.connection
    if not isinstance(connection.source, OpcUa):
        return None
    from tuyere.engine.plant.opcua.passwords import needs_password

    return connection.source if needs_password(connection) else None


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

    def request(self) -> Request:
        server, password, remember = self._server, self.password.text(), self.remember.isChecked()
        if not password:
            raise InputError("Type the password.")

        def log_in(session: LiveProject) -> None:
            from tuyere.engine.plant.opcua.passwords import store_password

            if session.setup.connection.source != server:
                raise InputError("The source has changed since this password was asked for.")
            if remember:
                store_password(server, password)
            session.reconnect(session.setup.connection, password)

        return log_in
