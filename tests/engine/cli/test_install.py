"""`tuyere install`, on scratch folders and with stand-ins for the system's tools."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from support.live import GrowingFile, small_record
from support.opcua import private_home  # noqa: F401
from tuyere.engine.cli import install
from tuyere.engine.cli.main import run_command
from tuyere.engine.plant.opcua.certificates import home, own_identity
from tuyere.engine.plant.opcua.passwords import credential_name, stored_password
from tuyere.engine.project.config.connection import Connection, FollowFile, OpcUa
from tuyere.engine.service import autostart

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="units hold POSIX paths")
SERVER = OpcUa("opc.tcp://127.0.0.1:4840", "AB" * 32, user="ann")
REAL_RUN = subprocess.run


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    """Notes each tool that is called, and fails those named in `failing`."""
    noted = SimpleNamespace(calls=[], given=[], failing=(), units=tmp_path / "units", task=None)

    def run(command, input=b"", **how):
        noted.calls.append(list(command))
        noted.given.append(input)
        if "/XML" in command:
            noted.task = ElementTree.parse(command[command.index("/XML") + 1])
        failed = command[0] in noted.failing
        return subprocess.CompletedProcess(command, failed, b"c2Vh\nbGVk\n", b"No way" * failed)

    noted.units.mkdir()
    monkeypatch.setattr(
        autostart, "subprocess", SimpleNamespace(run=run, list2cmdline=subprocess.list2cmdline)
    )
    monkeypatch.setattr(autostart, "UNITS", noted.units)
    monkeypatch.setattr(autostart, "STATE", tmp_path / "state")
    monkeypatch.setattr(autostart, "_usual_home", lambda account: tmp_path / account)
    monkeypatch.setattr(install, "_on_windows", lambda: False)
    monkeypatch.setattr(install, "getpass", lambda prompt: "open sesame")
    monkeypatch.setenv("SUDO_USER", "engineer")
    return noted


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("plant") / "50% R&D $HOME").mkdir()
    live = GrowingFile(folder, small_record(), rows=160).go_live()
    live.close()
    return live.path


def installed(*words):
    return run_command(["install", *map(str, words)]) == 0


def with_log_in(monkeypatch):
    monkeypatch.setattr(install, "_connection", lambda path: Connection(SERVER))


def test_a_unit_is_written_started_and_removed(project, system):
    assert installed(project, "--name", "unit1", "--listen", "127.0.0.1:5000")
    [unit] = system.units.iterdir()
    lines = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    command = shlex.split(lines["ExecStart"].replace("%%", "%").replace("$$", "$"))
    assert "50%% R&D $$HOME" in lines["ExecStart"]
    assert command[0] == sys.executable and command[-3:] == [
        str(project),
        "--listen",
        "127.0.0.1:5000",
    ]
    assert (lines["User"], lines["Restart"]) == ("engineer", "on-failure")
    assert shlex.split(lines["Environment"]) == [f"TUYERE_HOME={home().parent}"]
    assert system.calls[-2:] == [["systemctl", verb, unit.name] for verb in ("enable", "restart")]
    assert installed(project, "--name", "unit1", "--remove")
    assert ["systemctl", "disable", "--now", unit.name] in system.calls
    assert not unit.exists() and project.exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's checker")
def test_systemd_finds_no_fault_in_the_unit(project, system, monkeypatch):
    with_log_in(monkeypatch)
    assert installed(project)
    check = ["systemd-analyze", "verify", "--man=no", *system.units.iterdir()]
    done = REAL_RUN(check, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "tuyere" not in done.stderr, done.stderr


def test_another_account_gets_the_certificate_and_a_sealed_password(
    project, system, monkeypatch, tmp_path
):
    with_log_in(monkeypatch)
    trusted = own_identity("client")
    assert installed(project, "--account", "soft", "--name", "a")
    text, name = (system.units / "tuyere-a.service").read_text(), credential_name(SERVER)
    assert "User=soft\n" in text and f"SetCredentialEncrypted={name}:c2VhbGVk\n" in text
    assert b"open sesame" in system.given and "sesame" not in text + str(system.calls)
    assert ["chown", "-R", "--", "soft", str(tmp_path / "state" / "a")] in system.calls
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path / "state" / "a"))
    assert own_identity("client").certificate == trusted.certificate
    (tmp_path / name).write_text("open sesame")  # as systemd hands it over
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert stored_password(SERVER) == "open sesame"
    assert stored_password(OpcUa(SERVER.url, "CD" * 32, user="ann")) is None


def test_an_account_keeps_its_own_certificate_if_the_caller_has_none(
    project, system, monkeypatch, tmp_path
):
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path / "soft"))
    own_identity("client")
    monkeypatch.delenv("TUYERE_HOME")
    assert installed(project, "--account", "soft", "--name", "a")
    assert f'"TUYERE_HOME={tmp_path / "soft"}"' in (system.units / "tuyere-a.service").read_text()


@pytest.mark.parametrize(
    ("words", "failing", "cause"),
    [
        (["--name", "a b"], (), "--name"),
        (["--account", "a b"], (), "account"),
        (["--listen", "127.0.0.1:port"], (), "127.0.0.1:port"),
        (["--certificate", "lost.pem"], (), "lost.pem"),
        (["--remove"], (), "There is no"),
        ([], ("runuser",), "engineer cannot use"),
    ],
)
def test_what_cannot_work_is_refused_with_nothing_installed(
    project, system, capsys, words, failing, cause
):
    system.failing = failing
    assert not installed(project, *words)
    assert cause in capsys.readouterr().err
    assert not list(system.units.iterdir()) and all(call[0] == "runuser" for call in system.calls)


def test_the_service_of_another_project_is_left_alone(project, system, tmp_path, capsys):
    assert installed(project)
    [unit] = system.units.iterdir()
    before, other = unit.read_text(), Path(shutil.copy(project, tmp_path))
    assert not installed(other) and not installed(other, "--remove")
    assert "another project" in capsys.readouterr().err and unit.read_text() == before
    assert installed(project)


def test_printing_changes_nothing(project, system, capsys):
    assert installed(project, "--print")
    assert "ExecStart=" in capsys.readouterr().out
    assert not system.calls and not list(system.units.iterdir())


def test_the_windows_task_has_no_time_limit_and_comes_back(project, system, monkeypatch, capsys):
    monkeypatch.setattr(install, "_on_windows", lambda: True)
    with_log_in(monkeypatch)
    assert installed(project, "--name", "a")
    names = "ExecutionTimeLimit", "Interval", "MultipleInstancesPolicy", "Arguments"
    *settings, arguments = (system.task.findtext(f".//{{*}}{name}") for name in names)
    assert settings == ["PT0S", "PT1M", "IgnoreNew"]
    assert shlex.split(arguments)[-3:] == [str(project), "--home", str(home().parent)]
    assert system.calls[-1] == ["schtasks", "/Run", "/TN", "Tuyere a"]
    assert stored_password(SERVER) == "open sesame"
    assert str(own_identity("client").file) in capsys.readouterr().err
    assert installed(project, "--name", "a", "--remove")
    assert system.calls[-1][:2] == ["schtasks", "/Delete"]
    system.failing = ("schtasks",)
    assert not installed(project) and "administrator" in capsys.readouterr().err


def test_the_service_takes_its_certificates_from_the_folder_that_the_task_names(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path / "elsewhere"))
    words = ["serve", "none.tuyere", "--tls", "--listen", "127.0.0.1:0", "--home", str(tmp_path)]
    assert run_command(words) == 2
    assert (tmp_path / "opcua" / "service.der").exists()


def test_a_windows_task_is_not_made_for_a_file_on_a_mapped_drive(
    project, system, monkeypatch, capsys
):
    def with_lab_file(name):
        connection = Connection(FollowFile(r"C:\tags.csv"), lab_file=name)
        monkeypatch.setattr(install, "_connection", lambda path: connection)
        return installed(project)

    monkeypatch.setattr(install, "_on_windows", lambda: True)
    monkeypatch.setattr(
        os.path, "realpath", lambda path, **_: str(path).replace("Z:", r"\\lims\out")
    )
    assert not with_lab_file(r"Z:\lab.csv") and not system.calls
    assert r"give it as \\lims\out\lab.csv" in capsys.readouterr().err
    assert with_lab_file(r"\\lims\out\lab.csv")
