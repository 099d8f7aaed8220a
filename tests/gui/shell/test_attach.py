"""Attaching the real window to a real service, and locking a window that runs its own project."""

import threading

import keyring
import pytest
from keyring.errors import NoKeyringError
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from support.service import ServiceProcess, served_plant
from support.window import answer_question, click, settle, wait_until
from tuyere.engine.project.config.connection import grouped
from tuyere.engine.service.messages import UserRole
from tuyere.gui.shell.lock import LockDialog, UnlockDialog


@pytest.fixture(autouse=True)
def vault(monkeypatch):
    """A keyring that is a dictionary."""
    kept = {}
    monkeypatch.setattr(keyring, "get_password", lambda *key: kept.get(key))
    monkeypatch.setattr(keyring, "set_password", lambda *entry: kept.update({entry[:2]: entry[2]}))
    monkeypatch.setattr(keyring, "delete_password", lambda *key: kept.pop(key))
    return kept


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """With TLS, on loopback."""
    with ServiceProcess(served_plant(tmp_path_factory.mktemp("plant")).saved, "--tls") as running:
        yield running


def opened(window, url):
    """The dialog, once it has tried what is remembered."""
    window.open(url)
    settle(window)
    return answered(window.access.dialog)


def answered(dialog, button=None):
    if button:
        click(button)
    wait_until(lambda: not dialog.worker.running())
    return dialog


def attach(window, service, token, remember):
    dialog = opened(window, service.url)
    dialog.token.setText(token)
    dialog.remember.setChecked(remember)
    return answered(answered(dialog, dialog.ok), dialog.trust)


def test_a_service_is_attached_once_its_certificate_is_trusted(window, service, vault, tmp_path):
    dialog = opened(window, service.url)
    assert "Paste your token" in dialog.banner.message.text()
    dialog.token.setText("wrong")
    answered(dialog, dialog.ok)
    assert f"SHA-256 {dialog.fingerprint.text()}\n" in service.said
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert answered(dialog).trust.isVisible() and not window.preferences.certificate(service.url)
    assert "does not accept this token" in answered(dialog, dialog.trust).banner.message.text()
    dialog.token.setText(token := service.token("operator"))
    answered(dialog, dialog.ok)
    wait_until(lambda: window.preferences.recent)
    assert window.view == "Live" and window.live.person.role is UserRole.OPERATOR
    assert window.preferences.recent == [service.url] and not dialog.isVisible()
    assert not window.menus.lock.isEnabled() and not dialog.token.text()
    assert window.close() and service.process.poll() is None
    window.preferences._store.sync()
    assert not vault and token not in next(tmp_path.rglob("*.ini")).read_text()


def test_a_remembered_token_needs_no_question_but_never_goes_to_another_certificate(
    window, service, vault
):
    attach(window, service, service.token("viewer"), remember=True)
    wait_until(lambda: window.live.settings)
    assert list(vault.values()) == [service.token("viewer")]
    window.live.view.runner.stop()
    wait_until(lambda: not window.live.settings)
    assert not opened(window, service.url).isVisible()
    wait_until(lambda: window.live.settings)

    true = window.preferences.certificate(service.url)
    (name, account), token = vault.popitem()
    vault[name, account.replace(true, "AB" * 32)] = token
    window.preferences.note_certificate(service.url, "AB" * 32)
    dialog = opened(window, service.url)
    assert "has changed" in dialog.banner.message.text()
    assert dialog.fingerprint.text() == grouped(true)
    assert "Paste your token" in answered(dialog, dialog.trust).banner.message.text()


def test_without_a_keyring_the_window_attaches_and_says_so(window, service, monkeypatch):
    def no_keyring(*_):
        raise NoKeyringError

    for name in ("get_password", "set_password"):
        monkeypatch.setattr(keyring, name, no_keyring)
    attach(window, service, service.token("viewer"), remember=True)
    wait_until(lambda: window.live.settings)
    assert "No keyring" in window.banner.message.text()


def test_the_token_of_a_hand_over_is_remembered(window, vault):
    window.live.handed_over.emit("http://127.0.0.1:4850", "token")
    settle(window)
    answered(window.access.dialog)
    assert vault == {("Tuyere service", "http://127.0.0.1:4850 "): "token"}


def test_giving_up_leaves_no_connection(window, service):
    dialog = opened(window, service.url)
    dialog.token.setText(service.token("viewer"))
    click(answered(dialog, dialog.ok).trust)
    dialog.reject()
    answered(dialog)
    assert not window.live.started and "client" not in [t.name for t in threading.enumerate()]


def test_an_address_that_makes_no_sense_is_explained(window):
    assert "Give the service's address" in opened(window, "https://").banner.message.text()


def test_a_locked_window_changes_and_stops_nothing_until_it_is_unlocked(window, tmp_path):
    def asked(kind):
        wait_until(lambda: any(each.isVisible() for each in window.findChildren(kind)))
        return next(each for each in window.findChildren(kind) if each.isVisible())

    def refused(dialog):
        dialog.banner.hide()
        click(dialog.ok)
        wait_until(dialog.banner.isVisible)
        return dialog.banner.message.text()

    def reopen():
        window.live.view.runner.stop()
        wait_until(lambda: not window.live.settings)
        window.open(path)
        wait_until(lambda: window.live.settings)

    window.open(path := str(served_plant(tmp_path).saved))
    wait_until(lambda: window.live.settings)
    window.menus.lock.trigger()
    dialog = asked(LockDialog)
    assert "Type a password" in refused(dialog)
    dialog.password.setText("sesame")
    assert "differ" in refused(dialog)
    dialog.repeated.setText("sesame")
    click(dialog.ok)
    window.show_view("Model")
    wait_until(lambda: window.access.locked and window.view == "Live")
    window.show_view("Compare")
    assert window.view == "Live" and not window.tabs.isVisible()
    assert not (window.menus.views["Model"].isVisible() or window.menus.predict.isVisible())
    reopen()
    assert window.access.locked and "Un&lock" in window.menus.lock.text() and not window.close()
    dialog = asked(UnlockDialog)
    dialog.password.setText("Sesame")
    assert "not the password" in refused(dialog) and window.access.locked
    QTest.keyClicks(dialog.password, "sesame\r")
    wait_until(lambda: not window.access.locked and window.tabs.isVisible())

    window.menus.lock.trigger()
    dialog = asked(LockDialog)
    wait_until(dialog.remove.isVisible)
    dialog.remove.setChecked(True)
    click(dialog.ok)
    wait_until(lambda: not window.findChildren(LockDialog) or not dialog.isVisible())
    reopen()
    answer_question("Close")
    assert not window.access.locked and window.close()
