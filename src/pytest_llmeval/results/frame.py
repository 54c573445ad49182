"""A run's records as a pandas DataFrame."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.records import Record
from .store import latest, read_records

if TYPE_CHECKING:
    import pandas

_FIELDS = ("nodeid", "kind", "suite", "sheet", "row", "case_id", "model", "mode", "tags", "prompt", "reply")
_TYPES = {
    **dict.fromkeys(("row", "passes", "samples", "calls", "input_tokens", "output_tokens"), "Int64"),
    **dict.fromkeys(("latency_ms", "cost", "accuracy", "macro_f1"), "Float64"),
}


def load_results(path: str | os.PathLike[str]) -> pandas.DataFrame:
    """One row for each item of a run. `path` is its results.jsonl, or the folder that holds it.

    A figure that is unknown is missing, never 0. Of an item that was rerun, this has the last attempt.
    """
    import pandas

    rows = [_row(record) for record in latest(read_records(Path(path)))]
    return pandas.DataFrame(rows, columns=list(_row(Record()))).astype(_TYPES)


def _row(record: Record) -> dict[str, Any]:
    checks = (check for turn in record.shown_sample.turns for check in turn.checks)
    usage = record.usage
    experiment = record.details.get("classification")
    return {
        **{name: getattr(record, name) for name in _FIELDS},
        "outcome": record.outcome.value,
        "verdict": record.verdict,
        "reason": record.reason,
        "checks": [dataclasses.asdict(check) | {"outcome": check.outcome.value} for check in checks],
        "passes": record.passes,
        "samples": len(record.samples),
        "calls": usage.calls,
        **{
            name: getattr(usage, name) if usage.calls else None
            for name in ("latency_ms", "input_tokens", "output_tokens", "cost")
        },
        "accuracy": experiment["accuracy"] if experiment else None,
        "macro_f1": experiment["macro_f1"] if experiment else None,
        "vars": dict(record.vars),
    }
