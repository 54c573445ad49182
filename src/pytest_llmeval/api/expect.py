"""Provide the `llm_expect` fixture, which checks a text that did not come from a target."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from ..calls.replies import require_usable
from ..core.errors import CallError
from ..core.model.messages import Reply, Request
from ..core.user_code import drained
from ..running.turns.runner import PlayedTurn, Question
from ..targets.python.results import reply_from
from .arguments import one_text
from .call_log import CallLog, PendingCall, blocking
from .llm import CheckedReply


class ExpectFunction:
    """The `llm_expect` fixture."""

    def __init__(self, log: CallLog) -> None:
        self._log = log

    def ask(
        self,
        text: object,
        /,
        *groups: Mapping[str, Any],
        prompt: str | None = None,
        system: str | None = None,
        context: str | Sequence[str] | None = None,
        evidence: str | None = None,
        vars: Mapping[str, Any] | None = None,
        **checks: Any,
    ) -> PendingCall[CheckedReply]:
        """Fail the test unless every check passes. `text` is anything that a Python target may return."""
        __tracebackhide__ = True
        log, dispatcher = self._log, self._log.setup.dispatcher
        request = Request(
            parts=(one_text("prompt", prompt) or "",),
            system=one_text("system", system),
            context=one_text("context", context),
            vars=vars or {},
        )
        if isinstance(text, CheckedReply):  # it has a prompt and a turn of its own
            if prompt or system or context or vars:
                raise TypeError("a reply of `llm` has its own prompt and context. To give others, pass `reply.text`.")
            return text.expect.ask(*groups, evidence=evidence, **checks)
        turn = log.new_turn(request.prompt, request.context)
        try:
            reply = _reply_of(text, request, log)
        except CallError as error:
            turn.error = f"llm_expect has nothing to check: {error}"
            raise CallError(turn.error) from None
        turn.keep(reply)
        question = Question(request, occurrence=log.next_sample_key("llm_expect", request.prompt, request.context))
        played = PlayedTurn(question, dispatcher, log.sample_key, reply=reply)
        return CheckedReply.of(played, turn, log).expect.ask(*groups, evidence=evidence, **checks)

    __call__ = blocking(ask)

    def __repr__(self) -> str:
        return "<llm_expect>"


def _reply_of(text: object, request: Request, log: CallLog) -> Reply:
    """Read what the test gave as a reply. An empty one is refused, since it would pass `forbidden` and `not`."""
    if inspect.isawaitable(text) or isinstance(text, AsyncIterator):
        raise CallError("it was given a coroutine or another async object. Await it first.")
    reply = reply_from(drained(text), request, log.setup.dispatcher.notify)
    require_usable(reply)
    return reply
