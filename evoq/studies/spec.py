"""From a spec, and what the user typed beside it, to a plan. Any mistake is found here, in one line."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from evoq.analysis.groups import MOST_GROUPS
from evoq.analysis.statistics import FEWEST_FOR_INTERVAL
from evoq.config.base import Checked, Settings
from evoq.config.catalogue import METHODS, canonical_method, settings_class
from evoq.config.resolve import check, layered, read_toml, resolve
from evoq.config.words import as_typed, natural_order, printable, usual_spelling
from evoq.errors import Mistake, brief, unknown
from evoq.jobs.job import MOST_RUNS, parse_seeds
from evoq.jobs.sbatch import slurm_settings
from evoq.studies.papers import PAPERS
from evoq.studies.plan import FROM_PYTHON, TEACHING, Arm, OwnClaim, Plan, SpecFile

Values = dict[str, Any]

PRESETS = {name for method in METHODS for name in settings_class(method).presets}
DEEPEST = 16
"""Levels of lists and tables in a spec."""
USUAL_FRESH_SEEDS, MOST_FRESH_SEEDS = 5, 100


def _tables(methods: Any) -> Any:
    """A list of methods is short for a table each. A label that names its method gets the usual spelling."""
    names = methods.replace(",", " ").split() if isinstance(methods, str) else methods
    if isinstance(names, list):
        return {canonical_method(str(name)): {} for name in names}
    if not isinstance(names, dict):
        return names
    tables = {
        label if isinstance(table, dict) and "method" in table else canonical_method(label): table
        for label, table in names.items()
    }
    if len(tables) < len(names):
        raise ValueError("two of them name one method, so give one a label of its own and a `method`")
    return tables


class Spec(Checked):
    """The file's own entries. docs/studies.md describes them."""

    title: str = ""
    preset: str = "quick"
    seeds: str | list[int] = "0-4"
    methods: Annotated[dict[str, Values], BeforeValidator(_tables)] = Field(default_factory=dict)
    settings: Values = Field(default_factory=dict)
    grid: Values = Field(default_factory=dict)
    teach: Values | None = None
    confirm: int | None = None
    paper: str = ""
    claims: list[Values] = Field(default_factory=list)
    slurm: Values = Field(default_factory=dict)


def make_plan(
    source: str | Values,
    preset: str | None = None,
    seeds: str | Iterable[int] | None = None,
    changes: Mapping[str, Any] | None = None,
    slurm: Mapping[str, Any] | None = None,
    root: Path = Path("runs"),
    confirm: int | None = None,
    **how: Any,
) -> Plan:
    """`source` is a paper's name, a file or a file's entries. `changes` are those of --set.

    `how` goes in the plan.
    """
    preset = preset and usual_spelling(preset, PRESETS)
    source, path, values = _read(source, preset or "quick")
    with _about(source):
        spec_file = _spec_file(path, root, values) if path else None
        if isinstance(count := values.get("seeds"), int):
            read_seeds(count)
        spec = check(Spec, values, "spec entry", f"choose from {', '.join(Spec.model_fields)}")
        preset, changes = preset or usual_spelling(spec.preset, PRESETS), dict(changes or {})
        chosen = read_seeds(spec.seeds if seeds is None else seeds)
        arms = _arms(spec, preset, changes)
        if (total := len(arms) * len(chosen)) > MOST_RUNS:
            raise Mistake(
                f"that makes {total:,} runs, and a study has at most {MOST_RUNS:,}: use fewer seeds"
            )
        if (paper := usual_spelling(spec.paper, PAPERS)) and paper not in PAPERS:
            raise unknown("paper", paper, PAPERS)
        plan = Plan(
            source=printable(Path(source).name),
            preset=preset,
            teach_preset=(spec.teach or {}).get("preset"),
            title=spec.title or ("Study" if source == FROM_PYTHON else printable(Path(source).stem)),
            seeds=chosen,
            arms=arms,
            teach=_teach(spec, preset, arms, _addressed(changes, TEACHING, [*spec.methods, TEACHING])),
            paper=paper,
            claims=[_claim(claim, arms) for claim in spec.claims],
            slurm=slurm_settings(spec.slurm, slurm or {}),
            spec_file=spec_file,
            **how,
        )
        confirm = spec.confirm if confirm is None else confirm
        if confirm and not plan.rivals:
            raise Mistake("no two groups share a task, so there is no winner to confirm: drop confirm")
        has_grid = source not in PAPERS and any(arm.group not in spec.methods for arm in plan.rivals)
        if not plan.rivals or (confirm is None and not has_grid):
            return plan
        return plan.model_copy(update={"confirm": fresh_seed_count(confirm, chosen)})


