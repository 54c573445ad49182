"""The order in which people expect a run's cases."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.records import Record


def in_suite_order(records: Sequence[Record]) -> list[Record]:
    """They are stored as they finish."""
    sheets = {sheet: index for index, sheet in enumerate(dict.fromkeys(record.sheet for record in records))}
    return sorted(records, key=lambda record: (record.suite, sheets[record.sheet], record.row or record.line or 0))
