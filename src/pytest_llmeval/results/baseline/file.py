"""The baseline file: one sorted line per case and model, to commit and review."""

from __future__ import annotations

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import SetupError
from ...core.files import write_atomically
from ...core.model.records import JUDGED, Outcome, Record
from ...core.places import Place, relative_path, shown_command, shown_path
from .entry import Entry

FORMAT = 3
_KEPT_OUTCOMES = (*JUDGED, Outcome.RECORDED)
_TWIN_NUMBER = re.compile(r"(?<=-[0-9a-f]{8})-\d+$")  # see suites/ids.py
_CONFLICT_MARKER = re.compile(rb"(?m)^<{7}")
WITHOUT_THE_GATE = "If your ini file sets `llm_baseline`, turn that off for this command with `-o llm_baseline=`."


class Key(NamedTuple):
    """Identifies one case on one model."""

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

    @property
    def is_python(self) -> bool:
        """Tell whether the case is a marked test."""
        return self.suite.endswith(".py")

    @property
    def first_twin(self) -> Key:
        """Return the key that all of this case's twins share.

        Twins are cases that only their order numbers: rows with one prompt and no id, and a test's parameters to which
        pytest gives ids such as `case0`.
        """
        return self._replace(id=self.id.partition("[")[0] if self.is_python else _TWIN_NUMBER.sub("", self.id))

    def twin(self, number: int) -> Key:
        """Return the key of the twin with this number."""
        first = self.first_twin.id
        return self._replace(id=f"{first}[{number}]" if self.is_python else f"{first}-{number}")


class Baseline:
    """The results that later runs are compared with."""

    def __init__(self, entries: Mapping[Key, Entry]) -> None:
        self.entries = dict(entries)
        self.models = {key.model for key in entries}
        self.size = sum(entry.size for entry in entries.values())
        self._twins: dict[tuple[Key, str], list[Key]] = defaultdict(list)  # by the first twin and the cells
        for key, entry in entries.items():
            if entry.cells or key.is_python:  # a test's fingerprint covers its parameters
                self._twins[key.first_twin, entry.cells or entry.fingerprint].append(key)

    def counterpart(self, model: str) -> str:
        """Return the model whose entries this model is compared with.

        A baseline of one model stands for any other: that is how a migration is tested.
        """
        return next(iter(self.models)) if len(self.models) == 1 else model

    def entry_for(self, key: Key) -> Entry | None:
        """Return the entry under this key, on the model that the key's model is compared with."""
        return self.entries.get(key._replace(model=self.counterpart(key.model)))

    def entry_of(self, record: Record) -> Entry | None:
        """Return the entry that a record is compared with, if there is one."""
        key = self.key_of(record, self.counterpart(record.model))
        return key and self.entries[key]

    def key_of(self, record: Record, model: str) -> Key | None:
        """Return the key of a record's entry on this model, if it has one.

        Twins are numbered by their order in the file, so they are found by their cells, and then by their checks.
        """
        own = Key.of(record)._replace(model=model)
        twins = self._twins.get((own.first_twin, record.cells))
        if own.is_python and record.cells and not twins:
            twins = self._twins.get((own.first_twin, record.fingerprint))
        if twins:
            return max(twins, key=lambda key: (self.entries[key].fingerprint == record.fingerprint, key == own))
        entry = self.entries.get(own)
        return own if entry and not (record.cells and (entry.cells or own.is_python)) else None

    def sheets_of(self, suite: str) -> set[str]:
        """Return the names of a suite's sheets that have entries. A file with no sheets has an empty name."""
        return {key.sheet for key in self.entries if key.suite == suite}

    def updated(self, records: Iterable[Record], removed: Iterable[Key]) -> Baseline:
        """Return a baseline with these results in it, and without the removed cases."""
        kept = [record for record in records if record.outcome in _KEPT_OUTCOMES and not record.compare_only]
        found = [self.key_of(record, record.model) for record in kept]
        gone = {*removed, *found}
        entries = {key: entry for key, entry in self.entries.items() if key not in gone}
        # A twin stays under its old key, so that sorting a sheet changes no line of the file.
        for record, old in sorted(zip(kept, found, strict=True), key=lambda pair: pair[1] is None):
            key = Key.of(record)
            if record.has_twins:
                numbered = map(key.twin, itertools.count(len(entries) + 2))
                key = next(one for one in itertools.chain([old or key, key], numbered) if one not in entries)
            entries[key] = Entry.of(record)
        return Baseline(entries)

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
            text = path.read_bytes()
        except FileNotFoundError:
            raise SetupError(
                f"{Place(path)}: there is no such baseline. Make it with --llm-save-baseline. {WITHOUT_THE_GATE}"
            ) from None
        except OSError as error:
            raise SetupError(
                f"{Place(path)}: cannot be read: {error.strerror}. Name a file, such as baseline.json."
            ) from None
        if marker := _CONFLICT_MARKER.search(text):
            place = Place(path, line=text.count(b"\n", 0, marker.start()) + 1)
            command = shown_command(["llmeval", "accept", "--llm-baseline", shown_path(path), "--resolve"])
            raise SetupError(
                f"{place}: this baseline has git's merge conflict markers. To keep the cases of both branches, run "
                f"`{command}`."
            )
        return cls.parse(text, path, root)

    @classmethod
    def parse(cls, text: bytes, path: Path, root: Path) -> Baseline:
        """Build a baseline from the contents of the file at `path`. Raise SetupError if they are damaged or too new."""
        try:
            data = json.loads(text)
            if data["format"] not in range(1, FORMAT + 1):
                raise SetupError(
                    f"{Place(path)}: this is baseline format {data['format']}, and this version reads up to "
                    f"format {FORMAT}. Upgrade pytest-llmeval."
                )
            suites = {name: relative_path(path.parent / name, root) for name in {r["suite"] for r in data["cases"]}}
            return cls.from_rows({**row, "suite": suites[row["suite"]]} for row in data["cases"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if path.suffix.lower() != ".json":  # the flag may have swallowed the suite's name
                raise SetupError(
                    f"{Place(path)}: this is not a baseline. Put a file name such as baseline.json after the flag."
                ) from None
            cause = f"no {error}" if isinstance(error, KeyError) else getattr(error, "msg", error)
            raise SetupError(
                f"{Place(path, line=getattr(error, 'lineno', None))}: this baseline cannot be read ({cause}). "
                "Restore it from version control, or delete it and make a new one with --llm-save-baseline."
            ) from None

    def save(self, path: Path, root: Path) -> None:
        """Write the baseline, with each suite's path relative to the file."""
        suites = {name: relative_path(root / name, path.parent) for name in {key.suite for key in self.entries}}
        entries = {key._replace(suite=suites[key.suite]): entry for key, entry in self.entries.items()}
        lines = ",\n".join(json.dumps(_row(key, entries[key]), ensure_ascii=False) for key in sorted(entries))
        text = f'{{"format": {FORMAT}, "cases": [\n{lines}\n]}}\n'
        write_atomically(path.resolve(), text.encode(errors="backslashreplace"))


def _row(key: Key, entry: Entry) -> dict[str, Any]:
    """Return one line of the file, as data for JSON."""
    names = key._asdict()
    if not key.sheet:
        del names["sheet"]
    return names | entry.to_row()
