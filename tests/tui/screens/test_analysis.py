"""The Analysis screen shows the library's own numbers."""

import pytest

from evoq.analysis.analysis import analyze
from evoq.analysis.similarity import Clusters
from evoq.store.folders import all_runs
from evoq.teaching import teach
from tui.models.analysis import dendrogram


async def test_matrices_are_the_analysis(console, study):
    expected = analyze(all_runs(study))
    async with console("5", "down", "right", "right") as user:
        for _ in ("by group", "by cluster"):
            await user.sees("ddpg-s1 with eq-s0", "Table 2")
            readings = [matrix.reading for matrix in user.page.matrices]
            assert readings == pytest.approx([expected.q.matrix[1, 3], expected.signal.matrix[1, 3]])
            await user.press("c")
        await user.press("m")
        assert user.page.matrices[1].reading == pytest.approx(expected.measures["advantage"].matrix[1, 3])
        await user.press("t", "end")
        await user.sees("Ranges over the map")


async def test_a_report_is_exported_and_never_silently_replaced(console, study, tmp_path):
    report = tmp_path / "report.md"
    report.write_text("mine")
    async with console("space", "space", "5", "e", "enter") as user:
        await user.sees("is not a report")
        assert report.read_text() == "mine"
        report.write_text(earlier := "# evoq report: report\n\nThis report was made with evoq 0.1.0.\n")
        await user.press("enter")
        await user.sees("Replace it?")
        await user.press("n")
        assert report.read_text() == earlier
        await user.press("e", "enter", "y")
        assert f"Wrote {report}" in user.told
    assert "ddpg-s1" in report.read_text()
    assert "eq-s0" not in report.read_text()


async def test_critics_can_be_set_to_teach(console, study, commands):
    async with console("space", "5", "T", "y"):
        assert commands == [["teach", str(study / "ddpg-s0"), "--runs=runs", "--detach", "--json"]]


def test_the_tree_joins_the_closest_first():
    clusters = Clusters([0, 1, 2], [[0, 2, 1.0, 2], [1, 3, 3.0, 3]], [1, 0, 2], [1, 2, 1])
    assert dendrogram(clusters) == [
        "┌" + "─" * 30,
        "└" + "─" * 19 + "┬" + "─" * 10,
        " " * 20 + "└" + "─" * 10,
    ]


async def test_a_transfer_is_shown_with_its_tasks_apart(console, save):
    teach(save("a"), task=["pendulum(g=5)", "pendulum(g=15)"], actors=[[5]], episodes=1, pupils=1, name="t")
    async with console("5", size=(120, 40)) as user:
        await user.sees("Transfer in t", "pendulum(g=5)", "pendulum(g=15)")
