"""Give cases ids that survive inserting, deleting and sorting rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from ..core.errors import SetupError
from ..core.model.cases import EVERY_MODEL, Case
from ..core.model.cells import Row
from ..core.text import digest
from .sheets.names import mode_target

_SLUG_LENGTH = 32


def assign_ids(cases: Sequence[Case]) -> None:
    """Derive an id for each case that has none, and refuse repeated ids.

    Call before defaults are added, so that editing the suite's system prompt renames nothing.
    """
    alike: dict[tuple[str | None, str], list[Case]] = defaultdict(list)
    for case in cases:
        if not case.id:
            alike[case.place.sheet, _derived_id(case)].append(case)
    for (_, base), group in alike.items():
        # A results sheet adds `<Target> Mode` columns, so modes only order the cases and are not part of an id.
        if len(group) > 1:
            group.sort(key=_target_modes)
        for index, case in enumerate(group):
            case.id = f"{base}-{index + 1}" if index else base
            case.cells, case.has_twins = _cells(case), len(group) > 1
    first: dict[tuple[str | None, str], Case] = {}
    for case in cases:
        if (other := first.setdefault((case.place.sheet, case.id), case)) is not case:
            where = other.place.within_file
            raise SetupError(
                f"{case.place}: the id `{case.id}` is repeated from {where}. Give each case a different id."
            )


def _cells(case: Case) -> str:
    """Return a digest of the cells that distinguish cases with the same prompt, without checks and case number."""
    checks = case.vars.expectations if isinstance(case.vars, Row) else ()
    return digest({name: v for name, v in case.vars.items() if name not in checks and v not in ("", case.number)}, 8)


def _target_modes(case: Case) -> list[str]:
    """Return a case's modes as a sort key.

    Empty cells are included, so that a column added on the right can only break ties.
    """
    if case.place.row is None:
        return list(case.modes.values())
    return [cell for header, cell in case.vars.items() if mode_target(header)]


def _derived_id(case: Case) -> str:
    """Return the start of the prompt, followed by a hash of what the case sends."""
    turns = [(turn.prompt, turn.context or "", turn.file_names) for turn in case.turns]
    sent: list[object] = [turns, case.system or "", case.conversation, case.modes.get(EVERY_MODEL), case.tools]
    opening = case.turns[0].prompt
    if case.history:
        sent.append([message.as_openai() for message in case.history])
    if case.user:
        sent.append([case.user.goal, case.user.persona])
        opening = case.user.goal
    slug = re.sub(r"[\W_]+", "-", opening[: 4 * _SLUG_LENGTH].lower()).strip("-")
    if len(slug) > _SLUG_LENGTH:
        slug = slug[: _SLUG_LENGTH + 1].rpartition("-")[0] or slug[:_SLUG_LENGTH]
    return f"{slug or 'case'}-{digest(sent, 8)}"
