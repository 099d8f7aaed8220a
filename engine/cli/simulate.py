"""`tuyere simulate`: serve a demo plant over OPC UA on this computer."""

import argparse
from collections.abc import Callable

from tuyere.engine.demo.plants import DEMOS, LAB_INTERVAL, STEP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plant", nargs="?", choices=list(DEMOS), default="furnace")
    parser.add_argument(
        "--port", type=_within(1, 65535), default=4840, help="on 127.0.0.1 (default: %(default)s)"
    )
    parser.add_argument(
        "--speed",
        type=_within(1, 100_000),
        default=120,
        help="plant seconds in each real second (default: %(default)s)",
    )
    parser.add_argument(
        "--step",
        type=_within(10, int(LAB_INTERVAL)),
        default=int(STEP),
        help="plant seconds between rows (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=_within(0, 2**32), default=0, help="another run of the same plant"
    )
    parser.add_argument("--history", metavar="OUT.csv", help="also write the history so far")
    parser.add_argument(
        "--fresh", action="store_true", help="begin at the present, not where the last run stopped"
    )


def run(args: argparse.Namespace) -> None:
    import asyncio

    from tuyere.engine.plant.opcua.simulator import serve

    how = args.seed, float(args.step), args.speed, args.port, args.fresh, args.history
    asyncio.run(serve(args.plant, *how))


def _within(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return whole_number
