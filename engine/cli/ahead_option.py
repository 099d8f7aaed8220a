"""`--ahead`, shared by `predict` and `watch`."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from tuyere.engine.settings import Settings

if TYPE_CHECKING:
    from tuyere.engine.core.clock import Clock


def add_ahead(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ahead",
        metavar="1h",
        help="add a forecast, with its band, of a sample drawn this long after each row",
    )


def with_ahead(
    settings: dict[str, Settings], args: argparse.Namespace, clock: "Clock"
) -> dict[str, Settings]:
    """Each quality's settings with the time ahead, if one was given."""
    from tuyere.engine.core.numbers import parse_duration

    if args.ahead is None:
        return settings
    ahead = parse_duration(args.ahead, clock.stamped, "The time ahead")
    return {name: replace(own, ahead=ahead) for name, own in settings.items()}
