"""Charts, heatmaps and tables lose nothing on the way to the screen."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from evoq.analysis.heatmap import half_blocks, shorten
from evoq.analysis.palette import Scale, palette
from tui.widgets.chart import Plot, Series, extremes
from tui.widgets.figure import Axis
from tui.widgets.heatmap import Grid

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
amounts = st.floats(-1e30, 1e30)


@pytest.mark.parametrize("sign", [1, -1])
async def test_one_spike_in_a_million_is_drawn(console, study, sign):
    y = np.zeros(1_000_000)
    y[654_321] = sign
    async with console() as user:
        chart = user.page.view.charts[0]
        chart.show(Plot("spike", "step", [Series("y", np.arange(1e6), y)]))
        lines = ["".join(segment.text for segment in line) for line in chart.draw(63, 12)][:-1]
    far = lines[0 if sign > 0 else -1]
    (column,) = [n for n, glyph in enumerate(far) if "⠁" <= glyph <= "⣿"]
    start = far.index("┤") + 1
    assert column - start == int(0.654321 * (63 - start))


@quick
@given(st.lists(amounts, min_size=1, max_size=200), st.integers(1, 50))
def test_thinning_keeps_every_extreme(values, count):
    columns = np.linspace(0, count, len(values))
    low, high = extremes(columns, np.array(values), count)
    owners = columns.astype(int).clip(0, count - 1)
    assert (low[owners] <= values).all() and (high[owners] >= values).all()


@quick
@given(amounts, amounts, st.integers(1, 200))
def test_ticks_lie_on_the_axis(a, b, cells):
    assert set(Axis(min(a, b), max(a, b)).ticks(cells, 3)) <= set(range(cells))


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40))
def test_merged_half_blocks_show_the_same_colours(cells):
    inks, shown = tuple(f"color({n})" for n in range(4)), []
    for text, style, _ in half_blocks(*map(list, zip(*cells, strict=True)), inks):
        back, front = style.bgcolor.number, style.color and style.color.number
        shown += [{" ": (back, back), "▀": (front, back), "▄": (back, front)}[glyph] for glyph in text]
    assert shown == cells


@quick
@given(st.text("ab日本", max_size=30), st.integers(1, 20))
def test_shortened_text_fits(text, width):
    assert cell_len(shorten(text, width)) == min(cell_len(text), width)


async def test_a_busy_map_is_drawn_in_fewer_colours_but_keeps_its_zero(console, study):
    noise = np.random.default_rng(0).normal(size=(81, 201))
    noise[:, :20] = 0
    async with console("4", size=(200, 50)) as user:
        panel = user.page.panels[0]
        panel.show(Grid("noise", noise, Axis(0, 1), Axis(0, 1), Scale(-2, 2, signed=True)))
        body = [line[2:] for line in panel.draw(*panel.size)[:-2]]
    assert len({segment.style.bgcolor for line in body for segment in line}) == 9
    assert {line[0].style.bgcolor.name for line in body} == {palette("truecolor", True)[16]}


@pytest.mark.parametrize(
    ("colours", "ascii_only"),
    [("truecolor", False), ("256", True), ("16", False), ("none", False), ("none", True)],
)
async def test_sign_can_be_read_on_any_terminal(console, study, colours, ascii_only):
    values = np.tile([-1.0, -1e-6, 0.0, 1e-6, 1.0], (2, 1))
    async with console("4", colours=colours, ascii_only=ascii_only) as user:
        panel = user.page.panels[0]
        panel.show(Grid("signs", values, Axis(0, 1), Axis(0, 1), Scale(-1, 1, signed=True)))
        cells = [
            (glyph, style and style.bgcolor) for text, style, _ in panel.draw(60, 10)[0][2:] for glyph in text
        ]
    negative, faint_negative, zero, faint_positive, positive = cells[5::11]
    assert not {negative, faint_negative} & {zero, faint_positive, positive}
    assert zero not in (faint_positive, positive)
