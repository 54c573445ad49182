"""Joins the reprompting loop to a target and to a record, for cases and the fixture alike."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable

from ..core.cases import Case
from ..core.messages import Reply, Request
from ..core.records import CheckRecord, Outcome, Record, TurnRecord
from ..reprompting.config import RepromptingConfig
from ..reprompting.loop import Ask
from ..reprompting.result import Course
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
        draw = first.draw if number == 1 else f"{first.draw};iteration={number}"
        return send(dataclasses.replace(first, parts=(prompt, *first.message.images), draw=draw))

    return ask


def keep_course(record: Record, turn: TurnRecord, course: Course) -> None:
    """A failure after the first reply is an ERROR among the checks, as the turn does have a whole reply."""
    turn.checks = [finding.check for finding in course.best.findings]
    if course.error and not course.best.unmeasured:
        keep_error(record, turn, course.error)  # for its screenshot
        turn.error = None
        turn.checks.append(CheckRecord("reprompt", Outcome.ERROR, str(course.error)))
    turn.keep(course.best.reply)
    turn.reprompt = course.as_record()
