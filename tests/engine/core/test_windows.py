"""Files that other programs hold. Where Windows is absent, its errors are made by hand."""

import errno
import os
import sys
from pathlib import Path

import pytest

from tuyere.engine.cli import inspect
from tuyere.engine.cli.main import run_command
from tuyere.engine.core import windows
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.windows import cause_of, open_shared
from tuyere.engine.plant.sources.base import file_trouble


def denied(code, *names):
    error = PermissionError(errno.EACCES, "Access is denied", *names)
    error.winerror = code
    return error


def failing(error):
    def fail(*arguments):
        raise error

    return fail


def test_a_file_that_we_are_reading_can_be_rotated_and_deleted(tmp_path):
    path, old = tmp_path / "炉 1.csv", tmp_path / "old.csv"
    path.write_bytes(b"a\r\n\x1ab\n")
    with open_shared(path) as file:
        with path.open("ab") as writer:
            writer.write(b"c\n")
        path.rename(old)
        path.write_bytes(b"new")
        old.unlink()
        assert file.read() == b"a\r\n\x1ab\nc\n"
        assert not os.get_inheritable(file.fileno())
    with pytest.raises(FileNotFoundError) as missing:
        open_shared(old)
    assert missing.value.filename == str(old)


@pytest.mark.parametrize(("code", "certain"), [(32, True), (33, True), (5, False), (None, False)])
def test_a_file_that_excel_holds_is_said_to_be_open(code, certain, monkeypatch):
    monkeypatch.setattr(windows, "ON_WINDOWS", True)
    words = file_trouble(Path("lab.csv"), denied(code))
    assert words.startswith("Cannot read lab.csv: It is open in another program")
    assert ("no right" not in words) == certain


def test_other_causes_keep_the_systems_words(monkeypatch):
    assert cause_of(OSError(errno.ENOSPC, "No space left")) == "No space left"
    assert cause_of(OSError("Gone")) == "Gone"
    monkeypatch.setattr(windows, "ON_WINDOWS", False)
    assert cause_of(denied(None)) == "Access is denied"


def test_an_export_over_a_held_file_names_it_and_leaves_it_whole(tmp_path, monkeypatch):
    (path := tmp_path / "out.csv").write_text("before")
    monkeypatch.setattr(Path, "replace", failing(denied(5)))
    with pytest.raises(InputError, match=r"out\.csv: It is open in"), atomic_write(path) as scratch:
        scratch.write_text("after")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_a_command_names_the_held_file(monkeypatch, capsys):
    monkeypatch.setattr(inspect, "run", failing(denied(32, "lab.csv")))
    assert run_command(["inspect", "x"]) == 2
    assert "lab.csv: It is open in another program" in capsys.readouterr().err


@pytest.mark.parametrize(("reader_gone", "status"), [(True, 0), (False, 2)])
def test_an_invalid_argument_is_quiet_only_if_the_output_pipe_is_closed(
    reader_gone, status, monkeypatch
):
    monkeypatch.setattr(windows, "ON_WINDOWS", True)
    monkeypatch.setattr(inspect, "run", failing(OSError(errno.EINVAL, "Invalid argument")))
    reading, writing = os.pipe()
    with os.fdopen(reading) as reader, os.fdopen(writing, "w") as output:
        if reader_gone:
            reader.close()
        monkeypatch.setattr(sys, "stdout", output)
        assert run_command(["inspect", "x"]) == status
