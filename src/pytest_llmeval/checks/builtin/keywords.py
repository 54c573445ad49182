"""`keywords`, `any_keyword` and `forbidden`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.model.records import RULES
from ...core.registry import TEXTS, as_list, described
from ...core.text import quoted, shorten
from ..text.phrases import ForbiddenPhrase, Phrase
from ..tools.asides import on_all_said


def _entries(value: Any, kind: type[Phrase] = Phrase) -> list[list[Phrase]]:
    """Return each entry of a keyword list as its alternatives. A plain keyword has just one."""
    # Read as one phrase, `forbidden: a, b` would never be found, and so always pass.
    if isinstance(value, str) and re.search("[,;，；、\n]", value.strip()):
        raise SetupError(
            f'has a separator in {quoted([value])}. Write a list: [a, b] for several, or ["a, b"] for one phrase.'
        )
    entries = [[kind(text) for text in as_list(entry)] for entry in as_list(value)]
    if not entries or not all(entry and all(phrase.text for phrase in entry) for entry in entries):
        raise SetupError("has an empty keyword. Fill it in or remove it.")
    return entries


def _missing(phrases: Sequence[Phrase], reply: str) -> list[str]:
    """Describe each missing phrase, with the longer word that contains it, if there is one."""
    described_phrases = []
    for phrase in phrases:
        words = f'"{phrase.written}"'
        if near := phrase.near_miss(reply):
            words += f' (found only inside "{shorten(near[0])}"; write "{near[1]}" to allow that)'
        described_phrases.append(words)
    return described_phrases


def _as_rules(passed: dict[str, bool]) -> dict[str, Any] | None:
    """Return the data by which a baseline follows each word, so that a known failure hides no new one."""
    return {RULES: passed} if len(passed) > 1 else None


def _keywords(value: Any, setup: CheckSetup) -> Check:
    """Build the `keywords` check."""
    entries = {" or ".join(phrase.written for phrase in entry): entry for entry in _entries(value)}

    def check(exchange: Exchange) -> Verdict:
        reply = exchange.reply.text
        found = {name: next((p.written for p in entry if p.is_in(reply)), None) for name, entry in entries.items()}
        data = _as_rules({name: word is not None for name, word in found.items()})
        if missing := [" or ".join(_missing(entries[name], reply)) for name, word in found.items() if word is None]:
            return Verdict(False, f"missing {', '.join(missing)}", data=data)
        return Verdict(True, f"found {quoted(found.values())}", data=data)

    return check


def _any_of(entries: Sequence[Sequence[Phrase]], *, is_wanted: bool) -> Check:
    """Build a check that looks for any of the phrases. Only forbidden ones are each a rule of their own."""
    phrases = [phrase for entry in entries for phrase in entry]

    def check(exchange: Exchange) -> Verdict:
        reply = exchange.reply.text
        found = [phrase.written for phrase in phrases if phrase.is_in(reply)]
        data = None if is_wanted else _as_rules({phrase.written: phrase.written not in found for phrase in phrases})
        if found:
            return Verdict(is_wanted, f"found {quoted(found)}", data=data)
        return Verdict(not is_wanted, f"found none of {', '.join(_missing(phrases, reply))}", data=data)

    return check


def _any_keyword(value: Any, setup: CheckSetup) -> Check:
    """Build the `any_keyword` check."""
    return _any_of(_entries(value), is_wanted=True)


def _forbidden(value: Any, setup: CheckSetup) -> Check:
    """Build the `forbidden` check."""
    return on_all_said(_any_of(_entries(value, ForbiddenPhrase), is_wanted=False))


_ENTRIES = {**TEXTS, "items": TEXTS}


def _feedback(verb: str) -> Feedback:
    """Return the wording of a keyword check for the model. An inner list holds alternatives."""

    def command(value: Any) -> str:
        entries = ([f'"{text.strip("*") or text}"' for text in as_list(entry)] for entry in as_list(value))
        return f"{verb} {', '.join(map(' or '.join, entries))}"

    return Feedback(command)


CHECKS = (
    CheckType(
        "keywords",
        _keywords,
        described(_ENTRIES, "All of these occur. An inner list is alternatives"),
        text_only=True,
        per_conversation=True,
        cell="items",
        feedback=_feedback("use the words"),
    ),
    CheckType(
        "any_keyword",
        _any_keyword,
        described(_ENTRIES, "At least one of these occurs"),
        text_only=True,
        per_conversation=True,
        cell="items",
        feedback=_feedback("use any of the words"),
    ),
    CheckType(
        "forbidden",
        _forbidden,
        described(_ENTRIES, "None of these occurs"),
        text_only=True,
        cell="items",
        feedback=_feedback("avoid the words"),
    ),
)
