"""Decides from successive looks at a page whether its reply has ended.

A wait ends early only on evidence. A page that is merely quiet is given `settle` seconds.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from .controls import POLL, SLOW_POLL
from .site import Site
from .traffic import Traffic

_CONFIRM = 0.25  # seconds of unchanged text that confirm the evidence
_CONFIRM_NOTHING = 1.5  # and that confirm that no reply is coming
# A page may draw its words just after a stop button has gone: this much later, and in this many steps.
_LATE_SECONDS = 0.4
_LATE_CHANGES = 2
# Kinds of sign that some pages keep up to the last word, and others drop at the first. See page/signs.js.
_UNCERTAIN = ("busy", "lock", "button", "cursor")


@dataclass(frozen=True, slots=True, kw_only=True)
class Look:
    """What page/watch.js sees."""

    tick: int = 0
    taken_at: float = 0  # by the browser's clock, in milliseconds
    text: str = ""
    has_code: bool = False
    doubt: list[list[str]] = field(default_factory=list)  # selector and text of each possible reply
    news: str = ""  # the start of all new text
    other_prompt: str = ""  # shown as the user's message in place of ours
    error: str = ""
    signs: dict[str, str] = field(default_factory=dict)  # what shows that the page is busy, by kind
    seen_signs: list[str] = field(default_factory=list)  # the kinds that have shown, if only between two looks
    is_scheduled: bool = True  # a timer is due
    has_new_timer: bool = False  # one that was set since the prompt was sent
    is_connected: bool = False  # a socket, a worker or another frame could bring more
    was_dropped: bool = False
    is_walled: bool = False
    earlier_reply_grew: bool = False


@dataclass(slots=True)
class _Sign:
    """One kind of busy sign, or one stream, since it last came up."""

    off_at: float | None = None
    changes_during: int = 0
    changes_after: int = 0


class Ending:
    """The wait for one reply. It is given each look at the page, and says when to stop."""

    def __init__(self, site: Site, traffic: Traffic, now: float) -> None:
        self._site = site
        self._traffic = traffic
        self._signs: dict[str, _Sign] = {}
        self._content: object = ("", [])
        self._first_text_at: float | None = None
        self._restless_at = now
        self._evidence_seen_at = now  # the first look since which it has held
        self._ends_at: float | None = None  # when the wait ends, unless the page does something
        self.changed_at = now
        self.has_evidence = False
        self.waiting_for = "the reply"

    def has_ended(self, look: Look, asked_at: float, now: float) -> bool:
        """The look was taken at some moment from `asked_at` to `now`, which are far apart on a busy machine."""
        self._note(look, now)
        self._ends_at = self._due_at(look, now)
        if self._ends_at is None or asked_at < self._ends_at:
            return False
        self._learn()
        return True

    def pause(self, now: float) -> float:
        """Seconds until the next look."""
        if self._ends_at is None:
            return POLL
        has_been_quiet = now - self._restless_at > 1
        return min(SLOW_POLL if has_been_quiet else POLL, self._ends_at - now)

    def _due_at(self, look: Look, now: float) -> float | None:
        traffic, settle = self._traffic, self._site.settle
        ended = [kind for kind in self._signs if self._marks_the_end(kind)]
        is_overruled = any(kind == "stop" or kind in _UNCERTAIN for kind in ended)
        if not self.has_evidence:
            self._evidence_seen_at = now
        self.has_evidence = False
        for kind, name in look.signs.items():
            # A send button may stay disabled just because the input is empty.
            if kind in ("stop", "busy") or not (is_overruled or kind == "button"):
                self.waiting_for = f"the busy sign {name} to go. If that is no busy sign, set `busy`"
                return None
        if (traffic.is_answering or traffic.streams) and not is_overruled:
            self.waiting_for = "the page's response to end. If it stays open after a reply, set `busy`"
            return None
        if not (look.text or look.doubt):
            self.waiting_for = "a reply. If the screenshot shows one, set `reply`"
            return self._due_with_no_text(look)
        self.waiting_for = f"the text to stay the same for {settle:g} s (`settle`)"
        evidence_at = self._evidence_at(look, ended)
        if evidence_at is None:
            return self._restless_at + settle
        self.has_evidence = True
        # A timer or a request may have ended just before this look, and the page has yet to draw what it brought.
        return max(evidence_at, self._evidence_seen_at, self.changed_at) + min(_CONFIRM, settle)

    def _due_with_no_text(self, look: Look) -> float | None:
        if look.error or (self._traffic.is_answered and self._is_idle(look)):
            return self._restless_at + _CONFIRM_NOTHING
        if "stop" in self._signs or "busy" in self._signs or self._is_idle(look):
            return self._restless_at + self._site.settle
        return None

    def _evidence_at(self, look: Look, ended: list[str]) -> float | None:
        """When the page showed that the reply is whole, if it has and nothing speaks against it."""
        traffic = self._traffic
        if self._site.has_ended_early or traffic.is_answering or look.signs.keys() - {"button"}:
            return None
        may_go_on = look.has_new_timer or traffic.is_loading
        if "stop" in ended and not (may_go_on and self._signs["stop"].changes_after):
            return self._signs["stop"].off_at
        if may_go_on:
            return None
        if ended or (traffic.is_answered and (self._is_idle(look) or self._was_released_by_the_response(look))):
            return self._restless_at
        return None

    def _is_idle(self, look: Look) -> bool:
        return self._traffic.is_idle and not (look.is_scheduled or look.is_connected)

    def _was_released_by_the_response(self, look: Look) -> bool:
        """Only the prompt's own response can have brought the text, and the page then took prompts again."""
        if look.is_connected or not self._traffic.has_only_the_prompt:
            return False
        return any(self._went_with_the_text(kind) for kind in _UNCERTAIN if kind in self._signs)

    def _marks_the_end(self, kind: str) -> bool:
        sign = self._signs[kind]
        if kind == "waiting" or sign.off_at is None or self._first_text_at is None:
            return False
        if kind == "stop":
            return self._first_text_at <= sign.off_at + _LATE_SECONDS and sign.changes_after <= _LATE_CHANGES
        if kind in self._site.lasting_signs and self._went_with_the_text(kind):
            return True
        # The text began and grew under it, and has at most been drawn once more since. A cursor follows the text.
        return sign.changes_during >= (1 if kind == "cursor" else 2) and sign.changes_after <= 1

    def _went_with_the_text(self, kind: str) -> bool:
        off_at = self._signs[kind].off_at
        return off_at is not None and self.changed_at <= off_at

    def _note(self, look: Look, now: float) -> None:
        content = (look.text, look.doubt)
        has_changed = content != self._content
        self._content = content
        if has_changed:
            self._restless_at = self.changed_at = now
            self._first_text_at = self._first_text_at or now
        for kind in look.seen_signs:
            self._signs.setdefault(kind, _Sign())
        showing = {*look.signs, *(f"stream {number}" for number in self._traffic.streams)}
        for kind in showing:
            if kind not in self._signs or self._signs[kind].off_at is not None:
                self._signs[kind] = _Sign()
        for kind, sign in self._signs.items():
            if kind in showing:
                sign.changes_during += has_changed
            elif sign.off_at is None:
                sign.off_at = self._restless_at = now
            else:
                sign.changes_after += has_changed

    def _learn(self) -> None:
        """A reply of one piece cannot show whether a sign lasts to the end, so the site keeps what others showed."""
        kinds = self._signs.keys() & _UNCERTAIN
        has_lasted = any(self._marks_the_end(kind) for kind in kinds)
        for kind in kinds:
            sign = self._signs[kind]
            if sign.changes_after:
                self._site.lasting_signs.discard(kind)
            elif has_lasted and sign.changes_during and sign.off_at is not None:
                self._site.lasting_signs.add(kind)
