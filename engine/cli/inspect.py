"""`tuyere inspect`: show what is understood of a file."""

import argparse

from tuyere.engine.cli.data_options import add_data_options, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a data file, or a demo such as demo:furnace")
    add_data_options(parser)
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(args: argparse.Namespace) -> None:
    import json

    from tuyere.engine.data.printout import as_json, as_lines
    from tuyere.engine.records import read

    reading = read(args.file, read_options(args))
    print(json.dumps(as_json(reading), indent=2) if args.json else "\n".join(as_lines(reading)))
