"""Run the reprompting loop: ask, check the reply, and ask again with what was wrong."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import CallError, SetupError, describe_exception
from ..core.model.checks import Exchange
from ..core.model.messages import Reply
from ..core.model.records import Usage
from .config import RepromptingConfig
from .detectors import Detector, Iteration, detect
from .reprompter import Reprompter
from .result import RepromptHistory, StopReason, entry_for

# Takes the prompt and the iteration's number, from 1. Raises CallError.
Ask = Callable[[str, int], Awaitable[Reply]]


@dataclass(frozen=True, slots=True, kw_only=True)
class RepromptLoop:
    """Asks, detects faults and asks for a correction, until a reply is good or a limit is reached."""

    detectors: Sequence[Detector]
    config: RepromptingConfig
    instructions: Sequence[str] = ()
    reprompter: Reprompter = field(default_factory=Reprompter)
    emit: Callable[[dict[str, Any]], object] | None = None

    async def run(self, query: str, ask: Ask, exchange_of: Callable[[Reply], Exchange]) -> RepromptHistory:
        """Run the loop. Only a failure of the first call is raised: after that there is a reply to keep."""
        iterations: list[Iteration] = []
        spent = Usage()
        while True:
            number = len(iterations) + 1
            try:
                prompt = self._prompt(query, iterations)
                reply = await ask(prompt, number)
            except (CallError, SetupError) as error:
                if not iterations:
                    raise
                cause = error if isinstance(error, CallError) else CallError(str(error))
                return RepromptHistory(
                    iterations, StopReason.ERROR, cause.reworded(f"iteration {number} failed: {error}")
                )
            spent.add(reply)
            # Time and cost limits apply to all calls together. Otherwise asking again would get around them.
            whole = dataclasses.replace(reply, latency_ms=spent.latency_ms, cost=spent.cost)
            started = time.perf_counter()
            findings = await detect(self.detectors, exchange_of(whole))
            latency_ms = (reply.latency_ms or 0) + (time.perf_counter() - started) * 1000
            iterations.append(Iteration(prompt, reply, findings, latency_ms))
            stop_reason = self._stop_reason(iterations)
            if self.emit:
                self.emit(entry_for(iterations, stop_reason))
            if stop_reason:
                return RepromptHistory(iterations, stop_reason, _detector_error(iterations))

    def _prompt(self, query: str, iterations: Sequence[Iteration]) -> str:
        """Return the first prompt, or the one that corrects the last reply."""
        try:
            if iterations:
                last = iterations[-1]
                broken = {finding.instruction for finding in last.violations}  # one instruction may have several checks
                passed = [one for one in last.findings if one.passed and one.instruction not in broken]
                prompt = self.reprompter.corrective_prompt(
                    query, last.reply.text or _calls(last.reply), last.violations, passed
                )
            else:
                prompt = self.reprompter.first_prompt(query, self.instructions)
        except Exception as error:
            raise SetupError(f"the reprompter raised {describe_exception(error)}") from error
        if not isinstance(prompt, str) or not prompt.strip():
            raise SetupError(f"the reprompter returned {prompt!r}. It must return the prompt as text.")
        return prompt

    def _stop_reason(self, iterations: Sequence[Iteration]) -> StopReason | None:
        """Return why the loop ends now, or None if it goes on."""
        if iterations[-1].unmeasured:
            return StopReason.ERROR
        if iterations[-1].passed:
            return StopReason.ADHERED
        if not iterations[-1].violations:  # so there is nothing to ask the model to correct
            return StopReason.NEEDS_REVIEW
        if len(iterations) >= self.config.max_iterations:
            return StopReason.MAX_ITERATIONS
        # A corrective prompt is longer than the first, so expect the next to take as long as the slowest.
        latencies, limit = [iteration.latency_ms for iteration in iterations], self.config.latency_limit_ms
        return StopReason.LATENCY if limit and sum(latencies) + max(latencies) > limit else None


def _detector_error(iterations: Sequence[Iteration]) -> CallError | None:
    """Return the error of the detectors that gave no verdict on the last reply."""
    causes = "; ".join(f"{f.detector}: {f.check.reason}" for f in iterations[-1].unmeasured[:3])
    return CallError(f"iteration {len(iterations)} could not be checked: {causes}") if causes else None


def _calls(reply: Reply) -> str:
    """Describe a reply's tool calls."""
    return ", ".join(f"[called {call.name} with {call.arguments}]" for call in reply.tool_calls)
