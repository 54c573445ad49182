"""The baseline file: one sorted line per case and model, to commit and review."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import SetupError
from ..core.files import write_atomically
from ..core.places import Place, relative_path
from ..core.records import Outcome, Record
from .entry import Entry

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
        return cls(record.suite, record.sheet or "", record.case_id, record.model)

    @property
    def case(self) -> tuple[str, str, str]:
        return self.suite, self.sheet, self.id


class Baseline:
    """The results that later runs are held to."""

    def __init__(self, entries: Mapping[Key, Entry]) -> None:
        self.entries = dict(entries)
        self.models = {key.model for key in entries}
        self.size = sum(entry.size for entry in entries.values())

    def counterpart(self, model: str) -> str:
        """A baseline of one model stands for any other: that is how a migration is tested."""
        return next(iter(self.models)) if len(self.models) == 1 else model

    def entry_for(self, key: Key) -> Entry | None:
        return self.entries.get(key._replace(model=self.counterpart(key.model)))

    def sheets_of(self, suite: str) -> set[str]:
        """Empty if the suite is not in the baseline. A file with no sheets has one, whose name is empty."""
        return {key.sheet for key in self.entries if key.suite == suite}

    def updated(self, records: Iterable[Record], removed: Iterable[Key]) -> Baseline:
        gone = set(removed)
        entries = {key: entry for key, entry in self.entries.items() if key not in gone}
        kept = (r for r in records if r.outcome in _KEPT_OUTCOMES and not r.compare_only)
        return Baseline(entries | {Key.of(record): Entry.of(record) for record in kept})

    def rows(self) -> list[dict[str, Any]]:
        return [_row(key, entry) for key, entry in self.entries.items()]

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]]) -> Baseline:
        entries: dict[Key, Entry] = {}
        for row in rows:
            key = Key(row["suite"], row.get("sheet", ""), row["id"], row["model"])
            if key in entries:
                raise ValueError(f"`{key.id}` is listed twice")
            entries[key] = Entry.from_row(row)
        return cls(entries)

    @classmethod
    def load(cls, path: Path, root: Path) -> Baseline:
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
        suites = {name: relative_path(root / name, path.parent) for name in {key.suite for key in self.entries}}
        entries = {key._replace(suite=suites[key.suite]): entry for key, entry in self.entries.items()}
        lines = ",\n".join(json.dumps(_row(key, entries[key]), ensure_ascii=False) for key in sorted(entries))
        text = f'{{"format": {FORMAT}, "cases": [\n{lines}\n]}}\n'
        write_atomically(path, text.encode(errors="backslashreplace"))


def _row(key: Key, entry: Entry) -> dict[str, Any]:
    names = key._asdict()
    if not key.sheet:
        del names["sheet"]
    return names | entry.to_row()
