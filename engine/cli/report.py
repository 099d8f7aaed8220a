"""`tuyere report`: the sign-off, monthly check or shift handover of a project."""

import argparse
from contextlib import closing
from pathlib import Path

from tuyere.engine.cli.meter import Meter
from tuyere.engine.reports.request import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("project", metavar="P.tuyere", type=Path, help="a saved study or a live project")
    add(
        "--kind",
        type=str.lower,
        choices=list(KINDS),
        help="default: the sign-off for a study, the monthly check for a live project",
    )
    add(
        "--from",
        dest="start",
        metavar="DATE",
        default="",
        help="such as 2024-03-01 or '2024-03-01 06:00', in the project's time zone",
    )
    add("--to", dest="end", metavar="DATE", default="", help="a date alone includes that whole day")
    add("--quality", metavar="NAME", default="", help="only this quality (default: all)")
    add("--output", metavar="R.html", required=True, help="the page to write")


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.reports.project import write_report

    choices = args.kind or "", args.start, args.end, args.quality
    with closing(Meter()) as meter:
        report = write_report(args.project, args.output, *choices, meter)
    print(report.summary, f"Wrote {args.output}", sep="\n")
