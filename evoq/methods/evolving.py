"""What eQ and direct actor evolution share: a strategy, and a judge of the actors that come of it."""

from evoq.arrays import Arrays, Doubles, Floats, group_of, within
from evoq.config.actor_critic import EvolutionSettings
from evoq.config.seeds import Purpose, generator
from evoq.evolution.strategy import Guarded, strategy_class
from evoq.learning.placement import Footprint
from evoq.methods.judge import Judged


class Evolving(Judged):
    survives_interruption = True  # nothing that is saved changes until the strategy is told
    genome: str
    """Which of the best member's networks the strategy searches."""

    def _found(self, first: Floats, settings: EvolutionSettings) -> None:
        self.strategy, self._seed = Guarded(first, settings), settings.seed

    def _ask(self, generation: int) -> Floats:
        return self.strategy.ask(generator(self._seed, Purpose.MUTATION, generation))

    def _tell(self, fitness: Doubles) -> None:
        self.survives_interruption = False
        self.strategy.tell(fitness)
        self.survives_interruption = True

    @staticmethod
    def _with_strategy(learner: Footprint, settings: EvolutionSettings, size: int) -> Footprint:
        """A learner's footprint, plus a few copies of a population of genomes of this size."""
        strategy_class(settings.strategy)
        copies = 4 if settings.strategy == "elitist" else 24  # the others work in float64
        return learner + Footprint(host=4 * copies * settings.population * size)

    def state(self) -> Arrays:
        return within("strategy", self.strategy.state()) | within("best", self.judge.best)

    def restore(self, state: Arrays) -> None:
        self.judge.best = group_of("best", state)
        self.strategy.restore(group_of("strategy", state), self.judge.best.get(self.genome))
