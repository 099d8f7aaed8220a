"""Which results stand after a lab file or the operator has changed them. No sensor is run."""

import random
from dataclasses import replace

import pytest

from tuyere.engine.core.lab_results import LabResult, Reinstated, Withdrawn
from tuyere.engine.project.store.journal import LabJournal, typed_events
from tuyere.engine.project.store.matching import lab_file_events, source_events

INTERVAL = 10.0
FIVE = [(10, 1.0), (20, 2.0), (30, 3.0), (40, 4.0), (50, 5.0)]


class Lab:
    """A journal that is rebuilt from its events, as by a restart, after every change."""

    def __init__(self):
        self.journal = LabJournal()

    def write(self, events):
        self.journal = LabJournal([*self.journal.events, *events])

    def save(self, lines):
        """The lab file now has these lines of draw time, value and perhaps sample number."""
        results = [LabResult(0, t, t, x, "lab file", "", "".join(n)) for t, x, *n in lines]
        self.write(lab_file_events(self.journal, results, 1e3, INTERVAL))
        assert not lab_file_events(self.journal, results, 1e3, INTERVAL), "a second read changes it"

    def send(self, *lines, continued=None):
        results = [LabResult(0, t, t, x, "source") for t, x in lines]
        self.write(source_events(self.journal, results, 1e3, continued))

    def type(self, drawn, value, id=0, repeat=False):
        typed = LabResult(id, drawn, 1e3, value, "form")
        self.write(typed_events(self.journal, typed, 1e3, repeat))

    @property
    def standing(self):
        """The results that stand, which must be those that the sensor is told to use."""
        journal, labs = self.journal, self.journal.labs
        standing = sorted((lab.drawn, lab.value) for lab in journal.by_draw() if not lab.withdrawn)
        ruled = {verdict.id: verdict.accept for verdict in journal.verdicts}
        told = zip(labs.drawn.tolist(), labs.value.tolist(), labs.id.tolist(), strict=True)
        assert standing == sorted((t, x) for t, x, id in told if ruled.get(id, True))
        return standing


def numbered(lines):
    return [(drawn, value, f"S{number}") for number, (drawn, value) in enumerate(lines)]


@pytest.fixture
def lab():
    return Lab()


def test_a_correction_that_is_taken_back_leaves_the_first_value(lab):
    for value in (1.0, 2.0, 1.0, 2.0, 1.0):
        lab.send((10, value))
        lab.save([(20, value)])
        assert lab.standing == [(10, value), (20, value)]
    assert list(lab.journal.results) == [1, 2]


def test_reinstating_a_corrected_result_brings_back_its_correction_alone(lab):
    lab.type(10, 1.0)
    lab.write([Withdrawn(1, 1e3)])
    lab.type(10, 2.0)
    lab.write([Withdrawn(1, 1e3), Reinstated(1, 1e3)])
    assert lab.standing == [(10, 2.0)]


@pytest.mark.parametrize("line", range(5))
@pytest.mark.parametrize("shift", [-240, -25, -3, 3, 25])
@pytest.mark.parametrize("other_value", [False, True])
def test_a_mended_draw_time_is_known_by_its_sample_number(lab, line, shift, other_value):
    lines = list(FIVE)
    lab.save(numbered(lines))
    lines[line] = (lines[line][0] + shift, lines[line][1] + other_value / 2)
    lab.save(numbered(lines))
    assert (lab.standing, len(lab.journal.results)) == (sorted(lines), 5)


@pytest.mark.parametrize(
    ("line", "drawn"), [(0, 13), (0, 2), (2, 33), (2, 55), (2, 5), (4, 43), (4, 70)]
)
def test_a_mended_draw_time_counts_once_without_a_number(lab, line, drawn):
    lines = list(FIVE)
    lab.save(lines)
    lines[line] = (drawn, lines[line][1])
    lab.save(lines)
    assert lab.standing == sorted(lines)


def test_a_files_only_line_can_be_mended(lab):
    lab.save([(10, 1.0)])
    lab.save([(12, 1.0)])
    assert lab.standing == [(12, 1.0)]


def test_a_deleted_line_is_withdrawn_until_it_is_put_back(lab):
    lab.save(FIVE)
    lab.save(FIVE[:2] + FIVE[3:])
    assert lab.standing == FIVE[:2] + FIVE[3:]
    lab.save(FIVE)
    assert lab.standing == FIVE


