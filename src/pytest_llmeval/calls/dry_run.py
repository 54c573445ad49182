"""Handle the calls of a dry run: read the cache, and record every other request instead of sending it."""

from __future__ import annotations

import contextvars
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import NOTHING_TO_REPLAY, CallError, Fault
from ..core.model.call_counts import BYTES_PER_TOKEN, IMAGE_TOKENS, REPLY_TOKENS
from ..core.model.messages import Reply, Request
from ..core.model.records import Usage
from ..core.model.targets import TargetSpec, TargetType
from ..targets.embeddings import EMBEDDERS
from ..targets.litellm.prices import cost_of
from . import replies, target_settings
from .client import TargetClient, fitted
from .dispatcher import Dispatcher

_UNKNOWN = "<a reply that is not known yet>"
STAND_IN = f"Classification Prompt: {_UNKNOWN}"  # an i3 experiment goes on only after these words
_TOKENS_AROUND_A_MESSAGE = 8


@dataclass(frozen=True, slots=True)
class Noted:
    """One request of a dry run."""

    name: str  # the name of its target, with the role if that is a judge or a simulated user
    least: Usage
    most: Usage
    is_from_check: bool
    is_served: bool  # the cache answers it
    is_stored: bool  # whether or not this run reads the cache


NOTED = contextvars.ContextVar[list[Noted | CallError]]("the requests of the case that the dry run is on")
IN_CHECK = contextvars.ContextVar("a check is asking", default=False)


class DryRunDispatcher(Dispatcher):
    """A dispatcher that makes no call and stores nothing."""

    async def prepare(self, target: TargetSpec, role: str = "the judge") -> None:
        """Do nothing. A judge with no key is found when its first request is noted."""

    async def _ask(self, client: TargetClient, request: Request) -> Reply:
        """Note the request, and return the stored reply or a placeholder."""
        try:
            reply = await self._note(client, request)
        except CallError as error:
            NOTED.get().append(error.reworded(f"{client.spec.name}: {error}"))
            raise
        if reply:
            return reply
        if _embeds(client.kind):
            return Reply("[1]")
        if IN_CHECK.get():  # otherwise the judge would be asked again, because the placeholder is not a verdict
            raise CallError("no verdict is known yet.", Fault.FATAL)
        return Reply(STAND_IN, tool_calls=())

    async def _note(self, client: TargetClient, request: Request) -> Reply | None:
        """Add the request to the forecast, and return its reply if that needs no call."""
        if client.kind.free:
            return await client.ask(request)
        address = await self._address(client, request)
        knows_tools = client.kind.stable or bool(request.tools)
        stored = self._cache.load(address, knows_tools=knows_tools, may_move=False) if address else None
        is_stored = bool(stored and not replies.broke_off(stored))
        is_served = is_stored and self._options.cache in ("reuse", "replay")
        if address and self._options.cache == "replay" and not is_served:
            raise CallError(f"{NOTHING_TO_REPLAY}. Record one with --llm-cache reuse.")
        if not is_served and client.kind.cheap_to_open:
            try:
                fitted(request, await client.target(request.mode, request))
            except CallError as error:  # the key may come later, so the call still counts
                NOTED.get().append(error.reworded(f"{client.spec.name}: {error}"))
        NOTED.get().append(Noted(_name(client), *_usage(client, request), IN_CHECK.get(), is_served, is_stored))
        return stored if is_served else None


def _embeds(kind: TargetType) -> bool:
    """Return whether this type of target is an embedding model."""
    return kind in EMBEDDERS.values()


def _name(client: TargetClient) -> str:
    """Return the name under which the forecast lists this target's calls."""
    if _embeds(client.kind):
        return f"embeddings {client.spec.name}"
    return f"judge {client.spec.name}" if IN_CHECK.get() else client.spec.name


def _usage(client: TargetClient, request: Request) -> tuple[Usage, Usage]:
    """Estimate the least and the most that one call would use."""
    settings = target_settings.for_mode(client.spec, client.kind, request.mode)
    messages = (*request.history, request.message, *request.steps)
    tools = json.dumps(list(request.tools), default=str) if request.tools else ""
    text = "".join([request.system or "", tools, *(message.text for message in messages)])
    size = len(text.replace(STAND_IN, "").encode(errors="replace"))
    images = sum(len(message.images) for message in messages)
    attached = sum(len(file.data) for message in messages for file in message.attachments)  # any part may be text
    unknown_replies = text.count(_UNKNOWN)

    fewest_read = size // max(BYTES_PER_TOKEN) + images * min(IMAGE_TOKENS) + unknown_replies * min(REPLY_TOKENS)
    most_read = (
        (size + attached) // min(BYTES_PER_TOKEN) + images * max(IMAGE_TOKENS) + unknown_replies * max(REPLY_TOKENS)
    )
    most_read += _TOKENS_AROUND_A_MESSAGE * (len(messages) + 1)
    most_written = 0 if _embeds(client.kind) else _reply_limit(settings, request)
    fewest_written = min(*REPLY_TOKENS, most_written)

    def usage(read: int, written: int) -> Usage:
        return Usage(1, input_tokens=read, output_tokens=written, cost=_cost(client.kind, settings, read, written))

    return usage(fewest_read, fewest_written), usage(most_read, most_written)


def _reply_limit(settings: Mapping[str, Any], request: Request) -> int:
    """Return the most tokens that the reply may have."""
    params = {**settings.get("params", {}), **request.params}
    limits = (request.max_tokens, params.get("max_completion_tokens"), params.get("max_tokens"))
    return next((limit for limit in limits if isinstance(limit, int)), max(REPLY_TOKENS))


def _cost(kind: TargetType, settings: Mapping[str, Any], read: int, written: int) -> float | None:
    """Return the price of this many tokens in US dollars, or None if it is unknown."""
    if "price" in settings:
        return replies.finished(Reply("", input_tokens=read, output_tokens=written), settings, None).cost
    if kind.runs_locally:
        return 0.0
    if kind.priced and "model" in settings:
        return cost_of(settings["model"], {"usage": {"prompt_tokens": read, "completion_tokens": written}})
    return None
