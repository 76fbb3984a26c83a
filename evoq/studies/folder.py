"""A study's folder, and which saved run answers to each of its settings."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from evoq.analysis.critics import Critic, gather, unpack
from evoq.config.base import Settings
from evoq.errors import Damaged, Failure, Mistake
from evoq.jobs.digests import code_digest
from evoq.jobs.executor import Executor, Foreground
from evoq.jobs.job import Job
from evoq.jobs.lifecycle import Progress
from evoq.jobs.queue import Queue
from evoq.jobs.slurm import Slurm
from evoq.reports.destination import check_destination, replace_report
from evoq.store.files import read_table, to_json
from evoq.store.folders import all_runs, folder_for, free_name, is_live, is_run, locate, read_study_manifest
from evoq.store.format import CHECKPOINT, CONFIG, REPORT, STUDY
from evoq.store.inode import inode_of
from evoq.store.run import Run
from evoq.store.study_manifest import Member, StudyManifest, digest_of
from evoq.store.writer import Writer
from evoq.studies.plan import FROM_PYTHON, TEACHING, Plan, PlannedRun
from evoq.studies.space import describe
from evoq.tasks.catalogue import open_task

LONGEST_NAME = 80
"""Bytes. The names of its runs begin with it."""


class StudySettings(Settings):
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


class _InProcess(Foreground):
    """For objects that no worker could import. As in the queue, a run that fails holds up no other."""

    def start(self, jobs: Sequence[Job]) -> None:
        @contextmanager
        def watch(name: str) -> Iterator[Progress]:
            with suppress(Failure, Mistake):  # its status has the reason
                yield Progress()

        self.complete(jobs, watch)


def executor_of(plan: Plan, folder: Path) -> Executor:
    device, backend = (None if word == "auto" else word for word in (plan.device, plan.backend))
    if plan.on == "slurm":
        return Slurm(plan.slurm, folder.parent, device, backend, folder)
    return (_InProcess if plan.in_process else Queue)(folder.parent, device, backend, folder)


def study_folder(root: Path, plan: Plan, usual: str, name: str | None = None) -> Path:
    """Where this plan's study is, or would go. If another spec's has the usual name, it is NAME-2."""
    folder = _folder_called(root, usual if name is None else name)
    if not folder.exists() or _is_from(plan, folder, named=name is not None):
        return folder
    if name is not None:
        other = "has other settings, ranges or seeds" if plan.search else "is of another spec"
        raise Mistake(f"the study {name} {other}: choose another --name, or remove that study")
    numbered = [run for run in all_runs(root) if re.fullmatch(rf"{re.escape(usual)}-[0-9]+", run.name)]
    if own := next((run for run in numbered if run.is_study and _is_from(plan, run.path)), None):
        return own.path
    return _folder_called(root, free_name(root, usual))


def _folder_called(root: Path, name: str) -> Path:
    if name and Path(name).name == name and is_run(root / name) and Run(root / name).method == STUDY:
        return Run(root / name).path
    if name and Path(name).name == name != ".." and os.path.lexists(root / name):
        raise Mistake(f"{name!r} is taken in {root} by something that is not a study: choose another --name")
    if len(name.encode(errors="replace")) > LONGEST_NAME:
        raise Mistake(f"a study's name has at most {LONGEST_NAME} bytes: choose another --name")
    return Run(folder_for(root, name)).path


def _is_from(plan: Plan, folder: Path, named: bool = False) -> bool:
    """Whether a study came from this plan's paper or spec.

    A spec that is no longer where it was has moved here if it has the same entries, or the user `named` it.
    """
    try:
        saved = Plan.load(folder)
    except Damaged:
        if plan.search and _saved_setting(folder, "groups", _groups(plan)) != _groups(plan):
            return False
        return named or _saved_setting(folder, "study", plan.source) == plan.source
    if saved.search or plan.search:
        return _searched(saved) == _searched(plan)
    if plan.source == FROM_PYTHON and not named:
        return (saved.source, saved.arms, saved.teach) == (plan.source, plan.arms, plan.teach)
    then, now = saved.spec_file, plan.spec_file
    if then is None or now is None:
        return saved.source == plan.source and then is None
    places = then.places(folder.parent)
    moved = not any(map(os.path.exists, places)) and (named or then.digest == now.digest)
    return Path(now.path) in places or moved


def _groups(plan: Plan) -> list[str]:
    return describe(plan.search.space) if plan.search else [arm.group for arm in plan.arms]


def _searched(plan: Plan) -> object:
    """What a tuning study's trials depend on. The rest of its plan may change."""
    return plan.search and (_key(plan.arms[0].with_seed(0), ()), plan.search.space, sorted(plan.seeds))


