"""Several qualities in one live project, and changes to its data while it runs."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import STEP, alter, assert_predictable, assert_same, step_until
from support.qualities import NAMES, READING, ThreeQualities, settled
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.record import Labs, Tag
from tuyere.engine.plant import wiring
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.relearning import LearnedSensor
from tuyere.engine.plant.sources.replay import ReplaySource
from tuyere.engine.project.config.alarms import AlarmType
from tuyere.engine.project.config.connection import Connection, OpcUa, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.study_file import SavedStudy, save_study
from tuyere.engine.records import read
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Settings


@pytest.fixture
def plant(tmp_path):
    return ThreeQualities(tmp_path)


def bad_alarm(snapshot):
    return next(alarm for alarm in snapshot.alarms if alarm.kind is AlarmType.BAD)


def assert_as_from_file(project, plant, reading, since):
    """The live estimates are those of `predict` on the plant's own file, read afresh."""
    data = read(plant.path, reading).data
    for name in NAMES:
        sensor = project.sensor(name)
        offline = predict(data.record(name), sensor.setup.settings)
        shown = sensor.shown(since).estimates
        assert len(shown)
        assert_same(shown, offline, data.labs[name].value.std())


def test_each_quality_equals_predict_across_a_restart(plant):
    with closing(plant.go_live()) as project:
        for rows in (1, 7, 2, 30):
            plant.feed(project, rows)
    plant.append(9)
    with closing(plant.resume()) as project:
        for rows in (1, 3, 20):
            plant.feed(project, rows)
        assert_as_from_file(project, plant, READING, -np.inf)


def test_a_typed_result_enters_the_others_from_its_arrival_until_it_is_withdrawn(plant):
    with closing(plant.go_live()) as project:
        before = plant.feed(project, 13).last_lab.value
        id = project.sensor("lab").enter_lab(0.987, plant.now)
        plant.feed(project)
        project.sensor("lab").withdraw_lab(id)
        plant.feed(project)
        record = project.sensor("ash").record()
        column = [tag.name for tag in record.plant.tags].index("lab")
        assert record.values[-3:, column].tolist() == [before, 0.987, before]
        project.sensor("heat").enter_lab(project.sensor("heat").labs()[-1].value, plant.now - 9)
    with closing(plant.resume()) as project:
        plant.feed(project, 12)
        for name in NAMES:
            assert_predictable(project, name)


@pytest.mark.parametrize("change", ["corrected", "withdrawn", "withdrawn and accepted"])
def test_a_result_that_is_changed_before_it_is_due_enters_the_others_as_changed(plant, change):
    with closing(plant.go_live()) as project:
        plant.feed(project, 12)
        sensor = project.sensor("lab")
        while (waiting := sensor.labs()[-1]).arrived <= plant.now:
            plant.feed(project)
        expected = waiting.value
        if change == "corrected":
            sensor.enter_lab(expected := 1.01 * waiting.value, waiting.drawn)
        else:
            sensor.withdraw_lab(waiting.id)
            if change == "withdrawn":
                expected = sensor.labs()[-2].value
            else:
                sensor.judge_lab(waiting.id, accept=True)
        while plant.now < waiting.arrived:
            plant.feed(project)
        record = project.sensor("ash").record()
        assert record.values[-1, [tag.name for tag in record.plant.tags].index("lab")] == expected
        assert_predictable(project, "ash")


def test_what_was_learned_on_starting_is_saved_before_the_first_step(plant):
    def saved(project):
        return [project.file.quality(name).checkpoint().rows for name in NAMES]

    with closing(plant.go_live()) as project:
        assert saved(project) == [plant.rows] * 3
        plant.feed(project, 5)
    alter(plant.saved, "DELETE FROM checkpoints")
    with closing(plant.resume()) as project:
        assert saved(project) == [plant.rows] * 3
        plant.feed(project, 12)
        assert_as_from_file(project, plant, READING, -np.inf)


def test_limits_alarms_and_log_lines_belong_to_one_quality(plant):
    with closing(plant.go_live()) as project:
        project.author = "Night shift"
        project.sensor("ash").set_specs([Spec(high=-1.0)])
        plant.feed(project, 12)
        assert [s.alarms[0].active for s in project.step().qualities] == [False, True, False]
        assert (project.log()[0].author, project.log()[0].quality) == ("Night shift", "ash")
        with pytest.raises(InputError, match="no quality"):
            project.sensor("sulphur")


