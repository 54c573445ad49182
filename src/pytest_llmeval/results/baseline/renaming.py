"""Carries over the baseline entries of a suite or a sheet that has a new name."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.places import shown_path
from ..run import RunResults
from .file import Baseline, Key


class Home(NamedTuple):
    """Where cases live: a file, and in a workbook one sheet."""

    suite: str
    sheet: str

    @classmethod
    def of(cls, key: Key) -> Home:
        """Return the home of a baseline entry."""
        return cls(key.suite, key.sheet)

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
    return renames(baseline, keys)


def advice(old: Home, new: Home, baseline_file: Path, root: Path) -> str:
    """Return the message that tells how to carry the entries over."""
    was, now = old.shown(root), new.shown(root)
    command = shlex.join(["llmeval", "accept", "--llm-baseline", shown_path(baseline_file), "--renamed", was, now])
    return (
        f"{now} has the cases that the baseline holds for {was}. If it was saved under a new name, "
        f"carry its entries over with `{command}`."
    )


def moved(baseline: Baseline, old: Home, new: Home) -> Baseline:
    """Return the baseline with a home's entries moved. An entry that the new home already has is kept."""
    staying = {key: entry for key, entry in baseline.entries.items() if Home.of(key) != old}
    carried = {
        key._replace(suite=new.suite, sheet=new.sheet): entry
        for key, entry in baseline.entries.items()
        if Home.of(key) == old
    }
    return Baseline(carried | staying)
