"""All that the reports are made from."""

from __future__ import annotations

import enum
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.records import Outcome, Record, Usage
from .store import latest


class Change(enum.StrEnum):
    """A case against the baseline."""

    REGRESSED = "regressed"
    FIXED = "fixed"
    STILL_FAILING = "still failing"
    UNCHANGED = "unchanged"
    NEW = "new"
    EDITED = "edited"


@dataclass(frozen=True, slots=True)
class Compared:
    change: Change
    was: str | None = None  # in words: "PASS", "2 of 3"
    old_reply: str | None = None
    old_scores: Mapping[str, float] = field(default_factory=dict)  # by check


@dataclass(frozen=True, slots=True)
class GateResult:
    """A verdict on the whole run. It is reported as a test of its own."""

    name: str
    passed: bool
    lines: list[str]  # in plain words, the main one first
    partial: bool = False
    missed_by: Sequence[str] = ()  # the node ids of all the cases in a figure that fell short


@dataclass(frozen=True, slots=True)
class OtherFailure:
    """A failure that has no record: a test that asks no model, a teardown, or a file that cannot be collected."""

    nodeid: str
    reason: str


@dataclass
class Tally:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Tally:
        tally = cls()
        for record in records:
            tally.outcomes[record.outcome] += 1
            tally.usage.add(record.usage)
        return tally

    @property
    def judged(self) -> int:
        return self.outcomes[Outcome.PASS] + self.outcomes[Outcome.FAIL]


@dataclass
class RunResults:
    attempts: list[Record]  # with those that a rerun replaced: they were paid for too
    root: Path  # `Record.suite` is relative to this
    passed: bool = False  # the exit code is 0
    headline: str = ""  # the verdict in a sentence
    interrupted: bool = False
    gates: list[GateResult] = field(default_factory=list)
    compared: dict[str, Compared] = field(default_factory=dict)  # by node id; empty without a baseline
    removed: list[str] = field(default_factory=list)  # cases that are in the baseline and no longer in the suite
    other_failures: list[OtherFailure] = field(default_factory=list)

    @functools.cached_property
    def records(self) -> list[Record]:
        return latest(self.attempts)

    @functools.cached_property
    def cases(self) -> list[Record]:
        """What gates cover: a Python test passes or fails as usual."""
        return [record for record in self.records if record.kind != "python"]

    @functools.cached_property
    def cases_by_model(self) -> dict[str, list[Record]]:
        """Without what is never judged."""
        groups: dict[str, list[Record]] = defaultdict(list)
        for record in self.cases:
            if not record.compare_only and record.outcome is not Outcome.SKIPPED:
                groups[record.model].append(record)
        return groups

    @property
    def is_partial(self) -> bool:
        return self.interrupted or len(self.cases) < max((record.collected for record in self.cases), default=0)

    @functools.cached_property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for record in self.attempts for warning in record.warnings))

    @functools.cached_property
    def by_model(self) -> dict[str, Tally]:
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
    def judge_usage(self) -> Usage:
        return Usage.total(record.judge_usage for record in self.attempts)

    @property
    def unstable(self) -> list[Record]:
        """Cases whose samples disagree."""
        return [
            r
            for r in self.records
            if len(r.samples) > 1 and r.outcome is not Outcome.ERROR and 0 < r.passes < len(r.samples)
        ]

    @property
    def nothing_judged(self) -> bool:
        outcomes = {record.outcome for record in self.records}
        return Outcome.RECORDED in outcomes and not outcomes & {Outcome.PASS, Outcome.FAIL}
