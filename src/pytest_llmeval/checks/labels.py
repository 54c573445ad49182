"""`label`: the reply names this class and no other."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.errors import SetupError
from ..core.text import normalise, quoted, suggest
from ..core.vocabulary import TEXT, described
from .phrases import Phrase, readings

_DENIAL = re.compile(r"(?:\bnot|n't|\bnever|\bneither|\bnor|\bnon|不是|不|非)[\s\"'(-]*(?:(?:be|an?|the|very) )*$")
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


def named_labels(reply: str, labels: Sequence[str]) -> list[str]:
    """The labels that the reply names. One that it denies, or that is part of a longer one, does not count."""
    bare = _spaced(reply).strip(" .。!*\"'`()[]")
    if exact := [label for label in labels if normalise(_spaced(label)) == normalise(bare)]:
        return exact
    if all(len(label) == 1 and label.isascii() and label.isalpha() for label in labels):
        return [label for label in labels if _names_letter(reply, label.upper())]
    text = readings(_spaced(reply))[0]
    spans = [(s, e, label) for label in labels for s, e in Phrase(_spaced(label), wildcards=False).spans(text)]
    named = [
        label
        for start, end, label in spans
        if not is_denied(text, start) and not any(s <= start and end <= e and e - s > end - start for s, e, _ in spans)
    ]
    return list(dict.fromkeys(named))


def is_denied(text: str, start: int) -> bool:
    return bool(_DENIAL.search(text[max(0, start - 30) : start]))


def as_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(normalise(text).rstrip(".!"))


def named_booleans(reply: str) -> set[bool]:
    """In "there is no doubt", the "no" is not an answer, so it counts only where it stands alone."""
    text = readings(reply)[0]
    found = re.finditer(r"\b(?:yes|true|false)\b|\bno\b(?![ -](?!or\b|and\b)\w)|^no (?=it|i\b|th|you|we\b)", text)
    return {_BOOLEANS[match[0].strip()] != is_denied(text, match.start()) for match in found}


def _spaced(text: str) -> str:
    return text.replace("_", " ")


def _names_letter(reply: str, letter: str) -> bool:
    text = reply.replace("*", "")
    for match in re.finditer(rf"(?<![A-Za-z0-9'’°-]){letter}(?![A-Za-z0-9'’+#-])|\({letter.lower()}\)", text):
        before, after = text[: match.start()], text[match.end() :]
        opens_sentence = letter == "I" or re.search(r"(^|[.!?:\n])[\s\"']*$", before)
        is_word = letter in "AI" and opens_sentence and re.match(r" (?!is\b|or\b|and\b|because\b)\w", after)
        if not is_word and not is_denied(before.lower(), len(before)):
            return True
    return False


def judge_label(reply: str, expected: str, labels: Sequence[str]) -> Verdict:
    named = named_labels(reply, labels)
    predicted = named[0] if len(named) == 1 else None
    said = f"names {quoted(named)}" if named else "names none of the labels"
    data = {"expected": expected, "predicted": predicted}
    return Verdict(predicted == expected, f"{said}; expected {quoted([expected])}", data=data)


def _label(value: str, setup: CheckSetup) -> Check:
    labels = list({normalise(label): label for label in reversed(setup.labels or [value])}.values())[::-1]
    expected = next((label for label in labels if normalise(label) == normalise(value)), None)
    if expected is None:
        raise SetupError(f"is {quoted([value])}, which is not among the `labels`. {suggest(value, labels)}")

    def check(exchange: Exchange) -> Verdict:
        return judge_label(exchange.reply.text, expected, labels)

    return check


CHECKS = (CheckType("label", _label, described(TEXT, "The reply names this class, and no other of `labels`")),)
