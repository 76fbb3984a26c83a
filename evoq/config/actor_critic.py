"""Settings of the actor-critic methods. The defaults are those of Leite, Candadai and Izquierdo (2020)."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from evoq.config.base import (
    Amount,
    Architectures,
    Count,
    Discount,
    Episodes,
    Fraction,
    Generations,
    Population,
    Settings,
    Widths,
)
from evoq.config.task_names import choices_of, is_family, usual_draws
from evoq.config.words import usual_spelling
from evoq.errors import Mistake, unknown

Actor = Annotated[Widths, Field(description="The actor's hidden widths.")]
FitnessEpisodes = Annotated[
    int, Field(ge=1, le=100_000, description="Fixed initial states whose mean return is a member's fitness.")
]
StartFrom = Annotated[
    str, Field(description="A run whose champion the first networks are copied from. If empty, they are new.")
]

FITNESS_FUNCTIONS = ("final", "area", "worst")
STRATEGIES = {
    "elitist": "evoq.evolution.elitist:Elitist",
    "openai": "evoq.evolution.distributions:OpenAi",
    "cma": "evoq.evolution.cma:Cma",
    "sepcma": "evoq.evolution.cma:SeparableCma",
    "random": "evoq.evolution.distributions:RandomSearch",
}
_PUBLISHED_NAMES = {"OpenAI-ES": "openai", "CMA-ES": "cma", "sep-CMA-ES": "sepcma", "random search": "random"}

_WHITE_NOISE = {"noise_theta": 1.0, "noise_dt": 1.0}

_ZOO = {
    "population": 1,
    "episodes": 100,
    "critic": (400, 300),
    "actor_rate": 1e-3,
    "discount": 0.98,
    "tau": 0.005,
    "batch": 256,
    "replay": 200_000,
    "warmup": 10_000,
    **_WHITE_NOISE,
    "noise_sigma": 0.1,
    "assess_every": 5,
}
"""RL Baselines3 Zoo's settings for Pendulum-v1, which are the same for DDPG and TD3."""


_SEPARABLE_CMA = {"strategy": "sepcma", "sigma": 0.5, "actor": (20, 10)}
_GA_COMPILED = {**_SEPARABLE_CMA, "population": 128, "generations": 1000, "fitness_episodes": 64}
_EQ_COMPILED = {
    **_SEPARABLE_CMA,
    "population": 96,
    "generations": 1400,
    "episodes": 6,
    "fresh_actors": True,
    "actor_rate": 1e-2,
    "batch": 16,
    "fitness_episodes": 32,
}
_TD_COMPILED = {
    "population": 4,
    "episodes": 800,
    "actor": (64, 32),
    "critic": (64, 64),
    "critic_rate": 3e-3,
    "replay": 100_000,
    "warmup": 1000,
    "noise_sigma": 0.3,
    "assess_every": 20,
}


class FittingSettings(Settings):
    """How an actor is fitted to a critic."""

    actor_rate: Amount = Field(default=1e-4, description="The actor's learning rate.")
    batch: int = Field(default=64, ge=1, le=8192, description="Stored steps drawn for each update.")
    replay: Count = Field(default=10_000, description="How many of its latest steps a member stores.")
    warmup: int = Field(default=0, ge=0, le=10**9, description="Steps of random actions before any update.")
    noise_theta: Amount = Field(default=0.15, description="θ of the Ornstein-Uhlenbeck action noise.")
    noise_sigma: Amount = Field(default=0.2, description="σ of the action noise; actions span -1 to 1.")
    noise_dt: Amount = Field(
        default=0.01, description="The noise's time step. With θ and dt at 1 it is white."
    )

    @model_validator(mode="after")
    def _noise_is_stable(self) -> Self:
        if self.noise_theta * self.noise_dt > 1:
            raise Mistake("noise_theta × noise_dt must be at most 1", "noise_theta", "noise_dt")
        return self


class ActorCriticSettings(FittingSettings):
    population: Population = 160
    actor: Actor = (400, 300)
    critic: Widths = Field(
        default=(20, 10), min_length=2, description="The critic's hidden widths; the action joins the first."
    )
    fitness_episodes: FitnessEpisodes = 100


