"""NEAT's population, as a strategy to ask and tell."""

from collections.abc import Callable

import numpy as np

from evoq.arrays import Arrays, Doubles, Integers, group_of, within
from evoq.config.neat import NeatSettings
from evoq.evolution.fitness import ranking
from evoq.evolution.neat.breeding import Breeder
from evoq.evolution.neat.species import Species, apportion, divide
from evoq.networks.graph import Graph, from_arrays, to_arrays

ELITE_BROOD = 5
"""A species with at least this many children keeps its best unchanged. So does the best species, always."""
PULSE_GENOMES = 200


class Population:
    """`species` holds the present genomes' numbers. `threshold` is the distance that divided them.

    `on_tick` is called often, since a large population takes long to breed. It may raise.
    """

    def __init__(
        self,
        settings: NeatSettings,
        inputs: int,
        outputs: int,
        rng: np.random.Generator,
        on_tick: Callable[[], None] = lambda: None,
    ) -> None:
        self.settings, self.threshold, self._on_tick = settings, settings.threshold, on_tick
        self._genomes: list[Graph] = []
        for _ in range(settings.population):
            self._admit(Graph.layered(inputs, 0, outputs, settings.initial_weights, rng))
        self._next_gene, self._next_node, self._next_species = (inputs + 1) * outputs, inputs + 1 + outputs, 1
        self._divide([])

    def _admit(self, genome: Graph) -> None:
        self._genomes.append(genome)
        if len(self._genomes) % PULSE_GENOMES == 0:
            self._on_tick()

    def ask(self) -> list[Graph]:
        return self._genomes

    def tell(self, genomes: list[Graph], fitness: Doubles, rng: np.random.Generator) -> None:
        """Breed from `genomes`: those asked for, or the same with learned weights. One must have a score."""
        ranks = np.argsort(ranking(fitness))
        living = [species for species in self.species if np.isfinite(fitness[species.members]).any()]
        parents = [self._mature(species, genomes, fitness) for species in living]
        leaders = [int(pool[0]) for pool in parents]
        broods = self._broods(living, fitness, leading=int(ranks[leaders].argmin()))
        breeder = Breeder(self.settings, self._next_gene, self._next_node, rng)
        self._genomes = []
        for number, (brood, pool) in enumerate(zip(broods, parents, strict=True)):
            elite = bool(brood >= ELITE_BROOD or ranks[pool[0]] == 0)
            strangers = leaders[:number] + leaders[number + 1 :]
            for n in range(brood):
                kept = elite and n == 0
                self._admit(genomes[pool[0]] if kept else _child(breeder, genomes, ranks, pool, strangers))
        self._next_gene, self._next_node = breeder.next_gene, breeder.next_node
        step = self.settings.threshold_step
        moved = self.threshold + step * float(np.sign(len(self.species) - self.settings.target_species))
        self.threshold = max(moved, min(step, self.threshold))
        self._divide([species for species, brood in zip(living, broods, strict=True) if brood])

    def _mature(self, species: Species, genomes: list[Graph], fitness: Doubles) -> Integers:
        """Age a species by a generation, and give its members that may breed, best first."""
        ranked = species.members[ranking(fitness[species.members])]
        best = float(fitness[ranked[0]])
        species.age, species.stale = species.age + 1, 0 if best > species.record else species.stale + 1
        species.record, species.representative = max(best, species.record), genomes[ranked[0]]
        survivors = ranked[: int(self.settings.survival * len(ranked)) + 1]
        return survivors[np.isfinite(fitness[survivors])]

    def _broods(self, living: list[Species], fitness: Doubles, leading: int) -> Integers:
        """Fitness sharing: children in proportion to a species' mean height above the worst member."""
        finite = np.isfinite(fitness)
        heights = np.where(finite, fitness - fitness[finite].min(), 0.0)
        fertile = np.array([species.stale < self.settings.drop_off_age for species in living])
        fertile[leading] = True
        shares = fertile * np.array([heights[species.members].mean() for species in living])
        broods = apportion(shares if shares.any() else 1.0 * fertile, self.settings.population - 1)
        broods[leading] += 1
        return broods

    def _divide(self, known: list[Species]) -> None:
        self.species: list[Species] = []
        for species in divide(self._genomes, known, self.threshold, self._next_species, self.settings):
            self.species.append(species)
            self._on_tick()
        self._next_species = max(self._next_species, self.species[-1].id + 1)

    def state(self) -> Arrays:
        homes = np.empty(len(self._genomes), np.int64)
        for species in self.species:
            homes[species.members] = species.id
        return {
            **within("genomes", to_arrays(self._genomes)),
            **within("representatives", to_arrays([species.representative for species in self.species])),
            "species": np.array([(species.id, species.age, species.stale) for species in self.species]),
            "records": np.array([species.record for species in self.species]),
            "homes": homes,
            "next": np.array([self._next_gene, self._next_node, self._next_species]),
            "threshold": np.array(self.threshold),
        }

    def restore(self, state: Arrays) -> None:
        self._genomes, self.threshold = from_arrays(group_of("genomes", state)), state["threshold"].item()
        self._next_gene, self._next_node, self._next_species = state["next"].tolist()
        representatives = from_arrays(group_of("representatives", state))
        saved = zip(state["species"].tolist(), representatives, state["records"].tolist(), strict=True)
        self.species = [
            Species(number, representative, age, stale, record, (state["homes"] == number).nonzero()[0])
            for (number, age, stale), representative, record in saved
        ]


def _child(
    breeder: Breeder, genomes: list[Graph], ranks: Integers, pool: Integers, strangers: list[int]
) -> Graph:
    """A child of the members in `pool`, and now and then of another species' best."""
    settings, (first, second, alone, across, unmutated) = breeder.settings, breeder.rng.random(5).tolist()
    mother = pool[int(first * len(pool))]
    mates = strangers if strangers and across < settings.mate_across else pool
    father = mates[int(second * len(mates))]
    if alone < settings.mutate_only or father == mother:
        return breeder.mutate(genomes[mother])
    fitter, other = (mother, father) if ranks[mother] < ranks[father] else (father, mother)
    child = breeder.cross(genomes[fitter], genomes[other])
    return child if unmutated < settings.mate_only else breeder.mutate(child)
