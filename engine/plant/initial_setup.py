"""Going live: the rows, setup and sensors that a project starts with, and their first saving."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock, to_utc
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import LabEvent, Origin
from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.labs import results_of
from tuyere.engine.plant.relearning import LearnedSensor, learn
from tuyere.engine.plant.sources.leaps import without_unconfirmed
from tuyere.engine.project.config.alarms import AlarmRules
from tuyere.engine.project.config.connection import Connection, OpcUa, Replay
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.config.setup import (
    ModelVersion,
    ProjectSetup,
    absolute,
    checked,
    history_among_rows,
    history_pace,
    lab_file_followed,
)
from tuyere.engine.project.store.documents import author_or_login
from tuyere.engine.project.store.journal import LabJournal, opening_events
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.trend import Trend


@dataclass(frozen=True, eq=False)
class FirstRun:
    """A quality's first journal `events`, and its sensor or what stopped that from learning.

    `estimates` are those between the history's end and going live.
    """

    events: list[LabEvent]
    outcome: LearnedSensor | Exception
    estimates: Estimates

    def close(self) -> None:
        if isinstance(self.outcome, LearnedSensor):
            self.outcome.sensor.close()


def first_setup(
    data: PlantData, setup: ProjectSetup, connection: Connection, real_time: float
) -> tuple[PlantData, ProjectSetup]:
    """The part of the data that is known at the start, and the setup to run on it."""
    clock, reading = data.tags.clock, setup.reading
    setup = replace(setup, qualities=tuple(map(setup.quality, data.names)))
    if isinstance(connection.source, OpcUa) and clock.stamped and clock.zone is None:
        data, setup = _in_zone(data, setup, connection.zone)
    lab_file = reading.lab_file and absolute(reading.lab_file)
    setup = replace(setup, reading=replace(setup.reading, lab_file=lab_file), connection=connection)
    ends = _history_ends(data, setup)
    if isinstance(connection.source, Replay):
        data = _until(data, max(ends.values()))
    else:
        data = without_unconfirmed(data, connection.zone, real_time)
    last = float(data.time[-1])
    if lab_file and lab_file_followed(connection, setup.qualities[0].settings) == lab_file:
        # Later results come from that file once their time has come, or their date is mended.
        data = _until(data, last)
    suited = []
    for own in setup.qualities:
        end, record = ends.get(own.name, last), data.record(own.name)
        end = end if isinstance(connection.source, Replay) else min(end, last)
        count = int(np.sum(record.labs.drawn <= end))  # a share would grow with the record
        settings = replace(checked(own.settings, record.plant), train=count)
        pace = history_pace(record, end)
        rules = AlarmRules.suited_to(pace, clock) if own.rules == AlarmRules() else own.rules
        suited.append(replace(own, settings=settings, rules=rules, history_end=end, version=1))
    stale_after = max(own.rules.stale_after for own in suited)
    suited = [replace(own, rules=replace(own.rules, stale_after=stale_after)) for own in suited]
    return data, replace(setup, qualities=tuple(suited), live_from=last)


def first_run(
    data: PlantData, setup: ProjectSetup, name: str, origin: Origin, progress: Progress
) -> FirstRun:
    """Learn one quality, from its results as the journal will number them."""
    own, record = setup.of(name), data.record(name)
    numbered = [replace(r, id=id) for id, r in enumerate(results_of(record.labs, origin), 1)]
    events = opening_events(numbered, own.settings.verdicts)
    record = replace(record, labs=LabJournal(events).labs)
    try:
        return FirstRun(events, *learn(record, own.settings, own.history_end, progress, None))
    except Cancelled:
        raise
    except Exception as error:  # it is shown and logged as this quality's failure
        return FirstRun(events, error, Estimates.join([]))


def write_history(
    file: ProjectFile,
    data: PlantData,
    setup: ProjectSetup,
    runs: Sequence[FirstRun],
    now: float,
    author: str,
) -> None:
    """Fill the file of a project that goes live."""
    file.put_setup(setup)
    file.confirm_place()
    file.put_data(data)
    grades = GradeLog(data.time, data.grade)
    for name, run in zip(setup.names, runs, strict=True):
        store, own, journal, shown = file.quality(name), setup.of(name), LabJournal(), run.estimates
        store.add_lab_events(journal, run.events, now, author)
        version = ModelVersion(1, own.settings, own.history_end, now, author_or_login(author))
        store.add_version(version)
        grade = np.array([grades.at(time) for time in shown.time.tolist()], dtype=object)
        store.add_trend(Trend.judge(shown, own.specs, grade), shown_at=None)
        for review in shown.reviews:
            row = np.searchsorted(shown.time, review.drawn, side="right") - 1
            estimate = float(shown.estimate[row]) if row >= 0 else None
            store.add_lab_events(journal, journal.screened(review, estimate), now, author)


def _history_ends(data: PlantData, setup: ProjectSetup) -> dict[str, float]:
    """Of each quality that has results enough. If none has, the first one's fault is raised."""
    ends, faults = {}, []
    for own in setup.qualities:
        try:
            ends[own.name] = history_among_rows(data.record(own.name), own.settings)
        except InputError as error:  # it takes all its results, and says so if they are too few
            faults.append(error)
    if not ends:
        raise faults[0]
    return ends


def _until(data: PlantData, end: float) -> PlantData:
    rows = slice(int(np.searchsorted(data.time, end, side="right")))
    return replace(
        data,
        time=data.time[rows],
        values=data.values[rows],
        labs={name: labs[labs.drawn <= end] for name, labs in data.labs.items()},
        grade=None if data.grade is None else data.grade[rows],
    )


def _in_zone(data: PlantData, setup: ProjectSetup, zone: str) -> tuple[PlantData, ProjectSetup]:
    """Wall-clock stamps as true UTC, so that they join a server's across a change of the clocks."""

    def utc(times: Any) -> Floats:
        return to_utc(np.asarray(times, dtype=float), zone)

    moved = replace(
        data,
        tags=replace(data.tags, clock=Clock(zone=zone)),
        time=np.maximum.accumulate(utc(data.time)),
        labs={
            name: replace(labs, drawn=utc(labs.drawn), arrived=utc(labs.arrived))
            for name, labs in data.labs.items()
        },
        censored={name: utc(times) for name, times in data.censored.items()},
    )
    for own in setup.qualities:
        settings = replace(
            own.settings,
            excluded=tuple((start, end) for start, end in map(utc, own.settings.excluded)),
            verdicts=tuple(
                replace(v, drawn=utc([v.drawn])[0], at=v.at and utc([v.at])[0])
                for v in own.settings.verdicts
            ),
        )
        setup = setup.with_quality(replace(own, settings=settings))
    return moved, replace(setup, reading=replace(setup.reading, zone=zone))
