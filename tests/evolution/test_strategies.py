import numpy as np
import pytest

import evoq
from evoq.config.actor_critic import STRATEGIES
from evoq.config.resolve import resolve
from evoq.evolution.fitness import centred_ranks
from evoq.evolution.strategy import Search

pytestmark = pytest.mark.usefixtures("own_code")


@pytest.fixture(params=[*STRATEGIES, "own_code:Climber"])
def strategy(request):
    return request.param


def search(strategy, size):
    return Search(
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


ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]
LANDSCAPES = {
    "rotated valley": lambda x: -((((x - 1) @ ROTATION) * np.logspace(0, 7, 5)) ** 2).sum(axis=1),
    "valley along the axes": lambda x: -(((x - 1) * np.logspace(0, 7, 5)) ** 2).sum(axis=1),
    "endless slope": lambda x: x[:, 0],
}


def advance(searcher, landscape, generation):
    genomes = searcher.ask(np.random.default_rng(generation))
    fitness = LANDSCAPES[landscape](genomes.astype(float))
    searcher.tell(fitness)
    return genomes[fitness.argmax()]


def as_saved(searcher):
    return {name: np.array(array, order="C") for name, array in searcher.state().items()}


@pytest.mark.parametrize("landscape", LANDSCAPES)
def test_a_long_search_resumes_to_the_same_bits_at_any_point(strategy, landscape):
    """On these landscapes CMA-ES rescales and rotates its coordinates, and its step size grows very large."""
    whole, resumed = search(strategy, 5), search(strategy, 5)
    for generation in range(50 if landscape == "endless slope" else 130):
        if generation % 4 == 1:
            resumed.ask(np.random.default_rng(generation))
            state, resumed = as_saved(resumed), search(strategy, 5)
            resumed.restore(state)
        np.testing.assert_array_equal(*(advance(each, landscape, generation) for each in (resumed, whole)))
    np.testing.assert_equal(as_saved(resumed), as_saved(whole))


def test_a_wide_cma_resumes_to_the_same_bits():
    whole, resumed = search("cma", 60), search("cma", 60)
    climb(whole, range(5))
    resumed.restore(as_saved(whole))
    climb(whole, range(5, 20))
    climb(resumed, range(5, 20))
    np.testing.assert_equal(as_saved(resumed), as_saved(whole))


def test_cmas_centre_is_a_genome_after_its_coordinates_have_changed():
    searcher = search("cma", 5)
    for generation in range(160):
        advance(searcher, "rotated valley", generation)
    assert "gp._tf_matrix" in searcher.state()
    np.testing.assert_allclose(searcher.centre(), 1, atol=0.01)


@pytest.mark.parametrize(
    ("landscape", "length", "whole"),
    [("rotated valley", 10, True), ("rotated valley", 160, False)],
)
def test_cma_goes_on_from_a_checkpoint_without_its_coordinates(landscape, length, whole):
    """The first release saved none. If they had changed, the search goes on around the best genome."""
    before, resumed = search("cma", 5), search("cma", 5)
    for generation in range(length):
        best = advance(before, landscape, generation)
    state = as_saved(before)
    resumed.restore(
        {name: state[name] for name in state if not name.startswith(("gp.", "sigma_vec."))}
        | {"best_genome": best}
    )
    genomes = resumed.ask(np.random.default_rng(0))
    if whole:
        np.testing.assert_array_equal(genomes, before.ask(np.random.default_rng(0)))
    else:
        assert np.abs(genomes - best).max() < 0.02


def test_cma_learns_again_the_scales_that_a_checkpoint_lacks():
    before, resumed = search("cma", 5), search("cma", 5)
    for generation in range(70):
        best = advance(before, "valley along the axes", generation)
    state = as_saved(before)
    assert not state["sigma_vec.is_identity"]
    resumed.restore(
        {name: state[name] for name in state if not name.startswith("sigma_vec.")} | {"best_genome": best}
    )
    np.testing.assert_array_equal(resumed.centre(), before.centre())
    for generation in range(70, 200):
        advance(resumed, "valley along the axes", generation)
    np.testing.assert_allclose(resumed.centre(), 1, atol=1e-3)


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
        ("cmaa", "did you mean cma"),
        ("own_code:Absent", "own_code has no Absent"),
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