def test_a_quality_that_fails_leaves_the_others_running_and_recovers(plant, monkeypatch, caplog):
    take = LearnedSensor.take

    def broken(self, feed):
        return 1 / 0 if self.plant.target == "ash" else take(self, feed)

    with closing(plant.go_live()) as project:
        plant.feed(project, 4)
        with monkeypatch.context() as patch:
            patch.setattr(LearnedSensor, "take", broken)
            for _ in range(3):
                plant.feed(project, 2)
            lab, ash, heat = settled(project).qualities
        assert (ash.status, ash.off_spec, bad_alarm(ash).active) == (Status.BAD, None, True)
        assert "ZeroDivisionError" in ash.reason and "Traceback" in caplog.text
        assert lab.trend.estimates.time[-1] == heat.trend.estimates.time[-1] == plant.now
        assert not (lab.failure or heat.failure or bad_alarm(heat).active)
        plant.now += STEP
        missed = step_until(project, lambda s: not s.failure, "ash").fresh
        np.testing.assert_array_equal(missed.time, plant.time[164:170])
        plant.feed(project, 12)
        assert not bad_alarm(project.step().quality("ash")).active
        assert_predictable(project, "ash")


def test_a_quality_with_too_few_results_starts_once_it_has_enough(tmp_path):
    plant = ThreeQualities(tmp_path, heat_from=165)
    with closing(plant.go_live()) as project:
        plant.feed(project, 2)
        heat = settled(project).quality("heat")
        assert (heat.status, bad_alarm(heat).active) == (Status.BAD, True)
        assert "Too few lab results" in heat.reason
        with pytest.raises(InputError, match="Too few"):
            project.sensor("heat").moment()
    with closing(plant.resume()) as project:
        plant.feed(project, 40)
        step_until(project, lambda s: not s.failure, "heat")
        plant.feed(project, 12)
        assert project.sensor("heat").shown().estimates.time[-1] == plant.now
        assert_predictable(project, "heat")


def test_going_live_is_refused_if_no_quality_can_learn(plant):
    with pytest.raises(InputError, match="Too few"):
        plant.go_live(train=3)
    assert not plant.saved.exists()


def changed_while_running(plant, project, change):
    """Make the change, and give the time from which the relearned models have estimated."""
    plant.feed(project, 12)
    past = [project.sensor(name).shown().estimates for name in NAMES]
    change()
    plant.feed(project, 2)
    assert not any(quality.failure for quality in settled(project).qualities)
    since = plant.now + 1
    plant.feed(project, 12)
    for name, old in zip(NAMES, past, strict=True):
        shown = project.sensor(name).shown().estimates
        np.testing.assert_array_equal(shown.estimate[: len(old)], old.estimate)
        np.testing.assert_array_equal(shown.time[len(old) :], plant.time[172:186])
    return since


def test_a_new_tag_is_learned_with_its_past(plant):
    last = read(plant.path, READING).data.tags.tags[-1].name
    with closing(plant.go_live(replace(READING, ignore=(last,)))) as project:
        for name in ("ash", project.tags.tags[0].name.upper()):
            with pytest.raises(InputError, match="already"):
                project.add_tag(Tag(name))
        with pytest.raises(InputError, match="Nothing"):
            project.add_tag_from_file("Nothing")
        since = changed_while_running(plant, project, lambda: project.add_tag_from_file(last))
    with closing(plant.resume()) as project:
        plant.feed(project, 4)
        assert project.tag_range(last, -np.inf, np.inf)[0].tolist() == plant.time[:190].tolist()
        assert_as_from_file(project, plant, READING, since)


@pytest.mark.parametrize("stamp", ["drawn", "reported"])
def test_a_changed_lab_delay_holds_for_past_results_too(plant, stamp):
    reading = replace(READING, lab_stamp=stamp)
    with closing(plant.go_live(reading)) as project:
        since = changed_while_running(plant, project, lambda: project.set_lab_delay(3 * 3600.0))
    with closing(plant.resume()) as project:
        plant.feed(project, 4)
        expected = read(plant.path, reading.with_lab_delay("lab", "3h")).data.labs["lab"]
        labs = project.data().labs["lab"]
        np.testing.assert_array_equal(
            [labs.drawn, labs.arrived], [expected.drawn, expected.arrived]
        )
        assert [quality.plant.delay for quality in project.step().qualities] == [10800, 3600, 7200]
        for name in NAMES:
            assert_predictable(project, name, since)


def test_a_longer_history_is_put_in_front(plant, tmp_path):
    short = tmp_path / "short.csv"
    short.write_text("".join([plant.lines[0], *plant.lines[61:161]]), encoding="utf-8")
    with closing(plant.go_live(path=short)) as project:
        since = changed_while_running(plant, project, lambda: project.add_history(str(plant.path)))
        with pytest.raises(InputError, match="no rows before"):
            project.add_history(str(plant.path))
    with closing(plant.resume()) as project:
        plant.feed(project, 4)
        assert_as_from_file(project, plant, READING, since)


