"""Parse the command line and run one command.

A command is a module with `add_arguments(parser)` and `run(args)`. It imports what it computes
with inside `run`, so that `--help` loads no numerical library.
"""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.windows import cause_of, is_closed_output

COMMANDS = {
    "inspect": "show what is understood of a file",
    "predict": "write an estimate, band and status for each row",
    "compare": "score the models against each other",
    "gains": "give each tag's effect on the quality, with its interval",
    "advise": "give the least move of some tags that reaches a goal",
    "report": "write a project's sign-off, monthly check or shift handover",
    "watch": "run live without a window",
    "backup": "copy a project, even while it runs",
    "serve": "run a live project as a service, for windows and programs to attach to",
    "install": "have the service start with the computer",
    "token": "make, list or revoke the tokens of a project's service",
    "simulate": "serve a demo plant over OPC UA on this computer",
}


def run_command(argv: Sequence[str], draw_report: Callable[..., None] | None = None) -> int:
    """Run the command `argv[0]` and give the exit status. Reports are drawn by the caller."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe would be in a code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    command = import_module(f"tuyere.engine.cli.{argv[0]}")
    parser = argparse.ArgumentParser(prog=f"tuyere {argv[0]}", description=COMMANDS[argv[0]])
    command.add_arguments(parser)
    parser.set_defaults(draw_report=draw_report)
    try:
        command.run(parser.parse_args(argv[1:]))
        print(end="", flush=True)  # or a closed pipe is met only as Python ends
    except InputError as error:
        print(f"tuyere: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if not is_closed_output(error):
            where = f"{error.filename2 or error.filename}: " if error.filename else ""
            print(f"tuyere: {where}{cause_of(error)}", file=sys.stderr)
            return 2
        sys.stdout = sys.stderr  # nothing more may be flushed into the closed pipe
    except KeyboardInterrupt:
        return 130
    return 0
