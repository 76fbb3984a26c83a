"""Whole runs, as users start, stop and resume them."""

import os
import signal
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import evoq
from evoq.analysis.neat import baselines
from evoq.arrays import group_of
from evoq.config.resolve import resolve
from evoq.config.seeds import Purpose, generator
from evoq.devices.placement import Placement
from evoq.evolution.selection import choose
from evoq.learning.backend import Backend
from evoq.learning.discrete.learner import EpisodeSchedule, QConfig
from evoq.methods.neat import Neat
from evoq.networks.graph import Graph, from_arrays
from evoq.tasks import schedulers
from evoq.tasks.base import Environment, StepResult, TaskInfo, held_out_states, random_states
from evoq.tasks.scheduling import JobScheduling

JOBS = "job-scheduling"


def options(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


def method(task, /, **changes):
    settings = resolve("neatq", "paper", changes)
    return Neat(settings, task, Backend(Placement("cpu", "numba")), {})


@pytest.mark.parametrize(
    ("name", "task", "expected"),
    [
        ("neatq", "mountain-car", (1, 0, -100, 0.1, 0)),
        ("neatq", JOBS, (0.95, 0.05, -1000, 0.1, 0)),
    ],
)
@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_settings_follow_the_task_unless_they_are_set(name, task, expected, preset):
    got = resolve(name, preset, {"task": task})
    assert (got.discount, got.exploration, got.value_scale, got.learning_rate, got.trace_decay) == expected
    assert resolve(name, preset, {"discount": 0.5}, {"task": task}).discount == 0.5
    assert resolve("neat", preset, {"task": task}).temperature == (500 if task == JOBS else 50)


def test_choices_may_be_spelled_as_in_the_paper():
    got = resolve("neatq", "quick", {"selection": "Off-line", "inheritance": "Lamarckian"})
    assert (got.selection, got.inheritance) == ("offline", "lamarckian")
    assert resolve("neat", "quick", {"selection": "ε-greedy"}).selection == "epsilon-greedy"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("neat --task pendulum", "needs discrete actions"),
        ("neatq --task pendulum", "needs discrete actions"),
        ("qlearning --task pendulum", "needs discrete actions"),
        ("eq --task mountain-car", "needs continuous actions"),
        ("ddpg --task job-scheduling", "needs continuous actions"),
        ("neat --device cuda", "only on the CPU"),
        ("qlearning --backend triton", "only on the CPU"),
        ("neat --set episodes_per_generation=99", "at least population"),
        ("neat --set selection=best", "'offline'"),
        ("neat --set inheritance=lamarckian", "unknown neat setting"),
        ("neatq --set value_scale=0", "value_scale cannot be 0"),
        ("neatq --set temperature=0", "temperature cannot be 0"),
        ("qlearning --set population=1000000000", "GB"),
    ],
)
def test_what_cannot_be_done_gets_one_line_and_no_folder(cli, runs, arguments, words):
    cli("run", *arguments.split()).refused(words)
    assert not list(runs.glob("*"))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("neat", {"selection": "epsilon-greedy"}),
        ("neatq", {"task": JOBS}),
        ("neatq", {"selection": "offline", "inheritance": "lamarckian", "trace_decay": 0.5}),
        ("qlearning", {"task": JOBS}),
    ],
)
def test_resuming_gives_the_same_bits(tiny_graphs, results, name, changes):
    settings, length = tiny_graphs[name] | changes, "episodes" if name == "qlearning" else "generations"
    parts = evoq.run(name, **settings | {length: 2, "checkpoint_seconds": 0})
    for total in (4, 6):
        evoq.resume(parts, **{length: total})
    assert results(parts) == results(evoq.run(name, **settings))
    assert results(parts) != results(evoq.run(name, **settings, seed=1))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_on_three_threads_ends_as_an_unbroken_one(
    tiny_graphs, results, spawn, eventually, runs, ending
):
    settings = tiny_graphs["neatq"] | {
        "selection": "offline",
        "episodes_per_generation": 400,
        "add_node": 0.1,
    }
    endless = options(settings | {"generations": 10**6, "checkpoint_seconds": 0})
    process = spawn("run", "neatq", "--name", "a", *endless, env=os.environ | {"NUMBA_NUM_THREADS": "3"})
    eventually(lambda: (runs / "a" / "snapshots" / "000003.safetensors").exists())
    process.send_signal(ending)
    assert process.wait() == (130 if ending == signal.SIGINT else -ending)
    total = len(evoq.load("a").metrics) + 2
    assert results(evoq.resume("a", generations=total)) == results(
        evoq.run("neatq", **settings | {"generations": total})
    )


def test_a_run_loads_no_torch_and_its_views_no_numba(tiny_graphs):
    scripts = {
        "torch": f"import evoq; evoq.run('neatq', name='a', **{tiny_graphs['neatq']})",
        "numba": "import evoq, evoq.analysis.neat as views; views.value_map(evoq.load('a'))",
    }
    for module, script in scripts.items():
        subprocess.run(
            [sys.executable, "-c", f"{script}; import sys; assert {module!r} not in sys.modules"], check=True
        )


@pytest.mark.parametrize("selection", ["softmax", "epsilon-greedy", "offline"])
def test_generations_on_the_reference_equal_those_on_the_kernels(tiny_graphs, selection):
    small = {
        "population": 4,
        "episodes_per_generation": 8,
        "fitness_episodes": 1,
        "finalists": 1,
        "baldwin_episodes": 0,
    }
    settings = resolve("neatq", "quick", tiny_graphs["neatq"], small, {"task": JOBS, "selection": selection})
    rows = []
    for backend in ("reference", "numba"):
        neat = Neat(settings, JobScheduling(), Backend(Placement("cpu", backend)), {})
        rows.append([neat.step(number).row for number in range(3)])
    assert rows[0] == rows[1]


