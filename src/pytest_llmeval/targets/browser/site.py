"""Hold the state that all chats of one target share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import CallError, GivenReply
from ...core.registry import as_list
from ...core.text import shorten

_LONGEST_PATIENCE = 20.0
_DEFAULT_SETTLE = 10.0


@dataclass(slots=True)
class Site:
    """One chat page as a target: its settings, and what its chats have learnt about it."""

    name: str
    settings: Mapping[str, Any]
    timeout: float
    notify: Callable[[str], None]
    login_command: str
    opening: list[str] | None = None  # the texts of a page that is ready for its first prompt
    prompts: deque[str] = field(default_factory=lambda: deque(maxlen=32))  # the latest ones, of any chat
    # In the form that `PageTurn._try` takes. The way that last worked comes first.
    ways_to_send: Sequence[str | None] = (None, "Enter", "", "Control+Enter")
    modes_at_first: dict[str, bool] = field(default_factory=dict)  # for each mode pressed: was it on already?
    lasting_signs: set[str] = field(default_factory=set)  # the kinds of busy sign that have lasted through a reply
    has_ended_early: bool = False  # a reply grew after it was taken, so the page's signs are no longer believed

    @property
    def settle(self) -> float:
        """Return the seconds of unchanged text that end a reply when nothing shows its end."""
        return float(self.settings.get("settle", _DEFAULT_SETTLE))

    @property
    def patience(self) -> float:
        """Return the seconds that an element may take to appear."""
        return min(self.timeout, _LONGEST_PATIENCE)

    @property
    def new_chat_steps(self) -> list[str]:
        """Return the selectors that `new_chat` gives, if it gives any."""
        setting = self.settings.get("new_chat")
        return [] if isinstance(setting, bool) else as_list(setting or None)

    def note_silent_ending(self) -> None:
        """Warn that only silence ended a reply."""
        self.notify(
            f"{self.name}: some replies were taken as finished after {self.settle:g} s of silence (`settle`). If the "
            "bot pauses for longer, its reply is cut short. To be certain, set `busy` to an element that is visible "
            "while the bot is writing."
        )

    def note_late_growth(self, prompt: str, given: GivenReply | None) -> CallError:
        """Warn that a reply grew after it was taken, and return the error that withdraws it."""
        self.has_ended_early = True
        message = (
            f'the reply to "{shorten(prompt)}" grew after it was taken as finished. Raise `settle`, or set `busy` '
            "to an element that is visible while the bot is writing."
        )
        self.notify(f"{self.name}: {message}")
        error = CallError(message)
        error.withdraws = given
        return error

    def login_wall(self) -> CallError:
        """Return the error for a page that asks for a login."""
        return CallError(f"the page asks for a login. Run: {self.login_command}")
