import io
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest

from support.live import GrowingFile, small_record
from support.paths import TUYERE
from tuyere.engine.cli.main import run_command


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
    options = ["--lab-delay", "1h", "--model", "pls"]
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


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["plant.csv", "--save", "plant.csv"], "ends in .tuyere"),
        (["plant.csv", "--save", "old.tuyere"], "already exists"),
        (["plant.csv", "--save", "nowhere/new.tuyere"], "no folder"),
        (["old.tuyere", "--model", "pls"], "own settings"),
        (["old.tuyere"], "not a Tuyere sensor"),
        (["absent.tuyere"], "no sensor file"),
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
