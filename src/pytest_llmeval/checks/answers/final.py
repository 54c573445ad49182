"""Finds the final answer that a reply marks as such."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from ..text.folding import without_emphasis
from .doubts import doubt_at, gives_up

_MARKER = (
    r"(?im)(?P<label>(?:^|(?<=[.!?。>] )|(?<=。)|\b(?:final|correct) )[#>\- ]{{0,8}}(?:{names}) ?[:：]"
    r"|[【\[]答案[】\]] ?[:：]?|答案[:：]|<answer>)"
    r"|\b(?:the|my|final|correct|right|best) (?:answers?|(?<=correct )(?:option|choice)s?)"
    r" (?:is|are|would be)\b:?|答案(?:应该)?[是为為][:：]?"
)
_BOXED = r"\\boxed\{(?P<inside>(?:[^{}]++|(\{(?:[^{}]++|(?2))*+\}))*+)\}"
# A sentence ends it, but not the dot of "B." or "St.", nor a line break before the next item of a list.
_END = r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])\.(?!\S)|[!。！]|(?<=[?？])|\n(?![-•] |\(?[A-J][.)] )|</?[a-z]+>| because "
_LONGEST = 1000


class FinalAnswer(NamedTuple):
    """What a reply gives as its final answer."""

    text: str
    is_explicit: bool  # False after "the answer is", which also occurs in ordinary prose
    is_withdrawn: bool = False  # the reply goes on to doubt or correct it


def final_answer(reply: str, names: Sequence[str] = ()) -> FinalAnswer | None:
    """Return a JSON reply's answer field, or else what follows the last marker, such as `Answer:` or `\\boxed{}`.

    `names` are further words that may stand for "answer", such as "label".
    """
    names = ("final_answer", "answer", *names)
    if (field := _json_field(reply, names)) is not None:
        return FinalAnswer(field, True)
    text = without_emphasis(reply)
    box = regex.match(_BOXED, text, pos=text.rfind("\\boxed")) if "\\boxed" in text else None
    markers = [
        marker
        for marker in re.finditer(_MARKER.format(names="|".join(names)), text)
        if marker["label"] or not _is_in_doubt(text[max(0, marker.start() - 200) : marker.start()])
    ]
    if box and (not markers or box.start() > markers[-1].start()):
        inside = re.sub(r"\\(?:text|math)[a-z]*\{([^{}]*)\}", r"\1", box["inside"])
        return FinalAnswer(re.sub(r"\\[,!]|\\(?=[%$ ])", "", inside), True, gives_up(text[box.end() :]))
    if not markers:
        return None
    rest = text[markers[-1].end() :].lstrip()
    answer = re.split(_END, rest[:_LONGEST], maxsplit=1)[0]
    if not re.search(r"\w", answer):
        return None
    return FinalAnswer(answer, bool(markers[-1]["label"]), gives_up(rest[len(answer) :]))


def _is_in_doubt(lead: str) -> bool:
    """Tell whether the words that lead up to "the answer is" negate or hedge it."""
    return doubt_at(lead, (len(lead), len(lead))) is not None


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
