"""`make gpu` keeps what it has measured, whatever becomes of other steps."""

import sys

import pytest

from benchmarks import gpu

OURS = {"us_per_update": 1.0, "seconds": 3.2, "work": "2 generations", "backend": "triton", "device": "cuda"}
THEIRS = {"us_per_update": 3.0, "seconds": 4.8, "method": "eq"}


@pytest.fixture
def part(tmp_path, monkeypatch):
    """Run a part whose steps are these programs, or write these figures. It gives the summary's lines."""
    run_step, results = gpu.run_step, gpu.Results(tmp_path / "out")

    def run(name, programs):
        def swapped(command, log, seconds):
            step, saved, _ = command[-3:]
            code = programs.get(step, "pass")
            if isinstance(code, dict):
                code = f"import json; json.dump({code}, open({saved!r}, 'w'))"
            return run_step([sys.executable, "-c", code], log, 0.2 if "sleep" in code else seconds)

        monkeypatch.setattr(gpu, "run_step", swapped)
        passed = gpu.run_part(name, results, rehearse=False)
        lines = (results.folder / "summary.md").read_text().rpartition("##")[2].splitlines()
        return passed, {line.split()[1]: line for line in lines if line.startswith("-")}

    return run


def test_a_step_that_raises_or_hangs_loses_nothing_else(part):
    passed, lines = part("timing", {"eq": OURS, "ddpg": "import time; time.sleep(600)"})
    assert (passed, list(lines)) == (False, ["eq", "ddpg", "tests"])
    assert "FAILED: stopped after" in lines["ddpg"]
    passed, lines = part("peer", {"ddpg": OURS, "jax-eq-float32": "import no_jax", "jax-eq-bfloat16": THEIRS})
    assert not passed
    assert ("eq" in lines, "ddpg" in lines) == (False, True)
    assert "FAILED: ModuleNotFoundError" in lines["jax-eq-float32"]
    assert "evoq is 3.00× as fast, and the goal is 4× (missed)" in lines["jax-eq-bfloat16"]
    assert "passed" in lines["doctor"]


def test_an_earlier_timing_does_not_stand_in_for_a_failed_one(part):
    assert part("timing", {"eq": OURS})[0]
    part("timing", {"eq": "1 / 0"})
    assert "as fast" not in part("peer", {"eq": "1 / 0", "jax-eq-float32": THEIRS})[1]["jax-eq-float32"]


def test_a_part_keeps_to_its_time(part, monkeypatch):
    monkeypatch.setattr(gpu, "PART_SECONDS", 0)
    passed, lines = part("timing", {})
    assert not passed
    assert all("no time left" in line for line in lines.values())
