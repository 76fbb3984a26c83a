"""How the console looks on each kind of terminal.

Widgets name ANSI colours. With 256 colours or more these become `PALETTE`, whose entries all lie in
the 256-colour cube and so look the same over SSH. With fewer, the terminal's own colours show.
"""

from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from rich.terminal_theme import TerminalTheme
from rich.text import Text
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

from evoq.analysis.heatmap import TerminalCaps
from evoq.config.words import printable

_HUES = [(255, 95, 95), (135, 215, 135), (255, 175, 95), (135, 135, 255), (215, 135, 215), (95, 215, 255)]
PALETTE = TerminalTheme(
    (18, 18, 18),
    (218, 218, 218),
    [(18, 18, 18), *_HUES, (218, 218, 218)],
    [(138, 138, 138), *_HUES, (255, 255, 255)],
)

DARK = Theme(
    name="evoq",
    primary="#5fd7ff",
    accent="#5fd7ff",
    warning="#ffaf5f",
    error="#ff5f5f",
    success="#87d787",
    foreground="#dadada",
    background="#121212",
    surface="#262626",
    panel="#262626",
    variables={
        "border": "#5fd7ff",
        "border-blurred": "#4e4e4e",
        "foreground-muted": "#8a8a8a",
        "block-cursor-foreground": "#ffffff",
        "block-cursor-background": "#005f87",
        "block-cursor-blurred-background": "#303030",
        "scrollbar": "#626262",
        "scrollbar-background": "#121212",
    },
)
PLAIN = replace(
    BUILTIN_THEMES["ansi-dark"],
    name="evoq-plain",
    primary="ansi_cyan",
    accent="ansi_cyan",
    variables=BUILTIN_THEMES["ansi-dark"].variables
    | {
        "border": "ansi_cyan",
        "border-blurred": "ansi_bright_black",
        "foreground-muted": "ansi_default",
        "block-cursor-foreground": "ansi_default",
        "block-cursor-background": "ansi_default",
        "block-cursor-text-style": "reverse",
        "block-cursor-blurred-text-style": "underline",
    },
)

MUTED = "bright_black"
STATUS_STYLES = {
    "running": "bold cyan",
    "queued": "blue",
    "finished": "green",
    "stopped": "yellow",
    "crashed": "bold red",
    "failed": "bold red",
}

_SPELLED = str.maketrans(
    {"θ": "theta", "ω": "omega", "σ": "sigma", "γ": "gamma", "τ": "tau", "π": "pi", "λ": "lambda"}
    | {"α": "alpha", "ε": "epsilon", "δ": "delta", "ρ": "rho", "±": "+-", "…": "...", "∂": "d"}
    | {"←": "Left", "→": "Right", "↑": "Up", "↓": "Down"}
)
_DRAWN = {
    "-": "─·–−╌",
    "=": "━",
    "|": "│┤┃▌▐▏▎▊",
    "+": "╭╮╰╯┌┐└┘┏┓┗┛├┬┴┼",
    "#": "█▀▄▁▂▃▅▆▇",
    "*": "●•",
    ":": "░",
    "^": "▲",
    "v": "▼",
    ">": "›▸",
    "<": "‹",
    "~": "…",
    "x": "×",
}
_STAND_INS = {glyph: plain for plain, glyphs in _DRAWN.items() for glyph in glyphs}


CAPS: ContextVar[TerminalCaps] = ContextVar("CAPS")
"""What the terminal can show. The app sets it, and its widgets and threads inherit it."""


def spell(text: object) -> str:
    """One safe line, with symbols written out if the terminal cannot show them."""
    return printable(text).translate(_SPELLED) if CAPS.get().ascii_only else printable(text)


def plain(text: object, style: str = "") -> Text:
    """The same line for a widget, which reads no markup in it."""
    return Text.assemble((spell(text), style))


@lru_cache(4096)
def _to_ascii(text: str) -> str:
    return "".join(c if c.isascii() else _STAND_INS.get(c, "?" * cell_len(c)) for c in text)


class AsciiOnly(LineFilter):
    """The last step before the terminal: whatever is not ASCII gives way to ASCII of the same width."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [s if s.text.isascii() else Segment(_to_ascii(s.text), s.style) for s in segments]
