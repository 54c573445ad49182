"""The results of a finished run, from which every report is made."""

from __future__ import annotations

import enum
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.model.records import JUDGED, Outcome, Record, Usage
from .analysis.changed_replies import ChangedReply, changed_since_baseline, likeliest_first
from .storage.results_file import latest


def in_suite_order(records: Sequence[Record]) -> list[Record]:
    """Sort records by file, sheet and row. They are stored in the order in which they finish."""
    sheets = {sheet: index for index, sheet in enumerate(dict.fromkeys(record.sheet for record in records))}
    return sorted(records, key=lambda record: (record.suite, sheets[record.sheet], record.row or record.line or 0))


class Change(enum.StrEnum):
    """How a case has changed since the baseline."""

    REGRESSED = "regressed"
    FIXED = "fixed"
    STILL_FAILING = "still failing"
    UNCHANGED = "unchanged"
    NEW = "new"
    EDITED = "edited"
    WORSE = "worse"  # a known failure that passes less often
    NEEDS_REVIEW = "needs review"  # it passed before
    STILL_NEEDS_REVIEW = "still needs review"  # it did not pass before either
    OTHER_JUDGE = "other judge"  # the baseline had another judge, so the verdicts cannot be compared
    FLAKY = "flaky"  # under --llm-confirm: it failed, and no more often than chance explains
    NOT_CONFIRMED = "not confirmed"  # under --llm-confirm: it kept failing, and asking stopped before a proof
    CONTROL_FAILS = "control fails too"  # it passed in the baseline, and now fails on the control as well


@dataclass(frozen=True, slots=True)
class Compared:
    """The comparison of a case with the baseline or the control."""

    change: Change
    was: str | None = None  # in words: "PASS", "FAIL, 2 of 3"
    old_reply: str | None = None  # in the turn below
    turn: int = -1  # the turn that broke, or else the last, as an index into the record's shown sample
    note: str = ""  # the evidence, such as "regressed, confirmed: passed 5 of 5 before, 0 of 16 now"
    broken_checks: Sequence[str] = ()  # those that always passed, and now do not
    is_known_failure: bool = False  # it fails now, and only in ways that the baseline has
    old_replies: Sequence[str] = ()  # of each turn; a baseline of format 1 has only the last
    old_calls: Sequence[str] | None = None  # the tool calls of each turn; None if the baseline is too old to have them
    old_accuracy: float | None = None  # of a classification
    old_scores: Mapping[str, float] = field(default_factory=dict)  # by check
    is_control: bool = False  # the old result is the control's, not a baseline's

    @property
    def source(self) -> str:
        """Name where the old result comes from."""
        return "control" if self.is_control else "baseline"


@dataclass(frozen=True, slots=True)
class GateResult:
    """A verdict on the whole run. It is reported as a test of its own."""

    name: str
    passed: bool
    lines: list[str]  # in plain words, the main one first
    partial: bool = False
    missed_by: Sequence[str] = ()  # the node ids that --lf must rerun, though their items did not fail
    model: str | None = None  # None if it covers all
    lists: Sequence[str] = ()  # the cases behind it, as lines for a terminal
    figures: str = ""  # the statistics behind it, for those who ask
    notes: Sequence[str] = ()  # what is worth knowing, but is not why it passed or failed


@dataclass(frozen=True, slots=True)
class OtherFailure:
    """A failure that has no record: a test that asks no model, a teardown, or a file that cannot be collected."""

    nodeid: str
    reason: str


