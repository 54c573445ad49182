"""Find what is wrong with a reply.

If a detector itself fails, the finding is an ERROR and never a verdict.
"""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..checks.runner import BoundCheck, run_checks, with_expected_answer
from ..core.concurrency.retrying import retrying
from ..core.concurrency.threads import Threads
from ..core.errors import CallError, SetupError
from ..core.model.cases import CheckSpec
from ..core.model.checks import Exchange, Feedback, Judge, Verdict
from ..core.model.messages import Reply
from ..core.model.records import CheckRecord, Outcome
from ..core.text import quoted, shorten
from . import wording


@dataclass(frozen=True, slots=True)
class Finding:
    """One instruction, checked on one reply. The model may read `instruction` and `explanation`."""

    detector: str
    instruction: str
    explanation: str
    check: CheckRecord  # shown only to people, because its reason may reveal the answer
    closeness: float | None = None  # how nearly a failing reply passed, from 0 to 1, if the detector says

    @property
    def passed(self) -> bool:
        """Tell whether the reply followed the instruction."""
        return self.check.outcome is Outcome.PASS

    @property
    def penalty(self) -> float:
        """Return 0 for a pass and 0.5 to 1 for a failure. A residual error of 0 then means that all passed."""
        return 0.0 if self.passed else 1 - min(max(self.closeness or 0.0, 0.0), 1.0) / 2


def residual_error(findings: Sequence[Finding]) -> float:
    """Return the mean penalty of the findings."""
    return sum(finding.penalty for finding in findings) / len(findings) if findings else 0.0


@dataclass(frozen=True, slots=True)
class Iteration:
    """One round of a reprompting loop: the prompt, the reply, and what was found in it."""

    prompt: str
    reply: Reply
    findings: Sequence[Finding]
    latency_ms: float  # the time of the model and the detectors together

    @property
    def violations(self) -> list[Finding]:
        """Return the findings that failed."""
        return [finding for finding in self.findings if finding.check.outcome is Outcome.FAIL]

    @property
    def undecided(self) -> list[Finding]:
        """Return the findings that need a person's review."""
        return [finding for finding in self.findings if finding.check.outcome is Outcome.NEEDS_REVIEW]

    @property
    def unmeasured(self) -> list[Finding]:
        """Return the findings that got no verdict."""
        return [finding for finding in self.findings if finding.check.outcome is Outcome.ERROR]

    @property
    def passed(self) -> bool:
        """Tell whether every finding passed."""
        return all(finding.passed for finding in self.findings)

    @property
    def residual_error(self) -> float:
        """Return the mean penalty of its findings."""
        return residual_error(self.findings)


ADHERENCE = "instruction_adherence"


class Detector(Protocol):
    """Finds what a reply did well or badly, in terms that a corrective prompt can use."""

    async def __call__(self, exchange: Exchange) -> list[Finding]: ...


async def detect(detectors: Sequence[Detector], exchange: Exchange) -> list[Finding]:
    """Run the detectors on a reply, at the same time."""
    exchange = with_expected_answer(exchange, [one.bound for one in detectors if isinstance(one, CheckDetector)])
    found = await asyncio.gather(*(detector(exchange) for detector in detectors))
    return [finding for findings in found for finding in findings]


@dataclass(frozen=True, slots=True)
class CheckDetector:
    """A detector that runs any check of `expect:`."""

    spec: CheckSpec
    bound: BoundCheck
    instruction: str | None = None  # the user's own wording of the check
    name: str | None = None

    async def __call__(self, exchange: Exchange) -> list[Finding]:
        (check,) = await run_checks([self.bound], exchange)
        kind = self.bound.kind
        feedback = kind.feedback if kind else Feedback()
        # If the user has worded the instruction, showing the pattern would only distract the model.
        is_told = wording.may_explain(self.spec, feedback, has_evidence=bool(exchange.evidence)) and not (
            self.instruction and check.name.endswith("regex")
        )
        instruction = self.instruction or wording.instruction_of(self.spec, feedback)
        closeness = check.score if kind and kind.asks_judge else None  # a judge's score rises with quality
        return [Finding(self.name or check.name, instruction, check.reason if is_told else "", check, closeness)]


@dataclass(frozen=True, slots=True)
class AdherenceDetector:
    """A detector that asks the judge about one instruction."""

    judge: Judge
    instruction: str

    async def __call__(self, exchange: Exchange) -> list[Finding]:
        grade = functools.partial(self.judge.grade, f"The reply follows this instruction: {self.instruction}")
        (check,) = await run_checks([BoundCheck(ADHERENCE, grade)], exchange)
        return [_finding(ADHERENCE, self.instruction, check, "" if exchange.evidence else check.reason)]


class FunctionDetector:
    """A detector that calls the user's function with the Exchange, and with `instructions` if it takes them."""

    def __init__(self, function: Callable[..., Any], instructions: Sequence[str], retries: int) -> None:
        self._name: str = getattr(function, "__name__", type(function).__name__)
        self.reads_instructions = "instructions" in inspect.signature(function).parameters
        self._owed = instructions if self.reads_instructions else ()
        self._function = (
            functools.partial(function, instructions=list(instructions)) if self.reads_instructions else function
        )
        self._retries = retries
        try:
            inspect.signature(self._function).bind(None)
        except (TypeError, ValueError):
            raise SetupError(
                f"the detector `{self._name}` must take the arguments (exchange) or (exchange, instructions)."
            ) from None

    async def __call__(self, exchange: Exchange) -> list[Finding]:
        try:
            result = await retrying("the detector", functools.partial(self._call, exchange), self._retries)
            verdicts = self._verdicts(result)
        except (CallError, SetupError) as error:
            return [Finding(self._name, self._name, "", CheckRecord(self._name, Outcome.ERROR, str(error)))]
        findings = []
        for instruction, verdict in verdicts.items():
            outcome = Outcome.PASS if verdict.passed else Outcome.FAIL
            check = CheckRecord(self._name, outcome, verdict.reason, verdict.score, verdict.data)
            findings.append(_finding(self._name, instruction, check, verdict.reason))
        return findings

    async def _call(self, exchange: Exchange) -> object:
        """Call the user's function, which may block or be async."""
        threads = Threads()
        try:
            result = await threads.run(functools.partial(self._function, exchange))
        finally:
            threads.close()
        return await result if inspect.isawaitable(result) else result

    def _verdicts(self, result: object) -> Mapping[str, Verdict]:
        """Return the function's result as verdicts by instruction."""
        verdicts: Mapping[Any, Any] = (
            result if isinstance(result, Mapping) else {f"Satisfy the check `{self._name}`.": result}
        )
        if not verdicts or not all(isinstance(text, str) and _is_verdict(v) for text, v in verdicts.items()):
            raise CallError(
                f"the detector returned {shorten(repr(result))}. It must return Verdict(True or False, reason), or a "
                "mapping from each instruction to a Verdict."
            )
        if missing := [instruction for instruction in self._owed if instruction not in verdicts]:
            raise CallError(f"the detector takes `instructions`, but gave no verdict on {quoted(missing)}.")
        return verdicts


def _is_verdict(value: object) -> bool:
    """Tell whether a value is a well-formed Verdict."""
    return isinstance(value, Verdict) and value.passed in (True, False) and isinstance(value.score, int | float | None)


def _finding(detector: str, instruction: str, check: CheckRecord, explanation: str) -> Finding:
    """Return a finding whose record names the instruction, since the detector's name does not."""
    check.reason = f"{quoted([instruction])}: {check.reason}" if check.reason else quoted([instruction])
    return Finding(detector, instruction, explanation, check, check.score)
