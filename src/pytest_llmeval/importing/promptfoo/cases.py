"""Hold a case while it is built, and write values so that a suite reads them back unchanged."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import SetupError
from ...core.secrets import map_strings
from ...core.templates import PLACEHOLDER, render
from .nunjucks import as_text
from .prompts import Sent
from .tests import Test

UNSENT = Sent("This prompt was not imported.")


@dataclass(slots=True)
class Draft:
    """A test on its way to becoming a case."""

    test: Test
    vars: dict[str, Any]  # as the suite will have them
    sent: list[Sent]  # one for each prompt
    keys: dict[str, Any] = field(default_factory=dict)  # the case's other keys
    checks: list[dict[str, Any]] = field(default_factory=list)

    def fills(self, template: str | None, wanted: str | None, **more: Any) -> bool:
        """Return whether our own templates make the wanted text of this template."""
        with contextlib.suppress(SetupError):
            return (render(template or "", self.vars | more) or None) == (wanted or None)
        return False


def suite_vars(values: dict[str, Any]) -> dict[str, Any]:
    """Return a test's vars as a suite holds them: as text, lists and mappings."""
    return {name: value if isinstance(value, list | dict) else as_text(value) for name, value in values.items()}


def escaped(value: Any) -> Any:
    """Protect each `{{name}}` in finished text from being filled in again."""
    return map_strings(value, lambda text: PLACEHOLDER.sub(lambda found: f"\\{found[0]}", text))
