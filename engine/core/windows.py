"""What must be done in another way on Windows. Elsewhere these are the plain calls."""

import errno
import ntpath
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

ON_WINDOWS = sys.platform == "win32"
_ACCESS_DENIED, _SHARING_VIOLATION, _LOCK_VIOLATION = 5, 32, 33

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _GENERIC_READ, _OPEN_EXISTING, _NORMAL_FILE = 0x80000000, 3, 0x80
    _SHARE_READ_WRITE_DELETE = 0x1 | 0x2 | 0x4
    _INVALID_HANDLE = wintypes.HANDLE(-1).value
    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = wintypes.HANDLE
    _create_file.argtypes = (
        wintypes.LPCWSTR,
        wintypes.DWORD,
        wintypes.DWORD,
        wintypes.LPVOID,
        wintypes.DWORD,
        wintypes.DWORD,
        wintypes.HANDLE,
    )

    def _opener(path: str, flags: int) -> int:
        handle = _create_file(
            path, _GENERIC_READ, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, _NORMAL_FILE, None
        )
        if handle == _INVALID_HANDLE:
            code = ctypes.get_last_error()
            raise OSError(0, ctypes.FormatError(code).rstrip(". "), path, code)
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

else:
    _opener = os.open


def open_shared(path: Path) -> BinaryIO:
    """Open another program's file for reading, and leave that program free to rename or delete it.

    Python's own `open` forbids both on Windows for as long as the file is open.
    """
    return open(os.fspath(path), "rb", opener=_opener)


def cause_of(error: OSError) -> str:
    """Why a file could not be used, without its name.

    Of a file that another program holds, Windows may say only that access is denied: when the file
    is to be replaced, and whenever it is opened by Python's `open`, which drops the Windows code.
    """
    code = getattr(error, "winerror", None)
    if code in (_SHARING_VIOLATION, _LOCK_VIOLATION):
        return "It is open in another program, such as Excel"
    if code == _ACCESS_DENIED or (ON_WINDOWS and code is None and error.errno == errno.EACCES):
        return "It is open in another program, such as Excel, or this account has no right to it"
    return error.strerror or str(error)


def is_closed_output(error: OSError) -> bool:
    """Whether `error` means that the reader of standard output has gone, as `head` does.

    Windows reports that as an invalid argument, and a lost share too. One more write tells which.
    """
    if isinstance(error, BrokenPipeError):
        return True
    if ON_WINDOWS and error.errno == errno.EINVAL and error.filename is None:
        with suppress(OSError):  # standard output may be no file at all
            output = sys.stdout.fileno()
            return stat.S_ISFIFO(os.fstat(output).st_mode) and not _takes_more(output)
    return False


def behind_drive_letter(path: str) -> str | None:
    """The full name of a file on a mapped drive, else None. Only a logged-on user has those."""
    real = os.path.realpath(path)
    letter, target = (ntpath.splitdrive(name)[0] for name in (path, real))
    return real if letter.endswith(":") and target.startswith("\\\\") else None


def _takes_more(pipe: int) -> bool:
    try:
        os.write(pipe, b"\n")
    except OSError:
        return False
    return True
