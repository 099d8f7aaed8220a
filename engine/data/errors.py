"""A refused file, with what a window needs to offer the remedy."""

from tuyere.engine.core.errors import InputError


class UnreadableFileError(InputError):
    """A file that cannot be read. `option` is the field of `ReadOptions` that may mend it.

    The reader fills in the `sheets` and the names of the `columns` that it had seen by then.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option
        self.sheets: tuple[str, ...] = ()
        self.lab_sheets: tuple[str, ...] = ()
        self.columns: tuple[str, ...] = ()


class NoRows(UnreadableFileError):
    """A file that holds no data, or none yet."""

    def __init__(self, name: str, fault: str = "has no rows of numbers") -> None:
        super().__init__(
            f"{name} {fault}. Export a table with a numeric column for each tag and for the lab"
            " result, or with a row for each time, tag and value."
        )
