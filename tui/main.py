"""The `evoq-tui` command."""

import argparse
import gc
import os
import signal
import sys

from evoq.config.words import printable
from evoq.store.folders import runs_folder


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="evoq-tui",
        description="Launch, watch, compare and analyse evoq's runs. They go on when the console closes.",
        epilog="Press ? in the console for its keys. NO_COLOR=1 turns colour off.",
    )
    parser.add_argument("--runs", metavar="FOLDER", help="where runs live, if not $EVOQ_RUNS or ./runs")
    parser.add_argument("--ascii", action="store_true", help="draw with ASCII characters only")
    options = parser.parse_args()

    root = runs_folder(options.runs)
    if root.exists() and not root.is_dir():
        parser.exit(2, f"evoq-tui: {printable(root)} is not a folder: give --runs the folder of runs\n")
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        parser.exit(2, "evoq-tui: this needs a terminal: use `ssh -t`, or `evoq list` in a script\n")

    os.environ.setdefault("TEXTUAL_FPS", "240")  # It shortens the wait for each frame.
    gc.disable()  # Imports make many objects and no garbage.
    from tui.app import Console
    from tui.decoding import tolerate_any_bytes

    tolerate_any_bytes()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # A hang-up ends the console, even under nohup.
    console = Console(root, ascii_only=options.ascii or "utf" not in sys.stdout.encoding.lower())
    signal.signal(signal.SIGTERM, lambda *_: console.exit(return_code=143))
    try:
        console.run()
    except KeyboardInterrupt:  # It came while an export or a launch was ending.
        sys.exit(130)
    sys.exit(console.return_code)
