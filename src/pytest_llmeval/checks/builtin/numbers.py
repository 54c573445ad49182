"""`number`: the reply's final answer, or else its last number."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import AMOUNT, described, mapping
from ..answers.amounts import rule_on_number


def _number(value: Any, setup: CheckSetup) -> Check:
    """Build the `number` check."""
    given = value if isinstance(value, dict) else {"value": value}
    if not all(map(math.isfinite, given.values())):
        raise SetupError("must be a finite number.")
    expected, tolerance = Fraction(str(given["value"])), Fraction(str(given.get("tolerance", 0)))
    wanted = f"{given['value']} ± {given['tolerance']}" if tolerance else str(given["value"])

    def is_expected(found: Fraction) -> bool:
        return abs(found - expected) <= tolerance

    def check(exchange: Exchange) -> Verdict:
        return rule_on_number(exchange.reply.text, is_expected, wanted, exchange.prompt).verdict()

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
