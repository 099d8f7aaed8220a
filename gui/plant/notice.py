"""A message that stays for as long as it holds."""

from PySide6.QtWidgets import QFrame

from tuyere.gui.common.widgets import Part, column, label, set_role


class Notice(QFrame):
    """Unlike a banner it cannot be dismissed. It is hidden while it has no words."""

    def __init__(self, *below: Part) -> None:
        super().__init__()
        self._words = label(wrap=True)
        self.setLayout(column(self._words, *below, spacing=4, margin=5))
        self.hide()

    def say(self, words: str, role: str) -> None:
        """As a `notice`, a `warning` or an `error`."""
        self._words.setText(words)
        set_role(self, role)
        self.setVisible(bool(words))

    def text(self) -> str:
        return self._words.text()
