"""A study's folder, and which saved run answers to each of its settings."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import tomli_w

from evoq.config.base import Settings
from evoq.errors import Damaged, Mistake
from evoq.store.files import to_json, write_text
from evoq.store.folders import folder_for, free_name, is_run, locate
from evoq.store.format import CONFIG, STUDY
from evoq.store.roster import Member, Roster
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.studies.plan import TEACHING, Plan, Slot
from evoq.tasks.catalogue import open_task

LONGEST_NAME = 80
"""Bytes. The names of its runs begin with it."""


class Outline(Settings):
    """A study's config.toml: what `show` and the console say of it."""

    unit = "run"
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    study: str
    preset: str
    groups: list[str]
    seeds: list[int]
    runs: int
    on: str
    keep_state: bool


class StudyWriter(Writer):
    def configure(self, settings: Settings) -> None:
        write_text(
            self.run.path, CONFIG, tomli_w.dumps(settings.model_dump(exclude={"seed", "checkpoint_seconds"}))
        )
        self.status["progress"] = self.status["progress"] | {"total": settings.total, "unit": settings.unit}


def study_folder(root: Path, name: str) -> Path:
    """Where the study of this name is, or would go."""
    if name and Path(name).name == name and is_run(root / name) and Run(root / name).is_study:
        return Run(root / name).path
    if name and Path(name).name == name != ".." and os.path.lexists(root / name):
        raise Mistake(f"{name!r} is taken in {root} by something that is not a study: choose another --name")
    if len(name.encode(errors="replace")) > LONGEST_NAME:
        raise Mistake(f"a study's name has at most {LONGEST_NAME} bytes: choose another --name")
    return Run(folder_for(root, name)).path


def open_study(folder: Path, plan: Plan) -> StudyWriter:
    """Claim the study's folder, or make it, and give it this plan."""
    tasks = dict.fromkeys(arm.settings["task"] for arm in plan.arms)
    outline = Outline(
        method=STUDY,
        task=", ".join(tasks),
        study=plan.source,
        groups=[arm.group for arm in plan.arms],
        runs=plan.runs,
        **plan.model_dump(include={"preset", "seeds", "on", "keep_state"}),
    )
    if folder.exists():
        writer = StudyWriter.open(Run(folder))
        writer.tidy()
        writer.configure(outline)
    else:
        writer = StudyWriter.create(folder, outline, open_task(plan.arms[0].with_seed(0)).info)
    plan.save(folder)
    return writer


class Register:
    """The runs that a study has made, by their settings. Only `assign` changes the roster."""

    def __init__(self, study: Run) -> None:
        self.study, self.roster = study, Roster.read(study.path)
        self._known: dict[str, tuple[Member, Run]] = {}
        self._runs: dict[int, Run] = {}
        for member in self.roster.members:
            if member.id is None:  # the study was killed while it was making runs
                with suppress(Damaged):
                    member.id = Run(study.path.parent / member.name).manifest["id"]
        for member, run in zip(self.roster.members, locate(study, self.roster.members), strict=True):
            if run:
                member.name, self._runs[id(member)] = run.name, run
                with suppress(Damaged):
                    self._known[_key(run.config, member.sources)] = member, run
        self.roster.members = [member for member in self.roster.members if id(member) in self._runs]

    def find(self, settings: Settings, sources: Sequence[str] = ()) -> Run | None:
        """The run with just these settings, as its own config.toml has them."""
        known = self._known.get(_key(settings, sources))
        return known[1] if known else None

    def assign(self, slots: Sequence[Slot], sources: Sequence[str] = ()) -> list[Member]:
        """A current member for each slot: the one that has its settings, or else a new one."""
        members: list[Member] = []
        for group, settings in slots:
            if known := self._known.get(_key(settings, sources)):
                member = known[0]
                member.group, member.current = group, True
            else:
                member = Member(self._name(group, settings.seed), group, sources=list(sources))
                self.roster.members.append(member)
            members.append(member)
        order = {id(member): n for n, member in enumerate(members)}
        self.roster.members.sort(key=lambda member: order.get(id(member), -1))
        self.roster.write(self.study.path)
        return members

    def _name(self, group: str, seed: int) -> str:
        words = (
            re.sub(r"[^\w.]+", "-", group.replace("task=", ""))
            .strip("-")
            .encode()[:80]
            .decode(errors="ignore")
        )
        stem, ending = f"{self.study.name}-{words}", "" if group == TEACHING else f"-s{seed}"
        taken = {member.name for member in self.roster.members}
        name = free_name(self.study.path.parent, stem, [ending])
        while name + ending in taken:  # two groups whose names differ only in punctuation
            name = free_name(self.study.path.parent, name + "_", [ending])
        return name + ending


def sources_of(teachers: Mapping[Run, str]) -> list[str]:
    """A teaching run keeps its critics' names and groups, so it serves only while those stand."""
    return [f"{run.manifest['id']} {run.name} {group}" for run, group in teachers.items()]


def _key(settings: Settings, sources: Sequence[str]) -> str:
    """How often a run saves changes none of its results."""
    return to_json([settings.model_dump(mode="json", exclude={"checkpoint_seconds"}), list(sources)])
