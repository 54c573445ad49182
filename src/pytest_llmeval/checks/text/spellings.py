"""Rewrites what can be spelt in several ways, such as a number, a time or a date, in one spelling.

A keyword and a reply go through the same steps. The result is only compared, and never shown.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from .numerals import JOINER, NEGATIVE, by_value

Step = Callable[[str], str]

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen"
    "|eighteen|nineteen|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
)
_SCALE = "hundred|thousand|million|billion"
_NUMBER_WORDS = (
    rf"(?i)\b(?:(?P<pronoun>(?:no|any|every|each|this|that|which|the)[ -]one|one (?:of|another|who|that))\b"
    rf"(?!-| (?:{_SCALE}))"
    rf"|(?:{_SMALL}|a(?= (?:{_SCALE})\b))\b(?:[ -](?:(?:and|point) )?(?:{_SMALL}|{_SCALE})\b){{0,20}}+"
    r"(?!-(?:first|second|half|third|quarter|(?:four|fif|six|seven|eigh|nin|ten)th)s?\b))"
)
_UNIT = r"(?i)(?<=\d)(?=(?:[mk]?g|lbs?|oz|[mck]m|ft|m?l|h|hrs?|mins?|ms|[kmgt]b|mph|k?wh?|[ap]m|st|nd|rd|th)\b)"
_UNIT_NAMES = {"%": "per ?cent", " g": "grams?", " kg": "kilo(?:gram)?s?", " km": "kilomet(?:er|re)s?"}
_AMOUNT = rf"{NEGATIVE}?\d++(?:{JOINER}\d++)?"  # as `by_value` writes it
_CURRENCIES = {
    "usd": r"(?:US ?)?\$|USD|(?:US )?dollars?|d[oó]lar(?:es)?",
    "eur": "€|EUR|euros?",
    "gbp": "£|GBP|pounds?",
    "jpy": "¥|JPY|yen",
    "inr": "₹|INR|rupees?",
    "cad": r"CA?\$|CAD|Canadian dollars?",
    "aud": r"AU?\$|AUD|Australian dollars?",
    "nzd": r"NZ\$|NZD",
    "sgd": r"SG?\$|SGD",
    "hkd": r"HK\$|HKD",
    "mxn": r"MX\$|MXN|pesos?",
    "brl": r"R\$|BRL",
}
_CURRENCY = "|".join(_CURRENCIES.values())
_MONEY = (
    rf"(?i)(?:(?:(?<![a-z])|(?=[$€£¥₹]))(?P<before>{_CURRENCY})(?<!s)(?<![a-z]{{4}}) ?\$?)?"
    rf"(?<![\d{JOINER}])(?P<amount>{_AMOUNT})(?: ?(?P<after>{_CURRENCY})(?![a-z\d]))?"
)
_TIME = (
    r"(?i)(?<![\w:.])(?:(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))?\s?(?P<half>[ap])\.?\s?m\b"
    r"|(?P<hour24>[01]?\d|2[0-3])[:h](?P<minute24>[0-5]\d)(?::00)?(?![\d:]\d|\d)|(?:12 )?(?P<noon>noon)\b)"
    r"(?:(?<=\.m)\.(?! (?-i:[A-Z][a-z])))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?\b(?![:.]\d)"
_YEAR = r"(?:\.?,?[ -](?P<year>\d{4})\b)?"
_DATE_IN_WORDS = rf"(?i)\b(?:{_DAY}(?:\.? |-| of ){_MONTH}|{_MONTH}\.? (?:the )?{_DAY}){_YEAR}"
_DATE_IN_DIGITS = r"(?<![\d./-])(\d{4}|\d\d?)[-/.年](\d\d?)[-/.月](\d{4}|\d\d?)日?(?!\d|[./-]\d)"
_PHONE = r"(?<![\w.,])\+?\(?\d(?:[ .()\-‐-–\u00a0]{0,3}\d){6,14}(?!\w|[.,]\d)"
_CONTRACTIONS = {"'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'s": " is"}
_IRREGULAR = {"ca": "can", "wo": "will", "sha": "shall"}


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, so that a run which needs none of them starts no slower."""
    return re.compile(pattern)


def in_digits(text: str) -> str:
    """Write English number words in digits. The `one` of "no one" and "one of them" stays a word."""
    return _compiled(_NUMBER_WORDS).sub(lambda words: words[0] if words["pronoun"] else _digits(words[0]), text)


def _digits(words: str) -> str:
    """Convert a run of number words, which may hold several numbers."""
    from text_to_num import alpha2digit

    return str(alpha2digit(re.sub(r"(?i)\Aa ", "one ", words), "en", 0))


def numbers(text: str) -> str:
    """Write each number by its value, and apart from its unit: `240g` becomes `240 g`."""
    return by_value(_compiled(_UNIT).sub(" ", in_digits(text)))


def names_a_currency(text: str) -> bool:
    """Tell whether a text has a currency's sign, code or name."""
    return bool(_compiled(rf"(?i)(?:{_CURRENCY})(?![a-z])").search(text))


