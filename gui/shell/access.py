"""Who the window acts for: attaching to a service with a token, and the lock with a password."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from tuyere.gui.shell.frame import WindowFrame
from tuyere.gui.shell.live_controller import LiveViewController
from tuyere.gui.shell.preferences import is_address

if TYPE_CHECKING:
    from tuyere.engine.service.client import Client
    from tuyere.gui.shell.attach import AttachDialog


class AccessController(QObject):
    """Shows the dialogs for attaching and locking, whose modules are imported when first needed."""

    def __init__(self, window: WindowFrame, live: LiveViewController) -> None:
        super().__init__(window)
        self._window, self._live = window, live
        self.dialog: AttachDialog | None = None
        live.handed_over.connect(self._keep_token)

    @property
    def lockable(self) -> bool:
        """Whether a project runs in this window. In a service, the token decides the role."""
        return bool(self._live.settings) and not self._live.attached

    @property
    def locked(self) -> bool:
        return self.lockable and not self._live.may_set_up

    def attach(self, address: str = "", *, at_once: bool = False) -> None:
        """Ask for a service and a token. With `at_once`, a remembered token is tried first."""
        address = address or next(filter(is_address, self._window.preferences.recent), "")
        if self.may_stop():
            self._with_dialog(lambda dialog: dialog.ask(address, at_once=at_once))

    def switch_lock(self) -> None:
        """Ask for the password that locks or unlocks the window."""

        def ask(module: ModuleType) -> None:
            for kind in (module.LockDialog, module.UnlockDialog):
                for older in self._window.findChildren(kind):
                    older.reject()
            if self._live.view:
                kind = module.UnlockDialog if self.locked else module.LockDialog
                kind(self._live.view.runner, self._window).show()

        self._window.views.load("tuyere.gui.shell.lock", ask)

    def may_stop(self) -> bool:
        """Whether the running project may be stopped. If not, the password is asked for."""
        if self.locked:
            self.switch_lock()
        return not self.locked

    def shutdown(self) -> None:
        if self.dialog:
            self.dialog.shutdown()

    def _with_dialog(self, act: "Callable[[AttachDialog], object]") -> None:
        def build(module: ModuleType) -> None:
            self.dialog = self.dialog or module.AttachDialog(self._window, self._take_client)
            act(self.dialog)

        self._window.views.load("tuyere.gui.shell.attach", build)

    def _take_client(self, client: "Client") -> None:
        self._live.attach(client, partial(self.attach, client.url, at_once=True))

    def _keep_token(self, url: str, token: str) -> None:
        self._with_dialog(lambda dialog: dialog.keep_token(url, token))
