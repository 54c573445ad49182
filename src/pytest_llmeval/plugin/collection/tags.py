"""Turn the tags of cases into pytest marks."""

from __future__ import annotations

import re

import pytest

# Marks that act on a test, though their help shows no arguments.
_ACTIVE = {"asyncio", "anyio", "trio", "tryfirst", "trylast", "forked", "only_browser", "skip_browser"}


class Tags:
    """The pytest marks that stand for the cases' tags."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._marks: dict[str, pytest.MarkDecorator] = {}

    def mark(self, tag: str) -> pytest.MarkDecorator:
        """Return the mark for a tag, and register it with pytest."""
        if tag not in self._marks:
            heads = {line.partition(":")[0].strip() for line in self._config.getini("markers")}
            name = re.sub(r"[^\w.+-]+", "_", tag).strip("_") or "tag"
            # A row that is tagged "timeout" or "flaky" is about that topic, and must not activate the plugin's mark of
            # that name.
            if name != "llm" and (name in _ACTIVE or any(head.startswith(f"{name}(") for head in heads)):
                name = f"tag_{name}"
            if name not in heads:
                self._config.addinivalue_line("markers", f"{name}: a tag in a suite")
            self._marks[tag] = getattr(pytest.mark, name)
        return self._marks[tag]
