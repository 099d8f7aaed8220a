"""Have the service start with the computer: as a systemd unit, or a scheduled task on Windows."""

import getpass
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.export import atomic_write
from tuyere.engine.plant.opcua.certificates import home, own_identity
from tuyere.engine.plant.opcua.passwords import credential_name, store_password
from tuyere.engine.project.config.connection import OpcUa, grouped

UNITS, STATE = Path("/etc/systemd/system"), Path("/var/lib/tuyere")

# No limit on restarts: a share or a locked project may take any time to come back.
# KillMode=mixed leaves it to the service to stop its OPC UA server in order.
_UNIT = """\
[Unit]
Description=Tuyere soft sensor {name}
Wants=network-online.target
After=network-online.target remote-fs.target
StartLimitIntervalSec=0

[Service]
User={account}
ExecStart={command}
{extras}Restart=on-failure
RestartSec=5
KillMode=mixed
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"""
# Task Scheduler's own restart covers only a failure to launch, so the task is tried each minute,
# and ignored while it runs. PT0S lifts the limit of 72 hours, and priority 5 is the normal one.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Tuyere soft sensor {name}</Description></RegistrationInfo>
  <Triggers>
    <BootTrigger/>
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2024-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{account}</UserId>
      <LogonType>Password</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


@dataclass(frozen=True)
class Autostart:
    """`tuyere serve` on a `project` with these `options`, as the system is to run it."""

    name: str
    project: Path
    options: tuple[str, ...] = ()
    account: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", self.name):
            raise InputError("Give the service a --name of letters, digits, - and _.")

    @property
    def command(self) -> list[str]:
        """With -P, nothing is imported from the working folder."""
        serve = [sys.executable, "-P", "-m", "tuyere.engine.cli.serve"]
        return [*serve, str(self.project), *self.options]


class SystemdUnit(Autostart):
    """It runs as `account`, or else as whoever called sudo."""

    @property
    def _file(self) -> Path:
        return UNITS / f"tuyere-{self.name}.service"

    def text(self, extras: tuple[str, ...] = ()) -> str:
        return _UNIT.format(
            name=self.name,
            account=self._user(),
            command=" ".join(_quoted(word).replace("$", "$$") for word in self.command),
            extras="".join(f"{line}\n" for line in extras),
        )

    def install(self, server: OpcUa | None, password: str | None) -> list[str]:
        """Write, enable and start the unit. The answer is lines for the user."""
        self._check_place()
        user, extras = self._user(), []
        for check in ("-w", self.project), ("-w", self.project.parent), ("-x", sys.executable):
            refusal = f"The account {user} cannot use {check[1]}. Give it the right to"
            _run("runuser", "-u", user, "--", "test", *map(str, check), refusal=refusal)
        if server and password is not None:  # no keyring is open before anyone has logged in
            name = credential_name(server)
            sealed = _run("systemd-creds", "encrypt", f"--name={name}", "-", "-", given=password)
            extras.append(f"SetCredentialEncrypted={name}:{''.join(sealed.split())}")
        folder = self._certificates(user)
        extras.append(f"Environment={_quoted(f'TUYERE_HOME={folder}')}")
        with atomic_write(self._file) as scratch:
            scratch.write_text(self.text(tuple(extras)), encoding="utf-8")
        _run("systemctl", "daemon-reload")
        _run("systemctl", "enable", self._file.name)
        _run("systemctl", "restart", self._file.name)
        return [
            f"Installed {self._file}. It runs as {user}, with the certificates in {folder}.",
            f"See how it does with: systemctl status {self._file.name}",
        ]

    def remove(self) -> None:
        self._check_place()
        if not self._file.exists():
            raise InputError(f"There is no {self._file}. Check the --name.")
        _run("systemctl", "disable", "--now", self._file.name)
        self._file.unlink()
        _run("systemctl", "daemon-reload")

    def _user(self) -> str:
        user = self.account or _caller()
        if not re.fullmatch(r"\w[\w.@-]*", user):
            raise InputError(f"{user!r} is not the name of an account.")
        if user == "root" and not self.account:
            raise InputError("Name the account that is to run the service with --account.")
        return user

    def _check_place(self) -> None:
        if not UNITS.is_dir():
            raise InputError("This computer has no systemd. Start tuyere serve in another way.")
        if not os.access(UNITS, os.W_OK):
            raise InputError(f"Only root can write in {UNITS}. Run this command with sudo.")
        # The command line is all that tells two projects of one name apart.
        project = _quoted(str(self.project)).replace("$", "$$")
        if self._file.exists() and project not in self._file.read_text(encoding="utf-8"):
            raise InputError(f"{self._file} is for another project. Give another --name.")

    def _certificates(self, user: str) -> Path:
        """The caller's folder, which the plant trusts, or for another account a copy of it.

        Where the caller has no certificates, the account may have its own.
        """
        callers = Path(os.environ.get("TUYERE_HOME") or _usual_home(_caller())).absolute()
        if user == _caller():
            return callers
        if not _keys(callers) and _keys(_usual_home(user)):
            return _usual_home(user)
        if not (own := STATE / self.name).exists():
            (own / "opcua").mkdir(mode=0o700, parents=True)
            for key in _keys(callers):
                shutil.copy(key, own / "opcua")
        _run("chown", "-R", "--", user, str(own))
        return own


