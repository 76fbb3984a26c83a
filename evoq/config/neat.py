"""Settings of NEAT, NEAT+Q and Q-learning. The defaults are those of Whiteson and Stone (2006)."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evoq.config.actor_critic import FitnessEpisodes
from evoq.config.base import (
    Amount,
    Count,
    Discount,
    Episodes,
    Fraction,
    Generations,
    Population,
    Settings,
    TaskName,
)
from evoq.errors import Mistake

Weight = Annotated[float, Field(ge=0, le=1e6)]


def _spelled(choice: Any) -> Any:
    """A choice may be written as the paper writes it: off-line, ε-greedy, Lamarckian."""
    if not isinstance(choice, str):
        return choice
    return choice.lower().replace("_", "-").replace("ε", "epsilon").replace("off-line", "offline")


def _by_task(mountain_car: float, scheduling: float, other: float, description: str = "") -> Any:
    """A field whose default is the paper's value for the task. `other` suits rewards of about 1 a step."""
    values = {"mountain-car": mountain_car, "job-scheduling": scheduling}
    text = {"description": f"{description} Unless set, it suits the task."} if description else {}
    return Field(default_factory=lambda given: values.get(given.get("task", ""), other), **text)  # type: ignore[call-overload]


_FEW_EPISODES = {"population": 50, "generations": 10, "episodes_per_generation": 200, "fitness_episodes": 20}
_AUTO_SCALE = {"value_scale": "auto"}
_VALUE_SCALES: dict[str, dict[str, Any]] = {
    "compiled": _AUTO_SCALE,
    "gymnasium": _AUTO_SCALE,
    "cartpole": {"value_scale": 100.0},
    "acrobot": {"value_scale": -100.0},
}


class DiscreteSettings(Settings):
    """A method whose networks have one output for each action."""

    task: TaskName = "mountain-car"


class TemporalDifferenceSettings(DiscreteSettings):
    """How a network learns action values while it plays."""

    discount: Discount = _by_task(1.0, 0.95, 0.99)
    exploration: Fraction = _by_task(
        0.0, 0.05, 0.05, "ε_td: the probability of a random action while learning."
    )
    value_scale: Annotated[float, Field(ge=-1e30, le=1e30)] | Literal["auto"] = _by_task(
        -100.0, -1000.0, 100.0, "c: an action's value is c times its output; auto takes c from the rewards."
    )
    learning_rate: Weight = Field(default=0.1, description="α: the first episode's learning rate.")
    anneal_episodes: Count = Field(
        default=100, description="A network's episodes over which its learning rate falls to 0."
    )
    trace_decay: Fraction = Field(default=0.0, description="λ: how far back an error reaches.")

    @model_validator(mode="after")
    def _values_can_differ(self) -> Self:
        if self.value_scale != "auto" and abs(self.value_scale) < 1e-30:
            cure = "give it the size and sign of the worst or best return"
            raise Mistake(f"value_scale cannot be 0: {cure}", "value_scale")
        return self


class NeatSettings(DiscreteSettings):
    """Evolve networks' links and weights, and play each one's largest output."""

    unit = "generation"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "quick": {"generations": 30, "episodes_per_generation": 3000},
        "paper": {},
    }
    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {"quick": {"gymnasium": _FEW_EPISODES}}

    population: Population = 100
    generations: Generations = 100
    episodes_per_generation: int = Field(
        default=10_000, ge=1, le=10**7, description="Episodes that the whole population shares."
    )
    selection: Annotated[Literal["softmax", "epsilon-greedy", "offline"], BeforeValidator(_spelled)] = Field(
        default="softmax", description="Who plays next: softmax, epsilon-greedy, or offline (anyone)."
    )
    selection_epsilon: Fraction = Field(
        default=0.25, description="ε_ec: the probability that epsilon-greedy picks anyone, and not the best."
    )
    temperature: Annotated[float, Field(ge=1e-30, le=1e30)] = _by_task(
        50.0, 500.0, 50.0, "Softmax picks a network in proportion to exp(mean return / this)."
    )
    finalists: Count = Field(default=3, description="A generation's fittest, who try for champion.")
    fitness_episodes: FitnessEpisodes = Field(
        default=300, description="Fixed initial states that decide the champion."
    )
    initial_weights: Weight = Field(default=1.0, description="σ of the first weights, and of a new link's.")
    add_node: Fraction = Field(default=0.02, description="The probability that a mutation splits a link.")
    add_link: Fraction = Field(default=0.1, description="The probability that a mutation adds a link.")
    link_tries: int = Field(default=50, ge=1, le=10_000, description="Pairs of nodes tried for a new link.")
    mutate_weights: Fraction = Field(
        default=0.9, description="The probability that a mutation moves the weights."
    )
    mutation_power: Weight = Field(default=0.5, description="The furthest that a mutation moves a weight.")
    mutate_only: Fraction = Field(default=0.25, description="The share of children with one parent.")
    mate_only: Fraction = Field(default=0.2, description="The share of matings with no mutation after.")
    averaging: Fraction = Field(
        default=0.4, description="The share of matings that average matching genes. The rest pick one."
    )
    mate_across: Fraction = Field(default=0.01, description="The share of matings between species.")
    survival: Fraction = Field(default=0.2, description="The share of each species that may breed.")
    drop_off_age: Count = Field(
        default=100, description="Generations with no progress after which a species stops breeding."
    )
    excess_distance: Weight = Field(default=1.0, description="c1: what excess genes add to a distance.")
    disjoint_distance: Weight = Field(default=1.0, description="c2: what disjoint genes add to a distance.")
    weight_distance: Weight = Field(default=2.0, description="c3: what unlike weights add to a distance.")
    threshold: Amount = Field(default=3.0, description="The distance within one species, at first.")
    threshold_step: Amount = Field(default=0.3, description="How far the threshold moves in a generation.")
    target_species: Count = Field(default=6, description="The number of species that the threshold seeks.")

    @model_validator(mode="after")
    def _everyone_can_play(self) -> Self:
        if self.episodes_per_generation < self.population:
            raise Mistake(
                f"episodes_per_generation ({self.episodes_per_generation}) "
                f"must be at least population ({self.population})",
                "episodes_per_generation",
                "population",
            )
        return self

    @property
    def implementation(self) -> str:
        return "evoq.methods.neat:Neat"


