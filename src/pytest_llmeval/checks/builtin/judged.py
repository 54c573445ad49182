"""`rubric`, `mentions` and `answer`."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from ...core.errors import CallError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import FLAG, TEXT, TEXTS, as_list, described, mapping
from ...core.text import quoted
from ..answers.references import compare, is_the_same
from ..classifiers.entailment import ClassifierJudge
from ..judge.prompt import reply_alone

_AGREES = (
    "The reply gives the same answer as the reference. Wording and added detail do not matter, "
    "but a reply that contradicts the reference, or offers it as one guess among several, fails."
)
_CONVEYS = "The reply conveys this point, in any wording, and does not deny it: "


def _rubric(value: Any, setup: CheckSetup) -> Check:
    """Build `rubric`: the judge finds that the reply meets a description."""
    judge = setup.require_judge()
    given = value if isinstance(value, dict) else {"text": value}

    async def check(exchange: Exchange) -> Verdict:
        if not given.get("compare"):
            return await judge.grade(given["text"], dataclasses.replace(exchange, comparisons=None))
        if exchange.comparisons is None:
            raise CallError("`compare: true` needs a `compare_only` target among the models.")
        return await judge.grade(given["text"], exchange)

    return check


def _grader_of_points(setup: CheckSetup) -> Callable[[Exchange, str], Awaitable[Verdict]]:
    """Return the function that decides whether a reply conveys one point."""
    if setup.classifier:
        return ClassifierJudge(setup.classifier, setup).conveys
    judge = setup.require_judge()
    return lambda exchange, point: judge.grade(_CONVEYS + point, exchange)


def _mentions(value: Any, setup: CheckSetup) -> Check:
    """Build `mentions`: the reply conveys every point."""
    conveys, points = _grader_of_points(setup), list(dict.fromkeys(as_list(value)))

    async def check(exchange: Exchange) -> Verdict:
        alone = reply_alone(exchange)
        # One question a point, so that none is overlooked.
        results = await asyncio.gather(*(conveys(alone, point) for point in points), return_exceptions=True)
        missing = []
        votes = {}
        for point, result in zip(points, results, strict=True):
            if isinstance(result, BaseException):
                raise result
            for name, vote in (result.data or {}).get("votes", {}).items():
                votes[f'{name} on "{point}"'] = vote
            if not result.passed:
                missing.append(f"missing {quoted([point])}: {result.reason}")
        reason = "; ".join(missing) or f"conveys {quoted(points)}"
        return Verdict(not missing, reason, 1 - len(missing) / len(points), {"votes": votes} if votes else None)

    return check


def _answer(value: Any, setup: CheckSetup) -> Check:
    """Build `answer`: the reply agrees with one of the references."""
    references = list(dict.fromkeys(as_list(value)))
    classifier = ClassifierJudge(setup.classifier, setup) if setup.classifier else None

    async def agrees(reference: str, exchange: Exchange) -> Verdict:
        if classifier:
            return await classifier.agrees(exchange, reference, references)
        if setup.judge is None:
            return compare(exchange.reply.text, reference, references)
        return await setup.judge.grade(_AGREES, dataclasses.replace(exchange, comparisons=None), reference=reference)

    async def check(exchange: Exchange) -> Verdict:
        if any(is_the_same(exchange.reply.text, reference) for reference in references):
            return Verdict(True, "equals the reference", 1.0 if classifier else None)
        failures: list[Verdict] = []
        errors: list[CallError] = []
        for reference in references:
            try:
                verdict = await agrees(reference, exchange)
            except CallError as error:  # another reference may still hold
                errors.append(error)
                continue
            if verdict.passed:
                return verdict
            failures.append(verdict)
        if errors:
            raise errors[0]
        return dataclasses.replace(failures[0], reason="; ".join(dict.fromkeys(fail.reason for fail in failures)))

    return check


_RUBRIC = mapping({"text": TEXT, "compare": FLAG}, required=["text"], also=["string"])
CHECKS = (
    CheckType(
        "rubric",
        _rubric,
        described(_RUBRIC, "The judge finds that the reply meets this"),
        asks_judge=True,
        per_conversation=True,
        cell="text",
        feedback=Feedback(
            lambda value: f"meet this description: {value['text'] if isinstance(value, dict) else value}",
            quotes_evidence=True,
        ),
    ),
    CheckType(
        "mentions",
        _mentions,
        described(TEXTS, "The judge finds each point in the reply"),
        asks_judge=True,
        per_conversation=True,
        cell="sentences",
        feedback=Feedback(hint="Cover every point that a complete answer needs."),
    ),
    CheckType(
        "answer",
        _answer,
        described(TEXTS, "The reply agrees with this reference, or one of these"),
        asks_judge=True,
        per_conversation=True,
        cell="text",
        feedback=Feedback(hint="Give the correct answer."),
    ),
)
