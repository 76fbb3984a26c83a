"""The selection of runs that the screens share."""

from evoq.store.folders import all_runs
from evoq.store.run import Run
from evoq.store.study_manifest import Member, StudyManifest
from evoq.store.writer import Writer
from evoq.studies.folder import StudySettings
from evoq.tasks.catalogue import open_task


async def test_a_study_stands_for_its_runs(console, study, commands):
    own = [Run(study / name) for name in ("eq-s0", "eq-s1")]
    outline = {"study": "s", "preset": "quick", "groups": [], "seeds": [], "on": "local", "keep_state": False}
    with Writer.create(
        study / "a", StudySettings(method="study", runs=2, **outline), open_task("pendulum").info
    ) as writer:
        StudyManifest([Member(run.name, "eq", run.manifest["id"]) for run in own]).write(study / "a")
        writer.publish(status="finished")
    async with console("r", "4") as user:
        assert commands[0][:2] == ["resume", str(study / "a")]
        await user.sees("─ eq-s0 ─")
        await user.press("1", "space", "3")
        await user.sees("2 marked runs")
        assert "unreadable" not in user.screen
        await user.press("1", "d")
        await user.sees("Remove 3 runs", "eq-s0, eq-s1, a?")
        await user.press("y")
    assert [run.name for run in all_runs(study)] == ["ddpg-s0", "ddpg-s1", "ddpg-s2", "eq-s2"]
