"""`same_meaning` and `no_worse`, which compare a reply with a text, the baseline, another target or a variant."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from ...core.concurrency.activity import CURRENT
from ...core.errors import CallError, NeedsReview, SetupError
from ...core.meaning import Change, estimate_change
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Rival, Verdict
from ...core.model.messages import Reply
from ...core.model.references import COMPARED, IS_REFERENCE, QUESTION, REFERENCE
from ...core.registry import TEXT, described, mapping
from ...core.text import digest, in_unicode_form, is_blank
from ..classifiers.entailment import ClassifierJudge
from ..judge.pairs import compete, means_the_same
from ..judge.prompt import reply_as_text

_BASELINE, _A_TEXT = "baseline", "the text"
_SCORES = {"win": 1.0, "tie": 0.5, "loss": 0.0}
# Takes an exchange whose reply differs from the reference, and the reference.
_Decide = Callable[[Exchange, str], Awaitable[Verdict]]


@dataclasses.dataclass(frozen=True, slots=True)
class _Reference:
    """What a check compares replies with."""

    name: str
    text: str | None = None
    rival: Rival | None = None

    @classmethod
    def of(cls, value: Any, key: str, setup: CheckSetup) -> _Reference:
        """Read a check's value. `true` stands for the baseline, and a bare text is itself the reference."""
        if value is False:
            raise SetupError("cannot be false. Leave it out, or put it under `not`.")
        named = value[key] if isinstance(value, Mapping) else value
        if named is True or named.strip().casefold() == _BASELINE:
            return cls(_BASELINE)
        if isinstance(value, Mapping) and setup.rival and (rival := setup.rival(named)):
            return cls(named, rival=rival)
        return cls(_A_TEXT, named)

    @property
    def is_baseline(self) -> bool:
        """Tell whether the reference is the reply that the baseline has saved."""
        return self.text is None and self.rival is None

    async def text_for(self, exchange: Exchange) -> str | None:
        """Return the text to compare with, or None if the reply is itself the reference."""
        if self.text is not None:
            return self.text
        if self.rival is None:
            activity = CURRENT.get()
            if activity is None or activity.references is None:
                raise NeedsReview("only a case has a baseline. Mark this test with @pytest.mark.llm_case")
            return activity.references.text_for(_question_of(exchange), reply_as_text(exchange.reply))
        if exchange.reply_of is None:
            raise CallError(f"`{self.name}` cannot be asked the same here. Compare with a text instead.")
        reply = await exchange.reply_of(self.rival)
        return None if reply is None else reply_as_text(reply)

    def inputs(self) -> Sequence[object]:
        """Return what decides the rival's reply."""
        if self.rival is None:
            return []
        variant = self.rival.variant
        return [self.rival.target, variant and (variant.defaults, variant.params)]


def _question_of(exchange: Exchange) -> str:
    """Return a digest of what the user has said so far. The system prompt is left out: it is what changes."""
    earlier = [message.text for message in exchange.history if message.role == "user"]
    asked = [earlier, exchange.context, exchange.prompt, bool(exchange.transcript)]
    return digest([*asked, exchange.occurrence] if exchange.occurrence else asked, 12)


def _comparing(reference: _Reference, decide: _Decide, if_equal: Verdict) -> Check:
    """Return a check that fetches the reference, and calls `decide` unless the reply equals it."""

    async def check(exchange: Exchange) -> Verdict:
        text = reply_as_text(exchange.reply)
        if is_blank(text):
            raise CallError("the reply has no text to compare.")
        data: dict[str, Any] = {"against": reference.name}
        if reference.is_baseline:
            data |= {QUESTION: _question_of(exchange)} | ({} if text == exchange.reply.text else {COMPARED: text})
        try:
            other = await reference.text_for(exchange)
            data[REFERENCE] = text if other is None else other
            if other is None:
                verdict, data[IS_REFERENCE] = dataclasses.replace(if_equal, reason="this reply is the reference"), True
            elif in_unicode_form("NFC", text).split() == in_unicode_form("NFC", other).split():
                verdict = if_equal
            else:
                verdict = await decide(dataclasses.replace(exchange, reply=Reply(text)), other)
        except NeedsReview as undecided:
            raise NeedsReview(undecided.reason, undecided.score, data) from None
        return dataclasses.replace(verdict, data={**(verdict.data or {}), **data})

    return check


