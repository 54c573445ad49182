"""The words that the model gets."""

from __future__ import annotations

from collections.abc import Sequence

from .findings import Finding


class Reprompter:
    """Subclass it to word the prompts yourself. They are plain text: nothing in them is substituted."""

    def first_prompt(self, query: str, instructions: Sequence[str]) -> str:
        return f"{query}\n\nFollow these instructions:\n{_bullets(instructions)}" if instructions else query

    def corrective_prompt(self, query: str, reply: str, failed: Sequence[Finding], passed: Sequence[Finding]) -> str:
        problems = [f"{f.instruction} ({f.explanation})" if f.explanation else f.instruction for f in failed]
        parts = [query, f"Your previous reply:\n{reply}", f"It broke these rules:\n{_bullets(problems)}"]
        if passed:
            parts.append(f"It kept these rules, and must still keep them:\n{_bullets([f.instruction for f in passed])}")
        return "\n\n".join([*parts, "Write a corrected reply, and nothing else."])


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines))
