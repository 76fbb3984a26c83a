"""How quickly the console answers, and how much it sends, measured on a real pseudo-terminal."""

import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import print_table, scratch
from tests.tui import samples
from tests.tui.terminal import DOWN, LEFT, RIGHT, Terminal

SIZE = 200, 50
RUNS = 1000
QUIET_SECONDS = 0.12
"""A key's answer is complete when nothing more has come for this long."""

Row = tuple[str, str, str]


def start(root: Path, text: str) -> float:
    """Median seconds from starting the command until the text is drawn."""
    seconds = []
    for _ in range(3):
        begun = time.perf_counter()
        with Terminal("--runs", root, size=SIZE) as terminal:
            terminal.expect(text)
            seconds.append(time.perf_counter() - begun)
    return statistics.median(seconds)


def press(terminal: Terminal, keys: list[str]) -> tuple[list[float], int]:
    """Each key's seconds until the last byte of its answer, and the most bytes that one answer took."""
    while terminal.read(0.3):
        pass
    seconds, most = [], 0
    for key in keys:
        begun = time.perf_counter()
        terminal.press(key)
        terminal.read(5)
        ended = time.perf_counter()
        while terminal.read(QUIET_SECONDS):
            ended = time.perf_counter()
        seconds.append(ended - begun)
        most = max(most, len(terminal.news))
    return seconds, most


def timed(work: str, terminal: Terminal, keys: list[str], goal: str = "under 50 ms") -> Row:
    return f"Key: {work}", f"{1000 * statistics.median(press(terminal, keys)[0]):.0f} ms", goal


def keys(study: Path, many: Path) -> Iterator[Row]:
    with Terminal("--runs", many, size=SIZE) as terminal:
        terminal.expect(f"Runs: {RUNS}")
        yield timed(f"the next of {RUNS:,} runs, with its charts", terminal, [DOWN] * 21)
        yield timed(f"sort {RUNS:,} runs", terminal, ["s"] * 14)
    with Terminal("--runs", study, size=SIZE) as terminal:
        terminal.expect("Runs: 40")
        for key, text, work, presses in [
            ("3", "Held out", "read off 40 runs' curves", [LEFT] * 15),
            ("4", "π/2", "move a heatmap's cursor", [RIGHT] * 15),
            ("", "", "step a heatmap through ω", [*"]" * 8, *"[" * 8]),
            ("5", "Table 2", "move in a matrix", [RIGHT] * 15),
            ("2", "Settings of", "change the form's method", [RIGHT, LEFT] * 5),
            ("", "", "move in the form", [DOWN] * 7),
            ("", "", "type a setting", [*"12345", *"\x7f" * 5]),
        ]:
            begun = time.perf_counter()
            terminal.press(key)
            terminal.expect(text)
            if key:
                yield (
                    f"First visit to screen {key}, until it is filled",
                    f"{time.perf_counter() - begun:.2f} s",
                    "-",
                )
            yield timed(work, terminal, presses)
        terminal.press("\x1bOP")  # F1
        yield timed("change screen", terminal, [*"3451"] * 4)
    samples.save_discrete(bred := study.with_name("bred"), "car")
    with Terminal("--runs", bred, size=SIZE) as terminal:
        terminal.expect("Runs: 1")
        terminal.press("6")
        terminal.expect("species")
        yield timed("step a NEAT+Q run through training", terminal, [*",,,..."] * 2)


def heatmap_bytes(study: Path, colours: str) -> int:
    """The largest step through ω or through training, over Q and the training signal, in 1 to 9 panels."""
    with Terminal("--runs", study, size=SIZE, colours=colours) as terminal:
        terminal.expect("Runs: 40")
        terminal.press("4")
        terminal.expect("π/2")
        most = 0
        for change in ("", "+", "+", "+++", "m", "-----"):
            terminal.press(change)
            most = max(most, press(terminal, [*"],[."])[1])
        return most


def rows(folder: Path) -> Iterator[Row]:
    study, many = folder / "study", folder / "many"
    for seed in range(20):
        samples.save(study, f"eq-s{seed}", "eq", seed, length=200)
        samples.save(study, f"ddpg-s{seed}", "ddpg", seed, length=400)
    for n in range(RUNS):
        shutil.copytree(study / f"eq-s{n % 20}", many / f"run-{n}")
    yield "First screen, with 40 runs listed", f"{start(study, 'Runs: 40'):.2f} s", "under 1 s"
    yield f"First screen, with {RUNS:,} runs listed", f"{start(many, f'Runs: {RUNS}'):.2f} s", "under 2 s"
    yield from keys(study, many)
    for colours, words in {"truecolor": "true colour", "256": "256 colours"}.items():
        yield (
            f"Largest heatmap step, {words}",
            f"{heatmap_bytes(study, colours) / 1000:.0f} KB",
            "under 100 KB",
        )


def main() -> None:
    with scratch() as folder:
        print_table(["Console at 200×50; times are medians", "Measured", "Goal"], rows(folder))


if __name__ == "__main__":
    main()
