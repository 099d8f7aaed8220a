import shutil
from contextlib import closing
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from support.live import (
    READING,
    STEP,
    GrowingFile,
    alter,
    assert_predictable,
    assert_same,
    go_live,
    small_record,
    step_until,
)
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Labs, PlantData
from tuyere.engine.plant import live_sensor, wiring
from tuyere.engine.plant.initial_setup import first_setup
from tuyere.engine.plant.sources.replay import ReplaySource
from tuyere.engine.project.config.alarms import AlarmState, AlarmType
from tuyere.engine.project.config.connection import Connection, CsvOutput, FollowFile, OpcUa, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.records import read_record
from tuyere.engine.sensor.forecast.explain import what_if, why
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Running, Settings


@pytest.fixture
def plant(tmp_path):
    return GrowingFile(tmp_path, small_record(), rows=160)


@pytest.fixture
def session(plant):
    with closing(plant.go_live()) as session:
        plant.feed(session, 12)
        yield session


def state(snapshot, kind):
    return next(alarm.state for alarm in snapshot.alarms if alarm.kind is kind)


def typed_in(snapshot):
    return [lab for lab in snapshot.labs if lab.origin == "form"]


def test_live_equals_predict_across_refits_and_a_restart(tmp_path):
    plant = GrowingFile(tmp_path, small_record(labs=90), rows=120)
    rng, parts = np.random.default_rng(0), []
    with closing(plant.go_live(model="auto")) as session:
        history = session.sensor().setup.settings.train
        while plant.rows < 280:
            parts.append(plant.feed(session, rng.integers(1, 6)).fresh)
    plant.append(30)
    with closing(plant.resume()) as session:
        while plant.rows < len(plant.time):
            parts.append(plant.feed(session, rng.integers(1, 6)).fresh)
        shown = session.sensor().shown(plant.time[120]).estimates
    record = read_record(plant.path, READING)
    offline = predict(record, Settings(train=history))
    assert parts[0].tags != parts[-1].tags, "no refit took place"
    np.testing.assert_array_equal(shown.time, plant.time[120:])
    assert_same(Estimates.join(parts), offline, record.labs.value.std())
    assert_same(shown, offline, record.labs.value.std())


def test_typed_corrected_and_withdrawn_results_replay_the_same_after_a_restart(plant):
    with closing(plant.go_live()) as session:
        usual = plant.feed(session, 12).last_lab.value
        first, second = plant.now - 100, plant.now - 5.5 * STEP
        session.sensor().enter_lab(1.1 * usual, first)
        settings = session.sensor().setup.settings
        session.sensor().correct_lab(typed_in(plant.feed(session, 3))[0].id, 0.9 * usual, first)
        session.sensor().enter_lab(usual, second)
        session.sensor().withdraw_lab(typed_in(plant.feed(session, 3))[0].id)
    with closing(plant.resume()) as session:
        typed = [lab for lab in plant.feed(session, 12).labs if lab.origin == "form"]
        assert [(lab.drawn, lab.value, lab.withdrawn) for lab in typed] == [
            (second, usual, True),
            (first, 0.9 * usual, False),
        ]
        assert [lab.accepted for lab in typed] == [False, True]
        assert (typed[1].corrected_from, session.sensor().setup.settings) == (1.1 * usual, settings)
        assert_predictable(session)


def test_a_sample_drawn_after_the_last_row_hides_no_row_after_a_restart(plant):
    with closing(plant.go_live()) as session:
        plant.feed(session, 12)
        plant.now += 2.5 * STEP
        session.step()
        session.sensor().enter_lab(0.45, plant.now)
    with closing(plant.resume()) as session:
        assert len(plant.feed(session, 8).fresh) == 8
        assert_predictable(session)


def test_a_history_whose_last_result_lies_after_its_last_row_hides_no_row(plant):
    record = read_record(plant.path, READING)
    record.labs.drawn[-1] = record.labs.arrived[-1] = plant.now + 2.5 * STEP
    settings = Settings(model="pls", train=len(record.labs), reading=READING)
    source = Connection(FollowFile(str(plant.path)))
    with closing(go_live(None, record, settings, source)) as session:
        assert len(plant.feed(session, 8).fresh) == 8


def test_a_result_typed_before_the_first_live_row_does_not_join_the_history(tmp_path):
    plant = GrowingFile(tmp_path, small_record(), rows=159)
    with closing(plant.go_live()) as session:
        assert session.sensor().setup.history_end == plant.now
        session.sensor().enter_lab(0.45, plant.now - 2.5 * STEP)
        plant.feed(session, 8)
        assert_predictable(session)


