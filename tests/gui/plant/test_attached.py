"""Real windows on a real service process."""

import sys
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest

from support.service import ServiceProcess, served_plant
from support.shift import Shift, answer, cells, wait_for_start
from support.window import click, wait_until
from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.alarms import AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service import handover
from tuyere.engine.service.client import attach
from tuyere.engine.service.lock import LockWindow, UnlockWindow
from tuyere.engine.service.messages import ReadGrades, UserRole
from tuyere.engine.service.tokens import issue_token, revoke_tokens
from tuyere.gui.plant.panes.journal import JournalPane
from tuyere.gui.plant.panes.lab_results import LabResultsPane
from tuyere.gui.plant.panes.what_if import WhatIfPane
from tuyere.gui.plant.panes.why import WhyPane
from tuyere.gui.plant.view import LiveView


class Desk(Shift):
    """A window that is attached to a service."""

    def settle(self):
        """Wait until all that was sent has been answered."""
        found = []
        self.view.runner.send(ReadGrades(), found.append, found.append)
        wait_until(lambda: found)

    def enter(self, value, rows_ago=1):
        self.console.form.value.setText(value)
        self.console.form.drawn.setText(self.time_of_day(rows_ago))
        click(self.console.form.enter)

    @property
    def typed(self):
        return [lab.value for lab in self.snapshot.labs if lab.origin == "form"]


@pytest.fixture
def plant(tmp_path):
    return served_plant(tmp_path, specs=[Spec(high=0.05)])


@pytest.fixture
def service(plant):
    with ServiceProcess(plant.saved) as process:
        yield process


@pytest.fixture
def desk(qtbot, plant, service):
    """Attaches another window, for a person of this role."""

    def opened(role, token=None):
        view = LiveView()
        stack.callback(view.deleteLater)
        stack.callback(view.shutdown)
        view.resize(1350, 640)
        view.show()
        view.attach(attach(service.url, token or service.token(role)), lambda: None)
        wait_for_start(view)
        made = Desk(view, file=plant)
        made.settle()
        return made

    with ExitStack() as stack:
        yield opened


def enabled_items(console):
    items = [each for each in console.menu.actions() + console.more.actions() if each.text()]
    return [each.text().replace("&", "") for each in items if each.isEnabled()]


def test_each_role_has_its_controls_and_all_see_what_one_does(desk):
    viewer, operator, engineer = map(desk, ("viewer", "operator", "engineer"))
    rows = [each.alarm(AlarmType.LAB) for each in (viewer, operator, engineer)]
    assert [row.acknowledge.isVisible() for row in rows] == [False, True, True]
    assert not (viewer.console.form.isVisible() or viewer.view.horn.isActive())
    assert operator.view.horn.isActive()
    assert operator.console.person.text() == "the operator (operator)"
    assert enabled_items(operator.console) == ["Shift handover…", "Export…"]
    assert enabled_items(viewer.console)[2:] == ["Tag trends…", "Gains…", "Model versions…"]
    click(rows[1].acknowledge)
    wait_until(lambda: {row.state.text() for row in rows} == {"Acknowledged"})

    operator.enter(value := operator.console.headline.value.text())
    wait_until(lambda: viewer.typed == [float(value)])
    viewer.console.toggle(LabResultsPane)
    assert viewer.console.pane.selected and not viewer.console.pane.withdraw.isEnabled()

    for each in (viewer, operator):
        each.console.toggle(JournalPane)
    assert not viewer.console.pane.note.isVisible()
    operator.console.pane.note.setText("Tuyere 7 is <b>blocked</b>")
    click(operator.console.pane.write)
    note = ["the operator", "Note: Tuyere 7 is <b>blocked</b>"]
    wait_until(lambda: note in [line[1:] for line in cells(viewer.console.pane.log)])
    wait_until(lambda: not operator.console.pane.note.text())

    dialog = engineer.choose("Limits")
    dialog.fields[None][2].setText("0.9")
    click(dialog.ok)
    wait_until(lambda: viewer.console.headline.limits.text() == "at most 0.9")
    click(engineer.console.stop)
    assert engineer.view.start_page.title.text() == "Detached from the service"
    viewer.feed(2)
    for kind in (WhyPane, WhatIfPane):
        viewer.console.toggle(kind)
        wait_until(viewer.console.pane.table.rowCount)


