"""`name` and `min`, which make a metric of a `python` check or a `rubric`."""

from __future__ import annotations

import dataclasses

from ..core.model.checks import Verdict
from ..core.registry import TEXT, described

NAME = described(TEXT, "Reports and baselines show the check and its score under this name")


def with_minimum(verdict: Verdict, least: float) -> Verdict:
    """Fail a verdict whose score is below `least`. One that has failed stays so, whatever its score."""
    assert verdict.score is not None
    if verdict.score >= least:
        return verdict
    reason = f"the score {verdict.score:.12g} is below {least:.12g}"
    return dataclasses.replace(
        verdict, passed=False, reason=f"{reason}: {verdict.reason}" if verdict.reason else reason
    )
