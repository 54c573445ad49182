"""Moves the baseline entries of a suite, a sheet or a Python test that has a new name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.places import shown_command, shown_path
from ..run import RunResults
from .file import Baseline, Key


class Home(NamedTuple):
    """Where cases live: a file, and in a workbook one sheet. A renamed Python test has its name as the sheet."""

    suite: str
    sheet: str

    @classmethod
    def of(cls, key: Key) -> Home:
        """Return the home of a baseline entry."""
        return cls(key.suite, key.sheet)

    def holds(self, key: Key) -> bool:
        """Tell whether a baseline entry lives here. A test holds its parameters, and a class its tests."""
        if key.is_python and self.sheet:
            name = key.id == self.sheet or key.id.startswith((f"{self.sheet}[", f"{self.sheet}::"))
            return name and key.suite == self.suite
        return Home.of(key) == self

    def shown(self, root: Path) -> str:
        """Return the home as FILE or FILE::SHEET, relative to the working directory."""
        return "::".join(filter(None, (shown_path(root / self.suite), self.sheet)))


def renames(baseline: Baseline, selected: Iterable[Key]) -> Iterator[tuple[Home, Home]]:
    """Yield an old and a new home where most ids of the new one are those of a home that was not selected."""
    ids: dict[Home, set[str]] = defaultdict(set)
    for key in selected:
        ids[Home.of(key)].add(key.id)
    known = {Home.of(key) for key in baseline.entries}
    left_behind: dict[str, set[Home]] = defaultdict(set)  # by id
    for key in baseline.entries:
        if Home.of(key) not in ids:
            left_behind[key.id].add(Home.of(key))
    for new in sorted(ids.keys() - known):
        shared = Counter(old for name in sorted(ids[new]) for old in sorted(left_behind.get(name, ())))
        for old, count in shared.most_common(1):
            if 2 * count >= len(ids[new]):
                yield old, new


def renames_in(run: RunResults, baseline: Baseline) -> Iterator[tuple[Home, Home]]:
    """Yield the renamed homes of a finished run.

    Two suites can number their cases alike, so only cases with the same content count.
    """
    held = {(key.id, entry.fingerprint) for key, entry in baseline.entries.items()}
    keys = []
    for record in run.cases:
        is_held = (record.case_id, record.fingerprint) in held
        keys.append(Key.of(record) if is_held else Key.of(record)._replace(id=record.nodeid))
    yield from renames(baseline, keys)
    yield from _renamed_tests(run, baseline)


def _renamed_tests(run: RunResults, baseline: Baseline) -> list[tuple[Home, Home]]:
    """Return an old and a new name for each new Python test that has the code of a test that did not run."""
    found = {r.nodeid: baseline.key_of(r, baseline.counterpart(r.model)) for r in run.cases}
    ran = {key.first_twin.case for key in found.values() if key}
    left_behind = {
        entry.fingerprint: key.first_twin
        for key, entry in baseline.entries.items()
        if key.is_python and key.first_twin.case not in ran
    }
    new = ((left_behind.get(r.fingerprint), Key.of(r).first_twin) for r in run.cases if not found[r.nodeid])
    return sorted({(Home(old.suite, old.id), Home(now.suite, now.id)) for old, now in new if old and old.id != now.id})


def advice(old: Home, new: Home, baseline_file: Path, root: Path) -> str:
    """Return the message that tells how to move the entries."""
    was, now = old.shown(root), new.shown(root)
    command = shown_command(["llmeval", "accept", "--llm-baseline", shown_path(baseline_file), "--renamed", was, now])
    return (
        f"{now} has the same cases as {was} in the baseline. If you renamed it, update the baseline with `{command}`."
    )


def moved(baseline: Baseline, old: Home, new: Home) -> Baseline:
    """Return the baseline with a home's entries moved. An entry that the new home already has is kept."""
    staying = {key: entry for key, entry in baseline.entries.items() if not old.holds(key)}

    def renamed(key: Key) -> Key:
        if key.is_python:
            return key._replace(suite=new.suite, id=new.sheet + key.id.removeprefix(old.sheet))
        return key._replace(suite=new.suite, sheet=new.sheet)

    carried = {renamed(key): entry for key, entry in baseline.entries.items() if old.holds(key)}
    return Baseline(carried | staying)
