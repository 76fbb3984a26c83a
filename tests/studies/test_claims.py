"""The rules, on made-up data."""

import numpy as np
import pytest
from scipy import stats

from evoq.analysis import neat
from evoq.analysis.similarity import similarity
from evoq.analysis.statistics import estimate
from evoq.config.words import as_typed
from evoq.studies import claims
from evoq.studies.evidence import Evidence, Taught
from evoq.studies.report import claims_of
from evoq.studies.spec import make_plan


def verdicts(plan, **found):
    evidence = Evidence({arm.group: arm.with_seed(0) for arm in plan.arms}, **found)
    return [claim.verdict for claim in claims_of(plan, evidence)]


def around(mean, spread, n=20):
    return mean + spread * np.linspace(-1, 1, n)


def test_a_difference_has_welchs_interval():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, 6), rng.normal(1, 5, 11)
    ours = claims.lead(a, [*b, np.nan])
    assert (ours.low, ours.high) == pytest.approx(
        stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    )
    assert ours.runs == (6, 11)


def test_claims_and_reports_have_the_same_intervals():
    maps = np.random.default_rng(0).normal(size=(12, 30)) + np.arange(30) / 10
    found = similarity(np.corrcoef(maps), ["a"] * 5 + ["b"] * 7, "random")
    assert claims.correlation(np.corrcoef(maps), range(5))[2:] == found.between("a", "a")[5:]
    assert claims.correlation(np.corrcoef(maps), range(5), range(5, 12))[2:] == found.between("a", "b")[5:]
    assert claims.mean(maps[0])[2:] == estimate(maps[0])[3:]


@pytest.mark.parametrize(
    ("paper", "preset", "count"),
    [
        ("leite", "paper", 9),
        ("leite", "paper-code", 9),
        ("leite", "quick", 0),
        ("whiteson", "paper", 7),
        ("whiteson", "quick", 0),
        ("generalist", "paper", 0),
    ],
)
def test_published_values_stand_only_beside_the_papers_own_experiment(paper, preset, count):
    plan = make_plan(paper, preset)
    settings = {arm.group: arm.with_seed(0) for arm in plan.arms}
    found = Evidence(settings, taught_as_published=True, **leite_data(*AS_PUBLISHED, 10))
    assert (
        sum(test.published is not None for claim in claims_of(plan, found) for test in claim.tests) == count
    )


def test_too_few_runs_decide_nothing():
    ours = claims.lead(around(1000, 1, 4), around(0, 1))
    assert (ours.value, claims.Test("", ours, above=0).outcome) == (pytest.approx(1000), "open")
    assert claims.mean([None]) == claims.Measured((0,))


