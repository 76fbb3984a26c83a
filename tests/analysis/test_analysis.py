"""`evoq analyze` and `evoq.analyze`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import evoq
from evoq.analysis.groups import groups_of
from evoq.analysis.measures import MEASURES, pooled_states
from evoq.analysis.space import PENDULUM


def test_critics_follow_arguments_then_rows_and_controls_stay_out(cli, save, imported, weights):
    save("e")
    save("d", "ddpg")
    imported("rows", weights(2), "--group", "theirs")
    found = cli("analyze", "e", "rows", "d", "--json").json
    named = [(critic["name"], critic["group"]) for critic in found["critics"]]
    assert named == [("e", "eq"), ("rows[0]", "theirs"), ("rows[1]", "theirs"), ("d", "ddpg")]
    assert np.shape(found["q"]["matrix"]) == np.shape(found["signal"]["matrix"]) == (4, 4)
    assert [pairs["pairs"] for pairs in found["q"]["groups"]] == [0, 2, 1, 1, 2, 0]
    assert [pairs["pairs"] for pairs in found["q"]["controls"]] == [20, 40, 20, 190]
    assert evoq.analyze([evoq.load("e"), "runs/rows", "d"]).to_dict() == found


def test_every_measure_is_what_its_name_says(save):
    analysis = evoq.analyze([save("a"), save("b", hidden=(6, 9, 4))])
    grid, actions = PENDULUM.observe(*PENDULUM.states()), PENDULUM.action.points
    q, signal = np.stack([critic.evaluate(grid, actions) for critic in analysis.critics], axis=1)
    visited = np.concatenate([critic.visited for critic in analysis.critics])
    near_q, near_signal = np.stack([critic.evaluate(visited, actions) for critic in analysis.critics], axis=1)
    ties = np.isclose(q, q.max(axis=2, keepdims=True), rtol=0, atol=1e-10)
    pushes = signal[0] * signal[1]

    def r(maps, measure=stats.pearsonr):
        return measure(*maps.reshape(2, -1)).statistic

    expected = {
        "q": r(q),
        "signal": r(signal),
        "advantage": r(q - q.mean(axis=2, keepdims=True)),
        "greedy": r(ties @ actions / ties.sum(axis=2)),
        "sign": (pushes > 0).sum() / (pushes != 0).sum(),
        "q_spearman": r(q, stats.spearmanr),
        "signal_spearman": r(signal.round(9), stats.spearmanr),
        "q_visited": r(near_q),
        "signal_visited": r(near_signal),
    }
    assert {name: analysis.measures[name].matrix[0, 1] for name in MEASURES} == pytest.approx(
        expected, abs=1e-5
    )
    np.testing.assert_array_equal(pooled_states(analysis.critics), pooled_states(analysis.critics[::-1]))


@pytest.mark.parametrize("factor", [1e-30, 1e30, -1.0])
def test_similarity_ignores_scale_and_keeps_sign(save, weights, factor):
    scaled = (original := weights()[0]).copy()
    scaled[-11:] *= factor
    analysis = evoq.analyze([save("a", critic=original), save("b", critic=scaled)])
    assert [analysis.q.matrix[0, 1], analysis.signal.matrix[0, 1]] == pytest.approx(
        [np.sign(factor)] * 2, abs=1e-5
    )
    assert analysis.measures["sign"].matrix[0, 1] == (factor > 0)


def test_runs_group_by_what_differs_unless_labelled(cli, save):
    runs = [save("a", seed=1), save("b", checkpoint_seconds=1), save("c", actor=(8, 4)), save("d", "ddpg")]
    usual = ",".join(map(str, runs[0].config.actor))
    assert groups_of(runs) == [f"eq actor={usual}"] * 2 + ["eq actor=8,4", "ddpg"]
    assert groups_of(runs, {"[cd]": "mine"}) == ["eq", "eq", "mine", "mine"]
    far = save("e", generations=7, episodes=11, batch=8, replay=9)
    assert groups_of([far, runs[0]])[0] == "eq generations=7 ..."
    found = cli("analyze", "a", "d", "--group", "random=a", "--group", "γ=0.9=d", "--json").json
    assert [pairs["a"] for pairs in found["q"]["controls"]] == ["random", "γ=0.9", "random control"]
    cli("analyze", "a", "--group", "x=b").refused("'x' would be empty")
    cli("analyze", "a", "--group", "x").refused("LABEL=GLOB")


def test_runs_of_one_name_are_told_apart(save, tmp_path):
    run = save("a")
    copy = shutil.copytree(run.path, tmp_path / "elsewhere" / "a")
    assert [critic.name for critic in evoq.analyze([run, copy]).critics] == [str(run.path), str(copy)]


def test_one_run_is_stated(cli, save):
    save("a")
    result = cli("analyze", "a", "--json")
    assert result.json["q"]["matrix"] == [[1.0]]
    assert "only one critic" in result.err
    assert "nan" not in cli("analyze", "a").out.lower()


@pytest.mark.filterwarnings("error")
def test_a_constant_critic_is_stated_and_disturbs_no_other(cli, save, weights):
    constant, deaf = weights(2)
    constant[:80] = 0
    constant[280:290] = deaf[280:290] = 0  # the action's weights
    for name, critic in {"a": None, "b": None, "constant": constant, "deaf": deaf}.items():
        save(name, critic=critic)
    found, alone = evoq.analyze("*"), evoq.analyze(["a", "b"])
    json.dumps(found.to_dict(), allow_nan=False)
    assert (
        found["q"]["matrix"][2]
        == found["signal"]["matrix"][3]
        == found["advantage"]["matrix"][3]
        == [None] * 4
    )
    assert found.q.groups[0].pairs == 3
    assert found.signal.groups[0] == pytest.approx(alone.signal.groups[0], abs=1e-6)
    assert [note.rpartition(": ")[2] for note in found.notes] == ["constant.", "deaf."]
    assert "nan" not in cli("analyze", "constant", "deaf").out.lower()


def test_runs_without_a_critic_are_named_and_left_out(cli, save):
    save("a", status="stopped")
    save("graph", "neat", critic=False)
    save("young", curve=())
    result = cli("analyze", "*", "--json")
    assert [critic["name"] for critic in result.json["critics"]] == ["a"]
    assert all(words in result.err for words in ["a is stopped", "graph has no critic", "young has saved no"])
    cli("analyze", "graph").refused("graph has no critic")
    with pytest.raises(evoq.Mistake, match="give a run"):
        evoq.analyze([])


def test_what_cannot_be_compared_is_refused(cli, save, imported, weights):
    save("a")
    save("b", world="Other-v0")
    cli("analyze", "a", "b").refused("a learned pendulum", "b learned Other-v0")
    imported("many", weights(1000))
    cli("analyze", "many", "a").refused("1,001 critics")
    imported("vast", np.full_like(weights(hidden=[3] * 9), 3e38), "--critic", "3,3,3,3,3,3,3,3,3")
    cli("analyze", "a", "vast").refused("vast", "overflows")
    for n in range(41):
        save(f"sweep{n}", batch=n + 1)
    cli("analyze", "sweep*").refused("41 groups", "--group")


def test_analysis_loads_no_learner_and_no_plotting(save):
    save("a")
    script = (
        "import sys, evoq; assert 'numpy' not in sys.modules; evoq.analyze('a');"
        "assert not {'torch', 'numba', 'gymnasium', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
