"""Calculated tags in a live project."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import READING, GrowingFile, assert_predictable, small_record, step_until
from support.shift import ColumnFile
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import TagDetails
from tuyere.engine.core.record import Tag, held_results
from tuyere.engine.data.formulas.calculator import calculated
from tuyere.engine.plant.calculation import same_columns
from tuyere.engine.records import read_record
from tuyere.engine.settings import Running, TagRule

CALC = (
    "Ratio = [Coal injection] / [Blast volume]",
    "Smooth = mean([Ratio], 5h) + delay([Top pressure], 95min)",
    "Last = [lab] * 2",
)


@pytest.fixture
def plant(tmp_path):
    return GrowingFile(tmp_path, small_record(), 200)


def relearned(project, quality=""):
    def done(snapshot):
        return snapshot.plant.tags[: len(project.tags.tags)] == project.tags.tags

    sensor = project.sensor(quality)
    return step_until(project, lambda s: done(s) and not sensor.models._outdated, quality)


def test_tags_defined_while_live_equal_the_files_and_outlast_a_restart(plant):
    details = (TagDetails("Ratio", "Coal to blast", "kg/m3", (0.0, None)),)
    with closing(plant.go_live()) as project:
        plant.feed(project, 3)
        project.author = "Process engineer"
        project.define_tags(CALC, details)
        assert project.log(1)[0].author == "Process engineer"
        plant.feed(project)
        since = relearned(project).now + 1
        for _ in range(7):
            plant.feed(project)
    with closing(plant.resume()) as project:
        for rows in (1, 1, 9, 1):
            shown = plant.feed(project, rows)
        whole = read_record(plant.path, replace(READING, calc=CALC, tag_details=details))
        assert shown.plant.tags == whole.plant.tags
        assert [t.description for t in shown.plant.tags if t.name == "Ratio"] == ["Coal to blast"]
        np.testing.assert_array_equal(project.sensor().record().values, whole.values)
        assert_predictable(project, since=since)


def test_a_changed_formula_never_reaches_the_model_that_learned_the_old_one():
    a, ratio = Tag("A"), Tag("R", formula="[A] / 2")
    twice, other = Tag("T", formula="[R] * 2"), Tag("O", formula="[A] + 1")
    old = (a, ratio, twice, other)
    assert same_columns(old, (a, Tag("New"), other, ratio, twice)) == [0, 3, 4, 2]
    assert same_columns(old, (a, Tag("R", formula="[A] / 3"), twice)) == [0, -1, -1, -1]


def test_a_bad_formula_or_the_removal_of_a_needed_tag_changes_nothing(plant):
    with closing(plant.go_live()) as project:
        project.define_tags(CALC[:2])
        sensor, settings = project.sensor(), relearned(project).setup.settings
        rules = (TagRule("Smooth", excluded=True),)
        sensor.apply(replace(settings, running=Running("Ratio", 0.0), rules=rules))
        before = step_until(project, lambda s: s.version.number == 2).setup
        for calc, words in ((("X = [Nothing] + 1",), "Nothing"), ((), "plant is running")):
            with pytest.raises(InputError, match=words):
                project.define_tags(calc)
            assert plant.feed(project).setup == before
        project.define_tags(CALC[:1])
        assert np.isfinite(plant.feed(project).trend.estimates.estimate[-1])
        shown = relearned(project)
        assert shown.plant.tags[-1].name == "Ratio" and shown.setup.settings.rules == ()
    with closing(plant.resume()) as project:
        assert not plant.feed(project).failure


def test_another_lab_delay_recalculates_and_any_period_can_be_read(tmp_path):
    plant = ColumnFile(tmp_path, 2)
    first, second = plant.names
    with closing(plant.go_live()) as project:
        project.define_tags((f"Doubled = 2 * [{second}]",))
        project.set_lab_delay(4 * 3600.0, second)
        plant.feed(project, 10)
        data, start, end = project.data(), plant.time[50], plant.time[205]
        np.testing.assert_array_equal(data.values, calculated(data, data.tags).values)
        part = project.sensor(first).period(start, end, ["Doubled", second])
        held = held_results(data.labs[second], plant.time[50:206])
        np.testing.assert_array_equal(part.values, np.column_stack([2 * held, held]))
        assert start <= part.labs.drawn[0] and part.labs.drawn[-1] <= end
        with pytest.raises(InputError, match="no tag 'Other'"):
            project.sensor().period(start, end, ["Other"])
