"""Keeps credentials out of everything that is shown or stored."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

_SECRET_VARIABLE = re.compile(r"(?i)(^|_)(\w*key|token|secret|password|passwd|credentials?|cookie|auth)(_|$)")
_NO_SECRET = re.compile(r"(?i)_(file|path|dir|sock|url|uri|host|port|endpoint|base|model|name|version)$")
_MASK = re.compile(r"\[secret:([^\]\s]+)\]")
# Shorter values would blank out ordinary words, and guard nothing.
_SHORTEST = 6


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name)) and not _NO_SECRET.search(name)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Applies `change` to every string value in nested lists and mappings."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


class Secrets:
    """Checks see replies as they came. Masking happens on the way out."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by value, longest first; replaced whole, as other threads read it
        self.add_environment()

    def add(self, name: str, value: str) -> None:
        value = value.strip()
        if len(value) >= _SHORTEST and value not in self._names:
            names = self._names | {value: re.sub(r"[\s\]]", "_", name)}
            self._names = dict(sorted(names.items(), key=lambda item: -len(item[0])))

    def add_environment(self) -> None:
        for name in filter(is_secret_variable, os.environ):
            value = os.environ.get(name, "")
            # A plain word such as "required" is a switch or a placeholder.
            if not (value.isalpha() and len(value) < 12):
                self.add(name, value)

    def mask(self, text: str) -> str:
        for value, name in self._names.items():
            if value in text:
                text = text.replace(value, f"[secret:{name}]")
        return text

    def may_be_in(self, json_text: str) -> bool:
        """A quick look, before the slow walk of `mask_all`."""
        return any(json.dumps(value)[1:-1] in json_text for value in self._names)

    def mask_all(self, data: Any) -> Any:
        return map_strings(data, self.mask) if self._names else data

    def unmask_all(self, data: Any) -> Any:
        return map_strings(data, self.unmask)

    def unmask(self, text: str) -> str:
        """Raises KeyError if a masked secret is not known in this run."""
        values = {name: value for value, name in self._names.items()}
        return _MASK.sub(lambda match: values[match[1]], text)
