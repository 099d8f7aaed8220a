"""Makes resources/alarm.wav: `python tests/support/alarm_sound.py resources/alarm.wav`."""

import sys

import numpy as np
from scipy.io import wavfile

RATE = 22_050
PITCHES = (880, 660, 880, 660)  # hertz; two alternating notes stand out from steady plant noise
NOTE, FADE = 0.2, 0.015  # seconds; without the fade each note would click


def samples():
    """Sixteen-bit mono. The overtones carry on small loudspeakers."""
    time = np.arange(round(NOTE * RATE)) / RATE
    loudness = np.minimum(1, np.minimum(time, NOTE - time) / FADE)
    phase = 2 * np.pi * np.outer(PITCHES, time)
    notes = loudness * sum(np.sin(overtone * phase) / overtone for overtone in (1, 2, 3))
    return np.round(0.9 * 2**15 * notes / np.abs(notes).max()).astype(np.int16).ravel()


if __name__ == "__main__":
    wavfile.write(sys.argv[1], RATE, samples())
