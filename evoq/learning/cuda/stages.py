"""The pieces of a step, as constants that the kernel is compiled for.

A stage reads and writes an array of activations [features, columns], and refers to a part of it by its
first feature. Triton keys its cache on these objects' `repr`, so they hold plain values only.
"""

from dataclasses import dataclass
from typing import ClassVar

# A stage runs for the members that have reached its phase in this step.
ALWAYS, ACTIVE, LEARNING, ACTOR_DUE = range(4)

WINDOW = 100
"""The most steps that are queued at once. A step's number within its window is its tick."""

RETURN, ENDED = -2, -1
"""The last two rows of an `EnvState`."""


def blocks(size: int, block: int) -> int:
    return -(-size // block)


@dataclass(frozen=True)
class Activations:
    """The array has a column for each of `batch` rows, padded to whole blocks, and then `extra` columns."""

    features: int
    batch: int
    block: int
    extra: int = 0

    @property
    def span(self) -> int:
        return blocks(self.batch, self.block) * self.block

    @property
    def pitch(self) -> int:
        return self.span + self.extra


@dataclass(frozen=True)
class Dense:
    """A matrix [inputs + 1, outputs] at `weights` in a member's networks, and where its inputs are.

    The last `joined` inputs are actions, at `actions`; the others are at `source`. If `first` is given,
    they are that layer's outputs instead, recomputed at each use so that they never reach memory.
    """

    weights: int
    inputs: int
    outputs: int
    source: int
    joined: int = 0
    actions: int = 0
    first: "Dense | None" = None


@dataclass(frozen=True)
class Tile:
    """How much of a matrix a program holds at once, and the precision of products with it."""

    inputs: int
    outputs: int
    precision: str = "ieee"
    warps: int = 4
    registers: int | None = None
    prefetch: int = 0
    """How many tiles are loaded ahead of their use. The loop must have no store and no barrier."""


@dataclass(frozen=True)
class Adam:
    """A network's optimiser. Its slots lie `slot` apart, and it takes a step on every `period`-th update."""

    slot: int
    rate: int
    period: int
    tau: float | None


@dataclass(frozen=True)
class Stage:
    """A stage's `parts` write to different addresses, and none reads what another writes."""

    kind: ClassVar[str]
    phase: int

    @property
    def parts(self) -> int:
        return 1

    @property
    def spread(self) -> bool:
        """Whether each part deserves a program of its own."""
        return False


@dataclass(frozen=True)
class Forward(Stage):
    kind = "forward"
    layer: Dense
    tile: Tile
    result: int
    activation: str
    row_blocks: int
    acting: bool

    @property
    def strips(self) -> int:
        return blocks(self.layer.outputs, self.tile.outputs)

    @property
    def parts(self) -> int:
        return self.strips * self.row_blocks

    @property
    def spread(self) -> bool:
        return self.strips > 2 or is_wide(self.layer.inputs, self.layer.outputs)


@dataclass(frozen=True)
class Backward(Stage):
    """From the loss's gradient at the outputs, it gives that at the inputs (`result`), an update or both."""

    kind = "backward"
    layer: Dense
    tile: Tile
    grad: int
    result: int | None
    adam: Adam | None
    first_input: int = 0

    @property
    def parts(self) -> int:
        return blocks(self.layer.inputs + 1 - self.first_input, self.tile.inputs)

    @property
    def spread(self) -> bool:
        return self.parts > 2 or is_wide(self.layer.inputs, self.layer.outputs)


@dataclass(frozen=True)
class SampleBatch(Stage):
    """The first `count` numbers of each sampled row of the replay buffer go to the first features."""

    kind = "sample_batch"
    count: int


@dataclass(frozen=True)
class SmoothTarget(Stage):
    kind = "smooth_target"
    actions: int
    count: int


@dataclass(frozen=True)
class TDError(Stage):
    """It gives the gradient of a critic's squared TD error. Without a twin, the two next Qs are the same."""

    kind = "td_error"
    reward: int
    q_value: int
    next_q: int
    twin_next_q: int
    result: int
    discount: float


@dataclass(frozen=True)
class EnvState:
    """A float64 array [states + 2, episodes] holds the state, the return so far, and 1 at termination.

    In evaluation, that 1 grows by 1 with each later step, which shows how long the episode was.
    The state's last numbers are its `parameters`, which no step changes.
    """

    states: int
    parameters: int
    observations: int
    actions: int
    episodes: int
    terminates: bool

    @property
    def rows(self) -> int:
        return self.states + 2


@dataclass(frozen=True)
class EnvStage(Stage):
    """It works on the task's episodes, whose activations begin at `column`."""

    env: EnvState
    column: int
    training: bool


@dataclass(frozen=True)
class Observe(EnvStage):
    """Observations go to the first features, and in training to the replay buffer."""

    kind = "observe"


@dataclass(frozen=True)
class EnvStep(EnvStage):
    """It steps the task. In training the action is noisy, and `transition` completes the replay row."""

    kind = "env_step"
    actions: int
    transition: bool = False
    time_limit_terminal: bool = False


@dataclass(frozen=True)
class Launch:
    """A launch runs its stages in order. If a group has several `programs`, there is only one stage."""

    stages: tuple[Stage, ...]
    programs: int
    layout: Activations
    networks: int
    env: int
    row: int
    actions: int
    delay: int

    @property
    def length(self) -> int:
        return len(self.stages)

    @property
    def options(self) -> dict[str, int | None]:
        """Choose Triton's options. Only a spread stage, which has the launch to itself, uses its tile's."""
        stage = self.stages[0]
        tile = stage.tile if isinstance(stage, Forward | Backward) and stage.spread else Tile(0, 0)
        if isinstance(stage, Observe) and not stage.training and self.length > 1:
            tile = Tile(0, 0, registers=255)  # Left to choose a limit here, the assembler spills.
        return {
            "num_warps": tile.warps,
            "num_stages": 1 + tile.prefetch,
            "maxnreg": tile.registers,
            "enable_fp_fusion": True,
        }


def is_wide(inputs: int, outputs: int) -> bool:
    """Whether a layer is worth a grid of programs and the tensor cores."""
    return inputs * outputs > 4096 and min(inputs, outputs) >= 32
