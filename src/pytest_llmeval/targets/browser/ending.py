"""Decides from successive looks at a page whether its reply has ended."""

from __future__ import annotations

from dataclasses import dataclass, field

from .traffic import Traffic

# Seconds of unchanged text that confirm a sign, and that confirm that no reply is coming.
_CONFIRM, _CONFIRM_NOTHING = 0.25, 1.5
# How long after a sign has gone the first text may come. Typing dots say nothing about the end.
_GRACE = {"strong": 0.4, "lock": 0.0, "button": 0.0}
# A page may draw its last words just after a sign has gone. More changes than this show that the sign came early.
_LATE_CHANGES = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Look:
    """What page/watch.js sees."""

    tick: int = 0
    text: str = ""
    has_code: bool = False
    doubt: list[list[str]] = field(default_factory=list)  # selector and text of each possible reply
    news: str = ""  # the start of all new text
    other_prompt: str = ""  # shown as the user's message in place of ours
    error: str = ""
    signs: dict[str, str] = field(default_factory=dict)  # what shows that the page is busy, by kind
    saw_strong: bool = False
    is_scheduled: bool = True  # a timer is due
    is_connected: bool = False  # a socket or a worker could bring more
    was_dropped: bool = False
    is_walled: bool = False


@dataclass(slots=True)
class _Sign:
    """The history of one kind of busy sign during a reply."""

    is_on: bool = True
    off_at: float = 0.0
    changes_during: int = 0
    changes_after: int = 0


class Ending:
    """The wait for one reply. It is given each look at the page, and says when to stop."""

    def __init__(self, traffic: Traffic, settle: float, now: float) -> None:
        self._traffic, self._settle = traffic, settle
        self._signs: dict[str, _Sign] = {}
        self._content: object = ("", [])
        self._first_text_at: float | None = None
        self._restless_at = self.changed_at = now
        self.waiting_for = "the reply"

    def has_ended(self, look: Look, now: float) -> bool:
        self._note(look, now)
        trusted = {kind for kind, sign in self._signs.items() if self._marks_the_end(kind, sign)}
        is_over = bool(trusted & _GRACE.keys())
        # A send button may stay disabled just because the input is empty.
        holding = [name for kind, name in look.signs.items() if kind == "strong" or not (is_over or kind == "button")]
        if holding:
            self.waiting_for = f"the busy sign {holding[0]} to go. If that is no busy sign, set `busy`"
            return False
        is_open = self._traffic.is_answering or self._traffic.is_streaming
        if is_open and not is_over:
            self.waiting_for = "the page's response to end. If it stays open after a reply, set `busy`"
            return False
        quiet = now - self._restless_at
        is_idle = self._traffic.is_idle and not (look.is_scheduled or look.is_connected)
        if not (look.text or look.doubt):
            self.waiting_for = "a reply. If the screenshot shows one, set `reply`"
            has_worked = "strong" in self._signs and quiet >= self._settle
            return has_worked or (quiet >= _CONFIRM_NOTHING and (is_idle or bool(look.error)))
        self.waiting_for = f"the text to stay the same for {self._settle:g} s (`settle`)"
        has_sign = bool(trusted) and not self._traffic.is_answering
        return quiet >= (min(_CONFIRM, self._settle) if has_sign or is_idle else self._settle)

    def _note(self, look: Look, now: float) -> None:
        has_changed, self._content = self._content != (look.text, look.doubt), (look.text, look.doubt)
        if has_changed:
            self._restless_at = self.changed_at = now
            self._first_text_at = self._first_text_at or now
        on = {*look.signs, *(["stream"] if self._traffic.is_streaming else [])}
        for kind in (*on, *(["strong"] if look.saw_strong else [])):
            self._signs.setdefault(kind, _Sign())
        for kind, sign in self._signs.items():
            if kind in on:
                sign.changes_during += has_changed
                sign.changes_after = 0
            elif sign.is_on:
                sign.off_at = self._restless_at = now
            else:
                sign.changes_after += has_changed
            sign.is_on = kind in on

    def _marks_the_end(self, kind: str, sign: _Sign) -> bool:
        if sign.is_on or self._first_text_at is None:
            return False
        if kind in _GRACE:
            return self._first_text_at <= sign.off_at + _GRACE[kind] and sign.changes_after <= _LATE_CHANGES
        return sign.changes_during >= 2 and sign.changes_after <= 1
