"""Read how a reply ended from the provider's fields that a bot passes on in its response."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...core.model.endings import Ending, ending_of
from ...core.registry import as_list

_ERROR_NAME = re.compile(r"(?i)((run|stream|server|response|message)[._-]?)?(error|failed|exception|abort(ed)?)")
# The fields, besides the top level, in which OpenAI's, Gemini's, Anthropic's and Bedrock's formats report an ending.
_PLACES = ("choices", "candidates", "delta", "messageStop")
_FINISH_FIELDS = ("finish_reason", "finishReason", "native_finish_reason", "stop_reason", "stopReason", "done_reason")
_TELLING_FIRST = (Ending.FILTERED, Ending.BROKEN, Ending.CUT_OFF, Ending.WHOLE, Ending.UNKNOWN)


def is_error(name: str | None, data: Any) -> bool:
    """Return whether this event of a stream reports an error."""
    fields = data if isinstance(data, dict) else {}
    if any(_ERROR_NAME.fullmatch(str(one)) for one in (name, fields.get("type"), fields.get("event"))):
        return True
    return any(part.get("error") for part in parts_of(data))


def has_failed_status(data: Any) -> bool:
    """Return whether the data's `status` is a failure.

    Ask only of a stream's last event. In another, it may be a tool that failed.
    """
    return isinstance(data, dict) and bool(_ERROR_NAME.fullmatch(str(data.get("status"))))


def finish_reason_in(events: Iterable[Any]) -> str | None:
    """Return the most serious finish reason in the events.

    An unknown reason counts last, since vLLM's `stop_reason` is the text that it stopped at.
    """
    reasons = (reason for data in events for reason in _finish_reasons(data))
    by_ending = {ending_of(reason): reason for reason in reasons if reason and isinstance(reason, str)}
    return next((by_ending[ending] for ending in _TELLING_FIRST if ending in by_ending), None)


def parts_of(data: Any) -> list[dict[str, Any]]:
    """Return the data itself, and the mappings within it that can report an ending."""
    if not isinstance(data, dict):
        return []
    nested = [part for name in _PLACES for part in as_list(data.get(name) or [])]
    return [data, *(part for part in nested if isinstance(part, dict))]


def _finish_reasons(data: Any) -> Iterator[object]:
    """Yield each value that stands where some provider puts a finish reason."""
    for part in parts_of(data):
        yield from map(part.get, _FINISH_FIELDS)
        for response in (part, part.get("response")):  # OpenAI's Responses API, whole or as a stream
            if isinstance(response, dict) and isinstance(details := response.get("incomplete_details"), dict):
                yield details.get("reason")
        if isinstance(feedback := part.get("promptFeedback"), dict):
            yield feedback.get("blockReason")
