"""Names the failures that have no record, which would otherwise leave a red report with no cause."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pytest

from ..core.records import Outcome, Record
from ..core.secrets import Secrets
from ..results.run import OtherFailure

_LONGEST_REASON = 1000


def other_failures(
    reports: Iterable[pytest.TestReport | pytest.CollectReport], records: Sequence[Record]
) -> list[OtherFailure]:
    """A failed subtest is left out where its test's record tells of the failure."""
    told = {record.nodeid for record in records if record.is_red or record.outcome is Outcome.ERROR}
    secrets = Secrets()
    reasons = {report.nodeid: secrets.mask(_message(report)) for report in reports if report.nodeid not in told}
    return [OtherFailure(nodeid, _shortened(reason)) for nodeid, reason in reasons.items()]


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else report.longreprtext


def _shortened(reason: str) -> str:
    """Both ends are kept: a traceback has its cause last."""
    if len(reason) <= _LONGEST_REASON:
        return reason
    half = _LONGEST_REASON // 2
    return f"{reason[:half]}\n…\n{reason[-half:]}"
