"""`tuyere serve`: run a live project without a window, for windows and programs to attach to."""

import argparse
import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from tuyere.engine.cli.live_options import add_confirm_outputs, outputs_held_words
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.stopping import stop_requests

if TYPE_CHECKING:
    from tuyere.engine.plant.live_project import LiveProject
    from tuyere.engine.service.server import Listener


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="P.tuyere", help="a project that is live")
    parser.add_argument(
        "--listen",
        default="127.0.0.1:4850",
        metavar="HOST:PORT",
        help="default %(default)s; any address but loopback means TLS",
    )
    parser.add_argument("--tls", action="store_true", help="use TLS on loopback too")
    parser.add_argument(
        "--certificate", type=Path, metavar="PEM", help="the site's own certificate, with its key"
    )
    parser.add_argument(
        "--home", metavar="FOLDER", help="where the certificates are kept, in place of TUYERE_HOME"
    )
    add_confirm_outputs(parser)
    parser.add_argument(
        "--password-stdin",
        action="store_true",
        help="read the source's password from standard input, not from the keyring",
    )


def run(args: argparse.Namespace) -> None:
    import asyncio

    from tuyere.engine.service.handler import Handler, open_project
    from tuyere.engine.service.server import listen, serve

    if args.home:
        os.environ["TUYERE_HOME"] = args.home
    password = sys.stdin.buffer.readline().decode().rstrip("\r\n") if args.password_stdin else None

    def opener(progress: Progress) -> Handler:
        with ExitStack() as undo:
            project = open_project(args.project, progress, password=password or None)
            undo.callback(project.close)
            if args.confirm_outputs:
                project.confirm_outputs()
            undo.pop_all()
        return Handler(project)

    def ready(handler: Handler) -> None:
        print(_ready_words(handler.project, listener), file=sys.stderr, flush=True)

    with (
        closing(listen(args.listen, args.tls, args.certificate)) as listener,
        stop_requests() as requests,
    ):
        asyncio.run(serve(args.project, opener, listener, ready, lambda: bool(requests)))


def _ready_words(project: "LiveProject", listener: "Listener") -> str:
    from tuyere.engine.project.config.connection import grouped
    from tuyere.engine.service.tokens import holders

    lines = [f"Ready: serving {project.path} on {listener.url}"]
    if listener.tls:
        lines.append(f"Certificate: {listener.pem}, SHA-256 {grouped(listener.fingerprint)}")
    if not holders(project.file):
        lines.append("Nobody can attach yet. Make a token with: tuyere token")
    if held := project.file.why_outputs_are_held(project.connection):
        lines.append(outputs_held_words(held))
    return "\n".join(lines)


if __name__ == "__main__":
    from tuyere.engine.cli.main import run_command
    from tuyere.engine.core.log import start_log

    start_log()
    sys.exit(run_command(["serve", *sys.argv[1:]]))
