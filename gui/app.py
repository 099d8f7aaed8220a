"""The `tuyere` entry point. It imports Qt only when something is to be drawn."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

from tuyere.engine.cli.main import COMMANDS, run_command
from tuyere.engine.core.log import start_log

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, or open the window."""
    argv = sys.argv[1:] if argv is None else argv
    # Our matrices are small: one BLAS thread is faster, and leaves a core for the window.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if {"-h", "--help", "--version"}.intersection(argv):
        return _run(argv)
    from importlib.metadata import version

    start_log()
    what = argv[0] if argv and argv[0] in COMMANDS else "window"  # the rest may hold a secret
    log.info("Started: Tuyere %s, %s", version("tuyere"), what)
    status = _run(argv)
    log.info("Stopped: %s, exit status %s", what, status)
    return status


def _run(argv: Sequence[str]) -> int:
    if argv and argv[0] in COMMANDS:
        return run_command(argv, _draw_report)
    args = _parser().parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print("tuyere", version("tuyere"))
        return 0
    from tuyere.gui.shell.launch import launch

    return launch(args.file)


def _parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="tuyere",
        usage="tuyere [FILE or URL]\n       tuyere COMMAND [--help] ...",
        description="A soft sensor: the lab's quality figure now, from process tags.",
        epilog=f"commands:\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="open the window on a data file, a project, a service's URL, "
        "demo:furnace, demo:polymer or demo:column",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    return parser


def _draw_report(*args: Any) -> None:
    from tuyere.gui.study.compare.report import write_report_offscreen

    write_report_offscreen(*args)
