"""Lists that become data frames."""

from typing import Any, TypeVar

from evoq.errors import Mistake

Item = TypeVar("Item", bound=dict[str, Any])


class Table(list[Item]):
    """A list of rows, which `pandas.DataFrame` takes as it is."""

    def to_frame(self) -> Any:
        """A `pandas.DataFrame`, with a column for each key of any row."""
        try:
            import pandas  # type: ignore[import-untyped]
        except ImportError:
            raise Mistake("a data frame needs pandas: pip install pandas") from None
        return pandas.DataFrame(self)
