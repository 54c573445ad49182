"""`keywords`, `any_keyword` and `forbidden`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.errors import SetupError
from ..core.text import quoted
from ..core.vocabulary import TEXTS, as_list, described
from .phrases import Phrase


def _entries(value: Any) -> list[list[Phrase]]:
    """Each entry as its alternatives. A plain keyword has just one."""
    # Read as one phrase, `forbidden: a, b` would never be found, and so always pass.
    if isinstance(value, str) and re.search("[,;，；、\n]", value.strip()):
        raise SetupError(
            f'has a separator in {quoted([value])}. Write a list: [a, b] for several, or ["a, b"] for one phrase.'
        )
    entries = [[Phrase(text) for text in as_list(entry)] for entry in as_list(value)]
    if not entries or not all(entry and all(phrase.text for phrase in entry) for entry in entries):
        raise SetupError("has an empty keyword. Fill it in or remove it.")
    return entries


def _missing(phrases: Sequence[Phrase], reply: str) -> list[str]:
    """Each phrase in words, with the longer word that holds it, if there is one."""
    described_phrases = []
    for phrase in phrases:
        words = f'"{phrase.written}"'
        if near := phrase.near_miss(reply):
            words += f' (found only inside "{near[0]}"; write "{near[1]}" to allow that)'
        described_phrases.append(words)
    return described_phrases


def _keywords(value: Any, setup: CheckSetup) -> Check:
    entries = _entries(value)

    def check(exchange: Exchange) -> Verdict:
        reply = exchange.reply.text
        found, missing = [], []
        for alternatives in entries:
            for phrase in alternatives:
                if phrase.is_in(reply):
                    found.append(phrase.written)
                    break
            else:
                missing.append(" or ".join(_missing(alternatives, reply)))
        if missing:
            return Verdict(False, f"missing {', '.join(missing)}")
        return Verdict(True, f"found {quoted(found)}")

    return check


def _any_keyword(value: Any, setup: CheckSetup) -> Check:
    phrases = [phrase for entry in _entries(value) for phrase in entry]

    def check(exchange: Exchange) -> Verdict:
        reply = exchange.reply.text
        if found := [phrase.written for phrase in phrases if phrase.is_in(reply)]:
            return Verdict(True, f"found {quoted(found)}")
        return Verdict(False, f"found none of {', '.join(_missing(phrases, reply))}")

    return check


def _forbidden(value: Any, setup: CheckSetup) -> Check:
    any_keyword = _any_keyword(value, setup)

    def check(exchange: Exchange) -> Verdict:
        verdict = any_keyword(exchange)
        assert isinstance(verdict, Verdict)
        return Verdict(not verdict.passed, verdict.reason)

    return check


_ENTRIES = {**TEXTS, "items": TEXTS}
CHECKS = (
    CheckType("keywords", _keywords, described(_ENTRIES, "All of these occur. An inner list is alternatives")),
    CheckType("any_keyword", _any_keyword, described(_ENTRIES, "At least one of these occurs")),
    CheckType("forbidden", _forbidden, described(_ENTRIES, "None of these occurs")),
)
