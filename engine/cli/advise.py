"""`tuyere advise`: the least move of some tags that reaches a goal, from a file's last row."""

import argparse
import json
from contextlib import closing

from tuyere.engine.cli import gains
from tuyere.engine.cli.meter import Meter

_JSON_FIELDS = "moves", "expected", "lower", "upper", "reason", "unmoved", "settles"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    gains.add_arguments(parser)
    aim = parser.add_mutually_exclusive_group(required=True)
    aim.add_argument("--goal", metavar="VALUE", help="the value at which the quality is to settle")
    aim.add_argument(
        "--limits", metavar="LOW:HIGH", help="limits to stay within instead; one may be empty"
    )
    parser.add_argument(
        "--handles",
        nargs="+",
        action="extend",
        required=True,
        metavar="TAG",
        help="the tags that may be moved, within the range seen",
    )


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.conditions import parse_bounds
    from tuyere.engine.core.numbers import parse_number
    from tuyere.engine.data.names import find
    from tuyere.engine.sensor.gains.study import advise

    goal = None if args.goal is None else parse_number(args.goal, "The goal")
    limits = (None, None) if args.limits is None else parse_bounds(args.limits)
    with closing(Meter()) as meter:
        record, settings = gains.read_one_quality(args, meter)
        tags = [tag.name for tag in record.plant.tags]
        handles = list(dict.fromkeys(find(name, tags, "tag") for name in args.handles))
        advice = advise(record, handles, goal, limits, settings, meter)
    fields = {name: getattr(advice, name) for name in _JSON_FIELDS}
    print(json.dumps(fields, indent=2, ensure_ascii=False) if args.json else advice.reason)