def test_a_new_tag_takes_its_past_from_an_export_but_must_be_in_the_followed_file(plant, tmp_path):
    tags = read(plant.path, READING).data.tags.tags
    name, export = tags[0].name, tmp_path / "export.csv"
    export.write_text("".join(",".join(line.split(",")[:2]) + "\n" for line in plant.lines[:161]))
    expected = read(plant.path, READING).data.values[:, 0]
    with closing(plant.go_live(replace(READING, ignore=(name,)))) as project:
        plant.path.write_text("".join([plant.lines[0], *plant.lines[150:161]]))  # begun anew
        with pytest.raises(InputError, match="Elsewhere"):
            project.add_tag(Tag("Elsewhere"), past=(plant.time, plant.time))
        project.add_tag_from_file(name, str(export))
        np.testing.assert_array_equal(project.tag_range(name, -np.inf, np.inf)[1], expected)


def test_a_model_that_cannot_learn_the_changed_data_goes_on_as_it_was(plant):
    with closing(plant.go_live()) as project:
        project.set_lab_delay(30 * 86400.0, "ash")
        ash = settled(project).quality("ash")
        assert not ash.failure and "runs as before" in ash.notices[0]
        project.set_lab_delay(3600.0, "ash")
        assert settled(project).quality("ash").notices == ()


def test_a_quality_without_any_result_takes_typed_ones(plant):
    data = read(plant.path, READING).data
    data = replace(data, labs={**data.labs, "heat": Labs()})
    qualities = tuple(QualitySetup(name, Settings(model="pls")) for name in NAMES)
    setup = ProjectSetup(READING, qualities, Connection(Replay(str(plant.path), 1e-9)))
    with closing(LiveProject.create(None, data, setup)) as project:
        heat = project.sensor("heat")
        for count, drawn in enumerate(plant.time[10:100:10]):
            assert count or heat.question_lab(5.0, drawn) is None
            heat.enter_lab(5.0 + count, drawn)
        assert len(project.step().quality("heat").results) == 9
        assert settled(project).quality("heat").failure  # they arrived after the newest row


def test_a_server_s_stamps_stay_the_report_times_when_the_lab_delay_changes(plant, monkeypatch):
    data = read(plant.path, READING).data
    monkeypatch.setattr(
        wiring, "open_source", lambda _, known, *a, **k: ReplaySource(known, known, 1)
    )
    qualities = tuple(QualitySetup(name, Settings(model="last-lab")) for name in NAMES)
    setup = ProjectSetup(READING, qualities, Connection(OpcUa("opc.tcp://127.0.0.1:1")))
    with closing(LiveProject.create(None, data, setup, origin="source")) as project:
        project.set_lab_delay(600.0)
        labs = project.data().labs["lab"]
    stamps = data.labs["lab"].arrived
    np.testing.assert_array_equal([labs.arrived, labs.drawn], [stamps, stamps - 600])


def test_a_saved_study_goes_live_in_its_own_file(plant):
    data = read(plant.path, READING).data
    setup = ProjectSetup(READING, tuple(QualitySetup(n, Settings(model="pls")) for n in NAMES))
    save_study(plant.saved, SavedStudy(setup, str(plant.path)))
    with pytest.raises(InputError, match="not gone live"):
        plant.resume()
    wired = replace(setup, connection=Connection(Replay(str(plant.path), 1e9)))
    with pytest.raises(InputError, match="already exists"):
        LiveProject.create(plant.saved, data, wired)
    LiveProject.create(plant.saved, data, wired, in_study=True).close()
    with closing(plant.resume()) as project:
        step_until(project, lambda s: s.now == plant.now)
        assert_as_from_file(project, plant, READING, -np.inf)


def test_live_equals_predict_through_random_entries_and_restarts(plant, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.labs.RECENT_LABS", 12)
    monkeypatch.setattr("tuyere.engine.plant.models.CHECKPOINT_EVENTS", 6)
    monkeypatch.setattr("tuyere.engine.plant.live_project.CLOSING_TIME", 0.0)  # as after a kill
    rng, project = np.random.default_rng(0), plant.go_live()
    for _ in range(30):
        plant.feed(project, rng.integers(1, 7))
        name = NAMES[rng.integers(3)]
        sensor, labs = project.sensor(name), project.step().quality(name).labs
        lab, drawn = labs[-rng.integers(1, 5)], plant.now - rng.integers(0, 8 * STEP)
        match rng.integers(6):
            case 0:
                sensor.enter_lab(1.02 * lab.value, drawn)
            case 1:
                sensor.correct_lab(lab.id, 0.98 * lab.value, rng.choice([lab.drawn, drawn]))
            case 2:
                sensor.withdraw_lab(lab.id)
            case 3:
                sensor.judge_lab(int(rng.integers(1, lab.id)), bool(rng.integers(2)))
        if rng.random() < 0.3:
            project.close()
            project = plant.resume()
    with closing(project):
        for name in NAMES:
            assert_predictable(project, name)
