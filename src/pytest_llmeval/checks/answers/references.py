"""`answer` with no judge: does the reply give a short reference as its answer?"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from ...core.errors import CallError
from ...core.model.checks import Verdict
from ...core.text import quoted
from ..builtin.counts import count_words
from ..text.phrases import Phrase, Span, folded, foldings_for, visible, without_emphasis
from .choices import as_boolean, booleans_in, by_lines, letters_in
from .stance import Stance, final_answer, is_withdrawn, overall, stance_at, starting_in

_FEW_WORDS = 5
_MOST_RIVALS = 50  # each is looked for in the whole reply
_OPTION = r"\(?[A-J][).]?"
_OPTIONS = re.compile(rf"(?i){_OPTION}(?:(?:,? and |[,;，、&和] ?| & |(?-i:(?<=[A-J])) ){_OPTION})*")
# Not before a single word, where it may be half of a name: "The Who".
_ARTICLE = re.compile(r"\A(?:[Tt]he|an?) (?=\S+ )")
_CONCLUDES = re.compile(
    r"(?:=|所以|因此|共|\b(?:so|therefore|thus|hence|total|leaves|makes|equals"
    r"|(?:we|you) get|result is|now ha(?:ve|s))\b)"
    r"(?=[^.\n\d]{0,40}\d)"
)
# A sum that ends the reply and only checks its result.
_PROOF = re.compile(r"\b(?:check|verify|verification)(?: it)?:[\d\s+\-×÷*/().,]{1,80}=[\d .,]{1,20}[✓✔✅]?\Z")
_SHORT_ITEM = r"[^\s,，、.;:]++(?: [^\s,，、.;:]++){0,2}"
_LIST = re.compile(
    rf"(?m)(?:^|(?<=[:：.] )|(?<= is )|(?<= are )|(?<=[:：是])){_SHORT_ITEM}"
    rf"(?:(?:[,，] ?{_SHORT_ITEM}){{3,30}}+|(?:(?:、|; ){_SHORT_ITEM}){{2,30}}+"
    rf"|(?:, {_SHORT_ITEM}){{1,30}}?,? and {_SHORT_ITEM})"
    rf"(?=[.。]|$)|(?:^(?:[-•]|\S{{1,2}}[.)]) {_SHORT_ITEM}(?:\n|\Z)){{2,}}+"
    rf"|\A(?:{_SHORT_ITEM}(?:\n|\Z)){{3,}}+\Z|(?<=not ){_SHORT_ITEM}(?:, [^\s,.]++){{2,30}}+(?=\.|$)"
    r"|\A\d++(?:(?:,|,? and)? \d++){1,30}+\.?\Z"
)
# A name or a number that ends a statement: "The capital is Lyon."
_RIVAL = re.compile(
    r"(?P<pronoun>\b[Ii]t)?(?: is|['’]s) (?:now |actually |really )?"
    r"(?P<rival>[A-Z][\w-]{1,30}(?: [A-Z][\w-]{1,30}){0,2}|\d{1,9})(?=[.!;](?!\S)|\Z)"
)
# "Sydney is the capital. Canberra is a town." answers with its first name, and only describes the second.
_LEADING_RIVAL = re.compile(
    r"\A(?!(?:It|Th\w+|He|She|Here)\b)(?P<rival>[A-Z][\w-]{1,30}(?: [A-Z][\w-]{1,30}){0,2}) is the "
)
_DESCRIBED = re.compile(r" is (?:just |only |merely )?an? ")
_AS_AN_ANSWER = re.compile(r"(?:\b(?:is|was|but|however,?)|'s|:) (?:\w+ly |the )?\W?\Z")


def is_the_same(reply: str, reference: str) -> bool:
    return _bare(folded(visible(reply))) == _bare(folded(visible(reference)))


def is_short(reference: str) -> bool:
    return count_words(reference) <= _FEW_WORDS


def is_a_choice(reference: str) -> bool:
    """Option letters, or yes or no."""
    return bool(_OPTIONS.fullmatch(reference.strip())) or as_boolean(reference) is not None


def compare(reply: str, reference: str, all_references: Sequence[str]) -> Verdict:
    """Raises CallError for a reference that is too long to look for."""
    expected = f"expected {quoted([reference])}"
    if _OPTIONS.fullmatch(reference.strip()):
        choices = letters_in(reply, "ABCDEFGHIJ")
        said = f"names {quoted(choices.named)}{choices.but}" if choices.named else "names no option"
        return Verdict(
            choices.given == set(re.findall(r"(?<![A-Z])[A-J](?![A-Z])", reference.upper())), f"{said}; {expected}"
        )
    if (is_yes := as_boolean(reference)) is not None:
        choices = booleans_in(reply)
        said = " and ".join(sorted(choices.named)) or "neither yes nor no"
        return Verdict(choices.given == {"yes" if is_yes else "no"}, f"says {said}{choices.but}; {expected}")
    if not is_short(reference):
        raise CallError(
            "the reply differs from the reference, which is too long to match as a keyword. "
            "Pass --llm-judge NAME to have the two compared. "
            "With no key, --llm-judge classifier:cross-encoder/nli-deberta-v3-small does it for English."
        )
    stance = stance_on(reply, reference, all_references)
    if stance is None:
        return Verdict(False, f"missing {quoted([reference])}")
    if stance is Stance.GIVEN:
        return Verdict(True, f"found {quoted([reference])}")
    return Verdict(False, f"names {quoted([reference])}, but {stance.value} (--llm-judge NAME reads more closely)")


def _bare(text: str) -> str:
    return text.strip().rstrip(".。! ")


def stance_on(reply: str, reference: str, all_references: Sequence[str]) -> Stance | None:
    """None if the reply does not name it at all."""
    phrase = Phrase(_ARTICLE.sub("", _bare(reference)), wildcards=False)
    for folding in foldings_for(reference, reply):
        text = by_lines(reply, folding, values=phrase.has_amount, marks=phrase.has_marks)
        text = _without_proof(text)
        if mentions := list(phrase.spans(text.replace("\n", " "), folding, values=phrase.has_amount)):
            break
    else:
        return None
    if final := final_answer(text) or (_conclusion(text) if re.fullmatch(r"[\W\d]+", reference) else None):
        mentions = starting_in(mentions, final)
    stance = overall(stance_at(text, mention) for mention in mentions)
    if stance is not Stance.GIVEN:
        return stance
    if is_withdrawn(text, mentions):
        return Stance.DOUBTED
    if not final and _gives_a_rival(reply, all_references, text, mentions):
        return Stance.PASSING
    others = [Phrase(other, wildcards=False) for other in all_references if other != reference]
    if _are_only_listed(text, mentions) and not any(other.is_in(reply) for other in others):
        return Stance.OFFERED
    return Stance.GIVEN


def _without_proof(text: str) -> str:
    proof = _PROOF.search(text)
    return text[: proof.start()] if proof and re.search(r"\d", text[: proof.start()]) else text


def _conclusion(text: str) -> Span | None:
    """Where a calculation states its result. The numbers before that are its working."""
    starts = [marker.end() for marker in _CONCLUDES.finditer(text)]
    return (starts[-1], len(text)) if starts else None


def _gives_a_rival(reply: str, references: Sequence[str], text: str, mentions: Sequence[Span]) -> bool:
    """Is another name or number given: as "it is Lyon" after the reference, or before one that is only talked about?"""
    first, last = mentions[0][0], mentions[-1][1]
    is_talked_about = not any(_AS_AN_ANSWER.search(text[max(0, start - 30) : start]) for start, _ in mentions)
    plain = without_emphasis(reply)
    leading = _LEADING_RIVAL.match(plain)
    if leading and first > len(leading["rival"]) and all(_DESCRIBED.match(text, end) for _, end in mentions):
        return not any(folded(leading["rival"]) in folded(reference) for reference in references)
    for found in itertools.islice(_RIVAL.finditer(plain), _MOST_RIVALS):
        rival = folded(found["rival"])
        is_of_a_kind = any(_kind(reference) == _kind(found["rival"]) for reference in references)
        if not is_of_a_kind or any(rival in folded(reference) for reference in references):
            continue
        if (found["pronoun"] and rival in text[last:]) or (is_talked_about and rival in text[:first]):
            return True
    return False


def _kind(words: str) -> tuple[bool, bool]:
    return words[:1].isupper(), words.isdigit()


def _are_only_listed(text: str, mentions: Sequence[Span]) -> bool:
    """Is each mention one item in a bare list, such as "London, Paris, Rome, Madrid"?"""
    outside = {start for start, end in mentions}
    if any(re.search(",| and ", text[start:end]) for start, end in mentions):
        return False  # the reference is itself a list
    for found in _LIST.finditer(text):
        outside.difference_update(range(*found.span()))
    return not outside
