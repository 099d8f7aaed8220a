"""Hear the system's requests to stop, so that a live sensor can close in order."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

STOP_SIGNALS = tuple(
    signal.Signals[name]
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
)
_CONSOLE_ENDINGS = (2, 5, 6)  # Windows' CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT, CTRL_SHUTDOWN_EVENT


@contextmanager
def stop_requests(stop: Callable[[], object] = lambda: None) -> Iterator[list[int]]:
    """Within the block, a request to end the process calls `stop`, perhaps on another thread.

    The block is given the list of signals so far. A second Ctrl+C interrupts as usual, and a signal
    that the process was started to ignore, as by `nohup`, stays ignored. Only the main thread can
    hear signals: on any other, the block just runs.
    """
    requests: list[int] = []

    def hear(number: int, frame: object = None) -> None:
        if number == signal.SIGINT and number in requests:
            raise KeyboardInterrupt
        requests.append(number)
        stop()

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:
                    undo.callback(signal.signal, number, signal.signal(number, hear))
        if sys.platform == "win32":
            undo.enter_context(_console_endings(lambda: hear(signal.SIGTERM)))
        yield requests


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _handlers: list[object] = []  # never freed: Windows may still be running one

    @contextmanager
    def _console_endings(stop: Callable[[], object]) -> Iterator[None]:
        """Windows ends the process when the handler returns, so it waits for the block's end."""
        left = threading.Event()

        def handle(event: int) -> bool:
            if event in _CONSOLE_ENDINGS and not left.is_set():
                stop()
                left.wait()
            return False  # on to the next handler, which makes signals of Ctrl+C and Ctrl+Break

        _handlers.append(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)(handle))
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_handlers[-1], True)
        try:
            yield
        finally:
            left.set()
