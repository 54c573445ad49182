"""Compares a reply with its references, with no judge.

An explicit final answer decides alone. Otherwise a reference that is given plainly passes, one beside a negation, a
hedge or a rival needs review, and one that is absent fails.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...core.text import quoted
from ..builtin.counts import count_words
from ..text.folding import folded, without_emphasis
from ..text.numerals import JOINER, numerals
from ..text.phrases import Found, Phrase
from ..text.spellings import in_digits
from .amounts import rule_on_number
from .doubts import RIVAL, doubt_about, is_denied
from .final import final_answer
from .options import as_boolean, rule_on_letters, rule_on_yes_or_no
from .ruling import Ruling

_MOST_WORDS = 5  # of a reference that is not a sentence
_VERB = r"\b(?:is|are|was|were|has|have|can|will|must|should|does|do)(?:n?['’]t|not)?\b"
_OPTION = r"\(?[A-J][).]?"
_OPTIONS = rf"(?i){_OPTION}(?:(?:,? and |[,;，、&和] ?| & |(?-i:(?<=[A-J])) ){_OPTION})*"
# Footnote numbers and lost spaces, as in "written byAnn Lee1."
_GLUED = r"(?<=[^\W\d]{3})\d{1,3}(?=[.,](?!\S)|\Z)|\b([a-z]{2,}+)(?=[A-Z])"
_NAME = r"(?!(?:It|Th\w+|He|She|Here|Yes|No)\b)[A-Z][\w-]{1,30}(?: [A-Z][\w-]{1,30}){0,2}"
# A name that a sentence gives as its answer: "The capital is Lyon." or "Lyon is the capital."
_GIVEN_NAME = rf"(?: is|['’]s| be) (?:now |actually )?({_NAME})(?=[.!;](?!\S)|\Z)|(?:\A|, )({_NAME}) is the "
_ITEM = r"(?:[-•] )?[^\s,;、]++(?: [^\s,;、]++)?"
_BARE_LIST = rf"{_ITEM}(?:(?:[,;、\n] ?| and ){_ITEM}){{2,}}+"


def rule_on(reply: str, references: Sequence[str], prompt: str = "") -> Ruling:
    """Decide whether the reply gives any one of the references."""
    rulings = []
    for reference in references:
        if is_the_same(reply, reference):
            return Ruling(True, "equals the reference", is_final=True)
        rulings.append(_rule_on_one(reply, reference.strip(), references, prompt))
    for passed in (True, None):
        if best := next((ruling for ruling in rulings if ruling.passed is passed), None):
            return best
    reasons = dict.fromkeys(ruling.reason for ruling in rulings)
    return Ruling(False, "; ".join(reasons), all(ruling.is_final for ruling in rulings))


def is_the_same(reply: str, reference: str) -> bool:
    """Tell whether the reply equals the reference, apart from case, Markdown and a closing mark."""
    return _bare(reply) == _bare(reference)


def is_an_option(reference: str) -> bool:
    """Tell whether a reference is one or more option letters."""
    return bool(re.fullmatch(_OPTIONS, reference.strip()))


def is_sentence(reference: str) -> bool:
    """Tell whether a reference is a statement, which a right reply may well put in other words."""
    words = count_words(reference)
    has_a_full_stop = re.search(r" [a-zß-ÿ]+[.!]\Z|。", reference.strip())
    return words > _MOST_WORDS or (words > 2 and bool(has_a_full_stop or re.search(_VERB, reference)))


def _bare(text: str) -> str:
    """Return the text without case, Markdown and a closing mark."""
    return folded(without_emphasis(text)).rstrip(".。! ")


def _rule_on_one(reply: str, reference: str, references: Sequence[str], prompt: str) -> Ruling:
    """Apply the rule that fits the kind of reference: option letters, yes or no, a number, or text."""
    if is_an_option(reference):
        return rule_on_letters(reply, re.findall(r"(?<![A-Z])[A-J](?![A-Z])", reference.upper()))
    if (is_yes := as_boolean(reference)) is not None:
        return rule_on_yes_or_no(reply, is_yes)
    digits = in_digits(reference).rstrip(".")
    if re.fullmatch(r"-?(?!0\d)[\d,.]{1,12}(?<!\d{9})", digits):
        values = [number.value for number in numerals(digits)]
        if len(values) == 1 and values[0] is not None:
            return rule_on_number(reply, lambda value: value == values[0], quoted([reference]), prompt)
    return _rule_on_text(reply, reference, references, prompt)


def _rule_on_text(reply: str, reference: str, references: Sequence[str], prompt: str) -> Ruling:
    """Look for the reference in the reply's final answer, or else in the whole reply."""
    reply = re.sub(_GLUED, r"\1 ", reply) if not re.search(_GLUED, reference) else reply
    wanted = _without_article(reference.rstrip(".。! ") or reference, reply)
    phrase, named = Phrase(wanted, wildcards=False, name=wanted[0].isupper()), quoted([reference])
    final = final_answer(reply)
    if final and (found := phrase.find(final.text, lines=True)):
        return Ruling.on_mention(f"found {named}", _doubt(found, references, prompt))
    found = phrase.find(reply, lines=True)
    if not found and (is_sentence(reference) or (re.fullmatch(r"\D+ \D+", wanted) and _bare(wanted) in _bare(reply))):
        return Ruling(None, f"does not contain {named}, but may say it in other words")
    if not found and phrase.has_amount and " " in wanted and _has_each_word(reply, wanted):
        return Ruling(None, f"has the parts of {named}, but not together")
    if not found:
        return Ruling(False, f"missing {named}")
    if final and final.is_explicit and count_words(final.text) <= _MOST_WORDS and as_boolean(final.text) is None:
        return Ruling(False, f"the final answer is {quoted([final.text])}; expected {named}")
    has_a_rival = (
        final
        or (wanted[0].isupper() and _gives_another_name(reply, " ".join([prompt, *references])))
        or _names_the_other_choice(reply, wanted, references, prompt)
    )
    return Ruling.on_mention(f"found {named}", RIVAL if has_a_rival else _doubt(found, references, prompt))


