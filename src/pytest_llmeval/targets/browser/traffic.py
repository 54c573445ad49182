"""Follow a page's requests: which carry the prompt, which are still open, and which have failed."""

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
class _PageRequest:
    """One request of the page, and what has come of it."""

    has_prompt: bool
    is_sending: bool  # a POST or a PUT
    status: int | None = None
    answered_at: float = math.inf  # by the browser's clock, in milliseconds
    is_stream: bool = False  # its response has begun, and has no set length
    is_events: bool = False
    is_open: bool = True
    failure: str | None = None


def letters(text: str) -> str:
    """Return a text's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", text).casefold()


def _fault_of(status: int) -> Fault:
    """Classify an HTTP error status for retrying."""
    if status == 429:
        return Fault.THROTTLED
    return Fault.TRANSIENT if status >= 500 else Fault.PERMANENT


class Traffic:
    """The HTTP requests of one page, followed from the outside."""

    def __init__(self, page: Page) -> None:
        self._open: dict[Request, _PageRequest] = {}
        self._turn: list[_PageRequest] = []
        self._prompt = ""
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)

    def forget(self) -> None:
        """Forget every request, for the next chat."""
        self._open.clear()
        self.begin()

    def begin(self, prompt: str = "") -> None:
        """Start a new step. Requests that hold the start of `prompt` count as carrying it."""
        self._turn = []
        self._prompt = letters(prompt.strip().partition("\n")[0])[:40]

    @property
    def _carriers(self) -> list[_PageRequest]:
        """Return this step's requests that carry the prompt."""
        return [sent for sent in self._turn if sent.has_prompt]

    @property
    def has_prompt(self) -> bool:
        """Tell whether a request has carried the prompt."""
        return bool(self._carriers)

    @property
    def is_idle(self) -> bool:
        """Tell whether no request is open."""
        return not self._open

    @property
    def is_loading(self) -> bool:
        """Tell whether a request of this step still waits for its response."""
        return any(sent.is_open and sent.status is None for sent in self._turn)

    @property
    def is_unanswered(self) -> bool:
        """Tell whether the prompt is on its way, and no response could have brought the reply yet."""
        requests = (*self._turn, *self._open.values())
        return self.has_prompt and all(sent.status is None for sent in requests)

    @property
    def first_answered_at(self) -> float:
        """Return when this step's first response began, by the browser's clock."""
        return min((sent.answered_at for sent in self._turn), default=math.inf)

    @property
    def is_answering(self) -> bool:
        """Tell whether the response to the prompt is awaited or still arriving."""
        return any(one.is_open and (one.status is None or one.is_stream) for one in self._carriers)

    @property
    def is_answered(self) -> bool:
        """Tell whether every request that carried the prompt has ended."""
        return self.has_prompt and not any(sent.is_open for sent in self._carriers)

    @property
    def has_only_the_prompt(self) -> bool:
        """Tell whether this step's only requests carried the prompt, and have ended."""
        return self.is_idle and self._carriers == self._turn

    @property
    def streams(self) -> list[int]:
        """Return a number for each response of this step that is still arriving."""
        return [number for number, sent in enumerate(self._turn) if sent.is_open and sent.is_stream]

    def failure(self, shown: str, login_command: str) -> CallError | None:
        """Return an error if the reply's stream broke off, or every request with the prompt was refused.

        Another request may carry the prompt too, for a title or a log, so one refusal among them says nothing.
        `shown` is a sentence about the error that the page shows.
        """
        for sent in self._turn:
            was_cut = sent.failure and sent.is_stream and (sent.has_prompt or sent.is_events)
            if was_cut:
                return CallError(f"the reply's stream broke off ({sent.failure}).{shown}", Fault.TRANSIENT)
        refused = [one for one in self._carriers if one.failure or (one.status or 0) >= 400]
        if not refused or len(refused) < len(self._carriers):
            return None
        status = refused[0].status
        if status is None or status < 400:
            return CallError(f"the page could not send the prompt ({refused[0].failure}).{shown}", Fault.TRANSIENT)
        hint = f" If the login has expired, run: {login_command}" if status in (401, 403) else ""
        return CallError(f"the page's request for the reply got HTTP {status}.{shown}{hint}", _fault_of(status))

    @property
    def is_uploading(self) -> bool:
        """Tell whether a request of this step is still sending data."""
        return any(one.is_sending and one.is_open and one.status is None for one in self._turn)

    def upload_failure(self) -> CallError | None:
        """Return an error if the server refused all that this step sent."""
        sent = [one for one in self._turn if one.is_sending and one.status is not None]
        if not sent or any((one.status or 0) < 400 for one in sent):
            return None
        return CallError(f"the page's upload got HTTP {sent[0].status}.", _fault_of(sent[0].status or 0))

    def _on_request(self, request: Request) -> None:
        """Start to follow a request, and note whether it carries the prompt."""
        if request.resource_type in ("fetch", "xhr", "eventsource", "document"):
            body = request.url.partition("?")[2] + (request.post_data_buffer or b"").decode(errors="replace")
            unescaped = re.sub(r"\\u([0-9a-fA-F]{4})|\\.", lambda match: chr(int(match[1] or "20", 16)), body)
            has_prompt = bool(self._prompt) and any(self._prompt in letters(s) for s in (unescaped, unquote_plus(body)))
            self._open[request] = _PageRequest(has_prompt, request.method in ("POST", "PUT"))
            self._turn.append(self._open[request])

    def _on_response(self, response: Response) -> None:
        """Note a response's status, its time, and whether it is a stream."""
        if sent := self._open.get(response.request):
            kind = response.headers.get("content-type", "")
            timing = response.request.timing
            sent.status = response.status
            sent.answered_at = timing["startTime"] + timing["responseStart"]
            sent.is_events = "event-stream" in kind or "ndjson" in kind
            sent.is_stream = response.status == 200 and "content-length" not in response.headers

    def _on_end(self, request: Request) -> None:
        """Note that a request has finished or failed."""
        if sent := self._open.pop(request, None):
            sent.is_open = False
            # A page aborts a stream once it has read the last event.
            is_done = request.failure == "net::ERR_ABORTED" and sent.status is not None
            sent.failure = None if is_done else request.failure
