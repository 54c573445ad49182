"""`label`: the reply gives this class and no other."""

from __future__ import annotations

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import TEXT, described
from ...core.text import normalise, quoted, suggest
from ..answers.options import labels_in


def _label(value: str, setup: CheckSetup) -> Check:
    """Build the `label` check."""
    labels = list({normalise(label): label for label in reversed(setup.labels or [value])}.values())[::-1]
    expected = next((label for label in labels if normalise(label) == normalise(value)), None)
    if expected is None:
        raise SetupError(f"is {quoted([value])}, which is not among the `labels`. {suggest(value, labels)}")

    def check(exchange: Exchange) -> Verdict:
        choices = labels_in(exchange.reply.text, labels)
        ruling = choices.ruling([expected], "labels")
        is_plain = len(choices.named) == 1 and not choices.doubt and (ruling.passed or choices.named != [expected])
        return ruling.verdict({"expected": expected, "predicted": choices.named[0] if is_plain else None})

    return check


CHECKS = (
    CheckType(
        "label",
        _label,
        described(TEXT, "The reply names this class, and no other of `labels`"),
        depends_on=lambda value, setup: sorted(setup.labels),
        text_only=True,
        feedback=Feedback(hint="Name the one correct class."),
    ),
)
