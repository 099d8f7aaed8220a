"""What `watch` and `serve` share: switching on the outputs of a copied or moved project."""

import argparse


def add_confirm_outputs(parser: argparse.ArgumentParser) -> None:
    """`--confirm-outputs`."""
    parser.add_argument(
        "--confirm-outputs",
        action="store_true",
        help="switch on the outputs of a project that was copied or moved",
    )


def outputs_held_words(why: str) -> str:
    """Why the outputs are off, and the option that switches them on."""
    return f"{why} To switch them on, add --confirm-outputs."
