"""Build dist/tuyere-VERSION-windows.zip, a folder that runs with no Python and no internet.

Run it on Linux or Windows, with micromamba on the PATH, in a Python 3.11 that has Tuyere's
`package` extra: `bash .ci/install package && .venv/bin/python .ci/windows/build.py`.

The folder holds a plain Python from conda-forge, at the versions in python.txt, and the wheels of
constraints.txt. Nothing is frozen: Tuyere starts further Python processes and reads its own source
files, and the LGPL libraries must stay replaceable.
"""

import compileall
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from py_compile import PycInvalidationMode

from launchers import write_launcher
from notices import write_notices

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHON = "3.11"

UNUSED_PYTHON = ("ensurepip", "idlelib", "test", "tkinter", "turtledemo", "_tkinter.*", "_test*")
# What Tuyere and pyqtgraph load. Some of the other modules and tools are not under the LGPL.
QT_MODULES = {"Core", "Gui", "OpenGL", "OpenGLWidgets", "Svg", "Test", "Widgets"}
QT_PLUGINS = {"iconengines", "imageformats", "platforms", "styles"}
UNUSED_QT = ("*.exe", "*.lib", "pyside6qml*", "opengl32sw.dll")


def main() -> None:
    if not sys.version.startswith(f"{PYTHON}."):
        raise SystemExit(f"Run this with Python {PYTHON}, which compiles the byte code.")
    if not shutil.which("micromamba"):
        raise SystemExit("micromamba is needed, to fetch a Python for Windows.")
    with tempfile.TemporaryDirectory() as scratch:
        conda, folder = Path(scratch, "conda"), Path(scratch, "Tuyere")
        site_packages = folder / "python" / "Lib" / "site-packages"
        shutil.copytree(HERE / "files", folder)
        shutil.copytree(ROOT / "docs", folder / "docs", ignore=shutil.ignore_patterns("*.py*"))
        add_python(conda, folder / "python")
        add_wheels(Path(scratch, "wheel"), site_packages)
        write_notices(folder, conda, site_packages)
        trim_qt(site_packages / "PySide6")
        for group in "scripts", "gui-scripts":
            for name, entry_point in PROJECT[group].items():
                icon, target = ROOT / "resources" / "icon.svg", folder / f"{name}.exe"
                write_launcher(target, entry_point, icon, console=group == "scripts")
        compile_byte_code(folder)
        archive = ROOT / "dist" / f"tuyere-{PROJECT['version']}-windows"
        print(shutil.make_archive(str(archive), "zip", scratch, folder.name))


def add_python(conda: Path, target: Path) -> None:
    """Conda's DLLs go beside python.exe, where Windows finds them with no change to PATH."""
    packages = (HERE / "python.txt").read_text("utf-8").split()
    options = ["--quiet", "--yes", "--no-deps", "--platform", "win-64", "--override-channels"]
    run("micromamba", "create", *options, "--channel", "conda-forge", "--prefix", conda, *packages)
    for name in "DLLs", "Lib":
        ignore = shutil.ignore_patterns("__pycache__", *UNUSED_PYTHON)
        shutil.copytree(conda / name, target / name, ignore=ignore)
    for pattern in "python*.exe", "*.dll", "Library/bin/*.dll":
        for file in conda.glob(pattern):
            shutil.copy(file, target)


def add_wheels(scratch: Path, site_packages: Path) -> None:
    """Tuyere's wheel is built by way of a source archive, so no stale file of build/ gets in."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    run(*uv, "build", "--python", sys.executable, "--out-dir", scratch, ROOT)
    windows = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON]
    locked = ["--constraints", "constraints.txt", "--only-binary", ":all:"]
    place = ["--target", site_packages, "--link-mode", "copy"]
    run(*uv, "pip", "install", *windows, *locked, *place, *scratch.glob("*.whl"))
    # These name paths on the computer that builds.
    remove(site_packages / "bin", *site_packages.glob("tuyere-*.dist-info/direct_url.json"))


def trim_qt(pyside: Path) -> None:
    for path in list(pyside.iterdir()):
        if module := re.fullmatch(r"Qt6?(\w+)\.(?:dll|pyd|pyi)", path.name):
            unused = module[1] not in QT_MODULES
        elif path.is_dir():
            unused = path.name not in ("plugins", "support")
        else:
            unused = any(map(path.match, UNUSED_QT))
        if unused:
            remove(path)
    remove(*(path for path in (pyside / "plugins").iterdir() if path.name not in QT_PLUGINS))


def compile_byte_code(folder: Path) -> None:
    """The user may be unable to write in the folder, and each start would then compile anew.

    The byte code is checked by a hash of its source, since unpacking changes the files' times.
    """
    compileall.compile_dir(
        folder / "python" / "Lib",
        stripdir=str(folder),
        rx=re.compile(r"[/\\]tests[/\\]"),
        invalidation_mode=PycInvalidationMode.CHECKED_HASH,
        quiet=1,
    )


def remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
