"""Attach the window to a service: its address, the user's token, and its certificate."""

import logging
from collections.abc import Callable
from functools import partial

import keyring
from keyring.errors import KeyringError
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLayout, QLineEdit

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.project.config.connection import grouped
from tuyere.engine.service import client as service
from tuyere.engine.service.client import Client, TokenError, UntrustedServiceError
from tuyere.gui.common.widgets import STRETCH, Banner, button, card, column, label, named, row
from tuyere.gui.common.worker import Worker
from tuyere.gui.shell.frame import WindowFrame

_KEYRING = "Tuyere service"
_ABOUT = (
    "Look at a project that runs in a service, from this or any other computer. "
    "Its engineer makes your token with the command: tuyere token"
)
_NOT_KEPT = "No keyring on this computer will take the token, so it is asked for next time."

log = logging.getLogger(__name__)


class AttachDialog(QDialog):
    """Asks for the address and token, and whether to trust a certificate. It blocks nothing.

    `take` is given each client that has attached, and is to close it. A token is kept in the
    system's keyring if the user asks, and a trusted certificate's fingerprint in the preferences.
    """

    def __init__(self, window: WindowFrame, take: Callable[[Client], object]) -> None:
        super().__init__(window)
        self._window, self._take = window, take
        self.worker, self.banner = Worker(self), Banner()
        self._untaken: list[Client] = []
        self._offered = ""
        self.address = named(QLineEdit(placeholderText="https://computer:4850"), "Address")
        self.token = named(QLineEdit(echoMode=QLineEdit.EchoMode.Password), "Token")
        self.remember = QCheckBox("&Remember the token for this user account")
        self.fingerprint = label(role="heading", wrap=True)
        self.trust = button("&Trust it and attach", lambda: self._attach(self._offered))
        self.trust.setAutoDefault(False)  # never by a second press of Enter
        compare = label("Its SHA-256 must be the one that the service printed as it started:")
        shown = compare, self.fingerprint, row(STRETCH, self.trust)
        self.certificate = card(column(*shown, margin=10))
        self.ok = button("Attach", self._attach, role="primary")
        self.ok.setDefault(True)
        self._lay_out()
        self.address.textChanged.connect(self._start_afresh)
        self.finished.connect(self._start_afresh)
        self.worker.busy_changed.connect(self._show_busy)

    def ask(self, address: str, *, at_once: bool) -> None:
        """Show the dialog. With `at_once`, first try the token that is remembered."""
        self.address.setText(address)
        self._start_afresh()
        self.show()
        self.raise_()
        (self.token if address else self.address).setFocus()
        if at_once:
            self._attach()

    def keep_token(self, url: str, token: str) -> None:
        """Remember the token with which a project was handed over to a local service."""

        def tell(kept: bool) -> None:
            if not kept:
                self._window.banner.say(f"{_NOT_KEPT} Make one with: tuyere token", "warning")

        self.worker.submit("keep", lambda _: _keep(url, "", token), tell, quiet=True)

    def shutdown(self) -> None:
        self.worker.close()
        self._close_untaken()

    def _lay_out(self) -> None:
        self.setWindowTitle("Attach to a service")
        form = QFormLayout()
        form.addRow("&Address", self.address)
        form.addRow("To&ken", self.token)
        form.addRow("", self.remember)
        foot = row(STRETCH, self.ok, button("Cancel", self.reject))
        about = label(_ABOUT, "muted", wrap=True)
        self.setLayout(
            layout := column(about, form, self.banner, self.certificate, foot, margin=14)
        )
        self.address.setMinimumWidth(56 * self.fontMetrics().averageCharWidth())
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)

    def _attach(self, trusted: str = "") -> None:
        """Try the token that is typed, or else the one remembered for this very certificate."""
        try:
            url = service.service_url(self.address.text())
        except InputError as error:
            self.banner.say(str(error))
            return
        if trusted:
            log.info("The certificate %s of %s is trusted", trusted, url)
            self._window.preferences.note_certificate(url, trusted)
        pinned, typed = self._window.preferences.certificate(url), self.token.text().strip()
        self.token.setFocus()  # or disabling Attach would move it, and Enter, to Cancel
        self.banner.hide()
        self.certificate.hide()
        work = partial(self._connect, url, pinned, typed, self.remember.isChecked())
        self.worker.submit("attach", work, self._show_outcome, self.banner.say)

    def _connect(
        self, url: str, pinned: str, typed: str, remember: bool, _: Progress
    ) -> tuple[Client, bool] | UntrustedServiceError | None:
        """On the worker. The client and whether its token was kept as asked; None if no token."""
        self._close_untaken()
        if not (token := typed or _remembered(url, pinned)):
            return None
        try:
            self._untaken.append(client := service.attach(url, token, pinned))
        except UntrustedServiceError as error:
            return error
        except TokenError:
            if not typed:
                _keep(url, pinned, "")
            raise
        return client, not typed or _keep(url, pinned, typed if remember else "") or not remember

    def _show_outcome(self, outcome: tuple[Client, bool] | UntrustedServiceError | None) -> None:
        if outcome is None:
            self.banner.say("Paste your token.", "notice")
        elif isinstance(outcome, UntrustedServiceError):
            self._offered = outcome.fingerprint
            self.banner.say(str(outcome), "warning")
            self.fingerprint.setText(grouped(outcome.fingerprint))
            self.certificate.show()
        else:
            client, kept = outcome
            self._untaken.remove(client)
            log.info("Attached to %s as %s", client.url, client.person.name)
            self.accept()
            self._take(client)
            if not kept:
                self._window.banner.say(_NOT_KEPT, "warning")

    def _start_afresh(self) -> None:
        """A certificate is offered for one address only, and a closed dialog holds no token."""
        if self.worker.running("attach"):
            self.worker.cancel("attach")
            self.worker.submit("close", lambda _: self._close_untaken(), lambda _: None, quiet=True)
        if not self.isVisible():
            self.token.clear()
        self.banner.hide()
        self.certificate.hide()

    def _show_busy(self, busy: bool) -> None:
        self.ok.setEnabled(not busy)
        self.ok.setText("Attaching…" if busy else "Attach")

    def _close_untaken(self) -> None:
        """Close a client that connected after the user had given up."""
        while self._untaken:
            self._untaken.pop().close()


def _remembered(url: str, pinned: str) -> str | None:
    try:
        return keyring.get_password(_KEYRING, f"{url} {pinned}")
    except KeyringError as error:
        log.warning("The keyring cannot be read: %s", error)
        return None


def _keep(url: str, pinned: str, token: str) -> bool:
    """Put a token in the keyring, or with none take it out. False if that cannot be done."""
    try:
        if token:
            keyring.set_password(_KEYRING, f"{url} {pinned}", token)
        elif _remembered(url, pinned):
            keyring.delete_password(_KEYRING, f"{url} {pinned}")
    except KeyringError as error:
        log.warning("The keyring cannot be written: %s", error)
        return False
    return True
