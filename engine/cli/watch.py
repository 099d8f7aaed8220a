"""`tuyere watch`: run live without a window."""

import argparse
import csv
import signal
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from tuyere.engine.cli.ahead_option import add_ahead, with_ahead
from tuyere.engine.cli.data_options import add_data_options, read_options
from tuyere.engine.cli.live_options import add_confirm_outputs, outputs_held_words
from tuyere.engine.cli.model_options import (
    add_engine_options,
    add_model_choice,
    settings_by_quality,
    settings_from,
)
from tuyere.engine.cli.tag_options import names_a_tag
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.stopping import stop_requests
from tuyere.engine.project.store.database import SUFFIX, check_free
from tuyere.engine.settings import Settings

if TYPE_CHECKING:
    from tuyere.engine.plant.live_project import LiveProject
    from tuyere.engine.plant.snapshot import ProjectSnapshot

_PAUSE = 0.02  # seconds between idle steps: no delay that anyone sees, and little CPU


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a text file that is being appended to, or a saved sensor"
    )
    add_data_options(parser)
    add_model_choice(parser)
    add_engine_options(parser)
    add_ahead(parser)
    parser.add_argument(
        "--save", type=Path, metavar="S.tuyere", help="keep the sensor in this file"
    )
    parser.add_argument(
        "--lab-lines",
        action="store_true",
        help="also print a line for each lab result that is not in its own row",
    )
    add_confirm_outputs(parser)


def run(args: argparse.Namespace) -> None:
    from tuyere.engine.core.export import columns

    saved = Path(args.file).suffix.lower() == SUFFIX
    project = _resume(args) if saved else _begin(args)
    with stop_requests() as requests, closing(project):
        if args.confirm_outputs:
            project.confirm_outputs()
        forecast = any(each.settings.ahead is not None for each in project.setup.qualities)
        print(",".join(columns(len(project.setup.names) > 1, forecast)), flush=True)
        _say(f"Ready: watching {project.connection.label}. Ctrl+C stops.")
        said: set[str] = set()
        while not requests:
            snapshot = project.step()
            if snapshot.unsaved:
                raise InputError(snapshot.unsaved)
            _print_rows(snapshot, args.lab_lines, forecast)
            said = _report(snapshot, said)
            if not snapshot.has_rows:
                time.sleep(_PAUSE)
    if signal.SIGINT in requests:
        raise KeyboardInterrupt


def _print_rows(snapshot: "ProjectSnapshot", lab_lines: bool, forecast: bool) -> None:
    from tuyere.engine.core.export import (
        FORECAST_COLUMNS,
        result_cells,
        with_quality,
        write_qualities,
    )

    clock, several = snapshot.tags.clock, len(snapshot.qualities) > 1
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for quality in snapshot.qualities:
        for cells in result_cells(quality.results, clock) if quality.results else ():
            drawn, _, _, _, value, _, words = cells
            _say(f"{quality.name}: " * several + f"{words}: {value and value + ', '}drawn {drawn}")
            if lab_lines:
                blank = ("",) * len(FORECAST_COLUMNS) if forecast else ()
                writer.writerow(with_quality(cells + blank, quality.name, several))
    fresh = {quality.name: quality.fresh for quality in snapshot.qualities}
    write_qualities(fresh, clock, sys.stdout, header=False, forecast=forecast)
    sys.stdout.flush()


def _begin(args: argparse.Namespace) -> "LiveProject":
    from dataclasses import replace

    from tzlocal import get_localzone_name

    from tuyere.engine.data.follow import Follower
    from tuyere.engine.plant.live_project import LiveProject
    from tuyere.engine.project.config.connection import Connection, FollowFile
    from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup

    if args.save:
        check_free(args.save)
    options = read_options(args)
    settings_from(args, options)  # a wrong option is refused before a long read
    report = Follower(args.file, options).reading  # leaves out a half-written last line
    data, reading = report.data, report.options
    chosen = with_ahead(settings_by_quality(args, reading, data), args, data.tags.clock)
    qualities = tuple(
        QualitySetup(name, replace(settings, train=len(data.labs[name])))
        for name, settings in chosen.items()
    )
    zone = reading.zone or get_localzone_name() or "UTC"
    connection = Connection(FollowFile(args.file), reading.lab_file, zone)
    return LiveProject.create(args.save, data, ProjectSetup(reading, qualities, connection))


def _resume(args: argparse.Namespace) -> "LiveProject":
    from getpass import getpass

    from tuyere.engine.plant.live_project import LiveProject
    from tuyere.engine.plant.opcua.passwords import needs_password

    if (
        args.save
        or args.ahead
        or names_a_tag(args)
        or settings_from(args, read_options(args)) != Settings()
    ):
        raise InputError("A saved sensor has its own settings and file. Leave out the options.")
    project = LiveProject.open(Path(args.file))
    connection = project.connection
    if needs_password(connection) and sys.stdin.isatty():
        project.reconnect(connection, getpass(f"Password for {connection.label}: "))
    return project


def _report(snapshot: "ProjectSnapshot", said: set[str]) -> set[str]:
    """Say each trouble and alarm once, when it begins."""
    standing = set(snapshot.notices)
    for quality in snapshot.qualities:
        alarms = [f"Alarm: {a.kind.label}. {a.detail}" for a in quality.alarms if a.active]
        own = {*quality.notices, *alarms, quality.failure} - {*snapshot.notices, ""}
        standing |= {f"{quality.name}: " * (len(snapshot.qualities) > 1) + line for line in own}
    if snapshot.outputs_held:
        standing.add(outputs_held_words(snapshot.outputs_held))
    for line in sorted(standing - said):
        _say(line)
    return standing


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
