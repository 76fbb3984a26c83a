"""A request for new runs as the form has it: what is wrong with it, and the command that it stands for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evoq.config.base import Settings
from evoq.config.catalogue import settings_class
from evoq.config.resolve import ordered_names, parse_assignments, resolve
from evoq.config.words import as_typed
from evoq.devices.placement import Placement
from evoq.errors import Mistake
from evoq.jobs.job import parse_seeds
from evoq.store.folders import folder_for, free_name, runs_folder


class Review(NamedTuple):
    """`settings` follow whatever was typed correctly. `problems` are by field. `names` are the runs'."""

    settings: Settings
    problems: dict[str, str]
    names: list[str]


@dataclass
class Draft:
    """`typed` has the settings that the user has changed, and `options` seeds, name, device and backend."""

    root: Path
    method: str
    preset: str = "quick"
    typed: dict[str, str] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def like(cls, root: Path, saved: Settings) -> "Draft":
        """A draft of the same settings, from whichever preset needs the fewest changes."""
        drafts = [cls(root, saved.method, preset) for preset in saved.presets]
        for draft in drafts:
            for name in draft.fields:  # A setting's usual value may depend on an earlier one.
                if draft.review().settings[name] != saved[name]:
                    draft.typed[name] = as_typed(saved[name])
            draft.options = {"seeds": str(saved.seed)}
        return min(drafts, key=lambda draft: len(draft.typed))

    @property
    def fields(self) -> list[str]:
        return [name for name in ordered_names(settings_class(self.method)) if name not in ("method", "seed")]

    def review(self) -> Review:
        problems: dict[str, str] = {}

        def checked(name: str, check: Callable[[], Any]) -> Any:
            try:
                return check()
            except Mistake as error:
                problems[name] = str(error).removeprefix("--")
                return None

        settings = self._settings(problems)
        checked("device", lambda: Placement(self.options.get("device", "auto")))
        seeds = checked("seeds", lambda: parse_seeds(self.options.get("seeds", "0"))) or [0]
        return Review(settings, problems, checked("name", lambda: self._names(seeds)) or [])

    def _settings(self, problems: dict[str, str]) -> Settings:
        valid = dict(self.typed)
        while True:
            try:
                return resolve(self.method, self.preset, parse_assignments(map("=".join, valid.items())))
            except Mistake as error:
                if not valid:
                    raise
                name = next(name for name in [*error.fields, "task", *valid] if name in valid)
                problems[name] = str(error)
                del valid[name]

    def _names(self, seeds: list[int]) -> list[str]:
        name, ends = self.options.get("name"), [f"-s{seed}" for seed in seeds]
        if self._one_seed:
            names = [name or free_name(self.root, self.method + ends[0])]
        else:
            name = name or free_name(self.root, self.method, ends)
            names = [name + end for end in ends]
        return [folder_for(self.root, name).name for name in names]

    @property
    def _one_seed(self) -> bool:
        return self.options.get("seeds", "0").isdecimal()

    def arguments(self) -> list[str]:
        """What follows `evoq`."""
        words = ["run", self.method] + ([] if self.preset == "quick" else ["--preset", self.preset])
        for name in [name for name in self.fields if name in self.typed]:
            text = self.typed[name]
            words += ["--task", text] if name == "task" else ["--set", f"{name}={text}"]
        for name, text in self.options.items():
            words += ["--seed" if name == "seeds" and self._one_seed else f"--{name}", text]
        return [*words, *([] if self.root == runs_folder() else ["--runs", str(self.root)]), "--detach"]
