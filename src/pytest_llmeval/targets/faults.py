"""What an HTTP failure means for the next call."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping

from ..core.errors import CallError, Fault
from ..core.text import shorten

_QUOTA = re.compile(r"(?i)insufficient_quota|exceeded your current quota, please check your plan|credit balance")


def status_error(status: int, body: str, headers: Mapping[str, str]) -> CallError:
    message = f"HTTP {status}: {shorten(body, 400) or '(no body)'}"
    wait = _retry_after({name.lower(): value for name, value in headers.items()})
    if status == 401:
        return CallError(f"the key was rejected. {message}", Fault.FATAL)
    # Gemini words its per-minute limit like an exhausted quota, but also says when to retry.
    if status == 402 or (_QUOTA.search(body) and "retry" not in body.lower()):
        return CallError(f"the quota is used up. {message}", Fault.FATAL)
    if status == 429:
        return CallError(message, Fault.THROTTLED, retry_after=wait)
    if status >= 500 or status == 408:
        return CallError(message, Fault.TRANSIENT, retry_after=wait)
    return CallError(message)


def connection_error(error: BaseException, *, connected: bool) -> CallError:
    detail = shorten(str(error), 300) or type(error).__name__
    if connected:
        return CallError(f"the connection was dropped: {detail}", Fault.TRANSIENT)
    return CallError(f"cannot connect: {detail}. Check the address, and that the server runs.", Fault.UNREACHABLE)


def _retry_after(headers: Mapping[str, str]) -> float | None:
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
    from email.utils import mktime_tz, parsedate_tz

    parsed = parsedate_tz(date)
    return mktime_tz(parsed) - time.time() if parsed else math.nan
