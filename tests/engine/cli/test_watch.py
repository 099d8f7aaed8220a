import io
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest

from support.live import GrowingFile, small_record
from support.paths import TUYERE
from support.sources import write_qualities_file
from tuyere.engine.cli.main import run_command
from tuyere.engine.core.stopping import STOP_SIGNALS
from tuyere.engine.demo.plants import simulate_data
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import Connection, CsvOutput


@contextmanager
def watching(*arguments, folder):
    """The command's standard output, once it is ready. It ends by a kill."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([TUYERE, "watch", *arguments], cwd=folder, text=True, **pipes) as process:
        try:
            assert process.stderr.readline().startswith("Ready")
            yield process.stdout
        finally:
            process.kill()


def test_watch_prints_what_predict_would_and_resumes_after_a_kill(tmp_path, capsys):
    plant = GrowingFile(tmp_path, small_record(), rows=162)
    options = ["--lab-delay", "1h", "--model", "pls", "--ahead", "90min"]
    history = str(pd.read_csv(plant.path).lab.count())
    with watching(plant.path.name, *options, "--save", plant.saved.name, folder=tmp_path) as output:
        lines = [output.readline()]
        for _ in range(10):
            plant.append()
            lines.append(output.readline())
    plant.append(15)
    with watching(plant.saved, folder=tmp_path.parent) as output:
        assert output.readline() == lines[0]
        plant.append(5)
        lines += [output.readline() for _ in range(20)]
    assert run_command(["predict", str(plant.path), *options, "--train", history], None) == 0
    expected = pd.read_csv(io.StringIO(capsys.readouterr().out)).tail(30).reset_index(drop=True)
    found = pd.read_csv(io.StringIO("".join(lines)))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-7)
    assert found.forecast.notna().all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["plant.csv", "--save", "plant.csv"], "ends in .tuyere"),
        (["plant.csv", "--save", "old.tuyere"], "already exists"),
        (["plant.csv", "--save", "nowhere/new.tuyere"], "no folder"),
        (["old.tuyere", "--model", "pls"], "own settings"),
        (["old.tuyere", "--ahead", "1h"], "own settings"),
        (["old.tuyere"], "not a Tuyere project"),
        (["absent.tuyere"], "no project file"),
    ],
)
def test_what_cannot_be_watched_gets_one_message(tmp_path, monkeypatch, capsys, arguments, words):
    GrowingFile(tmp_path, small_record(), rows=160)
    (tmp_path / "old.tuyere").write_text("something else")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.chdir(tmp_path)
    assert run_command(["watch", *arguments], None) == 2
    assert words in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.fixture
def wired(tmp_path):
    """A stopped sensor with a CSV output, and two rows that it has not seen."""
    plant = GrowingFile(tmp_path, small_record(), rows=162)
    plant.go_live(connection=Connection(None, csv=CsvOutput(str(tmp_path / "out.csv")))).close()
    plant.append(2)
    return plant


def watch_until(monkeypatch, request, *arguments, meanwhile=lambda project: None):
    """Run the command here, and send it the signal `request` once it has had some rows."""
    step, steps = LiveProject.step, []

    def stepping(project):
        if any(snapshot.has_rows for snapshot in steps) and not steps[-1].behind:
            meanwhile(project)
            signal.raise_signal(request)
        steps.append(step(project))
        return steps[-1]

    with monkeypatch.context() as patch:
        patch.setattr(LiveProject, "step", stepping)
        return run_command(["watch", *map(str, arguments)], None)


@pytest.mark.parametrize("stop", STOP_SIGNALS)
def test_a_request_to_stop_ends_the_output_bad(wired, tmp_path, monkeypatch, capsys, stop):
    before = signal.signal(stop, signal.SIG_DFL)  # a test runner may be ignoring it
    try:
        assert watch_until(monkeypatch, stop, wired.saved) == (130 if stop == signal.SIGINT else 0)
        assert signal.getsignal(stop) == signal.SIG_DFL
    finally:
        signal.signal(stop, before)
    assert len(capsys.readouterr().out.splitlines()) == 3
    last = pd.read_csv(tmp_path / "out.csv").iloc[-1]
    assert (last.status, last.reason) == ("Bad", "Tuyere has stopped")


def test_a_copy_writes_to_its_outputs_only_once_confirmed(wired, tmp_path, monkeypatch, capsys):
    copy, output = shutil.copy(wired.saved, tmp_path / "copy.tuyere"), tmp_path / "out.csv"
    before = output.read_bytes()
    watch_until(monkeypatch, signal.SIGTERM, copy)
    assert "--confirm-outputs" in capsys.readouterr().err
    assert output.read_bytes() == before
    wired.append()
    watch_until(monkeypatch, signal.SIGTERM, copy, "--confirm-outputs")
    assert "--confirm-outputs" not in capsys.readouterr().err
    assert pd.read_csv(output).time.iloc[-1] == wired.lines[165].split(",")[0]


@pytest.mark.parametrize("options", [[], ["--lab-lines"]])
def test_a_result_between_rows_is_told_of(wired, monkeypatch, capsys, options):
    def enter(project):
        project.sensor().enter_lab(0.4321, wired.now - 60)

    watch_until(monkeypatch, signal.SIGTERM, wired.saved, *options, meanwhile=enter)
    out, err = capsys.readouterr()
    assert "Lab result: 0.4321" in err
    assert (",,,,0.4321,,Lab result" in out) == bool(options)


def test_watch_prints_what_predict_would_for_several_qualities(tmp_path, capsys):
    data, file = simulate_data("column", labs=60, faults=False), tmp_path / "column.csv"
    header, *rows = write_qualities_file(data, file).read_text().splitlines(keepends=True)
    file.write_text("".join([header, *rows[:-30]]))
    options = ["--model", "pls", "--lab-delay", "1h", "--lab-delay", f"{data.names[1]}=2h"]
    options += [word for name in data.names[:2] for word in ("--target", name)]
    options += ["--ignore", data.names[2]]
    with watching(file, *options, folder=tmp_path) as output:
        with file.open("a") as growing:
            growing.writelines(rows[-30:])
        found = pd.read_csv(io.StringIO("".join(output.readline() for _ in range(61))))
    assert found.quality.tolist() == [*data.names[:2]] * 30
    for name in data.names[:2]:
        history = str(sum(data.labs[name].drawn < data.time[-30]))
        assert run_command(["predict", str(file), *options, "--train", history], None) == 0
        expected = pd.read_csv(io.StringIO(capsys.readouterr().out))
        own = [
            rows[rows.quality == name].tail(30).reset_index(drop=True) for rows in (found, expected)
        ]
        pd.testing.assert_frame_equal(*own, check_dtype=False, rtol=1e-7)