def _same_meaning(value: Any, setup: CheckSetup) -> Check:
    """Build `same_meaning`: no fact was changed, added or dropped. Only a language model can pass a rewording."""
    reference = _Reference.of(value, "as", setup)
    classifier = ClassifierJudge(setup.classifier, setup) if setup.classifier else None

    async def decide(exchange: Exchange, other: str) -> Verdict:
        if setup.judge:
            return await means_the_same(setup.judge, exchange, other)
        change = estimate_change(other, exchange.reply.text)
        signs = f" ({'; '.join(change.signs)})" if change.signs else ""
        if classifier:
            likelihood, contradicts = await classifier.change(other, exchange.reply.text)
            change = _combined(likelihood, change)
            if contradicts:
                return Verdict(False, f"contradicts the reference{signs}", 1 - change.score)
        reason = f"differs from the reference{signs}. A person or a language model must compare the two"
        raise NeedsReview(reason, 1 - change.score)

    return _comparing(reference, decide, Verdict(True, "equals the reference", 1.0))


async def rate_change(setup: CheckSetup, exchange: Exchange, old: str) -> Change:
    """Return how likely the reply differs in meaning from the old one, by the judge if there is one."""
    new = exchange.reply.text
    change = estimate_change(old, new)
    if old == new or is_blank(old) or is_blank(new):
        return change if old == new else Change(1.0, change.signs)
    if setup.judge:
        verdict = await means_the_same(setup.judge, exchange, old)
        return Change((change.score + (not verdict)) / 2, change.signs if verdict else [verdict.reason, *change.signs])
    if setup.classifier:
        try:
            likelihood, _ = await ClassifierJudge(setup.classifier, setup).change(old, new)
        except NeedsReview as undecided:  # it does not know the language
            return Change(_combined(0.5, change).score, [undecided.reason, *change.signs])
        return _combined(likelihood, change)
    return change


def _combined(likelihood: float, change: Change) -> Change:
    """Add to a classifier's estimate the changed numbers and names, which such a model overlooks."""
    return Change(round(0.8 * likelihood + 0.2 * change.score, 4), change.signs)


def _no_worse(value: Any, setup: CheckSetup) -> Check:
    """Build `no_worse`: the judge does not prefer the reference in both orders."""
    reference, judge = _Reference.of(value, "than", setup), setup.require_judge()
    criterion = value.get("criterion") if isinstance(value, Mapping) else None

    async def decide(exchange: Exchange, other: str) -> Verdict:
        result, verdict = await compete(judge, exchange, other, criterion)
        finding = {"win": "is better than", "tie": "ties with", "loss": "is worse than"}[result]
        data = {**(verdict.data or {}), "comparison": result}
        return Verdict(result != "loss", f"{finding} {reference.name}: {verdict.reason}", _SCORES[result], data)

    return _comparing(reference, decide, Verdict(True, "equals the reference", _SCORES["tie"], {"comparison": "tie"}))


_OTHER = described(TEXT, "`baseline`, a target, a variant, or a text")
_SAME = mapping({"as": _OTHER}, required=["as"], also=["string", "boolean"])
_NO_WORSE = mapping(
    {"than": _OTHER, "criterion": described(TEXT, "What makes a reply good")},
    required=["than"],
    also=["string", "boolean"],
)
CHECKS = (
    CheckType(
        "same_meaning",
        _same_meaning,
        described(_SAME, "No fact was changed, added or dropped"),
        cell="text",
        asks_judge=True,
        asks_model=True,
        depends_on=lambda value, setup: _Reference.of(value, "as", setup).inputs(),
        per_conversation=True,
        feedback=Feedback(hint="Give the correct answer."),
    ),
    CheckType(
        "no_worse",
        _no_worse,
        described(_NO_WORSE, "The judge does not prefer the other reply"),
        asks_judge=True,
        asks_model=True,
        depends_on=lambda value, setup: _Reference.of(value, "than", setup).inputs(),
        per_conversation=True,
        feedback=Feedback(hint="Give the best answer that you can."),
    ),
)
