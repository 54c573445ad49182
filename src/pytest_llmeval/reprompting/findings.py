"""What the detectors say about one reply, and how far that is from right."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.messages import Reply
from ..core.records import CheckRecord, Outcome


@dataclass(frozen=True, slots=True)
class Finding:
    """One instruction, held against one reply. `instruction` and `explanation` are fit for the model to read."""

    detector: str
    instruction: str
    explanation: str
    check: CheckRecord  # for people: its reason may give the answer away
    closeness: float | None = None  # from 0 to 1, where the detector tells how near a miss is

    @property
    def passed(self) -> bool:
        return self.check.outcome is Outcome.PASS

    @property
    def penalty(self) -> float:
        """No miss costs under a half, so a residual error of 0 means that everything held."""
        return 0.0 if self.passed else 1 - min(max(self.closeness or 0.0, 0.0), 1.0) / 2


def residual_error(findings: Sequence[Finding]) -> float:
    return sum(finding.penalty for finding in findings) / len(findings) if findings else 0.0


@dataclass(frozen=True, slots=True)
class Iteration:
    """One round of a reprompting loop: the prompt, the reply, and what was found in it."""

    prompt: str
    reply: Reply
    findings: Sequence[Finding]
    latency_ms: float  # the model's and the detectors'

    @property
    def violations(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.check.outcome is Outcome.FAIL]

    @property
    def unmeasured(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.check.outcome is Outcome.ERROR]

    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.findings)

    @property
    def residual_error(self) -> float:
        return residual_error(self.findings)