def _saved_setting(folder: Path, name: str, default: Any) -> Any:
    with suppress(Damaged):
        return read_table(folder / CONFIG, tomllib.loads).get(name, default)
    return default


def keeps_state(folder: Path) -> bool:
    """Whether the study was ever given --keep-state. Where nothing is left to say, its checkpoints stay."""
    try:
        return Plan.load(folder).keep_state
    except Damaged:
        return folder.exists() and bool(_saved_setting(folder, "keep_state", True))


def open_study(folder: Path, plan: Plan) -> Writer:
    """Claim the study's folder, or make it, and give it this plan."""
    tasks = dict.fromkeys(arm.settings["task"] for arm in plan.arms)
    settings = StudySettings(
        method=STUDY,
        task=", ".join(tasks),
        study=plan.source,
        groups=_groups(plan),
        runs=plan.runs,
        **plan.model_dump(include={"preset", "seeds", "on", "keep_state"}),
    )
    if folder.exists():
        writer = Writer.open(Run(folder))
        writer.tidy()
        writer.configure(settings)
    else:
        writer = Writer.create(folder, settings, open_task(plan.arms[0].with_seed(0).task).info)
    read_study_manifest(writer.run).write(writer.folder)  # a plan with no manifest counts as damage
    plan.save(writer.folder)
    return writer


def adopt_report(writer: Writer, manifest: StudyManifest, draft: Path, files: Sequence[Path]) -> None:
    """Put the report in the folder `draft`, with its `files`, in place of the study's last one."""
    folder, linked = writer.folder, [str(path.relative_to(draft)) for path in files]
    own = set(manifest.report_files(folder))
    for name in [*linked, REPORT, *manifest.files]:
        if os.path.lexists(folder / name) and folder / name not in own:
            path = writer.run.path / name
            raise Mistake(f"{path} is not as the study wrote it: move it away, then resume the study")
    for path in own - check_destination(folder / REPORT) - {folder / REPORT}:
        path.unlink()  # the report that linked to it has been moved away
    digests = [digest_of(path) for path in [*files, draft / REPORT]]
    # Until the last file is in place, the old and the new are both the study's.
    manifest.files, manifest.digests = [*manifest.files, *linked], [*(manifest.digests or []), *digests]
    manifest.write(folder)
    text = (draft / REPORT).read_bytes().decode()
    replace_report(folder / REPORT, text, {folder / name: (draft / name).read_bytes() for name in linked})
    for path in own - {folder / name for name in [*linked, REPORT]}:
        path.unlink(missing_ok=True)
    manifest.files, manifest.digests, manifest.reported = linked, digests, True
    manifest.write(folder)


