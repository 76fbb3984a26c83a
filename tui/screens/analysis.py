"""How alike the critics are."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from evoq.analysis.survey import MEASURES
from evoq.errors import Mistake
from evoq.reports.tables import number
from tui import actions
from tui.background import Errand
from tui.findings import Findings, find, matrix_of, order_of
from tui.look import MUTED
from tui.screens.dialogs import Ask
from tui.screens.page import Study, after
from tui.widgets.fields import ChoiceField, TextField
from tui.widgets.heatmap import Heatmap
from tui.widgets.pager import Pager

MOST_UNASKED = 100
"""More runs than this are analysed only on request."""


class Analysis(Study):
    """Every two critics are correlated, over their Q-maps and over their training signals.

    The tables set each group beside the published figures and beside random critics.
    """

    CSS_PATH = "analysis.tcss"
    AUTO_FOCUS = "Heatmap"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "tables", "tables", tooltip="Give the tables the whole screen, or give it back."),
        Binding("c", "cluster", "cluster", tooltip="Order the critics by cluster, or by group."),
        Binding("m", "measure", "measure", tooltip="The next measure of likeness, in the second matrix."),
        Binding("e", "export", "export", tooltip="Export a Markdown report, with figures and CSV files."),
        Binding("pagedown,j", "page(1)", key_display="PgUp PgDn", tooltip="Scroll the tables."),
        Binding("pageup,k", "page(-1)"),
        Binding("T", "teach", tooltip="Start a run in which these critics teach fresh actors."),
        Binding("enter", "analyse", tooltip="Analyse again."),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.matrices = Heatmap(fine=True), Heatmap(fine=True, id="second")
        self.status, self.pager = Static(classes="line"), Pager(classes="panel")
        self.findings: Findings | None = None
        self.measures, self.clustered, self.pair = list(MEASURES)[:2], False, (0, 0)
        self._orders: list[list[int]] = []
        self._working = Errand(self, self._say)

    def body(self) -> ComposeResult:
        for matrix in self.matrices:
            matrix.can_focus = True
        yield self.status
        with Horizontal(id="halves"):
            yield Horizontal(*self.matrices, id="matrices")
            yield self.pager

    def outlook(self) -> tuple[object, ...]:
        """Only a new champion matters."""
        return *((e.name, e.id, e.status, e.held_out) for e in self.console.chosen), self.console.labels

    def load(self) -> None:
        count = len(self.console.chosen)
        if 0 < count <= MOST_UNASKED:
            self.action_analyse()
        else:
            many = f"Press Enter to analyse all {count} runs, or p to pick some."
            self._working.request(lambda: many if count else self.nothing_chosen, self._say)

    def action_analyse(self) -> None:
        if entries := self.console.chosen:
            if self.findings is None:
                self._say(f"Analysing {self.scope.lower()}…")
            self.status.update(Text.assemble((self.look.spell("Analysing…"), "yellow")), layout=False)
            self._working.request(partial(find, entries, self.console.labels, self.look), self._found)

    def _say(self, statement: str) -> None:
        self.findings = None
        self.add_class("-empty")
        self.status.update("", layout=False)
        self.matrices[0].caption("Analysis")
        self.matrices[0].say(statement)

    def _found(self, findings: Findings) -> None:
        count = len(findings.analysis.critics)
        if self.findings is None or max(self.pair) >= count:
            self.pair = 0, min(1, count - 1)
        self.findings = findings
        self.remove_class("-empty")
        groups = ", ".join(
            f"{group} ({len(numbers)})" for group, numbers in findings.analysis.members.items()
        )
        self.pager.border_title = Text(self.look.spell(f"{self.scope}: {groups}"))
        self.pager.show(findings.blocks)
        self._draw()

    def _draw(self) -> None:
        if self.findings:
            analysis = self.findings.analysis
            self._orders = [order_of(analysis, measure, self.clustered) for measure in self.measures]
            for matrix, measure, order in zip(self.matrices, self.measures, self._orders, strict=True):
                how = " · clustered" * bool(self.clustered and analysis.measures[measure].clusters)
                title = MEASURES[measure][0].upper() + MEASURES[measure][1:] + how
                matrix.show(matrix_of(analysis, measure, order, title, most_named=self.size.height // 3))
            self._point(self.findings)

    def on_heatmap_pointed(self, event: Heatmap.Pointed) -> None:
        if self.findings:
            order, (row, column) = self._orders[self.matrices.index(event.heatmap)], event.cursor
            self.pair = order[-1 - row], order[column]
            self._point(self.findings)

    def _point(self, findings: Findings) -> None:
        """Put both cursors on the same two critics, wherever each matrix has them."""
        for matrix, order in zip(self.matrices, self._orders, strict=True):
            matrix.point_at((len(order) - 1 - order.index(self.pair[0]), order.index(self.pair[1])))
        a, b = (self.look.spell(findings.analysis.critics[n].name) for n in self.pair)
        line = Text.assemble((a, "bold"), " with ", (b, "bold"))
        for matrix, measure in zip(self.matrices, self.measures, strict=True):
            line.append(f"  {self.look.spell(MEASURES[measure])} ", MUTED).append(number(matrix.reading))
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
        if self.console.chosen:
            self.app.push_screen(Ask(f"Export a report on {self.scope.lower()}", fields, accept))

    def _export(self, path: Path, figures: str) -> None:
        self.console.tell(f"Writing {path.name}…")
        self.console.carry_out(
            partial(actions.report, self.console.chosen, self.console.labels, path, figures)
        )

    def action_teach(self) -> None:
        if self.findings:
            runs = actions.subjects(self.console.chosen, self.console.labels)
            launch = partial(
                self.console.launch, ["teach", *runs, f"--runs={self.console.library.root}", "--detach"]
            )
            analysis = self.findings.analysis
            count = sum(map(len, analysis.members.values())) or len(analysis.critics)
            self.confirm("Teach", f"Start a run in which these {count} critics teach fresh actors?", launch)
