"""Reads numbers that are written in digits, for `number`, `answer` and keywords."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ...core.text import UNSPACED

# Stand-ins for a sign and for the marks inside a number. They count as letters, so that no part of it is a word.
NEGATIVE, JOINER = "\ue000", "\ue001"

_LONGEST = 400  # characters of a number that has a value
_SCALE_WORDS = {
    12: "dozen",
    10**2: "hundred",
    10**3: "thousand|grand(?![ ]\\w{4})|tausend|mille|тыс(?:яч[аи]?)?|हज़ार|हजार|ألف",
    10**5: "lakh|लाख",
    10**6: "mill?[ijy]?[oó]e?n(?:e[nrs]?|[iy]|ów)?|milh(?:ão|ões)|mio|mln|mn|млн|миллион(?:а|ов)?|juta|triệu|مليون",
    10**7: "crore|करोड़",
    10**9: "billion|mill?[ijy]ard?(?:e[nr]?|[ioy])?|mrd|bln|bn|млрд|миллиард(?:а|ов)?|مليار",
    10**12: "trillion",
}
_SCALE_SIGNS = {"k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12, "十": 10, "百": 100, "千": 10**3, "천": 10**3}
_SCALE_SIGNS |= dict.fromkeys("万萬만", 10**4) | dict.fromkeys("亿億억", 10**8)
_LETTER = rf"(?-i:[^\W\d_{UNSPACED}])"  # ignoring case changes nothing here, and is slow to compile
_CURRENCY = "[$€£¥₹₩]"
_GAP = "[ \u00a0\u2009\u202f]"
_GROUP_MARK = "[ \u00a0\u2009\u202f'’٬]"
# A space that groups no thousands: after a country's dialling code, and in "iPhone 15 128 GB".
_SEPARATE = r"(?<=\+)\d{1,3}(?:\ \d{3}){3}|\d{1,2}\ (?:128|256|512)\ ?GB"
_VULGAR = "[¼-¾⅐-⅞]"
_EAST_ASIAN_SCALE = "(?:[万萬亿億만억천]|十(?=[万萬亿億])|百(?!分)|千(?![克米瓦卡]))"
_POWER_OF_TEN = r"\^[({]?[-−+]?\d{1,3}(?!\d)[)}]?|⁻?[⁰¹²³⁴-⁹]{1,3}+"
_NUMBER = re.compile(
    rf"""(?ix)
    (?= [\d\[^【\-−–‐‑－负負零√\\.] | {_CURRENCY} | {_VULGAR} | minus | negative | sqrt )  # only for speed
    (?:
    (?P<citation> \[(?:\^|(?:source|doc|ref):?\ ?)?\d{{1,3}}(?:\ ?[,–-]\ ?\d{{1,3}}){{0,20}}\]
                | (?<={_LETTER})\^[23](?!\d) | 【\d{{1,3}}(?:[†:][^】\n]{{0,60}})?】 )
    | (?P<minus> (?<!{_LETTER})(?<![\d)%-])[-−–‐‑－] | \b(?:minus|negative)\ | (?:[负負]|零下)\ ? )?
      (?(minus) (?P<country> (?-i:[A-Z]{{1,3}}(?={_CURRENCY})|[A-Z]{{3}}\ ?(?=\d)) )? )
      (?P<operator> (?:√|\\?sqrt)[({{]? | \d{{1,9}}分之 )?
      (?P<currency> \\?{_CURRENCY} )?
      (?: (?P<time> \d{{1,2}}(?::\d\d){{1,2}}(?!\d) )
        | (?P<date> \d{{1,4}}/\d{{1,2}}/\d{{1,4}} | \d{{1,4}}/(?:19|20)\d\d(?<!2000)(?!\d) )
        | (?: (?P<whole>\d{{1,9}}) (?:{_GAP}|\ and\ |(?=\\|{_VULGAR})) )?
          (?: (?P<vulgar>{_VULGAR})
            | \\[dt]?frac\{{(?P<top>-?\d{{1,30}})\}}\{{(?P<bottom>\d{{1,30}})\}}
            | (?P<over>\d{{1,3}})(?:[/⁄]|(?<!/\ \d)(?<!/\ \d\d)\ /\ )(?P<under>\d{{1,3}})(?!\d|\ ?/|[.,]\d) )
        | (?P<digits> (?!0|{_SEPARATE})\d{{1,3}}(?:{_GROUP_MARK}\d{{3}}){{1,6}}+(?!{_GAP}?\d{{4}}|\d)(?:[.,٫]\d++)?
                    | \d++(?:(?:[.,．٫]|\{{,\}})\d++)*+
                    | (?<![\w.])\.\d++ )
          (?: e(?P<exponent>[-+]?\d{{1,3}})\b | \ ?(?:[×x*·]|\\times)\ ?10(?P<tens>{_POWER_OF_TEN}) )?
          (?P<half> \ and\ a\ half )?
          (?: [/⁄](?P<divisor>\d++) )?
          (?P<power> (?:\^|\*\*)\{{?-?\d++\}}? | [⁻⁰¹²³⁴-⁹]++ )? )
      (?: (?:{_GAP}|-)? (?P<word>{"|".join(_SCALE_WORDS.values())}) s? (?!{_LETTER})
        | {_GAP}? (?P<unclear> (?:mil|hundredths?|thousandths?|millionths?)(?!{_LETTER}) | 兆(?![字瓦赫帕]) | π )
        | (?P<sign> (?:[kb] | (?-i:T|{_GAP}?M(?!&)|{_GAP}k) | (?(currency){_GAP}?[kmb]|(?!))) (?!{_LETTER}|\d)
                  | {_GAP}?{_EAST_ASIAN_SCALE}{{1,3}} )
          (?P<more> (?:\d++{_EAST_ASIAN_SCALE}*+)++ )? )?
    )
    """
)
_OPENS_A_VALUE = re.compile(r"(?i)(?:\A|[:：=是为]|\b(?:is|are))\s*\Z")
_LIST_NUMBER = re.compile(r"(?m)^[ \t]*+(\d{1,2})[.)][ \t]++\S")


@dataclass(frozen=True, slots=True)
class Numeral:
    """A number as it stands in a text."""

    start: int
    end: int
    written: str
    value: Fraction | None  # None for what has no one value: 9:30, 1.2.3, 10², √2, 5 mil
    currency: str = ""
    is_mark: bool = False  # a citation mark, the number of a list item or the 2 of m^2, which states nothing


def numerals(text: str) -> Iterator[Numeral]:
    """Yield each number that is written in digits in the text."""
    list_numbers = {item.start(1) for item in _LIST_NUMBER.finditer(text)}
    for match in _NUMBER.finditer(text):
        start, end = match.span()
        if match["citation"] and _OPENS_A_VALUE.search(text[max(0, start - 12) : start]):
            for inner in numerals(match[0][1:-1]):
                yield Numeral(start + 1 + inner.start, start + 1 + inner.end, inner.written, inner.value)
        elif match["citation"] or (len(list_numbers) > 1 and start in list_numbers):
            yield Numeral(start, end, match[0], None, is_mark=True)
        else:
            currency = (match["country"] or "") + (match["currency"] or "")[-1:]
            yield Numeral(start, end, match[0], _value(match), currency)


def by_value(text: str) -> str:
    """Rewrite each number in one spelling, so that `10,000` equals `10000` and `-5` does not contain `5`."""
    pieces, position = [], 0
    for numeral in numerals(text):
        pieces += [text[position : numeral.start], _one_spelling(numeral)]
        position = numeral.end
    return "".join(pieces) + text[position:]


def _one_spelling(numeral: Numeral) -> str:
    """Return the spelling that a number shares with every number equal to it."""
    if numeral.is_mark:
        return re.sub(r"\d", JOINER, numeral.written)
    if re.fullmatch(r"\d\d?:00", numeral.written):  # 9:00 holds 9
        return numeral.written.replace(":00", f":{JOINER}00")
    if numeral.value is None or _is_more_than_a_value(numeral.written):
        return re.sub(r"[-:^*√之兆π⁻⁰¹²³⁴-⁹]|(?<=sqrt).|(?<=\d) (?=[a-z])|^[^/]*/[^/]{1,3}$", _joined, numeral.written)
    return numeral.currency + str(numeral.value).replace("-", NEGATIVE).replace("/", JOINER)


def _joined(part: re.Match[str]) -> str:
    """Tie a mark to the digits around it, so that they match only as a whole."""
    return re.sub(r"\D", rf"{JOINER}\g<0>{JOINER}", part[0])


def _is_more_than_a_value(written: str) -> bool:
    """Tell whether the spelling matters: the code 007 is not 7, and the rating 5/5 is not 1."""
    if fraction := re.fullmatch(r"(\d+)/(\d+)", written):
        return written != str(Fraction(int(fraction[1]), int(fraction[2])))
    return bool(re.match(r"0\d", written))


def _value(match: re.Match[str]) -> Fraction | None:
    """Return a matched number's value, or None if it has no single one."""
    if any(match.group("time", "date", "power", "operator", "unclear")) or len(match[0]) > _LONGEST:
        return None
    if match[0].isdecimal():
        return Fraction(int(match[0]))
    try:
        value = _unscaled(match) * _scale(match)
    except (ValueError, ZeroDivisionError):
        return None
    if match["more"]:  # 1万5000 is a sum, but 1万5 is short for the same
        rest = next(numerals(match["more"])).value
        if rest is None or not 10 <= rest < _scale(match):
            return None
        value += rest
    return -value if match["minus"] else value


def _unscaled(match: re.Match[str]) -> Fraction:
    """Return a matched number's value without its sign and its scale word."""
    if match["digits"]:
        exponent = unicodedata.normalize("NFKC", match["exponent"] or match["tens"] or "0").strip("^(){}")
        value = Fraction(f"{_plain_digits(match['digits'])}e{exponent.replace('−', '-')}") / int(match["divisor"] or 1)
        return value + Fraction(1, 2) if match["half"] else value
    if match["vulgar"]:
        top, bottom = unicodedata.normalize("NFKC", match["vulgar"]).split("⁄")
    else:
        top, bottom = match["top"] or match["over"], match["bottom"] or match["under"]
    return int(match["whole"] or 0) + Fraction(int(top), int(bottom))


def _scale(match: re.Match[str]) -> int:
    """Return the factor that a word such as `million` or a sign such as `k` stands for."""
    if match["word"]:
        return next(scale for scale, words in _SCALE_WORDS.items() if re.fullmatch(words, match["word"], re.I))
    scale = 1
    for sign in (match["sign"] or "").strip().lower():
        scale *= _SCALE_SIGNS[sign]
    return scale


def _plain_digits(digits: str) -> str:
    """Remove the group marks from a number, and put a dot before its decimals."""
    digits = re.sub("[．٫]", ".", digits.replace("{,}", ","))
    if re.search(_GROUP_MARK, digits):
        return re.sub(_GROUP_MARK, "", digits).replace(",", ".")
    if re.fullmatch(r"(?!0)(\d{1,3}(,\d{3})*|\d{1,2}(,\d\d)+),\d{3}(\.\d+)?", digits):
        return digits.replace(",", "")
    if re.fullmatch(r"\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})", digits):
        digits = digits.replace(".", "")
    return digits.replace(",", ".")
