"""Run an installed Tuyere as a user would, in a temporary folder: `python try_installed.py TUYERE`.

TUYERE is the installed command, and the Python is the one that it was installed for. This also
serves for the Windows build, whose Python is python/python.exe.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from urllib.request import Request, urlopen

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from support.service import ServiceProcess, served_plant, wait_for  # noqa: E402
from tuyere import engine  # noqa: E402
from tuyere.engine.project.config.connection import Connection, OpcUaOutput  # noqa: E402
from tuyere.engine.service.client import attach  # noqa: E402
from tuyere.engine.service.messages import StopService  # noqa: E402

COMMAND = Path(sys.argv[1]).absolute()


def tuyere(*arguments: str | Path) -> str:
    print("tuyere", *arguments, flush=True)
    return subprocess.check_output([COMMAND, *arguments], encoding="utf-8")


def check_files() -> None:
    """Each file of the source is installed, and not by a link to the source."""
    installed = Path(engine.__file__).parents[1]
    assert not Path(engine.__file__).resolve().is_relative_to(ROOT / "engine")
    for package in "engine", "gui", "resources":
        for file in (ROOT / package).rglob("*.*"):
            assert file.suffix == ".pyc" or (installed / file.relative_to(ROOT)).exists(), file


def check_demo() -> None:
    rows = tuyere("predict", "demo:furnace").splitlines()
    assert sum(",Good" in row for row in rows) > len(rows) / 2, rows[-5:]


def check_service(folder: Path) -> None:
    """A new row of a followed file gives a new estimate, and our OPC UA server starts."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = unused.getsockname()
    plant = served_plant(folder, connection=Connection(None, server=OpcUaOutput(*address)))
    token = tuyere("token", plant.saved, "--name", "Check", "--role", "engineer").strip()
    with ServiceProcess(plant.saved) as service:
        request = Request(
            f"{service.url}/api/qualities", None, {"Authorization": f"Bearer {token}"}
        )

        def newest() -> dict:
            with urlopen(request, timeout=60) as reply:
                return json.load(reply)[0]

        before = newest()
        plant.append(2)
        wait_for(lambda: newest()["time"] != before["time"])
        assert (now := newest())["lower"] < now["estimate"] < now["upper"], now
        wait_for(lambda: listens(address), seconds=180)
        with closing(attach(service.url, token)) as link:
            link.send(StopService())
        assert service.process.wait(60) == 0, service.said
    tuyere("report", plant.saved, "--kind", "shift", "--output", "shift.html")
    assert "<svg" in Path("shift.html").read_text("utf-8")


def check_compare() -> None:
    """Compare runs in spawned processes, and its report is drawn by Qt."""
    models = ["--models", "rvr", "pls", "--report", "compare.html"]
    assert "RVR" in tuyere("compare", "plant.csv", "--protocol", "split", *models)
    assert "<img" in Path("compare.html").read_text("utf-8")


def listens(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["TUYERE_HOME"] = str(Path(scratch, "home"))
        check_files()
        check_demo()
        check_service(Path(scratch))
        check_compare()
    print("The installation works.")