def _has_each_word(reply: str, wanted: str) -> bool:
    """Tell whether the reply has each word of an amount, as "30 calendar days" has those of "30 days"."""
    return all(Phrase(word, wildcards=False).is_in(reply) for word in wanted.split())


def _names_the_other_choice(reply: str, wanted: str, references: Sequence[str], prompt: str) -> bool:
    """Tell whether the prompt asks "this or that?", and the reply names both without denying the other."""
    own, joint = re.escape(folded(wanted)), r",? or (?:the |an? )?"
    choices = re.finditer(rf"\b{own}{joint}(\w+)|\b(\w+){joint}{own}\b", folded(prompt))
    others = {choice[1] or choice[2] for choice in choices} - set(folded(" ".join(references)).split())
    found = filter(None, (Phrase(other).find(reply) for other in others))
    return any(not is_denied(text, span) for text, spans in found for span in spans)


def _gives_another_name(reply: str, known: str) -> bool:
    """Tell whether the reply gives a name as its answer that shares no word with the known text."""
    words = set(re.findall(r"\w+", folded(known)))
    names = (given[1] or given[2] for given in re.finditer(_GIVEN_NAME, without_emphasis(reply)))
    return any(words.isdisjoint(re.findall(r"\w+", folded(name))) for name in names)


def _without_article(reference: str, reply: str) -> str:
    """Drop a leading article, unless one word is left that the reply may use in another sense, as in "The Who"."""
    rest = re.sub(r"(?i)\A(?:the|an?) ", "", reference)
    is_a_noun = re.search(rf"(?i:\b(?:the|an?) {re.escape(rest)})|{re.escape(rest)}(?! [a-z])", reply)
    return rest if " " in rest or rest.islower() or is_a_noun else reference


def _doubt(found: Found, references: Sequence[str], prompt: str) -> str | None:
    """Return what keeps the mentions from being the plain answer."""
    text, spans = found
    mention = text[slice(*spans[0])]
    if re.fullmatch(_BARE_LIST, text) and len(references) == 1 and not re.search(",| and ", mention):
        return RIVAL
    # A rival of "$30" or "30 days" reads the same, but for its number.
    amount = rf"(?<!\d)(?<!\d{JOINER})\d++(?:{JOINER}\d++)*+"
    if len(words := re.split(amount, mention)) == 2 and any(words):
        alike = re.finditer(amount.join(map(re.escape, words)), text)
        if any(each[0] != mention for each in alike):
            return "another amount"
    return doubt_about(text, spans, prompt)
