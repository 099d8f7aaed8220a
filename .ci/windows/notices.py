"""NOTICES.txt and the licence texts of the Windows build, from the packages' own records."""

import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from tabulate import tabulate

PREFACE = Path(__file__).with_name("notices_preface.txt")
LICENCE_FILE = re.compile(r"\.dist-info/(?:licenses/(.+)|((?:LICEN[CS]E|COPYING|NOTICE).*))")
PUBLIC_DOMAIN = {"libsqlite"}  # has no licence text
NAME_LENGTH = 60  # a longer License field is the licence's text, not its name


@dataclass
class Notice:
    name: str
    version: str
    licence: str
    texts: dict[str, Path]
    """Each licence file, by the name that its copy is to have."""


def write_notices(folder: Path, conda_prefix: Path, site_packages: Path) -> None:
    wheels = [d for d in distributions(path=[str(site_packages)]) if d.name != "tuyere"]
    notices = [*_of_conda(conda_prefix), *map(_of_wheel, wheels)]
    for notice in notices:
        if not notice.texts and notice.name not in PUBLIC_DOMAIN:
            raise SystemExit(f"{notice.name} comes with no licence text.")
        for name, text in notice.texts.items():
            copy = folder / "licences" / notice.name / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(text, copy)
    rows = sorted((notice.name.lower(), notice.version, notice.licence) for notice in notices)
    table = tabulate(rows, ("Program", "Version", "Licence"), disable_numparse=True)
    (folder / "NOTICES.txt").write_text(f"{PREFACE.read_text('utf-8')}{table}\n", "utf-8")


def _of_conda(prefix: Path) -> Iterator[Notice]:
    for file in prefix.glob("conda-meta/*.json"):
        record = json.loads(file.read_text("utf-8"))
        texts = Path(record["extracted_package_dir"]).glob("info/licenses/*")
        named = {text.name: text for text in texts}
        yield Notice(record["name"], record["version"], record["license"], named)


def _of_wheel(wheel: Distribution) -> Notice:
    texts = {
        found[1] or found[2]: Path(file.locate())
        for file in wheel.files
        if (found := LICENCE_FILE.search(file.as_posix()))
    }
    fields = wheel.metadata
    names = [
        *fields.get_all("License-Expression", []),
        *(c.rpartition(" :: ")[2] for c in fields.get_all("Classifier", []) if "License ::" in c),
        *(name for name in fields.get_all("License", []) if len(name) <= NAME_LENGTH),
        "See its licence text",
    ]
    return Notice(wheel.name, wheel.version, names[0], texts)
