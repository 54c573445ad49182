"""Turn a check into an instruction for the model."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.model.cases import CheckSpec
from ..core.model.checks import Feedback


def instruction_of(spec: CheckSpec, feedback: Feedback) -> str:
    """Return the instruction that stands for a check, without giving its answer away."""
    inner, negations = spec.innermost()
    if feedback.hint:
        return "Give the correct answer." if negations % 2 else feedback.hint
    command = feedback.command(inner.value) if feedback.command else f"satisfy the check `{inner.name}`"
    sentence = f"Do not {command}" if negations % 2 else command[0].upper() + command[1:]
    return sentence if sentence.endswith((".", "!", "?", "。")) else f"{sentence}."


def may_explain(spec: CheckSpec, feedback: Feedback, *, has_evidence: bool) -> bool:
    """Tell whether the model may read the check's reason."""
    value = spec.innermost()[0].value
    sees_other_replies = feedback.quotes_evidence and isinstance(value, Mapping) and value.get("compare")
    return not (feedback.hint or sees_other_replies or (has_evidence and feedback.quotes_evidence))
