"""The .exe files of the Windows build, which start the Python that is in the folder beside them.

Each is made as pip makes its commands: distlib's launcher, then a line that names the interpreter,
then a zip archive with the script. Tuyere's icon takes the place of the launcher's.
"""

import io
import struct
import zipfile
from importlib.resources import files
from pathlib import Path

import lief
from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

ICON_SIZES = (16, 24, 32, 48, 64, 256)  # pixels: those that Explorer draws
RESOURCE = lief.PE.ResourcesManager.TYPE


def write_launcher(target: Path, entry_point: str, icon: Path, *, console: bool) -> None:
    """Write a program that calls `entry_point`, which is `module:function`."""
    stub, python = ("t64.exe", "python.exe") if console else ("w64.exe", "pythonw.exe")
    program = lief.PE.parse(str(files("distlib") / stub))
    _set_icon(program.resources, icon)
    program.resources.delete_child(RESOURCE.VERSION.value)  # it says "Simple Launcher"
    program.write(target)
    with target.open("ab") as stream:
        stream.write(f"#!<launcher_dir>\\python\\{python}\n".encode())
        stream.write(_script(entry_point))


def _script(entry_point: str) -> bytes:
    module, function = entry_point.split(":")
    lines = [
        f"from {module} import {function}",
        'if __name__ == "__main__":',
        f"    raise SystemExit({function}())",
    ]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", "\n".join(lines))
    return packed.getvalue()


def _set_icon(resources: lief.PE.ResourceNode, svg: Path) -> None:
    """An icon is a resource for each picture, and a group resource that lists them."""
    pictures = [_png(svg, size) for size in ICON_SIZES]
    group = struct.pack("<3H", 0, 1, len(pictures))
    for number, (size, picture) in enumerate(zip(ICON_SIZES, pictures, strict=True), 1):
        side = size % 256  # 0 stands for 256
        group += struct.pack("<4B2HIH", side, side, 0, 0, 1, 32, len(picture), number)
    for kind, contents in (RESOURCE.ICON, pictures), (RESOURCE.GROUP_ICON, [group]):
        folder = lief.PE.ResourceDirectory(kind.value)
        for number, content in enumerate(contents, 1):
            entry = lief.PE.ResourceDirectory(number)
            entry.add_child(lief.PE.ResourceData(list(content), 0))
            folder.add_child(entry)
        resources.delete_child(kind.value)
        resources.add_child(folder)


def _png(svg: Path, size: int) -> bytes:
    image = QImage(size, size, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(svg)).render(painter)
    image.save(buffer := QBuffer(), "PNG")
    return buffer.data().data()
