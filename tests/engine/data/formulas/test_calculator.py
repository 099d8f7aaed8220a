import numpy as np
import pytest

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions, TagDetails
from tuyere.engine.core.record import Plant, Tag, TagList
from tuyere.engine.data.formulas import evaluator
from tuyere.engine.data.formulas.calculator import Calculator, settled
from tuyere.engine.data.formulas.definitions import defined_tags

nan = np.nan
A, B = [4.0, 9.0, nan, 1.0, -2.0], [2.0, 0.0, 5.0, 4.0, 1.0]


def tags_with(*calc, stamped=True, details=(), names=("A", "B")):
    tags = TagList(tuple(map(Tag, names)), Clock(stamped))
    return defined_tags(tags, ["Y"], ReadOptions(calc=calc, tag_details=details))


def column(formula, time=None, **options):
    time = 60.0 * np.arange(5) if time is None else np.array(time, float)
    calculator = Calculator(tags_with(f"C = {formula}", **options))
    return calculator.add_columns(time, np.c_[A, B], {})[:, -1]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("[A] / [B]", [2, nan, nan, 0.25, -2]),
        ("[a] − 2×[B]^2 + 1e1", [6, 19, nan, -21, 6]),
        ("-[B]^2", [-4, 0, -25, -16, -1]),
        ("log([A])", [np.log(4), np.log(9), nan, 0, nan]),
        ("LN([B])", [np.log(2), nan, np.log(5), np.log(4), 0]),
        ("log10(100 * [B] / [B])", [2, nan, 2, 2, 2]),
        ("sqrt([A]) + abs(-[B])", [4, 3, nan, 5, nan]),
        ("[A] ^ 0", [1, 1, nan, 1, 1]),
        ("[B] + 9^9^9^9", [nan] * 5),
        ("1 / (1 / [B])", [2, nan, 5, 4, 1]),
        ("[A] > 3", [1, 1, nan, 0, 0]),
        ("0 < [B] <= 4", [1, 0, 0, 1, 1]),
        ("[B] = 0 or not [B] <> 5 AND [B] > 1", [0, 1, 1, 0, 0]),
        ("if([B] = 5; 7; [A])", [4, 9, 7, 1, -2]),
        ("if([A] > 3, 1, 2) + 0 * [B]", [1, 1, nan, 2, 2]),
        ("min([A], 3)", [3, 3, nan, 1, -2]),
        ("max([A], [B], 3)", [4, 9, nan, 4, 3]),
        ("average([A], [B])", [3, 4.5, nan, 2.5, -0.5]),
        ("clip([B], 1, 4)", [2, 1, 4, 4, 1]),
        ("average([A], 3min)", [4, 6.5, nan, 5, -0.5]),
        ("max([B], '2 min')", [2, 2, 5, 5, 4]),
        ("delay([A], 1min 30s)", [nan, nan, 4, 9, nan]),
        ("delay([B], 0)", B),
        ("change([B], 1min)", [nan, -2, 5, -1, -3]),
    ],
)
def test_a_formula_gives_its_values_and_gaps(formula, expected):
    np.testing.assert_allclose(column(formula), expected)


def test_without_a_clock_lengths_are_rows():
    for formula in ("delay([B], 2)", "delay([B], 2 rows)"):
        np.testing.assert_equal(column(formula, range(5), stamped=False), [nan, nan, 2, 0, 5])
    with pytest.raises(InputError, match="no clock"):
        column("average([B], 2h)", stamped=False)


def test_a_later_row_with_the_same_stamp_is_not_seen():
    np.testing.assert_equal(column("delay([B], 0s)", [0, 0, 0, 60, 60]), B)
    np.testing.assert_equal(column("average([B], 1min)", [0, 0, 60, 60, 60])[:4], [2, 1, 5, 4.5])


def test_a_value_outside_its_valid_range_stays_out_of_an_average():
    details = (TagDetails("B", valid=(None, 4.5)),)
    np.testing.assert_equal(column("average([B], 2min)", details=details), [2, 1, nan, 4, 2.5])


def uneven_rows(seed, rows=400):
    random = np.random.default_rng(seed)
    steps = random.choice([0, 7.3, 60, 600, 200_000], rows, p=[0.05, 0.2, 0.6, 0.14, 0.01])
    values = np.exp(random.normal(size=(rows, 2)))
    values[random.random(values.shape) < 0.05] = nan
    return 1.7e9 + steps.cumsum(), values, random


