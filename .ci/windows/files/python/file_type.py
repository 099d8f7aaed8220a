"""Have Windows open .tuyere files in this copy of Tuyere, for the present user only.

`register.cmd` and `unregister.cmd` run this file from the `python` folder of the Windows build.
"""

import ctypes
import sys
import winreg
from contextlib import suppress
from pathlib import Path

CLASSES = r"Software\Classes"
PROGRAM = Path(sys.executable).parents[1] / "tuyere-window.exe"
# Each key with its default value, parents first.
KEYS = {
    "Tuyere.Project": "Tuyere project",
    r"Tuyere.Project\DefaultIcon": f"{PROGRAM},0",
    r"Tuyere.Project\shell": "open",
    r"Tuyere.Project\shell\open": "",
    r"Tuyere.Project\shell\open\command": f'"{PROGRAM}" "%1"',
    ".tuyere": "Tuyere.Project",
}
SHCNE_ASSOCCHANGED = 0x08000000  # tells Explorer to read the file types again


def register() -> None:
    for key, value in KEYS.items():
        winreg.SetValue(winreg.HKEY_CURRENT_USER, rf"{CLASSES}\{key}", winreg.REG_SZ, value)
    print("Your .tuyere files now open in Tuyere. Do this again if you move the folder.")


def unregister() -> None:
    for key in reversed(KEYS):
        with suppress(FileNotFoundError):
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, rf"{CLASSES}\{key}")
    print("Your .tuyere files no longer open in Tuyere.")


if __name__ == "__main__":
    {"register": register, "unregister": unregister}[sys.argv[1]]()
    ctypes.windll.shell32.SHChangeNotify(SHCNE_ASSOCCHANGED, 0, None, None)
