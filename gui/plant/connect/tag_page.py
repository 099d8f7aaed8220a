"""Which of the server's variables feeds each tag, each lab result and the grade."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs
from PySide6.QtCore import QSortFilterProxyModel, QStringListModel, Qt
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QListView, QSpinBox, QWidget

from tuyere.engine.core.record import Plant
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.node_mapping import Catalogue, Variable, feed_of, lab_nodes, match
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row, tip
from tuyere.gui.common.worker import Worker

_LAB, _GRADE, _INPUT = "Lab result", "Grade", "Input"


@dataclass(eq=False)
class _MappedTag:
    role: str
    name: str
    node: str = ""


class TagPage(QWidget):
    """The page of tags. A `plant`'s are matched by name; without one, the engineer picks them."""

    def __init__(
        self, plant: Plant | None, qualities: Sequence[str], saved: OpcUa | None, worker: Worker
    ) -> None:
        super().__init__()
        self._picking, self._saved, self._worker = plant is None, saved or OpcUa(""), worker
        self._feeds = _feeds_of(plant, qualities, self._saved)
        self._variables: tuple[Variable, ...] = ()
        self._labels: dict[str, str] = {}
        self._names = QStringListModel(self)
        self._found = QSortFilterProxyModel(self)
        self._found.setSourceModel(self._names)
        self._found.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.search = QLineEdit(placeholderText="Search, or type a node: ns=2;s=FIC101.PV")
        self.search.textChanged.connect(self._found.setFilterFixedString)
        self.variables = self._variable_list()
        self.table = TableWidget(["Role", "Name", "Variable on the server"], (0, 1, 2), wide=2)
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.summary = label("Connect to the server to list its variables.", "muted", wrap=True)
        self.add = button("&Add as inputs", self._add_inputs, "The selected variables become tags")
        self.add_lab = button("Add as la&b result", self._add_labs, "Each becomes a quality")
        self.assign = button("&Use for the selected row", self._assign)
        self.clear = button("C&lear row", self._clear)
        self.days = QSpinBox(minimum=1, maximum=3650, value=30, suffix=" days")
        self.delay = named(QLineEdit(placeholderText="such as 45min or 2h"), "Lab delay")
        about = "From drawing a sample until its result is on the server. For several: 2h; 45min"
        self.delay.setToolTip(tip(about))
        self._arrange()
        self._show(0)

    def mapped(self, server: OpcUa) -> OpcUa:
        """`server` with the nodes chosen here."""
        first, *others = self._with_role(_LAB)
        return structs.replace(
            server,
            nodes=tuple((feed.name, feed.node) for feed in self._with_role(_INPUT) if feed.node),
            lab_node=first.node,
            lab_nodes=tuple((feed.name, feed.node) for feed in others if feed.node),
            grade_node=self._feeds[-1].node,
            step=self._saved.step,
        )

    def unmapped(self) -> list[str]:
        """The inputs that have no variable."""
        return [feed.name for feed in self._with_role(_INPUT) if not feed.node]

    def history(self) -> tuple[int, str] | None:
        """The days to read from the server and the lab delay, where there is no history yet."""
        return (self.days.value(), self.delay.text()) if self._picking else None

    def show_catalogue(self, catalogue: Catalogue) -> None:
        """List the variables, and match by name whatever has none yet."""
        names = [feed.name or feed.role for feed in self._feeds]
        variables = catalogue.variables

        def show(prepared: tuple[dict[str, Variable], dict[str, str]]) -> None:
            matches, self._labels = prepared
            self._variables = variables
            self._names.setStringList(list(self._labels.values()))
            for feed in self._feeds:
                if not feed.node and (found := matches.get(feed.name or feed.role)):
                    feed.node = found.node
            self._show(next((i for i, feed in enumerate(self._feeds) if not feed.node), 0))
            listed = f"The server has {len(variables):,} variables"
            more = "" if catalogue.complete else ", and more than can be listed: type their nodes"
            self.summary.setText(f"{listed}{more}. {_unlisted_words(catalogue)}{self._advice()}")

        self._worker.submit(
            "match",
            lambda progress: (match(names, variables), {v.node: v.label for v in variables}),
            show,
        )

    def _with_role(self, role: str) -> list[_MappedTag]:
        return [feed for feed in self._feeds if feed.role == role]

    def _advice(self) -> str:
        if self._picking:
            return "Add the inputs, then the lab results."
        inputs = len(self._with_role(_INPUT))
        return f"{inputs - len(self.unmapped())} of {inputs} inputs have one: check each."

    def _variable_list(self) -> QListView:
        view = named(QListView(uniformItemSizes=True), "The server's variables")
        view.setModel(self._found)
        view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        view.setLayoutMode(QListView.LayoutMode.Batched)
        if self._picking:
            view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        view.doubleClicked.connect(lambda: self._add_inputs() if self._picking else self._assign())
        return view

    def _arrange(self) -> None:
        sides = row(
            column(self.search, self.variables, row(self.add, self.add_lab, self.assign, STRETCH)),
            column(self.table, row(self.clear, STRETCH)),
            spacing=12,
        )
        sides.setStretch(0, 2)
        sides.setStretch(1, 3)
        history = card(
            row(label("Read the last"), self.days, 16, label("Lab delay"), self.delay, STRETCH), ""
        )
        self.setLayout(column(self.summary, sides, history, margin=12))
        for part in (self.add, self.add_lab, history):
            part.setVisible(self._picking)

    def _chosen(self) -> list[Variable]:
        rows = sorted(self._found.mapToSource(i).row() for i in self.variables.selectedIndexes())
        typed = self.search.text().strip()
        if not rows and typed.startswith(("ns=", "nsu=")):
            return [Variable(typed, (typed.rpartition("=")[2],))]
        return [self._variables[index] for index in rows]

    def _add_inputs(self) -> None:
        for variable in self._chosen():
            if all(feed.node != variable.node for feed in self._feeds):
                added = _MappedTag(_INPUT, self._free_name(variable), variable.node)
                self._feeds.insert(len(self._with_role(_INPUT)), added)
        self.variables.clearSelection()
        self._show(len(self._with_role(_INPUT)))

    def _add_labs(self) -> None:
        for variable in self._chosen():
            labs = self._with_role(_LAB)
            if all(lab.node != variable.node for lab in labs):
                if labs[0].node:
                    self._feeds.insert(-1, _MappedTag(_LAB, ""))
                self._use(self._feeds[-2] if labs[0].node else labs[0], variable)
        self.variables.clearSelection()

    def _free_name(self, variable: Variable) -> str:
        taken = any(feed.name == variable.name for feed in self._feeds)
        return variable.label if taken else variable.name

    def _assign(self) -> None:
        chosen, at = self._chosen(), self.table.currentRow()
        if chosen and at >= 0:
            self._use(self._feeds[at], chosen[0])

    def _use(self, feed: _MappedTag, variable: Variable) -> None:
        if self._picking and feed.role != _INPUT:  # a lab result is never an input too
            self._feeds = [f for f in self._feeds if f.role != _INPUT or f.node != variable.node]
        if self._picking and feed.role != _GRADE:
            feed.name = ""
            feed.name = self._free_name(variable)
        feed.node = variable.node
        self._show(self._feeds.index(feed) + 1)

    def _clear(self) -> None:
        if (at := self.table.currentRow()) >= 0:
            self._feeds[at].node = ""
            role = self._feeds[at].role
            if self._picking and (role == _INPUT or len(self._with_role(role)) > 1):
                del self._feeds[at]
            self._show(at)

    def _show(self, current: int) -> None:
        self.table.fill(
            [
                [feed.role, feed.name, self._labels.get(feed.node, feed.node) or "None"]
                for feed in self._feeds
            ]
        )
        self.table.setCurrentCell(min(current, len(self._feeds) - 1), 0)


def _feeds_of(plant: Plant | None, qualities: Sequence[str], saved: OpcUa) -> list[_MappedTag]:
    """The inputs, then the lab results, then the grade."""
    qualities = qualities or [plant.target if plant else ""]
    nodes, labs = dict(saved.nodes), lab_nodes(saved, qualities)
    names = dict.fromkeys(feed_of(t)[0] for t in plant.tags if not t.formula) if plant else nodes
    return [
        *(_MappedTag(_INPUT, name, nodes.get(name, "")) for name in names if name not in qualities),
        *(_MappedTag(_LAB, name, labs.get(name, "")) for name in qualities),
        _MappedTag(_GRADE, "", saved.grade_node),
    ]


def _unlisted_words(catalogue: Catalogue) -> str:
    if not catalogue.unlisted:
        return ""
    first, *others = catalogue.unlisted
    more = f" and {len(others):,} more" if others else ""
    return f"It failed to list the folder {first}{more}: connect again, or type the nodes. "
