"""The options that choose and shape the model, shared by the commands that run one."""

import argparse
import math
from collections.abc import Callable

from tuyere.engine.conditions import parse_bounds, parse_running
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings

_DEFAULT = Settings()


def add_model_choice(parser: argparse.ArgumentParser) -> None:
    """`--model`."""
    parser.add_argument(
        "--model",
        type=str.lower,
        choices=list(MODELS),
        default=_DEFAULT.model,
        metavar="NAME",
        help=f"one of {', '.join(MODELS)} (default: %(default)s)",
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
    """`--clusters`, `--components`, `--features`, `--bounds` and `--running`."""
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
        type=_option_type(parse_bounds),
        metavar="LOW:HIGH",
        help="the lowest and highest value that the quality can have, such as 0:100 or 0:",
    )
    parser.add_argument(
        "--running",
        type=_option_type(parse_running),
        metavar='"TAG>VALUE"',
        help="the plant runs while this tag is above this value",
    )


def settings_from(args: argparse.Namespace, reading: ReadOptions) -> Settings:
    """The settings given by whichever of these options the command has."""
    names = ("model", "train", "clusters", "components", "features", "bounds", "running")
    given = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    return Settings(reading=reading, **given)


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
