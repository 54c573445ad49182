"""What a baseline knows about one case on one model."""

from __future__ import annotations

import dataclasses
import functools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ...core.model.records import Outcome, Record, TurnRecord
from ...core.text import digest
from ..analysis.check_scores import case_scores, is_score
from .parts import LOOKING_FOR, NOT_WRONG, WHOLE, Count, Part, all_counts, replies_vary
from .references import references_in

_ALWAYS_WRITTEN = ("outcome", "passes", "samples", "fingerprint")
_TURN = re.compile(r"(?s)(.*?)( in turn \d+)?")


@dataclass(frozen=True)
class Entry:
    """One line of a baseline, without its key. A field that an older format lacks has its default."""

    outcome: Outcome
    passes: int
    samples: int
    fingerprint: str
    first_samples: Sequence[int] = ()  # [passes, samples] without the samples that were taken because of these
    varied: bool = False  # its samples did not all have the same reply
    question: str = ""  # see Record.inputs; if only the fingerprint differs, the checks were edited
    shared: str = ""  # see `shared_with_control`
    cells: str = ""  # see Record.cells; stored only for a case that has twins
    judge: str = ""  # empty if it is unknown, or if no check can use one
    checks: Mapping[str, int] = field(default_factory=dict)  # how often each check, and each of its rules, passed
    scores: Mapping[str, float] = field(default_factory=dict)  # by check
    reply: str = ""  # of the last turn
    earlier_replies: Sequence[str] = ()
    calls: Sequence[str] = ()  # the tool calls of each turn, a line for each; empty if there were none
    references: Mapping[str, str] = field(default_factory=dict)  # for `same_meaning` and `no_worse`, by question
    examples: Mapping[str, list[int]] = field(default_factory=dict)  # of a classification: [right, tried] by id
    batches: Sequence[Sequence[int]] = ()  # see ClassificationDetails.wrong_by_batch

    @classmethod
    def of(cls, record: Record) -> Entry:
        """Summarise a record as an entry."""
        counts = all_counts(record)
        whole = counts.get(WHOLE, Count(0, len(record.samples)))
        checks = {part.name: count.passes for part, count in counts.items() if part.kind == "check"}
        entry = cls(
            record.outcome,
            whole.passes,
            whole.samples,
            record.fingerprint,
            first_samples=[record.passes, len(record.samples)] if record.confirmations else (),
            varied=replies_vary(record.all_samples()),
            question=record.inputs.get("question", ""),
            shared=shared_with_control(record),
            cells=record.cells if record.has_twins else "",
            judge=record.judge,
            checks={name: passes for name, passes in checks.items() if not _repeats_its_check(name, checks)},
            scores=case_scores(record),
            references=references_in(record),
        )
        if experiment := record.details.get("classification"):
            examples = {part.name: list(count) for part, count in counts.items() if part.kind == "example"}
            return dataclasses.replace(entry, examples=examples, batches=experiment.get("wrong_by_batch", ()))
        # A reply that passed is the one to show beside a later failure.
        sample = next((s for s in record.samples if s.outcome is Outcome.PASS), record.shown_sample)
        *earlier, last = [turn.reply or "" for turn in sample.turns] or [""]
        calls = [calls_as_text(turn) for turn in sample.turns]
        return dataclasses.replace(entry, reply=last, earlier_replies=earlier, calls=calls if any(calls) else ())

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Entry:
        """Build an entry from a line of any baseline format. Raise ValueError if the line is damaged."""
        entry = msgspec.convert(row, cls)
        for passes, samples in (Count(entry.passes, entry.samples), entry.first_count, *entry.counts.values()):
            if not 0 <= passes <= samples > 0:
                raise ValueError(f"`{row['id']}` has {passes} passes in {samples} samples")
        if not all(map(is_score, entry.scores.values())):
            raise ValueError(f"`{row['id']}` has a score that is no number")
        if not all(entry.batches):
            raise ValueError(f"`{row['id']}` has an empty batch")
        return entry

    def to_row(self) -> dict[str, Any]:
        """Return the entry as data for JSON, without its empty fields."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if value or name in _ALWAYS_WRITTEN}

    @functools.cached_property
    def counts(self) -> dict[Part, Count]:
        """Return how often the whole case, each check and each example passed."""
        counts = {}
        if self.outcome is not Outcome.RECORDED:
            counts[WHOLE] = Count(self.passes, self.samples)
        counts |= {Part("check", name): Count(passes, self.samples) for name, passes in self.checks.items()}
        counts |= {Part("example", name): Count(*count) for name, count in self.examples.items()}
        return counts

    @property
    def first_count(self) -> Count:
        """Return how often the case passed in the samples that were taken whatever their outcome."""
        return Count(*self.first_samples or (self.passes, self.samples))

    def can_use_a_control(self, record: Record) -> bool:
        """Tell whether a control may excuse a failure. It may not if it would get the very edit that is under test."""
        return self.shared in ("", shared_with_control(record))

    def count_of(self, part: Part) -> Count | None:
        """Return how often a part passed, or None if that is unknown."""
        if part in self.counts or part.kind != "check" or not self.checks:
            return self.counts.get(part)
        return Count(self.samples, self.samples) if self._never_failed(part.name) else None

    def _never_failed(self, unlisted: str) -> bool:
        """Tell whether a check or a rule that is not listed is known to have passed in every sample.

        Usually it is, since an `assert` is recorded only when it fails. But older formats list a check without its
        rules, and no check at all for a turn in which an agent gave no answer.
        """
        if unlisted.endswith(NOT_WRONG):
            return False
        if self.question or self.shared:  # only format 3 has these
            return True
        if unlisted.startswith("assert"):
            return LOOKING_FOR not in unlisted
        name, turn = _name_and_turn(unlisted)
        passes = {known: n for text, n in self.checks.items() for known, at in [_name_and_turn(text)] if at == turn}
        if wholes := [known for known in passes if name.startswith((f"{known}:", f"{known} "))]:
            return passes[max(wholes, key=len)] == self.samples
        return passes.get("tools", self.samples) == self.samples

    @property
    def size(self) -> int:
        """Count the cases that the entry stands for: each example of a classification is one."""
        return (self.outcome is not Outcome.RECORDED) + len(self.examples)

    @property
    def accuracy(self) -> float | None:
        """Return the share of a classification's answers that were right."""
        tried = sum(tried for _, tried in self.examples.values())
        return sum(right for right, _ in self.examples.values()) / tried if tried else None

    @property
    def in_words(self) -> str:
        """Describe the outcome, with the count of passes if there are several samples."""
        if self.samples == 1 or self.outcome is Outcome.RECORDED:
            return self.outcome.in_words
        return f"{self.outcome.in_words}, {self.passes} of {self.samples}"

    def reply_in_turn(self, index: int, turns: int) -> str | None:
        """Return the old reply to show beside this turn of a conversation that now has `turns` turns."""
        if index < len(self.earlier_replies):
            return self.earlier_replies[index] or None
        if index == turns - 1 or index == len(self.earlier_replies) > 0:
            return self.reply or None
        return None


def shared_with_control(record: Record) -> str:
    """Return a digest of what a control gets from the project too: the request, and the code that a test runs."""
    is_row = "question" in record.inputs
    parts = [record.inputs.get("sent"), None if is_row else record.inputs.get("project")]
    return digest(parts, 8) if any(parts) else ""


def calls_as_text(turn: TurnRecord) -> str:
    """Return a line for each tool call of a turn. Keys are sorted, since their order means nothing."""
    return "\n".join(
        f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False, sort_keys=True, default=str)})"
        for call in turn.tool_calls
    )


def _name_and_turn(text: str) -> tuple[str, str]:
    """Split a check's name in the baseline from the words that name its turn."""
    match = _TURN.fullmatch(text)
    assert match
    return match[1], match[2] or ""


def _repeats_its_check(name: str, checks: Mapping[str, int]) -> bool:
    """Tell whether this is the NOT_WRONG rule of a check that never needed review."""
    return name.endswith(NOT_WRONG) and checks[name] == checks.get(name.removesuffix(NOT_WRONG))
