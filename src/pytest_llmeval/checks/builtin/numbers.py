"""`number`: the last number in the reply."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import AMOUNT, described, mapping
from ...core.text import shorten
from ..text.numerals import numerals
from ..text.phrases import without_emphasis


def _number(value: Any, setup: CheckSetup) -> Check:
    """Build the `number` check."""
    given = value if isinstance(value, dict) else {"value": value}
    if not all(map(math.isfinite, given.values())):
        raise SetupError("must be a finite number.")
    expected, tolerance = Fraction(str(given["value"])), Fraction(str(given.get("tolerance", 0)))
    wanted = f"{given['value']} ± {given['tolerance']}" if tolerance else str(given["value"])

    def check(exchange: Exchange) -> Verdict:
        found = [numeral for numeral in numerals(without_emphasis(exchange.reply.text)) if not numeral.is_mark]
        if not found:
            return Verdict(False, f"the reply has no number in digits; expected {wanted}")
        final = found[-1]
        passed = final.value is not None and abs(final.value - expected) <= tolerance
        return Verdict(passed, f"the final number is {shorten(final.written)}; expected {wanted}")

    return check


_SCHEMA = mapping({"value": {"type": "number"}, "tolerance": AMOUNT}, required=["value"], also=["number"])
CHECKS = (
    CheckType(
        "number",
        _number,
        described(_SCHEMA, "The reply's final number: 42, or {value, tolerance}"),
        text_only=True,
        feedback=Feedback(hint="End with the correct number, in digits."),
    ),
)
