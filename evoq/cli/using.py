"""The commands that use a trained policy: eval and play."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evoq.cli.options import At, Json, OneRun, Runs, SomeRuns, Task
from evoq.cli.output import print_json, print_table, say
from evoq.config.words import printable, score
from evoq.errors import Mistake
from evoq.store.folders import runs_folder, select, select_one

if TYPE_CHECKING:
    from rich.console import Console

    from evoq.playback.episode import Episode, Trace

REFRESH_SECONDS = 1 / 30


def evaluate(
    patterns: SomeRuns,
    tasks: Annotated[
        list[str] | None,
        Option(
            "--task", metavar="T", help="A task of the same sizes, if not the run's own. May be repeated."
        ),
    ] = None,
    episodes: Annotated[int, Option(metavar="N", help="How many held-out initial states.")] = 1000,
    at: At = None,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Score champions on their own task, or on others."""
    chosen = select(runs_folder(runs), patterns)
    from evoq.store.scores import scores

    found = scores(chosen, tasks or [], episodes, at, say)
    if json:
        print_json(found)
        return
    rows = [
        [each["name"], each["task"], score(each["mean"]), score(each["std"]), f"{each['episodes']:,}"]
        for each in found
    ]
    print_table([["NAME", "TASK", "MEAN", "STD", "EPISODES"], *rows], right={2, 3, 4})


def play(
    pattern: OneRun,
    task: Task = None,
    at: At = None,
    episode: Annotated[int, Option(metavar="N", help="Which held-out initial state to start from.")] = 1,
    trace: Annotated[
        list[str] | None, Option(metavar="NAME", help="Show only this trace. May be repeated.")
    ] = None,
    video: Annotated[Path | None, Option(metavar="F.gif", help="Write the episode as a GIF.")] = None,
    runs: Runs = None,
) -> None:
    """Show one episode of a champion: its scene, and its observations, actions and rewards."""
    run = select_one(runs_folder(runs), pattern)
    from rich.console import Console

    from evoq.playback.episode import MOST_TRACES, record
    from evoq.policies.evaluation import OpenTasks, require_episodes
    from evoq.store.export import check_export, write_all
    from evoq.store.policies import policy_of

    require_episodes(episode, "--episode")
    if len(trace or []) > MOST_TRACES:
        raise Mistake(f"at most {MOST_TRACES} traces can be shown at once")
    if video:
        if video.suffix.lower() != ".gif":
            raise Mistake(f"--video writes a GIF: give a name that ends in .gif, not {video}")
        check_export(video, ".gif")
    policy, console = policy_of(run, at), Console(highlight=False)
    opened = OpenTasks().fitting(run.name, policy.task, policy.task.name if task is None else task)
    animated = console.is_terminal and not (console.is_dumb_terminal or video)
    shows_pixels = animated and not (console.no_color or console.options.ascii_only)
    played = record(policy, opened, episode, render=bool(video) or shows_pixels)
    traces = played.chosen(trace or [])
    title = f"{run.name}{'' if at is None else f' at {at}'} on {opened.info.name}"
    for notice in filter(None, (opened.notice, played.notice)):
        say(notice)
    if video:
        from evoq.playback.gif import as_gif

        write_all([(video, as_gif(played, traces, title))])
        say(f"wrote {video}")
    else:
        traces = _show(console, played, traces, title, animated)
    if not trace and len(traces) < len(played.traces):
        say(f"{len(traces)} of {len(played.traces)} traces are shown; --trace NAME chooses others")
    print(printable(f"{title}: {played.outcome}"))


def _show(console: Console, episode: Episode, traces: list[Trace], title: str, animated: bool) -> list[Trace]:
    """An animation that fits the terminal, or else its last frame alone. Gives the traces that were shown."""
    from rich.live import Live

    from evoq.playback.terminal import Screen

    height = max(console.height - 3, 8) if animated else 1000
    screen = Screen(episode, traces, console.width, height, console.options.ascii_only)
    if not animated:
        console.print(screen.draw(episode.frames[-1], f"{title}, step {episode.steps}"))
        return screen.traces
    with Live(console=console, auto_refresh=False) as live:
        begun, frame = time.monotonic(), None
        while frame is not episode.frames[-1]:
            now = time.monotonic()
            frame = episode.frame_at(now - begun)
            live.update(screen.draw(frame, f"{title}, step {frame.step} of {episode.steps}"), refresh=True)
            time.sleep(max(0.0, now + REFRESH_SECONDS - time.monotonic()))
    return screen.traces
