"""The terminal's bytes as text. Textual's own decoder ends the console at a byte that is not UTF-8."""

import re
from encodings.utf_8 import IncrementalDecoder
from typing import Any

from textual.drivers import linux_driver

_X10_MOUSE_REPORT = re.compile(rb"\x1b\[M...", re.DOTALL)
"""Terminals send these when they forget the newer mode, as after tmux reattaches. The three bytes are raw."""


class TerminalDecoder(IncrementalDecoder):
    def __init__(self) -> None:
        super().__init__(errors="replace")

    def decode(self, input: Any, final: bool = False) -> str:
        return super().decode(_X10_MOUSE_REPORT.sub(b"", input), final)


def tolerate_any_bytes() -> None:
    """Textual has no setting for its decoder, so the name that it looks one up by is replaced."""
    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: TerminalDecoder