def test_the_saved_champion_reproduces_both_its_scores(tiny_graphs):
    run, task = evoq.run("neatq", task=JOBS, **tiny_graphs["neatq"]), JobScheduling()
    learner, scores = Backend(Placement("cpu", "numba")).q_learner(task, choose), {}
    learner.load(from_arrays(run.champion))
    fixed = random_states(task, 5, generator(0, Purpose.GRAPH_FITNESS_STATES))
    for name, initial_states in {"fitness": fixed, "held_out": held_out_states(task)}.items():
        scores[name] = learner.run(EpisodeSchedule.equal(1, initial_states), QConfig(-1000.0)).means.item()
    assert scores == run.state().champion.model_dump()
    assert scores["fitness"] == run.metrics[-1]["champion"] == max(row["champion"] for row in run.metrics)


def test_measuring_changes_nothing_that_evolves(tiny_graphs, results):
    plain = evoq.run("neatq", **tiny_graphs["neatq"], baldwin_episodes=0, finalists=1)
    measured = evoq.run(
        "neatq", **tiny_graphs["neatq"] | {"fitness_episodes": 9}, baldwin_episodes=3, finalists=50
    )
    assert (
        group_of("state.population", results(plain)) == group_of("state.population", results(measured)) != {}
    )


@pytest.mark.parametrize("inheritance", ["darwinian", "lamarckian"])
def test_only_lamarckian_children_inherit_what_was_learned(inheritance):
    neat = method(
        JobScheduling(), task=JOBS, population=1, episodes_per_generation=3, inheritance=inheritance
    )
    born = neat.population.ask()[0].weights.tolist()
    report = neat.step(0)
    learned = report.snapshot["weights"].tolist()
    assert learned != born
    assert neat.population.ask()[0].weights.tolist() == (learned if inheritance == "lamarckian" else born)
    assert report.updates == report.row["steps"] == 600


def test_on_line_selection_earns_more_from_the_same_networks():
    earned = {}
    for selection in ("offline", "epsilon-greedy", "softmax"):
        run = evoq.run("neat", generations=1, episodes_per_generation=1000, selection=selection)
        earned[selection] = run.metrics[0]["return_mean"]
        assert sum(row["episodes"] for row in run.rows("species")) == 1000
        assert run.state().updates == 0
    assert min(earned["softmax"], earned["epsilon-greedy"]) > earned["offline"] + 500


def test_neat_q_learns_both_tasks():
    assert evoq.run("neatq", generations=15).state().champion.held_out > -62
    c_mu = next(baseline.mean for baseline in baselines(JOBS, 2) if baseline.name == "generalised cμ")
    assert evoq.run("neatq", task=JOBS, generations=5).state().champion.held_out > 0.95 * c_mu


def test_a_fixed_ranking_of_cells_schedules_about_as_well_as_assignment():
    blind, task = Graph.layered(16, 0, 16, 0.0, np.random.default_rng(0)), JobScheduling()
    biases = -np.argsort([7, 6, 3, 8, 12, 2, 13, 14, 11, 1, 9, 10, 15, 5, 0, 4])
    learner, initial_states = (
        Backend(Placement("cpu", "numba")).q_learner(task, choose),
        held_out_states(task)[:10],
    )
    learner.load([blind.with_weights(np.append(blind.weights[:-16], biases))])
    ranked = learner.run(EpisodeSchedule.equal(1, initial_states), QConfig()).means.item()
    assert ranked == pytest.approx(schedulers.returns(schedulers.assignment, initial_states).mean(), rel=0.03)


def test_q_learning_learns_to_drive_when_its_values_fit_its_outputs():
    eager = {"hidden": 0, "learning_rate": 0.5, "trace_decay": 0.9, "value_scale": -1000}
    eager |= {"discount": 1.0, "exploration": 0.0}
    run = evoq.run("qlearning", population=2, episodes=1000, anneal_episodes=1000, **eager)
    returns = [row["return_mean"] for row in run.metrics]
    assert np.mean(returns[:5]) < -300 and np.mean(returns[-200:]) > -120


class CartPole(Environment):
    """Gymnasium's, behind the protocol of tasks that are stepped in Python."""

    info = TaskInfo(
        "cart-pole", ("x", "v", "θ", "ω"), (-9.0,) * 4, (9.0,) * 4, (0.0,), (1.0,), 200, n_actions=2
    )
    uniforms = 1

    def __init__(self):
        self.env = gymnasium.make("CartPole-v1", max_episode_steps=200)

    def initial_states(self, uniform):
        return np.floor(1e6 * uniform)

    def reset(self, initial_states):
        self.observations = self.env.reset(seed=int(initial_states[0, 0]))[0][None]
        return self

    def step(self, actions, active):
        return StepResult(*(np.array([part]) for part in self.env.step(int(actions[0, 0]))[:4]))


def test_a_task_stepped_in_python_is_learned_with_the_same_kernels():
    small = {"population": 20, "episodes_per_generation": 40, "fitness_episodes": 3, "baldwin_episodes": 0}
    neat = method(CartPole(), task="cart-pole", **small)
    rows = [neat.step(number).row for number in range(4)]
    assert rows[0]["return_mean"] < 100 and rows[-1]["champion"] > 180
