"""A study's report: what was run, the ranking, what is missing and the verdicts, then the usual sections."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evoq.config.words import as_typed, score
from evoq.reports.data import ReportData
from evoq.reports.document import Block, Data, Heading, Table
from evoq.reports.report import write_report
from evoq.reports.sections import SECTIONS
from evoq.reports.tables import NONE, span
from evoq.store.format import REPORT
from evoq.store.ranking import Outcome
from evoq.store.run import Run
from evoq.studies.claims import RULE, Claim, Test, lead
from evoq.studies.evidence import Evidence, gather_evidence
from evoq.studies.papers import PAPERS
from evoq.studies.plan import Plan
from evoq.studies.space import describe
from evoq.studies.tables import confirmation_rows, ranking_rows


class Absence(NamedTuple):
    """A run that did not finish."""

    name: str
    group: str
    status: str
    reason: str


def write_study_report(
    plan: Plan,
    finished: dict[Run, str],
    absences: Sequence[Absence],
    folder: Path,
    outcome: Outcome | None,
    runs: int,
) -> tuple[list[dict[str, Any]], list[Path]]:
    """`finished` has the group of each run to show, and `runs` counts all of the study's.

    Gives the verdicts, and the files that the report links to.
    """
    claims: list[Claim] = []

    def opening(data: ReportData) -> Iterator[Block]:
        claims.extend(claims_of(plan, gather_evidence(plan, data)))
        yield from _account(plan, outcome, f"{runs - len(absences)} of {runs} runs finished.")
        yield from _ranking(plan, outcome) if outcome else ()
        yield from _absences(absences)
        yield from _verdicts(claims)
        if finished:
            yield Heading("Overview")
        if finished and plan.search:
            seeds = ", on the fresh seeds" if plan.confirm else ""
            yield f"From here on, the report shows only the finalists{seeds}."

    labels = {run.name: group for run, group in finished.items()}
    sections = [opening, *(SECTIONS if finished else ())]
    written = write_report(list(finished), folder / REPORT, "png", labels, sections, title=plan.title)
    verdicts = [{"number": n, "text": c.text, "verdict": c.verdict} for n, c in enumerate(claims, 1)]
    return verdicts, written.files


def claims_of(plan: Plan, found: Evidence) -> list[Claim]:
    claims = PAPERS[plan.paper].claims(found) if plan.paper else []
    for own in plan.claims:
        ours = lead(found.held_out.get(own.better, []), found.held_out.get(own.than, []))
        test = Test(f"champions' held-out return, {own.better} minus {own.than}", ours, above=own.by)
        claims.append(Claim(own.text or f"{own.better} scores better than {own.than}.", [test]))
    return claims


def _account(plan: Plan, outcome: Outcome | None, finished: str) -> Iterator[Block]:
    seeds = f"{len(plan.seeds)} seeds" if len(plan.seeds) > 1 else "1 seed"
    teaching = "" if plan.teach is None else ", and a run in which their critics teach"
    each = "each trial" if plan.search else "each group"
    fresh = f", {plan.confirm} fresh seeds of each finalist" if outcome and outcome.confirmation else ""
    yield f"The study {plan.source}, at preset {plan.preset}: {seeds} of {each}{fresh}{teaching}. {finished}"
    if plan.paper:
        size = " This preset is far smaller than the paper's, so its verdicts hold for these settings only."
        yield f"It tests the claims of {PAPERS[plan.paper].citation}.{size if plan.preset == 'quick' else ''}"


def _ranking(plan: Plan, outcome: Outcome) -> Iterator[Block]:
    yield Heading("Ranking")
    yield " ".join(outcome.conclusion)
    if outcome.confirmation:
        (header, *rows), words = confirmation_rows(outcome.confirmation)
        yield Table(f"The finalists, on the fresh seeds {_listed(outcome.fresh_seeds)}", header, rows, words)
        yield (
            "These seeds had no part in choosing the finalists. A lead is too close to call if its 95% "
            "interval, which is Welch's, includes 0."
        )
    if plan.search:
        yield f"The search varied {'; '.join(describe(plan.search.space))}."
    (header, *rows), words = ranking_rows(outcome.ranking)
    seeds = f"{'seeds' if plan.seeds[1:] else 'seed'} {_listed(plan.seeds)}"
    yield Table(f"Champions' mean held-out return, on {seeds}", header, rows, words)
    data = [
        {"rank": each.rank, "group": each.group, "task": each.task}
        | {name: as_typed(value) for name, value in each.settings.items()}
        | {name: getattr(each, name) for name in ("mean", "low", "high", "missing", "error")}
        for each in outcome.ranking
    ]
    yield Data("ranking", "the ranking at full precision, with the reason for any missing score.", data)


def _listed(seeds: Sequence[int]) -> str:
    is_range = len(seeds) > 2 and list(seeds) == list(range(seeds[0], seeds[0] + len(seeds)))
    return f"{seeds[0]} to {seeds[-1]}" if is_range else ", ".join(map(str, seeds))


def _absences(absences: Sequence[Absence]) -> Iterator[Block]:
    if absences:
        yield Heading("Runs that did not finish")
        yield "These are in no figure or verdict below, which may flatter a group that tends to fail."
        yield Table("Missing runs", ["run", "group", "status", "reason"], absences, 4)


def _verdicts(claims: Sequence[Claim]) -> Iterator[Block]:
    if not claims:
        return
    yield Heading("Claims")
    yield RULE
    header = ["quantity", "claimed", "ours", "95% interval", "runs", "published", "test"]
    for number, claim in enumerate(claims, 1):
        yield f"Claim {number}: {claim.verdict}"
        yield Table(claim.text, header, [_row(test) for test in claim.tests], 2)
    rows = [
        {"claim": number, "verdict": claim.verdict, "figure": test.quantity, "outcome": test.outcome}
        | {name: getattr(test.ours, name) for name in ("value", "low", "high")}
        | {name: getattr(test, name) for name in ("above", "below", "published")}
        for number, claim in enumerate(claims, 1)
        for test in claim.tests
    ]
    yield Data("claims", "each test at full precision.", rows)


def _row(test: Test) -> list[str]:
    above, below = (f"{end:g}" if math.isfinite(end) else NONE for end in (test.above, test.below))
    ours = test.ours
    one_sided = f"over {above}" if below == NONE else f"under {below}"
    claimed = one_sided if NONE in (above, below) else f"{above} to {below}"
    interval = span(ours.low, ours.high, score)
    runs = " and ".join(map(str, ours.runs)) or NONE
    return [test.quantity, claimed, score(ours.value), interval, runs, score(test.published), test.outcome]
