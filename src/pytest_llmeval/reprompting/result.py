"""Describe how a reprompting loop went, for the caller, the record and telemetry."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import CallError
from ..core.model.details import RepromptDetails, RepromptStep
from ..core.text import plural, shorten
from .detectors import Finding, Iteration, residual_error


class StopReason(enum.StrEnum):
    """Why a reprompting loop ended."""

    ADHERED = "all_instructions_adhered"
    MAX_ITERATIONS = "max_iterations_reached"
    LATENCY = "latency_limit_exceeded"
    NEEDS_REVIEW = "needs_review"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class RepromptHistory:
    """The iterations of one loop, and why it stopped."""

    iterations: Sequence[Iteration]
    stop_reason: StopReason
    error: CallError | None = None

    @property
    def best_number(self) -> int:
        """Return the number of the best iteration, counting from 1.

        A reply that was fully checked is preferred. Of two equally good replies, the earlier one is chosen.
        """
        ranks = [(bool(one.unmeasured), bool(one.violations), one.residual_error) for one in self.iterations]
        return ranks.index(min(ranks)) + 1

    @property
    def best(self) -> Iteration:
        """Return the best iteration."""
        return self.iterations[self.best_number - 1]

    @property
    def summary(self) -> str:
        """Say in one line how the loop went."""
        count = len(self.iterations)
        if self.stop_reason is StopReason.ADHERED:
            if not self.best.findings:
                return "nothing was checked"
            if count == 1:
                return "passed at the first try"
            first = _violations_of(self.iterations[0])
            return f"passed after reprompting, at iteration {count}; the first try failed {first}"
        if self.stop_reason is StopReason.NEEDS_REVIEW:
            return f"the reply of iteration {count} needs review: {shorten(_line(self.best.undecided[0]), 300)}"
        if self.error:
            return f"{shorten(str(self.error), 300)} (kept the reply of iteration {self.best_number})"
        return (
            f"still failing after {plural(count, 'iteration')} ({self.stop_reason}); "
            f"the best, iteration {self.best_number}, failed {_violations_of(self.best)}"
        )

    def as_record(self) -> RepromptDetails:
        """Return the loop's steps as `TurnRecord.reprompt` stores them."""
        steps: list[RepromptStep] = [
            {
                "prompt": iteration.prompt,
                "reply": iteration.reply.text,
                "violations": [_line(finding) for finding in iteration.violations],
                "residual_error": round(iteration.residual_error, 4),
                "latency_ms": round(iteration.latency_ms, 1),
            }
            for iteration in self.iterations
        ]
        return {
            "summary": self.summary,
            "stop_reason": self.stop_reason.value,
            "best": self.best_number,
            "first_try_passed": self.iterations[0].passed,
            "steps": steps,
            "error": str(self.error) if self.error else None,
        }


def _line(finding: Finding) -> str:
    """Describe a finding for people."""
    return f"{finding.check.name}: {finding.check.reason}"


def _violations_of(iteration: Iteration) -> str:
    """List an iteration's violations in one line."""
    return shorten("; ".join(map(_line, iteration.violations)), 300)


class TelemetryLogger:
    """Keeps the entries of every run. Override `emit` to send each elsewhere as it comes."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []

    def emit(self, entry: dict[str, Any]) -> None:
        """Keep one iteration's entry."""
        self.entries.append(entry)


def entry_for(iterations: Sequence[Iteration], stop_reason: StopReason | None) -> dict[str, Any]:
    """Return the telemetry entry of the last iteration."""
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
    """Return a telemetry entry for each iteration."""
    count = len(iterations)
    return [entry_for(iterations[:n], stop_reason if n == count else None) for n in range(1, count + 1)]
