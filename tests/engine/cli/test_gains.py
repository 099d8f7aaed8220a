"""`tuyere gains` and `tuyere advise` as a script sees them."""

import json

import pytest

from support.toy import as_table, toy
from tuyere.engine.cli.main import run_command


@pytest.fixture
def run(tmp_path, capsys):
    as_table(toy(labs=90, noise=0.05)).to_csv(tmp_path / "plant.csv", index=False)

    def command(name, *options):
        data = [str(tmp_path / "plant.csv"), "--lab-delay", "1h", "--model", "qsfr"]
        status = run_command([name, *data, *options])
        return status, *capsys.readouterr()

    return command


def test_gains_as_json_and_as_a_table_with_the_cost_of_a_sign(run):
    found = json.loads(run("gains", "--json")[1])
    assert sorted(found) == ["T0", "T1", "T2", "T3"]
    assert found["T0"]["known"] is True
    assert found["T0"]["lower"] < 0.2 < found["T0"]["upper"]
    assert found["T0"]["delay"] + found["T0"]["lag"] == pytest.approx(9000, rel=0.2)
    status, table, _ = run("gains", "--sign", "T1:+")
    assert status == 0
    assert "against the sign given" in table
    assert "without them (+" in table


def test_advise_aims_at_the_goal_or_says_why_not(run):
    status, out, _ = run("advise", "--goal", "10.5", "--handles", "t0", "T1", "--json")
    advice = json.loads(out)
    assert (status, advice["expected"]) == (0, pytest.approx(10.5, abs=1e-3))
    change = sum({"T0": 0.2, "T1": -0.12}[tag] * move for tag, move in advice["moves"].items())
    assert change == pytest.approx(10.5 - advice["unmoved"], rel=0.15)
    status, out, _ = run("advise", "--goal", "99", "--handles", "T0", "--json")
    assert (status, json.loads(out)["moves"]) == (0, {})
    status, _, error = run("advise", "--goal", "10", "--handles", "Steam")
    assert status == 2
    assert "no tag named 'Steam'" in error
