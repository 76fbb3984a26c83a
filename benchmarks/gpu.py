"""Everything that needs an NVIDIA GPU, in two parts of under six minutes each.

Each step is a process with a time limit, so one that fails or hangs loses no other's result. The results
folder gets a step's log as it is printed, its figures as JSON, and a line in summary.md.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.measure import against, scratch

PART_SECONDS = 345

PARTS = {
    "timing": {"eq": 120, "ddpg": 120, "tests": PART_SECONDS},
    "peer": {
        "jax-eq-float32": 90,
        "jax-eq-bfloat16": 90,
        "jax-ddpg-float32": 100,
        "jax-ddpg-bfloat16": 100,
        "memory": 120,
        "doctor": 120,
    },
}
"""Each part's steps, in order, with the most seconds that each may take."""

GOALS = {"eq": 4, "ddpg": 3}


class Results:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def figures(self, step: str) -> dict[str, Any] | None:
        with suppress(FileNotFoundError):
            return json.loads((self.folder / f"{step}.json").read_text())
        return None

    def report(self, line: str) -> None:
        print(line, flush=True)
        with (self.folder / "summary.md").open("a", encoding="utf-8") as summary:
            print(line, file=summary)


def run_part(part: str, results: Results, rehearse: bool) -> bool:
    """Whether every step succeeded."""
    steps, deadline, passed = PARTS[part], time.monotonic() + PART_SECONDS, True
    if part == "peer":  # a ratio needs both sides from one machine
        steps = {name: PARTS["timing"][name] for name in GOALS if not results.figures(name)} | steps
    results.report(
        f"\n## {part}, {time.ctime()}{', rehearsed on the CPU at toy sizes' if rehearse else ''}\n"
    )
    for step, limit in steps.items():
        begun, log, saved = time.monotonic(), results.folder / f"{step}.log", results.folder / f"{step}.json"
        saved.unlink(missing_ok=True)
        command = [sys.executable, "-u", "-m", "benchmarks.gpu_steps", step, str(saved)]
        fault = run_step([*command, "cpu" if rehearse else "cuda"], log, min(limit, deadline - begun))
        outcome = f"FAILED: {fault}" if fault else describe(step, results)
        results.report(f"- {step} ({time.monotonic() - begun:.0f} s): {outcome}")
        passed &= fault is None
    return passed


def run_step(command: list[str], log: Path, seconds: float) -> str | None:
    """What went wrong, if anything. No process or temporary file of the step outlives it."""
    with log.open("wb") as output, scratch() as folder:
        if seconds <= 0:
            return "the part had no time left for it"
        env = {**os.environ, "TMPDIR": str(folder)}
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, start_new_session=True
        )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"stopped after {seconds:.0f} s; see {log.name}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return f"{last_line(log) or f'status {status}'}; see {log.name}" if status else None


def last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2].strip("= ")[:300]


def describe(step: str, results: Results) -> str:
    figures = results.figures(step)
    if figures is None:
        outcome = last_line(results.folder / "tests.log") if step == "tests" else "passed"
        return f"{outcome}; see {step}.log"
    text = f"{figures['us_per_update']:.2f} µs an update, {figures['seconds']:.2f} s"
    if step in GOALS:
        return f"{text} for {figures['work']}, with {figures['backend']} on {figures['device']}"
    if ours := results.figures(figures["method"]):
        ratio, goal = figures["us_per_update"] / ours["us_per_update"], GOALS[figures["method"]]
        text += f"; evoq is {ratio:.2f}× as fast, and the goal is {against(ratio, goal, f'{goal}×')}"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="run only this part")
    parser.add_argument("--rehearse", action="store_true", help="try the steps on the CPU, at toy sizes")
    options = parser.parse_args()
    usual = "results/gpu-rehearsal" if options.rehearse else "results/gpu"
    results = Results(Path(os.environ.get("OUT") or usual).absolute())
    passed = [run_part(part, results, options.rehearse) for part in PARTS if options.part in (None, part)]
    print(f"\nThe results are in {results.folder}.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
