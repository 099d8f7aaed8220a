"""Start a service for a project that a window has been running. It outlives the window."""

import getpass
import re
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.log import log_path
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.threads import CANCEL_TIME
from tuyere.engine.service.messages import UserRole
from tuyere.engine.service.server import DEFAULT_PORT, listen
from tuyere.engine.service.tokens import issue_token

_PORTS = 20  # tried in turn from the default: one for each project served on this computer


def hand_over(
    path: Path, progress: Progress = silent, password: str | None = None
) -> tuple[str, str]:
    """Serve a closed project on loopback. Gives the address, and an engineer's token for it.

    `password` is the source's, if it was typed and is not in the keyring.
    """
    token, port = issue_token(path, getpass.getuser(), UserRole.ENGINEER), _free_port()
    said = log_path().with_name(f"service-{port}.txt")
    said.parent.mkdir(parents=True, exist_ok=True)
    service = _start([str(path.absolute()), "--listen", str(port)], said, password or "")
    try:
        while not (ready := re.search(r"^Ready: .* on (\S+)\n", _text(said), re.MULTILINE)):
            if service.poll() is not None:
                last_line = _text(said).strip().rpartition("\n")[2].removeprefix("tuyere: ")
                raise InputError(f"The service did not start. {last_line}")
            progress(0.5, "Starting the service")
            time.sleep(CANCEL_TIME)
    except BaseException:
        service.kill()
        service.wait()
        raise
    threading.Thread(target=service.wait, name="service", daemon=True).start()  # leaves no zombie
    return ready[1], token


def _free_port() -> int:
    for port in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS):
        with suppress(InputError), closing(listen(str(port))):
            return port
    raise InputError(f"Ports {DEFAULT_PORT} to {port} are all in use. Run tuyere serve.")


def _start(arguments: list[str], output: Path, password: str) -> subprocess.Popen[bytes]:
    """In a session of its own, so that closing the window or its console does not reach it."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with output.open("wb") as stream:
        service = subprocess.Popen(
            [sys.executable, "-P", "-m", "tuyere.engine.cli.serve", "--password-stdin", *arguments],
            stdin=subprocess.PIPE,
            stdout=stream,
            stderr=stream,
            start_new_session=True,
            creationflags=flags,
        )
    assert service.stdin is not None
    with service.stdin:
        service.stdin.write(f"{password}\n".encode())
    return service


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")
