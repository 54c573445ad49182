"""Limits the failures that the terminal shows in detail, and names those that have no record."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pytest

from ...core.model.records import Outcome, Record
from ...core.secrets import Secrets
from ...core.text import plural
from ...results.run import OtherFailure

_DETAILED = 50


@contextlib.contextmanager
def few_details(stats: dict[str, list[Any]]) -> Iterator[list[str]]:
    """Limit the terminal to 50 of our failures and each cause of an error once. Yields lines on what is left out.

    pytest's own details take time that grows with the square of their number.
    """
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
            left_out.append(f"{what} not shown above ({why}). report.html has them all.")
    try:
        yield left_out
    finally:
        stats.update(whole)


def _is_ours(report: Any) -> bool:
    """Return whether a report carried a record."""
    return hasattr(report, "llmeval_outcome")


_LONGEST_REASON = 1000


def other_failures(
    reports: Iterable[pytest.TestReport | pytest.CollectReport], records: Sequence[Record]
) -> list[OtherFailure]:
    """Return the failures that have no record. A subtest is left out where its test's record tells of it."""
    told = {record.nodeid for record in records if record.is_red or record.outcome is Outcome.ERROR}
    secrets = Secrets()
    reasons = {report.nodeid: secrets.mask(_message(report)) for report in reports if report.nodeid not in told}
    return [OtherFailure(nodeid, _shortened(reason)) for nodeid, reason in reasons.items()]


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    """Return the main line of a failed report."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else report.longreprtext


def _shortened(reason: str) -> str:
    """Shorten a reason in the middle, since a traceback has its cause last."""
    if len(reason) <= _LONGEST_REASON:
        return reason
    half = _LONGEST_REASON // 2
    return f"{reason[:half]}\n…\n{reason[-half:]}"
