"""`tuyere inspect`."""

import json
import os
import subprocess
import sys

import pytest

from support.plant_files import TAGS, cells, plant, save
from tuyere.gui.app import main

FRAME = plant()


def test_json_gives_the_figures(tmp_path, capsys):
    assert main(["inspect", str(save(tmp_path, FRAME)), "--json", "--ignore", "ratio"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert [shown[key] for key in ("rows", "time", "target", "labs")] == [96, "Time", "Silicon", 24]
    assert (shown["start"], shown["end"]) == ("2024-03-10T00:00:00", "2024-03-17T22:00:00")
    assert list(shown["columns"]) == [*TAGS, "Silicon"] and shown["inputs"] == TAGS[:2]
    for name, column in shown["columns"].items():
        assert column["count"] == FRAME[name].count()
        assert column["mean"] == pytest.approx(FRAME[name].mean())


def test_words_tell_what_was_set_aside(tmp_path, capsys):
    rows = cells(FRAME)
    rows[3][3] = rows[4][3] = rows[9][3] = "Bad"
    rows[6][1] = "-9999"
    path = str(save(tmp_path, rows))
    main(["inspect", path])
    shown = capsys.readouterr().out
    assert "3 cells of 'Ratio': 'Bad', read as a gap (plant.csv, lines 4-5, 10)" in shown
    main(["inspect", path, "--missing", "-9999"])
    assert "missing code -9999, read as a gap (plant.csv, line 7)" in capsys.readouterr().out


def test_a_refusal_is_one_line_and_status_2(tmp_path, capsys):
    assert main(["inspect", str(save(tmp_path, FRAME)), "--target", "silicom"]) == 2
    shown = capsys.readouterr()
    assert not shown.out and shown.err.count("\n") == 1 and "'Silicon'" in shown.err


def test_it_loads_no_model_and_prints_on_any_console(tmp_path):
    path = save(tmp_path, FRAME.rename(columns={"Ratio": "温度"}))
    code = (
        "import sys; from tuyere.gui.app import main; assert main(sys.argv[1:]) == 0;"
        " assert not {'scipy', 'sklearn', 'PySide6'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", code, "inspect", path]
    console = os.environ | {"PYTHONIOENCODING": "cp1252"}
    shown = subprocess.run(command, env=console, capture_output=True, check=True).stdout
    assert "温度" in shown.decode()


def test_a_question_is_printed_with_the_option_that_answers_it(tmp_path, capsys):
    frame = FRAME.copy()
    frame.insert(1, "Product rate", (FRAME.Ratio * FRAME.Silicon.ffill()).round(5))
    command = ["inspect", str(save(tmp_path, frame))]
    main(command)
    shown = capsys.readouterr().out
    assert "'Product rate' seems to be calculated from 'Silicon', 'Ratio'" in shown
    assert 'At once: --live "Product rate"' in shown
    main([*command, "--live", "product rate", "--json"])
    [question] = json.loads(capsys.readouterr().out)["questions"]
    assert question["chosen"] == "At once"
    assert question["answers"]["When the lab reports"].startswith(
        '--delayed "Product rate" without'
    )
