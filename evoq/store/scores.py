"""Saved runs' scores on tasks."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypedDict

import numpy as np

from evoq.config.actor_critic import EqSettings
from evoq.config.derived import TeachSettings
from evoq.config.task_names import is_family
from evoq.policies.evaluation import OpenTasks, require_episodes, returns
from evoq.store.policies import policy_of
from evoq.store.run import Run
from evoq.task import Task


class Score(TypedDict):
    """The mean and the standard deviation of so many episodes' returns."""

    name: str
    task: str
    mean: float
    std: float
    episodes: int


@np.errstate(all="ignore")
def scores(
    runs: Sequence[Run],
    tasks: Sequence[str | type[Task]],
    episodes: int,
    at: int | None = None,
    say: Callable[[str], None] = lambda line: None,
) -> list[Score]:
    """Each run on each task, or else on its own. Every pair is checked before any is evaluated."""
    require_episodes(episodes)
    opened, pairs = OpenTasks(), []
    for run in runs:
        own = policy_of(run, at).task
        pairs += [(run, opened.fitting(run.name, own, task)) for task in tasks or [own.name]]
    notices = [*(task.notice for _, task in pairs), *(_family_notice(run) for run in runs if not tasks)]
    for notice in filter(None, dict.fromkeys(notices)):
        say(notice)
    found = {}
    for task in dict.fromkeys(task for _, task in pairs):  # one task's simulators are open at a time
        with closing(task):
            for run in (run for run, other in pairs if other is task):
                totals = returns(policy_of(run, at), task, episodes)
                mean, std = float(totals.mean()), float(totals.std())
                found[run, task] = Score(
                    name=run.name, task=task.info.name, mean=mean, std=std, episodes=len(totals)
                )
    return [found[pair] for pair in pairs]


def _family_notice(run: Run) -> str | None:
    if not (is_family(run.task.name) and isinstance(run.config, EqSettings | TeachSettings)):
        return None
    return (
        "this scores the saved actor, which learned on one draw from the family; "
        "the run's held-out score is that of new actors, taught on each draw"
    )
