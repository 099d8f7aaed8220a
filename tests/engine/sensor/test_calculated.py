import numpy as np
import pytest

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, Tag, TagList
from tuyere.engine.data.formulas.calculator import Calculator
from tuyere.engine.data.formulas.definitions import defined_tags
from tuyere.engine.sensor.tags.calculated import InheritedFaults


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
