"""Decide whether a failure belongs to one call or to the target, and how long to wait for a target that is down."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from ..core.concurrency.retrying import backoff
from ..core.errors import CallError, Fault

PATIENCE_PER_RETRY = 40.0  # seconds of waiting for a target, for each of --llm-retries
_FAILURES_OF_AN_OUTAGE = 8  # attempts that started one after another
_CALLS_OF_A_PATTERN = 3  # with fewer calls, each failure may have its own cause
_CALLS_OF_A_DEAD_TARGET = 5
_LONG_RETRY_AFTER = 5.0  # seconds; the other calls would only be told the same
_FLAKY_FACTOR = 4  # at 30% random failures, 4 tries lose one call in 120, and 13 lose one in six million
_SAYS_BUSY = (Fault.THROTTLED, Fault.UNAVAILABLE, Fault.UNREACHABLE)


@dataclass(eq=False, slots=True)
class CallAttempts:
    """The attempts and failures of one request."""

    attempt: int = 0  # the number of its latest attempt, among all attempts on the target
    failures: int = 0
    own_failures: int = 0  # its failures since the last outage, which use up its retries
    unanswered: int = 0  # its failures since the target last answered anyone
    first_failed: int = 0  # how many attempts the target had received when this call first failed
    answers_seen: int = 0
    outages_seen: int = 0
    outages_begun: int = 0  # the outages that were declared because of this call's failures


@dataclass(slots=True)
class Outage:
    """A time in which only one call at a time goes out, to see whether the target is back."""

    error: CallError  # the latest error
    next_probe: float = 0.0
    failed_probes: int = 0
    timed_out_probes: int = 0


class GiveUp(Exception):
    """Raised when a target has been down for too long."""


class Health:
    """Tracks one target's recent attempts, to tell an outage from a bad request."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self.patience = PATIENCE_PER_RETRY * retries
        self.outage: Outage | None = None
        self.answers = 0
        self._attempts = 0
        self._last_answered = 0  # the latest attempt, by its start, that was answered
        self._silence: dict[int, CallAttempts] = {}  # the failed attempts that started after that one
        self._silent_since = 0.0
        self._lost: set[CallAttempts] = set()  # the calls that were given up since the last answer
        self._outages = 0
        self._failed_calls = 0
        self._has_recovered = False
        self._one_probe = asyncio.Lock()
        self._outage_ended = asyncio.Event()

    @property
    def seconds_silent(self) -> float:
        """Return how long the target has been failing without an answer."""
        return time.monotonic() - self._silent_since if self._silence else 0.0

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[bool]:
        """Wait until a call may go out, and yield whether it is the probe of an outage."""
        if self.outage:
            async with self._one_probe:
                while self.outage and (wait := self.outage.next_probe - time.monotonic()) > 0:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._outage_ended.wait(), wait)
                if self.outage:
                    yield True
                    return
        yield False

    def starting(self, call: CallAttempts) -> None:
        """Give the call's new attempt its number."""
        self._attempts += 1
        call.attempt = self._attempts

    def answered(self, call: CallAttempts) -> None:
        """Record an answer, which may end an outage."""
        self.answers += 1
        self._has_recovered |= call.own_failures > 0
        self._last_answered = max(self._last_answered, call.attempt)
        # The answer to a call that went out before the failures did says nothing about now.
        if self._silence and call.attempt > min(self._silence):
            self._silence.clear()
            self._lost.clear()
            self.end_outage()

    def end_outage(self) -> None:
        """Release the calls that wait for the target."""
        self.outage = None
        self._outage_ended.set()

    def failed(self, call: CallAttempts, error: CallError, *, is_probe: bool, may_retry: bool) -> float | None:
        """Record a failure, and return the seconds until the next attempt, or None if the call gets none.

        Raises GiveUp if the target seems to be down for good.
        """
        self._note(call, error)
        if self.outage:
            self._put_off_probe(self.outage, error, is_probe)
        if self._is_out_of_patience(call):
            return self._lose(call, is_targets_fault=True)
        if not (may_retry and self._retries):
            return self._lose(call, is_targets_fault=error.fault is Fault.TIMEOUT)
        if not self.outage and self._shows_outage(call, error):
            self._begin_outage(error)
        if self.outage:
            return 0.0
        if self._is_out_of_retries(call, error):
            return self._lose(call, is_targets_fault=error.fault is Fault.TIMEOUT)
        return max(backoff(call.unanswered - 1), _asked_wait(error))

    def _note(self, call: CallAttempts, error: CallError) -> None:
        """Update the counts of failures for this call and for the target."""
        if not call.failures:
            call.first_failed = self._attempts
            self._failed_calls += 1
        if call.outages_seen != self._outages or self.outage:
            call.outages_seen, call.own_failures, call.unanswered = self._outages, 0, 0
        if call.answers_seen != self.answers:
            call.answers_seen, call.unanswered = self.answers, 0
        call.failures += 1
        call.unanswered += 1
        if not self.outage:
            call.own_failures += 1
        # If later calls were answered after this one had failed, the fault may be in this request.
        is_suspect = self._last_answered > call.first_failed and error.fault is not Fault.THROTTLED
        if call.attempt > self._last_answered and not is_suspect:
            if not self._silence:
                self._silent_since = time.monotonic()
            self._silence[call.attempt] = call

    def _is_out_of_retries(self, call: CallAttempts, error: CallError) -> bool:
        """Return whether the call has used up its retries. A flaky target gets more of them."""
        is_flaky = self._has_recovered and self._failed_calls >= _CALLS_OF_A_PATTERN
        if is_flaky and error.fault is not Fault.TIMEOUT:
            return call.own_failures > self._retries * _FLAKY_FACTOR
        return call.own_failures > self._retries

    def _is_out_of_patience(self, call: CallAttempts) -> bool:
        """Return whether the target has been down for longer than we wait."""
        if self.outage and self.outage.timed_out_probes >= self._retries:
            return True
        is_silent = self.outage is not None or call.attempt in self._silence
        return is_silent and 0 < self.patience < self.seconds_silent

    def _shows_outage(self, call: CallAttempts, error: CallError) -> bool:
        """Return whether this failure shows that the target is down."""
        if call.attempt not in self._silence:
            return False
        row = self._failed_in_a_row(call.attempt)
        is_widespread = len(set(row)) >= _CALLS_OF_A_PATTERN
        if is_widespread and len(row) >= _FAILURES_OF_AN_OUTAGE:
            return True
        is_last_try = self._is_out_of_retries(call, error) and (is_widespread or error.fault in _SAYS_BUSY)
        if is_last_try or _asked_wait(error) >= _LONG_RETRY_AFTER:
            call.outages_begun += 1
            # A request that is always refused must not hold up the others again and again.
            return call.outages_begun <= self._retries
        return False

    def _failed_in_a_row(self, attempt: int) -> list[CallAttempts]:
        """Return the calls of the unbroken run of failed attempts around this one.

        Attempts are ordered by their start. By their end, the quick failures of a flaky target would all come before
        its answers.
        """
        first = last = attempt
        while first - 1 in self._silence and attempt - first < _FAILURES_OF_AN_OUTAGE:
            first -= 1
        while last + 1 in self._silence and last - attempt < _FAILURES_OF_AN_OUTAGE:
            last += 1
        return [self._silence[number] for number in range(first, last + 1)]

    def _begin_outage(self, error: CallError) -> None:
        """Hold back all calls, and schedule the first probe."""
        self._outages += 1
        self._outage_ended.clear()
        self.outage = Outage(error, time.monotonic() + max(backoff(0), _asked_wait(error)))

    def _put_off_probe(self, outage: Outage, error: CallError, is_probe: bool) -> None:
        """Schedule the next probe after a failure during an outage."""
        outage.error = error
        wait = _asked_wait(error)
        if is_probe:
            outage.failed_probes += 1
            outage.timed_out_probes += error.fault is Fault.TIMEOUT
            wait = max(wait, backoff(min(outage.failed_probes, 3)))
        if self.seconds_silent <= self.patience:
            outage.next_probe = max(outage.next_probe, time.monotonic() + wait)

    def _lose(self, call: CallAttempts, *, is_targets_fault: bool) -> float | None:
        """Record that the call gets no more attempts. Raise GiveUp if too many calls were lost to the target."""
        if is_targets_fault and (self.outage or call.attempt in self._silence):
            self._lost.add(call)
            failed = set(self._silence.values()) if self.outage else self._lost
            if len(failed) >= _CALLS_OF_A_DEAD_TARGET:
                raise GiveUp
        return None


def _asked_wait(error: CallError) -> float:
    """Return the server's Retry-After in seconds, with a little jitter."""
    return (error.retry_after or 0) * random.uniform(1, 1.1)
