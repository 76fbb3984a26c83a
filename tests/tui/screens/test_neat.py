"""The NEAT screen shows the library's own numbers."""

import shutil

import numpy as np

from evoq.analysis import neat
from tests.tui import samples
from tui.library import Entry
from tui.models.neat import neat_model


async def test_the_cursor_reads_the_champion_and_its_forebears(console, runs):
    run = samples.save_discrete(runs, "car")
    async with console("4") as user:
        await user.sees("neatq has no critic. Press 6")
        await user.press("6", "right", "up", "up")
        page = user.page
        for done in (None, 3):
            expected = neat.value_map(run, done)
            assert (page.values.reading, page.policy.reading) == (
                expected.values[-3, 1],
                expected.policy[-3, 1],
            )
            assert page.network.drawing == neat.drawing(neat.network(run, done), run.task)
            await user.sees(f"position {expected.columns[1]}, velocity {expected.rows[-3]}")
            await user.press("comma")
        await user.press("tab", "shift+up")
        await user.sees("car  generation 2", "#2 at 2: size 6, best -200.0")
        assert np.array_equal([series.y for series in page.baldwin.plot.series], neat.baldwin(run)[1:])
        await user.press("m", "down")
        nodes, links = page.network.drawing
        strongest = max((k.weight for k in links if len(nodes) - 1 in (k.source, k.target)), key=abs)
        await user.sees("h2: ", f"{strongest:+.3g}")
        await user.press("t")
        await user.sees("champion -60.0")


async def test_it_follows_a_run_from_before_its_first_generation(console, runs):
    with samples.begin_discrete(runs, "pole", "neat", samples.POLE) as writer:
        async with console("6", size=(200, 50)) as user:
            await user.sees("No generation has ended yet", "pole has saved no champion yet", "Only NEAT+Q")
            await user.press("comma", "t", "down", "tab", "down")
            samples.breed(writer, 2)
            await user.refresh()
            await user.sees("pole  generation 2", "2 species", "2 hidden, 14 links")
            samples.breed(writer, 4)
            samples.crown(writer)
            await user.refresh()
            await user.sees("champion -60.0", "4 species", "Share of choices", "action 1")


async def test_other_damaged_and_vanished_runs_get_a_statement(console, runs):
    samples.save(runs, "eq")
    async with console("6", size=(200, 50)) as user:
        await user.sees("for runs of neat, neatq, qlearning")
        for name in ("a", "b"):
            samples.save_discrete(runs, name)
        samples.save_discrete(runs, "c", "qlearning")
        (runs / "a/metrics/species.jsonl").write_text('{"generation": "x"}\n')
        for name in ("champion", "checkpoint"):
            (runs / f"a/{name}.safetensors").write_text("junk")
        (runs / "b/config.toml").write_text('method = "neatq"\npopulation = -1\n')
        await user.refresh()
        await user.sees("cannot make sense", "cannot read", "Baldwin: return")
        await user.press("n")
        await user.sees("population", "greater")  # the path before them decides where lines wrap
        await user.press("n", "M")
        await user.sees("Q-learning has no species")
        shutil.rmtree(runs)
        await user.press("comma", "m", "down")
        await user.refresh()
        await user.sees("no runs yet")


def test_species_keep_their_sizes_and_differ_from_their_neighbours(runs):
    species = neat_model(Entry.of(samples.save_discrete(runs, "car")), None).species
    for generation, column in enumerate(species.values.T, 1):
        assert column.tolist() == np.repeat(range(generation), 12 // generation).tolist()
