"""The limits on the size of a file. A decade of minute data is 5.3 million rows."""

from tuyere.engine.data.errors import UnreadableFileError

MAX_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 600_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_LINE = 2**20


def check(name: str, amount: float, limit: int, what: str) -> None:
    """Refuse an amount beyond its limit."""
    if amount > limit:
        raise UnreadableFileError(
            f"{name} is too large: it has {amount:,.0f} {what}, and the limit is {limit:,}."
            " Export a shorter period, a slower rate or fewer tags, with a column for each tag."
        )


def check_shape(name: str, rows: float, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check(name, columns, MAX_COLUMNS, "columns")
    check(name, rows, MAX_ROWS, "rows")
    check(name, rows * columns, MAX_CELLS, "cells")
