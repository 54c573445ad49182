"""Which mode a target is asked in."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.cases import EVERY_MODEL
from ..core.targets import TargetSpec
from ..core.text import normalise
from .target_settings import known_mode


def mode_for(target: TargetSpec, written: Mapping[str, str]) -> str | None:
    """Its own cell, else the shared `Mode` cell, else what `mode_from` makes of another target's mode."""
    own, shared = _look_up(written, target.name), written.get(EVERY_MODEL)
    rules = target.settings.get("mode_from", {})
    # With `mode_from`, a shared mode that this target lacks is the other target's.
    mode = own or (shared if shared and (not rules or known_mode(target, shared)) else None)
    for other, table in rules.items():
        theirs = _look_up(written, other) or shared
        mode = mode or _look_up(table, theirs or EVERY_MODEL) or table.get(EVERY_MODEL)
    return mode and (known_mode(target, mode) or mode)


def _look_up(table: Mapping[str, str], name: str) -> str | None:
    return next((value for key, value in table.items() if normalise(key) == normalise(name)), None)
