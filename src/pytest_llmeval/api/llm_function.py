"""The user's `llm_fn`, as the model of a reprompting loop."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import inspect
import queue
import re
import time
from collections.abc import Callable, Coroutine
from string import Template
from typing import Any, TypeVar

from ..calls import replies
from ..calls.loop import Loop
from ..core.errors import CallError, Fault
from ..core.messages import Reply
from ..core.text import shorten
from ..reprompting.retrying import retrying

_T = TypeVar("_T")
LlmFn = Callable[[Template, str, str, str], Any]


def template_of(prompt: str, system: str, context: str, query: str) -> Template:
    """All three placeholders are there, and any other `$` is escaped."""
    head = "${system_prompt}" + ("\n\n" if system else "")
    head += "Context:\n${context}\n\n" if context else "${context}"
    found = re.search(rf"(?m)^{re.escape(query)}$", prompt) or re.search(re.escape(query), prompt)
    pieces = (prompt[: found.start()], prompt[found.end() :]) if found else (prompt,)
    return Template(head + "${user_query}".join(piece.replace("$", "$$") for piece in pieces))


class LlmFunction:
    """It runs on the thread that started the pipeline, where its connections and context variables live."""

    def __init__(self, function: LlmFn, system: str, context: str, query: str, retries: int) -> None:
        self._function, self._values, self._retries = function, (system, context, query), retries
        self._calls: queue.SimpleQueue[tuple[Template, concurrent.futures.Future[Any]] | None] = queue.SimpleQueue()

    def serve(self, loop: Loop, work: Coroutine[Any, Any, _T]) -> _T:
        """Runs `work` on the loop, and makes its calls here meanwhile."""
        future = loop.start(work)
        future.add_done_callback(lambda _: self._calls.put(None))
        try:
            while not future.done():
                # In short waits, because Windows cannot interrupt a long one with Ctrl-C.
                with contextlib.suppress(queue.Empty):
                    if call := self._calls.get(timeout=0.25):
                        self._make(*call)
        finally:
            future.cancel()
        return loop.wait(future)

    async def ask(self, prompt: str, number: int) -> Reply:
        started = time.perf_counter()
        once = functools.partial(self._once, template_of(prompt, *self._values))
        reply = await retrying("llm_fn", once, self._retries)
        return replies.finished(reply, {}, (time.perf_counter() - started) * 1000)

    def _make(self, template: Template, result: concurrent.futures.Future[Any]) -> None:
        try:
            result.set_result(self._function(template, *self._values))
        except StopIteration as error:  # a future cannot carry it
            result.set_exception(RuntimeError(repr(error)))
        except Exception as error:  # noqa: BLE001  (it is raised again on the loop)
            result.set_exception(error)

    async def _once(self, template: Template) -> Reply:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        future.set_running_or_notify_cancel()
        self._calls.put((template, future))
        text = await asyncio.wrap_future(future)
        if inspect.isawaitable(text):
            text = await text
        if text is None:
            raise CallError("llm_fn returned None. It must return the reply as text.", Fault.TRANSIENT)
        if not isinstance(text, str | Reply):
            raise CallError(f"llm_fn returned {type(text).__name__}, not text: {shorten(repr(text))}")
        reply = Reply(str(text))
        try:
            replies.require_usable(replies.finished(reply, {}, None))
        except CallError as error:
            raise CallError(f"llm_fn gave no answer: {error}", Fault.TRANSIENT) from None
        return reply
