"""The dialogs that lock a window to the operator's role, and unlock it."""

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.service.lock import HasLockPassword, LockWindow, RemoveLock, UnlockWindow
from tuyere.engine.service.messages import Message
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner


class LockDialog(FormDialog):
    """Takes a new password twice, or locks with the one set before, or removes it."""

    def __init__(self, runner: Runner, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self.password, self.repeated = _password_field(), _password_field()
        self.remove = QCheckBox("&Remove the lock, so that the project opens unlocked")
        form = QFormLayout()
        form.addRow("New &password", self.password)
        form.addRow("&Again", self.repeated)
        about = (
            "A locked window takes lab results, acknowledgements and notes. The password is "
            "needed to change the set-up, stop the project or close the window. "
            "From now on the project also opens locked."
        )
        self.lay_out("Lock the window", about, form, self.remove)
        self.remove.hide()
        self.remove.toggled.connect(self._show_removal)
        self._show_removal(False)
        runner.send(HasLockPassword(), self._show_earlier, kind=f"dialog {id(self)}")

    def request(self) -> Message[None]:
        if self.remove.isChecked():
            return RemoveLock()
        if self.password.text() != self.repeated.text():
            raise InputError("The two passwords differ. Type them again.")
        return LockWindow(self.password.text())

    def _show_earlier(self, has_password: bool) -> None:
        self.remove.setVisible(has_password)
        self.password.setPlaceholderText("Leave empty to keep the present one" * has_password)

    def _show_removal(self, removing: bool) -> None:
        self.ok.setText("Remove" if removing else "Lock")
        for field in (self.password, self.repeated):
            field.setEnabled(not removing)


class UnlockDialog(FormDialog):
    def __init__(self, runner: Runner, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self.password, form = _password_field(), QFormLayout()
        form.addRow("&Password", self.password)
        about = "The window is locked to the operator's role. Unlock it to change or stop anything."
        self.lay_out("Unlock the window", about, form)
        self.ok.setText("Unlock")

    def request(self) -> Message[None]:
        self.password.setFocus()
        self.password.selectAll()  # so that a wrong one is simply typed over
        return UnlockWindow(self.password.text())


def _password_field() -> QLineEdit:
    return QLineEdit(echoMode=QLineEdit.EchoMode.Password)