@pytest.mark.parametrize(("name", "slow"), [("average", np.nanmean), ("min", np.nanmin)])
def test_a_moving_function_equals_the_slow_obvious_one(name, slow):
    time, values, _ = uneven_rows(1)
    found = Calculator(tags_with(f"C = {name}([A], 47min)")).add_columns(time, values, {})[:, 2]
    expected = [
        nan if np.isnan(a) else slow(values[: row + 1, 0][time[: row + 1] > time[row] - 47 * 60])
        for row, a in enumerate(values[:, 0])
    ]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_cutting_and_restarting_change_no_bit(seed):
    time, values, random = uneven_rows(seed)
    tags = tags_with(
        "E = delay(max([D], 20min), 1h) + change([C], 5min) * [Y]",
        "C = log([A]) * exp([B]) ^ 0.37",
        "D = average(delay([C], 10min) / average([B], 3h), 1h)",
    )
    held = random.normal(size=len(time))
    whole = Calculator(tags).add_columns(time, values, {"Y": held})
    assert np.isfinite(whole[:, -1]).mean() > 0.3
    calculator, parts = Calculator(tags), []
    for rows in np.split(np.arange(len(time)), np.sort(random.integers(0, len(time), 80))):
        if len(rows) and rows[0] and random.random() < 0.3:
            calculator = Calculator(tags)
            past = np.flatnonzero(time[: rows[0]] >= time[rows[0] - 1] - calculator.reach)
            calculator.add_columns(time[past], values[past], {"Y": held[past]})
        parts.append(calculator.add_columns(time[rows], values[rows], {"Y": held[rows]}))
    np.testing.assert_array_equal(np.vstack(parts), whole)


def test_a_settled_row_has_no_delays_or_changes():
    tags = tags_with("C = delay([A], 1h) / average([B], 1d)", "D = [C] + change([A], 1h)", "E=[Y]")
    row = settled(Plant(tags.tags, "Y"), np.array([6.0, 2, 0, 0, 0]))
    assert dict(zip((tag.name for tag in tags.tags), row, strict=True)) == {
        "A": 6,
        "B": 2,
        "C": 3,
        "D": 3,
        "E": 0,
    }


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ("[A] / [B]", "NAME = FORMULA"),
        ("a = [B]", "column named 'a' already"),
        ("Y = [B]", "column named 'Y' already"),
        ("C =", "empty"),
        ("C = 5", "uses no tag"),
        ("C = A / B", "square brackets"),
        ("C = [AA] + 1", "no tag named 'AA'. Did you mean 'A'"),
        ("C = [C] + 1", "uses itself"),
        ("C = [A] +", "missing after '\\+'"),
        ("C = [A] * / 2", "missing before '/'"),
        ("C = 2 [A]", "missing before \\[A\\]"),
        ("C = [A]([B])", "missing before \\("),
        ("C = ([A] + 1", "\\( is not closed"),
        ("C = [A + 1", "\\[ is not closed"),
        ("C = [A] * 0,5", "decimals like 0.5"),
        ("C = averge([A], 1h)", "Did you mean average"),
        ("C = log([A], 2)", "Write log like"),
        ("C = log()", "missing before '\\)'"),
        ("C = delay([A], -1h)", "future"),
        ("C = delay([A], -1)", "future"),
        ("C = delay([A], 0 - 1h)", "Write delay like"),
        ("C = delay([A], [B])", "Write delay like"),
        ("C = average([A], 5)", "needs a unit"),
        ("C = average([A], 40d)", "31 days at most"),
        ("C = [A] * 2h", "length of time"),
        ("C = [A] + not [B]", "not understood"),
        ("C = [A].real", "no meaning"),
        ("C = [A] + open('f')", "no function named 'open'"),
        ("C = [A]" + " + 1" * 100, "too long"),
        ("C = " + "(" * 5000 + "[A]" + ")" * 5000, "too long"),
    ],
    ids=lambda text: text[:24],
)
def test_a_wrong_formula_is_refused_in_plain_words(definition, words):
    with pytest.raises(InputError, match=words):
        tags_with(definition)


def test_any_run_of_parts_is_refused_or_works():
    parts = "[A] [B] [A] 1 2h ( ( ) ) , + - ^ > = and not if( min( delay( log( [ ' .".split()  # noqa: SIM905
    random, worked = np.random.default_rng(0), 0
    for _ in range(3000):
        try:
            worked += len(column(" ".join(random.choice(parts, random.integers(1, 7))))) == 5
        except InputError as error:
            assert str(error).startswith("The formula of 'C'")
    assert worked > 20


def test_the_deepest_formula_that_is_allowed_works():
    np.testing.assert_equal(column("-" * 198 + "[B]"), B)
    np.testing.assert_equal(column("abs(" * 66 + "[B]" + ")" * 66), B)


def test_formulas_in_a_circle_or_with_one_name_are_refused():
    with pytest.raises(InputError, match="uses itself, by way of"):
        tags_with("C = [D]", "D = delay([C], 1h)")
    with pytest.raises(InputError, match="Two calculated tags"):
        tags_with("C = [A]", "c = [B]")


def test_a_unit_may_be_left_off_unless_that_leaves_doubt():
    names = "Flow [t/h]", "Level (%)", "Level (m)"
    tags = tags_with("C = [flow] / [Flow [t/h]]", names=names)
    assert tags.tags[-1].formula == "[Flow [t/h]] / [Flow [t/h]]"
    with pytest.raises(InputError, match="may be any of"):
        tags_with("C = [Level]", names=names)


def test_a_formula_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(evaluator, "MOST_SECONDS", -1.0)
    with pytest.raises(InputError, match=r"'C'.*Simplify"):
        column("log([A])")
