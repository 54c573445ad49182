"""The call path under --llm-capture. It logs our own calls too, so that the report shows every request."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterator

from ...core.concurrency.threads import Threads
from ...core.errors import CallError
from ...core.model.messages import Reply, Request
from ...core.model.records import Usage
from ...core.model.targets import SENT, Target, TargetSpec, TargetType
from ..budget import LocalBudget
from ..client import Shared, TargetClient
from ..dispatcher import CountingCaller, Dispatcher
from .patches import patched
from .scopes import OUR_OWN_CALL, SCOPE, Capture, Scope, log_call
from .store import CapturedCalls


class CapturingDispatcher(Dispatcher):
    """A dispatcher that also takes the model calls inside the user's code."""

    @functools.cached_property
    def capture(self) -> Capture:
        """Return what the patched HTTP clients hand their calls to."""
        stored = CapturedCalls(self._cache_folder, self._secrets, hidden_from_git=self._options.cache_dir is None)
        return Capture(self._shared, stored)

    def installed(self) -> contextlib.AbstractContextManager[None]:
        """Return the context in which the HTTP clients are patched."""
        return patched(self.capture, self._secrets)

    @contextlib.contextmanager
    def capturing(self, name: str, counter: CountingCaller, *, is_alone: bool = False) -> Iterator[None]:
        """Capture the model calls that the user's code makes inside the context, and add them to `counter`."""
        __tracebackhide__ = True
        scope = Scope(name, counter.sample_key)
        try:
            with self.capture.scope(scope, is_alone=is_alone):
                yield
        finally:
            counter.usage.add(scope.usage)

    async def ask(self, target: TargetSpec, request: Request) -> Reply:
        """Ask as usual, and log the request as it was sent."""
        kind = self._types[target.type]
        if kind.runs_user_code or kind.free:
            return await super().ask(target, request)
        scope, sent = Scope(target.name, request.sample_key), list[object]()
        model = str(target.settings.get("model", target.name))
        tokens = SCOPE.set(OUR_OWN_CALL), SENT.set(sent)
        try:
            reply = await super().ask(target, request)
        except CallError as error:
            log_call(scope, model, sent[-1] if sent else _as_asked(request), None, error=str(error))
            raise
        else:
            usage = Usage()
            usage.add(reply)
            said = "\n".join((reply.text, *(f"{call.name} {call.arguments}" for call in reply.tool_calls)))
            log_call(scope, model, sent[-1] if sent else _as_asked(request), usage, said=said.strip())
            return reply
        finally:
            SCOPE.reset(tokens[0])
            SENT.reset(tokens[1])

    def _new_client(self, spec: TargetSpec, kind: TargetType, threads: Threads) -> TargetClient:
        """Make the client for a target. One that runs the user's code has its inner calls captured."""
        if not kind.runs_user_code:
            return super()._new_client(spec, kind, threads)
        return _CapturedClient(spec, kind, self._shared, threads, self.capture)


class _CapturedClient(TargetClient):
    """The client of a target that runs the user's code. The budget counts the model calls inside that code."""

    def __init__(self, spec: TargetSpec, kind: TargetType, shared: Shared, threads: Threads, capture: Capture) -> None:
        super().__init__(spec, kind, shared._replace(budget=LocalBudget(None, None)), threads)
        self._capture = capture
        self._run_budget = shared.budget

    async def _send(self, target: Target, request: Request) -> Reply:
        """Make one attempt, and give its reply the tokens and the cost of the calls that were captured."""
        scope = Scope(self.spec.name, request.sample_key, self.spec.settings.get("price"))
        try:
            with self._capture.scope(scope):
                reply = await super()._send(target, request)
        except CallError as error:
            if scope.usage.calls:  # they are paid for
                error.partial = _with_usage(error.partial or Reply("", latency_ms=scope.usage.latency_ms), scope.usage)
            raise
        if scope.usage.calls:
            return _with_usage(reply, scope.usage)
        # It uses a client that is not captured, so it counts as one call, as it does without the flag.
        if self._options.cache != "replay" and (refusal := self._run_budget.reserve()):
            self.stop(refusal)
        self._run_budget.spend(reply.cost or 0)
        return reply


def _with_usage(reply: Reply, usage: Usage) -> Reply:
    """Return a reply with the figures of the captured calls. Where those are unknown, its own stay."""
    figures = {name: getattr(usage, name) for name in ("input_tokens", "output_tokens", "cost")}
    known = {name: figure for name, figure in figures.items() if figure is not None}
    return dataclasses.replace(reply, cached=usage.reused == usage.calls, **known)


def _as_asked(request: Request) -> object:
    """Describe a request that went out over no HTTP client: to the cache, a local model or a page."""
    more = {"tools": list(request.tools), "max_tokens": request.max_tokens, **request.params}
    return {"messages": request.as_openai(), **{name: value for name, value in more.items() if value not in (None, [])}}
