"""Classify HTTP failures, to decide whether a call is retried."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from ...core.errors import CallError, Fault
from ...core.model.messages import Reply
from ...core.text import shorten

# Each is matched at the start of an error's own message or code, since the rest of a body may echo the prompt.
_BAD_KEY = re.compile(r"(?i)API_KEY_INVALID$|API key (not valid|expired)|Incorrect API key provided")
_NO_QUOTA = re.compile(
    r"(?i)(insufficient_quota|billing_hard_limit_reached|enforced_spend_limit_reached)$"
    r"|You exceeded your current quota|Your credit balance is too low"
    r"|You have reached your specified .{0,20}usage limit"
)
_TOO_LARGE = re.compile("Request too large")  # OpenAI's 429 for one request that is over a whole minute's tokens
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_DAILY_QUOTA = re.compile(r'"quotaId":\s*"\w*PerDay')
_UNAVAILABLE = (502, 503, 504, 529)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")


def status_error(status: int, body: str, headers: Mapping[str, str]) -> CallError:
    """Return the CallError for an HTTP status, with the fault that decides whether to retry."""
    if status == 407:  # without the body, where a proxy may repeat what it was sent
        fix = "Put the user and password in its address, as in HTTPS_PROXY=http://user:password@host:port."
        return CallError(f"the proxy refused the call (HTTP 407). {fix}", Fault.FATAL)
    message = f"HTTP {status}: {shorten(body, 400) or '(no body)'}"
    wait = _retry_after({name.lower(): value for name, value in headers.items()})
    if wait is None and (delay := _RETRY_DELAY.search(body)):
        wait = float(delay[1])
    statements = _statements(body)
    if status == 401 or (status == 400 and any(map(_BAD_KEY.match, statements))):
        return CallError(f"the key was rejected. {message}", Fault.FATAL)
    # Gemini's limit for a minute and OpenRouter's on calls in flight read like a used-up quota, but say when to retry.
    says_when = wait is not None or (status == 429 and "retry" in body.lower())
    is_about_quota = status == 402 or (status < 500 and any(map(_NO_QUOTA.match, statements)))
    if (is_about_quota and not says_when) or (status == 429 and _DAILY_QUOTA.search(body)):
        return CallError(f"the quota is used up. {message}", Fault.FATAL)
    if status in (402, 429) and not any(map(_TOO_LARGE.match, statements)):
        return CallError(message, Fault.THROTTLED, retry_after=wait)
    if status in _UNAVAILABLE:
        return CallError(message, Fault.UNAVAILABLE, retry_after=wait)
    if status >= 500 or status == 408:
        return CallError(message, Fault.TRANSIENT, retry_after=wait)
    error = CallError(message)
    error.is_not_found = status in (404, 410)
    return error


def says_something(error: object) -> bool:
    """Return whether an `error` field has any content.

    Some servers put an `error` with empty fields in every response.
    """
    if isinstance(error, Mapping):
        return any(error.values())
    return bool(error)


def reported_error(error: Any, partial: Reply | None = None) -> CallError:
    """Return the CallError for an `error` in a response with the status 200. Its `code` may be the real status."""
    body = json.dumps(error, ensure_ascii=False, default=str)
    code = str(error.get("code")) if isinstance(error, Mapping) else ""
    if re.fullmatch("[45][0-9][0-9]", code):
        failure = status_error(int(code), body, {})
    else:
        failure = CallError(shorten(body, 400))
    failure.partial = partial
    return failure.reworded(f"the provider reported an error in its response. {failure}")


def connection_error(error: BaseException, *, connected: bool) -> CallError:
    """Return the CallError for a failed connection. `error` is aiohttp's exception, or its cause."""
    if type(error).__name__ == "ClientHttpProxyError":
        return _refusal_by_proxy(error.status)  # type: ignore[attr-defined]
    detail = shorten(_USER_AND_PASSWORD.sub("", str(error)), 300) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        fix = (
            "If your company's own certificate authority signed it, set SSL_CERT_FILE to a PEM file with that "
            "authority's root certificate."
        )
        return CallError(f"the server's certificate is not trusted: {detail}. {fix}", Fault.FATAL)
    if connected:
        return CallError(f"the connection was dropped: {detail}", Fault.TRANSIENT)
    return CallError(f"cannot connect: {detail}. Check the address, and that the server is running.", Fault.UNREACHABLE)


def _refusal_by_proxy(status: int) -> CallError:
    """Return the CallError for a proxy that would not connect."""
    if status == 407:
        return status_error(status, "", {})
    problem = f"cannot connect: the proxy answered HTTP {status}. Check the address, HTTPS_PROXY and NO_PROXY."
    return CallError(problem, Fault.UNREACHABLE)


def _statements(body: str) -> list[str]:
    """Return the messages and codes in a JSON body, or else the body itself."""
    try:
        return list(_own_fields(json.loads(body)))
    except (ValueError, RecursionError):
        return [body.strip()]


def _own_fields(value: Any) -> Iterator[str]:
    """Yield the texts in the fields where providers describe an error."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _own_fields(item)
    elif isinstance(value, dict):
        for name in ("error", "message", "code", "type", "details", "reason", "error_code"):
            yield from _own_fields(value.get(name))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the headers ask us to wait, or None."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if name in headers:
            try:
                seconds = float(headers[name]) * scale
            except ValueError:
                seconds = _seconds_until(headers[name])
            if not math.isnan(seconds):
                return max(seconds, 0.0)
    return None


def _seconds_until(date: str) -> float:
    """Return the seconds until an HTTP date, or NaN if it is not a date."""
    from email.utils import mktime_tz, parsedate_tz

    parsed = parsedate_tz(date)
    return mktime_tz(parsed) - time.time() if parsed else math.nan