class EvolutionSettings(Settings):
    unit = "generation"

    population: Population = 160
    generations: Generations = 200
    elites: Count = Field(
        default_factory=lambda given: max(1, given.get("population", 0) // 20),
        description="The best members, kept unchanged and copied. Unless set, a twentieth of the population.",
    )
    mutation: Amount = Field(
        default=0.08, description="For elitist: the cohorts' σ run from 0.74 to 10 times this."
    )
    strategy: str = Field(
        default="elitist", description=f"How to search: {', '.join(STRATEGIES)}, or your own as module:Class."
    )
    sigma: Amount = Field(
        default=0.3, gt=0, description="The width of the samples of openai, random and both CMAs."
    )
    strategy_rate: Amount = Field(default=0.1, description="The learning rate of openai.")
    fitness: str = Field(
        default="final",
        description=f"What is selected for: {', '.join(FITNESS_FUNCTIONS)}, or your own as module:name.",
    )
    start_from: StartFrom = ""

    @field_validator("fitness")
    @classmethod
    def _is_a_fitness_function(cls, name: str) -> str:
        if (found := usual_spelling(name, FITNESS_FUNCTIONS)) not in FITNESS_FUNCTIONS and ":" not in name:
            raise unknown("fitness", name, [*FITNESS_FUNCTIONS, "module:name"])
        if found == "area" and "episodes" not in cls.model_fields:
            raise ValueError("ga does not learn in a lifetime, so it has no learning curve")
        return found

    @field_validator("strategy")
    @classmethod
    def _in_usual_spelling(cls, name: str) -> str:
        found = usual_spelling(name, [*STRATEGIES, *_PUBLISHED_NAMES])
        return _PUBLISHED_NAMES.get(found, found)

    @model_validator(mode="after")
    def _can_evolve(self) -> Self:
        if self.strategy not in STRATEGIES and ":" not in self.strategy:
            raise unknown("strategy", self.strategy, [*STRATEGIES, "module:Class"])
        if self.strategy in ("cma", "sepcma") and self.population < 4:
            raise Mistake(f"{self.strategy} needs a population of at least 4", "population", "strategy")
        if self.elites >= self.population:
            problem = f"elites ({self.elites}) must be fewer than population ({self.population})"
            raise Mistake(problem, "elites", "population")
        return self


class EqSettings(EvolutionSettings, ActorCriticSettings):
    """Evolve critics for how well they teach an actor."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "quick": {
            # With the paper's 160 members, about one run in ten never leaves the optimum near -750.
            "population": 800,
            "generations": 52,
            "episodes": 3,
            "actor": (32, 16),
            "actor_rate": 7e-3,
            "batch": 128,
            "noise_theta": 4.0,
            "noise_sigma": 1.0,
            "mutation": 0.1,
            "fitness_episodes": 192,
        },
        "paper": {},
        "paper-code": {},  # the released code departs from the paper in ways that we offer only for DDPG
        "generalist": {
            "population": 128,
            "generations": 2000,
            "episodes": 12,
            "first_episodes": 2,
            "curriculum": 800,
            "actor": (20, 10),
            "other_actors": ((5,), (32, 16), (12,)),
            "fresh_actors": True,
            "actor_rate": 1e-2,
            "rate_spread": 10.0,
            "batch": 16,
            "noise_theta": 4.0,
            "noise_sigma": 1.0,
            "fitness_episodes": 256,
            "strategy": "sepcma",
            "sigma": 0.5,
        },
    }

    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {
        "quick": {
            "compiled": _EQ_COMPILED,
            "gymnasium": {"population": 100, "generations": 30, "fitness_episodes": 5},
        },
        "generalist": {
            "gymnasium": {
                "population": 48,
                "generations": 80,
                "curriculum": 40,
                "episodes": 4,
                "first_episodes": 1,
                "fitness_episodes": 5,
            }
        },
    }

    episodes: Episodes = 50
    first_episodes: Count = Field(default=1, description="Episodes in the curriculum's first lifetime.")
    curriculum: int = Field(
        default=0, ge=0, le=10**9, description="Generations over which lifetimes grow to episodes; 0 is none."
    )
    other_actors: Architectures = Field(
        default=(), description="Kinds of actor that take turns with actor, such as [[5], [20, 10]]."
    )
    fresh_actors: bool = Field(
        default=False, description="Give each generation its own initial actor and initial states."
    )
    draws: int = Field(
        default_factory=lambda given: usual_draws(given.get("task", "")),
        ge=1,
        le=1000,
        description="A member's lifetimes in a generation, on a family. Unless set, enough to cover it.",
    )
    rate_spread: float = Field(
        default=1.0,
        ge=1,
        le=1e9,
        description="A generation's rate is up to this many times below actor_rate.",
    )

    @model_validator(mode="after")
    def _draws_cover_the_choices(self) -> Self:
        if self.draws < (least := max(choices_of(self.task), default=1)):
            raise ValueError(
                f"draws ({self.draws}) must be at least {least}, to cover each choice of the task"
            )
        return self

    @property
    def implementation(self) -> str:
        varies = (
            is_family(self.task)
            or self.other_actors
            or self.fresh_actors
            or self.curriculum
            or self.rate_spread > 1
        )
        return "evoq.methods.generalist:Generalist" if varies else "evoq.methods.eq:Eq"


class GaSettings(EvolutionSettings):
    """Evolve actors directly."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {"quick": {"population": 400, "generations": 150}}
    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {
        "quick": {
            "compiled": _GA_COMPILED,
            "gymnasium": {"population": 100, "generations": 40, "fitness_episodes": 5},
        }
    }

    actor: Actor = (32, 16)
    fitness_episodes: FitnessEpisodes = 100

    @property
    def implementation(self) -> str:
        return "evoq.methods.ga:Ga"


class DdpgSettings(ActorCriticSettings):
    """Train critics on the Bellman equation, beside their actors."""

    unit = "episode"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "quick": {
            "population": 32,
            "actor": (32, 16),
            "episodes": 200,
            "actor_rate": 1e-3,
            "critic_rate": 2e-2,
            "tau": 0.01,
            "replay": 40_000,
            # Under the paper's slow noise, a seed's whole population sometimes fails.
            "noise_sigma": 0.5,
            "noise_dt": 1.0,
            "assess_every": 10,
        },
        "paper": {},
        "paper-code": {"judge_next_state": True, "time_limit_terminal": True},
        "zoo": _ZOO,
        "sprint": {
            **_WHITE_NOISE,
            "population": 6,
            "episodes": 70,
            "actor": (32, 16),
            "critic": (32, 32),
            "actor_rate": 1e-3,
            "critic_rate": 1e-2,
            "tau": 0.01,
            "batch": 48,
            "replay": 20_000,
            "warmup": 3000,
            "assess_every": 10,
        },
    }
    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {
        "quick": {
            "compiled": _TD_COMPILED,
            "gymnasium": {
                "population": 4,
                "episodes": 500,
                "actor": (64, 32),
                "critic": (64, 64),
                "critic_rate": 0.003,
                "replay": 100000,
                "noise_sigma": 0.2,
                "fitness_episodes": 10,
                "assess_every": 25,
            },
        }
    }

    episodes: Episodes = 5000
    start_from: StartFrom = ""
    critic_rate: Amount = Field(default=1e-3, description="The critic's learning rate.")
    discount: Discount = 0.99
    tau: Fraction = Field(default=0.001, description="τ: how far target networks move at each update.")
    assess_every: Count = Field(default=25, description="Episodes between measurements of fitness.")
    judge_next_state: bool = Field(
        default=False, description="Ascend Q(next state, actor(state)), as the authors' code does."
    )
    time_limit_terminal: bool = Field(
        default=False, description="Treat the time limit as a true end, as the authors' code does."
    )

    @property
    def implementation(self) -> str:
        return "evoq.methods.ddpg:Ddpg"


class Td3Settings(DdpgSettings):
    """DDPG with twin critics, a delayed actor and noise on the target's action."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "quick": {**DdpgSettings.presets["quick"], "population": 16, "critic": (32, 32), "critic_rate": 1e-2},
        "paper": {**_ZOO, "episodes": 5000, "discount": 0.99, "batch": 100, "replay": 10**6, "warmup": 1000},
        "zoo": _ZOO,
        "mujoco": {
            **_ZOO,
            "actor": (256, 256),
            "critic": (256, 256),
            "fitness_episodes": 10,
            "assess_every": 10,
        },
    }

    actor_delay: Count = Field(
        default=2, description="Critic updates for each one of the actor and the targets."
    )
    target_noise: Amount = Field(default=0.2, description="σ of the noise on the target actor's action.")
    target_noise_limit: Amount = Field(default=0.5, description="Where that noise is clipped.")
