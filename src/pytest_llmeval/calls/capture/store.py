"""Captured calls on disk, one file each, and how a request differs from the nearest stored one."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os.path
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.files import ignore_in_git, write_atomically
from ...core.secrets import Secrets
from ...core.text import digest
from .protocols import ModelRequest, ModelResponse

FORMAT = 1
_MOST_EXPLAINED = 100  # misses in a run; each is compared with every stored request
_MOST_DIFFERENCES, _AROUND, _SHOWN = 3, 20, 80
_ABSENT = object()


class CapturedCalls:
    """The folder `captured/` of the cache."""

    def __init__(self, cache: Path, secrets: Secrets, *, hidden_from_git: bool) -> None:
        self._cache = cache
        self._secrets = secrets
        self._needs_gitignore = hidden_from_git
        self._explained = itertools.count()

    def load(self, key: str) -> ModelResponse | None:
        """Return the stored response. A damaged entry is a miss, and so is one with a secret that is not known."""
        with contextlib.suppress(KeyError):
            if entry := _read(self._path(key)):
                text = self._secrets.unseal(entry["response"]) if entry["masked"] else entry["response"]
                return ModelResponse(text, entry["is_stream"])
        return None

    def store(self, key: str, request: ModelRequest, response: ModelResponse) -> None:
        """Write a call to disk with its secrets masked. One whose secret could not be restored is not stored."""
        sealed = self._secrets.seal(response.text)
        if self._secrets.found_in(sealed):
            self._path(key).unlink(missing_ok=True)
            return
        entry = {
            "format": FORMAT,
            "checksum": digest([key, sealed], 16),
            **self._secrets.mask_all({"url": request.url, "request": request.body}),
            "masked": sealed != response.text,
            "is_stream": response.is_stream,
            "response": sealed,
        }
        if self._needs_gitignore:
            ignore_in_git(self._cache)
            self._needs_gitignore = False
        write_atomically(self._path(key), json.dumps(entry).encode() + b"\n")

    def explain_miss(self, request: ModelRequest) -> str:
        """Say how a request differs from the stored one that shares most words with it."""
        if next(self._explained) >= _MOST_EXPLAINED:
            return ""
        asked = self._secrets.mask_all({"url": request.url, **request.body})
        words = _words_of(asked)
        if not self._stored:
            return "No captured call is stored."
        _, nearest = max(self._stored, key=lambda stored: len(words & stored[0]) / len(words | stored[0]))
        differences = list(itertools.islice(_differences(nearest, asked, ""), _MOST_DIFFERENCES))
        if not differences:
            return "The same request is stored, but not for this sample."
        return f"The nearest stored request differs: {'; '.join(differences)}."

    @functools.cached_property
    def _stored(self) -> list[tuple[frozenset[str], dict[str, Any]]]:
        """Read every stored request, with its words."""
        entries = filter(None, map(_read, sorted(self._cache.glob("captured/*/*.json"))))
        requests = [{"url": entry["url"], **entry["request"]} for entry in entries]
        return [(_words_of(request), request) for request in requests]

    def _path(self, key: str) -> Path:
        """Return the file of the entry with this key."""
        return self._cache / f"captured/{key[:2]}/{key[2:]}.json"


def _read(path: Path) -> dict[str, Any] | None:
    """Read an entry, or return None if it is missing or damaged."""
    try:
        entry: dict[str, Any] = json.loads(path.read_bytes())
        checksum = digest([path.parent.name + path.stem, entry["response"]], 16)
        return entry if entry["format"] == FORMAT and entry["checksum"] == checksum else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _words_of(request: object) -> frozenset[str]:
    """Return the words of a request."""
    return frozenset(re.findall(r"\w+", json.dumps(request, ensure_ascii=False)))


def _differences(stored: object, asked: object, path: str) -> Iterator[str]:
    """Yield each place where two JSON values differ, with both values."""
    if isinstance(stored, dict) and isinstance(asked, dict):
        for name in {**stored, **asked}:
            yield from _differences(stored.get(name, _ABSENT), asked.get(name, _ABSENT), f"{path}.{name}".lstrip("."))
    elif isinstance(stored, list) and isinstance(asked, list):
        for index, pair in enumerate(itertools.zip_longest(stored, asked, fillvalue=_ABSENT)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif stored != asked:
        old, new = (
            "absent" if value is _ABSENT else json.dumps(value, ensure_ascii=False) for value in (stored, asked)
        )
        start = max(0, len(os.path.commonprefix([old, new])) - _AROUND)  # noqa: RUF071  (texts, not paths)
        yield f"`{path}` was {_excerpt(old, start)} and is now {_excerpt(new, start)}"


def _excerpt(text: str, start: int) -> str:
    """Return a short part of a text, with … where it is cut."""
    return "…" * bool(start) + text[start : start + _SHOWN] + "…" * (len(text) > start + _SHOWN)
