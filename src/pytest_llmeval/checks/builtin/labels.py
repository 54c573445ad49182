"""`label`: the reply gives this class and no other."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import TEXT, described
from ...core.text import normalise, quoted, suggest
from ..answers.choices import labels_in


def _verdict(reply: str, expected: str, labels: Sequence[str]) -> Verdict:
    """Decide whether the reply gives the expected label."""
    choices = labels_in(reply, labels)
    predicted = choices.named[0] if len(choices.given) == 1 else None
    said = f"names {quoted(choices.named)}{choices.but}" if choices.named else "names none of the labels"
    data = {"expected": expected, "predicted": predicted}
    return Verdict(predicted == expected, f"{said}; expected {quoted([expected])}", data=data)


def _label(value: str, setup: CheckSetup) -> Check:
    """Build the `label` check."""
    labels = list({normalise(label): label for label in reversed(setup.labels or [value])}.values())[::-1]
    expected = next((label for label in labels if normalise(label) == normalise(value)), None)
    if expected is None:
        raise SetupError(f"is {quoted([value])}, which is not among the `labels`. {suggest(value, labels)}")

    def check(exchange: Exchange) -> Verdict:
        return _verdict(exchange.reply.text, expected, labels)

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
