"""What all the chats of one target share."""

from __future__ import annotations

import shlex
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import CallError
from ...core.vocabulary import as_list

_LONGEST_PATIENCE = 20.0


@dataclass(slots=True)
class Site:
    """One chat page as a target: its settings, and what its chats have learnt about it."""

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

    @property
    def new_chat_steps(self) -> list[str]:
        """The selectors that `new_chat` gives, if it gives any."""
        setting = self.settings.get("new_chat")
        return [] if isinstance(setting, bool) else as_list(setting or None)

    def login_wall(self) -> CallError:
        return CallError(f"the page asks for a login. Run: llmeval login {shlex.quote(self.name)}")
