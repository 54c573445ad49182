"""`not`. An ERROR or a NEEDS REVIEW inside it stays what it is."""

from __future__ import annotations

import dataclasses
from typing import Any

from ...core.errors import NeedsReview, SetupError
from ...core.model.cases import CheckSpec
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ...core.registry import CHECKS as ONE_MAPPING
from ...core.registry import described
from ..runner import verdict_of


def _not(value: dict[str, Any], setup: CheckSetup) -> Check:
    """Build the `not` check."""
    if len(value) != 1:
        raise SetupError("takes exactly one check. To negate several, make `expect` a list with one `not` each.")
    inner = dataclasses.replace(setup, negated=not setup.negated).build(CheckSpec(*next(iter(value.items()))))

    async def check(exchange: Exchange) -> Verdict:
        try:
            verdict = await verdict_of(inner, exchange)
        except NeedsReview as undecided:
            raise NeedsReview(undecided.reason, data=_votes_of(undecided)) from None
        return Verdict(not verdict.passed, verdict.reason, data=_votes_of(verdict))

    return check


def _votes_of(verdict: Verdict | NeedsReview) -> dict[str, Any] | None:
    """Return only the judges' votes from a verdict's data.

    The rest, such as a predicted label, must not count in any score.
    """
    return {"votes": verdict.data["votes"]} if verdict.data and "votes" in verdict.data else None


CHECKS = (CheckType("not", _not, described(ONE_MAPPING, "The nested check fails")),)