@pytest.mark.parametrize(
    "saves",
    [
        [[], FIVE[:2], [*FIVE[:2], (60, 5.0)]],
        [FIVE[3:], [*FIVE[4:], (60, 4.0)]],
        [[(60, 5.0)]],
        [[(15, 9.0), (60, 5.0)], [(15, 9.0), (60, 5.0), (70, 1.0)]],
    ],
    ids=["cut short", "rolling", "begun anew", "begun anew with a late result"],
)
def test_a_shortened_or_rotated_file_withdraws_nothing(lab, saves):
    for lines in (FIVE, *saves):
        lab.save(lines)
    assert lab.standing == sorted({line for lines in (FIVE, *saves) for line in lines})


def test_sample_numbers_that_begin_again_each_day_are_not_corrections(lab):
    days = [[(t + 50 * day, x + (day == 0)) for t, x in FIVE] for day in range(4)]
    for lines in days:
        for count in range(1, 6):
            lab.save(numbered(lines[:count]))
    assert lab.standing == [line for lines in days for line in lines]


def test_repeats_stand_side_by_side_and_are_corrected_singly(lab):
    lab.save([(10, 1.0)])
    lab.save([(10, 1.0), (10, 1.1)])
    lab.save([(10, 1.0), (10, 1.2), (10, 1.2)])
    lab.type(10, 1.3, repeat=True)
    lab.send((20, 2.0))
    lab.send((20, 2.1), continued=20)
    lab.send((20, 2.0), (20, 2.2))
    assert lab.standing == [(10, 1.0), (10, 1.2), (10, 1.3), (20, 2.0), (20, 2.2)]


def test_reading_a_source_again_undoes_nothing_that_the_operator_did(lab):
    lab.save(FIVE[:3])
    lab.send((5, 0.5))
    lab.type(11, 1.5, id=1)
    lab.type(5, 0.6)
    lab.write([Withdrawn(2, 1e3)])
    lab.save(numbered(FIVE[:3]))
    lab.send((5, 0.5))
    assert lab.standing == [(5, 0.6), (11, 1.5), (30, 3.0)]


def test_the_lab_file_withdraws_no_result_that_it_never_had(lab):
    lab.send((15, 7.0))
    lab.type(25, 8.0)
    lab.save(FIVE[:4])
    lab.save(FIVE)
    assert lab.standing == sorted([*FIVE, (15, 7.0), (25, 8.0)])


@pytest.mark.parametrize("with_numbers", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_random_edits_leave_what_a_plain_list_of_samples_holds(lab, seed, with_numbers):
    rng = random.Random(seed)
    in_file, elsewhere, now = [], [], 0.0  # the model: each sample once, as it now is

    def sample(drawn):
        value = float(rng.choice(range(1, 1000 if not with_numbers else 4)))
        return LabResult(0, drawn, drawn, value, "lab file", sample=f"S{rng.random()}")

    for _ in range(60):
        in_file.sort(key=lambda line: line.drawn)
        action = rng.choice(
            ["new", "new", "new", "value", "time", "repeat", "delete", "cut", "type"]
        )
        at = rng.randrange(len(in_file)) if in_file else None
        if action == "new" or at is None:
            now += INTERVAL
            in_file.append(sample(now))
        elif action == "value":
            in_file[at] = replace(in_file[at], value=sample(0).value)
        elif action == "time":
            in_file[at] = replace(in_file[at], drawn=in_file[at].drawn + rng.uniform(-1, 1))
        elif action == "repeat":
            in_file.append(sample(in_file[at].drawn))
        elif action == "delete" and in_file[0].drawn < in_file[at].drawn < in_file[-1].drawn:
            del in_file[at]
        elif action == "cut":
            old = [line for line in in_file if line.drawn < in_file[at].drawn - INTERVAL / 2]
            elsewhere, in_file = elsewhere + old, in_file[len(old) :]
        elif action == "type":
            elsewhere.append(sample(rng.uniform(0, now)))
            lab.type(elsewhere[-1].drawn, elsewhere[-1].value)
        lab.save([(x.drawn, x.value, x.sample * with_numbers) for x in in_file])
        assert lab.standing == sorted((x.drawn, x.value) for x in in_file + elsewhere)
