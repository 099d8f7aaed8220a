"""Operators' notes, pinned to a time."""

import math
from contextlib import closing

import pytest

from support.live import GrowingFile, small_record
from tuyere.engine.core.errors import InputError


def test_every_note_of_a_period_is_kept_with_its_author_however_long_the_log(tmp_path):
    plant = GrowingFile(tmp_path, small_record(), 200)
    with closing(plant.go_live()) as project:
        plant.feed(project, 2)
        project.author = "Night shift"
        project.pin_note(" Sampler is slow ")
        project.pin_note("Coke was wet", plant.time[150], "lab")
        for count in range(120):
            project.file.add_log(plant.now, f"Line {count}")
        for time in (plant.time[0] - 1, plant.now + 86400, math.nan):
            with pytest.raises(InputError, match="first row and now"):
                project.pin_note("Not kept", time)
        with pytest.raises(InputError, match="no quality"):
            project.pin_note("Not kept", quality="Other")
    with closing(plant.resume()) as project:
        earlier, later = project.step().notes
        assert (earlier.time, earlier.text, earlier.quality) == (
            plant.time[150],
            "Coke was wet",
            "lab",
        )
        assert (later.time, later.text, later.author) == (
            plant.now,
            "Sampler is slow",
            "Night shift",
        )
        assert project.file.notes(plant.time[100], plant.time[160]) == (earlier,)
        assert project.file.notes(most=1) == (later,)
        texts = [entry.text for entry in project.file.log_between(plant.now, plant.now)]
        assert texts[0] == "Note: Sampler is slow" and texts[1].endswith(": Coke was wet")
