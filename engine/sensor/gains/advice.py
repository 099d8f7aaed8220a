"""The least move of the handles that is likely to reach a goal, or to stay within the limits.

Nothing here, or anywhere in Tuyere, makes the move.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.gains.disturbance import Disturbance
from tuyere.engine.sensor.gains.handles import Handle, check_handles
from tuyere.engine.sensor.gains.model import RECENT_RESULTS, SCORE_95, GainModel
from tuyere.engine.sensor.gains.results import MoveAdvice, figure
from tuyere.engine.sensor.gains.search import outliers
from tuyere.engine.sensor.gains.traces import TagTraces, step_shape, usable_results

Limits = tuple[float | None, float | None]

WORTHWHILE, NEAR_BEST = 0.03, 0.005
"""A move is advised if it can lower the chance of a result outside the limits by the first, and
goes as far as brings that chance within the second of the lowest. The gap prevents fidgeting."""
AT_GOAL = 0.25
"""No move is needed within this many deviations of a lab result from the goal."""
_PATH_POINTS = 400  # along each handle's move
_CURVE_POINTS = 49


class _CannotAdviseError(Exception):
    """Its message completes "Cannot advise, because"."""


@dataclass(frozen=True)
class _Lever:
    """A handle that can be advised on: its term's place, how far it may go, and its price.

    `reach` is the least and greatest change within its range, and `step` the largest at a time.
    `price` is the cost of moving the quality by one unit, if the gain is at its weakest.
    """

    place: int
    sign: float
    reach: tuple[float, float]
    step: float
    price: float


class _Outlook:
    """The model's view from the last row: where the quality is, and where it would settle."""

    def __init__(self, model: GainModel, recent: Record, now: Estimates, settles: float) -> None:
        self._model, time = model, float(recent.time[-1])
        labs = usable_results(recent, model.settings, RECENT_RESULTS)
        doubted = np.isin(labs.drawn, [review.drawn for review in now.rejected()])
        labs = labs[~doubted & (labs.drawn >= time - RECENT_RESULTS * model.interval)]
        if not len(labs):
            raise _CannotAdviseError("there is no recent lab result")
        traces = TagTraces(recent, time - model.memory, model.step)
        for term in model.terms:
            traces.series(term.tag, term.span.sane)
        self.present = np.array([traces.present(t.tag, t.span.sane) for t in model.terms])
        acted = model.columns([term.acted(traces, np.r_[labs.drawn, time]) for term in model.terms])
        unexplained = model.scale.forward(labs.value) - acted[:-1] @ model.coefficients
        times = (labs.drawn - time) / model.interval
        sound = ~outliers(Disturbance(times, model.disturbance), unexplained)
        sound[-1] = True  # the sensor has judged the newest, which may begin a change of level
        disturbance = Disturbance(times[sound], model.disturbance)
        weights, self.variance_now = disturbance.ahead(0.0)
        self.now = float(acted[-1] @ model.coefficients + weights @ unexplained[sound])
        weights, self._variance = disturbance.ahead(settles / model.interval)
        self._level = float(weights @ unexplained[sound])
        self._lately = weights @ acted[:-1][sound]

    def course(self, recent: Record, ahead: Floats) -> Floats:
        """The quality at these times ahead, as earlier moves take effect and the tags stay."""
        model, time = self._model, float(recent.time[-1])
        first = max(int(recent.time.searchsorted(time - model.memory)) - 1, 0)
        later = time + np.linspace(model.step, ahead[-1] + model.step, _CURVE_POINTS)
        held = np.repeat(recent.values[-1:], len(later), axis=0)
        held[:, [term.tag for term in model.terms]] = self.present
        rows = np.r_[recent.time[first:], later], np.vstack([recent.values[first:], held])
        traces = TagTraces(replace(recent, time=rows[0], values=rows[1]), rows[0][0], model.step)
        for term in model.terms:
            traces.series(term.tag, term.span.sane)
        acted = model.columns([term.acted(traces, time + ahead) for term in model.terms])
        return model.scale.back(self._level + acted @ model.coefficients)

    def settled(self, moves: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation of a lab result, in standard units, after each row of `moves`."""
        columns = self._model.columns(list((self.present + moves).T))
        # An error in a gain counts as far as the tag is from where the latest results saw it.
        unseen = columns - self._lately
        variance = self._variance + ((unseen @ self._model.covariance) * unseen).sum(axis=1)
        return self._level + columns @ self._model.coefficients, np.sqrt(variance)


@one_blas_thread
def advise_moves(
    model: GainModel,
    recent: Record,
    now: Estimates,
    handles: Sequence[Handle],
    goal: float | None = None,
    limits: Limits = (None, None),
) -> MoveAdvice:
    """Advice for the last row of `recent`, whose estimate is the last of `now`.

    A `goal` is aimed at. Without one, the quality is kept within the `limits`.
    """
    check_handles(handles, recent.plant)
    if not np.isfinite([each for each in (goal, *limits) if each is not None]).all():
        raise InputError("The goal and the limits must be finite numbers.")
    try:
        return _advise(model, recent, now, handles, goal, limits)
    except _CannotAdviseError as cause:
        return MoveAdvice.refusal(float(recent.time[-1]), str(cause))


def _advise(
    model: GainModel,
    recent: Record,
    now: Estimates,
    handles: Sequence[Handle],
    goal: float | None,
    limits: Limits,
) -> MoveAdvice:
    if not handles:
        raise _CannotAdviseError("the engineer has named no handles")
    if goal is None and limits == (None, None):
        raise _CannotAdviseError("there is neither a goal nor a limit")
    if not len(now):
        raise _CannotAdviseError("there is no estimate yet")
    if (status := Status(now.status[-1])) is not Status.GOOD:
        raise _CannotAdviseError(f"the status is {status.label}. {now.reason[-1]}".strip())
    unusable = {h.tag: why for h in handles if (why := _unusable(model, recent, h))}
    usable = {handle.tag: handle for handle in handles if handle.tag not in unusable}
    if not usable:
        raise _CannotAdviseError("; ".join(unusable.values()))
    settles = max(term.settles for term in model.terms if term.name in usable)
    outlook = _Outlook(model, recent, now, settles)
    _check_agreement(model, outlook, now)
    levers = [
        _lever(model, at, usable[term.name], outlook.present[at])
        for at, term in enumerate(model.terms)
        if term.name in usable
    ]
    levers.sort(key=lambda lever: lever.price)
    if goal is None:
        moves, remark = _keep_within(model, outlook, levers, limits)
    else:
        moves, remark = _reach(model, outlook, levers, goal)
    remarks = [remark, *(f"Left out: {why}." for why in unusable.values())]
    return _worded(model, recent, outlook, now, moves, [each for each in remarks if each])


def _unusable(model: GainModel, recent: Record, handle: Handle) -> str:
    """Why there can be no advice on this handle, if so."""
    gain, name = model.gain(handle.tag), handle.tag
    if gain is None or not gain.known:
        return f"the gain of {name} is not known" + (f": {gain.reason}" if gain else "")
    term = next((term for term in model.terms if term.name == name), None)
    if term is None or not gain.acts:
        return f"{name} has no effect to speak of"
    if gain.low == gain.high:
        return f"{name} has only been seen at one value"
    if (handle.low is not None and handle.low >= gain.high) or (
        handle.high is not None and handle.high <= gain.low
    ):
        return f"the range allowed for {name} lies outside the range seen"
    lately = recent.values[recent.time >= recent.time[-1] - model.interval, term.tag]
    low, high = term.span.sane
    return "" if ((low <= lately) & (lately <= high)).any() else f"{name} has no recent value"


def _check_agreement(model: GainModel, outlook: _Outlook, now: Estimates) -> None:
    """The gains' own estimate of the present must be close to the sensor's band."""
    reach = np.sqrt(outlook.variance_now) * np.array([-1.0, 1.0])
    low, high = model.scale.back(outlook.now + reach)
    if high < now.lower[-1] or low > now.upper[-1]:
        raise _CannotAdviseError("the gains do not account for the present estimate")


def _lever(model: GainModel, place: int, handle: Handle, present: float) -> _Lever:
    gain = model.gain(handle.tag)
    assert gain is not None
    low = gain.low if handle.low is None else max(handle.low, gain.low)
    high = gain.high if handle.high is None else min(handle.high, gain.high)
    step = np.inf if handle.step is None else handle.step
    # From outside its range a handle may only move towards it.
    reach = min(low - present, 0.0), max(high - present, 0.0)
    cost = 1 / gain.spread if handle.cost is None else handle.cost
    price = cost / min(abs(gain.lower), abs(gain.upper))
    return _Lever(place, np.sign(gain.gain), reach, step, price)


def _path(levers: Sequence[_Lever], size: int, direction: float, stepped: bool) -> Floats:
    """Rows of ever costlier moves that push the quality one way: the cheapest handle first."""
    rows = [np.zeros((1, size))]
    for lever in levers:
        end = lever.reach[int(direction * lever.sign > 0)]
        end = float(np.clip(end, -lever.step, lever.step)) if stepped else end
        rows.append(np.repeat(rows[-1][-1:], _PATH_POINTS, axis=0))
        rows[-1][:, lever.place] = np.linspace(0, end, _PATH_POINTS)
    return np.vstack(rows)


def _reach(
    model: GainModel, outlook: _Outlook, levers: Sequence[_Lever], goal: float
) -> tuple[Floats, str]:
    """The moves that aim at the goal, and a remark."""
    none, wanted = np.zeros(len(model.terms)), float(model.scale.forward(goal))
    (unmoved,), (deviation,) = outlook.settled(none[None])
    if abs(wanted - unmoved) <= AT_GOAL * deviation:
        return none, ""
    direction = np.sign(wanted - unmoved)
    whole = outlook.settled(_path(levers, len(none), direction, stepped=False))[0]
    if (direction * (whole - wanted)).max() < 0:
        furthest = float(model.scale.back(whole[(direction * whole).argmax()]))
        raise _CannotAdviseError(
            f"{goal:g} is out of reach: within their ranges, and the range seen, the handles get "
            f"no further than {figure(furthest, 4)}"
        )
    path = _path(levers, len(none), direction, stepped=True)
    short = direction * (wanted - outlook.settled(path)[0])
    if short.min() > 0:
        return path[short.argmin()], "The largest steps allowed go only part of the way."
    at = int((short <= 0).argmax())
    share = short[at - 1] / (short[at - 1] - short[at])
    return path[at - 1] + share * (path[at] - path[at - 1]), ""


def _keep_within(
    model: GainModel, outlook: _Outlook, levers: Sequence[_Lever], limits: Limits
) -> tuple[Floats, str]:
    """The least moves that make a result outside the limits about as unlikely as it can be."""
    low = -np.inf if limits[0] is None else float(model.scale.forward(limits[0]))
    high = np.inf if limits[1] is None else float(model.scale.forward(limits[1]))
    none = np.zeros(len(model.terms))
    unmoved = float(outlook.settled(none[None])[0][0])
    path = _path(levers, len(none), 1.0 if unmoved - low < high - unmoved else -1.0, stepped=True)
    mean, deviation = outlook.settled(path)
    chance = ndtr((low - mean) / deviation) + ndtr((mean - high) / deviation)
    outside = np.maximum(low - mean, mean - high)
    if outside.min() > 0:
        if outside[0] - outside.min() < AT_GOAL * deviation[0]:
            raise _CannotAdviseError("the handles are at the ends of their ranges")
        return path[outside.argmin()], "That is as far as the handles may go, and not far enough."
    worthwhile = chance[0] - chance.min() > WORTHWHILE
    at = int((chance <= chance.min() + NEAR_BEST).argmax()) if worthwhile else 0
    without = f", against {chance[0]:.0%} without the move" if at else ""
    return path[at], f"The chance of a result outside the limits is {chance[at]:.0%}{without}."


def _worded(
    model: GainModel,
    recent: Record,
    outlook: _Outlook,
    now: Estimates,
    moves: Floats,
    remarks: list[str],
) -> MoveAdvice:
    plant, least, greatest = recent.plant, *model.settings.possible
    mean, deviation = outlook.settled(np.array([moves, 0 * moves]))
    standard = np.r_[mean, mean[0] + SCORE_95 * deviation[0] * np.array([-1, 1])]
    expected, unmoved, lower, upper = model.scale.back(standard).clip(least, greatest).tolist()
    moved = [(term, at) for at, term in enumerate(model.terms) if moves[at]]
    settles = max((term.settles for term, _ in moved), default=0.0)
    digits = int(np.clip(2 + np.log10(1 + abs(expected) / max(upper - lower, 1e-300)), 3, 9))
    outcome = f"{figure(expected, digits)} ({figure(lower, digits)} to {figure(upper, digits)})"
    advice = MoveAdvice(
        float(recent.time[-1]), "", {}, {}, expected, lower, upper, unmoved, settles
    )
    if not moved:
        words = f"No move needed. {plant.target} should settle at {outcome}."
        return replace(advice, reason=" ".join([words, *remarks]))
    steps = [
        f"{'raise' if moves[at] > 0 else 'lower'} {term.name} by {figure(abs(moves[at]))} "
        f"{plant.tags[term.tag].unit}".strip()
        for term, at in moved
    ]
    first = " and ".join(steps)
    within = f", within about {plant.clock.span(settles)}" if settles >= model.step else ""
    words = (
        f"{first[0].upper()}{first[1:]}. {plant.target} should then settle at {outcome}, "
        f"instead of {figure(unmoved, digits)}{within}."
    )
    ahead = np.linspace(0, max(1.3 * settles, model.interval), _CURVE_POINTS)
    felt = np.column_stack([step_shape(ahead, term.delay, term.lag) for term in model.terms])
    curve = model.scale.back(outlook.settled(felt * moves)[0]).clip(least, greatest)
    course = outlook.course(recent, ahead)
    course += np.linspace(now.estimate[-1] - course[0], unmoved - course[-1], len(ahead))
    return replace(
        advice,
        reason=" ".join([words, *remarks]),
        moves={term.name: float(moves[at]) for term, at in moved},
        start={term.name: float(outlook.present[at]) for term, at in moved},
        ahead=ahead,
        course=course.clip(least, greatest),
        change=curve - unmoved,
    )