def test_a_typed_result_moves_later_estimates_only(plant, session):
    before = session.sensor().shown().estimates
    value, drawn = float(before.upper50[-1]), plant.now
    session.sensor().enter_lab(value, drawn)
    plant.feed(session)
    after = session.sensor().shown().estimates
    np.testing.assert_array_equal(after.estimate[:-1], before.estimate)

    record = read_record(plant.path, READING)
    labs = record.labs[record.labs.drawn < drawn]

    def told(result):
        more = Labs(*np.c_[[labs.drawn, labs.arrived, labs.value], [drawn, drawn + 1, result]])
        return predict(replace(record, labs=more), session.sensor().setup.settings).estimate[-1]

    assert after.estimate[-1] == pytest.approx(told(value), abs=1e-8)
    assert after.estimate[-1] > told(before.lower50[-1])


def test_a_result_arrives_at_its_report_time_or_when_first_seen(plant, tmp_path):
    record = read_record(plant.path, READING)
    sheet, clock = tmp_path / "lab.csv", record.plant.clock
    sheet.write_text("time,lab\n")
    with closing(plant.go_live(connection=Connection(None, lab_file=str(sheet)))) as session:
        plant.feed(session, 12)
        late, early = plant.now - 7.5 * STEP, plant.now - 0.5 * STEP
        stamps = clock.iso(np.array([late, early]))
        sheet.write_text(f"time,lab\n{stamps[0]},0.51\n{stamps[1]},0.52\n")
        step_until(session, lambda s: late in [lab.drawn for lab in s.labs])
        seen_after = plant.now
        arrived = {lab.drawn: lab.arrived for lab in plant.feed(session, 2).labs}
        assert seen_after < arrived[late] <= seen_after + STEP
        assert arrived[early] == early + 3600
        sheet.write_text(f"time,lab\n{stamps[0]},0.41\n{stamps[1]},0.52\n")
        labs = step_until(session, lambda s: 0.41 in [lab.value for lab in s.labs]).labs
        corrected = [(lab.value, lab.corrected_from) for lab in labs if lab.drawn == late]
        assert corrected == [(0.41, 0.51)]
        plant.feed(session, 8)
        assert_predictable(session)


def test_the_form_questions_what_is_implausible_and_refuses_what_is_impossible(plant, session):
    snapshot = session.step().quality()
    usual, last = round(float(snapshot.trend.estimates.estimate[-1]), 2), snapshot.last_lab
    drawn = plant.now - 1
    assert session.sensor().question_lab(usual, drawn) is None
    assert f"Did you mean {usual:g}?" in session.sensor().question_lab(10 * usual, drawn)
    assert "unusual" in session.sensor().question_lab(10 * usual, plant.time[5] + 1)
    assert "negative" in session.sensor().question_lab(-usual, drawn)
    assert session.sensor().twin_lab(last.value + 1e-3, last.drawn).id == last.id
    assert session.sensor().twin_lab(last.value + 1e-3, last.drawn, correcting=last.id) is None
    for value, time, words in [
        (1, drawn + 86400, "future"),
        (1, 0, "before"),
        (np.nan, 0, "number"),
    ]:
        with pytest.raises(InputError, match=words):
            session.sensor().enter_lab(value, time)
    with pytest.raises(InputError, match="no lab result"):
        session.sensor().correct_lab(7777, usual, drawn)
    assert session.step().quality().labs == snapshot.labs


def test_a_result_entered_twice_counts_once_and_can_be_reinstated(plant, session):
    for act in (session.sensor().enter_lab, session.sensor().enter_lab):
        act(0.5, plant.now - 1)
    session.sensor().withdraw_lab(typed_in(session.step().quality())[0].id)
    session.sensor().enter_lab(0.5, plant.now - 1)
    [typed] = [lab for lab in plant.feed(session, 2).labs if lab.origin == "form"]
    assert (typed.accepted, typed.withdrawn) == (True, False)


