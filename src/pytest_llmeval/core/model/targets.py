"""Define the interface between the dispatcher and the targets."""

from __future__ import annotations

import abc
import contextvars
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..concurrency.threads import Threads
from ..secrets import Secrets
from .messages import Reply, Request


@dataclass(frozen=True, eq=False, slots=True)
class TargetSpec:
    """A target as the user described it. `${NAME}` is not expanded yet."""

    name: str
    type: str
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    folder: Path | None = field(default=None, repr=False)  # where its relative paths and modules are
    arguments: Sequence[str] = field(default=(), repr=False)  # the arguments that name it to the `llmeval` command

    @property
    def compare_only(self) -> bool:
        """Return whether the target's replies are recorded but never judged."""
        return bool(self.settings.get("compare_only"))


@dataclass(frozen=True, slots=True)
class TargetSetup:
    """The settings and resources that a target is built from."""

    name: str
    settings: Mapping[str, Any]  # expanded, with the mode's overlay applied
    folder: Path
    timeout: float
    secrets: Secrets  # add any credential found elsewhere than in the settings
    threads: Threads  # for blocking work
    notify: Callable[[str], None]  # shows a warning once, in the summary and the reports
    arguments: Sequence[str] = ()  # the arguments that name this target to the `llmeval` command, for messages


class Target(abc.ABC):
    """Turns a request into a reply, once. Retries, limits, the cache and the clock are handled by the dispatcher."""

    # Any of "system", "history", "images", "attachments", "tools", "press" and "params". A request that needs something
    # else is an ERROR.
    accepts: frozenset[str] = frozenset()
    replays_history = False  # the bot keeps its own chat, so it cannot be given replies that it did not write
    concurrency: int | None = None  # the default number of calls at a time; None means --llm-concurrency
    can_be_cancelled = True  # if not, a call that timed out still runs, and is not made again

    async def open(self) -> None:  # noqa: B027
        """Prepare for the first call, outside its timeout. An exception here stops the target."""

    @abc.abstractmethod
    async def send(self, request: Request) -> Reply:
        """Make one call and return its reply. Raise CallError if there is no answer."""

    def how_to_accept(self, need: str) -> str:
        """Return the fix to suggest when a request needs something that `accepts` lacks."""
        return "Remove it from the case, or skip the case for this target."

    def vars_read(self, request: Request) -> Mapping[str, Any]:
        """Return the `vars` that can change the reply, for the cache key. See also `TargetType.vars_named`."""
        return request.vars

    async def close(self) -> None:  # noqa: B027
        """Release what the target holds, at the end of the run."""


@dataclass(frozen=True, slots=True)
class TargetType:
    """A type of target, which `type:` may name under `targets:`."""

    name: str
    build: Callable[[TargetSetup], Target]
    settings: Mapping[str, Any] = field(default_factory=dict)  # setting name -> JSON Schema
    required: tuple[str, ...] = ()
    shorthand: str | None = None  # `--llm-model TYPE:VALUE` puts VALUE in this setting
    # Its settings decide its replies. Otherwise they are cached only under a declared `version`.
    stable: bool = False
    # Returns what else its replies depend on, such as an address in the environment. It is part of the cache key.
    identity: Callable[[Mapping[str, Any]], object] | None = None
    priced: Callable[[Mapping[str, Any]], bool] | None = None  # will its cost be known?
    # Returns the `vars` that can change its reply, so that a cached reply can be found without opening the target.
    vars_named: Callable[[Mapping[str, Any]], Collection[str]] | None = None
    preload: Callable[[str, Path], object] | None = None  # imports or downloads what this `model` and folder need
    # Picks the type that makes its calls, given the settings and whether there are tools. It does not affect the cache
    # key.
    client_for: Callable[[Mapping[str, Any], bool], TargetType] | None = None
    warning: Callable[[str], str | None] | None = None  # returns a warning about this `model`, if there is one
    own_modes: bool = False  # it interprets `modes:` itself, instead of as overlays of settings
    own_timeout: bool = False  # it reports its own timeouts, so the client's is only a backstop
    stateful: bool = False  # `concurrency` counts whole conversations
    free: bool = False  # it makes no call: no budget, no cache, no latency
    cached_as: str | None = None  # it sends what the type of this name would, so the two share cached replies
    cheap_to_open: bool = False  # opening it starts no model or browser, so a dry run opens it to find a missing key
    runs_locally: bool = False  # its calls cost nothing
    runs_user_code: bool = False  # --llm-capture looks for model calls inside it


# Under --llm-capture, the bodies that the running call has sent.
SENT: contextvars.ContextVar[list[object] | None] = contextvars.ContextVar("llmeval_sent", default=None)


def note_sent(body: object) -> None:
    """Keep the body of a request for the report, if calls are being logged."""
    if (sent := SENT.get()) is not None:
        sent.append(body)


class Caller(Protocol):
    """The interface through which other packages make calls. The dispatcher implements it."""

    async def ask(self, target: TargetSpec, request: Request) -> Reply:
        """Return a usable reply, or raise CallError."""

    def notify(self, warning: str) -> None:
        """Show a warning once, in the summary and the reports."""
