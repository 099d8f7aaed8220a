import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from support.paths import TUYERE
from support.toy import toy
from tuyere.engine.models.baselines import PLS
from tuyere.gui.app import main


@pytest.fixture
def file(tmp_path):
    record = toy(labs=80, every=1)
    table = pd.DataFrame(record.values, columns=["<b>x</b>", "b", "c", "d"])
    table.insert(0, "time", pd.to_datetime(record.time, unit="s"))
    table["<i>lab</i>"] = record.labs.value
    table.to_csv(tmp_path / "plant.csv", index=False)
    return tmp_path / "plant.csv"


def test_json_holds_each_models_figures_and_nothing_else(file, capsys):
    options = "--protocol split --models PLS last-lab pls --first 70 --train 50 --tolerance 0.5"
    assert main(["compare", str(file), *options.split(), "--json"]) == 0
    out, err = capsys.readouterr()
    found = json.loads(out, parse_constant=pytest.fail)
    table = pd.read_csv(file).iloc[:70, 1:].to_numpy()
    error = PLS().fit(table[:50, :4], table[:50, 4]).predict(table[50:, :4]) - table[50:, 4]
    assert set(found) == {"pls", "last-lab"}
    assert found["pls"]["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert found["pls"]["hit_rate"] == np.mean(abs(error) < 0.5)
    assert found["pls"]["coverage"] is None
    assert found["pls"]["p_values"]["last-lab"] == found["last-lab"]["p_values"]["pls"]
    assert "assumed" in err


def test_the_default_is_causal_and_prints_a_table(file, capsys):
    assert main(["compare", str(file), "--lab-delay", "1h"]) == 0
    out = capsys.readouterr().out
    assert {"Auto", "ENLR", "QSFA-RVR", "PLS"} < set(out.splitlines()[0].split())
    assert "Causal protocol" in out
    assert "56 lab results and 24 scored; lab delay 1 h;" in out


def test_without_a_report_no_qt_is_loaded(file):
    run = f"main(['compare', {str(file)!r}, '--protocol', 'split', '--models', 'pls'])"
    code = (
        f"import sys; from tuyere.gui.app import main; sys.exit({run} or 'PySide6' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_the_report_needs_no_display_and_stands_alone(file):
    report = file.with_name("report.html")
    shown = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    done = subprocess.run(
        [TUYERE, "compare", file, "--protocol", "split", "--models", "rvr", "--report", report],
        env={name: value for name, value in os.environ.items() if name not in shown},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    page = report.read_text(encoding="utf-8")
    error = next(line.split()[1] for line in done.stdout.splitlines() if line.startswith("MAE"))
    assert f">{error}<small>" in page
    assert page.count("src=") == page.count('src="data:image/png;base64,') == 12
    assert "href=" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--report {file}", "is an input"),
        ("--report {file}.gone/report.html", "Cannot write"),
        ("--protocol split --target-range 90 99 --report {file}.html", "outside 90 to 99"),
        ("--protocol random --models auto", "whole sensor"),
    ],
)
def test_a_refusal_is_one_message_and_loses_nothing(file, capsys, options, cause):
    before = file.read_bytes()
    assert main(["compare", str(file), *(word.format(file=file) for word in options.split())]) == 2
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]
