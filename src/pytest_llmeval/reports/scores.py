"""A run's scores in words, the same in every report: checks, classification, ranking and reprompting."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.model.details import experiments_in
from ..core.model.records import Outcome, Record
from ..core.text import aligned, plural
from ..results.analysis.check_scores import CheckScore, case_scores, check_scores
from ..results.analysis.history import History
from ..results.analysis.matchups import Matchup, matchups
from ..results.analysis.ranking import Ranking, rankings
from ..results.gates.label_gate import label_scores
from ..results.run import Change, Compared, RunResults
from ..stats.intervals import Mean
from ..stats.scores import detail_lines, headline
from .figures import cost, tokens
from .findings import NO_MODEL, pass_all_in_words, percent

_RETESTED = "Some failed cases got a second try, so this run cannot show which model is better."
_FIRST, _LATER, _FAILING, _UNDECIDED, _ERROR = (
    "passed at the first try",
    "passed only after reprompting",
    "still failing",
    "waiting for review",
    "in error",
)


def in_words(mean: Mean, sign: str = "") -> tuple[str, str]:
    """Format a mean and its interval. Pass the sign `+` for a change."""
    value = f"{mean.value:{sign}z.2f}"
    if mean.interval is None:
        return value, "-"
    low, high = mean.interval
    return value, f"{low:{sign}z.2f} to {high:{sign}z.2f}"


def score_table(run: RunResults, *, with_intervals: bool = True) -> list[list[str]]:
    """Return the table of each check's mean score in a run."""
    table = table_of(check_scores(run.records, run.compared))
    return [
        [cell for name, cell in zip(table[0], row, strict=True) if with_intervals or "interval" not in name]
        for row in table
    ]


def scores_of_run(history: History, index: int) -> list[CheckScore]:
    """Return the check scores of one of several runs, each with its change since the run before."""
    compared = {}
    for case in history.cases:
        step = case.steps[index]
        if step and not step.is_edited and (before := case.before(step)):
            compared[step.record.nodeid] = Compared(Change.UNCHANGED, old_scores=case_scores(before.record))
    return check_scores(history.runs[index].results.records, compared)


def table_of(scores: Sequence[CheckScore]) -> list[list[str]]:
    """Return check scores as a table, header first. It is empty if there are none."""
    has_changes = any(score.change for score in scores)
    header = ["check", "model", "cases", "mean score", "95% interval"]
    if has_changes:
        header += ["change", "its interval", "cases compared"]
    rows = []
    for score in scores:
        row = [score.check, score.model or NO_MODEL, f"{score.mean.size:,}", *in_words(score.mean)]
        if score.change:
            row += [*in_words(score.change, "+"), f"{score.change.size:,}"]
        rows.append(row + ["-"] * (len(header) - len(row)))
    return [header, *rows] if rows else []


def classification_lines(run: RunResults) -> list[str]:
    """Return the classification scores as lines for a terminal."""
    lines: list[str] = []
    for record in run.records:
        for scores in experiments_in(record.details):
            title = f"{scores['strategy']} with {record.model} on {record.suite}"
            # pytest has just printed the rest as the item's failure.
            lines += [f"{title}: {headline(scores)}", *(() if record.is_red else detail_lines(scores))]
    for labels in label_scores(run.records):
        lines += [f"{labels['model']} on {labels['suite']}: {headline(labels)}", *detail_lines(labels)]
    experiments = [record for record in run.records if record.kind == "classification" and record.samples]
    for suite in dict.fromkeys(record.suite for record in experiments):
        lines += ["", suite, *aligned(strategy_table([record for record in experiments if record.suite == suite]))]
    return [*lines, ""] if lines else []


def strategy_table(records: Sequence[Record]) -> list[list[str]]:
    """Return a table with a row for each strategy and model, header first."""
    rows = [["strategy", "model", "outcome", "correct", "accuracy", "95% interval", "macro F1", "tokens", "cost"]]
    for record in sorted(records, key=lambda record: (record.case_id, record.model)):
        figures = _figures(record.details.get("classification"))
        rows.append([record.case_id, record.model, record.verdict, *figures, tokens(record.usage), cost(record.usage)])
    return rows


def _figures(scores: Mapping[str, Any] | None) -> list[str]:
    """Format the figures of one classification."""
    if scores is None:
        return ["-"] * 4
    low, high = scores["interval"]
    f1 = "-" if scores["macro_f1"] is None else f"{scores['macro_f1']:.2f}"
    return [
        f"{scores['correct']:,} of {scores['total']:,}",
        f"{scores['accuracy']:.1%}",
        f"{low:.0%} to {high:.0%}",
        f1,
    ]


