"""Names for the array types that cross module boundaries, and groups of named arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Arrays = dict[str, Array]


def within(group: str, arrays: Arrays) -> Arrays:
    """The same arrays, named `group.name`, so that several groups can share one file."""
    return {f"{group}.{name}": array for name, array in arrays.items()}


def group_of(group: str, arrays: Arrays) -> Arrays:
    """The inverse of `within`."""
    prefix = f"{group}."
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
