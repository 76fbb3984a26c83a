"""What all methods' settings share. One name means one thing everywhere, so shared fields are typed here."""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)

LARGEST = 10**9


def _widths(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip("[]() ").replace(",", " ").split()
    return [value] if isinstance(value, int) else value


def _architectures(value: Any) -> Any:
    """`20,10` and `[20,10]` are each one architecture, not two."""
    nested = isinstance(value, list | tuple) and not any(isinstance(entry, int) for entry in value)
    return value if nested else [value]


Count = Annotated[int, Field(ge=1, le=LARGEST)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e30)]
Widths = Annotated[tuple[Count, ...], BeforeValidator(_widths), Field(min_length=1, max_length=16)]
Architectures = Annotated[
    tuple[Widths, ...],
    BeforeValidator(_architectures),
    AfterValidator(lambda actors: tuple(dict.fromkeys(actors))),
    Field(max_length=16),
]

Population = Annotated[Count, Field(description="Members trained side by side.")]
Generations = Annotated[Count, Field(description="Rounds of selection.")]
Episodes = Annotated[Count, Field(description="Episodes in a member's lifetime.")]
Discount = Annotated[Fraction, Field(description="γ: what a reward is worth for each step of delay.")]
TaskName = Annotated[
    str,
    Field(
        min_length=1,
        description="A built-in task such as pendulum(g=15), your own as module:Name, or a Gymnasium id.",
    ),
]


class Checked(BaseModel):
    """Values that users type: frozen, finite, and with no unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers and arrays
        entries = value if isinstance(value, list | tuple) else [value]
        wanted = cls.model_fields[str(info.field_name)].annotation
        if wanted is not bool and any(isinstance(entry, bool) for entry in entries):
            raise ValueError("it is not a true-or-false setting")
        return value


@dataclass(frozen=True)
class _Preset:
    """Equal settings are equal whichever preset they began from."""

    name: str | None = field(default=None, compare=False)


class Settings(Checked):
    """A field's default is what a saved run takes if it has no value for it, so defaults never change.

    To change what new runs do, change a preset.
    """

    model_config = ConfigDict(extra="allow")  # for a strategy's own settings; `validate` refuses any other

    presets: ClassVar[dict[str, dict[str, Any]]]
    """Changes from the defaults, by name. "quick" is used when none is named."""
    by_task: ClassVar[dict[str, dict[str, dict[str, Any]]]] = {}
    """Further changes, by preset and then by "gymnasium", "compiled" or a built-in task's name."""
    unit: ClassVar[str]
    """What progress is counted in. The setting of that name, in the plural, is the run's length."""

    method: str = Field(description="The method that these settings are for.")
    task: TaskName = "pendulum"
    seed: int = Field(default=0, ge=0, lt=2**63, description="Decides every random draw of the run.")
    scaling: bool = Field(
        default=False,
        description="Scale a Gymnasium task's observations and rewards. Unless set, it suits the task.",
    )
    checkpoint_seconds: Amount = Field(
        default=30.0, description="Time between saves; 0 saves at every chance."
    )

    _preset: _Preset = _Preset()

    @property
    def preset_name(self) -> str | None:
        """The preset that these were resolved from, if that is known."""
        return self._preset.name

    def from_preset(self, name: str) -> Self:
        copy = self.model_copy()
        copy._preset = _Preset(name)
        return copy

    @property
    def implementation(self) -> str:
        """The `Method` that trains with these settings, as module:Class. Empty if nothing is trained."""
        return ""

    @property
    def total(self) -> int:
        """The run's length, in units."""
        return int(self[f"{self.unit}s"])

    def __getitem__(self, name: str) -> Any:
        """A setting as JSON has it, so that `run.config["actor"]` equals what `--json` prints."""
        return self.model_dump(mode="json", include={name})[name]
