"""`evoq report`."""

import csv
import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import evoq
from evoq.analysis.statistics import band, estimate
from evoq.config.words import printable
from evoq.reports import sections
from evoq.reports.data import Curve
from evoq.reports.document import Bullets, Table, markdown
from evoq.reports.report import write_report

PARSER = MarkdownIt().enable(["table", "strikethrough"])
pytestmark = pytest.mark.filterwarnings("error")


def inlines(text):
    return [child for token in PARSER.parse(text) for child in token.children or []]


def links(path):
    targets = (token.attrs.get("src") or token.attrs.get("href") for token in inlines(path.read_text()))
    return {path.parent / unquote(target) for target in targets if target}


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_whole_report_stands_alone(cli, save, tmp_path):
    for n in range(3):
        save(f"e{n}", curve=[-900.0, -500.0, -200.0 - n][: 3 - (n == 2)]), save(f"d{n}", "ddpg")
    save("direct", "ga", critic=False, task="Other-v0")
    assert cli("teach", "e*", "d*", "--actor", 5, "--episodes", 2, "--set", "pupils=2").status == 0
    assert cli("report", "e*", "d*", "teach-s0", "-o", "out/my (1).md").status == 0
    moved = Path("out").rename(tmp_path / "moved")
    text, folder = (moved / "my (1).md").read_text(), moved / "my (1)_files"
    assert links(moved / "my (1).md") == set(folder.iterdir())
    assert [path.read_bytes()[:4] for path in folder.glob("*.png")] == [b"\x89PNG"] * 7
    assert all(
        f"{part} {n}" in text for part, numbers in [("Table", "123"), ("Figure", "2345")] for n in numbers
    )
    assert all(
        words in text for words in ["-1129.5 ± 194.5", "| ga | Other-v0 | 1 |", "| numpy |", "| tau |"]
    )

    analysis = evoq.analyze(["e*", "d*"])
    across = analysis.q.between("eq", "ddpg")
    assert re.search(rf"eq with ddpg \| 9 \| {across.mean:z.2f} ± {across.std:.2f} \|.*\| - \|", text)
    assert "| the paper: DDPG with eQ | - | - | - | -0.03 ± 0.24 |" in text
    pairs = read_csv(folder / "pairs.csv")
    assert [float(row["signal"]) for row in pairs] == analysis.signal.matrix[np.triu_indices(6, 1)].tolist()
    assert len(read_csv(folder / "learning.csv")) == 3 + 3 + 2 + 3 * 2 + 2
    assert len(read_csv(folder / "teaching.csv")) == 6 * 2
    assert read_csv(folder / "runs.csv")[1]["held_out"] == "-211.0"


def test_a_new_format_replaces_the_old_files_and_no_others(save):
    runs, path = [save("a")], Path("r.md")
    write_report(runs, path, "svg", sections=[sections.learning])
    assert b"<svg" in Path("r_files/learning.svg").read_bytes()
    Path("r_files/mine.svg").write_text("mine")
    write_report(runs, path, "pdf", sections=[sections.learning])
    assert Path("r_files/learning.pdf").read_bytes().startswith(b"%PDF")
    assert set(Path("r_files").iterdir()) == links(path) | {Path("r_files/mine.svg")}


def test_names_stay_text_and_a_constant_critic_is_stated(cli, save):
    name, label = "=1+1|<b>[x](y) *$_a_$* `名`", "_$\\frac$ @x | # &amp;"
    save(name, status="stopped"), save("b"), save("flat", "ddpg", critic=np.zeros(311, np.float32))
    assert cli("report", "*", "-o", "r.md", "--group", f"{label}=b").status == 0
    text = Path("r.md").read_text()
    assert {name, label} <= {token.content for token in inlines(text)}
    assert not [token for token in inlines(text) if token.type in ("html_inline", "em_open", "code_inline")]
    assert "every comparison leaves out: flat." in text
    for path in [Path("r.md"), *Path("r_files").glob("*.csv")]:
        assert not re.search(r"\b(nan|None|inf)\b", path.read_text(), re.IGNORECASE), path
    assert [(row["name"], row["group"]) for row in read_csv("r_files/critics.csv")][:2] == [
        (f"'{name}", "eq"),
        ("b", label),
    ]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("ab1 .)-+=_*\\`[]()<>&|#~!:/\n\t\"';", min_size=1, max_size=8).filter(str.strip))
def test_any_text_survives_markdown(text):
    for block, count in [(text, 1), (Bullets([text]), 1), (Table("t", [text], [[text]]), 2)]:
        shown = [token.content for token in inlines(markdown(block)) if token.content]
        assert shown[isinstance(block, Table) :] == [printable(text).strip()] * count


def test_runs_of_unequal_length_make_one_band():
    curves = [
        Curve(np.array([1, 3]), np.array([0.0, 4.0])),
        Curve(np.array([1, 2]), np.full(2, 4.0)),
    ]
    steps, mean, deviation, low, _, counts = (part.tolist() for part in band(curves))
    assert [steps, mean, deviation, counts] == [[1, 2, 3], [2, 3, 4], [2, 1, 0], [2, 2, 1]]
    assert np.isnan(low).all()
    three = band([*curves, Curve(np.array([1]), np.array([11.0]))])
    assert (three.low[0], three.high[0]) == pytest.approx(estimate([0, 4, 11])[3:])


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        (["a"], "only one critic"),
        (["a", "b"], "b learned Other-v0"),
        (["young"], "no champion yet"),
        (["early"], "early is stopped"),
    ],
)
def test_a_thin_report_says_what_it_lacks(cli, save, chosen, words):
    save("a"), save("b", world="Other-v0"), save("young", curve=())
    save("early", status="stopped")
    result = cli("report", *chosen, "-o", "r.md")
    assert (result.status, words in result.err, words in Path("r.md").read_text()) == (0, True, True)
    assert links(Path("r.md")) == set(Path("r_files").iterdir())


def test_a_wrong_place_is_refused_and_nothing_is_lost(cli, save):
    save("a")
    Path("data.npy").write_text("mine")
    cli("report", "a", "-o", "data.npy").refused("Markdown")
    cli("report", "a", "-o", "data.npy/r.md").refused("needs a folder")
    cli("report", "a", "-o", "r.md", "--figures", "gif").refused("png, svg, pdf")
    cli("report", "a", "-o", "r.md", "--group", "x=z").refused("empty")
    assert sorted(path.name for path in Path().iterdir()) == ["data.npy", "runs"]
    assert Path("data.npy").read_text() == "mine"


def test_neat_and_q_learning_get_a_section_of_their_own(cli, tmp_path):
    short = {"population": 8, "generations": 2, "episodes_per_generation": 16, "fitness_episodes": 3}
    evoq.run("neatq", name="a", **short)
    evoq.run("neat", name="b", task="job-scheduling", **short)
    evoq.run("qlearning", name="c", episodes=3, fitness_episodes=3)
    assert cli("report", "*", "-o", "r.md").status == 0
    text = (tmp_path / "r.md").read_text()
    assert all(words in text for words in ["softmax NEAT+Q: champion", "-52.8", "generalised cμ", "Baldwin"])
    assert re.search(r"\| neatq \| softmax NEAT\+Q: champion, held out \| [-0-9.]+ \| - \|", text)
    assert "| the paper | softmax NEAT+Q: champion, held out, in mountain-car | - | -52.8 |" in text
    made = {path.name for path in (tmp_path / "r_files").iterdir()}
    assert {"baldwin.png", "baldwin.csv", "champion-1.png", "champion-2.png", "champion-3.png"} <= made
