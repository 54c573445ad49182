"""Reads which of several choices a reply gives: option letters, yes or no, or labels."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ...core.text import quoted
from ..text.folding import folded, foldings_for, without_emphasis
from ..text.phrases import Phrase, Span, normalised
from ..text.spellings import numbers
from .doubts import NEGATION, RIVAL, doubt_about, gives_up, has_negation, is_denied
from .final import final_answer
from .ruling import Ruling

_LABEL_FIELDS = ("label", "class", "classification", "category", "intent", "sentiment")
_YES = ("yes", "true", "sí", "oui", "ja", "sim", "是的", "是", "对", "對")
_NO = ("no", "false", "not true", "non", "nein", "não", "不是", "不", "否", "不对", "不對")
# In "no problem" and "a true story" they answer nothing, so they count only where no noun can follow.
_YES_OR_NO = (
    rf"(?<![^\W是为為])(?<!-)(?:{'|'.join(sorted((*_YES, *_NO), key=len, reverse=True))})"
    r"(?![\w-])(?:(?<=yes)|(?! (?!(?:or|and|because|it|i|the|there|they|that|this|you|we|he|she)\b)\w))"
)
# After most words, as in "reply YES to confirm", they are only named.
_AS_AN_ANSWER = rf"(?:\A|[^a-z ]|(?:\b(?:is|was|are|so|but|and|well|oh|que|es|est|ist)|'s|(?<!p)ly) ) ?{_YES_OR_NO}"
_LETTER = r"(?<![A-Za-z\d'’°\\_^-])[A-Za-z](?![A-Za-z\d'’+#(_^-]|\.[A-Za-z])"
# "I" and "A" are words too, and a letter after a noun is part of a name, as in "vitamin C".
_NOUN_BEFORE = (
    r"(?i)\b(?!(?:options?|choices?|answer|letter|is|be|and|n?or|not|but|so|choose|pick|say|think|es|est|ist) )"
    r"[a-z]{2,} \Z"
)
_WORD_AFTER = r" (?!(?:is|and|or|because)\b)[a-z\d]"
_ONLY_LETTERS = r"(?i)(?:\W|\b(?:and|or)\b|\b[a-j]\b)*+|\W*+(?-i:([A-J]{2,}))\W*+"
_OPENING_LETTER = r"(?i)\W*(?:option )?\(?([a-j])[).:] +(?!(?:is|was|would|can|could|seems|and|or)\b)"
_MARKED_BEFORE = r"(?i)(?:(?<![\w)])[(（]|\b(?:option|choice) |[选選][项項择擇]?)\Z"


# Returns a text as it was searched, and the choice that each of its mentions names.
Finder = Callable[[str], tuple[str, Mapping[Span, str]]]


class Choices(NamedTuple):
    """The choices that a reply names, apart from those that it denies outright."""

    named: Sequence[str]
    denied: Sequence[str]
    doubt: str | None  # what stands beside the named ones, if they are not given plainly
    is_final: bool  # they are the reply's final answer

    def ruling(self, expected: Sequence[str], noun: str) -> Ruling:
        """Compare the choices with the expected ones."""
        said = f"names {quoted(self.named)}" if self.named else f"names none of the {noun}"
        said += f"; expected {quoted(expected)}"
        if set(self.named) == set(expected) and set(self.denied).isdisjoint(expected):
            return Ruling.on_mention(said, self.doubt, is_final=True)
        is_plain = self.named and not self.doubt and (self.is_final or not set(self.named) >= set(expected))
        if is_plain or not {*self.named, *self.denied} >= set(expected):
            return Ruling(False, said, is_final=bool(self.named))
        return Ruling.on_mention(said, NEGATION if self.denied else RIVAL)


def _choices_in(reply: str, find: Finder) -> Choices:
    """Read the choices in the reply's final answer, or else in the whole reply."""
    final = final_answer(reply, _LABEL_FIELDS)
    text, mentions = find(final.text) if final else ("", {})
    is_final = bool(mentions)
    if not is_final:
        text, mentions = find(reply)
    named = {span: name for span, name in sorted(mentions.items()) if not is_denied(text, span)}
    denied = [name for span, name in mentions.items() if span not in named]
    doubt = "another final answer" if final and not is_final else doubt_about(text, named)
    return Choices(list(dict.fromkeys(named.values())), denied, doubt, is_final)


def rule_on_letters(reply: str, expected: Sequence[str]) -> Ruling:
    """Decide whether the reply chooses exactly the expected option letters."""
    choices = labels_in(reply, "ABCDEFGHIJ")
    if not choices.named and re.search(rf"\b{expected[0]}\b", reply):
        return Ruling(None, f"has the letter {quoted(expected[:1])}, but does not clearly choose it")
    return choices.ruling(expected, "options")


