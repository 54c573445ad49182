"""Results by tag, by the cause of their error, and by a sheet's own columns such as Category or Priority."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..core.model.cells import header_key
from ..core.model.records import Outcome, Record
from ..core.text import normalise, shorten
from ..results.run import Tally
from ..tables.layout import is_added_header

BLANK = "(blank)"
_MOST_GROUPS = 50
_LONGEST_VALUE = 80


@dataclass(frozen=True, slots=True)
class Group:
    """The results that share a tag, a cause of error, or a value in one column."""

    name: str
    records: Sequence[Record]

    def tally(self, model: str) -> Tally:
        """Count the group's outcomes for one model."""
        return Tally.of(record for record in self.records if record.model == model)


@dataclass(frozen=True, slots=True)
class Breakdown:
    """One column of a sheet, with a group for each of its values, the weakest first."""

    column: str
    groups: Sequence[Group]


def by_tag(records: Iterable[Record]) -> list[Group]:
    """Group the results by tag, the lowest pass rate first."""
    tagged: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        for tag in set(record.tags):
            tagged[tag].append(record)
    return sorted((Group(tag, own) for tag, own in tagged.items()), key=_weakest_first)


def by_cause(records: Iterable[Record]) -> list[Group]:
    """Group the ERRORs by their cause, the most common first.

    One outage is one group, however many results it cost.
    """
    lost: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.outcome is Outcome.ERROR:
            lost[shorten(record.reason, 300) or "(no reason)"].append(record)
    return sorted((Group(cause, own) for cause, own in lost.items()), key=lambda group: -len(group.records))


def by_column(records: Iterable[Record]) -> list[Breakdown]:
    """Return a breakdown for each column that sorts the rows into a few groups.

    Sheets that share a header are counted together.
    """
    headers: dict[str, str] = {}
    cells: dict[str, list[tuple[str, Record]]] = defaultdict(list)
    for record in records:
        for header, value in _own_cells(record):
            first_spelling = headers.setdefault(header_key(header), header)
            cells[first_spelling].append((value, record))
    return [Breakdown(header, groups) for header, column in cells.items() if (groups := _groups(column))]


def _own_cells(record: Record) -> Iterator[tuple[str, str]]:
    """Yield the cells that describe a row: not its prompt, its checks or its id."""
    if record.layout is None:
        return
    with_role = record.layout.get("with_role", ())
    for header, value in record.vars.items():
        if header not in with_role and not is_added_header(header):
            yield header, "" if value is None else str(value)


def _groups(column: Sequence[tuple[str, Record]]) -> list[Group]:
    """Group a column's results by value.

    There are no groups for a column of free text, of names that hardly repeat, or of one value.
    """
    names: dict[str, str] = {}
    members: dict[str, list[Record]] = defaultdict(list)
    for value, record in column:
        first_spelling = names.setdefault(normalise(value), " ".join(value.split()))
        members[first_spelling].append(record)
        if len(members) > _MOST_GROUPS or len(first_spelling) > _LONGEST_VALUE:
            return []
    values = members.keys() - {""}
    filled_rows = {(record.suite, record.sheet, record.case_id) for value in values for record in members[value]}
    if len(members) < 2 or len(values) > len(filled_rows) * 2 / 3:
        return []
    return sorted((Group(name or BLANK, own) for name, own in members.items()), key=_weakest_first)


def _weakest_first(group: Group) -> tuple[float, str]:
    """Return a sort key: the lowest pass rate of any model. A group with nothing judged comes last."""
    tallies = [group.tally(model) for model in {record.model for record in group.records}]
    rates = [tally.outcomes[Outcome.PASS] / tally.judged for tally in tallies if tally.judged]
    return min(rates, default=2), group.name
