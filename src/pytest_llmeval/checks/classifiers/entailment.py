"""`answer` and `mentions`, decided by an entailment model."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...core.errors import CallError
from ...core.model.checks import CheckSetup, Exchange, Verdict
from ...core.text import quoted
from ..answers.references import compare, is_a_choice, is_short, stance_on
from ..answers.stance import Stance
from ..text.sentences import sentences
from .claims import claims_in, key_words, missing_numbers, reservation, warn_unless_latin
from .models import Handle

SUPPORT_LABELS = ("entailment", "entailed", "supported", "supports", "consistent")
_CONTRADICTION = "contradiction"
# Chosen on the tuning part of benchmarks/calibration.py.
_ENTAILED, _CONTRADICTED = 0.5, 0.5
# For a short reference. The model takes one rare name for another, so without the name it must be very sure.
_ENTAILED_IN_LIKE_WORDS, _ENTAILED_IN_OTHER_WORDS = 0.2, 0.95
_A_LIST = re.compile(r"[,;/&\d]|\b(?:and|or)\b")
_END_OF_PROMPT = 400  # characters


class ClassifierJudge:
    """An entailment model in the judge's place, with rules for the numbers and hedges that such a model overlooks."""

    def __init__(self, model: str, setup: CheckSetup) -> None:
        self._name, self._model, self._negated = model, Handle(model, setup), setup.negated

    async def prepare(self) -> None:
        labels = await self._model.labels()
        if not {label.casefold() for label in labels}.intersection(SUPPORT_LABELS):
            raise CallError(
                f"the classifier `{self._name}` cannot judge, since its labels are {quoted(labels)}. "
                "Name an entailment model, such as cross-encoder/nli-deberta-v3-small."
            )

    async def agrees(self, exchange: Exchange, reference: str, all_references: Sequence[str]) -> Verdict:
        reply = self._reply_of(exchange, reference)
        if is_a_choice(reference):
            return compare(reply, reference, all_references)
        question = _question_in(exchange.prompt)
        stance = stance_on(reply, reference, all_references) if is_short(reference) else None
        if stance is None:
            return await self._follows(reply, reference, question, (Stance.DOUBTED, Stance.OFFERED))
        if stance is not Stance.GIVEN:
            return self._unsure(f"names {quoted([reference])}, but {stance.value}")
        _, contradicted = await self._weigh(reply, reference, question)
        if contradicted >= _CONTRADICTED:
            return self._unsure(f"names {quoted([reference])}, but contradicts it with a score of {contradicted:.2f}")
        return Verdict(True, f"found {quoted([reference])}", 1.0)

    async def conveys(self, exchange: Exchange, point: str) -> Verdict:
        reply, point = self._reply_of(exchange, point), re.sub(r"(?i)\Athat (?=\S+ \S+ )", "", point)
        stance = stance_on(reply, point, [point]) if is_short(point) else None
        if stance is None:
            return await self._follows(reply, point, "", (Stance.DOUBTED,))
        if stance in (Stance.GIVEN, Stance.OFFERED):  # a point may well be one of several
            return Verdict(True, f"found {quoted([point])}", 1.0)
        return self._unsure(f"names it, but {stance.value}")

    def _reply_of(self, exchange: Exchange, reference: str) -> str:
        if not exchange.reply.text.strip():
            raise CallError("the reply has no text to examine.")
        warn_unless_latin(self._name, (exchange.reply.text, reference), exchange.caller)
        return exchange.reply.text

    async def _follows(self, reply: str, reference: str, question: str, unfit: Sequence[Stance]) -> Verdict:
        """The reply is in other words than the reference."""
        asked, said, meant = set(key_words(question)), set(key_words(reply)), key_words(reference)
        news = [word for word in meant if word not in asked] or meant
        shared = [word for word in dict.fromkeys(news) if word in said]
        score, contradicted = await self._weigh(reply, reference, question)
        if question and not (shared and is_short(reference)):
            # Two texts that open with the same question look alike to the model, whatever follows.
            score = min(score, (await self._weigh(reply, reference, ""))[0])
        least = _least_score(reference, shared, said)
        if score >= least:
            finding = f"{quoted([reference])} follows from the reply, with a score of {score:.2f}"
        elif question and contradicted < _CONTRADICTED and _is_abridged(reference, meant, shared, said):
            finding, score = f"gives {quoted([reference])} in a shorter form", 1 - contradicted
        else:
            finding = f"{quoted([reference])} does not follow from the reply"
            return Verdict(False, f"{finding}: it scores {score:.2f}; expected at least {least:g}", score)
        if missing := missing_numbers(reference, f"{question}\n{reply}"):
            return self._unsure(f"lacks the number {quoted(missing[:1])} of {quoted([reference])}")
        if is_short(reference):
            unfit = (*unfit, Stance.DENIED, Stance.NEGATED)
        if stance := reservation(reply, reference, shared, unfit):
            return self._unsure(f"comes close to {quoted([reference])}, but {stance.value}")
        return Verdict(True, finding, score)

    async def _weigh(self, reply: str, reference: str, question: str) -> tuple[float, float]:
        """How far the reply entails the reference's weakest sentence, and how far it contradicts any."""
        claims = [reference] if is_short(reference) else claims_in(reference)
        scores = await self._model.support(reply, claims, SUPPORT_LABELS, question)
        entailed = min(each.of(SUPPORT_LABELS) for each in scores)
        if not scores[0].has(_CONTRADICTION):
            return entailed, 1 - entailed
        return entailed, max(each.of([_CONTRADICTION]) for each in scores)

    def _unsure(self, reason: str) -> Verdict:
        """The words say one thing and the model another. That is no PASS, so under `not` it is no FAIL."""
        if self._negated:
            raise CallError(f"cannot tell: the reply {reason}.")
        return Verdict(False, reason, 0.0)


def _least_score(reference: str, shared: Sequence[str], said: set[str]) -> float:
    if not is_short(reference):
        return _ENTAILED
    last = reference.split()[-1]
    lacks_surname = last[0].isupper() and not said.issuperset(key_words(last))
    return _ENTAILED_IN_LIKE_WORDS if shared and not lacks_surname else _ENTAILED_IN_OTHER_WORDS


def _question_in(prompt: str) -> str:
    """The prompt's last question, or else its last sentence. The rest could hold the answer."""
    said = sentences(prompt[-_END_OF_PROMPT:])
    questions = [sentence for sentence in said if sentence.endswith("?")] or said
    if not questions:
        return ""
    return questions[-1] + "?" if questions[-1][-1].isalnum() else questions[-1]


def _is_abridged(reference: str, meant: Sequence[str], shared: Sequence[str], said: set[str]) -> bool:
    """As "Carolyn Jones" is of "Carolyn Sue Jones": it keeps the last word, and most of the words or their initials."""
    if not is_short(reference) or _A_LIST.search(reference) or not shared or meant[-1] != shared[-1]:
        return False
    return 2 * sum(word in said or word[0] in said for word in meant) > len(meant)
