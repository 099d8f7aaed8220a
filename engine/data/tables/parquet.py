"""Read a Parquet file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.windows import open_shared
from tuyere.engine.data.errors import NoRows, UnreadableFileError
from tuyere.engine.data.names import distinct
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.cells import Cells, DecimalMark, from_text
from tuyere.engine.data.tables.table import Table, join_blocks

_CELLS_AT_ONCE = 500_000  # between two reports of progress


def read_parquet(path: Path, mark: DecimalMark | None, progress: Progress) -> Table:
    """The table, whose lines are its rows counted from 1."""
    try:
        with open_shared(path) as stream, pyarrow.parquet.ParquetFile(stream) as file:
            limits.check_shape(path.name, file.metadata.num_rows, file.metadata.num_columns)
            if not file.metadata.num_rows or not file.metadata.num_columns:
                raise NoRows(path.name)
            return join_blocks(_blocks(path.name, file, mark or "point", progress))
    except (pa.ArrowException, OSError) as error:
        raise UnreadableFileError(
            f"{path.name} is a damaged Parquet file ({error}). Export it again."
        ) from None


def _blocks(
    name: str, file: pyarrow.parquet.ParquetFile, mark: DecimalMark, progress: Progress
) -> Iterator[Table]:
    schema = file.schema_arrow
    names = distinct(field.name.strip() or f"c{n}" for n, field in enumerate(schema, 1))
    zone = next((field.type.tz for field in schema if getattr(field.type, "tz", None)), None)
    done = 0
    for batch in file.iter_batches(max(1000, _CELLS_AT_ONCE // len(names)), use_threads=False):
        progress(done / file.metadata.num_rows, f"Reading {name}")
        columns = tuple(_cells(column, mark) for column in batch.columns)
        lines = np.arange(done, done := done + batch.num_rows) + 1
        yield Table(name, names, ("",) * len(names), columns, lines, zone=zone)


def _cells(column: pa.Array, mark: DecimalMark) -> Cells:
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return Cells(numbers).blanked(np.isinf(numbers), "inf")
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        return Cells(np.full(len(column), np.nan))
    if pa.types.is_timestamp(kind):  # naive UTC, which needs no zone database to be written
        words = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        if kind.tz:
            words = pc.binary_join_element_wise(words, "Z", "")
        return from_text(words, mark)
    return from_text(column.cast(pa.string()), mark)
