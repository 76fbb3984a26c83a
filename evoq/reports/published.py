"""Results of Leite, Candadai and Izquierdo (2020), and which of ours a published value may stand beside."""

from collections.abc import Sequence

from evoq.analysis.critics import Critic
from evoq.analysis.groups import IMPORTED, INCIDENTAL
from evoq.analysis.tasks import equivalent_name
from evoq.config.base import Settings
from evoq.config.resolve import layered
from evoq.config.task_names import PAPERS_TASKS
from evoq.methods.teach_specs import FITTING

CITATION = (
    "Leite, Candadai and Izquierdo, “Reinforcement learning beyond the Bellman equation: exploring critic "
    "objectives using evolution”, ALIFE 2020"
)
METHODS = {"ddpg": "DDPG", "eq": "eQ"}
CRITIC = (20, 10)
VARIED = ("task", "selection", "inheritance")
"""Settings that the papers' own experiments differ in."""

TEACHING = {
    ("5", 50): ("-1129.5 ± 194.5 *", "-1347.2 ± 176.8 *"),
    ("5", 5000): ("-287.3 ± 265.7", "-409.7 ± 290.0"),
    ("20,10", 50): ("-701.6 ± 342.1 *", "-961.6 ± 384.7 *"),
    ("20,10", 5000): ("-206.9 ± 158.8", "-238.4 ± 222.4"),
    ("400,300", 50): ("-338.8 ± 253.0", "-259.7 ± 188.6"),
    ("400,300", 1000): ("-207.8 ± 159.5", "-238.5 ± 165.6"),
}
"""Table 1, by actor and episodes, in the order of METHODS. A star marks p < 0.05."""

CORRELATIONS = {
    "q": {("ddpg", "ddpg"): "0.76 ± 0.12", ("ddpg", "eq"): "-0.03 ± 0.24", ("eq", "eq"): "0.07 ± 0.53"},
    "signal": {("ddpg", "ddpg"): "0.53 ± 0.12", ("ddpg", "eq"): "0.45 ± 0.13", ("eq", "eq"): "0.47 ± 0.13"},
}
"""Tables 2 and 3."""

RANGES = {"ddpg": ("-424.5 to 2.4", "-85.8 to 89.7", "4.8"), "eq": ("-422.0 to 321.0", "-9.9 to 7.4", "1.3")}
"""Q's range, the training signal's range, and its mean magnitude."""


def mean_of(printed: str) -> float:
    return float(printed.partition(" ±")[0])


def teaching_lead(actor: str, episodes: int) -> float | None:
    """eQ's mean minus DDPG's in a row of Table 1."""
    row = TEACHING.get((actor, episodes))
    return mean_of(row[1]) - mean_of(row[0]) if row else None


def is_papers_task(name: str) -> bool:
    """Whether it is one of the papers' tasks, with the papers' parameters."""
    return equivalent_name(name) in PAPERS_TASKS


def any_on_papers_pendulum(critics: Sequence[Critic]) -> bool:
    """If not, the published values do not appear at all."""
    return any(equivalent_name(name) == "pendulum" for name in {critic.task.name for critic in critics})


def follows_paper(settings: Settings) -> bool:
    """Whether a run has the settings of its method's paper, on one of that paper's tasks."""
    ours = settings.model_dump(exclude=set(INCIDENTAL))
    varied = {name: ours[name] for name in VARIED if name in ours}
    return is_papers_task(settings.task) and any(
        ours == layered(settings.method, preset, varied).model_dump(exclude=set(INCIDENTAL))
        for preset in ("paper", "paper-code")
        if preset in settings.presets
    )


def teaches_as_published(settings: Settings) -> bool:
    """Whether a teaching run's actors learn as those of Table 1 did."""
    paper = layered("teach", "paper")
    names = {*FITTING, "other_tasks", "as_evolved"}
    return is_papers_task(settings.task) and all(settings[name] == paper[name] for name in names)


def counterpart(critics: Sequence[Critic]) -> str:
    """The paper's method that all of a group's critics were made by, or ""."""
    found = set(map(_method_of, critics))
    return found.pop() if len(found) == 1 and found <= METHODS.keys() else ""


def _method_of(critic: Critic) -> str:
    """An import is taken at its word, which is a label of "eq" or "ddpg"."""
    if critic.method == "import":
        alike = critic.layout.widths[1:-1] == CRITIC and is_papers_task(critic.task.name)
        return critic.group.removesuffix(IMPORTED).lower() if alike else ""
    return critic.method if critic.settings and follows_paper(critic.settings) else ""
