"""Provide the `reprompt` fixture and its result."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from ..core.errors import CallError, SetupError
from ..core.registry import as_list
from ..core.text import printable
from ..reprompting.config import DetectorSpec, RepromptingConfig
from ..reprompting.loop import RepromptLoop
from ..reprompting.reprompter import Reprompter
from ..reprompting.result import StopReason, entries_for
from ..running.detectors import asks_judge, detectors_from, instructions_from
from ..running.jobs.base import keep_error
from ..running.turns.runner import Question, TurnRunner
from ..suites.schema.arguments import Expect
from .arguments import one_text
from .call_log import CallLog, PendingCall, Watched, blocking
from .llm import LLM, Extras, require_reply


@dataclass(frozen=True, slots=True)
class RepromptResult(Watched):
    """The result of reprompting. It is true if a reply passed every check."""

    passed: bool
    first_try_passed: bool = field(repr=False)
    best_response: str
    stop_reason: str
    summary: str = field(repr=False)
    telemetry: list[dict[str, Any]] = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed


class RepromptFunction:
    """The `reprompt` fixture."""

    def ask(
        self,
        llm: LLM,
        prompt: str,
        *,
        expect: Expect | None = None,
        instructions: Sequence[str] = (),
        detectors: Sequence[DetectorSpec] = (),
        evidence: str | None = None,
        max_iterations: int = 2,
        latency_limit_ms: float | None = None,
        reprompter: Reprompter | None = None,
        **extras: Unpack[Extras],
    ) -> PendingCall[RepromptResult]:
        """Ask, and ask again with feedback while a check fails.

        Raises CallError if any call or detector fails. The best reply until then stays in the results.
        """
        __tracebackhide__ = True
        if not isinstance(llm, LLM):
            raise SetupError(
                f"reprompt() takes the `llm` fixture as its first argument, not {llm!r}. To use another bot, override "
                "`llm_target`."
            )
        log, question = llm.log, llm.question(prompt, extras)
        config = RepromptingConfig(
            max_iterations=max_iterations, latency_limit_ms=latency_limit_ms, detectors=detectors
        )
        if not all(isinstance(group, Mapping) for group in as_list(expect)):
            raise SetupError(
                f'`expect` must be a mapping of checks, such as {{"words": {{"max": 12}}}}, not {expect!r}.'
            )
        wanted, named = instructions_from(instructions), [*as_list(expect), *as_list(detectors)]
        built = detectors_from(named, wanted, log.setup, log.setup.options.retries)
        if not built:
            raise SetupError("reprompt() has nothing to check. Pass `expect`, `instructions` or `detectors`.")

        loop = RepromptLoop(detectors=built, config=config, instructions=wanted, reprompter=reprompter or Reprompter())
        question = dataclasses.replace(question, evidence=one_text("evidence", evidence), reprompting=loop)
        work = functools.partial(_reprompt, log, llm.runner(extras), question, asks_judge(built))
        return PendingCall(log, work, asks_target=True)

    __call__ = blocking(ask)

    def __repr__(self) -> str:
        return "<reprompt>"


async def _reprompt(log: CallLog, runner: TurnRunner, question: Question, needs_judge: bool) -> RepromptResult:
    """Run the loop, and return how it ended."""
    request = question.request
    try:
        if needs_judge:
            await log.setup.prepare_judge()
    except CallError as error:
        keep_error(log.record, log.new_turn(request.prompt, request.context), error)
        raise error.reworded(printable(str(error))) from error.__cause__
    played, _ = await log.play(runner, question)
    best, history = require_reply(played, log), played.reprompts
    assert history is not None
    if history.error:
        raise CallError(printable(f"{history.error}\nbest reply: {best.text}"), history.error.fault, partial=best)
    return RepromptResult(
        passed=history.stop_reason is StopReason.ADHERED,
        first_try_passed=history.iterations[0].passed,
        best_response=best.text,
        stop_reason=history.stop_reason.value,
        summary=printable(history.summary),
        telemetry=entries_for(history.iterations, history.stop_reason),
    ).watched_by(log)
