"""The way from any widget or screen to what they all share."""

from typing import TYPE_CHECKING, cast

from textual.dom import DOMNode

from tui.look import Look

if TYPE_CHECKING:
    from tui.app import Console


class Part:
    """A mixin for widgets and screens."""

    @property
    def console(self) -> "Console":
        return cast("Console", cast(DOMNode, self).app)

    @property
    def look(self) -> Look:
        return self.console.look

    def applies(self, action: str) -> bool:
        """Whether the key bar offers one of its actions just now."""
        return True
