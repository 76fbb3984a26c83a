"""`evoq import`, on files as they come."""

from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.analysis.critics import critics_of

FORMS = {
    "float64": lambda rows: rows.astype(np.float64),
    "fortran": np.asfortranarray,
    "big-endian": lambda rows: rows.astype(">f4"),
    "rows of one row": lambda rows: rows[:, None],
    "flat": lambda rows: rows[0],
    "column": lambda rows: rows[0][:, None],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(imported, weights, form):
    rows = weights(3)
    imported("a", saved := FORMS[form](rows))
    found = [critic.weights for critic in critics_of(evoq.load("a"))]
    np.testing.assert_array_equal(found, rows[: saved.size // 311])


def test_an_import_is_a_finished_run_that_exports_again(cli, imported, weights):
    imported("a", rows := weights(3))
    shown = cli("show", "a", "--json").json
    assert (shown["status"], shown["progress"]["done"], shown["progress"]["total"]) == ("finished", 3, 3)
    assert cli("resume", "a").status == 0
    cli("resume", "a", "--set", "rows=5").refused("rows cannot change")
    assert cli("export", "a", "--critic", "out.npy").status == 0
    np.testing.assert_array_equal(np.load("out.npy"), rows)
    upright = evoq.load("a").champion["visited"][:, 0] > 0.95
    assert 0.6 < upright.mean() < 0.95  # the optimal controller swings up, then balances


def test_other_widths_can_be_given(imported, weights):
    imported("a", weights(2, hidden=(8, 4, 3)), "--critic", "8,4,3")
    assert critics_of(evoq.load("a"))[1].layout.widths == (3, 8, 4, 3, 1)


def spoiled(value):
    rows = np.ones((3, 311))
    rows[2, 5] = value
    return rows


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.ones((2, 310)), ["(2, 310)", "311", "--critic"]),
        (np.ones((311, 4)), ["transpose"]),
        (np.ones((2, 2, 311)), ["(2, 2, 311)"]),
        (np.float64(1), ["shape ()"]),
        (np.ones((0, 311)), ["0 critics"]),
        (np.ones(311, complex), ["complex"]),
        (np.array(["1"] * 311), ["not real numbers"]),
        (np.array([{"a": 1}] * 311), ["pickles"]),
        (spoiled(np.nan), ["row 2"]),
        (spoiled(1e300), ["row 2"]),
    ],
)
def test_a_wrong_array_is_refused(cli, runs, array, words):
    np.save("bad.npy", array)
    cli("import", "bad.npy", "--name", "a").refused("bad.npy", *words)
    assert not (runs / "a").exists()


def test_a_wrong_file_is_refused(cli, imported, weights):
    imported("a", weights(3))
    whole = Path("critics.npy").read_bytes()
    np.savez("archive.npz", weights())
    for content in [b"", whole[:20], whole[:-4], b"0.1,0.2\n", Path("archive.npz").read_bytes()]:
        Path("bad.npy").write_bytes(content)
        cli("import", "bad.npy", "--name", "b").refused("numpy.save")
    np.lib.format.open_memmap("huge.npy", "w+", np.float32, (1_000_000, 311))  # a sparse file
    cli("import", "huge.npy", "--name", "b").refused("1,000,000 critics")
    Path("huge.npy").unlink()
    cli("import", "absent.npy", "--name", "b").refused("No such file")
    cli("import", ".", "--name", "b").refused("not a plain file")
    cli("import", "critics.npy", "--name", "a").refused("taken")