def ranking_in_words(run: RunResults) -> Iterator[str]:
    """Yield sentences that rank the models and say whether the lead could be chance."""
    for against, own in matchups(run.records).items():
        yield from _matchups_in_words(against, own)
    is_retested = any(record.failed_tries for record in run.cases)
    for ranking in rankings(run.cases):
        rates = ", ".join(f"{column} {percent(rate)}" for column, rate in ranking.rates.items())
        left_out = (
            f" ({ranking.left_out:,} more left out, because not every model has a verdict)" if ranking.left_out else ""
        )
        yield f"Ranked on the same {plural(ranking.cases, 'case')}{left_out}: {rates}."
        yield _RETESTED if is_retested else _lead(ranking)
        if any(len(record.samples) > 1 and not record.min_pass for record in run.cases):
            yield "A repeated case counts as passed only if all its samples passed."


def statistics_in_words(run: RunResults) -> Iterator[str]:
    """Yield the figures behind the ranking and the repeats, for those who ask for them."""
    if not any(record.failed_tries for record in run.cases):
        for ranking in rankings(run.cases):
            first, second, *_ = ranking.rates
            yield (
                f"The pass rate of {first} minus that of {second}, in percentage points: {_points(ranking.lead)} "
                f"(95% interval {_points(ranking.low)} to {_points(ranking.high)})."
            )
    if not run.only_measures:
        yield from pass_all_in_words(run)


def _matchups_in_words(against: str, own: Sequence[Matchup]) -> Iterator[str]:
    """Yield the wins, ties and losses of each model against one reference, and the order that they give."""
    for one in own:
        counts = f"{plural(one.wins, 'win')}, {plural(one.ties, 'tie')}, {plural(one.losses, 'loss', 'losses')}"
        verdict = f" {_chance(is_beyond=one.is_beyond_chance)}"
        yield f"{one.model or NO_MODEL} against {against}: {counts}.{verdict if one.margin else ''}"
    if len(own) > 1 or against not in ("baseline", "the text"):
        margins = sorted([*((one.model, one.margin) for one in own), (against, 0)], key=lambda pair: -pair[1])
        order = ", ".join(f"{name} {'+' * (margin > 0)}{_points(margin)}" for name, margin in margins)
        yield f"Ranked by wins minus losses, per 100 cases: {order}."


def _lead(ranking: Ranking) -> str:
    """Describe the lead of the first model over the second."""
    first, second, *_ = ranking.rates
    if not ranking.lead:
        return f"{first} and {second} are level."
    return f"{first} passed more cases than {second}. {_chance(is_beyond=ranking.is_beyond_chance)}"


def _chance(*, is_beyond: bool) -> str:
    """Say whether chance could explain a difference."""
    return "The difference is too large to be chance." if is_beyond else "The difference could be chance."


def _points(share: float) -> str:
    """Format a share in percentage points. Rounding never gives 0."""
    points = share * 100
    return f"{points:.1g}" if 0 < abs(points) < 1 else str(round(points))


def reprompting_lines(run: RunResults) -> list[str]:
    """Return a line for each model that counts its cases by how their reprompting ended."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for record in run.records:
        if record.outcome is not Outcome.SKIPPED and any(turn.reprompt for turn in record.turns()):
            counts[record.model][_standing(record)] += 1
    lines = []
    for model, count in counts.items():
        shown = (_FIRST, _LATER, _FAILING, *(rare for rare in (_UNDECIDED, _ERROR) if count[rare]))
        lines.append(f"Reprompting, {model}: {', '.join(f'{count[words]:,} {words}' for words in shown)}.")
    return lines


def _standing(record: Record) -> str:
    """Say how a record's reprompting ended."""
    if record.outcome is Outcome.ERROR:
        return _ERROR
    # By the loops and not by the item: a Python test can pass without asserting on the result.
    samples = [[turn for turn in sample.turns if turn.reprompt] for sample in record.samples]
    passing = [turns for turns in samples if all(turn.outcome is Outcome.PASS for turn in turns)]
    needed = record.min_pass or len(samples)
    if len(passing) < needed:
        return _UNDECIDED if record.outcome is Outcome.NEEDS_REVIEW else _FAILING
    unaided = sum(all(turn.reprompt and turn.reprompt["first_try_passed"] for turn in turns) for turns in passing)
    return _FIRST if unaided >= needed else _LATER