class RunIndex:
    """The runs that a study has made, by their settings, their code and the critics that they began from.

    It writes nothing. `damage` says which runs are past reading, and so are made again.
    """

    def __init__(self, study: Run, resuming: bool = False, repaired: bool = False) -> None:
        self.manifest, self._resuming, self._repaired = read_study_manifest(study), resuming, repaired
        self.damage: list[str] = []
        self._known: dict[str, list[tuple[Member, Run]]] = {}
        self._codes: dict[str, str | None] = {}
        self._last = self.manifest.in_use
        if self.manifest.digests is None:
            self.manifest.digests = [digest_of(path) for path in self.manifest.report_files(study.path)]
        self.refresh(study)

    def refresh(self, study: Run) -> None:
        """Find the runs again, wherever they and the study now are."""
        self.root, self.name = study.path.parent, study.name
        self.manifest.name, self.manifest.inode = study.name, inode_of(study.path)
        members, self.manifest.members, self._known = self.manifest.members, [], {}
        for member in (member for member in members if member.id is None):
            # The study was killed while it was making runs, and so before it had started any.
            with suppress(Damaged):
                named = Run(self.root / member.name)
                if named.status == "crashed" and not named.last_status().attempt:
                    member.id = named.manifest["id"]
        for member, run in zip(members, locate(study, members), strict=True):
            try:
                if run:
                    member.borrowed = not member.is_own(run.path)
                    member.name, member.inode = run.name, inode_of(run.path)
                    run.code  # noqa: B018 (reading it refuses a damaged record)
                    critics = unpack(run) if run.method == TEACHING else ()
                    self._known.setdefault(_key(run.config, critics), []).append((member, run))
                elif not is_run(self.root / member.name) or Run(self.root / member.name).manifest:
                    continue  # it has gone
            except Damaged as error:
                self.damage += [str(error)] * member.current
            self.manifest.members.append(member)

    def find(self, settings: Settings, critics: Sequence[Critic] = ()) -> Run | None:
        """The run with just these settings, as its own config.toml has them."""
        return self._match(settings, critics)[1]

    def _match(self, settings: Settings, critics: Sequence[Critic]) -> tuple[Member, Run] | tuple[None, None]:
        known = self._known.get(_key(settings, critics), [])
        usable = [(m, run) for m, run in known if not m.borrowed or run.status == "finished"]
        same = [(member, run) for member, run in usable if self.has_current_code(run)]
        mended = [(member, run) for member, run in usable if self._may_go_on(member, run)]
        return next(iter(same + mended), (None, None))

    def has_current_code(self, run: Run) -> bool:
        """False if the user's task or strategy has been edited since it trained the run."""
        settings = run.config.model_copy(update={"seed": 0})
        if (code := run.code_at(settings.total)) is None:
            return True
        if (key := _key(settings, ())) not in self._codes:
            self._codes[key] = code_digest(settings, open_task(settings.task))
        return code == self._codes[key]

    def _may_go_on(self, member: Member, run: Run) -> bool:
        """Whether an unfinished run of the last attempt goes on although its code has changed."""
        if run.status == "finished" or is_live(run) or not any(member is last for last in self._last):
            return False
        untrained = not (run.path / CHECKPOINT).exists()
        return untrained or self._repaired or (self._resuming and run.last_status().failed_in_code)

    def outdated(self) -> list[Run]:
        """The last attempt's own runs that are not reused, because their code has been edited."""
        known = (pair for pairs in self._known.values() for pair in pairs)
        return [
            run
            for member, run in known
            if member.current
            and not member.borrowed
            and not self.has_current_code(run)
            and not self._may_go_on(member, run)
        ]

    def assign(self, planned: Sequence[PlannedRun], critics: Sequence[Critic] = ()) -> list[Member]:
        """A current member for each planned run: the one that has its settings, or else a new one."""
        members: list[Member] = []
        for group, settings, fresh in planned:
            if member := self._match(settings, critics)[0]:
                member.group, member.current, member.fresh = group, True, fresh
            else:
                member = Member(self._name(group, settings.seed), group, fresh=fresh)
                self.manifest.members.append(member)
            members.append(member)
        order = {id(member): n for n, member in enumerate(members)}
        self.manifest.members.sort(key=lambda member: order.get(id(member), -1))
        return members

    def _name(self, group: str, seed: int) -> str:
        words = re.sub(r"[^\w.]+", "-", group.replace("task=", "")).strip("-")
        words = words.encode()[:80].decode(errors="ignore")
        stem, ending = f"{self.name}-{words}", "" if group == TEACHING else f"-s{seed}"
        taken = {member.name for member in self.manifest.members}
        name = free_name(self.root, stem, [ending])
        while name + ending in taken:  # two groups whose names differ only in punctuation
            name = free_name(self.root, name + "_", [ending])
        return name + ending


def critics_in(teachers: Mapping[Run, str]) -> list[Critic]:
    """The critics of finished runs, each in its run's group."""
    return gather(list(teachers), {run.name: group for run, group in teachers.items()}).critics


def same_settings(first: Settings, second: Settings) -> bool:
    return _key(first, ()) == _key(second, ())


def _key(settings: Settings, critics: Sequence[Critic]) -> str:
    """How often a run saves changes none of its results. A teaching run shows its critics' names."""
    copies = [(c.name, c.group, hashlib.sha256(c.weights.tobytes()).hexdigest()) for c in critics]
    return to_json([settings.model_dump(mode="json", exclude={"checkpoint_seconds"}), copies])
