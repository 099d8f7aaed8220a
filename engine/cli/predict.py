"""`tuyere predict`: one CSV row for each row after the history."""

import argparse
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TextIO

from tuyere.engine.cli import model_options
from tuyere.engine.cli.data_options import add_data_options, read_options
from tuyere.engine.cli.meter import Meter
from tuyere.engine.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a data file, demo:furnace or demo:polymer")
    add_data_options(parser)
    model_options.add_model_choice(parser)
    model_options.add_history(parser)
    model_options.add_engine_options(parser)
    parser.add_argument("--output", metavar="OUT.csv", help="write here, not to standard output")


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.core.estimates import Estimates
    from tuyere.engine.core.export import atomic_write, write_estimates
    from tuyere.engine.evaluation.scores import summarise
    from tuyere.engine.evaluation.suggestions import suggest
    from tuyere.engine.records import read_record
    from tuyere.engine.sensor.sensor import start

    settings = model_options.settings_from(args, read_options(args))
    parts: list[Estimates] = []
    with ExitStack() as stack:
        stream: TextIO = sys.stdout
        if args.output:
            inputs = (args.file, settings.reading.lab_file)
            scratch = stack.enter_context(atomic_write(args.output, protect=inputs))
            stream = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        meter = stack.enter_context(closing(Meter()))
        record = read_record(args.file, settings.reading, meter)
        sensor, walk = start(record, settings, meter)
        stack.enter_context(closing(sensor))
        for part in walk:
            write_estimates(part, record.plant, stream, header=not parts)
            parts.append(replace(part, traces={}, weights={}))
        if not parts:
            raise InputError("No row is left after the history. Give a smaller --train.")
    estimates = Estimates.join(parts)
    hints = suggest(record, settings).hints(settings, estimates)
    print(*summarise(estimates).lines(record.plant), *hints, sep="\n", file=sys.stderr)
