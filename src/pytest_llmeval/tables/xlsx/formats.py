"""Format a number as Excel shows it in a cell."""

from __future__ import annotations

import datetime
import decimal
import functools
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

# Excel shows formats 14 and 22 and the East Asian dates according to the reader's country. We use ISO dates.
BUILT_IN = {
    **dict(enumerate(["General", "0", "0.00", "#,##0", "#,##0.00"])),
    **dict(enumerate(["$#,##0;($#,##0)"] * 2 + ["$#,##0.00;($#,##0.00)"] * 2, 5)),
    **dict(enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??", "yyyy-mm-dd", "d-mmm-yy", "d-mmm", "mmm-yy"], 9)),
    **dict(enumerate(["h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss", "yyyy-mm-dd h:mm"], 18)),
    **dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58], "yyyy-mm-dd"),
    **dict.fromkeys([*range(32, 36), 55, 56], "h:mm:ss"),
    **dict(enumerate(["#,##0;(#,##0)"] * 2 + ["#,##0.00;(#,##0.00)"] * 2, 37)),
    **dict(enumerate(["#,##0;(#,##0)", "$#,##0;$(#,##0)", "#,##0.00;(#,##0.00)", "$#,##0.00;$(#,##0.00)"], 41)),
    **dict(enumerate(["mm:ss", "[h]:mm:ss", "mm:ss", "##0.0E+0"], 45)),
}
_TOKEN = re.compile(r'(?is)"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+|.')
_TIME_TOKEN = re.compile(r"(?i)y+|m+|d+|h+|s+|\[(h+|m+|s+)\]")
_DIGITS = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_EXACT = decimal.Context(prec=400, rounding=decimal.ROUND_HALF_UP)


def epoch_of(counts_from_1904: bool) -> datetime.datetime:
    """Return the day from which a workbook counts its dates."""
    return datetime.datetime(1904, 1, 1) if counts_from_1904 else datetime.datetime(1899, 12, 30)


def shown(stored: str, code: str, epoch: datetime.datetime) -> str:
    """Return the text that a stored number shows under a format code."""
    if code == "General" and stored.isdigit():
        return stored
    value = Decimal(f"{float(stored):.15g}")  # Excel's precision, so 0.1 + 0.2 is 0.3
    sections = _sections(code)
    index = 0  # the sections are for positive numbers, negative ones and zero
    if value < 0 and len(sections) > 1:
        index = 1
    elif value == 0 and len(sections) > 2:
        index = 2
    tokens = sections[index]
    # A format that hides the value, or that has conditions, must not make an expectation vanish.
    if not value.is_finite() or not tokens or re.search(r"\[[<>=]", code):
        return _general(value)
    if any(_TIME_TOKEN.fullmatch(token) for token in tokens):
        return _moment(float(value), tokens, epoch) if 0 <= value < 2_950_000 else _general(value)
    with decimal.localcontext(_EXACT):
        return ("-" if value < 0 and not index else "") + _number(abs(value), tokens).strip() or _general(value)


@functools.lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    """Split a format code into its sections, and each into tokens."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _general(value: Decimal) -> str:
    """Format a number as Excel's General format does."""
    return f"{value:f}" if abs(value.adjusted()) < 21 else str(value)


def _literal(token: str) -> str:
    """Return the text that a token shows as it is."""
    if token.startswith("[$"):  # a currency and its country: [$€-407]
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\[_*':
        return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")
    return token


def _number(value: Decimal, tokens: Sequence[str]) -> str:
    """Format a number that is not negative with one section's tokens."""
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(_general(value) if token.lower() in ("general", "@") else _literal(token) for token in tokens)
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    if "/" in tokens and "?" in tokens:
        return _fraction(value, "".join(tokens))
    value *= 100 ** tokens.count("%")
    while tokens[end : end + 1] == [","]:  # each trailing comma divides by a thousand
        value, end = value / 1000, end + 1
    body = list(tokens[start:end])
    point = body.index(".") if "." in body else len(body)
    whole, decimals = body[:point], [token for token in body[point:] if token in _DIGITS]
    after = "".join(map(_literal, tokens[end:]))
    if re.match(r"(?i)e[+-]0", after):
        return f"{float(value):.{len(decimals)}E}"
    integer, _, fraction = f"{value:.{len(decimals)}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    before = "".join(map(_literal, tokens[:start]))
    return before + _whole(integer, whole) + (f".{fraction}" if fraction else "") + after


def _whole(digits: str, tokens: Sequence[str]) -> str:
    """Format the digits in front of the decimal point."""
    digits = digits.lstrip("0").rjust(tokens.count("0"), "0")
    if "," in tokens:
        return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    text = ""
    for token in reversed(tokens):  # from the right, so that 000-0000 keeps its dash
        if token in _DIGITS:
            digits, text = digits[:-1], digits[-1:] + text
        else:
            text = _literal(token) + text
    return digits + text


def _fraction(value: Decimal, code: str) -> str:
    """Format a number as a fraction, such as 1 1/2."""
    above, _, below = code.partition("/")
    whole = int(value) if " " in above.strip() else 0
    rest = Fraction(value - whole)
    if fixed := re.match(r"[1-9]\d*", below):
        top, bottom = round(rest * int(fixed[0])), int(fixed[0])
    else:
        top, bottom = rest.limit_denominator(max(1, 10 ** below.count("?") - 1)).as_integer_ratio()
    return f"{whole or ''} {top}/{bottom}" if top % bottom else str(whole + top // bottom)


def _moment(days: float, tokens: Sequence[str], epoch: datetime.datetime) -> str:
    """Format a count of days as a date or a time."""
    seconds = round(days * 86_400)
    # Excel counts a 29 February 1900.
    moment = epoch + datetime.timedelta(days=epoch.year == 1899 and days < 60, seconds=seconds)
    lowered = [token.lower() for token in tokens]
    kinds = {index: token.strip("[")[0] for index, token in enumerate(lowered) if _TIME_TOKEN.fullmatch(token)}
    order = "".join(kinds.values())
    hour = (moment.hour % 12 or 12) if "am/pm" in lowered else moment.hour
    parts = [("AM", "PM")[moment.hour >= 12] if token.lower() == "am/pm" else _literal(token) for token in tokens]
    for position, (index, kind) in enumerate(kinds.items()):
        size = len(tokens[index])
        if tokens[index].startswith("["):
            parts[index] = f"{seconds // {'h': 3600, 'm': 60}.get(kind, 1):0{size - 2}}"
        elif kind == "y":
            parts[index] = str(moment.year)[0 if size > 2 else 2 :]
        elif kind in "md" and size > 2:
            name = _MONTHS.split()[moment.month - 1] if kind == "m" else _DAYS.split()[moment.weekday()]
            parts[index] = name[:3] if size == 3 else name
        else:
            is_minute = order[position - 1 : position] == "h" or order[position + 1 : position + 2] == "s"
            numbers = {"m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour}
            parts[index] = f"{numbers.get(kind, moment.second):0{size}}"
    return "".join(parts).strip()
