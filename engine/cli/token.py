"""`tuyere token`: make, list or revoke the tokens of a project's service, also while it runs."""

import argparse
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tuyere.engine.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="P.tuyere")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--name", help="make a token for this person or program, as the log names it")
    task.add_argument("--list", action="store_true", help="show who holds a token")
    task.add_argument("--revoke", metavar="NAME", help="revoke all tokens of this name")
    parser.add_argument("--role", choices=("viewer", "operator", "engineer"), help="with --name")


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.project.store.project_file import ProjectFile
    from tuyere.engine.service.messages import UserRole
    from tuyere.engine.service.tokens import holders, issue_token, revoke_tokens

    if (args.name is None) != (args.role is None):
        raise InputError("Give --name and --role together, to make a token.")
    if args.list:
        with closing(ProjectFile.visit(args.project)) as file:
            for holder in holders(file).values():
                made = datetime.fromtimestamp(holder.created)
                print(f"{made:%Y-%m-%d %H:%M}  {holder.role.label:<8}  {holder.name}")
    elif args.revoke is not None:
        count = revoke_tokens(args.project, args.revoke)
        print(f"Revoked {count} token{'s' * (count > 1)} of {args.revoke}.", file=sys.stderr)
    else:
        print(issue_token(args.project, args.name, UserRole[args.role.upper()]))
