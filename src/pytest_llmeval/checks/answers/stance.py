"""Does a reply give something as its answer, or only name it? A few rules, for English and Chinese.

Each rule reads a short stretch on both sides of the mention, so the time is linear.
"""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..text.phrases import Span

_REACH = 120


class Stance(enum.Enum):
    """What a reply does with something that it names. The value completes "the reply names X, but ..."."""

    GIVEN = "gives it"
    DENIED = "denies it"
    NEGATED = "says it with a negation"
    DOUBTED = "doubts it"
    OFFERED = "offers it as one of several"
    PASSING = "does not give it as the answer"


def _words(english: str, chinese: str) -> str:
    """Han characters are letters to `\\b`, so the edges of an English word are spelt out."""
    return rf"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"


class _Rule:
    """A pattern that is compiled on first use. Compiling them all would slow the start of every run."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def __getattr__(self, method: str) -> Any:
        return getattr(self._compiled, method)

    @functools.cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.IGNORECASE)


_QUOTES = r"""[ "'()（）「」«»\[\]]*+"""
_FULL_STOP = r"(?:(?<!\b\w)\.(?!\S)|[!?;。！？；\n])"
_NOT = _words(
    r"(?:not|[a-z]+n't|isnt|arent|wasnt|cant|dont|doesnt)(?! only| just)|cannot|never|neither|nor|non|un(?=-)|anti"
    r"|nothing|nobody|none(?! other)|no(?! doubt| question)|hardly|barely|unlikely|less likely|unlike|except"
    r"|besides|far from"
    r"|(?:rather|(?<!none )other) than|less than(?! \W?\d)|instead of|apart from|opposed to|opposite of|anything but"
    r"|without any|wrong to|stretch to|unable|(?:fails?|refuse|hesitate|pretends?) to|lacks?|rules? out|eliminate"
    r"|exclude|reject|deny|disagree|(?:false|untrue|wrong) that|incorrect to",
    "不(?![仅僅但错錯过過少])|[没沒](?![错錯])|非(?![常洲])|[无無](?![论論疑理需])|未(?=[必能见見曾有])|唔|除了|排除|缺乏|[误誤][认認]|[别別][选選]",
)
_FILLER = _words(
    "be|an?|the|very|at all|really|quite|exactly|actually|in|option|choice|longer|think|it|is|'s",
    "[是算太会會在选選项項]",
)
_HEDGE = _words(
    r"maybe|perhaps|possibl[ye]|(?:an?|one) (?:possibility|option)|might|whether|unsure|unclear|uncertain|unverified"
    r"|(?:may|could) (?:\w+ )?(?:be|have been)(?! (?:\w+ed|made|sent|paid|done|taken|kept|bought)\b)"
    r"|guess|(?<!no )(?<!without )(?<!without a )doubt(?:ful)?"
    r"|mistaken(?:ly)?|wrongly|misconception|myth|allegedly|supposedly|suppose|tempt(?:ed|ing)|partly"
    r"|candidates?|confuse|among the options|(?:either|one) of(?! (?:the|my|y?our|his|her|its|their)\b)"
    r"|(?:at|I) first|(?:choose|torn|toss-up) between"
    r"|used to (?:be|think)|I thought|I wish|(?:love|like) to say"
    r"|(?!you said (?:that )?your\b)(?:some|many|people|others|you) (?:\w+ )?(?:say|said|think|believe|assume|claim)",
    "可能|也[许許]|或[许許]|大概|好像|似乎|看似|估[计計]|我猜|[据據][说說]|是否|不一定|[说說]不定|人[说說认認]|以[为為]",
)
_WRONG = _words(
    "wrong|incorrect|false|untrue|mistaken|mistake|unlikely|ruled out|excluded|eliminated|trap|distractor"
    "|too (?:high|low)",
    "(?<![不没沒发發])[错錯](?![过過])|不[对對]|不正[确確]|不成立|排除|[无無][关關]|[❌✗✘]",
)
_VERB = r"(?:is|are|was|were|would|will|can|could|does|do|did|has|have|seems?)"
_OR = _words(
    r"or(?! (?:so|less|more|fewer|later|earlier|older|over|under|above|below|call|email|contact)\b)|versus|vs",
    "或者?|[还還]是|要[么麼]",
)
# What may stand between a subject and its verb: "Paris, however, is not", "Paris is big but is not".
_ASIDE = (
    r"(?: \([^()]{1,30}\)|, [a-z' ]{1,40},| is [a-z ]{1,30}?,? but| is [a-z ]{1,30}\"| itself| (?:in|of) [a-z]+)?"
    + _QUOTES
)
_HAN_ASIDE = r"[^\W是\da-z]{0,6}?"
_ADVERBS = r"(?: \w+ly,?| by){0,3}"
_PER_UNIT = r"(?:mo|month|yr|year|week|day|night|hr?|hour|min|minute|s|user|seat|person|item|kg|lb|km|mile)\b"
_ITEM = r"[^,，、.;:!?。\n]{1,30}"

_SENTENCE_BREAK = _Rule(_FULL_STOP)
_INTERJECTION = _Rule(r"(?<=not|n't), [a-z ]{1,20},")
_REASSURANCE = _Rule(
    r"\b(?:don't worry(?! about)|at no (?:extra |additional )?(?:cost|charge)|no-questions-asked|non-[a-z]+(?= [a-z]))"
)
_CONCESSION = _Rule(_words("although|though|while|whereas|despite", "[虽雖]然|[尽儘]管"))
_CONCEDED = _Rule(rf"\A ?(?:{_CONCESSION.pattern}|whether you\b|contrary to\b)[^,，]*+[,，]")
_TURN = _Rule(_words("(?<!anything )but|however", "但|而是|不[过過]"))
# "Not after 30 days" and "no more than 30 days" both give the 30 days.
_CLAUSE_BREAK = _Rule(
    r"[,，:：—]| - |"
    + _words(
        "and|so|because|since|which|who|until|after|before|beyond|within|exceed|(?:more|later) than",
        "所以|因[为為此]|超[过過]",
    )
)
_NEGATION = _Rule(_NOT)
_DENIAL_BEFORE = _Rule(
    rf"{_NOT}(?:[- \"'(]*+{_FILLER})*+[- \"'(]*+\Z|{_WRONG} (?:answer|option|choice)(?: is|:) \Z|(?:~~|≠|!=) ?\Z"
)
_DENIAL_AFTER = _Rule(
    rf"{_QUOTES}(?:[-:：,，—] ?)?{_WRONG}(?! [a-z])"
    rf"|{_ASIDE}(?:{_VERB} (?:be )?(?:\w+ly |often |also )?(?:the |an? (?:common )?)?"
    rf"|(?![a-z]){_HAN_ASIDE}是?(?![a-z])){_WRONG}"
    rf"|{_ASIDE}{_VERB}{_ADVERBS}(?: ?not|n?'t| never| no longer) (?:be )?(?:the|it|my|correct|right|true)\b"
    rf"|{_QUOTES}{_HAN_ASIDE}(?:不是|[并並绝絕]非|[从從][未没沒])"
    rf"|{_QUOTES}(?:[?？] ?(?:no\b|not\b|不)|(?::|-|\.\.\.) (?:not?(?![\w ])|not the\b))"
)
# As in "spam-free", "spam = false" and "Spam: 0%".
_ABSENT_AFTER = _Rule(r"""-free\b|["']? ?[:=] ?["']?(?:false|no|null|0(?:\.0+)? ?%?)(?!\w|[.,]\d| [a-z])""")
_NEGATION_AFTER = _Rule(
    rf"(?! ?\()(?:{_ASIDE}{_VERB}{_ADVERBS}(?: ?n[o']t|'t| (?:never|neither|hardly|far from|no(?! doubt)))"
    rf"|{_QUOTES}(?:not|[a-z]+n't|cannot|never|(?=[不没沒非未唔]){_NOT}))(?![a-z]| only| just)"
)
_HEDGE_BEFORE = _Rule(rf"{_HEDGE}|(?:\bif\b(?! you\b)|如果)[^,，]*+\Z")
_HEDGE_AFTER = _Rule(
    rf"{_QUOTES}[,，]? ?(?:{_VERB} (?!be\b)|but |though |both |I |都?有|都|[和与與]\w{{1,8}}?都)*+{_HEDGE}"
)
_QUESTION = _Rule(r"(?!\W++(?:is there )?anything else)[^,，.;:!?。！？；吗嗎\n]*+[?？吗嗎]")
_OR_BEFORE = _Rule(rf"(?:{_OR}|\beither|\w ?/)(?:{_QUOTES}{_FILLER})*+{_QUOTES}\Z")
_OR_AFTER = _Rule(rf"{_QUOTES}(?:(?:[,，、]{_ITEM})*?[,，.—]? ?{_OR}|/ ?+(?!{_PER_UNIT})[^\W\d]| ?and \w+ are both)")
# An operand, a bound or one end of a range.
_SUM_BEFORE = _Rule(
    r"(?:\d ?[+×÷*/x]|\d -|\bplus|\btimes|\bdivided by|(?<!no )(?<!not )\b(?:more|less|fewer|greater|higher|lower) than"
    r"|(?<!\bno )(?<!\bnot )\b(?:over|under|above|below|almost|nearly|upwards of|in excess of|just (?:short|shy) of)"
    r"|(?<=\w )[<>]|(?<![不未])(?:[大小多少高低][于於]|超[过過])|不[到足满滿]|[将將接]近) ?[$€£¥₹₩]?\Z"
)
_OTHER_YEAR_BEFORE = _Rule(r"\b(?:before|after|prior to|(?<!no )(?:earlier|later) than) \Z|[公西]元前 ?\Z")
_OTHER_ERA_AFTER = _Rule(r" ?b\.?c\.?(?:e\.?)?(?![a-z])")
_SUM_AFTER = _Rule(r" ?(?:[+×÷*x]|/ |- |plus|minus|times|divided by) ?\d")
_RANGE_BEFORE = _Rule(r"(?:(?<![\d-])\d{1,3}(?: ?[-~到至] ?| to )|\bbetween (?:\S+ and )?)\D?\Z")
_RANGE_AFTER = _Rule(r"(?: ?[-~到至] ?| to )[^\w ]?\d{1,3}(?![\d-])")

_GIVES_UP = _Rule(
    r"\b(?:I|we)(?: really| honestly| just)?"
    r"(?: cannot| can't| can not| couldn't| do not| don't| am unable to|'m unable to)"
    r"(?: really)? (?:tell(?! you)|know|say|decide|determine|confirm|verify|answer(?! for)|be (?:sure|certain))\b"
    r"|\bI (?:(?:could|may|might) be wrong|have no (?:data|information))|\bnone of the above\b"
    r"|(?:\bI'm |\bI am |(?<![\w'] ))(?:not (?:\w+ )?(?:sure|certain)|unsure|(?:cannot|can't) (?:tell|say))\b"
    r"|\b(?:hard|impossible) to (?:tell|say|know)\b|\bno idea\b"
    r"|我也?不(?:知道|清楚)|不[太能]?[确確]定(?!性)|[无無]法(?:判[断斷]|[确確][定认認]|回答)|[难難][说說]|[记記]不清"
)
_TAKES_BACK = _Rule(
    r"(?<![\w'] )\b(?:(?:no|oh|but),? wait|wait[,.!]|actually,? (?:no|it is|it's)|no,(?= \w+\.?$)|no,? actually"
    r"|correction:|oops|alternatively|it (?:could|might|may) also be"
    r"|my (?:mistake|bad)|scratch that|just kidding|on second thought|sorry,? I meant?|I meant"
    r"|(?<!^; )(?:(?:but |actually,? )?(?:that|this)(?: is|'s| was)|I was) "
    r"(?:wrong|incorrect|false|not (?:true|right|correct)))"
    r"|\bbut (?:(?:it is |it's |is )?(?:actually|really)|(?:it is not|it's not|it isn't|I can't)[.!])"
    r"|(?<!\w)(?:[哦噢啊]?不[对對]?|等等)[,，。]|更正[:：]|我[说說][错錯]了"
    r"|(?<![\w;])但?(?:其[实實]|[现現]在|也可能)是|[实實][则則]"
)
_ANSWER_FOLLOWS = _Rule(
    r"(?<!wrong )(?<!incorrect )(?<!your )(?<!possible )(?<!another )(?<!common )(?<!is the )(?<!'s the )"
    r"(?<!this )(?<!that )(?<!if my )(?<!hope my )"
    r"\b(?:answers?|correct (?:option|choice)s?)"
    r"(?:\"? ?[:：]| (?:is|are|would be)\b"
    r"(?! based| from| easy| simple| clear| well| below):?)\s*+|答案[是为為:：]++\s*+|\\boxed\{"
)
_ANSWER_ENDS = _Rule(rf"{_FULL_STOP}(?! ?(?:[-•] |\(?[A-J][.)]))|\}}|\", ?\"\w+\":|(?<=\w) because |\Z")


def stance_at(text: str, span: Span) -> Stance:
    start, end = span
    return _stance(text[max(0, start - _REACH) : start], text[start:end], text[end : end + _REACH])


@functools.lru_cache(maxsize=256)
def _stance(before: str, mention: str, after: str) -> Stance:
    sentence = _TURN.split(_SENTENCE_BREAK.split(_INTERJECTION.sub("", before))[-1])[-1]
    sentence = _REASSURANCE.sub("", _CONCEDED.sub("", sentence))
    clause = _CLAUSE_BREAK.split(sentence)[-1]
    if _DENIAL_BEFORE.search(sentence[-50:]) or _DENIAL_AFTER.match(after):
        return Stance.DENIED
    if mention[-1:].isalpha() and _ABSENT_AFTER.match(after):
        return Stance.DENIED
    if _OR_BEFORE.search(sentence[-30:]) or _OR_AFTER.match(after):
        return Stance.OFFERED
    if _HEDGE_BEFORE.search(sentence) or _HEDGE_AFTER.match(after) or _QUESTION.match(after):
        return Stance.DOUBTED
    if _NEGATION.search(clause) or _NEGATION_AFTER.match(after):
        return Stance.NEGATED
    if _CONCESSION.search(clause):
        return Stance.PASSING
    if re.match(r"\W?\d", mention):
        if _SUM_BEFORE.search(sentence[-30:]) or _SUM_AFTER.match(after):
            return Stance.PASSING
        is_year = re.fullmatch(r"\d{4}", mention)  # 2001-02 is one season
        if is_year and (_OTHER_YEAR_BEFORE.search(sentence[-30:]) or _OTHER_ERA_AFTER.match(after)):
            return Stance.PASSING
        if not is_year and (_RANGE_BEFORE.search(sentence[-30:]) or _RANGE_AFTER.match(after)):
            return Stance.OFFERED
    return Stance.GIVEN


def overall(stances: Iterable[Stance]) -> Stance:
    """The stance on something that is named several times. One denial outweighs the rest."""
    found = set(stances)
    order = (Stance.DENIED, Stance.GIVEN, Stance.OFFERED, Stance.DOUBTED, Stance.NEGATED)
    return next((stance for stance in order if stance in found), Stance.PASSING)


def is_withdrawn(text: str, mentions: Sequence[Span]) -> bool:
    """Does the reply say that it cannot tell, or take back what it last named?"""
    starts = [0, *(end for _, end in sorted(mentions))]
    ends = [*(start for start, _ in sorted(mentions)), len(text)]
    # The mentions are left out, since a label may itself be "not sure".
    rest = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    return any(map(_GIVES_UP.search, rest)) or bool(_TAKES_BACK.search(rest[-1]))


def final_answer(text: str) -> Span | None:
    """The statement after the last "Answer:" or "the answer is"."""
    markers = list(_ANSWER_FOLLOWS.finditer(text))
    if not markers:
        return None
    start = markers[-1].end()
    end = _ANSWER_ENDS.search(text, start)
    assert end
    return start, end.end()


def starting_in(mentions: Iterable[Span], stretch: Span) -> list[Span]:
    return [mention for mention in mentions if stretch[0] <= mention[0] < stretch[1]]
