"""What a project goes live with: its data, its set-up, and the name offered for its file."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QStandardPaths

from tuyere.engine.core.lab_results import Origin
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.demo.plants import DEMOS
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.database import SUFFIX
from tuyere.engine.service.handler import Handler, create_project

_LONGEST_STEM = 60  # letters of a file's name, which leave room for its folder on Windows


@dataclass(frozen=True)
class NewProject:
    """`origin` is the data's file or demo, or None for a server. A saved study has a file."""

    data: PlantData
    setup: ProjectSetup
    origin: str | None = None
    lab_origin: str | None = None
    study_file: Path | None = None

    @staticmethod
    def of(data: PlantData) -> "NewProject":
        """With the default settings for every quality."""
        return NewProject(data, ProjectSetup(ReadOptions(), tuple(map(QualitySetup, data.names))))

    def free_name(self) -> Path:
        """Named after the one quality or else the data, and beside the data if they are a file."""
        file = Path(self.origin) if self.origin and Path(self.origin).is_file() else None
        several = Path((self.origin or "Project").removeprefix("demo:")).stem
        name = self.data.names[0] if len(self.data.names) == 1 else several
        stem = re.sub(r"[^\w -]+", " ", name).strip()[:_LONGEST_STEM] or "Sensor"
        folder = file.parent if file else documents_folder()
        names = (folder / f"{stem}{f' {n}' * (n > 1)}{SUFFIX}" for n in count(1))
        return next(name for name in names if not name.exists())

    def create(
        self, path: Path, connection: Connection, password: str | None, progress: Progress
    ) -> Handler:
        """Learn, and go live in this file. A demo's qualities get the demo's limits."""
        setup = replace(self.setup, connection=connection)
        if self.origin and self.origin.startswith("demo:"):
            for quality in DEMOS[self.origin.removeprefix("demo:")].qualities:
                if quality.name in setup.names:
                    specs = tuple(Spec(**vars(limits)) for limits in quality.limits)
                    setup = setup.with_quality(replace(setup.quality(quality.name), specs=specs))
        create = partial(create_project, in_study=path == self.study_file, password=password)
        labs_from: Origin = "history" if self.origin else "source"
        return Handler(create(path, self.data, setup, progress, origin=labs_from))


def documents_folder() -> Path:
    """The user's documents, or else the home folder."""
    found = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(found) if found and Path(found).is_dir() else Path.home()
