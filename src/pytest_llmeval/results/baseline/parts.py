"""The parts of a case that can break on their own: the whole, each of its checks, and each of its examples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ...core.model.records import FORBIDDEN_CALL, JUDGED, NOT_PASSED, RULES, CheckRecord, Outcome, Record, Sample


class Part(NamedTuple):
    """A whole case, one of its checks, or one example of a classification."""

    kind: Literal["case", "check", "example"]
    name: str = ""


WHOLE = Part("case")
# A rule of every check, which a NEEDS REVIEW passes. With it, a check that needed review cannot turn to FAIL unseen.
NOT_WRONG = ": not wrong"
LOOKING_FOR = ", looking for "  # in the rule of an assert that checks several texts


class Count(NamedTuple):
    """How often a part passed."""

    passes: int
    samples: int

    @property
    def failures(self) -> int:
        """Count the samples that did not pass."""
        return self.samples - self.passes

    def __str__(self) -> str:
        return f"{self.passes} of {self.samples}"


class CheckOutcome(NamedTuple):
    """One check in one sample, under the name that a baseline knows it by."""

    name: str
    turn: int
    failed: bool
    is_forbidden_call: bool = False  # it failed on a tool call that `never` or `requires` forbids


def first_counts(record: Record) -> dict[Part, Count]:
    """Count each part's passes in the first samples, which were taken whatever their outcome."""
    return counts_in(record, record.samples)


def all_counts(record: Record) -> dict[Part, Count]:
    """Count each part's passes, including the samples that were taken to confirm a failure."""
    return counts_in(record, record.all_samples())


def check_outcomes(record: Record, sample: Sample) -> Iterator[CheckOutcome]:
    """Yield each check of a sample, and each of its rules, under its name in the baseline.

    The name includes the turn, except with a simulated user, whose turns differ from sample to sample.
    """
    has_fixed_turns = len(sample.turns) > 1 and "user" not in record.details
    is_overruled = sample.reviewed is Outcome.PASS
    for index, turn in enumerate(sample.turns):
        seen: Counter[str] = Counter()
        for check in turn.checks:
            seen[check.name] += 1
            name = check.name
            if seen[name] > 1:
                name += f" {seen[name]}"
            where = f" in turn {index + 1}" if has_fixed_turns else ""
            failed = check.outcome in NOT_PASSED and not is_overruled
            is_forbidden = failed and bool(check.data and check.data.get(FORBIDDEN_CALL))
            yield CheckOutcome(name + where, index, failed)
            if failed:
                yield CheckOutcome(name + where + NOT_WRONG, index, check.outcome is Outcome.FAIL)
            for rule, passed in _rules_of(check).items():
                forbids = is_forbidden and not passed and rule.startswith(("never", "requires"))
                yield CheckOutcome(f"{name}: {rule}{where}", index, failed and not passed, forbids)


def forbidden_calls(record: Record) -> list[Part]:
    """Return the rules on tool calls that forbid a call which was made in any sample."""
    outcomes = (check for sample in record.all_samples() for check in check_outcomes(record, sample))
    return list(dict.fromkeys(Part("check", check.name) for check in outcomes if check.is_forbidden_call))


def replies_vary(samples: Sequence[Sample]) -> bool:
    """Tell whether two of the samples differ in a reply's text or in the tools that were called."""
    replies = [
        [(turn.reply, [(call["name"], call.get("arguments")) for call in turn.tool_calls]) for turn in sample.turns]
        for sample in samples
    ]
    return any(reply != replies[0] for reply in replies)


def _rules_of(check: CheckRecord) -> Mapping[str, bool]:
    """Return whether each of a check's rules passed, by name."""
    rules = check.data.get(RULES) if check.data else None
    return rules if isinstance(rules, Mapping) else {}


def counts_in(record: Record, samples: Sequence[Sample]) -> dict[Part, Count]:
    """Count the passes of the whole case, each check and each example."""
    judged = [sample for sample in samples if sample.outcome in JUDGED]
    counts = {}
    if judged:
        counts[WHOLE] = Count(sum(sample.outcome is Outcome.PASS for sample in judged), len(judged))
    return counts | _check_counts(record, judged) | _example_counts(record, samples)


def _check_counts(record: Record, samples: Sequence[Sample]) -> dict[Part, Count]:
    """Count each check's passes. A check that is missing passed: some are recorded only when they fail."""
    failed_in: dict[str, set[int]] = {}
    for number, sample in enumerate(samples):
        for check in check_outcomes(record, sample):
            numbers = failed_in.setdefault(check.name, set())
            if check.failed:
                numbers.add(number)
    total = len(samples)
    return {Part("check", name): Count(total - len(numbers), total) for name, numbers in failed_in.items()}


def _example_counts(record: Record, samples: Sequence[Sample]) -> dict[Part, Count]:
    """Count how often each example of a classification was right."""
    right: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    for sample in samples:
        right.update(name for name, is_right in sample.examples.items() if is_right)
        tried.update(sample.examples.keys())
    if not tried and (experiment := record.details.get("classification")):  # results from version 1.0 have only sums
        return {Part("example", e["id"]): Count(e["passes"], e["samples"]) for e in experiment["examples"]}
    return {Part("example", name): Count(right[name], count) for name, count in tried.items()}
