"""The Compare screen shows the library's own numbers."""

import shutil

import numpy as np
import pytest

from evoq.analysis.statistics import estimate
from tests.tui import samples
from tui.library import Library
from tui.models.compare import CompareOptions, Comparer


def test_twenty_seeds_of_unequal_length_give_one_band(runs):
    for seed in range(20):  # some were stopped, and some lengthened
        samples.save(runs, f"s{seed}", seed=seed, length=max(seed + 1, 10), done=seed + 1)
    found = Comparer().compare(Library(runs).scan(), CompareOptions(), {})
    (group,) = found.groups
    assert group.band.counts.tolist() == list(range(20, 0, -1))
    reaching = [samples.best(seed, 15) for seed in range(14, 20)]
    assert group.at(15) == pytest.approx((np.mean(reaching), np.std(reaching), 6))
    assert [row[0] for row in found.differences] == ["generations"]


def test_compare_counts_each_run_once_and_scores_only_finished_runs_of_one_length(runs):
    for seed in range(4):
        samples.save(runs, f"s{seed}", seed=seed)
    shutil.copytree(runs / "s0", runs / "t-copy")
    samples.save(runs, "shorter", seed=1, length=8)
    samples.save(runs, "stopped", seed=4, done=5)
    samples.save(runs, "longer", seed=5, length=40)
    (samples.save(runs, "damaged", seed=6).path / "metrics/progress.jsonl").write_text("")
    found = Comparer().compare(Library(runs).scan(), CompareOptions(), {})
    (group,) = found.groups
    assert (found.repeats, found.left_out) == (["shorter", "t-copy"], ["damaged"])
    assert group.held_out == estimate([samples.best(seed, 20) - 5 for seed in range(4)])
    first = estimate([samples.best(seed, 1) for seed in range(6)])
    assert (group.band.counts[0], group.band.low[0], group.band.high[0]) == pytest.approx(
        (6, first.low, first.high)
    )


async def test_compare_reads_off_groups_and_runs(console, study):
    async with console("3") as user:
        await user.sees("Best fitness by % of the run", "95% interval", "-455.0 ± 5.0", "not scored: eq-s2")
        await user.press("x")
        await user.sees("Best fitness by updates")
        await user.press("p", "slash", "e", "q", "enter", "enter")
        await user.sees("3 listed runs")
        await user.press("x", "left", "shift+left")
        await user.sees("by generation", "At 10")
        assert user.page.comparison.groups[0].at(10)[2] == 3
        await user.press("o", "m")
        assert [series.label for series in user.page.chart.plot.series] == ["eq-s0", "eq-s1", "eq-s2"]
        assert user.page.chart.plot.series[1].y[0] == samples.best(1, 1) - 300
        await user.press("d")
        await user.sees("Settings that differ", "seed")


async def test_groups_follow_settings_or_labels(console, study):
    samples.save(study, "large", population=64)
    async with console("3", size=(200, 50)) as user:
        await user.sees("eq population=20", "eq population=64")
        await user.press("g")
        await user.type("zero=*-s0")
        await user.press("enter", "5")
        await user.sees("zero (2), ddpg (2)")
