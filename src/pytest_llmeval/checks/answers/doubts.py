"""Tells whether a reply gives something plainly, or beside a negation, a hedge or a rival.

The rule is coarse on purpose. It never fails a reply: it only keeps one from passing without a second look.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from ..text.numerals import JOINER
from ..text.phrases import Span

NEGATION, HEDGE, RIVAL = 'a negation, such as "not"', 'a hedge, such as "maybe"', "another answer"
_REACH = 120  # characters on each side of a mention, so that the time is linear
_END_OF_PROMPT = 2000  # characters


def _words(spaced: str, unspaced: str) -> str:
    """Return a pattern for any of the words. Han characters are letters to `\\b`, so it cannot be used."""
    return rf"(?i:(?<![a-zß-ۿ])(?:{spaced})(?![a-zß-ۿ])|{unspaced})"


_NEGATION = _words(
    r"(?:not|[a-z]+n['’]t)(?! only| just)|no(?! doubt)|cannot|never|neither|nor|none(?! other)|nothing|non|un(?=-)"
    r"|hardly|barely|unlikely|unlike|except|wrong|incorrect|false|untrue|unable|excluded|eliminated"
    r"|rather than|instead of|far from|anything but|opposed to|opposite of"
    r"|nunca|não|pas|jamais|n['’][aeéêy][a-zé]*|nicht|keine?n?|niet|geen|inte|ikke|nie|není|nem|değil\w*"
    r"|tidak|bukan|không|не|нет|δεν|όχι|לא|ليست?|لا|नहीं",
    "不(?![仅僅但错錯过過])|[没沒](?![错錯])|非(?![常洲])|(?<![不没沒])[错錯]|排除|毫[无無]|唔|ません|ない|아니|아닙|않|ไม่|[≠❌✗]|~~",
)
_HEDGE = _words(
    r"maybe|perhaps|possib(?:l[ye]|ility)|might|(?:may|could) be(?! (?:[a-z]+e[dn]|made|paid|sent)\b)|whether|guess"
    r"|(?<!no )(?<!out a )doubt|allegedly|supposedly|mistaken(?:ly)?|misconception|myth"
    r"|used to be|(?:some|many|people) (?:say|think|believe)"
    r"|although|whereas|candidates|quizás?|tal vez|peut-être|vielleicht",
    "可能|也[许許]|或[许許]|大概|好像|似乎|我猜|是否|[虽雖]然",
)
# These put the whole reply in doubt, wherever they stand.
_GIVES_UP = _words(
    r"(?:i|we) (?:can|could|do)\W? ?n['o’]?t (?:know|tell(?! you)|say|answer|determine|confirm)|no idea|unsure|unclear"
    r"|(?<!you are )not (?:[a-z]+ )?(?:sure|certain)|wait(?=[,.!])|oops|correction|actually,? no|just kidding",
    "不知道|不[确確]定(?!性)|[无無]法(?:判[断斷]|[确確]定)|更正",
)
_OR = _words("or(?! (?:so|less|more|fewer|later|older|over|under)\\b)|versus|vs|oder", "或者?|[还還]是")
_OR_BEFORE = rf"{_OR}\W*(?:an? |the |option )?\W?\Z"
_OR_AFTER = rf"\W?(?:[,，、][^,，、]{{1,20}}?){{0,5}}?,? ?{_OR}"  # also at the end of a list
_BOUND = _words(
    r"(?<!no )(?<!not )(?:(?:more|less|fewer|greater) than|over|under|above|below)|almost|nearly|between",
    r"超[过過]|不到|(?<=\w )[<>]",
)
_RANGE_BEFORE = rf"(?:\d ?(?:[-–~]|to)|{_BOUND}) ?[$€£]?\Z"
_RANGE_AFTER = r"(?:[-–~]| to |, | and )[$€£]?\d"
_AMOUNT = rf"(?:[$€£]|[a-z]{{3}}{JOINER})?\d"
_ZERO = r"-free\b|\W?[:=] ?0(?:\.0+)?(?![.,]?\d)"  # as in "spam-free" and "spam: 0%"
_QUOTATION = r'["“][^"“”\n]{3,80}["”]'  # the "never" of a title negates nothing
_SENTENCE_END = r"(?<!\b\w)\.(?!\S)|[!?;。！？；\n]"
_CLAUSE_END = r"[,，:：—]| - |" + _words("(?<!anything )but|and|so|because|which|who", "但|而是|所以|因此")
# A mention as the subject of "is": the rest of the sentence says what it is.
_OPENS_A_CLAUSE = r"(?i)\W*(?:option )?\W*"
_IS = r"\W? (?:is|was|would be|seems|sounds|looks) (?P<what>.*)"
_IDENTIFIES = r"(?i)\A(?:\w+ly )?(?:the|my|y?our|its|his|her|their|wh[a-z]+|how|\d+)\b|correct|right|true|best"
_EMPTY_WORDS = {"many", "much", "more", "that", "this", "with", "from", "your", "than", "have", "very"}
_ASIDE = r", [^\s,]+(?: [^\s,]+){0,3},(?= (?:is|was|are|were) )| \([^()]{1,30}\)"


def has_hedge(text: str) -> bool:
    """Tell whether a text hedges, or says that it cannot tell."""
    return bool(re.search(f"{_HEDGE}|{_GIVES_UP}", text))


def gives_up(text: str) -> bool:
    """Tell whether a text says that it cannot tell, or corrects itself."""
    return bool(re.search(_GIVES_UP, text))


def has_negation(text: str) -> bool:
    """Tell whether a text has a word of negation."""
    return bool(re.search(_NEGATION, text))


def is_denied(text: str, mention: Span) -> bool:
    """Tell whether a negation stands directly before a mention, as in "not negative"."""
    return bool(re.search(rf"{_NEGATION}[ 是-]*(?:an? |option )?\(?\Z", text[max(0, mention[0] - 24) : mention[0]]))


def is_doubted(text: str, position: int) -> bool:
    """Tell whether the words that lead up to a position hedge what follows, or negate it."""
    lead = text[max(0, position - _REACH) : position]
    return _doubt_at(lead, (len(lead), len(lead))) is not None


def _sentence_around(text: str, mention: Span) -> tuple[str, str]:
    """Return the parts of a mention's sentence that stand before it and after it."""
    start, end = mention
    before = re.sub(_QUOTATION, "it", re.split(_SENTENCE_END, text[max(0, start - _REACH) : start])[-1])
    return before, "".join(re.split(f"({_SENTENCE_END})", text[end : end + _REACH], maxsplit=1)[:2])


