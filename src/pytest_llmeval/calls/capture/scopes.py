"""Decides what happens to each model call of the user's code, and counts it for the case that made it."""

from __future__ import annotations

import contextlib
import contextvars
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...core.concurrency.activity import CURRENT, Activity
from ...core.errors import NOTHING_TO_REPLAY, CallError
from ...core.model.details import LoggedCall
from ...core.model.records import Usage
from ...core.secrets import map_strings
from ...core.text import digest, shorten
from ..client import Shared
from .protocols import ModelRequest, ModelResponse
from .store import CapturedCalls

_OUTSIDE = (
    "A model was called outside any case, such as in a fixture or at import. "
    "--llm-capture does not store or count such calls, and --llm-cache replay refuses them."
)


@dataclass(eq=False)
class Scope:
    """One run of the user's code: a call of a target or of a check, or a sample of a test."""

    caller: str  # as the report names it
    sample_key: str
    price: Mapping[str, float] | None = None
    activity: Activity | None = field(default_factory=CURRENT.get)
    usage: Usage = field(default_factory=Usage)
    refusal: str | None = None  # why a call was not made
    keys: set[str] = field(default_factory=set)  # of its calls, so that asking the same twice gives two samples
    is_open: bool = True


OUR_OWN_CALL = Scope("", "")  # litellm uses the same HTTP clients, and the dispatcher counts its calls itself
SCOPE: contextvars.ContextVar[Scope | None] = contextvars.ContextVar("llmeval_capture", default=None)


class Refused(Exception):
    """A call must not reach the provider."""


class Capture:
    """The cache and the budget, as the user's own model calls meet them. Any thread may use it."""

    def __init__(self, shared: Shared, stored: CapturedCalls) -> None:
        self._shared = shared
        self._stored = stored
        self._lock = threading.Lock()
        self._fresh: set[str] = set()  # the keys that this run has stored
        self._of_pytests_thread: Scope | None = None
        self.is_in_other_test = False  # one of the project's tests that has nothing to do with us
        self.has_let_a_call_through = False  # of that test
        self.refusal_outside: str | None = None  # until it is reported: the user's code may have swallowed it

    @contextlib.contextmanager
    def scope(self, scope: Scope, *, is_alone: bool = False) -> Iterator[None]:
        """Count the model calls that are made inside the context for `scope`.

        If one was refused, this raises CallError, whatever the user's code made of that. With `is_alone`, nothing
        else is running, so a call from an unknown thread or task counts too.
        """
        __tracebackhide__ = True
        token = SCOPE.set(scope)
        if is_alone:
            self._of_pytests_thread = scope
        try:
            yield
        except Exception:
            if scope.refusal is None:
                raise
        finally:
            scope.is_open = False
            SCOPE.reset(token)
        if scope.refusal:
            if scope.activity:
                scope.activity.user_errors.clear()  # the SDK's exception would only repeat this
            raise CallError(scope.refusal) from None

    def begin(self, request: ModelRequest) -> CapturedCall | None:
        """Return the call to make or to answer from the cache, or None if it is to be left alone.

        Raises Refused under `replay` with no stored response, and when the budget is used up.
        """
        scope = next((one for one in (SCOPE.get(), self._of_pytests_thread) if one and one.is_open), None)
        mode = self._shared.options.cache
        if scope is OUR_OWN_CALL:
            return None
        if scope is None and self.is_in_other_test:
            self.has_let_a_call_through = True
            return None
        if scope is None:
            self._shared.notify(_OUTSIDE)
            if mode == "replay":
                self.refusal_outside = _OUTSIDE
                raise Refused(_OUTSIDE)
            return None
        call = CapturedCall(self, scope, request, self._free_key(scope, request))
        if mode in ("reuse", "replay") or call.key in self._fresh:
            call.stored = self._stored.load(call.key)
        if call.stored is None and (refusal := self._why_not_now(request)):
            scope.refusal = scope.refusal or self._shared.secrets.mask(refusal)
            call.fail(refusal)
            raise Refused(scope.refusal)
        return call

    def keep(self, call: CapturedCall, response: ModelResponse, usage: Usage) -> ModelResponse:
        """Pay for a provider's response and store it. Return the response that the user's code is to get.

        That is an earlier one if another case has made the same call meanwhile. Both cases must go on from the
        response that is stored, or one of them could not be replayed.
        """
        if usage.cost:
            self._shared.budget.spend(usage.cost)
        elif usage.cost is None and self._shared.options.max_cost is not None:
            self._shared.notify(
                f"The cost of calls to {call.request.model} is unknown, so --llm-max-cost ignores them."
            )
        with self._lock:
            if call.key in self._fresh:
                return self._stored.load(call.key) or response
            if self._shared.options.cache != "off" and response.is_answer:
                try:
                    self._stored.store(call.key, call.request, response)
                    self._fresh.add(call.key)
                except OSError as error:
                    self._shared.notify(f"Calls are not being cached: {error.strerror}. Check --llm-cache-dir.")
        return response

    def count(self, scope: Scope, usage: Usage) -> None:
        """Add a call's usage to its scope."""
        with self._lock:
            scope.usage.add(usage)

    def _free_key(self, scope: Scope, request: ModelRequest) -> str:
        """Return the cache key of a request: the first that this scope has not used for it."""
        with self._lock:
            key = digest([request.url, request.body, scope.sample_key], 40)
            while key in scope.keys:
                key = digest(key, 40)
            scope.keys.add(key)
            return key

    def _why_not_now(self, request: ModelRequest) -> str | None:
        """Take a call from the budget, or return why it must not be made."""
        if self._shared.options.cache == "replay":
            explanation = self._stored.explain_miss(request)
            words = (f"{NOTHING_TO_REPLAY} for a call to {request.model}.", explanation)
            return " ".join(filter(None, (*words, "Record it with --llm-capture --llm-cache reuse.")))
        return "the run was interrupted." if self._shared.halted.is_set() else self._shared.budget.reserve()


