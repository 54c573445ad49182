"""`answer_relevancy`, `context_precision` and `context_recall`, each with a verdict for every statement or passage."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any

from ...core.errors import CallError, SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.model.messages import Reply
from ...core.model.records import Outcome
from ...core.registry import TEXT, described, mapping
from ...core.text import is_blank, plural, quoted, shorten
from ..classifiers.entailment import ClassifierJudge
from ..judge.parts import Part, by_share, judge_each, statements_in

_ADDRESSES = "The reply addresses what the prompt asks, and does not evade it. Whether it is correct does not matter."
_IS_RELEVANT = (
    "The reply is one statement out of a longer answer, which is given as the context. That statement is relevant to "
    "the prompt: it answers it, or gives a detail, a condition or a next step on its subject. "
    "Whether it is correct does not matter."
)
_HELPS = (
    "The reply is one passage that a search found for the prompt. It holds information that helps to answer the "
    "prompt, even if only in part. If a reference is given, that is the right answer. "
    "A passage that only shares words or a topic with the prompt fails."
)
_IS_SUPPORTED = (
    "The reply is one statement out of the right answer to the prompt. It is stated in the reference or follows from "
    "it. A statement that the reference does not support fails, even if it is true."
)
_NOTHING_RETRIEVED = Verdict(False, "the bot retrieved no passage", 0.0)


def _options(value: Any) -> Mapping[str, Any]:
    """Return a check's options, of which `true` has none."""
    if value is False:
        raise SetupError("cannot be false. Leave it out, or put it under `not`.")
    return {} if value is True else dict(value)


def _about(text: str, exchange: Exchange, context: str | None = None) -> Exchange:
    """Return an exchange that shows the judge this text as the reply to the same prompt."""
    return Exchange(
        reply=Reply(text), caller=exchange.caller, prompt=exchange.prompt, history=exchange.history, context=context
    )


def _passages_of(exchange: Exchange) -> list[str]:
    """Return the passages that the bot retrieved. If it does not tell, they are the paragraphs of the `context`."""
    passages: Sequence[str] | None = exchange.reply.context
    if passages is None and exchange.context:
        passages = re.split(r"\n[ \t\r]*\n", exchange.context)
    if passages is None:
        raise CallError("there are no passages to check. Have the bot return its `context`, or give the case one.")
    return [passage for passage in passages if not is_blank(passage)]


def _verdict(parts: Sequence[Part], least: float, noun: str, passing: str) -> Verdict:
    """Return the verdict on the share of parts that passed, and name the others."""
    passed = sum(part.outcome is Outcome.PASS for part in parts)
    findings = [f"{passed} of {plural(len(parts), noun)} {passing}; expected at least {least:.0%}"]
    for number, part in enumerate(parts, 1):
        if part.outcome is not Outcome.PASS:
            verb = "fails" if part.outcome is Outcome.FAIL else "needs review"
            findings.append(f"{noun} {number} {verb}, {quoted([part.text])}: {shorten(part.reason, 200)}")
    verdicts = [{"text": part.text, "outcome": part.outcome.value, "reason": part.reason} for part in parts]
    return by_share(parts, least, "; ".join(findings), {"verdicts": verdicts})


def _answer_relevancy(value: Any, setup: CheckSetup) -> Check:
    """Build `answer_relevancy`: the reply addresses the prompt, and enough of its statements are relevant."""
    least, judge = _options(value).get("min", 0.7), setup.require_judge()

    async def check(exchange: Exchange) -> Verdict:
        text = exchange.reply.text
        if is_blank(text) or is_blank(exchange.prompt):
            raise CallError("it needs both a prompt and a reply with text.")
        # Every statement can be on the subject, while the reply still evades the question.
        whole, statements = await judge.grade(_ADDRESSES, _about(text, exchange)), statements_in(text)
        parts = await judge_each(statements, lambda one: judge.grade(_IS_RELEVANT, _about(one, exchange, text)))
        verdict = _verdict(parts, least, "statement", "relevant")
        if not whole:
            return Verdict(False, f"the reply does not address the prompt: {whole.reason}", 0.0, verdict.data)
        return verdict

    return check


def _context_precision(value: Any, setup: CheckSetup) -> Check:
    """Build `context_precision`: enough of the retrieved passages help to answer."""
    least, judge = _options(value).get("min", 0.7), setup.require_judge()

    async def check(exchange: Exchange) -> Verdict:
        if not (passages := _passages_of(exchange)):
            return _NOTHING_RETRIEVED
        if is_blank(exchange.prompt):
            raise CallError("it needs the prompt that the passages were retrieved for.")
        expected = exchange.expected_answer
        parts = await judge_each(passages, lambda one: judge.grade(_HELPS, _about(one, exchange), reference=expected))
        return _verdict(parts, least, "passage", "helpful")

    return check


def _context_recall(value: Any, setup: CheckSetup) -> Check:
    """Build `context_recall`: the retrieved passages support enough of the reference's statements."""
    given, judge = _options(value), setup.require_judge()
    classifier = ClassifierJudge(setup.classifier, setup) if setup.classifier else None

    async def check(exchange: Exchange) -> Verdict:
        reference = given.get("reference") or exchange.expected_answer or exchange.evidence
        if not reference:
            raise CallError("there is no reference. Give the case an `answer` or `evidence`, or set `reference`.")
        if not (source := "\n\n".join(_passages_of(exchange))):
            return _NOTHING_RETRIEVED

        def supports(statement: str) -> Awaitable[Verdict]:
            if classifier:
                return classifier.supports(source, statement, exchange.prompt)
            return judge.grade(_IS_SUPPORTED, _about(statement, exchange), reference=source)

        parts = await judge_each(statements_in(reference), supports)
        return _verdict(parts, given.get("min", 0.8), "statement", "supported by the passages")

    return check


_MIN = {"type": "number", "exclusiveMinimum": 0, "maximum": 1, "description": "The smallest share that passes"}
_SHARE = mapping({"min": _MIN}, also=["boolean"])
_RECALL = mapping({"min": _MIN, "reference": described(TEXT, "Default: `answer`, or `evidence`")}, also=["boolean"])
_FIND_SOURCES = Feedback(hint="Use the right sources.")
CHECKS = (
    CheckType(
        "answer_relevancy",
        _answer_relevancy,
        described(_SHARE, "The reply addresses the prompt, and keeps to its subject"),
        asks_judge=True,
        feedback=Feedback(lambda value: "keep to what was asked"),
    ),
    CheckType(
        "context_precision",
        _context_precision,
        described(_SHARE, "The retrieved passages help to answer"),
        asks_judge=True,
        per_conversation=True,
        feedback=_FIND_SOURCES,
    ),
    CheckType(
        "context_recall",
        _context_recall,
        described(_RECALL, "The retrieved passages support the reference"),
        asks_judge=True,
        suits_classifier=True,
        per_conversation=True,
        feedback=_FIND_SOURCES,
    ),
)
