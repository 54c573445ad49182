"""One plain entry for each iteration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .findings import Finding, Iteration, residual_error
from .result import StopReason


class TelemetryLogger:
    """Keeps the entries of every run. Override `emit` to send each elsewhere as it comes."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []

    def emit(self, entry: dict[str, Any]) -> None:
        self.entries.append(entry)


def entry_for(iterations: Sequence[Iteration], stop_reason: StopReason | None) -> dict[str, Any]:
    """The entry of the last of them."""
    last = iterations[-1]
    by_detector: dict[str, list[Finding]] = defaultdict(list)
    for finding in last.findings:
        by_detector[finding.detector].append(finding)
    unmeasured = {finding.detector for finding in last.unmeasured}
    return {
        "iteration": len(iterations),
        "prompt": last.prompt,
        "reply": last.reply.text,
        "scores": {
            name: None if name in unmeasured else round(1 - residual_error(findings), 4)
            for name, findings in by_detector.items()
        },
        "failed_instructions": [
            {"detector": f.detector, "instruction": f.instruction, "explanation": f.explanation or f.check.reason}
            for f in last.violations
        ],
        "violation_count": len(last.violations),
        "residual_error": round(last.residual_error, 4),
        "cumulative_latency_ms": round(sum(iteration.latency_ms for iteration in iterations), 1),
        "stop_reason": stop_reason and stop_reason.value,
    }


def entries_for(iterations: Sequence[Iteration], stop_reason: StopReason) -> list[dict[str, Any]]:
    count = len(iterations)
    return [entry_for(iterations[:n], stop_reason if n == count else None) for n in range(1, count + 1)]
