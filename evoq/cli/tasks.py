"""`evoq tasks`: the built-in tasks."""

from typing import Any

from evoq.cli.options import Json
from evoq.cli.output import print_json, print_table


def tasks(json: Json = False) -> None:
    """List the built-in tasks, with their parameters and a good score."""
    from evoq.config.task_names import TASKS

    found = [_describe(name) for name in TASKS]
    if json:
        print_json(found)
        return
    rows = [
        [
            task["name"],
            len(task["observations"]),
            f"{len(task['actions'])} {'discrete' if task['discrete'] else 'continuous'}",
            task["horizon"],
            f"{task['good_score']:g}",
            ", ".join(f"{name}={value:g}" for name, value in task["parameters"].items()),
        ]
        for task in found
    ]
    print_table(
        [["TASK", "OBSERVATIONS", "ACTIONS", "STEPS", "GOOD SCORE", "PARAMETERS"], *rows], right={1, 3, 4}
    )


def _describe(name: str) -> dict[str, Any]:
    from evoq.config.task_names import TASKS
    from evoq.tasks.catalogue import open_task

    task = open_task(name)
    return {
        "name": name,
        "observations": task.info.observation_names,
        "actions": task.info.action_names,
        "discrete": bool(task.info.n_actions),
        "horizon": task.info.horizon,
        "parameters": {name: parameter.values[0] for name, parameter in task.family.parameters.items()},
        "good_score": TASKS[name].good_score,
        "twin": TASKS[name].twin or None,
    }
