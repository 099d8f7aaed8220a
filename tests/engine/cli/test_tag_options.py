import argparse

import pytest

from tuyere.engine.cli.tag_options import add_tag_options, tag_rules
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Plant, Tag
from tuyere.engine.settings import TagRule

PLANT = Plant((Tag("U1:Feed"), Tag("U1:Flow"), Tag("Steam")), "Quality")


def rules(*words):
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_tag_options(parser)
    return tag_rules(parser.parse_args(words), PLANT)


def test_all_that_is_said_of_a_tag_makes_one_rule():
    delays = "--tag-delay", "u1:feed:4d@U1:Flow", "Steam:0"
    assert rules(*delays, "--sign", "U1:Feed:-", "--gain", "steam:-0.5") == (
        TagRule("U1:Feed", 96 * 3600, paced_by="U1:Flow", sign=-1),
        TagRule("Steam", 0, gain=-0.5),
    )


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--tag-delay", "Steam:96"], "needs a unit"),
        (["--tag-delay", "Steam"], "is not like"),
        (["--tag-delay", "Steam:2h@Flux"], "no tag named 'Flux'"),
        (["--sign", "Steam:+", "Steam:-"], "two different values"),
        (["--sign", "Steam:up"], "is not like"),
        (["--gain", "Steam:nan"], "gain"),
    ],
)
def test_a_slip_is_refused(words, problem):
    with pytest.raises((InputError, argparse.ArgumentError), match=problem):
        rules(*words)
