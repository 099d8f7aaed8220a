"""`tuyere predict`: one CSV row for each row after the history, and for each quality."""

import argparse
import logging
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, TextIO

from tuyere.engine.cli import model_options
from tuyere.engine.cli.ahead_option import add_ahead, with_ahead
from tuyere.engine.cli.data_options import read_options
from tuyere.engine.cli.meter import Meter
from tuyere.engine.core.errors import InputError
from tuyere.engine.settings import Settings

if TYPE_CHECKING:
    from tuyere.engine.core.estimates import Estimates
    from tuyere.engine.core.record import Record
    from tuyere.engine.data.import_report import ImportReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_options.add_file_and_model(parser)
    add_ahead(parser)
    parser.add_argument("--output", metavar="OUT.csv", help="write here, not to standard output")


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.core.export import atomic_write, write_qualities
    from tuyere.engine.records import read

    options, summary, failures = read_options(args), list[str](), list[str]()
    with ExitStack() as stack:
        stream: TextIO = sys.stdout
        if args.output:
            inputs = args.file, options.lab_file
            scratch = stack.enter_context(atomic_write(args.output, protect=inputs))
            stream = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        meter = stack.enter_context(closing(Meter()))
        report = read(args.file, options, meter)
        data = report.data
        settings = model_options.settings_by_quality(args, options, data)
        settings = with_ahead(settings, args, data.tags.clock)
        if len(data.names) == 1:
            _, summary = _predict(data.record(), settings[data.names[0]], meter, stream)
        else:
            estimates, failures = _predict_each(report, settings, meter, summary)
            write_qualities(estimates, data.tags.clock, stream, forecast=args.ahead is not None)
    print(*summary, sep="\n", file=sys.stderr)
    if failures:
        raise InputError(" ".join([*failures, "The other qualities were written."]))


def _predict_each(
    report: "ImportReport", settings: dict[str, Settings], meter: Meter, summary: list[str]
) -> tuple[dict[str, "Estimates | None"], list[str]]:
    """Each quality's estimates, and why any has none. Their scores are added to `summary`."""
    data = report.data
    estimates: dict[str, Estimates | None] = dict.fromkeys(data.names)
    faults = {c.name: c.reason for c in report.columns if c.role == "target" and c.reason}
    failures = [f"'{name}' has no estimates: it {fault}." for name, fault in faults.items()]
    for name in (name for name in data.names if name not in faults):
        try:
            estimates[name], lines = _predict(data.record(name), settings[name], meter, None)
            summary += [f"{name}:", *(f"  {line}" for line in lines)]
        except Exception as error:
            if not isinstance(error, InputError):
                logging.getLogger(__name__).exception("No estimates of %s", name)
            failures.append(f"'{name}' has no estimates: {error}")
    if len(failures) == len(data.names):
        raise InputError(" ".join(failures))
    return estimates, failures


def _predict(
    record: "Record", settings: Settings, meter: Meter, stream: TextIO | None
) -> tuple["Estimates", list[str]]:
    """One quality's estimates and the lines on them. They go to `stream` as they come."""
    from tuyere.engine.core.estimates import Estimates
    from tuyere.engine.core.export import write_estimates
    from tuyere.engine.evaluation.scores import summarise
    from tuyere.engine.evaluation.suggestions import suggest
    from tuyere.engine.sensor.sensor import start

    parts: list[Estimates] = []
    sensor, walk = start(record, settings, meter)
    with closing(sensor):
        for part in walk:
            if stream:
                write_estimates(part, record.plant, stream, header=not parts)
            parts.append(replace(part, traces={}, weights={}))
    if not parts:
        raise InputError("No row is left after the history. Give a smaller --train.")
    estimates = Estimates.join(parts)
    hints = suggest(record, settings).hints(settings, estimates)
    return estimates, [*summarise(estimates).lines(record.plant), *hints]
