import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import wavfile

from support import alarm_sound
from support.window import wait_until
from tuyere.gui.plant import horn as horn_module
from tuyere.gui.plant.horn import SOUND, Horn

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows needs no player")


@pytest.fixture
def sounds():
    """Here the sound is really played."""


@pytest.fixture
def horn(qapp):
    made = Horn(qapp)
    yield made
    made.close()
    made.deleteLater()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a player that runs this line of Python. No other player can be found."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def make(name, line, python=sys.executable):
        (tmp_path / name).write_text(f"#!{python}\nimport json, sys, time\n{line}\n")
        (tmp_path / name).chmod(0o755)

    return make


def test_the_sound_file_is_the_generated_one():
    rate, samples = wavfile.read(SOUND)
    assert rate == alarm_sound.RATE and np.abs(samples).max() > 2**14
    np.testing.assert_allclose(samples, alarm_sound.samples(), atol=1)


@posix
def test_players_that_fail_give_way_to_one_that_works(horn, install, tmp_path):
    heard = tmp_path / "heard"
    install("paplay", "sys.exit(1)")
    install("pw-play", "", python="/no/such/program")
    install("aplay", f"open({str(heard)!r}, 'w').write(json.dumps(sys.argv[1:]))")
    horn.play()
    wait_until(lambda: heard.exists() and heard.read_text())
    assert json.loads(heard.read_text()) == [SOUND] and not horn.trouble


@posix
def test_a_hung_player_blocks_nothing_and_none_that_works_is_reported(horn, install):
    install("aplay", "sys.exit(1)")
    horn.sound(True)
    wait_until(lambda: "cannot be played" in horn.trouble)
    install("aplay", "time.sleep(3600)")
    horn.play()
    horn.close()
    assert not horn.isActive()


def test_windows_plays_the_file_without_waiting(horn, monkeypatch):
    calls = []
    winsound = SimpleNamespace(SND_FILENAME=0x20000, SND_ASYNC=1)
    winsound.PlaySound = lambda *given: calls.append(given)
    monkeypatch.setitem(sys.modules, "winsound", winsound)
    monkeypatch.setattr(horn_module, "sys", SimpleNamespace(platform="win32"))
    horn.play()
    assert calls == [(SOUND, 0x20001)]
