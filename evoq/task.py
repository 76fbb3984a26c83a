"""A task as its author writes it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evoq.scene import Shape

Numbers = Sequence[Any]


class Task:
    """Subclass it, and compute with `evoq.xp`. The one text runs in NumPy, Numba, Triton and Gymnasium.

    Each function gets `p`, which has the parameters as attributes. A state is a tuple of numbers.
    """

    observations: ClassVar[Mapping[str, tuple[float, float]]]
    """Each observation's name and usual bounds. Finite bounds scale the networks' inputs to [-1, 1]."""
    actions: ClassVar[Mapping[str, tuple[float, float]] | tuple[str, ...]]
    """Each continuous action's name and bounds, or the names of the discrete actions."""
    parameters: ClassVar[Mapping[str, float]] = {}
    """Each parameter's name and usual value."""
    horizon: ClassVar[int]
    """The step at which an episode is truncated."""
    uniforms: ClassVar[int] = 0
    """How many numbers in [0, 1) choose an initial state."""
    noises: ClassVar[int] = 0
    """How many standard normal numbers each step gets, as `p.noise`."""
    render_fps: ClassVar[float] = 20
    """How many steps a second `evoq play` shows."""

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        """The initial state."""
        raise NotImplementedError

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        """The next state, the reward, and whether the episode has terminated.

        The action is in the task's own units. A discrete one is its index, in `action[0]`.
        """
        raise NotImplementedError

    @staticmethod
    def observe(state: Numbers, p: Any) -> Numbers:
        """What the networks see. Unless it is overridden, that is the state."""
        return state

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> Sequence[Shape]:
        """A picture for `evoq play`, as shapes from `evoq.scene`. It is plain Python, and may branch."""
        return ()
