"""Puts the capture in front of httpx, the HTTP client of the OpenAI, Anthropic and Google SDKs.

Recording libraries such as VCR.py keep one cassette for the whole process, so they cannot keep concurrent cases apart.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import datetime
import functools
import importlib
import re
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any
from unittest import mock

from ...core.errors import describe_exception
from ...core.secrets import Secrets
from .protocols import ModelResponse, model_request
from .scopes import SCOPE, Capture, CapturedCall, Refused

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_IN_PROCESS = re.compile("ASGI|WSGI|TestClient")  # such a transport calls the application under test, not a provider


@contextlib.contextmanager
def patched(capture: Capture, secrets: Secrets) -> Iterator[None]:
    """Send every model call of this process to `capture`, until the context ends."""
    with contextlib.ExitStack() as stack:

        def patch(owner: object, name: str, value: object) -> None:
            stack.enter_context(mock.patch.object(owner, name, value))

        for httpx in filter(None, map(_installed, ("httpx", "httpx2"))):  # the second is a fork that newer SDKs use
            sender = _Sender(httpx, capture, secrets)
            patch(httpx.Client, "send", sender.around(httpx.Client.send))
            patch(httpx.AsyncClient, "send", sender.around_async(httpx.AsyncClient.send))
        # Google's SDK takes aiohttp for async calls wherever that is installed, and it always is beside us.
        if (google := _installed("google.genai._api_client")) and hasattr(google, "has_aiohttp"):
            patch(google, "has_aiohttp", False)
        pool = concurrent.futures.ThreadPoolExecutor
        patch(pool, "submit", _submitting_in_scope(pool.submit))
        patch(threading.Thread, "start", _starting_in_scope(threading.Thread.start))
        yield


class _Sender:
    """Wraps the `send` methods of one httpx package."""

    def __init__(self, httpx: ModuleType, capture: Capture, secrets: Secrets) -> None:
        self._httpx = httpx
        self._capture = capture
        self._secrets = secrets

    def around(self, send: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap `Client.send`. A streamed response is read whole before the caller gets its first piece."""

        @functools.wraps(send)
        def capturing(client: Any, request: Any, **options: Any) -> Any:
            call, answer = self._begin(client, request)
            if call is None:
                return answer or send(client, request, **options)
            with _noting_failure(call):
                response = send(client, request, **options | {"stream": False})
            return self._finish(call, response)

        return capturing

    def around_async(self, send: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap `AsyncClient.send`, in the same way."""

        @functools.wraps(send)
        async def capturing(client: Any, request: Any, **options: Any) -> Any:
            call, answer = self._begin(client, request)
            if call is None:
                return answer or await send(client, request, **options)
            with _noting_failure(call):
                response = await send(client, request, **options | {"stream": False})
            return self._finish(call, response)

        return capturing

    def _begin(self, client: Any, request: Any) -> tuple[CapturedCall | None, Any]:
        """Return the call to send, or else the response to give in its place. With neither, it is other traffic."""
        try:
            asked = model_request(request.method, str(request.url), request.content)
        except self._httpx.RequestNotRead:  # an upload
            return None, None
        if asked is None or _IN_PROCESS.search(type(getattr(client, "_transport", None)).__name__):
            return None, None
        for name in _KEY_HEADERS:
            self._secrets.add(name, request.headers.get(name, "").removeprefix("Bearer "))
        try:
            call = self._capture.begin(asked)
        except Refused as refusal:
            # The SDKs would retry an exception, but not this status.
            error = {"error": {"type": "invalid_request_error", "message": f"pytest-llmeval: {refusal}"}}
            return None, self._response(request, 400, json=error)
        if call and call.stored:
            return None, self._response_of(call.finish(call.stored), request)
        return call, None

    def _finish(self, call: CapturedCall, response: Any) -> Any:
        """Hand a provider's response to the capture, and return the one for the caller."""
        if not response.is_success:
            call.fail(f"HTTP {response.status_code}: {response.text}")
            return response
        is_stream = "event-stream" in response.headers.get("content-type", "")
        given = ModelResponse(response.content.decode(errors="replace"), is_stream)
        kept = call.finish(given)
        return response if kept is given else self._response_of(kept, response.request)

    def _response_of(self, stored: ModelResponse, request: Any) -> Any:
        """Build an HTTP response from a stored one."""
        media_type = "text/event-stream" if stored.is_stream else "application/json"
        return self._response(request, 200, content=stored.text.encode(), headers={"content-type": media_type})

    def _response(self, request: Any, status: int, **content: Any) -> Any:
        """Build an HTTP response that no server has sent."""
        response = self._httpx.Response(status, request=request, **content)
        response.elapsed = datetime.timedelta()
        return response


@contextlib.contextmanager
def _noting_failure(call: CapturedCall) -> Iterator[None]:
    """Log a call that ends with an exception, such as a timeout."""
    try:
        yield
    except BaseException as error:
        call.fail(describe_exception(error))
        raise


def _installed(name: str) -> ModuleType | None:
    """Import a module, or return None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def _in_this_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that, on any thread, its calls count for the case that is running here."""
    scope = SCOPE.get()

    def scoped(*args: Any, **kwargs: Any) -> Any:
        token = SCOPE.set(scope)
        try:
            return function(*args, **kwargs)
        finally:
            SCOPE.reset(token)

    return scoped


def _submitting_in_scope(submit: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `ThreadPoolExecutor.submit`, which does not pass context variables on."""
    return lambda pool, function, /, *args, **kwargs: submit(pool, _in_this_scope(function), *args, **kwargs)


def _starting_in_scope(start: Callable[[threading.Thread], None]) -> Callable[[threading.Thread], None]:
    """Wrap `Thread.start`, which does not pass context variables on."""

    def starting(thread: threading.Thread) -> None:
        if SCOPE.get():
            vars(thread)["run"] = _in_this_scope(thread.run)
        start(thread)

    return starting
