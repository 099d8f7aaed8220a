"""Model versions, candidates and checkpoints of a live project."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import GrowingFile, alter, assert_predictable, small_record, step_until
from support.qualities import settled, with_model
from tuyere.engine.core.errors import InputError
from tuyere.engine.plant import context, labs, models
from tuyere.engine.project.store.rows import RowStore
from tuyere.engine.sensor.sensor import predict


@pytest.fixture
def plant(tmp_path):
    return GrowingFile(tmp_path, small_record(labs=100), rows=160)


@pytest.fixture
def project(plant):
    with closing(plant.go_live(train=20)) as project:
        plant.feed(project, 40)
        yield project


def proposed(project, settings):
    project.sensor().propose(settings)
    return settled(project).quality().candidate.comparison


def test_a_candidate_like_the_running_model_scores_the_same(plant, project):
    sensor = project.sensor()
    sensor.enter_lab(sensor.labs()[-1].value, plant.now - 1000)  # between rows
    plant.feed(project, 4)
    found = proposed(project, sensor.setup.settings)
    np.testing.assert_allclose(found.candidate, found.running, atol=1e-8)
    assert len(found.lab) > 25 and found.verdict.startswith("No clear difference")


def test_a_candidate_is_scored_only_on_results_that_it_had_not_seen(project):
    sensor = project.sensor()
    settings = with_model(sensor, "last-lab", train=38)
    found, record = proposed(project, settings), sensor.record()
    offline, shown = predict(record, settings), sensor.shown().estimates
    assert found.drawn[0] == record.labs.drawn[38]
    for own, rows in ((found.candidate, offline), (found.running, shown)):
        np.testing.assert_allclose(own, rows.estimate[rows.time.searchsorted(found.drawn)])
    assert found.candidate_error == pytest.approx(np.abs(found.candidate - found.lab).mean())
    assert found.gap.difference == pytest.approx(found.candidate_error - found.running_error)
    assert 0 < found.baseline_error < 3 * found.running_error


def test_the_running_model_is_not_scored_on_an_earlier_version_s_estimates(project):
    sensor = project.sensor()
    sensor.apply(with_model(sensor, "last-lab"))
    settled(project)
    found = proposed(project, sensor.setup.settings)
    assert len(found.lab) > 25 and found.gap.difference == 0


def test_a_shadow_outlasts_a_restart_and_is_published_only_once_applied(plant):
    with closing(plant.go_live(train=20)) as project:
        settings = with_model(project.sensor(), "last-lab")
        scored = len(proposed(project, settings).lab)
        project.sensor().run_in_shadow()
    with closing(plant.resume()) as project:
        settled(project)
        plant.feed(project, 40)
        candidate = settled(project).quality().candidate
        assert candidate.shadow and len(candidate.comparison.lab) >= scored + 8
        assert_predictable(project)
        project.author = "Engineer"
        project.sensor().apply(settings, "Simpler")
        project.author = ""
        now = project.step().quality()
        assert (now.candidate, now.version.number, now.version.author) == (None, 2, "Engineer")
        assert (now.version.note, project.log()[0].author) == ("Simpler", "Engineer")
        assert now.version.score == candidate.comparison.candidate_error
    with closing(plant.resume()) as project:
        now = project.step().quality()
        assert (now.candidate, now.version.number) == (None, 2)


def test_rolling_back_selects_the_earlier_version_and_leaves_the_past(plant, project):
    sensor = project.sensor()
    with pytest.raises(InputError, match="first version"):
        sensor.roll_back()
    sensor.apply(with_model(sensor, "last-lab", train=30))
    settled(project)
    past = plant.feed(project, 8).trend.estimates
    sensor.roll_back()
    assert settled(project).quality().version.number == 1
    plant.feed(project, 8)
    np.testing.assert_array_equal(sensor.shown(end=past.time[-1]).estimates.estimate, past.estimate)
    assert (sensor.setup.settings.model, sensor.setup.settings.train) == ("pls", 20)
    assert_predictable(project, since=past.time[-1] + 1)
    sensor.apply(with_model(sensor, "last-lab"))
    assert settled(project).quality().version.number == 3
    assert [version.number for version in sensor.versions()] == [3, 2, 1]
    assert sensor.versions()[-1].scored_on > 10
    sensor.roll_back()
    assert settled(project).quality().version.number == 1, "the one that ran before the third"


def test_a_candidate_that_cannot_learn_is_dropped_with_a_notice(plant, project):
    project.sensor().propose(replace(project.sensor().setup.settings, excluded=((0.0, 1e12),)))
    project.sensor().run_in_shadow()
    assert "not applied" in step_until(project, lambda s: s.candidate is None).notices[0]
    assert project.setup.qualities[0].shadow is None and len(plant.feed(project).fresh) == 1


def test_reopening_after_a_kill_reads_only_the_checkpoint_and_what_followed(plant, monkeypatch):
    monkeypatch.setattr(labs, "RECENT_LABS", 10)
    monkeypatch.setattr(context, "_NEWEST_ROWS", 30)
    project = plant.go_live(model="auto")
    plant.feed(project, 20)
    project.step()
    sensor = project.sensor()
    sensor.withdraw_lab(30)
    plant.feed(project, 9)
    sensor.enter_lab(sensor.labs()[-1].value, plant.now - 100)
    with monkeypatch.context() as killed:
        killed.setattr(models.QualityModels, "save_checkpoint", lambda self: None)
        project.close()
    read, longest = RowStore.read, []

    def counted(self, *args, **kwargs):
        longest.append(len((rows := read(self, *args, **kwargs)).time))
        return rows

    monkeypatch.setattr(RowStore, "read", counted)
    with closing(plant.resume()) as project:
        plant.feed(project, 24)
        assert max(longest) <= 30 and len(project.sensor().results.journal.results) < 20
        project.sensor().judge_lab(30, accept=True)
        plant.feed(project, 4)
        assert_predictable(project)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE checkpoints SET data = substr(data, 1, 500)",
        "UPDATE checkpoints SET data = x'', crc32 = 0",
        "UPDATE checkpoints SET version = 7",
        "DELETE FROM checkpoints",
    ],
)
def test_without_a_usable_checkpoint_the_sensor_learns_again(plant, damage):
    with closing(plant.go_live()) as project:
        plant.feed(project, 12)
        project.sensor().enter_lab(0.5, plant.now - 100)
    alter(plant.saved, damage)
    with closing(plant.resume()) as project:
        assert len(plant.feed(project, 12).fresh) == 12
        assert_predictable(project)


def test_old_results_leave_the_memory_but_not_the_file(plant, monkeypatch):
    monkeypatch.setattr(labs, "RECENT_LABS", 10)
    monkeypatch.setattr(models, "CHECKPOINT_ROWS", 20)
    with closing(plant.go_live()) as project:
        held = []
        while plant.rows < len(plant.time):
            plant.feed(project, 8)
            project.step()
            held.append(len(project.sensor().results.journal.results))
        assert max(held) < 30 and len(project.sensor().labs()) == 100
        assert_predictable(project)
