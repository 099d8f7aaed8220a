"""The table of what was set aside: a row for every cell or line, however many there are."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from tuyere.engine.data.tables.table import SkippedCells
from tuyere.gui.common.table import Index
from tuyere.gui.study.data.text_table import TextModel, TextTable

FILE, LINE, COLUMN, REASON = range(4)
_LISTED = 20_000  # of one kind; Qt lays out every row of a table on the window's thread
_MOST_ROWS = 200_000


class _Asides(TextModel):
    def __init__(self) -> None:
        super().__init__(("File", "Line", "Column", "Reason"), (LINE,))
        self._asides: Sequence[SkippedCells] = ()
        self._starts = [0]

    def show(self, asides: Sequence[SkippedCells]) -> None:
        self.beginResetModel()
        self._most = max(10, min(_LISTED, _MOST_ROWS // max(len(asides), 1)))
        self._asides = asides
        self._starts = [0, *accumulate(min(len(aside.lines), self._most + 1) for aside in asides)]
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self._starts[-1]

    def text(self, row: int, column: int) -> str:
        group = bisect_right(self._starts, row) - 1
        aside, place = self._asides[group], row - self._starts[group]
        reason = aside.reason[0].upper() + aside.reason[1:]
        if place == self._most and (more := len(aside.lines) - place - 1):
            reason += f"; and {more:,} more, which tuyere inspect lists"
        return (aside.file, f"{aside.lines[place]:,}", aside.column or "Whole row", reason)[column]


class AsideTable(TextTable):
    """Lists each line with the reason that it, or a cell of it, was not used as it stands."""

    def __init__(self) -> None:
        self._model = _Asides()
        super().__init__(self._model, "Set aside")

    def show_asides(self, asides: Sequence[SkippedCells]) -> None:
        self._model.show(asides)
        self.fit(FILE, [aside.file for aside in asides], 240)
        self.fit(LINE, [f"{aside.lines[-1]:,}" for aside in asides], 120)
        self.fit(COLUMN, ["Whole row", *(aside.column for aside in asides)], 280)
