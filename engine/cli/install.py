"""`tuyere install`: have `tuyere serve` start with the computer, and again after a fault."""

import argparse
import re
import sys
from contextlib import closing
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.windows import behind_drive_letter

if TYPE_CHECKING:
    from tuyere.engine.project.config.connection import Connection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="P.tuyere", help="a project that is live")
    parser.add_argument("--name", help="of the service; by default that of the file")
    parser.add_argument("--account", help="on Linux, run as this one, not as the caller of sudo")
    parser.add_argument("--listen", metavar="HOST:PORT", help="as for tuyere serve")
    parser.add_argument("--certificate", type=Path, metavar="PEM", help="as for tuyere serve")
    parser.add_argument("--tls", action="store_true", help="as for tuyere serve")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--print", action="store_true", help="only show the unit or task")
    instead.add_argument("--remove", action="store_true", help="stop and remove the service")


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.plant.opcua.passwords import needs_password
    from tuyere.engine.project.config.connection import OpcUa
    from tuyere.engine.service.autostart import SystemdUnit, WindowsTask

    windows = _on_windows()
    name = args.name or "-".join(re.findall(r"[A-Za-z0-9]+", args.project.stem))
    kind = WindowsTask if windows else SystemdUnit
    service = kind(name, args.project.resolve(), _serve_options(args), args.account)
    if args.remove:
        service.remove()
        print(f"Removed the service {name}. The project is left as it is.", file=sys.stderr)
        return
    connection = _connection(service.project)
    if windows:
        _check_drives(connection)
    if args.print:
        print(service.text(), end="")
        return
    server = connection.source if isinstance(connection.source, OpcUa) else None
    password = None
    if server and server.user and (not windows or needs_password(connection)):
        password = getpass(f"Password of {server.user} at {server.url} (Enter for none): ") or None
    print(*service.install(server, password), sep="\n", file=sys.stderr)


def _on_windows() -> bool:
    return sys.platform == "win32"


def _check_drives(connection: "Connection") -> None:
    files = [getattr(part, "path", None) for part in (connection.source, connection.csv)]
    for path in filter(None, (*files, connection.lab_file)):
        if full := behind_drive_letter(path):
            raise InputError(
                f"{path} is on a mapped drive, which a task does not have. "
                f"Under Source and outputs, give it as {full}"
            )


def _serve_options(args: argparse.Namespace) -> tuple[str, ...]:
    """Checked here, since a service that cannot start tells only its log."""
    from tuyere.engine.service.server import parse_address

    options = ["--tls"] if args.tls else []
    if args.listen:
        parse_address(args.listen)
        options += ["--listen", args.listen]
    if args.certificate:
        if not args.certificate.is_file():
            raise InputError(f"There is no file {args.certificate}.")
        options += ["--certificate", str(args.certificate.absolute())]
    return tuple(options)


def _connection(path: Path) -> "Connection":
    from tuyere.engine.project.store.project_file import ProjectFile

    with closing(ProjectFile.visit(path)) as file:
        if (connection := file.setup().connection) is None:
            raise InputError(f"{path} is a study. Open it and go live first.")
        if held := file.why_outputs_are_held(connection):
            print(f"{held} Do so in an attached window.", file=sys.stderr)
    return connection
