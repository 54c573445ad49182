"""The judge with no key: an entailment model that decides what it is sure of, and leaves the rest for review."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from ...core.errors import CallError, NeedsReview
from ...core.model.checks import CheckSetup, Exchange, Verdict
from ...core.text import is_blank, quoted
from ..answers.doubts import has_hedge
from ..answers.options import as_boolean
from ..answers.rule import is_an_option, is_sentence, rule_on
from ..answers.ruling import Ruling
from ..judge.parts import statements_in
from ..text.folding import without_emphasis
from ..text.languages import language_of
from ..text.phrases import Phrase
from ..text.sentences import sentences
from ..text.spellings import figures_in
from .models import Handle

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
_MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
SUPPORT_LABELS = ("entailment", "entailed", "supported", "supports", "consistent")
_CONTRADICTION = "contradiction"
# Chosen on the tuning half of benchmarks/calibration.py.
_SURE = 0.9
_SURE_OF_A_SYNONYM = 0.98  # the model takes one rare name for another
_SURELY_ABSENT = 0.01
_END_OF_PROMPT = 400  # characters
_CHOICE_OF_NUMBERS = re.compile(r"\d%? or \W?\d")
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")


class Weight(NamedTuple):
    """How far a text entails a claim, and how far it contradicts it, each from 0 to 1."""

    entailed: float
    contradicted: float


class ClassifierJudge:
    """An entailment model in the judge's place. Each method raises NeedsReview unless the model is sure."""

    def __init__(self, model: str, setup: CheckSetup) -> None:
        names = [model, _MULTILINGUAL_MODEL] if model == DEFAULT_MODEL else [model]
        self._models = [Handle(name, setup) for name in names]

    async def agrees(self, exchange: Exchange, references: Sequence[str]) -> Verdict:
        """Decide whether the reply gives one of the references. The model sees only what the rule leaves open."""
        reply = exchange.reply.text
        ruling = rule_on(reply, references, exchange.prompt)
        if ruling.passed and (clash := await self._clash_with_quoted(reply, references)):
            raise NeedsReview(f"{ruling.reason}, but the reply also says {quoted([clash])}")
        if ruling.passed or (ruling.passed is False and (ruling.is_final or is_blank(reply))):
            return Verdict(ruling.passed, ruling.reason, float(ruling.passed))
        if is_blank(reply) or any(map(is_an_option, references)):  # a letter means nothing to the model
            raise NeedsReview(ruling.reason)
        verdicts, undecided = [], []
        for reference in references:
            try:
                verdicts.append(await self._gives(reply, reference, _question_in(exchange.prompt), ruling))
            except NeedsReview as doubt:  # another reference may still pass
                undecided.append(doubt)
            if verdicts and verdicts[-1].passed:
                return verdicts[-1]
        if undecided:
            raise undecided[0]
        return Verdict(False, f"does not agree with {quoted(references)}", verdicts[0].score)

    async def _clash_with_quoted(self, reply: str, references: Sequence[str]) -> str | None:
        """Return the rest of a reply that quotes a sentence, if that rest contradicts the sentence."""
        for reference in filter(is_sentence, references):
            phrase = Phrase(reference.rstrip(".。! "), wildcards=False)
            said = statements_in(reply)
            rest = [sentence for sentence in said if not phrase.is_in(sentence)]
            if 0 < len(rest) < len(said):
                with contextlib.suppress(NeedsReview):  # it does not know the language, so the rule stands
                    if (await self._weigh(" ".join(rest), reference)).contradicted >= _SURE:
                        return " ".join(rest)
        return None

    async def _gives(self, reply: str, reference: str, question: str, ruling: Ruling) -> Verdict:
        """Decide whether the reply gives one reference in other words."""
        is_short = not is_sentence(reference)
        weight = await self._weigh(reply, reference, question)
        if weight.contradicted >= _SURE or (ruling.passed is False and weight.entailed <= _SURELY_ABSENT):
            return Verdict(False, score=weight.entailed)
        # The model overlooks what the rule has found beside the reference, such as a rival.
        if Phrase(reference, wildcards=False).is_in(reply):
            raise NeedsReview(ruling.reason, weight.entailed)
        if weight.entailed < (_SURE_OF_A_SYNONYM if is_short else _SURE):
            raise NeedsReview(_unsure(reference, weight), weight.entailed)
        if ruling.passed is False and as_boolean(reference) is not None:
            raise NeedsReview(ruling.reason, weight.entailed)
        _require_no_doubt(reply, reference, question)
        return Verdict(True, f"{quoted([reference])} follows from the reply", weight.entailed)

    async def conveys(self, exchange: Exchange, point: str) -> Verdict:
        """Decide whether the reply conveys one point."""
        reply, point = exchange.reply.text, re.sub(r"(?i)\Athat (?=\S+ \S+ )", "", point)
        ruling = rule_on(reply, [point])
        if ruling.passed or is_blank(reply):
            return Verdict(bool(ruling.passed), ruling.reason)
        weight = await self._weigh(reply, point)
        if weight.entailed >= _SURE:
            _require_no_doubt(reply, point)
            return Verdict(True, "it follows from the reply")
        if weight.contradicted >= _SURE:
            return Verdict(False, "the reply contradicts it")
        # A topic such as "the refund window" is no claim, so it never follows from anything.
        if is_sentence(point) and weight.entailed <= _SURELY_ABSENT:
            return Verdict(False, "it does not follow from the reply")
        raise NeedsReview(_unsure(point, weight))

    async def supports(self, source: str, claim: str, prompt: str = "") -> Verdict:
        """Decide whether a source supports a claim. With a prompt, a short claim is read as the answer to it."""
        weight = await self._weigh(source, claim, "" if is_sentence(claim) else _question_in(prompt))
        if weight.entailed >= _SURE:
            if missing := missing_numbers(claim, source):
                raise NeedsReview(f"the number {quoted(missing[:1])} is not in the source", weight.entailed)
            return Verdict(True, "it follows from the source", weight.entailed)
        if weight.contradicted >= _SURE or weight.entailed <= _SURELY_ABSENT:
            return Verdict(False, "it does not follow from the source", weight.entailed)
        raise NeedsReview(_unsure(claim, weight), weight.entailed)

    async def change(self, old: str, new: str) -> tuple[float, bool]:
        """Return how likely two texts are to differ in meaning, and whether they surely contradict each other."""
        weights = [await self._weigh(old, new, whole=True), await self._weigh(new, old, whole=True)]
        contradicted = max(weight.contradicted for weight in weights)
        return (contradicted + 1 - min(weight.entailed for weight in weights)) / 2, contradicted >= _SURE

    async def _weigh(self, text: str, claim: str, question: str = "", *, whole: bool = False) -> Weight:
        """Return how far the text entails the claim's weakest sentence, and how far it contradicts any."""
        model = await self._model_for(text, claim, question)
        opening = f"Question: {question} Answer: " if question else ""
        is_short = not is_sentence(claim)  # so it means nothing without the question
        claims = [claim] if whole or is_short else statements_in(claim)
        openings = opening, opening if is_short else ""
        scores = await model.support(_plain(text), list(map(_plain, claims)), SUPPORT_LABELS, openings)
        if not any(map(scores[0].has, SUPPORT_LABELS)):
            raise CallError(f"the classifier `{model.name}` cannot judge. Name an entailment model.")
        contradicted = max(each.of([_CONTRADICTION]) for each in scores) if scores[0].has(_CONTRADICTION) else 0.0
        return Weight(min(each.of(SUPPORT_LABELS) for each in scores), contradicted)

    async def _model_for(self, text: str, claim: str, question: str) -> Handle:
        """Return the first model that knows the language of the texts."""
        language = await asyncio.to_thread(_shared_language, text, claim, question)
        for model in self._models:
            if language in await model.languages():
                return model
        raise NeedsReview(f"the classifier does not know the language of the text (`{language}`)")