class NeatQSettings(TemporalDifferenceSettings, NeatSettings):
    """Evolve networks for how well they play while they learn action values."""

    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {
        "quick": _VALUE_SCALES | {"gymnasium": {**_FEW_EPISODES, "baldwin_episodes": 1, **_AUTO_SCALE}},
        "paper": _VALUE_SCALES,
    }

    inheritance: Annotated[Literal["darwinian", "lamarckian"], BeforeValidator(_spelled)] = Field(
        default="darwinian", description="darwinian drops learned weights; lamarckian passes them on."
    )
    baldwin_episodes: int = Field(
        default=5, ge=0, le=10_000, description="Episodes that score a network before and after learning."
    )


_TUNED_ON_CART_POLE = {
    "discount": 0.95,
    "exploration": 0.3,
    **_AUTO_SCALE,
    "learning_rate": 1.0,
    "trace_decay": 0.6,
    "initial_weights": 2.0,
}
_BEST_OF_GRID = {"discount": 0.99, "exploration": 0.05}
_BY_TASK: dict[str, dict[str, Any]] = {
    "mountain-car": {**_BEST_OF_GRID, "value_scale": -200.0, "learning_rate": 0.3, "trace_decay": 0.9},
    "job-scheduling": {**_BEST_OF_GRID, "value_scale": -20_000.0, "learning_rate": 1.0, "trace_decay": 0.6},
    "compiled": _TUNED_ON_CART_POLE,
    "gymnasium": _TUNED_ON_CART_POLE,
    "cartpole": {"value_scale": 40.0},
    "acrobot": {"value_scale": -40.0},
}
"""See `benchmarks.qlearning_grid`. With the paper's γ and c, values reach c, where the sigmoid is flat."""


class QLearningSettings(TemporalDifferenceSettings):
    """Learn action values in a network of fixed shape."""

    unit = "episode"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "quick": {
            "hidden": 16,
            "population": 8,
            "episodes": 4000,
            "anneal_episodes": 4000,
            "assess_every": 100,
        },
        "paper": {"hidden": 16},
    }
    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {
        "quick": _BY_TASK | {"gymnasium": {**_TUNED_ON_CART_POLE, "population": 2, "fitness_episodes": 10}},
        "paper": _BY_TASK,
    }

    population: Population = 1
    episodes: Episodes = 100_000
    hidden: int = Field(default=4, ge=0, le=1024, description="Hidden units.")
    initial_weights: Weight = Field(default=0.1, description="σ of the first weights.")
    learning_rate: Weight = _by_task(0.001, 0.01, 0.01, "α: the first episode's learning rate.")
    anneal_episodes: Count = Field(
        default=100_000, description="A network's episodes over which its learning rate falls to 0."
    )
    trace_decay: Fraction = _by_task(0.0, 0.6, 0.0, "λ: how far back an error reaches.")
    assess_every: Count = Field(default=1000, description="Episodes between measurements of fitness.")
    fitness_episodes: FitnessEpisodes = 100

    @property
    def implementation(self) -> str:
        return "evoq.methods.qlearning:QLearning"