def test_stale_data_is_bad_with_its_age_on_the_outputs_too(plant, tmp_path):
    output = tmp_path / "out.csv"
    wired = Connection(None, csv=CsvOutput(str(output)))
    with closing(plant.go_live([Spec(high=0.6)], wired)) as session:
        good = plant.feed(session, 12)
        assert (good.status != Status.BAD, good.age) == (True, 0)
        plant.now += 4 * STEP
        stale = session.step().quality()
        assert (stale.status, stale.age, stale.off_spec) == (Status.BAD, 4 * STEP, None)
        assert "No data since" in stale.reason
        step_until(session, lambda _: output.exists() and ",Bad,No data" in output.read_text())
        plant.now += 10
        assert state(session.step().quality(), AlarmType.STALE) is AlarmState.UNACKNOWLEDGED
    with closing(plant.resume()) as session:
        assert session.step().quality().age == 4 * STEP + 10
        back = plant.feed(session, 4)
        assert (back.stale, state(back, AlarmType.STALE)) == ("", AlarmState.RETURNED)


@pytest.mark.parametrize(("zone", "stale"), [("Asia/Tokyo", False), ("Pacific/Auckland", True)])
def test_rows_that_come_with_old_stamps_are_stale(plant, zone, stale):
    with closing(plant.go_live(connection=Connection(None, zone=zone))) as session:
        plant.append(4)
        plant.now -= 9 * 3600  # the real time, in UTC, of a plant in Japan
        assert bool(step_until(session, lambda s: len(s.trend) > 3).stale) is stale


def test_a_history_in_wall_time_joins_a_server_in_utc():
    record = small_record()
    shift = pd.Timestamp("2024-03-28").timestamp() - record.time[0]  # over a change of the clocks
    labs = replace(
        record.labs, drawn=record.labs.drawn + shift, arrived=record.labs.arrived + shift
    )
    record = replace(record, time=record.time + shift, labs=labs)
    server = Connection(OpcUa("opc.tcp://127.0.0.1:1"), zone="Europe/Berlin")
    ends = (record.time[0], record.time[-1])
    setup = ProjectSetup(READING, (QualitySetup(record.plant.target, Settings(excluded=(ends,))),))
    moved, setup = first_setup(PlantData.of(record), setup, server, 0.0)
    expected = [
        pd.Timestamp(end, unit="s")
        .to_pydatetime()
        .replace(tzinfo=ZoneInfo(server.zone))
        .timestamp()
        for end in ends
    ]
    assert (
        [moved.time[0], moved.time[-1]] == list(setup.qualities[0].settings.excluded[0]) == expected
    )
    assert expected[1] - expected[0] == ends[1] - ends[0] - 3600


def test_alarms_and_shelving_outlast_a_restart(plant):
    with closing(plant.go_live([Spec(high=-1.0)])) as session:
        assert state(plant.feed(session, 12), AlarmType.OFF_SPEC) is AlarmState.UNACKNOWLEDGED
        session.sensor().alarms.acknowledge(AlarmType.OFF_SPEC)
        session.sensor().alarms.shelve(AlarmType.DRIFT, 2 * STEP)
    with closing(plant.resume()) as session:
        snapshot = plant.feed(session)
        assert state(snapshot, AlarmType.OFF_SPEC) is AlarmState.ACKNOWLEDGED
        assert state(snapshot, AlarmType.DRIFT) is AlarmState.SHELVED
        assert state(plant.feed(session), AlarmType.DRIFT) is AlarmState.NORMAL


def test_a_shutdown_suspends_alarms_through_a_gap_in_its_tag(tmp_path):
    record = small_record()
    record.values[170:180, 0], record.values[174:176, 0] = 0.0, np.nan
    plant = GrowingFile(tmp_path, record, rows=160)
    running = Running(record.plant.tags[0].name.upper(), 1.0)
    with closing(plant.go_live([Spec(high=-1.0)], running=running)) as session:
        assert plant.feed(session, 10).alarms[0].active
        for _ in range(10):
            stopped = plant.feed(session)
            assert not (stopped.running or stopped.advice or any(a.active for a in stopped.alarms))
        assert plant.feed(session, 8).alarms[0].active


@pytest.mark.parametrize("code", [-3.4e38, -1e30])
def test_an_overflow_code_in_the_running_tag_is_no_shutdown(tmp_path, code):
    record = small_record()
    record.values[165:170, 0] = code
    plant = GrowingFile(tmp_path, record, rows=160)
    with closing(plant.go_live(running=Running(record.plant.tags[0].name, 1.0))) as session:
        assert plant.feed(session, 8).running
    with closing(plant.resume()) as session:
        assert session.step().quality().running


