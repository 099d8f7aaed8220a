from PySide6.QtTest import QTest

from support.shift import Shift
from support.slow_plants import slow_plant
from support.window import wait_until


def test_a_dead_time_that_the_history_was_too_short_for_is_searched_for_and_applied(view, tmp_path):
    record = slow_plant("kiln", labs=130, tags=4)[0]
    shift = Shift(view, tmp_path, record, 500).start(train=40)
    dialog = shift.choose("Tag delays")
    dialog.table.selectRow(2)
    QTest.keyClicks(dialog.fields.delay, "soon")
    shift.click(dialog.ok)
    assert dialog.isVisible() and "'soon' is not understood" in dialog.banner.message.text()
    dialog.fields.delay.clear()
    QTest.keyClicks(dialog.fields.delay, "1h")
    dialog.fields.delay.editingFinished.emit()
    shift.click(dialog.search)
    wait_until(lambda: "for T0" in dialog.banner.message.text())
    assert dialog.table.item(0, 2).text().endswith("h at usual flow, paced by T1")
    shift.click(dialog.ok)
    wait_until(lambda: shift.snapshot.setup.settings.rules)
    fixed, found = shift.snapshot.setup.settings.rules
    assert (fixed.name, fixed.delay, found.name, found.paced_by) == ("T2", 3600, "T0", "T1")
