"""How alike the critics are."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from evoq.analysis.measures import MEASURES
from evoq.errors import Mistake
from evoq.reports.tables import number, sizes
from tui import actions
from tui.background import Loader
from tui.models.analysis import AnalysisModel, analysis_model, matrix_of, order_of
from tui.screens.dialogs import Ask
from tui.screens.page import SelectionPage, after
from tui.session import Session
from tui.terminal import MUTED, plain, spell
from tui.widgets.fields import ChoiceField, TextField
from tui.widgets.heatmap import Heatmap
from tui.widgets.pager import Pager

MOST_UNASKED = 100
"""More runs than this are analysed only on request."""


class Analysis(SelectionPage):
    """Every two critics are correlated, over their Q-maps and over their training signals.

    The tables set each group beside the published values and beside random critics.
    """

    CSS_PATH = "analysis.tcss"
    AUTO_FOCUS = "Heatmap"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "tables", "tables", tooltip="Give the tables the whole screen, or give it back."),
        Binding("c", "cluster", "cluster", tooltip="Order the critics by cluster, or by group."),
        Binding("m", "measure", "measure", tooltip="The next measure of similarity, in the second matrix."),
        Binding("e", "export", "export", tooltip="Export a Markdown report, with figures and CSV files."),
        Binding("pagedown,j", "page(1)", key_display="PgUp PgDn", tooltip="Scroll the tables."),
        Binding("pageup,k", "page(-1)"),
        Binding("T", "teach", tooltip="Start a run in which these critics teach fresh actors."),
        Binding("enter", "analyse", tooltip="Analyse again."),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.matrices = Heatmap(fine=True), Heatmap(fine=True, id="second")
        self.status, self.pager = Static(classes="line"), Pager(classes="panel")
        self.model: AnalysisModel | None = None
        self.measures, self.clustered, self.pair = list(MEASURES)[:2], False, (0, 0)
        self._orders: list[list[int]] = []
        self._working = Loader(self, self._say)

    def body(self) -> ComposeResult:
        for matrix in self.matrices:
            matrix.can_focus = True
        yield self.status
        with Horizontal(id="halves"):
            yield Horizontal(*self.matrices, id="matrices")
            yield self.pager

    def inputs(self) -> tuple[object, ...]:
        """Only a new champion matters."""
        return *((e.name, e.id, e.status, e.held_out) for e in self.selection.chosen), self.selection.labels

    def load(self) -> None:
        count = len(self.selection.chosen)
        if 0 < count <= MOST_UNASKED:
            self.action_analyse()
        else:
            many = f"Press Enter to analyse all {count} runs, or p to pick some."
            self._working.refuse(many if count else self.nothing_chosen)

    def action_analyse(self) -> None:
        if entries := self.selection.chosen:
            if self.model is None:
                self._say(f"Analysing {self.scope.lower()}…")
            self.status.update(plain("Analysing…", "yellow"), layout=False)
            self._working.request(partial(analysis_model, entries, self.selection.labels), self._found)

    def _say(self, message: str) -> None:
        self.model = None
        self.add_class("-empty")
        self.status.update("", layout=False)
        self.matrices[0].say(message, "Analysis")

    def _found(self, model: AnalysisModel) -> None:
        count = len(model.analysis.critics)
        if self.model is None or max(self.pair) >= count:
            self.pair = 0, min(1, count - 1)
        self.model = model
        self.remove_class("-empty")
        self.pager.border_title = plain(f"{self.scope}: {sizes(model.analysis)}")
        self.pager.show(model.blocks)
        self._draw()

    def _draw(self) -> None:
        if self.model:
            analysis = self.model.analysis
            self._orders = [order_of(analysis, measure, self.clustered) for measure in self.measures]
            for matrix, measure, order in zip(self.matrices, self.measures, self._orders, strict=True):
                how = " · clustered" if self.clustered and analysis.measures[measure].clusters else ""
                title = MEASURES[measure][0].upper() + MEASURES[measure][1:] + how
                matrix.show(matrix_of(analysis, measure, order, title, most_named=self.size.height // 3))
            self._point(self.model)

    def on_heatmap_pointed(self, event: Heatmap.Pointed) -> None:
        if self.model:
            order, (row, column) = self._orders[self.matrices.index(event.heatmap)], event.cursor
            self.pair = order[-1 - row], order[column]
            self._point(self.model)

    def _point(self, model: AnalysisModel) -> None:
        """Put both cursors on the same two critics, wherever each matrix has them."""
        for matrix, order in zip(self.matrices, self._orders, strict=True):
            matrix.point_at((len(order) - 1 - order.index(self.pair[0]), order.index(self.pair[1])))
        a, b = (spell(model.analysis.critics[n].name) for n in self.pair)
        line = Text.assemble((a, "bold"), " with ", (b, "bold"))
        for matrix, measure in zip(self.matrices, self.measures, strict=True):
            line.append(f"  {spell(MEASURES[measure])} ", MUTED).append(number(matrix.reading))
        self.status.update(line, layout=False)

    def action_tables(self) -> None:
        self.toggle_class("-tables")
        self.set_focus(self.pager if self.has_class("-tables") else self.matrices[0])

    def action_page(self, by: int) -> None:
        self.pager.scroll_relative(y=by * max(self.pager.size.height - 1, 1), animate=False)

    def action_cluster(self) -> None:
        self.clustered = not self.clustered
        self._draw()

    def action_measure(self) -> None:
        self.measures[1] = after(list(MEASURES)[1:], self.measures[1])
        self._draw()

    def action_export(self) -> None:
        from evoq.reports.destination import check_destination
        from evoq.reports.report import FORMATS

        def accept(typed: dict[str, str]) -> None:
            if not typed["file"].lower().endswith((".md", ".markdown")):
                raise Mistake("name a Markdown file, such as report.md")
            path = Path(typed["file"]).expanduser().absolute()
            check_destination(path)
            write = partial(self._export, path, typed["figures"])
            if path.exists():
                self.call_later(self.confirm, "Replace", f"{path} exists. Replace it?", write)
            else:
                write()

        fields = [
            TextField("file", "Figures go in a folder beside it.", "report.md"),
            ChoiceField("figures", "", FORMATS),
        ]
        if self.selection.chosen:
            self.app.push_screen(Ask(f"Export a report on {self.scope.lower()}", fields, accept))

    def _export(self, path: Path, figures: str) -> None:
        self.session.tell(f"Writing {path.name}…")
        self.session.carry_out(actions.report, self.selection.chosen, self.selection.labels, path, figures)

    def action_teach(self) -> None:
        if self.model:
            runs = actions.run_arguments(self.selection.chosen, self.selection.labels)
            launch = partial(self.session.launch, ["teach", *runs, f"--runs={self.session.root}", "--detach"])
            analysis = self.model.analysis
            count = sum(map(len, analysis.members.values())) or len(analysis.critics)
            self.confirm("Teach", f"Start a run in which these {count} critics teach fresh actors?", launch)
