"""Each example runs as it is, from an empty folder."""

import re
import subprocess
import sys

import pytest

from tests.docs.pages import ROOT

EXPECTED = {
    # Doing nothing scores about 12 on the crane.
    "own_task": lambda out: number(r"scores (\S+) of", out) > 40 and number(r"stops (\S+) m", out) < 0.3,
    "own_fitness_and_strategy": lambda out: (
        number(r"small weights: .* weights of (\S+)", out) < number(r"return alone: .* weights of (\S+)", out)
    ),
}


def number(pattern, text):
    return float(re.search(pattern, text)[1])


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_is_short_and_runs(example):
    assert len(example.read_text("utf-8").splitlines()) < 50
    done = subprocess.run([sys.executable, example], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert EXPECTED.get(example.stem, bool)(done.stdout), done.stdout
