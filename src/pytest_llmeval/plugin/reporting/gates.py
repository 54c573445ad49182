"""Reports each run-level gate as a test of its own. A gate is not an item, so it cannot be deselected."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import pytest

from ...core.model.records import Record
from ...core.text import printable
from ...results.run import GateResult

_FILE = "llmeval"
_LAST_FAILED = "cache/lastfailed"
_PHASES: Sequence[Literal["setup", "call", "teardown"]] = ("setup", "call", "teardown")


def report_gates(session: pytest.Session, gates: Sequence[GateResult]) -> None:
    """Report each gate to pytest as a passed or failed test."""
    hook = session.config.hook
    session.testscollected += len(gates)
    for gate in gates:
        name = printable(gate.name)
        nodeid, location = f"{_FILE}::{name}", (_FILE, None, name)
        lines = filter(None, (*gate.lines, *gate.notes, gate.figures, *gate.lists))
        text = printable(("partial: " if gate.partial else "") + "\n".join(lines))
        hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
        for when in _PHASES:
            failed = when == "call" and not gate.passed
            report = pytest.TestReport(
                nodeid,
                location,
                keywords={},
                outcome="failed" if failed else "passed",
                longrepr=text if failed else None,
                when=when,
                user_properties=[("gate", text)],
            )
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)


def shorten_failed_gates(stats: Mapping[str, Sequence[pytest.TestReport]]) -> None:
    """Cut each failed gate's report to one line, since the summary shows it in full. JUnit has the whole text."""
    for report in stats.get("failed", ()):
        if report.nodeid.startswith(f"{_FILE}::"):
            report.longrepr = str(report.longrepr).partition("\n")[0]


def remember_for_last_failed(config: pytest.Config, gates: Sequence[GateResult], withdrawn: Sequence[Record]) -> None:
    """Have --lf rerun all cases of a failed gate. Otherwise it would skip the tolerated ones, and pass."""
    cases = {nodeid: True for gate in gates for nodeid in gate.missed_by}
    cases |= {record.nodeid: True for record in withdrawn}  # pytest knows them as passed
    if cases and (cache := getattr(config, "cache", None)):
        cache.set(_LAST_FAILED, cache.get(_LAST_FAILED, {}) | cases)
