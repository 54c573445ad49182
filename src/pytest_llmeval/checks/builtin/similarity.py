"""`similar`: the cosine similarity of two embeddings."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.errors import CallError, SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.model.messages import Request
from ...core.registry import TEXT, described, mapping
from ...core.text import is_blank, quoted

_THRESHOLD = 0.8


def _similar(value: Mapping[str, Any], setup: CheckSetup) -> Check:
    """Build `similar`: the reply's embedding is close to that of a text."""
    if setup.embedder is None:
        raise SetupError("cannot reach an embedding model from here.")
    model, least = setup.embedder(value["model"]), value.get("min", _THRESHOLD)

    async def embedding(text: str, exchange: Exchange) -> list[float]:
        reply = await exchange.caller.ask(model, Request(parts=(text,)))
        vector: list[float] = json.loads(reply.text)
        return vector

    async def check(exchange: Exchange) -> Verdict:
        if is_blank(exchange.reply.text):
            raise CallError("the reply has no text to compare.")
        score = _cosine(await embedding(value["to"], exchange), await embedding(exchange.reply.text, exchange))
        reason = f"similarity to {quoted([value['to']])} is {score:.3f}; expected at least {least:g}"
        return Verdict(score >= least, reason, max(score, 0.0))

    return check


def _cosine(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the cosine of the angle between two vectors."""
    lengths = math.hypot(*first) * math.hypot(*second)
    if len(first) != len(second) or not 0 < lengths < math.inf:
        raise CallError("the model's embeddings cannot be compared: they are empty, not numbers, or of two sizes.")
    return round(math.fsum(a * b for a, b in zip(first, second, strict=True)) / lengths, 6)


_MODEL = described(TEXT, "An embedding model: litellm's name, local:MODEL, or a name under `targets`")
_MIN = {"type": "number", "exclusiveMinimum": 0, "maximum": 1}
_SCHEMA = mapping({"to": TEXT, "model": _MODEL, "min": _MIN}, required=["to", "model"])
CHECKS = (
    CheckType(
        "similar",
        _similar,
        described(_SCHEMA, "The reply's embedding is close to that of a text"),
        asks_model=True,
        depends_on=lambda value, setup: [setup.embedder(value["model"])] if setup.embedder else [],
        feedback=Feedback(hint="Give the correct answer."),
    ),
)
