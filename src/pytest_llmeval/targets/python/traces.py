"""Read an agent's tool calls from OpenTelemetry's GenAI spans. Only a target with `traces: true` imports this."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from ...core.concurrency.activity import CURRENT
from ...core.errors import CallError
from ...core.model.messages import Reply, ToolCall
from ...core.tools.reading import is_failure, parsed_arguments

_OPERATION = "gen_ai.operation.name"
_RECORDING: contextvars.ContextVar[Recording | None] = contextvars.ContextVar("llmeval_recording", default=None)


class Recording:
    """The spans that began during one call of the user's function."""

    def __init__(self) -> None:
        self.spans: dict[int, ReadableSpan] = {}  # by span id
        self.strays: list[ReadableSpan] = []  # those that began meanwhile and belong to no known call
        self.provider = trace.get_tracer_provider()

    def added_to(self, reply: Reply) -> Reply:
        """Return the reply with the spans' calls and tokens. Raise CallError unless the spans hold every call."""
        spans = sorted(self.spans.values(), key=lambda span: span.start_time or 0)
        if _of_kind(self.strays, "execute_tool"):
            raise CallError(
                "a tool ran where it cannot be told whose it is. "
                "Hand the context to your own threads, with contextvars.copy_context().run."
            )
        if not _of_kind(spans, "invoke_agent", "execute_tool"):
            raise CallError(
                "no `invoke_agent` or `execute_tool` span was seen. Turn on the framework's instrumentation, and let "
                "it use the global tracer provider, set before the first call and sampling every trace."
            )
        chats = _of_kind(spans, "chat", "generate_content", "text_completion")
        return dataclasses.replace(
            reply,
            tool_calls=_tool_calls(_of_kind(spans, "execute_tool")),
            input_tokens=reply.input_tokens or _total(chats, "gen_ai.usage.input_tokens"),
            output_tokens=reply.output_tokens or _total(chats, "gen_ai.usage.output_tokens"),
        )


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
            # Not set_tracer_provider(): that works once in a process, and the turn is the user's.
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
            if current.provider is not trace.get_tracer_provider():  # the new one's spans went unheard
                current.spans.clear()
            if not self._open and trace.get_tracer_provider() is self._stand_in:
                trace._TRACER_PROVIDER = None

    def on_start(self, span: Any, parent_context: object = None) -> None:
        """Add a new span to its recording. A span with no known owner is a stray in every open one."""
        parent = span.parent.span_id if span.parent else None
        with self._lock:
            owner = next((current for current in self._open if parent in current.spans), _RECORDING.get())
            if owner is not None and owner in self._open:
                owner.spans[span.context.span_id] = span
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


def _of_kind(spans: Sequence[ReadableSpan], *operations: str) -> list[ReadableSpan]:
    """Return the spans of these GenAI operations."""
    return [span for span in spans if (span.attributes or {}).get(_OPERATION) in operations]


def _total(spans: Sequence[ReadableSpan], name: str) -> int | None:
    """Sum an attribute over the spans. Return None if one of them lacks it."""
    counts = [(span.attributes or {}).get(name) for span in spans]
    known = [count for count in counts if isinstance(count, int)]
    return sum(known) if known and len(known) == len(counts) else None


def _tool_calls(spans: Sequence[ReadableSpan]) -> tuple[ToolCall, ...]:
    """Read the calls from tool spans. Calls that overlap in time share a step."""
    calls: list[ToolCall] = []
    step = 0
    for index, span in enumerate(spans):
        if not index or not _is_parallel(spans[index - 1], span):
            step += 1
        calls.append(_tool_call(span, step))
    return tuple(calls)


def _is_parallel(earlier: ReadableSpan, later: ReadableSpan) -> bool:
    """Tell whether two spans of one parent overlap in time."""
    still_ran = earlier.end_time is None or (later.start_time or 0) < earlier.end_time
    return still_ran and earlier.parent == later.parent


def _tool_call(span: ReadableSpan, step: int) -> ToolCall:
    """Read one call from its span."""
    attributes = span.attributes or {}
    name = attributes.get("gen_ai.tool.name")
    if not isinstance(name, str):
        raise CallError(f"the span `{span.name}` has no `gen_ai.tool.name`.")
    # Recording arguments is optional, and without them a call must not look as if it had none.
    written = attributes.get("gen_ai.tool.call.arguments")
    arguments = None if written is None else parsed_arguments(written)
    result = attributes.get("gen_ai.tool.call.result")
    if error := _error_of(span, result):
        return ToolCall(name, arguments, error=error, step=step)
    return ToolCall(name, arguments, None if result is None else parsed_arguments(result), step=step)


def _error_of(span: ReadableSpan, result: object) -> str | None:
    """Return why a tool's span failed, or None if it succeeded."""
    kind = (span.attributes or {}).get("error.type")
    if kind or span.status.status_code is trace.StatusCode.ERROR:
        return str(span.status.description or result or kind or "failed")
    if span.end_time is None:
        return "it had not finished when the agent answered"
    return result if isinstance(result, str) and is_failure(result) else None
