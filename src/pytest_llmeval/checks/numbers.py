"""`number`: the last number in the reply."""

from __future__ import annotations

import math
import re
import unicodedata
from fractions import Fraction
from typing import Any

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.errors import SetupError
from ..core.vocabulary import AMOUNT, described, mapping

_SCALES = {
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "k": 10**3,
    "万": 10**4,
    "亿": 10**8,
}
_NUMBER = rf"""(?ix)
    (?P<minus>(?<![a-z0-9)%-])-[$€£¥]?|minus\ |negative\ |负)?
    (?P<digits>(?:\d+(?:[.,]\d+|[\u00a0\u202f]\d{{3}})*|(?<![\w.])\.\d+))
    (?P<exponent>e[-+]?\d{{1,3}}\b)?
    (?:/(?P<divisor>\d+)(?![\d/]))?
    (?P<power>\^\{{?-?\d+|[⁻⁰¹²³⁴-⁹]+)?
    (?:(?:\ (?!k))?(?P<scale>{"|".join(_SCALES)})s?(?![a-z]))?
"""


def final_number(text: str) -> tuple[str, Fraction | None] | None:
    """The last number as written, and its value if it has just one."""
    # Only full-width forms are folded: NFKC would turn 5² into 52.
    text = re.sub("[０-９．－]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = re.sub(r"[−–‐‑]", "-", re.sub(r"(?<=[-−–])[*_`\\]+(?=[$€£¥]?\d)", "", text))
    text = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text).replace("{,}", ",")
    matches = list(re.finditer(_NUMBER, text))
    if not matches:
        return None
    last = matches[-1]
    if last["power"]:
        return last[0], None
    try:
        value = Fraction(_plain_digits(last["digits"]) + (last["exponent"] or "")) / int(last["divisor"] or 1)
    except (ValueError, ZeroDivisionError):
        return last[0], None
    return last[0], value * _SCALES.get((last["scale"] or "").lower(), 1) * (-1 if last["minus"] else 1)


def _plain_digits(digits: str) -> str:
    digits = re.sub("[\u00a0\u202f]", "", digits)
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        return digits.replace(",", "")
    if re.fullmatch(r"\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})", digits):
        digits = digits.replace(".", "")
    return digits.replace(",", ".")


def _number(value: Any, setup: CheckSetup) -> Check:
    given = value if isinstance(value, dict) else {"value": value}
    if not all(map(math.isfinite, given.values())):
        raise SetupError("must be a finite number.")
    expected, tolerance = Fraction(str(given["value"])), Fraction(str(given.get("tolerance", 0)))
    wanted = f"{given['value']} ± {given['tolerance']}" if tolerance else str(given["value"])

    def check(exchange: Exchange) -> Verdict:
        found = final_number(exchange.reply.text)
        if found is None:
            return Verdict(False, f"the reply has no number in digits; expected {wanted}")
        written, number = found
        passed = number is not None and abs(number - expected) <= tolerance
        return Verdict(passed, f"the final number is {written}; expected {wanted}")

    return check


_SCHEMA = mapping({"value": {"type": "number"}, "tolerance": AMOUNT}, required=["value"], also=["number"])
CHECKS = (CheckType("number", _number, described(_SCHEMA, "The reply's final number: 42, or {value, tolerance}")),)
