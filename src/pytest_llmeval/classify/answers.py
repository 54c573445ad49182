"""Read the labels in a reply such as `Answers: A, B, ...`.

The reader never sees the right answers, and never moves an answer to another position to make it fit.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping, Sequence

from ..core.errors import CallError
from ..core.model.messages import Reply
from ..core.text import normalise, plural, quoted
from .examples import Answer

_MARKER = r"answers?[*_` ]*(?:[:：]|$)(?:[*_]+(?!\w))?"
_OPENS_LINE = re.compile(rf"(?im)^[ \t#>*_`-]*(?:final )?{_MARKER}")
_IN_LINE = re.compile(r"(?i)\banswers?(?: are| is)?[*_` ]*[:：]")
_REASONING = re.compile(r"(?im)(?:^[ \t#]*|(?<=\s))[*_]*(?:reasoning|explanations?|rationale)[*_ ]*(?:[:：]|$)")
_NOUN = r"(?:test )?(?:(?:image|example|text|input|item|answer) ?)?#?"
_NUMBERED = re.compile(rf"(?i)^[-*•_( ]*{_NOUN}(\d{{1,4}})[*_]*(?:[.):：](?!\d)| [-–—=] )[*_]*\s*(\S.*)")
_NEXT_NUMBER = re.compile(rf"(?i)[,;]?(?<!\s)\s++(?=[*_(]*{_NOUN}\d{{1,4}}[.):] )")
_COMMA = re.compile(r"([,;，；、])")
_LEAD_IN = re.compile(rf"(?i)^(?:[-•] |and |(?:class|label)\b:? *|{_NOUN}\d+[*_]*: *)")
_MOST_LEAD_INS = 6
_REMARK = re.compile(r"(?:\s[-–—]+\s|[–—]|[:.]\s|\s\(|,? because\b)(.*)")
_HEDGE = re.compile(r"(?i)\W*(?:(?:or|maybe|perhaps|possibly|actually|wait)\b|no[,:!])")
_WRAPPING = " *\"'`[](){}<>.。!"


class CutOff(CallError):
    """The token limit ended a reply before it had given its answers."""

    def __init__(self, what: str = "its answers") -> None:
        super().__init__(f"the reply was cut off before the end of {what}. Raise `max_output_tokens`.")


def label_key(text: str) -> str:
    """Return a label without case, emphasis and a final full stop."""
    plain = normalise(text.replace("_", " "))
    return plain.strip(_WRAPPING) or plain


def answer_section(text: str) -> tuple[str, bool, bool]:
    """Return the text between `Answers:` and the reasoning, whether it is marked, and whether reasoning follows."""
    text = text.replace("\r\n", "\n")
    markers = deque(_OPENS_LINE.finditer(text)) or deque(_IN_LINE.finditer(text))
    # The reply may have an `Answers:` heading above the line with the answers.
    while len(markers) > 1 and not re.search(r"\w", text[markers[0].end() : markers[1].start()]):
        markers.popleft()
    section = text[markers[0].end() :] if markers else text
    end = _REASONING.search(section)
    return section[: end.start()] if end else section, bool(markers), bool(end)


def unread(count: int, found: int) -> list[Answer]:
    """Return `count` answers with no label, for a reply that had `found` answers instead."""
    trouble = f"wrong count: {plural(found, 'answer')} for {plural(count, 'example')}"
    return [Answer(None, trouble if found else "no answers in the reply")] * count


def read_labels(reply: Reply, count: int, labels: Sequence[str]) -> list[Answer]:
    """Read `count` labels from a reply. Raise CutOff if the token limit ended it before them."""
    known = {label_key(label): label for label in labels}
    section, is_marked, is_closed = answer_section(reply.text)
    lines = [line.rstrip() for line in section.split("\n") if not re.fullmatch(r"\s*```\w*\s*", line)]
    numbered = _numbered(lines, is_marked, known)
    numbers = [number for number, _ in numbered]
    entries = [entry for _, entry in sorted(numbered)] or _listed(lines, known)
    answers = [_answer(entry, known) for entry in entries]
    if not is_marked and not any(answer.label for answer in answers):
        answers = []  # prose, such as a refusal
    if reply.cut_off and not (is_closed and is_marked) and _is_unfinished(section, entries, answers, count, known):
        raise CutOff
    if len(answers) != count:
        return unread(count, len(answers))
    if numbers and sorted(numbers) != list(range(1, count + 1)):
        return [Answer(None, f"the answers are not numbered 1 to {count}")] * count
    return answers


def _numbered(lines: Sequence[str], is_marked: bool, known: Mapping[str, str]) -> list[tuple[int, str]]:
    """Return the numbered list that opens the answers. With no `Answers:` marker, it may follow a preamble."""
    filled = [line for line in lines if line.strip()]
    if not filled or _is_all_labels(filled[0], known):
        return []
    if _NUMBERED.match(filled[0].strip()):
        if not (filled[1:] and _NUMBERED.match(filled[1].strip())):
            filled[:1] = _NEXT_NUMBER.split(filled[0].strip())  # all on one line
    elif is_marked or any(label_key(entry) in known for entry in _split(filled[0], known)):
        return []
    entries: list[tuple[int, str]] = []
    for line in filled:
        if match := _NUMBERED.match(line.strip()):
            if entries and int(match[1]) == 1 and entries[0][0] == 1 and len(entries) > 1:
                break  # a second list, of reasons
            entries.append((int(match[1]), match[2].rstrip(",;")))
        elif entries and not line.startswith((" ", "\t", "-")):
            break
    return entries


def _is_all_labels(line: str, known: Mapping[str, str]) -> bool:
    """Return whether the line holds only labels. A label may itself look numbered, as `1. low` does."""
    return all(label_key(entry) in known for entry in _split(line, known) or [line])


def _listed(lines: Sequence[str], known: Mapping[str, str]) -> list[str]:
    """Return the answers of one line with commas, which may wrap, or of a list with one answer a line."""
    block = "\n".join(lines).strip().partition("\n\n")[0].split("\n")
    rest = deque(line.strip() for line in block)
    wrapped = [rest.popleft()]
    while rest and _COMMA.match(wrapped[-1][-1:]):
        wrapped.append(rest.popleft())
    entries = _split(" ".join(wrapped), known)
    if len(entries) != 1:
        return entries
    # Prose may follow on the next line. At the end of a list, a few words are taken for an unknown label.
    few_words = 0 if lines[0].strip() and not any(_answer(line, known).label for line in rest) else 3
    while rest and not _answer(rest[-1], known).label and len(rest[-1].split()) > few_words:
        rest.pop()
    return [*entries, *rest]


def _split(line: str, known: Mapping[str, str]) -> list[str]:
    """Split a line at its commas, except those inside a label or a remark in brackets."""
    if not line.strip(_WRAPPING) and label_key(line) not in known:
        return []
    line = re.sub(r"(?<=\S )\([^()]*\)", lambda m: m[0] if _in_a_label(m[0], known) else _COMMA.sub(" ", m[0]), line)
    pieces, entries = _COMMA.split(line.rstrip(",; ")), []
    longest = 1 + 2 * max(len(_COMMA.findall(key)) for key in known)
    start = 0
    while start < len(pieces):
        length = next((n for n in range(longest, 1, -2) if label_key("".join(pieces[start : start + n])) in known), 1)
        entries.append("".join(pieces[start : start + length]).strip())
        start += length + 1
    return entries


def _in_a_label(text: str, known: Mapping[str, str]) -> bool:
    """Return whether the text is part of a label."""
    return any(label_key(text) in key for key in known)


def _answer(entry: str, known: Mapping[str, str]) -> Answer:
    """Read the label in one entry, ignoring a lead-in and a remark after it."""
    text = entry.replace("**", "").strip()
    readings = [entry, text]
    for _ in range(_MOST_LEAD_INS):
        if (shorter := _LEAD_IN.sub("", readings[-1].lstrip("* "))) == readings[-1]:
            break
        readings.append(shorter)
    if (remark := _REMARK.search(readings[-1])) and not _HEDGE.match(remark[1]) and label_key(remark[1]) not in known:
        readings.append(readings[-1][: remark.start()])
    label = next((known[key] for key in map(label_key, readings) if key in known), None)
    return Answer(label, "" if label else f"unknown label {quoted([entry])}")


def _is_unfinished(
    section: str, entries: Sequence[str], answers: Sequence[Answer], count: int, known: Mapping[str, str]
) -> bool:
    """Return whether a reply that was cut off would have gone on with its answers."""
    if not answers:
        return True
    after = section[section.rfind(entries[-1]) + len(entries[-1]) :]
    if len(answers) < count:
        return not re.search(r"\n[^\S\n]*+\n[^\S\n]*+[^\W\d]", after)
    if len(answers) > count or "\n" in after:
        return False
    last = label_key(entries[-1])
    return not answers[-1].label or any(key != last and key.startswith(last) for key in known)
