"""What the views are given."""

import numpy as np
import pytest

import evoq
from evoq.analysis import neat as views
from evoq.errors import Mistake
from evoq.learning.discrete.reference import ReferenceNetwork
from evoq.tasks.mountain_car import MountainCar


def test_species_add_up_to_the_population_in_every_generation(tiny_graphs):
    run = evoq.run("neat", **tiny_graphs["neat"])
    history = views.species_history(run)
    assert history.generations.tolist() == [1, 2, 3, 4, 5, 6]
    assert history.sizes.sum(axis=0).tolist() == [12] * 6
    assert (history.sizes > 0).sum(axis=0).tolist() == [row["species"] for row in run.metrics] != [1] * 6
    assert np.nanmax(history.best, axis=0).tolist() == [row["best"] for row in run.metrics]


@pytest.mark.parametrize("rate", [0.0, 0.1])
def test_the_baldwin_curves_part_only_through_learning(tiny_graphs, rate):
    curve = views.baldwin(evoq.run("neatq", **tiny_graphs["neatq"], learning_rate=rate))
    assert curve.generations.tolist() == [1, 2, 3, 4, 5, 6]
    assert np.array_equal(curve.before, curve.after) == (rate == 0)


def test_q_learning_has_a_network_but_no_species_or_baldwin_curve(tiny_graphs):
    run = evoq.run("qlearning", **tiny_graphs["qlearning"])
    assert views.species_history(run).sizes.shape == (0, 0)
    assert len(views.baldwin(run).before) == 0
    nodes = views.drawing(views.network(run, snapshot=4), run.task).nodes
    assert [node.layer for node in nodes] == [0] * 21 + [2] * 3 + [1] * run.config.hidden


@pytest.mark.parametrize("mutations", [0, 3, 40])
def test_in_a_drawing_links_rise_and_no_nodes_coincide(tangled, mutations):
    graph = tangled(20, 3, mutations, 1)
    nodes, links = views.drawing(graph, MountainCar.info)
    assert [link.weight for link in links] == graph.weights[graph.enabled].tolist()
    assert all(nodes[link.source].y < nodes[link.target].y for link in links)
    assert len({(node.x, node.y) for node in nodes}) == len(nodes) == 24 + len(graph.hidden)
    assert all(0 <= node.x <= 1 and 0 <= node.y <= 1 for node in nodes)
    assert [node.name for node in nodes if node.kind == "output"] == ["left", "coast", "right"]


@pytest.mark.parametrize(("name", "scale"), [("neat", 1.0), ("neatq", -100.0)])
def test_the_cars_map_shows_what_the_champion_does_at_each_label(tiny_graphs, name, scale):
    run = evoq.run(name, **tiny_graphs[name])
    shown, network = views.value_map(run), ReferenceNetwork(views.network(run))
    for row, column in np.ndindex(10, 10):
        episodes = MountainCar().reset(np.array([[shown.columns[column], shown.rows[row]]], float))
        action, output = network.best(episodes.observations[0], episodes.action_mask[0], scale)
        assert (shown.policy[row, column], shown.values[row, column]) == pytest.approx(
            (action, scale * output)
        )


def test_the_schedulers_map_has_a_cell_for_each_action(tiny_graphs):
    run = evoq.run("neatq", task="job-scheduling", **tiny_graphs["neatq"])
    shown, offered = views.value_map(run), run.champion["allowed"].any(axis=0).reshape(4, 4)
    assert np.array_equal(np.isfinite(shown.values), offered)
    assert ((shown.values[offered] >= -1000) & (shown.values[offered] <= 0)).all()
    assert shown.policy.sum(axis=1) == pytest.approx([0.25] * 4, abs=0.05)  # every job is served in the end


def test_a_run_is_set_beside_the_papers_figure_for_its_variant(tiny_graphs):
    run = evoq.run("neatq", **tiny_graphs["neatq"], selection="offline", inheritance="lamarckian")
    final, champion = views.beside_published(run)
    assert final[1:] == (run.metrics[-1]["return_mean"], -77)
    assert champion[1:] == (run.state().champion.held_out, None)


def test_the_baselines_rank_as_in_the_paper_and_lie_near_it():
    found = views.baselines("job-scheduling", 4)
    assert sorted(found, key=lambda one: one.mean) == sorted(found, key=lambda one: one.published)
    assert [one.mean for one in found] == pytest.approx([one.published for one in found], rel=0.1)
    assert views.baselines("mountain-car") == ()


def test_another_methods_run_has_no_such_views(tiny_graphs):
    run = evoq.run("qlearning", **tiny_graphs["qlearning"])
    run.manifest["method"] = "eq"
    with pytest.raises(Mistake, match="a run of eq"):
        views.value_map(run)
