"""Whiteson and Stone (2006): NEAT+Q and on-line evolution, in mountain car and job scheduling."""

from typing import Any

from evoq.analysis import neat
from evoq.analysis.neat import CAR, JOBS
from evoq.studies.claims import Claim, Test, lead, mean
from evoq.studies.evidence import Evidence

CITATION = (
    "Whiteson and Stone, “Evolutionary function approximation for reinforcement learning”, JMLR 7 (2006)"
)
TASKS = (CAR, JOBS)
WHOLE, END = 0, 1

METHODS: dict[str, dict[str, Any]] = {
    "qlearning": {"population": 1},
    "offline-neat": {"method": "neat", "selection": "offline"},
    "offline-neatq": {"method": "neatq", "selection": "offline"},
    "lamarckian-neatq": {"method": "neatq", "selection": "offline", "inheritance": "lamarckian"},
    "greedy-neat": {"method": "neat", "selection": "epsilon-greedy"},
    "softmax-neat": {"method": "neat", "selection": "softmax"},
    "softmax-neatq": {"method": "neatq", "selection": "softmax"},
}
QUICK = {"population": 30, "generations": 20, "episodes_per_generation": 3000}
"""Fewer networks and generations, so that each network still has the paper's 100 episodes to learn in."""

NEAR_OPTIMAL = -55.0
"""About 5% short of tile-coded Sarsa's -52.02, which the paper takes as about optimal."""
HEADLINE, DARWINIAN, LAMARCKIAN = "softmax NEAT+Q", "off-line NEAT+Q", "off-line NEAT+Q, Lamarckian"


def spec(preset: str) -> dict[str, Any]:
    return {
        "title": "Evolutionary function approximation for reinforcement learning",
        "seeds": "0-9" if preset == "quick" else "0-24",
        "methods": METHODS,
        "settings": QUICK if preset == "quick" else {},
        "grid": {"task": list(TASKS)},
    }


def claims(found: Evidence) -> list[Claim]:
    """They are about the study's first group of each of the paper's methods on each task."""
    groups = {
        (neat.variant(settings), settings.task): group
        for group, settings in reversed(found.settings.items())
        if settings.method in neat.METHODS
    }

    def beats(task: str, better: str, worse: str, when: int = WHOLE) -> Test:
        both = [groups.get((name, task), "") for name in (better, worse)]
        sides = ([run[when] for run in found.rewards.get(group, [])] for group in both)
        alike = when == END and found.as_published(*both)
        theirs = neat.PUBLISHED[better][task] - neat.PUBLISHED[worse][task] if alike else None
        period = "at the end" if when == END else "over the run"
        return Test(
            f"{task}, reward {period}: {better} minus {worse}", lead(*sides), above=0.0, published=theirs
        )

    def champions(task: str, bar: float) -> Test:
        group = groups.get((HEADLINE, task), "")
        ours = mean(found.held_out.get(group, []))
        theirs = neat.PUBLISHED_CHAMPIONS[HEADLINE][task] if found.as_published(group) else None
        return Test(f"{task}, champions' held-out return", ours, above=bar, published=theirs)

    c_mu = next(baseline.mean for baseline in neat.baselines(JOBS) if baseline.name == "generalised cμ")
    return [
        Claim(
            "NEAT+Q ends better than Q-learning in a network designed by hand.",
            [beats(task, DARWINIAN, "Q-learning", END) for task in TASKS],
        ),
        Claim(
            "NEAT+Q earns more than NEAT, which does not learn.",
            [beats(task, DARWINIAN, "off-line NEAT") for task in TASKS],
        ),
        Claim(
            "On-line selection, ε-greedy or softmax, earns more than off-line.",
            [
                beats(task, f"{way} NEAT", "off-line NEAT")
                for task in TASKS
                for way in ("ε-greedy", "softmax")
            ],
        ),
        Claim(
            "Softmax NEAT+Q earns more than off-line NEAT+Q, and in scheduling ends above softmax NEAT.",
            [
                *(beats(task, HEADLINE, DARWINIAN) for task in TASKS),
                beats(JOBS, HEADLINE, "softmax NEAT", END),
            ],
        ),
        Claim(
            "Lamarckian inheritance ends better in mountain car, and Darwinian in scheduling.",
            [beats(CAR, LAMARCKIAN, DARWINIAN, END), beats(JOBS, DARWINIAN, LAMARCKIAN, END)],
        ),
        Claim(
            "Softmax NEAT+Q's champions are near optimal in mountain car, and beat the cμ scheduler.",
            [champions(CAR, NEAR_OPTIMAL), champions(JOBS, c_mu)],
        ),
    ]
