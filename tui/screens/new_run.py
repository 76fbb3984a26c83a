"""The form for new runs, made from the methods' typed settings."""

import inspect
import shlex
from typing import ClassVar, Literal, get_args, get_origin

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Button, Static

from evoq.analysis.groups import listing
from evoq.config.actor_critic import STRATEGIES
from evoq.config.catalogue import METHODS, settings_class
from evoq.config.task_names import TASKS
from evoq.config.words import as_typed
from evoq.devices.placement import BACKENDS
from evoq.errors import Failure, Mistake
from tui.models.new_run import Draft
from tui.screens.page import Page
from tui.session import Session
from tui.terminal import plain, spell
from tui.widgets.fields import ChoiceField, Field, TextField

_OPTIONS = {"seeds": "0", "name": "", "device": "auto", "backend": "auto"}


class NewRun(Page):
    """Choose a method and a preset, change what you like, and start.

    A field left empty has the grey value. The command below does the same from a shell.
    """

    CSS_PATH = "new_run.tcss"
    AUTO_FOCUS = "Choice"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "start", tooltip="Start the runs, in the background.", priority=True),
        Binding("enter", "submit", tooltip="Go to the Start button, or press it.", priority=True),
        Binding("down", "app.focus_next", "move", key_display="↑ ↓", tooltip="Move; so does Tab."),
        Binding("up", "app.focus_previous"),
        Binding("ctrl+r", "reset", "reset", tooltip="Go back to the preset's settings."),
        Binding("ctrl+y", "copy", "copy command", tooltip="Copy the command, if the terminal allows it."),
        Binding("escape", "app.go('Runs')", "back", tooltip="Back to the runs. The form keeps its values."),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.draft = Draft(self.session.root, next(iter(METHODS)))
        self.fields: dict[str, Field] = {}
        self._made: dict[tuple[str, tuple[str, ...]], Field] = {}
        self._drafts = {self.draft.method: self.draft}

    def body(self) -> ComposeResult:
        self.method = ChoiceField("method", "", list(METHODS))
        self.preset = ChoiceField("preset", "The settings to start from.", ["quick"])
        self.options: dict[str, Field] = {
            "seeds": TextField("seeds", "A run for each: 3, 0-19 or 1,5,10-12."),
            "name": TextField("name", "With several seeds: NAME-s0, ..."),
            "device": TextField("device", "auto, cpu, cuda or cuda:N.", suggestions=["auto", "cpu", "cuda"]),
            "backend": ChoiceField("backend", "auto takes the fastest that fits.", BACKENDS),
        }
        with VerticalScroll(id="form", can_focus=False):
            with Vertical(id="request", classes="panel") as request:
                request.border_title = "Run"
                yield from (self.method, self.preset, *self.options.values())
            yield Vertical(id="fields", classes="panel")
        with Vertical(id="foot"):
            yield Static(id="about")
            yield Static(id="command")
            yield Button("Start", compact=True)

    def on_mount(self) -> None:
        self.call_next(self._lay_out)

    def update(self) -> None:
        template, self.session.template = self.session.template, None
        if template and template.method not in METHODS:
            self.session.tell(f"Only runs of `evoq run` can be copied, not {template.name}.", "warning")
        elif template:
            try:
                self.draft = self._drafts[template.method] = Draft.like(self.draft.root, template.run.config)
            except (Failure, Mistake) as error:
                self.session.complain(error)
            self.call_later(self._lay_out)
        elif self.fields:
            self._review()

    async def _lay_out(self) -> None:
        """Make the form show the draft."""
        draft, box = self.draft, self.query_one("#fields")
        kind = settings_class(draft.method)
        self.method.about = (inspect.getdoc(kind) or "").partition("\n")[0]
        self.method.put(draft.method)
        self.preset.offer(list(kind.presets), draft.preset)
        for name, field in self.options.items():
            field.put(draft.options.get(name, ""))
        self.fields = {name: self._field_for(name) for name in draft.fields}
        box.border_title = f"Settings of {draft.method}"
        with self.app.batch_update():
            await box.mount_all(field for field in self.fields.values() if field.parent is None)
            places: dict[Widget, int] = {field: n for n, field in enumerate(self.fields.values())}
            box.sort_children(key=lambda field: places.get(field, -1))
            for child in box.children:
                child.display = child in places
            self._review()

    def _field_for(self, name: str) -> Field:
        """Fields are slow to make, and a name means one thing in every method, so methods share them."""
        spec = settings_class(self.draft.method).model_fields[name]
        literal = get_args(spec.annotation) if get_origin(spec.annotation) is Literal else ()
        choices = tuple(map(as_typed, (False, True) if spec.annotation is bool else literal))
        if (name, choices) not in self._made:
            suggestions = {"task": list(TASKS), "strategy": list(STRATEGIES)}.get(name, ())
            typed = TextField(name, "", suggestions=suggestions)
            self._made[name, choices] = ChoiceField(name, "", choices) if choices else typed
        field = self._made[name, choices]
        tasks = f"{', '.join(TASKS)}, module:Task or a Gymnasium id."
        field.about = tasks if name == "task" else spec.description or ""
        field.put(self.draft.typed.get(name, ""))
        return field

    async def on_field_changed(self, event: Field.Changed) -> None:
        field, draft = event.field, self.draft
        if field is self.method and field.text != draft.method:
            self.draft = self._drafts.setdefault(field.text, Draft(draft.root, field.text))
            self.draft.options = draft.options
            await self._lay_out()
            return
        if field is self.preset:
            draft.preset = field.text
        elif field in (*self.options.values(), *self.fields.values()):
            values = draft.options if field.key in _OPTIONS else draft.typed
            values.pop(field.key, None)
            # A choice is never empty, so it counts as typed only while it differs from the usual.
            if field.text and not (isinstance(field, ChoiceField) and field.text == self._usual(field.key)):
                values[field.key] = field.text
        self._review()

    def _usual(self, name: str) -> str:
        return _OPTIONS[name] if name in _OPTIONS else as_typed(self.draft.review().settings[name])

    def _review(self) -> None:
        settings, problems, names = self.draft.review()
        usual = _OPTIONS | {"name": f"{names[0]}, ..." if names[1:] else "".join(names)} | self.draft.options
        for name, field in (self.options | self.fields).items():
            field.flag(problems.get(name, ""))
            field.usual(usual[name] if name in usual else as_typed(settings[name]))
        self.method.flag("")
        command = Text.assemble(("$ ", "bright_black"), spell(self.command))
        self.query_one("#command", Static).update(command)
        label = f"Put right: {listing(list(problems))}" if problems else f"Start {listing(names, 2)}"
        self.query_one(Button).label = plain(label)
        self._explain()

    @property
    def command(self) -> str:
        return shlex.join(["evoq", *self.draft.arguments()])

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._explain()

    def _explain(self) -> None:
        """The focused field's help or problem, in full."""
        field = self.focused.parent if self.focused else None
        words = Text("Runs wait in the queue for a free core or GPU, and go on when you quit.")
        if isinstance(field, Field):
            words = plain(field.problem, "red") if field.problem else plain(field.about)
        self.query_one("#about", Static).update(words, layout=False)

    def action_submit(self) -> None:
        if isinstance(self.focused, Button):
            self.action_start()
        else:
            self.query_one(Button).focus()

    def on_button_pressed(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        if problems := self.draft.review().problems:
            self._review()
            fields = self.options | self.fields
            self.set_focus(next(field.editor for name, field in fields.items() if name in problems))
        else:
            self.session.launch(self.draft.arguments(), self._refused)

    def _refused(self, error: Exception) -> None:
        """Only `evoq run` can tell whether the task exists and the run fits the machine."""
        fields = self.options | self.fields
        if name := next((name for name in getattr(error, "fields", ()) if name in fields), None):
            fields[name].flag(str(error))
            self.set_focus(fields[name].editor)
            self._explain()
        self.session.complain(error)

    async def action_reset(self) -> None:
        self.draft.typed.clear()
        await self._lay_out()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.command)
        self.session.tell("The command was sent to the terminal's clipboard.")