def money(text: str) -> str:
    """Tie each amount to its currency's code. `numbers` must have run."""

    def tied(match: re.Match[str]) -> str:
        named = [name for name in match.group("before", "after") if name]
        codes = [code for name in named for code, names in _CURRENCIES.items() if re.fullmatch(names, name, re.I)]
        if not codes:
            return match[0]
        code = next((code for code in codes if code != "usd"), "usd")  # "$15 CAD" is Canadian
        return f"{code}{JOINER}{match['amount']}"

    return _compiled(_MONEY).sub(tied, text)


def times(text: str) -> str:
    """Write each time of day as its minutes since midnight. One without am or pm is on the 24-hour clock."""

    def minutes(time: re.Match[str]) -> str:
        if time["half"]:
            hour = int(time["hour"]) % 12 + (12 if time["half"] in "pP" else 0)
        else:
            hour = int(time["hour24"] or 12)
        return f"time{JOINER}{60 * hour + int(time['minute'] or time['minute24'] or 0)}{JOINER}"

    return _compiled(_TIME).sub(minutes, text)


def dates(text: str) -> str:
    """Write each date as month, day and year. 03/04/2025 stays as it is, since it could be either of two days."""

    def written(month: int, day: int, year: object) -> str:
        return f"date{JOINER}{month}{JOINER}{day}{JOINER}" + (f" {year}" if year else "")

    def from_words(date: re.Match[str]) -> str:
        month = next(number for number, name in enumerate(_MONTHS, 1) if name in date[0].lower())
        return written(month, int(re.findall(r"\d+", date[0])[0]), date["year"])

    def from_digits(date: re.Match[str]) -> str:
        first, second, third = map(int, date.groups())
        if len(date[1]) == 4:
            return written(second, third, first)
        month, day = sorted((first, second))
        return written(month, day, third) if len(date[3]) == 4 and (day > 12 or day == month) else date[0]

    return _compiled(_DATE_IN_DIGITS).sub(from_digits, _compiled(_DATE_IN_WORDS).sub(from_words, text))


def measures(text: str) -> str:
    """Write ranges, rates and common units alike: "5 to 7" and "5–7", "$5 a day" and "$5/day", "5 percent" and "5%"."""
    text = _compiled(rf"(?i)(?<=[\d%{JOINER}])(?: ?[-–—] ?| to )(?=[$€£]?\d|time{JOINER})").sub(" to ", text)
    text = _compiled(r"(?i)(?: ?/ ?| (?:per|an?|each|every) )(?=(?:hour|day|week|month|year)\b)").sub(" per ", text)
    for unit, names in _UNIT_NAMES.items():
        text = _compiled(rf"(?i)(?<=\d) ?(?:{names}|{unit.strip()})(?!\w)").sub(unit, text)
    return text


def uncontracted(text: str) -> str:
    """Spell out the contractions of a case-folded text.

    The verb of "can't" is tied to a mark, so that it is not found as a plain `can`.
    """
    if "'" not in text and "cannot" not in text:
        return text
    text = _compiled(r"\b([a-z]+)n't\b|\bcannot\b").sub(
        lambda verb: f"{_IRREGULAR.get(verb[1], verb[1] or 'can')}{JOINER} not", text
    )
    short = _compiled(r"(?<=[a-z])'(?:re|ve|ll|m)\b|(?:(?<=\bit)|(?<=\bthat)|(?<=\bthere))'s\b")
    return short.sub(lambda ending: _CONTRACTIONS[ending[0]], text)


def phones_in(text: str) -> list[str]:
    """Return what looks like a phone number: 7 to 15 digits that are not an amount, a date or a range of years."""
    other = r"\d+\.\d+|\d{1,3}(?:[ .]\d{3}){1,2}\.\d\d|[1-9]\d{0,8}|\d{4}\D\d{4}(?<=\D[12]\d{3})"
    found = _compiled(_PHONE).findall(text)
    return [phone for phone in found if not re.fullmatch(other, phone) and not re.fullmatch(_DATE_IN_DIGITS, phone)]


def with_phone_as(wanted: str, text: str) -> str:
    """Respell as `wanted` each phone number of the text that is the same number."""
    return _compiled(_PHONE).sub(lambda phone: wanted if _is_same_phone(phone[0], wanted) else phone[0], text)


def _is_same_phone(one: str, other: str) -> bool:
    """Tell whether two phone numbers have the same digits, apart from a country code that only one of them has."""
    short, long = sorted((re.sub(r"\(0\)|[^\d+]", "", phone) for phone in (one, other)), key=len)
    national = short.removeprefix("0")
    if short == long or not long.endswith(national):
        return short == long
    return len(national) >= 8 and bool(re.fullmatch(r"(?:\+|00)\d{0,3}|1", long.removesuffix(national)))


def figures_in(text: str) -> set[str]:
    """Return the numbers, times and dates of a text, each in one spelling, for comparing with another text's."""
    figure = rf"(?:time|date){JOINER}[\d{JOINER}]+|{NEGATIVE}?\d[\d{JOINER}:]*(?<!:)"
    return set(re.findall(figure, numbers(dates(times(in_digits(text))))))
