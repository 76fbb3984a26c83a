"""A study's ranking and confirmation as rows of text, for the terminal and the report alike."""

from collections.abc import Sequence

from evoq.config.words import as_typed, score
from evoq.store.ranking import Entry, Finalist, Lead, Ranked

NONE = "-"

Columns = dict[str, list[str]]
Rows = tuple[list[list[str]], int]
"""A header and rows, and how many of the first columns are words."""


def ranking_rows(ranking: Sequence[Ranked]) -> Rows:
    words = {"rank": [str(each.rank) for each in ranking], **_names(ranking)}
    if not any("=" in each.group for each in ranking):  # a grid's groups are named for their settings
        for name in dict.fromkeys(name for each in ranking for name in each.settings):
            words[name] = [as_typed(each.settings.get(name, NONE)) for each in ranking]
    return _rows(words, _scores(ranking))


def confirmation_rows(finalists: Sequence[Finalist]) -> Rows:
    leads = [each.lead for each in finalists]
    numbers = {
        **_scores(finalists),
        "winner's lead": [score(lead.value) if lead else NONE for lead in leads],
        "lead's interval": [_interval(lead) for lead in leads],
        "the winner is": [lead.verdict if lead else NONE for lead in leads],
    }
    return _rows({"role": [each.role for each in finalists], **_names(finalists)}, numbers)


def _names(entries: Sequence[Entry]) -> Columns:
    tasks = [each.task for each in entries]
    return {"group": [each.group for each in entries], **({"task": tasks} if len(set(tasks)) > 1 else {})}


def _scores(entries: Sequence[Entry]) -> Columns:
    return {
        "seeds": [
            f"{len(each.scores) - each.missing} of {len(each.scores)}"
            if each.missing
            else str(len(each.scores))
            for each in entries
        ],
        "held out": [score(each.mean) for each in entries],
        "95% interval": [_interval(each) for each in entries],
    }


def _interval(ends: Entry | Lead | None) -> str:
    return NONE if ends is None or ends.low is None else f"{score(ends.low)} to {score(ends.high)}"


def _rows(words: Columns, numbers: Columns) -> Rows:
    """A column of numbers that are all unknown is left out."""
    columns = [*words.items(), *((name, cells) for name, cells in numbers.items() if set(cells) != {NONE})]
    return [list(row) for row in zip(*([name, *cells] for name, cells in columns), strict=True)], len(words)
