"""From what the user asked to tune to a plan. Any mistake is found here, in one line."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from evoq.config.catalogue import canonical_preset
from evoq.config.resolve import resolve
from evoq.devices import hardware
from evoq.errors import Mistake, brief
from evoq.jobs.job import MOST_RUNS
from evoq.jobs.sbatch import slurm_settings
from evoq.studies.plan import UNTUNED, Arm, Plan, Search
from evoq.studies.space import check_space
from evoq.studies.spec import fresh_seed_count, read_seeds

USUAL_TRIALS = 20
SMALLEST_ROUND, FEWEST_ROUNDS = 4, 5


def make_tuning_plan(
    method: str,
    vary: Mapping[str, Any],
    preset: str = "quick",
    config: Mapping[str, Any] | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    trials: int | None = None,
    minutes: float | None = None,
    seeds: str | Iterable[int] | None = None,
    confirm: int | None = None,
    parallel: int | None = None,
    slurm: Mapping[str, Any] | None = None,
    **how: Any,
) -> Plan:
    """`config` is a file's settings, and `changes` are those of --set. `how` goes in the plan."""
    changes = changes or {}
    if "seed" in changes:
        raise Mistake("a study sets the seed itself: use --seeds")
    given = {name: value for name, value in {**(config or {}), **changes}.items() if name != "seed"}
    untuned = resolve(method, preset, given)
    space = check_space(vary, lambda point: resolve(method, preset, given, point))
    if both := next((name for name in space if name in changes), None):
        raise Mistake(f"{both} is both set and varied: drop one of the two")
    chosen = read_seeds("0" if seeds is None else seeds)
    if minutes is not None and not (isinstance(minutes, Real) and 0 < minutes < math.inf):
        raise Mistake(f"--minutes takes a number above 0, not {brief(minutes)}")
    most = MOST_RUNS // len(chosen)
    usual = min(USUAL_TRIALS, most)
    count = _count("trials", trials, most if minutes else usual, most)
    slots = MOST_RUNS if how.get("on") == "slurm" else hardware.core_count() // len(chosen)
    round_size = max(SMALLEST_ROUND, min(slots, (count if trials else usual) // FEWEST_ROUNDS))
    settings = untuned.model_dump(mode="json", exclude={"seed"})
    return Plan(
        source=f"tune {untuned.method}",
        preset=canonical_preset(untuned.method, preset),
        title=f"Tuning {untuned.method} on {untuned.task}",
        seeds=chosen,
        arms=[Arm(group=UNTUNED, settings=settings)],
        confirm=fresh_seed_count(confirm, chosen),
        search=Search(
            given={name: settings.get(name, value) for name, value in given.items()},
            space=space,
            trials=count,
            minutes=minutes,
            parallel=_count("parallel", parallel, round_size, MOST_RUNS),
        ),
        slurm=slurm_settings({}, slurm or {}),
        **how,
    )


def _count(option: str, given: object, usual: int, most: int) -> int:
    if given is None:
        return usual
    if not (isinstance(given, Integral) and 1 <= int(given) <= most):
        why = f" (a study has at most {MOST_RUNS:,} runs)" if most < MOST_RUNS else ""
        raise Mistake(f"--{option} takes a whole number from 1 to {most:,}{why}, not {brief(given)}")
    return int(given)
