"""Results of Leite, Candadai and Izquierdo (2020), to set beside ours."""

from collections.abc import Sequence

from evoq.analysis.critics import Critic

CITATION = (
    "Leite, Candadai and Izquierdo, “Reinforcement learning beyond the Bellman equation: exploring critic "
    "objectives using evolution”, ALIFE 2020"
)
METHODS = {"ddpg": "DDPG", "eq": "eQ"}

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
    """eQ's mean less DDPG's in a row of Table 1."""
    row = TEACHING.get((actor, episodes))
    return mean_of(row[1]) - mean_of(row[0]) if row else None


def counterpart(critics: Sequence[Critic]) -> str:
    """The paper's method for one group's critics, or "". Imports match by a label of "eq" or "ddpg"."""
    found = {critic.group.lower() if critic.method == "import" else critic.method for critic in critics}
    return found.pop() if len(found) == 1 and found <= METHODS.keys() else ""