@dataclass
class Tally:
    """Outcomes and usage, added up over some records."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Tally:
        """Add up the records."""
        tally = cls()
        for record in records:
            tally.outcomes[record.outcome] += 1
            tally.usage.add(record.usage)
        return tally

    @property
    def judged(self) -> int:
        """Count the results that passed, failed or need review."""
        return sum(self.outcomes[outcome] for outcome in JUDGED)

    @property
    def pass_rate(self) -> float | None:
        """Return the share of judged results that passed. An ERROR measured nothing, so it is left out."""
        return self.outcomes[Outcome.PASS] / self.judged if self.judged else None


def was_cut_short(attempts: Sequence[Record]) -> bool:
    """Tell whether the run that wrote these records ended before it had run all its selected items."""
    return bool(attempts) and sum(record.attempt == 0 for record in attempts) < attempts[0].planned


@dataclass
class RunResults:
    """A run's records, and what the gates and the conclusion made of them."""

    attempts: list[Record]  # with those that a rerun replaced: they were paid for too
    root: Path  # `Record.suite` is relative to this
    passed: bool = False  # the exit code is 0
    headline: str = ""  # why it passed or failed, in words and with no counts
    interrupted: bool = False
    only_measures: bool = False  # its samples were taken to make a baseline
    gates: list[GateResult] = field(default_factory=list)
    compared: dict[str, Compared] = field(default_factory=dict)  # by node id; empty without a baseline
    removed: list[str] = field(default_factory=list)  # cases that are in the baseline and no longer in the suite
    other_failures: list[OtherFailure] = field(default_factory=list)
    suites_left_out: list[str] = field(default_factory=list)  # of merged shards: files that none of them ran
    flags: Mapping[str, Any] = field(default_factory=dict)  # those that it was concluded under
    other_code: int = 0  # pytest's own exit code, without the gates
    shards_left_out: list[int] = field(default_factory=list)  # of merged shards: pytest-split's missing groups

    @functools.cached_property
    def records(self) -> list[Record]:
        """Return the last attempt of each item."""
        return latest(self.attempts)

    @functools.cached_property
    def cases(self) -> list[Record]:
        """Return the records that gates cover. A Python test without the mark passes or fails as usual."""
        return [record for record in self.records if record.kind != "python"]

    @functools.cached_property
    def cases_by_model(self) -> dict[str, list[Record]]:
        """Group the cases by model, without those that are skipped or only compared."""
        groups: dict[str, list[Record]] = defaultdict(list)
        for record in self.cases:
            if not record.compare_only and record.outcome is not Outcome.SKIPPED:
                groups[record.model].append(record)
        return groups

    def nodeids_of(self, model: str) -> list[str]:
        """Return the node ids of a model's cases."""
        return [record.nodeid for record in self.cases_by_model[model]]

    def with_change(self, change: Change) -> list[Record]:
        """Return the cases that changed in this way since the baseline."""
        return [r for r in self.cases if (compared := self.compared.get(r.nodeid)) and compared.change is change]

    @functools.cached_property
    def changed_replies(self) -> list[ChangedReply]:
        """Return the replies that differ from the baseline's, the likeliest change of meaning first."""
        compared = ((record, self.compared.get(record.nodeid)) for record in self.records)
        return likeliest_first(changed_since_baseline(record, old.old_replies) for record, old in compared if old)

    @functools.cached_property
    def tally(self) -> Tally:
        """Add up all the records."""
        return Tally.of(self.records)

    @property
    def is_partial(self) -> bool:
        """Tell whether some cases of the suites are missing from the run."""
        if self.interrupted or self.suites_left_out:
            return True
        ran: dict[str, set[tuple[str | None, str]]] = defaultdict(set)
        for record in self.cases:
            ran[record.suite].add((record.sheet, record.case_id))
        return any(len(self.cases) < r.collected or len(ran[r.suite]) < r.suite_cases for r in self.cases)

    @property
    def not_reached(self) -> int:
        """Count the selected items that have no result, because their run stopped early."""
        planned = {record.run_id: record.planned for record in self.attempts}
        return max(sum(planned.values()) - sum(record.attempt == 0 for record in self.attempts), 0)

    @functools.cached_property
    def warnings(self) -> list[str]:
        """Return the run's warnings, each once. Callers add to this list."""
        return list(dict.fromkeys(warning for record in self.attempts for warning in record.warnings))

    @functools.cached_property
    def by_model(self) -> dict[str, Tally]:
        """Add up each model's records. The usage includes attempts that a rerun replaced."""
        groups: dict[str, list[Record]] = defaultdict(list)
        for record in self.records:
            groups[record.model].append(record)
        tallies = {model: Tally.of(records) for model, records in groups.items()}
        final = {id(record) for record in self.records}
        for record in self.attempts:
            if id(record) not in final and record.model in tallies:
                tallies[record.model].usage.add(record.usage)
        return tallies

    @functools.cached_property
    def helper_usage(self) -> dict[str, Usage]:
        """Return the usage of the judge, the simulated user and the control, by the name of its row in a table."""
        usages = {
            "(judging)": Usage.total(record.judge_usage for record in self.attempts),
            "(simulated user)": Usage.total(record.user_usage for record in self.attempts),
            "(control)": Usage.total(record.control_usage for record in self.attempts),
        }
        return {name: usage for name, usage in usages.items() if usage.calls}

    @property
    def unstable(self) -> list[Record]:
        """Return the cases whose samples disagree."""
        return [
            r
            for r in self.records
            if len(r.samples) > 1 and r.outcome is not Outcome.ERROR and 0 < r.passes < len(r.samples)
        ]

    @property
    def nothing_judged(self) -> bool:
        """Tell whether replies were recorded and none was judged."""
        outcomes = {record.outcome for record in self.records}
        return Outcome.RECORDED in outcomes and outcomes.isdisjoint(JUDGED)
