"""The real command on a real pseudo-terminal."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from evoq.jobs.control import request_stop
from evoq.store.folders import all_runs
from tests.tui import samples
from tests.tui.terminal import CONSOLE, DOWN, Terminal

TOUR = {
    "3": "Held out",
    "4": "-0.5",
    "a": "Angle",
    "q": "slice",
    "5": "Table 2",
    "2": "Settings of",
    "?": "Help",
}
LEAVES_ALTERNATE_SCREEN = b"\x1b[?1049l"


@pytest.fixture
def tidy(runs):
    """No worker outlives the test."""
    yield
    for run in all_runs(runs):
        if run.status in ("queued", "running"):
            request_stop(run)


def test_a_run_started_from_the_form_outlives_a_hang_up(runs, eventually, tidy):
    with Terminal() as terminal:
        terminal.expect("start a first run")
        terminal.press("n")
        terminal.expect("evoq run eq --detach")
        for moves, text in [(7, "4"), (1, "1000000"), (1, "1")]:
            terminal.press(DOWN * moves + text)
            terminal.expect(f"={text} ")
        terminal.press("\x13")  # Ctrl-S
        terminal.expect("Started eq-s0")
        assert terminal.hang_up() == -signal.SIGHUP
    (run,) = all_runs(runs)
    assert (run.config["population"], run.config["generations"], run.config["episodes"]) == (4, 1000000, 1)
    done = run.state().progress.done
    eventually(lambda: run.state().progress.done > done + 1)
    worker = psutil.Process(run.state().pid)

    with Terminal() as terminal:
        terminal.expect("Fitness by generation")
        terminal.press("x")
        terminal.expect("r resumes it")
        assert run.status == "stopped"
        eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
        terminal.press("r")
        terminal.expect("Resumed eq-s0")
        terminal.press("q")
        assert terminal.end() == 0
    eventually(lambda: run.state().attempt == 2)
    request_stop(run)
    eventually(lambda: run.status == "stopped")


def test_a_burst_of_keys_acts_as_if_typed_slowly(study):
    with Terminal() as terminal:
        terminal.expect("Runs: 6")
        terminal.press("/eq\r  n" + DOWN * 2 + "1-3" + DOWN + "quux")
        terminal.expect("--seeds 1-3 --name quux ")
        terminal.press("\x1bOR")  # F3
        terminal.expect("2 marked runs")


def test_bytes_that_are_not_utf8_neither_end_the_console_nor_press_keys(study):
    with Terminal() as terminal:
        terminal.expect("Runs: 6")
        for column, row in [(120, 10), (170, 100), (81, 200)]:  # old-style mouse reports; 81 is sent as q
            os.write(terminal.master, b"\x1b[M" + bytes([32, 32 + column, 32 + row]))
        os.write(terminal.master, bytes(range(128, 256)) + "é".encode("latin-1"))
        terminal.press("/é")
        terminal.expect("Runs: 0 of 6 · filter: é")
        assert b"marked" not in terminal.output


def tour(*arguments, neat="This screen is for", **options):
    """All that the console sends on a visit to each screen."""
    with Terminal(*arguments, **options) as terminal:
        terminal.expect("Fitness by episode")
        for key, text in ({"6": neat} | TOUR).items():
            terminal.press(key)
            terminal.expect(text)
        terminal.press("\x11")  # Ctrl-Q
        assert terminal.end() == 0
    assert LEAVES_ALTERNATE_SCREEN in terminal.output
    return terminal.output


def colour_codes(output):
    """The ways in which colours were given: in 24 bits, by number, or as one of 16."""
    styles = b";".join(re.findall(rb"\x1b\[([0-9;]*)m", output)).decode()
    codes = re.findall(r"[34]8;2;\d+;\d+;\d+|[34]8;5;\d+|\d+", styles)
    extended = {code.split(";")[1] for code in codes if ";" in code}
    return extended | {"16" for code in codes if re.fullmatch(r"(3|4|9|10)[0-7]", code)}


def test_plain_terminals_get_only_what_they_can_show(study):
    output = tour("--ascii", colours="none")
    assert output.isascii()
    assert colour_codes(output) == set()
    assert colour_codes(tour(colours="16")) == {"16"}


def test_it_never_loads_the_heavy_libraries(study):
    script = (
        "import atexit, sys; from tui.main import main; "
        "heavy = {'torch', 'numba', 'gymnasium', 'matplotlib'}; "
        "atexit.register(lambda: print('loaded:', sorted(heavy & set(sys.modules)))); main()"
    )
    samples.save_discrete(study, "pole", task=samples.POLE)
    output = tour(command=(sys.executable, "-c", script), colours="256", neat="Share of choices")
    assert b"loaded: []" in output
    assert "2" not in colour_codes(output)


def test_being_terminated_restores_the_terminal(study):
    with Terminal("--runs", study) as terminal:
        terminal.expect("Runs: 6")
        terminal.process.terminate()
        assert terminal.end() == 143
    assert LEAVES_ALTERNATE_SCREEN in terminal.output


@pytest.mark.parametrize(
    ("arguments", "words"), [([], "needs a terminal"), (["--runs", __file__], "not a folder")]
)
def test_mistakes_get_one_line(arguments, words):
    result = subprocess.run([*CONSOLE, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr
