"""`rubric`, `mentions` and `answer`."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ...core.errors import CallError, NeedsReview
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Judge, Verdict
from ...core.model.records import Outcome
from ...core.registry import FLAG, FRACTION, TEXT, TEXTS, as_list, described, mapping
from ...core.text import quoted
from ..answers.rule import is_the_same, rule_on
from ..classifiers.entailment import ClassifierJudge
from ..judge.parts import by_share, judge_each
from ..judge.prompt import reply_alone
from ..metrics import NAME, with_minimum

_AGREES = (
    "The reply gives the same answer as the reference. Wording and added detail do not matter, "
    "but a reply that contradicts the reference, or offers it as one guess among several, fails."
)
_GET_A_JUDGE = "A person can decide this, or a judge: add --llm-judge classifier, or --llm-judge MODEL"
_CONVEYS = "The reply conveys this point, in any wording, and does not deny it: "


def _rubric(value: Any, setup: CheckSetup) -> Check:
    """Build `rubric`: the judge finds that the reply meets a description."""
    judge = setup.require_judge()
    given = value if isinstance(value, dict) else {"text": value}

    async def check(exchange: Exchange) -> Verdict:
        if not given.get("compare"):
            exchange = dataclasses.replace(exchange, comparisons=None)
        elif exchange.comparisons is None:
            raise CallError("`compare: true` needs a `compare_only` target among the models.")
        verdict = await judge.grade(given["text"], exchange)
        if "min" not in given or not verdict.passed:
            return verdict
        if verdict.score is None:
            raise NeedsReview(f"the judge gave no score to compare with `min`: {verdict.reason}", data=verdict.data)
        return with_minimum(verdict, given["min"])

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
        # One question a point, so that none is overlooked.
        parts = await judge_each(points, functools.partial(conveys, reply_alone(exchange)))
        problems = [
            f"{'missing' if part.outcome is Outcome.FAIL else 'undecided'} {quoted([part.text])}: {part.reason}"
            for part in parts
            if part.outcome is not Outcome.PASS
        ]
        return by_share(parts, 1, "; ".join(problems) or f"conveys {quoted(points)}")

    return check


def _answer(value: Any, setup: CheckSetup) -> Check:
    """Build `answer`: the reply agrees with one of the references."""
    references = list(dict.fromkeys(as_list(value)))
    if setup.classifier:
        return functools.partial(ClassifierJudge(setup.classifier, setup).agrees, references=references)
    if setup.has_judge:
        return _answer_by_judge(references, setup.require_judge())

    def check(exchange: Exchange) -> Verdict:
        ruling = rule_on(exchange.reply.text, references, exchange.prompt)
        if ruling.passed is None:
            raise NeedsReview(f"{ruling.reason}. {_GET_A_JUDGE}")
        return Verdict(ruling.passed, ruling.reason)

    return check


def _answer_by_judge(references: Sequence[str], judge: Judge) -> Check:
    """Build `answer` for a judge, which decides every reply that does not equal a reference."""

    async def check(exchange: Exchange) -> Verdict:
        if any(is_the_same(exchange.reply.text, reference) for reference in references):
            return Verdict(True, "equals the reference")
        failures: list[Verdict] = []
        errors: list[CallError] = []
        for reference in references:
            try:
                verdict = await judge.grade(
                    _AGREES, dataclasses.replace(exchange, comparisons=None), reference=reference
                )
            except CallError as error:  # another reference may still pass
                errors.append(error)
                continue
            if verdict.passed:
                return verdict
            failures.append(verdict)
        if errors:
            raise errors[0]
        return dataclasses.replace(failures[0], reason="; ".join(dict.fromkeys(fail.reason for fail in failures)))

    return check


_MIN = described(FRACTION, "The judge must pass the reply, and give it at least this score")
_RUBRIC = mapping({"text": TEXT, "compare": FLAG, "name": NAME, "min": _MIN}, required=["text"], also=["string"])
CHECKS = (
    CheckType(
        "rubric",
        _rubric,
        described(_RUBRIC, "The judge finds that the reply meets this"),
        asks_judge=True,
        per_conversation=True,
        takes_name=True,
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
        suits_classifier=True,
        cell="sentences",
        feedback=Feedback(hint="Cover every point that a complete answer needs."),
    ),
    CheckType(
        "answer",
        _answer,
        described(TEXTS, "The reply agrees with this reference, or one of these"),
        asks_judge=True,
        per_conversation=True,
        suits_classifier=True,
        cell="text",
        feedback=Feedback(hint="Give the correct answer."),
    ),
)
