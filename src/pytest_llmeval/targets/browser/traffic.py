"""A page's requests: which carry the prompt, which are still open, and which have failed."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from ...core.errors import CallError, Fault

if TYPE_CHECKING:
    from playwright.async_api import Page, Request, Response


@dataclass(slots=True)
class _Exchange:
    """One request of the page, and what has come of it."""

    has_prompt: bool
    status: int | None = None
    answered_at: float = math.inf  # by the browser's clock, in milliseconds
    is_stream: bool = False  # its response has begun, and has no set length
    is_events: bool = False
    is_open: bool = True
    failure: str | None = None


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _fault_of(status: int) -> Fault:
    if status == 429:
        return Fault.THROTTLED
    return Fault.TRANSIENT if status >= 500 else Fault.PERMANENT


class Traffic:
    """The HTTP requests of one page, followed from the outside."""

    def __init__(self, page: Page) -> None:
        self._open: dict[Request, _Exchange] = {}
        self._turn: list[_Exchange] = []
        self._prompt = ""
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)

    def forget(self) -> None:
        self._open.clear()
        self.begin()

    def begin(self, prompt: str = "") -> None:
        """From here on, requests belong to a new step."""
        self._turn = []
        self._prompt = letters(prompt.strip().partition("\n")[0])[:40]

    @property
    def _carriers(self) -> list[_Exchange]:
        return [exchange for exchange in self._turn if exchange.has_prompt]

    @property
    def has_prompt(self) -> bool:
        return bool(self._carriers)

    @property
    def is_idle(self) -> bool:
        return not self._open

    @property
    def is_loading(self) -> bool:
        return any(exchange.is_open and exchange.status is None for exchange in self._turn)

    @property
    def is_unanswered(self) -> bool:
        """The prompt is on its way, and nothing else could bring the reply."""
        exchanges = (*self._turn, *self._open.values())
        return self.has_prompt and all(exchange.status is None for exchange in exchanges)

    @property
    def first_answered_at(self) -> float:
        return min((exchange.answered_at for exchange in self._turn), default=math.inf)

    @property
    def is_answering(self) -> bool:
        return any(one.is_open and (one.status is None or one.is_stream) for one in self._carriers)

    @property
    def is_answered(self) -> bool:
        return self.has_prompt and not any(exchange.is_open for exchange in self._carriers)

    @property
    def has_only_the_prompt(self) -> bool:
        """No other request is open, or has been made in this step."""
        return self.is_idle and self._carriers == self._turn

    @property
    def streams(self) -> list[int]:
        """A number for each response of this step that is still arriving."""
        return [number for number, exchange in enumerate(self._turn) if exchange.is_open and exchange.is_stream]

    def failure(self) -> CallError | None:
        """Another request may carry the prompt too, for a title or a log, so one refusal among them says nothing."""
        for exchange in self._turn:
            was_cut = exchange.failure and exchange.is_stream and (exchange.has_prompt or exchange.is_events)
            if was_cut:
                return CallError(f"the reply's stream broke off ({exchange.failure}).", Fault.TRANSIENT)
        refused = [one for one in self._carriers if one.failure or (one.status or 0) >= 400]
        if not refused or len(refused) < len(self._carriers):
            return None
        status = refused[0].status
        if status is None or status < 400:
            return CallError(f"the page could not send the prompt ({refused[0].failure}).", Fault.TRANSIENT)
        cure = " If the login has run out, run `llmeval login` again." if status in (401, 403) else ""
        return CallError(f"the page's request for the reply got HTTP {status}.{cure}", _fault_of(status))

    def _on_request(self, request: Request) -> None:
        if request.resource_type in ("fetch", "xhr", "eventsource", "document"):
            sent = request.url.partition("?")[2] + (request.post_data_buffer or b"").decode(errors="replace")
            unescaped = re.sub(r"\\u([0-9a-fA-F]{4})|\\.", lambda match: chr(int(match[1] or "20", 16)), sent)
            has_prompt = bool(self._prompt) and any(self._prompt in letters(s) for s in (unescaped, unquote_plus(sent)))
            self._open[request] = _Exchange(has_prompt)
            self._turn.append(self._open[request])

    def _on_response(self, response: Response) -> None:
        if exchange := self._open.get(response.request):
            kind = response.headers.get("content-type", "")
            timing = response.request.timing
            exchange.status = response.status
            exchange.answered_at = timing["startTime"] + timing["responseStart"]
            exchange.is_events = "event-stream" in kind or "ndjson" in kind
            exchange.is_stream = response.status == 200 and "content-length" not in response.headers

    def _on_end(self, request: Request) -> None:
        if exchange := self._open.pop(request, None):
            exchange.is_open = False
            # A page aborts a stream once it has read the last event.
            is_done = request.failure == "net::ERR_ABORTED" and exchange.status is not None
            exchange.failure = None if is_done else request.failure
