"""The program is ended from outside while a sensor runs."""

import csv
import os
import subprocess
import sys
from contextlib import closing

import pytest

from support import live
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import Connection, CsvOutput, Replay
from tuyere.engine.settings import Settings

PROGRAM = """
import os, signal, sys
from pathlib import Path
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication
from tuyere.gui.shell import launch

sensor, output, ending = sys.argv[1:]
QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, str(Path(sensor).parent))
open_window = launch.open_window

def end(window):
    app = QApplication.instance()
    written = Path(output).read_bytes() if Path(output).exists() else b""
    if not (window.live.settings and b"Good" in written):
        QTimer.singleShot(50, lambda: end(window))
    elif ending == "signal":  # while the question about closing is open
        QTimer.singleShot(0, lambda: signal.raise_signal(signal.SIGTERM))
        window.close()
    else:
        app.commitDataRequest.emit(None)
        if ending == "windows":
            app.aboutToQuit.emit()
            os._exit(0)
        app.quit()

def opened(file):
    window = open_window(file)
    QTimer.singleShot(0, lambda: end(window))
    return window

launch.open_window = opened
sys.exit(launch.launch(sensor))
"""


@pytest.mark.parametrize("ending", ["signal", "windows", "x11"])
def test_a_signal_or_log_off_stops_the_sensor_in_order(qapp, tmp_path, ending):
    sensor, output = tmp_path / "furnace.tuyere", tmp_path / "out.csv"
    connection = Connection(Replay("demo:furnace", 3000), csv=CsvOutput(str(output)))
    live.go_live(sensor, simulate("furnace"), Settings("last-lab", train=30), connection).close()
    output.unlink(missing_ok=True)
    command = [sys.executable, "-c", PROGRAM, str(sensor), str(output), ending]
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    assert subprocess.run(command, env=env, timeout=120, check=False).returncode == 0
    with output.open(encoding="utf-8", newline="") as stream:
        *_, last = csv.DictReader(stream)
    assert last["status"] == "Bad" and "stopped" in last["reason"]
    with closing(LiveProject.open(sensor)) as session:
        session.step()
        assert [entry.text for entry in session.log()[:2]] == ["Resumed", "Stopped"]
