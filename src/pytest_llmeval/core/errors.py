"""Define the errors: the input is unusable, nothing could be measured, or a reply cannot be judged."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .model.messages import Reply, Request

# The name on PyPI belongs to another project, so the install command uses a path.
_INSTALL = 'pip install "path/to/pytest-llmeval[{extra}]"'
BUDGET_USED_UP, NOTHING_TO_REPLAY = "the budget is used up", "no stored reply to replay"


class SetupError(Exception):
    """A suite, a setting or an argument cannot be used. The message names the place and the fix."""


class NotASuite(SetupError):
    """The file is clearly not a suite. Discovery skips it, but naming it on the command line is an error."""


class MissingKey(SetupError):
    """A target needs a variable that the environment does not have."""


class NeedsReview(AssertionError):
    """A check cannot tell whether the reply is right. It is raised, so that `not` cannot turn it into a pass."""

    def __init__(self, reason: str, score: float | None = None, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.reason, self.score, self.data = reason, score, data


class Fault(enum.Enum):
    """The kind of a call's failure, which decides whether the call is retried."""

    PERMANENT = enum.auto()  # this request will fail again
    TRANSIENT = enum.auto()  # worth a retry
    THROTTLED = enum.auto()  # retry, with fewer calls in flight
    TIMEOUT = enum.auto()
    UNREACHABLE = enum.auto()  # retry, then stop calling the target
    FATAL = enum.auto()  # stop calling the target now
    UNAVAILABLE = enum.auto()  # the target says that it is down or overloaded: wait for it


class GivenReply(NamedTuple):
    """The text that a target has returned for a request."""

    request: Request
    text: str


class CallError(Exception):
    """A call gave no result, because of an outage, a timeout, or an unusable reply or verdict.

    It is always an ERROR.
    """

    def __init__(
        self,
        message: str,
        fault: Fault = Fault.PERMANENT,
        *,
        retry_after: float | None = None,
        partial: Reply | None = None,
        screenshot: bytes | None = None,
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        self.partial = partial
        self.screenshot = screenshot
        self.is_not_found = False  # there is no such model or address, which says nothing about the request
        self.withdraws: GivenReply | None = None  # an earlier reply that has turned out to be incomplete

    def reworded(self, message: str) -> CallError:
        error = CallError(
            message, self.fault, retry_after=self.retry_after, partial=self.partial, screenshot=self.screenshot
        )
        error.is_not_found, error.withdraws = self.is_not_found, self.withdraws
        return error


def has_run_out(message: str) -> bool:
    """Tell whether an error's message says that a call was not made, for lack of budget or of a stored reply."""
    return BUDGET_USED_UP in message or NOTHING_TO_REPLAY in message


def missing_extra(extra: str, needed_for: str) -> str:
    install = _INSTALL.format(extra=extra)
    return f"{needed_for} needs the extra `{extra}`. Install it from your clone or git URL: {install}"


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
