"""Our figures against those of the eQ authors' own code."""

import json

import numpy as np
import pytest

import evoq
from evoq.analysis.critics import critics_of
from evoq.analysis.maps import picture


def test_maps_match_at_every_sampled_point(vectors, imported):
    imported("theirs", np.load(vectors / "critics.npy"))
    points = np.load(vectors / "map_points.npz")
    for n, critic in enumerate(critics_of(evoq.load("theirs"))):
        omega, theta, action = points["index"][n].T
        for kind, key in [("q", "q"), ("signal", "dq_da")]:
            whole = np.array([picture(critic, kind, float(w)).values for w in points["omega_axis"]])
            # Their θ runs from π down.
            np.testing.assert_allclose(whole[omega, action, 199 - theta], points[key][n], rtol=0, atol=1e-4)


def test_correlations_match(vectors, imported, cli):
    critics = np.load(vectors / "critics.npy")
    imported("first", critics[:6], "--group", "one")
    imported("second", critics[6:], "--group", "two")
    ours, theirs = (
        cli("analyze", "first", "second", "--json").json,
        (vectors / "correlations.json").read_text(),
    )
    for measure, key in [("q", "q"), ("signal", "dq_da")]:
        expected = json.loads(theirs)[key]
        np.testing.assert_allclose(ours[measure]["matrix"], expected["matrix"], rtol=0, atol=1e-4)
        for found, name in zip(ours[measure]["groups"], ["group_one", "cross", "group_two"], strict=True):
            assert {key: found[key] for key in expected[name]} == pytest.approx(expected[name], abs=1e-4)
