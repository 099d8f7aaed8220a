"""Messages that change a live project's models and data, through the handler."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import GrowingFile, assert_predictable, small_record, step_until
from support.service import once_fitted
from tuyere.engine.service import advising, inspection, wire
from tuyere.engine.service import messages as m
from tuyere.engine.service.handler import Handler, open_project


@pytest.fixture
def plant(tmp_path):
    return GrowingFile(tmp_path, small_record(), 280)


def test_a_candidate_becomes_a_version_and_is_rolled_back(plant):
    with closing(Handler(plant.go_live(), apart=False)) as handler:
        first = plant.feed(handler.project).setup.settings
        other = replace(first, bounds=(0.0, None))
        handler.send(m.ProposeSettings(other, quality="lab"))
        handler.send(m.RunInShadow())
        shown = step_until(handler.project, lambda s: s.candidate and s.candidate.learning is None)
        assert shown.candidate.shadow and shown.setup.settings == first
        handler.send(m.ApplySettings(other, "Never negative"))
        step_until(handler.project, lambda s: s.setup.settings == other)
        assert handler.send(m.ReadVersions())[0].note == "Never negative"
        handler.send(m.RollBack())
        step_until(handler.project, lambda s: s.setup.settings == first)
        handler.send(m.ProposeSettings(other))
        handler.send(m.DiscardCandidate())
        assert handler.step().quality().candidate is None


def test_a_model_learned_in_another_process_goes_on_as_predict_does(plant):
    with closing(Handler(plant.go_live())) as handler:
        project = handler.project
        handler.send(m.ApplySettings(replace(plant.feed(project).setup.settings, model="auto")))
        plant.feed(project, 5)
        plant.feed(project, 4)
        since = step_until(project, lambda s: s.version.number == 2).now + 1
        assert plant.feed(project, 12).forecast.time[-1] == plant.now
        assert_predictable(project, since=since)
        engines = inspection.AskEngines(since, plant.now)
        for query in (engines, inspection.ReadTagFits(), advising.AskGains()):
            sent = wire.encode(once_fitted(handler, query))
            assert wire.encode(wire.decode(sent, wire.reply_type(type(query)))) == sent
        assert len(handler.send(engines).slow.time) >= 12


def test_a_changed_delay_and_the_tags_are_in_a_backup(plant, tmp_path):
    with closing(Handler(plant.go_live())) as handler:
        handler.send(m.SetLabDelay(7200.0))
        data = handler.send(m.ReadData())
        handler.back_up(tmp_path / "copy.tuyere")
    with closing(Handler(open_project(tmp_path / "copy.tuyere"))) as copy:
        assert copy.step().quality().plant.delay == 7200.0
        times, values = copy.send(m.ReadTag(data.tags.tags[1].name, data.time[5], data.time[9]))
    np.testing.assert_array_equal([times, values], [data.time[5:10], data.values[5:10, 1]])
