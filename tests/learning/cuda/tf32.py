"""TF32 on the CPU, at its worst: both operands lose their last 13 bits, unrounded."""

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from evoq.learning.cuda.stages import is_wide
from evoq.learning.reference.learner import ReferenceLearner


def truncate(array):
    return (np.ascontiguousarray(array).view(np.int32) & ~0x1FFF).view(np.float32)


def product(a, b):
    return torch.from_numpy(truncate(a.detach().numpy()) @ truncate(b.detach().numpy()))


class Product(torch.autograd.Function):
    @staticmethod
    def forward(context, x, w):
        context.save_for_backward(x, w)
        return product(x, w)

    @staticmethod
    def backward(context, grad):
        x, w = context.saved_tensors
        return product(grad, w.mT), product(x.mT, grad)


class WideProducts(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        if function.__name__ in ("matmul", "__matmul__") and is_wide(*arguments[1].shape[-2:]):
            return Product.apply(*arguments)
        return function(*arguments, **(options or {}))


class RoundingLearner(ReferenceLearner):
    """The reference with a GPU's rounding: far faster than the interpreter, for trying many seeds."""

    def __init__(self, spec):
        super().__init__(spec)
        self.recorded_actions = []

    def act(self, observations):
        with WideProducts():
            actions = super().act(observations)
        self.recorded_actions.append((actions, np.ones(actions.shape[:2], bool)))
        return actions

    def learn(self, *arguments):
        with WideProducts():
            super().learn(*arguments)
