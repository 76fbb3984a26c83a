"""Policies as ONNX and torch.export programs, and metrics for TensorBoard."""

import io
import struct
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from tensorboardX.proto.event_pb2 import Event

import evoq
from benchmarks.measure import peer
from evoq.networks.graph import Graph
from evoq.policies.as_onnx import as_onnx
from evoq.policies.as_torch import as_program
from evoq.policies.policy import GraphPolicy
from evoq.tasks.catalogue import open_task


def loaded(onnx_bytes, program_bytes):
    """Both exports, as functions of an array."""
    onnx.checker.check_model(onnx_bytes, full_check=True)
    assert str(Path(evoq.__file__).parent).encode() not in program_bytes
    session, module = (
        onnxruntime.InferenceSession(onnx_bytes),
        torch.export.load(io.BytesIO(program_bytes)).module(),
    )
    return lambda x: session.run(None, {"observations": x})[0], lambda x: module(torch.tensor(x)).numpy()


@pytest.mark.parametrize(
    ("name", "changes", "at"),
    [
        ("td3", {"task": "lander"}, 3),
        ("teach", {}, None),
        ("neatq", {}, 2),
        ("neat", {"task": "cartpole"}, None),
    ],
)
def test_exports_act_as_the_run_does(cli, tiny, name, changes, at):
    run = tiny(name, "a", **changes)
    for file in ("a.onnx", "a.pt2"):
        assert cli("export", "a", "--actor", file, *(["--at", at] if at else [])).status == 0
    seen = run.task.unscaled(run.champion["visited"]) if run.task.n_actions else run.champion["visited"]
    for export in loaded(Path("a.onnx").read_bytes(), Path("a.pt2").read_bytes()):
        for batch in (seen[:1], seen):
            np.testing.assert_allclose(export(batch), run.act(batch, at), rtol=0, atol=1e-6, strict=True)


def test_a_deep_graph_is_exported_whole():
    """Links skip layers, some are disabled, and outputs feed other units."""
    rng, order = np.random.default_rng(0), [*range(7), 12, 8, 30, 11, 7, 20, 9]
    links = [(source, target) for n, target in enumerate(order[7:], 7) for source in order[:n]]
    count = len(links)
    graph = Graph(
        6, 3, np.arange(count), *np.transpose(links), rng.normal(0, 2, count), rng.random(count) < 0.7
    )
    info = replace(open_task("acrobot").info, input_shift=(1.0, -2.0, 0.0, 0.5, 3.0, 0.0))
    policy, seen = GraphPolicy(info, graph, -5.0), rng.normal(0, 3, (2000, 6)).astype(np.float32)
    assert set(policy.act(seen)) == {0, 1, 2}
    for export in loaded(as_onnx(policy), as_program(policy)):
        np.testing.assert_array_equal(export(seen), policy.act(seen))


@pytest.mark.parametrize(
    ("name", "task", "twin"), [("td3", "pendulum", "Pendulum-v1"), ("neat", "cartpole", "CartPole-v1")]
)
def test_onnxruntime_alone_scores_as_evoq_said(cli, tiny, name, task, twin):
    run = tiny(name, "a", task=task)
    cli("export", "a", "--actor", "a.onnx")
    alone = peer("onnx_peer.py", "a.onnx", twin, 5, "steps.npz")["mean"]
    assert alone == pytest.approx(evoq.evaluate(run, twin, 5)["mean"], rel=1e-5)
    with np.load("steps.npz") as steps:
        np.testing.assert_allclose(steps["actions"], run.act(steps["observations"]), rtol=0, atol=1e-5)


def scalars(folder):
    """Each tag's steps and values. A record is a length, a checksum, an event and a checksum."""
    (path,), found = Path(folder).glob("*tfevents*evoq*"), {}
    content = path.read_bytes()
    while content:
        (length,) = struct.unpack_from("<Q", content)
        event, content = Event.FromString(content[12 : 12 + length]), content[16 + length :]
        for value in event.summary.value:
            found.setdefault(value.tag, []).append((event.step, value.simple_value))
    return found


def test_tensorboard_gets_every_row_and_harms_no_file(cli, tiny, contents):
    run, other = tiny("eq", "a", generations=3, episodes=2), tiny("ddpg", "b", episodes=4)
    Path("logs").mkdir()
    Path("logs/notes.txt").write_text("mine")
    for name in ("a", "b", "a", "b"):
        assert cli("export", name, "--tensorboard", "logs").status == 0
    assert len(contents("logs")) == 3
    assert contents("logs")["notes.txt"] == b"mine"
    found = scalars("logs")
    assert found["best"] == [(row["generation"], np.float32(row["best"])) for row in run.metrics]
    assert found["lifetime/return"] == [
        (n, np.float32(row["return"])) for n, row in enumerate(run.rows("lifetime"), 1)
    ]
    assert [step for step, _ in scalars("logs/b")["best"]] == [
        row["episode"] for row in other.metrics if "best" in row
    ]
    cli("export", "a", "--tensorboard", "logs/notes.txt").refused("a file is in the way")
    cli("export", "a", "--tensorboard", "runs/a/metrics").refused("belongs to a run")


def test_bad_exports_are_refused_in_one_line(cli, tiny, monkeypatch):
    tiny("neat", "a", generations=1)
    cli("export", "a", "--actor", "a.npy").refused(".onnx or .pt2")
    cli("export", "a", "--actor", "a.onnx", "--at", 5).refused("nearest is 1")
    cli("export", "a", "--metrics", "a.csv", "--at", 1).refused("--at")
    cli("export", "a", "--actor", "absent/a.onnx").refused("does not exist")
    for package, ours in {
        "onnx": "policies.as_onnx",
        "tensorboardX.record_writer": "store.tensorboard",
    }.items():
        monkeypatch.setitem(sys.modules, package, None)
        monkeypatch.delitem(sys.modules, f"evoq.{ours}", raising=False)
    cli("export", "a", "--actor", "a.onnx").refused("pip install 'evoq[onnx]'")
    cli("export", "a", "--tensorboard", "logs").refused("pip install 'evoq[tensorboard]'")
    assert [path.name for path in Path().iterdir()] == ["runs"]