def test_a_source_that_dies_during_a_shutdown_raises_the_alarm(tmp_path):
    record = small_record()
    record.values[165:, 0] = 0.0
    plant = GrowingFile(tmp_path, record, rows=160)
    with closing(plant.go_live(running=Running(record.plant.tags[0].name, 1.0))) as session:
        assert state(plant.feed(session, 8), AlarmType.STALE) is AlarmState.NORMAL
        for wait in (4 * STEP, 10):
            plant.now += wait
            dead = session.step().quality()
        assert (dead.running, state(dead, AlarmType.STALE)) == (False, AlarmState.UNACKNOWLEDGED)


def test_a_typed_password_is_kept_for_its_own_source_only(plant, session, monkeypatch):
    given, open_source = [], wiring.open_source

    def noting(connection, record, reading, password, **more):
        given.append(password)
        if connection.source != old.source:
            raise InputError("No such source.")
        return open_source(connection, record, reading, password, **more)

    old = session.setup.connection
    monkeypatch.setattr(wiring, "open_source", noting)
    session.reconnect(old, "secret")
    with pytest.raises(InputError):
        session.reconnect(replace(old, source=FollowFile("other.csv")))
    session.reconnect(replace(old, zone="Asia/Tokyo"))
    assert given == ["secret", None, "secret", "secret"]


@pytest.mark.parametrize("how", ["copied", "on another computer", "from an earlier version"])
def test_a_copy_writes_no_output_until_it_is_confirmed(plant, tmp_path, monkeypatch, how):
    output = tmp_path / "out.csv"
    with closing(plant.go_live(connection=Connection(None, csv=CsvOutput(str(output))))) as session:
        plant.feed(session, 4)
    with closing(plant.resume()) as session:
        assert not session.step().quality().outputs_held
    if how == "copied":
        plant.saved = shutil.copyfile(plant.saved, tmp_path / "copy.tuyere")
    elif how == "on another computer":
        monkeypatch.setattr("platform.node", lambda: "elsewhere")
    else:
        alter(plant.saved, "DELETE FROM documents WHERE name = 'place'")
    before = output.read_bytes()
    with closing(plant.resume()) as session:
        session.reconnect(session.setup.connection, "a password confirms nothing")
        assert "outputs are off" in plant.feed(session, 4).outputs_held
    assert output.read_bytes() == before
    with closing(plant.resume()) as session:
        session.confirm_outputs()
        assert not plant.feed(session).outputs_held
    assert session.sensor().plant.clock.iso(np.array([plant.now]))[0] in output.read_text()
    with closing(plant.resume()) as session:
        assert not session.step().quality().outputs_held


def test_outputs_chosen_anew_in_a_copy_are_on(plant, tmp_path):
    plant.go_live(connection=Connection(None, csv=CsvOutput(str(tmp_path / "out.csv")))).close()
    plant.saved = shutil.copyfile(plant.saved, tmp_path / "copy.tuyere")
    with closing(plant.resume()) as session:
        session.reconnect(replace(session.setup.connection, csv=CsvOutput(str(tmp_path / "b.csv"))))
        assert not plant.feed(session).outputs_held
    with closing(plant.resume()) as session:
        assert not session.step().quality().outputs_held
    assert (tmp_path / "b.csv").exists()


def test_exports_and_outputs_have_the_results_as_they_stand(plant, session):
    shown, between, on_row = (
        session.sensor().shown().estimates,
        plant.now - 2.5 * STEP,
        plant.now - 2 * STEP,
    )
    from_source = session.step().quality().last_lab
    session.sensor().enter_lab(0.41, between)
    session.sensor().enter_lab(0.42, on_row)
    session.sensor().enter_lab(0.43, on_row, repeat=True)
    session.sensor().withdraw_lab(from_source.id)
    told = session.step().quality().results
    assert session.step().quality().results is None
    np.testing.assert_array_equal(told.time, [from_source.drawn, between, on_row, on_row])
    np.testing.assert_array_equal(told.lab, [np.nan, 0.41, 0.42, 0.43])
    np.testing.assert_array_equal(told.estimate[1:], shown.estimate[[-4, -3, -3]])
    rows = session.sensor().estimates(-np.inf)
    np.testing.assert_array_equal(rows.time, np.sort([*shown.time, between, on_row]))
    standing = [lab for lab in session.sensor().labs() if not lab.withdrawn]
    expected = [(lab.drawn, lab.value) for lab in standing if lab.drawn >= shown.time[0]]
    assert rows.lab[rows.time == on_row].tolist() == [0.42, 0.43]
    assert [(t, x) for t, x in zip(rows.time, rows.lab, strict=True) if x == x] == expected
    cut = between - 1
    parts = Estimates.join(
        [session.sensor().estimates(-np.inf, cut), session.sensor().estimates(cut)]
    )
    np.testing.assert_array_equal([parts.estimate, parts.lab], [rows.estimate, rows.lab])
    assert plant.feed(session, 8).results is None, "results on their rows are in `fresh`"
    session.sensor().correct_lab(typed_in(session.step().quality())[0].id, 0.41, between + 60)
    moved = session.step().quality().results
    np.testing.assert_array_equal(
        [moved.time, moved.lab], [[between, between + 60], [np.nan, 0.41]]
    )


