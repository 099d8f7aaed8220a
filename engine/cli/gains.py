"""`tuyere gains`: each tag's gain on the quality, with its interval and verdict."""

import argparse
import json
import sys
from contextlib import closing
from typing import TYPE_CHECKING

from tuyere.engine.cli import model_options
from tuyere.engine.cli.data_options import read_options
from tuyere.engine.cli.meter import Meter
from tuyere.engine.core.errors import InputError
from tuyere.engine.settings import Settings

if TYPE_CHECKING:
    from tuyere.engine.core.record import Record

_JSON_FIELDS = "gain", "lower", "upper", "delay", "lag", "known", "reason"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_options.add_file_and_model(parser)
    parser.add_argument("--json", action="store_true", help="write JSON, for programs")


def read_one_quality(args: argparse.Namespace, meter: Meter) -> tuple["Record", Settings]:
    """The record and settings that the arguments name."""
    from tuyere.engine.records import read

    options = read_options(args)
    if options.more_targets:
        raise InputError("This command speaks of one quality. Give --target once.")
    data = read(args.file, options, meter).data
    settings = model_options.settings_by_quality(args, options, data)
    return data.record(), settings[data.names[0]]


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.sensor.gains.cost import rule_cost
    from tuyere.engine.sensor.gains.estimate import estimate_gains
    from tuyere.engine.sensor.gains.results import GAIN_CAUTION, GAIN_COLUMNS, gain_rows

    with closing(Meter()) as meter:
        record, settings = read_one_quality(args, meter)
        gains = estimate_gains(record, settings, meter).gains
        cost = rule_cost(record, settings, meter)
    if args.json:
        by_tag = {gain.name: {name: getattr(gain, name) for name in _JSON_FIELDS} for gain in gains}
        print(json.dumps(by_tag, indent=2, ensure_ascii=False))
    else:
        rows = [GAIN_COLUMNS, *gain_rows(gains, record.plant)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print(f"Gains on {record.plant.target} at {record.plant.clock.label(record.time[-1])}\n")
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
        print(f"\n{GAIN_CAUTION}")
    if cost:
        print(cost.words, file=sys.stderr if args.json else sys.stdout)
