"""Several qualities on one list of tags."""

import numpy as np
import pytest

from support.plant_files import TAGS, as_text, cells, long_form, opened, plant, roles, save, seconds
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData, held_results
from tuyere.engine.data.follow import Follower
from tuyere.engine.data.printout import as_json
from tuyere.engine.demo.plants import simulate_data
from tuyere.engine.records import read

FRAME = plant(360, 4).assign(Sulphur=plant(360, 6, seed=1).Silicon.shift(1))
HELD = FRAME.assign(Sulphur=FRAME.Sulphur.ffill())
BOTH = {
    "target": "silicon",
    "more_targets": ("sulphur",),
    "lab_delay": "3h",
    "lab_delays": (("SULPHUR", "5h"),),
}
HOUR = 3600


def test_another_quality_is_the_last_drawn_result_that_has_arrived():
    random = np.random.default_rng(0)
    for count in range(30):
        drawn = np.sort(random.integers(0, 20, count)).astype(float)
        labs = Labs(drawn, drawn + random.integers(0, 8, count), random.random(count))
        time = np.arange(-1.0, 30)
        slow = []
        for now in time:
            known = [n for n in range(count) if labs.arrived[n] <= now and drawn[n] < now]
            newest = max(known, key=lambda n: (drawn[n], labs.arrived[n], n), default=None)
            slow.append(np.nan if newest is None else labs.value[newest])
        np.testing.assert_array_equal(held_results(labs, time), slow)


@pytest.mark.parametrize("form", ["wide", "long", "lab file", "one in each"])
def test_each_quality_has_its_results_and_sees_the_other_after_its_delay(tmp_path, form):
    content, options = long_form(FRAME) if form == "long" else FRAME, dict(BOTH)
    if apart := {"lab file": ["Silicon", "Sulphur"], "one in each": ["Sulphur"]}.get(form):
        labs = FRAME[["Time", *apart]].dropna(subset=apart, how="all")
        options["lab_file"] = str(save(tmp_path, labs, "lab.csv"))
    data = opened(tmp_path, content, **options).data
    assert data.names == ("Silicon", "Sulphur")
    for name, other, delay, rows in (("Silicon", "Sulphur", 3, 3), ("Sulphur", "Silicon", 5, 2)):
        record, own = data.record(name), FRAME.dropna(subset=name)
        assert [tag.name for tag in record.plant.tags] == [*TAGS, other]
        assert record.plant.tags[-1].kind == "lab"
        np.testing.assert_array_equal(record.labs.value, own[name])
        np.testing.assert_array_equal(record.labs.arrived, seconds(own.Time) + delay * HOUR)
        np.testing.assert_array_equal(record.values[:, -1], FRAME[other].shift(rows).ffill())


def test_each_column_is_judged_on_its_own_and_can_be_overruled(tmp_path):
    assert [own.held for own in opened(tmp_path, HELD, **BOTH).data.qualities] == [False, True]
    data = opened(tmp_path, HELD, **BOTH, lab_forms=(("sulphur", "plain"),)).data
    assert (len(data.labs["Silicon"]), len(data.labs["Sulphur"])) == (90, 359)


def test_a_column_made_from_the_second_quality_waits_for_it(tmp_path):
    frame = FRAME.copy()
    frame.insert(1, "Index A", (FRAME.Sulphur.ffill() * 40 + FRAME.Ratio).round(4))
    report = opened(tmp_path, frame, **BOTH)
    assert roles(report)["Index A"] == "delayed"
    np.testing.assert_array_equal(report.data.values[:, 0], frame["Index A"].shift(3))


def test_a_quality_without_results_is_noted_and_leaves_the_other(tmp_path):
    report = opened(tmp_path, FRAME.assign(Sulphur=np.nan), **BOTH)
    assert [own["labs"] for own in as_json(report)["qualities"]] == [90, 0]
    assert any("'Sulphur' has too few" in note for note in report.notes)


def test_a_delay_for_no_column_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no column named 'Sulfur'.*'Sulphur'"):
        opened(tmp_path, FRAME, **BOTH | {"lab_delays": (("Sulfur", "1h"),)})


@pytest.mark.parametrize("frame", [FRAME, HELD])
def test_a_growing_file_gives_each_qualitys_results(tmp_path, frame):
    content, options = as_text(cells(frame)).encode(), ReadOptions(**BOTH)
    whole = read(save(tmp_path, content), options).data
    follower = Follower(save(tmp_path, content[:3000]), options, known=whole)
    parts = [follower.start.data]
    while follower.offset < len(content):
        parts.append(follower.feed(content[follower.offset :][:333]).data)
    np.testing.assert_array_equal(np.vstack([part.values for part in parts]), whole.values)
    for quality in whole.qualities:
        labs = Labs.join(*(part.labs[quality.name] for part in parts))
        expected = whole.labs[quality.name][int(quality.held) :]
        np.testing.assert_array_equal(labs.arrived, expected.arrived)
        np.testing.assert_array_equal(labs.value, expected.value)


def test_one_quality_goes_to_plant_data_and_back(tmp_path):
    frame = plant(600, 6)
    record = opened(tmp_path, frame.assign(Silicon=frame.Silicon.interpolate())).record
    again = PlantData.of(record).record()
    assert record.plant.habits.interpolated
    assert (again.plant, again.plant.habits) == (record.plant, record.plant.habits)
    assert again.values is record.values


def test_a_dropped_quality_is_delayed_and_loses_its_own_options():
    options = ReadOptions(ignore=("C",)).with_targets(["A", "B", "c"]).with_lab_delay("A", "1h")
    assert (options.targets, options.ignore) == (("A", "B", "c"), ())
    fewer = options.with_targets(["B", "c"])
    assert (fewer.target, fewer.delayed, fewer.lab_delays) == ("B", ("A",), ())
    assert options.with_role("a", "ignored").targets == ("B", "c")
    assert options.with_role("D", "target").targets == ("D", "B", "c")


def test_the_column_demo_reads_as_it_was_simulated():
    true, data = simulate_data("column"), read("demo:column").data
    assert data.qualities == true.qualities
    np.testing.assert_array_equal(
        data.record("Bottom butane").values, true.record("Bottom butane").values
    )
    alone = read("demo:column", ReadOptions(target="vapour pressure")).record
    assert (alone.plant.delay, alone.plant.tags) == (1800, true.tags.tags)
