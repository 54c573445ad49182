"""Shorten two texts without losing the place where they differ."""

from __future__ import annotations

import os

from .text import shorten


def excerpts(old: str, new: str, limit: int) -> tuple[str, str]:
    """Shorten two texts to a line each, so that their first difference can be seen."""
    old, new = " ".join(old.split()), " ".join(new.split())
    same = len(os.path.commonprefix([old, new]))  # noqa: RUF071  (these are texts, not paths)
    start = same - limit // 3 if same >= limit * 2 // 3 and old != new and max(len(old), len(new)) > limit else 0

    def excerpt(text: str) -> str:
        text = f"…{text[start:]}" if start else text
        line = shorten(text, limit)
        # `shorten` drops a long last word, and the difference may be in that word.
        return line if old == new or line == text or len(line) > same - start + 2 else f"{text[: limit - 1]}…"

    return excerpt(old), excerpt(new)
