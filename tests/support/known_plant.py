"""Simulated plants whose gains are known, with the traps of a real history.

Handle and Trim are set points; an operator also nudges Trim on lab results. Feed and Ambient
wander. Twin A and Twin B measure one thing. Answer is moved on lab results alone, Rest never
moves, Hiss is noise about one value, and Idle wanders to no effect. The true responses have two
lags and a slight curve, so the estimator's own model is not quite right.
"""

import numpy as np

from support.toy import START, wander
from tuyere.engine.core.record import Labs, Plant, Record, Tag

NAMES = ("Handle", "Trim", "Feed", "Ambient", "Twin A", "Twin B", "Answer", "Rest", "Hiss", "Idle")
KNOWABLE, TRAPS = NAMES[:4], NAMES[4:9]
ROW, TARGET = 600.0, 50.0


class KnownPlant:
    """`run` makes rows, with the inputs in `moves`: a column for each tag, in standard units."""

    def __init__(self, seed, labs=400, more=0, curve=0.06, noise=None):
        """`labs` results of history are made at once. There is room for `more`."""
        rng = self.rng = np.random.default_rng(seed)
        self.every = every = int(rng.choice([6, 12, 24]))
        self.wait = int(every * rng.choice([0.5, 1.0]))
        rows, count = (labs + more) * every, len(NAMES)
        self.centre, self.unit = rng.uniform(20, 500, count), rng.uniform(0.5, 8, count)
        sizes = np.r_[rng.uniform(0.6, 1.2, 2), rng.uniform(0.4, 0.9, 3), 0, 0.8, 0.7, 0.7, 0]
        self.size = sizes * rng.choice([-1, 1], count)
        self.curve = curve * rng.uniform(-1, 1, count)
        self.dead = (every * rng.uniform(0, [0.6, 0.6, *[1.5] * 8])).astype(int)
        lag = every * rng.uniform(0.1, [0.6, 0.6, *[1.0] * 8])
        self.kept = np.exp(-1 / np.array([lag, lag * rng.uniform(0.05, 0.4, count)]))
        self.moves = wander(rng, (rows, count), 6 * every)
        self.moves[:, 5], self.moves[:, 6:9] = self.moves[:, 4], 0.0
        for handle in (0, 1):
            changes = np.cumsum(rng.random(rows) < 1 / (8 * every))
            self.moves[:, handle] = rng.uniform(-1.8, 1.8, changes[-1] + 1)[changes]
        self.misread = 0.03 * rng.normal(size=(rows, count)) * [0, 0, 1, 1, 1, 1, 0, 0, 1, 1]
        slow = np.sin(2 * np.pi * (np.arange(rows) / (250 * every) + rng.random()))
        self.unseen = 0.25 * wander(rng, rows, 4 * every) + 0.4 * wander(rng, rows, 80 * every)
        self.unseen += 0.4 * slow
        self.error = (noise or rng.uniform(0.1, 0.25)) * rng.standard_t(6, rows) / 1.22
        self.quality, self.states, self.rows = np.zeros(rows), np.zeros((2, count)), 0
        self.plant = Plant(tuple(map(Tag, NAMES)), "Quality", delay=self.wait * ROW)
        for _ in range(labs):
            self.run(every)
            if len(results := self.results()[1]) and abs(results[-1] - TARGET) > 0.6:
                off, at = results[-1] - TARGET, self.rows
                answer = self.moves[at - 1, 6] - 0.25 * off / self.size[6]
                self.moves[at:, 6] = np.clip(answer, -3, 3)
                self.moves[at : at + 4 * every, 1] -= 0.04 * off / self.size[1]

    def run(self, count):
        tags = np.arange(len(NAMES))
        for row in range(self.rows, self.rows + count):
            felt = self.moves[np.maximum(row - self.dead, 0), tags]
            self.states[0] += (1 - self.kept[0]) * (self.effect(felt) - self.states[0])
            self.states[1] += (1 - self.kept[1]) * (self.states[0] - self.states[1])
            self.quality[row] = TARGET + self.states[1].sum() + self.unseen[row]
        self.rows += count

    def effect(self, moves):
        return self.size * (moves + self.curve * moves**2)

    def results(self):
        """The rows and values of the results that have arrived."""
        drawn = np.arange(0, self.rows - self.wait, self.every)
        return drawn, self.quality[drawn] + self.error[drawn]

    def record(self, first=0):
        """The rows so far from the `first`, and the results that have arrived."""
        rows, (drawn, value) = slice(first, self.rows), self.results()
        values = self.centre + self.unit * (self.moves[rows] + self.misread[rows])
        labs = Labs(START + ROW * drawn, START + ROW * (drawn + self.wait), value)
        return Record(self.plant, START + ROW * np.arange(first, self.rows), values, labs)

    def gains(self):
        """The true gains at the last row, in plant units."""
        slopes = self.size * (1 + 2 * self.curve * self.moves[self.rows - 1]) / self.unit
        return dict(zip(NAMES, slopes, strict=True))

    def move(self, changes):
        """Move tags by so many of their own units, from the next row on."""
        for name, change in changes.items():
            tag = NAMES.index(name)
            self.moves[self.rows :, tag] = self.moves[self.rows - 1, tag] + change / self.unit[tag]

    def settled(self, changes):
        """Where the quality would settle if these moves were made and nothing else changed."""
        moved = self.moves[self.rows - 1] + [changes.get(name, 0.0) for name in NAMES] / self.unit
        return TARGET + self.effect(moved).sum() + self.unseen[self.rows - 1]
