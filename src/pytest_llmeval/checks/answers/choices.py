"""Which of several choices a reply gives: labels, option letters, or yes and no."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..text.numerals import by_value
from ..text.phrases import Folding, Phrase, Span, folded, foldings_for, without_emphasis
from .stance import Stance, final_answer, is_withdrawn, overall, stance_at, starting_in

_WRAPPING = " .。!*\"'`()[]"
_YES = ("yes", "true", "是的", "是", "对", "對")
_NO = ("no", "false", "不是", "不", "否", "不对", "不對")
# In "there is no doubt" and "a true story" they answer nothing, so they count only where no word follows.
_BOOLEAN = re.compile(
    r"(?<![a-z])(?:yes(?![a-z])|(?:no|true|false)(?![a-z]|[ -](?!(?:or|and|because|as|since|but|that)\b)[a-z\d]))"
    r"|(?<=\bis )(?:true|false)(?= (?:based on|according to) the (?:text|passage|context|document|information)\b)"
    r"|^(?:no|true|false)(?= (?:it|i|the|there|they|that|this|you|we|he|she)\b)"
    rf"|(?:(?<!\w)|(?<=答案[是为為]))(?:{'|'.join((*_YES[2:], *_NO[2:]))})(?!\w)"
)
_LETTER = re.compile(r"(?<![A-Za-z0-9'’°.-])[A-Za-z](?![A-Za-z0-9'’+#-]|\.[A-Za-z])|(?<=\.)[A-Z](?=[.)]?\s*\Z)")
# A letter after any other word is part of a name, as in "vitamin C".
_BEFORE_A_CHOICE = re.compile(
    r"(?i)(?:\A|[^\w\s]|\n|[选選择擇项項是为為和或与與及]|'s|(?<![a-z])(?:[a-z]|options?|choices?|answers?|letter|class|label"
    r"|is|are|be|was|and|n?or|not|but|so|either|both|also|choose|chose|pick|select|with|for|say|think|prefer|therefore"
    r"|thus|maybe|perhaps|recommend|makes|statement|es|est|ist|[éè]|ответ|[a-z]+ly))\s*\Z"
)
_WORD_FOLLOWS = re.compile(r"(?i) (?!(?:is|are|was|or|and|because|seems|[b-hj-z])\b)[a-z\d]")
_SUBJECT = re.compile(
    r"(?i) (?:is|was) (?!(?:\w+ly |the |my |also |most )*(?:correct|right|best|true|answer|one|choice"
    r"|most (?:accurate|appropriate|suitable)))"
)
_POLITE_CHOICE = re.compile(r"[は은는] ?[A-Z] ?(?:です(?!か)|입니다)")  # "it is B" in Japanese and Korean
# The wording of an option, which would otherwise read as the reply's own doubt or denial.
_OPTION_TEXT = re.compile(r"(?i)(?<=[a-z][).:] )(?:none of the above|cannot be determined|false)(?=\.?$)", re.MULTILINE)
_RUN_OF_LETTERS = re.compile(r"\W*(?=[A-J]{2})(A?B?C?D?E?F?G?H?I?J?)\W*")


@dataclass(frozen=True, slots=True)
class Choices:
    """What a reply names, leaving out what it denies."""

    named: Sequence[str]
    flaw: Stance | None = None  # why they are not its answer, if they are not

    @property
    def given(self) -> set[str]:
        return set() if self.flaw else set(self.named)

    @property
    def but(self) -> str:
        """The end of a sentence that lists what is named."""
        return f", but {self.flaw.value}" if self.flaw else ""


@functools.lru_cache(maxsize=16)
def by_lines(reply: str, folding: Folding = folded, *, values: bool = False, marks: bool = False) -> str:
    """The reply as `phrases.reading` gives it, but with its line breaks, which end a statement."""
    text = reply if marks else without_emphasis(reply)
    lines = (by_value(text) if values else text).splitlines()
    return "\n".join(filter(None, map(folding, lines)))


def labels_in(reply: str, labels: Sequence[str]) -> Choices:
    """A label that is part of a longer one does not count."""
    spaced = {label: label.replace("_", " ") for label in labels}
    reply = reply.replace("_", " ")
    bare = folded(reply.strip().strip(_WRAPPING))
    if exact := [label for label in labels if folded(spaced[label]) == bare]:
        return Choices(exact)
    if all(len(label) == 1 and label.isascii() and label.isalpha() for label in labels):
        return letters_in(reply, labels)
    phrases = {label: Phrase(spaced[label], wildcards=False) for label in labels}
    values = any(phrase.has_amount for phrase in phrases.values())
    for folding in foldings_for(" ".join(labels), reply):
        text = by_lines(reply, folding, values=values)
        line = text.replace("\n", " ")
        found = {span: label for label in labels for span in phrases[label].spans(line, folding, values=values)}
        if found:
            break
    return _choices(text, {span: found[span] for span in _outermost(list(found))})


def letters_in(reply: str, letters: Sequence[str]) -> Choices:
    text = without_emphasis(reply).replace("’", "'").strip()
    spelt = {letter.upper(): letter for letter in letters}
    final = final_answer(text) or (0, len(text))
    if (run := _RUN_OF_LETTERS.fullmatch(text, *final)) and set(run[1]) <= set(spelt):
        return Choices([spelt[letter] for letter in run[1]])
    found = {}
    for match in _LETTER.finditer(text):
        if match[0].upper() in spelt and _is_a_choice(match):
            found[match.span()] = spelt[match[0].upper()]
    if len(found) == 1 and (wording := _OPTION_TEXT.match(text, max(found)[1] + 2)):
        text = text[: wording.start()] + text[wording.end() :]
    choices = _choices(text, found)
    # "C is a language" is about the letter, and does not choose it.
    if found and not choices.flaw and all(_SUBJECT.match(text[end : end + 60]) for _, end in found):
        return Choices(choices.named, Stance.PASSING)
    return choices


def as_boolean(text: str) -> bool | None:
    word = folded(text).rstrip(".!。")
    return word in _YES if word in (*_YES, *_NO) else None


def booleans_in(reply: str) -> Choices:
    """Names "yes" and "no". "Not true" is a no."""
    text = by_lines(reply)
    found = {}
    for match in _BOOLEAN.finditer(text):
        is_yes, start = match[0] in _YES, match.start()
        if denial := re.search(r"(?:\bnot|(?<=[a-z])n't) \Z", text[max(0, start - 5) : start]):
            is_yes, start = not is_yes, start - len(denial[0])
        found[start, match.end()] = "yes" if is_yes else "no"
    # What follows "No," is its reason, so the comma is read as the end of a statement.
    text = re.sub(r"[,，](?! ?(?:or|maybe|perhaps|possibly)\b)", ";", text)
    # "That is incorrect" agrees with an opening "No.", and does not take it back.
    return _choices(re.sub(r"\A(no|false)\.(?= th(?:at|is) is )", r"\1;", text), found)


def _choices(text: str, mentions: Mapping[Span, str]) -> Choices:
    """A final answer that names any of them decides alone."""
    spans = list(mentions)
    if final := final_answer(text):
        spans = starting_in(spans, final) or spans
    stances = defaultdict(list)
    for span in spans:
        stances[mentions[span]].append(stance_at(text, span))
    taken = {name: overall(found) for name, found in stances.items()}
    named = [name for name, stance in taken.items() if stance not in (Stance.DENIED, Stance.NEGATED)]
    if named and is_withdrawn(text, spans):
        return Choices(named, Stance.DOUBTED)
    return Choices(named, next((taken[name] for name in named if taken[name] is not Stance.GIVEN), None))


def _outermost(spans: Sequence[Span]) -> Iterator[Span]:
    reached = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > reached:
            yield start, end
            reached = end


def _is_a_choice(letter: re.Match[str]) -> bool:
    before = letter.string[max(0, letter.start() - 16) : letter.start()]
    after = letter.string[letter.end() : letter.end() + 10]
    could_be_a_word = letter[0] in "AI" or letter[0].islower()
    if could_be_a_word and _WORD_FOLLOWS.match(after) and not re.search(r"(?i)(?:option|choice) \Z", before):
        return False
    return bool(_BEFORE_A_CHOICE.search(before) or _POLITE_CHOICE.search(before[-2:] + letter[0] + after[:4]))
