"""Trends of any tag, and calculated tags, on a year of 300 minute tags.

`bench_tags.py [DAYS]` takes a shorter record. Frames are timed in the window's thread's CPU time.
"""

import sys
import time

import numpy as np
from PySide6.QtWidgets import QApplication
from scipy.signal import lfilter

from support.window import wait_until
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, Plant, Record, Tag, TagList
from tuyere.engine.data.formulas.calculator import Calculator
from tuyere.engine.data.formulas.definitions import defined_tags
from tuyere.engine.settings import Settings
from tuyere.gui.common import theme
from tuyere.gui.common.worker import Worker
from tuyere.gui.tags.lanes import MOST_TAGS
from tuyere.gui.tags.view import AGAINST, OVERLAID, STACKED, TagTrendView

TAGS, FRAMES = 300, 60
FORMULAS = "[T0] / [T1]", "average([T0], 1d)", "if([T0] > 50, log([T1]), delay([T2], 2h))"


def plant_record(days):
    random, rows = np.random.default_rng(0), days * 1440
    stamps, values = 1.7e9 + 60.0 * np.arange(rows), np.empty((rows, TAGS), order="F")
    for tag in range(TAGS):
        noise = random.standard_normal(rows)
        values[:, tag] = 50 + 0.1 * lfilter([1], [1, -0.999], noise) + 0.3 * noise[::-1]
        for first in random.integers(0, rows, days // 7):
            values[first : first + 200, tag] = np.nan if first % 2 else values[first, tag]
    drawn = stamps[240::240]
    quality = np.nan_to_num(values[:-240:240, 0], nan=50) + random.standard_normal(len(drawn))
    plant = Plant(tuple(Tag(f"T{tag}") for tag in range(TAGS)), "Quality", delay=3600.0)
    return Record(plant, stamps, values, Labs(drawn, drawn + 3600, quality))


def frames(name, step):
    spent = []
    for frame in range(FRAMES):
        start = time.thread_time()
        step(frame)
        QApplication.processEvents()
        spent.append(1000 * (time.thread_time() - start))
    median = np.median(spent)
    print(
        f"{name}: {median:.1f} ms, {1000 / median:.0f} frames a second; longest {max(spent):.0f} ms"
    )


def trends(record):
    worker = Worker()
    view = TagTrendView(worker)
    view.resize(1350, 620)
    view.show()
    start = time.process_time()
    view.show_study(record, Settings())
    wait_until(lambda: not worker.running())
    print(f"The first tag, with its faults: {time.process_time() - start:.2f} s")
    first, length = record.time[0], np.ptp(record.time)
    for count in (3, MOST_TAGS):
        for tag in range(len(view.shown), count):
            view.finder.tick_asked.emit(f"T{tag}")
        wait_until(lambda: not worker.running(), 600)
        for tab, share in ((STACKED, 1.0), (STACKED, 0.01), (OVERLAID, 1.0)):
            view.tabs.setCurrentIndex(tab)
            view.plot.show_period(first, first + share * length)
            name = f"Pan {len(view.shown)} tags, {view.tabs.tabText(tab)}, {share:.0%} in view"
            frames(name, lambda _, share=share: view.plot.pan(share * length / 1000))
    view.tabs.setCurrentIndex(AGAINST)
    wait_until(lambda: not worker.running())
    frames("The delay slider", view.relation.slider.setValue)
    worker.close()


def formulas(record):
    for formula in FORMULAS:
        options = ReadOptions(calc=(f"C = {formula}",))
        calculator = Calculator(defined_tags(TagList(record.plant.tags[:3]), [], options))
        start = time.process_time()
        calculator.add_columns(record.time[:-100], record.values[:-100, :3], {})
        whole = time.process_time()
        for row in range(len(record.time) - 100, len(record.time)):
            calculator.add_columns(record.time[row : row + 1], record.values[row : row + 1, :3], {})
        live = 10 * (time.process_time() - whole)
        print(f"{formula}: {whole - start:.2f} s for the record, {live:.2f} ms for a live row")


if __name__ == "__main__":
    application = QApplication([])
    theme.apply("light")
    made = plant_record(int(sys.argv[1]) if sys.argv[1:] else 365)
    formulas(made)
    trends(made)
