"""The options with which the engineer says what is known of a tag: its delay, sign and gain."""

import argparse
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration, parse_number
from tuyere.engine.data.names import find
from tuyere.engine.settings import TagRule

if TYPE_CHECKING:
    from tuyere.engine.core.record import Plant

_DELAY = re.compile(r"(.+?):\s*([\d.,][\w., ]*)(?:@(.+))?")
_SIGNS = {"+": 1, "-": -1}


def add_tag_options(parser: argparse.ArgumentParser) -> None:
    """`--tag-delay`, `--sign` and `--gain`."""
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    parser.add_argument(
        "--tag-delay",
        type=_delay,
        metavar="TAG:TIME[@FLOW]",
        help="a tag's dead time, in place of the one found; with @FLOW, at that tag's usual value "
        "and paced by it; TAG:0 for none",
        **several,
    )
    parser.add_argument(
        "--sign", type=_sign, metavar="TAG:+", help="the sign of a tag's effect, + or -", **several
    )
    parser.add_argument(
        "--gain",
        type=_gain,
        metavar="TAG:VALUE",
        help="the settled change of the quality per unit of a tag, from a step test",
        **several,
    )


def names_a_tag(args: argparse.Namespace) -> bool:
    """Whether any of these options was given."""
    return bool(args.tag_delay or args.sign or args.gain)


def tag_rules(args: argparse.Namespace, plant: "Plant") -> tuple[TagRule, ...]:
    """One rule for each tag that these options name."""
    said: dict[str, dict[str, Any]] = {}
    for name, what, value in _statements(args, plant):
        if name != plant.target and said.setdefault(name, {}).setdefault(what, value) != value:
            raise InputError(f"'{name}' is given two different values for its {what}. Keep one.")
    return tuple(TagRule(name, **rule) for name, rule in said.items())


def _statements(args: argparse.Namespace, plant: "Plant") -> Iterator[tuple[str, str, Any]]:
    """Each tag, field of its rule and value. The target is named too, as other qualities' input."""
    names = [*(tag.name for tag in plant.tags), plant.target]
    for name, length, flow in getattr(args, "tag_delay", None) or ():
        tag = find(name, names, "tag")
        yield tag, "delay", parse_duration(length, plant.clock.stamped)
        if flow:
            yield tag, "paced_by", find(flow, names[:-1], "tag")
    for option in ("sign", "gain"):
        for name, value in getattr(args, option, None) or ():
            yield find(name, names, "tag"), option, value


def _delay(text: str) -> tuple[str, str, str | None]:
    if not (parts := _DELAY.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like Feed:6h or Feed:96h@Flow")
    return parts[1], parts[2], parts[3]


def _sign(text: str) -> tuple[str, int]:
    name, _, sign = text.rpartition(":")
    if not name or sign.strip() not in _SIGNS:
        raise argparse.ArgumentTypeError(f"{text!r} is not like Reflux:+ or Reflux:-")
    return name, _SIGNS[sign.strip()]


def _gain(text: str) -> tuple[str, float]:
    name, _, gain = text.rpartition(":")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not like Reflux:-0.4")
    try:
        return name, parse_number(gain, "The gain")
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
