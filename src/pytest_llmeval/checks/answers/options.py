"""Reads which of several choices a reply gives: option letters, yes or no, or labels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.text import quoted
from ..text import spellings
from ..text.folding import folded, foldings_for, without_emphasis
from ..text.phrases import Phrase, Span, normalised
from .doubts import around, doubt_about, gives_up, has_negation, is_denied
from .final import FinalAnswer, final_answer
from .ruling import Ruling

_LABEL_FIELDS = ("label", "class", "classification", "category", "intent", "sentiment")
_YES = ("yes", "true", "sí", "oui", "ja", "sim", "是的", "是", "对", "對")
_NO = ("no", "false", "not true", "non", "nein", "não", "不是", "不", "否", "不对", "不對")
# In "no problem" and "a true story" they answer nothing, so they count only where no noun can follow.
_YES_OR_NO = (
    rf"(?<![^\W是为為])(?<!-)(?:{'|'.join(sorted((*_YES, *_NO), key=len, reverse=True))})"
    r"(?![\w-])(?:(?<=yes)|(?! (?!(?:or|and|because|it|i|the|there|they|that|this|you|we|he|she)\b)\w))"
)
_LETTER = r"(?<![A-Za-z\d'’°\\_^-])[A-Za-z](?![A-Za-z\d'’+#(_^-]|\.[A-Za-z])"
_BETWEEN_LETTERS = r"[\s,;/&，、和()（）.]|\b(?:and|or|options?)\b|或"
# "I" and "A" are words too, and a letter after a noun is part of a name, as in "vitamin C".
_NOUN_BEFORE = (
    r"(?i)\b(?!(?:options?|choices?|answer|letter|is|be|and|n?or|not|but|so|choose|pick|say|think|es|est|ist) )"
    r"[a-z]{2,} \Z"
)
_WORD_AFTER = r" (?!(?:is|and|or|because)\b)[a-z\d]"
# A reply that is only letters, or only a letter and that option's text.
_ONE_OPTION = r"[^).:]{1,9}[).:] |[ -~、，和]*[A-Za-z]\W*\Z(?<![a-z]{2}\W)(?<![a-z]{2})"
_SAYS_MORE = r"\)? (?:is|was|would|can|could|seems)\b| [a-z\d]|或|\W*[?？]|, \w| ?="  # than the option's text
_MARKED_BEFORE = r"(?i)(?:(?<![\w)])[(（]|\b(?:option|choice) |[选選][项項择擇]?)\Z"


class Choices(NamedTuple):
    """The choices that a reply names, leaving out those that it denies outright."""

    named: Sequence[str]
    doubt: str | None = None  # what stands beside them, if they are not given plainly
    denied: Sequence[str] = ()

    def ruling(self, expected: Sequence[str], noun: str) -> Ruling:
        """Compare the choices with the expected ones."""
        said = f"names {quoted(self.named)}" if self.named else f"names none of the {noun}"
        wanted = f"expected {quoted(expected)}"
        is_rejected = self.named and not self.doubt and not set(self.named).issuperset(expected)  # "B, not A"
        if is_rejected or not {*self.named, *self.denied}.issuperset(expected):
            return Ruling(False, f"{said}; {wanted}", is_final=bool(self.named))
        if set(self.denied).intersection(expected):
            return Ruling(None, f"names {quoted(expected)}, but beside a negation")
        if doubt := self.doubt or (set(self.named) != set(expected) and "another answer"):
            return Ruling(None, f"{said}; {wanted}, but it stands beside {doubt}")
        return Ruling(True, f"{said}; {wanted}", is_final=True)


def rule_on_letters(reply: str, expected: Sequence[str], letters: Sequence[str] = "ABCDEFGHIJ") -> Ruling:
    """Decide whether the reply chooses exactly the expected option letters."""
    choices, is_outright = letters_in(reply, letters)
    ruling = choices.ruling(expected, "options")
    if not choices.named and re.search(rf"\b{re.escape(expected[0])}\b", reply):
        return Ruling(None, f"has the letter {quoted(expected[:1])}, but does not clearly choose it")
    if is_outright and ruling.passed is None and not choices.doubt:  # "Answer: A, B" where only A is right
        return Ruling(False, f"names {quoted(choices.named)}; expected {quoted(expected)}", is_final=True)
    return ruling


def letters_in(reply: str, letters: Sequence[str]) -> tuple[Choices, bool]:
    """Return the option letters that a reply names, and whether it gives them outright, as its final or only words."""
    spelt = {letter.upper(): letter for letter in letters}
    text, final = without_emphasis(reply).strip(), final_answer(reply, _LABEL_FIELDS)
    outright = final.text if final else text
    is_bare = not re.search(r"\n|\w\w[.!?] +\w", text) and re.match(_ONE_OPTION, text)
    if (final or is_bare) and (choices := _leading_letters(outright, spelt)):
        return (choices._replace(doubt="a hedge") if final and final.is_withdrawn else choices), True
    if final and (choices := _choices(final.text, _letter_mentions(final.text, spelt), final)).named:
        return choices, False
    choices = _choices(text, _letter_mentions(text, spelt))
    return (choices._replace(doubt="another final answer") if final else choices), False


def _leading_letters(text: str, spelt: Mapping[str, str]) -> Choices | None:
    """Return the letters that open a text, as in "A, C", "BCD" and "(D) None of the above".

    What follows them is the option's own text, and is no choice.
    """
    letter = rf"(?:[A-J]{{2,}}(?=\W*\Z)|{_LETTER})"
    run = re.match(rf"(?i:\W*(?:option\W*)?)({letter}(?:(?:{_BETWEEN_LETTERS})+{letter}(?!{_WORD_AFTER}))*)", text)
    if not run or re.match(_SAYS_MORE, text[run.end() :]):
        return None
    first = re.split(r"[.)] +(?!and\b|or\b)(?=\w|\(I\))", run[1])[0]  # not the "I" of "(D) I and II"
    named = re.findall("[A-Z]", re.sub(r"\b(?:AND|OR|OPTIONS?)\b", "", first.upper()))
    if not set(named) <= set(spelt):
        return None
    rest = text[run.start(1) + len(first) :]
    # A further choice comes later in the alphabet. The A and B of "(D) Both (A) and (B)" are that option's text.
    others = [each for each in re.findall(r"(?:\n|\band |, )\(?([A-H])[.)](?: |\Z)", rest) if each > max(named)]
    is_open = re.search(r"/|或|\bor\b", first) or re.match(r"\)? ?(?:或|or\b)|\)?[^()]*\bor \(?[A-J]\)", rest)
    doubt = "another answer" if is_open else "a hedge" if gives_up(rest) else None
    return Choices(list(dict.fromkeys(spelt[each] for each in (*named, *others) if each in spelt)), doubt)


def _letter_mentions(text: str, spelt: Mapping[str, str]) -> dict[Span, str]:
    """Return where a text names an option. If some letters are marked, as in "(B)" or "option B", only those count."""
    marked, bare = {}, {}
    for letter in re.finditer(_LETTER, text):
        before, after = text[max(0, letter.start() - 16) : letter.start()], text[letter.end() : letter.end() + 10]
        if (name := spelt.get(letter[0].upper())) is None:
            continue
        opens_a_line = re.search(r"(?:\A|\n)\Z", before) and re.match(r"[.):]", after)
        is_a_word = letter[0] in "AI" and re.match(_WORD_AFTER, after)
        if opens_a_line or (re.search(_MARKED_BEFORE, before) and not re.match(r" ?[-+*/=<>]| \w+\)", after)):
            marked[letter.span()] = name
        elif letter[0].isupper() and not is_a_word and not re.search(_NOUN_BEFORE, before):
            bare[letter.span()] = name
    stands_out = {span: name for span, name in bare.items() if text.startswith(" is correct", span[1])}
    return marked | stands_out if marked else bare


def as_boolean(text: str) -> bool | None:
    """Return True for a word for yes, False for a word for no, and None for any other text."""
    word = folded(text).rstrip(".!。")
    return word in _YES if word in (*_YES, *_NO) else None


def rule_on_yes_or_no(reply: str, is_yes: bool) -> Ruling:
    """Decide whether the reply says yes or no. Both can be said in other words, so their absence fails nothing."""
    final = final_answer(reply)
    for source in (final.text, reply) if final else (reply,):
        text = normalised(source, (without_emphasis,), lines=True)
        if found := {word.span(): "yes" if word[0] in _YES else "no" for word in re.finditer(_YES_OR_NO, text)}:
            break
    expected = "yes" if is_yes else "no"
    said = sorted(set(found.values()))
    if len(said) != 1:
        words = "both yes and no" if said else "neither yes nor no"
        return Ruling(None, f'says {words} outright; expected "{expected}"')
    doubt = doubt_about(text, found, negations=False) or ("a hedge" if final and final.is_withdrawn else None)
    for before, after in (around(text, span) for span in found):
        if has_negation(before) or (said == ["yes"] and has_negation(after)):  # what follows a no agrees with it
            doubt = "a negation"
    if doubt:
        return Ruling(None, f'says {said[0]}, but beside {doubt}; expected "{expected}"')
    return Ruling(said == [expected], f'says {said[0]}; expected "{expected}"')


def labels_in(reply: str, labels: Sequence[str]) -> Choices:
    """Return the labels that a reply names. A final answer that names any of them decides alone."""
    if all(len(label) == 1 and label.isascii() and label.isalpha() for label in labels):
        return letters_in(reply, labels)[0]
    final = final_answer(reply, _LABEL_FIELDS)
    if final and (choices := _labels_in(final.text, labels, final)).named:
        return choices
    choices = _labels_in(reply, labels, None)
    return choices._replace(doubt="another final answer") if final else choices


def _labels_in(reply: str, labels: Sequence[str], final: FinalAnswer | None) -> Choices:
    """Return the labels that a text names. A label that is part of a longer one does not count."""
    spaced = {label: label.replace("_", " ") for label in labels}
    reply = reply.replace("_", " ")
    bare = folded(reply.strip().strip(" .。!*\"'`()[]"))
    if exact := [label for label in labels if folded(spaced[label]) == bare]:
        return Choices(exact, "a hedge" if final and final.is_withdrawn else None)
    phrases = {label: Phrase(spaced[label], wildcards=False) for label in labels}
    steps = (without_emphasis, *[spellings.numbers] * any(re.search(r"\d", label) is not None for label in labels))
    for folding in foldings_for(" ".join(labels), reply):
        text = normalised(reply, steps, folding, lines=True)
        found = [(span, label) for label in labels for span in phrases[label].spans_in(text, steps, folding)]
        if found:
            break
    mentions, reached = {}, 0
    # Of `card` and `cards`, the one that is spelt as in the reply comes first.
    for span, label in sorted(found, key=lambda at: (at[0][0], -at[0][1], text[slice(*at[0])] != phrases[at[1]].text)):
        if span[1] > reached:
            mentions[span], reached = label, span[1]
    return _choices(text, mentions, final)


def _choices(text: str, mentions: Mapping[Span, str], final: FinalAnswer | None = None) -> Choices:
    """Sort the mentions into named and denied choices."""
    denied = {span: name for span, name in mentions.items() if is_denied(text, span)}
    named = {span: name for span, name in sorted(mentions.items()) if span not in denied}
    doubt = "a hedge" if final and final.is_withdrawn else doubt_about(text, named)
    return Choices(list(dict.fromkeys(named.values())), doubt, list(denied.values()))
