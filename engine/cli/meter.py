"""Progress on standard error."""


class Meter:
    """A `Progress` bar that shows only on a terminal, and only once the job has taken a moment."""

    def __init__(self) -> None:
        from tqdm import tqdm  # not at the top, which `--help` loads

        form = "{desc}: {percentage:.0f}%"
        self._bar = tqdm(total=1, bar_format=form, delay=0.2, miniters=0, leave=False, disable=None)
        self.close = self._bar.close

    def __call__(self, done: float, doing: str) -> None:
        self._bar.set_description_str(doing, refresh=False)
        self._bar.update(done - self._bar.n)
