"""Finds the final answer that a reply marks as such."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from ..text.folding import without_emphasis
from .doubts import gives_up, is_doubted

_MARKER = (
    r"(?im)(?P<label>(?:^|(?<=[.!?。>] )|(?<=。)|\b(?:final|correct) )[#>\- ]{{0,8}}(?:{names}) ?[:：]"
    r"|[【\[]答案[】\]] ?[:：]?|答案[:：]|<answer>)"
    r"|\b(?:the|my|final|correct|right|best) (?:answers?|(?<=correct )(?:option|choice)s?)"
    r" (?:is|are|would be)\b:?|答案(?:应该)?[是为為][:：]?"
)
_BOXED = r"\\boxed\{(?P<inside>(?:[^{}]++|(\{(?:[^{}]++|(?2))*+\}))*+)\}"
# A sentence ends it, but not the dot of "B." or "St.", nor a line break before the next item of a list.
_END = r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])\.(?!\S)|[!。！]|(?<=[?？])|\n(?![-•] |\(?[A-J][.)] )|</?[a-z]+>| because "
_LATEX = r"\\(?:text|math)[a-z]*\{([^{}]*)\}|\\[,!]|\\(?=[%$ ])"


class FinalAnswer(NamedTuple):
    """What a reply gives as its final answer."""

    text: str
    is_explicit: bool  # False after "the answer is", which also occurs in ordinary prose


def final_answer(reply: str, names: Sequence[str] = ()) -> FinalAnswer | None:
    """Return a JSON reply's answer field, or else what follows the last marker, such as `Answer:` or `\\boxed{}`.

    `names` are further words that may stand for "answer", such as "label". An answer that the reply goes on to doubt
    or correct is not final.
    """
    names = ("final_answer", "answer", *names)
    if (field := _json_field(reply, names)) is not None:
        return FinalAnswer(field, True)
    text = without_emphasis(reply)
    box = regex.match(_BOXED, text, pos=text.rfind("\\boxed")) if "\\boxed" in text else None
    markers = re.finditer(_MARKER.format(names="|".join(names)), text)
    marker = [None, *(each for each in markers if each["label"] or not is_doubted(text, each.start()))][-1]
    if box and (not marker or box.start() > marker.start()):
        answer, rest = re.sub(_LATEX, r"\1", box["inside"]), text[box.end() :]
    elif marker:
        answer, *others = re.split(_END, text[marker.end() :].lstrip(), maxsplit=1)
        rest = "".join(others)
    else:
        return None
    is_explicit = bool(box or (marker and marker["label"]))
    return FinalAnswer(answer, is_explicit) if re.search(r"\w", answer) and not gives_up(rest) else None


def _json_field(reply: str, names: Sequence[str]) -> str | None:
    """Return the first of these fields that a JSON reply has, as text."""
    text = re.sub(r"\A```\w*|```\Z", "", reply.strip()).strip()
    try:
        document = json.loads(text, strict=False) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return None
    fields = {re.sub("[ _]", "", key).lower(): value for key, value in document.items()}
    for name in (name.replace("_", "") for name in names):
        if name in fields:
            values = fields[name] if isinstance(fields[name], list) else [fields[name]]
            return ", ".join(value if isinstance(value, str) else json.dumps(value) for value in values)
    return None