@dataclass(eq=False)
class CapturedCall:
    """One model call of the user's code, from its request to its response."""

    capture: Capture
    scope: Scope
    request: ModelRequest
    key: str
    stored: ModelResponse | None = None
    started: float = field(default_factory=time.perf_counter)

    def finish(self, response: ModelResponse) -> ModelResponse:
        """Count and log a response, and return the one that the user's code is to get."""
        usage = response.usage(self.request.model, self.scope.price)
        usage.reused, usage.latency_ms = int(self.stored is not None), (time.perf_counter() - self.started) * 1000
        if self.stored is None:
            response = self.capture.keep(self, response, usage)
        if not response.is_answer:
            self.scope.keys.discard(self.key)
        self.capture.count(self.scope, usage)
        log_call(self.scope, self.request.model, self.request.body, usage, said=response.said)
        return response

    def fail(self, error: str) -> None:
        """Log a call that got no answer. Its key is free again, for the SDK's retry."""
        self.scope.keys.discard(self.key)
        log_call(self.scope, self.request.model, self.request.body, None, error=shorten(error, 500))


def log_call(scope: Scope, model: str, request: object, usage: Usage | None, said: str = "", error: str = "") -> None:
    """Add a call to the log of the item that made it, for the report."""
    if scope.activity:
        logged = LoggedCall(
            caller=scope.caller,
            sample=scope.sample_key,
            model=model,
            request=map_strings(request, _without_files),
            response=said,
            error=error,
            input_tokens=usage.input_tokens if usage else None,
            output_tokens=usage.output_tokens if usage else None,
            cost=usage.cost if usage else None,
            cached=bool(usage and usage.reused),
            is_captured=SCOPE.get() is not OUR_OWN_CALL,
        )
        scope.activity.calls.append(logged)


def _without_files(text: str) -> str:
    """Shorten a long text with no space in it, which is an encoded image or file."""
    return (
        f"{text[:60]}… ({len(text):,} characters)" if len(text) > 2000 and text.isascii() and " " not in text else text
    )
