"""status.json. It only reports, so an entry that is missing or damaged takes its default."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import PydanticUseDefault


class _Lenient(BaseModel):
    model_config = ConfigDict(strict=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticUseDefault from None


class Completion(_Lenient):
    """`fraction` is the part of the next unit that is done."""

    done: int = 0
    total: int = 0
    unit: str = "step"
    fraction: float = 0.0
    seconds_left: float | None = None

    def __str__(self) -> str:
        return f"{self.unit} {self.done} of {self.total}"


class Scores(_Lenient):
    fitness: float | None = None
    held_out: float | None = None


class Seconds(_Lenient):
    compile: float = 0.0
    train: float = 0.0


class SlurmJob(BaseModel):
    """A place in a job array, whose `name` is unique although its id may be used again.

    `stalls` counts the time limits in a row that came before any progress was saved. By `inode` the job
    finds a run that has been renamed.
    """

    name: str
    place: int
    folder: str
    stalls: int = 0
    inode: str | None = None


class Status(_Lenient):
    status: str = "crashed"
    error: str | None = None
    failed_in_code: bool = False
    reason: str | None = None
    backend: str | None = None
    device: str | None = None
    progress: Completion = Field(default_factory=Completion)
    champion: Scores = Field(default_factory=Scores)
    best: float | None = None
    updates: int = 0
    task_steps: int | None = None
    seconds: Seconds = Field(default_factory=Seconds)
    attempt: int = 0
    host: str = ""
    pid: int = 0
    heartbeat: float = 0.0
    job: SlurmJob | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("finished", "failed")
