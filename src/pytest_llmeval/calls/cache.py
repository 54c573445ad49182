"""Replies on disk, one small file each, so that they can be committed and merged."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.files import ignore_in_git, write_atomically
from ..core.messages import NOT_REPORTED, Image, Message, Reply, Request, ToolCall
from ..core.secrets import Secrets
from ..core.text import digest

FORMAT = 1
DEFAULT_FOLDER = ".llmeval-cache"


@dataclasses.dataclass(frozen=True, slots=True)
class Address:
    """Where a request's reply is stored, and what it must have been asked with."""

    key: str
    # Variables that are named like a key, and may yet choose the reply. One that is not set, as in CI, is no hindrance.
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    first_key: str | None = None  # where version 1.0 stored it, if elsewhere: it left more headers out of the key

    def digests(self) -> dict[str, str]:
        return {name: digest([self.key, value], 8) for name, value in self.variables.items()}


def cache_key(identity: object, request: Request, values: Mapping[str, Any]) -> str:
    sent = {
        "target": identity,
        "system": request.system,
        "history": [_message_in_key(message) for message in request.history],
        "context": request.context,
        "message": _parts_in_key(request.parts),
        "steps": [_message_in_key(message) for message in request.steps],
        "tools": request.tools,
        "mode": request.mode,
        "max_tokens": request.max_tokens,
        "params": request.params,
        "vars": values,
        "draw": request.sample_key,
    }
    # Unused fields are left out, so a field added later does not orphan stored replies.
    return digest({name: value for name, value in sent.items() if value}, 40)


def _message_in_key(message: Message) -> list[object]:
    """Without call ids: a provider makes up new ones each time, and they carry no meaning."""
    calls = [[call.name, call.arguments] for call in message.tool_calls]
    return [message.role, _parts_in_key(message.parts), *calls]


def _parts_in_key(parts: tuple[str | Image, ...]) -> list[object]:
    return [part if isinstance(part, str) else {"image": hashlib.sha256(part.data).hexdigest()} for part in parts]


class Cache:
    """The folder of stored replies."""

    def __init__(self, folder: Path, secrets: Secrets, *, hidden_from_git: bool) -> None:
        self._folder = folder
        self._secrets = secrets
        self._needs_gitignore = hidden_from_git

    def load(self, address: Address, *, knows_tools: bool, may_move: bool) -> Reply | None:
        """A damaged entry is a miss, and so is one that holds a secret which this run does not know.

        `knows_tools` says how to read an entry that lists no tool call and does not say whether any were reported.
        With `may_move`, an entry of version 1.0 moves to its new address, and from then on answers for that alone.
        """
        try:
            entry = self._entry(address.key) or self._first_entry(address)
            if entry is None:
                return None
            asked_with = entry.get("variables", {})
            if any(asked_with.get(name, value) != value for name, value in address.digests().items()):
                return None
            stored = self._secrets.unseal(entry["reply"]) if entry["masked"] else dict(entry["reply"])
            reply = _reply_from(stored, knows_tools)
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        if may_move and _is_first_version(entry) and (address.first_key or address.variables):
            with contextlib.suppress(OSError):
                self.store(address, reply)
        return reply

    def store(self, address: Address, reply: Reply) -> None:
        plain = _as_stored(reply)
        stored = self._secrets.seal(plain)
        if stored is not plain and self._secrets.found_in(stored):  # cut or re-cased, which could not be restored
            self.forget(address)
            return
        key = address.key
        entry = {"format": FORMAT, "checksum": digest([key, stored], 16), "masked": stored != plain, "reply": stored}
        if address.variables:
            entry["variables"] = address.digests()
        if self._needs_gitignore:
            ignore_in_git(self._folder)
            self._needs_gitignore = False
        write_atomically(self._path(key), json.dumps(entry).encode() + b"\n")
        self._forget_first_entry(address)

    def forget(self, address: Address) -> None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            self._path(address.key).unlink()
        self._forget_first_entry(address)

    def _entry(self, key: str) -> dict[str, Any] | None:
        try:
            entry: dict[str, Any] = json.loads(self._path(key).read_bytes())
            is_whole = entry["format"] == FORMAT and entry["checksum"] == digest([key, entry["reply"]], 16)
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return entry if is_whole else None

    def _first_entry(self, address: Address) -> dict[str, Any] | None:
        """A later entry under that key is the reply to a request without those headers."""
        entry = self._entry(address.first_key) if address.first_key else None
        return entry if entry and _is_first_version(entry) else None

    def _forget_first_entry(self, address: Address) -> None:
        if address.first_key and self._first_entry(address):
            self._path(address.first_key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key[:2]}/{key[2:]}.json"


def _is_first_version(entry: Mapping[str, Any]) -> bool:
    return "reports_tools" not in entry["reply"]


def _as_stored(reply: Reply) -> dict[str, Any]:
    stored = {field.name: getattr(reply, field.name) for field in dataclasses.fields(Reply)}
    del stored["cached"], stored["steps"]
    for name in ("context", "sources"):
        if stored[name] is not None:
            stored[name] = list(stored[name])
    stored["tool_calls"] = [dataclasses.asdict(call) for call in reply.tool_calls]
    stored["reports_tools"] = reply.reports_tools
    if reply.steps:
        stored["steps"] = [_step_as_stored(step) for step in reply.steps]
    return stored


def _step_as_stored(step: Message) -> dict[str, Any]:
    calls = [dataclasses.asdict(call) for call in step.tool_calls]
    return {"role": step.role, "text": step.text, "tool_calls": calls, "call_id": step.call_id}


def _reply_from(stored: dict[str, Any], knows_tools: bool) -> Reply:
    calls = _calls_from(stored.pop("tool_calls"))
    if not stored.pop("reports_tools", knows_tools) and not calls:
        calls = NOT_REPORTED
    steps = tuple(
        Message(step["role"], (step["text"],), _calls_from(step["tool_calls"]), step["call_id"])
        for step in stored.pop("steps", ())
    )
    for name in ("context", "sources"):
        if stored[name] is not None:
            stored[name] = tuple(stored[name])
    return Reply(**stored, tool_calls=calls, steps=steps, cached=True)


def _calls_from(stored: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    return tuple(ToolCall(**call) for call in stored)
