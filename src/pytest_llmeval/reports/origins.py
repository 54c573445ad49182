"""Where a result came from, if it was not simply asked once in this run."""

from __future__ import annotations

from ..core.records import Record
from ..core.text import plural


def origin_of(record: Record) -> list[str]:
    """Sentences, the same in every report."""
    sentences = []
    if record.kept:
        sentences.append(f"Kept from an earlier run, measured {record.measured_in_words}.")
    if record.failed_tries:
        sentences.append(f"Retested: try {record.failed_tries + 1}, after {plural(record.failed_tries, 'FAIL')}.")
    return sentences
