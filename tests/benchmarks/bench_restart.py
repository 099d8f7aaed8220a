"""The time to reopen a project as it ages, against starting a new one on a short history."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from support.live import GrowingFile, alter
from tuyere.engine.demo.plants import simulate

ROWS_PER_LAB, SHORT, AGES = 12, 200, (500, 1500, 4500)


def seconds(start):
    """On the clock and on the processor, until the project has made its first step."""
    began, used = time.perf_counter(), time.process_time()
    with closing(start()) as project:
        project.step()
        return f"{time.perf_counter() - began:.2f} s | {time.process_time() - used:.2f} s"


def main(folder):
    record = simulate("furnace", labs=AGES[-1], step=600.0, lab_interval=ROWS_PER_LAB * 600.0)
    plant = GrowingFile(Path(folder), record, SHORT * ROWS_PER_LAB)
    print("| Start | Time | CPU |\n| --- | --- | --- |")
    print(f"| New, on {SHORT} results | {seconds(lambda: plant.go_live(model='auto'))} |")
    for age in AGES:
        with closing(plant.resume()) as project:
            while plant.rows < age * ROWS_PER_LAB:
                plant.feed(project, 50 * ROWS_PER_LAB)
        print(f"| Reopened after {age} | {seconds(plant.resume)} |", flush=True)
    alter(plant.saved, "DELETE FROM checkpoints")
    print(f"| The same with no checkpoint | {seconds(plant.resume)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