class WindowsTask(Autostart):
    """It runs as the account that installs it, logged on or not, with that account's keyring."""

    @property
    def _task(self) -> str:
        return f"Tuyere {self.name}"

    def text(self) -> str:
        program, *arguments = self.command
        if folder := os.environ.get("TUYERE_HOME"):  # a task does not get this shell's variables
            arguments += ["--home", str(Path(folder).resolve())]
        return _TASK.format(
            name=self.name,
            account=escape(self._user()),
            program=escape(f'"{program}"'),
            arguments=escape(subprocess.list2cmdline(arguments)),
        )

    def install(self, server: OpcUa | None, password: str | None) -> list[str]:
        """Register and start the task. The answer is lines for the user."""
        user, text = self._user(), self.text()
        if server and password is not None:
            store_password(server, password)
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "task.xml")).write_text(text, encoding="utf-16")
            # With *, schtasks itself asks for the account's password, which so stays its own.
            create = ["/Create", "/TN", self._task, "/XML", str(file), "/RU", user, "/RP", "*"]
            if subprocess.run(["schtasks", *create], check=False).returncode:
                raise InputError(
                    "The task was not made. Run this command as administrator, "
                    "and first --remove a task of the same name."
                )
        _run("schtasks", "/Run", "/TN", self._task)
        lines = [f"Installed {self._task!r}. It runs as {user}, with the certificates in {home()}."]
        if server and server.secure:
            ours = own_identity("client")
            fingerprint = grouped(ours.certificate.fingerprint)
            lines.append(f"{server.url} must trust {ours.file}, SHA-256 {fingerprint}")
        return lines

    def remove(self) -> None:
        _run("schtasks", "/Change", "/TN", self._task, "/DISABLE")
        # Ending a task that is not running may be called an error.
        subprocess.run(["schtasks", "/End", "/TN", self._task], check=False, capture_output=True)
        _run("schtasks", "/Delete", "/TN", self._task, "/F")

    def _user(self) -> str:
        if self.account:
            raise InputError(
                "On Windows, run this command as the account that is to run the service, since "
                "only that account can reach its certificates and passwords."
            )
        return "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))


def _caller() -> str:
    return os.environ.get("SUDO_USER") or getpass.getuser()


def _usual_home(account: str) -> Path:
    return Path(f"~{account}/.local/share/Tuyere").expanduser()


def _keys(folder: Path) -> list[Path]:
    return list(folder.glob("opcua/*.key"))


def _quoted(word: str) -> str:
    """One word of a unit file, which systemd takes as it stands."""
    for plain, escaped in ("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%"):
        word = word.replace(plain, escaped)
    return f'"{word}"'


def _run(*command: str, given: str = "", refusal: str = "") -> str:
    """What a system tool prints. InputError, with its own words, if it is missing or fails."""
    try:
        done = subprocess.run(command, input=given.encode(), capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError(f"This computer has no {command[0]}, which is needed.") from None
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip()
        raise InputError(f"{refusal or command[0] + ' failed'}{why and ': '}{why}")
    return done.stdout.decode(errors="replace")
