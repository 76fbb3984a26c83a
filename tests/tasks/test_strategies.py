import numpy as np
import pytest

import evoq
from evoq.config.actor_critic import STRATEGIES
from evoq.config.resolve import resolve
from evoq.evolution.fitness import centred_ranks
from evoq.evolution.strategy import Guarded


@pytest.fixture(params=[*STRATEGIES, "own_code:Climber"])
def strategy(request):
    return request.param


def search(strategy, size):
    return Guarded(
        np.zeros((30, size), np.float32), resolve("ga", "quick", {"strategy": strategy, "population": 30})
    )


def climb(searcher, generations):
    for generation in generations:
        genomes = searcher.ask(np.random.default_rng(generation))
        fitness = -((genomes - 0.3) ** 2).sum(axis=1).astype(float)
        fitness[5] = np.nan
        searcher.tell(fitness)
    return genomes, np.nanmax(fitness)


def test_it_climbs_past_a_broken_member(strategy):
    assert climb(search(strategy, 3), range(60))[1] > -0.03  # it starts at -0.27


@pytest.mark.parametrize("size", [7, 1001])
def test_its_state_is_all_that_it_needs(strategy, size):
    whole, broken, mended = (search(strategy, size) for _ in range(3))
    climb(broken, range(9))
    broken.ask(np.random.default_rng(9))  # a generation that was cut short
    mended.restore({name: array.copy() for name, array in broken.state().items()})
    np.testing.assert_array_equal(climb(mended, range(9, 20))[0], climb(whole, range(20))[0])


@pytest.mark.parametrize("method", ["eq", "ga"])
def test_runs_resume_to_the_same_bits(strategy, method, results):
    options = {"strategy": strategy, "population": 7, "actor": 6, "fitness_episodes": 3}
    resumed = evoq.resume(evoq.run(method, generations=2, **options), generations=5)
    assert results(resumed) == results(evoq.run(method, generations=5, **options))


def test_ties_share_a_rank_and_nan_is_worst():
    assert centred_ranks(np.array([3, np.nan, 3, 9, 1])).tolist() == [0.125, -0.5, 0.125, 0.5, -0.25]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cmaes", "did you mean cma"),
        ("own_code:Absent", "no class"),
        ("own_code:Reach", "ask"),
        ("no:A", "import no"),
    ],
)
def test_a_strategy_that_is_none_is_refused(cli, runs, name, words):
    cli("run", "ga", "--set", f"strategy={name}").refused(words)
    assert not runs.exists()


def test_a_wrong_answer_fails_in_one_line():
    with pytest.raises(evoq.Failure, match=r"Short gave genomes of shape \(3, "):
        evoq.run("ga", strategy="own_code:Short", population=4)


def test_ga_has_an_actor_and_no_critic(cli):
    run = evoq.run("ga", population=40, generations=12, name="a")
    assert run.metrics[-1]["best"] > run.metrics[0]["best"] + 100
    cli("export", "a", "--critic", "c.npy").refused("has no critic")
