"""What all the chats of one target share: its settings, and what earlier chats have shown of its page."""

from __future__ import annotations

import shlex
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import CallError

_LONGEST_PATIENCE = 20.0


@dataclass(slots=True)
class Site:
    name: str
    settings: Mapping[str, Any]
    timeout: float
    opening: list[str] | None = None  # the texts of a page that is ready for its first prompt
    prompts: deque[str] = field(default_factory=lambda: deque(maxlen=32))  # the latest ones, of any chat
    # As `Turn._try` reads them, with the one that last worked in front.
    ways_to_send: Sequence[str | None] = (None, "Enter", "", "Control+Enter")
    modes_at_first: dict[str, bool] = field(default_factory=dict)  # for each mode pressed: was it on already?

    @property
    def patience(self) -> float:
        """How long an element may take to show."""
        return min(self.timeout, _LONGEST_PATIENCE)

    def login_wall(self) -> CallError:
        return CallError(f"the page asks for a login. Run: llmeval login {shlex.quote(self.name)}")