def test_a_correlations_interval_takes_the_critic_as_its_unit():
    """Treating the 45 pairs as independent would cover the truth about half the time."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        loadings = rng.uniform(0.4, 1, 10)
        ours = claims.correlation(np.outer(loadings, loadings), range(10))
        covered += ours.low < 0.7**2 < ours.high
    assert covered >= 180


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([(1, 2), (3, 4)], "replicated"),
        ([(1, 2), (-1, 1)], "inconclusive"),
        ([(1, 2), (4, 6)], "inconclusive"),
        ([(1, 2), (None, None)], "inconclusive"),
        ([(0, 0)], "inconclusive"),
        ([], "inconclusive"),
        ([(1, 2), (-2, -1)], "contradicted"),
        ([(-1, 1), (6, 7)], "contradicted"),
    ],
)
def test_every_test_must_pass_and_one_failure_contradicts(intervals, verdict):
    tests = [claims.Test("", claims.Measured((9,), 0, *ends), above=0, below=5) for ends in intervals]
    assert claims.Claim("", tests).verdict == verdict


def leite_data(gap, own, other, q, signal, spread):
    """`q` and `signal` are mean correlations within eQ, across, and within DDPG."""

    def matrix(eq, across, ddpg):
        quirks = np.tile(around(0, spread / 200), 2)
        return np.kron([[eq, across], [across, ddpg]], np.ones((20, 20))) + np.add.outer(quirks, quirks)

    def taught(lead):  # only the assessment after one lifetime, 50 episodes, should count
        means = {
            "eq": [around(-500 + sign * lead, spread) for sign in (-1, 1, -1)],
            "ddpg": [around(-500, spread)] * 3,
        }
        return Taught([25, 50, 75], {group: np.array(rows) for group, rows in means.items()})

    return {
        "held_out": {"eq": around(-160 + gap, spread), "ddpg": around(-160, spread)},
        "critics": {"eq": list(range(20)), "ddpg": list(range(20, 40))},
        "matrices": {"q": matrix(*q), "signal": matrix(*signal)},
        "taught": {"5": taught(other), "20,10": taught(other), "400,300": taught(own)},
    }


AS_PUBLISHED = (-10, 80, -220, (0.07, -0.03, 0.76), (0.47, 0.45, 0.53))


@pytest.mark.parametrize(
    ("data", "verdict"),
    [
        ((*AS_PUBLISHED, 10), "replicated"),
        ((*AS_PUBLISHED, 1000), "inconclusive"),
        ((-300, -80, -220, (0.8, 0, 0.76), (0.47, 0.05, 0.53), 10), "contradicted"),
        ((300, 80, 220, (0.07, 0, 0.1), (0.9, 0.9, 0.9), 10), "contradicted"),
    ],
)
def test_each_of_leites_claims_can_go_each_way(data, verdict):
    assert verdicts(make_plan("leite", "paper"), **leite_data(*data)) == [verdict] * 4


@pytest.mark.parametrize(
    ("sign", "spread", "verdict"), [(1, 1, "replicated"), (1, 1e5, "inconclusive"), (-1, 1, "contradicted")]
)
def test_each_of_whitesons_claims_can_go_each_way(sign, spread, verdict):
    plan, rewards, held_out = make_plan("whiteson", "paper"), {}, {}
    for arm in plan.arms:
        name, task = neat.variant(arm.with_seed(0)), arm.settings["task"]
        rewards[arm.group] = [(value, value) for value in around(sign * neat.PUBLISHED[name][task], spread)]
        champion = neat.PUBLISHED_CHAMPIONS["softmax NEAT+Q"][task]
        held_out[arm.group] = around(champion if sign > 0 else 2 * champion, spread)
    assert verdicts(plan, rewards=rewards, held_out=held_out) == [verdict] * 6


@pytest.mark.parametrize(
    ("lost", "wanted"),
    [
        (None, ["replicated", "replicated"]),
        (("400,300", 1000), ["contradicted", "replicated"]),
        (("64", 50), ["replicated", "contradicted"]),
        (("5", 1000), ["replicated", "replicated"]),  # it is no row of Table 1
    ],
)
def test_one_lost_row_contradicts_a_generalist_claim(lost, wanted):
    def taught(actor, episodes=(50, 1000, 5000)):
        ours = [around(-210 if (actor, n) == lost else -190, 5) for n in episodes]
        return Taught(list(episodes), {"generalist": np.array(ours), "ddpg": np.array([around(-200, 5)] * 3)})

    plan = make_plan("generalist")
    assert (
        verdicts(plan, taught={actor: taught(actor) for actor in map(as_typed, plan.teach["actors"])})
        == wanted
    )


@pytest.mark.parametrize(("paper", "count"), [("leite", 4), ("whiteson", 6), ("generalist", 2)])
def test_no_runs_decide_nothing(paper, count):
    assert verdicts(make_plan(paper)) == ["inconclusive"] * count


@pytest.mark.parametrize(
    ("lead", "verdict"), [(30, "replicated"), (20, "inconclusive"), (10, "contradicted")]
)
def test_a_specs_own_claim(spec, lead, verdict):
    plan = make_plan(
        spec(text='methods = ["td3", "ddpg"]\n[[claims]]\nbetter = "td3"\nthan = "ddpg"\nby = 20')
    )
    assert verdicts(plan, held_out={"td3": around(lead, 5), "ddpg": around(0, 5)}) == [verdict]
