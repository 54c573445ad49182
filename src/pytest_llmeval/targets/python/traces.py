"""Record the OpenTelemetry spans of each call of an agent. Only a target with `traces: true` imports this."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from ...core.concurrency.activity import CURRENT
from ...core.errors import CallError
from ...core.model.messages import Reply
from .spans import TOOL, operation_of, with_spans

_RECORDING: contextvars.ContextVar[Recording | None] = contextvars.ContextVar("llmeval_recording", default=None)
_POLL = 0.005  # seconds
_Worker = asyncio.Task[Any] | threading.Thread


class Recording:
    """The spans that began during one call of the user's function."""

    def __init__(self) -> None:
        self.spans: dict[int, ReadableSpan] = {}  # by span id
        self.strays: list[ReadableSpan] = []  # spans that began during the call and belong to no known call
        # Spans of any call that began during this one, in a task or thread that the agent started and that may be
        # shared.
        self.delegated: list[tuple[ReadableSpan, _Worker, Recording]] = []
        self.provider = trace.get_tracer_provider()
        self.task = asyncio.current_task()
        self.started_at = time.monotonic()
        self.ended_at: float | None = None

    async def added_to(self, reply: Reply) -> Reply:
        """Return the reply with what the spans show. Raise CallError if the spans may be missing a call."""
        if any(operation_of(span) == TOOL for span in self.strays) or await self._has_met_a_shared_worker():
            raise CallError(
                "cannot tell which case a tool call belongs to. Start each of your threads with "
                "contextvars.copy_context().run. If one worker runs the tools of several cases, return `tool_calls`."
            )
        assert self.ended_at is not None
        latency_ms = reply.latency_ms or round((self.ended_at - self.started_at) * 1000, 1)  # without the wait above
        return with_spans(dataclasses.replace(reply, latency_ms=latency_ms), list(self.spans.values()))

    async def _has_met_a_shared_worker(self) -> bool:
        """Tell whether a tool ran during another call, in a task or thread that outlives the call that started it.

        Such a worker keeps that call's context, so every case's tools would seem to be that call's. The answer may have
        to wait until the worker or that call has ended.
        """
        for span, worker, owner in self.delegated:
            if operation_of(span) == TOOL and span.end_time is not None:
                while _is_alive(worker) and owner.ended_at is None:
                    await asyncio.sleep(_POLL)
                if _is_alive(worker):
                    return True
        return False


def _current_worker() -> _Worker | None:
    """Return this task, or this thread if it was started with a copy of a context. A pool gives each job its own."""
    with contextlib.suppress(RuntimeError):
        if task := asyncio.current_task():
            return task
    thread = threading.current_thread()
    runs_in_a_context = isinstance(getattr(getattr(thread, "_target", None), "__self__", None), contextvars.Context)
    return thread if runs_in_a_context else None


def _is_alive(worker: _Worker) -> bool:
    """Tell whether a task or a thread could still run a tool."""
    return worker.is_alive() if isinstance(worker, threading.Thread) else not (worker.done() or worker.cancelling())


@contextlib.contextmanager
def recording() -> Iterator[Recording]:
    """Record the spans of this task, and of the tasks and threads that get its context."""
    _ROUTER.listen()
    current = Recording()
    _ROUTER.open(current)
    token = _RECORDING.set(current)
    try:
        yield current
    finally:
        _RECORDING.reset(token)
        _ROUTER.close(current)


class _SpanRouter(SpanProcessor):
    """Hands each new span to the recording that it belongs to. It changes and exports nothing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: list[Recording] = []
        self._providers: weakref.WeakSet[object] = weakref.WeakSet()
        self._stand_in = _StandInProvider()
        self._stand_in.own.add_span_processor(self)

    def listen(self) -> None:
        """Start to receive the spans of the global tracer provider."""
        provider = trace.get_tracer_provider()
        if isinstance(provider, trace.ProxyTracerProvider):
            # Not set_tracer_provider(): it works only once in a process, and that one use belongs to the user.
            trace._TRACER_PROVIDER = self._stand_in
        elif provider not in self._providers and hasattr(provider, "add_span_processor"):
            self._providers.add(provider)
            provider.add_span_processor(self)

    def open(self, current: Recording) -> None:
        """Start to collect spans for a recording."""
        with self._lock:
            self._open.append(current)

    def close(self, current: Recording) -> None:
        """Stop collecting spans for a recording."""
        with self._lock:
            self._open.remove(current)
            current.ended_at = time.monotonic()
            if current.provider is not trace.get_tracer_provider():  # the spans of the new provider were not recorded
                current.spans.clear()
            if not self._open and trace.get_tracer_provider() is self._stand_in:
                trace._TRACER_PROVIDER = None

    def on_start(self, span: Any, parent_context: object = None) -> None:
        """Add a new span to its recording.

        A span with no known owner is added to the strays of every open recording.
        """
        parent = span.parent.span_id if span.parent else None
        with self._lock:
            owner = next((current for current in self._open if parent in current.spans), _RECORDING.get())
            if owner is not None and owner in self._open:
                owner.spans[span.context.span_id] = span
                if len(self._open) > 1 and (worker := _current_worker()) and worker is not owner.task:
                    for current in self._open:
                        current.delegated.append((span, worker, owner))
            elif owner is not None or CURRENT.get() is None:  # otherwise it is a case of a target without traces
                for current in self._open:
                    current.strays.append(span)


class _StandInProvider(trace.ProxyTracerProvider):
    """The global tracer provider during a call, in a program that has set none."""

    def __init__(self) -> None:
        self.own = TracerProvider(sampler=ALWAYS_ON, shutdown_on_exit=False)

    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        """Return a tracer that follows the global provider."""
        return _StandInTracer(self, args, kwargs)


class _StandInTracer(trace.Tracer):
    """A tracer that follows the global provider if the user sets one later. Libraries keep their tracers."""

    def __init__(self, stand_in: _StandInProvider, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._stand_in = stand_in
        self._args = args
        self._kwargs = kwargs

    def start_span(self, *args: Any, **kwargs: Any) -> trace.Span:
        """Start a span with the current provider."""
        return self._tracer().start_span(*args, **kwargs)

    @contextlib.contextmanager
    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Iterator[trace.Span]:  # type: ignore[override]
        """Start a span with the current provider, and make it the current span."""
        with self._tracer().start_as_current_span(*args, **kwargs) as span:
            yield span

    def _tracer(self) -> trace.Tracer:
        """Return a tracer of the user's provider, or of our own if they have set none."""
        provider = trace.get_tracer_provider()
        if provider is self._stand_in:
            provider = self._stand_in.own
        return provider.get_tracer(*self._args, **self._kwargs)


_ROUTER = _SpanRouter()
