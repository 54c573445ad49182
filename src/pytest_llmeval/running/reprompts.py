"""Joins the reprompting loop to a target and to a record, for cases and the fixture alike."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable

from ..core.cases import Case
from ..core.messages import Reply, Request
from ..core.records import CheckRecord, Outcome, Record, TurnRecord
from ..reprompting.config import RepromptingConfig
from ..reprompting.loop import Ask
from ..reprompting.result import RepromptHistory
from .job import keep_error

Send = Callable[[Request], Awaitable[Reply]]


def config_of(case: Case) -> RepromptingConfig | None:
    if case.reprompt is None or case.reprompt is False:
        return None
    written = {} if case.reprompt is True else case.reprompt
    return RepromptingConfig(**written)


def asking(first: Request, send: Send) -> Ask:
    """The first try is the request as it would be without the loop, so both find it in the cache."""

    def ask(prompt: str, number: int) -> Awaitable[Reply]:
        sample_key = first.sample_key if number == 1 else f"{first.sample_key};iteration={number}"
        return send(dataclasses.replace(first, parts=(prompt, *first.message.images), sample_key=sample_key))

    return ask


def keep_history(record: Record, turn: TurnRecord, history: RepromptHistory) -> None:
    """A failure after the first reply is an ERROR among the checks, as the turn does have a whole reply."""
    turn.checks = [finding.check for finding in history.best.findings]
    if history.error and not history.best.unmeasured:
        keep_error(record, turn, history.error)  # for its screenshot
        turn.error = None
        turn.checks.append(CheckRecord("reprompt", Outcome.ERROR, str(history.error)))
    turn.keep(history.best.reply)
    turn.reprompt = history.as_record()