def test_a_result_drawn_while_data_was_stale_gets_no_estimate(plant, session):
    plant.now += 9 * STEP
    session.step()
    session.sensor().enter_lab(0.41, plant.now)
    last = session.sensor().estimates(-np.inf)[-1:]
    assert (last.lab[0], last.status[0], np.isnan(last.estimate[0])) == (0.41, Status.BAD, True)


def test_apply_changes_later_estimates_and_is_logged(plant, session):
    past = session.sensor().shown().estimates
    session.sensor().apply(replace(session.sensor().setup.settings, model="last-lab"))
    session.sensor().enter_lab(0.5, plant.now - 1)
    plant.feed(session, 2)
    step_until(session, lambda s: s.applying is None)
    fresh = plant.feed(session, 8).fresh
    assert_same(
        fresh, predict(session.sensor().record(), session.sensor().settings_for_record()), 0.1
    )
    np.testing.assert_array_equal(
        session.sensor().shown(end=past.time[-1]).estimates.estimate, past.estimate
    )
    assert session.log()[0].text == "Applied settings as version 2: model from pls to last-lab"


def test_settings_that_cannot_be_applied_leave_the_old_ones_running(plant, session):
    settings = session.sensor().setup.settings
    with pytest.raises(InputError, match="model only"):
        session.sensor().apply(replace(settings, reading=replace(READING, lab_delay="5h")))
    session.sensor().apply(replace(settings, excluded=((0.0, 1e12),)))
    snapshot = step_until(session, lambda s: s.applying is None)
    assert "not applied" in snapshot.notices[0]
    assert (session.sensor().setup.settings, len(plant.feed(session).fresh)) == (settings, 1)


def test_new_limits_hold_from_the_next_row_and_are_logged_with_the_login(
    plant, session, monkeypatch
):
    monkeypatch.setenv("LOGNAME", "shift-b")
    session.sensor().set_specs([Spec(0.3, 0.5, 0.7)])
    entry, changed_at = session.log()[0], plant.now
    np.testing.assert_array_equal(plant.feed(session).trend.high[-2:], [np.nan, 0.7])
    assert (entry.at, entry.author) == (changed_at, "shift-b")
    assert entry.text == "Changed the limits from none to (low 0.3, target 0.5, high 0.7)"


def test_an_output_may_not_be_an_input(plant, session):
    for path in (plant.path, plant.saved):
        with pytest.raises(InputError, match="is an input"):
            session.reconnect(replace(session.setup.connection, csv=CsvOutput(str(path))))
    assert len(plant.feed(session).fresh) == 1


def test_the_snapshot_keeps_recent_rows_and_the_file_keeps_all(plant, session, monkeypatch):
    monkeypatch.setattr(live_sensor, "RECENT_ROWS", 5)
    snapshot = plant.feed(session, 40)
    assert session.step().quality().trend is snapshot.trend
    np.testing.assert_array_equal(snapshot.trend.estimates.time, plant.time[207:212])
    assert len(session.sensor().shown(plant.time[160])) == 52


def test_a_move_is_explained_and_a_tag_can_be_tried(plant, session):
    shown = session.step().quality().trend.estimates
    change = why(session.sensor().moment(shown.time[-4]), session.sensor().moment())
    assert change.total == pytest.approx(shown.estimate[-1] - shown.estimate[-4])
    name = session.sensor().plant.tags[0].name
    assert what_if(session.sensor().moment(), {name: 1e6}).outside == (name,)


def test_live_equals_predict_through_a_grade_that_the_history_never_had():
    record = small_record()
    grade = np.where(np.arange(len(record.time)) < 200, "A", "B").astype(object)
    record = replace(record, grade=grade)
    source, settings = Connection(Replay("demo:furnace")), Settings(model="pls", train=40)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            wiring,
            "open_source",
            lambda _, known, *a, **k: ReplaySource(PlantData.of(record), known, 1e5),
        )
        with closing(go_live(None, record, settings, source)) as session:
            step_until(session, lambda s: s.now == record.time[-1])
            assert_predictable(session)
