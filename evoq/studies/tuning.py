"""A study whose groups are trials, chosen round by round from the scores so far.

A round's trials are saved before any of them starts, so a study that is killed goes on with the same ones.
"""

import time
from collections.abc import Sequence
from typing import Any

from evoq.config.resolve import resolve
from evoq.errors import Failure, Mistake
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job
from evoq.store.ranking import Ranked, Role
from evoq.store.run import Run
from evoq.store.study_manifest import Member, Trial
from evoq.store.writer import Writer
from evoq.studies.folder import RunIndex, executor_of
from evoq.studies.plan import UNTUNED, Arm, Plan, PlannedRun
from evoq.studies.ranking import entry, leaders, outcome_of, rank
from evoq.studies.report import Absence
from evoq.studies.runner import StudyRunner


class TuningRunner(StudyRunner):
    failures_are_results = True

    def __init__(self, writer: Writer, plan: Plan, index: RunIndex, notes: Sequence[str] = ()) -> None:
        super().__init__(writer, plan, index, notes)
        assert plan.search is not None
        self.search, self.untuned = plan.search, plan.arms[0].settings
        self.trials: dict[str, Trial] = {}
        for trial in self.manifest.trials:
            self._add(trial)
        self._begun = time.monotonic() - self.manifest.search_seconds
        # Where nothing has ever scored, the fault is unlikely to lie in a trial's settings.
        self._retry = not any(run and run.status == "finished" for run in self._locate(self.manifest.members))

    def _add(self, trial: Trial) -> str:
        group = f"trial {len(self.trials) + 1}"
        settings = {
            name: value for name, value in (self.untuned | trial.changes).items() if value is not None
        }
        self.trials[group], self.arms[group] = trial, Arm(group=group, settings=settings)
        return group

    def _runs_of(self, groups: Sequence[str]) -> list[PlannedRun]:
        return self.plan.planned_runs([self.arms[group] for group in groups if not self.trials[group].error])

    def _first_runs(self) -> list[PlannedRun]:
        return self._runs_of(list(self.trials) or self._ask([]))

    def _train(self) -> None:
        members = self.manifest.current
        while True:
            self._await_round(members)
            ranking = self._ranking()
            self.status.best = None if ranking[0].missing else ranking[0].mean
            self._publish(outcome_of(ranking))
            if not (groups := self._ask(ranking)):
                return
            self._raise_if_stopped()
            members = self._launch(self._runs_of(groups))

    def _await_round(self, members: Sequence[Member]) -> None:
        refused = sum(trial.error is not None for trial in self.trials.values())
        trials = max(self.search.most_trials, len(self.trials)) - refused
        again = self.plan.finalists * len(self.plan.fresh_seeds)
        self.status.progress.total = trials * len(self.plan.seeds) + again
        try:
            self._await(members)
        finally:
            self.manifest.search_seconds = time.monotonic() - self._begun
            if self.stop.made and not self.writer.gone:
                self.manifest.write(self.writer.folder)

    def _measure(self, done: int, fraction: float = 0.0, seconds_left: float | None = None) -> None:
        if seconds_left and self.search.minutes and not self._roles:
            seconds_left = min(
                seconds_left, max(60 * self.search.minutes - self.manifest.search_seconds, 0.0)
            )
        super()._measure(done, fraction, seconds_left)

    def _ask(self, ranking: Sequence[Ranked]) -> list[str]:
        """Add the next round's trials, and give their groups. There are none once the search is over."""
        if (count := min(self.search.parallel, self.search.trials - len(self.trials))) <= 0:
            return []
        if self.search.minutes and self.manifest.search_seconds >= 60 * self.search.minutes:
            self._notice(f"the time for the search is up, after {len(self.trials)} trials")
            return []
        from evoq.studies.sampler import propose

        scores = {each.group: None if each.missing else each.mean for each in ranking}
        record = [(self._varied(group), scores[group]) for group in self.trials]
        if not (points := propose(self.search.space, record, count, min(self.plan.seeds))):
            self._notice(f"all {len(self.trials)} combinations have been tried")
        self.manifest.trials += (trials := [self._trial(point) for point in points])
        return [self._add(trial) for trial in trials]

    def _trial(self, point: dict[str, Any]) -> Trial:
        """Settings that follow others, as elites does population, follow the chosen values."""
        start = self.untuned["method"], self.plan.preset, self.search.given
        try:
            settings = resolve(*start, point)
            executor_of(self.plan, self.study.path).check(settings, {})
        except Mistake as mistake:
            self._notice(f"a trial is refused: {mistake}")
            return Trial(point, str(mistake))
        usual, chosen = resolve(*start).model_dump(mode="json"), settings.model_dump(mode="json")
        return Trial(
            {name: chosen.get(name) for name in usual | chosen if chosen.get(name) != usual.get(name)} | point
        )

    def _reopen(self, executor: Executor, member: Member, run: Run) -> list[Job]:
        if run.status == "failed" and self.index.has_current_code(run) and not self._retry:
            return []
        return super()._reopen(executor, member, run)

    def _require_results(self, absences: Sequence[Absence]) -> None:
        """Trials may fail, as long as there is a winner."""
        if (first := self._ranking()[0]).missing:
            raise Failure(f"no trial has a score on every seed ({first.error})")

    def _varied(self, group: str) -> dict[str, Any]:
        settings = self.arms[group].settings
        return {name: settings.get(name) for name in self.search.space}

    def _ranking(self) -> list[Ranked]:
        none = [None] * len(self.plan.seeds)
        return rank(
            [
                entry(each.group, each.task, each.settings, none, trial.error) if trial.error else each
                for each, trial in zip(self._entries(list(self.trials)), self.trials.values(), strict=True)
            ]
        )

    def _finalists(self, ranking: list[Ranked]) -> dict[str, Role]:
        roles = leaders(ranking)
        if roles and all(self.arms[group].settings != self.untuned for group in roles):
            roles[UNTUNED] = "untuned"
        return roles

    def _described(self) -> list[Member]:
        """The finalists, since there may be too many trials for a figure."""
        best = leaders(self.manifest.outcome.ranking) if self.manifest.outcome else {}
        fresh = [member for member in self.manifest.in_use if member.fresh]
        return fresh or [member for member in self.manifest.current if member.group in best]
