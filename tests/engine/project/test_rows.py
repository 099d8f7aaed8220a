"""The stored rows, against plain arrays."""

from contextlib import closing

import numpy as np
import pytest

from support.live import alter
from support.project_files import new_project, tag_list
from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.store import rows
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.project_file import ProjectFile


@pytest.mark.parametrize("seed", range(8))
def test_any_range_is_what_plain_arrays_give_after_any_changes(monkeypatch, seed):
    monkeypatch.setattr(rows, "BLOCK", 8)
    rng = np.random.default_rng(seed)
    with closing(new_project(None, rows=5)) as file:
        first = file.rows.read()
        names, time, values, grade = list("xyz"), first.time, first.values, np.full(5, None)
        for step in range(40):
            count, action = rng.choice([1, 1, 3, 8, 30]), rng.choice(list("aaaaptf"))
            steps = np.cumsum(rng.choice([0.0, 1.0, 60.0], count))  # stamps may repeat
            more = rng.choice([np.nan, np.inf, -0.0, 0.1, rng.normal()], (count, len(names)))
            made = np.resize(rng.choice(np.array(["G", "H", None]), 2), count)
            if action == "a":
                file.rows.append(time[-1] + steps, more, made)
                parts = (time, time[-1] + steps), (values, more), (grade, made)
                time, values, grade = map(np.concatenate, parts)
            elif action == "p":
                file.commit()
                file.rows.prepend(time[0] - steps[::-1], more, made)
                parts = (time[0] - steps[::-1], time), (more, values), (made, grade)
                time, values, grade = map(np.concatenate, parts)
            elif action == "t":
                names.insert(at := rng.integers(len(names) + 1), f"tag {step}")
                file.put_tags(tag_list(names))
                values = np.insert(values, at, np.nan, axis=1)
            else:
                values, at = values.copy(), rng.integers(len(names))
                values[:, at] = rng.normal(size=len(time))
                file.rows.fill(names[at], values[:, at].copy())
            if rng.random() < 0.3:
                continue
            file.commit()
            start, end = np.sort(rng.choice(time, 2)) + rng.choice([-1e4, -0.5, 0, 0, 1e4], 2)
            skip, some = (
                rng.choice([0, rng.integers(len(time) + 2)]),
                rng.permutation(len(names))[:2],
            )
            found = file.rows.read(start, end, [names[at] for at in some], skip)
            wanted = (start <= time) & (time <= end) & (np.arange(len(time)) >= skip)
            np.testing.assert_array_equal(found.time, time[wanted])
            np.testing.assert_array_equal(found.values, values[wanted][:, some])
            whole = file.rows.read()
            assert whole.values.tobytes() == values.tobytes()
            if any(grade):
                assert (list(found.grade), list(whole.grade)) == (list(grade[wanted]), list(grade))
            else:
                assert whole.grade is None
            assert file.rows.span() == (time[0], time[-1], len(time))
            logs = GradeLog(*file.rows.grade_changes()), GradeLog(time, grade)
            assert [logs[0].at(t) for t in time] == [logs[1].at(t) for t in time]


def test_a_range_reads_only_its_own_blocks_and_damage_is_named(tmp_path):
    new_project(path := tmp_path / "p.tuyere", rows=4 * rows.BLOCK).close()
    with closing(ProjectFile.visit(path)) as file:
        spoil = "UPDATE tag_blocks SET numbers = zeroblob(8192) WHERE tag = 'x' AND start = 1024"
        alter(path, spoil)
        assert len(file.rows.read(skip=2 * rows.BLOCK).time) == 2 * rows.BLOCK
        assert len(file.rows.read(end=6000).time) == 101
        assert np.isfinite(file.rows.read(tags=["y"]).values).all()
        with pytest.raises(StoreError, match="damaged"):
            file.rows.read(tags=["x"])


def test_rows_that_do_not_fit_are_refused():
    with closing(new_project(None)) as file:
        with pytest.raises(InputError, match="must end where"):
            file.rows.prepend(np.array([-60.0, 30.0]), np.zeros((2, 3)), None)
        with pytest.raises(InputError, match="same name"):
            file.put_tags(tag_list("xyzx"))
        with pytest.raises(InputError, match="no tag 'w'"):
            file.rows.read(tags=["w"])
