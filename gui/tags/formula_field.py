"""The field in which a formula is typed, with completion of tags and functions."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QStringListModel
from PySide6.QtWidgets import QCompleter, QLineEdit

from tuyere.engine.core.record import Tag
from tuyere.engine.data.formulas.formula import MOST_CHARACTERS, TAG
from tuyere.engine.data.formulas.functions import FUNCTIONS
from tuyere.gui.tags.tag_list import matching, tag_title

_BEGUN = re.compile(r"\[(?P<tag>[^\[\]]*)$|(?<![\w.])(?<![0-9] )(?P<word>[^\W\d]\w*)$")
"""A tag's open bracket, or a word that is not the unit of a number, just before the cursor."""
_OPERATOR_WORDS = "and", "or", "not"


class FormulaField(QLineEdit):
    """After `[` it offers the `tags`, and after a letter the functions too."""

    def __init__(self) -> None:
        super().__init__(maxLength=MOST_CHARACTERS + 1)  # so that a longer one is refused, not cut
        self.tags: Sequence[Tag] = ()
        self._insertions: list[str] = []
        self._start = 0
        self._offers = QStringListModel(self)
        self.offer = QCompleter(self._offers, self)
        self.offer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.offer.setWidget(self)
        self.offer.activated[QModelIndex].connect(self._complete)  # type: ignore[index]
        self.textEdited.connect(self._show_offers)
        self.setAccessibleName("Formula")
        self.setPlaceholderText("Type [ for a tag, as in [Air] / average([Fuel], 30min)")

    def focusNextPrevChild(self, next: bool) -> bool:
        """While there are offers, Tab takes the marked one, as Enter does."""
        popup = self.offer.popup()
        if not (popup and popup.isVisible()):
            return super().focusNextPrevChild(next)
        popup.hide()
        self._complete(popup.currentIndex())
        return True

    def _show_offers(self) -> None:
        begun, offers = _BEGUN.search(self.text()[: self.cursorPosition()]), {}
        if begun and (word := (begun["word"] or "").lower()) not in _OPERATOR_WORDS:
            offers = {
                f"{name}(": f"{function.example}    {function.meaning}"
                for name, function in FUNCTIONS.items()
                if word and name.startswith(word)
            }
            tags = matching(self.tags, word or begun["tag"])
            offers |= {f"[{tag.name}]": tag_title(tag) for tag in tags}
            self._start = begun.start()
        self._insertions = list(offers)
        self._offers.setStringList(list(offers.values()))
        popup = self.offer.popup()
        assert popup is not None
        if offers:
            self.offer.complete()
            popup.setCurrentIndex(self.offer.completionModel().index(0, 0))
        else:
            popup.hide()

    def _complete(self, index: QModelIndex) -> None:
        """Replace what was begun, and the rest of a tag in whose name the cursor stands."""
        whole = TAG.match(self.text(), self._start)
        end = max(self.cursorPosition(), whole.end() if whole else 0)
        insertion = self._insertions[index.row()]
        self.setSelection(self._start, end - self._start)
        self.insert(insertion)
