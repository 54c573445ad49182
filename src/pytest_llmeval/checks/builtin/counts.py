"""`words`, `sentences`, `paragraphs` and `bullets`."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import described, mapping
from ...core.text import plural
from ..text.sentences import LIST_MARKER, RULE, sentences, without_tags

_IDEOGRAPH = "[\u3040-\u30ff\u3400-\u9fff]"
_WHOLE_NUMBER = {"type": "integer", "minimum": 0}


def _with_words(pieces: list[str]) -> int:
    """Count the pieces that contain a letter or a digit."""
    return sum(1 for piece in pieces if re.search(r"[^\W_]", piece))


def count_words(text: str) -> int:
    """Count words. Chinese and Japanese characters count as one word each."""
    return _with_words(re.sub(f"({_IDEOGRAPH})|—", r" \1 ", text).split())


def count_sentences(text: str) -> int:
    """Count sentences. A list item, a heading and a table's row are one each, with or without a full stop."""
    return len(sentences(without_tags(text)))


def count_paragraphs(text: str) -> int:
    """Count the blocks of text between blank lines."""
    return _with_words(re.split(r"\n\s*\n", RULE.sub("", text)))


def count_bullets(text: str) -> int:
    """Count the items of bulleted and numbered lists."""
    return len(LIST_MARKER.findall(RULE.sub("", text)))


def _range_in_words(low: int, high: float) -> str:
    """Describe the allowed counts for a message."""
    if low == high:
        return f"exactly {low}"
    if high == math.inf:
        return f"at least {low}"
    return f"{low} to {high}" if low else f"at most {high}"


def _counting(noun: str, count: Callable[[str], int]) -> CheckType:
    """Return a check type that keeps a count within limits."""

    def build(value: Any, setup: CheckSetup) -> Check:
        limits = value if isinstance(value, dict) else {"min": value, "max": value}
        low, high = limits.get("min", 0), limits.get("max", math.inf)
        if low > high or (low == 0 and high == math.inf):
            raise SetupError("needs a `min` above 0 or a `max`, and `min` cannot be above `max`.")
        wanted = _range_in_words(low, high)

        def check(exchange: Exchange) -> Verdict:
            found = count(exchange.reply.text.replace("\r\n", "\n"))
            return Verdict(low <= found <= high, f"{plural(found, noun)}; expected {wanted}")

        return check

    schema = mapping({"min": _WHOLE_NUMBER, "max": _WHOLE_NUMBER}, also=["integer"]) | {"minimum": 0}
    return CheckType(
        f"{noun}s",
        build,
        described(schema, f"The number of {noun}s: exact, or {{min, max}}"),
        text_only=True,
        feedback=Feedback(functools.partial(_command, noun)),
    )


def _command(noun: str, value: Any) -> str:
    """Word a count as an instruction to the model."""
    limits = value if isinstance(value, dict) else {"min": value, "max": value}
    low, high = limits.get("min", 0), limits.get("max")
    if high is None:
        amount = f"at least {low}"
    elif low == high:
        amount = f"exactly {low}"
    elif low:
        amount = f"{low} to {high}"
    else:
        amount = f"at most {high}"
    return f"write {amount} {noun}{'' if (high or low) == 1 else 's'}"


CHECKS = (
    _counting("word", count_words),
    _counting("sentence", count_sentences),
    _counting("paragraph", count_paragraphs),
    _counting("bullet", count_bullets),
)
