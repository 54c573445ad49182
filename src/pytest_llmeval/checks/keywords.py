"""`keywords`, `any_keyword` and `forbidden`."""

from __future__ import annotations

import re
from typing import Any

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.errors import SetupError
from ..core.text import quoted
from ..core.vocabulary import TEXTS, as_list, described
from .phrases import Phrase


def _phrases(value: Any) -> list[Phrase]:
    # Read as one phrase, `forbidden: a, b` would never be found, and so always pass.
    if isinstance(value, str) and re.search("[,;，；、\n]", value.strip()):
        raise SetupError(
            f'has a separator in {quoted([value])}. Write a list: [a, b] for several, or ["a, b"] for one phrase.'
        )
    phrases = [Phrase(text) for text in as_list(value)]
    if not phrases or not all(phrase.text for phrase in phrases):
        raise SetupError("has an empty keyword. Fill it in or remove it.")
    return phrases


def _missing(phrase: Phrase, reply: str) -> str:
    if near := phrase.near_miss(reply):
        return f'"{phrase.written}" (found only inside "{near[0]}"; write "{near[1]}" to allow that)'
    return f'"{phrase.written}"'


def _split(phrases: list[Phrase], reply: str) -> tuple[str, str]:
    """The phrases that were found, and the others, each in words."""
    found = [phrase for phrase in phrases if phrase.is_in(reply)]
    missing = ", ".join(_missing(phrase, reply) for phrase in phrases if phrase not in found)
    return quoted(phrase.written for phrase in found), missing


def _keywords(value: Any, setup: CheckSetup) -> Check:
    phrases = _phrases(value)

    def check(exchange: Exchange) -> Verdict:
        found, missing = _split(phrases, exchange.reply.text)
        return Verdict(False, f"missing {missing}") if missing else Verdict(True, f"found {found}")

    return check


def _any_keyword(value: Any, setup: CheckSetup) -> Check:
    phrases = _phrases(value)

    def check(exchange: Exchange) -> Verdict:
        found, missing = _split(phrases, exchange.reply.text)
        return Verdict(True, f"found {found}") if found else Verdict(False, f"found none of {missing}")

    return check


def _forbidden(value: Any, setup: CheckSetup) -> Check:
    any_keyword = _any_keyword(value, setup)

    def check(exchange: Exchange) -> Verdict:
        verdict = any_keyword(exchange)
        assert isinstance(verdict, Verdict)
        return Verdict(not verdict.passed, verdict.reason)

    return check


CHECKS = (
    CheckType("keywords", _keywords, described(TEXTS, "All of these words or phrases occur")),
    CheckType("any_keyword", _any_keyword, described(TEXTS, "At least one of these occurs")),
    CheckType("forbidden", _forbidden, described(TEXTS, "None of these occurs")),
)
