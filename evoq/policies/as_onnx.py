"""A policy as an ONNX model, which runs without evoq."""

import json
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from evoq.policies.policy import ActorPolicy, GraphPolicy, Policy

OPSET = 17


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and give its output's name. An input is such a name, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values), f"constant{len(self.constants)}"))
        return self.constants[-1].name


def as_onnx(policy: Policy) -> bytes:
    """From float32 `observations` [n, observations] to float32 `actions` [n, actions], or int64 ones [n]."""
    node, task = _Builder(), policy.task
    x = node("Cast", "observations", to=TensorProto.DOUBLE)
    if isinstance(policy, ActorPolicy):
        _actor(node, policy, x)
        actions = helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["n", task.actions])
    else:
        _greedy(node, policy, x)
        actions = helper.make_tensor_value_info("actions", TensorProto.INT64, ["n"])
    node.nodes[-1].output[0] = actions.name
    observations = helper.make_tensor_value_info("observations", TensorProto.FLOAT, ["n", task.observations])
    graph = helper.make_graph(node.nodes, "policy", [observations], [actions], node.constants)
    model = helper.make_model_gen_version(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="evoq"
    )
    names = {"observations": task.observation_names, "actions": task.action_names}
    helper.set_model_props(
        model, {"task": task.name} | {key: json.dumps(each) for key, each in names.items()}
    )
    return model.SerializeToString()


def _actor(node: _Builder, policy: ActorPolicy, x: str) -> None:
    layers, low, high = policy.layout.split(policy.weights), policy.task.action_low, policy.task.action_high
    for n, (weights, bias) in enumerate(layers, 1):
        x = node("Tanh" if n == len(layers) else "Relu", node("Add", node("MatMul", x, weights), bias))
    actions = node("Add", node("Mul", x, np.subtract(high, low) / 2), np.add(low, high) / 2)
    node("Cast", actions, to=TensorProto.FLOAT)


def _greedy(node: _Builder, policy: GraphPolicy, observations: str) -> None:
    x, task = observations, policy.task
    if task.input_scale:  # rounded to float32, as in training
        x = node("Div", node("Sub", x, task.input_shift), task.input_scale)
        x = node("Cast", node("Cast", x, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)
    *hidden, (last, last_bias) = policy.graph.dense_layers()
    for weights, bias in hidden:
        x = node("Concat", x, node("Sigmoid", node("Add", node("MatMul", x, weights), bias)), axis=1)
    sign = np.sign(policy.value_scale)
    values = node("Add", node("MatMul", x, sign * last), sign * last_bias)
    if policy.is_masked:
        values = node("Where", node("Greater", observations, 0.0), values, -np.inf)
    node("Add", node("ArgMax", values, axis=1, keepdims=0), policy.first_action)
