"""Evolve actors with your own strategy, and see what a penalty on their weights changes."""

import numpy as np

import evoq


class CrossEntropy:
    """Sample a Gaussian, and fit it again to the fittest share of the samples."""

    settings = {"share": 0.2, "floor": 0.05}  # these can be set, saved and tuned like any others

    def __init__(self, first, settings):
        self.shape, self.floor = first.shape, settings.floor
        self.kept = max(2, round(settings.share * len(first)))
        self.mean, self.std = first[0], np.full(first.shape[1], settings.sigma)

    def ask(self, rng):
        self.asked = self.mean + self.std * rng.normal(size=self.shape)
        return self.asked

    def tell(self, fitness):
        fittest = self.asked[np.argsort(-fitness)[: self.kept]]  # a broken member's NaN sorts last
        self.mean, self.std = fittest.mean(axis=0), np.maximum(fittest.std(axis=0), self.floor)

    def state(self):
        return {"mean": self.mean, "std": self.std}

    def restore(self, state):
        self.mean, self.std = state["mean"], state["std"]


def small_weights(result):
    return result.returns.mean(axis=1) - 300 * np.abs(result.genomes).mean(axis=1)


settings = {"actor": [8], "population": 100, "generations": 80, "fitness_episodes": 32, "sigma": 1.0}
for name, fitness in [("return alone", "final"), ("small weights", small_weights)]:
    run = evoq.run("ga", strategy=CrossEntropy, fitness=fitness, share=0.1, **settings)
    score, weight = evoq.evaluate(run)["mean"], np.abs(run.actor).mean()
    print(f"{name}: a held-out return of {score:.0f}, with weights of {weight:.2f} on average")
