"""Decide from successive snapshots of a page whether its reply has ended.

A wait ends early only on evidence. A page that is merely quiet is given `settle` seconds.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from .controls import POLL, SLOW_POLL
from .site import Site
from .traffic import Traffic

_CONFIRM = 0.25  # seconds of unchanged text that confirm the evidence
_CONFIRM_NOTHING = 1.5  # seconds that confirm that no reply is coming
# A page may draw its words just after a stop button has gone: this much later, and in this many steps.
_LATE_SECONDS = 0.4
_LATE_CHANGES = 2
# Kinds of sign that some pages keep up to the last word, and others drop at the first. See page/signs.js.
_UNCERTAIN = ("busy", "lock", "button", "cursor")


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """The state of the page at one moment, as page/watch.js reports it."""

    tick: int = 0
    taken_at: float = 0  # by the browser's clock, in milliseconds
    text: str = ""
    has_code: bool = False
    buttons: list[str] = field(default_factory=list)  # the labels of the quick replies
    doubt: list[list[str]] = field(default_factory=list)  # the selector and text of each possible reply
    news: str = ""  # the start of all new text
    other_prompt: str = ""  # another text that the page shows as the user's message, instead of ours
    error: str = ""
    signs: dict[str, str] = field(default_factory=dict)  # what shows that the page is busy, by kind
    seen_signs: list[str] = field(default_factory=list)  # the kinds that have shown, if only between two snapshots
    # how often the reply has grown since a stop button disappeared, as counted inside the page
    growth_after_stop: int = 0
    is_scheduled: bool = True  # a timer is due
    has_new_timer: bool = False  # one that was set since the prompt was sent
    is_connected: bool = False  # a socket, a worker or another frame could bring more
    was_dropped: bool = False
    asks_for_login: bool = False
    earlier_reply_grew: bool = False


@dataclass(slots=True)
class _Sign:
    """One kind of busy sign, or one stream, since it last came up."""

    off_at: float | None = None
    changes_during: int = 0
    changes_after: int = 0


class ReplyWait:
    """The wait for one reply. It is given each snapshot of the page, and says when to stop."""

    def __init__(self, site: Site, traffic: Traffic, now: float) -> None:
        self._site = site
        self._traffic = traffic
        self._signs: dict[str, _Sign] = {}
        self._content: object = ("", [], [])
        self._first_text_at: float | None = None
        self._active_at = now
        self._evidence_seen_at = now  # the time of the first snapshot that showed the evidence
        self._ends_at: float | None = None  # when the wait ends, unless the page does something
        self.changed_at = now
        self.has_evidence = False
        self.waiting_for = "the reply"

    def has_ended(self, snapshot: Snapshot, asked_at: float, now: float) -> bool:
        """Tell whether the reply has ended.

        The snapshot was taken at some moment from `asked_at` to `now`, which are far apart on a busy machine.
        """
        self._note(snapshot, now)
        self._ends_at = self._due_at(snapshot, now)
        if self._ends_at is None or asked_at < self._ends_at:
            return False
        self._learn()
        return True

    def pause(self, now: float) -> float:
        """Return the seconds to wait before the next snapshot."""
        if self._ends_at is None:
            return POLL
        has_been_quiet = now - self._active_at > 1
        return min(SLOW_POLL if has_been_quiet else POLL, self._ends_at - now)

    def _due_at(self, snapshot: Snapshot, now: float) -> float | None:
        """Return when the wait ends if the page does nothing more, or None while the page is busy."""
        traffic, settle = self._traffic, self._site.settle
        ended = [kind for kind in self._signs if self._marks_the_end(kind)]
        is_overruled = any(kind == "stop" or kind in _UNCERTAIN for kind in ended)
        if not self.has_evidence:
            self._evidence_seen_at = now
        self.has_evidence = False
        for kind, name in snapshot.signs.items():
            # A send button may stay disabled just because the input is empty.
            if kind in ("stop", "busy") or not (is_overruled or kind == "button"):
                self.waiting_for = (
                    f"the busy indicator {name} to disappear. If that is not a busy indicator, set `busy`"
                )
                return None
        if (traffic.is_answering or traffic.streams) and not is_overruled:
            self.waiting_for = "the page's response to end. If it stays open after a reply, set `busy`"
            return None
        if not (snapshot.text or snapshot.doubt or snapshot.buttons):
            self.waiting_for = "a reply. If the screenshot shows one, set `reply`"
            return self._due_with_no_text(snapshot)
        self.waiting_for = f"the text to stay the same for {settle:g} s (`settle`)"
        evidence_at = self._evidence_at(snapshot, ended)
        if evidence_at is None:
            return self._active_at + settle
        self.has_evidence = True
        # A timer or a request may have ended just before this snapshot, and the page has yet to draw what it brought.
        return max(evidence_at, self._evidence_seen_at, self.changed_at) + min(_CONFIRM, settle)

    def _due_with_no_text(self, snapshot: Snapshot) -> float | None:
        """Return when to give up on a page that shows no reply, or None while one may still come."""
        if snapshot.error or (self._traffic.is_answered and self._is_idle(snapshot)):
            return self._active_at + _CONFIRM_NOTHING
        if "stop" in self._signs or "busy" in self._signs or self._is_idle(snapshot):
            return self._active_at + self._site.settle
        return None

    def _evidence_at(self, snapshot: Snapshot, ended: list[str]) -> float | None:
        """Return when the page showed that the reply is complete, or None if it has not or something contradicts it."""
        traffic = self._traffic
        if self._site.has_ended_early or traffic.is_answering or snapshot.signs.keys() - {"button"}:
            return None
        may_go_on = snapshot.has_new_timer or traffic.is_loading
        if "stop" in ended and not (may_go_on and self._signs["stop"].changes_after):
            return self._signs["stop"].off_at
        if may_go_on:
            return None
        if ended or (traffic.is_answered and (self._is_idle(snapshot) or self._was_released_by_the_response(snapshot))):
            return self._active_at
        return None

    def _is_idle(self, snapshot: Snapshot) -> bool:
        """Tell whether no request, timer or socket could bring more text."""
        return self._traffic.is_idle and not (snapshot.is_scheduled or snapshot.is_connected)

    def _was_released_by_the_response(self, snapshot: Snapshot) -> bool:
        """Tell whether only the prompt's own response brought text, and the page then took prompts again."""
        if snapshot.is_connected or not self._traffic.has_only_the_prompt:
            return False
        return any(self._went_with_the_text(kind) for kind in _UNCERTAIN if kind in self._signs)

    def _marks_the_end(self, kind: str) -> bool:
        """Tell whether a busy sign has gone in a way that shows the reply's end."""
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
        """Tell whether the text has stayed the same since a busy sign disappeared."""
        off_at = self._signs[kind].off_at
        return off_at is not None and self.changed_at <= off_at

    def _note(self, snapshot: Snapshot, now: float) -> None:
        """Update the times at which the text and the signs last changed."""
        content = (snapshot.text, snapshot.doubt, snapshot.buttons)
        has_changed = content != self._content
        self._content = content
        if has_changed:
            self._active_at = self.changed_at = now
            self._first_text_at = self._first_text_at or now
        for kind in snapshot.seen_signs:
            self._signs.setdefault(kind, _Sign())
        showing = {*snapshot.signs, *(f"stream {number}" for number in self._traffic.streams)}
        for kind in showing:
            if kind not in self._signs or self._signs[kind].off_at is not None:
                self._signs[kind] = _Sign()
        for kind, sign in self._signs.items():
            if kind in showing:
                sign.changes_during += has_changed
            elif sign.off_at is None:
                sign.off_at = self._active_at = now
            else:
                sign.changes_after += has_changed
        if stop := self._signs.get("stop"):  # on a busy machine, many changes happen between two snapshots
            stop.changes_after = max(stop.changes_after, snapshot.growth_after_stop)

    def _learn(self) -> None:
        """Remember which signs last to the end of a reply on this site, since a reply of one piece cannot show it."""
        kinds = self._signs.keys() & _UNCERTAIN
        has_lasted = any(self._marks_the_end(kind) for kind in kinds)
        for kind in kinds:
            sign = self._signs[kind]
            if sign.changes_after:
                self._site.lasting_signs.discard(kind)
            elif has_lasted and sign.changes_during and sign.off_at is not None:
                self._site.lasting_signs.add(kind)
