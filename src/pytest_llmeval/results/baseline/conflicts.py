"""Resolves git's merge conflicts in a baseline, case by case."""

from __future__ import annotations

import re
from pathlib import Path

from ...core.errors import SetupError
from ...core.places import Place
from .entry import Entry
from .file import Baseline, Key

_CONFLICT = re.compile(
    rb"(?ms)^<{7}[^\n]*\n(?P<ours>.*?)(?:^\|{7}[^\n]*\n(?P<base>.*?))?^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n?"
)


def resolve_conflicts(path: Path, root: Path) -> tuple[Baseline, list[Key]]:
    """Return a baseline with the cases of both branches, and the cases for which one entry had to be chosen.

    Of two entries for one case, the one with the higher pass rate is kept, so that a merge excuses no new failure.
    """
    data = path.read_bytes() if path.is_file() else b""
    conflicts = list(_CONFLICT.finditer(data))
    if not conflicts:
        Baseline.load(path, root)
        raise SetupError(f"{Place(path)} has no merge conflict, so there is nothing to resolve.")

    def side(name: str) -> dict[Key, Entry]:
        return Baseline.parse(_CONFLICT.sub(lambda conflict: conflict[name], data), path, root).entries

    ours, theirs = side("ours"), side("theirs")
    # Git writes the common ancestor only with the conflict style diff3.
    base = side("base") if all(conflict["base"] is not None for conflict in conflicts) else {}
    merged, chosen = {}, []
    for key in sorted(ours.keys() | theirs.keys()):
        changed = [entry for entry in (ours.get(key), theirs.get(key)) if entry != base.get(key)] or [base[key]]
        if entries := [entry for entry in changed if entry]:
            merged[key] = max(entries, key=lambda entry: (entry.passes / entry.samples, entry.samples))
            if entries[0] != entries[-1]:
                chosen.append(key)
    return Baseline(merged), chosen
