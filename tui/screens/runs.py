"""The first screen."""

import re
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from evoq.analysis.groups import listing
from evoq.errors import Mistake
from evoq.store.folders import with_own_runs
from evoq.store.run import Run
from tui import actions
from tui.background import attempt
from tui.library import Entry
from tui.screens.dialogs import Ask
from tui.screens.page import Page
from tui.session import Session
from tui.terminal import spell
from tui.widgets.bars import KeyBar
from tui.widgets.fields import TextField
from tui.widgets.run_list import RunList
from tui.widgets.run_view import RunView

WELCOME = """\
[b $accent]evoq[/]  evolution combined with reinforcement learning

There are no runs in $folder yet.

[b $accent]Enter[/]  start a first run: critics evolve to teach a pendulum
[b $accent]    n[/]  choose the method, settings and seeds yourself
[b $accent]    ?[/]  see all the keys

[$foreground-muted]Runs go on in the background when you quit or hang up.[/]"""


class Runs(Page):
    """Every run in the folder, and below it the one under the cursor, live.

    Stop, resume and remove act on the marked runs, or if none is marked on the one under the cursor.
    """

    CSS_PATH = "runs.tcss"
    AUTO_FOCUS = "Table"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "app.go('New run')", "new", tooltip="Start new runs."),
        Binding("enter", "open", "open", tooltip="Give the run the whole screen, or give it back."),
        Binding("x", "stop", "stop", tooltip="Stop, keeping the work so far."),
        Binding("r", "resume", "resume", tooltip="Resume; or lengthen a finished run."),
        Binding("d,delete", "remove", "remove", tooltip="Remove, after asking."),
        Binding("l", "log", "log", tooltip="Read the log, and follow it."),
        Binding("c", "copy", tooltip="Start a new run from this one's settings."),
        Binding("m", "metric", tooltip="Show the next metric in the second chart."),
        Binding("L", "limits", tooltip="See and set how much of the machine the queue may use."),
        Binding("escape", "step_back", tooltip="Clear the filter; then close the run; then clear the marks."),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.runs, self.view = RunList(self.selection), RunView()

    def body(self) -> ComposeResult:
        yield Static(Content.from_markup(WELCOME, folder=spell(self.session.root)), id="welcome")
        yield self.runs
        yield self.view

    def key_bar(self) -> KeyBar:
        return KeyBar(self.runs)

    def update(self) -> None:
        self.set_class(not self.selection.entries, "-empty")
        self.runs.update()
        self.query_one(KeyBar).refresh()
        if self.focused is None and self.selection.entries:
            self.set_focus(self.runs.table)

    def on_run_list_changed(self) -> None:
        before = self._offered()
        self.view.show(self.runs.table.row)
        if before != self._offered():
            self.query_one(KeyBar).refresh()

    def _offered(self) -> tuple[bool, bool]:
        return self.view.entry is not None, bool(self.view.entry and self.view.entry.active)

    def applies(self, action: str) -> bool:
        if action not in ("open", "stop", "resume", "remove", "log"):
            return True
        wanted = {"stop": (True,), "resume": (False,), "remove": (False,)}.get(action, (True, False))
        return any(entry.active in wanted for entry in self.targets)

    @property
    def targets(self) -> list[Entry]:
        marked = [entry for entry in self.selection.entries if entry.name in self.selection.marked]
        return marked or ([self.runs.table.row] if self.runs.table.row else [])

    def action_open(self) -> None:
        if self.selection.entries:
            self.toggle_class("-open")
        elif self.session.scanned:
            self.session.launch(["run", "eq", "--detach", f"--runs={self.session.root}"])

    def action_step_back(self) -> None:
        if self.has_class("-open"):
            self.remove_class("-open")
        else:
            self.selection.marked.clear()
            self.update()

    def action_metric(self) -> None:
        self.view.next_metric()

    def action_stop(self) -> None:
        if live := [entry for entry in self.targets if entry.active]:
            self.session.carry_out(actions.stop, live)
        else:
            self.session.tell("Only a running or queued run can be stopped.", "warning")

    def action_resume(self) -> None:
        idle = [entry for entry in self.targets if not entry.active]
        if unfinished := [entry for entry in idle if entry.status != "finished" or entry.is_study]:
            self.session.carry_out(actions.resume, unfinished, self.session.root)
        elif len({entry.unit for entry in idle}) == 1:
            self._lengthen(idle)
        elif idle:
            self.session.tell("These have finished. Lengthen the runs of one method at a time.", "warning")
        else:
            self.session.tell("Only a run that has stopped or ended can be resumed.", "warning")

    def _lengthen(self, entries: list[Entry]) -> None:
        setting, longest = f"{entries[0].unit}s", max(entry.total for entry in entries)

        def accept(typed: dict[str, str]) -> None:
            if not re.fullmatch(r"[0-9]{1,10}", typed[setting]) or int(typed[setting]) <= longest:
                raise Mistake(f"give a whole number of {setting} above {longest}")
            change = f"--set={setting}={typed[setting]}"
            self.session.carry_out(actions.resume, entries, self.session.root, change)

        field = TextField(setting, f"In all; {longest} are done.", str(2 * longest))
        self.app.push_screen(Ask(f"Lengthen {listing([e.name for e in entries], 2)}", [field], accept))

    def action_remove(self) -> None:
        if live := [entry.name for entry in self.targets if entry.active]:
            self.session.tell(f"Stop {listing(live)} first, with x.", "warning")
        elif runs := [entry.run for entry in self.targets]:
            self.run_worker(attempt(partial(with_own_runs, runs), self._offer_removal, self.session.complain))

    def _offer_removal(self, doomed: list[Run]) -> None:
        question = f"Remove {listing([run.name for run in doomed], 12)}? It cannot be undone."
        remove = partial(self.session.carry_out, actions.delete, doomed)
        self.confirm(f"Remove {len(doomed)} {'runs' if len(doomed) > 1 else 'run'}", question, remove)

    def action_log(self) -> None:
        from tui.screens.log import RunLog

        if entry := self.runs.table.row:
            self.app.push_screen(RunLog(entry))

    def action_copy(self) -> None:
        if entry := self.runs.table.row:
            self.session.template = entry
            self.session.go("New run")

    def action_limits(self) -> None:
        from evoq.jobs.limits import Limits, read_limits, set_limits

        root = self.session.root

        def accept(typed: dict[str, str]) -> None:
            set_limits(root, typed)
            self.session.tell("The limits are saved. Waiting runs follow them.")

        try:
            limits = read_limits(root)
        except (Mistake, OSError) as error:
            self.session.complain(str(error))
            return
        fields = [TextField(key, Limits.model_fields[key].description or "", str(n)) for key, n in limits]
        self.app.push_screen(Ask("Limits of the queue", [f.add_class("number") for f in fields], accept))
