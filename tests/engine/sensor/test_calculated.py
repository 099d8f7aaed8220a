import numpy as np
import pytest

from support.toy import as_table, toy
from tuyere.engine.core.read_options import ReadOptions, TagDetails
from tuyere.engine.core.record import Plant, PlantData, Tag, TagList
from tuyere.engine.data.formulas.calculator import Calculator, calculated
from tuyere.engine.data.formulas.definitions import defined_tags
from tuyere.engine.evaluation.tag_series import TagSeries, judged
from tuyere.engine.records import read_record
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.sensor.tags.calculated import InheritedFaults
from tuyere.engine.sensor.tags.health import Fault
from tuyere.engine.settings import Settings


@pytest.mark.parametrize(
    ("calc", "rows"),
    [
        (["C = [A] / [B]"], [3, 4]),
        (["C = 2 * [B]"], []),
        (["C = delay([A], 2min)"], [5, 6]),
        (["C = average([A], 3min)"], [3, 4, 5, 6]),
        (["C = if([B] > 3, [A], 0)"], [4]),
        (["C = if([Y] > 3, [A], 0)"], [3, 4]),
        (["C = delay([A], 1min)", "D = change([C], 3min)"], [4, 5, 7, 8]),
    ],
)
@pytest.mark.parametrize("at_once", [1, 10])
def test_a_fault_goes_where_the_value_goes(calc, rows, at_once):
    tags = defined_tags(TagList((Tag("A"), Tag("B"))), ["Y"], ReadOptions(calc=tuple(calc)))
    time, raw = 60.0 * np.arange(10), np.c_[np.ones(10), np.arange(10.0)]
    values = Calculator(tags).add_columns(time, raw, {"Y": np.ones(10)})
    lost = np.zeros(values.shape, dtype=bool)
    lost[3:5, 0] = True
    faults = InheritedFaults(Plant(tags.tags, "Y"))
    parts = [slice(first, first + at_once) for first in range(0, 10, at_once)]
    found = np.vstack([faults.run(time[part], values[part], lost[part]) for part in parts])
    assert np.flatnonzero(found[:, -1]).tolist() == rows
    assert not found[:, :2].any()


def with_formulas(record, *calc, **said):
    data = PlantData.of(record)
    tags = defined_tags(data.tags, data.names, ReadOptions(calc=calc, **said))
    return calculated(data, tags).record()


def faults_of(record, name):
    *_, series = judged(record, TagSeries.of(record, name))
    return series.fault


@pytest.mark.parametrize("value", ["frozen", np.nan, 1e6, 125.0])
def test_a_sum_that_still_moves_is_lost_with_its_input(value):
    record = toy()
    record.values[400:440, 0] = record.values[400, 0] if value == "frozen" else value
    details = (TagDetails("T0", valid=(None, 124.0)),)
    record = with_formulas(record, "C = [T0] + [T1]", tag_details=details)
    own, inherited = faults_of(record, "T0"), faults_of(record, "C")
    assert own[420:440].all()
    np.testing.assert_array_equal(inherited == Fault.FAULTY_INPUT, own > 0)


@pytest.mark.parametrize(
    "formula", ["clip([T0], 99, 101)", "[T0] > 108", "max([T0], 1d)", "[Quality] > 11.5"]
)
def test_a_formula_that_rests_or_switches_by_design_is_not_at_fault(formula):
    record = with_formulas(toy(), f"C = {formula}")
    assert not faults_of(record, "C")[10:].any()


def test_a_tag_that_is_read_for_a_formula_alone_has_no_effect_of_its_own(tmp_path):
    as_table(toy(labs=60)).to_csv(tmp_path / "toy.csv", index=False)
    options = ReadOptions(lab_delay="1h", calc=("C = [T0] * [T3]",), ignore=("T0",))
    fits = predict(read_record(tmp_path / "toy.csv", options), Settings(model="pls")).tags
    weights = {fit.name: fit.weight for fit in fits}
    assert weights.get("T0", 0) == 0 and weights["C"] > 0.1
