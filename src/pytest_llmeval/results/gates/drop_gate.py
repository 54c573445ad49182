"""The `drop` gate: a loss that is spread over many cases counts only if chance would rarely explain it."""

from __future__ import annotations

import dataclasses
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from ...core.errors import SetupError
from ...core.model.records import Record
from ...core.text import listed, plural
from ...stats.paired import mean_with_interval, pairs_needed, sign_flip_p
from ...stats.total_drop import Failures, chance_of_drop
from ..baseline.entry import Entry
from ..baseline.file import Baseline, Key
from ..baseline.parts import Count, first_counts
from ..run import Change, GateResult, RunResults
from .baseline_gate import BaselineGate

MAYBE_NOISE = "left to the paired test"


class Pair(NamedTuple):
    """One case, or one example of a classification, in both runs."""

    name: str
    before: Count
    now: Count
    change_in_checks: Fraction = Fraction(0)  # of a case that passed in neither run

    @property
    def change(self) -> Fraction:
        """Return the change in the pass rate."""
        return Fraction(*self.now) - Fraction(*self.before)


class DropGate(BaselineGate):
    """--llm-alpha: tolerates single regressions, and fails only on a drop in the pass rate that is beyond chance."""

    def __init__(self, baseline: Baseline, file: Path, root: Path, alpha: float) -> None:
        super().__init__(baseline, file, root)
        self._alpha = alpha

    def excuse_for_change(self, change: Change) -> str | None:
        """Leave each regression to the test of the total."""
        return MAYBE_NOISE if change in (Change.REGRESSED, Change.NEEDS_REVIEW) else None

    def require_enough(self, matched: Sequence[tuple[Key, Entry]]) -> None:
        """Raise SetupError if a model has too few passing cases for any drop to reach alpha."""
        droppable: Counter[str] = Counter()
        for key, entry in matched:
            droppable[key.model] += could_drop(entry)
        for model, count in droppable.items():
            if problem := too_few(model or "The target", count, self._alpha / len(droppable)):
                raise SetupError(problem)

    def further_results(self, run: RunResults) -> Iterator[GateResult]:
        """Test each model's drop, with an equal share of alpha."""
        tested = paired_cases(self, run.cases_by_model)
        for model, cases in tested.items():
            yield with_cases_to_rerun(sign_flip_gate(model, cases, self._alpha / len(tested)), run)

    def verdict_in_words(self, run: RunResults) -> list[str]:
        """Add that the `drop` gate decides about the regressions."""
        is_left = any(record.tolerated == MAYBE_NOISE for record in run.cases)
        remark = "Under --llm-alpha, single regressions are allowed, and the `drop` gate checks their total."
        return [*super().verdict_in_words(run), *([remark] if is_left else [])]


def paired_cases(gate: BaselineGate, by_model: Mapping[str, list[Record]]) -> dict[str, list[tuple[Record, Entry]]]:
    """Return each model's cases that were judged in both runs, with their entries."""
    found = {
        model: [case for case in gate.comparable(records) if any(pairs_of([case]))]
        for model, records in by_model.items()
    }
    return {model: cases for model, cases in found.items() if cases}


def with_cases_to_rerun(result: GateResult, run: RunResults) -> GateResult:
    """Have --lf rerun all the cases of a model whose total has dropped."""
    return result if result.passed else dataclasses.replace(result, missed_by=run.nodeids_of(result.model or ""))


def pairs_of(cases: Iterable[tuple[Record, Entry]]) -> Iterator[Pair]:
    """Yield a pair of counts for each judged case, or for each example of a classification."""
    for record, old in cases:
        if old.examples:
            for part, now in first_counts(record).items():
                if part.kind == "example" and part in old.counts:
                    yield Pair(f"{record.nodeid} {part.name}", old.counts[part], now)
        elif record.is_judged:
            pair = Pair(record.nodeid, old.first_count, Count(record.passes, len(record.samples)))
            yield pair if old.passes or record.passes else pair._replace(change_in_checks=_checks_change(record, old))


def _checks_change(record: Record, old: Entry) -> Fraction:
    """Return the mean change over a case's checks, so that a known failure can still get worse."""
    changes = [
        Fraction(*now) - Fraction(*before)
        for part, now in first_counts(record).items()
        if part.kind == "check" and (before := old.count_of(part))
    ]
    return Fraction(sum(changes), max(len(changes), 1))


def could_drop(entry: Entry) -> int:
    """Count the cases or examples of an entry that passed at least once."""
    if entry.examples:
        return sum(passes > 0 for passes, _ in entry.examples.values())
    return int(any(count.passes for count in entry.counts.values()))


