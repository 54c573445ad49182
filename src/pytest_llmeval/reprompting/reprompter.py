"""Write the prompts that the model gets in a reprompting loop."""

from __future__ import annotations

from collections.abc import Sequence

from .detectors import Finding


class Reprompter:
    """Writes the prompts. Subclass it to word them yourself. They are plain text, with no placeholders."""

    def first_prompt(self, query: str, instructions: Sequence[str]) -> str:
        """Return the query with its instructions."""
        return f"{query}\n\nFollow these instructions:\n{_bullets(instructions)}" if instructions else query

    def corrective_prompt(self, query: str, reply: str, failed: Sequence[Finding], passed: Sequence[Finding]) -> str:
        """Return the prompt that shows a rejected reply and asks for a new one."""
        problems = [f"{f.instruction} ({f.explanation})" if f.explanation else f.instruction for f in failed]
        # The request comes last: a small model copies a reply that stands just before its own.
        parts = [
            f"This reply was rejected:\n<rejected>\n{reply}\n</rejected>",
            f"It broke these rules:\n{_bullets(problems)}",
        ]
        if passed:
            parts.append(f"It kept these rules, which still apply:\n{_bullets([f.instruction for f in passed])}")
        reminder = " ".join(dict.fromkeys(f.instruction for f in failed))
        return "\n\n".join([*parts, "Do not repeat it. Write a new reply to this request:", query, reminder])


def _bullets(lines: Sequence[str]) -> str:
    """Return the distinct lines as a bulleted list."""
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines))
