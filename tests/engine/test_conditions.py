import pytest

from tuyere.engine.conditions import parse_bounds, parse_running
from tuyere.engine.core.errors import InputError
from tuyere.engine.settings import Running


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("0:100", (0, 100)),
        (":99,95", (None, 99.95)),
        ("0,125:", (0.125, None)),
        (" -40 : −5,5 ", (-40, -5.5)),
        ("0%:1e2 %", (0, 100)),
    ],
)
def test_bounds_are_read_as_people_type_them(text, bounds):
    assert parse_bounds(text) == bounds


def test_a_tag_may_hold_the_sign_itself():
    assert parse_running("Feed A->B (t/h) > -2,5") == Running("Feed A->B (t/h)", -2.5)


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_bounds, "0-100", "not LOW:HIGH"),
        (parse_bounds, "100:0", "must be below"),
        (parse_bounds, "0:nan", "not a number"),
        (parse_bounds, "0:1,000", "Write 1000 or 1.000"),
        (parse_running, "Feed", "in quotes"),
        (parse_running, "Feed>=3", "not TAG>VALUE"),
        (parse_running, "Feed>", "not a number"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)
