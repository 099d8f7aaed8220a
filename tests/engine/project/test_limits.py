import numpy as np
import pytest
from scipy import stats

from support.live import banded
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.project.config.limits import Spec, off_spec, spec_of
from tuyere.engine.project.store.trend import Trend


def test_normal_bands_give_the_normal_probability():
    rng = np.random.default_rng(0)
    mean, spread = rng.normal(size=200), rng.uniform(0.1, 2, 200)
    low, high = np.sort(rng.normal(scale=2, size=(2, 200)), axis=0)
    expected = stats.norm.cdf(low, mean, spread) + stats.norm.sf(high, mean, spread)
    np.testing.assert_allclose(off_spec(banded(mean, spread), low, high), expected, atol=1e-6)


@pytest.mark.parametrize("truth", [stats.t(3), stats.lognorm(0.5), stats.laplace()])
def test_skew_and_heavy_tails_carry_over(truth):
    chances = np.linspace(0.02, 0.98, 49)
    rows = banded(np.full(49, truth.median()))
    for name, share in {"lower": 0.025, "lower50": 0.25, "upper50": 0.75, "upper": 0.975}.items():
        getattr(rows, name)[:] = truth.ppf(share)
    found = off_spec(rows, np.full(49, np.nan), truth.isf(chances))
    np.testing.assert_allclose(found, chances, atol=0.04)


def test_a_band_without_width_gives_certainty():
    found = off_spec(banded([1.0, 3.0], spread=0.0), np.zeros(2), np.full(2, 2.0))
    assert found.tolist() == [0.0, 1.0]


def test_a_grade_has_its_own_limits_or_else_the_common_ones():
    specs = [Spec(1, 2, 3, grade="A"), Spec(high=9)]
    trend = Trend.judge(banded([0, 0, 0]), specs, np.array(["A", "B", None], dtype=object))
    found = np.column_stack([trend.low, trend.target, trend.high])
    np.testing.assert_array_equal(found, [[1, 2, 3], [np.nan, np.nan, 9], [np.nan, np.nan, 9]])


def test_no_probability_without_a_limit_or_for_a_bad_estimate():
    rows = banded([0, 0, 0], status=[Status.GOOD, Status.BAD, Status.GOOD])
    grade = np.array(["A", "A", "B"], dtype=object)
    trend = Trend.judge(rows, [Spec(high=0, grade="A"), Spec(target=1)], grade)
    np.testing.assert_array_equal(trend.off_spec, [0.5, np.nan, np.nan])


@pytest.mark.parametrize("given", [(2, None, 1), (1, None, 1), (1, 3, 2), (None, None, np.nan)])
def test_impossible_limits_are_refused(given):
    with pytest.raises(InputError, match=r"[Ll]imit"):
        Spec(*given)


def test_a_grade_finds_its_limits_whatever_its_case_and_blanks():
    specs = [Spec(high=1.0), Spec(high=2.0, grade="PP 500")]
    found = [spec_of(specs, grade).high for grade in ("pp500", " PP  500", "PP 501", None)]
    assert found == [2.0, 2.0, 1.0, 1.0]
