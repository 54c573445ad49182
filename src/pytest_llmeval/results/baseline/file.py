"""The baseline file: one sorted line per case and model, to commit and review."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...core.errors import SetupError
from ...core.files import write_atomically
from ...core.model.records import Outcome, Record
from ...core.places import Place, relative_path
from ..analysis.check_scores import case_scores, is_score
from .parts import WHOLE, Count, Part, all_counts

_ALWAYS_WRITTEN = ("outcome", "passes", "samples", "fingerprint")


@dataclass(frozen=True)
class Entry:
    """One line of a baseline, without its key. Format 1 has no `checks`, `scores`, `earlier_replies` or `batches`."""

    outcome: Outcome
    passes: int
    samples: int
    fingerprint: str
    checks: Mapping[str, int] = field(default_factory=dict)  # how often each passed
    scores: Mapping[str, float] = field(default_factory=dict)  # by check
    reply: str = ""  # of the last turn
    earlier_replies: Sequence[str] = ()
    examples: Mapping[str, list[int]] = field(default_factory=dict)  # of a classification: [right, tried] by id
    batches: Sequence[Sequence[int]] = ()  # see ClassificationDetails.wrong_by_batch

    @classmethod
    def of(cls, record: Record) -> Entry:
        """Summarise a record as an entry."""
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
        """Build an entry from a line of any baseline format. Raise ValueError if the line is damaged."""
        entry = msgspec.convert(row, cls)
        for passes, samples in (Count(entry.passes, entry.samples), *entry.counts.values()):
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

    def count_of(self, part: Part) -> Count | None:
        """Return how often a part passed, or None if that is unknown.

        A check that is not listed never failed, since some checks are recorded only when they fail.
        """
        if part.kind == "check" and self.checks and part not in self.counts:
            return Count(self.samples, self.samples)
        return self.counts.get(part)

    @property
    def size(self) -> int:
        """Count the cases that the entry stands for: each example of a classification is one."""
        return (self.outcome is not Outcome.RECORDED) + len(self.examples)

    @property
    def in_words(self) -> str:
        """Describe the outcome, with the count of passes if there are several samples."""
        if self.samples == 1 or self.outcome is Outcome.RECORDED:
            return self.outcome.value
        return f"{self.outcome}, {self.passes} of {self.samples}"

    def reply_in_turn(self, index: int, turns: int) -> str | None:
        """Return the old reply to show beside this turn of a conversation that now has `turns` turns."""
        if index < len(self.earlier_replies):
            return self.earlier_replies[index] or None
        if index == turns - 1 or index == len(self.earlier_replies) > 0:
            return self.reply or None
        return None


FORMAT = 2
_READABLE_FORMATS = (1, FORMAT)
_KEPT_OUTCOMES = (Outcome.PASS, Outcome.FAIL, Outcome.RECORDED)
WITHOUT_THE_GATE = "If the ini file sets `llm_baseline`, add `-o llm_baseline=` for that run."


class Key(NamedTuple):
    """Which case, on which model."""

    suite: str  # relative to rootdir here, and to the baseline in the file
    sheet: str
    id: str
    model: str

    @classmethod
    def of(cls, record: Record) -> Key:
        """Return the key of a record's case and model."""
        return cls(record.suite, record.sheet or "", record.case_id, record.model)

    @property
    def case(self) -> tuple[str, str, str]:
        """Return the key without its model."""
        return self.suite, self.sheet, self.id


class Baseline:
    """The results that later runs are compared with."""

    def __init__(self, entries: Mapping[Key, Entry]) -> None:
        self.entries = dict(entries)
        self.models = {key.model for key in entries}
        self.size = sum(entry.size for entry in entries.values())

    def counterpart(self, model: str) -> str:
        """Return the model whose entries this model is compared with.

        A baseline of one model stands for any other: that is how a migration is tested.
        """
        return next(iter(self.models)) if len(self.models) == 1 else model

    def entry_for(self, key: Key) -> Entry | None:
        """Return the entry that this case is compared with, if there is one."""
        return self.entries.get(key._replace(model=self.counterpart(key.model)))

    def sheets_of(self, suite: str) -> set[str]:
        """Return the names of a suite's sheets that have entries. A file with no sheets has an empty name."""
        return {key.sheet for key in self.entries if key.suite == suite}

    def updated(self, records: Iterable[Record], removed: Iterable[Key]) -> Baseline:
        """Return a baseline with these results in it, and without the removed cases."""
        gone = set(removed)
        entries = {key: entry for key, entry in self.entries.items() if key not in gone}
        kept = (r for r in records if r.outcome in _KEPT_OUTCOMES and not r.compare_only)
        return Baseline(entries | {Key.of(record): Entry.of(record) for record in kept})

    def rows(self) -> list[dict[str, Any]]:
        """Return the entries with their keys, as data for JSON."""
        return [_row(key, entry) for key, entry in self.entries.items()]

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]]) -> Baseline:
        """Build a baseline from rows. Raise ValueError or LookupError if one is damaged."""
        entries: dict[Key, Entry] = {}
        for row in rows:
            key = Key(row["suite"], row.get("sheet", ""), row["id"], row["model"])
            if key in entries:
                raise ValueError(f"`{key.id}` is listed twice")
            entries[key] = Entry.from_row(row)
        return cls(entries)

    @classmethod
    def load(cls, path: Path, root: Path) -> Baseline:
        """Read a baseline file. Raise SetupError if it is missing, damaged or too new."""
        try:
            data = json.loads(path.read_bytes())
            if data["format"] not in _READABLE_FORMATS:
                raise SetupError(
                    f"{Place(path)}: this is baseline format {data['format']}, and this version reads up to "
                    f"format {FORMAT}. Upgrade pytest-llmeval."
                )
            suites = {name: relative_path(path.parent / name, root) for name in {r["suite"] for r in data["cases"]}}
            return cls.from_rows({**row, "suite": suites[row["suite"]]} for row in data["cases"])
        except FileNotFoundError:
            raise SetupError(
                f"{Place(path)}: there is no such baseline. Make it with --llm-save-baseline. {WITHOUT_THE_GATE}"
            ) from None
        except OSError as error:
            raise SetupError(
                f"{Place(path)}: cannot be read: {error.strerror}. Name a file, such as baseline.json."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if path.suffix.lower() != ".json":  # the flag may have swallowed the suite's name
                raise SetupError(
                    f"{Place(path)}: this is no baseline. Give the flag a file of its own, such as baseline.json."
                ) from None
            cause = f"no {error}" if isinstance(error, KeyError) else getattr(error, "msg", error)
            raise SetupError(
                f"{Place(path, line=getattr(error, 'lineno', None))}: this is no baseline, or a damaged one ({cause}). "
                "Restore it from version control, or delete it and make a new one with --llm-save-baseline."
            ) from None

    def save(self, path: Path, root: Path) -> None:
        """Write the baseline, with each suite's path relative to the file."""
        suites = {name: relative_path(root / name, path.parent) for name in {key.suite for key in self.entries}}
        entries = {key._replace(suite=suites[key.suite]): entry for key, entry in self.entries.items()}
        lines = ",\n".join(json.dumps(_row(key, entries[key]), ensure_ascii=False) for key in sorted(entries))
        text = f'{{"format": {FORMAT}, "cases": [\n{lines}\n]}}\n'
        write_atomically(path, text.encode(errors="backslashreplace"))


def _row(key: Key, entry: Entry) -> dict[str, Any]:
    """Return one line of the file, as data for JSON."""
    names = key._asdict()
    if not key.sheet:
        del names["sheet"]
    return names | entry.to_row()
