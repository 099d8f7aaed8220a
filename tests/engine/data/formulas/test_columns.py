import json

import numpy as np
import pandas as pd
import pytest

from tuyere.engine.cli.main import run_command
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions, TagDetails
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.study_file import SavedStudy, open_study, save_study
from tuyere.engine.records import read

RATIO = "R = [Air] / [Fuel]"


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"Time": pd.date_range("2024-01-01", periods=600, freq="10min")})
    for name in ("Air", "Fuel", "Level"):
        table[name] = random.normal(50, 3, 600).round(3)
    table["Grade"] = np.repeat(list("ABAB"), 150)
    for name in ("Sulphur", "Purity"):
        table[name] = random.normal(9, 1, 600).round(3)
        table.loc[table.index % 12 != 0, name] = np.nan
    return table


@pytest.fixture
def path(table, tmp_path):
    table.to_csv(tmp_path / "plant.csv", index=False)
    return str(tmp_path / "plant.csv")


def columns(path, **options):
    data = read(path, ReadOptions(lab_delay="1h", **options)).data
    return {tag.name: values for tag, values in zip(data.tags.tags, data.values.T, strict=True)}


def test_inspect_lists_a_calculated_tag_like_any_other(path, table, capsys):
    details = "--unit", "R=kg/kg", "--describe", "r=Air to fuel", "--valid", "Air=45:"
    run_command(["inspect", path, "--json", "--calc", RATIO, *details], None)
    found = json.loads(capsys.readouterr().out)
    ratio, listed = (table.Air / table.Fuel)[table.Air >= 45], found["columns"]["R"]
    assert found["inputs"][-1] == "R"
    assert listed["mean"] == pytest.approx(ratio.mean())
    assert (listed["gaps"], listed["unit"]) == (600 - len(ratio), "kg/kg")
    assert (listed["role"], listed["description"]) == ("input", "Air to fuel")


@pytest.mark.parametrize("name", ["Purity", "Sulphur"])
@pytest.mark.parametrize("ignore", [(), ("Sulphur",)])
def test_a_formula_sees_a_lab_result_only_once_it_has_arrived(path, table, name, ignore):
    found = columns(path, calc=(f"C = 2 * [{name}]",), ignore=ignore)["C"]
    np.testing.assert_equal(found, 2 * table[name].shift(6).ffill().to_numpy())


def test_with_no_lab_delay_a_row_still_does_not_see_its_own_result(path, table):
    data = read(path, ReadOptions(lab_delay="0", calc=("C = [Purity]",))).data
    np.testing.assert_equal(data.values[:, -1], table.Purity.shift(1).ffill().to_numpy())
    assert data.tags.tags[-1].kind == "lab"


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({"inputs": ("R",)}, ["R"]),
        ({"inputs": ("Air",)}, ["Air", "R"]),
        ({"ignore": ("Fuel", "Grade", "Sulphur")}, ["Air", "Level", "R"]),
        ({"ignore": ("r", "Grade", "Sulphur")}, ["Air", "Fuel", "Level"]),
    ],
)
def test_a_column_that_is_left_out_is_still_read_for_a_formula(path, table, options, used):
    report = read(path, ReadOptions(calc=(RATIO,), **options))
    assert [tag.name for tag in report.data.tags.tags if tag.used] == used
    assert [column.name for column in report.columns if column.role == "input"] == used
    np.testing.assert_allclose(report.data.values[:, -1], table.Air / table.Fuel)


def test_a_formula_on_an_ignored_last_column_does_not_make_it_the_target(path):
    report = read(path, ReadOptions(calc=("C = [Purity]",), ignore=("Purity",)))
    assert report.data.names == ("Sulphur",)


def test_a_grade_is_a_condition(path, table):
    found = columns(path, calc=("C = if([Grade = B], [Air], 0)",))["C"]
    np.testing.assert_equal(found, table.Air.where(table.Grade == "B", 0).to_numpy())


def test_a_lab_file_s_other_column_is_delayed_for_a_formula(table, tmp_path):
    table[["Time", "Air", "Fuel"]].to_csv(tmp_path / "tags.csv", index=False)
    table[["Time", "Sulphur", "Purity"]].dropna().to_csv(tmp_path / "lab.csv", index=False)
    options = {"lab_file": str(tmp_path / "lab.csv"), "target": "Purity"}
    found = columns(tmp_path / "tags.csv", calc=("C = [Sulphur]",), **options)["C"]
    np.testing.assert_equal(found, table.Sulphur.shift(6).ffill().to_numpy())


def test_a_known_plant_s_formulas_are_worked_out_again(path):
    options = ReadOptions(calc=(RATIO, "M = average([R], 1h)"))
    known = read(path, options).data
    np.testing.assert_equal(read(path, options, known=known).data.values, known.values)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"calc": ("C = [Time]",)}, "'Time', which is left out"),
        ({"tag_details": (TagDetails("Aire", unit="t/h"),)}, "Did you mean 'Air'"),
        ({"tag_details": (TagDetails("Purity", valid=(0, 1)),)}, "--bounds"),
        ({"tag_details": (TagDetails("Air", valid=(2, 1)),)}, "below its end"),
    ],
)
def test_what_cannot_be_used_is_refused(path, options, words):
    with pytest.raises(InputError, match=words):
        read(path, ReadOptions(**options))


def test_formulas_and_details_are_saved_with_a_study(path, tmp_path):
    details = (TagDetails("R", "Air to fuel", "kg/kg", (0.5, None)),)
    options = ReadOptions(calc=(RATIO,), tag_details=details)
    setup = ProjectSetup(options, (QualitySetup("Purity"),))
    save_study(tmp_path / "study.tuyere", SavedStudy(setup, path))
    (tmp_path / "scratch").mkdir()
    study = open_study(tmp_path / "study.tuyere", tmp_path / "scratch")
    tag = read(study.path, study.setup.reading).data.tags.tags[-1]
    assert (tag.formula, tag.description, tag.unit) == ("[Air] / [Fuel]", "Air to fuel", "kg/kg")
    assert tag.valid == (0.5, None)