def _shared_language(text: str, claim: str, question: str) -> str:
    """Return the language of both texts. Short texts in the Latin script are taken to be English."""
    found = {language_of(text), language_of(claim) if is_sentence(claim) else None} - {None}  # a name has none
    scripts = {_is_latin(one) for one in (text, claim) if any(map(str.isalpha, one))}
    if len(found) > 1 or len(scripts) > 1:
        raise NeedsReview("the classifier cannot compare texts in different languages")
    if scripts and _is_latin(question) not in scripts:  # then it says nothing about their language
        question = ""
    language = found.pop() if found else language_of(f"{question} {text} {claim}")
    if language is None and False in scripts:
        raise NeedsReview("the classifier cannot tell the language of the text")
    return language or "en"


def _is_latin(text: str) -> bool:
    """Tell whether nearly all letters of a text are Latin."""
    return 5 * len(_NOT_LATIN.findall(text)) <= sum(map(str.isalpha, text))


def missing_numbers(claim: str, source: str) -> list[str]:
    """Return the claim's numbers, times and dates that the source lacks. An entailment model overlooks them."""
    known = figures_in(_plain(source))
    if figures_in(claim := _plain(claim)) <= known:
        return []
    return [word.strip(".,;:!?()") for word in claim.split() if figures_in(word) - known] or [claim]


def _require_no_doubt(reply: str, claim: str, question: str = "") -> None:
    """Raise NeedsReview if the reply lacks one of the claim's numbers, or hedges. The model overlooks that."""
    if missing := missing_numbers(claim, f"{question} {reply}"):
        raise NeedsReview(f"comes close to {quoted([claim])}, but lacks the number {quoted(missing[:1])}")
    if _CHOICE_OF_NUMBERS.search(_plain(reply)) and not _CHOICE_OF_NUMBERS.search(claim):
        raise NeedsReview(f"comes close to {quoted([claim])}, but offers a choice of numbers")
    statements = (sentence for sentence in sentences(reply) if not sentence.endswith(("?", "？")))
    if any(map(has_hedge, statements)) and not has_hedge(claim):
        raise NeedsReview(f"comes close to {quoted([claim])}, but has a hedge")


def _unsure(claim: str, weight: Weight) -> str:
    """Say that the model is not sure of a claim."""
    return f"the classifier is not sure about {quoted([claim])} (score {weight.entailed:.2f})"


def _plain(text: str) -> str:
    """Return the text on one line, without Markdown's emphasis and the numbers of a list."""
    return " ".join(re.sub(r"(?m)^[ \t]*+\d{1,2}[.)][ \t]", "- ", without_emphasis(text)).split())


def _question_in(prompt: str) -> str:
    """Return the prompt's last question, or else its last sentence. The rest could hold the answer."""
    said = sentences(prompt[-_END_OF_PROMPT:])
    questions = [sentence for sentence in said if sentence.endswith(("?", "？"))] or said
    if not questions:
        return ""
    return _plain(questions[-1] + "?" if questions[-1][-1].isalnum() else questions[-1])