def test_a_lost_service_greys_the_window_keeps_an_entry_and_leaves_no_gap(desk, service, plant):
    operator = desk("operator")
    console, told = operator.console, []
    operator.view.attention.connect(told.append)
    value = console.headline.value.text()
    service.kill()
    wait_until(lambda: "service is lost" in console.trouble.text(), seconds=5)
    assert not console.headline.value.isEnabled() and console.trend.plot.veil.isVisible()
    assert console.alarms.heading.text() == "Alarms are not known" and told == ["service lost"]
    assert operator.view.horn.isActive()
    click(console.silence)
    operator.enter(value)
    wait_until(lambda: console.form.message.text().startswith("Not saved."))
    assert not operator.view.horn.isActive() and console.form.value.text() == value
    plant.append(7)
    service.start()
    operator.feed(1)
    assert console.headline.value.isEnabled() and not console.trouble.isVisible()
    np.testing.assert_array_equal(console.trend.plot.time[-9:], plant.time[: plant.rows][-9:])
    assert operator.view.horn.isActive()  # its alarms are still unacknowledged
    click(console.form.enter)
    wait_until(lambda: operator.typed == [float(value)])


def test_an_entry_to_a_hung_service_is_made_once_when_it_is_repeated(desk, service):
    operator = desk("operator")
    console, value = operator.console, operator.console.headline.value.text()
    with service.hung():
        operator.enter(value)
        wait_until(lambda: not console.headline.value.isEnabled(), seconds=5)
        wait_until(lambda: "acts once" in console.form.message.text())
    wait_until(console.headline.value.isEnabled)
    click(console.form.enter)
    wait_until(lambda: console.form.message.text().startswith("Saved") and operator.typed)
    assert operator.typed == [float(value)]


@pytest.mark.skipif(sys.platform != "linux", reason="The disk is filled by a limit of Linux")
def test_a_full_disk_at_the_service_is_shown_and_loses_no_note(desk, service):
    operator = desk("operator")
    operator.console.toggle(JournalPane)
    pane = operator.console.pane
    pane.note.setText("Sampler is slow")
    with service.full_disk():
        click(pane.write)
        wait_until(lambda: pane.refusal.text().startswith("Not saved."))
        operator.feed()
        wait_until(operator.console.trouble.isVisible)
    assert pane.note.text() == "Sampler is slow"
    wait_until(operator.console.trouble.isHidden)
    click(pane.write)
    wait_until(lambda: [line[2] for line in cells(pane.log)].count("Note: Sampler is slow") == 1)


def test_a_revoked_token_takes_the_figures_off_the_screen(desk, service):
    view = desk("", issue_token(service.path, "ann", UserRole.OPERATOR)).view
    revoke_tokens(service.path, "ann")
    wait_until(lambda: view.console is None)
    assert "revoked" in view.start_page.banner.message.text()
    assert view.start_page.again.text() == "Attach again"


@pytest.fixture
def no_service_left():
    before = set(psutil.Process().children())
    yield
    for child in set(psutil.Process().children()) - before:
        child.kill()


def test_a_running_project_is_handed_over_and_outlives_the_window(view, plant, no_service_left):
    shift, handed = Desk(view, file=plant), []
    view.handed_over.connect(lambda *address: handed.append(address))
    view.open_sensor(str(plant.saved))
    wait_for_start(view)
    shift.choose("Hand over")
    answer(view, "Hand it over")
    wait_for_start(view)
    assert view.runner.attached and view.place == handed[0][0] and view.may_set_up
    click(shift.console.stop)
    plant.append(3)
    with closing(attach(*handed[0])) as other:
        wait_until(lambda: plant.now in other.step().quality().trend.estimates.time)
        click(view.start_page.again)
        wait_for_start(view)
        shift.choose("Stop the service")
        answer(view, "Stop it")
        wait_until(lambda: other.lost and view.console is None)
    assert view.start_page.title.text() == "The service is stopped"


def test_the_project_runs_on_here_if_no_service_starts(view, plant, monkeypatch):
    def refuse(*_):
        raise InputError("All ports are in use.")

    monkeypatch.setattr(handover, "hand_over", refuse)
    shift = Shift(view, file=plant)
    shift.resume()
    shift.choose("Hand over")
    answer(view, "Hand it over")
    wait_for_start(view)
    assert shift.console.banner.message.text().startswith("All ports are in use. The project runs")
    shift.feed()
    assert not view.runner.attached


def test_a_locked_window_has_the_operators_controls(shift):
    console = shift.start().console
    shift.view.runner.send(LockWindow("sesame"))
    wait_until(lambda: console.person.text() == "Locked (operator)")
    assert enabled_items(console) == ["Shift handover…", "Export…"]
    assert console.form.isVisible() and console.stop.isHidden() and console.set_up.isHidden()
    shift.view.runner.send(UnlockWindow("sesame"))
    wait_until(console.stop.isVisible)
    assert "Limits and target…" in enabled_items(console) and not console.person.text()
