"""Time neat-python's off-line NEAT on the mountain car of Whiteson & Stone (2006).

    pip install neat-python==2.0.0
    python neat_peer.py --generations 5 --episodes 100 --workers 2

Prints one JSON line. Seconds cover worker start-up, evaluation and reproduction. Best fitness
is the highest mean reward seen in training, so it is optimistic.

Parameters follow the paper's Table 3. neat-python 2.0 has no species target, mutate-only or
mate-only rates, averaging crossover or interspecies mating, and it mutates weights with
probability 0.9 per gene, not per genome. Elitism, biases and initial weights are our choices.
"""

import argparse
import json
import math
import multiprocessing
import random
import tempfile
import time
from pathlib import Path

import neat

CAP = 2500
GENOME = {
    "num_inputs": 20, "num_outputs": 3, "num_hidden": 0, "feed_forward": True,
    "initial_connection": "full_direct", "node_add_prob": 0.02, "conn_add_prob": 0.1,
    "node_delete_prob": 0, "conn_delete_prob": 0, "enabled_default": True, "enabled_mutate_rate": 0,
    "enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0,
    "single_structural_mutation": True, "structural_mutation_surer": False,
    "compatibility_disjoint_coefficient": 1.0, "compatibility_weight_coefficient": 2.0,
    "activation_default": "sigmoid", "activation_options": "sigmoid", "activation_mutate_rate": 0,
    "aggregation_default": "sum", "aggregation_options": "sum", "aggregation_mutate_rate": 0,
}  # fmt: skip
for gene, mean, stdev, rate in [("weight", 0, 1, 0.9), ("bias", 0, 1, 0.9), ("response", 1, 0, 0)]:
    values = {"init_mean": mean, "init_stdev": stdev, "init_type": "gaussian", "mutate_rate": rate}
    values.update(mutate_power=0.5, replace_rate=0, min_value=-30, max_value=30)
    GENOME.update({f"{gene}_{key}": value for key, value in values.items()})
SECTIONS = {
    "NEAT": {
        "pop_size": 100,
        "fitness_criterion": "max",
        "fitness_threshold": 0,
        "no_fitness_termination": True,
        "reset_on_extinction": False,
    },
    "DefaultGenome": GENOME,
    "DefaultSpeciesSet": {"compatibility_threshold": 3.0},
    "DefaultStagnation": {"species_fitness_func": "max", "max_stagnation": 100, "species_elitism": 1},
    "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2, "min_species_size": 1},
}


def make_config():
    text = ""
    for name, section in SECTIONS.items():
        text += f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in section.items())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(text)
        return neat.Config(neat.DefaultGenome, neat.DefaultReproduction,
                           neat.DefaultSpeciesSet, neat.DefaultStagnation, str(path))  # fmt: skip


def episode(network, rng):
    """Play from a random start and return the steps taken; each step costs a reward of 1."""
    position, velocity = rng.uniform(-1.2, 0.5), rng.uniform(-0.07, 0.07)
    for step in range(1, CAP + 1):
        inputs = [0.0] * 20
        inputs[min(int((position + 1.2) / 0.17), 9)] = 1.0
        inputs[10 + min(int((velocity + 0.07) / 0.014), 9)] = 1.0
        outputs = network.activate(inputs)
        velocity += 0.001 * (outputs.index(max(outputs)) - 1) - 0.0025 * math.cos(3 * position)
        velocity = max(-0.07, min(0.07, velocity))
        position += velocity
        if position >= 0.5:
            return step
        if position <= -1.2:
            position, velocity = -1.2, 0.0
    return CAP


def play(genome, config, episodes, seed):
    network, rng = neat.nn.FeedForwardNetwork.create(genome, config), random.Random(seed)
    return sum(episode(network, rng) for _ in range(episodes))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"generations": 5, "episodes": 100, "workers": 1, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    if min(args.generations, args.episodes, args.workers) < 1:
        parser.error("generations, episodes and workers must be at least 1")
    population, counts = neat.Population(make_config(), seed=args.seed), []

    def evaluate(genomes, config):
        jobs = [(genome, config, args.episodes, random.getrandbits(64)) for _, genome in genomes]
        for (_, genome), steps in zip(genomes, pool.starmap(play, jobs, chunksize=1), strict=True):
            genome.fitness = -steps / args.episodes
            counts.append(steps)

    start = time.perf_counter()
    with multiprocessing.Pool(args.workers) as pool:
        population.run(evaluate, args.generations)
    seconds, steps = time.perf_counter() - start, sum(counts)
    timing = {"seconds": round(seconds, 2), "us_per_step": round(1e6 * seconds / steps, 3)}
    best = -min(counts) / args.episodes
    print(json.dumps(dict(vars(args), steps=steps, **timing, best_fitness=best)))


if __name__ == "__main__":
    main()
