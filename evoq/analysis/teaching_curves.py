"""A teaching run's assessments, read from its stream of pupils."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoq.analysis.statistics import ratio
from evoq.arrays import Doubles, Mask
from evoq.store.run import Run


@dataclass(frozen=True, eq=False)
class ActorCurves:
    """One kind of actor's fitness on one task, [assessments, critics, pupils], after `episodes`.

    It is NaN for a broken pupil, and for a critic whose actors were not `assessed` [assessments, critics].
    """

    task: str
    actor: str
    episodes: list[int]
    fitness: Doubles
    assessed: Mask

    @cached_property
    def means(self) -> Doubles:
        """Each critic's mean over its pupils, [assessments, critics]. This is the unit of every statistic."""
        return ratio(np.nansum(self.fitness, axis=2), np.isfinite(self.fitness).sum(axis=2))

    def episodes_of(self, critic: int) -> list[int]:
        return [self.episodes[n] for n in np.flatnonzero(self.assessed[:, critic])]

    @property
    def broken(self) -> int:
        """Pupils with no fitness at their last assessment."""
        critics = np.flatnonzero(self.assessed.any(axis=0))
        last = len(self.episodes) - 1 - self.assessed[::-1, critics].argmax(axis=0)
        return int(np.isnan(self.fitness[last, critics]).sum())


def read_curves(run: Run, critics: int) -> list[ActorCurves]:
    """By task and then by actor."""
    config, pupils = run.config, run.config["pupils"]
    tasks, as_evolved = [config.task, *config["other_tasks"]], config["as_evolved"]
    scores: dict[tuple[str, str], dict[int, dict[int, list[float | None]]]] = {}
    for row in run.rows("pupils") if "pupils" in run.streams else []:
        assessments = scores.setdefault((row.get("task", tasks[0]), row["actor"]), {})
        assessments.setdefault(row["episode"], {}).setdefault(row["critic"], []).append(row["fitness"])
    curves = []
    for (task, actor), assessments in scores.items():
        fitness = np.full((len(assessments), critics, pupils), np.nan)
        assessed = np.zeros(fitness.shape[:2], bool)
        for n, by_critic in enumerate(assessments.values()):
            for critic, values in by_critic.items():
                if len(values) == pupils:
                    fitness[n, critic], assessed[n, critic] = values, True
        # A run in progress may be half way through writing an assessment.
        whole = assessed.any(axis=1) if as_evolved else assessed.all(axis=1)
        if episodes := np.array(list(assessments))[whole].tolist():
            curves.append(ActorCurves(task, actor, episodes, fitness[whole], assessed[whole]))
    return sorted(curves, key=lambda each: tasks.index(each.task))
