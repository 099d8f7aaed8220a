"""The DATA options, shared by the commands that read a file."""

import argparse
import re
from dataclasses import fields
from typing import Any

from tuyere.engine.conditions import parse_bounds
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import LAB_FORMS, ReadOptions, TagDetails


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """The options that fill `ReadOptions`."""
    # As from Python 3.14 on, so that a code such as -1e30 is not taken for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add = parser.add_argument_group("data", "Whatever is left unsaid is guessed.").add_argument
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    add(
        "--target",
        action="append",
        metavar="NAME",
        help="the lab result to estimate (default: last numeric); repeat it for several qualities",
    )
    add("--time", metavar="NAME", help="the time column, or none")
    add("--ignore", **names, help="columns to leave out")
    add("--inputs", **names, help="the only columns to use as tags")
    add("--live", **names, help="tags that are known at once, though they look like lab results")
    add("--delayed", **names, help="other lab results, to be delayed like the target")
    add("--grade", metavar="NAME", help="the column that names the grade")
    add(
        "--calc",
        action="append",
        metavar='"NAME = FORMULA"',
        help='a calculated tag, such as "Ratio = average([Air], 1h) / [Fuel]"; may be repeated',
    )
    details: dict[str, Any] = {"action": "append", "default": []}
    add("--describe", **details, metavar="TAG=TEXT", help="a tag's readable name")
    add("--unit", **details, metavar="TAG=UNIT", help="a tag's unit")
    add("--valid", **details, metavar="TAG=LOW:HIGH", help="a tag's values outside it are faults")
    add("--lab", dest="lab_file", metavar="LABFILE", help="a separate file of lab results")
    add(
        "--lab-delay",
        action="append",
        type=named_value,
        metavar="2h",
        help="time from drawing a sample to its result: 48min, 2h, 1d, or rows without a clock"
        " (default: one median lab interval); NAME=2h for one quality",
    )
    add("--lab-stamp", choices=["drawn", "reported"], help="what a lab result's time stamp marks")
    add(
        "--lab-held",
        action=argparse.BooleanOptionalAction,
        help="whether the target's column repeats its last value between results",
    )
    add(
        "--lab-interpolated",
        action=argparse.BooleanOptionalAction,
        help="whether the target's column is filled with straight lines between results",
    )
    add(
        "--lab-form",
        action="append",
        type=named_value,
        metavar="NAME=FORM",
        help=f"how one quality's column is filled: {', '.join(LAB_FORMS)}",
    )
    add("--date-order", choices=["dmy", "mdy"], help="whether 01/02/2024 has its day first")
    add("--zone", help="time zone of stamps without an offset, such as Europe/Berlin")
    codes: dict[str, Any] = names | {"metavar": "CODE"}
    add("--missing", **codes, help="codes for no value, such as -9999")
    add("--keep", **codes, help="true values that look like codes for no value")
    add("--header-line", type=int, metavar="N", help="the line of column names, or 0 for none")
    add("--decimal", choices=["point", "comma"], help="the decimal mark, where 1,234 leaves doubt")
    add("--sheet", metavar="NAME", help="the workbook's sheet, by name or number from 1")
    add("--lab-sheet", metavar="NAME", help="the sheet of lab results, in LABFILE or else in FILE")
    add("--encoding", help="the text's encoding, such as cp1252")


def named_value(text: str) -> tuple[str, str]:
    """`NAME=VALUE` for one quality, or a bare value, with an empty name, for all."""
    name, _, value = text.rpartition("=")
    return name.strip(), value


def read_options(args: argparse.Namespace) -> ReadOptions:
    """What was said with the options of `add_data_options`."""
    first, *more = args.target or [None]
    delays = dict(args.lab_delay or ())
    said = vars(args) | {"target": first, "more_targets": more, "lab_delay": delays.pop("", None)}
    said |= {"lab_delays": list(delays.items()), "lab_forms": args.lab_form}
    said["tag_details"] = _tag_details(args)
    given: dict[str, Any] = {
        field.name: tuple(value) if isinstance(value, list) else value
        for field in fields(ReadOptions)
        if (value := said[field.name]) is not None
    }
    return ReadOptions(**given)


def _tag_details(args: argparse.Namespace) -> list[TagDetails]:
    said: dict[str, dict[str, Any]] = {}
    for option, field in (("describe", "description"), ("unit", "unit"), ("valid", "valid")):
        for text in getattr(args, option):
            name, equals, value = (part.strip() for part in text.partition("="))
            if not (name and equals):
                raise InputError(f"--{option} {text} names no tag. Begin it with TAG=.")
            said.setdefault(name, {})[field] = parse_bounds(value) if field == "valid" else value
    return [TagDetails(name, **fields) for name, fields in said.items()]
