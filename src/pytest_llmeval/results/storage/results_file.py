"""results.jsonl: one record a line, appended as items finish."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import SetupError
from ...core.files import write_atomically
from ...core.model.records import Outcome, Record
from ...core.places import Place
from ..decision import finish
from ..withdrawing import with_withdrawals
from .earlier_run import last_set_aside

FORMAT = 2  # format 1 has the same fields, but no NEEDS_REVIEW, `item_result` or `inputs`
FILE_NAME = "results.jsonl"


def to_line(record: Record) -> str:
    """Return a record as one line of JSON."""
    line = json.dumps({"format": FORMAT, **record.to_dict()}, ensure_ascii=False, default=str)
    if line.isascii():
        return line
    # Some readers take these for line ends.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    # A lone surrogate becomes \udXXX, which is also how JSON spells it.
    return line.encode(errors="backslashreplace").decode()


def write_records(path: Path, records: Iterable[Record]) -> None:
    """Replace a results file with these records."""
    data = io.BytesIO()  # a join would hold every line twice
    data.writelines(f"{to_line(record)}\n".encode() for record in records)
    write_atomically(path, data.getvalue())


def read_records(path: Path) -> list[Record]:
    """Read a results.jsonl, or the one in this folder. A last line that was cut off is left out."""
    path = path / FILE_NAME if path.is_dir() else path
    try:
        lines = path.read_bytes().rstrip(b"\0").split(b"\n")  # a power cut can leave NUL bytes at the end
    except OSError as error:
        if not path.exists() and (before := last_set_aside(path)):
            raise SetupError(
                f"{Place(path.parent)}: the last run here ended before its first result. "
                f"The run before it is in {Place(before)}."
            ) from None
        raise SetupError(f"{Place(path)}: cannot be read: {error.strerror}.") from None
    records = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records.append(_record(json.loads(line), Place(path, line=number)))
        except (ValueError, LookupError, TypeError, AttributeError):
            if number < len(lines) or not line.startswith(b'{"format"'[: len(line)]):
                raise SetupError(
                    f"{Place(path, line=number)}: this is not a result. Name a results.jsonl that a run wrote."
                ) from None
    return with_withdrawals(records)  # a run that was killed has not applied them


def _record(data: dict[str, object], place: Place) -> Record:
    """Build a record from a line of any results format."""
    if data["format"] not in range(1, FORMAT + 1):
        raise SetupError(
            f"{place}: this is results format {data['format']}, and this version reads up to format {FORMAT}. "
            "Upgrade pytest-llmeval."
        )
    if "outcome" not in data or "samples" not in data:
        raise ValueError("no result")
    record = Record.from_dict(data)
    if record.item_result is None:
        # Format 1 does not say when the outcome came from something other than the samples.
        by_samples = finish(record)
        has_no_review = record.suite.endswith(".py") or record.outcome is Outcome.ERROR
        if by_samples.outcome is not record.outcome or (has_no_review and by_samples.reason != record.reason):
            record.end_as(record.outcome, record.reason)
    return record


def latest(records: Iterable[Record]) -> list[Record]:
    """Return the last attempt of each item."""
    return list({(record.suite, record.nodeid): record for record in records}.values())
