"""The alarm sound. PySide6-Essentials has no audio, so the operating system plays it."""

import logging
import shutil
import sys
import time

from PySide6.QtCore import QObject, QProcess, QTimer
from PySide6.QtWidgets import QApplication

from tuyere.gui.common.theme import RESOURCES

SOUND = str(RESOURCES / "alarm.wav")
PLAYERS = ("paplay", "pw-play", "aplay", "afplay")
"""Those of PulseAudio, PipeWire, ALSA and macOS. Each takes the file as its only argument."""
_REPEAT_MS = 2000  # the sound lasts 0.8 s, and people must be able to talk between
_TROUBLE_SHOWN = 10.0  # seconds after a failure; longer than the repeat, so that it stays put


class Horn(QTimer):
    """The repeating alarm sound: active while it sounds. No call waits for the sound to end."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_REPEAT_MS)
        self._player = QProcess(self)
        self._untried: list[str] = []
        self._trouble_until = 0.0
        self._player.finished.connect(self._finished)
        self._player.errorOccurred.connect(self._faulted)
        self.timeout.connect(self.play)

    @property
    def trouble(self) -> str:
        """Words for the operator, if the sound has just failed."""
        failed = time.monotonic() < self._trouble_until
        return "The alarm sound cannot be played. Have this computer's audio checked." * failed

    def sound(self, on: bool) -> None:
        """Start or stop repeating the sound."""
        if not on:
            self.stop()
        elif not self.isActive():
            self.play()
            self.start()

    def play(self) -> None:
        """Play the sound once."""
        if sys.platform == "win32":
            import winsound

            try:
                winsound.PlaySound(SOUND, winsound.SND_FILENAME | winsound.SND_ASYNC)
            except RuntimeError:
                self._fail()
        elif self._player.state() is QProcess.ProcessState.NotRunning:
            self._untried = [path for name in PLAYERS if (path := shutil.which(name))]
            self._try_next()

    def close(self) -> None:
        """Fall silent at once, and leave no player running."""
        self.stop()
        self._player.blockSignals(True)
        self._player.kill()
        self._player.waitForFinished()

    def _try_next(self) -> None:
        """A player can be installed although its sound server is not running."""
        if self._untried:
            self._player.start(self._untried.pop(0), [SOUND])
        else:
            self._fail()

    def _finished(self, code: int, status: QProcess.ExitStatus) -> None:
        if code or status is QProcess.ExitStatus.CrashExit:
            self._try_next()

    def _faulted(self, error: QProcess.ProcessError) -> None:
        if error is QProcess.ProcessError.FailedToStart:  # no `finished` follows this one
            self._try_next()

    def _fail(self) -> None:
        if not self.trouble:
            logging.getLogger(__name__).warning("The alarm sound could not be played")
        self._trouble_until = time.monotonic() + _TROUBLE_SHOWN
        QApplication.beep()
