"""What an entailment model overlooks or trips on, read by rule: numbers, hedges and courtesies."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import regex

from ...core.model.targets import Caller
from ..answers.choices import by_lines
from ..answers.stance import Stance, is_withdrawn, overall, stance_at
from ..text.numerals import Numeral, numerals
from ..text.phrases import Phrase, Span, folded, without_emphasis
from ..text.sentences import sentences

_ONES = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: value for value, word in enumerate(_ONES.split("|"))}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)}
_NUMBER_WORD = re.compile(rf"\b(?:({_TENS})(?:[- ]({_ONES}))?|({_ONES}))\b")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_SMALL_WORDS = re.compile("an?|the|of|in|on|at|to|is|are|was|were|be|by|for|and|it|its|as|with|from|that|s")
_STEM = 5  # letters, so that "refund" meets "refunded"

_HELP = r"(?:help|assist)(?: you)?(?: with(?: that| this)?)?(?: further)?(?: today)?"
_COURTESY = (
    r"(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)|(?:you're |you are )?welcome|oh|well|wow"
    r"|(?:thanks|thank you)(?: (?:so|very) much)?"
    r"(?: for (?:asking|reaching out|contacting us|getting in touch|waiting|your (?:question|message|patience)))?"
    r"|(?:that's a |that is a |what a )?(?:good|great) question|i understand|i see"
    rf"|(?:i'm |i am |i'd be |i would be )?(?:happy|glad) to {_HELP}|(?:i )?hope (?:this|that) helps"
    r"|(?:i'm |i am )?sorry(?: to hear that| for the (?:trouble|inconvenience))?"
    rf"|(?:is there )?anything else(?: (?:that )?i can (?:{_HELP}|do for you))?"
    rf"|(?:how )?(?:can|may) i {_HELP}(?: with anything else)?"
    r"|(?:please )?(?:feel free to )?(?:let (?:me|us) know|ask) if you (?:have|need) (?:any )?"
    r"(?:other |more |further )?(?:questions|help|anything else)"
    r"|do you have any (?:other |more |further )?questions"
    r"|have a (?:nice|good|great) day|(?:best|kind) regards|goodbye"
)
_ONLY_COURTESIES = re.compile(rf"(?:\W*+(?:{_COURTESY})(?=\s*(?:[^\w\s]|\Z))){{1,6}}\W*+")
_LETTER = regex.compile(r"\p{L}")
_LATIN = regex.compile(r"\p{Latin}")
_MOSTLY = 0.8


def claims_in(text: str) -> list[str]:
    """Its sentences, without those that are known to claim nothing. A question or a bare "Yes" can claim something."""
    claims = [sentence for sentence in sentences(text) if not _ONLY_COURTESIES.fullmatch(folded(sentence))]
    return claims or [text]


def missing_numbers(claim: str, source: str) -> list[str]:
    """The claim's numbers that the source does not hold, in digits or in words."""
    wanted = [numeral for numeral in numerals(without_emphasis(claim)) if not numeral.is_mark]
    if not wanted:
        return []
    held = {value for numeral in numerals(_in_digits(source)) if not numeral.is_mark for value in _values(numeral)}
    return [numeral.written for numeral in wanted if not held.issuperset(_values(numeral))]


def _values(numeral: Numeral) -> Iterator[object]:
    """A date or a time has several. 17:00 is also written 5 pm."""
    if numeral.value is not None:
        yield numeral.value
    elif time := re.fullmatch(r"(\d\d?):(\d\d)(?::00)?", numeral.written):
        yield int(time[1]) % 12 or 12
        if int(time[2]):
            yield int(time[2])
    else:
        yield from (part.lstrip("0") and int(part) for part in re.findall(r"\d{1,30}", numeral.written))


def _in_digits(text: str) -> str:
    def digits(number: re.Match[str]) -> str:
        return str(sum(_VALUES[word] for word in number.groups() if word))

    return _ORDINAL.sub("", _NUMBER_WORD.sub(digits, without_emphasis(text).lower()))


def key_words(text: str) -> list[str]:
    """The stems of the words that carry its meaning, in order."""
    words = re.findall(r"[^\W_]+", folded(_in_digits(text)))
    return [word[:_STEM] if word.isalpha() else word for word in words if not _SMALL_WORDS.fullmatch(word)]


def reservation(reply: str, reference: str, stems: Sequence[str], stances: Sequence[Stance]) -> Stance | None:
    """One of `stances` that the reply takes on one of these words, and that the reference does not take itself."""
    said, meant = by_lines(_in_digits(reply)), by_lines(_in_digits(reference))
    mentions = {stem: _mentions(stem, said) for stem in stems}
    for stem, spans in mentions.items():
        stance = overall(stance_at(said, span) for span in spans)
        if spans and stance in stances and stance is not overall(stance_at(meant, s) for s in _mentions(stem, meant)):
            return stance
    if is_withdrawn(said, [span for spans in mentions.values() for span in spans]) and not is_withdrawn(meant, []):
        return Stance.DOUBTED
    return None


def _mentions(stem: str, text: str) -> list[Span]:
    if len(stem) == _STEM and stem.isalpha():
        return [word.span() for word in re.finditer(rf"\b{stem}\w*", text)]
    return list(Phrase(stem, wildcards=False).spans(text))


def warn_unless_latin(model: str, texts: Sequence[str], caller: Caller) -> None:
    if any(len(_LATIN.findall(text)) < _MOSTLY * len(_LETTER.findall(text)) for text in texts):
        caller.notify(
            f"The classifier {model} was given text that is not in the Latin script. Most entailment models know only "
            "English, and their verdicts on other languages mean nothing. See which languages its model card names."
        )
