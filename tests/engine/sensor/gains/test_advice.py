"""Advised moves, tried on the plant that they were advised for."""

import copy
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.known_plant import ROW, KnownPlant
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.sensor.forecast.explain import what_if
from tuyere.engine.sensor.gains.advice import advise_moves
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.sensor.gains.followup import follow_up, is_new
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.sensor.sensor import start
from tuyere.engine.settings import Settings

BOTH = Handle("Handle"), Handle("Trim")


class Scene:
    """A plant whose handles have rested mid-range, with its gains and the sensor's last row."""

    def __init__(self):
        self.plant = plant = KnownPlant(1, labs=200, more=20, noise=0.1)
        plant.moves[plant.rows :, :2] = 0.0
        plant.run(6 * plant.every)
        self.record, self.settled = plant.record(), plant.settled({})
        self.model = estimate_gains(self.record)
        sensor, parts = start(self.record, Settings(model="qsfr", train=0.95), resume=True)
        with closing(sensor):
            self.now, self.detail = Estimates.join(list(parts))[-1:], sensor.detail()

    def advise(self, handles=BOTH, record=None, now=None, **aim):
        return advise_moves(self.model, record or self.record, now or self.now, handles, **aim)


@pytest.fixture(scope="module")
def scene():
    return Scene()


@pytest.mark.parametrize("by", [-2.0, -0.8, 0.8, 2.0])
def test_the_move_reaches_the_goal_within_the_range_seen(scene, by):
    advice = scene.advise(goal=scene.settled + by)
    assert advice.expected == pytest.approx(scene.settled + by, abs=1e-3)
    assert advice.lower < scene.plant.settled(advice.moves) < advice.upper
    made = scene.plant.settled(advice.moves) - scene.settled
    assert made == pytest.approx(advice.expected - advice.unmoved, rel=0.15)
    assert advice.change[[0, -1]] == pytest.approx([0, made], rel=0.2, abs=1e-9)
    assert advice.course[-1] == pytest.approx(advice.unmoved)
    assert (advice.course + advice.change)[-1] == pytest.approx(advice.expected, abs=0.05 * abs(by))
    for name, move in advice.moves.items():
        gain = scene.model.gain(name)
        assert gain.low - 1e-9 <= advice.start[name] + move <= gain.high + 1e-9


def test_costs_ranges_and_steps_are_kept(scene):
    goal = scene.settled + 0.8
    for cheap, dear in (("Handle", "Trim"), ("Trim", "Handle")):
        handles = Handle(cheap, cost=1), Handle(dear, cost=100)
        assert list(scene.advise(handles, goal=goal).moves) == [cheap]
    free = scene.advise([Handle("Trim")], goal=goal)
    move, present = free.moves["Trim"], free.start["Trim"]
    stepped = scene.advise([Handle("Trim", step=abs(move) / 2)], goal=goal)
    assert stepped.moves["Trim"] == pytest.approx(move / 2)
    assert "part of the way" in stepped.reason
    narrow = Handle("Trim", present - abs(move) / 2, present + abs(move) / 2, cost=1e-3)
    assert scene.advise([narrow, BOTH[0]], goal=goal).moves["Trim"] == pytest.approx(move / 2)


def test_a_handle_just_outside_its_range_can_come_back(scene):
    free = scene.advise([Handle("Trim")], goal=scene.settled + 0.8)
    side = "low" if free.moves["Trim"] > 0 else "high"
    beyond = Handle("Trim", **{side: free.start["Trim"] + 0.01 * free.moves["Trim"]})
    moves = scene.advise([beyond], goal=scene.settled + 0.8).moves
    assert moves == pytest.approx(free.moves)