def usual_name(plan: Plan) -> str:
    """leite-quick and the like. A file's study has the file's name, and its preset unless that is quick."""
    stem = plan.source.replace(" ", "-") if plan.search else Path(plan.source).stem
    return f"{stem}-{plan.preset}" if plan.source in PAPERS or plan.preset != "quick" else stem


def _read(source: str | Values, preset: str) -> tuple[str, Path | None, Values]:
    """What to call the spec, its file if it has one, and its entries."""
    if not isinstance(source, str):
        return FROM_PYTHON, None, source
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (never raises)
    source = source if os.path.isfile(path) else usual_spelling(source, PAPERS)  # noqa: PTH113 (likewise)
    if paper := PAPERS.get(source):
        if preset not in paper.presets:
            raise unknown(f"{source} preset", preset, paper.presets)
        return source, None, paper.spec(preset) | {"paper": source}
    if not os.path.isfile(path) and path.suffix.lower() != ".toml":  # noqa: PTH113 (never raises)
        raise unknown("study", source, PAPERS, f"choose from {', '.join(PAPERS)}, or name a SPEC.toml")
    return source, path, read_toml(path)


def _spec_file(path: Path, root: Path, values: Values) -> SpecFile:
    _require_shallow(values)
    try:
        digest = hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
    except ValueError:
        raise Mistake("a number has too many digits") from None
    return SpecFile(path=printable(path.resolve()), root=printable(root.resolve()), digest=digest)


def _require_shallow(value: Any, depth: int = 0) -> None:
    if depth > DEEPEST:
        raise Mistake("lists or tables are nested too deeply")
    if isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            _require_shallow(entry, depth + 1)


@contextmanager
def _about(where: str) -> Iterator[None]:
    try:
        yield
    except Mistake as error:
        raise Mistake(f"{where}: {error}") from None


def fresh_seed_count(confirm: object, seeds: Sequence[int]) -> int:
    if confirm is None:
        return min(max(USUAL_FRESH_SEEDS, len(seeds)), MOST_FRESH_SEEDS)
    if isinstance(confirm, Integral) and int(confirm) in (
        0,
        *range(FEWEST_FOR_INTERVAL, MOST_FRESH_SEEDS + 1),
    ):
        return int(confirm)
    allowed = f"from {FEWEST_FOR_INTERVAL} to {MOST_FRESH_SEEDS} fresh seeds, or 0 for none"
    raise Mistake(f"confirm takes {allowed}, not {brief(confirm)}")


def read_seeds(seeds: object) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise Mistake(
            f'seeds = {brief(seeds)} is unclear: write a range, such as "0-4", or a list, such as [3]'
        )
    try:
        return parse_seeds(seeds if isinstance(seeds, str) else ",".join(map(str, seeds)))
    except Mistake as error:
        raise Mistake(str(error).removeprefix("--")) from None


def _addressed(changes: Mapping[str, Any], label: str, labels: Sequence[str]) -> Values:
    """The changes typed as LABEL.KEY=VALUE."""
    split = ((*key.rpartition("."), value) for key, value in changes.items())
    return {key: value for owner, _, key, value in split if _label(owner, labels) == label}


def _label(typed: str, labels: Sequence[str]) -> str:
    """Keys of --set come with _ for -."""
    exact = (label for label in labels if label.replace("-", "_") == typed)
    return next(exact, None) or (typed and usual_spelling(typed, labels))


def _arms(spec: Spec, preset: str, changes: Mapping[str, Any]) -> list[Arm]:
    if not spec.methods:
        raise Mistake('a spec needs methods: add a line such as methods = ["eq", "ddpg"]')
    methods = {
        label: canonical_method(str(table.get("method", label))) for label, table in spec.methods.items()
    }
    for label, method in methods.items():
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        if label == TEACHING or not label.strip() or len(label) > 60:
            raise Mistake(f"{label!r} cannot label a method: use another name, of up to 60 characters")
    plain = {key: value for key, value in changes.items() if "." not in key}
    labels = [*methods, *[TEACHING] * (spec.teach is not None)]
    for owner in (key.rpartition(".")[0] for key in changes if "." in key):
        if _label(owner, labels) not in labels:
            raise unknown("label in --set", owner, labels)
    arms: list[Arm] = []
    for label, method in methods.items():
        with _about(label):
            arms += _points(spec, label, method, preset, plain, _addressed(changes, label, labels))
    known = dict.fromkeys(name for arm in arms for name in arm.settings)
    for name in [*spec.settings, *spec.grid, *plain]:
        if name not in known:
            raise unknown(
                "setting", name, known, "no method of this study has it; see `evoq settings METHOD`"
            )
    if len(arms) > MOST_GROUPS:
        raise Mistake(f"that makes {len(arms)} groups, and at most {MOST_GROUPS} can be compared: use fewer")
    for n, arm in enumerate(arms):
        if twin := next((o for o in arms[:n] if o.settings == arm.settings or o.group == arm.group), None):
            raise Mistake(f"{twin.group} and {arm.group} are the same: drop one, or tell them apart")
    return arms


