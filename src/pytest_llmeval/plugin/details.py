"""Keeps the terminal's details readable, and quick: pytest's take time that grows with the square of their number."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ..core.text import plural

_DETAILED = 50


@contextlib.contextmanager
def few_details(stats: dict[str, list[Any]]) -> Iterator[list[str]]:
    """Inside, the terminal sees 50 of our failures and each cause of an error once. Yields what it left out."""
    whole: dict[str, list[Any]] = {key: stats[key] for key in ("failed", "error") if key in stats}
    left_out = []
    for key, reports in whole.items():
        shown: dict[object, int] = {}
        for report in filter(_is_ours, reports):
            if len(shown) < _DETAILED:
                shown.setdefault(report.llmeval_reason if key == "error" else id(report), id(report))
        kept = set(shown.values())
        stats[key] = [report for report in reports if id(report) in kept or not _is_ours(report)]
        if hidden := len(reports) - len(stats[key]):
            what = plural(hidden, "more error" if key == "error" else "more failure")
            why = "each cause is shown once" if len(shown) < _DETAILED else f"the first {_DETAILED} are shown"
            left_out.append(f"{what} not shown above ({why}). JUnit and the results hold them all.")
    try:
        yield left_out
    finally:
        stats.update(whole)


def _is_ours(report: Any) -> bool:
    return hasattr(report, "llmeval_outcome")