def test_a_move_on_its_way_is_not_advised_again(scene):
    first = scene.advise(goal=scene.settled + 1.5)
    values = scene.record.values.copy()
    for name, move in first.moves.items():
        values[-1, ["Handle", "Trim"].index(name)] += move
    again = scene.advise(record=replace(scene.record, values=values), goal=scene.settled + 1.5)
    assert (again.moves, again.refused) == ({}, False)
    assert again.reason.startswith("No move needed")


def test_limits_get_the_least_move_that_makes_a_breach_unlikely(scene):
    assert scene.advise(limits=(scene.settled - 3, scene.settled + 3)).moves == {}
    advice = scene.advise(limits=(None, scene.settled))
    assert scene.settled - 0.6 < advice.upper < scene.settled


@pytest.mark.parametrize(
    ("handles", "by", "cause"),
    [
        ((), 1, "named no handles"),
        ((Handle("Twin A"),), 1, "moved together with 'Twin B'"),
        ((Handle("Answer"),), 1, "in answer to the quality"),
        ((Handle("Idle"),), 1, "no effect"),
        ((Handle("Trim", low=1e6),), 1, "outside the range seen"),
        (BOTH, 30, "out of reach"),
    ],
)
def test_it_says_why_it_cannot_advise(scene, handles, by, cause):
    advice = scene.advise(handles, goal=scene.settled + by)
    assert (advice.moves, advice.refused) == ({}, True)
    assert advice.reason.startswith("Cannot advise, because")
    assert cause in advice.reason


def test_no_advice_unless_the_status_is_good_and_the_gains_fit_the_present(scene):
    doubted = replace(scene.now, status=np.array([Status.UNCERTAIN]))
    assert "status is Uncertain" in scene.advise(now=doubted, goal=scene.settled + 1).reason
    apart = replace(scene.now, lower=scene.now.lower + 5, upper=scene.now.upper + 5)
    assert "do not account for" in scene.advise(now=apart, goal=scene.settled + 1).reason


def test_bad_handles_and_goals_are_refused(scene):
    for fields in ({"low": 2, "high": 1}, {"step": 0}, {"cost": -1}, {"low": np.nan}):
        with pytest.raises(InputError, match="Trim"):
            Handle("Trim", **fields)
    for handles, goal in (([Handle("Other")], 1), (2 * BOTH, 1), (BOTH, np.nan)):
        with pytest.raises(InputError):
            scene.advise(handles, goal=goal)


def test_what_if_gives_the_gains_answer_or_the_reason_why_there_is_none(scene):
    detail = scene.detail
    moved = what_if(detail, {"Trim": detail.values[1] + 2}, scene.model)
    assert moved.estimate - detail.estimate == pytest.approx(
        2 * scene.plant.gains()["Trim"], rel=0.15
    )
    assert moved.upper - moved.lower > detail.upper - detail.lower
    twin = what_if(detail, {"Twin A": detail.values[4] + 2}, scene.model)
    assert np.isnan(twin.estimate)
    assert twin.unknown == {"Twin A": "it moved together with 'Twin B'"}


@pytest.mark.parametrize(("share", "word"), [(1, "followed"), (0.5, "partly"), (0, "not followed")])
def test_the_log_tells_whether_it_was_followed_and_what_came_of_it(scene, share, word):
    advice, plant = scene.advise(goal=scene.settled + 1.5), copy.deepcopy(scene.plant)
    plant.move({name: share * move for name, move in advice.moves.items()})
    plant.run(plant.every // 2)
    assert follow_up(advice, plant.record()) is None
    plant.run(8 * plant.every)
    outcome, labs = follow_up(advice, plant.record()), plant.record().labs
    assert outcome.followed == word
    assert (
        outcome.result
        == labs.value[labs.drawn >= advice.time + advice.settles + ROW * bool(share)][0]
    )


def test_an_advice_that_repeats_the_last_is_not_new(scene):
    first, same, other = (scene.advise(goal=scene.settled + by) for by in (1.0, 1.05, -1.0))
    assert [is_new(first, None), is_new(same, first), is_new(other, first)] == [True, False, True]
