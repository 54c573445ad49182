"""What the rule says about a reply: it passes, it fails, or it needs a closer look."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...core.errors import NeedsReview
from ...core.model.checks import Verdict


@dataclass(frozen=True, slots=True)
class Ruling:
    """The rule's result for one reply, and the reason."""

    passed: bool | None  # None if the rule cannot tell
    reason: str
    is_final: bool = False  # the reply chose an option or a number outright, so a judge could add nothing

    @classmethod
    def on_mention(cls, found: str, doubt: str | None, *, is_final: bool = False) -> Ruling:
        """Return the ruling on a reply that has what was expected, perhaps beside something that puts it in doubt."""
        return cls(None, f"{found}, but it stands beside {doubt}") if doubt else cls(True, found, is_final)

    def verdict(self, data: dict[str, Any] | None = None) -> Verdict:
        """Return the ruling as a check's verdict. Raise NeedsReview if the rule cannot tell."""
        if self.passed is None:
            raise NeedsReview(self.reason, data=data)
        return Verdict(self.passed, self.reason, data=data)
