"""`tuyere predict` as a script sees it."""

import io
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from support.paths import TUYERE
from support.toy import as_table, toy
from tuyere.engine import ReadOptions, Settings, predict, read_record
from tuyere.engine.cli.main import run_command
from tuyere.gui.app import main

RECORD = toy(labs=40)


@pytest.fixture
def file(tmp_path):
    as_table(RECORD).to_csv(tmp_path / "plant.csv", index=False)
    return tmp_path / "plant.csv"


def test_it_writes_the_sensors_numbers_for_every_row_after_the_history(file):
    done = subprocess.run(
        [TUYERE, "predict", file, "--lab-delay", "1h", "--train", "0.51"],
        capture_output=True,
        text=True,
        check=True,
    )
    table = pd.read_csv(io.StringIO(done.stdout))
    assert list(table)[:6] == ["time", "estimate", "lower", "upper", "lab", "status"]
    assert len(table) == 80
    assert table.time[0] == "2024-01-02T16:00:00"
    np.testing.assert_allclose(table.lab[3::4], RECORD.labs.value[20:])
    np.testing.assert_allclose(
        table.estimate, predict(RECORD, Settings(train=20)).estimate, atol=0.02
    )
    assert "MAE" in done.stderr
    assert "assumed" not in done.stderr


def test_ahead_adds_the_forecast_and_its_band_after_the_other_columns(file, capsys):
    options = ["--lab-delay", "1h", "--model", "pls", "--ahead", "2h"]
    assert run_command(["predict", str(file), *options], None) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(table)[6:] == ["reason", "forecast", "forecast_lower", "forecast_upper"]
    record = read_record(file, ReadOptions(lab_delay="1h"))
    wanted = predict(record, Settings(model="pls", ahead=7200.0)).forecast.at()
    np.testing.assert_allclose(table.iloc[:, 7:].T, wanted, rtol=1e-9)


@pytest.mark.parametrize(
    ("ahead", "words"), [("soon", "not understood"), ("3", "needs a unit"), ("0h", "above zero")]
)
def test_a_wrong_time_ahead_gets_a_message_and_no_rows(file, capsys, ahead, words):
    assert run_command(["predict", str(file), "--ahead", ahead], None) == 2
    written = capsys.readouterr()
    assert words in written.err and not written.out


def test_the_options_that_it_suggests_are_taken_as_written(file, capsys):
    table = as_table(toy(labs=80))
    table["Purity (%)"] = np.minimum(table.pop("Quality") + 89.5, 100)
    table.loc[100:139, ["T0", "T1", "Purity (%)"]] = 0.0, 20.0, np.nan
    table.loc[300:303, "T0"] = 0.0
    table.to_csv(file, index=False)
    command = ["predict", str(file), "--model", "pls"]
    assert main(command) == 0
    hints = re.findall(r"add (--.*)", capsys.readouterr().err)
    assert hints[0] == "--bounds 0:100" and hints[1].startswith('--running "T0>')
    assert main([*command, *shlex.split(" ".join(hints))]) == 0
    said = capsys.readouterr()
    rows = pd.read_csv(io.StringIO(said.out))
    assert "add --" not in said.err and rows.reason.str.contains("not running").sum() == 4


def test_options_reach_the_sensor_and_an_assumed_delay_is_marked(file, tmp_path, capsys):
    out = tmp_path / "out.csv"
    assert main(["predict", str(file), "--model", "LAST-LAB", "--output", str(out)]) == 0
    said = capsys.readouterr()
    assert not said.out
    assert "assumed" in said.err
    np.testing.assert_allclose(pd.read_csv(out).estimate[3::4], RECORD.labs.value[27:-1])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--train", "40"], "No row is left"),
        (["--train", "2"], "Too few lab results"),
        (["--train", "400"], "only 40"),
        (["--target", "Qualty"], "Quality"),
    ],
)
def test_unusable_input_gets_one_message_and_keeps_the_old_output(file, capsys, options, words):
    out = file.with_name("out.csv")
    out.write_text("yesterday")
    assert main(["predict", str(file), "--output", str(out), *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert out.read_text() == "yesterday"


def test_the_input_is_never_overwritten(file):
    before = file.read_bytes()
    assert main(["predict", str(file), "--output", str(file)]) == 2
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "option", ["--clusters=6-2", "--components=x", "--train=1.5", "--train=nan", "--features=0"]
)
def test_a_senseless_option_is_refused(file, option, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["predict", str(file), option])
    assert stopped.value.code == 2
    assert option.split("=")[0] in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "numpy"), (["predict", "--help"], "numpy"), (None, "PySide6")],
)
def test_commands_load_no_more_than_they_need(file, arguments, unwanted):
    arguments = arguments or ["predict", str(file), "--model", "last-lab"]
    script = (
        "import atexit, sys; from tuyere.gui.app import main;"
        f"atexit.register(lambda: print({unwanted!r} in sys.modules)); main({arguments!r})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "False"


def several(file, capsys, second, *options):
    table = as_table(RECORD)
    first = table.columns[-1]
    table.assign(Second=second(table[first])).to_csv(file, index=False)
    targets = ["--target", first, "--target", "Second", "--lab-delay", "1h", "--model", "pls"]
    status = main(["predict", str(file), *targets, *options])
    printed = capsys.readouterr()
    return status, pd.read_csv(io.StringIO(printed.out)), printed.err


def test_several_qualities_get_a_row_each_and_their_own_options(file, capsys):
    own = "--model", "second=last-lab", "--lab-delay", "Second=0"
    status, table, _ = several(file, capsys, lambda lab: 2000 + lab, *own)
    assert (status, list(table)[:3]) == (0, ["time", "quality", "estimate"])
    assert table.time.is_monotonic_increasing and (table.groupby("time").size() == 2).all()
    second = table[table.quality == "Second"]
    np.testing.assert_allclose(second.estimate[4:], second.lab.ffill().shift()[4:])
    middle = RECORD.labs.value.max() - 1e-3
    _, table, _ = several(file, capsys, lambda lab: lab, "--bounds", f"second=:{middle}")
    upper = table.groupby("quality").upper.max()
    assert upper.pop("Second") <= middle + 1e-9 < upper.item()


@pytest.mark.parametrize(("results", "scale"), [(0, 1), (3, 1), (40, 0)])
def test_a_quality_that_fails_leaves_the_others(file, capsys, results, scale):
    status, table, said = several(file, capsys, lambda lab: lab.dropna()[:results] * scale)
    assert status == 2 and "'Second' has no estimates" in said
    assert len(table) == 48 and "Second" not in set(table.quality)
    assert table.estimate.notna().all()
