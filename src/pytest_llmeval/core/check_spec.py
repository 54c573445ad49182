"""A check as it stands in a suite."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .places import Place


@dataclass(frozen=True, slots=True)
class CheckSpec:
    """A check as the user wrote it. The value fits its type's schema."""

    name: str
    value: Any
    shown_as: str | None = None  # the name in reports, where the user wrote another
    place: Place | None = field(default=None, compare=False)  # where it is written, if not at its case

    def innermost(self) -> tuple[CheckSpec, int]:
        """The check inside any `not`s, and how many there are."""
        spec, negations = self, 0
        while spec.name == "not":
            ((name, value),) = spec.value.items()
            spec, negations = CheckSpec(name, value), negations + 1
        return spec, negations

    @property
    def is_about_tools(self) -> bool:
        return self.innermost()[0].name in ("tool_call", "tool_calls")
