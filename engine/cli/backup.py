"""`tuyere backup`: copy a project, even while it runs."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", metavar="P.tuyere", type=Path, help="the project or study")
    parser.add_argument("copy", metavar="COPY.tuyere", type=Path, help="a name that is not taken")


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.project.store.backup import back_up

    back_up(args.project, args.copy)
    print(f"Backed up {args.project} to {args.copy}")