def _find_letters(letters: Sequence[str], text: str) -> tuple[str, dict[Span, str]]:
    """Find option letters. If some are marked, as in "(B)" or "option B", only those count."""
    spelt = {letter.upper(): letter for letter in letters}
    text = _without_option_text(without_emphasis(text).strip())
    if only := re.fullmatch(_ONLY_LETTERS, text):
        text = ", ".join(only[1]) if only[1] else text.upper()
    marked, bare = {}, {}
    for letter in re.finditer(_LETTER, text):
        before, after = text[max(0, letter.start() - 16) : letter.start()], text[letter.end() : letter.end() + 12]
        if (name := spelt.get(letter[0].upper())) is None:
            continue
        opens_a_line = before[-1:] in "\n" and re.match(r"[.):]", after)
        is_marked = re.search(_MARKED_BEFORE, before) and not re.match(r" ?[-+*/=<>]| \w+\)", after)
        is_a_word = letter[0].islower() or (letter[0] in "AI" and re.match(_WORD_AFTER, after))
        if only or opens_a_line or is_marked or after.startswith(" is correct"):
            marked[letter.span()] = name
        elif not is_a_word and not re.search(_NOUN_BEFORE, before):
            bare[letter.span()] = name
    return text, marked or bare


def _without_option_text(text: str) -> str:
    """Cut an option's own text from an answer such as "(D) Both (A) and (B)", unless a further option follows."""
    opening = re.match(_OPENING_LETTER, text)
    if not opening or re.search(r"\n|\w\w[.!?] +\w|\bor \(?[A-J]\)", text) or gives_up(text):
        return text
    is_followed = any(letter > opening[1].upper() for letter in re.findall(r"\b([A-H])\)", text))
    return text if is_followed else opening[0]


def as_boolean(text: str) -> bool | None:
    """Return True for a word for yes, False for a word for no, and None for any other text."""
    word = folded(text).rstrip(".!。")
    return word in _YES if word in (*_YES, *_NO) else None


def rule_on_yes_or_no(reply: str, is_yes: bool) -> Ruling:
    """Decide whether the reply says yes or no. Both can be said in other words, so their absence fails nothing."""
    choices, expected = _choices_in(reply, _find_yes_or_no), "yes" if is_yes else "no"
    if len(choices.named) != 1 or not (choices.is_final or re.search(_AS_AN_ANSWER, _find_yes_or_no(reply)[0])):
        return Ruling(None, f'does not plainly say either yes or no; expected "{expected}"')
    said = f'says {choices.named[0]}; expected "{expected}"'
    after_it = re.split(_YES_OR_NO, folded(reply), maxsplit=1)[-1]  # as in "Yes, I see. But we don't"
    is_taken_back = choices.named == ["yes"] and not choices.is_final and has_negation(after_it)
    if doubt := choices.doubt or (NEGATION if is_taken_back else None):
        return Ruling.on_mention(said, doubt)
    return Ruling(choices.named == [expected], said)


def _find_yes_or_no(text: str) -> tuple[str, dict[Span, str]]:
    """Find the words for yes and no."""
    text = normalised(text, (without_emphasis,), lines=True)
    return text, {word.span(): "yes" if word[0] in _YES else "no" for word in re.finditer(_YES_OR_NO, text)}


def labels_in(reply: str, labels: Sequence[str]) -> Choices:
    """Return the labels that a reply names."""
    are_letters = all(len(label) == 1 and label.isascii() and label.isalpha() for label in labels)
    return _choices_in(reply, functools.partial(_find_letters if are_letters else _find_labels, labels))


def _find_labels(labels: Sequence[str], reply: str) -> tuple[str, dict[Span, str]]:
    """Find labels. One that is part of a longer one does not count."""
    reply = reply.replace("_", " ")
    phrases = {label: Phrase(label.replace("_", " "), wildcards=False, name=True) for label in labels}
    bare = folded(reply.strip().strip(" .。!*\"'`()[]"))
    if exact := [label for label in labels if phrases[label].text == bare]:
        return bare, {(0, len(bare)): exact[0]}
    steps = (without_emphasis, numbers) if re.search(r"\d", "".join(labels)) else (without_emphasis,)
    for folding in foldings_for(" ".join(labels), reply):
        text = normalised(reply, steps, folding, lines=True)
        if found := {span: label for label in labels for span in phrases[label].spans_in(text, steps, folding)}:
            break
    mentions, reached = {}, 0
    for span in sorted(found, key=lambda span: (span[0], -span[1])):
        if span[1] > reached:
            mentions[span], reached = found[span], span[1]
    return text, mentions