def _is_only_described(text: str, mention: Span, asked: set[str]) -> bool:
    """Tell whether a sentence describes the mention in words of its own, as "5 is too high" does.

    It gives the mention as the answer if it identifies it ("is the ...") or repeats a word of the question.
    """
    before, after = _sentence_around(text, mention)
    said = re.match(_IS, after)
    if not said or not re.fullmatch(_OPENS_A_CLAUSE, re.split(_CLAUSE_END, before)[-1]):
        return False
    return not re.search(_IDENTIFIES, said["what"]) and asked.isdisjoint(_stems(said["what"]))


def _stems(text: str) -> set[str]:
    """Return the first four letters of each longer word, so that "needed" matches "need"."""
    return {word[:4] for word in re.findall(r"\w{4,}", text.lower()) if word not in _EMPTY_WORDS}


def _doubt_at(text: str, mention: Span) -> str | None:
    """Return what puts a mention in doubt within its sentence, such as a negation."""
    start, end = mention
    before, after = _sentence_around(text, mention)
    clause = re.split(_CLAUSE_END, re.sub(r", [a-z]+ [a-z]+,(?= \Z)", "", before))[-1]
    next_words = re.split(_CLAUSE_END, re.sub(rf"\A(?:{_ASIDE}|\W?[:=])", "", after))[0].split()[:4]
    if has_negation(" ".join([clause, *next_words])) or re.match(_ZERO, after):
        return NEGATION
    if re.search(_HEDGE, f"{before}|{after[:30]}") or re.match(r"[^,，—]*[?？吗嗎]", after):
        return HEDGE
    is_slashed = re.search(r"[a-z]/\Z", before) or (text[end - 1 : end].isalpha() and re.match("/[a-z]", after))
    if is_slashed or re.search(_OR_BEFORE, before[-24:]) or re.match(_OR_AFTER, after):
        return RIVAL
    if re.fullmatch(r"\d{4}", text[start:end]):  # two years with a dash are one season, and no range
        return "a limit" if before.endswith(("before ", "after ")) else None
    is_ranged = re.search(_RANGE_BEFORE, before[-24:]) or re.match(_RANGE_AFTER, after)
    return "a limit or a range" if is_ranged and re.match(_AMOUNT, text[start:end]) else None


def doubt_about(text: str, mentions: Collection[Span], prompt: str = "") -> str | None:
    """Return the first doubt about any of the mentions, or about the reply as a whole."""
    rest, position = [], 0
    for start, end in sorted(mentions):
        if doubt := _doubt_at(text, (start, end)):
            return doubt
        rest.append(text[position:start])  # a label may itself be "not sure"
        position = end
    if gives_up("|".join([*rest, text[position:]])):
        return HEDGE
    asked = _stems(prompt[-_END_OF_PROMPT:])
    is_described = mentions and all(_is_only_described(text, mention, asked) for mention in mentions)
    return "a remark that may reject it" if is_described else None
