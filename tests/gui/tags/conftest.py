import numpy as np
import pytest

from tuyere.engine.core.record import Labs, Plant, Record, Tag


@pytest.fixture
def record():
    """The quality is the flow half an hour before. The level is frozen on rows 600 to 799."""
    random, time = np.random.default_rng(0), 1.7e9 + 600.0 * np.arange(1200)
    values = random.normal(50, 3, (1200, 3))
    values[600:800, 1] = values[600, 1]
    tags = Tag("FI101", "t/h", description="Feed flow"), Tag("LI7"), Tag("<b>TI9</b>")
    labs = Labs(time[12::12], time[12::12] + 3600, values[9:-3:12, 0] / 10)
    grade = np.repeat(np.array(["A", "B", "B"], dtype=object), 400)
    return Record(Plant(tags, "Purity", "%", delay=3600.0), time, values, labs, grade)
