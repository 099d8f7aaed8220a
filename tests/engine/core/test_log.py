"""The log file, as real programs write it."""

import os
import subprocess
import sys


def start(home, script):
    environment = os.environ | {"TUYERE_HOME": str(home)}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_starts_stops_and_uncaught_faults_on_any_thread_are_recorded(tmp_path):
    script = """
import threading
from tuyere.gui import app
app.run_command = lambda *_: 3
app.main(["inspect", "secret.csv"])
thread = threading.Thread(target=lambda: [][0])
thread.start()
thread.join()
1 / 0
"""
    shown = start(tmp_path, script).communicate()[1]
    text = (tmp_path / "logs" / "tuyere.log").read_text(encoding="utf-8")
    assert "Started: Tuyere" in text and "Stopped: inspect, exit status 3" in text
    assert text.count("Traceback") == 2 and "secret" not in text
    for fault in ("IndexError", "ZeroDivisionError"):
        assert fault in text and fault in shown


def test_neither_an_import_nor_help_starts_the_log(tmp_path):
    program = start(tmp_path, "from tuyere.gui.app import main; main(['inspect', '--help'])")
    assert program.communicate()[1] == "" and not list(tmp_path.iterdir())


def test_two_programs_rotate_one_file_and_lose_no_line(tmp_path):
    script = """
from tuyere.engine.core import log
log._FILE_BYTES = 12_000
log.start_log()
for number in range(200):
    log.log.info("line %s", number)
"""
    for program in [start(tmp_path, script) for _ in range(2)]:
        assert program.communicate()[1] == ""
    files = list((tmp_path / "logs").glob("tuyere.log*"))
    assert len(files) > 2 and sum(file.read_text().count("line ") for file in files) == 400


def test_a_folder_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    program = start(tmp_path / "file", "from tuyere.engine.core.log import *; start_log()")
    assert "no log is kept" in program.communicate()[1] and program.returncode == 0
