"""What a baseline keeps of one case on one model."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.records import Outcome, Record
from .check_scores import case_scores, is_score
from .parts import WHOLE, Count, Part, all_counts

_ALWAYS_WRITTEN = ("outcome", "passes", "samples", "fingerprint")


@dataclass(frozen=True)
class Entry:
    """One line of a baseline, without its key. Format 1 has no `checks`, `scores`, `earlier_replies` or `batches`."""

    outcome: Outcome
    passes: int
    samples: int
    fingerprint: str
    checks: Mapping[str, int] = field(default_factory=dict)  # how often each held
    scores: Mapping[str, float] = field(default_factory=dict)  # by check
    reply: str = ""  # of the last turn
    earlier_replies: Sequence[str] = ()
    examples: Mapping[str, list[int]] = field(default_factory=dict)  # of a classification: [right, tried] by id
    batches: Sequence[Sequence[int]] = ()  # see ClassificationDetails.wrong_by_batch

    @classmethod
    def of(cls, record: Record) -> Entry:
        counts = all_counts(record)
        whole = counts.get(WHOLE, Count(0, len(record.samples)))
        checks = {part.name: count.passes for part, count in counts.items() if part.kind == "check"}
        entry = cls(
            record.outcome, whole.passes, whole.samples, record.fingerprint, checks=checks, scores=case_scores(record)
        )
        if experiment := record.details.get("classification"):
            examples = {part.name: list(count) for part, count in counts.items() if part.kind == "example"}
            return dataclasses.replace(entry, examples=examples, batches=experiment.get("wrong_by_batch", ()))
        # A reply that passed is the one to set beside a later failure.
        sample = next((s for s in record.samples if s.outcome is Outcome.PASS), record.shown_sample)
        *earlier, last = [turn.reply or "" for turn in sample.turns] or [""]
        return dataclasses.replace(entry, reply=last, earlier_replies=earlier)

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Entry:
        """Raises ValueError, LookupError, TypeError or AttributeError if the row is damaged."""
        entry = cls(
            Outcome(row["outcome"]),
            row["passes"],
            row["samples"],
            row["fingerprint"],
            checks=row.get("checks", {}),
            scores=row.get("scores", {}),
            reply=str(row.get("reply", "")),
            earlier_replies=[str(reply) for reply in row.get("earlier_replies", ())],
            examples=row.get("examples", {}),
            batches=row.get("batches", ()),
        )
        for passes, samples in (Count(entry.passes, entry.samples), *entry.counts.values()):
            if not (isinstance(passes, int) and isinstance(samples, int) and 0 <= passes <= samples > 0):
                raise ValueError(f"`{row['id']}` has {passes} passes in {samples} samples")
        if not all(map(is_score, entry.scores.values())):
            raise ValueError(f"`{row['id']}` has a score that is no number")
        if not all(batch and all(isinstance(wrong, int) for wrong in batch) for batch in entry.batches):
            raise ValueError(f"`{row['id']}` has a batch that is no list of counts")
        return entry

    def to_row(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if value or name in _ALWAYS_WRITTEN}

    @functools.cached_property
    def counts(self) -> dict[Part, Count]:
        counts = {}
        if self.outcome is not Outcome.RECORDED:
            counts[WHOLE] = Count(self.passes, self.samples)
        counts |= {Part("check", name): Count(passes, self.samples) for name, passes in self.checks.items()}
        counts |= {Part("example", name): Count(*count) for name, count in self.examples.items()}
        return counts

    def count_of(self, part: Part) -> Count | None:
        """None if it is unknown. A check that is not listed never failed: some are recorded only when they fail."""
        if part.kind == "check" and self.checks and part not in self.counts:
            return Count(self.samples, self.samples)
        return self.counts.get(part)

    @property
    def size(self) -> int:
        """How many cases it stands for: each example of a classification is one."""
        return (self.outcome is not Outcome.RECORDED) + len(self.examples)

    @property
    def in_words(self) -> str:
        if self.samples == 1 or self.outcome is Outcome.RECORDED:
            return self.outcome.value
        return f"{self.outcome}, {self.passes} of {self.samples}"

    def reply_in_turn(self, index: int, turns: int) -> str | None:
        """The old reply to set beside this turn of a conversation that now has `turns` of them."""
        if index < len(self.earlier_replies):
            return self.earlier_replies[index] or None
        if index == turns - 1 or index == len(self.earlier_replies) > 0:
            return self.reply or None
        return None
