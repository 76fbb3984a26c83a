"""The pieces of a step, as constants that the kernel is compiled for.

A stage reads and writes a *sheet* of activations, [features, columns], and names a place on it by its
first feature. Triton keys its cache on these objects' `repr`, so they hold plain values only.
"""

from dataclasses import dataclass
from typing import ClassVar

# A stage runs for the members that have reached its gate on this step.
ALWAYS, ACTIVE, LEARNING, ACTOR_DUE = range(4)

ACTING_COLUMNS = 16
"""The state being acted in rides beside the batch, in the first column of the narrowest possible block."""

WINDOW = 100
"""The most steps whose draws are on the device at once."""


def blocks(size: int, block: int) -> int:
    return -(-size // block)


@dataclass(frozen=True)
class Sheet:
    """A column for each of `batch` rows, padded to whole blocks, and then `extra` columns."""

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
    """Tiles loaded ahead of their use. Only for a loop with no store and no barrier in it."""


@dataclass(frozen=True)
class Adam:
    """A network's optimiser. Slots lie `slot` apart; it takes a step on every `period`-th update."""

    slot: int
    rate: int
    period: int
    tau: float | None


@dataclass(frozen=True)
class Stage:
    """Its `parts` write to different addresses, and none reads what another writes."""

    kind: ClassVar[str]
    gate: int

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
    """From the loss's slope at the outputs, its slope at the inputs (`result`), an update, or both."""

    kind = "backward"
    layer: Dense
    tile: Tile
    slope: int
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
class Recall(Stage):
    """The first `count` numbers of each picked replay row go to the sheet's first features."""

    kind = "recall"
    count: int


@dataclass(frozen=True)
class Smooth(Stage):
    kind = "smooth"
    actions: int
    count: int


@dataclass(frozen=True)
class Surprise(Stage):
    """The slope of a critic's squared Bellman error. Without a twin, the two futures are one."""

    kind = "surprise"
    reward: int
    quality: int
    future: int
    twin_future: int
    result: int
    discount: float


@dataclass(frozen=True)
class World:
    """Episodes in float64, [states + 2, episodes]: the state, the return so far, and 1 once it has terminated.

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
class Observe(Stage):
    """Observations go to the sheet's first features from `column` on, and in training to the replay."""

    kind = "observe"
    world: World
    column: int
    training: bool


@dataclass(frozen=True)
class Act(Stage):
    """A step of the task. In training the action is noisy, and `transition` completes the replay row."""

    kind = "act"
    world: World
    column: int
    actions: int
    training: bool
    transition: bool = False
    time_limit_terminal: bool = False


@dataclass(frozen=True)
class Launch:
    """Stages that one launch runs in order. With several `programs` a sheet, there is one stage."""

    stages: tuple[Stage, ...]
    programs: int
    sheet: Sheet
    networks: int
    world: int
    row: int
    actions: int
    delay: int

    @property
    def length(self) -> int:
        return len(self.stages)

    @property
    def options(self) -> dict[str, int | None]:
        """Triton's options. Only a spread stage, with the launch to itself, follows its tile's."""
        stage = self.stages[0]
        tile = stage.tile if isinstance(stage, Forward | Backward) and stage.spread else Tile(0, 0)
        return {
            "num_warps": tile.warps,
            "num_stages": 1 + tile.prefetch,
            "maxnreg": tile.registers,
            "enable_fp_fusion": True,
        }


def is_wide(inputs: int, outputs: int) -> bool:
    """Whether a layer is worth a grid of programs and the tensor cores."""
    return inputs * outputs > 4096 and min(inputs, outputs) >= 32
