"""`tuyere compare`: score the models against each other."""

import argparse
import json
import sys
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from tuyere.engine.cli.data_options import add_data_options, read_options
from tuyere.engine.cli.meter import Meter
from tuyere.engine.cli.model_options import (
    add_engine_options,
    add_history,
    count,
    settings_by_quality,
)
from tuyere.engine.evaluation.plan import PROTOCOLS, Plan
from tuyere.engine.models.registry import MODELS

if TYPE_CHECKING:
    from tuyere.engine.evaluation.comparison import Comparison

_DEFAULT = Plan()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a data file, or a demo such as demo:furnace")
    add(
        "--protocol",
        type=str.lower,
        choices=list(PROTOCOLS),
        default=_DEFAULT.protocol,
        help="the full sensor (default), or bare engines on one split or on random splits",
    )
    add(
        "--models",
        type=str.lower,
        nargs="+",
        action="extend",
        choices=[*MODELS, "all"],
        metavar="NAME",
        help=f"any of {', '.join(MODELS)}, or all (default: the protocol's own)",
    )
    add_history(parser)
    add("--repeats", type=count, default=_DEFAULT.repeats, help="random splits (default: 30)")
    add("--seed", type=count, default=_DEFAULT.seed, help="of the random splits (default: 1)")
    add("--first", type=count, metavar="N", help="use only the first N lab results")
    add("--clean", action="store_true", help="leave out samples with a value beyond 3 sigma")
    add(
        "--target-range",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="leave out samples whose lab result lies outside, such as other grades",
    )
    add(
        "--tolerance",
        type=float,
        default=_DEFAULT.tolerance,
        help="the error below which a prediction is a hit (default: %(default)s)",
    )
    add_engine_options(parser)
    add("--json", action="store_true", help="print the figures by model as JSON")
    add("--report", metavar="OUT.html", help="also write one page with the table and every figure")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.core.export import atomic_write
    from tuyere.engine.evaluation.comparison import compare
    from tuyere.engine.evaluation.findings import as_json, conclusion, method
    from tuyere.engine.records import read

    options = read_options(args)
    # A report that cannot be written is refused before the work, not after it.
    inputs = args.file, options.lab_file
    with atomic_write(args.report, protect=inputs) if args.report else nullcontext() as scratch:
        with closing(Meter()) as meter:
            reading = read(args.file, options, meter)
            first, *others = reading.data.names
            settings = settings_by_quality(args, options, reading.data)[first]
            comparison = compare(reading.record, settings, _plan(args), meter)
        if scratch:
            args.draw_report(comparison, reading.name, scratch)
    words = "\n".join([conclusion(comparison), *method(comparison)])
    if others:
        words += f"\nThe scores are for '{first}'. Put another --target first to score it."
    if args.json:
        print(json.dumps(as_json(comparison), indent=2))
        print(words, file=sys.stderr)
    else:
        print(_table(comparison), words, sep="\n\n")


def _plan(args: argparse.Namespace) -> Plan:
    models = args.models or ()
    return Plan(
        protocol=args.protocol,
        models=PROTOCOLS[args.protocol].possible if "all" in models else tuple(models),
        repeats=args.repeats,
        seed=args.seed,
        first=args.first,
        clean=args.clean,
        target_range=tuple(args.target_range) if args.target_range else None,
        tolerance=args.tolerance,
    )


def _table(comparison: "Comparison") -> str:
    """A column for each model and a row for each figure, which fits a terminal."""
    import pandas as pd

    from tuyere.engine.evaluation.findings import columns

    rows = {
        column.label: {
            MODELS[name].label: f" {cell.text} {cell.spread}".rstrip()
            for name, cell in column.cells.items()
        }
        for column in columns(comparison)
    }
    return pd.DataFrame.from_dict(rows, orient="index").to_string()
