"""The options that choose and shape the model, shared by the commands that run one."""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tuyere.engine.cli.data_options import add_data_options, named_value
from tuyere.engine.cli.tag_options import add_tag_options, tag_rules
from tuyere.engine.conditions import parse_bounds, parse_running
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.names import find
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings

if TYPE_CHECKING:
    from tuyere.engine.core.record import PlantData

_DEFAULT = Settings()
_BY_QUALITY = "model", "bounds"


def add_file_and_model(parser: argparse.ArgumentParser) -> None:
    """The arguments of a command that runs one model on a file."""
    parser.add_argument("file", metavar="FILE", help="a data file, or a demo such as demo:furnace")
    add_data_options(parser)
    add_model_choice(parser)
    add_history(parser)
    add_engine_options(parser)


def add_model_choice(parser: argparse.ArgumentParser) -> None:
    """`--model`."""
    parser.add_argument(
        "--model",
        action="append",
        type=_by_quality(_model),
        metavar="NAME",
        help=f"one of {', '.join(MODELS)} (default: {_DEFAULT.model}); QUALITY=NAME for one",
    )


def add_history(parser: argparse.ArgumentParser, default: float | None = _DEFAULT.train) -> None:
    """`--train`."""
    parser.add_argument(
        "--train",
        type=_history,
        default=default,
        help="the share (below 1) or count of lab results that form the history",
    )


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    """`--clusters`, `--components`, `--features`, `--bounds`, `--running` and those for tags."""
    parser.add_argument(
        "--clusters", type=_range, default=_DEFAULT.clusters, metavar="2-6", help="ENLR's p range"
    )
    parser.add_argument(
        "--components",
        type=_range,
        default=_DEFAULT.components,
        metavar="2-7",
        help="ENLR's d range",
    )
    parser.add_argument(
        "--features",
        type=count,
        metavar="N",
        help="slow features that QSFA-RVR retains (default: cross-validated)",
    )
    parser.add_argument(
        "--bounds",
        action="append",
        type=_by_quality(parse_bounds),
        metavar="LOW:HIGH",
        help="what the quality can physically be, such as 0:100 or 0:; NAME=0:100 for one",
    )
    parser.add_argument(
        "--running",
        type=_option_type(parse_running),
        metavar='"TAG>VALUE"',
        help="the plant runs while this tag is above this value",
    )
    add_tag_options(parser)


def settings_from(args: argparse.Namespace, reading: ReadOptions) -> Settings:
    """The settings given for all qualities, by whichever of these options the command has."""
    names = "train", "clusters", "components", "features", "running"
    given: dict[str, Any] = {name: getattr(args, name, None) for name in names}
    given |= {name: dict(getattr(args, name, None) or ()).get("") for name in _BY_QUALITY}
    return Settings(
        reading=reading, **{name: own for name, own in given.items() if own is not None}
    )


def settings_by_quality(
    args: argparse.Namespace, reading: ReadOptions, data: "PlantData"
) -> dict[str, Settings]:
    """Each quality's settings, with what was given for it alone as `NAME=VALUE`."""
    shared, qualities = settings_from(args, reading), data.names
    found = {name: replace(shared, rules=tag_rules(args, data.plant(name))) for name in qualities}
    for option in _BY_QUALITY:
        for name, value in getattr(args, option, None) or ():
            if name:
                name = find(name, qualities, "quality")
                found[name] = replace(found[name], **{option: value})
    return found


def count(text: str) -> int:
    """A whole number from 1, as an argparse type."""
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _option_type(parse: Callable[[str], object]) -> Callable[[str], object]:
    """An argparse type that shows the parser's own message."""

    def convert(text: str) -> object:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return convert


def _by_quality(parse: Callable[[str], object]) -> Callable[[str], object]:
    """An argparse type for a value that may be given for one quality."""
    return _option_type(lambda text: (named_value(text)[0], parse(named_value(text)[1])))


def _model(text: str) -> str:
    if text.lower() not in MODELS:
        raise InputError(f"invalid choice: {text!r} (choose from {', '.join(MODELS)})")
    return text.lower()


def _range(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    low, high = count(first), count(last or first)
    if low > high:
        raise argparse.ArgumentTypeError(f"{text!r} runs backwards: write {high}-{low}")
    return low, high


def _history(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (0 < value < 1 or (value >= 1 and value.is_integer())):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a share such as 0.7 nor a count")
    return value
