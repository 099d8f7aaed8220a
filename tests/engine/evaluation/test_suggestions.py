from dataclasses import replace

import numpy as np
import pytest

from support.toy import toy, with_labs
from support.window import made_up_trend
from tuyere.engine.evaluation.suggestions import Suggestions, suggest_bounds
from tuyere.engine.settings import Running, Settings

RECORD = toy(labs=100)


def record(name, unit, results):
    return replace(
        with_labs(RECORD, value=results), plant=replace(RECORD.plant, target=name, unit=unit)
    )


@pytest.mark.parametrize(
    ("name", "unit", "level", "bounds"),
    [
        ("Silicon", "wt%", 0.5, (0, 100)),
        ("Light fraction", "mol %", 0.5, (0, 100)),
        ("Moisture_pct", "", 8, (0, 100)),
        ("Purity", "", 95, (0, 100)),
        ("Purity", "", 0.9, (0, 1)),
        ("C4MoleFraction", "", 0.3, (0, 1)),
        ("Sulphur", "mg/kg", 300, (0, None)),
        ("Chloride", "µg/L", 300, (0, None)),
        ("S (ppmw)", "", 8, (0, None)),
        ("Effluent pH", "", 7, (0, 14)),
        ("Phenol", "", 7, None),
        ("Brightness", "%", 110, None),
        ("Weight change", "%", 3, None),
        ("Heavy fraction end point", "°C", 340, None),
    ],
)
def test_bounds_follow_the_unit_or_name_where_the_results_fit(name, unit, level, bounds):
    results = level * np.linspace(0.98, 1.02, 100)
    assert suggest_bounds(record(name, unit, results), Settings()) == bounds


def test_neither_a_slip_nor_what_follows_the_history_counts():
    results = np.r_[np.linspace(98, 99.9, 70), np.full(30, 101.0)]
    results[9] *= 10
    assert suggest_bounds(record("Purity", "%", results), Settings()) == (0, 100)
    assert suggest_bounds(record("Purity", "%", results), Settings(train=0.9)) is None


def test_only_what_is_unset_and_would_matter_is_hinted_at():
    near, far = (made_up_trend(np.arange(9.0), np.full(9, y)).estimates for y in (99.9, 99.0))
    found = Suggestions((0.0, 100.0), Running("Feed", 12.5))
    bounds, running = found.hints(Settings(), near)
    assert bounds.endswith("--bounds 0:100") and running.endswith('--running "Feed>12.5"')
    assert found.hints(Settings(), far) == [running]
    assert found.hints(Settings(bounds=(None, 101.0), running=Running("Air", 1.0)), near) == []