def _points(spec: Spec, label: str, method: str, preset: str, plain: Values, typed: Values) -> Iterator[Arm]:
    """In order of force: the preset, [settings], [grid], the method's own table and grid, and --set."""
    own = {name: value for name, value in spec.methods[label].items() if name != "method"}
    preset, own_grid = str(own.pop("preset", preset)), own.pop("grid", {})
    if not isinstance(own_grid, dict):
        raise Mistake("grid should be a table, such as grid = {population = [32, 64]}")
    grid = {name: values for name, values in spec.grid.items() if name not in own} | own_grid
    grid = {name: values for name, values in grid.items() if name not in plain | typed}
    fixed = spec.settings | own | plain | typed
    strategies = grid["strategy"] if isinstance(grid.get("strategy"), list) else [fixed.get("strategy")]
    names = [_setting_names(method, strategy) for strategy in strategies]
    # A name that is meant for this method stays although it is unknown, so that it is refused.
    wanted = {*own, *own_grid, *typed}.union(*names)
    grid, fixed = ({name: value for name, value in each.items() if name in wanted} for each in (grid, fixed))
    for name, values in grid.items():
        if not (isinstance(values, list) and values):
            raise Mistake(f"the grid's {name} should be a list of values, such as {name} = [1, 2]")
    if {"seed", "method"} & {*grid, *fixed}:
        raise Mistake("a study sets seed and method itself: use its seeds and methods")
    if (count := math.prod(map(len, grid.values()))) > MOST_GROUPS:
        raise Mistake(f"the grid has {count:,} points, and at most {MOST_GROUPS} can be compared: use fewer")
    for point in product(*grid.values()):
        values = fixed | dict(zip(grid, point, strict=True))
        of_others = set().union(*names) - _setting_names(method, values.get("strategy"))
        if any(values[name] != grid[name][0] for name in of_others & grid.keys()):
            continue  # only another strategy has that setting, so this point would repeat an earlier one
        settings = resolve(method, preset, {name: values[name] for name in values if name not in of_others})
        varied = [name for name in grid if len(grid[name]) > 1 and name not in of_others]
        words = [f"{name}={as_typed(settings[name])}" for name in varied]
        yield Arm(
            group=" ".join([label, *words]),
            settings=_values(settings, without="seed"),
            preset=settings.preset_name,
        )


def _setting_names(method: str, strategy: object) -> set[str]:
    """A method's settings, with any that its strategy adds."""
    names = set(resolve(method).model_dump())
    if strategy is None or "strategy" not in names:
        return names
    return set(resolve(method, "quick", {"strategy": strategy}).model_dump())


def _values(settings: Settings, without: str = "") -> Values:
    return settings.model_dump(mode="json", exclude={without})


def _teach(spec: Spec, preset: str, arms: list[Arm], typed: Values) -> Values | None:
    if spec.teach is None:
        return None
    with _about(TEACHING):
        tasks = {arm.settings["task"] for arm in arms if "critic" in arm.settings}
        if len(tasks) != 1:
            raise Mistake("teaching needs critics of one task: use eq, ddpg or td3 on one, or drop [teach]")
        own = spec.teach | typed
        own_preset, task = str(own.pop("preset", preset)), tasks.pop()
        if usual_spelling(str(own.get("task", task)), [task]) != task:
            raise Mistake(f"the critics learn {task}, and teach that: drop 'task'")
        return _values(layered(TEACHING, own_preset, own, {"task": task}))


def _claim(values: Values, arms: list[Arm]) -> OwnClaim:
    if not {"better", "than"} <= values.keys():
        raise Mistake('a claim names two groups, as in better = "eq" and than = "ddpg"')
    claim, tasks = check(OwnClaim, values, "entry of a claim"), {a.group: a.settings["task"] for a in arms}
    claim = claim.model_copy(update={side: _group(values[side], arms) for side in ("better", "than")})
    if claim.better == claim.than or tasks[claim.better] != tasks[claim.than]:
        raise Mistake(
            f"a claim compares two groups on one task, which {claim.better} and {claim.than} are not"
        )
    return claim


def _group(typed: str, arms: list[Arm]) -> str:
    """The group that a claim names, in any letter case and order of settings, with 0.10 the same as 0.1."""
    groups = [arm.group for arm in arms]
    alike = [group for group in groups if _words(group) == _words(typed)]
    if typed not in groups and len(alike) != 1:
        raise unknown("group in a claim", typed, groups)
    return typed if typed in groups else alike[0]


def _words(group: str) -> set[tuple[str | float, ...]]:
    plain = re.sub(r"\s*([=,])\s*", r"\1", re.sub(r"[\[\]]", "", group))
    return {tuple(natural_order(canonical_method(word))[0]) for word in plain.split()}
