"""Replies on disk, one small file each, so that they can be committed and merged."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.files import ignore_in_git, write_atomically
from ..core.messages import Image, Reply, Request, ToolCall
from ..core.secrets import Secrets, map_strings
from ..core.text import digest

FORMAT = 1
DEFAULT_FOLDER = ".llmeval-cache"


def cache_key(identity: object, request: Request, values: Mapping[str, Any]) -> str:
    def plain(parts: tuple[str | Image, ...]) -> list[object]:
        return [p if isinstance(p, str) else {"image": hashlib.sha256(p.data).hexdigest()} for p in parts]

    sent = {
        "target": identity,
        "system": request.system,
        "history": [[message.role, plain(message.parts)] for message in request.history],
        "context": request.context,
        "message": plain(request.parts),
        "tools": request.tools,
        "mode": request.mode,
        "max_tokens": request.max_tokens,
        "vars": values,
        "draw": request.draw,
    }
    # Unused fields are left out, so a field added later does not orphan stored replies.
    return digest({name: value for name, value in sent.items() if value}, 40)


class Cache:
    def __init__(self, folder: Path, secrets: Secrets, *, hidden_from_git: bool) -> None:
        self._folder, self._secrets = folder, secrets
        self._needs_gitignore = hidden_from_git

    def load(self, key: str) -> Reply | None:
        """A damaged entry is a miss, and so is one that holds a secret which this run does not know."""
        try:
            entry = json.loads(self._path(key).read_bytes())
            stored = entry["reply"]
            if entry["format"] != FORMAT or entry["checksum"] != digest([key, stored], 16):
                return None
            if entry["masked"]:
                stored = map_strings(stored, self._secrets.unmask)
            stored = {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
            calls = tuple(ToolCall(**call) for call in stored["tool_calls"])
            return dataclasses.replace(Reply(**stored), tool_calls=calls, cached=True)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def store(self, key: str, reply: Reply) -> None:
        plain = {field.name: getattr(reply, field.name) for field in dataclasses.fields(reply)}
        plain["tool_calls"] = [dataclasses.asdict(call) for call in reply.tool_calls]
        del plain["cached"]
        stored = self._secrets.mask_all(plain)
        entry = {
            "format": FORMAT,
            "checksum": digest([key, stored], 16),
            "masked": digest(stored) != digest(plain),
            "reply": stored,
        }
        if self._needs_gitignore:
            ignore_in_git(self._folder)
            self._needs_gitignore = False
        write_atomically(self._path(key), json.dumps(entry).encode() + b"\n")

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key[2:]}.json"
