"""Plain string operations. Case counts; Unicode form and white space around the reply do not."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from typing import Any

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import as_list, described
from ...core.text import in_unicode_form, quoted
from ..text.folding import composed
from ..text.patterns import first_match

_NOT_EMPTY = {"type": "string", "minLength": 1}
_ONE_OR_MORE = {**_NOT_EMPTY, "type": ["string", "array"], "items": _NOT_EMPTY, "minItems": 1}


def _contains(value: Any, setup: CheckSetup) -> Check:
    """Build the `contains` check."""
    parts = as_list(value)

    def check(exchange: Exchange) -> Verdict:
        reply = composed(exchange.reply.text)
        missing = [part for part in parts if composed(part) not in reply]
        return Verdict(not missing, f"missing {quoted(missing)}" if missing else f"contains {quoted(parts)}")

    return check


def _comparison(
    name: str, compare: Callable[[str, str], bool], does: str, does_not: str, feedback: Feedback
) -> CheckType:
    """Return a check type that compares the whole reply with one text."""

    def build(value: str, setup: CheckSetup) -> Check:
        expected = composed(value.strip())
        if not expected:
            raise SetupError("is empty. Fill it in or remove it.")

        def check(exchange: Exchange) -> Verdict:
            passed = compare(composed(exchange.reply.text.strip()), expected)
            return Verdict(passed, f"{does if passed else does_not} {quoted([expected])}")

        return check

    return CheckType(
        name, build, described(_NOT_EMPTY, f"The reply {does} this text"), text_only=True, feedback=feedback
    )


def _regex(value: str, setup: CheckSetup) -> Check:
    """Build the `regex` check."""
    if "\b" in value:  # it would match nothing, and so always pass under `not`
        raise SetupError(
            "holds a backspace, which is what \\b means between double quotes. "
            "For a word boundary use single quotes in YAML, or a raw string in Python."
        )
    try:
        re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise SetupError(f"is not a valid regular expression: {error}. Escape with \\ what is meant as text.") from None

    async def check(exchange: Exchange) -> Verdict:
        reply = exchange.reply.text.strip()
        for text in _spellings(reply, value) if setup.negated else [reply]:
            match = await asyncio.to_thread(first_match, value, text)
            if match is not None:
                return Verdict(True, f"/{value}/ matches {quoted([match])}")
        return Verdict(False, f"no match for /{value}/")

    return check


def _spellings(reply: str, pattern: str) -> list[str]:
    """Return the reply in each Unicode form that the pattern may expect.

    Under `not`, a reply must not pass because of its Unicode form.
    """
    spellings = [reply, composed(reply)]
    if composed(pattern) != pattern:
        spellings.append(in_unicode_form("NFD", reply))
    return list(dict.fromkeys(spellings))


def _feedback(verb: str) -> Feedback:
    """Return the wording of a check for the model: the verb, then the texts in quotes."""
    return Feedback(lambda value: f"{verb} " + ", ".join(f'"{text}"' for text in as_list(value)))


CHECKS = (
    CheckType(
        "contains",
        _contains,
        described(_ONE_OR_MORE, "The reply contains this text, or all of these"),
        text_only=True,
        per_conversation=True,
        feedback=_feedback("include"),
    ),
    _comparison(
        "equals", str.__eq__, "equals", "does not equal", Feedback(hint="Give the correct answer, and nothing else.")
    ),
    _comparison("starts_with", str.startswith, "starts with", "does not start with", _feedback("start with")),
    _comparison("ends_with", str.endswith, "ends with", "does not end with", _feedback("end with")),
    CheckType(
        "regex",
        _regex,
        described(_NOT_EMPTY, "This Python regular expression matches somewhere"),
        text_only=True,
        feedback=Feedback(lambda value: f"match the regular expression /{value}/"),
    ),
)