def too_few(model: str, count: int, alpha: float) -> str | None:
    """Return a message if a model has too few passing cases for any drop to reach alpha."""
    if count >= (needed := pairs_needed(alpha)):
        return None
    return (
        f"{model} has {plural(count, 'case')} that passed in the baseline. At alpha {alpha:.3g}, at least {needed} are "
        "needed to tell a drop from chance. Add or select more cases. Or leave out --llm-alpha, so that each "
        "regression fails the run."
    )


def sign_flip_gate(model: str, cases: Sequence[tuple[Record, Entry]], alpha: float) -> GateResult:
    """Test a model's change in pass rate under --llm-alpha alone. `alpha` is this model's share."""
    if problem := too_few(model, sum(could_drop(old) for _, old in cases), alpha):
        return GateResult(f"drop[{model}]", False, [problem], model=model)
    pairs = list(pairs_of(cases))
    gate = _result(model, pairs, chance_by_sign_flips(pairs), alpha)
    if any(pair.before.samples != pair.now.samples for pair in pairs):
        figures = f"{gate.figures} The baseline took another number of samples, so that chance is approximate."
        gate = dataclasses.replace(gate, figures=figures)
    broken = [pair.name for pair in pairs if not pair.before.failures and not pair.now.passes]
    return dataclasses.replace(gate, lists=listed("From always passing to always failing", broken, len(broken)))


def chance_by_sign_flips(pairs: Iterable[Pair]) -> float:
    """Return the chance of a drop this large if nothing had changed."""
    return sign_flip_p([pair.change or pair.change_in_checks for pair in pairs])


def total_gate(model: str, cases: Sequence[tuple[Record, Entry]], share: float) -> GateResult:
    """Test a model's total of failures under --llm-confirm. `share` is each case's share of alpha."""
    alpha = share * sum(old.size for _, old in cases)
    return _result(model, list(pairs_of(cases)), chance_of_drop(independent_failures(cases)), alpha)


def independent_failures(cases: Iterable[tuple[Record, Entry]]) -> Iterator[Failures]:
    """Yield the failures of each independent unit, before and now.

    What can fail together counts once: a batch of examples, and the last row for a sheet's conversation.
    """
    last_rows = {}
    for record, old in sorted(cases, key=lambda case: case[0].row or 0):
        if experiment := record.details.get("classification"):
            yield from _batches(old.batches, experiment.get("wrong_by_batch", ()))
        elif record.is_judged:
            before, now = old.first_count, Count(record.passes, len(record.samples))
            failures = Failures((0,) * before.passes + (1,) * before.failures, (0,) * now.passes + (1,) * now.failures)
            if record.conversation:
                last_rows[record.suite, record.sheet, record.conversation] = failures
            else:
                yield failures
    yield from last_rows.values()


def _batches(before: Sequence[Sequence[int]], now: Sequence[Sequence[int]]) -> Iterator[Failures]:
    """Pair the batches of a classification in the two runs."""
    if len(before) == len(now):
        yield from (Failures(tuple(old), tuple(new)) for old, new in zip(before, now, strict=True))
    elif before and now:  # the batch size has changed, so only whole trials compare
        yield Failures(tuple(map(sum, zip(*before, strict=False))), tuple(map(sum, zip(*now, strict=False))))


def _result(model: str, pairs: Sequence[Pair], chance: float, alpha: float) -> GateResult:
    """Say in words whether the pass rate dropped by more than chance, and keep the figures apart."""
    name, cases = f"drop[{model}]", plural(len(pairs), "case")
    subject = model or "the tests with no model"
    if not pairs:
        return GateResult(name, True, [f"No case of {subject} is left to compare."], model=model)
    rates = (
        statistics.fmean(count.passes / count.samples for count in counts)
        for counts in ([pair.before for pair in pairs], [pair.now for pair in pairs])
    )
    before, now = (f"{100 * rate:.1f}".removesuffix(".0") + "%" for rate in rates)
    mean, low, high = mean_with_interval([pair.change for pair in pairs])
    if chance > alpha:
        doubt = f" With {cases}, that is not enough to show a general drop." if mean < 0 and before != now else ""
        lines = [f"The pass rate of {subject} was {before}, and is now {now}.{doubt}"]
    else:
        line = f"The pass rate of {subject} dropped from {before} to {now}. That is too much to be chance."
        if mean >= 0:
            line = f"The pass rate of {subject} did not drop, but more cases got worse than chance can explain."
        lines = [line, "If that is intended, save the baseline again."]
    has_spread = len({pair.change for pair in pairs}) > 1  # without it, the approximation gives no interval
    interval = f" (95% interval {100 * low:+.1f} to {100 * high:+.1f})" if has_spread else ""
    likelihood = "less than one in a million" if chance < 1e-6 else f"{chance:.2g}"
    figures = (
        f"The change is {100 * mean:+.1f} points over {cases}{interval}. If nothing had changed, the chance of a "
        f"result this bad or worse would be {likelihood}; the limit is {alpha:.3g}."
    )
    return GateResult(name, chance > alpha, lines, model=model, figures=figures)
