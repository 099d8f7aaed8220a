"""Project files made without a sensor, and a look inside any SQLite file."""

import os
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData, Quality, Tag, TagList
from tuyere.engine.project.config.connection import Connection, CsvOutput, FollowFile
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.database import Database
from tuyere.engine.project.store.project_file import ProjectFile

CONNECTION = Connection(FollowFile("plant.csv"), csv=CsvOutput("out.csv"))
SETUP = ProjectSetup(
    ReadOptions(target="A"),
    tuple(QualitySetup(name, history_end=0.0) for name in "AB"),
    CONNECTION,
    live_from=0.0,
)


def tag_list(names):
    return TagList(tuple(map(Tag, names)))


def fill(file, rows=50, tags="xyz"):
    """Make `file` a live project with the qualities A and B, and give its data."""
    values = np.random.default_rng(0).normal(size=(rows, len(tags)))
    qualities, labs = (Quality("A"), Quality("B")), {"A": Labs(), "B": Labs()}
    data = PlantData(tag_list(tags), 60.0 * np.arange(rows), values, qualities, labs)
    file.put_setup(SETUP)
    file.put_data(data)
    file.confirm_place()
    return data


def new_project(path, rows=50, tags="xyz"):
    """An open, running project."""
    with ProjectFile.create(path) as file:
        fill(file, rows, tags)
    return file


def stored(path, query):
    """What a query finds in a file at rest, which it leaves untouched."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(query).fetchall()


def assert_holds(found, saved):
    """All that was saved is found, which may have more fields."""
    if isinstance(saved, dict):
        for key, value in saved.items():
            assert_holds(found[key], value)
    elif isinstance(saved, list):
        for pair in zip(found, saved, strict=True):
            assert_holds(*pair)
    else:
        assert found == saved


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


@contextmanager
def files_limited_to(size):
    """No file can grow past `size` bytes, as on a disk that fills up."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def open_until_killed(path, steps):
    """Open a project, and die with no clearing up before the next commit, flush or renaming."""
    left = iter(range(steps))

    def fatal(function):
        def step(*arguments):
            if next(left, None) is None:
                os._exit(9)
            return function(*arguments)

        return step

    Database.commit, os.fsync, os.replace = map(fatal, (Database.commit, os.fsync, os.replace))
    ProjectFile.open(path)
    os._exit(9)
